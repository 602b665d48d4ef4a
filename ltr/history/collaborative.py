"""Who has been where, and the collaborative models of that, as of a few moments in the past.

Every model scores a request from its own history, so it serves people whom it has never seen.
"""

import math
import threading
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from ltr.components.settings import MOST_ACTIVE
from ltr.components.world import Audience, World
from ltr.core.arrays import Floats, Ints, positions_by
from ltr.core.parallel import one_blas_thread
from ltr.data.timeline import WEEK, cut_offs
from ltr.history.histories import Histories
from ltr.history.recommender import Visits
from ltr.history.spectrum import leading_spectrum
from ltr.text.vectors import mean_rows

MAX_EXACT_PEOPLE = 8000
"""Past this many people, the autoencoder's inverse and the start of ALS are approximated."""
MAX_WEIGHTS = 200_000_000
"""Past this many venues × people, the autoencoder reads only the better known venues."""
MAX_FACTORISED = 50_000
"""Past this many venues, the lesser known get their factors from their visitors', in one step."""
_KEPT_BYTES = 1 << 30
_REQUESTS_AT_ONCE = 256
_COLUMNS_AT_ONCE = 256  # of a dense matrix, so that they stay in the processor's cache
_ALS_ROUNDS = 6
_AUTOENCODER_VECTORS = 384


class _Factors(NamedTuple):
    row: Ints
    """Of each venue in `venues`. The last, of zeros, is for those that were not factorised."""
    venues: Floats
    per_visitor: Floats | None
    """What each person adds to the factors of those others, if any has been visited."""
    inverse: Floats
    """(VᵀV + λI)⁻¹."""
    people: Floats
    """The factors of the people that it learned from."""


class _NearInverse(NamedTuple):
    """(X Xᵀ + λI)⁻¹ as level · I + U Δ Uᵀ, which is exact along the leading vectors U."""

    inputs: sparse.csr_array
    """Xᵀ, with each venue's weight."""
    level: float
    corrections: Floats
    """Xᵀ U Δ."""
    vectors: Floats


class VisitMatrix(Visits):
    """People × venues, 1 where the person had been there before a moment."""

    def __init__(self, world: World, until: float) -> None:
        super().__init__(world, until)
        self._settings = world.settings.collaborative
        sizes = np.diff(self.visited.indptr)
        active = np.sort(np.argsort(-sizes, kind="stable")[: self._settings.people or MOST_ACTIVE])
        self.learned_from: pd.Index = self.people[active]
        """The ids of the people that the models learn from."""
        self._sizes = sizes[active]
        self.rows: sparse.csr_array = self.visited[active]
        self.columns: sparse.csr_array = self.rows.T.tocsr()
        """Venues × the people that the models learn from."""

    def but(self, **changes: float) -> "VisitMatrix":
        """The same visits, for models with other settings."""
        if (settings := self._settings.but(**changes)).model_dump() == self._settings.model_dump():
            return self
        changed = self._apart()
        changed._settings = settings
        return changed

    def neighbours(self, histories: sparse.csr_array, users: pd.Index) -> sparse.csr_array:
        """Requests × people: the cosines with the nearest others, scaled to sum to 1."""
        cosines = self._shared_venues(histories, users)
        cosines.data /= np.sqrt(self._sizes)[cosines.indices]
        count = self._settings.neighbours
        for own in np.split(cosines.data, cosines.indptr[1:-1]):
            if len(own) > count:
                own[own < np.partition(own, -count)[-count] * (1 - 1e-9)] = 0
        cosines.data **= 2
        return _shares(cosines)

    def walk(self, histories: sparse.csr_array, users: pd.Index) -> sparse.csr_array:
        """Requests × people: where a random walk from the person through a venue arrives."""
        steps = histories.astype(float)
        steps.data *= 1 / np.maximum(self.visitors[steps.indices], 1)
        shares = _shares(self._shared_venues(steps, users))
        shares.data /= np.sqrt(self._sizes)[shares.indices]
        return shares

    def autoencoder(self, histories: sparse.csr_array) -> Floats:
        """Requests × people: x Xᵀ (X Xᵀ + λI)⁻¹, the dual form of a ridge from venues to venues."""
        if len(self.learned_from) > MAX_EXACT_PEOPLE:
            near, own = self.shared(VisitMatrix._near_inverse), histories.astype(np.float32)
            first_order = (own @ near.inputs).toarray() * near.level
            return np.asarray(first_order + (own @ near.corrections) @ near.vectors.T)
        row, weights = self.shared(VisitMatrix._autoencoder)
        entries = histories.data * (row[histories.indices] >= 0), row[histories.indices].clip(0)
        shape = histories.shape[0], len(weights)
        inputs = sparse.csr_array((*entries, histories.indptr.copy()), shape, np.float32)
        inputs.eliminate_zeros()
        return np.asarray(inputs @ weights)

    @one_blas_thread()
    def factors(self, histories: sparse.csr_array) -> Floats:
        """The requests' factors, by implicit ALS (Hu, Koren and Volinsky)."""
        inverse, confidence = self.shared(VisitMatrix._factorise).inverse, self._settings.confidence
        people = np.zeros((histories.shape[0], len(inverse)))
        at, distinct = pd.factorize(histories.indices)
        factors = self.venue_factors(distinct)
        for row, own in enumerate(np.split(at, histories.indptr[1:-1])):
            seen = factors[own].astype(float)
            spread = seen @ inverse
            if len(own) <= len(inverse):  # the same least squares, in the smaller dimension
                left = np.eye(len(own)) + (confidence - 1) * spread @ seen.T
                people[row] = np.linalg.solve(left, np.full(len(own), confidence)) @ spread
            else:
                left = np.eye(len(inverse)) + (confidence - 1) * spread.T @ seen
                people[row] = np.linalg.solve(left, confidence * spread.sum(axis=0))
        return people

    def people_factors(self) -> Floats:
        """The factors of the people that the models learn from."""
        return self.shared(VisitMatrix._factorise).people

    def venue_factors(self, venues: Ints) -> Floats:
        model = self.shared(VisitMatrix._factorise)
        rows = model.row[venues]
        factors = model.venues[rows]
        if model.per_visitor is not None:
            factors[rows < 0] = self.columns[venues[rows < 0]] @ model.per_visitor
        return factors

    def factor_parts(self) -> tuple[sparse.csr_array, Floats]:
        """Venues × parts, and parts × factors, whose product is all the `venue_factors`.

        A factorised venue is a part by itself. Any other is made of its visitors.
        """
        model = self.shared(VisitMatrix._factorise)
        known = np.flatnonzero(model.row >= 0)
        entries = np.ones(len(known), np.float32), (known, model.row[known])
        whole = sparse.csr_array(entries, (len(model.row), len(model.venues)))
        if model.per_visitor is None:
            return whole, model.venues
        others = sparse.diags_array((model.row < 0).astype(np.float32)) @ self.columns
        return sparse.hstack([whole, others], "csr"), np.vstack([model.venues, model.per_visitor])

    def _shared_venues(self, histories: sparse.csr_array, users: pd.Index) -> sparse.csr_array:
        shared = (histories @ self.columns).astype(float)
        own = np.repeat(self.learned_from.get_indexer(users), np.diff(shared.indptr))
        shared.data[shared.indices == own] = 0
        return shared

    def _weighted_columns(self, power: float = 1) -> sparse.csr_array:
        """Having a rare venue in common says more than having a famous one."""
        rarity = np.maximum(self.visitors, 1) ** (-self._settings.rarity * power)
        return self.columns.multiply(rarity[:, None]).tocsr().astype(np.float32)

    @one_blas_thread()
    def _near_inverse(self) -> _NearInverse:
        halves, ridge = self._weighted_columns(0.5).T.tocsr(), self._settings.ridge
        values, vectors = leading_spectrum(halves, _AUTOENCODER_VECTORS)
        # The other eigenvalues lie between 0 and the last of these, and are taken to be halfway.
        level = 1 / (ridge + float(values[-1]) ** 2 / 2)
        inputs = self._weighted_columns()
        corrections = (inputs @ vectors) * (1 / (values**2 + ridge) - level)
        return _NearInverse(inputs, level, corrections, vectors)

    @one_blas_thread()
    def _autoencoder(self) -> tuple[Ints, Floats]:
        """Each venue's row among the inputs, or -1; and each input's weights on the people."""
        scaled = self._weighted_columns()
        inverse = (self.rows @ scaled).toarray()
        if people := len(inverse):
            inverse[np.diag_indices(people)] += self._settings.ridge
            upper = linalg.cholesky(inverse, overwrite_a=True, check_finite=False)
            upper = linalg.lapack.spotri(upper, overwrite_c=True)[0]
            inverse = np.add(upper, upper.T, order="C")
            inverse[np.diag_indices(people)] /= 2
            del upper
        inputs = self._best_known(MAX_WEIGHTS // max(people, 1))
        scaled, weights = scaled[inputs], np.empty((len(inputs), people), np.float32)
        for start in range(0, people, _COLUMNS_AT_ONCE):
            columns = slice(start, start + _COLUMNS_AT_ONCE)
            weights[:, columns] = scaled @ inverse[:, columns]
        row = np.full(len(self.visitors), -1, np.int32)
        row[inputs] = np.arange(len(inputs))
        return row, weights

    def _best_known(self, most: int) -> Ints:
        """Venues that tie for the last place all stay out, so that no id decides."""
        known = np.diff(self.columns.indptr)
        return np.flatnonzero(known > (np.sort(known)[-most - 1] if len(known) > most else 0))

    @cached_property
    def size(self) -> int:
        """About how many bytes its models take."""
        known = int(np.count_nonzero(self.visitors))
        weights = min(known * self.rows.shape[0], MAX_WEIGHTS) + 128 * min(known, MAX_FACTORISED)
        return 4 * weights + 50 * len(self.visitors)

    @one_blas_thread()
    def _factorise(self) -> _Factors:
        from implicit.cpu.als import AlternatingLeastSquares

        settings, known = self._settings, self._best_known(MAX_FACTORISED)
        matrix = sparse.csr_matrix(self.rows[:, known])
        count = min(settings.factors, min(matrix.shape) // 2)
        venues, per_visitor = np.zeros((len(known) + 1, max(count, 1)), np.float32), None
        ridge, row = (
            settings.regularisation * np.eye(max(count, 1)),
            np.full(len(self.visitors), -1),
        )
        row[known] = np.arange(len(known))
        people = np.zeros((matrix.shape[0], max(count, 1)))
        if count:
            model = AlternatingLeastSquares(
                count,
                settings.regularisation,
                settings.confidence,
                iterations=_ALS_ROUNDS,
                num_threads=1,
            )
            model.user_factors, model.item_factors = _first_factors(matrix, count)
            model.fit(matrix, show_progress=False)
            venues[:-1], people = model.item_factors, model.user_factors.astype(float)
            if matrix.nnz < self.rows.nnz:
                step = settings.confidence * np.linalg.inv(people.T @ people + ridge)
                per_visitor = (people @ step).astype(np.float32)
        inverse = np.linalg.inv(venues.T.astype(float) @ venues + ridge)
        return _Factors(row, venues, per_visitor, inverse, people.astype(np.float32))


class Snapshots:
    """The visit matrices of one world. They grow further apart as its history grows longer."""

    def __init__(self, world: World) -> None:
        self._world, self._lock = world, threading.Lock()
        self._made: dict[float, VisitMatrix] = {}

    def moments(self, requests: Floats) -> Floats:
        """The latest snapshot before each request: at most a third of the history ago."""
        line = self._world.timeline
        weeks = cut_offs(requests, line.end)
        if not len(line.seconds):
            return weeks
        first = cut_offs(line.seconds[:1], line.end)[0]
        age = np.maximum(np.nan_to_num((weeks - first) / WEEK, posinf=1), 0)
        step = 2 ** np.maximum(np.floor(np.log2(np.maximum(age, 1))) - 1, 0)
        return np.where(np.isinf(weeks), math.inf, first + age // step * step * WEEK)

    def at(self, moment: float) -> VisitMatrix:
        with self._lock:
            matrix = self._made.pop(moment, None) or VisitMatrix(self._world, moment)
            self._made[moment] = matrix
            while len(self._made) > 1 and sum(m.size for m in self._made.values()) > _KEPT_BYTES:
                del self._made[next(iter(self._made))]
            return matrix


class RequestVisits:
    """One audience's requests, each with its history and the snapshot that it may see."""

    def __init__(self, audience: Audience) -> None:
        self._snapshots = audience.world.shared(Snapshots)
        self._moments = self._snapshots.moments(audience.known_until)
        self.histories: sparse.csr_array = audience.shared(Histories).counts.sign()
        self.users = pd.Index(audience.requests["user_id"])

    def matrix(self, row: int) -> VisitMatrix:
        return self._snapshots.at(self._moments[row])

    def blocks(
        self, rows: Ints, most: int = _REQUESTS_AT_ONCE
    ) -> Iterator[tuple[Ints, VisitMatrix]]:
        """Positions in `rows`, a few at a time, with the snapshot that those requests share."""
        for moment, at in positions_by(self._moments[rows]).items():
            for block in np.array_split(at, -(-len(at) // most)):
                yield block, self._snapshots.at(moment)


def _first_factors(matrix: sparse.csr_array, count: int) -> list[Floats]:
    """People's and venues' factors to start from: singular vectors need few rounds, and no seed."""
    if matrix.shape[0] <= MAX_EXACT_PEOPLE:
        left, values, right = leading_singular_vectors(matrix, count)
        sides = left, right.T
    else:
        values, left = leading_spectrum(matrix, count)
        sides = left, matrix.T @ left / values
    lacking = (0, 0), (0, count - len(values))
    return [np.pad(side * np.sqrt(values), lacking).astype(np.float32, "C") for side in sides]


@one_blas_thread()
def leading_singular_vectors(matrix: sparse.csr_array, count: int) -> tuple[Floats, Floats, Floats]:
    """The truncated SVD (U, s, Vᵀ), largest value last, with the same bytes at every call.

    Use it in place of SciPy's `svds`. Where singular values repeat, as they do in a thin history,
    ARPACK restarts from a random vector, and `svds` gives no way to seed that.
    """
    from scipy.sparse.linalg import LinearOperator, eigsh

    is_wide = matrix.shape[0] < matrix.shape[1]
    tall = (matrix.T if is_wide else matrix).astype(float)
    size, transposed = tall.shape[1], tall.T
    gram = LinearOperator((size, size), lambda vector: transposed @ (tall @ vector), dtype=float)
    basis = np.linalg.qr(eigsh(gram, count, v0=np.ones(size), rng=0)[1])[0]
    left, values, right = linalg.svd(tall @ basis, full_matrices=False)
    left, values, right = left[:, ::-1], values[::-1], right[::-1] @ basis.T
    return (right.T, values, left.T) if is_wide else (left, values, right)


def _shares(weights: sparse.csr_array) -> sparse.csr_array:
    weights.eliminate_zeros()
    weights.sort_indices()
    return mean_rows(weights)
