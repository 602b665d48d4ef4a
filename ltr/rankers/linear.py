"""Linear regression: PITT's least squares (equation 2), and a standardised ridge."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pydantic import PositiveFloat

from ltr.core.arrays import Bools, Floats, Ints
from ltr.features.table import FeatureTable
from ltr.rankers.formulas import FormulaRanker, filled
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.ranker import ConstantModelError, Ranker
from ltr.rankers.settings import LinearSettings

INDICATOR_SCALE = 0.35
"""One scale for all categories. By its own deviation, a rare one would escape the penalty."""
_ROWS_AT_ONCE = 8192
_SAMPLE_ROWS = 100_000


class LinearRanker(Ranker):
    """Σ weight · (feature - mean) / scale, in which an unknown value adds nothing.

    A feature of categories first becomes a number: its code's entry in `effects`. One that has
    `bounds` is first brought within them.
    """

    kind = "linear"

    def __init__(
        self,
        features: Sequence[str],
        means: Sequence[float],
        scales: Sequence[PositiveFloat],
        weights: Sequence[float],
        effects: Mapping[str, Sequence[float]] = {},
        bounds: Mapping[str, tuple[float, float]] = {},
    ) -> None:
        self.features, self.bounds = tuple(features), dict(bounds)
        columns = np.array([means, scales, weights], float).reshape(3, len(self.features))
        self.means, self.scales, self.weights = columns
        self.effects = {name: list(values) for name, values in effects.items()}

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
        name = self.features[at]
        values = table.column(name)
        if effects := self.effects.get(name):  # a rare or unknown category has the effect 0
            values = np.array([*effects, 0])[np.fmin(values, len(effects)).astype(int)]
        elif name in self.bounds:
            values = values.clip(*self.bounds[name])
        term = _deviations(values, self.means[at : at + 1])
        term *= self.weights[at] / self.scales[at]
        return term

    def contributions(self, table: FeatureTable) -> Floats:
        return np.array([self._term(at, table) for at in range(len(self.features))]).T

    def state(self) -> dict[str, Any]:
        arrays = {"means": self.means, "scales": self.scales, "weights": self.weights}
        named = {"features": self.features, "effects": self.effects, "bounds": self.bounds}
        return named | {key: array.tolist() for key, array in arrays.items()}


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """All that a ridge needs, for any of the features. Only order within a request matters.

    The columns are those of `FeatureTable.one_hot`. In a log, a row's grade is its gain divided by
    its chance of being seen, and that chance is its weight.
    """

    sources: Ints
    """The feature behind each column."""
    bounds: Floats
    """Each column's lowest and highest value. Further ones are taken for those."""
    means: Floats
    scales: Floats
    varies: Bools
    xx: Floats
    xy: Floats
    rows: int
    rows_in_request: float

    @classmethod
    def of(cls, data: LabelledFeatures) -> "NormalEquations":
        table, sizes = data.table, data.table.sizes()
        sample, sources = table.take(slice(None, None, 1 + len(table) // _SAMPLE_ROWS)).one_hot()
        is_indicator = np.isin(sources, table.categorical)
        columns: Iterable[Floats]
        if data.position is None:
            bounds = np.repeat([[-np.inf], [np.inf]], len(sources), axis=1)
            columns = sample.values.T if table.categorical else map(table.column, table.names)
        else:
            bounds = usual_range(sample.values)
            columns = sample.values.clip(*bounds).T
        means = np.array([_known_mean(column) for column in columns])
        xx, xy = np.zeros((len(means), len(means))), np.zeros(len(means))
        for x, y in _centred(data, bounds, means):
            xx += x.T @ x
            xy += x.T @ y
        spread = np.sqrt(np.diag(xx) / len(table))
        # What varies within a request by no more than float32's rounding is a constant.
        varies = spread > 1e-6 * np.maximum(np.abs(means), 1e-30)
        scales = np.where(is_indicator, INDICATOR_SCALE, np.where(varies, spread, 1))
        unit = varies / scales
        products = (xx * np.outer(unit, unit), xy * unit)
        return cls(sources, bounds, means, scales, varies, *products, len(table), sizes.mean())

    def select(self, features: list[int]) -> "NormalEquations":
        """For these features, which the `sources` then count from 0."""
        each = [np.flatnonzero(self.sources == feature) for feature in features]
        at, sources = np.concatenate(each), np.repeat(np.arange(len(each)), [*map(len, each)])
        columns = (sources, self.bounds[:, at], self.means[at], self.scales[at], self.varies[at])
        products = (self.xx[np.ix_(at, at)], self.xy[at])
        return NormalEquations(*columns, *products, self.rows, self.rows_in_request)

    def inverse(self, settings: LinearSettings) -> Floats:
        """(XᵀX + λI)⁻¹."""
        penalty = settings.strength * self.rows_in_request * np.eye(len(self.means))
        return np.linalg.pinv(self.xx + penalty, rcond=1e-10, hermitian=True)


class Design:
    """The regression problem with its rows, for tests of the weights."""

    def __init__(self, data: LabelledFeatures) -> None:
        self.equations = equations = NormalEquations.of(data)
        blocks = zip(*_centred(data, equations.bounds, equations.means), strict=True)
        self.x, self.y = map(np.concatenate, blocks)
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
    fitted = equations.inverse(settings) @ equations.xy * equations.varies
    first = np.searchsorted(equations.sources, np.arange(len(names)))
    means, scales, weights = equations.means[first], equations.scales[first], fitted[first]
    effects, bounds = {}, {}
    for at, name in enumerate(names):
        if name in data.table.categories:
            own = equations.sources == at
            squares = fitted[own] @ equations.xx[np.ix_(own, own)] @ fitted[own]
            weights[at] = np.sqrt(max(squares, 0) / equations.rows)
            values = fitted[own] / INDICATOR_SCALE / (weights[at] or 1)
            effects[name] = _stable(values)
            (means[at],), scales[at] = _stable(equations.means[None, own] @ values), 1
        elif np.isfinite(ends := equations.bounds[:, first[at]]).all():
            bounds[name] = (float(ends[0]), float(ends[1]))
    return LinearRanker(names, means.tolist(), scales.tolist(), _stable(weights), effects, bounds)


def usual_range(values: Floats) -> Floats:
    """2 × columns: the bounds beyond which a value is taken for an error, as logs have many.

    They lie as far outside the 0.5th and 99.5th percentiles as those lie apart.
    """
    bounds = np.repeat([[-np.inf], [np.inf]], values.shape[1], axis=1)
    for column, ends in zip(values.T, bounds.T, strict=True):
        if len(known := column[~np.isnan(column)]):
            low, high = np.quantile(known, [0.005, 0.995]).astype(float)
            ends[:] = (2 * low - high, 2 * high - low) if low < high else ends
    return bounds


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


def _centred(
    data: LabelledFeatures, bounds: Floats, means: Floats
) -> Iterator[tuple[Floats, Floats]]:
    """Block by block, the one-hot features and the grades, less the means of their requests.

    Rows of a log are scaled by the roots of their weights, as weighted least squares has it.
    """
    seen = None if data.position is None else data.seen
    weights = None if seen is None else seen / seen.mean()
    for rows in data.table.blocks(_ROWS_AT_ONCE):
        table, grades = data.table.take(rows).one_hot()[0], data.relevance[rows]
        sizes = table.sizes()
        starts = np.cumsum(sizes) - sizes
        if seen is None or weights is None:
            x = _deviations(table.values, means)
            x -= np.repeat(np.add.reduceat(x.T, starts, axis=1) / sizes, sizes, axis=1).T
            yield x, grades - table.request_means(grades)
        else:
            both = np.vstack(
                [_deviations(table.values.clip(*bounds), means).T, grades / seen[rows]]
            )
            totals = np.add.reduceat(both * weights[rows], starts, axis=1)
            both -= np.repeat(totals / np.add.reduceat(weights[rows], starts), sizes, axis=1)
            both *= np.sqrt(weights[rows])
            yield both[:-1].T, both[-1]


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
