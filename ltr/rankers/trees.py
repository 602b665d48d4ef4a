"""LightGBM's trees as arrays, read from its text, so that many rows go through a split at once.

LightGBM walks one row at a time and mispredicts a branch at most nodes. This gives its scores bit
for bit several times sooner, and a saved model ranks without the second that importing it takes.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ltr.core.arrays import Bools, Floats, Ints

_ROWS_AT_ONCE, _CELLS_AT_ONCE = 1 << 15, 1 << 19  # trees × rows: long steps, within the cache
_NODES_AT_ONCE = 1 << 25
_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8  # in a decision_type
_ZERO = np.float32(1e-35)  # LightGBM takes anything this small for 0
_TRANSFORMED = re.compile(
    r"^(objective=(?!(lambdarank|rank_xendcg|regression)$)|average_output|is_linear=1)",
    re.M,
)


def is_plain_sum(text: str) -> bool:
    """Whether a model only adds up a leaf of each tree. Some settings make it do more."""
    return not _TRANSFORMED.search(text)


def joined_text(models: Sequence[str]) -> str:
    """LightGBM's text of one model with the trees of all these, which have the same features."""
    if len(models) == 1:
        return models[0]
    pieces = [text.partition("end of trees")[0].split("\nTree=") for text in models]
    trees = [block.partition("\n")[2].rstrip() for each in pieces for block in each[1:]]
    head = re.sub(r"^tree_sizes=.*\n", "", pieces[0][0], flags=re.M)
    body = "".join(f"\nTree={at}\n{tree}\n\n" for at, tree in enumerate(trees))
    return f"{head}{body}\nend of trees\n\n{models[0][models[0].index('parameters:') :]}"


def _category_sets(tree: dict[str, str]) -> list[int]:
    """A tree's sets of categories, each as the bits of one number."""
    words = np.array(tree["cat_threshold"].split(), "<u4")
    spans = pairwise(map(int, tree["cat_boundaries"].split()))
    return [int.from_bytes(words[start:stop].tobytes(), "little") for start, stop in spans]


@dataclass(frozen=True, eq=False)
class Trees:
    """A row for each tree. Its nodes are numbered with the splits first, and then the leaves.

    A split comes before its children. A small tree is padded with nodes that nothing reaches.
    """

    feature: Ints
    """Of each split, or -1."""
    threshold: Floats
    decision: Ints
    gain: Floats
    left: Ints
    right: Ints
    value: Floats
    """Of each node."""
    categories: NDArray[np.object_]
    """Of each split, a whole number with a bit for every category that goes left."""

    @classmethod
    def parse(cls, text: str) -> Self:
        blocks = text.partition("end of trees")[0].split("\nTree=")[1:]
        trees = [dict(re.findall(r"^(\w+)=(.*)", block, re.M)) for block in blocks]
        splits = max(1, max(int(tree["num_leaves"]) for tree in trees) - 1)

        def column(name: str, padding: float, width: int = splits) -> NDArray[Any]:
            rows = (tree[name].split() for tree in trees)
            return np.array([row + [padding] * (width - len(row)) for row in rows], type(padding))

        children = column("left_child", -1), column("right_child", -1)
        if any(((side >= 0) & (side <= np.arange(splits))).any() for side in children):
            raise ValueError("a split of its trees leads back")
        left, right = (np.where(side < 0, splits + ~side, side) for side in children)
        threshold, decision = column("threshold", 0.0), column("decision_type", 0)
        categories = np.zeros(threshold.shape, object)
        for tree in np.flatnonzero((decision & _CATEGORICAL).any(axis=1)):
            sets, at = _category_sets(trees[tree]), np.flatnonzero(decision[tree] & _CATEGORICAL)
            categories[tree, at] = [sets[int(number)] for number in threshold[tree, at]]
        return cls(
            column("split_feature", -1),
            threshold,
            decision,
            column("split_gain", 0.0),
            left,
            right,
            np.c_[column("internal_value", 0.0), column("leaf_value", 0.0, splits + 1)],
            categories,
        )

    @cached_property
    def has_categories(self) -> bool:
        """Whether a split goes by a set of values, which `score` cannot follow."""
        return bool((self.decision & _CATEGORICAL).any())

    def edges(self, feature: int) -> Floats:
        """The upper ends of the intervals within which a feature's values all go the same ways."""
        own = self.feature == feature
        if (self.decision[own] & _CATEGORICAL).any():  # a code is a value without its fraction
            codes = np.arange(max(self.categories[own]).bit_length())
            return np.array([-1, *np.nextafter(codes + 1.0, 0), np.inf])
        zero = float(_ZERO)
        return np.unique([*self.threshold[own], np.nextafter(-zero, -1), zero, np.inf])

    def goes_left(self, tree: Ints, split: Ints, values: Floats) -> Bools:
        """Splits × values: LightGBM's decision, at some splits on one feature."""
        decision, is_nan = self.decision[tree, split, None], np.isnan(values)
        if (decision & _CATEGORICAL).any():
            known = np.isfinite(values) & (values > -1)
            codes = np.where(known, values, 0).astype(int).astype(object)
            return np.asarray(known & (self.categories[tree, split, None] >> codes & 1 > 0))
        values = np.where(is_nan | (np.abs(values) <= float(_ZERO)), 0, values)
        missing = (decision & _NAN_IS_MISSING > 0) & is_nan
        missing |= (decision & _ZERO_IS_MISSING > 0) & (values == 0)
        below = values <= self.threshold[tree, split, None]
        return np.asarray(np.where(missing, decision & _DEFAULT_LEFT > 0, below))

    def take(self, trees: Bools) -> Self:
        return type(self)(*(getattr(self, field.name)[trees] for field in fields(self)))

    def gains(self, features: int) -> Floats:
        """How much the splits on each feature improved the objective."""
        real = self.feature >= 0
        return np.bincount(self.feature[real], self.gain[real], features).astype(float)

    def score(self, values: NDArray[np.float32]) -> Floats:
        """For each row of features, the sum of its leaves."""
        scores = np.zeros(len(values))
        for rows, trees, leaves in self._leaves(values):
            total = scores[rows]
            for value, leaf in zip(self.value[trees], leaves, strict=True):
                total += value.take(leaf, mode="clip")  # which checks no bounds, so is quicker
        return scores

    def contributions(self, values: NDArray[np.float32]) -> Floats:
        """Rows × features, after Saabas: a split's feature gets the change in value across it.

        The parts add up to the score as SHAP values do, at the cost of a mere prediction. They give
        the splits near the leaves more credit than SHAP does.
        """
        parts, (count, nodes) = np.zeros(values.shape), self.value.shape
        for rows, trees, leaves in self._leaves(values):
            at = (leaves.T + nodes * np.arange(count)[trees]).ravel()
            reached = np.ones(len(at)), at, np.arange(0, len(at) + 1, len(leaves))
            found = sparse.csr_array(reached, (leaves.shape[1], count * nodes)) @ self._paths
            parts[rows, : found.shape[1]] += found.toarray()
        return parts

    @cached_property
    def _paths(self) -> sparse.csr_array:
        """For each node of each tree, each feature's part of its value."""
        paths = np.zeros((*self.value.shape, self.feature.max() + 1))
        for split, feature in enumerate(self.feature.T):
            tree = np.flatnonzero(feature >= 0)
            for child in (self.left[tree, split], self.right[tree, split]):
                paths[tree, child] = paths[tree, split]
                change = self.value[tree, child] - self.value[tree, split]
                paths[tree, child, feature[tree]] += change
        return sparse.csr_array(paths.reshape(self.value.size, -1))

    def _leaves(self, values: NDArray[np.float32]) -> Iterator[tuple[slice, slice, Ints]]:
        """Some rows and trees at a time, and the node at which each row ends in each tree."""
        feature, stand_in, zero = self._tests[0]
        for start in range(0, len(values), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            columns = values[rows].T[feature]
            missing = np.isnan(columns)
            missing[zero] |= np.abs(columns[zero]) <= _ZERO
            for at in np.flatnonzero(missing.any(axis=1)):
                columns[at, missing[at]] = stand_in[at]
            cells = min(_CELLS_AT_ONCE, _NODES_AT_ONCE // self.feature.shape[1])
            step = max(cells // columns.shape[1], 1)
            for first in range(0, len(self.value), step):
                trees = slice(first, first + step)
                yield rows, trees, self._ends(columns, trees)

    def _ends(self, columns: Floats, trees: slice) -> Ints:
        """From the last split to the root: where each row would end if it came to that node."""
        column, bound = self._tests[1][trees], self._tests[2][trees]
        count, splits = column.shape
        # There is a row for each leaf number, and then one for each split of each tree.
        leaves, own = splits + 1, np.arange(count)[:, None]
        ends = np.empty((leaves + splits * count, columns.shape[1]), np.min_scalar_type(2 * splits))
        ends[:leaves] = splits + np.arange(leaves)[:, None]
        of_split = ends[leaves:].reshape(splits, count, -1)
        left, right = (
            np.where(side < splits, leaves + side * count + own, side - splits)
            for side in (self.left[trees], self.right[trees])
        )
        for at in reversed(range(splits)):
            yes, no = ends.take(left[:, at], axis=0), ends.take(right[:, at], axis=0)
            yes ^= no  # these three steps choose as np.where does, without its branches
            yes *= (columns.take(column[:, at], axis=0) <= bound[:, at, None]).view(np.uint8)
            np.bitwise_xor(yes, no, out=of_split[at])
        return np.asarray(of_split[0])

    @cached_property
    def _tests(self) -> tuple[tuple[Ints, Floats, Ints], Ints, Floats]:
        """The columns that the splits compare, and each split's column and float32 bound.

        A column is a feature, the number that stands in where it is missing, and whether 0 is.
        """
        has_default = self.decision & (_ZERO_IS_MISSING | _NAN_IS_MISSING) > 0
        goes_left = np.where(has_default, self.decision & _DEFAULT_LEFT > 0, self.threshold >= 0)
        zero = self.decision & _ZERO_IS_MISSING > 0
        feature = np.where(self.feature < 0, self.feature.max(), self.feature)
        kinds, column = np.unique(4 * feature + 2 * goes_left + zero, return_inverse=True)
        largest = np.finfo(np.float32).max
        bound = self.threshold.clip(-largest, largest).astype(np.float32)
        too_high = (bound > self.threshold) | (bound == -_ZERO)
        np.nextafter(bound, np.float32(-np.inf), out=bound, where=too_high)
        stand_in = np.where(kinds & 2, -np.inf, np.inf).astype(np.float32)
        return (kinds // 4, stand_in, np.flatnonzero(kinds & 1)), column.reshape(bound.shape), bound
