"""Each request's own past: where its person had been before it, and when."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from ltr.components.world import Audience, World
from ltr.core.arrays import Bools, Floats, Ints
from ltr.data.ids import rows_of
from ltr.data.timeline import Tally, in_time_order, seconds


def lacks_visits(world: World) -> str | None:
    """For the `lacks` of a component that works with or without the times of visits."""
    data = world.dataset
    return "check-ins or visits" if data.checkins is None and data.visits is None else None


def week_hours(local_times: pd.Series) -> Floats:
    """Hours since Monday began. NaN where the time is unknown."""
    minutes = local_times.to_numpy("datetime64[m]")
    since = (minutes - np.datetime64("1970-01-05")).view(np.int64) % (7 * 24 * 60)
    return np.where(np.isnat(minutes), np.nan, since // 60 + since % 60 / 60)


def checkin_hours(world: World) -> Floats:
    """The `week_hours` of the timeline's check-ins."""
    return week_hours(world.local_times(world.timeline.times, world.timeline.venue))


class AllHistories:
    """Everyone's check-ins, by person and then by time. Visit counts come first, with no time."""

    def __init__(self, world: World) -> None:
        data, keys = world.dataset, ["time", "user_id", "venue_id"]
        timed = [table[keys] for table in (data.checkins, world.own_checkins) if table is not None]
        table = pd.concat(timed, ignore_index=True) if timed else pd.DataFrame(columns=keys)
        rows, person, people, venue = in_time_order(
            table, world.venue_ids, keeps_row_order=data.protocol.keeps_row_order
        )
        times = table["time"].iloc[rows].reset_index(drop=True)
        moments, hours = seconds(times), week_hours(world.local_times(times, venue))
        counted = table[:0].assign(count=1.0) if data.visits is None else data.visits
        numbers, self.people = pd.factorize(people.append(pd.Index(counted["user_id"])))
        person, never = np.r_[numbers[len(people) :], person], np.full(len(counted), np.nan)
        self._moments = np.r_[np.full(len(counted), -np.inf), moments]
        self._tally = Tally(person, np.arange(len(person)), len(person))
        order = self._tally.events
        del self._tally.events  # the columns are in that order from here on
        venue = np.r_[rows_of(counted["venue_id"], world.venue_ids), venue].astype(np.int32)
        self.venue: Ints = venue[order]
        self.count: Floats = np.r_[counted["count"].to_numpy(float), np.ones(len(rows))][order]
        self.seconds: Floats = np.r_[never, moments][order]
        self.hour: Floats = np.r_[never, hours][order]

    def spans(self, people: pd.Series, moments: Floats) -> tuple[Ints, Ints]:
        """Where each person's entries from strictly before a moment start and stop."""
        points = np.searchsorted(self._moments, moments)
        return self._tally.spans(self.people.get_indexer(people), points)


@dataclass(frozen=True)
class Past:
    """An entry for each earlier check-in of some requests, by request and then by time."""

    request: Ints
    """The request's position among those asked about."""
    venue: Ints
    count: Floats
    age: Floats
    """Seconds before the request."""
    hour: Floats
    steps: Ints
    """How many check-ins have followed it."""
    is_present: Bools
    """Whether it is the check-in at the request's own moment, which is not yet in the past."""

    def earlier(self, values: Floats | Ints, unknown: float, by: int = 1) -> Floats:
        """For each entry, the value of the one before it in the same request."""
        same = np.r_[np.zeros(by, bool), self.request[by:] == self.request[:-by]][: len(values)]
        return np.where(same, np.roll(values, by), unknown)


class Histories:
    """The histories of one audience. A request that names its venue has just checked in there."""

    def __init__(self, audience: Audience, *, whole: bool = False) -> None:
        world, requests = audience.world, audience.requests
        self._all = every = world.shared(AllHistories)
        self._venues = len(world.venues)
        self.present: Ints = np.full(len(requests), -1)
        if "venue_id" in requests:
            self.present = world.venue_ids.get_indexer(requests["venue_id"])
        self.hour = week_hours(audience.local_times)
        self.now = audience.seconds
        if (untimed := np.isinf(self.now)).any():
            self.now = np.where(untimed, world.timeline.end + 1, self.now)
        arrived = seconds(requests["arrived"]) if "arrived" in requests else audience.seconds
        self._just_arrived = (self.present >= 0) & (arrived >= audience.seconds)
        starts, self._stops = every.spans(requests["user_id"], audience.seconds)
        gap_start, self._gap_stop = (
            every.spans(requests["user_id"], at)[1] for at in audience.hidden
        )
        self._gaps = self._gap_stop - gap_start
        """How many of the person's check-ins the protocol hides. They end at `_gap_stop`."""
        self.lengths: Ints = self._stops - starts - self._gaps + self._just_arrived
        most = world.settings.history
        self._kept = self.lengths if whole else np.minimum(self.lengths, most)

    def of(self, rows: Ints) -> Past:
        """The check-ins before each of these requests."""
        sizes, every = self._kept[rows], self._all
        request = np.repeat(np.arange(len(rows)), sizes)
        steps = np.cumsum(sizes)[request] - 1 - np.arange(len(request))
        row = rows[request]
        is_present = self._just_arrived[row] & (steps == 0)
        at = self._stops[row] + self._just_arrived[row] - 1 - steps
        if self._gaps.any():
            at -= self._gaps[row] * (at < self._gap_stop[row])

        def column(values: Floats | Ints, of_present: Floats | Ints | float) -> Floats:
            stored = values.take(at, mode="clip") if len(values) else 0
            return np.where(is_present, of_present, stored)

        return Past(
            request,
            column(every.venue, self.present[row]).astype(int),
            column(every.count, 1.0),
            self.now[row] - column(every.seconds, self.now[row]),
            column(every.hour, self.hour[row]),
            steps,
            is_present,
        )

    @cached_property
    def counts(self) -> sparse.csr_array:
        """Requests × venues: the visits before each request."""
        return self._matrix(lambda past: past.count)

    def earlier_checkins(self) -> sparse.csr_array:
        """`counts`, of only the check-ins that came strictly before each request."""
        counts = self._matrix(lambda past: (past.age > 0).astype(float))
        counts.eliminate_zeros()
        return counts

    def _matrix(self, weights: Callable[[Past], Floats]) -> sparse.csr_array:
        requests = np.arange(len(self.present))
        blocks = []
        for rows in np.array_split(requests, 1 + self._kept.sum() // 2_000_000):
            past = self.of(rows)
            entries = weights(past), (past.request.astype(np.int32), past.venue.astype(np.int32))
            blocks.append(sparse.csr_array(entries, shape=(len(rows), self._venues)))
        return sparse.vstack(blocks, "csr") if blocks[1:] else blocks[0]

    def visited(self, row: int) -> tuple[Ints, Floats]:
        """One request's distinct venues, ascending, and the visits to each."""
        counts = self.counts
        own = slice(counts.indptr[row], counts.indptr[row + 1])
        return counts.indices[own], counts.data[own]
