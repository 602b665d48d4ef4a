"""LibCity's atomic files: check-ins in `NAME.dyna`, venues in `.geo` and friends in `.rel`."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.tables.conform import conform
from ltr.core.tables.files import read_located, read_table
from ltr.core.tables.schema import CHECKINS, VENUES, Column, Declaration, Schema
from ltr.data.layouts.listing import Contents, Listing

_DYNA = (
    Column("user_id", "id", True, ("entity_id",)),
    Column("venue_id", "id", True, ("location", "location_id")),
    CHECKINS.columns[2],
)
_GEO = (
    Column("venue_id", "id", True, ("geo_id",)),
    Column("coordinates", required=True, blanks=True),
)
_REL = (
    Column("user_id", "id", True, ("origin_id",)),
    Column("friend_id", "id", True, ("destination_id",)),
    Column("type", required=True),
)
_POINT = r"^[\[(] *(?P<lon>[^\[\],]+),(?P<lat>[^\[\],]+)[\])]$"
_FORMATS = {"local times": "%Y-%m-%dT%H:%M:%SZ", "UTC": "%Y-%m-%dT%H:%M:%S%z"}
_NIGHT = (2, 6)
_EVIDENCE = 4  # standard deviations


def read_libcity(listing: Listing) -> Contents | None:
    """The trajectories of a LibCity dataset, such as its Foursquare or Gowalla."""
    if set(listing.tables) - {"venues"} or not (path := listing.one(r".*\.dyna")):
        return None
    declared = listing.declared["checkins"]
    checkins = read_table(path, Schema("LibCity's trajectories", _DYNA, declared=declared))
    tables = {"checkins": checkins.select([column.name for column in _DYNA])}
    if geo := listing.one(r".*\.geo"):
        tables["venues"] = _venues(geo)
    if rel := listing.one(r".*\.rel"):
        links = read_table(rel, Schema("LibCity's relations", _REL))
        tables["friends"] = links.filter(pc.field("type") == "usr").select(["user_id", "friend_id"])
    if declared.time_format or not checkins["time"].type.tz:
        return Contents(tables)
    reading, other = "UTC", "local times"
    if not (geo and _is_utc(checkins, tables["venues"])):
        reading, other = other, reading
        local = checkins["time"].cast(pa.timestamp("us"))
        tables["checkins"] = tables["checkins"].set_column(2, "time", local)
    remedy = Declaration("checkins").remedy(f"time_format={_FORMATS[other]}")
    note = f"LibCity ends all times in Z. By their hours, these are read as {reading}{remedy}."
    return Contents(tables, [note])


def _venues(path: Path) -> pa.Table:
    """A line or a polygon is left without a place."""
    rows, origin = read_located(path, Schema("LibCity's places", _GEO))
    lon, lat = pc.extract_regex(rows["coordinates"], _POINT).flatten()
    rows = rows.drop_columns([n for n in ("coordinates", "type") if n in rows.column_names])
    rows = rows.append_column("lat", lat).append_column("lon", lon)
    if VENUES.lacking(rows.column_names):
        rows = rows.append_column("name", pa.nulls(len(rows)))
    return conform(rows, VENUES, origin)[0]


def _is_utc(checkins: pa.Table, venues: pa.Table) -> bool:
    """Whether clearly fewer check-ins fall in the small hours if their `Z` is believed.

    LibCity's Foursquare has local times, but its Gowalla keeps the source's UTC.
    """
    lon = venues["lon"].take(pc.index_in(checkins["venue_id"], venues["venue_id"])).to_numpy()
    placed = ~np.isnan(lon)
    written = checkins["time"].cast(pa.int64()).to_numpy()[placed] / 3.6e9
    as_local, as_utc = (
        np.histogram(hours % 24, _NIGHT)[0][0] for hours in (written, written + lon[placed] / 15)
    )
    return bool(as_local - as_utc > _EVIDENCE * np.sqrt(as_local + as_utc))
