"""The streets, water and parks of an OpenStreetMap extract, cut to a view for drawing a map."""

import json
import math
from collections.abc import Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import osmium
import shapely
from numpy.typing import NDArray

from ltr.core.errors import InputError

MAX_SHAPES = 12_000
"""A view that holds more gets those of the main kinds."""
MAX_NAMES = 150

# Each kind of shape, from the bottom of the map up, with the zoom level from which it is drawn.
_ZOOMS = {
    "land": 0, "park": 10, "water": 0, "square": 14, "stream": 12, "path": 16, "rail": 12,
    "lane": 15, "street": 13, "road": 8,
}  # fmt: skip
_AREAS = ("park", "water", "square")
_TAGS = {
    "park": {
        "leisure": "park garden pitch playground golf_course",
        "landuse": "grass forest meadow cemetery recreation_ground village_green",
        "natural": "wood scrub heath grassland",
    },
    "water": {"natural": "water", "waterway": "riverbank", "landuse": "reservoir basin"},
    "square": {"place": "square"},
    "coast": {"natural": "coastline"},
    "stream": {"waterway": "river canal stream"},
    "path": {"highway": "footway path cycleway steps track"},
    "rail": {"railway": "rail light_rail"},
    "lane": {"highway": "service"},
    "street": {"highway": "residential unclassified living_street pedestrian tertiary_link"},
    "road": {
        "highway": "motorway trunk primary secondary tertiary motorway_link trunk_link "
        "primary_link secondary_link"
    },
}
_KINDS = {
    (key, value): kind
    for kind, tags in _TAGS.items()
    for key, values in tags.items()
    for value in values.split()
}


class StreetName(NamedTuple):
    """Where a name fits along its street, and its slope in degrees, clockwise from the east."""

    name: str
    lat: float
    lon: float
    angle: float


class StreetMap:
    """Holds an extract's shapes in a spatial index. Coordinates are longitude, then latitude."""

    def __init__(self, path: Path) -> None:
        try:
            # libosmium would fetch a name that looks like a URL.
            found = [row for row in _read(path.resolve()) if not row[2].is_empty]
        except RuntimeError as error:
            raise InputError(f"cannot be read as OpenStreetMap data ({error})", path) from None
        if found:
            frame = shapely.box(*shapely.total_bounds([shape for _, _, shape in found]))
            coasts = [shape for kind, _, shape in found if kind == "coast"]
            found = [row for row in found if row[0] != "coast"]
            found += [("land", "", frame), *(("water", "", sea) for sea in _seas(coasts, frame))]
        self._kinds, self._names, self._shapes = np.array(found, object).reshape(-1, 3).T
        self._zooms = np.array([_ZOOMS[kind] for kind in self._kinds], int)
        self._index = shapely.STRtree(self._shapes)

    def view(
        self, south: float, west: float, north: float, east: float, zoom: float
    ) -> tuple[dict[str, object], list[StreetName]]:
        """What shows in a box at a web map's zoom level: GeoJSON for each kind, and names."""
        if south >= north or west >= east:
            raise InputError("a box needs south below north, and west below east")
        pixel = 360 / 256 / 2**zoom * math.cos(math.radians((south + north) / 2))
        rows = self._index.query(shapely.box(west, south, east, north))
        rows = rows[(self._zooms[rows] <= zoom) & (shapely.length(self._shapes[rows]) > pixel)]
        rows = rows[np.argsort(self._zooms[rows], kind="stable")[:MAX_SHAPES]]
        cut = shapely.clip_by_rect(self._shapes[rows], west, south, east, north)
        shapes = shapely.transform(shapely.simplify(cut, pixel / 2), lambda xy: xy.round(6))
        layers, kinds = {}, self._kinds[rows]
        for kind in _ZOOMS:
            parts = shapely.get_parts(shapes[kinds == kind])
            if len(parts := parts[~shapely.is_empty(parts)]):
                layers[kind] = json.loads(shapely.to_geojson(shapely.geometrycollections(parts)))
        named = np.isin(kinds, ("street", "road")) & (self._names[rows] != "")
        return layers, _place_names(self._names[rows][named], cut[named], pixel)


def _read(path: Path) -> Iterator[tuple[str, str, shapely.Geometry]]:
    """Each shape's kind, name and geometry. Of a way that leaves the extract, the part inside."""
    locations = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
    locations.ignore_errors()
    # Nodes are read first, since an Overpass export has them after their ways.
    osmium.apply(osmium.io.Reader(path, osmium.osm.NODE), locations)

    def read(kinds: Any, wanted: Any) -> Iterator[Any]:
        yield from osmium.FileProcessor(path, kinds).with_filter(wanted).with_filter(locations)

    areas = []
    for item in read(osmium.osm.WAY | osmium.osm.RELATION, osmium.filter.TagFilter(*_KINDS)):
        tags = dict(item.tags)
        kind, name = next(filter(None, map(_KINDS.get, tags.items()))), tags.get("name", "")
        if kind == "street" and (tags.get("area") == "yes" or tags.get("type") == "multipolygon"):
            kind = "square"
        if tags.get("tunnel", "no") != "no" or tags.get("indoor") == "yes":
            continue
        if kind in _AREAS:
            members = [m.ref for m in item.members if m.type == "w"] if item.is_relation() else None
            areas.append((kind, [item.id] if members is None else members))
        elif item.is_way():
            yield from ((kind, name, shapely.linestrings(run)) for run in _runs(item) if run[1:])
    ids = osmium.filter.IdFilter([way for _, ways in areas for way in ways if way > 0])
    outlines = {way.id: [*chain(*_runs(way))] for way in read(osmium.osm.WAY, ids)}
    for kind, ways in areas:
        if lines := [outlines[way] for way in ways if len(outlines.get(way, ())) > 1]:
            closed = [*lines[0], lines[0][0]] if len(ways) == 1 else lines[0]
            rings = shapely.node(shapely.MultiLineString([closed, *lines[1:]]))
            yield kind, "", shapely.build_area(rings)


def _runs(way: osmium.osm.Way) -> list[list[tuple[float, float]]]:
    """The stretches of a way whose nodes the extract has."""
    stretches = groupby((node.location for node in way.nodes), lambda place: place.valid())
    return [[(place.lon, place.lat) for place in run] for inside, run in stretches if inside]


def _seas(coasts: list[shapely.LineString], frame: shapely.Polygon) -> list[shapely.Polygon]:
    """OpenStreetMap has no shape for the sea, only coastlines with the water on their right."""
    if not coasts:
        return []
    lines = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(coasts), directed=True))
    ends = shapely.get_parts(shapely.boundary(lines))
    # The edge lies a little inside the frame, so that lines which end on the frame cross it.
    edge, shores = frame.buffer(-1e-6).boundary, shapely.shortest_line(ends, frame.boundary)
    faces = shapely.get_parts(shapely.polygonize([shapely.union_all([*lines, *shores, edge])]))
    steps = [shapely.get_coordinates(line) for line in lines]
    starts, stops = (np.concatenate([xy[at] for xy in steps]) for at in (np.s_[:-1], np.s_[1:]))
    middle, right = (starts + stops) / 2, (stops - starts)[:, ::-1] * (1e-3, -1e-3)
    wet, dry = (
        shapely.STRtree(shapely.points(middle + side)).query(faces, "contains")[0]
        for side in (right, -right)
    )
    return [*faces[np.setdiff1d(wet, dry)]]  # a face on both sides is in doubt, and stays land


def _place_names(
    names: NDArray[np.object_], lines: NDArray[np.object_], pixel: float
) -> list[StreetName]:
    """Each name once, amid the longest straight stretch of its street; the longest first."""
    found = []
    for name in set(names):
        street = shapely.line_merge(
            shapely.multilinestrings(shapely.get_parts(lines[names == name]))
        )
        xy, part = shapely.get_coordinates(
            shapely.get_parts(shapely.simplify(street, 6 * pixel)), return_index=True
        )
        if len(xy) > 1:
            east, north = (np.diff(xy, axis=0) * (math.cos(math.radians(xy[0, 1])), 1)).T
            lengths = np.hypot(east, north) * (np.diff(part) == 0)
            at = lengths.argmax()
            lon, lat = xy[at : at + 2].mean(axis=0).round(6)
            angle = (90 - math.degrees(math.atan2(north[at], east[at]))) % 180 - 90
            if lengths[at] > 6 * len(name) * pixel:
                found.append((-lengths[at], StreetName(name, lat, lon, round(angle))))
    return [name for _, name in sorted(found)[:MAX_NAMES]]
