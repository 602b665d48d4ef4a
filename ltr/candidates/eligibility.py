"""Which venues a request may be offered, whichever generator proposes them."""

import math

import numpy as np
import pandas as pd
from scipy import sparse

from ltr.candidates.collection import Collection, Context
from ltr.candidates.lists import rows_by_key
from ltr.candidates.selection import known_visits, select_venues
from ltr.components.histories import Histories
from ltr.components.world import Audience, World
from ltr.core.arrays import Bools, Floats, Ints
from ltr.datasets.dataset import Dataset
from ltr.datasets.ids import is_in
from ltr.datasets.judgments import rated_rows

_NONE = np.zeros(0, int)


class Eligibility:
    """The rules for one audience. Nothing here reads the judgments."""

    def __init__(self, audience: Audience) -> None:
        world, data = audience.world, audience.dataset
        self._settings, self._people = world.settings.seeded_candidates, audience.person
        self.collection = world.shared(collection_of)
        self.contexts = self.collection.locate(contexts_of(data))
        self.allowed = self._allowed(data)
        """The venues that anyone may be offered."""
        self._examples = rows_by_key(audience.profiles.person, audience.profiles.venue)
        self._here = None
        if "venue_id" in data.requests and not data.protocol:
            self._here = world.venue_ids.get_indexer(data.requests["venue_id"])
        self._visited = audience.shared(Histories) if data.protocol == "new-venues" else None
        anywhere = data.time_ordered or data.protocol
        self._radius = self._settings.radius_km if anywhere else self._settings.reach_km

    def examples(self, person: int) -> Ints:
        """The venues that one of the audience's people has rated."""
        return self._examples.get(person, _NONE)

    def excluded(self, row: int) -> Ints:
        """The venues that a request's person has rated, and the one where they are.

        The published next-venue protocols allow that one. `new-venues` allows none that is visited.
        """
        if self._visited:
            return self._visited.visited(row)[0]
        rated = _NONE if self._settings.keep_rated else self.examples(self._people[row])
        return rated if self._here is None else np.append(rated, self._here[row])

    def keeps(self, row: int, venues: Ints) -> Bools:
        """Which venues are allowed, not excluded, in reach and not known to be shut."""
        kept, context = self.allowed[venues], self.contexts[row]
        if len(barred := self.excluded(row)):
            kept &= ~among(venues, barred)
        if self._radius:
            kept &= self.collection.in_reach(venues, context, self._radius)
        if context.time:
            kept &= among(venues, self.collection.open_at(venues[kept], context.time))
        return kept

    def best(self, row: int, venues: Ints, scores: Floats | Ints, count: int) -> Ints:
        """The `count` best that may be offered, ascending. A seeded hash settles ties."""
        kept = self.keeps(row, venues) & (scores > 0) & (count > 0)
        venues, values = venues[kept], scores[kept].astype(np.float32)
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
        """A list must be longer where the person's own venues cannot be the answer."""
        return (150 if self._visited else 40) if setting is None else setting

    def _allowed(self, data: Dataset) -> Bools:
        venues, policy = self.collection.venues, self._settings.selection
        # A next-venue protocol has kept only the venues of known check-ins.
        allowed = self.collection.described | bool(data.protocol and data.time_ordered)
        if not allowed.all():
            # A bare id may be in the collection only because a judgment names it.
            bare = np.flatnonzero(~allowed)
            for table in (data.ratings, data.checkins, data.attendance, data.visits):
                if table is not None:
                    allowed[bare] |= is_in(venues["venue_id"].iloc[bare], table["venue_id"])
        if policy:
            allowed &= select_venues(
                venues, known_visits(venues, data), policy, self._settings.seed or 0
            )
        return allowed


def among(venues: Ints, others: Ints) -> Bools:
    """`np.isin`, without the set-up that is most of its time on short lists."""
    known = np.sort(np.append(others, -1))
    return np.asarray(known.take(np.searchsorted(known, venues), mode="clip") == venues)


def collection_of(world: World) -> Collection:
    """The world's venues, indexed."""
    return Collection(world.listed, world.settings.seeded_candidates.seed or 0)


def contexts_of(dataset: Dataset) -> list[Context]:
    """Each request's context. Its time is left out where no opening hours could use it."""
    requests = dataset.requests
    times: list[object] = [None] * len(requests)
    if requests["time"].notna().any() and dataset.venues["opening_hours"].notna().any():
        local = dataset.local_times(requests)
        # A column of dates reads as midnights, when nearly everything is shut.
        if local.count() == 1 or (local.dropna() != local.dropna().dt.normalize()).any():
            times = local.tolist()
    places = zip(requests["lat"].astype(float), requests["lon"].astype(float), strict=True)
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
