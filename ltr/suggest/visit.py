"""One person's request for suggestions: from what they type, to the Dataset that stages take."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ltr.core.errors import InputError
from ltr.core.files import StrPath
from ltr.core.geo import parse_place
from ltr.core.settings import Settings
from ltr.core.tables.cells import CellError, parse_cells
from ltr.data.contracts import CONTEXT_COLUMNS, SEASONS, check_trip
from ltr.data.dataset import Dataset
from ltr.data.times import in_zone, zone_of_city
from ltr.preferences.intent import MAX_QUERY, WEEKDAYS, Intent
from ltr.preferences.likes import read_likes

MAX_LIKES = MAX_RATINGS = 10_000
GUEST = "(guest)"
_STILL_NOW = timedelta(hours=4)  # for so long after its hour, "this evening" is not tomorrow's
_NAMES_COMPARED = 100_000


def _tidy(titles: tuple[str, ...]) -> tuple[str, ...]:
    """As a table's cells would be read, so that a study's likes come back from its export."""
    spaced = [re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", title) for title in titles]
    lines = parse_cells(pa.array(spaced, pa.string()), "text").to_pylist()
    firsts: dict[str, str] = {}
    for line in filter(None, lines):
        firsts.setdefault(line.casefold(), line)
    return tuple(firsts.values())


def _time(value: object) -> object:
    """As a table's cell, since pydantic would take `1900` for seconds since 1970."""
    return parse_time(str(value), None) if isinstance(value, str | int | float) else value


def _season(name: str | None) -> str | None:
    name = (name or "").strip().lower()
    seasons = {"": None, "fall": "autumn"} | {season: season for season in SEASONS}
    if name not in seasons:
        raise ValueError(f"expected {', '.join(SEASONS)}, not '{name}'")
    return seasons[name]


Text = Annotated[str, Field(max_length=500)]
Likes = Annotated[tuple[Text, ...], Field(max_length=MAX_LIKES), AfterValidator(_tidy)]
Ratings = Annotated[dict[Text, Annotated[float, Field(ge=0, le=4)]], Field(max_length=MAX_RATINGS)]
Titles = StrPath | Sequence[str | Path]
"""A file of likes, or a list of titles and of the `Path`s of such files."""


class Visit(Settings):
    """A person at a place and time. What is given here adds to what the dataset knows of them.

    Every field is an optional keyword: `lat` and `lon` or `city`; `time`; `query` or `intent`;
    `categories`, `likes`, `dislikes` and `ratings`; `user_id`; and `season`, `group`, `trip_type`
    and `duration`.

    Examples
    --------
    >>> Visit(lat=60.17, lon=24.94, time="2026-05-02 19:00", likes=["sushi"]).time.hour
    19
    """

    user_id: Text | None = None
    """A person in the dataset, whose ratings, likes and check-ins are then used."""
    lat: float | None = Field(None, ge=-90, le=90)
    lon: float | None = Field(None, ge=-180, le=180)
    city: Text | None = None
    """Used where there are no coordinates."""
    time: Annotated[datetime | None, BeforeValidator(_time)] = None
    """The venues' local time, unless it has an offset."""
    likes: Likes = ()
    """Titles of things that the person likes."""
    dislikes: Likes = ()
    """Things or kinds of place that the person does not want."""
    query: Annotated[str, Field(max_length=MAX_QUERY)] | None = None
    """The request in words, such as "a quiet cafe, no chains"."""
    intent: Intent | None = None
    """What is asked for, part by part. If it is given, the query is not read."""
    categories: Likes = ()
    """Only venues in one of these categories are suggested."""
    ratings: Ratings = Field({})
    """Ratings of venues by id, from 0 to 4."""
    season: Annotated[Text | None, AfterValidator(_season)] = None
    """spring, summer, autumn or winter."""
    group: Text | None = None
    """alone, friends, family or other."""
    trip_type: Text | None = None
    """holiday, business or other."""
    duration: Text | None = None
    """night out, day trip, weekend trip or longer."""

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if (self.lat is None) != (self.lon is None):
            raise ValueError("give both lat and lon, or neither")
        if self.time and not 1900 <= self.time.year <= 2200:
            raise ValueError(f"the year {self.time.year} is not between 1900 and 2200")
        return self

    def local_time(self, city: Dataset) -> datetime | None:
        """The time on the clock of the place. It has an offset only if the dataset has one zone."""
        if self.time is None or self.time.tzinfo is None:
            return self.time
        if city.own_clocks:
            local: datetime = city.local_times(self._request("", city)).iloc[0].to_pydatetime()
            return local
        zone = city.timezone or zone_at(self.lat, self.lon) or zone_of_city(self.city, city.venues)
        time = self.time.astimezone(ZoneInfo(zone)) if zone else self.time
        return time if city.timezone else time.replace(tzinfo=None)

    def wall_time(self, city: Dataset) -> datetime | None:
        """`local_time`, without its offset."""
        return (time := self.local_time(city)) and time.replace(tzinfo=None)

    def with_intent(self, intent: Intent, city: Dataset) -> Self:
        """With this intent, and moved on to the day and the hour that it names.

        So `dinner tonight`, asked at noon, is about the evening. At 21:00, it is about now.
        """
        if not (now := self.wall_time(city)) or not (intent.day or intent.time):
            return self.model_copy(update={"intent": intent})
        hour, minute = map(int, (intent.time or f"{now:%H:%M}").split(":"))
        time = now.replace(hour=hour, minute=minute)
        if intent.day:
            ahead = 1 if intent.day == "tomorrow" else WEEKDAYS.index(intent.day) - now.weekday()
            time += timedelta(days=ahead % 7)
        if time < now - _STILL_NOW:
            time += timedelta(days=7 if intent.day else 1)
        return self.model_copy(update={"intent": intent, "time": max(time, now)})

    def as_dataset(self, city: Dataset, venue_ids: pd.Index, query_id: str = "visit") -> Dataset:
        """`city` with this one request, and with this person's ratings and likes alone."""
        if unknown := [venue for venue in self.ratings if venue not in venue_ids]:
            raise InputError(f"{city.name} has no venue with the id '{unknown[0]}'")
        given = {"venue_id": [*self.ratings], "rating": np.array([*self.ratings.values()], float)}
        ratings = self._own(city.ratings, given | {"website_rating": np.nan})
        return replace(
            city,
            requests=self._request(query_id, city),
            ratings=ratings.drop_duplicates("venue_id", keep="last") if self.user_id else ratings,
            likes=self._own(city.likes, {"title": [*self.likes]}),
            dislikes=self._own(city.dislikes, {"title": [*self.dislikes]})
            if self.dislikes or self.user_id
            else None,
            candidates=None,
            features=None,
        )

    def _request(self, query_id: str, city: Dataset) -> pd.DataFrame:
        place = np.array([self.lat, self.lon], float)
        context = {name: (getattr(self, name) or "").lower() or None for name in CONTEXT_COLUMNS}
        check_trip(context, city)
        row = {"query_id": query_id, "user_id": self.user_id or GUEST, "city": self.city, **context}
        row |= {"query": self.query, "categories": "|".join(self.categories) or None}
        if self.intent is not None:
            row["intent"] = self.intent.model_dump_json(exclude_defaults=True)
        time = self.time if city.timezone else self.local_time(city)
        row |= {"lat": place[0], "lon": place[1], "time": pd.to_datetime([time])}
        request = pd.DataFrame(row)
        return in_zone(request, city.timezone, city.zones_of(request)) if city.timezone else request

    def _own(self, known: pd.DataFrame | None, columns: dict[str, Any]) -> pd.DataFrame:
        """The person's rows of a table, then the given ones."""
        given = pd.DataFrame(columns | {"user_id": self.user_id or GUEST})
        if known is None or not self.user_id:
            return given
        theirs = known.loc[known["user_id"] == self.user_id, given.columns]
        return pd.concat([p for p in (theirs, given) if len(p)] or [given], ignore_index=True)


def parse_time(text: str, timezone: str | None) -> datetime:
    """A time as tables may spell it, or `now`: an instant, as the venues may be a long way off."""
    if text.strip().lower() == "now":
        return datetime.now().astimezone(ZoneInfo(timezone) if timezone else None)
    try:
        time: datetime = parse_cells(pa.array([text]), "time")[0].as_py()
    except CellError as error:
        raise InputError(f"the time '{text}' {error}") from None
    return time


def zone_at(lat: float | None, lon: float | None) -> str | None:
    """The name of a place's time zone."""
    if lat is None or lon is None or np.isnan(lat + lon):
        return None
    from tzfpy import get_tz

    return get_tz(lon, lat) or None


def place_of(near: str | Sequence[float] | None) -> tuple[float, float] | None:
    """`LAT,LON`, or the two numbers."""
    if near is None:
        return None
    return parse_place(near if isinstance(near, str) else ",".join(map(str, near)))


def titles_of(likes: Titles, user: str | None = None) -> list[str]:
    """The titles themselves, and one person's from any files."""
    titles = (
        [] if isinstance(likes, str | PathLike) else [t for t in likes if not isinstance(t, Path)]
    )
    for path, table in _files_among(likes):
        if table["user_id"].nunique() > 1:
            if user not in set(table["user_id"]):
                raise InputError("holds several people's likes; choose one with --user", path)
            table = table[table["user_id"] == user]
        titles += table["title"].tolist()
    return titles


def is_in_file(user: str, likes: Titles) -> bool:
    """Whether a file among these likes names the person."""
    return any((table["user_id"] == user).any() for _, table in _files_among(likes))


def _files_among(likes: Titles) -> list[tuple[StrPath, pd.DataFrame]]:
    if isinstance(likes, str) and not Path(likes).exists():
        raise InputError(f"there is no file of likes '{likes}'; give titles as a list")
    if isinstance(likes, str | PathLike):
        return [(likes, read_likes(likes))]
    return [(like, read_likes(like)) for like in likes if isinstance(like, Path)]


def completed(
    visit: Visit, data: Dataset, time: str | datetime | None, ratings: Mapping[str, float]
) -> Visit:
    """The visit at this time and with these ratings, checked against what the dataset holds."""
    if not isinstance(ratings, Mapping):
        raise InputError("give ratings by venue, as {'Kiasma': 4}")
    return visit.but(
        time=parse_time(time, data.timezone) if isinstance(time, str) else time,
        ratings={_venue_id(str(venue), data): rating for venue, rating in ratings.items()},
    )


def people_of(data: Dataset) -> pd.Series:
    """The ids of those of whom the dataset knows anything."""
    tables = (data.requests, data.ratings, data.likes, data.dislikes, data.checkins, data.visits)
    return pd.concat([table["user_id"] for table in tables if table is not None])


def has_person(user: str, data: Dataset) -> bool:
    """Whether the dataset knows anything of this id."""
    return bool((people_of(data) == user).any())


def check_person(user: str | None, data: Dataset) -> None:
    """Refuse an id that the dataset lacks."""
    if user and not has_person(user, data):
        people = people_of(data)
        hint = f"its ids are like '{people.iloc[0]}'" if len(people) else "give likes or ratings"
        raise InputError(f"{data.name} has no person '{user}'; {hint}")


def _venue_id(venue: str, data: Dataset) -> str:
    ids, names = data.venues["venue_id"], data.venues["name"].fillna("")
    if (ids == venue).any():
        return venue
    if not venue or not len(found := ids[names.str.casefold() == venue.casefold()]):
        hint = closest_name(venue, names.unique()) or "give its id or its whole name"
        raise InputError(f"{data.name} has no venue '{venue}'; {hint}")
    return str(found.iloc[0])  # branches of a chain are alike


def closest_name(name: str, names: Sequence[str]) -> str | None:
    """A hint at the name that was meant, if one is close."""
    close = difflib.get_close_matches(name, names[:_NAMES_COMPARED], n=1)
    return f"did you mean '{close[0]}'?" if close and close[0] else None
