"""Every request's candidates, made on demand and handed out in chunks."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from ltr.core.arrays import Bools, Ints
from ltr.core.errors import InputError
from ltr.core.files import StrPath
from ltr.core.tables.files import write_chunks
from ltr.core.tables.results import ResultSheet
from ltr.data.dataset import Dataset
from ltr.data.ids import as_text, rows_of

logger = logging.getLogger(__name__)

_PAIRS_KEPT = 30_000_000
_NONE = np.zeros(0, int)


@dataclass(frozen=True, eq=False)
class CandidateLists:
    """Lists of rows of `dataset.venues`, one for each row of `dataset.requests`."""

    dataset: Dataset
    of: Callable[[int], Ints]
    """A request row's venue rows, ascending."""
    parts: Mapping[str, Callable[[int], Ints]] = field(default_factory=dict)
    """The same for each generator."""
    served: Bools | None = None
    """The requests that are meant to have a list, if not all are."""

    @classmethod
    def merged(
        cls,
        dataset: Dataset,
        parts: Mapping[str, Callable[[int], Ints]],
        kept: Callable[[int, Ints], Ints | slice] = lambda row, venues: slice(None),
    ) -> Self:
        """The union of some generators' lists, at the positions that are `kept` of it."""
        if len(parts) == 1:
            ((name, generate),) = parts.items()

            def alone(row: int) -> tuple[Ints]:
                venues = generate(row)
                return (venues[kept(row, venues)].astype(np.int32),)

            only = _Remembered(alone, len(dataset.requests))
            return cls(dataset, lambda row: only(row)[0], {name: lambda row: only(row)[0]})
        bits = 1 << np.arange(len(parts))
        generators, kind = tuple(parts.values()), np.min_scalar_type(bits.sum())

        def merge(row: int) -> tuple[Ints, Ints]:
            """The venues, and for each a bit for every generator that gave it."""
            lists = [_NONE, *(generate(row) for generate in generators)]
            venues, at = np.unique(np.concatenate(lists), return_inverse=True)
            givers = np.bincount(at, np.repeat(bits, list(map(len, lists[1:]))))
            positions = kept(row, venues)
            return venues[positions].astype(np.int32), givers[positions].astype(kind)

        union = _Remembered(merge, len(dataset.requests))

        def part_of(bit: int) -> Callable[[int], Ints]:
            return lambda row: union(row)[0][union(row)[1] & bit > 0]

        return cls(
            dataset, lambda row: union(row)[0], dict(zip(parts, map(part_of, bits), strict=True))
        )

    @classmethod
    def chosen(cls, lists: Sequence[Self], which: Ints) -> Self:
        """Each request's candidates from one of several lists, or none where `which` is -1."""

        def among(ways: Sequence[Callable[[int], Ints]]) -> Callable[[int], Ints]:
            return lambda row: _NONE if which[row] < 0 else ways[which[row]](row)

        parts = {name: among([each.parts[name] for each in lists]) for name in lists[0].parts}
        return cls(lists[0].dataset, among([each.of for each in lists]), parts, which >= 0)

    def only(self, requests: Bools) -> Self:
        """With empty lists for all other requests."""
        served = requests if self.served is None else requests & self.served
        return self.chosen([self], np.where(served, 0, -1))

    @cached_property
    def sizes(self) -> Ints:
        """The length of each request's list."""
        requests = self.dataset.requests
        sizes = np.array([len(self.of(row)) for row in range(len(requests))], int)
        empty = (sizes == 0) & (True if self.served is None else self.served)
        if empty.any():
            logger.warning(
                "%s of %s requests, such as '%s', have no open venue in reach; "
                "check their place and time, or raise the radius",
                f"{empty.sum():,}",
                f"{len(sizes):,}",
                requests["query_id"].iloc[empty.argmax()],
            )
        return sizes

    @property
    def pairs(self) -> int:
        return int(self.sizes.sum())

    def chunks(
        self, max_pairs: int = 1_000_000, order: Ints | None = None
    ) -> Iterator[tuple[Ints, Ints]]:
        """(request rows, venue rows) of whole requests, ascending. No chunk is empty.

        The requests are dealt out in `order`, or else in their own. Only a request that is longer
        than `max_pairs` by itself gives a longer chunk.
        """
        held: dict[int, Ints] = {}
        size = 0
        for row in range(len(self.dataset.requests)) if order is None else order.tolist():
            venues = self.of(row)
            if size and size + len(venues) > max_pairs:
                yield _joined(held)
                held, size = {}, 0
            held[row] = venues
            size += len(venues)
        if size:
            yield _joined(held)

    def frame(self) -> pd.DataFrame:
        """The candidates table: `query_id, doc_id`."""
        return pa.concat_tables(self._tables()).to_pandas()

    def save(self, path: StrPath) -> None:
        """Stream the candidates table to a file."""
        if not self.pairs:
            raise InputError(
                f"no request of {self.dataset.name} has a venue in reach; add venues with "
                "coordinates or a city, raise --radius-km, or pull some with --source"
            )
        write_chunks(path, self._tables())

    def summary(self) -> dict[str, Any]:
        """The lists' sizes."""
        return {
            "requests": len(self.sizes),
            "candidates": self.pairs,
            "fewest": int(self.sizes.min(initial=self.pairs)),
            "most": int(self.sizes.max(initial=0)),
        }

    def recalls(self, qrels: pd.DataFrame) -> ResultSheet:
        """For each generator and then for all, the mean share of relevant venues that it finds."""
        relevant = qrels[qrels["relevance"] > 0]
        requests = rows_of(relevant["query_id"], self.dataset.requests["query_id"])
        # A relevant venue that the collection lacks is a miss like any other.
        totals = np.bincount(requests[requests >= 0])
        answers, ways = paired_rows(self.dataset, relevant), {**self.parts, "all": self.of}
        sums = np.zeros((len(ways), 3))
        for row in np.flatnonzero(totals).tolist():
            lists = [way(row) for way in ways.values()]
            found = np.array([(answers.get(row, _NONE)[:, None] == v).any(axis=1) for v in lists])
            alone = found & (found[:-1].sum(axis=0) == 1)
            sums += np.c_[list(map(len, lists)), found.sum(axis=1), alone.sum(axis=1)] / [
                1,
                totals[row],
                totals[row],
            ]
        rows = [
            {"generator": name, "venues": size, "recall": recall}
            | ({} if name == "all" else {"by it alone": alone})
            for name, (size, recall, alone) in zip(
                ways, (sums / (int(np.count_nonzero(totals)) or 1)).tolist(), strict=True
            )
        ]
        return recall_sheet(rows if totals.any() else [])

    def _tables(self) -> Iterator[pa.Table]:
        queries = as_text(self.dataset.requests["query_id"])
        docs = as_text(self.dataset.venues["venue_id"])
        for requests, venues in self.chunks() if self.pairs else [(_NONE, _NONE)]:
            yield pa.table({"query_id": queries.take(requests), "doc_id": docs.take(venues)})


class _Remembered:
    """A cache of each request's list, as lists are first counted and then read. It has a limit."""

    def __init__(self, make: Callable[[int], tuple[Ints, ...]], requests: int) -> None:
        self._make: Callable[[int], tuple[Ints, ...]] = make
        self._requests, self._room = requests, _PAIRS_KEPT
        self._kept: dict[int, tuple[Ints, ...]] = {}

    def __call__(self, row: int) -> tuple[Ints, ...]:
        if (found := self._kept.get(row)) is None:
            found = self._make(row)
            if self._room > 0:
                self._kept[row] = found
                self._room -= len(found[0])
            if len(self._kept) == self._requests:
                self._make = self._kept.__getitem__  # which lets go of the generators' indexes
        return found


def recall_sheet(rows: Sequence[Mapping[str, Any]]) -> ResultSheet:
    """The rows of `CandidateLists.recalls`, as people read them."""
    formats = {"venues": ".0f", "recall": ".1%", "by it alone": ".1%"}
    note = (
        "Recall: the share of a request's relevant venues that a generator finds. By it alone: "
        "the share that no other generator finds."
    )
    return ResultSheet("Recall of the candidates", rows, [note], formats)


def _joined(held: dict[int, Ints]) -> tuple[Ints, Ints]:
    rows = sorted(held)
    lists = [held[row] for row in rows]
    return np.repeat(rows, list(map(len, lists))), np.concatenate(lists, dtype=int)


def rows_by_key(keys: Ints, rows: Ints) -> dict[int, Ints]:
    """Each key's distinct rows, ascending. A pair with a -1 on either side is left out."""
    known = (keys >= 0) & (rows >= 0)
    pairs = np.sort(pd.unique(keys[known].astype(np.int64) << 32 | rows[known]))
    distinct, starts = np.unique(pairs >> 32, return_index=True)
    return dict(zip(distinct.tolist(), np.split(pairs & 0xFFFFFFFF, starts)[1:], strict=True))


def paired_rows(dataset: Dataset, pairs: pd.DataFrame) -> dict[int, Ints]:
    """The venue rows of each request row in a table of `query_id, doc_id`."""
    requests = rows_of(pairs["query_id"], dataset.requests["query_id"])
    return rows_by_key(requests, rows_of(pairs["doc_id"], dataset.venues["venue_id"]))
