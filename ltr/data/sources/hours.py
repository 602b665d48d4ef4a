"""Opening hours, kept in OpenStreetMap's notation whatever their source."""

import math
import re
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from opening_hours import OpeningHours, State, validate

from ltr.core.arrays import Bools, Floats, Ints
from ltr.data.sources.loose_hours import DAYS, strict_hours

Point = tuple[float, float]

SLOTS_A_DAY = 48
WEEK_SLOTS = 7 * SLOTS_A_DAY

_MONDAY = datetime(2024, 5, 13)  # of a week in neither the summer nor the winter season
_SUN = re.compile("sunrise|sunset|dawn|dusk")
_NEEDS_PLACE = re.compile(f"PH|{_SUN.pattern}")
_NAMES_TIMES = re.compile(rf"\d:\d\d|24/7|{_SUN.pattern}")
_UNREAD = -1
_PLACE_DIGITS = 2  # a kilometre moves the sunset by seconds
_DAY = timedelta(days=1)


class Opening(NamedTuple):
    """What a venue's hours say of one moment."""

    state: Literal["open", "shut", "unknown"]
    hours: str | None
    """That day's, as `11:00–14:00, 17:00–02:00`, `all day` or `closed`. None if unknown."""


def usual_week(hours: str | None) -> Floats:
    """For each half hour from Monday of an ordinary week: 1 if open, 0 if shut, NaN if unknown.

    >>> usual_week("Mo 01:00-02:00")[:5].tolist()
    [0.0, 0.0, 1.0, 1.0, 0.0]
    """
    week = np.full(WEEK_SLOTS, np.nan)
    if isinstance(hours, str) and (rule := _rule(hours, None)):
        for start, end, state, _ in rule.intervals(_MONDAY, _MONDAY + 7 * _DAY):
            first, last = (
                math.ceil((t - _MONDAY) / _DAY * SLOTS_A_DAY - 0.01) for t in (start, end)
            )
            week[first:last] = np.nan if state == State.UNKNOWN else state == State.OPEN
    return week


def opening(hours: str | None, local_time: datetime, point: Point | None = None) -> Opening:
    """Read hours at a time on the venue's clock. Its `point` gives its holidays and its sunset.

    >>> opening("We-Fr 13:00-18:00 Sa 12:00-18:00", datetime(2024, 5, 4, 19))
    Opening(state='shut', hours='12:00–18:00')
    """
    if not isinstance(hours, str) or (rule := _rule(hours, _place(hours, point))) is None:
        return Opening("unknown", None)
    now = datetime.combine(local_time.date(), local_time.time())
    midnight = datetime.combine(now.date(), time())
    states, spans = set(), []
    for zoned_start, zoned_end, state, _ in rule.intervals(midnight - _DAY, midnight + 2 * _DAY):
        start, end = zoned_start.replace(tzinfo=None), zoned_end.replace(tzinfo=None)
        if start < midnight + _DAY and end > midnight:
            states.add(state)
            # Last night's hours are shown only while they last.
            if state == State.OPEN and (start >= midnight or end > now):
                spans.append(_span(start, end, midnight))
    text = ", ".join(spans) or (None if State.UNKNOWN in states else "closed")
    if rule.is_open(now):
        return Opening("open", text)
    return Opening("shut" if rule.is_closed(now) else "unknown", text)


def _span(start: datetime, end: datetime, midnight: datetime) -> str:
    if start <= midnight and end >= midnight + _DAY:
        return "all day"
    if end - start > _DAY:
        start, end = max(start, midnight), min(end, midnight + _DAY)
    return f"{start:%H:%M}–{end:%H:%M}".replace("–00:00", "–24:00")


class Timetable:
    """The hours of many venues. Each distinct rule is read once."""

    def __init__(self, venues: pd.DataFrame) -> None:
        self._codes, texts = pd.factorize(venues["opening_hours"])
        self._rules: list[tuple[str, Point | None]] = [(text, None) for text in texts]
        local = np.flatnonzero([bool(_NEEDS_PLACE.search(text)) for text in texts])
        rows = np.flatnonzero(np.isin(self._codes, local))
        placed = venues[["opening_hours", "lat", "lon"]].iloc[rows].itertuples(index=False)
        numbers: dict[tuple[str, Point | None], int] = {}
        for row, (text, lat, lon) in zip(rows, placed, strict=True):
            key = text, _place(text, (lat, lon))
            self._codes[row] = numbers.setdefault(key, len(texts) + len(numbers))
        self._rules += numbers
        self._latest: tuple[datetime | None, Ints] = None, np.zeros(0, np.int8)

    def shut(self, rows: Ints, local_time: datetime) -> Bools:
        """Which of the venues are known to be shut."""
        if not self._rules:
            return np.zeros(len(rows), bool)
        codes = self._codes[rows]
        when, known = self._latest  # a request asks about one time again and again
        if when != local_time:
            when, known = self._latest = local_time, np.full(len(self._rules) + 1, _UNREAD, np.int8)
        for code in set(codes[known[codes] == _UNREAD].tolist()):
            rule = _rule(*self._rules[code]) if code >= 0 else None
            known[code] = rule is not None and rule.is_closed(local_time)
        return np.asarray(known[codes] == 1)


def _place(hours: str, point: Point | None) -> Point | None:
    """The point, if the hours depend on it: finding its country takes a quarter of a second."""
    if point is None or not _NEEDS_PLACE.search(hours) or pd.isna(list(point)).any():
        return None
    return round(point[0], _PLACE_DIGITS), round(point[1], _PLACE_DIGITS)


@lru_cache(maxsize=1 << 16)
def _rule(hours: str, point: Point | None) -> OpeningHours | None:
    text = hours if validate(hours) else strict_hours(hours)
    if text is None or (_SUN.search(text) and not point):
        return None
    if not _NAMES_TIMES.search(text):
        if '"' in text:  # only a remark, such as "by appointment"
            return None
        if all(part.endswith(("off", "closed")) for part in re.split(r"\s*;\s*", text.strip())):
            text = f"24/7 unknown; {text}"  # `Su off` says nothing of Monday
    return OpeningHours(text, coords=point) if validate(text) else None


def weekly_hours(spans: Iterable[tuple[int, str, str]], unknown: Iterable[int] = ()) -> str | None:
    """The notation for (day, opens, closes) spans, with Monday 0 and times as `0930` or `9:30`.

    A span that closes at or before its opening ends on the next day. A day without a span is shut,
    unless it is `unknown`.

    >>> weekly_hours([(4, "1800", "0200"), (5, "9:0", "17:30")])
    'Fr 18:00-02:00, Sa 09:00-17:30'
    """
    known = sorted((day, _clock(opens), _clock(closes)) for day, opens, closes in spans)
    rules = [f"{DAYS[day]} 00:00-24:00 unknown" for day in sorted(unknown)]
    rules += [f"{DAYS[day]} {opens}-{closes}" for day, opens, closes in known]
    # After a comma a rule adds to the others; after a semicolon it would cancel Friday's night.
    return ", ".join(rules) if known else None


def _clock(text: str) -> str:
    hour, minute = text.split(":") if ":" in text else (text[:-2], text[-2:])
    return f"{int(hour):02}:{int(minute):02}"
