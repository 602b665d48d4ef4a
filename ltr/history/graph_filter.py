"""A low-pass filter on the graph of people and venues, after GF-CF (Shen et al., CIKM 2021).

With R the visits, each over the root of its person's venues and of its venue's visitors, V the
leading right singular vectors of R, and D the venues' visitors, a history x scores

    x D^-damping (RᵀR + smoothing · V Vᵀ) D^damping.

GF-CF normalises its two terms differently. Here one `damping` serves both, as in ChebyCF, and RᵀR
passes only through the people whom it reaches most, which is as accurate and far quicker.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from ltr.components.settings import CollaborativeSettings
from ltr.core.arrays import Floats, Ints
from ltr.core.ranges import Range, Space
from ltr.history.recommender import Batch, Visits
from ltr.history.shortlists import Shortlist, Shortlisting, by_sums
from ltr.history.spectrum import Spectrum, leading_spectrum

_VENUES_AT_ONCE = 4096  # so that their places stay in the processor's cache
_ROUNDING = 1e-6  # weights this close are tied, whatever the order in which they were added up


class VisitGraph:
    """The visits as a graph between people and venues. Nothing here depends on a setting."""

    def __init__(self, visits: Visits) -> None:
        self.sizes: Floats = np.maximum(np.diff(visits.visited.indptr), 1).astype(np.float32)
        """How many venues each person has been to."""
        self.visitors: Floats = np.maximum(visits.visitors, 1).astype(np.float32)
        by_person = visits.visited.multiply(self.sizes[:, None] ** -0.5)
        self.rows: sparse.csr_array = by_person.multiply(self.visitors**-0.5).tocsr()
        """R: people × venues."""
        self.columns: sparse.csr_array = self.rows.T.tocsr()
        """Rᵀ."""


def _smoothest(visits: Visits, count: int) -> Spectrum:
    """The leading singular values of R, and the weights of people that Rᵀ makes their vectors."""
    graph = visits.shared(VisitGraph)
    values, of_people = leading_spectrum(graph.rows, min(count, min(graph.rows.shape) // 2))
    return Spectrum(values, of_people / values)


def _basis(visits: Visits, count: int) -> Floats:
    of_people = visits.shared(_smoothest, count).vectors
    return np.asarray(visits.shared(VisitGraph).columns @ of_people)


@dataclass
class GraphFilter(Shortlisting):
    """Spreads a person's visits over the graph of everyone's, and keeps the smooth part.

    Parameters
    ----------
    vectors
        How many singular vectors make the smooth part.
    smoothing
        Its weight, beside one step through the people who share a venue.
    damping
        A venue of the history counts as 1 / its visitors to this power.
    reach
        The most people whom that step passes through.

    Examples
    --------
    >>> print(ltr.run_experiment("lightgcn/gowalla", ["graph-filter"]))  # doctest: +SKIP
    """

    vectors: int
    smoothing: float
    damping: float
    reach: int

    name = "graph-filter"
    space: ClassVar[Space] = {
        "vectors": [64, 128, 256, 512, 1024],
        "smoothing": Range(0.03, 3.0, log=True),
        "damping": Range(0.0, 0.6),
        "reach": Range(50, 2000, log=True),
    }

    @classmethod
    def of(cls, settings: CollaborativeSettings) -> Self:
        """The filter that an experiment's settings describe."""
        return cls(settings.vectors, settings.smoothing, settings.damping, settings.reach)

    def fit(self, visits: Visits) -> None:
        self._visits, self.graph = visits, visits.shared(VisitGraph)
        self.values, self._of_people = visits.shared(_smoothest, self.vectors)
        self.boost: Floats = self.graph.visitors**self.damping
        """The diagonal of D^damping."""

    def places(self, venues: Ints) -> Floats:
        """Some rows of V, in 64 bits, so that a request gets the same 32 alone as in a batch."""
        return self._visits.shared(_basis, self.vectors)[venues].astype(float)

    def _places_anew(self, venues: Ints) -> Floats:
        """`places`, without keeping V, which takes a gigabyte for a million venues."""
        return np.asarray(self.graph.columns[venues] @ self._of_people, float)

    def score(self, batch: Batch) -> Floats:
        signal = self.signal(batch.visited)
        smooth = self.smoothing * projected(signal, self.places)
        scores = _matches(smooth, self.places, np.arange(signal.shape[1]))
        step = (self._reached(signal, batch) @ self.graph.rows).tocoo()
        scores[step.row, step.col] += step.data
        scores *= self.boost
        return scores

    def shortlists(self, batch: Batch, counts: Ints) -> Iterator[Shortlist]:
        signal = self.signal(batch.visited)
        smooth = self.smoothing * projected(signal, self._places_anew)
        reached = self._reached(signal, batch)

        def exact(venues: Ints) -> Floats:
            scores = _matches(smooth, self._places_anew, venues)
            step = (reached @ self.graph.columns[venues].T).tocoo()
            scores[step.row, step.col] += step.data
            scores *= self.boost[venues]
            return scores

        weights, step = self._of_people @ smooth.T.astype(np.float32), reached.tocoo()
        weights[step.col, step.row] += step.data
        return by_sums(self._boosted, weights, counts, exact)

    @cached_property
    def _boosted(self) -> sparse.csr_array:
        return self.graph.columns.multiply(self.boost[:, None]).tocsr()

    def _reached(self, signal: sparse.csr_array, batch: Batch) -> sparse.csr_array:
        """Requests × people: the first half of the step RᵀR, to the `reach` who get most."""
        reached = without_own(signal @ self.graph.columns, batch.person)
        for weights in np.split(reached.data, reached.indptr[1:-1]):
            if len(weights) > self.reach:
                least = np.partition(weights, -self.reach)[-self.reach]
                weights[weights < least * (1 - _ROUNDING)] = 0
        reached.eliminate_zeros()
        return reached

    def signal(self, histories: sparse.csr_array) -> sparse.csr_array:
        """Requests × venues: x D^-damping, which is what the filter is applied to."""
        weights = 1 / self.boost[histories.indices]
        return sparse.csr_array((weights, histories.indices, histories.indptr), histories.shape)


def projected(signal: sparse.csr_array, places: Callable[[Ints], Floats]) -> Floats:
    """Requests × vectors: `signal` @ V, where `places` gives any rows of V."""
    own = np.unique(signal.indices)
    return np.asarray(signal[:, own] @ places(own))


def _matches(smooth: Floats, places: Callable[[Ints], Floats], venues: Ints) -> Floats:
    """Requests × these venues: `smooth` @ Vᵀ."""
    scores = np.empty((len(smooth), len(venues)))
    for start in range(0, len(venues), _VENUES_AT_ONCE):
        part = slice(start, start + _VENUES_AT_ONCE)
        np.matmul(smooth, places(venues[part]).T, out=scores[:, part])
    return scores


def without_own(weights: sparse.csr_array, person: Ints) -> sparse.csr_array:
    """Requests × people, changed in place so that each request's own `person` weighs nothing."""
    weights.data[weights.indices == np.repeat(person, np.diff(weights.indptr))] = 0
    return weights
