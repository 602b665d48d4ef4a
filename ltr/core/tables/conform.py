"""Bring a raw table to its schema: proper names, types and ranges, and no repeated keys."""

import re
from bisect import bisect_left
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import reduce
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.errors import InputError, did_you_mean
from ltr.core.tables.cells import (
    CellError,
    best_rating,
    guess_kind,
    has_decimal_commas,
    parse_cells,
)
from ltr.core.tables.ids import find_damaged, find_float_twin
from ltr.core.tables.origin import Origin
from ltr.core.tables.reshaping import wide_columns, with_one_time
from ltr.core.tables.schema import ID_NAME, Column, Schema, plain_name

_NUMERIC = ("number", "count", "price")
AS_GIVEN = "_as_given"  # ends the name of a column that is not what its name says


def conform(raw: pa.Table, schema: Schema, origin: Origin) -> tuple[pa.Table, Origin]:
    """Check and convert `raw`. Empty rows go; columns that the schema lacks pass through."""
    _check_declared(raw.column_names, schema, origin)
    raw = with_one_time(raw, schema, origin)
    if venues := wide_columns(raw, schema):
        return _lengthened(raw, venues, schema, origin)
    return _conformed(raw, schema, origin)


def _conformed(raw: pa.Table, schema: Schema, origin: Origin) -> tuple[pa.Table, Origin]:
    columns = _identify(raw, schema, origin)
    numeric = (at for at, column in columns.items() if column.kind in ("number", "count"))
    reader = _Reader(schema, origin, any(_shows_commas(raw.column(at)) for at in numeric))
    table = pa.table(dict(reader.column(raw, at, column) for at, column in columns.items()))
    if all(values.null_count for values in table.columns):
        filled = pc.indices_nonzero(reduce(pc.or_, map(pc.is_valid, table.columns)))
        table, origin = table.take(filled), origin.keeping(filled)
    known = {at: c for at, c in columns.items() if c in schema.columns}
    known = {at: column for at, column in known.items() if column.name in table.column_names}
    for column in columns.values():
        if column.name in table.column_names:
            _check(table[column.name], column, schema, origin)
    ignored = set(map(plain_name, schema.declared.ignore))
    unused = [
        header or f"column {at + 1} (no name)"
        for at, header in enumerate(raw.column_names)
        if at not in known and plain_name(header) not in ignored
        if header or _has_values(raw.column(at))
    ]
    headers = {column.name: raw.column_names[at] for at, column in known.items()}
    rated = (cells for at, c in known.items() if c.is_rating for cells in _texts(raw.column(at)))
    best = next(filter(None, map(best_rating, rated)), None)
    origin = replace(origin, headers=headers, unused=(*origin.unused, *unused), best_rating=best)
    return _merge_repeats(table, schema, origin) if schema.key else (table, origin)


def _check_declared(headers: list[str], schema: Schema, origin: Origin) -> None:
    declared, present = schema.declared, set(map(plain_name, headers))
    for name in chain(
        *declared.columns.values(), declared.ignore, declared.keep, declared.categorical
    ):
        if plain_name(name) not in present:
            hint = did_you_mean(name, filter(None, headers))
            raise origin.header_error(f"has no column '{name}', which is declared; {hint}")


def _lengthened(
    raw: pa.Table, venues: list[int], schema: Schema, origin: Origin
) -> tuple[pa.Table, Origin]:
    """A table with a column of counts for each venue, as one with a row for each count."""
    count = next(column for column in schema.columns if column.wide)
    (time,) = schema.match(raw.column_names).values()
    names = [raw.column_names[at] for at in venues]
    counts = (replace(count, name=name, aliases=(), wide=False) for name in names)
    table, origin = _conformed(raw, replace(schema, columns=(time, *counts)), origin)
    rows = pa.array(np.tile(np.arange(len(table)), len(names)))
    long = {
        "venue_id": pa.array(names).take(np.repeat(np.arange(len(names)), len(table))),
        "time": table["time"].take(rows),
        count.name: pa.concat_arrays([table[name].combine_chunks() for name in names]),
    }
    return pa.table(long), origin.keeping(rows)


def _identify(raw: pa.Table, schema: Schema, origin: Origin) -> dict[int, Column]:
    headers, declared = raw.column_names, schema.declared
    if lacking := schema.lacking(headers):
        found = ", ".join(headers)[:200] or "none"
        headless = () if schema.match(headers) else ("header=NAME,NAME",)
        remedy = declared.remedy(f"columns.{lacking[0]}=NAME", *headless)
        message = f"{schema.name} need the column {' and '.join(lacking)}; found: {found}{remedy}"
        raise origin.header_error(message)
    known, ignored = schema.match(headers), set(map(plain_name, declared.ignore))
    plain = [plain_name(header) for header in headers]
    others = [at for at, name in enumerate(plain) if at not in known and name not in ignored]
    taken, uses = {plain[at] for at in known}, Counter(headers)
    for at in others:
        if headers[at] and (uses[headers[at]] > 1 or plain[at] in taken):
            message = f"the column '{headers[at]}' appears twice; remove or rename one"
            raise origin.header_error(message)
    for at, column in known.items():
        if column.required and column.name not in (headers[at], *declared.columns):
            rivals = [i for i in others if plain[i] in column.sure_names]
            _check_rivals(raw, at, rivals, column, schema, origin)
    kept = set(map(plain_name, declared.keep))
    reserved = {column.name for column in schema.columns}
    for at in (at for at in others if headers[at]):
        is_aside = schema.is_aside and plain[at] not in kept and schema.is_aside(headers[at])
        name = headers[at] + AS_GIVEN * (headers[at] in reserved)
        known[at] = Column(name, "text" if is_aside else schema.extras)
    return dict(sorted(known.items()))


def _check_rivals(
    raw: pa.Table, at: int, rivals: list[int], column: Column, schema: Schema, origin: Origin
) -> None:
    if plain_name(raw.column_names[at]) == plain_name(column.name):
        return
    for rival in rivals:
        if not raw.column(at).cast(pa.string()).equals(raw.column(rival).cast(pa.string())):
            first, second = raw.column_names[at], raw.column_names[rival]
            remedy = schema.declared.remedy(f"columns.{column.name}={first}")
            raise origin.header_error(
                f"both '{first}' and '{second}' could be the {column.name}; rename one{remedy}"
            )


def _texts(values: pa.ChunkedArray) -> list[pa.Array]:
    """A column's cells, or only the distinct ones, if they are text."""
    chunks = [getattr(chunk, "dictionary", chunk) for chunk in values.chunks]
    return [c for c in chunks if pa.types.is_string(c.type) or pa.types.is_large_string(c.type)]


def _shows_commas(values: pa.ChunkedArray) -> bool:
    return any(map(has_decimal_commas, _texts(values)))


def _has_values(values: pa.ChunkedArray) -> bool:
    return any(pc.any(pc.match_substring_regex(cells, r"\S")).as_py() for cells in _texts(values))


@dataclass(frozen=True)
class _Reader:
    """Converts the columns of one table."""

    schema: Schema
    origin: Origin
    has_commas: bool

    def column(self, raw: pa.Table, at: int, column: Column) -> tuple[str, pa.ChunkedArray]:
        values, is_known = raw.column(at), column in self.schema.columns
        is_typed = pa.types.is_primitive(values.type) or _is_opaque(values.type)
        if is_typed and column.kind in ("text", "any") and not is_known:
            return column.name, values  # a frame's or a Parquet file's own columns stay as they are
        if column.kind == "any":
            return column.name, self._guessed(values, column)
        if column.kind == "price" and column.name not in self.schema.declared.columns:
            try:
                _check(self._convert(values, column), column, self.schema, self.origin)
            except InputError:  # sums of money, and not levels
                return self.column(raw, at, Column(raw.column_names[at] + AS_GIVEN))
        values = self._convert(values, column)
        if is_known and column.kind == "text" and not column.required:
            values = _without_placeholders(values)
        if column.kind == "time" and not values.type.tz and "utc" in raw.field(at).name.lower():
            values = values.cast(pa.timestamp("us", "UTC"))
        return column.name, values

    def _guessed(self, values: pa.ChunkedArray, column: Column) -> pa.ChunkedArray:
        """Numbers, times or categories, each in few bytes, as a log has millions of rows."""
        if not pa.types.is_dictionary(values.type):
            values = values.cast(pa.string()).dictionary_encode()
        encoded = values.combine_chunks()
        cells = encoded.dictionary.cast(pa.string())
        is_code = plain_name(column.name) in map(plain_name, self.schema.declared.categorical)
        kind = "text" if is_code or re.search(ID_NAME, column.name) else guess_kind(cells)
        if kind == "text":
            labels = _without_placeholders(parse_cells(cells, "text")).dictionary_encode()
            return pa.chunked_array([labels.take(encoded.indices)])
        parsed = self._parse(pa.chunked_array([encoded]), replace(column, kind=kind))
        is_small = kind == "number" and (pc.max(pc.abs(parsed)).as_py() or 0) < 2**24
        return parsed.cast(pa.float32()) if is_small else parsed

    def _convert(self, values: pa.ChunkedArray, column: Column) -> pa.ChunkedArray:
        kind = values.type
        is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind)
        if is_list and not _is_opaque(kind.value_type):
            return self._parse(pc.binary_join(values.cast(pa.list_(pa.string())), "|"), column)
        if _is_opaque(kind):
            raise InputError(
                f"the column {column.name} holds {kind}; give it plain values", self.origin.path
            )
        if pa.types.is_floating(kind):
            values = pc.if_else(pc.is_nan(values), pa.nulls(len(values), kind), values)
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
            if column.kind in _NUMERIC:
                return (
                    values if pa.types.is_floating(kind) else values.cast(pa.float64(), safe=False)
                )
            if column.kind == "id" and pa.types.is_floating(kind):
                self._check_exact(values, column)
            if column.kind in ("id", "time") and pa.types.is_floating(kind):
                with suppress(pa.ArrowInvalid):  # pandas makes 7.0 of 7 when a value is missing
                    values = values.cast(pa.int64())
        if pa.types.is_timestamp(kind) and column.kind == "time":
            return values.cast(pa.timestamp("us", kind.tz), safe=False)
        return self._parse(values, column)

    def _check_exact(self, ids: pa.ChunkedArray, column: Column) -> None:
        """Past its digits, a float holds only every second whole number, and then fewer."""
        limit = 2.0 ** (np.finfo(ids.type.to_pandas_dtype()).nmant + 1)
        row = pc.index(pc.greater_equal(pc.abs(ids), limit), True).as_py()
        if row >= 0:
            raise self.origin.error(
                row,
                f"{column.name} {ids[row].as_py():g} is too long for a float, which has rounded "
                "it, so different ids may have become one; load the ids again, as text",
            )

    def _parse(self, values: pa.ChunkedArray, column: Column) -> pa.ChunkedArray:
        if not pa.types.is_dictionary(values.type):
            if column.kind in ("id", "text"):
                return parse_cells(values.cast(pa.string()), column.kind)
            values = values.cast(pa.string()).dictionary_encode()
        encoded, declared = values.combine_chunks(), self.schema.declared
        try:
            parsed = parse_cells(
                encoded.dictionary.cast(pa.string()),
                column.kind,
                time_format=declared.time_format,
                decimal=declared.decimal,
                largest=max(-column.low, column.high),
                beside_commas=self.has_commas,
                compass=column.compass,
                is_rating=column.is_rating and column in self.schema.columns,
            )
        except CellError as error:
            row = pc.index(encoded.indices, error.index).as_py()
            cell = str(encoded.dictionary[error.index])[:60]
            unwanted = () if column in self.schema.columns else (f"ignore={column.name}",)
            settings = error.settings or unwanted
            message = f"{column.name} '{cell}' {error}{declared.remedy(*settings)}"
            raise self.origin.error(row, message) from None
        return pa.chunked_array([parsed.take(encoded.indices)])


def _is_opaque(kind: pa.DataType) -> bool:
    return bool(pa.types.is_nested(kind) or pa.types.is_binary(kind))


def _without_placeholders(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """R and databases write a word for a missing value. Only an id or a name may be that word."""
    missing = pc.is_in(values, pa.array(["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"]))
    return pc.if_else(missing, None, values) if pc.any(missing).as_py() else values


def _check(values: pa.ChunkedArray, column: Column, schema: Schema, origin: Origin) -> None:
    def refuse(bad: pa.ChunkedArray, cause: str) -> None:
        if pc.any(bad).as_py():
            row = pc.index(bad, True).as_py()
            cell, spec = values[row], "" if column.kind == "time" else "g"
            if column.kind == "time":  # Python's own dates end with the year 9999
                cell = cell.cast(pa.timestamp("us")).cast(pa.date32()).cast(pa.string())
            value = f" {cell.as_py():{spec}}" if cell.is_valid else ""
            raise origin.error(row, f"{column.name}{value} {cause}")

    if column.required and not column.blanks:
        refuse(pc.is_null(values), "is empty; fill it in or remove the row")
    may_be_damaged = column.kind == "id" and not schema.declared.exact_ids
    if may_be_damaged and (damaged := find_damaged(values) or find_float_twin(values)):
        row, cause = damaged
        raise origin.error(row, f"{column.name} {cause}")
    if column.kind == "time":
        times = values.cast(pa.timestamp("us"))
        early, late = (pa.scalar(datetime(year, 1, 1)) for year in (1900, 2201))
        implausible = pc.or_(pc.less(times, early), pc.greater_equal(times, late))
        refuse(implausible, "is not between 1900 and 2200; correct it or remove the row")
    if column.kind not in _NUMERIC or values.null_count == len(values):
        return
    refuse(pc.is_inf(values), "is not a finite number")
    extremes = pc.min_max(values).as_py()
    if extremes["min"] < column.low or extremes["max"] > column.high:
        outside = pc.or_(pc.less(values, column.low), pc.greater(values, column.high))
        hint = f"; {column.hint}" if column.hint else ""
        if column.is_rating:
            hint += schema.declared.remedy(f"scale=1-{10 if extremes['max'] <= 10 else 100}")
        refuse(outside, f"is outside {column.low:g} to {column.high:g}{hint}")
    if column.kind == "count":
        fractional = pc.not_equal(values, pc.floor(values))
        refuse(fractional, "is not a whole number; remove any thousands separators")


def _merge_repeats(table: pa.Table, schema: Schema, origin: Origin) -> tuple[pa.Table, Origin]:
    key = list(schema.key)
    lead = table[key[0]]
    rising = pc.all(pc.less(lead[:-1], lead[1:])).as_py()  # far quicker to see than distinctness
    if rising or table.select(key).group_by(key).aggregate([]).num_rows == table.num_rows:
        return table, origin
    codes = np.zeros(len(table), np.int64)
    for name in key:
        ids = table[name].combine_chunks().dictionary_encode(null_encoding="encode")
        codes = codes * len(ids.dictionary) + ids.indices.to_numpy()
    _, first, group = np.unique(codes, return_index=True, return_inverse=True)
    repeats = np.flatnonzero(first[group] != np.arange(len(table)))
    earlier, later = table.take(first[group[repeats]]), table.take(repeats)
    if not earlier.equals(later):
        end = bisect_left(range(len(later)), True, key=lambda n: earlier[: n + 1] != later[: n + 1])
        what = ", ".join(f"{name} '{later[name][end]}'" for name in key)
        message = f"{what} appears twice with different values; keep one row"
        raise origin.error(repeats[end], message)
    kept = pa.array(np.sort(first))
    return table.take(kept), origin.keeping(kept)
