"""RecBole's atomic files: interactions in `NAME.inter`, and venues in `NAME.item`."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.files import iter_lines, output, write_text
from ltr.core.tables.files import read_table, write_to
from ltr.core.tables.schema import CHECKINS, RATINGS, VENUES, VISITS, Declaration, Schema
from ltr.data.layouts.listing import Contents, Listing
from ltr.data.protocols.new_venues import NewVenues
from ltr.data.ratings import accepting_scale, stars_scale

_LISTED = 50
"""The longest history that RecBole's sequential models take by default."""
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
    return with_items(_interactions(path, listing.declared["ratings"]), listing)


def with_items(found: Contents, listing: Listing) -> Contents:
    """What a layout found, with the venues of the folder's `.item` file if it has one."""
    if not (items := listing.one(r".*\.item")):
        return found
    nameless = {} if "name" in _columns(items, VENUES) else {"venues": {"columns": {"name": ""}}}
    return replace(
        found, tables={**found.tables, "venues": items}, declare={**found.declare, **nameless}
    )


def write_recbole(
    folder: Path,
    name: str,
    parts: Mapping[str, pd.DataFrame],
    venues: pd.DataFrame,
    history: pd.DataFrame | None = None,
) -> None:
    """Write `train`, `valid` and `test` visits as `NAME/NAME.PART.inter`, with `NAME.yaml`.

    With the `history` of each test query they are for sequential models, and each row lists the
    venues before it.
    """
    (folder / name).mkdir(parents=True)
    fields = {"user_id": "user_id:token", "venue_id": "item_id:token"}
    config = f"dataset: {json.dumps(name)}\nbenchmark_filename: [train, valid, test]\n"
    if history is None:
        config += "load_col: {inter: [user_id, item_id]}\n"
    else:
        parts = _with_earlier_venues(parts, history)
        fields |= {"earlier": "item_id_list:token_seq", "query_id": "query_id:token"}
        config += "load_col: {inter: [user_id, item_id, item_id_list, query_id]}\n"
        config += f"alias_of_item_id: [item_id_list]\nMAX_ITEM_LIST_LENGTH: {_LISTED}\n"
        config += "seq_separator: '|'\n"
    for part, rows in parts.items():
        _write_atomic(folder / name / f"{name}.{part}.inter", rows, fields)
    places = {"lat": "latitude:float", "lon": "longitude:float"}
    known = {column: field for column, field in places.items() if venues[column].count()}
    _write_atomic(folder / name / f"{name}.item", venues, {"venue_id": "item_id:token"} | known)
    write_text(folder / f"{name}.yaml", config)


def _with_earlier_venues(
    parts: Mapping[str, pd.DataFrame], history: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """The rows that have venues before them, with the latest of those in `earlier`."""
    lists: defaultdict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_LISTED))
    listed = {}
    for part in ("train", "valid"):
        earlier = []
        for person, venue in parts[part][["user_id", "venue_id"]].to_numpy().tolist():
            earlier.append("|".join(lists[person]) or None)
            lists[person].append(venue)
        listed[part] = parts[part].assign(earlier=earlier, query_id=part)
    latest = history.groupby("query_id").tail(_LISTED).groupby("query_id")["venue_id"]
    listed["test"] = parts["test"].assign(
        earlier=parts["test"]["query_id"].map(latest.agg("|".join))
    )
    return {part: rows.dropna(subset="earlier") for part, rows in listed.items()}


def _write_atomic(path: Path, rows: pd.DataFrame, fields: Mapping[str, str]) -> None:
    with output(path) as stream:
        write_to(stream, [rows[[*fields]].rename(columns=fields)], "tsv")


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
