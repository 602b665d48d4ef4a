"""Each table of a dataset by itself: read, checked, completed and put in order."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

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
from ltr.core.tables.inputs import TableSource
from ltr.core.tables.origin import Origin
from ltr.core.tables.schema import TABLES, Column, Declaration, Schema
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

# Yelp and Foursquare have these few names with commas of their own.
_CATEGORY = re.compile(
    "Beer, Wine & Spirits|Books, Mags, Music & Video|Used, Vintage & Consignment"
    r"|Wills, Trusts,? & Probates|Cafe, Coffee, and Tea House|[^,;\s][^,;]*"
)
_IN_LIST = re.compile(r"""'([^']+)'|"([^"]+)\"""")


def split_categories(cell: str) -> list[str]:
    """The names in `Bars, Thai` or `Bars; Thai`, or in a list as Python or JSON prints it.

    >>> split_categories("Food, Beer, Wine & Spirits"), split_categories("['Bars', 'Thai']")
    (['Food', 'Beer, Wine & Spirits'], ['Bars', 'Thai'])
    """
    if re.fullmatch(r"""\[(['"].*['"])?\]""", cell, re.DOTALL):
        return [single or double for single, double in _IN_LIST.findall(cell)]
    return [name.strip() for name in _CATEGORY.findall(cell)]


def _with_bars(categories: pa.ChunkedArray) -> pa.ChunkedArray:
    """Categories joined by `|`. A column that has our own marks is taken as it is."""
    cells = pc.unique(categories).drop_null()
    ours, others = (pc.any(pc.match_substring_regex(cells, p)).as_py() for p in ("[|>]", r"[,;\[]"))
    if ours or not others:
        return categories
    joined = ("|".join(split_categories(cell)) or None for cell in cells.to_pylist())
    return pa.chunked_array([pa.array(joined, pa.string())]).take(pc.index_in(categories, cells))


def check_trip(trip: Mapping[str, str | None], dataset: Dataset) -> None:
    """Refuse a detail of a trip that neither we nor the dataset know."""
    for facet, usual in TRIPS.items():
        if (value := trip.get(facet)) and value not in usual:
            known = [*usual, *dataset.requests[facet].dropna()]
            if (scores := dataset.appropriateness) is not None:
                known += [*scores.loc[scores["facet"] == facet, "value"]]
            choose(dict.fromkeys(known), value, facet)


def read_part(
    contract: Schema, source: TableSource | None, declared: Declaration | None = None
) -> tuple[pa.Table, Origin]:
    """A checked table that has every column of its contract, in the contract's order."""
    declared = declared or Declaration()
    is_described = declared.columns or declared.header or declared.sheet or declared.decimal
    if source is None or (isinstance(source, list) and not source):
        table, origin = pa.table({}), Origin(f"the {contract.name} table")
    elif contract is schema.QRELS and not is_described:
        table = read_qrels(source, declared.exact_ids)
        origin = Origin(source if is_path(source) else "the qrels table")
        table = table.cast(pa.schema({c.name: _type(c) for c in contract.columns}))
    else:
        columns = (*contract.columns, *_OCCASIONAL.get(contract.name, ()))
        whole = accepting_scale(replace(contract, columns=columns, declared=declared))
        table, origin = as_located(source, whole)
        if contract is schema.QRELS:
            table = read_part(contract, table, Declaration(exact_ids=declared.exact_ids))[0]
    given = dict(zip(table.column_names, table.columns, strict=True))
    known = {c.name: given.get(c.name, pa.nulls(len(table), _type(c))) for c in contract.columns}
    if "categories" in known and "categories" in given:
        given["categories"] = _with_bars(given["categories"])
    return pa.table(known | given), origin


def venues_in(visits: pa.Table, origin: Origin) -> tuple[pa.Table, Origin]:
    """Venues from check-ins or visits that describe them on each row, as Foursquare's sets do.

    The origin's `headers` are the columns of `visits` that this uses.
    """
    details = {
        column.name: visits.column_names[at]
        for at, column in schema.VENUES.match(visits.column_names).items()
        if column.name in ("categories", "lat", "lon")
        or (column.name in ("name", "city") and _describes_venues(visits, at))
    }
    if not details:
        return read_part(schema.VENUES, None)
    filled = (visits[name].is_valid() for name in details.values())
    first = first_visits(visits, reduce(pc.and_, filled))
    venues = visits.select(["venue_id", *details.values()]).take(first)
    venues = venues if "name" in details else venues.append_column("name", pa.nulls(len(venues)))
    checked = Declaration(exact_ids=True)  # the ids have been checked as those of the visits
    venues, origin = conform(
        venues, replace(schema.VENUES, declared=checked), origin.keeping(first)
    )
    return read_part(schema.VENUES, venues, checked)[0], origin


def _describes_venues(visits: pa.Table, at: int) -> bool:
    """A plain `name` or `city` may be the person's. It is the venue's if it goes with the venue."""
    header = visits.column_names[at]
    if re.match("(?i)venue|business|place|poi|item", header):
        return True

    def is_fixed_by(key: str) -> bool:
        pairs = visits.select([key, header]).drop_null().group_by([key, header]).aggregate([])
        return len(pairs) == len(pc.unique(pairs[key]))

    return is_fixed_by("venue_id") and not is_fixed_by("user_id")


def first_visits(checkins: pa.Table, preferred: pa.ChunkedArray | None = None) -> pa.Array:
    """The row of each venue's earliest check-in, among the `preferred` rows if it has any."""
    venues = checkins["venue_id"].combine_chunks().dictionary_encode()
    venue = venues.indices.fill_null(len(venues.dictionary)).to_numpy()
    time = np.zeros(len(checkins), np.int64)
    if "time" in checkins.column_names and pa.types.is_timestamp(checkins["time"].type):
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
    """A dataset's table as a frame, sorted by its key, or by its time and person."""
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
