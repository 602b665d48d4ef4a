"""A recommender's score, as a feature."""

import numpy as np

from ltr.candidates.recommended import tie_order, untied
from ltr.components.world import Audience
from ltr.core.arrays import Floats, positions_by
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.history.fitted import Scorer
from ltr.history.recommender import Recommender


class RecommenderFeatures(FeatureGroup):
    """The group has the recommender's name, and its one feature that name with `_score`.

    With a `tie_seed`, a request's equal scores are set apart as in the recommender's own list.
    """

    def __init__(
        self, recommender: Recommender, name: str | None = None, tie_seed: int | None = None
    ) -> None:
        self.recommender, self.tie_seed, name = recommender, tie_seed, name or recommender.name
        meanings = {f"{name.replace('-', '_')}_score": f"the score of {recommender.name}"}
        vars(self).update(
            name=name, features=tuple(meanings), meanings=meanings, lacks=recommender.lacks
        )

    def prepare(self, audience: Audience) -> Extract:
        scorer = Scorer(self.recommender)

        def extract(pairs: Pairs) -> dict[str, Floats]:
            values, of_request = np.full(len(pairs.venue), np.nan), positions_by(pairs.request)
            for batch in scorer.scores(audience, np.array([*of_request], int)):
                for row, scores in zip(batch.rows.tolist(), batch.values, strict=True):
                    at = of_request[row][scores[pairs.venue[of_request[row]]] > -np.inf]
                    values[at] = scores[pairs.venue[at]]
                    if self.tie_seed is not None:
                        ties = batch.visits.shared(tie_order, self.tie_seed)
                        values[at] = untied(values[at], ties[pairs.venue[at]])
            return {self.features[0]: values}

        return extract
