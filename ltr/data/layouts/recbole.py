"""RecBole's atomic files: interactions in `NAME.inter`, and venues in `NAME.item`."""

import re
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.files import iter_lines
from ltr.core.tables.files import read_table
from ltr.core.tables.schema import CHECKINS, RATINGS, VENUES, VISITS, Declaration, Schema
from ltr.data.layouts.listing import Contents, Listing
from ltr.data.protocols.new_venues import NewVenues
from ltr.data.ratings import accepting_scale, stars_scale

_MERGED = (
    "{} has one row for each person and venue. As repeats were merged, the order of visits is "
    "lost, and it is read as visit counts."
)
_REVIEWED = (
    "The reviews of {} are read as ratings, the latest for each person and venue. Those rated "
    "{:g} or more are the check-ins too, so a venue that was rated lower is never an answer."
)


def read_recbole(listing: Listing) -> Contents | None:
    """Interactions are visit counts, ratings or check-ins, by the fields that they have."""
    if set(listing.tables) - {"venues"} or not (path := listing.one(r".*\.inter")):
        return None
    found = _interactions(path, listing.declared["ratings"])
    if not (items := listing.one(r".*\.item")):
        return found
    nameless = {} if "name" in _columns(items, VENUES) else {"venues": {"columns": {"name": ""}}}
    return replace(
        found, tables={**found.tables, "venues": items}, declare={**found.declare, **nameless}
    )


def _columns(path: Path, schema: Schema) -> set[str]:
    """The columns of a schema that a file has."""
    header = next(iter_lines(path), (0, ""))[1]
    fields = re.findall(r"(?i)([\w ]+):(?:token|float)", header)
    return {column.name for column in schema.match(fields).values()}


def _interactions(path: Path, declared: Declaration) -> Contents:
    is_timed = "time" in _columns(path, CHECKINS)
    if "rating" in _columns(path, RATINGS):
        return _rated(path, declared, is_timed)
    if is_timed and "count" not in _columns(path, VISITS):
        return Contents({"checkins": path})
    return Contents({"visits": path}, [_MERGED.format(path.name)] if is_timed else [])


def _rated(path: Path, declared: Declaration, is_timed: bool) -> Contents:
    """A review shows that its writer went, but only a good one shows where they should go."""
    columns = (*CHECKINS.columns[: 2 + is_timed], RATINGS.columns[2])
    rows = read_table(path, accepting_scale(Schema("ratings", columns, declared=declared)))
    rows = rows.select([column.name for column in columns])
    given = pc.unique(rows["rating"]).drop_null().to_numpy()
    if given.tolist() in ([], [1]):  # implicit feedback
        return Contents({"checkins" if is_timed else "visits": path})
    if not (scale := declared.scale or stars_scale(given)):
        return Contents({"ratings": path})  # its scale is evident, or the user is asked for it
    declare = {"ratings": {"scale": scale}}
    if not is_timed:
        return Contents({"ratings": path}, declare=declare)
    middle = sum(scale) / 2
    liked = rows.filter(pc.field("rating") >= middle).drop_columns("rating")
    return Contents(
        {"ratings": _latest(rows), "checkins": liked},
        [_REVIEWED.format(path.name, middle)],
        {"protocol": NewVenues()},  # a review's time is not that of the visit
        declare,
    )


def _latest(reviews: pa.Table) -> pa.Table:
    pair = ["user_id", "venue_id"]
    in_order = reviews.sort_by([("time", "ascending"), ("rating", "ascending")])
    latest = in_order.group_by(pair, use_threads=False).aggregate([("rating", "last")])
    return latest.rename_columns([*pair, "rating"])
