"""One person's request for suggestions, and the one-request Dataset that the stages take."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated, Self
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import Field, model_validator

from ltr.core.cells import CellError, parse_cells
from ltr.core.errors import InputError
from ltr.core.settings import Settings
from ltr.datasets.assembly import CONTEXT_COLUMNS
from ltr.datasets.dataset import Dataset
from ltr.datasets.times import in_zone

MAX_LIKES = MAX_RATINGS = 10_000
GUEST = "(guest)"

Text = Annotated[str, Field(max_length=500)]


class Visit(Settings):
    """A person at a place and time. What is given here adds to what the dataset knows of them."""

    user_id: Text | None = None
    """A person in the dataset, whose ratings, likes and check-ins are then used."""
    lat: float | None = Field(None, ge=-90, le=90)
    lon: float | None = Field(None, ge=-180, le=180)
    city: Text | None = None
    """Used where there are no coordinates."""
    time: datetime | None = None
    """The venues' local time, unless it has an offset."""
    likes: tuple[Text, ...] = Field((), max_length=MAX_LIKES)
    """Titles of things that the person likes."""
    ratings: dict[Text, Annotated[float, Field(ge=0, le=4)]] = Field({}, max_length=MAX_RATINGS)
    """Ratings of venues by id, from 0 to 4."""
    season: Text | None = None
    group: Text | None = None
    trip_type: Text | None = None
    duration: Text | None = None

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if (self.lat is None) != (self.lon is None):
            raise ValueError("give both lat and lon, or neither")
        if self.time and not 1900 <= self.time.year <= 2200:
            raise ValueError(f"the year {self.time.year} is not between 1900 and 2200")
        return self

    def as_dataset(self, city: Dataset, venue_ids: pd.Index) -> Dataset:
        """`city` with this one request, and with this person's ratings and likes alone."""
        if unknown := [venue for venue in self.ratings if venue not in venue_ids]:
            raise InputError(f"{city.name} has no venue with the id '{unknown[0]}'")
        user = self.user_id or GUEST
        ratings = pd.DataFrame({"venue_id": [*self.ratings], "rating": [*self.ratings.values()]})
        ratings = _own(city.ratings, user, ratings.assign(website_rating=np.nan))
        return replace(
            city,
            requests=self._request(user, city.timezone),
            ratings=ratings.drop_duplicates("venue_id", keep="last"),
            likes=_own(city.likes, user, pd.DataFrame({"title": [*self.likes]})),
            candidates=None,
            features=None,
        )

    def _request(self, user: str, timezone: str | None) -> pd.DataFrame:
        time = self.time if timezone or not self.time else self.time.replace(tzinfo=None)
        place = np.array([self.lat, self.lon], float)
        context = {name: (getattr(self, name) or "").lower() or None for name in CONTEXT_COLUMNS}
        row = {"query_id": "visit", "user_id": user, "city": self.city, **context}
        request = pd.DataFrame(row | {"lat": place[0], "lon": place[1]}, index=[0])
        request["time"] = pd.to_datetime([time])
        return in_zone(request, timezone) if timezone else request


def parse_time(text: str, timezone: str | None) -> datetime:
    """A time as tables may spell it, or `now`."""
    if text.strip().lower() == "now":
        return datetime.now(ZoneInfo(timezone) if timezone else None)
    try:
        time: datetime = parse_cells(pa.array([text]), "time")[0].as_py()
    except CellError as error:
        raise InputError(f"the time '{text}' {error}") from None
    return time


def _own(known: pd.DataFrame | None, user: str, given: pd.DataFrame) -> pd.DataFrame:
    """A person's rows of a table, then the given ones."""
    given = given.assign(user_id=user)
    theirs = given[:0] if known is None else known.loc[known["user_id"] == user, given.columns]
    return pd.concat([part for part in (theirs, given) if len(part)] or [given], ignore_index=True)
