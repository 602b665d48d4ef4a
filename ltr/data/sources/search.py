"""Run searches on several sources, hold them to their areas, and merge what they give."""

import difflib
import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ltr.core.arrays import Bools
from ltr.core.errors import InputError
from ltr.core.geo import distance_km
from ltr.data.sources.base import DOMINANCE, Area, Search, Source, areas_of, inside
from ltr.data.sources.merging import merge_venues
from ltr.text.names import city_key
from ltr.text.taxonomy import broad_classes, in_category, specific_categories, venue_classes

logger = logging.getLogger(__name__)

_ONE_CITY_KM = 100


@dataclass(frozen=True, eq=False)
class MergedVenues:
    """Merged venues, with the sources that they came from."""

    venues: pd.DataFrame
    sources: Sequence[Source]
    moved: dict[str, str]
    """For each id that merging removed, the id of the venue that took its place."""
    truncated: tuple[str, ...]

    @property
    def notes(self) -> list[str]:
        return [*dict.fromkeys(s.terms for s in self.sources if s.terms), *self.truncated]

    def attendance(self) -> pd.DataFrame | None:
        """The sources' visits to these venues, under the merged ids."""
        visits = self._joined(source.attendance(self._ids) for source in self.sources)
        if visits is None or (not self.moved and len(self.sources) == 1):
            return visits
        return visits.groupby(["venue_id", "time"], as_index=False).sum()

    def reviews(self) -> pd.DataFrame | None:
        """The sources' reviews of these venues, under the merged ids."""
        return self._joined(source.reviews(self._ids) for source in self.sources)

    @property
    def _ids(self) -> list[str]:
        return [*self.venues["venue_id"].tolist(), *self.moved]

    def _joined(self, tables: Iterable[pd.DataFrame | None]) -> pd.DataFrame | None:
        if not (given := [table for table in tables if table is not None]):
            return None
        rows = pd.concat(given, ignore_index=True)
        if self.moved:
            rows["venue_id"] = rows["venue_id"].map(self.moved).fillna(rows["venue_id"])
        return rows


def search_sources(
    sources: Sequence[Source], searches: Sequence[Search], categories: Sequence[str] = ()
) -> MergedVenues:
    """The venues in the searches' areas, of any of the `categories` if some are named."""
    frames, truncated, repeating = [], [], set()
    for number, source in enumerate(sources, 1):
        twice = sum(other.name == source.name for other in sources) > 1
        label = f"{source.name} {number}" if twice else source.name
        repeating |= {label} if source.repeats else set()
        venues, reasons = source.search(searches)
        # A service takes the radius as a hint, and a category as words to look for.
        venues = venues[inside(areas_of(searches), venues["lat"], venues["lon"])]
        if "region" in venues:
            venues = venues[_in_meant_cities(venues, areas_of(searches))].drop(columns="region")
        if categories and source.reads_terms:
            fits = map(_resembles, venues["categories"].fillna(""), venues["term"])
            venues = venues[pd.Series(fits, venues.index, bool)]
        elif categories:
            _mention_absent(source, venues["categories"], categories)
            venues = venues[of_any(venues["categories"], categories)]
        venues = venues.drop(columns=["term"] if source.reads_terms else [], errors="ignore")
        frames.append(venues.sort_values("venue_id", kind="stable").assign(source=label))
        truncated += [
            f"{source.name}: {count} of {len(searches)} searches are truncated, as {reason}."
            for reason, count in Counter(reasons).items()
        ]
    for note in truncated:
        logger.warning(note)
    venues, moved = merge_venues(pd.concat(frames), repeating)
    return MergedVenues(venues, sources, moved, tuple(truncated))


def _in_meant_cities(venues: pd.DataFrame, areas: list[Area]) -> Bools:
    """Which venues lie in the areas, and not merely in a city of the same name."""
    named = [area for area in areas if area.city and not area.point]
    kept = inside([area for area in areas if area not in named], venues["lat"], venues["lon"])
    for area in named:
        rows = np.flatnonzero(inside([area], venues["lat"], venues["lon"], venues["city"]))
        kept[rows] |= _in_meant_city(venues.iloc[rows], str(area.city))
    return kept


def _in_meant_city(venues: pd.DataFrame, city: str) -> Bools:
    regions = venues.groupby("region").agg(
        lat=("lat", "median"), lon=("lon", "median"), size=("lat", "size")
    )
    regions = regions.dropna().sort_values("size", ascending=False, kind="stable")
    if regions.empty:
        return np.ones(len(venues), bool)
    # Overture may write a state as US-ME.
    named = regions[[city_key(r.split("-")[-1])[0] in city_key(city)[1:] for r in regions.index]]
    meant = (named if len(named) else regions).iloc[0]
    far = regions[distance_km(meant.lat, meant.lon, regions["lat"], regions["lon"]) > _ONE_CITY_KM]
    # `Portland, ME` is not the Portland in OR, but `Helsinki, Finland` may be the one in Uusimaa.
    states = [re.fullmatch("(?:..-)?[A-Z]{2}", meant.name), re.search(r", *[A-Z]{2} *$", city)]
    rival = len(far) and ("," in city or DOMINANCE * far["size"].iloc[0] > meant["size"])
    if named.empty and (rival or all(states)):
        name = city.partition(",")[0]
        choices = " or ".join(f"'{name}, {region}'" for region in [meant.name, *far.index[:4]])
        raise InputError(f"which city is '{city}'? Write {choices}, or give --near LAT,LON")
    km = distance_km(meant.lat, meant.lon, venues["lat"], venues["lon"])
    return np.asarray(~(km > _ONE_CITY_KM))


def of_any(cells: pd.Series, categories: Sequence[str]) -> pd.Series:
    """Which cells hold one of the categories."""
    distinct = cells.dropna().unique().tolist()
    return cells.isin([c for c in distinct if any(in_category(c, name) for name in categories)])


def _mention_absent(source: Source, cells: pd.Series, categories: Sequence[str]) -> None:
    """A misspelt category would otherwise pass for one that the place lacks."""
    for name in categories:
        if len(cells) and not of_any(cells, [name]).any():
            known = {key for cell in cells.dropna().unique() for key in specific_categories(cell)}
            close = difflib.get_close_matches(name.lower(), sorted(known), 1, 0.8)
            hint = f"; did you mean '{close[0]}'?" if close else "."
            logger.warning("%s has no '%s' here%s", source.name, name, hint)


def _resembles(cell: str, term: str) -> bool:
    """Services name kinds in their own way, so only a venue of another class is a stray."""
    wanted = set(broad_classes(term))
    has = set(venue_classes(cell))
    return not (wanted and has) or bool(wanted & has) or in_category(cell, term)
