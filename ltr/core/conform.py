"""Bring a raw table to its schema: proper names, types and ranges, and no repeated keys."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.cells import CellError, parse_cells
from ltr.core.errors import InputError
from ltr.core.files import StrPath
from ltr.core.schema import Column, Schema, plain_name


@dataclass(frozen=True)
class Origin:
    """Where a table came from, so that an error can point at a row's line."""

    path: StrPath
    line_of: Callable[[int], int] | None = None
    header_line: int | None = None
    rows: pa.Array | None = None
    """Each row's position in the source, once some rows have been dropped."""

    def error(self, row: int, message: str) -> InputError:
        """An error about one row, counted from 0."""
        row = int(row) if self.rows is None else self.rows[int(row)].as_py()
        if self.line_of is None:
            return InputError(f"row {row + 1}: {message}", self.path)
        return InputError(message, self.path, self.line_of(row))

    def keeping(self, rows: pa.Array) -> "Origin":
        return replace(self, rows=rows if self.rows is None else self.rows.take(rows))


def conform(raw: pa.Table, schema: Schema, origin: Origin) -> tuple[pa.Table, Origin]:
    """Check and convert `raw`. Empty rows go; columns that the schema lacks pass through."""
    columns = _identify(raw.column_names, schema, origin)
    table = pa.table({c.name: _column(raw, i, c, schema, origin) for i, c in columns.items()})
    if all(values.null_count for values in table.columns):
        filled = pc.indices_nonzero(reduce(pc.or_, map(pc.is_valid, table.columns)))
        table, origin = table.take(filled), origin.keeping(filled)
    for column in columns.values():
        _check(table[column.name], column, origin)
    return _merge_repeats(table, schema, origin) if schema.key else (table, origin)


def _identify(headers: list[str], schema: Schema, origin: Origin) -> dict[int, Column]:
    if lacking := schema.lacking(headers):
        found = ", ".join(headers)[:200] or "none"
        message = f"{schema.name} need the column {' and '.join(lacking)}; found: {found}"
        raise InputError(message, origin.path, origin.header_line)
    known = schema.match(headers)
    taken = [plain_name(headers[position]) for position in known]
    for header in filter(None, headers):
        plain = [plain_name(other) for other in headers] if plain_name(header) in taken else []
        if headers.count(header) > 1 or plain.count(plain_name(header)) > 1:
            message = f"the column '{header}' appears twice; remove or rename one"
            raise InputError(message, origin.path, origin.header_line)
    return {
        position: known.get(position, Column(header, schema.extras))
        for position, header in enumerate(headers)
        if header
    }


def _column(
    raw: pa.Table, position: int, column: Column, schema: Schema, origin: Origin
) -> pa.ChunkedArray:
    values = raw.column(position)
    if (
        column not in schema.columns
        and column.kind == "text"
        and pa.types.is_primitive(values.type)
    ):
        return values  # a frame's or a Parquet file's own numbers and times stay what they are
    values = _convert(values, column, origin)
    if column.kind == "time" and not values.type.tz and "utc" in raw.field(position).name.lower():
        return values.cast(pa.timestamp("us", "UTC"))
    return values


def _convert(values: pa.ChunkedArray, column: Column, origin: Origin) -> pa.ChunkedArray:
    kind = values.type
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return _parse(pc.binary_join(values.cast(pa.list_(pa.string())), "|"), column, origin)
    if pa.types.is_nested(kind) or pa.types.is_binary(kind):
        if column.required or column.kind != "text":
            raise InputError(f"the column {column.name} holds {kind} values", origin.path)
        return values
    if pa.types.is_floating(kind):
        values = pc.if_else(pc.is_nan(values), pa.nulls(len(values), kind), values)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        if column.kind in ("number", "count"):
            return values if pa.types.is_floating(kind) else values.cast(pa.float64(), safe=False)
        if column.kind == "id" and pa.types.is_floating(kind):
            values = pc.replace_substring_regex(values.cast(pa.string()), r"\.0$", "")
    if pa.types.is_timestamp(kind) and column.kind == "time":
        return values.cast(pa.timestamp("us", kind.tz), safe=False)
    return _parse(values, column, origin)


def _parse(values: pa.ChunkedArray, column: Column, origin: Origin) -> pa.ChunkedArray:
    if not pa.types.is_dictionary(values.type):
        if column.kind in ("id", "text"):
            return parse_cells(values.cast(pa.string()), column.kind)
        values = values.cast(pa.string()).dictionary_encode()
    encoded = values.combine_chunks()
    try:
        parsed = parse_cells(encoded.dictionary.cast(pa.string()), column.kind)
    except CellError as error:
        row = pc.index(encoded.indices, error.index).as_py()
        cell = str(encoded.dictionary[error.index])[:60]
        raise origin.error(row, f"{column.name} '{cell}' {error}") from None
    return pa.chunked_array([parsed.take(encoded.indices)])


def _check(values: pa.ChunkedArray, column: Column, origin: Origin) -> None:
    def refuse(bad: pa.ChunkedArray, cause: str) -> None:
        if pc.any(bad).as_py():
            row = pc.index(bad, True).as_py()
            value = f" {values[row].as_py():g}" if values[row].is_valid else ""
            raise origin.error(row, f"{column.name}{value} {cause}")

    if column.required and not column.blanks:
        refuse(pc.is_null(values), "is empty; fill it in or remove the row")
    if column.kind not in ("number", "count") or values.null_count == len(values):
        return
    refuse(pc.is_inf(values), "is not a finite number")
    extremes = pc.min_max(values).as_py()
    if extremes["min"] < column.low or extremes["max"] > column.high:
        outside = pc.or_(pc.less(values, column.low), pc.greater(values, column.high))
        hint = f"; {column.hint}" if column.hint else ""
        refuse(outside, f"is outside {column.low:g} to {column.high:g}{hint}")
    if column.kind == "count":
        fractional = pc.not_equal(values, pc.floor(values))
        refuse(fractional, "is not a whole number; remove any thousands separators")


def _merge_repeats(table: pa.Table, schema: Schema, origin: Origin) -> tuple[pa.Table, Origin]:
    key = list(schema.key)
    if table.select(key).group_by(key).aggregate([]).num_rows == table.num_rows:
        return table, origin
    first: dict[tuple[object, ...], int] = {}
    for row, ids in enumerate(zip(*(table[name].to_pylist() for name in key), strict=True)):
        earlier = first.setdefault(ids, row)
        if earlier != row and not table.slice(earlier, 1).equals(table.slice(row, 1)):
            what = ", ".join(f"{name} '{value}'" for name, value in zip(key, ids, strict=True))
            raise origin.error(row, f"{what} appears twice with different values; keep one row")
    kept = pa.array(first.values())
    return table.take(kept), origin.keeping(kept)
