"""Check-ins in time order, read so that a request sees only what came strictly before it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ltr.core.arrays import Floats, Ints
from ltr.data.ids import rows_of

HOUR, DAY, WEEK = 3600, 86_400, 604_800
MOVE_MINUTES = (5, 180)
"""A quicker second check-in is no real move, and a later one is another outing."""
WARM_UP_SHARE = 0.25
"""The earliest check-ins give no requests, so that even the first request has a history."""
MOVE_SECONDS = 60 * MOVE_MINUTES[1]
_FIRST_MONDAY = 4 * DAY
_SPARE = 4


def seconds(times: pd.Series) -> Floats:
    """Seconds since 1970. An unknown time is infinite: such a request comes after all the past."""
    stamps = pd.DatetimeIndex(times).to_numpy("datetime64[us]")
    return np.where(np.isnat(stamps), np.inf, stamps.view(np.int64) / 1e6)


def cut_offs(moments: Floats, history_end: float) -> Floats:
    """The time up to which a model may be fitted for each request.

    That is the start of its week, so that one fit serves many requests; or infinity, for a request
    that comes after the whole history.
    """
    inside = moments <= history_end
    weeks = (np.where(inside, moments, 0) - _FIRST_MONDAY) // WEEK
    return np.where(inside, weeks * WEEK + _FIRST_MONDAY, np.inf)


class Ordered(NamedTuple):
    """Some rows of a table of check-ins."""

    rows: Ints
    person: Ints
    """Each one's place among the `people`, whose ids are sorted."""
    people: pd.Index
    venue: Ints
    """Each one's row among the venues."""


def in_time_order(
    checkins: pd.DataFrame, venues: pd.Index, *, keeps_row_order: bool = False
) -> Ordered:
    """The distinct check-ins, oldest first.

    Those of one moment go by the ids of person and venue, or else keep their order. Only they are
    compared by their ids, which on millions of rows is many times quicker.
    """
    moments = seconds(checkins["time"])
    rows = np.argsort(moments, kind="stable")
    same = moments[rows[1:]] == moments[rows[:-1]]
    tied = np.flatnonzero(np.r_[same, False] | np.r_[False, same])[: len(rows)]
    person, people = pd.factorize(checkins["user_id"], sort=True)
    venue = rows_of(checkins["venue_id"], venues).astype(int)
    ids = pd.factorize(checkins["venue_id"].iloc[rows[tied]], sort=True)[0]
    ties = pd.DataFrame({"time": moments[rows[tied]], "person": person[rows[tied]], "venue": ids})
    if not keeps_row_order:
        order = np.lexsort(ties.to_numpy().T[::-1])
        rows[tied], ties = rows[tied][order], ties.iloc[order]
    rows = np.delete(rows, tied[ties.duplicated().to_numpy()])
    return Ordered(rows, person[rows], people, venue[rows])


class Timeline:
    """Arrays with an entry for each check-in."""

    def __init__(self, checkins: pd.DataFrame | None, venues: pd.Index) -> None:
        none = pd.DataFrame(columns=["time", "user_id", "venue_id"])
        table = none if checkins is None else checkins
        rows, self.person, self.people, self.venue = in_time_order(table, venues)
        self.times: pd.Series = pd.to_datetime(table["time"].iloc[rows].reset_index(drop=True))
        self.seconds = seconds(self.times)
        self.end = float(self.seconds.max(initial=-np.inf))

        earlier = pd.Series(np.arange(len(rows))).groupby(self.person).shift(fill_value=-1)
        before = self.previous = earlier.to_numpy()
        """The same person's check-in before each, or -1."""
        keys = self.person.astype(np.int64) * len(venues) + self.venue
        self.firsts: Ints = np.flatnonzero(~pd.Index(keys).duplicated())
        """The check-ins that were their person's first at their venue."""
        moved = (before >= 0) & (self.seconds - self.seconds[before] < MOVE_SECONDS)
        self.moves: Ints = np.flatnonzero(moved & (self.venue != self.venue[before]))
        """The check-ins that came under three hours after the same person's at another venue."""
        self.origins: Ints = self.venue[before[self.moves]]

    def count_before(self, moments: Floats) -> Ints:
        """How many check-ins came strictly before each moment."""
        return np.searchsorted(self.seconds, moments)


class Tally:
    """Check-ins filed under keys from 0, to be counted as they stood at any point in time."""

    def __init__(self, keys: Ints, events: Ints, length: int) -> None:
        self._keys: pd.Index | None = None
        if len(keys) and keys.max() > _SPARE * len(keys):  # else a key is its own row of `_starts`
            keys, distinct = pd.factorize(keys)
            self._keys = pd.Index(distinct)
        self._span = length + 1
        self._filed = np.sort(keys.astype(np.int64) * self._span + events)
        self._starts = np.r_[0, np.cumsum(np.bincount(keys))]

    @cached_property
    def events(self) -> Ints:
        """The check-ins, by key and then by time."""
        return np.asarray(self._filed % self._span)

    def spans(self, keys: Ints, points: Ints) -> tuple[Ints, Ints]:
        """Where in `events` each key's check-ins before its point start and stop."""
        codes = keys if self._keys is None else self._keys.get_indexer(keys)
        found = np.flatnonzero((codes >= 0) & (codes < len(self._starts) - 1))
        starts, stops = np.zeros((2, len(keys)), np.int64)
        starts[found], stops[found] = self._starts[codes[found]], self._starts[codes[found] + 1]
        found = found[points[found] < self._span - 1]  # the others come after every check-in
        stops[found] = np.searchsorted(
            self._filed, codes[found] * np.int64(self._span) + points[found]
        )
        return starts, stops

    def count(self, keys: Ints, points: Ints) -> Ints:
        starts, stops = self.spans(keys, points)
        return stops - starts
