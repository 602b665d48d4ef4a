"""A ranking model with a curve for each feature, to which interactions are added one at a time.

It is a generalised additive model with pairwise terms (GA²M, Lou et al. 2013), fitted by logistic
regression to pairs of a better and a worse candidate of one request. It only serves to find
interactions: whatever a product of two features adds to it, no curve of one feature could.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import expit, ndtri

from ltr.core.arrays import Bools, Floats, Ints

MAX_TERMS = 8
MAX_CATEGORIES = 12
"""Of a categorical feature, the commonest ones. The rest count as one."""
_RIDGE = 4.0
"""A prior deviation of 0.5 in log-odds for each piece of a curve."""
_LOOSE_RIDGE = 0.04
"""One of 5 for a feature's whole rise and for a term, which must be free to be strong."""
_FALSE_TERMS = 0.05
"""The chance that noise gives a term, with Bonferroni's correction for all possible products."""
_SHORTLIST = 16
_NEWTON_STEPS = 8


class Pairs(NamedTuple):
    """Every pair of one request's candidates that differ in grade, as rows of a table."""

    better: Ints
    worse: Ints
    request: Ints
    weight: Floats
    """1, but in a log the chance that the worse one was seen at all."""

    def sample(self, most: int, seed: int) -> "Pairs":
        """At most so many, drawn in proportion to their weights, which even out in return."""
        if len(self.weight) <= most:
            return self
        lots = 1 + np.argsort(np.random.default_rng(seed).permutation(len(self.weight)))
        order = np.argsort(lots / self.weight, kind="stable")
        drawn, least = np.sort(order[:most]), len(lots) * (self.weight / lots)[order[most]]
        weights = np.maximum(self.weight[drawn], least)
        return Pairs(
            self.better[drawn], self.worse[drawn], self.request[drawn], weights / weights.max()
        )


@dataclass(frozen=True)
class Form:
    """One way to read a feature as a number from 0 to 1."""

    column: int
    kind: Literal["rising", "above", "is", "unknown"]
    points: tuple[float, ...] = ()
    """The values over which it rises evenly, or the one value that it is compared with."""

    def __call__(self, values: Floats) -> Floats:
        column = values[:, self.column]
        if self.kind == "rising":
            heights = np.linspace(0, 1, len(self.points))
            return np.nan_to_num(np.interp(column, self.points, heights), nan=0.5)
        if self.kind == "unknown":
            return np.isnan(column).astype(float)
        compare = np.greater if self.kind == "above" else np.equal
        return np.asarray(compare(column, self.points[0]), float)


class Term(NamedTuple):
    """An interaction: the product of two forms, less what the columns before it can express."""

    first: Form
    second: Form
    overlap: Floats
    """The regression of the product on the columns before it."""
    strength: float
    """Its χ² in the training requests."""


@dataclass(frozen=True)
class AdditiveModel:
    """`weights[k]` are those of the model that has the first k `terms`."""

    pieces: Sequence[Form]
    terms: Sequence[Term]
    weights: Sequence[Floats]

    def scores(self, values: Floats) -> list[Floats]:
        """The rows' scores with no term, with one, and so on."""
        design = _columns(self.pieces, values)
        for term in self.terms:
            product = term.first(values) * term.second(values)
            design = np.c_[design, (product - design @ term.overlap).astype(np.float32)]
        return [design[:, : len(each)] @ each.astype(np.float32) for each in self.weights]


def fit_additive(
    values: Floats, categorical: Collection[int], pairs: Pairs, people: Ints
) -> AdditiveModel:
    """Fit the curves, and then add the strongest term for as long as there is a clear one.

    `values` has a column for each feature, and `people` the person of each pair.
    """
    pieces, forms = list[Form](), list[Form]()
    for at, column in enumerate(values.T):
        for form, is_piece, is_factor in _forms(at, column, at in categorical):
            pieces += [form] * is_piece
            forms += [form] * is_factor
    ridges = np.array([_LOOSE_RIDGE if len(form.points) > 2 else _RIDGE for form in pieces])
    fit = _PairwiseFit(_columns(pieces, values), ridges, pairs)
    factors = _columns(forms, values)
    owners = np.array([form.column for form in forms])
    allowed = owners[:, None] < owners
    least_z = -ndtri(_FALSE_TERMS / 2 / max(allowed.sum(), 1))
    terms, weights = list[Term](), [fit.weights]
    while len(terms) < MAX_TERMS:
        first, second = fit.promising(factors, allowed)
        if not (found := fit.add_best(factors[:, first], factors[:, second], people, least_z)):
            break
        terms.append(Term(forms[first[found[0]]], forms[second[found[0]]], *found[1:]))
        weights.append(fit.weights)
    return AdditiveModel(pieces, terms, weights)


def _forms(at: int, column: Floats, is_categorical: bool) -> Iterator[tuple[Form, bool, bool]]:
    """A feature's forms, and whether each is a piece of its curve and a factor of products."""
    known = column[~np.isnan(column)]
    distinct, counts = np.unique(known, return_counts=True)
    if 0 < len(known) < len(column):
        yield Form(at, "unknown"), True, True
    if len(distinct) < 2:
        return
    if is_categorical:
        for code in distinct[np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]]:
            yield Form(at, "is", (code,)), True, True
        return
    # Quantiles of the distinct values too, as many features are 0 for most candidates.
    quartiles = np.quantile(known, [0.25, 0.5, 0.75], method="lower")
    spread = np.quantile(distinct, [0.005, 0.1, 0.375, 0.625, 0.9, 0.995], method="nearest")
    knots = np.union1d(quartiles, spread).tolist()
    for ends in pairwise(knots):
        yield Form(at, "rising", ends), True, False
    if len(knots) > 2:
        yield Form(at, "rising", tuple(knots)), True, True
    for cut in np.unique(np.minimum(quartiles, distinct[-2])).tolist():
        yield Form(at, "above", (cut,)), len(knots) > 2, True


def _columns(forms: Sequence[Form], values: Floats) -> Floats:
    columns = np.empty((len(forms), len(values)), np.float32)
    for column, form in zip(columns, forms, strict=True):
        column[:] = form(values)
    return np.ascontiguousarray(columns.T)


class _PairwiseFit:
    """Ridge logistic regression of "the first is better" on the difference of two rows."""

    def __init__(self, design: Floats, ridges: Floats, pairs: Pairs) -> None:
        self._ridges = ridges
        self._pairs, self._gaps = pairs, design[pairs.better] - design[pairs.worse]
        # A request's pairs share their rows, so they count as about the root of their number.
        numbers = np.bincount(pairs.request)[pairs.request] * pairs.weight.mean()
        self._counts = pairs.weight * numbers**-0.5
        self._refit(np.zeros(design.shape[1]))

    def _refit(self, weights: Floats) -> None:
        gaps, ridge = self._gaps, np.diag(self._ridges)
        for _ in range(_NEWTON_STEPS):
            wrong = expit(-(gaps @ weights.astype(np.float32)))
            self._residuals = (self._counts * wrong).astype(np.float32)
            self._variances = self._residuals * (1 - wrong)
            scaled = gaps * np.sqrt(self._variances)[:, None]
            self._information = (scaled.T @ scaled).astype(float)
            slope = self._residuals @ gaps - self._ridges * weights
            step = linalg.solve(self._information + ridge, slope, assume_a="pos")
            weights = weights + step
            if step @ slope < 1:  # the log-likelihood has all but stopped rising
                break
        self.weights = weights

    def promising(self, factors: Floats, allowed: Bools) -> tuple[Ints, Ints]:
        """The products of two factors that go best with the residuals, by a rough score test."""
        pairs, rows = self._pairs, len(factors)

        def by_row(values: Floats, sign: int) -> Floats:
            better, worse = (np.bincount(side, values, rows) for side in pairs[:2])
            return np.asarray(better + sign * worse, np.float32)[:, None]

        centred = factors - factors.mean(axis=0)
        slopes = centred.T @ (centred * by_row(self._residuals, -1))
        squares = centred**2 * np.sqrt(by_row(self._variances, 1))
        rough = np.where(allowed, slopes**2 / (squares.T @ squares + _LOOSE_RIDGE), 0)
        best = np.argsort(-rough, axis=None, kind="stable")[: min(_SHORTLIST, allowed.sum())]
        first, second = np.unravel_index(best, rough.shape)
        return first, second

    def add_best(
        self, first: Floats, second: Floats, people: Ints, least_z: float
    ) -> tuple[int, Floats, float] | None:
        """Add the product of columns that tells most, if it is clear: its place, overlap and χ²."""
        if not first.size:
            return None
        products = first * second
        gaps, overlaps = self._novel(products[self._pairs.better] - products[self._pairs.worse])
        tested = self._without_rescaling(self._without_rescaling(gaps, first), second)
        strengths = (self._residuals @ tested) ** 2 / (self._variances @ tested**2 + _LOOSE_RIDGE)
        best = int(strengths.argmax())
        by_person = np.bincount(people, self._residuals * tested[:, best])
        if by_person.sum() ** 2 <= least_z**2 * np.sum((by_person - by_person.mean()) ** 2):
            return None
        self._gaps = np.c_[self._gaps, gaps[:, best]]
        self._ridges = np.r_[self._ridges, _LOOSE_RIDGE]
        self._refit(np.r_[self.weights, 0])
        return best, overlaps[:, best], float(strengths[best])

    def _novel(self, gaps: Floats) -> tuple[Floats, Floats]:
        """What the model's own columns leave unexplained of some others, and the regression."""
        shared = self._gaps.T @ (gaps * self._variances[:, None])
        information = self._information + _LOOSE_RIDGE * np.eye(len(shared))
        overlaps = linalg.solve(information, shared, assume_a="pos").astype(np.float32)
        return gaps - self._gaps @ overlaps, overlaps

    def _without_rescaling(self, gaps: Floats, factors: Floats) -> Floats:
        """Take out of each product what only makes all of a request's scores larger or smaller.

        If people choose more erratically in the rain, every feature seems to matter less then.
        That changes no order, unless the scores would have to change their sign.
        """
        level = factors[self._pairs.better]
        is_of_request = (level == factors[self._pairs.worse]).all(axis=0)
        if not is_of_request.any():
            return gaps
        level -= level.mean(axis=0)
        scaled = self._novel(level * (self._gaps @ self.weights.astype(np.float32))[:, None])[0]
        sizes = self._variances @ scaled**2 + _LOOSE_RIDGE
        keeps_sign = (1 + level * (self._residuals @ scaled / sizes)).min(axis=0) > 0
        shares = self._variances @ (scaled * gaps) / sizes
        return np.asarray(gaps - scaled * (shares * (is_of_request & keeps_sign)))
