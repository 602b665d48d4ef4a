"""A weighted mean of several rankers' scores, each on the scale that it had in training."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, Self

import numpy as np
from pydantic import FiniteFloat, TypeAdapter

from ltr.core.arrays import Bools, Floats
from ltr.features.table import FeatureTable
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.ranker import Ranker, dump_ranker, restore_ranker

_SCALE_ROWS = 50_000
_STEPS, _RESAMPLES = 4, 200
_LEAST_SHARE = 0.03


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
    kept = [(member, share) for member, share in zip(members, shares, strict=True) if share]
    weights = [share * _unit(sample, member.score(sample)) for member, share in kept]
    return EnsembleRanker([member for member, _ in kept], np.array(weights, np.float32).tolist())


def best_shares(
    data: LabelledFeatures, parts: Sequence[Bools], members: Sequence[Sequence[Ranker]], seed: int
) -> list[float]:
    """The members' shares that do best on requests that they did not learn from.

    Each member is given as a ranker for each of the held-out `parts`. Every mix in quarters is
    scored by nDCG@10. The best one is partly luck, so the shares are the mean of the best in many
    resamples of the requests: a clear winner gets all, and members that are level get alike.
    """
    held = replace(data.take(np.any(parts, axis=0)), measure="nDCG@10")
    table, scores = held.table, np.zeros((len(members), len(held.table)))
    for at, part in enumerate(parts):
        rows = part[table.query]
        own = table.take(rows)
        for member, found in zip(members, scores, strict=True):
            raw = member[at].score(own)
            found[rows] = raw * _unit(own, raw)
    steps = product(range(_STEPS + 1), repeat=len(members))
    mixes = np.array([mix for mix in steps if sum(mix) == _STEPS]) / _STEPS
    measured = held.measurer(seed)
    quality = np.array([measured((mix[:, None] * scores).sum(axis=0)) for mix in mixes])
    counts = np.random.default_rng(seed).poisson(size=(quality.shape[1], _RESAMPLES))
    totals = (quality @ counts).round(6)
    wins = totals == totals.max(axis=0)
    shares = (wins / wins.sum(axis=0)).mean(axis=1) @ mixes
    return [float(share) if share >= _LEAST_SHARE else 0 for share in shares]


def _unit(table: FeatureTable, scores: Floats) -> float:
    """The factor that gives scores a spread of 1 within requests, or 0 if they have none."""
    spread = float(np.float32(np.std(scores - table.request_means(scores))))
    return 1 / spread if spread else 0
