"""Foursquare OS Places."""

import pyarrow as pa
import pyarrow.compute as pc

from ltr.data.sources.parquet import ParquetSource, field, joined

_GONE = "closed|doesnt_exist|delete"


class FoursquareOs(ParquetSource):
    """Its category labels are paths already, so the categories table is not needed."""

    name = "foursquare-os"
    terms = "Data from Foursquare OS Places, under the Apache License 2.0."
    required = frozenset({"fsq_place_id", "name", "latitude", "longitude"})
    optional = frozenset(
        {
            "fsq_category_labels",
            "website",
            "address",
            "locality",
            "region",
            "date_closed",
            "unresolved_flags",
        }
    )
    position = ("latitude",), ("longitude",)

    def convert(self, places: pa.Table) -> dict[str, pa.Array]:
        return {
            "venue_id": field(places, "fsq_place_id"),
            "name": field(places, "name"),
            "categories": joined(places, "fsq_category_labels"),
            "url": field(places, "website"),
            "city": field(places, "locality"),
            "address": field(places, "address"),
            "region": field(places, "region"),
            "lat": field(places, "latitude", kind=pa.float64()),
            "lon": field(places, "longitude", kind=pa.float64()),
            "closed": pc.or_kleene(
                pc.not_equal(field(places, "date_closed"), ""),
                pc.match_substring_regex(joined(places, "unresolved_flags"), _GONE),
            ),
        }
