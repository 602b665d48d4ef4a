"""Opening hours as people write them, such as `Mon-Fri 11am-11pm Sat 10-18`.

A text is read whole or not at all: a word that is not understood might change what the rest means.
"""

import re

DAYS = ("Mo", "Tu", "We", "Th", "Fr", "Sa", "Su", "PH")

_HOLIDAY = DAYS.index("PH")
_LONGEST_TEXT = 500
_NOON, _MIDNIGHT = 12 * 60, 24 * 60
_SYNONYMS = {
    r"[–—−]|\b(?:to|till|until|through|thru)\b": "-",
    r"\band\b|&": ",",
    r"\b(?:daily|every ?day)\b": "mo-su",
    r"\bweekdays\b": "mo-fr",
    r"\bweekends?\b": "sa-su",
    r"\b(?:public |bank )?holidays\b": "ph",
    r"\bnoon\b": "12pm",
    r"\bmidnight\b": "12am",
    r"(?<!-)(?<!- )\b24 ?(?:hours|hrs|h)\b(?! ?-)|\b24/7": "00:00-24:00",
    r"\b(?:open|from|on)\b": "",
    r"\b(?:closed|off) +([a-z]+(?: ?- ?[a-z]+)?)(?=\.?$|\.?[,;] *[a-z]+[- :]+\w)": r"\1 off",
}
_DAY = (
    r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)days?|mon?|tu(?:es?)?|wed?|th(?:u|urs?)?|fri?|sat?"
    r"|sun?|ph)(?![a-z])\.?"
)
_TIME = r"(\d\d?)(?:[:.h]?([0-5]\d))?(?!\d)(?: ?([ap])\.?m\b\.?|h\b)?"
_TOKEN = re.compile(
    rf"(?P<first>{_DAY})(?: ?- ?(?P<last>{_DAY}))?"
    rf"|(?P<span>{_TIME} ?(?:- ?{_TIME}|[-+]))|(?P<off>closed|off)|[ ,;:./|]"
)

Span = tuple[int, int | None]
"""Minutes from midnight. The end may be on the next day, or not be given."""


def strict_hours(text: str) -> str | None:
    """The same hours in OpenStreetMap's notation, or None if they are unreadable or ambiguous.

    >>> strict_hours("Fri & Sat 6pm - 2am, Sun closed")
    'Fr 18:00-02:00, Sa 18:00-02:00'
    """
    try:
        week = _week(text) if len(text) <= _LONGEST_TEXT else {}
    except ValueError:
        return None
    holidays = week.pop(_HOLIDAY, None)
    rules = [f"{DAYS[day]} {_written(spans)}" for day, spans in sorted(week.items()) if spans]
    if not rules:
        return None
    return ", ".join(rules) + ("" if holidays is None else f"; PH {_written(holidays) or 'off'}")


def _week(text: str) -> dict[int, list[Span]]:
    text = " ".join(text.lower().split())
    for pattern, word in _SYNONYMS.items():
        text = re.sub(pattern, word, text)
    if re.fullmatch(r"\d{3,} ?- ?\d{3,}", text):
        raise ValueError("years or a telephone number")
    week: dict[int, list[Span]] = {}
    days, waiting, position = list(range(7)), False, 0
    while position < len(text):
        if not (token := _TOKEN.match(text, position)):
            raise ValueError(text[position:])
        position = token.end()
        if token["first"]:
            days, waiting = (days if waiting else []) + _days(token["first"], token["last"]), True
        elif token["off"]:
            if not waiting:
                raise ValueError("closed on no day")
            week |= {day: [] for day in days}
            days, waiting = [], False
        elif token["span"]:
            if not days:
                raise ValueError("hours of no day")
            span, waiting = _span(token["span"]), False
            for day in days:
                # Later hours replace those that they overlap, as in `daily 9-20, Sun 12-18`.
                week[day] = [*(old for old in week.get(day, []) if _apart(old, span)), span]
    if waiting:
        raise ValueError("days without hours")
    return week


def _days(first: str, last: str | None) -> list[int]:
    start, end = ([day.lower() for day in DAYS].index(name[:2]) for name in (first, last or first))
    if last and _HOLIDAY in (start, end):
        raise ValueError("a range of holidays")
    return [(start + step) % 7 for step in range((end - start) % 7 + 1)] if last else [start]


def _span(text: str) -> Span:
    times = re.findall(_TIME, text)
    # Beside a time with am or pm, one without is in whichever half makes the shorter span.
    halves = any(half for *_, half in times)
    starts, *ends = (_readings(hour, minute, half, halves) for hour, minute, half in times)
    if not ends:
        return starts[0], None
    length, start = min(((end - s - 1) % _MIDNIGHT + 1, s) for s in starts for end in ends[0])
    closing = times[1][0]
    if not halves and start <= _NOON and start + length > _MIDNIGHT and closing[0] != "0":
        raise ValueError("9-5 may end in the afternoon or in the night")
    return start, start + length


def _readings(hour: str, minute: str, half: str, twelve_hour: bool) -> list[int]:
    minutes = 60 * int(hour) + int(minute or 0)
    if minutes > _MIDNIGHT:
        raise ValueError(f"{hour} is no hour")
    if not twelve_hour or not 1 <= int(hour) <= 12:
        return [minutes % _MIDNIGHT]
    return [minutes % _NOON + _NOON * (side == "p") for side in half or "ap"]


def _apart(one: Span, other: Span) -> bool:
    return (one[1] or _MIDNIGHT) <= other[0] or (other[1] or _MIDNIGHT) <= one[0]


def _written(spans: list[Span]) -> str:
    def clock(minutes: int) -> str:
        return "{:02}:{:02}".format(*divmod(minutes - _MIDNIGHT * (minutes > _MIDNIGHT), 60))

    spans = sorted(spans, key=lambda span: span[0])
    return ",".join(clock(start) + (f"-{clock(end)}" if end else "+") for start, end in spans)
