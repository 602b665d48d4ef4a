"""Examples looked up by title and city, to get their categories (PITT paper, section 4.2)."""

import difflib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ltr.core.geo import DEFAULT_RADIUS_KM, distance_km
from ltr.data.sources.base import Area, Search, Source, inside
from ltr.data.sources.search import search_sources
from ltr.text.names import name_keys
from ltr.text.taxonomy import broad_classes
from ltr.text.terms import words

_RESULTS_READ = 5
_LEAST_LIKENESS = 0.9
_NEGLIGIBLE = {"the", "and", "of"}


def title_searches(examples: pd.DataFrame, city: str | None = None) -> dict[int, Search]:
    """A search for each example that has a title and a place; `city` is for those without one."""
    searches = {}
    for row, title, lat, lon, own in examples[["name", "lat", "lon", "city"]].itertuples():
        point = None if pd.isna(lat) or pd.isna(lon) else (lat, lon)
        area = Area(point, DEFAULT_RADIUS_KM, own if isinstance(own, str) else city)
        if isinstance(title, str) and (area.point or area.city):
            searches[row] = Search(area, title, _RESULTS_READ)
    return searches


def look_up(sources: Sequence[Source], searches: dict[int, Search]) -> pd.DataFrame:
    """The venue that each search names, under the search's key. Unmatched ones have no row."""
    venues = search_sources(sources, list(searches.values())).venues.dropna(
        subset=["name", "categories"]
    )
    venues = venues.sort_values("review_count", ascending=False, kind="stable")
    keys = name_keys(venues["name"]).fill_null("").to_numpy(zero_copy_only=False)
    matches = {}
    for key, (area, title, _) in searches.items():
        near = inside([area], venues["lat"], venues["lon"], venues["city"].fillna(area.city or ""))
        rows = np.flatnonzero(near)
        if area.point:
            km = distance_km(*area.point, venues["lat"].iloc[rows], venues["lon"].iloc[rows])
            rows = rows[np.argsort(km, kind="stable")]
        if (match := _match(title, keys[rows].tolist(), venues["name"].iloc[rows])) is not None:
            matches[key] = rows[match]
    return venues.iloc[list(matches.values())].set_axis(list(matches))


def _match(title: str, keys: list[str], names: pd.Series) -> int | None:
    """The first name that is the title, else nearly so, else so but for words such as `café`."""
    if not (key := name_keys([title])[0].as_py()):
        return None
    if key in keys:
        return keys.index(key)
    if close := difflib.get_close_matches(key, keys, 1, _LEAST_LIKENESS):
        return keys.index(close[0])
    wanted = set(words(title)) - _NEGLIGIBLE
    if not (proper := {word for word in wanted if not broad_classes(word)}):
        return None
    for position in (p for p, other in enumerate(keys) if all(word in other for word in proper)):
        given = set(words(names.iloc[position])) - _NEGLIGIBLE
        if (given <= wanted or wanted <= given) and all(map(broad_classes, given ^ wanted)):
            return position
    return None
