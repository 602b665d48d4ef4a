"""Check-ins as they are published: Foursquare's TSMC2014, SNAP's files, and Massive-STEPS."""

import io
import re
from collections import deque
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ltr.core.errors import InputError
from ltr.core.files import format_of, iter_bytes, iter_text
from ltr.core.tables.delimited import MAX_TABLE_BYTES
from ltr.core.tables.files import as_table
from ltr.core.tables.schema import CHECKINS, Column, Declaration
from ltr.data.contracts import first_visits
from ltr.data.layouts.listing import Contents, Listing

_TSMC_LINE = r'(?:[^\t,;]*[\t,;]){7}"?\w{3} \w{3} \d\d [\d:]{8} [-+]\d{4} \d{4}"?\s*$'
_TSMC = {
    "header": "user_id,venue_id,category_id,category,lat,lon,offset,time",
    "ignore": "category_id,offset",  # the venues' coordinates give the zone, and its clock changes
}
_CITY_CHECKINS = r".+[-_ ]check-?ins"
_SNAP_LINE = r"\w+[\t,;]\d{4}-\d\d-\d\dT[\d:]{8}Z([\t,;][-\d.]+){2}[\t,;]\w+\s*$"
_SNAP = {
    "user_id": pa.string(),
    "time": pa.timestamp("us", "UTC"),
    "lat": pa.float64(),
    "lon": pa.float64(),
    "venue_id": pa.string(),
}


def read_tsmc(listing: Listing) -> Contents | None:
    """Yang et al.'s Foursquare check-ins of New York or Tokyo, or a copy of them with a header."""
    if path := _file_of(listing, _TSMC_LINE):
        return Contents({"checkins": path}, declare={"checkins": _TSMC | _encoding(path)})
    if not listing.tables and (path := listing.one(r"dataset_TSMC2014_\w+\.csv")):
        return Contents({"checkins": path})
    return None


def _encoding(path: Path) -> dict[str, str]:
    """The published files are Latin-1, but a copy that was saved again is usually UTF-8."""
    try:
        deque(iter_text(path), maxlen=0)
    except InputError:
        return {"encoding": "latin-1"}
    return {}


def read_city_checkins(listing: Listing) -> Contents | None:
    """`CITY_checkins.csv`, as Massive-STEPS names its tables."""
    if set(listing.tables) - {"venues", "friends"}:
        return None
    if path := listing.one(rf"{_CITY_CHECKINS}\.(csv|tsv|parquet)"):
        return Contents({"checkins": path})
    return None


def read_snap(listing: Listing) -> Contents | None:
    """Gowalla or Brightkite, from the Stanford Network Analysis Project, with any friendships."""
    if not (path := _file_of(listing, _SNAP_LINE)):
        return None
    rows = _snap_rows(path)
    checkins = rows.select(["user_id", "venue_id", "time"]).drop_null()
    within = pc.and_(
        pc.less_equal(pc.abs(rows["lat"]), 90), pc.less_equal(pc.abs(rows["lon"]), 180)
    )
    placed = pc.and_(within, pc.or_(pc.not_equal(rows["lat"], 0), pc.not_equal(rows["lon"], 0)))
    placed = pc.and_(placed, pc.and_(rows["venue_id"].is_valid(), rows["time"].is_valid()))
    first = first_visits(rows, placed.fill_null(False))
    places = (pc.if_else(placed.take(first), rows[n].take(first), None) for n in ("lat", "lon"))
    venues = pa.table([rows["venue_id"].take(first), *places], ["venue_id", "lat", "lon"])
    venues = venues.append_column("name", pa.nulls(len(venues), pa.string()))
    notes = []
    if blank := len(rows) - len(checkins):
        notes.append(f"Rows of {path.name} with no person, venue or time, left out: {blank:,}.")
    if nowhere := venues["lat"].null_count:
        notes.append(f"Venues at (0, 0) or off the globe, whose place is unknown: {nowhere:,}.")
    tables = {"checkins": checkins, "venues": venues}
    declare: dict[str, dict[str, object]] = {
        "venues": {"exact_ids": True}
    }  # they come from the same rows
    edges = re.sub(r"(?i)totalCheckins.*", "edges", path.name)
    if friends := Listing(listing.folder).one(rf"{re.escape(edges)}\.txt"):
        tables["friends"], declare["friends"] = friends, {"header": "user_id,friend_id"}
        listing.used.append(friends)
    return Contents(tables, notes, declare=declare)


def _snap_rows(path: Path) -> pa.Table:
    """Arrow reads a sound file directly. The slower table reader takes any other."""
    data = io.BytesIO()
    data.writelines(iter_bytes(path, MAX_TABLE_BYTES))
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data.getbuffer()),
            pyarrow.csv.ReadOptions(column_names=list(_SNAP), block_size=16 << 20),
            pyarrow.csv.ParseOptions(delimiter="\t"),
            pyarrow.csv.ConvertOptions(
                column_types=_SNAP, null_values=[""], strings_can_be_null=True
            ),
        ).combine_chunks()
    except pa.ArrowInvalid:
        columns = (*CHECKINS.columns, Column("lat", "number"), Column("lon", "number"))
        blanks = tuple(replace(column, blanks=True) for column in columns)
        declared = Declaration(header=tuple(_SNAP))
        return as_table(path, replace(CHECKINS, columns=blanks, declared=declared))


def is_checkin_file(path: Path) -> bool:
    """Whether a file is in one of these layouts, and so is a dataset by itself."""
    kind = format_of(path) if path.is_file() else ""
    return kind in ("inter", "dyna") or (
        kind in ("txt", "tsv") and _starts(path, f"{_TSMC_LINE}|{_SNAP_LINE}")
    )


def _file_of(listing: Listing, line: str) -> Path | None:
    """The file whose first line has this form, in a folder that has no other record of visits."""
    paths = listing.peek(r".*\.(txt|tsv|csv)")
    if set(listing.tables) - {"venues", "friends"}:
        paths = [path for path in paths if path == listing.tables.get("checkins")]
    found = [path for path in paths if _starts(path, line)]
    if len(found) > 1:
        message = f"has both {found[0].name} and {found[1].name}; name one of the files instead"
        raise InputError(message, listing.folder)
    listing.used += found
    return found[0] if found else None


def _starts(path: Path, line: str) -> bool:
    return bool(re.match(line, next(filter(str.strip, re.split("[\r\n]", _top(path))), "")))


def _top(path: Path) -> str:
    return next(iter_text(path, encoding="latin-1"), "")[:4096]  # any bytes are Latin-1
