import re

import pytest

import ltr

pytest.importorskip("osmium")
shapely = pytest.importorskip("shapely")

from ltr.data.sources.osm_map import StreetMap  # noqa: E402

UNIT = 0.001
# Corners in thousandths of a degree east and north. None is a node that the extract lacks.
WAYS = [
    ({"highway": "primary", "name": "&lt;b&gt;Long&lt;/b&gt; Street"}, [(0, 0), (4, 4)]),
    ({"highway": "footway"}, [(0, 1), (1, 1), None, (3, 1), (4, 1)]),
    ({"highway": "primary", "tunnel": "yes"}, [(0, 4), (4, 0)]),
    ({"leisure": "park"}, [(0, 2), (1, 2), None, (1, 3), (0, 3), (0, 2)]),
    ({"natural": "coastline"}, [None, (3, 0.1), (3, 3.9), None]),
    ({}, [(1, 0), (2, 0), (2, 0.5), (1, 0.5), (1, 0)]),
]


def write_extract(folder):
    """A generated town of four by four units, with a café, a lake, and the sea to its east."""
    corners = sorted({corner for _, way in WAYS for corner in way if corner})
    ids = {corner: n for n, corner in enumerate(corners, 1)} | {None: 999}

    def tags(pairs):
        return "".join(f'<tag k="{key}" v="{value}"/>' for key, value in pairs.items())

    parts = [f'<node id="{ids[x, y]}" lon="{x * UNIT}" lat="{y * UNIT}"/>' for x, y in corners]
    cafe = tags({"amenity": "cafe", "name": "Cafe"})
    parts.append(f'<node id="500" lon="{2 * UNIT}" lat="{UNIT}">{cafe}</node>')
    for n, (pairs, way) in enumerate(WAYS, 1):
        nodes = "".join(f'<nd ref="{ids[corner]}"/>' for corner in way)
        parts.append(f'<way id="{n}">{nodes}{tags(pairs)}</way>')
    lake = tags({"type": "multipolygon", "natural": "water"})
    parts.append(f'<relation id="1"><member type="way" ref="6" role="outer"/>{lake}</relation>')
    (path := folder / "town.osm").write_text(f'<osm version="0.6">{"".join(parts)}</osm>')
    return path


def shapes(street_map, box=(-1, -1, 1, 1), zoom=18):
    found, _ = street_map.view(*box, zoom)
    return {kind: shapely.geometry.shape(geometry) for kind, geometry in found.items()}


def test_the_shapes_have_the_sizes_that_were_drawn(tmp_path):
    found = shapes(StreetMap(write_extract(tmp_path)))
    assert [*found] == ["land", "park", "water", "path", "road"]
    areas = [found[kind].area / UNIT**2 for kind in ("land", "park", "water")]
    assert areas == pytest.approx([16, 1, 4 + 0.5], 0.01)
    assert found["water"].intersects(shapely.Point(3.5 * UNIT, 2 * UNIT))
    # The path has a gap where it leaves the extract, and the tunnel is not drawn.
    assert [found[kind].length / UNIT for kind in ("path", "road")] == pytest.approx([2, 32**0.5])


def test_nodes_may_come_last_as_in_an_overpass_export(tmp_path):
    expected = shapes(StreetMap(path := write_extract(tmp_path)))
    path.write_text(re.sub("(<node.*?)(<way.*)(</osm>)", r"\2\1\3", path.read_text()))
    assert shapes(StreetMap(path)) == expected


def test_a_view_is_cut_to_its_box_and_its_zoom(tmp_path):
    street_map = StreetMap(write_extract(tmp_path))
    assert shapes(street_map, (0, 0, UNIT, UNIT))["road"].bounds == (0, 0, UNIT, UNIT)
    assert "path" not in shapes(street_map, zoom=14)
    assert shapes(street_map, (10, 10, 11, 11)) == {}
    assert street_map.view(-1, -1, 1, 1, 18)[1] == [("<b>Long</b> Street", 2 * UNIT, 2 * UNIT, -45)]
    assert street_map.view(-1, -1, 1, 1, 13)[1] == []


def test_an_empty_extract_and_a_broken_one(tmp_path):
    (path := tmp_path / "town.osm").write_text('<osm version="0.6"></osm>')
    assert shapes(StreetMap(path)) == {}
    path.write_text("<osm")
    with pytest.raises(ltr.InputError, match=r"town\.osm: cannot be read"):
        StreetMap(path)
