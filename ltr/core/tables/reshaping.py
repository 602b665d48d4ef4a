"""Tables that spread one column over several: a date beside a clock, or a column for each venue."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.tables.origin import Origin
from ltr.core.tables.schema import CLOCK_NAMES, DATE_NAMES, ID_NAME, Schema, plain_name

_SAMPLED_ROWS = 1000
_HAS_DATE = re.compile(
    r"\d([-/])\w+\1\d|\d\. ?\w+\. ?(\d{4}|\d\d \d)|\d{4}\.\d+\.\d|[A-Za-z]{3}.*\d{4}|^\d{8}"
)
_HAS_CLOCK = re.compile(r"(?i)\d:\d\d|\d \d\d?[.h]\d\d|\d{9}|\dT\d|\d ?[ap]m")
_ENDS_IN_CLOCK = re.compile(r"(?i)(.*\d[ T])?\d\d?:\d\d(:[\d.]+)?( ?[ap]m|Z|[-+][\d:]+)?")
_MIDNIGHT = r"(?i)[ T](0?0:00(:00(\.0+)?)?|12:00(:00)? ?am)$"
_STAMP_NAMES = ("timestamp", "datetime", "utctimestamp", *DATE_NAMES)
_CALENDAR = r"year|quarter|month|mdate|week|weekday|dayof(week|month)|season|(is)?(holiday|weekend)"
_NO_VENUE = "|".join(
    ["", *_STAMP_NAMES, *CLOCK_NAMES, _CALENDAR, r"(grand)?total|sum|index|unnamed\d+"]
)


def with_one_time(raw: pa.Table, schema: Schema, origin: Origin) -> pa.Table:
    """Join a date to the clock beside it. Alone, the date would pass for midnight."""
    names = [plain_name(name) for name in raw.column_names]
    matched = {column.name: at for at, column in schema.match(raw.column_names).items()}
    if (at := matched.get("time")) is None:
        return raw
    if declared := schema.declared.columns.get("time"):
        parts = [names.index(plain_name(name)) for name in declared]
    else:
        ignored = set(map(plain_name, schema.declared.ignore))
        free = [i for i, n in enumerate(names) if i not in matched.values() and n not in ignored]
        parts = _parts_of_time(raw, at, free, schema, origin)
    if parts == [at]:
        return raw
    texts = [pc.utf8_trim_whitespace(raw.column(i).cast(pa.string())) for i in parts]
    if len(texts) > 1:
        texts[0] = pc.replace_substring_regex(texts[0], _MIDNIGHT, "")
        clock = texts[-1] if "%" in (schema.declared.time_format or "") else _clocks(texts[-1])
        texts[-1] = pc.if_else(pc.equal(clock, ""), None, clock)
    # The time takes the name that was matched, unless the other's says that it is in UTC.
    is_utc = not declared and any("utc" in names[i] for i in parts)
    name = "utc_time" if is_utc else raw.column_names[at]
    raw = raw.set_column(at, name, pc.binary_join_element_wise(*texts, " "))
    return raw.select([i for i in range(len(names)) if i == at or i not in parts])


def _parts_of_time(
    raw: pa.Table, at: int, free: list[int], schema: Schema, origin: Origin
) -> list[int]:
    """The columns that give the time, the date first, if the one `at` gives only half of it."""
    headers = raw.column_names
    names = [plain_name(header) for header in headers]
    if names[at] not in DATE_NAMES and not _shows(_HAS_DATE, raw, at):
        dates = [i for i in free if names[i] in DATE_NAMES and _sample(raw, i)]
        stamps = [i for i in free if names[i] in _STAMP_NAMES and _shows(_HAS_DATE, raw, i)]
        if stamps or dates:
            best = min(stamps or dates, key=lambda i: _STAMP_NAMES.index(names[i]))
            if not _shows(_HAS_CLOCK, raw, best):
                return [best, at]
            _check_redundant(raw, best, at, schema, origin)
            return [best]
    clocks = [i for i in free if names[i] in CLOCK_NAMES and _sample(raw, i)]
    if _shows(_HAS_CLOCK, raw, at):
        if names[at] in DATE_NAMES and clocks:
            _check_redundant(raw, at, clocks[0], schema, origin)
        return [at]
    if len(clocks) == 1:
        return clocks if _shows(_HAS_DATE, raw, clocks[0]) else [at, *clocks]
    if names[at] not in DATE_NAMES and any(map(_HAS_CLOCK.search, _sample(raw, at))):
        return [at]  # every time is midnight, and says so
    unknown = [i for i in free if (s := _sample(raw, i)) and all(map(_ENDS_IN_CLOCK.fullmatch, s))]
    if others := clocks or unknown:
        date, clock = headers[at], headers[others[0]]
        remedy = schema.declared.remedy(f"columns.time={date},{clock}", f"columns.time={date}")
        raise origin.header_error(
            f"'{date}' has no time of day, and '{clock}' may hold it; if so, name it time{remedy}"
        )
    return [at]


def _shows(pattern: re.Pattern[str], raw: pa.Table, at: int) -> bool:
    """Whether a column has a date, or a clock. Midnight is how many programs write a bare date."""
    return any(pattern.search(re.sub(_MIDNIGHT, "", cell)) for cell in _sample(raw, at))


def _check_redundant(raw: pa.Table, stamp: int, clock: int, schema: Schema, origin: Origin) -> None:
    """A clock beside a full time may only repeat it, so each time goes with one clock."""
    pairs = pa.table([raw.column(i).cast(pa.string()) for i in (stamp, clock)], ["stamp", "clock"])
    pairs = pairs.filter((pc.field("stamp") != "") & (pc.field("clock") != ""))
    pairs = pairs.group_by(pairs.column_names).aggregate([])
    if len(pc.unique(pairs["stamp"])) < len(pairs):
        date, hour = raw.column_names[stamp], raw.column_names[clock]
        remedy = schema.declared.remedy(f"columns.time={date}")
        raise origin.header_error(
            f"'{date}' has a time of day, and '{hour}' gives another; keep only one{remedy}"
        )


def _sample(raw: pa.Table, at: int) -> list[str]:
    """Some filled cells. Every n-th row of hourly counts could fall on one hour, so lots decide."""
    column = raw.column(at)
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
        return []
    rows = np.random.default_rng(0).choice(len(column), min(len(column), _SAMPLED_ROWS), False)
    cells = column.take(rows).cast(pa.string()).drop_null().to_pylist()
    return list(filter(None, map(str.strip, cells)))


def _clocks(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """`6`, `6:00-6:59` and `6:00-7:00` are 6:00. A longer span is left to be refused."""

    def start(cell: str) -> str:
        if span := re.fullmatch(r"(\d\d?)[:.]00 ?[-–] ?(\d\d?)[:.](59|00)", cell):
            hours = (int(span[2]) - int(span[1]) + (span[3] == "59")) % 24
            return f"{span[1]}:00" if hours == 1 else cell.replace("-", " to ")
        return re.sub(r"^(\d\d?)(\.0)?$", r"\1:00", cell)

    distinct = pc.unique(cells).drop_null()
    starts = pa.array(map(start, distinct.to_pylist()), pa.string())
    return starts.take(pc.index_in(cells, distinct))


def wide_columns(raw: pa.Table, schema: Schema) -> list[int]:
    """The columns that each hold a venue's counts, if the table has a row for each time."""
    matched = {column.name: at for at, column in schema.match(raw.column_names).items()}
    if list(matched) != ["time"] or not any(column.wide for column in schema.columns):
        return []
    skipped = {plain_name(raw.column_names[matched["time"]])}
    skipped |= set(map(plain_name, schema.declared.ignore))
    names = {at: n for at, h in enumerate(raw.column_names) if (n := plain_name(h)) not in skipped}
    venues = [at for at, name in names.items() if not re.fullmatch(_NO_VENUE, name)]
    # Otherwise it is a list of visits or counts under names that we do not know.
    times = len(pc.unique(raw.column(matched["time"]).cast(pa.string())))
    has_ids = any(re.search(ID_NAME, raw.column_names[i]) for i in venues)
    numbers = [[not cell[-1].isalpha() for cell in _sample(raw, at)] or [True] for at in venues]
    is_wide = times > 0.9 * len(raw) and not has_ids and all(map(any, numbers))
    return venues if is_wide else []
