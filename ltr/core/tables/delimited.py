"""Delimited text files: find the header and the separator, and split the rest into cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ltr.core.errors import InputError
from ltr.core.files import StrPath, read_utf8
from ltr.core.tables.schema import Schema

MAX_TABLE_BYTES = 4 << 30
HEADER_LINES = 50

_SEPARATORS = ",\t;| "
_CELLS = pa.dictionary(pa.int32(), pa.string())  # so that each distinct cell is parsed once
_QUOTED_CELL = r'"(?:[^"\t\r\n]|"")*"(?=[\t\r\n]|$)'
_STRAY_QUOTE = re.compile(rf'"(?<![^\t\r\n]")(?!{_QUOTED_CELL[1:]})'.encode())
"""One that opens a cell between tabs, and does not close it."""
_TELLING_SEPARATORS = 3  # fewer, in the later lines of a quoted cell, could be part of its text


class Header(NamedTuple):
    """A way to read a line as the names of the columns."""

    line: int
    names: list[str]
    separator: str = ""


def find_header(lines: Iterable[list[Header]], schema: Schema) -> Header | None:
    """The first line that names the required columns, or else the one that comes nearest.

    Sniffers go by shape, not by the names that we expect. Of 139 saved forms of four tables that
    this reads, DuckDB 2.0's missed the header in 16 at best (titles, two-row headers), and
    CleverCSV 0.8, which finds only the separator, in 20. Each takes 0.2 s to import.
    """

    def fit(header: Header) -> tuple[bool, int]:
        found = len(schema.match(header.names))
        return found > 0 and not schema.lacking(header.names), found

    nearest = []
    for readings in lines:
        if declared := list(schema.declared.header):
            first = min(readings, key=lambda header: abs(len(header.names) - len(declared)))
            return Header(0, declared, first.separator)
        nearest.append(max(readings, key=fit))
        complete, found = fit(nearest[-1])
        if complete and found > 1:  # one matching word could still be in a title
            return nearest[-1]
    return max(nearest, key=fit, default=None)


class DelimitedFile:
    """A table under a header, which may have a title or blank rows above it.

    `data` is UTF-8 text to read in place of the file's own.
    """

    def __init__(self, path: StrPath, schema: Schema, data: bytes | None = None) -> None:
        self.path, self._encoding, self._given = path, schema.declared.encoding, data
        top = self._data[: 1 << 20].splitlines(keepends=True)[:HEADER_LINES]
        lines = [line.decode(errors="replace") for line in top]
        readings = (
            [Header(number, _split(line, s), s) for s in _SEPARATORS if s != " " or "," not in line]
            for number, line in enumerate(lines, 1)
            if line.strip()
        )
        if not (header := find_header(readings, schema)):
            raise InputError(f"is empty; expected a table of {schema.name}", path)
        self.header_line, self.headers, self._separator = header
        if len(self.headers) == 1:
            self._separator = "\x1f"  # with one column, a comma is just text
        self._start = sum(map(len, top[: self.header_line]))
        self._is_quoted = self._separator != "\t" or not self._has_plain_quotes()

    @cached_property
    def _data(self) -> bytes:
        if self._given is not None:
            return self._given
        return read_utf8(self.path, MAX_TABLE_BYTES, self._encoding)

    def _has_plain_quotes(self) -> bool:
        """Whether quotation marks are just text, as most writers of tab-separated files mean.

        They are if one does not close its cell, while each line is a whole row as it stands.
        """
        if b'"' not in self._data or not _STRAY_QUOTE.search(self._data, self._start):
            return False
        lines = self._data[self._start :].decode().replace("\r", "\n").split("\n")
        rows = [line for line in lines if not self._is_filler(line)]
        tabs = len(self.headers) - 1
        quotes_all = all(re.match(_QUOTED_CELL, row) for row in rows[:1])
        return not quotes_all and all(row.count("\t") == tabs for row in rows)

    def read(self) -> pa.Table:
        """Every cell as text, under the file's own column names."""
        names = [str(position) for position in range(len(self.headers))]
        body = pa.py_buffer(self._data).slice(self._start)
        if not body.size:
            return pa.schema([(name, pa.string()) for name in self.headers]).empty_table()
        try:
            # `read_csv` would hold every parsed block until the last: more than the file's size.
            table = pyarrow.csv.open_csv(
                pa.BufferReader(body),
                pyarrow.csv.ReadOptions(column_names=names, block_size=4 << 20, use_threads=False),
                pyarrow.csv.ParseOptions(
                    delimiter=self._separator,
                    quote_char=self._is_quoted and '"',
                    newlines_in_values=True,
                    invalid_row_handler=lambda row: (
                        "skip" if self._is_filler(row.text) else "error"
                    ),
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, _CELLS)),
            ).read_all()
        except pa.ArrowInvalid as error:
            self._check_rows()
            raise InputError(f"cannot be read as a table: {error}", self.path) from None
        cells = (chunk.dictionary for column in table.columns for chunk in column.chunks)
        if b'"' in self._data and any(pc.any(pc.match_substring(c, "\n")).as_py() for c in cells):
            self._check_rows()  # Arrow lets an unclosed quote swallow the lines after it
        if Path(self.path).is_file():  # unlike a pipe, it can be read again if a line is asked for
            del self._data
        return table.rename_columns(self.headers)

    def line_of(self, row: int) -> int:
        """The line on which a row of `read` starts."""
        return self._lines[row] if row < len(self._lines) else self.header_line

    @cached_property
    def _lines(self) -> list[int]:
        return [line for line, _ in self.rows()]

    def _is_filler(self, text: str) -> bool:
        return not text.strip(self._separator + ' \t"') or text.startswith(("#", "```"))

    def _check_rows(self) -> None:
        quotes_all = self._data.startswith(b'"', self._start)  # so a program wrote it, with care
        for line, cells in self.rows():
            if len(cells) != len(self.headers):
                raise InputError(
                    f"the header has {len(self.headers)} fields, but this row has {len(cells)}; "
                    f"add the missing ones, or quote any text that contains {self._separator!r}",
                    self.path,
                    line,
                )
            if not quotes_all and self._holds_rows(self._separator.join(cells)):
                raise InputError(
                    "a quotation mark opens a cell here that takes in the rows after it; "
                    'remove the mark, or write the cell as """Joe" for "Joe',
                    self.path,
                    line,
                )

    def _holds_rows(self, row: str) -> bool:
        """Whether each line of a row looks like a whole row. In prose, a space follows a comma."""
        if "\n" not in row:
            return False
        between = re.compile(re.escape(self._separator) + "(?! )")
        counts = [len(between.findall(line)) for line in row.split("\n")]
        return set(counts) == {len(self.headers) - 1} and sum(counts[1:]) >= _TELLING_SEPARATORS

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's first line and its cells: the slow reading, for error messages."""
        text = io.TextIOWrapper(io.BytesIO(self._data[self._start :]), "utf-8", newline="")
        quote = '"' if self._is_quoted else None
        reader = csv.reader(text, delimiter=self._separator, quotechar=quote, strict=True)
        line = self.header_line + 1
        try:
            for cells in reader:
                if len(cells) == len(self.headers) or not self._is_filler("".join(cells)):
                    yield line, cells
                line = self.header_line + reader.line_num + 1
        except csv.Error:
            limit = csv.field_size_limit()
            message = f"a quotation mark is not closed, or a cell is over {limit:,} characters"
            raise InputError(message, self.path, line) from None


def _split(line: str, separator: str) -> list[str]:
    line = line[: csv.field_size_limit()].rstrip("\r\n")
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator))]
