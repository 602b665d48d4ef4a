"""Score rows with many trees, by looking up which leaves each feature's value rules out.

This is the idea of QuickScorer (Lucchese et al., SIGIR 2015). A row's value of one feature settles
every split on that feature, and so rules out some leaves of each tree. All features together leave
one. That takes three array steps for each feature, however many splits there are, so it suits one
request's short list. It follows splits on categories too. The scores are LightGBM's, bit for bit.
"""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from ltr.core.arrays import Floats
from ltr.rankers.trees import Trees

_MOST_LEAVES = 64
_MOST_MASKS = 1 << 23
_CELLS_AT_ONCE = 1 << 15  # trees × rows, within the cache


class LeafMasks:
    """For each feature, interval of its values and tree: a bit for every leaf in reach."""

    def __init__(self, trees: Trees, edges: dict[int, Floats]) -> None:
        count, splits = trees.feature.shape
        kind, each = np.min_scalar_type(1 << splits), np.arange(count)
        under = np.zeros(trees.value.shape, kind)
        under[:, splits:] = np.ones(1, kind) << np.arange(splits + 1, dtype=kind)
        for at in reversed(range(splits)):
            under[:, at] = under[each, trees.left[:, at]] | under[each, trees.right[:, at]]
        self._every_leaf, self._edges = under[:, 0], edges
        self._masks: dict[int, NDArray[np.unsignedinteger]] = {}
        for feature, ends in edges.items():
            tree, split = np.nonzero(trees.feature == feature)
            left, right = (
                under[tree, side[tree, split], None] for side in (trees.left, trees.right)
            )
            lost = np.where(trees.goes_left(tree, split, np.append(ends, np.nan)), right, left)
            masks = np.full((count, len(ends) + 1), np.iinfo(kind).max, kind)
            np.bitwise_and.at(masks, tree, ~lost)
            self._masks[feature] = np.ascontiguousarray(masks.T)
        self._values = trees.value[:, splits:].ravel()
        self._first_leaves = each[:, None] * (splits + 1)

    @classmethod
    def of(cls, trees: Trees) -> Self | None:
        """None if a tree has more leaves than a number has bits, or the tables would be huge."""
        if trees.feature.shape[1] >= _MOST_LEAVES:
            return None
        edges = {f: trees.edges(f) for f in np.unique(trees.feature).tolist() if f >= 0}
        masks = sum(map(len, edges.values())) * len(trees.value)
        return cls(trees, edges) if masks <= _MOST_MASKS else None

    def score(self, values: NDArray[np.float32]) -> Floats:
        """For each row of features, the sum of its leaves."""
        if len(values) == 1:  # NumPy would add up one column in another order than LightGBM
            return self.score(values[[0, 0]])[:1]
        step = max(_CELLS_AT_ONCE // len(self._every_leaf), 100)
        pieces = (
            np.array_split(values, len(values) // step) if len(values) >= 2 * step else [values]
        )
        return np.concatenate([*map(self._score, pieces)])

    def _score(self, values: NDArray[np.float32]) -> Floats:
        in_reach, columns = np.tile(self._every_leaf, (len(values), 1)), values.T.astype(float)
        for feature, masks in self._masks.items():
            in_reach &= masks.take(self._edges[feature].searchsorted(columns[feature]), axis=0)
        leaves = np.add(np.bitwise_count(in_reach - 1).T, self._first_leaves, order="C")
        return np.asarray(self._values.take(leaves).sum(axis=0))
