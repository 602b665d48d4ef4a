"""A log of impressions under any file name, told by the names of its columns."""

import re
from contextlib import suppress
from pathlib import Path

from ltr.core.errors import InputError
from ltr.core.files import format_of, iter_text
from ltr.core.tables.delimited import HEADER_LINES
from ltr.core.tables.files import TABLE_FORMATS
from ltr.core.tables.schema import IMPRESSIONS, QRELS
from ltr.data.layouts.listing import Contents, Listing


def read_search_log(listing: Listing) -> Contents | None:
    """The folder's one table with positions and clicks, unless a file is named as the log."""
    if "impressions" in listing.tables or "qrels" in listing.tables:
        return None
    tables = listing.peek(rf".*\.({'|'.join(TABLE_FORMATS)}|xlsx)")
    logs = [path for path in tables if path not in listing.tables.values() and is_log(path)]
    if len(logs) > 1:
        remedy = listing.declared["impressions"].remedy(f"file={logs[0].name}")
        cause = f"has both {logs[0].name} and {logs[1].name}; name one file in place of the folder"
        raise InputError(cause + remedy, listing.folder)
    listing.used += logs
    return Contents({"impressions": logs[0]}) if logs else None


def is_log(path: Path) -> bool:
    """Whether a table's header names a position and a click or booking, and is not of judgments."""
    with suppress(InputError, OSError, ValueError):  # whoever reads the file will say what is wrong
        for names in _possible_headers(path):
            found = {column.name for column in IMPRESSIONS.match(names).values()}
            if "position" in found and found & {"click", "booking"}:
                return bool(QRELS.lacking(names))
    return False


def _possible_headers(path: Path) -> list[list[str]]:
    if format_of(path) == "parquet":
        from pyarrow import parquet

        return [parquet.read_schema(path).names]
    if format_of(path) == "xlsx":
        import openpyxl

        book = openpyxl.load_workbook(path, read_only=True)
        rows = (row for s in book for row in s.iter_rows(max_row=HEADER_LINES, values_only=True))
        headers = [list(map(str, row)) for row in rows]
        book.close()
        return headers
    lines = next(iter_text(path), "")[: 1 << 18].splitlines()[:HEADER_LINES]
    return [re.split(r'[,;|\t":]+', line) for line in lines]
