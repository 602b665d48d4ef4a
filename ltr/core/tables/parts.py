"""A table that lies in several files, or is too large to read at once.

It is cut into pieces, which any process can split into cells. Each row then carries its file and
line, so that an error names them however the rows have been sorted or shared out since.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from ltr.core.errors import InputError
from ltr.core.files import format_of, iter_line_blocks
from ltr.core.jsonfiles import json_objects
from ltr.core.tables.delimited import DelimitedFile
from ltr.core.tables.files import from_records, open_parquet
from ltr.core.tables.origin import Origin
from ltr.core.tables.schema import Schema

PLACE_COLUMNS = _FILE, _LINE = "ltr: file", "ltr: line"
_CELLS_AT_ONCE = 20_000_000
_CHARACTERS_PER_CELL = 5
_BLOCKS_IN_QUOTES = 8
"""A piece does not end within quotation marks, unless one stays open for so many blocks."""


@dataclass(frozen=True)
class Piece:
    """Some whole rows of a file: its text, or what Parquet holds."""

    file: int
    path: Path
    content: str | pa.Table
    first: int
    """The number of its first line or row."""
    header: str = ""
    """The top of a delimited file, for a piece that does not start there."""

    @property
    def rows(self) -> int:
        """About how many it has."""
        content = self.content
        return content.count("\n") + 1 if isinstance(content, str) else len(content)

    def read(self, schema: Schema) -> pa.Table:
        """Its unchecked cells, and the `PLACE_COLUMNS`."""
        if not isinstance(self.content, str):
            table, lines = self.content, np.arange(self.rows) + self.first
        elif format_of(self.path) == "jsonl":
            numbered = enumerate(self.content.split("\n"), self.first)
            objects = dict(json_objects((each for each in numbered if each[1].strip()), self.path))
            table, lines = from_records([*objects.values()]), np.array([*objects])
        else:
            table, lines = self._delimited(self.header + self.content, schema)
        places = {_FILE: np.full(len(table), self.file, np.int32), _LINE: lines.astype(np.int64)}
        return pa.table([*table.columns, *places.values()], [*table.column_names, *places])

    def _delimited(self, text: str, schema: Schema) -> tuple[pa.Table, np.ndarray]:
        skipped = self.first - 1 - self.header.count("\n")
        try:
            source = DelimitedFile(self.path, schema, f"{text}\n".encode())
            table = source.read()
            lines = np.arange(source.header_line, text.count("\n") + 1) + 1
            if len(lines) != len(table):  # some lines are blank, or some cells have several
                lines = np.array([*map(source.line_of, range(len(table)))])
        except InputError as error:
            raise InputError(error.cause, self.path, error.line and error.line + skipped) from None
        return table, lines + skipped


@dataclass(frozen=True)
class Parts:
    """Files with the same columns, which together are one table."""

    paths: Sequence[Path]

    def cells(self, schema: Schema) -> tuple[pa.Table, Origin]:
        """The whole table, unchecked."""
        tables = [piece.read(schema) for piece in self.pieces(schema, _CELLS_AT_ONCE)]
        return Rows(tables, self.paths).cells(schema)

    def pieces(self, schema: Schema, cells: int) -> Iterator[Piece]:
        """Pieces of about so many cells, of which only one at a time is in memory."""
        expected = self.columns(schema)
        for file, path in enumerate(self.paths):
            names = self.columns(schema, file)
            if format_of(path) != "jsonl" and (odd := {*names} ^ {*expected}):
                raise InputError(
                    f"only one of this part and {self.paths[0].name} has the column "
                    f"'{min(odd)}'; give all parts the same columns",
                    path,
                )
            if format_of(path) == "parquet":
                yield from _batches(file, path, max(cells // max(len(names), 1), 1))
            else:
                yield from _stretches(file, path, schema, cells * _CHARACTERS_PER_CELL)

    def columns(self, schema: Schema, file: int = 0) -> list[str]:
        """The names of a file's columns. JSON lines may have more further down."""
        if format_of(path := self.paths[file]) == "parquet":
            with open_parquet(path) as source:
                return list(source.schema_arrow.names)
        _, top = next(_blocks(path, schema), (1, ""))
        if format_of(path) == "jsonl":
            piece = Piece(file, path, "\n".join(top.split("\n", 100)[:100]), 1)
            return list(piece.read(schema).drop_columns([*PLACE_COLUMNS]).column_names)
        return DelimitedFile(path, schema, top.encode()).headers


@dataclass(frozen=True)
class Rows:
    """Any rows from `Piece.read`, as one table."""

    tables: Sequence[pa.Table]
    paths: Sequence[Path]

    def cells(self, schema: Schema) -> tuple[pa.Table, Origin]:
        if not (filled := [table for table in self.tables if len(table)] or self.tables[:1]):
            raise InputError("has no rows; fill it in, or leave it out", self.paths[0])
        try:
            table = _joined(filled)
        except (pa.ArrowException, KeyError) as error:
            raise InputError(f"the parts' columns do not agree: {error}", self.paths[0]) from None
        places = table.select(PLACE_COLUMNS)
        origin = _OriginInParts(self.paths[0], paths=self.paths, places=places)
        return table.drop_columns([*PLACE_COLUMNS]), origin


@dataclass(frozen=True, kw_only=True)
class _OriginInParts(Origin):
    paths: Sequence[Path]
    places: pa.Table

    def error(self, row: int, message: str) -> InputError:
        file, line = (column[self._position(row)].as_py() for column in self.places.columns)
        if format_of(self.paths[file]) == "parquet":
            return InputError(f"row {line}: {message}", self.paths[file])
        return InputError(message, self.paths[file], line)


def as_written(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column as a CSV file would have it. pandas makes 7.0 of 7 when a value is missing."""
    if pa.types.is_floating(column.type):
        column = pa.chunked_array([pa.array(column.to_numpy(), from_pandas=True)])
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    return column.cast(pa.string())


def _joined(tables: Sequence[pa.Table]) -> pa.Table:
    """A column whose type differs from part to part becomes text, which the readers parse."""
    if all(table.schema == tables[0].schema for table in tables):
        return pa.concat_tables(tables)
    fields = {(field.name, field.type) for table in tables for field in table.schema}
    mixed = {name for name, kind in fields if any(n == name and k != kind for n, k in fields)}
    alike = (
        pa.table({n: as_written(t[n]) if n in mixed else t[n] for n in t.column_names})
        for t in tables
    )
    return pa.concat_tables(alike, promote_options="default")


def _batches(file: int, path: Path, rows: int) -> Iterator[Piece]:
    first = 1
    with open_parquet(path) as source:
        for batch in source.iter_batches(rows, use_threads=False):
            yield Piece(file, path, pa.table(batch).replace_schema_metadata(), first)
            first += len(batch)


def _blocks(path: Path, schema: Schema) -> Iterator[tuple[int, str]]:
    return iter_line_blocks(path, sys.maxsize, schema.declared.encoding)


def _stretches(file: int, path: Path, schema: Schema, characters: int) -> Iterator[Piece]:
    held: list[str] = []
    top, first, quotes, waited = "", 1, 0, 0
    is_delimited = format_of(path) != "jsonl"
    for line, block in _blocks(path, schema):
        if line == 1 and is_delimited:
            count = DelimitedFile(path, schema, block.encode()).header_line
            top = "".join(f"{text}\n" for text in block.split("\n", count)[:count])
        if sum(map(len, held)) >= characters:
            waited += 1
            if quotes % 2 == 0 or waited > _BLOCKS_IN_QUOTES:
                yield Piece(file, path, "\n".join(held), first, top * (first > 1))
                held, first, quotes, waited = [], line, 0, 0
        held.append(block)
        quotes += is_delimited and block.count('"')
    if held:
        yield Piece(file, path, "\n".join(held), first, top * (first > 1))
