"""The mean of several rankers' scores, each on the scale that it had in training."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from pydantic import FiniteFloat, TypeAdapter

from ltr.core.arrays import Floats
from ltr.features.table import FeatureTable
from ltr.rankers.ranker import Ranker, dump_ranker, restore_ranker

_SCALE_ROWS = 50_000


class EnsembleRanker(Ranker):
    """Σ weight · member's score."""

    kind = "ensemble"

    def __init__(self, members: Sequence[Ranker], weights: Sequence[float]) -> None:
        self.members = list(zip(members, map(float, weights), strict=True))
        self.features = tuple(dict.fromkeys(name for m in members for name in m.features))

    def used(self) -> set[str]:
        return {name for member, weight in self.members if weight for name in member.used()}

    def score(self, table: FeatureTable) -> Floats:
        return sum((w * member.score(table) for member, w in self.members), np.zeros(len(table)))

    def contributions(self, table: FeatureTable) -> Floats:
        return self._summed(len(table), lambda member: member.contributions(table))

    def quick_contributions(self, table: FeatureTable) -> Floats:
        return self._summed(len(table), lambda member: member.quick_contributions(table))

    def _summed(self, rows: int, parts_of: Callable[[Ranker], Floats]) -> Floats:
        parts = np.zeros((rows, len(self.features)))
        for member, weight in self.members:
            columns = [self.features.index(name) for name in member.features]
            parts[:, columns] += weight * parts_of(member)
        return parts

    def state(self) -> dict[str, Any]:
        members, weights = zip(*self.members, strict=True)
        return {"members": list(map(dump_ranker, members)), "weights": weights}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        weights = TypeAdapter(list[FiniteFloat]).validate_python(state["weights"])
        return cls(list(map(restore_ranker, state["members"])), weights)


def fit_ensemble(
    members: Sequence[Ranker], shares: Sequence[float], table: FeatureTable
) -> EnsembleRanker:
    """Weigh each member by its share, divided by the spread of its scores within requests."""
    sample = table.take(table.query <= table.query[:_SCALE_ROWS][-1])
    scores = [member.score(sample) for member in members]
    spreads = [np.float32(np.std(s - sample.request_means(s))) for s in scores]
    return EnsembleRanker(
        members,
        [float(1 / (s / share)) if s else 0 for s, share in zip(spreads, shares, strict=True)],
    )
