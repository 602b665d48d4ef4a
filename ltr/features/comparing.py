"""What the groups for new venues share: they compare a candidate with people and with venues."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ltr.components.world import Audience, World
from ltr.core.arrays import Floats, Ints, positions_by
from ltr.core.parallel import one_blas_thread
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.history.collaborative import RequestVisits, VisitMatrix
from ltr.history.histories import lacks_visits
from ltr.history.recommender import Batch

_REQUESTS_AT_ONCE = 64  # each may take a dense row with a weight for every person
_NO_LENGTH = 1e-4  # a shorter vector is rounding error, and has no direction

Described = Iterator[list[Floats]]


class ComparingGroup(FeatureGroup):
    """A group that describes one request's candidates at a time, from everyone's visits."""

    lacks = staticmethod(lacks_visits)

    @staticmethod
    def lacks_by_default(world: World) -> str | None:
        return None if world.dataset.protocol.predicts_new_venues else "requests for new venues"

    @abstractmethod
    def describe(self, matrix: VisitMatrix, batch: Batch, lists: list[Ints]) -> Described:
        """From each request's candidates, their values of each feature."""

    def prepare(self, audience: Audience) -> Extract:
        visits, features = audience.shared(RequestVisits), self.features

        @one_blas_thread()
        def extract(pairs: Pairs) -> dict[str, Floats]:
            values = np.zeros((len(features), len(pairs.venue)), np.float32)
            of_request = positions_by(pairs.request)
            rows = np.array([*of_request], int)
            for block, matrix in visits.blocks(rows, _REQUESTS_AT_ONCE):
                if matrix.visited.nnz:
                    places = [of_request[row] for row in rows[block]]
                    batch = Batch(audience, rows[block], matrix)
                    found = self.describe(matrix, batch, [pairs.venue[at] for at in places])
                    for at, columns in zip(places, found, strict=True):
                        values[:, at] = columns
            return dict(zip(features, values, strict=True))

        return extract


def directions(vectors: Floats) -> Floats:
    """The rows at length 1, so that their products are cosines.

    They have 64 bits, so that a product, which is kept in 32, is the same in any batch.
    """
    wide = vectors.astype(float)
    return np.asarray(wide / np.maximum(np.linalg.norm(wide, axis=1, keepdims=True), _NO_LENGTH))


def resemblances(candidates: Floats, own: Floats) -> list[Floats]:
    """How much each candidate is like the person's venues, from the `directions` of both.

    These are the largest cosine, the mean, the 4-norm, and a 4-norm in which venues that resemble
    each other share one say. A cosine below 0 counts as 0.
    """
    if not len(own):
        return [np.zeros(len(candidates))] * 4
    cosines = np.maximum(candidates @ own.T, 0)
    sharp = np.square(cosines * cosines)
    company = np.square(np.square(np.maximum(own @ own.T, 0))).sum(axis=1)
    evenly = sharp @ (1 / np.maximum(company, 1))
    return [cosines.max(axis=1), cosines.mean(axis=1), sharp.sum(axis=1) ** 0.25, evenly**0.25]


def own_venues(batch: Batch) -> list[Ints]:
    """The venues that each request's person has been to."""
    return np.split(batch.visited.indices, batch.visited.indptr[1:-1])


class Visitors:
    """The visitors of some venues, one venue's after another's. A venue without any gives 0."""

    def __init__(self, by_venue: sparse.csr_array, venues: Ints) -> None:
        starts = by_venue.indptr[venues]
        self.counts: Ints = by_venue.indptr[venues + 1] - starts
        firsts = np.cumsum(self.counts) - self.counts
        entries = np.repeat(starts - firsts, self.counts) + np.arange(self.counts.sum())
        self.people: Ints = by_venue.indices.take(entries).astype(np.intp)
        self._has_any = self.counts > 0
        self._firsts = firsts[self._has_any]

    def total(self, values: Floats) -> Floats:
        """For each venue, the sum of its visitors' values, which are in the order of `people`."""
        return self._reduced(np.add, values)

    def mean(self, values: Floats) -> Floats:
        """Likewise, their mean."""
        return self.total(values) / np.maximum(self.counts, 1)

    def most(self, values: Floats) -> Floats:
        """Likewise, the largest."""
        return self._reduced(np.maximum, values)

    def _reduced(self, how: np.ufunc, values: Floats) -> Floats:
        found = np.zeros(len(self.counts), np.float32)
        found[self._has_any] = how.reduceat(values, self._firsts)
        return found
