"""Overture Maps places, with the `taxonomy` column or the earlier `categories`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.arrays import Floats
from ltr.data.sources.base import other_names
from ltr.data.sources.parquet import ParquetSource, field, joined, nested

_WKB_POINT_BYTES = 21


class Overture(ParquetSource):
    """`confidence` is whether a place exists, so it is no rating."""

    name = "overture"
    terms = "Data from the Overture Maps Foundation; the licence depends on each place's source."
    repeats = True
    required = frozenset({"id", "names", "geometry", "confidence"})
    optional = frozenset(
        {"taxonomy", "categories", "basic_category", "websites", "addresses", "operating_status"}
    )
    position = ("bbox", "ymin"), ("bbox", "xmin")

    def convert(self, places: pa.Table) -> dict[str, pa.Array]:
        main = pc.coalesce(
            joined(places, "taxonomy", "hierarchy", by=" > "),
            field(places, "taxonomy", "primary"),
            field(places, "categories", "primary"),
            field(places, "basic_category"),
        )
        others = pc.coalesce(
            joined(places, "taxonomy", "alternates"), joined(places, "categories", "alternate")
        )
        categories = pc.coalesce(pc.binary_join_element_wise(main, others, "|"), main, others)
        lon, lat = _points(places["geometry"].combine_chunks())
        return {
            "venue_id": field(places, "id"),
            "name": field(places, "names", "primary"),
            "categories": pc.replace_substring(categories, "_", " "),
            "url": field(places, "websites", 0),
            "city": field(places, "addresses", 0, "locality"),
            "address": field(places, "addresses", 0, "freeform"),
            "region": field(places, "addresses", 0, "region"),
            "other_names": _other_names(places),
            "english_name": _english_names(places),
            "lat": lat,
            "lon": lon,
            "closed": pc.or_kleene(
                pc.ends_with(field(places, "operating_status"), "closed"),
                pc.equal(field(places, "confidence", kind=pa.float64()), 0),
            ),
        }


def _other_names(places: pa.Table) -> pa.Array:
    names = field(places, "names", "primary").to_pylist()
    by_language = nested(places, "names", "common").to_pylist()
    cells = zip(names, by_language, strict=True)
    return pa.array(
        [other_names(n, dict(more)) if more else None for n, more in cells], pa.string()
    )


def _english_names(places: pa.Table) -> pa.Array:
    by_language = nested(places, "names", "common").to_pylist()
    return pa.array([dict(names or ()).get("en") for names in by_language], pa.string())


def _points(geometry: pa.Array) -> Floats:
    """The x and the y of points in well-known binary: a byte for the byte order, a type, x, y."""
    if pa.types.is_string(geometry.type) or pa.types.is_large_string(geometry.type):
        raise pa.ArrowTypeError("its geometry is text; export it again as well-known binary")
    geometry = getattr(geometry, "storage", geometry).cast(pa.binary())
    valid = pc.equal(pc.binary_length(geometry), _WKB_POINT_BYTES).fill_null(False)
    points = np.full((len(geometry), 2), np.nan)
    if valid.true_count:
        data = geometry.filter(valid).cast(pa.binary(_WKB_POINT_BYTES)).buffers()[1]
        raw = np.frombuffer(data, np.uint8, valid.true_count * _WKB_POINT_BYTES)
        raw = raw.reshape(-1, _WKB_POINT_BYTES)
        xy = raw[:, 5:].copy()
        points[np.asarray(valid)] = np.where(raw[:, :1] == 1, xy.view("<f8"), xy.view(">f8"))
    return points.T
