"""The chance that a venue is seen at each position of a list, estimated from a log's clicks.

The model is P(click) = seen(position) × liked(venue, request), of Richardson et al. (2007). Given
the number of clicks in a list, it is a conditional logit, which Newton's method fits in a few
steps.

In shuffled lists, position says nothing about quality, so their clicks show `seen` directly. In
sorted lists it does. There the fit also holds where the old ranker usually puts such a venue, so
that the curve rests only on venues that stood higher or lower than was usual for them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from ltr.core.arrays import Bools, Floats, Ints

LEAST_SEEN = 0.01
"""No click is weighted by more than 100: a few such clicks would decide everything."""
LEAST_CLICKS = 20
"""Fewer show no curve at all."""
MOST_DOUBT = 0.5
"""The largest standard error, in the logarithm of `seen` at a middling position, that is of use."""
MOST_ROWS = 400_000
"""Beyond these, a sample of the lists stands for all."""
_SINGLE_POSITIONS = 12
"""Each of these has a value of its own. Later ones lie between knots."""
_KNOT_RATIO = 1.25
_BEND = 0.15
"""How much the curve's slope, on logarithmic axes, is expected to change from knot to knot."""
_LEAST_MOVEMENT = 0.01
_DISAGREE = 2
"""Two curves disagree if their slopes are this many standard errors apart."""
_NEWTON_STEPS = 25
_WAYS = 5

Source = Literal["shuffled", "sorted", "both", "none"]
Columns = Callable[[Ints], Floats]
"""For the rows of some whole lists, what was known of them before they were shown, as numbers."""


@dataclass(frozen=True, eq=False)
class Shown:
    """Impressions, ordered by request. Each array has a row for each."""

    request: Ints
    venue: Ints
    position: Ints
    """From 1."""
    click: Bools
    shuffled: Bools

    @classmethod
    def joined(cls, parts: Sequence["Shown"]) -> "Shown":
        """The lists of several logs that number their venues alike, with new numbers."""
        all_rows = cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))
        starts = np.concatenate([np.diff(part.request, prepend=-1) != 0 for part in parts])
        return replace(all_rows, request=np.cumsum(starts) - 1)

    def place_totals(self, venues: int = 0) -> Floats:
        """Of each venue in sorted lists: the summed logarithms of its positions, and how many."""
        venue, place = self.venue[~self.shuffled], np.log(self.position[~self.shuffled])
        return np.array([np.bincount(venue, each, venues) for each in (place, None)])

    def take(self, rows: Ints | Bools) -> "Shown":
        return Shown(*(column[rows] for column in vars(self).values()))


@dataclass(frozen=True, eq=False)
class PositionCurve:
    """The chance of being seen at each position, where that at the first is 1.

    Its logarithm is linear in that of the position between `knots`, and level after the last.
    """

    knots: Floats
    logs: Floats
    """The logarithm of the chance at each knot but the first."""
    covariance: Floats
    """Of `logs`."""
    source: Source
    """The kind of lists that showed it. With `none`, nothing did, and every chance is 1."""

    @classmethod
    def unknown(cls) -> "PositionCurve":
        return cls(np.array([1.0, 2.0]), np.zeros(1), np.zeros((1, 1)), "none")

    @property
    def is_known(self) -> bool:
        return self.source != "none"

    def seen(self, position: Ints) -> Floats:
        """The chance at each of these positions."""
        every = np.arange(1, self.knots[-1] + 1)
        chances = np.maximum(np.exp(self.basis(every) @ self.logs), LEAST_SEEN)
        return np.asarray(chances[np.minimum(position, len(every)) - 1])

    def errors(self, position: Ints) -> Floats:
        """The standard error of the logarithm of each chance."""
        basis = self.basis(position)
        return np.asarray(np.sqrt(np.sum(basis @ self.covariance * basis, axis=1)))

    def plausible(self) -> list["PositionCurve"]:
        """Curves that are one standard error away, each in another of the main ways to be wrong.

        The squares of what they change in any result add up to its variance from this curve.
        """
        variances, ways = np.linalg.eigh(self.covariance)
        steps = (ways * np.sqrt(variances.clip(0))).T[::-1][:_WAYS]
        return [replace(self, logs=self.logs + step) for step in steps]

    def basis(self, position: Ints | Floats) -> Floats:
        """Positions × `logs`: how much each of those counts at each position."""
        return _hats(np.log(position), np.log(self.knots))


class _Estimate(NamedTuple):
    logs: Floats
    covariance: Floats


def estimate_curve(
    shown: Shown, columns: Columns, categorical: list[int], places: Floats | None = None
) -> PositionCurve:
    """The curve that these impressions show, or `PositionCurve.unknown()`.

    `categorical` lists the `columns` that hold codes of categories. If the impressions are the
    `telling_rows` of a larger log, `places` are its `place_totals`.
    """
    knots = _knots(int(shown.position.max(initial=1)))
    sums, counts = shown.place_totals() if places is None else places
    usual = sums / counts.clip(1)
    estimates: dict[Source, _Estimate] = {}
    for source, rows in telling_rows(shown).items():
        if len(knots) < 2 or shown.click[rows].sum() < LEAST_CLICKS:
            continue
        controls: Floats = np.empty((len(rows), 0))
        if source == "sorted":
            if not _change_places(shown.take(~shown.shuffled), usual):
                continue
            controls = _usual_places(shown, usual, columns, categorical, rows)
        estimates[source] = _fit(shown.take(rows), knots, controls)
    if not estimates:
        return PositionCurve.unknown()
    source, estimate = _combined(estimates)
    curve = PositionCurve(knots, *estimate, source)
    middling = np.array([max(2, int(np.median(shown.position)))])
    return curve if curve.errors(middling)[0] <= MOST_DOUBT else PositionCurve.unknown()


def telling_rows(shown: Shown, most: int = MOST_ROWS) -> dict[Source, Ints]:
    """The rows of the shuffled and the sorted lists that have a click, or of a sample of each."""
    clicked = np.bincount(shown.request, shown.click)[shown.request] > 0
    kinds: dict[Source, Bools] = {"shuffled": shown.shuffled, "sorted": ~shown.shuffled}
    return {kind: _sample(shown.request, lists & clicked, most) for kind, lists in kinds.items()}


def _knots(last: int) -> Floats:
    knots = [*range(1, min(last, _SINGLE_POSITIONS) + 1)]
    while knots[-1] < last:
        knots.append(min(round(knots[-1] * _KNOT_RATIO), last))
    return np.array(knots, float)


def _hats(values: Floats, knots: Floats) -> Floats:
    """Values × knots but the first: the weights that interpolate between the knots."""
    columns = [np.interp(values, knots, unit) for unit in np.eye(len(knots))[1:]]
    return np.array(columns).reshape(-1, len(values)).T


def _sample(request: Ints, wanted: Bools, most: int) -> Ints:
    """The wanted rows, or those of evenly spaced requests among them."""
    rows = np.flatnonzero(wanted)
    number = np.cumsum(np.diff(request[rows], prepend=-1) != 0)
    return np.asarray(rows[number % max(1, -(-len(rows) // most)) == 0])


def _change_places(shown: Shown, usual: Floats) -> bool:
    """Whether enough of the variation in position is that of single venues, from list to list."""
    place = np.log(shown.position)
    return bool(np.var(place - usual[shown.venue]) > _LEAST_MOVEMENT * np.var(place))


def _usual_places(
    shown: Shown, usual: Floats, columns: Columns, categorical: list[int], rows: Ints
) -> Floats:
    """For some rows of sorted lists, all that tells where the old ranker tends to put them.

    That is the venue's mean position, the position that trees predict from it and the columns, and
    the columns themselves. Each mean is given as a curve, since clicks need not follow it linearly.
    """
    import lightgbm

    usual, values = usual[shown.venue[rows]], columns(rows)
    trees = {"num_leaves": 31, "learning_rate": 0.2, "max_bin": 63, "verbosity": -1}
    trees |= {"num_threads": 1, "deterministic": True, "force_col_wise": True}
    inputs = np.column_stack([values, usual.astype(np.float32)])
    some = slice(None, None, 1 + len(rows) * 3 // MOST_ROWS)
    places = np.log(shown.position[rows])
    examples = lightgbm.Dataset(inputs[some], places[some], categorical_feature=categorical)
    predicted = np.asarray(lightgbm.train(trees, examples, 40).predict(inputs, num_threads=1))
    curves = [
        _hats(v, np.unique(np.quantile(v, [0, 0.1, 0.4, 0.7, 1]))) for v in (usual, predicted)
    ]
    numbers = np.delete(values, categorical, axis=1).T
    return np.column_stack([*curves, *map(_quantiles, numbers)])


def _quantiles(values: Floats) -> Floats:
    """Each value's place among all, from -1 to 1, so that no outlier matters. Unknown is 0."""
    known = np.sort(values[~np.isnan(values)][:: 1 + len(values) // 2000])
    places = np.searchsorted(known, values) + np.searchsorted(known, values, "right")
    return np.where(np.isnan(values), 0, places / max(len(known), 1) - 1)


def _smoothing(knots: Floats) -> Floats:
    """The prior's precision: on logarithmic axes the curve is nearly straight, of any slope."""
    slopes = np.diff(np.eye(len(knots)), axis=0) / np.diff(np.log(knots))[:, None]
    bends = np.diff(slopes, axis=0)[:, 1:] / _BEND
    return np.asarray(bends.T @ bends + 1e-3 * np.eye(len(knots) - 1))


def _fit(shown: Shown, knots: Floats, controls: Floats) -> _Estimate:
    """The conditional logit of the clicks on position and the controls, in lists with a click."""
    x = np.column_stack([_hats(np.log(shown.position), np.log(knots)), controls])
    count, smoothing = len(knots) - 1, _smoothing(knots)
    prior = 1e-2 * np.eye(x.shape[1])
    prior[:count, :count] = smoothing
    starts = np.flatnonzero(np.diff(shown.request, prepend=-1))
    sizes = np.diff(starts, append=len(x))
    clicks = np.add.reduceat(shown.click, starts, dtype=float)
    weights = np.zeros(x.shape[1])
    for _ in range(_NEWTON_STEPS):
        odds = np.exp(x @ weights)
        expected = odds * np.repeat(clicks / np.add.reduceat(odds, starts), sizes)
        weighted = x * expected[:, None]
        totals = np.add.reduceat(weighted, starts)
        precision = weighted.T @ x - (totals.T / clicks) @ totals + prior
        step = np.linalg.solve(precision, x.T @ (shown.click - expected) - prior @ weights)
        change = np.ptp(x @ step)
        weights += step / max(1, change / 5)  # far from the answer, a whole step overshoots
        if change < 0.01:
            break
    return _Estimate(weights[:count], np.linalg.inv(precision)[:count, :count])


def _combined(estimates: dict[Source, _Estimate]) -> tuple[Source, _Estimate]:
    """The shuffled lists' curve, sharpened by the sorted lists' as far as the two agree.

    An old ranker that knows more than the log's columns makes the curve of its lists too steep.
    If the slopes disagree, it is left out. Otherwise the gap is added to its covariance.
    """
    if len(estimates) == 1:
        return next(iter(estimates.items()))
    fair, other = estimates["shuffled"], estimates["sorted"]
    gap, chance = other.logs - fair.logs, fair.covariance + other.covariance
    # An error of that kind tilts the whole curve, so it is measured along the curve itself.
    tilt = np.linalg.solve(chance, fair.logs)
    if abs(tilt @ gap) > _DISAGREE * np.sqrt(tilt @ fair.logs):
        return "shuffled", fair
    gain = fair.covariance @ np.linalg.inv(chance + np.outer(gap, gap))
    return "both", _Estimate(fair.logs + gain @ gap, fair.covariance - gain @ fair.covariance)
