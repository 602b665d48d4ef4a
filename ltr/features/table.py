"""Feature values for request × venue pairs, as the arrays that rankers work on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltr.core.arrays import Bools, Floats, Hashes, Ints
from ltr.core.errors import InputError
from ltr.core.ordering import hash_ids, hash_pairs
from ltr.features.packed import PackedValues

MOST_INDICATORS = 32
"""Of one feature. Its rarer categories count alike, except to trees."""


class _Values:
    """A field that is given an array or packed values, and is read as an array."""

    def __set__(self, table: "FeatureTable", values: NDArray[np.float32] | PackedValues) -> None:
        vars(table)["values"] = values

    def __get__(self, table: "FeatureTable | None", owner: type) -> NDArray[np.float32]:
        if table is None:
            raise AttributeError  # which tells `dataclass` that the field has no default
        stored = table._stored
        return stored.unpacked() if isinstance(stored, PackedValues) else stored


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """A row for each pair, ordered by request. `query` and `doc` index the two lists of ids."""

    query_ids: pd.Index
    doc_ids: pd.Index
    query: Ints
    doc: Ints
    names: tuple[str, ...]
    values: _Values = _Values()
    """Rows × features. Each feature's values lie together, since most work goes by feature.

    A very large table is packed until this is read, so `take` the rows that you need first.
    """
    _hashed: dict[tuple[str, int], Hashes] = field(default_factory=dict, repr=False)
    """Shared with every part of this table, as a study fits hundreds of them."""
    categories: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The labels of the features whose values are codes 0, 1, 2, …, the commonest label first."""

    @classmethod
    def joined(cls, parts: Sequence["FeatureTable"]) -> "FeatureTable":
        """Chunks of whole requests, put together in the requests' order."""
        query, doc, values = map(
            np.concatenate, zip(*((p.query, p.doc, p.values) for p in parts), strict=True)
        )
        table = replace(parts[0], query=query, doc=doc, values=values)
        return table.take(np.argsort(query, kind="stable"))

    def __len__(self) -> int:
        return len(self.query)

    @property
    def _stored(self) -> NDArray[np.float32] | PackedValues:
        stored: NDArray[np.float32] | PackedValues = vars(self)["values"]
        return stored

    def ids(self, rows: Ints | slice = slice(None)) -> dict[str, pd.Categorical]:
        """The `query_id` and `doc_id` columns."""
        return {
            "query_id": pd.Categorical.from_codes(self.query[rows], self.query_ids, validate=False),
            "doc_id": pd.Categorical.from_codes(self.doc[rows], self.doc_ids, validate=False),
        }

    def to_frame(self) -> pd.DataFrame:
        ids = {"query_id": self.query_ids[self.query], "doc_id": self.doc_ids[self.doc]}
        return pd.DataFrame(ids | dict(zip(self.names, self.values.T, strict=True)))

    def take(self, rows: Ints | Bools | slice) -> "FeatureTable":
        if not isinstance(rows, slice) and rows.dtype == bool:
            rows = np.flatnonzero(rows)
        values = self._stored
        if isinstance(values, PackedValues):
            values = values.take(cast("Ints | slice", rows))
        elif isinstance(rows, slice):
            values = values[rows]
        else:
            values = np.empty((len(rows), len(self.names)), values.dtype, order="F")
            for column, taken in zip(self.values.T, values.T, strict=True):
                taken[:] = column[rows]
        return replace(self, query=self.query[rows], doc=self.doc[rows], values=values)

    def copy(self) -> "FeatureTable":
        """With values of its own, which can be written to."""
        return replace(self, values=self.values.copy(order="F"))

    def select(self, names: Sequence[str]) -> "FeatureTable":
        """These features, in this order. Columns always go by name."""
        if tuple(names) == self.names:
            return self
        position = {name: at for at, name in enumerate(self.names)}
        if lacking := [name for name in names if name not in position]:
            raise InputError(f"this data lacks the features {', '.join(lacking)}")
        stored, columns = self._stored, [position[name] for name in names]
        values = stored.select(columns) if isinstance(stored, PackedValues) else stored.T[columns].T
        return replace(self, names=tuple(names), values=values)

    @property
    def categorical(self) -> list[int]:
        """The positions in `names` of the features that hold codes of categories."""
        return [at for at, name in enumerate(self.names) if name in self.categories]

    def indicators(self) -> list[tuple[int, int]]:
        """The feature and code of each category that gets a 0-or-1 column in a one-hot encoding."""
        counts = {at: len(self.categories[self.names[at]]) for at in self.categorical}
        return [(at, code) for at in counts for code in range(min(counts[at], MOST_INDICATORS))]

    def one_hot(self) -> tuple["FeatureTable", Ints]:
        """This table for a learner that takes only numbers, and the feature behind each column.

        The numbers come first. Then a column such as `cuisine=thai` stands for each common
        category.
        """
        numbers = [at for at, name in enumerate(self.names) if name not in self.categories]
        if not (levels := self.indicators()):
            return self, np.array(numbers, int)
        names = [self.names[at] for at in numbers]
        names += [
            f"{self.names[at]}={self.categories[self.names[at]][code]}" for at, code in levels
        ]
        sources, codes = np.array(levels).T
        values = np.vstack([self.values.T[numbers], self.values.T[sources] == codes[:, None]]).T
        table = replace(self, names=tuple(names), values=values, categories={})
        return table, np.r_[numbers, sources].astype(int)

    def column(self, name: str) -> Floats:
        if name in self.names and not isinstance(self._stored, PackedValues):
            return self.values[:, self.names.index(name)]
        return self.select([name]).values[:, 0]  # which says what is lacking, if that is so

    def sizes(self) -> Ints:
        """The number of rows of each request that has any."""
        return self._sizes

    @cached_property
    def _sizes(self) -> Ints:
        return np.diff(np.flatnonzero(np.diff(self.query, prepend=-1)), append=len(self))

    def blocks(self, rows: int) -> list[slice]:
        """The table in stretches of whole requests, each of about this many rows."""
        starts = np.cumsum(self.sizes()) - self.sizes()
        edges = starts[np.unique(starts // rows, return_index=True)[1]].tolist()
        return [slice(start, stop) for start, stop in pairwise([*edges, len(self)])]

    def request_means(self, values: Floats) -> Floats:
        """For each row, the mean of the known `values` in its request; 0 if none is known."""
        sizes, known = self.sizes(), ~np.isnan(values)
        starts = np.cumsum(sizes) - sizes
        totals = np.add.reduceat(np.where(known, values, 0), starts, dtype=float)
        counts = np.add.reduceat(known, starts, dtype=float)
        return np.repeat(totals / np.maximum(counts, 1), sizes, axis=0)

    def hashes(self, seed: int, rows: Ints | slice = slice(None)) -> Hashes:
        """A seeded hash of each row's ids, which tells nothing of its label."""

        def hashed(side: str, ids: pd.Index, codes: Ints) -> Hashes:
            if (side, seed) not in self._hashed and 4 * len(codes) < len(ids):
                at, distinct = pd.factorize(codes)
                return np.asarray(hash_ids(ids[distinct].tolist(), seed)[at])
            if (side, seed) not in self._hashed:
                self._hashed[side, seed] = hash_ids(ids.tolist(), seed)
            return self._hashed[side, seed][codes]

        queries = hashed("query", self.query_ids, self.query[rows])
        return hash_pairs(queries, hashed("doc", self.doc_ids, self.doc[rows]))
