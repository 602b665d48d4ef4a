"""OpenStreetMap through the Overpass API: the default source, since it needs no key."""

import json
import logging
import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from ltr.core.errors import InputError
from ltr.core.jsonfiles import JsonObject
from ltr.core.parallel import progress
from ltr.data.sources import osm
from ltr.data.sources.base import DOMINANCE, Found, Search, areas_of, venue_frame
from ltr.data.sources.service import Service
from ltr.text.names import city_key

MAX_RADIUS_KM = 50

log = logging.getLogger(__name__)

_START = "[out:json][timeout:180];"
# The kinds of settlement, and the people taken to live in one whose population is not given.
_PEOPLE = {"city": 100_000, "borough": 50_000, "town": 10_000, "suburb": 2000, "village": 1000}
_AREA_NAMES = ("name", "name:en", "short_name", "short_name:en", "ISO3166-1", "ISO3166-1:alpha3")


class Overpass(Service):
    """One call for each area, whatever the categories, after one to find a city by its name."""

    name = "overpass"
    terms = osm.TERMS
    repeats = True
    address = "https://overpass-api.de/api/interpreter"
    venues_key = "elements"
    method = "POST"
    retention_hours = 7 * 24  # the licence sets no limit; this keeps the map fresh
    first_wait = 30
    timeout = 210  # the query's own 180 seconds, and its wait for a slot

    def search(self, searches: Sequence[Search]) -> Found:
        self.calls(searches)
        frames = []
        for area in progress(areas_of(searches), self.name):
            if area.point:
                frames.append(self._venues("", _around(area.point, area.radius_km)))
                continue
            city = _meant(str(area.city), self.fetch({"data": _city_query(str(area.city))}).body)
            if city.boundary:
                venues = self._venues(f"area({city.boundary})->.city;", "(area.city)")
            else:
                venues = self._venues("", _around(city.point, area.radius_km))
            frames.append(venues.assign(city=area.city))
        return Found(venue_frame(pd.concat(frames, ignore_index=True) if frames else []))

    def calls(self, searches: Sequence[Search]) -> int:
        areas = areas_of(searches)
        if not all(a.radius_km <= MAX_RADIUS_KM if a.point else a.city for a in areas):
            raise InputError(
                f"overpass needs --near LAT,LON with a radius of at most {MAX_RADIUS_KM} km, "
                "or --city; for more, give an OpenStreetMap extract as the source"
            )
        return sum(1 if area.point else 2 for area in areas)

    @staticmethod
    def read(body: JsonObject) -> list[dict[str, object]]:
        # A query that runs out of time or memory half way still has status 200.
        if body.get("remark"):
            raise ValueError(f"{str(body['remark'])[:200]!r}; try a smaller radius")
        elements = [element for element in body["elements"] if element["type"] != "area"]
        known = {(element["type"], element["id"]): element for element in elements}
        rows, unplaced = [], 0
        for element in elements:
            if row := osm.venue_row(element.get("tags", {})):
                points = _points(element, known)
                unplaced += not points
                row["venue_id"] = osm.venue_id(element["type"], element["id"])
                rows += [row | osm.centre(points)] if points else []
        osm.mention_unplaced(unplaced)
        return rows

    def _venues(self, start: str, within: str) -> pd.DataFrame:
        tags = [
            f'["{key}"~"^({"|".join(sorted(values))})$"]' if values else f'["{key}"]'
            for key, values in osm.VENUE_TAGS.items()
        ]
        union = "".join(f'nwr{tag}["name"]{within};' for tag in tags)
        return self.fetch({"data": f"{_START}{start}({union});out center;"}).venues


def _around(point: osm.Point, radius_km: float) -> str:
    return "(around:{},{:.6f},{:.6f})".format(math.ceil(1000 * radius_km), *point)


def _points(element: JsonObject, known: dict[tuple[str, int], JsonObject]) -> list[osm.Point]:
    """Where an element is, whether it was written with `out center`, `geom`, `bb` or `body`."""
    if "lat" in (place := element.get("center", element)):
        return [(place["lat"], place["lon"])]
    if box := element.get("bounds"):
        return [(box["minlat"], box["minlon"]), (box["maxlat"], box["maxlon"])]
    parts = [point for point in element.get("geometry", ()) if point]
    parts += [known.get(("node", node), {}) for node in element.get("nodes", ())]
    members = [member for member in element.get("members", ()) if member["type"] != "relation"]
    parts += [known.get((member["type"], member["ref"]), member) for member in members]
    return [point for part in parts for point in _points(part, known)]


class _City(NamedTuple):
    """A settlement that has the name asked for."""

    people: int
    point: osm.Point
    boundary: int | None
    """The id of the area of its name, if it has one."""
    regions: list[dict[str, str]]
    """The tags of the areas in which it lies, the largest first."""

    def lies_in(self, region: str | None) -> bool:
        return any(region in _spellings(tags) for tags in self.regions)

    def label(self, name: str) -> str:
        """Its name with county, state and country."""
        names = (tags.get("name:en") or tags.get("name") for tags in self.regions)
        regions = [region.partition(",")[0] for region in names if region and region != name]
        return ", ".join([name, *reversed(regions[:3])])


def _city_query(city: str) -> str:
    """Each settlement with that local or English name, followed by the areas in which it lies."""
    name = city.partition(",")[0].strip()
    # JSON's escapes are Overpass QL's too.
    union = "".join(
        f'node["place"~"^({"|".join(_PEOPLE)})$"]["{key}"={json.dumps(text, ensure_ascii=False)}];'
        for key in ("name", "name:en")
        for text in dict.fromkeys([name, name.title()])
    )
    return f'{_START}({union});foreach(out;is_in;area._["boundary"="administrative"];out tags;);'


def _meant(city: str, body: JsonObject) -> _City:
    name, (key, *regions) = city.partition(",")[0].strip(), city_key(city)
    found = sorted(_cities(key, body["elements"]), key=lambda city: -city.people)
    fitting = [city for city in found if all(map(city.lies_in, filter(None, regions)))]
    if len(fitting) == 1 or (fitting and fitting[0].people >= DOMINANCE * fitting[1].people):
        log.info("overpass: searching %s.", fitting[0].label(name))
        return fitting[0]
    if not found:
        raise InputError(f"overpass knows no town called '{name}'; give --near LAT,LON")
    choices = " or ".join(f"'{other.label(name)}'" for other in (fitting or found)[:5])
    raise InputError(f"which city is '{city}'? Write {choices}, or give --near LAT,LON")


def _cities(key: str | None, elements: list[JsonObject]) -> Iterator[_City]:
    starts = [
        i
        for i, element in enumerate(elements)
        if "place" in element.get("tags", ()) and "lat" in element
    ]
    for start, end in pairwise([*starts, len(elements)]):
        node, *areas = elements[start:end]
        areas = [
            a for a in areas if a["type"] == "area" and a["tags"].get("admin_level", "").isdigit()
        ]
        areas.sort(key=lambda area: int(area["tags"]["admin_level"]))
        own = [int(area["id"]) for area in areas if key in _spellings(area["tags"])]
        counted = re.sub(r"[ ,.]", "", node["tags"].get("population", ""))
        people = int(counted) if counted.isdecimal() else _PEOPLE.get(node["tags"]["place"], 0)
        regions = [area["tags"] for area in areas]
        yield _City(people, (node["lat"], node["lon"]), own[-1] if own else None, regions)


def _spellings(tags: dict[str, str]) -> set[str | None]:
    """The keys of an area's names and codes: Maine is `ME` too, as its code is `US-ME`."""
    names = [tags.get(tag, "") for tag in _AREA_NAMES]
    names.append(tags.get("ISO3166-2", "").partition("-")[2])
    return {city_key(part)[0] for name in names for part in name.split(";") if part}
