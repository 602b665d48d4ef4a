"""The default model: weekly profiles of all venues, fitted together from coarse to fine.

Every venue starts at one flat rate. Each step compares the visitors y that some venues had in
some hours with the number e that the rates so far explain, and scales those rates by

    1 + (y / e - 1) · spread / (spread + 1 / e + noise / n)

This is the linear Bayes estimate, from n hours, of a ratio whose prior variance is `spread`. The
term 1 / e is the chance in counting, so a sparse venue keeps its category's and city's profile.
The term noise / n is the variation between days, so a busy one does not copy a single odd hour.

The coarse steps are fitted once, to sums. The fine ones are taken for a venue when it is asked
about, and give the same bits in any company, so they use no BLAS.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import getitem
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ltr.core.arrays import Floats, Ints
from ltr.history.forecast.clock import DAY, WEEK, hour_of_week
from ltr.history.forecast.series import Series, by_period, membership


class _Prior(NamedTuple):
    spread: float
    noise: float = 0


class _View(NamedTuple):
    """How much each hour of the week says about each other one."""

    likeness: sparse.csr_array
    """The distinct rows of that 168 × 168 matrix."""
    row_of_hour: Ints
    prior: _Prior


def _views() -> Iterator[_View]:
    """Nearby hours of any day, then of the same day; the same hour of like days; the hour alone."""
    day, hour = np.divmod((np.arange(WEEK) - 4) % WEEK, DAY)  # a night out ends by 04:00
    apart = np.abs((hour[:, None] - hour + DAY // 2) % DAY - DAY // 2)
    same_day, same_kind = day[:, None] == day, (day[:, None] >= 5) == (day >= 5)
    views = [
        (np.exp(-0.5 * (apart / 1.5) ** 2) * (apart <= 4), _Prior(3, 5)),
        (np.exp(-0.5 * (apart / 3) ** 2) * same_day, _Prior(0.42, 4.1)),
        ((apart == 0) & same_kind, _Prior(0.85, 0.7)),
        ((apart == 0) & same_day, _Prior(0.024, 2.2)),
    ]
    for likeness, prior in views:
        distinct, rows = np.unique(likeness.astype(np.float32), axis=0, return_inverse=True)
        yield _View(sparse.csr_array(distinct), rows.reshape(-1), prior)


# The constants were chosen on the first half of the Auckland days, the first third of New York's,
# and generated venues with unusual timetables. Half-lives are in hours.
_VIEWS = list(_views())
_GROUP_LEVEL, _VENUE_LEVEL = _Prior(0.12), _Prior(0.5)
_GROUP_SPREAD = 0.04
"""How far a category's profile strays from the whole's, as a share of how far a venue's does."""
_MEMORY = 1500
_CITY_DRIFT = 500, _Prior(0.25, 10)
_VENUE_DRIFT = 100, _Prior(1.9, 100)
_LAST_HOURS = 8, _Prior(0.025, 0.13)
_ODD_DAY = 2.4
"""A day counts half if it is this many times as unlike its weekday as the median day is."""

_TINY = np.float32(1e-9)
_BLOCK = 512  # venues whose profiles fit the processor's cache
_BUSIEST = 256
_WHOLE_WEEK = membership(np.zeros(WEEK, int))


class PooledModel:
    """What venues share: the level and the weekly profile of each category and city.

    In a sum over a city, the `busiest` venues count with their own profiles and the others with
    the shared ones, from which they hardly differ.
    """

    def __init__(self, series: Series) -> None:
        self._end, self._is_empty = series.end, not series.counts.nnz
        self._cities = cities = int(series.city.max(initial=-1)) + 1
        self.busiest: Ints = np.zeros(0, int)
        if self._is_empty:
            return
        age, ordinary = series.end - 1 - series.hours, _ordinary_days(series)
        self._weights = ordinary * _fading(age, _MEMORY)
        self._recent = [
            (ordinary * _fading(age, _VENUE_DRIFT[0]), *_VENUE_DRIFT),
            (_fading(age, _LAST_HOURS[0]), *_LAST_HOURS),
        ]
        totals, exposure = series.counts @ self._weights, _exposure(series, self._weights)
        hours = exposure.sum(axis=1)[series.sensor]
        self._levels = [np.array([totals.sum() / hours.sum()])]
        self._profiles: list[Floats] = []

        # Venues of one category, city and sensor differ only in level, so they are one row here.
        kind, alike = _kinds(series)
        add, groups = membership(kind), self._groups(alike)
        sizes = np.bincount(kind).astype(np.float32)[:, None]
        visitors = _by_hour_of_week(series, self._weights, kind)
        exposure = exposure[alike.sensor]
        all_exposure = sizes * exposure
        seen, watched = visitors.sum(axis=1), all_exposure.sum(axis=1)
        for group in groups[1:]:
            up, explained = membership(group), _product(self._levels, groups) * watched
            self._levels.append(_ratio(up @ seen, up @ explained, up @ watched, _GROUP_LEVEL))
        level = _own_level(_product(self._levels, groups)[kind], totals, hours)
        explained = (add @ level)[:, None] * exposure
        for number, group in enumerate(groups):
            up, share = membership(group), _GROUP_SPREAD if number else 1
            sums = up @ visitors, up @ explained, up @ all_exposure
            self._profiles.append(_reshaping(*sums, share))
            explained *= self._profiles[-1][group]

        # Venues that tie for the last place all stay out, so that no id decides.
        cut = np.partition(totals, -_BUSIEST - 1)[-_BUSIEST - 1] if len(totals) > _BUSIEST else -1
        self.busiest = np.flatnonzero(totals > cut)
        level[self.busiest] = 0
        others = (add @ level)[:, None] * _product(self._profiles, groups)
        self._others = membership(alike.city, cities) @ others
        self._drift = self._city_drift(series, alike, others, sizes, ordinary)

    def _city_drift(
        self, series: Series, alike: Series, others: Floats, sizes: Floats, ordinary: Floats
    ) -> Floats:
        """How each city's last weeks compare with its usual rates."""
        half_life, prior = _CITY_DRIFT
        recent = ordinary * _fading(series.end - 1 - series.hours, half_life)
        exposure, top = _exposure(series, recent)[alike.sensor], series.of(self.busiest)
        own = (self._rates(top) * _exposure(top, recent)[top.sensor]).sum(axis=1)
        up = membership(alike.city)
        explained = up @ (others * exposure).sum(axis=1) + membership(top.city, self._cities) @ own
        seen = membership(series.city) @ (series.counts @ recent)
        # Weather and events move a whole city, so more venues do not average the noise away.
        hours = up @ (sizes[:, 0] * exposure.sum(axis=1)) / (up @ sizes[:, 0])
        return _ratio(seen, explained, hours, prior)

    def forecast(self, series: Series, rows: Ints, horizon: int) -> Floats:
        """The next hours' visitors. The series may have any of the venues that it was fitted to."""
        forecast = np.zeros((len(rows), horizon), np.float32)
        for start in range(0, 0 if self._is_empty else len(forecast), 8 * _BLOCK):
            block = slice(start, start + 8 * _BLOCK)
            part = series.of(rows[block])
            rates, drift = self._rates(part), self._drift[part.city, None]
            ahead = self._ahead(rates, horizon) * _lasting(drift, _CITY_DRIFT[0], horizon)
            for weights, half_life, prior in self._recent:
                rates *= drift
                exposure = _exposure(part, weights)[part.sensor]
                sums = part.counts @ weights, (rates * exposure).sum(axis=1), exposure.sum(axis=1)
                drift = _ratio(*sums, prior)[:, None]
                ahead *= _lasting(drift, half_life, horizon)
            forecast[block] = ahead
        return forecast

    def others(self, horizon: int) -> Floats:
        """Each city's visitors in each of the next hours, without those of the `busiest` venues."""
        if self._is_empty:
            return np.zeros((self._cities, horizon), np.float32)
        drift = _lasting(self._drift[:, None], _CITY_DRIFT[0], horizon)
        return self._ahead(self._others, horizon) * drift

    def _ahead(self, rates: Floats, horizon: int) -> Floats:
        return rates.take(hour_of_week(self._end + np.arange(horizon)), axis=1)

    def _groups(self, series: Series) -> list[Ints]:
        """Each venue's group at each step: all, its category at each level, and its city."""
        city = [series.city] if self._cities > 1 else []
        return [np.zeros_like(series.city), *series.categories, *city]

    def _rates(self, series: Series) -> Floats:
        """Each venue's usual visitors at each hour of the week."""
        groups, exposure = self._groups(series), _exposure(series, self._weights)[series.sensor]
        visitors = _by_hour_of_week(series, self._weights, np.arange(len(series.city)))
        sums = series.counts @ self._weights, exposure.sum(axis=1)
        rates = _product(self._profiles, groups)
        rates *= _own_level(_product(self._levels, groups), *sums)[:, None]
        rates *= _reshaping(visitors, rates * exposure, exposure, 1)
        return rates


def _kinds(series: Series) -> tuple[Ints, Series]:
    """Number the kinds of venue, alike in category, city and sensor.

    It gives each venue's kind, and a series whose labels have a row for each kind.
    """
    key = series.sensor.astype(np.int64)
    for codes in (series.city, *series.categories[-1:]):
        key = key * (codes.max() + 1) + codes
    kind, distinct = pd.factorize(key)
    examples = np.empty(len(distinct), int)
    examples[kind] = np.arange(len(kind))
    labels = series.sensor, series.city, *series.categories
    sensor, city, *categories = (codes[examples] for codes in labels)
    return kind, replace(series, sensor=sensor, city=city, categories=tuple(categories))


def _product(factors: list[Floats], groups: list[Ints]) -> Floats:
    """For each venue, the product of its groups' factors over the steps fitted so far."""
    return reduce(np.multiply, map(getitem, factors, groups))


def _own_level(level: Floats, totals: Floats, hours: Floats) -> Floats:
    return level * _ratio(totals, level * hours, hours, _VENUE_LEVEL)


def _lasting(change: Floats, half_life: float, horizon: int) -> Floats:
    """A change of level for each hour ahead. It fades as slowly as it took to show."""
    return 1 + (change - 1) * _fading(np.arange(horizon), half_life)


def _by_hour_of_week(series: Series, weights: Floats, rows: Ints) -> Floats:
    """The weighted visitors at each hour of the week, summed over venues that share a row."""
    counts, hour = series.counts, series.counts.indices
    cells = np.repeat(rows * WEEK, np.diff(counts.indptr)) + hour_of_week(series.hours)[hour]
    sums = np.bincount(cells, counts.data * weights[hour], (rows.max(initial=-1) + 1) * WEEK)
    return sums.astype(np.float32).reshape(-1, WEEK)


def _reshaping(visitors: Floats, explained: Floats, hours: Floats, share: float) -> Floats:
    """The factors that bring weekly profiles towards what was seen, and keep their totals."""
    found = np.empty_like(visitors)
    for start in range(0, len(found), _BLOCK):
        rows = slice(start, start + _BLOCK)
        seen, usual, watched = (
            np.ascontiguousarray(x[rows].T) for x in (visitors, explained, hours)
        )
        factors, total = np.ones_like(seen), _WHOLE_WEEK @ usual + _TINY
        for like, of_hour, (spread, noise) in _VIEWS:
            prior = _Prior(share * spread, noise)
            factors *= _ratio(like @ seen, like @ (usual * factors), like @ watched, prior)[of_hour]
            factors *= total / (_WHOLE_WEEK @ (usual * factors) + _TINY)
        found[rows] = factors.T
    return found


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
    """The weighted number of times that each sensor observed each hour of the week."""
    weeks, by_week = by_period(series.observed, WEEK, 0), by_period(weights[None], WEEK, 0)[0]
    folded = reduce(np.add, map(np.multiply, weeks.swapaxes(0, 1), by_week))
    return np.asarray(np.roll(folded, hour_of_week(series.hours)[-1] + 1, axis=1))


def _ordinary_days(series: Series) -> Floats:
    """A weight for each hour, low on days such as holidays that were unlike their weekday."""
    capacity = np.bincount(series.sensor, series.means, len(series.observed))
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
