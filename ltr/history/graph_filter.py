"""A low-pass filter on the graph of people and venues, after GF-CF (Shen et al., CIKM 2021).

With R the visits, each over the root of its person's venues and of its venue's visitors, V the
leading right singular vectors of R, and D the venues' visitors, a history x scores

    x D^-damping (RᵀR + smoothing · V Vᵀ) D^damping.

GF-CF normalises its two terms differently. Here one `damping` serves both, as in ChebyCF, and RᵀR
passes only through the people whom it reaches most, which is as accurate and far quicker.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from ltr.components.settings import CollaborativeSettings
from ltr.core.arrays import Floats, Ints
from ltr.core.ranges import Range, Space
from ltr.history.recommender import Batch, Recommender, Visits
from ltr.history.spectrum import Spectrum, leading_spectrum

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
    """The leading singular values of R, and their vectors over the venues."""
    graph = visits.shared(VisitGraph)
    values, of_people = leading_spectrum(graph.rows, min(count, min(graph.rows.shape) // 2))
    # In 64 bits, so that a request gets the same 32 alone as in a batch.
    return Spectrum(values, (graph.columns @ (of_people / values)).astype(float))


@dataclass
class GraphFilter(Recommender):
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
        self.graph = visits.shared(VisitGraph)
        self.values, self.basis = visits.shared(_smoothest, self.vectors)
        self.boost: Floats = self.graph.visitors**self.damping
        """The diagonal of D^damping."""

    def score(self, batch: Batch) -> Floats:
        signal = self.signal(batch.visited)
        reached = without_own(signal @ self.graph.columns, batch.person)
        for weights in np.split(reached.data, reached.indptr[1:-1]):
            if len(weights) > self.reach:
                least = np.partition(weights, -self.reach)[-self.reach]
                weights[weights < least * (1 - _ROUNDING)] = 0
        reached.eliminate_zeros()
        scores: Floats = (self.smoothing * (signal @ self.basis)) @ self.basis.T
        step = (reached @ self.graph.rows).tocoo()
        scores[step.row, step.col] += step.data
        scores *= self.boost
        return scores

    def signal(self, histories: sparse.csr_array) -> sparse.csr_array:
        """Requests × venues: x D^-damping, which is what the filter is applied to."""
        weights = 1 / self.boost[histories.indices]
        return sparse.csr_array((weights, histories.indices, histories.indptr), histories.shape)


def without_own(weights: sparse.csr_array, person: Ints) -> sparse.csr_array:
    """Requests × people, changed in place so that each request's own `person` weighs nothing."""
    weights.data[weights.indices == np.repeat(person, np.diff(weights.indptr))] = 0
    return weights
