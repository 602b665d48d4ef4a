"""P(v|t'), a venue's share of its city's forecast visitors with Dirichlet smoothing (equation 3).

    P(v|t') = (ŷ(v, t') + μ · P(v|T)) / (Σ ŷ(v', t') + μ)

P(v|T) is the venue's share over the training period T, and μ is the mean of the totals that the
city's venues had in T.
"""

import threading
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from ltr.core.arrays import Bools, Floats, Ints
from ltr.history.forecast.clock import DAY, WEEK, Times, wall_hours
from ltr.history.forecast.models import PER_VENUE, predict
from ltr.history.forecast.pooled import PooledModel
from ltr.history.forecast.records import HourlyRecords
from ltr.history.forecast.series import Series, membership
from ltr.history.forecast.settings import ForecastSettings

_VENUES_AT_ONCE = 20_000
_MOST_REMEMBERED = 50_000  # venues, at 1.4 kB each
_BYTES_KEPT = 256 << 20
_BYTES_A_GROUP = 8 << 10
_FITTING = [threading.Lock() for _ in range(16)]


class Shares(NamedTuple):
    """Equation 3 and its parts, with a value for each pair of a venue and a slot."""

    expected: Floats
    """ŷ(v, t')."""
    probability: Floats
    """P(v|t')."""
    background: Floats
    """P(v|T). In a city without visitors, all venues are alike."""
    city: Floats
    """The share of all visitors that the venue's city has."""


class Popularity:
    """Forecasts for the hours after some `indexed` records.

    A slot is one of the forecast's `hours` (a week at least), or `any_time`, which is their mean.
    Only sums over cities are kept, and a venue is forecast when it is asked about. The sum in
    equation 3 is the same for all of a city's venues. The pooled model supplies it for all but the
    busiest venues, and for those too if the chosen model is slow.
    """

    def __init__(
        self, records: HourlyRecords, settings: ForecastSettings | None = None, hours: int = WEEK
    ) -> None:
        self._records, self.settings = records, settings or ForecastSettings()
        self.any_time = max(hours, WEEK)
        series = records.series(self.settings.days * DAY)
        self._pooled = PooledModel(series)

        # A venue's total counts its unobserved hours at its mean: an outage is not zero visitors.
        self._observed_hours = series.observed.any(axis=0).sum()
        self._sizes = np.bincount(series.city)
        self._totals = np.bincount(series.city, series.means * self._observed_hours)
        self._mu = np.where(self._totals > 0, self._totals / self._sizes, 1)

        model = "pooled" if self.settings.model in PER_VENUE else self.settings.model
        busiest = series.of(self._pooled.busiest)
        self._divisor = membership(busiest.city, len(self._sizes)) @ self._predict(busiest, model)
        self._divisor += _with_mean(self._pooled.others(self.any_time)) + self._mu[:, None]

    def slots(self, times: Times, venues: Ints) -> Ints:
        """The slot for a request at each time on each venue's clock, the look-ahead included.

        A time outside the forecast takes the same hour of the week, and NaT takes `any_time`.
        """
        ahead = pd.DatetimeIndex(times) + pd.Timedelta(hours=self.settings.look_ahead_hours)
        hours = self._records.hours_at(ahead, venues)
        return np.where(ahead.isna(), self.any_time, self._slots(hours))

    def shares(self, venues: Ints, slots: Ints) -> Shares:
        """Equation 3 and its parts, for pairs of a venue's row and a slot."""
        expected, total = np.empty((2, len(venues)))
        position, distinct = pd.factorize(venues)
        for start in range(0, len(distinct), _VENUES_AT_ONCE):
            table, rows = self._table(distinct[start : start + _VENUES_AT_ONCE])
            pairs = np.flatnonzero((position >= start) & (position < start + len(rows)))
            rows = rows[position[pairs] - start]
            expected[pairs], total[pairs] = table[rows, slots[pairs]], table[rows, -1]
        city = self._records.city[venues]
        totals = self._totals[city]
        background = np.divide(total, totals, out=1 / self._sizes[city], where=totals > 0)
        probability = (expected + self._mu[city] * background) / self._divisor[city, slots]
        return Shares(expected, probability, background, totals / (self._totals.sum() or 1))

    def days(self, venues: Ints, time: datetime) -> Floats:
        """Each venue's expected visitors in the 24 hours of the day of a local `time`."""
        hours = wall_hours([time], self._records.zone) // DAY * DAY + np.arange(DAY)
        table, rows = self._table(venues)
        return np.asarray(table[np.ix_(rows, self._slots(hours))])

    def _slots(self, hours: Ints) -> Ints:
        lead = hours - self._records.end
        last_week = self.any_time - WEEK
        inside = (lead >= 0) & (lead < self.any_time)
        return np.where(inside, lead, last_week + (lead - last_week) % WEEK)

    def _table(self, venues: Ints) -> tuple[Floats, Ints]:
        """A table of forecasts, and the row of each of these venues in it.

        It has a column for each slot, and a last one for the visitors in the training period.
        """
        if len(self._records.venues) > _MOST_REMEMBERED:
            return self._worked_out(venues), np.arange(len(venues))
        table, known = _remembered(self, len(self._records.venues))
        if len(new := venues[~known[venues]]):
            table[new] = self._worked_out(new)
            known[new] = True
        return table, venues

    def _worked_out(self, venues: Ints) -> Floats:
        series = self._records.series(self.settings.days * DAY, rows=venues)
        totals = (series.means * self._observed_hours).astype(np.float32)
        return np.column_stack([self._predict(series, self.settings.model), totals])

    def _predict(self, series: Series, model: str) -> Floats:
        seed = self.settings.seed or 0
        return _with_mean(predict(series, model, self.any_time, seed, fitted=self._pooled).values)


def _with_mean(hours: Floats) -> Floats:
    return np.column_stack([hours, hours[:, -WEEK:].mean(axis=1)])


@lru_cache(maxsize=4)
def _remembered(forecast: Popularity, venues: int) -> tuple[Floats, Bools]:
    """An empty table for a forecast, and which of its rows are filled in. A server reuses it."""
    return np.empty((venues, forecast.any_time + 2), np.float32), np.zeros(venues, bool)


class PastPopularity:
    """The forecast that could be made at any time, fitted when it is first wanted."""

    def __init__(self, records: HourlyRecords, settings: ForecastSettings, hours: int) -> None:
        self._records, self._settings, self._hours = records.indexed(), settings, hours
        self._fitted: dict[datetime | None, Popularity] = {}
        groups = sum(codes.max(initial=0) + 1 for codes in (records.city, *records.categories))
        self._most_kept = max(_BYTES_KEPT // (_BYTES_A_GROUP * (groups + 8)), 4)

    def at(self, time: pd.Timestamp | None) -> Popularity:
        """The forecast from the records before a time, or from all of them if it is None."""
        # A thread waits for a fit that another has begun.
        with _FITTING[hash(time) % len(_FITTING)]:
            if (forecast := self._fitted.get(time)) is None:
                past = self._records if time is None else self._records.before(time)
                forecast = self._fitted[time] = Popularity(past, self._settings, self._hours)
        for old in list(self._fitted)[: -self._most_kept]:
            self._fitted.pop(old, None)
        return forecast
