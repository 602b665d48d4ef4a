"""Cells of text, as people and spreadsheets write them, turned into numbers and times.

Every part of a cell counts. A cell that could mean two things is settled by the rest of its column
or by a declaration, and is otherwise refused.
"""

import math
import re
import warnings
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date, datetime
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.tables.schema import Kind

DATE_ORDERS = ("day-first", "month-first", "year-first")
COUNTED_TIMES = ("unix", "unix-ms", "excel")
"""Seconds or milliseconds since 1970, or a spreadsheet's days since 1900."""

_NO_BREAK, _NO_WIDTH = "\u00a0\u2007\u202f", "\u200b\u2060\ufeff"
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_UNKNOWN = r"(?i)^(|na|n/a|#n/a|nan|null|none|-|–|\?)$"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_SPACED_THOUSANDS = r"^[-+]?\d{1,3}([\pZ'’]\d{3})+([.,]\d*)?$"
_SPELLINGS = (("−", "-"), (r"(?i)^(true|yes)$", "1"), (r"(?i)^(false|no)$", "0"))

_OUT_OF = r"(?i)^(?P<given>[\d.,]+) ?(?:/|out of|of) ?(?P<best>[1-9]\d{0,2})(?:[.,]0)?$"
_DEGREES = re.compile(
    r"(?i)(?P<before>[NSEW]?) *(?P<sign>[-+−]?)(?P<degrees>\d+(?:[.,]\d+)?) *"
    r"(?:[°º] *(?:(?P<minutes>[0-5]?\d(?:[.,]\d+)?) *['′’] *"
    r"(?:(?P<seconds>[0-5]?\d(?:[.,]\d+)?) *(?:[\"″”]|'') *)?)?)?(?P<after>[NSEW]?)"
)

_FEW_CELLS = 20
_LIKE_NUMBER = (
    r"(?i)^(true|false|yes|no|[-+−]?inf|[-+−]?(\d[\d.,'’]*(\pZ\d{3}[\d.,]*)*|[.,]\d+)(e[-+]?\d+)?)$"
)
_LIKE_AMOUNT = r"^(\p{Sc}|[A-Z]{3} )?\pZ?[-+]?\d[\d.,]*(\pZ?(\p{Sc}|%|km|mi|m)|\pZ[A-Z]{3})?$"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_LIKE_DATE = (
    r"(?i)^(\pL+,? )?(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(\d\d)?"
    rf"|\d\d?\. ?\d\d?\. ?\d{{4}}|\d\d?[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})"
    r"($|[ T,])"
)

_UNIX = r"^(\d{9,10}(\.\d+)?|\d{13})$"  # seconds or milliseconds
_MONTH_AND_DAY = r"(0[1-9]|1[0-2])([0-2]\d|3[01])"
# 2024053118 and 2405311830 are dates, or else Unix times from 2030 on.
_UNIX_OR_DATE = (
    rf"^((19|20)\d\d{_MONTH_AND_DAY}[0-2]\d|(19|[2-9]\d){_MONTH_AND_DAY}[0-2]\d[0-5]\d)$"
)
_ZONES_BY_OFFSET = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "CST MDT",
    -5: "EST CDT",
    -4: "EDT",
    -3: "BRT ADT",
    0: "WET",
    1: "CET MEZ BST WEST WAT",
    2: "EET CEST MESZ SAST CAT",
    3: "EEST MSK EAT",
    7: "WIB ICT",
    8: "HKT SGT PHT AWST",
    9: "JST KST",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_ZONE_HOURS = {name: hours for hours, names in _ZONES_BY_OFFSET.items() for name in names.split()}
_SHARED_ZONE_NAMES = ("CST", "IST", "AST")
"""Chicago or China; India, Ireland or Israel; the Atlantic or Arabia."""
_ZONE_NAME = "|".join([*_ZONE_HOURS, *_SHARED_ZONE_NAMES])
_TIME_SPELLINGS = (
    (r"^((?:19|20)\d{6})[T ]?(\d\d)(\d\d)(\d\d)([^\d].*)?$", r"\1 \2:\3:\4\5"),
    (r"^((?:19|20)\d{6})[T ]?(\d\d)(\d\d)([^\d].*)?$", r"\1 \2:\3\4"),
    (rf"(?i)^(\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?(?: (?:UTC|GMT|{_ZONE_NAME}))?),? (.+)$", r"\2 \1"),
    (r"(?i)([^\d:.] \d\d?|\d \d\d?) ?([ap]\.?m\b)", r"\1:00 \2"),
)
_OFFSET = r"[-+](?:0?\d|1[0-4])(?::?(?:00|30|45))?"
_UTC = rf"(?:UTC|GMT)(?: ?{_OFFSET})?"
_ZONE_LABEL = rf" \([\pL ]+\)|\[[\w/]+\]| (?:UTC|GMT|{_ZONE_NAME})"  # says what the offset has said
_CLOCK = (
    r"(?i)^(?P<day>.*?)(?:(?:,? +(?:at +)?|T)"
    r"(?P<hour>[01]?\d|2[0-4])[:.h](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d(?:[.,]\d+)?))?"
    r" *(?P<half>[ap]\.?m\.?)?"
    rf" *(?P<zone>Z|\(?(?:{_UTC}|{_ZONE_NAME})\)?|(?:UTC|GMT)? ?{_OFFSET}(?:{_ZONE_LABEL})?)?"
    r"(?P<year> \d{4})?)?$"
)
_THREE_NUMBERS = re.compile(r"(?:([^\W\d]+)\.?,? )?(\d{1,4})([./-]) ?(\d\d?)\3 ?(\d{1,4})\.?")
_EXCEL_1970 = 25569
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_NO_TIME = "is not a date and time; write it as 2024-05-31 18:30"
_ANY_FORMAT = "time_format=%d/%m/%Y %H:%M"


class CellError(Exception):
    """The cell at `index` cannot be read. The table reader adds the file, line and column."""

    def __init__(self, index: int, cause: str, *settings: str) -> None:
        super().__init__(cause)
        self.index, self.settings = index, settings
        """Each of the settings is a declaration that might settle it."""


def parse_cells(
    cells: pa.Array,
    kind: Kind,
    *,
    time_format: str | None = None,
    decimal: str | None = None,
    largest: float = math.inf,
    beside_commas: bool = False,
    compass: str = "",
    is_rating: bool = False,
) -> pa.Array:
    """Convert a column's distinct cells. A blank is missing; `NA` is text in an id or a name.

    `beside_commas` says that another column of the table has decimal commas. `compass` is
    `NS` for latitudes and `EW` for longitudes. A rating such as `8/10` is scaled to `largest`.
    """
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        cells = _as_seen(cells, compose=kind == "text")
        if kind not in ("id", "text") and pc.any(_match(cells, "[０-９]")).as_py():
            cells = pa.array(text and text.translate(_FULL_WIDTH) for text in cells.to_pylist())
    cells = pc.utf8_trim_whitespace(cells)
    if kind in ("id", "text"):
        if pc.any(pc.starts_with(cells, "'")).as_py():
            # Undo the apostrophe that keeps a spreadsheet from reading a cell as a formula.
            cells = pc.replace_substring_regex(cells, "^'([-=+@])", r"\1")
        return _without(cells, pc.invert(pc.binary_length(cells).cast(pa.bool_())))
    cells = _without(cells, _match(cells, _UNKNOWN))
    if kind == "time":
        return _times(cells, time_format)
    if kind == "price":
        signs = pc.utf8_length(cells).cast(cells.type)
        cells = pc.if_else(_match(cells, r"^\p{Sc}+$"), signs, cells)
    if compass and pc.any(_match(cells, "(?i)[°º]|^[NSEW]|[NSEW]$")).as_py():
        texts = enumerate(cells.to_pylist())
        cells = pa.array((t and signed_degrees(t, compass, at) for at, t in texts), pa.string())
    if is_rating:
        return _ratings(cells, decimal, largest, beside_commas)
    return _numbers(cells, kind == "count", decimal, largest, beside_commas)


def signed_degrees(text: str, compass: str, index: int = 0) -> str:
    """`74.5 W` or `74°30'W` as `-74.5`. Any other text is left for the reader of numbers."""
    if not (found := _DEGREES.fullmatch(text)):
        return text
    side, is_negative = (found["before"] + found["after"]).upper(), found["sign"] in ("-", "−")
    if side not in ("", *compass):
        cause = f"should be {' or '.join(compass)}; are latitude and longitude swapped?"
        raise CellError(index, cause)
    if is_negative and side == compass[0]:
        raise CellError(index, f"is both negative and {side}; keep the sign or the letter")
    parts = (found[name] or "0" for name in ("degrees", "minutes", "seconds"))
    degrees = sum(float(part.replace(",", ".")) / 60**n for n, part in enumerate(parts))
    return repr(-degrees if is_negative or side == compass[1] else degrees)


def best_rating(cells: pa.Array) -> int | None:
    """The top of the scale, if a cell such as `4/5` or `8 out of 10` gives it."""
    fractions = pc.extract_regex(_without_stars(cells), _OUT_OF).drop_null()
    return int(fractions[0]["best"].as_py()) if len(fractions) else None


def _without_stars(cells: pa.Array) -> pa.Array:
    return _respelt(pc.utf8_trim_whitespace(cells), [(r"(?i)(\d) ?(stars?|★)$", r"\1")])


def _ratings(cells: pa.Array, decimal: str | None, largest: float, beside_commas: bool) -> pa.Array:
    cells, best = _without_stars(cells), best_rating(cells)
    if best is None:
        return _numbers(cells, False, decimal, largest, beside_commas)
    given, bests = pc.extract_regex(cells, _OUT_OF).flatten()
    _refuse(pc.not_equal(bests, str(best)), f"is not out of {best}, as others are; use one scale")
    if largest not in (best, math.inf):
        bare = pc.and_not(cells.is_valid(), given.is_valid())
        _refuse(bare, f"does not say, as others do, that it is out of {best}; use one form")
    ratings = _numbers(pc.coalesce(given, cells), False, decimal, best, beside_commas)
    _refuse(pc.greater(ratings, best), f"is more than {best}")
    return ratings if largest == math.inf else pc.divide(pc.multiply(ratings, largest), best)


def guess_kind(cells: pa.Array) -> Kind:
    """What a column's distinct cells are: `number` (yes and no too), `time` or `text`.

    Among many numbers or dates, a few other cells are taken for mistakes, which parsing will name.

    >>> [guess_kind(pa.array(c)) for c in (["4,5", "NULL"], ["1", "3+"], ["31 May 2024"])]
    ['number', 'text', 'time']
    """
    sample = pc.utf8_trim_whitespace(cells.take(np.arange(0, len(cells), 1 + len(cells) // 1000)))
    sample = sample.filter(pc.invert(_match(sample, _UNKNOWN)))
    needed = len(sample) * (1 if len(sample) <= _FEW_CELLS else 0.9)
    forms: dict[Kind, str] = {"time": _LIKE_DATE, "number": _LIKE_NUMBER}
    for kind, form in forms.items():
        if len(sample) and pc.sum(_match(sample, form)).as_py() >= needed:
            return kind
    # As categories, so many amounts would lose their order without a word.
    amounts = len(sample) > _FEW_CELLS and pc.sum(_match(sample, _LIKE_AMOUNT)).as_py() >= needed
    return "text" if len(sample) and not amounts else "number"


def _as_seen(cells: pa.Array, compose: bool) -> pa.Array:
    """One spelling of what looks the same, so that an id, a city or a category equals itself.

    An id keeps its accents as they are: trec_eval will compare its bytes with the judgments'.
    """
    if pc.any(pc.match_substring_regex(cells, f"[{_NO_BREAK}{_NO_WIDTH}]")).as_py():
        cells = pc.replace_substring_regex(cells, f"[{_NO_BREAK}]", " ")
        cells = pc.replace_substring_regex(cells, f"[{_NO_WIDTH}]", "")
    if compose and pc.any(pc.match_substring_regex(cells, "[\u0300-\u036f]")).as_py():
        return pa.array((text and normalize("NFC", text) for text in cells.to_pylist()), cells.type)
    return cells


def _without(cells: pa.Array, unknown: pa.Array) -> pa.Array:
    return (
        pc.if_else(unknown, pa.nulls(len(cells), cells.type), cells)
        if pc.any(unknown).as_py()
        else cells
    )


def _first(mask: pa.Array) -> int | None:
    found = pc.indices_nonzero(mask)
    return int(found[0].as_py()) if len(found) else None


def _match(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, pattern)


def _refuse(bad: pa.Array, cause: str, *settings: str) -> None:
    if (index := _first(bad)) is not None:
        raise CellError(index, cause, *settings)


def _respelt(cells: pa.Array, spellings: Sequence[tuple[str, str]]) -> pa.Array:
    for written, plain in spellings:
        if pc.any(_match(cells, written)).as_py():  # far quicker than replacing
            cells = pc.replace_substring_regex(cells, written, plain)
    return cells


def _numbers(
    cells: pa.Array, whole: bool, decimal: str | None, largest: float, beside_commas: bool
) -> pa.Array:
    if not (whole or beside_commas or decimal == ","):
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64())
    cells = _respelt(cells, _SPELLINGS)
    if pc.any(spaced := _match(cells, _SPACED_THOUSANDS)).as_py():
        cells = pc.if_else(spaced, pc.replace_substring_regex(cells, r"[\pZ'’]", ""), cells)
    plain, commas = cells, beside_commas or has_decimal_commas(cells)
    for mark, other in (",.", ".,"):
        # Only 1,234 and 1.234 can be read in two ways.
        unclear = _match(cells, rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$")
        grouped = pc.and_not(_match(cells, _thousands(mark, other)), unclear)
        decimals = pc.and_not(pc.match_substring(cells, mark), pc.or_(grouped, unclear))
        groups, divides = (pc.any(shown, min_count=0).as_py() for shown in (grouped, decimals))
        if decimal or largest < 1000:
            is_thousands = bool(decimal) and mark != decimal
        elif groups != divides:
            is_thousands = groups
        elif not groups and mark == "," and (whole or commas):
            is_thousands = not commas
        elif not groups and mark == "." and not commas and not (whole and _some_lack(cells, ".")):
            is_thousands = False
        else:
            cause = "is ambiguous: write a decimal point, and no thousands mark"
            _refuse(unclear, cause, "decimal=,", "decimal=.")
            is_thousands = False
        if pc.any(grouped := pc.or_(grouped, unclear) if is_thousands else grouped).as_py():
            plain = pc.if_else(grouped, pc.replace_substring(plain, mark, ""), plain)
    plain = pc.replace_substring(plain, ",", ".")
    _refuse(pc.invert(_match(plain, _NUMBER)), "is not a number; write it as 1234.5")
    return plain.cast(pa.float64())


def _thousands(mark: str, decimal: str) -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{decimal}]\d*)?$"


def _some_lack(cells: pa.Array, mark: str) -> bool:
    """In counts, 1.000 beside 999 is a thousand or a one; beside 999.000 it is a one."""
    return not pc.all(pc.match_substring(cells, mark)).as_py()


def has_decimal_commas(cells: pa.Array) -> bool:
    """Whether a cell such as 4,5 shows that a comma is the decimal mark."""
    cells = cells.filter(pc.match_substring(cells, ","))
    numbers = _match(cells, r"^\s*[-+−]?[\d.\pZ]*,\d+\s*$")
    unclear = _match(cells, r"^\s*[-+−]?[1-9]\d{0,2},\d{3}\s*$")
    return bool(pc.any(pc.and_not(numbers, unclear)).as_py())


def _times(cells: pa.Array, form: str | None) -> pa.Array:
    """Times with an offset become UTC instants; those without stay as written."""
    if form in COUNTED_TIMES:
        number = _numbers(cells, False, None, math.inf, False)
        if form != "excel":
            return _since_1970(number, 1e6 if form == "unix" else 1e3)
        seconds = pc.round(pc.multiply(pc.subtract(number, _EXCEL_1970), 86400))
        return _since_1970(seconds, 1e6).cast(pa.timestamp("us"))
    if form and form not in DATE_ORDERS:
        return _formatted(cells, form)
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            cells[:100].cast(pa.timestamp("us", zone))  # a cast that fails is slow, so try a few
            times = cells.cast(pa.timestamp("us", zone))
            # To Arrow, 18:00-19:00 is a time with an offset.
            if not zone or pc.all(_match(cells, f"(Z|{_OFFSET})$")).as_py():
                return times
    if pc.all(_match(cells, _UNIX)).as_py():
        if pc.all(unclear := _match(cells, _UNIX_OR_DATE)).as_py():
            cause = "is ambiguous (a date, or seconds since 1970?); write it as 2024-05-31 18:30"
            _refuse(unclear, cause, "time_format=%Y%m%d%H", "time_format=unix")
        number = cells.cast(pa.float64())
        return _since_1970(number, pc.if_else(pc.greater(number, 1e11), 1e3, 1e6))
    if pc.all(serial := _match(cells, r"^\d{5}([.,]\d+)?$")).as_py():
        _refuse(serial, _NO_TIME, "time_format=excel")
    hours, past = _whole_hours(cells)
    try:
        times = _written_times(_respelt(hours.dictionary, _TIME_SPELLINGS), form)
    except CellError as error:
        error.index = pc.index(hours.indices, error.index).as_py()
        raise
    return pc.add(times.take(hours.indices), past)


def _whole_hours(cells: pa.Array) -> tuple[pa.DictionaryArray, pa.Array]:
    """The cells with 00 for their minutes and seconds, and the time that this took off.

    Taking a cell apart is slow, and a million times have only thousands of distinct hours.
    """
    cells = pa.concat_arrays([cells.cast(pa.string())])  # so that its buffers start with it
    valid, offsets, data = cells.buffers()
    text, seconds = np.frombuffer(data, np.uint8).copy(), np.zeros(len(cells), np.int64)
    colon = pc.find_substring(cells, ":").fill_null(0).to_numpy()
    colon = colon + np.frombuffer(offsets, np.int32, len(cells))
    clock = r"^([^:]*[ T])?([01]?\d|2[0-3]):[0-5]\d"
    for pattern, skip, unit in ((clock, 1, 60), (clock + r":[0-5]\d", 4, 1)):
        rows = np.flatnonzero(_match(cells, pattern).fill_null(False))
        digits = colon[rows, None] + [skip, skip + 1]
        seconds[rows] += (text[digits] - ord("0")) @ [10 * unit, unit]
        text[digits] = ord("0")
    hours = pa.Array.from_buffers(pa.string(), len(cells), [valid, offsets, pa.py_buffer(text)])
    return hours.dictionary_encode(), pa.array(seconds, pa.duration("s"))


def _since_1970(number: pa.Array, unit: pa.Array | float) -> pa.Array:
    micro = pc.round(pc.multiply(number, unit))
    _refuse(pc.greater(pc.abs(micro), 1e17), _NO_TIME, "time_format=unix-ms")
    return micro.cast(pa.int64(), safe=False).cast(pa.timestamp("us", "UTC"))


def _formatted(cells: pa.Array, form: str) -> pa.Array:
    times = []
    for index, text in enumerate(cells.to_pylist()):
        try:
            times.append(text and datetime.strptime(text, form))
        except ValueError:
            raise CellError(index, f"does not have the declared form {form}") from None
    return pa.array(times, pa.timestamp("us", "UTC" if "%z" in form else None))


def _written_times(cells: pa.Array, order: str | None) -> pa.Array:
    """Arrow reads the clocks. Python, being slow, gets only the distinct days and zones."""
    parts = pc.extract_regex(cells, _CLOCK)
    _refuse(pc.and_(cells.is_valid(), parts.is_null()), _NO_TIME, _ANY_FORMAT)
    day, hour, minute, second, half, zone, year = (part.fill_null("") for part in parts.flatten())
    unknown_zone = pc.and_(pc.equal(hour, ""), _match(day, r"\d:\d\d.* [A-Z][A-Za-z_/]+$"))
    _refuse(unknown_zone, "ends in a zone that is not known; write its offset, as 18:30+03:00")
    hour, minute, second = (
        pc.utf8_lpad(pc.replace_substring(part, ",", "."), 1, "0").cast(pa.float64()).to_numpy()
        for part in (hour, minute, second)
    )
    am, pm = (pc.starts_with(pc.utf8_lower(half), letter).to_numpy(False) for letter in "ap")
    past_midnight = (hour == 24) & (pm | (minute + second > 0))  # 24:00 itself ends the day
    _refuse(pa.array(am & (hour > 12) | pm & (hour == 0) | past_midnight), _NO_TIME)
    hour = np.where(am | pm, hour % 12 + 12 * pm, hour)
    days = pc.if_else(cells.is_valid(), pc.binary_join_element_wise(day, year, ""), None)
    days = days.dictionary_encode()
    try:
        dates = _dates(days.dictionary.to_pylist(), order)
    except CellError as error:
        error.index = pc.index(days.indices, error.index).as_py()
        raise
    zoned = pc.not_equal(zone, "")
    if has_zone := pc.any(zoned).as_py():
        bare = pc.and_not(cells.is_valid(), zoned)
        _refuse(bare, "has no UTC offset, though other times do; use one form")
    zone = pc.utf8_trim(pc.utf8_upper(zone), "()")
    shared = [n for n in _SHARED_ZONE_NAMES if n != "CST" or pc.index(zone, "CDT").as_py() < 0]
    if (index := _first(pc.is_in(zone, pa.array(shared)))) is not None:
        cause = f"could be in several zones named {zone[index]}; write its offset, or local time"
        raise CellError(index, cause, f"time_format=%Y-%m-%d %H:%M {zone[index]}")
    zones = zone.dictionary_encode()
    minute = minute - np.array(list(map(_offset, zones.dictionary.to_pylist())))[zones.indices]
    midnights = pa.array(dates, pa.date32()).cast(pa.timestamp("us")).take(days.indices)
    clock = np.rint((hour * 3600 + minute * 60 + second) * 1e6).astype("timedelta64[us]")
    return pc.add(midnights, pa.array(clock)).cast(pa.timestamp("us", "UTC" if has_zone else None))


def _offset(zone: str) -> int:
    """The minutes by which a zone, such as `UTC +03:00` or `EEST`, is ahead of UTC."""
    if not (found := re.search(r"([-+])(\d\d??):?(\d\d)?(?!\d)", zone)):
        return round(60 * _ZONE_HOURS.get(zone, 0))
    return int(found[1] + "1") * (int(found[2]) * 60 + int(found[3] or 0))


def _dates(texts: list[str], order: str | None) -> list[date]:
    numeric = {
        i: found for i, text in enumerate(texts) if (found := _THREE_NUMBERS.fullmatch(text))
    }
    year_last = {i: found for i, found in numeric.items() if len(found[2]) < 3}
    order = order or _date_order(year_last)
    dates = []
    for index, text in enumerate(texts):
        try:
            day = _numeric_date(numeric[index], order) if index in numeric else _named_date(text)
        except (ValueError, OverflowError, Warning):
            raise CellError(index, _NO_TIME, _ANY_FORMAT) from None
        named = re.search(rf"\b({'|'.join(_WEEKDAYS)})", text.lower())
        if named and named[1] != _WEEKDAYS[day.weekday()]:
            raise CellError(index, f"names the wrong weekday: {day} is a {day:%A}")
        dates.append(day)
    if order != "year-first":
        _check_not_half_converted(dates, year_last.keys())
    return dates


def _check_not_half_converted(dates: list[date], year_last: Collection[int]) -> None:
    """A spreadsheet set to the other order turns 05/06/2024 into the wrong date, and leaves
    13/06/2024 as text. So the two forms part exactly at the 12th of the month."""
    converted = [day for index, day in enumerate(dates) if index not in year_last]
    parts_at_12 = all((day.day > 12) == (index in year_last) for index, day in enumerate(dates))
    if year_last and parts_at_12 and any(day.day != day.month for day in converted):
        raise CellError(
            min(year_last),
            "was left as text, while only days up to the 12th became dates: a spreadsheet has "
            "swapped their day and month; import the original again, with this column as text",
        )


def _date_order(dates: dict[int, re.Match[str]]) -> str:
    """Settle 03/04/2024 and 24/05/31 by the other dates of their column, and never by a guess."""
    settings = [f"time_format={order}" for order in DATE_ORDERS]
    day_first = [i for i, d in dates.items() if int(d[2]) > 12 or d[3] == "."]
    month_first = [i for i, d in dates.items() if int(d[4]) > 12]
    if day_first and month_first:
        cause = "has the month first, unlike other dates; use YYYY-MM-DD"
        raise CellError(month_first[0], cause, *settings[:2])
    short = {i: d for i, d in dates.items() if len(d[5]) < 3}
    if short and not month_first and all(len(d[2]) == 2 and int(d[5]) < 32 for d in short.values()):
        # A table has many more days than years.
        firsts, lasts = ({d[part] for d in short.values()} for part in (2, 5))
        if len(firsts) < 3 * len(lasts):
            cause = "is ambiguous (day or year first?); write it as YYYY-MM-DD"
            raise CellError(min(short), cause, settings[0], settings[2])
    unclear = [i for i, d in dates.items() if int(d[2]) != int(d[4])]
    if unclear and not (day_first or month_first):
        cause = "is ambiguous (day or month first?); write it as YYYY-MM-DD"
        raise CellError(unclear[0], cause, *settings[:2])
    return "day-first" if day_first else "month-first"


def _numeric_date(found: re.Match[str], order: str) -> date:
    order = "year-first" if len(found[2]) > 2 else order
    parts = {"day-first": (5, 4, 2), "month-first": (5, 2, 4), "year-first": (2, 4, 5)}[order]
    year, month, day = found.group(*parts)
    if found[1] and found[1][:3].lower() not in _WEEKDAYS:
        raise ValueError
    return datetime.strptime(f"{year} {month} {day}", f"%{'yY'[len(year) > 2]} %m %d").date()


def _named_date(text: str) -> date:
    """20240531, or a date with its month in words."""
    from dateutil import parser

    if re.fullmatch(r"\d{8}", text):
        return date.fromisoformat(text)
    if len(re.findall(r"\d+", text)) != 2:  # a day and a year, with nothing left over
        raise ValueError
    with warnings.catch_warnings(action="error"):
        # What a cell leaves out comes from the default, so two defaults expose half a date.
        time, again = (parser.parse(text, default=datetime(n, n, n, n)) for n in (1, 3))
    if time.date() != again.date() or time.hour == again.hour:
        raise ValueError
    return time.date()
