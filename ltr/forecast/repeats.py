"""Records that were saved twice, and so must not count twice."""

import numpy as np
import pandas as pd

from ltr.core.arrays import Bools, Hashes, Ints
from ltr.core.errors import InputError
from ltr.forecast.clock import DAY


def repeated_rows(records: pd.DataFrame, venue: Ints) -> Bools:
    """The rows that repeat an earlier one. Two different counts for one moment are an error."""
    repeats = np.zeros(len(records), bool)
    times = pd.DatetimeIndex(records["time"])
    # Sorting a hash shows cheaply which few rows can be repeats.
    ordered = _keys(venue, times)
    ordered.sort()
    shared = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(shared) or not {"count", "user_id"} & set(records):
        return repeats
    suspects = np.flatnonzero(pd.Index(_keys(venue, times)).isin(shared))
    rows = records.iloc[suspects][
        ["venue_id", "time", "count" if "count" in records else "user_id"]
    ]
    repeats[suspects] = rows.duplicated()
    if "count" in records:
        rows = rows.drop_duplicates().dropna()
        nth = rows.groupby(["venue_id", "time"], observed=True).cumcount()
        # Without an offset, an hour of the night is written twice when the clocks go back.
        twice = (times.tz is None) & ((rows["time"].dt.hour + 1) % DAY <= 4)
        if len(clashes := rows[nth > twice]):
            venue_id, time, _ = clashes.iloc[0]
            raise InputError(
                f"venue '{venue_id}' has different counts for {time}; keep one row, "
                "or add them up if they come from several counters"
            )
    return repeats


def _keys(venue: Ints, times: pd.DatetimeIndex) -> Hashes:
    keys = venue.astype(np.uint64)
    keys *= np.uint64(0x9E3779B97F4A7C15)
    keys += times.asi8.view(np.uint64)
    return keys
