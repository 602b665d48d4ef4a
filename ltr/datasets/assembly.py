"""Make a Dataset from frames or files: check each table, then make them agree."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core import schema
from ltr.core.conform import Origin, conform
from ltr.core.errors import InputError, choose
from ltr.core.schema import Column, Schema, plain_name
from ltr.core.tables import as_located
from ltr.datasets.agreement import Tables, reconcile
from ltr.datasets.dataset import Dataset
from ltr.datasets.times import check_timezone, in_zone, infer_timezone
from ltr.qrels.files import read_qrels

SEASON_COLUMNS = tuple(f"season_{name}" for name in ("spring", "summer", "autumn", "winter"))
TRAVELLER_COLUMNS = tuple(
    f"traveller_{name}" for name in ("families", "couples", "solo", "business", "friends")
)
CONTEXT_COLUMNS = ("season", "group", "trip_type", "duration")

_APPROPRIATENESS = Schema(
    "appropriateness",
    (
        *(Column(name, "text", True) for name in ("category", "facet", "value")),
        Column("score", "number", True, low=-1, high=1),
    ),
)
TABLES = {
    table.name: table
    for table in (
        *(schema.VENUES, schema.REQUESTS, schema.RATINGS, schema.LIKES, schema.CHECKINS),
        *(schema.ATTENDANCE, schema.CANDIDATES, schema.FEATURES, schema.QRELS, _APPROPRIATENESS),
    )
}
# Columns that are checked where they occur, but are not added where they do not.
_OCCASIONAL = {
    "venues": [
        Column(name, "count", low=0)
        for name in ("certificate", *SEASON_COLUMNS, *TRAVELLER_COLUMNS)
    ],
    "requests": [Column("age", "number"), Column("fold", "count", low=0), Column("venue_id", "id")],
}
_TYPES = {"number": pa.float64(), "count": pa.float64(), "time": pa.timestamp("us")}
_ORDER = {
    "likes": ("user_id", "title"),
    "checkins": ("time", "user_id", "venue_id"),
    "attendance": ("venue_id", "time"),
    "appropriateness": ("category", "facet", "value", "score"),
}


def make_dataset(
    name: str, *, timezone: str | None = None, notes: Sequence[str] = (), **tables: Any
) -> Dataset:
    """Check tables, each a frame or a path, and put them together.

    >>> make_dataset("tiny", likes=[{"user_id": 7, "title": "Jazz"}]).likes["user_id"].tolist()
    ['7']
    """
    sources = {table: source for table, source in tables.items() if source is not None}
    checked: Tables = {}
    origins: dict[str, Origin] = {}
    for table, source in {"venues": None, "requests": None, **sources}.items():
        rows, origins[table] = _read(choose(TABLES, table, "table"), source)
        if len(rows) or table in ("venues", "requests"):
            checked[table] = rows
        elif table in ("qrels", "candidates", "features"):
            raise InputError("has no rows; fill it in, or leave it out", origins[table].path)
    if "requests" not in sources and (pairs := checked.get("features")) is not None:
        ids = pc.unique(pairs["query_id"])
        checked["requests"] = _read(schema.REQUESTS, pa.table({"query_id": ids, "user_id": ids}))[0]
    if "venues" not in sources and "checkins" in checked:
        checked["venues"], origins["venues"] = _venues_in(checked["checkins"], origins["checkins"])
    notes = [*notes, *reconcile(checked, origins)]
    frames = {table: _frame(table, checked.pop(table)) for table in list(checked)}
    timezone = _localise(frames, timezone, notes)
    files = [Path(source) for source in sources.values() if isinstance(source, str | os.PathLike)]
    return Dataset(name, **frames, timezone=timezone, notes=tuple(notes), files=tuple(files))


def _read(contract: Schema, source: Any) -> tuple[pa.Table, Origin]:
    """A checked table that has every column of its contract, in the contract's order."""
    is_file = isinstance(source, str | os.PathLike)
    if source is None or (isinstance(source, list) and not source):
        table, origin = pa.table({}), Origin(f"the {contract.name} table")
    elif contract is schema.QRELS:
        table, origin = read_qrels(source), Origin(source if is_file else "the qrels table")
        table = table.cast(pa.schema({c.name: _type(c) for c in contract.columns}))
    else:
        columns = (*contract.columns, *_OCCASIONAL.get(contract.name, ()))
        table, origin = as_located(source, replace(contract, columns=columns))
    given = dict(zip(table.column_names, table.columns, strict=True))
    known = {c.name: given.get(c.name, pa.nulls(len(table), _type(c))) for c in contract.columns}
    return pa.table(known | given), origin


def _venues_in(checkins: pa.Table, origin: Origin) -> tuple[pa.Table, Origin]:
    """Venues from a file that describes them on each check-in, as Foursquare's data sets do."""
    found = schema.VENUES.match(checkins.column_names)
    # Any other column, such as a name or a rating, may be about the person.
    details = [at for at, column in found.items() if column.name in ("categories", "lat", "lon")]
    if not details:
        return _read(schema.VENUES, None)
    order = pc.sort_indices(checkins, [(key, "ascending") for key in _ORDER["checkins"]])
    first = order.take(
        pc.index_in(pc.unique(checkins["venue_id"]), checkins["venue_id"].take(order))
    )
    names = [name for name in checkins.column_names if plain_name(name) == "venuename"]
    venues = checkins.select(["venue_id", *names, *(checkins.field(at).name for at in details)])
    venues = venues if names else venues.append_column("name", pa.nulls(len(venues)))
    venues, origin = conform(venues.take(first), schema.VENUES, origin.keeping(first))
    return _read(schema.VENUES, venues)[0], origin


def _type(column: Column) -> pa.DataType:
    return _TYPES.get(column.kind, pa.string())


def _frame(name: str, table: pa.Table) -> pd.DataFrame:
    """The table in an order that owes nothing to the order in which it came."""
    keys = [(key, "ascending") for key in TABLES[name].key or _ORDER[name]]
    rows = pc.sort_indices(table, keys)
    frame = (table if rows.equals(rows.sort()) else table.take(rows)).to_pandas(split_blocks=False)
    if name == "ratings":
        grades = frame[["rating", "website_rating"]]
        frame[grades.columns] = grades.where(grades >= 0)
    if name == "requests":
        for column in CONTEXT_COLUMNS:
            frame[column] = frame[column].str.lower()
    return frame


def _localise(
    frames: dict[str, pd.DataFrame], timezone: str | None, notes: list[str]
) -> str | None:
    timed = [name for name in ("requests", "checkins", "attendance") if name in frames]
    if timezone:
        timezone = check_timezone(timezone)
    elif timezone := infer_timezone((frames[name]["time"] for name in timed), frames["venues"]):
        notes.append(f"Times are read in the zone {timezone}; --timezone chooses another.")
    for name in timed if timezone else ():
        frame = in_zone(frames[name], str(timezone))
        order = list(_ORDER.get(name, ("query_id",)))
        moved = frames[name]["time"].dt.tz is None  # a clock change can reorder local times
        frames[name] = frame.sort_values(order, ignore_index=True) if moved else frame
    return timezone
