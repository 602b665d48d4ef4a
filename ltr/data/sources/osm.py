"""OpenStreetMap: which objects are venues, what their tags say, and the reader of an extract."""

import logging
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from itertools import chain, compress, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ltr.core.errors import InputError, import_extra
from ltr.data.sources.base import (
    FileSource,
    Found,
    Search,
    areas_of,
    in_areas,
    inside,
    other_names,
    venue_frame,
)
from ltr.data.sources.facilities import facilities_cell

if TYPE_CHECKING:
    from osmium.osm import Location

Point = tuple[float, float]

TERMS = "Data © OpenStreetMap contributors, under the Open Database License."

# Places that one might be sent to or wish to be near, so no benches, banks or schools. No values
# means any value.
VENUE_TAGS = {
    key: frozenset(values.split())
    for key, values in {
        "amenity": """restaurant cafe fast_food food_court ice_cream bar pub biergarten nightclub
            casino cinema theatre arts_centre library planetarium music_venue events_venue
            exhibition_centre marketplace place_of_worship monastery fountain public_bath""",
        "tourism": """museum gallery artwork attraction viewpoint zoo aquarium theme_park
            picnic_site camp_site hotel hostel motel guest_house""",
        "leisure": """park garden nature_reserve playground dog_park marina beach_resort
            water_park swimming_area sports_centre fitness_centre stadium ice_rink golf_course
            miniature_golf bowling_alley amusement_arcade escape_game dance sauna""",
        "natural": "beach peak cave_entrance hot_spring",
        "craft": "brewery winery distillery",
        "place": "square",
        "railway": "station",
        "historic": "",
        "shop": "",
    }.items()
}
_NOT_VENUES = {"no", "vacant", "funeral_directors", "car_repair", "storage_rental"}
_OWN_NAMES = {"books", "clothes", "mall", "supermarket", "bakery", "deli", "florist", "butcher"}
_OWN_NAMES |= {"kiosk", "boutique", "hairdresser", "massage", "optician", "laundry"}
_OWN_NAMES |= {"travel_agency"}
# Tags whose value is a kind, and tags that a venue has or has not.
_KINDS = {"clothes": "{} clothes", "shoes": "{} shoes", "museum": "{} museum", "sport": "{}"}
_KINDS |= {"artwork_type": "{}", "religion": "{}"}
_FEATURES = {"outdoor_seating", "live_music", "karaoke", "microbrewery", "second_hand", "organic"}
_FEATURES |= {"breakfast", "brunch", "lunch", "takeaway", "delivery"}
_FACILITIES = {
    "wheelchair": "wheelchair access",
    "internet_access": "wifi",
    "wifi": "wifi",
    "outdoor_seating": "outdoor seating",
    "highchair": "children",
    "high_chair": "children",
    "kids_area": "children",
    "changing_table": "children",
    "delivery": "delivery",
    "takeaway": "takeaway",
    "reservation": "reservations",
    "dog": "dogs",
    "live_music": "live music",
    "diet:vegan": "vegan",
    "diet:vegetarian": "vegetarian",
    "diet:gluten_free": "gluten free",
    "diet:halal": "halal",
    "diet:kosher": "kosher",
}
_HAD = {"yes", "only", "designated", "wlan", "wifi", "free", "required", "recommended", "leashed"}
_NAME = re.compile(
    r"name:([a-z]{2,3}(?:-\w+)?)|(?:alt|int|loc|official|short)_name(?::[a-z]{2,3})?"
)
# Few museums have the tag `museum=art`, but most art museums are called one in some language.
_ART_MUSEUM = re.compile(
    r"\b(arts?|artes?|kunst|sztuki)\b|(taide|konst|kunsti?)mus|kunsthal|pina[ck]ot|美術館", re.I
)
_BATCH = 50_000

log = logging.getLogger(__name__)


def venue_row(tags: Mapping[str, str]) -> dict[str, Any] | None:
    """The row, less id and place, of a named venue that has not closed down."""
    if not tags.get("name") or _has_closed(tags):
        return None
    categories = [
        _category(key, value)
        for key, known in VENUE_TAGS.items()
        if key in tags
        for value in _values(tags[key])
        if (value in known if known else value not in _NOT_VENUES)
    ]
    if not categories:
        return None
    cuisines = _kinds(tags.get("cuisine", ""))
    if "restaurant" in categories:
        categories.remove("restaurant")
        categories += [f"restaurant > {cuisine} restaurant" for cuisine in cuisines] or [
            "restaurant"
        ]
    return {
        "name": tags["name"],
        "categories": "|".join(dict.fromkeys(categories)),
        "other_names": other_names(tags["name"], _names(tags)),
        "english_name": tags.get("name:en") if tags.get("name:en") != tags["name"] else None,
        "facilities": facilities_cell(_facilities(tags)),
        "notability": _notability(tags),
        "tags": "|".join(dict.fromkeys([*cuisines, *_features(tags)])) or None,
        "description": tags.get("description:en") or tags.get("description"),
        "url": _url(tags.get("website") or tags.get("contact:website") or tags.get("url")),
        "city": tags.get("addr:city"),
        "address": _address(tags),
        "opening_hours": tags.get("opening_hours"),
    }


def venue_id(kind: str, number: int) -> str:
    """`osm-n1`, `osm-w1` or `osm-r1`, the same from an extract as from Overpass."""
    return f"osm-{kind[0]}{int(number)}"


def centre(points: Sequence[Point]) -> dict[str, float]:
    """The `lat` and `lon` of the middle of the points' bounding box."""
    lat, lon = ((min(axis) + max(axis)) / 2 for axis in zip(*points, strict=True))
    return {"lat": round(lat, 7), "lon": round(lon, 7)}


def mention_unplaced(count: int) -> None:
    """An export may list an area without the nodes of its outline."""
    if count:
        log.warning("Left out %s venues whose nodes are missing; export those too.", f"{count:,}")


def _names(tags: Mapping[str, str]) -> dict[str, str]:
    found = ((_NAME.fullmatch(key), value) for key, value in tags.items() if "name" in key)
    return {key[1] or key[0]: value for key, value in found if key}


def _features(tags: Mapping[str, str]) -> Iterator[str]:
    """Words for what the venue has. `diet:vegan=no` gives none."""
    if tags.get("tourism") == "museum":
        titles = (tags["name"], tags.get("wikipedia", ""), *_names(tags).values())
        yield from ["art museum"] * any(map(_ART_MUSEUM.search, titles))
    for key, value in sorted(tags.items()):
        if key in _KINDS:
            yield from map(_KINDS[key].format, _kinds(value))
        elif value in ("yes", "only") and (key in _FEATURES or key.startswith("diet:")):
            yield key.removeprefix("diet:").replace("_", " ")


def _facilities(tags: Mapping[str, str]) -> Iterator[tuple[str, bool]]:
    """What the venue has or lacks. `wheelchair=limited` is neither."""
    for key in _FACILITIES.keys() & tags.keys():
        # A venue without high chairs may still welcome children.
        if tags[key] in _HAD or (tags[key] == "no" and _FACILITIES[key] != "children"):
            yield _FACILITIES[key], tags[key] != "no"
    if tags.get("fee") in ("yes", "no"):
        yield "free entry", tags["fee"] == "no"
    if tags.get("min_age") in ("18", "20", "21"):
        yield "children", False
    if "brand" in tags or "brand:wikidata" in tags:
        yield "independent", False


def _notability(tags: Mapping[str, str]) -> float:
    """A point for each link or listing, and for each doubling of its translated names.

    A venue with a link gets one more if it fills a building, as a city's chief sights do.
    """
    translated = {name for key, name in _names(tags).items() if "name" not in key} - {tags["name"]}
    listings = sum(key in tags for key in ("wikidata", "wikipedia", "heritage"))
    listings += bool(listings) and tags.get("building", "entrance") != "entrance"
    return round(listings + math.log2(1 + len(translated)), 2)


def _kinds(text: str) -> list[str]:
    vague = ("yes", "no", "none", "multi")
    return [value.replace("_", " ") for value in _values(text) if value not in vague]


def _address(tags: Mapping[str, str]) -> str | None:
    street = tags.get("addr:street")
    return street and f"{street} {tags.get('addr:housenumber', '')}".strip()


def _has_closed(tags: Mapping[str, str]) -> bool:
    disused = "yes" in (tags.get("disused"), tags.get("abandoned")) and "historic" not in tags
    return disused or tags.get("opening_hours") in ("closed", "off")


def _values(text: str) -> list[str]:
    parts = text.lower().replace(",", ";").replace("|", ";").replace(">", " ").split(";")
    return [part.strip() for part in parts if part.strip()]


def _category(key: str, value: str) -> str:
    name = value.replace("_", " ")
    if key == "historic":
        return "historic site" if value in ("yes", "building") else f"historic site > {name}"
    if key != "shop" or value in _OWN_NAMES or value.endswith(("shop", "store")):
        return name
    return "shop" if value == "yes" else f"{name} shop"


def _url(text: str | None) -> str | None:
    url = (text or "").partition(";")[0].strip()
    return (url if "://" in url else f"http://{url}") if url else None


class OsmExtract(FileSource):
    """Streams the file through libosmium. An area stands at the centre of its bounding box."""

    name = "osm"
    terms = TERMS
    repeats = True

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return path.name.lower().endswith((".pbf", ".osm", ".osm.gz", ".osm.bz2"))

    def search(self, searches: Sequence[Search]) -> Found:
        rows: list[dict[str, Any]] = []
        venues = self._venues()
        try:
            while batch := list(islice(venues, _BATCH)):
                places = ([row[axis] for row in batch] for axis in ("lat", "lon"))
                rows += compress(batch, inside(areas_of(searches), *places))
                self.check_size(len(rows))
        except RuntimeError as error:
            remedy = "export it as JSON" if "center" in str(error) else "download it again"
            message = f"cannot be read as OpenStreetMap data ({error}); {remedy}"
            raise InputError(message, self.path) from None
        return Found(in_areas(venue_frame(rows), areas_of(searches)))

    def _venues(self) -> Iterator[dict[str, Any]]:
        osmium = import_extra("osmium", "osm")
        store = osmium.index.create_map("flex_mem")
        locations = osmium.NodeLocationsForWays(store)
        locations.ignore_errors()

        def read(kinds: object, *filters: object) -> Iterator[Any]:
            # libosmium would fetch a name that looks like a URL.
            objects = osmium.FileProcessor(self.path.resolve(), kinds)
            yield from reduce(osmium.FileProcessor.with_filter, filters, objects)

        # Nodes are read first, since an Overpass export has them after their ways.
        steps = locations, osmium.filter.KeyFilter("name"), osmium.filter.KeyFilter(*VENUE_TAGS)
        areas = osmium.osm.WAY | osmium.osm.RELATION
        waiting = []
        for item in chain(read(osmium.osm.NODE, *steps), read(areas, *steps)):
            if not (row := venue_row(dict(item.tags))):
                continue
            row["venue_id"] = venue_id(item.type_str(), item.id)
            if item.is_relation():
                members = [(member.type, member.ref) for member in item.members]
                waiting.append((row, members))
            elif points := _points(n.location for n in (item.nodes if item.is_way() else [item])):
                yield row | centre(points)
            else:
                waiting.append((row, [(item.type_str(), item.id)]))

        def located(node: int) -> list[Point]:
            with suppress(KeyError, TypeError):
                return _points([store.get(node)])
            return []

        # The ways of relations take one more reading, as do ways that carry their own points.
        ways = [ref for _, members in waiting for kind, ref in members if kind == "w" and ref > 0]
        outlines = {
            way.id: _points(node.location for node in way.nodes)
            or [point for node in way.nodes for point in located(node.ref)]
            for way in (read(osmium.osm.WAY, osmium.filter.IdFilter(ways)) if ways else ())
        }
        unplaced = 0
        for row, members in waiting:
            points = [p for kind, ref in members if kind == "w" for p in outlines.get(ref, [])]
            points = points or [p for kind, ref in members if kind == "n" for p in located(ref)]
            unplaced += not points
            if points:
                yield row | centre(points)
        mention_unplaced(unplaced)


def _points(locations: Iterable["Location"]) -> list[Point]:
    return [(place.lat, place.lon) for place in locations if place.valid()]
