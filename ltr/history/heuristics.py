"""Recommenders that only count: visitors, a person's own visits, and next venues."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from ltr.components.world import World
from ltr.core.arrays import Floats, Ints
from ltr.core.ranges import Range, Space
from ltr.history.histories import lacks_visits
from ltr.history.recommender import Batch, Visits
from ltr.history.shortlists import Shortlist, Shortlisting, SparseScoring
from ltr.text.vectors import mean_rows


class MostVisited(Shortlisting):
    """The venues with the most visitors."""

    name = "most-visited"

    def fit(self, visits: Visits) -> None:
        self._visitors = visits.visitors

    def score(self, batch: Batch) -> Floats:
        return self._visitors

    def shortlists(self, batch: Batch, counts: Ints) -> Iterator[Shortlist]:
        venues, fewer = self._busiest_first
        for end in np.searchsorted(fewer, fewer.take(counts - 1, mode="clip"), "right"):
            yield Shortlist(venues[:end], -fewer[:end])

    @cached_property
    def _busiest_first(self) -> tuple[Ints, Floats]:
        """The venues, and minus their visitors."""
        venues = np.argsort(-self._visitors)
        return venues, -self._visitors[venues].astype(np.float32)


class _FromSequences(SparseScoring):
    """A recommender that reads the check-ins before each request, and has nothing to fit."""

    needs_visits = False

    @staticmethod
    def lacks(world: World) -> str | None:
        return "check-ins" if world.dataset.checkins is None else None

    def fit(self, visits: Visits) -> None:
        pass


class LastVenue(_FromSequences):
    """The person's latest venues."""

    name = "last-venue"

    def score(self, batch: Batch) -> sparse.csr_array:
        return _recency(batch)


class MostFrequent(_FromSequences):
    """The person's most visited venues, and of equals the latest."""

    name = "most-frequent"

    @staticmethod
    def lacks(world: World) -> str | None:
        is_barred = world.dataset.protocol.bars_visited_venues
        return lacks_visits(world) or ("a protocol that allows returns" if is_barred else None)

    def score(self, batch: Batch) -> sparse.csr_array:
        return batch.counts + _recency(batch) / 2


@dataclass
class Markov(_FromSequences):
    """What has followed the present venue, for the person and for everyone."""

    everyone: float = 0.3
    """The weight of everyone's next venues, where that of the person's own is 1."""
    habit: float = 2.0
    """The weight of the person's shares of visits, whatever came before them."""
    memory: float = 100.0
    """A step of the person's that is this many check-ins old counts half."""

    name = "markov"
    space: ClassVar[Space] = {
        "everyone": Range(0.01, 10.0, log=True),
        "habit": Range(0.05, 20.0, log=True),
        "memory": Range(3.0, 1000.0, log=True),
    }

    def score(self, batch: Batch) -> sparse.csr_array:
        steps = [np.flatnonzero(own[:-1] == own[-1:]) + 1 for own in batch.sequences]
        pairs = list(zip(batch.sequences, steps, strict=True))
        own = _by_request(
            [venues[at] for venues, at in pairs],
            [1 / (1 + (len(venues) - 1 - at) / self.memory) for venues, at in pairs],
            batch,
        )
        return (
            _shrunk_shares(own, 0.5)
            + self.everyone * _shrunk_shares(batch.next_venues, 2)
            + self.habit * mean_rows(batch.counts)
        )


def _recency(batch: Batch) -> sparse.csr_array:
    """1 / (1 + the person's check-ins since they were last at a venue)."""
    latest = [np.unique(own[::-1], return_index=True) for own in batch.sequences]
    return _by_request([each[0] for each in latest], [1 / (1 + each[1]) for each in latest], batch)


def _by_request(venues: list[Ints], values: list[Floats], batch: Batch) -> sparse.csr_array:
    """Requests × venues, from a list for each request. A venue's values are added up."""
    request = np.repeat(np.arange(len(batch)), list(map(len, venues)))
    entries = np.concatenate(values), (request, np.concatenate(venues))
    return sparse.csr_array(entries, batch.counts.shape)


def _shrunk_shares(counts: sparse.csr_array, prior: float) -> sparse.csr_array:
    """Each row over its sum plus a prior, so that a few steps count for less than many."""
    return sparse.diags_array(1 / (counts.sum(axis=1) + prior)) @ counts
