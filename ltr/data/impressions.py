"""A log of impressions, read into a dataset's tables.

A flat log repeats each request's and each venue's columns on every row. They are told by being
constant, and move to `requests` and `venues`. The other columns describe the pairs, and go to
`candidates`, except those that `outcome_columns` finds, which stay in `impressions` alone.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.arrays import Bools, Ints
from ltr.core.errors import InputError
from ltr.core.ordering import ranks
from ltr.core.tables import schema
from ltr.core.tables.conform import AS_GIVEN, conform
from ltr.core.tables.files import as_located
from ltr.core.tables.inputs import TableSource
from ltr.core.tables.schema import IMPRESSIONS, Column, Declaration, Schema, plain_name
from ltr.data.contracts import as_frame, read_part
from ltr.data.outcome_columns import OutcomeTests

OUTCOMES = ("position", "click", "booking")
ANONYMOUS = "anonymous "
"""With the request's id, the `user_id` of an unknown person, who must pass for nobody else."""
_OF_REQUEST = ("user_id", "time", "shuffled")
_MOST_REPEATS = 0.05
"""With a larger share of its positions taken twice, a request's id must stand for several lists."""


def _beside_log(contract: Schema, own: tuple[str, ...], shared: tuple[str, ...]) -> Schema:
    """A table beside a log. Few columns have a fixed meaning: the rest keep the user's names."""
    key, *others = (c for name in own for c in IMPRESSIONS.columns if c.name == name)
    others += [replace(c, required=False) for c in contract.columns if c.name in shared]
    return replace(
        contract, columns=(replace(key, loose=(*key.loose, "id")), *others), extras="any"
    )


BESIDE_LOG = {
    "venues": _beside_log(schema.VENUES, ("venue_id",), ("name", "description", "lat", "lon")),
    "requests": _beside_log(schema.REQUESTS, ("query_id", *_OF_REQUEST), ("lat", "lon", "query")),
}


class _Ids(NamedTuple):
    """A column of ids, as numbers."""

    code: Ints
    distinct: pa.Array
    first: Ints
    """The first row of each."""

    @classmethod
    def of(cls, ids: pa.ChunkedArray) -> "_Ids":
        encoded = ids.combine_chunks().dictionary_encode()
        code = encoded.indices.to_numpy()  # these count up in order of first appearance
        first = np.flatnonzero(np.diff(np.maximum.accumulate(code), prepend=-1))
        return cls(code, encoded.dictionary, first)

    def differing(self, column: pa.ChunkedArray, rows: int | None = None) -> int | None:
        """The first row, of so many, whose value is not that of its id's first row."""
        if pa.types.is_dictionary(column.type):
            column = pa.chunked_array([column.combine_chunks().indices])
        own, firsts = column[:rows], column.take(self.first[self.code[:rows]])
        same = pc.coalesce(pc.equal(own, firsts), pc.equal(own.is_null(), firsts.is_null()))
        row: int = pc.index(same, False).as_py()
        return None if row < 0 else row

    def fix(self, column: pa.ChunkedArray) -> bool:
        """Whether each id has one value. Most columns show otherwise within the first rows."""
        return self.differing(column, 10_000) is None and self.differing(column) is None


class Log:
    """A log with its venues and requests, between their reading and the dataset's frames.

    `tables` and `origins` join those of the other tables for the checks that all of them get.
    Then `finish` adds the log's frames.
    """

    def __init__(self, sources: Mapping[str, TableSource], declared: Mapping[str, Declaration]):
        self._notes: list[str] = []
        self._declared = declared
        contract = replace(IMPRESSIONS, declared=declared["impressions"])
        rows, origin = as_located(sources["impressions"], contract)
        if not len(rows):
            raise InputError("has no rows; fill it in, or leave it out", origin.path)
        rows = rows.select([f.name for f in rows.schema if not pa.types.is_nested(f.type)])
        self.origins = {"impressions": origin}
        self._take(rows)
        self._tests = self._read_outcomes()
        self._pair_columns: list[str] = []
        self._aside: dict[str, list[str]] = defaultdict(list)
        self.tables = {"impressions": self._rows.select(["query_id", "venue_id"])}
        self.tables["requests"] = self._requests_table(sources.get("requests"))
        self.tables["venues"] = self._described("venues", self._venue, sources.get("venues"))

    @property
    def declaration(self) -> Declaration:
        """What was declared of the log, with the names that were found for its columns."""
        given = (self.origins[table].headers for table in ("requests", "impressions"))
        found = {name: (header,) for headers in given for name, header in headers.items()}
        return replace(self._declared["impressions"], columns=found)

    def _take(self, rows: pa.Table, kept: Ints | None = None) -> None:
        if kept is not None:
            rows = rows.take(kept)
            self.origins["impressions"] = self.origins["impressions"].keeping(pa.array(kept))
        self._rows = rows
        self._request, self._venue = _Ids.of(rows["query_id"]), _Ids.of(rows["venue_id"])

    def _read_outcomes(self) -> OutcomeTests | None:
        """Bring the positions, clicks and bookings to their plain form, one row for each pair."""
        rows, origin, declared = self._rows, self.origins["impressions"], self._declared
        if declared["impressions"].columns.get("position") == ():
            order = np.argsort(self._request.code, kind="stable")
            places = ranks(self._request.code[order])[np.argsort(order)]
            rows = self._rows = rows.append_column("position", pa.array(places))
        has = [n in rows.column_names and rows[n].null_count < len(rows) for n in OUTCOMES]
        if not any(has):  # lists to rank
            self._rows = rows.drop_columns([n for n in OUTCOMES if n in rows.column_names])
            self._merge_repeats(np.zeros(len(rows), int))
            return None
        if not (has[0] and any(has[1:])):
            raise origin.header_error(
                lacking_outcomes([*compress(OUTCOMES, has)], declared["impressions"])
            )
        if unshown := rows["position"].null_count:
            if (clicked := _acted(rows) & np.asarray(rows["position"].is_null())).any():
                raise origin.error(int(clicked.argmax()), "has a click but no position; fill it in")
            self._take(rows, np.flatnonzero(rows["position"].is_valid()))
            self._notes.append(f"Rows without a position were not shown, and go: {unshown:,}.")
        rows = self._rows
        position = rows["position"].to_numpy().astype(np.int32)
        position += position.min(initial=1) == 0
        plain = {"position": position, "click": _acted(rows), "booking": _flag(rows, "booking")}
        self._rows = pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | plain)
        self._merge_repeats(position)
        outcomes = (self._rows[name].to_numpy() for name in OUTCOMES)
        return OutcomeTests(self._request.code, self._venue.code, *outcomes)

    def _merge_repeats(self, position: Ints) -> None:
        """A venue that is twice in a list counts at its first place, with the outcomes of both."""
        rows, request = self._rows, self._request.code.astype(np.int64)
        pair = request * len(self._venue.distinct) + self._venue.code
        if not np.diff(np.sort(pair)).all():
            order = np.lexsort((position, pair))
            starts = np.flatnonzero(np.diff(pair[order], prepend=-1))
            for name in (name for name in OUTCOMES[1:] if name in rows.column_names):
                merged = rows[name].to_numpy().copy()
                merged[order[starts]] = np.logical_or.reduceat(merged[order], starts)
                rows = rows.set_column(rows.column_names.index(name), name, pa.array(merged))
            self._notes.append(
                f"Rows that repeat a venue in its list are merged: {len(pair) - len(starts):,}."
            )
            self._take(rows, kept := np.sort(order[starts]))
            request, position = request[kept], position[kept]
        slot = request * (position.max() + 1) + position
        if position.any() and np.sum(np.diff(np.sort(slot)) == 0) > _MOST_REPEATS * len(slot):
            origin, row = self.origins["impressions"], int(pd.Index(slot).duplicated().argmax())
            remedy = self._declared["impressions"].remedy("columns.query_id=NAME")
            raise origin.error(
                row,
                f"{origin.headers['query_id']} '{self._rows['query_id'][row]}' has position "
                f"{position[row]} twice, as many have; give each list an id of its own, and count "
                f"positions through all its pages{remedy}",
            )

    def _requests_table(self, source: TableSource | None) -> pa.Table:
        rows, origin, ids = self._rows, self.origins["impressions"], self._request
        if "time" in rows.column_names and not ids.fix(rows["time"]):  # a time for each row
            moments = pd.Series(rows["time"].cast(pa.int64()).to_numpy()).fillna(np.inf)
            earliest = rows["time"].take(moments.groupby(ids.code).idxmin().to_numpy()[ids.code])
            rows = self._rows = rows.set_column(rows.column_names.index("time"), "time", earliest)
        for name in (name for name in ("user_id", "shuffled") if name in rows.column_names):
            if (row := ids.differing(rows[name])) is not None:
                remedy = self._declared["impressions"].remedy(f"columns.{name}=")
                cause = f"{origin.headers[name]} differs from that on the request's first row"
                raise origin.error(row, f"{cause}; give each list an id of its own{remedy}")
        return self._described("requests", ids, source)

    def _described(self, name: str, ids: _Ids, source: TableSource | None) -> pa.Table:
        """The venues or the requests: the given table, or else the log's constant columns."""
        contract, rows = BESIDE_LOG[name], self._rows
        key = contract.columns[0].name
        moved = [c for c in _OF_REQUEST if name == "requests" and c in rows.column_names]
        if source is None:
            own = (c for c in rows.column_names if c not in ("query_id", "venue_id", *OUTCOMES))
            moved += [c for c in own if c not in moved and ids.fix(rows[c])]
            origin = self.origins["impressions"].keeping(pa.array(ids.first))
            plain = replace(contract, extras="text", declared=Declaration(exact_ids=True))
            table, _ = conform(rows.select([key, *moved]).take(ids.first), plain, origin)
            self.origins[name] = replace(origin, unused=())
        else:
            table, origin = as_located(source, replace(contract, declared=self._declared[name]))
            self.origins[name] = origin
            at = pa.array(ids.first).take(pc.index_in(table[key], ids.distinct))
            for column in (c for c in moved if c not in table.column_names):
                table = table.append_column(column, rows[column].take(at))
        self._rows = rows.drop_columns(moved)
        logged = pc.index_in(ids.distinct, table[key].combine_chunks())
        fixed = {column.name for column in contract.columns}
        for column in (c for c in table.column_names if c not in fixed and self._tests):
            assert self._tests
            test = self._tests.of_requests if name == "requests" else self._tests.of_venues
            if self._is_doubtful(column, table) and (fault := test(table[column].take(logged))):
                self._aside[fault].append(column)
                table = table.drop_columns(column)
        return _in_contract(table, schema.TABLES[name])

    def _is_doubtful(self, column: str, table: pa.Table) -> bool:
        kept = (plain_name(name) for declared in self._declared.values() for name in declared.keep)
        return plain_name(column) not in kept and not pa.types.is_nested(table[column].type)

    def screen(self, tables: dict[str, pa.Table]) -> list[str]:
        """Set aside the outcomes among the pairs' columns, here and in `candidates` or `features`.

        The other columns of `candidates` then describe the impressions too. The result is all the
        notes on the log.
        """
        for name in (name for name in ("candidates", "features") if name in tables):
            at = self._rows_in(tables[name])
            for column in tables[name].column_names[2:]:
                values = tables[name][column].take(at)
                if self._is_outcome(column, pa.table({column: values})):
                    tables[name] = tables[name].drop_columns(column)
                elif name == "candidates" and column not in self._rows.column_names:
                    self._rows = self._rows.append_column(column, values)
        own = (c for c in self._rows.column_names if c not in ("query_id", "venue_id", *OUTCOMES))
        self._pair_columns = [column for column in own if not self._is_outcome(column, self._rows)]
        return self._notes + [
            f"Columns that {fault}, and so are no features (impressions.keep declares one to be): "
            f"{', '.join(columns)}."
            for fault, columns in self._aside.items()
        ]

    def _is_outcome(self, column: str, table: pa.Table) -> bool:
        tests = self._tests if self._is_doubtful(column, table) else None
        if fault := tests and tests.of_pairs(column, table[column]):
            self._aside[fault].append(column)
        return bool(fault)

    def _rows_in(self, pairs: pa.Table) -> pa.Array:
        """The row of each impression in another table of pairs, or null."""
        width = len(self._venue.distinct)
        request = pc.index_in(pairs["query_id"], self._request.distinct).cast(pa.int64())
        keys = pc.add(
            pc.multiply(request, width), pc.index_in(pairs["doc_id"], self._venue.distinct)
        )
        own = self._request.code.astype(np.int64) * width + self._venue.code
        return pc.index_in(pa.array(own), keys.combine_chunks())

    def finish(self, frames: dict[str, pd.DataFrame]) -> None:
        """Add `impressions` and `candidates`, in the order of the requests and then the venues."""
        pairs = {}
        for key, table, ids in (
            ("query_id", "requests", self._request),
            ("venue_id", "venues", self._venue),
        ):
            known = pd.Index(frames[table][key])
            rows = pc.index_in(ids.distinct, pa.array(known).cast(pa.string())).to_numpy()
            pairs[key] = pd.Categorical.from_codes(rows[ids.code], known.rename(None))
        width = len(frames["venues"])
        order = np.argsort(
            pairs["query_id"].codes.astype(np.int64) * width + pairs["venue_id"].codes
        )
        columns = {key: ids[order] for key, ids in pairs.items()}
        for name in (name for name in self._rows.column_names if name not in pairs):
            columns[name] = self._rows[name].take(order).to_pandas()
            self._rows = self._rows.drop_columns(name)
        frames["impressions"] = shown = pd.DataFrame(columns, copy=False)
        candidates = shown[[*pairs, *self._pair_columns]].rename(columns={"venue_id": "doc_id"})
        if (given := frames.get("candidates")) is not None:
            unlogged = given[~given["query_id"].isin(self._request.distinct.to_pylist())]
            both = pd.concat([candidates.astype({"query_id": str, "doc_id": str}), unlogged])
            candidates = both.sort_values(["query_id", "doc_id"], ignore_index=True)
        frames["candidates"] = candidates


def venues_of_log(source: TableSource, declared: Declaration) -> pd.DataFrame:
    """A venues table by itself, read as it is beside its log."""
    table, _ = as_located(source, replace(BESIDE_LOG["venues"], declared=declared))
    return as_frame("venues", _in_contract(table, schema.VENUES))


def lacking_outcomes(columns: list[str], declared: Declaration) -> str:
    """What to tell the user of a log without positions or without clicks."""
    if "position" in columns:
        return f"a log needs a column of clicks{declared.remedy('columns.click=NAME')}"
    remedy = declared.remedy("columns.position=NAME")
    order = "; if the rows are in the order shown, declare impressions.columns.position="
    if "click" in columns or "booking" in columns:
        return f"a log needs the position of each venue in its list{remedy}{order}"
    return f"a log needs the columns position and click{remedy[:-1]} and .click=NAME)"


def _flag(rows: pa.Table, name: str) -> Bools:
    """A blank is a no."""
    if name not in rows.column_names:
        return np.zeros(len(rows), bool)
    return np.asarray(pc.greater(rows[name], 0).fill_null(False))


def _acted(rows: pa.Table) -> Bools:
    """A booking counts as a click too."""
    return _flag(rows, "click") | _flag(rows, "booking")


def _in_contract(table: pa.Table, contract: Schema) -> pa.Table:
    """With every column of the contract. An own column that cannot be its namesake is renamed."""
    fixed, columns = {column.name: column for column in contract.columns}, {}
    for name, values in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_dictionary(values.type):
            values = values.cast(values.type.value_type)
        if name in fixed and not _fits(values, fixed[name]):
            name += AS_GIVEN
        elif name in fixed and fixed[name].kind in ("number", "count", "price"):
            values = values.cast(pa.float64())
        columns[name] = values
    if "query_id" in columns:
        nobody = pc.binary_join_element_wise(ANONYMOUS, table["query_id"], "")
        columns["user_id"] = pc.coalesce(columns.get("user_id", nobody), nobody)
    blank = read_part(contract, None)[0]
    return pa.table({f.name: pa.nulls(len(table), f.type) for f in blank.schema} | columns)


def _fits(values: pa.ChunkedArray, column: Column) -> bool:
    if column.kind in ("id", "text", "time"):
        return column.kind == "time" or pa.types.is_string(values.type)
    if not (pa.types.is_floating(values.type) or pa.types.is_integer(values.type)):
        return False
    outside = pc.or_(pc.less(values, column.low), pc.greater(values, column.high))
    return not pc.any(outside).as_py()
