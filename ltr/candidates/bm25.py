"""The venues in reach whose text has the query's words."""

import numpy as np

from ltr.candidates.generator import CandidateGenerator, Generate
from ltr.candidates.reach import Reach
from ltr.components.world import Audience, World
from ltr.core.arrays import Ints
from ltr.preferences.glosses import key_terms
from ltr.preferences.venue_texts import VenueTexts
from ltr.preferences.wishes import wishes_of


class Bm25Generator(CandidateGenerator):
    """The best venues by BM25 over their names, categories, tags, descriptions and reviews."""

    name, follows_rules = "bm25", True

    @staticmethod
    def lacks(world: World) -> str | None:
        return None if world.may_bring("query", "categories") else "queries or wanted categories"

    def prepare(self, audience: Audience) -> Generate:
        reach, count = audience.shared(Reach, self.settings), self.settings.per_wish

        def generate(row: int) -> Ints:
            if not (terms := key_terms(audience.shared(wishes_of)[row].words)):
                return np.zeros(0, int)
            venues = reach.venues(row)
            scores = self.world.shared(VenueTexts).index.scores(terms, venues)
            return np.sort(reach.first(row, venues, -scores, count, scores > 0))

        return generate
