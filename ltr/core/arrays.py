"""Names for the NumPy array types that signatures use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Hashes = NDArray[np.uint64]
Ints = NDArray[np.integer[Any]]


def as_slice(rows: Bools) -> Bools | slice:
    """A mask as a slice if it marks one stretch, since a slice of an array copies nothing."""
    start = int(rows.argmax()) if len(rows) else 0
    stretch = slice(start, start + np.count_nonzero(rows))
    return stretch if rows[stretch].all() else rows


def positions_by(keys: Ints | Floats) -> dict[Any, Ints]:
    """Each distinct key, ascending, with the positions that have it."""
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    starts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]][: len(keys)])
    return dict(zip(ordered[starts].tolist(), np.split(order, starts)[1:], strict=True))
