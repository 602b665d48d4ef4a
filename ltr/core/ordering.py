"""The one ordering of scored rows, used to cut, fuse, pool, evaluate and write runs.

Scores are compared as float32, as trec_eval compares them. Other people's ties go as in trec_eval,
by document id, descending. Our own go by a seeded hash, since both ids and input order can carry
information about the labels.
"""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from ltr.core.arrays import Bools, Floats, Hashes, Ints

TieBreak = Callable[[Ints], Ints]
"""Given the rows that are tied with another, a key for each: the smallest goes first."""

DEPTH = 1000
"""The most venues that a run lists for a request, by default."""


def order(queries: Ints, scores: Floats, tie_break: TieBreak) -> Ints:
    """Row numbers by ascending query code, then descending score, then `tie_break`."""
    keys = _keys(queries, scores)
    rows = np.argsort(keys, kind="stable")
    keys = keys[rows]
    equal = keys[1:] == keys[:-1]
    tied = np.flatnonzero(np.r_[equal, False] | np.r_[False, equal])
    if len(tied):
        rows[tied] = rows[tied][np.lexsort((tie_break(rows[tied]), keys[tied]))]
    return rows


def leading(sorted_queries: Ints, scores: Floats, depth: int) -> Bools:
    """The rows that any tie break could put among their query's first `depth`.

    Sorting values costs a tenth of what sorting row numbers does.
    """
    keys = _keys(sorted_queries, scores)
    starts = np.flatnonzero(np.diff(sorted_queries, prepend=-1))
    sizes = np.diff(starts, append=len(keys))
    return keys <= np.repeat(np.sort(keys)[starts + np.minimum(sizes, depth) - 1], sizes)


def _keys(queries: Ints, scores: Floats) -> Ints:
    return (queries.astype(np.int64) << 32) - _as_ordinal(scores)


def ranks(sorted_queries: Ints) -> Ints:
    """1, 2, 3, … within each stretch of equal query codes."""
    starts = np.flatnonzero(np.diff(sorted_queries, prepend=-1))
    sizes = np.diff(starts, append=len(sorted_queries))
    return np.arange(1, len(sorted_queries) + 1) - np.repeat(starts, sizes)


def distinct_scores(sorted_queries: Ints, sorted_scores: Floats) -> NDArray[np.float32]:
    """Lower tied scores by the least float32 steps, so that any evaluator sees our order."""
    shift = np.arange(len(sorted_scores)) - (sorted_queries.astype(np.int64) << 33)
    ordinals = np.minimum.accumulate(_as_ordinal(sorted_scores) + shift) - shift
    magnitudes = np.abs(ordinals).astype(np.int32).view(np.float32)
    return np.asarray(np.where(ordinals < 0, -magnitudes, magnitudes))


def _as_ordinal(scores: Floats) -> NDArray[np.int32]:
    """Integers in the order of the float32 scores, in which neighbouring floats differ by 1."""
    with np.errstate(over="ignore"):
        bits = scores.astype(np.float32).view(np.int32)
    signs = bits >> 31
    return ((bits & 0x7FFFFFFF) ^ signs) - signs


def hash_ids(ids: Iterable[str], seed: int) -> Hashes:
    """A seeded hash of each id that is the same on every machine."""
    import hashlib  # it loads OpenSSL, which scoring a run does not need

    digests = (hashlib.blake2b(f"{seed}:{i}".encode(), digest_size=8).digest() for i in ids)
    return np.frombuffer(b"".join(digests), "<u8")


def hash_pairs(left: Hashes, right: Hashes) -> Hashes:
    """One hash for each pair of hashed ids, mixed by SplitMix64's finaliser."""
    mixed = left * np.uint64(3) + right
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(mixed ^ (mixed >> np.uint64(31)))
