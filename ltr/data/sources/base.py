"""The interface that every venue source has, local or remote."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ltr.core.arrays import Bools
from ltr.core.errors import InputError
from ltr.core.geo import arc_km, unit_vectors
from ltr.core.tables.schema import VENUES
from ltr.text.names import same_city

log = logging.getLogger(__name__)

MAX_VENUES = 3_000_000
DOMINANCE = 20
"""A bare name means the largest city of that name only if that is so many times the next."""
MALFORMED = (LookupError, TypeError, ValueError, AttributeError)
"""What reading a record of the wrong shape raises."""


class Area(NamedTuple):
    """A circle; without a point, a city; without either, everywhere."""

    point: tuple[float, float] | None
    radius_km: float
    city: str | None = None


class Search(NamedTuple):
    """The top `limit` venues of an area for a category or a title; without a term, of any kind."""

    area: Area
    term: str = ""
    limit: int | None = None


class Found(NamedTuple):
    """A source's answer. No rows means that there are no venues; a failure is an exception."""

    venues: pd.DataFrame
    """Rows of the venues table, with stars out of 5, and without venues that have closed down.

    They may have an `address`, a `neighbourhood`, an `english_name`, `facilities` and a
    `notability` too, and the `region` by which cities of one name are told apart.
    """
    truncated: Sequence[str] = ()
    """For each search that the source cut short, why."""


class Source(ABC):
    """Somewhere that venues come from."""

    name: ClassVar[str]
    terms: ClassVar[str] = ""
    """The credit or the conditions that a user of the data must know."""
    reads_terms: ClassVar[bool] = False
    """Whether it heeds a search's term and limit. If not, it gives all venues of the areas."""
    repeats: ClassVar[bool] = False
    """Whether it may list one venue under several ids."""

    @abstractmethod
    def search(self, searches: Sequence[Search]) -> Found:
        """The venues for all of the searches. They may stray outside the areas."""

    def calls(self, searches: Sequence[Search]) -> int:
        """The most calls to a service that `search` would need with an empty cache."""
        return 0

    def attendance(self, venue_ids: Iterable[str]) -> pd.DataFrame | None:
        """Hourly visits, in local time, to venues that `search` has given."""
        return None

    def reviews(self, venue_ids: Iterable[str]) -> pd.DataFrame | None:
        """Rows of the reviews table for venues that `search` has given."""
        return None


class FileSource(Source):
    """A source in a file or a folder, which it reads once for any number of searches."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    @abstractmethod
    def recognises(cls, path: Path) -> bool:
        """Whether an existing file or folder is evidently of this kind."""

    def check_size(self, venues: int) -> None:
        if venues > MAX_VENUES:
            raise InputError(
                f"has more than {MAX_VENUES:,} venues in reach; narrow it with --near", self.path
            )


def areas_of(searches: Iterable[Search]) -> list[Area]:
    """The distinct areas."""
    return list(dict.fromkeys(search.area for search in searches))


def inside(
    areas: Iterable[Area], lat: ArrayLike, lon: ArrayLike, cities: ArrayLike | None = None
) -> Bools:
    """Which places lie in any area. Without `cities`, every place counts as in a named city."""
    points = unit_vectors(lat, lon)
    found, names = np.zeros(len(points), bool), set()
    for area in areas:
        if area.point:
            found |= arc_km(points, unit_vectors(*area.point)) <= area.radius_km
        elif area.city and cities is not None:
            names.add(area.city)
        else:
            return ~np.zeros_like(found)
    if names:
        codes, distinct = pd.factorize(pd.Series(cities))
        named = [any(same_city(city, name) for name in names) for city in distinct.tolist()]
        found |= np.array([*named, False])[codes]
    return found


def in_areas(venues: pd.DataFrame, areas: list[Area]) -> pd.DataFrame:
    """The venues in the areas, where some lack a city. Those go by the city's other venues."""
    lat, lon, cities = venues["lat"], venues["lon"], venues["city"]
    if cities.isna().all():
        return venues[inside(areas, lat, lon)]
    kept = inside(areas, lat, lon, cities)
    for area in (area for area in areas if area.city and not area.point):
        if (named := inside([area], lat, lon, cities)).any():
            around = Area((lat[named].median(), lon[named].median()), area.radius_km)
            kept |= inside([around], lat, lon) & cities.isna().to_numpy()
        else:
            known = ", ".join(cities.value_counts().index[:3])
            log.warning("No address is in '%s'; the commonest cities are %s.", area.city, known)
    return venues[kept]


def venue_frame(rows: Iterable[Mapping[str, object]] | pd.DataFrame) -> pd.DataFrame:
    """Records or a frame, with every column of the venues table in its type."""
    frame = pd.DataFrame(rows)
    types = {c.name: "string" if c.kind in ("id", "text") else float for c in VENUES.columns}
    texts = ("address", "region", "neighbourhood", "english_name", "facilities")
    types |= {name: "string" for name in texts if name in frame}
    return frame.reindex(columns=[*types, *(c for c in frame if c not in types)]).astype(types)


def other_names(name: str | None, names: Mapping[str, str | None]) -> str | None:
    """The cell for a venue's names by language or by kind, with the English one first."""
    ordered = (names[key] or "" for key in sorted(names, key=lambda key: (key != "en", key)))
    parts = (part.strip() for text in ordered for part in text.replace("|", ";").split(";"))
    return "|".join(dict.fromkeys(part for part in parts if part and part != name)) or None
