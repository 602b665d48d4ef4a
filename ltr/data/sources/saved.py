"""Venues saved earlier: a venues table, or one JSON reply of a service."""

from collections.abc import Sequence
from pathlib import Path

from ltr.core.errors import InputError
from ltr.core.files import format_of
from ltr.core.jsonfiles import read_json
from ltr.core.tables.files import TABLE_FORMATS, read_table
from ltr.core.tables.schema import VENUES
from ltr.data.sources.base import (
    MALFORMED,
    FileSource,
    Found,
    Search,
    areas_of,
    in_areas,
    inside,
    venue_frame,
)
from ltr.data.sources.registry import source_kinds
from ltr.data.sources.service import Service
from ltr.data.sources.yelp import Yelp


class VenueTable(FileSource):
    """A file with the columns of the venues table."""

    name = "table"

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return path.is_file() and format_of(path) in (*TABLE_FORMATS, "txt", "xls", "xlsx", "ods")

    def search(self, searches: Sequence[Search]) -> Found:
        venues = venue_frame(read_table(self.path, VENUES).to_pandas())
        areas = areas_of(searches)
        if len(venues) and venues["lat"].isna().all() and any(area.point for area in areas):
            raise InputError("has no coordinates to search by; add lat and lon", self.path)
        return Found(venues[inside(areas, venues["lat"], venues["lon"], venues["city"])])


class SavedReply(FileSource):
    """A reply of Yelp, Overpass or Foursquare, or a bare list of Yelp's businesses."""

    name = "reply"

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return path.is_file() and format_of(path) == "json"

    def search(self, searches: Sequence[Search]) -> Found:
        body = read_json(self.path)
        body = {"businesses": body} if isinstance(body, list) else body
        try:
            services = (kind for kind in source_kinds().values() if issubclass(kind, Service))
            service = next((kind for kind in services if kind.venues_key in body), Yelp)
            return Found(in_areas(venue_frame(service.read(body)), areas_of(searches)))
        except MALFORMED as error:
            message = f"is not a whole reply of Yelp, Overpass or Foursquare ({error})"
            raise InputError(message, self.path) from None
