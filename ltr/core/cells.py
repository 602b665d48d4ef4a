"""Cells of text, as people and spreadsheets write them, turned into numbers and times."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.schema import Kind

_UNKNOWN = r"^(|na|n/a|#n/a|nan|null|none|-|–|\?)$"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.0*)?$"
_DAY_AND_MONTH = re.compile(r"^(\d{1,2})([./-])(\d{1,2})[./-]\d{2,4}\b")


class CellError(Exception):
    """The cell at `index` cannot be read. The table reader adds the file, line and column."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(cause)
        self.index = index


def parse_cells(cells: pa.Array, kind: Kind) -> pa.Array:
    """Convert a column's distinct cells. A blank is missing; `NA` is text in an id or a name."""
    cells = pc.utf8_trim_whitespace(cells)
    if kind in ("id", "text"):
        if pc.any(pc.starts_with(cells, "'")).as_py():
            # Undo the apostrophe that keeps a spreadsheet from reading a cell as a formula.
            cells = pc.replace_substring_regex(cells, "^'([-=+@])", r"\1")
        return _without(cells, pc.equal(cells, ""))
    cells = _without(cells, pc.match_substring_regex(cells, _UNKNOWN, ignore_case=True))
    return _times(cells) if kind == "time" else _numbers(cells, whole=kind == "count")


def _without(cells: pa.Array, unknown: pa.Array) -> pa.Array:
    return pc.if_else(unknown, None, cells) if pc.any(unknown).as_py() else cells


def _first(mask: pa.Array) -> int | None:
    found = pc.indices_nonzero(mask)
    return int(found[0].as_py()) if len(found) else None


def _numbers(cells: pa.Array, whole: bool) -> pa.Array:
    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.float64())
    cells = pc.replace_substring(cells, "−", "-")
    cells = pc.replace_substring_regex(cells, r"(\d)[\pZ'’](\d{3})", r"\1\2")
    grouped = pc.match_substring_regex(cells, _THOUSANDS)
    if whole:
        cells = pc.if_else(grouped, pc.replace_substring(cells, ",", ""), cells)
    elif (index := _first(grouped)) is not None and grouped == pc.match_substring(cells, ","):
        raise CellError(index, "is ambiguous: write decimals with a point, and no thousands mark")
    cells = pc.replace_substring(cells, ",", ".")
    if (index := _first(pc.invert(pc.match_substring_regex(cells, _NUMBER)))) is not None:
        raise CellError(index, "is not a number")
    return cells.cast(pa.float64())


def _times(cells: pa.Array) -> pa.Array:
    """Times with an offset become UTC instants; those without stay as written."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.timestamp("us", zone))
    texts = cells.to_pylist()
    day_first = _day_comes_first(texts)
    times = [text and _time(text, index, day_first) for index, text in enumerate(texts)]
    zoned = {time.tzinfo is not None: index for index, time in enumerate(times) if time}
    if len(zoned) == 2:
        raise CellError(zoned[False], "has no UTC offset, though other times do; use one form")
    return pa.array(times, pa.timestamp("us", "UTC" if True in zoned else None))


def _day_comes_first(texts: list[str | None]) -> bool:
    """Settle 03/04/2024 by the other dates of its column, and never by a guess."""
    dates = {i: m for i, text in enumerate(texts) if text and (m := _DAY_AND_MONTH.match(text))}
    day_first = [i for i, date in dates.items() if int(date[1]) > 12 or date[2] == "."]
    month_first = [i for i, date in dates.items() if int(date[3]) > 12]
    unclear = [i for i, date in dates.items() if int(date[1]) != int(date[3])]
    if day_first and month_first:
        raise CellError(month_first[0], "has the month first, unlike other dates; use YYYY-MM-DD")
    if unclear and not (day_first or month_first):
        raise CellError(unclear[0], "is ambiguous (day or month first?); write it as YYYY-MM-DD")
    return bool(day_first)


def _time(text: str, index: int, day_first: bool) -> datetime:
    from dateutil import parser

    if re.fullmatch(r"\d{9,10}(\.\d+)?|\d{13}", text):  # Unix seconds or milliseconds
        number = float(text)
        return datetime.fromtimestamp(number / 1000 if number > 1e11 else number, UTC)
    with suppress(ValueError, OverflowError, Warning), warnings.catch_warnings(action="error"):
        day_first = day_first and bool(_DAY_AND_MONTH.match(text))
        time = parser.parse(text, default=datetime.min, dayfirst=day_first)
        if time.year > 1:
            return time
    raise CellError(index, "is not a date and time; write it as 2024-05-31 18:30")
