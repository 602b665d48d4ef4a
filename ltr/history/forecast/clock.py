"""Hours as the clock on a venue's wall shows them, numbered from the start of 1970.

On this axis every day has 24 hours and habits stay in place when the clocks change. The price is
that once a year an hour does not happen, and once a year an hour happens twice.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import TypeAlias

import numpy as np
import pandas as pd

from ltr.core.arrays import Ints

Times: TypeAlias = Sequence[datetime] | pd.Series | pd.DatetimeIndex

DAY = 24
WEEK = 7 * DAY
_FIRST_MONDAY = 4 * DAY


def wall_hours(times: Times, zone: str | None) -> Ints:
    """The hour in which each time falls. A time without an offset is local already."""
    stamps = pd.DatetimeIndex(times)
    if stamps.tz is not None:
        stamps = stamps.tz_convert(zone or stamps.tz).tz_localize(None)
    return np.asarray(stamps.to_numpy().astype("datetime64[h]").view(np.int64))


def hour_of_week(hours: Ints) -> Ints:
    """From 0, the first hour of Monday, to 167."""
    return (hours - _FIRST_MONDAY) % WEEK


def hour_starts(start: int, count: int, zone: str | None) -> pd.DatetimeIndex:
    """When each of `count` real hours begins, from the wall hour `start` on."""
    first = pd.Timestamp(np.datetime64(int(start), "h")).as_unit("us")
    if zone:
        first = first.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    return pd.date_range(first, periods=count, freq="h")


def occurrences(start: int, count: int, zone: str | None) -> Ints:
    """How often each of `count` wall hours happens: once, or never or twice at a clock change."""
    hours = wall_hours(hour_starts(start, count + DAY, zone), zone) - start
    return np.bincount(hours, minlength=count)[:count]
