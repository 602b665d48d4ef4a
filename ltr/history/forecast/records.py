"""Check-ins or a counter's readings, turned into hourly series in local time (section 3.1.2)."""

import copy
from collections.abc import Iterable
from datetime import datetime
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from ltr.core.arrays import Bools, Floats, Hashes, Ints
from ltr.core.errors import InputError
from ltr.data.times import wall_times
from ltr.history.forecast.clock import DAY, WEEK, Times, occurrences, wall_hours
from ltr.history.forecast.series import Series, by_period, membership, repeat_period

MAX_VENUE_HOURS = 2_000_000_000

_BLOCK = 1024
_TAXONOMY_LEVELS = 3
_OUTAGE_CONTEXT = 8 * WEEK
_STRAY_SHARE = 0.02
_SHARE_OF_ONES = 0.05
# By chance, a Poisson stream misses this many arrivals in a row once in 160,000 silences.
_UNLIKELY_SILENCE = 12


class HourlyRecords:
    """The records of some venues, each on its own clock. Records of other venues are left out.

    All are in `zone`, unless `zones` has one for each. Then the records end at the last hour that
    every clock has reached, and `zone` becomes the one that is furthest behind. A zone with next
    to no records, such as a misplaced venue's, does not hold the others back.
    """

    def __init__(
        self,
        records: pd.DataFrame,
        venues: pd.DataFrame,
        zone: str | None,
        absent: str = "auto",
        zones: pd.Categorical | None = None,
    ) -> None:
        if zones is not None and (
            records.empty or _agree([zone, *zones.categories], records["time"])
        ):
            zones = None
        self.venues, self.zone, self._zones = venues, zone, zones
        self.is_counter = "count" in records
        codes, ids = pd.factorize(records["venue_id"])
        codes = codes.astype(np.int32)  # there may be a hundred million records
        kept = ~_repeated_rows(records, codes)
        venue = pd.Index(venues["venue_id"]).get_indexer(ids).astype(np.int32)[codes]
        kept &= venue >= 0
        hour = self.hours_at(records["time"], venue).astype(np.int32)
        if zones is not None:
            counts = np.bincount(zones.codes[venue[kept]], minlength=len(zones.categories))
            common = zones.categories[counts >= _STRAY_SHARE * counts.max()]
            last, self.zone = _furthest_behind(common, records["time"].max())
            kept &= hour <= last
        self.venue, self.hour = venue[kept], hour[kept]
        del codes, venue, hour
        self.count = np.ones(len(self.venue), np.float32)
        if self.is_counter:
            self.count = records["count"].to_numpy(np.float32, na_value=np.nan)[kept]
        self._asked_absent = absent
        self._survey()
        cities = _labels(venues, "city")
        self.city = _codes(cities.str.casefold())
        self.city_names = cities.to_numpy()[np.unique(self.city, return_index=True)[1]]
        self.categories = _category_levels(_labels(venues, "categories"))

    def hours_at(self, times: Times, venues: Ints) -> Ints:
        """The wall hour of each time at each of these venues."""
        if self._zones is not None:
            times = wall_times(pd.Series(times), self._zones[venues])
        return wall_hours(times, self.zone)

    def _survey(self) -> None:
        """Find the records' first and last hour, and decide what an hour without one means."""
        self.end = int(self.hour.max()) + 1 if len(self.hour) else 0
        """The hour after the last record."""
        self._first = int(self.hour.min(initial=self.end - 1))
        self.absent = self._asked_absent if self.is_counter else "zero"
        # Counts that are often 1 and never 0 come from a tally that left its empty hours out.
        if self.absent == "auto" and self.count.all():
            ones = np.count_nonzero(self.count == 1)
            self.absent = "zero" if ones > _SHARE_OF_ONES * len(self.count) else "auto"
        self._recorded: dict[tuple[int, int], Bools] = {}

    def indexed(self) -> Self:
        """Sort the records by time and file them by venue, which `before` and `rows` need."""
        order = np.argsort(self.hour, kind="stable")
        self.venue, self.hour, self.count = self.venue[order], self.hour[order], self.count[order]
        self._by_venue = membership(self.venue, len(self.venues))
        return self

    def before(self, time: datetime) -> Self:
        """The records as they stood at a time, less its own hour, which is not over."""
        past = copy.copy(self)
        zones = [self.zone] if self._zones is None else self._zones.categories
        known = slice(np.searchsorted(self.hour, np.int32(_furthest_behind(zones, time)[0])))
        past.venue, past.hour, past.count = self.venue[known], self.hour[known], self.count[known]
        past._survey()
        return past

    def series(self, hours: int, end: int | None = None, rows: Ints | None = None) -> Series:
        """Up to that many hours before `end`, of the venues in `rows` or of all."""
        end = self.end if end is None else end
        start = max(end - max(hours, _OUTAGE_CONTEXT), min(self._first, end - 1))
        venue, hour, count = self.venue, self.hour, self.count
        city, categories = self.city, self.categories
        if rows is not None:
            filed = self._by_venue[rows].tocoo()
            known = filed.col < len(hour)
            venue, hour, count = filed.row[known], hour[filed.col[known]], count[filed.col[known]]
            city, categories = city[rows], tuple(level[rows] for level in categories)
        inside = (hour >= start) & (hour < end)
        cells, count = (venue[inside], hour[inside] - np.int32(start)), count[inside]
        blank = np.isnan(count)
        count[blank] = 0
        counts = sparse.csr_array((count, cells), (len(city), end - start))
        # Zones change their clocks on different days, so with several no hour is special.
        happens = occurrences(start, end - start, self.zone if self._zones is None else None)
        sensor: Ints
        if self.absent != "zero":
            _check_size(*counts.shape)
            _scale_to_whole_hours(counts, cells, ~blank)
            observed, sensor = np.zeros(counts.shape, bool), np.arange(len(city))
            observed[cells] = True
            if self.absent == "auto":
                observed |= _closed_hours(observed)
            _mark_blanks(observed, cells, blank)
        else:
            counts.data /= np.maximum(happens, 1)[counts.indices]
            observed, sensor = self._recording(start, happens), city
            if self.is_counter:
                never = np.bincount(venue, minlength=len(city)) == 0
                observed, sensor = _tally_sensors(
                    counts, cells, count, blank, observed, city, never
                )
            sensor, sensors = pd.factorize(sensor)
            observed = observed[sensors]
        if not happens.all():
            observed &= happens > 0
            counts.data *= happens[counts.indices] > 0
        counts.eliminate_zeros()
        return Series(start, counts, observed, sensor, city, categories).between(end - hours, end)

    def _recording(self, start: int, happens: Ints) -> Bools:
        """In which of some hours each city's arrivals were being recorded."""
        if (span := (start, len(happens))) not in self._recorded:
            inside = (self.hour >= start) & (self.hour < start + len(happens))
            cells = self.city[self.venue[inside]], self.hour[inside] - np.int32(start)
            count, shape = np.nan_to_num(self.count[inside]), (len(self.city_names), len(happens))
            totals = sparse.coo_array((count, cells), shape).toarray()
            self._recorded[span] = ~_outages(totals / np.maximum(happens, 1))
        return self._recorded[span]


def _furthest_behind(zones: Iterable[str | None], time: datetime) -> tuple[int, str | None]:
    """The earliest wall hour at a time, and its zone. All hours before it are over."""
    return min((int(wall_hours([time], zone)[0]), zone) for zone in zones)


def _agree(zones: Iterable[str | None], times: pd.Series) -> bool:
    """Whether these zones' clocks show one hour on each day of the records and of the next year."""
    days = pd.date_range(times.min(), times.max() + pd.Timedelta(days=366), freq="24h")
    return len({wall_hours(days, zone).tobytes() for zone in zones}) == 1


def _tally_sensors(
    counts: sparse.csr_array,
    cells: tuple[Ints, Ints],
    count: Floats,
    blank: Bools,
    recording: Bools,
    city: Ints,
    never: Bools,
) -> tuple[Bools, Ints]:
    """Which hours were observed, for a counter that writes no row for an hour without visitors.

    It gives rows of observed hours, and each venue's row among them. A venue shares its city's
    row, unless it is `never` counted, has a count of 0 or a blank, or is busy enough for its own
    outages to show.
    """
    busy = counts.sum(axis=1) >= counts.shape[1]
    is_own = busy | (np.bincount(cells[0][count == 0], minlength=len(city)) > 0)
    own, mine = np.flatnonzero(is_own), is_own[cells[0]]
    _check_size(len(own), counts.shape[1])
    observed, tested = recording[city[own]], np.flatnonzero(busy[own])
    for rows in np.array_split(tested, len(tested) // _BLOCK + 1):
        observed[rows] &= ~_outages(counts[own[rows]].toarray())
    cells = np.searchsorted(own, cells[0][mine]), cells[1][mine]
    observed[cells] = True
    _mark_blanks(observed, cells, blank[mine])
    sensor = np.where(never, len(recording), city)
    sensor[own] = len(recording) + 1 + np.arange(len(own))
    return np.vstack([recording, np.zeros(counts.shape[1], bool), observed]), sensor


def _mark_blanks(observed: Bools, cells: tuple[Ints, Ints], blank: Bools) -> None:
    """An hour whose readings are all blank was not observed."""
    if blank.any():
        observed[cells] = False
        observed[cells[0][~blank], cells[1][~blank]] = True


def _check_size(counters: int, hours: int) -> None:
    if counters * hours > MAX_VENUE_HOURS:
        raise InputError(
            f"{counters:,} venues over {hours:,} hours is past the limit of "
            f"{MAX_VENUE_HOURS:,} venue-hours; use fewer training days, or split the venues"
        )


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


def _outages(totals: Floats) -> Bools:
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


def _closed_hours(listed: Bools) -> Bools:
    """The hours of the day or week for which a counter never has a row, though it has many days.

    An outage does not keep a timetable, so these are the hours in which the venue is shut.
    """
    days = by_period(listed, DAY, 0).any(axis=2).sum(axis=1, keepdims=True)
    closed = np.zeros_like(listed)
    for period, enough_days in ((DAY, 7), (WEEK, 15)):
        never = ~by_period(listed, period, 0).any(axis=1) & (days >= enough_days)
        closed |= repeat_period(never, listed.shape[1])
    return closed


def _repeated_rows(records: pd.DataFrame, venue: Ints) -> Bools:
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
