"""The default model: weekly profiles of all venues, fitted together from coarse to fine.

Every venue starts at one flat rate. Each step compares the visitors y that some venues had in
some hours with the number e that the rates so far explain, and scales those rates by

    1 + (y / e - 1) · spread / (spread + 1 / e + noise / n)

This is the linear Bayes estimate, from n hours, of a ratio whose prior variance is `spread`. The
term 1 / e is the chance in counting, so a sparse venue keeps its category's and city's profile.
The term noise / n is the variation between days, so a busy one does not copy a single odd hour.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

from ltr.core.arrays import Floats, Ints
from ltr.forecast.clock import DAY, WEEK, hour_of_week
from ltr.forecast.series import Series, by_period, membership


class _Prior(NamedTuple):
    spread: float
    noise: float = 0


def _views() -> list[tuple[Floats, _Prior]]:
    """Four ever narrower views of how much one hour of the week says about another."""
    day, hour = np.divmod((np.arange(WEEK) - 4) % WEEK, DAY)  # a night out ends by 04:00
    apart = np.abs((hour[:, None] - hour + DAY // 2) % DAY - DAY // 2)
    same_day, same_kind = day[:, None] == day, (day[:, None] >= 5) == (day >= 5)
    views = [
        (np.exp(-0.5 * (apart / 1.5) ** 2) * (apart <= 4), _Prior(3, 5)),
        (np.exp(-0.5 * (apart / 3) ** 2) * same_day, _Prior(0.42, 4.1)),
        ((apart == 0) & same_kind, _Prior(0.85, 0.7)),
        ((apart == 0) & same_day, _Prior(0.024, 2.2)),
    ]
    return [(likeness.astype(np.float32), prior) for likeness, prior in views]


# The constants were chosen on the first half of the Auckland days, the first third of New York's,
# and generated venues with unusual timetables. Half-lives are in hours.
_VIEWS = _views()
_POOL_LEVEL, _VENUE_LEVEL = _Prior(0.12), _Prior(0.5)
_POOL_SPREAD = 0.04
"""How far a category's profile strays from the whole's, as a share of how far a venue's does."""
_MEMORY = 1500
_CITY_DRIFT = 500, _Prior(0.25, 10)
_VENUE_DRIFT = 100, _Prior(1.9, 100)
_LAST_HOURS = 8, _Prior(0.025, 0.13)
_ODD_DAY = 2.4
"""A day counts half if it is this many times as unlike its weekday as the median day is."""

_TINY = np.float32(1e-9)
_BLOCK = 1024  # venues whose profiles fit the processor's cache


def pooled(series: Series, horizon: int) -> Floats:
    """Every venue's expected visitors in each of the next `horizon` hours."""
    if not series.counts.nnz:
        return np.zeros((len(series.city), horizon), np.float32)
    with threadpool_limits(1, "blas"):  # or the last digits follow the number of cores
        return _forecast(series, horizon)


def _forecast(series: Series, horizon: int) -> Floats:
    age, lead = series.end - 1 - series.hours, np.arange(horizon)
    ordinary = _ordinary_days(series)
    rates = _weekly_rates(series, ordinary * _fading(age, _MEMORY))
    forecast = rates[:, hour_of_week(series.end + lead)]
    cities, venues = membership(series.city), membership(np.arange(len(rates)))
    for add, weights, (half_life, prior) in (
        (cities, ordinary, _CITY_DRIFT),
        (venues, ordinary, _VENUE_DRIFT),
        (venues, np.ones_like(ordinary), _LAST_HOURS),
    ):
        recent = weights * _fading(age, half_life)
        exposure = _exposure(series, recent)
        seen, explained = series.counts @ recent, np.einsum("ij,ij->i", rates, exposure)
        # Weather and events move a whole city, so more venues do not average the noise away.
        hours = add @ exposure.sum(axis=1) / add.sum(axis=1)
        ratio = (_ratio(add @ seen, add @ explained, hours, prior) @ add)[:, None]
        # A change of level lasts about as long as it took to show.
        forecast *= 1 + (ratio - 1) * _fading(lead, half_life)
        rates *= ratio
    return forecast


def _weekly_rates(series: Series, weights: Floats) -> Floats:
    """Each venue's usual visitors at each hour of the week."""
    cells = np.arange(len(weights)), hour_of_week(series.hours)
    visitors = (series.counts @ sparse.csr_array((weights, cells), (len(weights), WEEK))).toarray()
    exposure = _exposure(series, weights)
    pools = [*series.categories, *([series.city] if series.city.any() else [])]

    totals, hours = visitors.sum(axis=1), exposure.sum(axis=1)
    level = np.full_like(totals, totals.sum() / hours.sum())
    for pool in pools:
        add = membership(pool)
        level *= _ratio(add @ totals, add @ (level * hours), add @ hours, _POOL_LEVEL)[pool]
    level *= _ratio(totals, level * hours, hours, _VENUE_LEVEL)

    rates = np.repeat(level[:, None], WEEK, axis=1)
    for pool, share in [(np.zeros_like(series.city), 1), *((p, _POOL_SPREAD) for p in pools)]:
        add = membership(pool)
        rates *= _reshaping(add @ visitors, add @ (rates * exposure), add @ exposure, share)[pool]
    for start in range(0, len(rates), _BLOCK):
        rows = slice(start, start + _BLOCK)
        rates[rows] *= _reshaping(visitors[rows], rates[rows] * exposure[rows], exposure[rows], 1)
    return rates


def _reshaping(visitors: Floats, explained: Floats, hours: Floats, share: float) -> Floats:
    """The factors that bring weekly profiles towards what was seen, and keep their totals."""
    factors = np.ones_like(visitors)
    total = explained.sum(axis=1, keepdims=True) + _TINY
    for like, (spread, noise) in _VIEWS:
        prior = _Prior(share * spread, noise)
        factors *= _ratio(visitors @ like, (explained * factors) @ like, hours @ like, prior)
        factors *= total / ((explained * factors).sum(axis=1, keepdims=True) + _TINY)
    return factors


def _ratio(seen: Floats, explained: Floats, hours: Floats, prior: _Prior) -> Floats:
    """The module's formula, arranged so that no evidence gives 1."""
    # Days vary in proportion to the true rate: an hour that is always empty has no noise.
    scatter = prior.noise * np.minimum(seen, explained) ** 2 / (explained * hours + _TINY)
    imagined = (1 + scatter) / prior.spread
    return np.asarray((seen + imagined) / (explained + imagined))


def _fading(hours: Ints, half_life: float) -> Floats:
    # Weights stop short of the tiniest floats, on which processors are very slow.
    return np.exp2(-np.minimum(hours / half_life, 30)).astype(np.float32)


def _exposure(series: Series, weights: Floats) -> Floats:
    """The weighted number of times that each venue was observed at each hour of the week."""
    weeks = by_period(series.observed, WEEK, 0)
    folded = np.einsum("swh,wh->sh", weeks, by_period(weights[None], WEEK, 0)[0])
    return np.asarray(np.roll(folded, hour_of_week(series.hours)[-1] + 1, axis=1)[series.sensor])


def _ordinary_days(series: Series) -> Floats:
    """A weight for each hour, low on days such as holidays that were unlike their weekday."""
    capacity = np.bincount(series.sensor, series.means(), len(series.observed))
    watched = np.einsum("s,sh->h", capacity, series.observed)
    activity = series.counts.sum(axis=0) / np.where(watched > 0, watched, np.nan)
    weeks = pd.DataFrame(by_period(activity[None], WEEK, np.nan)[0])
    days, usual = (w.to_numpy().reshape(-1, DAY) for w in (weeks, 0 * weeks + weeks.median()))
    # A change that lasts most of a week is a new level, and not a run of odd days.
    level = _share(days, usual).rolling(7, center=True, min_periods=1).median()
    usual = usual * level.to_numpy()[:, None]
    misfit = _share(abs(days - usual), usual)
    typical = np.fmax(misfit.quantile(0.5), 0.05)
    weights = 1 / (1 + (misfit.fillna(0).to_numpy(np.float32) / (_ODD_DAY * typical)) ** 2)
    return np.repeat(weights, DAY)[-len(activity) :].astype(np.float32)


def _share(part: Floats, whole: Floats) -> pd.Series:
    """The ratio of each day's sums, or NaN for a day on which nothing is expected."""
    totals = np.nansum(whole, axis=1)
    return pd.Series(np.nansum(part, axis=1) / np.where(totals > 0, totals, np.nan))
