"""A recommender as a system: it ranks all venues by its own score, and learns from no judgment."""

import copy
from typing import Any, Self

import numpy as np

from ltr.components.state import from_json, to_json
from ltr.core.arrays import Floats
from ltr.core.ranges import Choice
from ltr.features.table import FeatureTable
from ltr.history.fitted import configured, plain_settings
from ltr.history.recommender import Recommender
from ltr.rankers.ranker import Ranker

GROUP, SCORE = "recommender", "recommender_score"


class RecommenderRanker(Ranker):
    """The one feature that this reads is its recommender's score, which a `Model` provides.

    A saved one holds the settings, and no code: `attached` gives it its recommender again. That is
    fitted to the visits of whatever dataset it is to rank.
    """

    kind, features = "recommender", (SCORE,)

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.recommender: Recommender | None = None

    @classmethod
    def of(cls, plugin: object, choice: Choice, seed: int) -> Self:
        """For a recommender, its class or the name of either, with some settings changed."""
        made = configured(plugin, Recommender, choice, seed)  # type: ignore[type-abstract]
        ranker = cls({**plain_settings(made), **choice})
        ranker.recommender = made
        return ranker

    def attached(self, plugin: object, seed: int) -> Self:
        """A copy that has the code again."""
        ranker = copy.copy(self)
        ranker.recommender = self.of(plugin, self.settings, seed).recommender
        return ranker

    def score(self, table: FeatureTable) -> Floats:
        return np.array(table.column(SCORE), float)

    def state(self) -> dict[str, Any]:
        return {"settings": to_json(self.settings, "the recommender")}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        return super().restore({"settings": from_json(state["settings"])})
