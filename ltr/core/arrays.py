"""Names for the NumPy array types that signatures use."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Hashes = NDArray[np.uint64]
Ints = NDArray[np.integer[Any]]

_SHORT = 2000


def as_slice(rows: Bools) -> Bools | slice:
    """A mask as a slice if it marks one stretch, since a slice of an array copies nothing."""
    start = int(rows.argmax()) if len(rows) else 0
    stretch = slice(start, start + np.count_nonzero(rows))
    return stretch if rows[stretch].all() else rows


def positions_by(keys: Ints | Floats) -> dict[Any, Ints]:
    """Each distinct key, ascending, with the positions that have it."""
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    edges = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist(), len(keys)]
    return {ordered.item(at): order[at:stop] for at, stop in pairwise(edges) if stop}


def spans(starts: Ints, stops: Ints) -> Ints:
    """The numbers from each start up to its stop, one span after another.

    >>> spans(np.array([5, 9, 0]), np.array([7, 9, 1])).tolist()
    [5, 6, 0]
    """
    sizes = stops - starts
    ends = np.cumsum(sizes)
    return np.asarray(np.repeat(stops - ends, sizes) + np.arange(ends[-1] if len(ends) else 0))


def among(rows: Ints, others: Ints) -> Bools:
    """`np.isin`, without the set-up that is most of its time on short lists."""
    if not len(others):
        return np.zeros(len(rows), bool)
    if len(rows) > _SHORT:
        return np.isin(rows, others)
    known = np.sort(others)
    return np.asarray(known.take(known.searchsorted(rows), mode="clip") == rows)


def repeats(keys: Ints) -> Ints:
    """For each key, how often it has come before.

    >>> repeats(np.array([7, 3, 7, 7])).tolist()
    [0, 0, 1, 2]
    """
    order = np.argsort(keys, kind="stable")
    counts = np.empty(len(keys), int)
    counts[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return counts
