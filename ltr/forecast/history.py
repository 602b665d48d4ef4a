"""Check-ins or a counter's readings, turned into hourly series in local time (section 3.1.2)."""

import numpy as np
import pandas as pd
from scipy import sparse

from ltr.core.arrays import Bools, Ints
from ltr.core.errors import InputError
from ltr.forecast.clock import WEEK, occurrences, wall_hours
from ltr.forecast.outages import closed_hours, outages
from ltr.forecast.repeats import repeated_rows
from ltr.forecast.series import Series, membership

MAX_VENUE_HOURS = 2_000_000_000

_BLOCK = 1024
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
        codes = codes.astype(np.int32)  # there may be a hundred million records
        kept = ~repeated_rows(records, codes)
        venue = pd.Index(venues["venue_id"]).get_indexer(ids).astype(np.int32)[codes]
        kept &= venue >= 0
        self.venue, self.hour = (
            venue[kept],
            wall_hours(records["time"], zone).astype(np.int32)[kept],
        )
        del codes, venue
        self.count = np.ones(len(self.venue), np.float32)
        if self.is_counter:
            self.count = records["count"].to_numpy(np.float32, na_value=np.nan)[kept]
        # Counts that are often 1 and never 0 come from a tally that left its empty hours out.
        ones = np.count_nonzero(self.count == 1) > _SHARE_OF_ONES * len(self.count)
        tally = absent == "auto" and ones and bool(self.count.all())
        self.absent = "zero" if tally or not self.is_counter else absent
        cities = _labels(venues, "city")
        self.city = _codes(cities.str.casefold())
        self.city_names = cities.to_numpy()[np.unique(self.city, return_index=True)[1]]
        self.categories = _category_levels(_labels(venues, "categories"))

    @property
    def end(self) -> int:
        """The hour after the last record."""
        return int(self.hour.max()) + 1 if len(self.hour) else 0

    def series(self, hours: int, end: int | None = None) -> Series:
        """Up to that many hours before `end`. Nothing from `end` on plays a part."""
        end = self.end if end is None else end
        start = max(end - max(hours, _OUTAGE_CONTEXT), int(self.hour.min(initial=end - 1)))
        inside = (self.hour >= start) & (self.hour < end)
        cells = self.venue[inside], self.hour[inside] - np.int32(start)
        count, shape = self.count[inside], (len(self.venues), end - start)
        if self.is_counter and shape[0] * shape[1] > MAX_VENUE_HOURS:
            raise InputError(
                f"{shape[0]:,} venues over {shape[1]:,} hours is past the limit of "
                f"{MAX_VENUE_HOURS:,} venue-hours; use fewer training days, or split the venues"
            )
        blank = np.isnan(count)
        count[blank] = 0
        counts = sparse.csr_array((count, cells), shape)
        happens = occurrences(start, end - start, self.zone)
        if self.absent == "zero":
            counts.data /= np.maximum(happens, 1)[counts.indices]
        else:
            _scale_to_whole_hours(counts, cells, ~blank)
        sensor: Ints
        if self.is_counter:
            observed, sensor = self._counted(counts, cells, blank), np.arange(shape[0])
        else:
            observed, sensor = self._recording(counts), self.city
        if not happens.all():
            observed &= happens > 0
            counts.data *= happens[counts.indices] > 0
        counts.eliminate_zeros()
        whole = Series(start, counts, observed, sensor, self.city, self.categories)
        return whole.between(end - hours, end)

    def _recording(self, counts: sparse.csr_array) -> Bools:
        """When each city's arrivals were being recorded."""
        return ~outages((membership(self.city) @ counts).toarray())

    def _counted(self, counts: sparse.csr_array, cells: tuple[Ints, Ints], blank: Bools) -> Bools:
        """When each venue's counter was working."""
        observed = np.zeros(counts.shape, bool)
        observed[cells] = True
        if self.absent == "auto":
            observed |= closed_hours(observed)
        elif self.absent == "zero":
            known = self._recording(counts)[self.city]
            busy = np.flatnonzero(counts.sum(axis=1) >= counts.shape[1])
            for rows in np.array_split(busy, len(busy) // _BLOCK + 1):
                known[rows] &= ~outages(counts[rows].toarray())
            observed |= known & np.isin(np.arange(len(known)), self.venue)[:, None]
        if blank.any():
            observed[cells] = False
            observed[cells[0][~blank], cells[1][~blank]] = True
        return observed


def _scale_to_whole_hours(counts: sparse.csr_array, cells: tuple[Ints, Ints], valid: Bools) -> None:
    """Make up for an hour that has fewer readings than the venue's usual, or that came twice."""
    if counts.nnz == len(valid):
        return
    readings = sparse.csr_array((valid.astype(np.float32), cells), counts.shape)
    usual = np.round(readings.sum(axis=1) / np.maximum((readings > 0).sum(axis=1), 1))
    counts.data *= np.repeat(usual, np.diff(counts.indptr)) / np.maximum(readings.data, 1)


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
