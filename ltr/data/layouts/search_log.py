"""A log of impressions under any file name, or in many files, told by the names of its columns."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from ltr.core.errors import InputError
from ltr.core.files import format_of, iter_text
from ltr.core.tables.delimited import HEADER_LINES
from ltr.core.tables.files import TABLE_FORMATS
from ltr.core.tables.parts import Parts
from ltr.core.tables.schema import IMPRESSIONS, QRELS
from ltr.data.layouts.listing import Contents, Listing

_TABLE = rf".*\.({'|'.join(TABLE_FORMATS)})"
_NUMBER = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}|\d+")
_PARTITION = re.compile(r"\w+=.*|\d[\d-]*")


def read_search_log(listing: Listing) -> Contents | None:
    """The folder's one table with positions and clicks, unless a file is named as the log."""
    if parts := _parts(listing):
        listing.used += [*parts, *filter(None, [listing.tables.get("impressions")])]
        note = f"The log is read from {len(parts):,} files, such as {parts[0].name}."
        return Contents({"impressions": Parts(parts)}, [note] * (len(parts) > 1))
    if "impressions" in listing.tables or "qrels" in listing.tables:
        return None
    tables = listing.peek(rf"{_TABLE}|.*\.xlsx")
    logs = [path for path in tables if path not in listing.tables.values() and is_log(path)]
    if len(logs) > 1:
        remedy = listing.declared["impressions"].remedy(f"file={logs[0].name}")
        cause = f"has both {logs[0].name} and {logs[1].name}; name one file in place of the folder"
        cause += ", or move the parts of one log to a folder `impressions` in it"
        raise InputError(cause + remedy, listing.folder)
    listing.used += logs
    return Contents({"impressions": logs[0]}) if logs else None


def _parts(listing: Listing) -> list[Path]:
    """The files of a log in parts.

    They are all tables in the folder `impressions`, or one that is declared to be the log. Or else
    they are logs whose names differ only in their numbers, as dates and `part-00017` do.
    """
    named, others = listing.tables.get("impressions"), listing.tables.values()
    is_open = not (listing.only or listing.declared["impressions"].file == "")
    folder = named or listing.folder / "impressions"
    if is_open and folder.is_dir():
        parts = [path for path in _tables_in(Listing(folder)) if path not in others]
        if named and not parts:
            raise InputError(f"holds no .{', .'.join(TABLE_FORMATS)} file", folder)
        return parts
    if named or not is_open or "qrels" in listing.tables:
        return []
    alike: dict[str, list[Path]] = defaultdict(list)
    for path in (path for path in _tables_in(listing) if path not in others):
        alike[_NUMBER.sub("0", path.name.lower().removesuffix(".gz"))].append(path)
    sets = [each for each in alike.values() if len(each) > 1 or each[0].parent != listing.folder]
    logs = [paths for paths in sets if any(map(is_log, paths[:3]))]
    if listing.declared["impressions"].columns:  # so it may not be known by its header
        logs = logs or sets
    return logs[0] if len(logs) == 1 else []


def _tables_in(listing: Listing) -> list[Path]:
    """With those in folders such as `day=2026-01-05` and `2026/01`, in the order of their names."""
    folders = (path for path in listing.folder.iterdir() if _PARTITION.fullmatch(path.name))
    deeper = (path for each in folders if each.is_dir() for path in _tables_in(Listing(each)))
    return sorted([*listing.peek(f"(?!_){_TABLE}"), *deeper], key=_numerically)


def _numerically(path: Path) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(path))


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
