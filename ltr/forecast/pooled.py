"""The default model: weekly profiles of all venues, fitted together from coarse to fine.

Every venue starts at one flat rate. Each step compares the visitors y that some venues had in
some hours with the number e that the rates so far explain, and scales those rates by

    1 + (y / e - 1) · spread / (spread + 1 / e + noise / n)

This is the linear Bayes estimate of a ratio whose prior variance is `spread`, from n hours. The
term 1 / e is the chance in counting, so a sparse venue keeps its category's and city's profile.
The term noise / n is the variation between days, so a busy one does not copy a single odd hour.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ltr.core.arrays import Floats, Ints
from ltr.forecast.clock import DAY, WEEK, hour_of_week
from ltr.forecast.series import Series, by_period, membership


class Constants(NamedTuple):
    """Chosen on the first half of the Auckland days and the first third of New York's."""

    memory_hours: float = 1000
    odd_day: float = 2.0
    noise: float = 0.1
    pool_level: float = 0.3
    pool_shape: float = 0.1
    level: float = 1.0
    part_of_day: float = 0.5
    part_of_week: float = 0.1
    hour_of_day: float = 0.2
    hour_of_week: float = 0.05
    drift: float = 0.05
    drift_hours: float = 150
    drift_noise: float = 5
    swing: float = 0.01
    swing_hours: float = 12
    swing_noise: float = 0.2


def pooled(series: Series, horizon: int, constants: Constants | None = None) -> Floats:
    """Every venue's expected visitors in each of the next `horizon` hours."""
    c = constants or Constants()
    age = series.end - 1 - series.hours
    if not series.counts.nnz:
        return np.zeros((len(series.city), horizon), np.float32)
    ordinary = _ordinary_days(series, c.odd_day)
    rates = _weekly_rates(series, ordinary * 0.5 ** (age / c.memory_hours), c)
    lead = np.arange(horizon)
    forecast = rates[:, hour_of_week(series.end + lead)]
    # What a venue has done lately lasts about as long as it took to show.
    for weights, hours, spread, noise in (
        (ordinary, c.drift_hours, c.drift, c.drift_noise),
        (1, c.swing_hours, c.swing, c.swing_noise),
    ):
        recent = (weights * 0.5 ** (age / hours)).astype(np.float32)
        exposure = _exposure(series, recent)
        explained = np.einsum("ij,ij->i", rates, exposure)
        ratio = _ratio(series.counts @ recent, explained, exposure.sum(axis=1), spread, noise)
        forecast *= 1 + (ratio[:, None] - 1) * (0.5 ** (lead / hours)).astype(np.float32)
        rates *= ratio[:, None]
    return forecast


def _weekly_rates(series: Series, weights: Floats, c: Constants) -> Floats:
    visitors = (series.counts @ _fold(series, weights)).toarray()
    exposure = _exposure(series, weights)
    hours = exposure.sum(axis=1)
    pools = [series.city] if series.city.any() else []
    pools = [np.zeros_like(series.city), *series.categories, *pools]

    totals = visitors.sum(axis=1)
    level = np.full_like(totals, totals.sum() / hours.sum())
    for pool in pools[1:]:
        add = membership(pool)
        level *= _ratio(add @ totals, add @ (level * hours), add @ hours, c.pool_level, 0)[pool]
    level *= _ratio(totals, level * hours, hours, c.level, 0)

    rates = np.repeat(level[:, None], WEEK, axis=1)
    spreads = [c.part_of_day, c.part_of_week, c.hour_of_day, c.hour_of_week]
    for pool in pools:
        add = membership(pool)
        sums = add @ visitors, add @ (rates * exposure), add @ exposure
        trust = c.pool_shape if pool.any() else 1
        rates *= _reshaping(*sums, [trust * s for s in spreads], c.noise)[pool]
    for start in range(0, len(rates), 1024):  # a block fits the processor's cache
        rows = slice(start, start + 1024)
        sums = visitors[rows], rates[rows] * exposure[rows], exposure[rows]
        rates[rows] *= _reshaping(*sums, spreads, c.noise)
    return rates


def _likeness() -> list[Floats]:
    """Four ever narrower views of how much one hour of the week says about another."""
    # A night out belongs to the day on which it began.
    day, hour = np.divmod((np.arange(WEEK) - 4) % WEEK, DAY)
    apart = np.abs((hour[:, None] - hour + DAY // 2) % DAY - DAY // 2)
    same_kind = (day[:, None] >= 5) == (day >= 5)
    views = [
        np.exp(-0.5 * (apart / 1.5) ** 2) * (apart <= 4),
        np.exp(-0.5 * (apart / 3) ** 2) * (day[:, None] == day),
        (apart == 0) * same_kind,
        np.eye(WEEK),
    ]
    return [view.astype(np.float32) for view in views]


_LIKENESS = _likeness()


def _reshaping(
    visitors: Floats, explained: Floats, hours: Floats, spreads: list[float], noise: float
) -> Floats:
    """The factors that bring weekly profiles towards what was seen, through each view in turn."""
    factors = np.ones_like(visitors)
    for like, spread in zip(_LIKENESS, spreads, strict=True):
        factors *= _ratio(
            visitors @ like, (explained * factors) @ like, hours @ like, spread, noise
        )
    return factors


def _ratio(seen: Floats, explained: Floats, hours: Floats, spread: float, noise: float) -> Floats:
    """The module's formula, arranged so that no evidence gives 1."""
    tiny = np.float32(1e-9)
    # Days vary in proportion to the true rate: an hour that is always empty has no noise.
    scatter = noise * np.minimum(seen, explained) ** 2 / (explained * hours + tiny)
    prior = (1 + scatter) / spread
    return np.asarray((seen + prior) / (explained + prior))


def _fold(series: Series, weights: Floats) -> sparse.csr_array:
    """The matrix that sums weighted hours into the 168 hours of the week."""
    cells = np.arange(len(weights)), hour_of_week(series.hours)
    return sparse.csr_array((weights.astype(np.float32), cells), (len(weights), WEEK))


def _exposure(series: Series, weights: Floats) -> Floats:
    """The weighted number of times that each venue was observed at each hour of the week."""
    weeks = by_period(series.observed, WEEK, 0)
    folded = np.einsum("swh,wh->sh", weeks, by_period(weights[None], WEEK, 0)[0].astype(np.float32))
    shift: Ints = hour_of_week(np.array(series.end))
    return np.asarray(np.roll(folded, shift, axis=1)[series.sensor])


def _ordinary_days(series: Series, tolerance: float) -> Floats:
    """A weight for each hour, low on days such as holidays that were unlike their weekday."""
    capacity = np.bincount(series.sensor, series.means(), len(series.observed))
    watched = np.einsum("s,sh->h", capacity, series.observed)
    activity = series.counts.sum(axis=0) / np.where(watched > 0, watched, np.nan)
    weeks = np.ma.masked_invalid(by_period(activity[None], WEEK, np.nan)[0])
    usual = np.ma.median(weeks, axis=0) + 0 * weeks
    misfit = abs(weeks - usual).reshape(-1, DAY).sum(axis=1) / usual.reshape(-1, DAY).sum(axis=1)
    typical = np.mean(np.median(misfit.compressed())) if misfit.count() else 0
    weights = 1 / (1 + (misfit.filled(0) / (tolerance * max(typical, 0.05))) ** 2)
    return np.asarray(np.repeat(weights, DAY)[-len(activity) :])
