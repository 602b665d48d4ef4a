"""For generators that search by content: the venues in reach, and the best few of them."""

import numpy as np

from ltr.candidates.eligibility import Eligibility
from ltr.candidates.settings import CandidateSettings
from ltr.components.world import Audience
from ltr.core.arrays import Bools, Floats, Ints
from ltr.core.geo import chord_of

_APART = 1000  # keys count for this much more than distances, which are at most 3


class Reach:
    """The venues in reach of each request. Hours are read only for the few that are taken."""

    def __init__(self, audience: Audience, settings: CandidateSettings) -> None:
        self._rules, self._places = audience.shared(Eligibility, settings), audience.places
        self._venues, self._km = audience.world.places, settings.reach_km

        self._latest: tuple[int, Ints, Floats] | None = None

    def venues(self, row: int) -> Ints:
        """The venues within a request's radius or city, open or not."""
        return self._around(row)[0]

    def first(
        self, row: int, venues: Ints, keys: Floats, count: int, only: Bools | None = None
    ) -> Ints:
        """The `count` eligible venues with the lowest keys; among equals, the nearest.

        `only` marks the venues that may be taken, if not all may.
        """
        if only is not None:
            at = np.flatnonzero(only)  # much quicker than two uses of a scattered mask
            venues, keys = venues[at], keys[at]
        keys, taken = _APART * keys.astype(float) + self._around(row)[1][venues], 4 * count
        while True:
            ahead = (
                np.argpartition(keys, taken)[:taken] if taken < len(keys) else np.arange(len(keys))
            )
            best = venues[ahead[np.argsort(keys[ahead], kind="stable")]]
            kept = best[self._rules.keeps(row, best, self._km)]
            if len(kept) >= count or taken >= len(keys):
                return kept[:count]
            taken *= 4

    def _around(self, row: int) -> tuple[Ints, Floats]:
        """`venues`, and how far each of all venues is. The unplaced come last, by popularity."""
        if (latest := self._latest) is None or latest[0] != row:
            context, collection = self._rules.contexts[row], self._rules.collection
            chords = np.sqrt(np.maximum(2 - 2 * (self._venues @ self._places[row]), 0))
            if context.point and not np.isnan(chords).any():
                rows: Ints = np.flatnonzero(chords <= chord_of(self._km))
            else:
                rows = collection.within(context._replace(time=None), self._km)
                chords = np.where(np.isnan(chords), 2 + 1 / (1 + collection.popularity), chords)
            latest = self._latest = row, rows, chords
        return latest[1:]
