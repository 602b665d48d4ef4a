"""The baselines of check-ins and visits. Each is a `Recommender`, just as a user's would be."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from ltr.components.settings import CollaborativeSettings
from ltr.core.arrays import Floats, Ints
from ltr.core.ranges import Range, Space
from ltr.history.collaborative import VisitMatrix
from ltr.history.geographic import Geographic
from ltr.history.graph_filter import GraphFilter
from ltr.history.heuristics import LastVenue, Markov, MostFrequent, MostVisited
from ltr.history.recommender import Batch, Recommender, Visits
from ltr.history.shortlists import Shortlist, Shortlisting, SparseScoring, by_sums


@dataclass
class _Collaborative(Recommender):
    def fit(self, visits: Visits) -> None:
        assert isinstance(visits, VisitMatrix)
        self._matrix = visits.but(**asdict(self))


@dataclass
class Neighbours(_Collaborative, SparseScoring):
    """The venues of the people whose visits are most like the person's."""

    neighbours: int

    name = "knn"
    space: ClassVar[Space] = {"neighbours": Range(10, 1000, log=True)}

    def score(self, batch: Batch) -> sparse.csr_array:
        return self._matrix.neighbours(batch.visited, batch.user_ids) @ self._matrix.rows


@dataclass
class Als(_Collaborative, Shortlisting):
    """Matrix factorisation by implicit alternating least squares."""

    factors: int
    regularisation: float
    confidence: float

    name = "als"
    space: ClassVar[Space] = {
        "factors": Range(96, 384, log=True),
        "regularisation": Range(20.0, 150.0, log=True),
        "confidence": Range(5.0, 50.0, log=True),
    }

    def score(self, batch: Batch) -> Floats:
        return np.asarray(self._matrix.factors(batch.visited) @ self._all_venues.T)

    def shortlists(self, batch: Batch, counts: Ints) -> Iterator[Shortlist]:
        people = self._matrix.factors(batch.visited)
        members, parts = self._matrix.shared(VisitMatrix.factor_parts)
        weights = parts @ people.T.astype(np.float32)
        return by_sums(members, weights, counts, lambda venues: people @ self._venues(venues).T)

    def _venues(self, rows: Ints) -> Floats:
        # In 64 bits, so that a request gets the same 32 alone as in a batch.
        return self._matrix.venue_factors(rows).astype(float)

    @cached_property
    def _all_venues(self) -> Floats:
        return self._venues(np.arange(len(self._matrix.venues)))


@dataclass
class Autoencoder(_Collaborative, Shortlisting):
    """A ridge regression from a person's venues to all venues."""

    ridge: float
    rarity: float

    name = "autoencoder"
    space: ClassVar[Space] = {"ridge": Range(1.0, 1000.0, log=True), "rarity": Range(0.0, 1.0)}

    def score(self, batch: Batch) -> Floats:
        return np.asarray(self._matrix.columns @ self._matrix.autoencoder(batch.visited).T).T

    def shortlists(self, batch: Batch, counts: Ints) -> Iterator[Shortlist]:
        columns, weights = self._matrix.columns, self._matrix.autoencoder(batch.visited).T.copy()
        return by_sums(columns, weights, counts, lambda venues: (columns[venues] @ weights).T)


def baselines(settings: CollaborativeSettings) -> list[tuple[Recommender, str]]:
    """Each baseline with what it ranks by, in the order of the results."""
    als = Als(settings.factors, settings.regularisation, settings.confidence)
    return [
        (MostVisited(), "the venues with the most visitors"),
        (MostFrequent(), "the person's most visited venues"),
        (LastVenue(), "the person's latest venues"),
        (Markov(), "what follows the present venue"),
        (Neighbours(settings.neighbours), "the venues of similar people"),
        (als, "matrix factorisation"),
        (Autoencoder(settings.ridge, settings.rarity), "a linear autoencoder"),
        (GraphFilter.of(settings), "a low-pass filter on the graph of visits"),
        (Geographic(), "popular venues among the person's own"),
    ]
