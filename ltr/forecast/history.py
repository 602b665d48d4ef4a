"""Check-ins or a counter's readings, turned into hourly series in local time (section 3.1.2)."""

import numpy as np
import pandas as pd
from scipy import sparse

from ltr.core.arrays import Bools, Ints
from ltr.core.errors import InputError
from ltr.forecast.clock import DAY, WEEK, occurrences, wall_hours
from ltr.forecast.outages import closed_hours, outages
from ltr.forecast.series import Series, membership

_TAXONOMY_LEVELS = 3
_OUTAGE_CONTEXT = 8 * WEEK
_SHARE_OF_ONES = 0.05


class History:
    """The records of venues that share a time zone. Records of other venues are left out."""

    def __init__(
        self, records: pd.DataFrame, venues: pd.DataFrame, zone: str | None, absent: str = "auto"
    ) -> None:
        self.venues, self.zone = venues, zone
        self.is_counter = "count" in records
        codes, ids = pd.factorize(records["venue_id"])
        venue = pd.Index(venues["venue_id"]).get_indexer(ids).astype(np.int32)[codes]
        kept = (venue >= 0) & ~_repeats(records, codes)
        self.venue, self.hour = venue[kept], wall_hours(records["time"], zone)[kept]
        self.count = np.ones(len(self.venue), np.float32)
        if self.is_counter:
            self.count = records["count"].to_numpy(np.float32, na_value=np.nan)[kept]
        # Counts that are often 1 and never 0 come from a tally that left its empty hours out.
        ones = np.count_nonzero(self.count == 1) > _SHARE_OF_ONES * len(self.count)
        tally = absent == "auto" and ones and bool(self.count.all())
        self.absent = "zero" if tally or not self.is_counter else absent
        self.city = _codes(_labels(venues, "city").str.casefold())
        self.categories = _category_levels(_labels(venues, "categories"))

    @property
    def end(self) -> int:
        """The hour after the last record."""
        return int(self.hour.max()) + 1 if len(self.hour) else 0

    def series(self, hours: int, end: int | None = None) -> Series:
        """Up to that many hours before `end`. Nothing from `end` on plays a part."""
        end = self.end if end is None else end
        first = int(self.hour.min(initial=end - 1))
        start = max(end - max(hours, _OUTAGE_CONTEXT), first)
        inside = (self.hour >= start) & (self.hour < end)
        cells = self.venue[inside], (self.hour[inside] - start).astype(np.int32)
        shape = len(self.venues), end - start
        count = self.count[inside]
        counts = sparse.csr_array((np.nan_to_num(count), cells), shape)
        happens = occurrences(start, end - start, self.zone)
        if self.absent == "zero":
            counts.data /= np.maximum(happens, 1)[counts.indices]
            observed, sensor = self._tallied(counts), self.city
            if self.is_counter:
                observed, sensor = observed[sensor], np.arange(shape[0])
                busy = np.flatnonzero(counts.sum(axis=1) >= shape[1])
                observed[busy] &= ~outages(counts[busy].toarray())
        else:
            _scale_to_whole_hours(counts, cells, ~np.isnan(count))
            observed, sensor = np.zeros(shape, bool), np.arange(shape[0])
            observed[cells] = True
            if self.absent == "auto":
                observed |= closed_hours(observed)
        if (blank := np.isnan(count)).any():
            observed[cells[0][blank], cells[1][blank]] = False
            observed[cells[0][~blank], cells[1][~blank]] = True
        if not happens.all():
            observed &= happens > 0
            counts.data *= happens[counts.indices] > 0
        counts.eliminate_zeros()
        skip = max(shape[1] - hours, 0)
        counts = counts[:, skip:] if skip else counts
        return Series(start + skip, counts, observed[:, skip:], sensor, self.city, self.categories)

    def _tallied(self, counts: sparse.csr_array) -> Bools:
        """When each city's arrivals were being recorded."""
        return ~outages((membership(self.city) @ counts).toarray())


def _scale_to_whole_hours(counts: sparse.csr_array, cells: tuple[Ints, Ints], valid: Bools) -> None:
    """Make up for an hour that has fewer readings than the venue's usual, or that came twice."""
    if counts.nnz == len(valid):
        return
    readings = sparse.csr_array((valid.astype(np.float32), cells), counts.shape)
    usual = np.round(readings.sum(axis=1) / np.maximum((readings > 0).sum(axis=1), 1))
    counts.data *= np.repeat(usual, np.diff(counts.indptr)) / np.maximum(readings.data, 1)


def _repeats(records: pd.DataFrame, venue: Ints) -> Bools:
    """The rows that repeat an earlier one. Two different counts for one moment are an error."""
    repeats = np.zeros(len(records), bool)
    times = pd.DatetimeIndex(records["time"])
    # Sorting a hash shows cheaply which few rows can be repeats.
    keys = venue.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + times.asi8.view(np.uint64)
    ordered = np.sort(keys)
    shared = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(shared) or not {"count", "user_id"} & set(records):
        return repeats
    suspects = np.flatnonzero(pd.Index(keys).isin(shared))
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


def _labels(venues: pd.DataFrame, column: str) -> pd.Series:
    values = venues[column] if column in venues else pd.Series("", venues.index)
    return values.astype("string").fillna("")


def _codes(labels: pd.Series) -> Ints:
    return np.asarray(pd.factorize(labels, sort=True)[0])


def _category_levels(cells: pd.Series) -> tuple[Ints, ...]:
    """Codes for ever longer beginnings of each venue's first category path."""
    codes, distinct = pd.factorize(cells)
    paths = [[part.strip() for part in c.casefold().split("|")[0].split(">")] for c in distinct]
    depth = min(max(map(len, paths), default=0), _TAXONOMY_LEVELS) if len(paths) > 1 else 0
    return tuple(
        _codes(pd.Series([">".join(path[: level + 1]) for path in paths]))[codes]
        for level in range(depth)
    )
