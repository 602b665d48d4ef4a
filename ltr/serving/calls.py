"""One call to a service, a request and its candidates, as the tables that a model works on."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from ltr.components.world import World
from ltr.core.errors import InputError
from ltr.core.tables.schema import REQUESTS, VENUES, Column, Declaration, Schema
from ltr.data.contracts import as_frame, read_part
from ltr.data.dataset import Dataset
from ltr.data.protocols.protocol import REQUEST_TIMES
from ltr.data.times import in_zone, zone_of_city

Row: TypeAlias = Mapping[str, object]
"""A row of a table: its values by their columns' names."""
Candidates: TypeAlias = Iterable[Row | str | int] | pd.DataFrame
"""A row for each candidate, with its `venue_id`; or only their ids."""

MAX_CANDIDATES = 10_000
MAX_COLUMNS = 1000
MAX_TEXT = 10_000
"""The most characters in a value of a request."""
TIMES = ("time", *REQUEST_TIMES)
_PERSONAL = ("ratings", "likes", "dislikes")
_PLACE = ("city", "lat", "lon")


def as_id(value: object, name: str) -> str:
    """An id as a table's reader would give it: as text, with 7 and 7.0 both `7`."""
    if isinstance(value, str) and (text := value.strip()):
        return text
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return str(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    raise InputError(f"{name} must be text or a whole number, not {value!r:.40}")


def read_rows(schema: Schema, rows: Sequence[Row], names: Sequence[str]) -> pd.DataFrame:
    """Rows, checked and converted by the reader of files. An error calls a row by its name."""
    records = [{key: None if v is pd.NA else v for key, v in row.items()} for row in rows]
    try:
        table, _ = read_part(schema, records, Declaration(exact_ids=True))
    except InputError as error:
        if found := re.match(r"row (\d+): (.*)", error.cause, re.DOTALL):
            raise InputError(f"{names[int(found[1]) - 1]}: {found[2]}") from None
        raise InputError(f"{names[0]}: {error.cause}") from None
    return as_frame(schema.name, table)


def request_table(world: World, request: Row) -> pd.DataFrame:
    """A requests table of one row, with its times on the world's clock.

    Someone who is at a venue has its place, unless they give another.
    """
    data, times = world.dataset, [name for name in TIMES if request.get(name) is not None]
    if data.protocol.predicts_next_venue and request.keys().isdisjoint(_PLACE):
        row = world.venue_ids.get_indexer([request.get("venue_id")])[0]
        request = {**request, **{n: world.venues[n].iloc[row] for n in _PLACE if row >= 0}}
    others = (Column(name, "time") for name in times if name != "time")
    schema = replace(REQUESTS, columns=(*REQUESTS.columns, *others))
    given = {key: value for key, value in request.items() if key in times or key not in TIMES}
    table = read_rows(schema, [given], ["the request"])
    for name in dict.fromkeys(["time", *times]):
        table[name] = _on_the_clock(world, table, name)
    return table


def _on_the_clock(world: World, table: pd.DataFrame, name: str) -> pd.Series:
    data, times = world.dataset, table[name]
    if data.timezone:
        zones = None if times.dt.tz else data.zones_of(table)
        return in_zone(times.to_frame("time"), data.timezone, zones)["time"]
    if not times.dt.tz:
        return times
    if not (zone := world.shared(_zone_of_venues)):
        raise InputError(
            f"the request: {name} has an offset, and the tables' times have none; send the local "
            "time, or start the service with the venues' --timezone"
        )
    return times.dt.tz_convert(zone).dt.tz_localize(None)


def _zone_of_venues(world: World) -> str | None:
    return zone_of_city(None, world.venues)


def own_tables(world: World, person: str) -> dict[str, pd.DataFrame]:
    """One person's ratings, likes and dislikes, found without a pass over everyone's."""
    return {
        name: table.iloc[rows.get(person, [])]
        for name, (table, rows) in world.shared(_rows_by_person).items()
    }


def _rows_by_person(world: World) -> dict[str, tuple[pd.DataFrame, Mapping[str, np.ndarray]]]:
    tables = {name: getattr(world.dataset, name) for name in _PERSONAL}
    return {n: (t, t.groupby("user_id").indices) for n, t in tables.items() if t is not None}


def with_venues(world: World, new: Mapping[str, Row], kept: pd.DataFrame) -> World:
    """The world as it would be if its venues table were `kept`, and had these rows too."""
    rows = [{"name": None, **row, "venue_id": venue} for venue, row in new.items()]
    added = read_rows(VENUES, rows, [f"the candidate '{venue}'" for venue in new])
    venues = pd.concat([kept, added]).sort_values("venue_id", ignore_index=True)
    data: Dataset = replace(world.dataset, venues=venues, own_checkins=world.own_checkins)
    return World(data, world.settings, world.data_dir, world.visitors)
