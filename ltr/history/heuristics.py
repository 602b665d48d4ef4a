"""Recommenders that only count: visitors, a person's own visits, next venues and neighbours."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from ltr.components.world import World
from ltr.core.arrays import Floats, Ints
from ltr.core.geo import EARTH_RADIUS_KM, unit_vectors
from ltr.core.ranges import Range, Space
from ltr.history.histories import lacks_visits
from ltr.history.recommender import Batch, Recommender, Visits
from ltr.text.vectors import mean_rows

_CELLS_IN_WIDTH = 2
_WIDTHS_IN_REACH = 20
_LEAST_DENSITY = 1e-5  # so that beyond the reach of a person's venues, visitors decide


class MostVisited(Recommender):
    """The venues with the most visitors."""

    name = "most-visited"

    def fit(self, visits: Visits) -> None:
        self._visitors = visits.visitors

    def score(self, batch: Batch) -> Floats:
        return self._visitors


class _FromSequences(Recommender):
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


@dataclass
class Geographic(Recommender):
    """Popular venues among the person's own.

    The score is ln Σ w / (1 + (km / width)²) over the person's venues, with w ∝ ln(1 + visits),
    plus `popularity` × ln(1 + visitors). To keep it cheap, distances are measured between the cells
    of a grid of half the width, and only up to 20 widths.
    """

    width_km: float = 1.0
    popularity: float = 0.7

    name, needs_visits = "geographic", False
    space: ClassVar[Space] = {
        "width_km": Range(0.05, 10.0, log=True),
        "popularity": Range(0.0, 3.0),
    }

    @staticmethod
    def lacks(world: World) -> str | None:
        return lacks_visits(world) or (None if world.knows("lat") else "venue coordinates")

    def fit(self, visits: Visits) -> None:
        from scipy.spatial import KDTree

        widths = EARTH_RADIUS_KM / self.width_km
        points = unit_vectors(visits.venues["lat"], visits.venues["lon"]) * widths
        placed = np.flatnonzero(~np.isnan(points[:, 0]))
        cells, cell = np.unique(
            np.floor(points[placed] * _CELLS_IN_WIDTH), axis=0, return_inverse=True
        )
        self._cell = np.full(len(points), len(cells))  # the unplaced share one more
        self._cell[placed] = cell.ravel()
        entries = np.ones(len(placed)), (placed, cell.ravel())
        self._in_cell = sparse.csr_array(entries, (len(points), len(cells)))
        self._tree = KDTree(mean_rows(self._in_cell.T.tocsr()) @ np.nan_to_num(points))
        self._fame = (self.popularity * np.log1p(visits.visitors)).astype(np.float32)

    def score(self, batch: Batch) -> Floats:
        from scipy.spatial import KDTree

        weights = mean_rows(batch.counts.log1p() @ self._in_cell)
        own = np.unique(weights.indices)
        near = KDTree(self._tree.data[own]).sparse_distance_matrix(
            self._tree, _WIDTHS_IN_REACH, output_type="ndarray"
        )
        kernel = sparse.csr_array(
            (1 / (1 + near["v"] ** 2), (near["i"], near["j"])), (len(own), self._tree.n + 1)
        )
        density = (weights[:, own] @ kernel).astype(np.float32).toarray()
        return np.asarray(np.log(density + _LEAST_DENSITY).take(self._cell, axis=1) + self._fame)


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
