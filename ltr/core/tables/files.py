"""The one place where tables are read and written."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ltr.core.errors import InputError
from ltr.core.files import StrPath, format_of, is_path, iter_bytes, iter_lines, output
from ltr.core.jsonfiles import JsonObject, iter_json_lines, read_json
from ltr.core.tables.conform import conform
from ltr.core.tables.delimited import DelimitedFile
from ltr.core.tables.inputs import Frame, Gathered, Records, TableSource
from ltr.core.tables.origin import Origin
from ltr.core.tables.schema import Schema
from ltr.core.tables.workbooks import read_sheet

TABLE_FORMATS = ("csv", "tsv", "jsonl", "parquet")
MAX_JSON_BYTES = 1 << 30
MAX_CELLS = 2_000_000_000

# Ids such as Yelp's `--0r8K` start like a formula, but can call nothing and so stay as they are.
FORMULA = r"^([=@]|[-+].*[(|!=*+])"


def read_table(path: StrPath, schema: Schema) -> pa.Table:
    """Read and check a CSV, TSV, JSON, .xlsx or Parquet table, plain or gzipped."""
    return read_located(path, schema)[0]


def read_located(path: StrPath, schema: Schema) -> tuple[pa.Table, Origin]:
    """`read_table`, and the origin that turns a row number into an error with file and line."""
    kind = format_of(path)
    if kind in ("xls", "ods"):
        raise InputError("is a workbook of a kind that is not read; save it as .xlsx", path)
    if kind == "xlsx":
        raw, origin = read_sheet(path, schema)
        return conform(raw, schema, origin)
    if kind == "parquet":
        return conform(_read_parquet(path), schema, Origin(path))
    if kind in ("json", "jsonl", "ndjson"):
        records, origin = read_records(path)
        return conform(from_records(records), schema, origin)
    source = DelimitedFile(path, schema)
    return conform(source.read(), schema, Origin(path, source.line_of, source.header_line))


def read_records(path: StrPath) -> tuple[list[JsonObject], Origin]:
    """The objects of a JSON-lines file or of a JSON array, and where each stands."""
    first = next(iter_lines(path, MAX_JSON_BYTES), (0, ""))[1]
    if not first.lstrip().startswith("["):
        numbered = list(iter_json_lines(path))
        lines = [line for line, _ in numbered]
        return [record for _, record in numbered], Origin(path, lines.__getitem__)
    records, origin = read_json(path), Origin(path)
    for row, record in enumerate(records):
        if not isinstance(record, dict):
            raise origin.error(row, "expected a JSON object for each row")
    return records, origin


def as_table(data: TableSource, schema: Schema) -> pa.Table:
    """A checked table from a path, a pandas frame, an Arrow table or a list of records."""
    return as_located(data, schema)[0]


def as_located(data: TableSource, schema: Schema) -> tuple[pa.Table, Origin]:
    """`as_table`, and the origin that turns a row number into an error."""
    if is_path(data):
        return read_located(data, schema)
    if isinstance(data, Gathered) and not isinstance(data, Frame):  # whose column may be `cells`
        raw, origin = data.cells(schema)
        return conform(raw, schema, origin)
    origin = Origin(f"the {schema.name} table")
    try:
        table = from_records(data) if isinstance(data, list) else _to_arrow(data)
    except (ValueError, TypeError, pa.ArrowException) as error:
        raise InputError(
            f"expected a table with one name and one type for each column: {error}", origin.path
        ) from None
    return conform(table, schema, origin)


def from_records(records: Records) -> pa.Table:
    """Cells of text from JSON objects, in which a field may be a number here and a string there."""
    names = dict.fromkeys(chain.from_iterable(records))
    return pa.table(
        {name: pa.array([_cell(r.get(name)) for r in records], pa.string()) for name in names}
    )


def _cell(value: object) -> bytes | None:
    if value is None or value != value:
        return None
    if isinstance(value, list):
        value = "|".join(map(str, value))
    elif isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False)
    elif isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    return str(value).encode(errors="replace")  # JSON can hold half of an emoji


def _to_arrow(data: Any) -> pa.Table:
    if hasattr(data, "reset_index"):  # a named index is a column; any other is just row numbers
        named = [name for name in data.index.names if name and name not in data.columns]
        return pa.Table.from_pandas(
            data.reset_index(named) if named else data, preserve_index=False
        )
    return data if isinstance(data, pa.Table) else pa.table(data)


def _read_parquet(path: StrPath) -> pa.Table:
    with open_parquet(path) as file:
        if file.metadata.num_rows * file.metadata.num_columns > MAX_CELLS:
            raise InputError(f"is over the limit of {MAX_CELLS:,} rows × columns", path)
        return file.read()


@contextmanager
def open_parquet(path: StrPath) -> Iterator[Any]:
    """Arrow's `ParquetFile`, whose failures are InputErrors."""
    from pyarrow import parquet

    try:
        packed = str(path).lower().endswith(".gz")
        source = pa.BufferReader(b"".join(iter_bytes(path))) if packed else pa.OSFile(str(path))
        with source:
            yield parquet.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"cannot be read as Parquet: {error}", path) from None


def write_table(path: StrPath, table: Frame) -> None:
    """Write a frame or an Arrow table atomically, in the format that the file's name gives."""
    write_chunks(path, [table])


def write_chunks(path: StrPath, chunks: Iterable[Frame]) -> None:
    """`write_table` for a table that comes in pieces, holding one piece at a time."""
    kind = table_format(path)
    with output(path) as stream:
        write_to(stream, chunks, kind)


def table_format(path: StrPath) -> str:
    """The format in which a table would be written to this file."""
    if format_of(path) not in TABLE_FORMATS:
        raise InputError(f"name the file with one of .{', .'.join(TABLE_FORMATS)}", path)
    return format_of(path)


def write_to(stream: BinaryIO, chunks: Iterable[Frame], kind: str) -> None:
    """`write_chunks` for an open stream, in one of `TABLE_FORMATS`."""
    with ExitStack() as stack:
        write = None
        for table in map(_to_arrow, chunks):
            table = table.replace_schema_metadata()
            write = write or _writer(kind, stream, table.schema, stack)
            write(table)


def _writer(
    kind: str, stream: BinaryIO, schema: pa.Schema, stack: ExitStack
) -> Callable[[pa.Table], None]:
    if kind == "parquet":
        from pyarrow import parquet

        writer = stack.enter_context(parquet.ParquetWriter(stream, schema))
        return lambda table: writer.write_table(table)
    if kind == "jsonl":
        return lambda table: stream.writelines(
            json.dumps(row, ensure_ascii=False, default=str).encode() + b"\n"
            for row in table.to_pylist()
        )
    separator = "\t" if kind == "tsv" else ","
    header = pa.table({str(i): [name] for i, name in enumerate(schema.names)})
    _write_delimited(header, stream, separator)
    return lambda table: _write_delimited(table, stream, separator)


def _write_delimited(table: pa.Table, stream: BinaryIO, separator: str) -> None:
    table = pa.table([_spreadsheet_safe(c) for c in table.columns], table.column_names)
    # Arrow quotes all text or none, so quote only tables that need it.
    quote = any(
        pc.any(pc.match_substring_regex(column, f'["\r\n{separator}]')).as_py()
        for column in table.columns
        if pa.types.is_string(column.type)
    )
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="needed" if quote else "none"
    )
    pyarrow.csv.write_csv(table, stream, options)


def _spreadsheet_safe(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp("s", column.type.tz), safe=False)
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return pc.replace_substring_regex(column.cast(pa.string()), FORMULA, r"'\1")
    return column
