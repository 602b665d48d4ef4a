"""Look ids up among other ids. pandas would first make a Python object of each of the others."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.arrays import Bools, Ints


def rows_of(ids: pd.Series | pd.Index, among: pd.Series | pd.Index) -> Ints:
    """The first row of each id among others, or -1."""
    if isinstance(ids.dtype, pd.CategoricalDtype) and len(ids.dtype.categories) < len(ids):
        rows = np.append(rows_of(ids.dtype.categories, among), np.int32(-1))
        return np.asarray(rows[ids.array.codes])
    return np.asarray(pc.index_in(as_text(ids), as_text(among)).fill_null(-1))


def is_in(ids: pd.Series | pd.Index, among: pd.Series | pd.Index) -> Bools:
    """Whether each id is among others."""
    return rows_of(ids, among) >= 0


def as_text(ids: pd.Series | pd.Index) -> pa.Array:
    """Ids of any pandas type, as Arrow's strings."""
    return pa.array(ids, from_pandas=True).cast(pa.large_string())


class PairRows:
    """Finds pairs of a request and a venue in a table of `query_id, doc_id`.

    >>> pairs = pd.DataFrame({"query_id": ["q"], "doc_id": ["b"]})
    >>> rows = PairRows(pairs, pd.Index(["q"]), pd.Index(["a", "b"]))
    >>> rows.of(np.array([0, 0]), np.array([0, 1]))
    array([-1,  0])
    """

    def __init__(
        self, pairs: pd.DataFrame, query_ids: pd.Series | pd.Index, doc_ids: pd.Series | pd.Index
    ) -> None:
        self._width = len(doc_ids)
        request = rows_of(pairs["query_id"], query_ids).astype(np.int64)
        venue = rows_of(pairs["doc_id"], doc_ids)
        keys = np.where((request < 0) | (venue < 0), -1, request * self._width + venue)
        order = np.argsort(keys, kind="stable")
        # One more key, beyond all, so that every search ends at some row.
        self._keys, self._rows = (
            np.append(keys[order], np.iinfo(np.int64).max),
            np.append(order, -1),
        )

    def of(self, request: Ints, venue: Ints) -> Ints:
        """The table's row for each pair of places in the two lists of ids, or -1."""
        keys = request.astype(np.int64) * self._width + venue
        at = np.searchsorted(self._keys, keys)
        return np.where(self._keys[at] == keys, self._rows[at], -1)
