"""Documents with a score or a grade for a query: the form that runs and qrels share in memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa

from ltr.core.arrays import Floats, Hashes, Ints
from ltr.core.ordering import order, ranks
from ltr.core.tables.ids import find_damaged
from ltr.core.tables.kernels import cast, compute
from ltr.trec.columns import TEXT, bytes_of, encoded, fingerprints, take, to_arrow, to_numpy, whole
from ltr.trec.problems import Problems, quoted

_TIES_AT_ONCE = 1 << 16
_TIE_ORDER = [("tie", "ascending"), ("doc", "descending")]


def _no_line(row: int) -> None:
    return None


@dataclass(frozen=True)
class ScoredDocs:
    """Row i gives `docs[i]` the score or grade `values[i]` for `query_ids[queries[i]]`."""

    query_ids: pa.Array
    queries: Ints
    docs: pa.Array
    values: Floats
    line_of: Callable[[int], int | None] = _no_line

    @classmethod
    def of(
        cls,
        query_ids: pa.Array,
        doc_ids: pa.Array,
        values: Floats,
        line_of: Callable[[int], int | None] = _no_line,
    ) -> Self:
        """From a query id, a document id and a value for each row."""
        return cls(*encoded(query_ids), whole(cast(doc_ids, TEXT)), values, line_of)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def doc_prints(self) -> Hashes:
        """A fingerprint of each row's document, by which most comparisons of ids are spared."""
        return fingerprints(self.docs)

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            queries=self.queries[rows],
            docs=take(self.docs, rows),
            values=self.values[rows],
            line_of=_no_line,
        )

    def describe(self, row: int) -> str:
        """A row's ids, for a message."""
        query = self.query_ids[self.queries[row]]
        return f"document {quoted(self.docs[row])} of query {quoted(query)}"

    def also_at(self, row: int) -> str:
        """Where the other half of a repeat is, for a message."""
        line = self.line_of(row)
        return f" (first on line {line})" if line else ""

    def repeats(self) -> tuple[Ints, Ints]:
        """Each row that has an earlier row's ids, in order, and that earlier row."""
        # Sorting numbers is several times quicker than a hash table of all the ids.
        prints = self.doc_prints + self.queries.astype(np.uint64)
        ascending = np.sort(prints)
        shared = ascending[1:][ascending[1:] == ascending[:-1]]
        rows = np.flatnonzero(np.isin(prints, shared))
        distinct, docs = encoded(take(self.docs, rows))
        keys = self.queries[rows].astype(np.int64) * len(distinct) + docs
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        earlier = rows[first[inverse]]
        return rows[earlier != rows], earlier[earlier != rows]

    def check_ids(self, problems: Problems) -> None:
        """Refuse ids that a spreadsheet has rounded or replaced."""
        if found := find_damaged(self.query_ids):
            row = int(np.argmax(self.queries == found[0]))
            problems.add(self.line_of(row), f"the query {found[1]}")
        # Few ids have a `#` or a `+`, and one look at their bytes spares millions of matches.
        if bytes_of(self.docs).min(initial=255) <= ord("+") and (found := find_damaged(self.docs)):
            problems.add(self.line_of(found[0]), f"the document {found[1]}")

    def check_unique(self, problems: Problems) -> None:
        """A ranking may hold a document only once."""
        rows, earlier = self.repeats()

        def message(row: int) -> str:
            first = self.also_at(earlier[np.searchsorted(rows, row)])
            return f"{self.describe(row)} appears twice{first}; keep one"

        problems.add_rows(rows, self.line_of, message)

    def ranking(self, depth: int | None = None) -> tuple[Ints, Ints]:
        """Rows in trec_eval's order, query by query and down to `depth`, and their ranks."""
        if depth is None or len(self) <= 2 * depth * len(self.query_ids):
            rows = order(self.queries, self.values, self._descending_ids)
        else:
            rows = self._contenders(depth)
            top = self.take(rows)
            rows = rows[order(top.queries, top.values, top._descending_ids)]
        rank = ranks(self.queries[rows])
        return (rows, rank) if depth is None else (rows[rank <= depth], rank[rank <= depth])

    def tied_queries(self) -> list[str]:
        """The queries in which two documents have one score, as trec_eval compares them."""
        rows = order(self.queries, self.values, np.zeros_like)
        queries, scores = self.queries[rows], self._singles()[rows]
        tied = queries[1:][(queries[1:] == queries[:-1]) & (scores[1:] == scores[:-1])]
        return list(take(self.query_ids, np.flatnonzero(np.bincount(tied))).to_pylist())

    def _singles(self) -> Floats:
        with np.errstate(over="ignore"):
            return self.values.astype(np.float32)

    def _descending_ids(self, rows: Ints) -> Ints:
        """The tie-break. The rows come tie by tie, so only each tie's own ids are compared."""
        queries, scores = self.queries[rows], self._singles()[rows]
        ties = np.r_[False, (queries[1:] != queries[:-1]) | (scores[1:] != scores[:-1])].cumsum()
        keys = np.empty(len(rows), np.int32)
        edges = np.searchsorted(ties, ties[::_TIES_AT_ONCE]).tolist()
        for start, stop in pairwise([*edges, len(rows)]):
            columns = [to_arrow(ties[start:stop]), take(self.docs, rows[start:stop])]
            table = pa.Table.from_arrays(columns, ["tie", "doc"])
            places = compute("sort_indices", table, sort_keys=_TIE_ORDER)
            keys[start:stop][to_numpy(places)] = np.arange(stop - start)
        return keys

    def _contenders(self, depth: int) -> Ints:
        """The rows that can reach `depth`, so that ties further down are never compared."""
        rows = order(self.queries, self.values, np.zeros_like)
        sizes = np.bincount(self.queries)
        last = rows[np.cumsum(sizes) - sizes + np.minimum(sizes, depth) - 1]
        scores = self._singles()
        return np.flatnonzero(scores >= scores[last][self.queries])

    def to_table(self, value_name: str) -> pa.Table:
        ids = [take(self.query_ids, self.queries), self.docs]
        columns = [*(column.cast(pa.string()) for column in ids), to_arrow(self.values)]
        return pa.Table.from_arrays(columns, ["query_id", "doc_id", value_name])
