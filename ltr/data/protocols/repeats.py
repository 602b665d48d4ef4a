"""Repeated check-ins: one visit that is in the table more than once.

The second row of a visit is an easy question, as its answer is the row before it. So a protocol
counts a visit once, whether its rows are equal or come from two exports that round times apart.
"""

from dataclasses import replace

import pandas as pd

from ltr.core.errors import InputError
from ltr.data.dataset import Dataset
from ltr.data.timeline import MOVE_MINUTES

REPEAT_WITHIN = pd.Timedelta(minutes=MOVE_MINUTES[0])
"""A person's check-ins at one venue that are less far apart than this are one visit."""
_ZONE_STEP = pd.Timedelta(minutes=15)
_ZONES_SPAN = pd.Timedelta(hours=14)
_SHIFTED_SHARE = 0.1
"""In real check-ins no pause of under a day, to the minute, has a hundredth of the rows."""
_FINE_MINUTES = 30
"""Times that fall on fewer minutes of the hour are rounded, so equal pauses are no surprise."""
_ROUNDINGS = (("floor", "h"), ("round", "h"), ("floor", "D"))
"""How a second export may have coarsened the times."""
_ROUNDED_SHARE = 0.001
"""Of times to the second, under a third of this share fall on a full hour."""
_COPIED_SHARE = 0.8
"""Of the check-ins in the hour or day of their person's rounded one, so many share its venue."""
_FEWEST_COPIES = 10


def is_repeat(checkins: pd.DataFrame) -> pd.Series:
    """Which of some check-ins, in time order, repeat an earlier one."""
    return _pauses(checkins) < REPEAT_WITHIN


def without_repeats(data: Dataset) -> Dataset:
    """The dataset with the first row of each visit, and a note of how many others there were."""
    if (checkins := data.checkins) is None:
        return data
    for how, unit in _ROUNDINGS:
        if len(copies := _rounded_copies(checkins, how, unit)):
            note = (
                f"{len(copies):,} of {len(checkins):,} check-ins are copies of others, with only "
                f"the {'hour' if unit == 'h' else 'date'} for a time, and are left out."
            )
            checkins = checkins.drop(copies).reset_index(drop=True)
            data = replace(data, checkins=checkins, notes=(*data.notes, note))
    pauses = _pauses(checkins)
    _check_one_clock(checkins, pauses, data.name)
    if not (repeats := pauses < REPEAT_WITHIN).any():
        return data
    note = (
        f"{repeats.sum():,} of {len(checkins):,} check-ins repeat the person's check-in at that "
        "venue within five minutes, and are left out."
    )
    once = checkins[~repeats].reset_index(drop=True)
    return replace(data, checkins=once, notes=(*data.notes, note))


def _rounded_copies(checkins: pd.DataFrame, how: str, unit: str) -> pd.Index:
    """The rows that are other rows again, with the time rounded to the hour or cut to the date."""
    times = checkins["time"].dt.tz_localize(None)
    rows = checkins[["user_id", "venue_id"]].assign(time=getattr(times.dt, how)(unit))
    is_round = rows["time"] == times
    if not _ROUNDED_SHARE < is_round.mean() < 1:
        return rows.index[:0]
    rounded = rows[is_round].reset_index(names="row")
    # A pause of under five minutes is a repeat anyway, and no sign of rounding.
    apart = rows[(times - rows["time"]).abs() >= REPEAT_WITHIN].drop_duplicates()
    near = apart.merge(rounded[["user_id", "time"]].drop_duplicates())
    if len(near.merge(rounded)) < max(_FEWEST_COPIES, _COPIED_SHARE * len(near)):
        return rows.index[:0]
    return pd.Index(rounded.merge(rows[~is_round].drop_duplicates())["row"])


def _pauses(checkins: pd.DataFrame) -> pd.Series:
    """The time since the same person's last check-in at the same venue."""
    return checkins.groupby(["user_id", "venue_id"], sort=False)["time"].diff()


def _check_one_clock(checkins: pd.DataFrame, pauses: pd.Series, name: str) -> None:
    """Refuse two copies of the check-ins in different time zones: either might be the right one."""
    shifts = pauses[pauses.between(_ZONE_STEP, _ZONES_SPAN)]
    shifts = shifts[shifts % _ZONE_STEP == pd.Timedelta(0)]
    if shifts.empty:
        return
    shift = shifts.mode()[0]
    times = checkins["time"][pauses == shift]
    if len(times) > _SHIFTED_SHARE * len(checkins) and times.dt.minute.nunique() >= _FINE_MINUTES:
        raise InputError(
            f"{len(times):,} check-ins of {name} come exactly {shift / pd.Timedelta(hours=1):g} h "
            "after the person's last one at that venue, as if two exports in different time zones "
            "were joined; give their times one zone, or use --keep-repeats if they are real"
        )
