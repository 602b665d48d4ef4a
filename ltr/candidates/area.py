"""Real venues for any place, from one source or several."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ltr.candidates.collection import Collection
from ltr.candidates.selection import count_visits, select_venues
from ltr.candidates.settings import CandidateSettings, SelectionSettings
from ltr.core.errors import InputError
from ltr.core.files import check_new_folder, check_not_input
from ltr.core.geo import distance_km, parse_place
from ltr.core.tables.files import table_format, write_table
from ltr.data.assembly import make_dataset
from ltr.data.dataset import Dataset
from ltr.data.folders import write_dataset
from ltr.data.sources.base import Area, FileSource, Search, Source
from ltr.data.sources.registry import SourceNames, open_sources
from ltr.data.sources.registry import is_source as is_source
from ltr.data.sources.search import of_any, search_sources
from ltr.text.taxonomy import category_key

Place = str | tuple[float, float] | None

log = logging.getLogger(__name__)

_METROPOLIS_KM = 50


@dataclass(frozen=True)
class VenueQuery:
    """Which venues are wanted, and from which sources."""

    sources: Sequence[Source]
    near: Place = None
    radius_km: float | None = None
    categories: Sequence[str] = ()
    city: str | None = None
    per_category: int | None = None
    """Keep only each category's top venues."""
    open_at: datetime | None = None
    """Leave out what is shut at this local time."""
    selection: SelectionSettings | None = None
    seed: int = 0

    def calls(self) -> dict[str, int]:
        """A dry run: the most calls that each source would get."""
        return {source.name: source.calls(self._searches) for source in self.sources}

    def venues(self) -> pd.DataFrame:
        """The table that `find_venues` returns."""
        found = search_sources(self.sources, self._searches, self._terms)
        venues, point = found.venues, self._searches[0].area.point
        collection = Collection(venues, self.seed)
        local_time = self.open_at and self.open_at.replace(tzinfo=None)
        rows = collection.by_distance(collection.open_at(np.arange(len(venues)), local_time), point)
        if self.selection:
            visits = count_visits(venues, found.attendance())
            # The area is the paper's city, whatever the addresses say.
            chosen = select_venues(venues.assign(city=""), visits, self.selection, self.seed)
            rows = rows[chosen[rows]]
        by_popularity = rows[np.argsort(-collection.popularity[rows], kind="stable")]
        rows = rows if point else by_popularity
        if self.per_category and not all(source.reads_terms for source in self.sources):
            best = venues.iloc[by_popularity]
            lists = [best[of_any(best["categories"], [term])] for term in self._terms] or [best]
            rows = rows[
                np.isin(rows, np.concatenate([top.index[: self.per_category] for top in lists]))
            ]
        venues = venues.iloc[rows].reset_index(drop=True)
        if point:
            venues["distance_km"] = distance_km(*point, venues["lat"], venues["lon"])
        venues.attrs["truncated"] = found.truncated
        return venues

    def dataset(self, timezone: str | None = None) -> Dataset:
        """The dataset that `load_city` returns."""
        found = search_sources(self.sources, self._searches, self._terms)
        if found.venues.empty:
            remedy = "check the place (latitude comes first), or raise the radius"
            raise InputError(f"the source has no venues there; {remedy}")
        paths = self._paths
        dataset = make_dataset(
            paths[0].resolve().name.partition(".")[0] if paths else self.sources[0].name,
            timezone=timezone,
            notes=found.notes,
            venues=_with_suburbs(found.venues),
            attendance=found.attendance(),
            reviews=found.reviews(),
        )
        return replace(dataset, files=tuple(path for path in paths if path.is_file()))

    def list_venues(self, path: Path | None = None) -> pd.DataFrame:
        """The venues, with a note of their terms of use. They are saved if there is a `path`."""
        if path:  # refuse now what would be refused after the calls have been paid for
            table_format(path)
            check_not_input(path, self._paths)
        venues = self.venues()
        self._mention_terms()
        if path:
            write_table(path, venues.drop(columns="distance_km", errors="ignore"))
        return venues

    def save_dataset(self, folder: Path, timezone: str | None = None) -> dict[str, object]:
        """Write the dataset in a new folder; give its size and place."""
        check_new_folder(folder)
        dataset = self.dataset(timezone)
        self._mention_terms()
        return {"venues": len(dataset.venues), "folder": write_dataset(dataset, folder)}

    @cached_property
    def _searches(self) -> list[Search]:
        near, limit = self.near, self.per_category
        settings = CandidateSettings().but(radius_km=self.radius_km, per_category=limit)
        if near is None and self.radius_km is not None:
            raise InputError("a radius needs a centre; give --near LAT,LON")
        text = near if near is None or isinstance(near, str) else ",".join(map(str, near))
        area = Area(None if text is None else parse_place(text), settings.reach_km, self.city)
        return [Search(area, name, limit) for name in self._terms or [""]]

    @property
    def _terms(self) -> list[str]:
        names = [self.categories] if isinstance(self.categories, str) else self.categories
        for name in names:
            if not category_key(name):
                raise InputError(f"'{name}' is too general to be a category; leave it out")
        return list(dict.fromkeys(names))

    @property
    def _paths(self) -> list[Path]:
        return [source.path for source in self.sources if isinstance(source, FileSource)]

    def _mention_terms(self) -> None:
        for terms in dict.fromkeys(source.terms for source in self.sources if source.terms):
            log.info(terms)


def find_venues(
    source: SourceNames = "overpass",
    near: Place = None,
    radius_km: float | None = None,
    categories: Sequence[str] = (),
    *,
    city: str | None = None,
    per_category: int | None = None,
    open_at: datetime | None = None,
    settings: CandidateSettings | None = None,
) -> pd.DataFrame:
    """Search one source or several for the venues around a place, or in a city.

    Parameters
    ----------
    source
        A service (`overpass`, `yelp` or `foursquare`), or a file or folder of OpenStreetMap,
        Overture, Foursquare OS, Yelp's dataset or saved venues. A list of them is merged.
    near
        The centre, as `"60.17,24.94"` or a pair of latitude and longitude.
    radius_km
        How far from it to look; 20 by default.
    categories
        Keep only these kinds of venue, such as `["museum", "cafe"]`.
    city
        A city's name, in place of `near`.
    per_category
        Keep only this many of each category's top venues.
    open_at
        Leave out the venues that are known to be shut at this local time.
    settings
        Its `selection` and `seed` choose among the venues, as the venue-centric paper does.

    Returns
    -------
    DataFrame
        A venues table with `source`. With `near` it has `distance_km`, and the nearest come first;
        else the most popular do. `.attrs["truncated"]` lists any searches that were cut short.

    Examples
    --------
    >>> import ltr
    >>> ltr.find_venues("helsinki.osm.pbf", "60.17,24.94", 1, ["museum"])  # doctest: +SKIP
    """
    settings = settings or CandidateSettings()
    query = VenueQuery(
        open_sources(source), near, radius_km, categories, city, per_category, open_at
    )
    return replace(query, selection=settings.selection, seed=settings.seed or 0).venues()


def load_city(
    source: SourceNames = "overpass",
    near: Place = None,
    radius_km: float | None = None,
    categories: Sequence[str] = (),
    *,
    city: str | None = None,
    timezone: str | None = None,
) -> Dataset:
    """Make a dataset of a place's real venues, to suggest from or to serve.

    Parameters
    ----------
    source, near, radius_km, categories, city
        Where to look, and for what, as in `ltr.find_venues`.
    timezone
        The venues' time zone, such as `"Europe/Helsinki"`.

    Returns
    -------
    Dataset
        The venues, with their attendance and reviews if the source has any. It has no requests.

    Examples
    --------
    >>> import ltr
    >>> helsinki = ltr.load_city("helsinki.osm.pbf")  # doctest: +SKIP
    >>> ltr.write_dataset(helsinki, "helsinki")  # doctest: +SKIP
    """
    return VenueQuery(open_sources(source), near, radius_km, categories, city).dataset(timezone)


def _with_suburbs(venues: pd.DataFrame) -> pd.DataFrame:
    """Give each venue the name of the largest city near it, and its own as `district`.

    Popularity is a share of a city's visitors, so a suburb of three venues must not count as one.
    """
    city, free = venues["city"].copy(), np.ones(len(venues), bool)
    centres = venues.groupby("city")[["lat", "lon"]].median()
    for name in venues["city"].value_counts().sort_index().sort_values(kind="stable").index[::-1]:
        rows = np.flatnonzero(free)
        if (venues["city"].iloc[rows] == name).any():
            lat, lon = centres.loc[name]
            km = distance_km(lat, lon, venues["lat"].iloc[rows], venues["lon"].iloc[rows])
            city.iloc[rows[km <= _METROPOLIS_KM]] = name
            free[rows[km <= _METROPOLIS_KM]] = False
    return venues.assign(city=city, district=venues["city"])
