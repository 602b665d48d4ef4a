"""Why an hour has no record: nobody came, or nobody was counting."""

import numpy as np

from ltr.core.arrays import Bools, Floats
from ltr.forecast.clock import DAY, WEEK
from ltr.forecast.series import by_period, repeat_period

# By chance, a Poisson stream misses this many arrivals in a row once in 160,000 silences.
_UNLIKELY_SILENCE = 12


def outages(totals: Floats) -> Bools:
    """The runs of empty hours in each row that are too long to be chance.

    A run is judged by the same hours of the other weeks, so that nights and a weekly closing day
    are not outages. Where no other week has records, the other days serve.
    """
    hours = totals.shape[1]
    silent = totals == 0
    # Hours well away from any record may be outages themselves, and must not lower the bar.
    before = np.cumsum(np.pad(~silent, [(0, 0), (3 * DAY + 1, 3 * DAY)]), axis=1)
    alive = before[:, 6 * DAY + 1 :] > before[:, :hours]
    usual = np.zeros(totals.shape)
    for period in (DAY, WEEK):
        visitors = repeat_period(by_period(totals, period, 0).sum(axis=1), hours)
        others = repeat_period(by_period(alive, period, 0).sum(axis=1), hours) - alive
        np.divide(visitors, others, out=usual, where=others > 0)
    starts = ~silent
    starts[:, 0] = True
    run = np.cumsum(starts).reshape(silent.shape)
    missed = np.bincount(run.ravel(), (usual * silent).ravel())
    return np.asarray(silent & (missed[run] > _UNLIKELY_SILENCE))


def closed_hours(listed: Bools) -> Bools:
    """The hours of the day or week for which a counter never has a row, though it has many days.

    An outage does not keep a timetable, so these are the hours in which the venue is shut.
    """
    days = by_period(listed, DAY, 0).any(axis=2).sum(axis=1, keepdims=True)
    closed = np.zeros_like(listed)
    for period, enough_days in ((DAY, 7), (WEEK, 15)):
        never = ~by_period(listed, period, 0).any(axis=1) & (days >= enough_days)
        closed |= repeat_period(never, listed.shape[1])
    return closed
