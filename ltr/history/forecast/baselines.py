"""The paper's three baselines (section 4.1.2), and the mean of the same weekday.

Each takes rows of hourly counts with NaN for unobserved hours, and gives NaN where it has nothing
to go by.
"""

import numpy as np

from ltr.core.arrays import Floats
from ltr.history.forecast.clock import DAY, WEEK
from ltr.history.forecast.series import by_period


def mean(counts: Floats, horizon: int) -> Floats:
    """The mean of the past observations."""
    return _ahead(period_means(counts, 1), horizon)


def naive(counts: Floats, horizon: int) -> Floats:
    """The last observation."""
    return _ahead(_latest(counts, 1), horizon)


def seasonal_naive(counts: Floats, horizon: int) -> Floats:
    """The last observation at the same hour of the day."""
    return _ahead(_latest(counts, DAY), horizon)


def weekday_mean(counts: Floats, horizon: int) -> Floats:
    """The mean of the observations at the same hour of the week."""
    return _ahead(period_means(counts, WEEK), horizon)


def period_means(counts: Floats, period: int) -> Floats:
    """The mean at each hour of a period, starting with the hour that comes next."""
    cycles = by_period(counts, period, np.nan)
    seen = (~np.isnan(cycles)).sum(axis=1)
    return np.asarray(np.nansum(cycles, axis=1) / np.where(seen, seen, np.nan))


def _latest(counts: Floats, period: int) -> Floats:
    cycles = by_period(counts, period, np.nan)[:, ::-1]
    newest = np.isnan(cycles).argmin(axis=1, keepdims=True)
    return np.take_along_axis(cycles, newest, axis=1)[:, 0]


def _ahead(cycle: Floats, horizon: int) -> Floats:
    return cycle[:, np.arange(horizon) % cycle.shape[1]]
