"""A request's best venues among a million, found without scoring the million.

A shortlist is exact: each venue that it leaves out is known, by an upper bound, to score less. So
the lists are those that scoring every venue would give.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ltr.core.arrays import Floats, Ints
from ltr.history.recommender import Batch, Recommender, Visits

_PEOPLE_AT_ONCE = 512  # so that their weights stay in the processor's cache
_FIRST_ROUND = 4096  # venues; each further round may take four times as many
_FAINTEST = 1e-4  # of a request's largest weight: no lower score is looked for
_MARGIN = 0.01  # far more than the rounding of a sum in 32 bits
_DIRECTIONS, _STEPS = 16, 3


class Shortlist(NamedTuple):
    """Some venues, with one request's scores for them."""

    venues: Ints
    scores: Floats
    others_are_zero: bool = False
    """Whether all other venues score 0. If not, they score less than any of these."""


class Shortlisting(Recommender):
    """A recommender that can find the best venues without scoring all."""

    @abstractmethod
    def shortlists(self, batch: Batch, counts: Ints) -> Iterator[Shortlist]:
        """For each request, about so many of its best venues, with the scores of `score`."""


class SparseScoring(Shortlisting):
    """A recommender that gives most venues a score of 0."""

    @abstractmethod
    def score(self, batch: Batch) -> sparse.csr_array: ...

    def shortlists(self, batch: Batch, counts: Ints) -> Iterator[Shortlist]:
        found = self.score(batch)
        for span in map(slice, found.indptr[:-1], found.indptr[1:]):
            yield Shortlist(found.indices[span], found.data[span].astype(np.float32), True)


def by_sums(
    members: sparse.csr_array, weights: Floats, counts: Ints, exact: Callable[[Ints], Floats]
) -> Iterator[Shortlist]:
    """The shortlists of a model in which a venue's score is a sum of its visitors' weights.

    No venue can reach a request's list unless it would with each visitor at the most that they
    weigh for any request of the batch. That one sum rules out most venues, if the requests are
    alike. The others are scored, the likeliest first, and each round raises the bar for the next.

    Parameters
    ----------
    members
        Venues × people, with no negative entry.
    weights
        People × requests. `members @ weights` must be the scores, but for rounding.
    counts
        How many venues each request needs.
    exact
        From some venues to the requests' very scores for them.
    """
    peaks = weights.max(axis=0, initial=0)
    floors = np.where(peaks > 0, peaks * _FAINTEST, np.inf).astype(np.float32)
    request, venue, score = np.zeros(0, int), np.zeros(0, int), np.zeros(0, np.float32)
    waiting, size = np.ones(members.shape[0], bool), _FIRST_ROUND
    while len(hopeful := np.flatnonzero(waiting)):
        most, is_few = _most_of(weights, 1 / floors), 8 * len(hopeful) < len(waiting)
        promise = members[hopeful] @ most if is_few else (members @ most)[hopeful]
        waiting[hopeful] = promise >= 1
        hopeful, promise = hopeful[promise >= 1], promise[promise >= 1]
        if len(hopeful) > 2 * size:
            hopeful = hopeful[promise >= np.partition(promise, -size)[-size]]
        waiting[hopeful], size = False, 4 * size
        scores = members[hopeful] @ weights
        at, whose = np.divmod(passed := np.flatnonzero(scores >= floors), len(counts))
        request, venue = np.r_[request, whose], np.r_[venue, hopeful[at]]
        score = np.r_[score, scores.ravel()[passed]]
        floors = np.fmax(floors, _least_of_best(request, score, counts) * np.float32(1 - _MARGIN))
        kept = score >= floors[request]
        request, venue, score = request[kept], venue[kept], score[kept]
    venues = np.unique(venue)
    for row, values in enumerate(exact(venues).astype(np.float32)):
        sure = values >= floors[row] * (1 + _MARGIN / 2)
        yield Shortlist(venues[sure], values[sure], not (peaks[row] or weights[:, row].any()))


def _most_of(weights: Floats, scales: Floats) -> Floats:
    """The largest of each row's scaled weights, or 0."""
    blocks = np.array_split(weights, 1 + len(weights) // _PEOPLE_AT_ONCE)
    return np.concatenate([(block * scales).max(axis=1, initial=0) for block in blocks])


def _least_of_best(request: Ints, score: Floats, counts: Ints) -> Floats:
    """The least of each request's best `counts` scores, which are above 0. If it has fewer, 0."""
    keys = np.sort(request << 32 | score.view(np.int32))  # positive floats sort as their bits do
    sizes = np.bincount(request, minlength=len(counts))
    least, is_full = np.zeros(len(counts), np.int32), sizes >= counts
    least[is_full] = keys[(np.cumsum(sizes) - counts)[is_full]] & 0x7FFFFFFF
    return least.view(np.float32)


def alike_together(visits: Visits, histories: sparse.csr_array) -> Ints:
    """An order of some requests in which those from one part of the graph of visits are adjacent.

    It decides only how quick the search is.
    """
    from scipy.spatial import KDTree

    places = histories @ visits.shared(_smoothed_noise)
    places /= np.maximum(np.linalg.norm(places, axis=1, keepdims=True), 1e-30)
    return np.asarray(KDTree(places).indices)


def _smoothed_noise(visits: Visits) -> Floats:
    """Random numbers for each venue, averaged along the visits until neighbours have the same."""
    people = np.random.default_rng(0).standard_normal((len(visits.people), _DIRECTIONS), np.float32)
    sizes = np.maximum(np.diff(visits.visited.indptr), 1).astype(np.float32)[:, None]
    visitors = np.maximum(visits.visitors, 1).astype(np.float32)[:, None]
    for _ in range(_STEPS):
        people = visits.visited @ (visits.visited.T @ people / visitors) / sizes
    return np.asarray(visits.visited.T @ people / visitors)
