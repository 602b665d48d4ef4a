"""The values of a call, as the tables that a model's components work on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from typing import TypeAlias
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa

from ltr.components.world import Audience, Sharing, World
from ltr.core.arrays import Floats
from ltr.core.errors import InputError
from ltr.core.geo import unit_vectors
from ltr.core.tables.cells import CellError, parse_cells
from ltr.core.tables.schema import REQUESTS, Column, Declaration, Schema
from ltr.data.contracts import as_frame, read_part
from ltr.data.dataset import Dataset
from ltr.data.protocols.protocol import REQUEST_TIMES
from ltr.data.times import in_zone, zone_of_city

Row: TypeAlias = Mapping[str, object]
"""A row of a table: its values by their columns' names."""

TIMES = ("time", *REQUEST_TIMES)
_ISO = re.compile(
    r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[-+]\d\d:\d\d)?)?", re.ASCII
)
_PERSONAL = ("ratings", "likes", "dislikes")
_PLACE = ("city", "lat", "lon")


def is_blank(value: object) -> bool:
    """Whether a value is missing, as JSON, pandas or a form would say so."""
    return value is None or value is pd.NA or value is pd.NaT or value == "" or value != value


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
    data, times = world.dataset, [name for name in TIMES if not is_blank(request.get(name))]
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
    return times.dt.tz_convert(_zone_for(world, name)).dt.tz_localize(None)


def _zone_for(world: World, name: str) -> str:
    """The zone in which to read a time with an offset, where the tables have local times."""
    if zone := world.shared(_zone_of_venues):
        return zone
    raise InputError(
        f"the request: {name} has an offset, and the model knows only local times; send one, or "
        "start the service with the venues' --timezone"
    )


def _zone_of_venues(world: World) -> str | None:
    return zone_of_city(None, world.venues)


def wall_second(world: World, value: object, name: str, zone: str | None) -> float:
    """One time of a request, as seconds since 1970 on the clocks of a zone, or of the venues."""
    if is_blank(value):
        return np.nan
    try:
        if _ISO.fullmatch(text := str(value)):  # as the reader of tables would, but far sooner
            time = datetime.fromisoformat(text)
        else:
            time = parse_cells(pa.array([text]), "time")[0].as_py()
    except (CellError, OverflowError, ValueError) as error:
        cause = error if isinstance(error, CellError) else f"is no date: {error}"
        raise InputError(f"the request: {name} '{text[:60]}' {cause}") from None
    if time is None:
        return np.nan
    if not 1900 <= time.year <= 2200:
        raise InputError(f"the request: {name} '{text[:60]}' is not between 1900 and 2200")
    if time.tzinfo:
        time = time.astimezone(ZoneInfo(zone or world.dataset.timezone or _zone_for(world, name)))
    return time.replace(tzinfo=UTC).timestamp()


class OneRequest(Audience):
    """A call's request. Its tables are made only if a component reads them, as that is slow.

    A plain place and time, which is all that the distance needs, are had without them.
    """

    def __init__(self, world: World, request: Row) -> None:
        Sharing.__init__(self)
        self.world, self._request = world, request
        self.query_ids = _as_index(str(request["query_id"]))
        self.person = np.zeros(1, np.intp)

    @cached_property
    def requests(self) -> pd.DataFrame:
        return request_table(self.world, self._request)

    @cached_property
    def places(self) -> Floats:
        lat, lon = self._request.get("lat"), self._request.get("lon")
        if type(lat) is float and type(lon) is float and abs(lat) <= 90 and abs(lon) <= 180:
            return unit_vectors([lat], [lon])
        return super().places

    @cached_property
    def seconds(self) -> Floats:
        data = self.world.dataset
        if data.timezone not in (None, "UTC") or data.own_clocks:
            return super().seconds
        second = wall_second(self.world, self._request.get("time"), "time", None)
        return np.array([np.inf if np.isnan(second) else second])

    def moments(self, column: str) -> Floats:
        return super().moments(column) if column in self._request else np.array([np.inf])

    @cached_property
    def dataset(self) -> Dataset:  # type: ignore[override]
        """With only this person's ratings, likes and dislikes."""
        theirs = {
            name: table.iloc[rows.get(str(self._request["user_id"]), [])]
            for name, (table, rows) in self.world.shared(_rows_by_person).items()
        }
        pairs = {"candidates": None, "features": None}
        return self.world.dataset.with_tables({"requests": self.requests, **pairs, **theirs})


@lru_cache(1)
def _as_index(query_id: str) -> pd.Index:
    return pd.Index(np.array([query_id], object), object, copy=False)


def _rows_by_person(world: World) -> dict[str, tuple[pd.DataFrame, Mapping[str, np.ndarray]]]:
    tables = {name: getattr(world.dataset, name) for name in _PERSONAL}
    return {n: (t, t.groupby("user_id").indices) for n, t in tables.items() if t is not None}


def with_venues(world: World, new: pd.DataFrame) -> World:
    """The world as it would be if its venues table had these rows too."""
    venues = pd.concat([world.listed, new]).sort_values("venue_id", ignore_index=True)
    data = replace(world.dataset, venues=venues, own_checkins=world.own_checkins)
    return World(data, world.settings, world.data_dir, world.visitors)
