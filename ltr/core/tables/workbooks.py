"""Excel's .xlsx workbooks: find the sheet that holds a table, and its header."""

import re
import warnings
import zipfile
from collections.abc import Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import pyarrow as pa

from ltr.core.errors import InputError, choose
from ltr.core.files import StrPath
from ltr.core.tables.delimited import HEADER_LINES, Header, find_header
from ltr.core.tables.origin import Origin
from ltr.core.tables.schema import Schema, plain_name

if TYPE_CHECKING:
    from openpyxl.worksheet.worksheet import Worksheet

MAX_WORKBOOK_BYTES = 256 << 20
"""Unpacked. That is about a million rows of five columns."""


def read_sheet(path: StrPath, schema: Schema) -> tuple[pa.Table, Origin]:
    """A sheet's cells under its own column names. An error's line is the sheet's row."""
    import openpyxl

    try:
        with Path(path).open("rb") as stream, warnings.catch_warnings(action="ignore"):
            if sum(f.file_size for f in zipfile.ZipFile(stream).filelist) > MAX_WORKBOOK_BYTES:
                limit = f"{MAX_WORKBOOK_BYTES >> 20} MB"
                raise InputError(f"unpacks to over the limit of {limit}; save it as CSV", path)
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            headers = {s.title: h for s in book.worksheets if (h := _header(s, schema))}
            title = _choose_sheet(headers, schema, path)
            header = headers[title]
            rows = enumerate(book[title].iter_rows(header.line + 1, values_only=True))
            filled = {header.line + 1 + n: _trimmed(row) for n, row in rows if _trimmed(row)}
            _check_formulas(stream, book[title], header, schema)
    except InputError as error:
        raise InputError(error.cause, path, error.line) from None
    except Exception as error:  # openpyxl raises whatever a damaged file leads it to
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot be read as a workbook: {cause}", path) from None
    columns = list(zip_longest(header.names, *filled.values()))
    table = pa.table([_array(cells[1:]) for cells in columns], [c[0] or "" for c in columns])
    others = () if schema.declared.sheet else (f"the sheet {t}" for t in headers if t != title)
    return table, Origin(path, list(filled).__getitem__, header.line, unused=tuple(others))


def _check_formulas(stream: BinaryIO, values: "Worksheet", header: Header, schema: Schema) -> None:
    """Refuse a formula that was never worked out. A library that writes one stores nothing for
    its value, or else 0 and a request to calculate the workbook when it is opened."""
    import openpyxl

    archive = zipfile.ZipFile(stream)
    sheets = (archive.read(name) for name in archive.namelist() if "worksheets/" in name)
    if not any(re.search(rb"<(\w+:)?f[ >]", xml) for xml in sheets):
        return
    settings = b"".join(archive.read(n) for n in archive.namelist() if n.endswith("workbook.xml"))
    unset = (None, 0) if re.search(rb'fullCalcOnLoad="(1|true)"', settings) else (None,)
    formulas = openpyxl.load_workbook(stream, read_only=True, keep_links=False)[values.title]
    formulas.reset_dimensions()
    ignored = set(map(plain_name, schema.declared.ignore))
    first = header.line + 1
    for row in zip(formulas.iter_rows(first), values.iter_rows(first), strict=True):
        for name, cell, stored in zip(header.names, *row, strict=False):
            is_unset = stored.value in unset and stored.data_type != "str"  # "" is a value
            if cell.data_type == "f" and is_unset and plain_name(name) not in ignored:
                raise InputError(
                    f"the cell {cell.coordinate} ({name}) has a formula with no stored value; open "
                    "the workbook in a spreadsheet, and save it again"
                    + schema.declared.remedy(f"ignore={name}"),
                    line=cell.row,
                )


def _header(sheet: "Worksheet", schema: Schema) -> Header | None:
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut the table short
    top = enumerate(map(_trimmed, islice(sheet.iter_rows(values_only=True), HEADER_LINES)), 1)
    lines = ([Header(n, [(_text(cell) or "").strip() for cell in row])] for n, row in top if row)
    return find_header(lines, schema)


def _choose_sheet(headers: dict[str, Header], schema: Schema, path: StrPath) -> str:
    if wanted := schema.declared.sheet:
        choose(headers, wanted, "sheet")
        return wanted
    if not headers:
        raise InputError(f"is empty; expected a table of {schema.name}", path)
    named = [title for title in headers if plain_name(title) == schema.name]
    fitting = named or [title for title, h in headers.items() if not schema.lacking(h.names)]
    if len(fitting) > 1:
        remedy = schema.declared.remedy(f"sheet={fitting[0]}")
        raise InputError(
            f"the sheets {fitting[0]} and {fitting[1]} could both be the table; "
            f"name one of them {schema.name}{remedy}"
        )
    return (
        fitting[0] if fitting else max(headers, key=lambda t: len(schema.match(headers[t].names)))
    )


def _trimmed(row: Sequence[object]) -> Sequence[object]:
    end = len(row)
    while end and row[end - 1] in (None, ""):
        end -= 1
    return row[:end]


def _array(cells: Sequence[object]) -> pa.Array:
    """Fractions stay numbers, so that the question of a decimal mark never arises for them."""
    kinds = {type(cell) for cell in cells if cell is not None}
    if float in kinds and kinds <= {int, float}:
        return pa.array(
            [float(cell) if isinstance(cell, int) else cell for cell in cells], pa.float64()
        )
    return pa.array(map(_text, cells), pa.string())


def _text(cell: object) -> str | None:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:  # else it is rounded
        cell = int(cell)
    return None if cell is None else str(cell)
