"""Which venues a request may be offered, whichever generator proposes them."""

import math

import numpy as np
import pandas as pd
from scipy import sparse

from ltr.candidates.collection import Collection, Context
from ltr.candidates.lists import rows_by_key
from ltr.candidates.selection import known_visits, select_venues
from ltr.candidates.settings import CandidateSettings
from ltr.components.world import Audience, World
from ltr.core.arrays import Bools, Floats, Ints, among
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in, rows_of
from ltr.data.judgments import rated_rows
from ltr.history.histories import Histories

_NONE = np.zeros(0, int)
_LONG = 20


class Eligibility:
    """The venues that each of some requests may be offered. Nothing here reads the judgments."""

    def __init__(self, audience: Audience, settings: CandidateSettings) -> None:
        world, data = audience.world, audience.dataset
        self._settings, self._people = settings, audience.person
        self.collection = world.shared(collection_of, settings.seed or 0)
        self.contexts = self.collection.locate(contexts_of(data, audience.local_times))
        self.allowed = self._allowed(data, world.own_checkins)
        """The venues that anyone may be offered."""
        self._examples = rows_by_key(audience.profiles.person, audience.profiles.venue)
        self._here = None
        if "venue_id" in data.requests and data.protocol.bars_present_venue:
            self._here = world.venue_ids.get_indexer(data.requests["venue_id"])
        self._visited = audience.shared(Histories) if data.protocol.bars_visited_venues else None
        # Where people go is the question, and they may well return to a venue that they rated.
        self._bars_rated = not (settings.keep_rated or data.protocol.predicts_visits)
        self._barred = _barred_venues(audience)
        self._known = _KnownVenues(audience) if data.protocol.bars_unknown_venues else None
        anywhere = data.protocol.predicts_visits and not data.protocol.keeps_to_city
        self._radius = self._settings.radius_km if anywhere else self._settings.reach_km

    def examples(self, person: int) -> Ints:
        """The venues that one of the audience's people has rated."""
        return self._examples.get(person, _NONE)

    def excluded(self, row: int) -> Ints:
        """The venues that a request's person has rated, and the one where they are.

        The published next-venue protocols allow that one. `new-venues` allows none that is visited.
        """
        if self._visited:
            return np.append(self._visited.visited(row)[0], self._barred.get(row, _NONE))
        rated = self.examples(self._people[row]) if self._bars_rated else _NONE
        return rated if self._here is None else np.append(rated, self._here[row])

    def knows(self, row: int, venues: Ints) -> Bools:
        """Which venues a request can know to exist, where only check-ins tell of them."""
        return self._known.known(row, venues) if self._known else np.ones(len(venues), bool)

    def keeps(self, row: int, venues: Ints, within_km: float = math.inf) -> Bools:
        """Which venues are allowed, not excluded, in reach and not known to be shut.

        `within_km` says how near they are all known to be.
        """
        kept, context = self.allowed[venues], self.contexts[row]
        if self._known:
            kept &= self._known.known(row, venues)
        if len(barred := self.excluded(row)):
            kept &= ~among(venues, barred)
        if self._radius and self._radius < within_km:
            kept &= self.collection.in_reach(venues, context, self._radius)
        if context.time:
            kept[kept] = ~self.collection.timetable.shut(venues[kept], context.time)
        return kept

    def best(self, row: int, venues: Ints, scores: Floats | Ints, count: int) -> Ints:
        """The `count` best that may be offered, ascending. A seeded hash settles ties."""
        if not (len(venues) and count):
            return _NONE
        values = scores.astype(np.float32)
        if len(venues) > _LONG * count:  # the rules need be checked only for the leaders, mostly
            top = np.flatnonzero(values >= np.partition(values, -2 * count)[-2 * count])
            if self.keeps(row, venues[top]).sum() >= count:
                venues, scores, values = venues[top], scores[top], values[top]
        kept = self.keeps(row, venues) & (scores > 0)
        venues, values = venues[kept], values[kept]
        if len(venues) > count:
            enough = values >= np.partition(values, -count)[-count]
            venues = venues[enough]
            if len(venues) > count:
                venues = venues[np.lexsort((self.collection.lots[venues], -values[enough]))[:count]]
        return np.sort(venues)

    def best_of_each(self, rows: Ints, scores: sparse.csr_array, count: int) -> dict[int, Ints]:
        """`best` for each row of a matrix of these requests × the venues."""
        spans = map(slice, scores.indptr[:-1], scores.indptr[1:])
        return {
            row: self.best(row, scores.indices[span], scores.data[span], count)
            for row, span in zip(rows.tolist(), spans, strict=True)
        }

    def length(self, setting: int | None) -> int:
        """How many venues a generator gives: its setting, else 40, or 150 if only new count."""
        return (150 if self._visited else 40) if setting is None else setting

    def _allowed(self, data: Dataset, own_checkins: pd.DataFrame | None) -> Bools:
        venues, policy = self.collection.venues, self._settings.selection
        allowed = self.collection.described.copy()
        if not allowed.all():
            # A bare id may be in the collection only because a judgment names it.
            bare = np.flatnonzero(~allowed)
            for table in (data.ratings, data.checkins, own_checkins, data.attendance, data.visits):
                if table is not None:
                    allowed[bare] |= is_in(venues["venue_id"].iloc[bare], table["venue_id"])
        if least := data.protocol.least_visitors:
            assert data.visits is not None
            visitors = data.visits["venue_id"].value_counts()
            allowed &= is_in(venues["venue_id"], visitors.index[visitors >= least].to_series())
        if policy:
            allowed &= select_venues(
                venues, known_visits(venues, data), policy, self._settings.seed or 0
            )
        return allowed


class _KnownVenues:
    """A venue is known once anyone's visible check-in names it, or the person's own history does.

    A table of venues is usually made from the check-ins, so being in it tells of a later visit.
    """

    def __init__(self, audience: Audience) -> None:
        self._first, self._until = audience.world.shared(_first_known), audience.known_until
        self._histories = audience.shared(Histories)

    def known(self, row: int, venues: Ints) -> Bools:
        known: Bools = self._first[venues] < self._until[row]
        return known if known.all() else known | among(venues, self._histories.visited(row)[0])


def _first_known(world: World) -> Floats:
    """When everyone first knew of each venue. After the last check-in of all, each is known."""
    line, is_whole = world.timeline, world.own_checkins is None
    first = np.full(len(world.venues), line.end if is_whole else np.inf)
    np.minimum.at(first, line.venue, line.seconds)
    if (visits := world.dataset.visits) is not None:
        first[rows_of(visits["venue_id"], world.venue_ids)] = -np.inf
    return first


def _barred_venues(audience: Audience) -> dict[int, Ints]:
    """The venues in each request's `barred` column."""
    if "barred" not in audience.requests:
        return {}
    ids = audience.requests["barred"].dropna().str.split("|").explode()
    return rows_by_key(ids.index.to_numpy(), rows_of(ids, audience.world.venue_ids))


def collection_of(world: World, seed: int) -> Collection:
    """The world's venues, indexed."""
    return Collection(world.listed, seed)


def contexts_of(dataset: Dataset, local_times: pd.Series) -> list[Context]:
    """Each request's context. Its time is left out where no opening hours could use it."""
    requests = dataset.requests
    times: list[object] = [None] * len(requests)
    known = local_times.to_numpy("datetime64[us]")
    known = known[~np.isnat(known)]
    # A column of dates reads as midnights, when nearly everything is shut.
    has_hours = len(known) == 1 or (known != known.astype("datetime64[D]")).any()
    if has_hours and dataset.venues["opening_hours"].count():
        times = local_times.tolist()
    places = zip(
        *(requests[n].to_numpy(float, na_value=np.nan).tolist() for n in ("lat", "lon")),
        strict=True,
    )
    return [
        Context(
            None if math.isnan(lat + lon) else (lat, lon),
            city if isinstance(city, str) else None,
            time.to_pydatetime(warn=False) if isinstance(time, pd.Timestamp) else None,
        )
        for (lat, lon), city, time in zip(places, requests["city"].tolist(), times, strict=True)
    ]


def rated_examples(dataset: Dataset) -> pd.DataFrame:
    """The `user_id, venue_id` of each example that was given either rating."""
    if dataset.ratings is None:
        return pd.DataFrame({"user_id": [], "venue_id": []}, dtype=object)
    return rated_rows(dataset.ratings)[["user_id", "venue_id"]]
