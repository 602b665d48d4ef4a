"""Linear regression: PITT's least squares (equation 2), and a standardised ridge."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pydantic import PositiveFloat

from ltr.core.arrays import Bools, Floats
from ltr.features.table import FeatureTable
from ltr.rankers.formulas import FormulaRanker, filled
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.ranker import ConstantModelError, Ranker
from ltr.rankers.settings import LinearSettings

_ROWS_AT_ONCE = 8192


class LinearRanker(Ranker):
    """Σ weight · (feature - mean) / scale, in which an unknown value adds nothing."""

    kind = "linear"

    def __init__(
        self,
        features: Sequence[str],
        means: Sequence[float],
        scales: Sequence[PositiveFloat],
        weights: Sequence[float],
    ) -> None:
        self.features = tuple(features)
        columns = np.array([means, scales, weights], float).reshape(3, len(self.features))
        self.means, self.scales, self.weights = columns

    def used(self) -> set[str]:
        return {name for name, weight in zip(self.features, self.weights, strict=True) if weight}

    def score(self, table: FeatureTable) -> Floats:
        # Column by column, since a matrix product rounds differently from chunk to chunk.
        total = np.zeros(len(table))
        for at in np.flatnonzero(self.weights).tolist():
            total += self._term(at, table)
        return total

    def term_with(self, feature: str) -> Callable[[FeatureTable], Floats]:
        return partial(self._term, self.features.index(feature))

    def _term(self, at: int, table: FeatureTable) -> Floats:
        term = _deviations(table.column(self.features[at]), self.means[at : at + 1])
        term *= self.weights[at] / self.scales[at]
        return term

    def contributions(self, table: FeatureTable) -> Floats:
        parts = _deviations(table.select(self.features).values, self.means)
        parts *= self.weights / self.scales
        return parts

    def state(self) -> dict[str, Any]:
        arrays = {"means": self.means, "scales": self.scales, "weights": self.weights}
        return {"features": self.features} | {key: a.tolist() for key, a in arrays.items()}


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """All that a ridge needs, for any of the features. Only order within a request matters."""

    means: Floats
    scales: Floats
    varies: Bools
    xx: Floats
    xy: Floats
    rows_in_request: float

    @classmethod
    def of(cls, data: LabelledFeatures) -> "NormalEquations":
        table, sizes = data.table, data.table.sizes()
        means = np.array([_known_mean(column) for column in table.values.T])
        xx, xy = np.zeros((len(means), len(means))), np.zeros(len(means))
        for rows in table.blocks(_ROWS_AT_ONCE):
            x, y = _centred(table.take(rows), data.relevance[rows], means)
            xx += x.T @ x
            xy += x.T @ y
        spread = np.sqrt(np.diag(xx) / len(table))
        # What varies within a request by no more than float32's rounding is a constant.
        varies = spread > 1e-6 * np.maximum(np.abs(means), 1e-30)
        scales = np.where(varies, spread, 1)
        unit = varies / scales
        return cls(means, scales, varies, xx * np.outer(unit, unit), xy * unit, sizes.mean())

    def select(self, at: list[int]) -> "NormalEquations":
        columns = (self.means[at], self.scales[at], self.varies[at])
        return NormalEquations(*columns, self.xx[np.ix_(at, at)], self.xy[at], self.rows_in_request)

    def inverse(self, settings: LinearSettings) -> Floats:
        """(XᵀX + λI)⁻¹."""
        penalty = settings.strength * self.rows_in_request * np.eye(len(self.means))
        return np.linalg.pinv(self.xx + penalty, rcond=1e-10, hermitian=True)


class Design:
    """The regression problem with its rows, for tests of the weights."""

    def __init__(self, data: LabelledFeatures) -> None:
        self.equations = equations = NormalEquations.of(data)
        self.x, self.y = _centred(data.table, data.relevance, equations.means)
        self.x *= equations.varies / equations.scales


def fit_linear(data: LabelledFeatures, settings: LinearSettings) -> LinearRanker:
    """Ridge regression. A weight is the change in grade for one standard deviation."""
    return ridge(data.whole, data.table.names, settings)


def ridge(data: LabelledFeatures, names: Sequence[str], settings: LinearSettings) -> LinearRanker:
    """`fit_linear` on some of the features. Further fits to this data do not read its rows."""
    equations = data.once("equations", lambda: NormalEquations.of(data.informative()))
    equations = equations.select([*map(data.table.names.index, names)])
    if not equations.varies.any():
        raise ConstantModelError
    weights = equations.inverse(settings) @ equations.xy * equations.varies
    return LinearRanker(
        names, equations.means.tolist(), equations.scales.tolist(), _stable(weights)
    )


def fit_least_squares(data: LabelledFeatures) -> FormulaRanker:
    """Ordinary least squares on the features as they are, with an intercept."""
    data.informative()  # only to refuse data that teaches nothing: PITT fits every row
    x = filled(data.table)
    x -= x.mean(axis=0)
    scales = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    x /= scales
    weights = np.linalg.lstsq(x.T @ x, x.T @ data.relevance, rcond=1e-10)[0] / scales
    if not weights.any():
        raise ConstantModelError
    return FormulaRanker(dict(zip(data.table.names, _stable(weights), strict=True)))


def _centred(table: FeatureTable, grades: Floats, means: Floats) -> tuple[Floats, Floats]:
    """The features and the grades, less the means of their requests."""
    x, sizes = _deviations(table.values, means), table.sizes()
    totals = np.add.reduceat(x.T, np.cumsum(sizes) - sizes, axis=1)
    x -= np.repeat(totals / sizes, sizes, axis=1).T
    return x, grades - table.request_means(grades)


def _stable(weights: Floats) -> list[float]:
    """Without the last digits, which vary with the number of threads that multiply matrices."""
    return [float(weight) for weight in weights.astype(np.float32)]


def _known_mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean(dtype=float)) if len(known) else 0.0


def _deviations(values: Floats, means: Floats) -> Floats:
    deviations: Floats = np.subtract(values, means, order="F")
    deviations[np.isnan(deviations)] = 0
    return deviations
