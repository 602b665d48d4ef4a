"""Rankers that learn nothing: weighted sums with given weights, and seeded random orders."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ltr.core.arrays import Floats
from ltr.features.table import FeatureTable
from ltr.rankers.ranker import Ranker


class FormulaRanker(Ranker):
    """Σ weight · feature. An unknown value counts as the mean of its request's candidates."""

    kind = "formula"

    def __init__(self, weights: Mapping[str, float]) -> None:
        self.weights, self.features = dict(weights), tuple(weights)

    def used(self) -> set[str]:
        return {name for name, weight in self.weights.items() if weight}

    def score(self, table: FeatureTable) -> Floats:
        return np.asarray(self.contributions(table).sum(axis=1))

    def contributions(self, table: FeatureTable) -> Floats:
        return np.asarray(filled(table.select(self.features)) * [*self.weights.values()])

    def state(self) -> dict[str, Any]:
        return {"weights": self.weights}


class RandomRanker(Ranker):
    """A seeded random order, of all candidates or of those `within_km`."""

    kind = "random"

    def __init__(self, seed: int, within_km: float | None = None) -> None:
        self.seed, self.within_km = seed, within_km
        self.features = () if within_km is None else ("distance_km",)

    def score(self, table: FeatureTable) -> Floats:
        scores = table.hashes(self.seed) / 2.0**64
        if self.within_km is not None:
            scores[~(table.column("distance_km") <= self.within_km)] = np.nan
        return scores

    def contributions(self, table: FeatureTable) -> Floats:
        return np.zeros((len(table), len(self.features)))

    def state(self) -> dict[str, Any]:
        return {"seed": self.seed, "within_km": self.within_km}


def filled(table: FeatureTable) -> Floats:
    """The values, with each unknown one at the mean of its request."""
    values = np.array(table.values, float, order="F")
    for column in values.T:
        if (unknown := np.isnan(column)).any():
            column[unknown] = table.request_means(column)[unknown]
    return values
