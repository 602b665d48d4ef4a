"""The venues of the people whose visits are most like the person's."""

import numpy as np

from ltr.candidates.generator import CandidateGenerator, Generate, in_blocks
from ltr.components.world import Audience
from ltr.core.arrays import Ints
from ltr.history.collaborative import RequestVisits
from ltr.history.histories import lacks_visits


class SimilarPeopleGenerator(CandidateGenerator):
    """The venues of the people with the most similar visits, as `knn` scores them."""

    name, follows_rules = "similar-people", True
    lacks = staticmethod(lacks_visits)

    def prepare(self, audience: Audience) -> Generate:
        visits, rules = audience.shared(RequestVisits), self.rules(audience)
        count = rules.length(self.settings.similar_people)

        def generate(rows: Ints) -> dict[int, Ints]:
            lists: dict[int, Ints] = dict.fromkeys(rows.tolist(), rows[:0])
            rows = rows[np.diff(visits.histories.indptr)[rows] > 0]
            for at, matrix in visits.blocks(rows):
                weights = matrix.neighbours(visits.histories[rows[at]], visits.users[rows[at]])
                scores = weights @ matrix.rows
                lists |= rules.best_of_each(rows[at], scores, count)
            return lists

        return in_blocks(generate, len(audience.requests))
