"""The Yelp Open Dataset, in its 2014 and its current layout."""

import heapq
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltr.core.arrays import Ints
from ltr.core.errors import InputError
from ltr.core.files import iter_lines
from ltr.core.jsonfiles import JsonObject, parse_json
from ltr.data.contracts import split_categories
from ltr.data.sources.base import (
    MALFORMED,
    FileSource,
    Found,
    Search,
    areas_of,
    inside,
    venue_frame,
)
from ltr.data.sources.hours import weekly_hours
from ltr.data.sources.yelp_attributes import ALWAYS_OPEN, read_attributes

T = TypeVar("T")

_REVIEWS_KEPT = 10
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_BUSINESS_ID = re.compile(r'"business_id"\s*:\s*"([^"\\]*)"')
# The 2014 layout has only totals for each hour of the week, so they are laid out over one week.
# Yelp's notes make day 0 Sunday and name no zone. Against the venues' own opening hours, day 0 is
# Monday and the hours are Pacific time.
_MONDAY = np.datetime64("2014-01-06T00", "h")
_PACIFIC_TO_UTC = 8
_WEEK = np.timedelta64(168, "h")


class YelpDataset(FileSource):
    """A folder, or its business file. Tips, reviews and check-ins are read if they lie there."""

    name = "yelp-dataset"
    terms = "Data from the Yelp Open Dataset, whose terms restrict its use and its sharing."
    _places = pd.DataFrame({"lat": [], "lon": []})

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return _file(path, "business") is not None and (path.is_dir() or _is(path, "business"))

    def search(self, searches: Sequence[Search]) -> Found:
        if not (path := _file(self.path, "business") if self.path.is_dir() else self.path):
            raise InputError("holds no business.json; unpack Yelp's archive here", self.path)
        venues = venue_frame([row for row in _records(path, _business) if row])
        venues = venues[inside(areas_of(searches), venues["lat"], venues["lon"], venues["city"])]
        self._places = venues.drop_duplicates("venue_id").set_index("venue_id")[["lat", "lon"]]
        return Found(venues)

    def attendance(self, venue_ids: Iterable[str]) -> pd.DataFrame | None:
        if not (path := _file(self.path, "checkin")):
            return None
        wanted = set(venue_ids) & set(self._places.index)
        return _hourly_visits(list(_records(path, _checkins, wanted)), self._places)

    def reviews(self, venue_ids: Iterable[str]) -> pd.DataFrame | None:
        """Every tip, and each venue's most useful reviews: all of them would fill the memory."""
        wanted = set(venue_ids) & set(self._places.index)
        tips, reviews = (wanted and _file(self.path, table) for table in ("tip", "review"))
        best: defaultdict[str, list[_Review]] = defaultdict(list)
        for review in _records(reviews, _review, wanted) if reviews else ():
            kept = best[review.venue_id]
            (heapq.heappush if len(kept) < _REVIEWS_KEPT else heapq.heappushpop)(kept, review)
        rows = chain(_records(tips, _review, wanted) if tips else (), *best.values())
        table = pd.DataFrame(row for row in rows if row.text and row.venue_id in wanted)
        if table.empty:
            return None
        times = pd.to_datetime(table["time"], format="ISO8601", errors="coerce")
        return table.assign(time=times, rating=table["rating"].mask(table["rating"] == 0)).drop(
            columns="votes"
        )


def _is(path: Path, table: str) -> bool:
    return bool(re.fullmatch(rf"(yelp\w*_)?{table}(e?s)?\.jsonl?(\.gz)?", path.name.lower()))


def _file(path: Path, table: str) -> Path | None:
    folder = path if path.is_dir() else path.parent
    return min((file for file in folder.iterdir() if _is(file, table)), default=None)


def _records(
    path: Path, read: Callable[[JsonObject], T], venue_ids: Container[str] | None = None
) -> Iterator[T]:
    """Stream a file. Lines about other venues are not even parsed."""
    for number, line in iter_lines(path):
        if venue_ids is not None and (id_ := _BUSINESS_ID.search(line)) and id_[1] not in venue_ids:
            continue
        record = parse_json(line, path, number)
        try:
            yield read(record)
        except MALFORMED as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            message = f"not a record of the Yelp Open Dataset's 2014 or current layout: {cause}"
            raise InputError(message, path, number) from None


def _business(record: JsonObject) -> dict[str, object] | None:
    if str(record.get("is_open", record.get("open"))).lower() in ("0", "0.0", "false"):
        return None
    categories = record.get("categories") or []
    categories = split_categories(categories) if isinstance(categories, str) else categories
    attributes = read_attributes(record.get("attributes"))
    address = record.get("address") or (record.get("full_address") or "").rpartition("\n")[0]
    numbers = {"lat": "latitude", "lon": "longitude", "rating": "stars"}
    numbers["review_count"] = "review_count"
    return {
        "venue_id": record["business_id"],
        "name": record["name"],
        "categories": "|".join(name.strip() for name in categories) or None,
        "url": f"https://www.yelp.com/biz/{record['business_id']}",
        "city": record.get("city"),
        "region": record.get("state") or None,
        "address": address.partition("\n")[0] or None,
        "neighbourhood": "|".join(record.get("neighborhoods") or ()) or None,
        "opening_hours": _hours(
            record.get("hours") or {}, ALWAYS_OPEN in (attributes["tags"] or "")
        ),
        **attributes,
    } | {ours: float(record[key]) for ours, key in numbers.items() if record.get(key) is not None}


def _hours(days: JsonObject, always_open: bool) -> str | None:
    """Yelp writes `0:0-0:0` for a day that is shut as well as for one that is open throughout."""
    spans, unknown = [], []
    for day, span in days.items():
        opens, closes = span.split("-") if isinstance(span, str) else (span["open"], span["close"])
        if always_open or (opens + closes).strip("0:"):
            spans.append((_WEEKDAYS.index(day), opens, closes))
        else:
            unknown.append(_WEEKDAYS.index(day))
    return weekly_hours(spans, unknown)


class _Review(NamedTuple):
    """A tip or a review. The greatest is the most useful, and then the newest."""

    votes: int
    time: str
    venue_id: str
    text: str
    rating: float
    """0 for a tip."""


def _review(record: JsonObject) -> _Review:
    votes = int(record.get("votes", record).get("useful") or 0)
    text, stars = " ".join(record["text"].split()), float(record.get("stars") or 0)
    return _Review(votes, record.get("date") or "", record["business_id"], text, stars)


class _Checkins(NamedTuple):
    """One venue's check-ins."""

    venue_id: str
    times: NDArray[np.datetime64]
    """In UTC."""
    counts: Ints
    weekly: bool


def _checkins(record: JsonObject) -> _Checkins:
    """A line of the check-in file, in either layout."""
    if "checkin_info" in record:
        slots = [key.split("-") for key in record["checkin_info"]]
        hours = [24 * int(day) + int(hour) + _PACIFIC_TO_UTC for hour, day in slots]
        times = (_MONDAY + np.array(hours, "timedelta64[h]")).astype("datetime64[s]")
        counts = np.array(list(record["checkin_info"].values()), int)
        return _Checkins(record["business_id"], times, counts, weekly=True)
    stamps = [stamp.strip() for stamp in record["date"].split(",") if stamp.strip()]
    times = np.array(stamps, "datetime64[s]")
    return _Checkins(record["business_id"], times, np.ones(len(times), int), weekly=False)


def _hourly_visits(checkins: list[_Checkins], places: pd.DataFrame) -> pd.DataFrame | None:
    """The attendance table, without its empty hours. `places` has `lat` and `lon` by venue id."""
    from tzfpy import get_tz

    places = places.dropna()
    checkins = [venue for venue in checkins if venue.venue_id in places.index]
    if not checkins:
        return None
    ids, times, counts, weekly = zip(*checkins, strict=True)
    venue = np.repeat(np.arange(len(ids)), list(map(len, times)))
    time = np.concatenate(times)
    located = places.loc[list(ids)]
    zones = np.array(list(map(get_tz, located["lon"], located["lat"])))
    for zone in set(zones.tolist()):
        rows = (zones == zone)[venue]
        time[rows] = pd.DatetimeIndex(time[rows], tz="UTC").tz_convert(zone).tz_localize(None)
    time = np.where(np.array(weekly)[venue], _MONDAY + (time - _MONDAY) % _WEEK, time)
    hour = time.astype("datetime64[h]").astype("datetime64[us]")
    visits = pd.DataFrame({"venue_id": venue, "time": hour, "count": np.concatenate(counts)})
    visits = visits.groupby(["venue_id", "time"], as_index=False).sum()
    return visits.assign(venue_id=pd.array(ids, "string")[visits["venue_id"].to_numpy()])
