"""The leading singular vectors of a large sparse matrix, near enough and in seconds.

The method is subspace iteration with a Chebyshev filter (Zhou and Saad, 2007). It works on many
vectors at once, where ARPACK takes one at a time and needs minutes for several hundred.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from ltr.core.arrays import Floats
from ltr.core.parallel import one_blas_thread

_SPARE_SHARE = 0.25  # the last vectors converge slowly, so more are made than are kept
_ROUNDS = 2
_DEGREE = 3  # a higher one would drown the last vectors in the first, in 32 bits
_LOWEST_CUT = 1 / 20  # of the first eigenvalue, for the same reason
_EXACT_UP_TO = 1500  # rows; a dense decomposition is then as quick
_NEGLIGIBLE = 1e-5  # of the largest squared value: less is rounding
_TIED = 1e-4
_ROWS_AT_ONCE = 1 << 17
_COLUMNS_AT_ONCE = 16  # of a dense matrix, so that they stay in the processor's cache


class Spectrum(NamedTuple):
    """A matrix's largest singular values, in falling order, and their left vectors."""

    values: Floats
    vectors: Floats
    """The matrix's rows × the values."""


@one_blas_thread()
def leading_spectrum(matrix: sparse.csr_array, count: int) -> Spectrum:
    """Up to `count` singular values above 0, with their vectors. The same bytes at every call.

    Equal values are kept or dropped together, since any choice among their vectors is arbitrary.

    Examples
    --------
    >>> leading_spectrum(sparse.csr_array(np.diag([3.0, 1.0, 2.0])), 2).values.tolist()
    [3.0, 2.0]
    """
    matrix = matrix.astype(np.float32)
    width = int(count * (1 + _SPARE_SHARE)) + 1
    if matrix.shape[0] <= max(_EXACT_UP_TO, 2 * width):
        squares, vectors = linalg.eigh((matrix @ matrix.T).toarray().astype(float))
        squares, vectors = squares[::-1], vectors[:, ::-1]
    else:
        squares, vectors = _iterate(matrix, width)
    first_dropped = squares[count] * (1 + _TIED) if len(squares) > count else 0
    kept = squares > max(first_dropped, _NEGLIGIBLE * squares.max(initial=0))
    return Spectrum(
        np.sqrt(squares[kept]).astype(np.float32),
        np.ascontiguousarray(vectors[:, kept], np.float32),
    )


def _iterate(matrix: sparse.csr_array, width: int) -> tuple[Floats, Floats]:
    """About `width` leading eigenvalues of M Mᵀ, in falling order, and their vectors."""
    matrix = _narrower(matrix) if matrix.shape[1] > _ROWS_AT_ONCE else matrix
    transposed = matrix.T.tocsr()

    def gram(block: Floats) -> Floats:
        return np.asarray(matrix @ (transposed @ block))

    def sharpened(block: Floats, cut: float) -> Floats:
        """By a polynomial that stays within ±1 for the eigenvalues up to `cut`, and then soars."""
        before, now = block, gram(block) * (2 / cut) - block
        for _ in range(_DEGREE - 1):
            before, now = now, gram(now) * (4 / cut) - 2 * now - before
        return now

    basis = np.random.default_rng(0).standard_normal((matrix.shape[0], width), np.float32)
    cut = 0.0  # not known until the first round is over
    for _ in range(1 + _ROUNDS):
        for start in range(0, basis.shape[1], _COLUMNS_AT_ONCE):
            some = slice(start, start + _COLUMNS_AT_ONCE)
            block = np.ascontiguousarray(basis[:, some])
            basis[:, some] = sharpened(block, cut) if cut else gram(block)
        squares, basis = _best_in(basis, transposed)
        cut = float(max(squares[-1], squares[0] * _LOWEST_CUT))
    return squares, basis


def _narrower(matrix: sparse.csr_array) -> sparse.csr_array:
    """A matrix with the same M Mᵀ, in which a row's columns that no other row has are one."""
    is_shared = np.bincount(matrix.indices, minlength=matrix.shape[1]) > 1
    alone = sparse.diags_array(np.sqrt(matrix.power(2) @ (~is_shared).astype(np.float32)))
    return sparse.hstack([matrix[:, np.flatnonzero(is_shared)], alone.tocsr()], "csr")


def _best_in(basis: Floats, transposed: sparse.csr_array) -> tuple[Floats, Floats]:
    """The eigenvalues and orthonormal vectors that fit best within a basis (Rayleigh-Ritz)."""
    basis /= np.maximum(np.linalg.norm(basis, axis=0), np.finfo(np.float32).tiny)
    wide = basis.astype(float)
    lengths, axes = linalg.eigh(wide.T @ wide)
    del wide
    independent = lengths > 1e-10 * lengths[-1]
    basis = basis @ (axes[:, independent] / np.sqrt(lengths[independent])).astype(np.float32)
    products = np.zeros((basis.shape[1],) * 2)
    for start in range(0, transposed.shape[0], _ROWS_AT_ONCE):
        images = transposed[start : start + _ROWS_AT_ONCE] @ basis
        products += images.T @ images
    squares, turn = linalg.eigh(products)
    return squares[::-1], basis @ turn[:, ::-1].astype(np.float32)
