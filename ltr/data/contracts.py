"""Each table of a dataset by itself: read, checked, completed and put in order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.arrays import Ints
from ltr.core.errors import choose
from ltr.core.files import is_path
from ltr.core.tables import schema
from ltr.core.tables.conform import conform
from ltr.core.tables.files import as_located
from ltr.core.tables.origin import Origin
from ltr.core.tables.schema import TABLES, Column, Declaration, Schema, plain_name
from ltr.data.dataset import Dataset
from ltr.data.ratings import accepting_scale
from ltr.trec.qrels import read_qrels

SEASONS = ("spring", "summer", "autumn", "winter")
SEASON_COLUMNS = tuple(f"season_{name}" for name in SEASONS)
TRAVELLER_COLUMNS = tuple(
    f"traveller_{name}" for name in ("families", "couples", "solo", "business", "friends")
)
CONTEXT_COLUMNS = ("season", "group", "trip_type", "duration")

TRIPS = {
    "season": (*SEASONS, "fall"),
    "group": ("alone", "couple", "friends", "family", "other"),
    "trip_type": ("holiday", "business", "other"),
    "duration": ("night out", "day trip", "weekend trip", "longer"),
}

# Columns that are checked where they occur, but are not added where they do not.
_OCCASIONAL = {
    "venues": [
        Column(name, "count", low=0)
        for name in ("certificate", *SEASON_COLUMNS, *TRAVELLER_COLUMNS)
    ],
    "requests": [
        *(Column("age", "number"), Column("gender"), Column("time_of_day"), Column("knowledge")),
        *(Column("fold", "count", low=0), Column("venue_id", "id")),
    ],
}
_TYPES = dict.fromkeys(("number", "count", "price"), pa.float64()) | {"time": pa.timestamp("us")}
ORDER = {
    "likes": ("user_id", "title"),
    "dislikes": ("user_id", "title"),
    "reviews": ("venue_id", "time", "user_id", "text", "rating"),
    "visits": ("user_id", "venue_id"),
    "checkins": ("time", "user_id"),
    "attendance": ("venue_id", "time"),
    "appropriateness": ("category", "facet", "value", "score"),
}


def check_trip(trip: Mapping[str, str | None], dataset: Dataset) -> None:
    """Refuse a detail of a trip that neither we nor the dataset know."""
    for facet, usual in TRIPS.items():
        if (value := trip.get(facet)) and value not in usual:
            known = [*usual, *dataset.requests[facet].dropna()]
            if (scores := dataset.appropriateness) is not None:
                known += [*scores.loc[scores["facet"] == facet, "value"]]
            choose(dict.fromkeys(known), value, facet)


def read_part(
    contract: Schema, source: Any, declared: Declaration | None = None
) -> tuple[pa.Table, Origin]:
    """A checked table that has every column of its contract, in the contract's order."""
    declared = declared or Declaration()
    is_described = declared.columns or declared.header or declared.sheet or declared.decimal
    if source is None or (isinstance(source, list) and not source):
        table, origin = pa.table({}), Origin(f"the {contract.name} table")
    elif contract is schema.QRELS and not is_described:
        table, origin = read_qrels(source), Origin(source if is_path(source) else "the qrels table")
        table = table.cast(pa.schema({c.name: _type(c) for c in contract.columns}))
    else:
        columns = (*contract.columns, *_OCCASIONAL.get(contract.name, ()))
        whole = accepting_scale(replace(contract, columns=columns, declared=declared))
        table, origin = as_located(source, whole)
        if contract is schema.QRELS:
            table = read_part(contract, table)[0]
    given = dict(zip(table.column_names, table.columns, strict=True))
    known = {c.name: given.get(c.name, pa.nulls(len(table), _type(c))) for c in contract.columns}
    return pa.table(known | given), origin


def venues_in(checkins: pa.Table, origin: Origin) -> tuple[pa.Table, Origin]:
    """Venues from a file that describes them on each check-in, as Foursquare's data sets do.

    The origin's `headers` are the check-ins' columns that this uses.
    """
    found = schema.VENUES.match(checkins.column_names)
    # Any other column, such as a name or a rating, may be about the person.
    details = [at for at, column in found.items() if column.name in ("categories", "lat", "lon")]
    names = [name for name in checkins.column_names if plain_name(name) == "venuename"]
    if not (details or names):
        return read_part(schema.VENUES, None)
    first = first_visits(checkins)
    venues = checkins.select(["venue_id", *names, *(checkins.field(at).name for at in details)])
    venues = venues if names else venues.append_column("name", pa.nulls(len(venues)))
    venues, origin = conform(venues.take(first), schema.VENUES, origin.keeping(first))
    return read_part(schema.VENUES, venues)[0], origin


def first_visits(checkins: pa.Table, preferred: pa.ChunkedArray | None = None) -> pa.Array:
    """The row of each venue's earliest check-in, among the `preferred` rows if it has any."""
    venues = checkins["venue_id"].combine_chunks().dictionary_encode()
    venue = venues.indices.fill_null(len(venues.dictionary)).to_numpy()
    time = checkins["time"].cast(pa.int64()).fill_null(1 << 60).to_numpy()
    if preferred is not None:
        time = time + ~preferred.to_numpy() * (1 << 61)
    earliest = np.full(len(venues.dictionary) + 1, time.max(initial=0))
    np.minimum.at(earliest, venue, time)
    rows = np.flatnonzero((time == earliest[venue]) & (venue < len(venues.dictionary)))
    rows = rows[pc.sort_indices(checkins["user_id"].take(rows)).to_numpy()]  # ties go by person
    return pa.array(rows[np.unique(venue[rows], return_index=True)[1]])


def _type(column: Column) -> pa.DataType:
    return _TYPES.get(column.kind, pa.string())


def _order(table: pa.Table, keys: Sequence[str]) -> Ints:
    by = [(key, "ascending") for key in keys]
    if keys[0] != "time":
        return np.asarray(pc.sort_indices(table, by))
    # NumPy sorts the times several times as fast, which leaves Arrow only the ties.
    times = table["time"].cast(pa.int64()).to_numpy()
    rows = np.argsort(times)
    same = np.diff(times[rows]) == 0
    tied = np.flatnonzero(np.r_[same, False] | np.r_[False, same])
    given = np.sort(rows[tied])
    rows[tied] = given[pc.sort_indices(table.select(keys).take(given), by).to_numpy()]
    return rows


def as_frame(name: str, table: pa.Table) -> pd.DataFrame:
    """The table in an order that owes nothing to the order in which it came."""
    rows = _order(table, TABLES[name].key or ORDER[name])
    in_order = (rows[1:] > rows[:-1]).all()
    frame = (table if in_order else table.take(rows)).to_pandas(split_blocks=False)
    if name == "venues":  # no stars from no reviews means unknown, not awful
        frame.loc[(frame["rating"] == 0) & ~(frame["review_count"] > 0), "rating"] = float("nan")
    if name == "visits":  # a row without a count is one visit
        counts = frame.fillna({"count": 1}).groupby(["user_id", "venue_id"], sort=False)["count"]
        frame = frame.assign(count=counts.transform("sum")).drop_duplicates(["user_id", "venue_id"])
        frame = frame[frame["count"] > 0].reset_index(drop=True)
    if name == "requests":
        for column in CONTEXT_COLUMNS:
            frame[column] = frame[column].str.lower()
    return frame
