"""The features whose columns come with a call: the user's own, and ready-made ones.

`OwnFeatures` makes them. This only gathers their values, from the call and from the venues table.
"""

from collections.abc import Sequence
from types import NoneType

import numpy as np

from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError
from ltr.features.columns import OwnColumn
from ltr.features.extraction import Extractor
from ltr.serving.calls import Call
from ltr.serving.columns import Columns
from ltr.serving.tables import is_blank, wall_second


class BroughtFeatures:
    """Those of one model, with the venues' own columns read beforehand."""

    def __init__(self, extractor: Extractor, columns: Columns) -> None:
        own, self._world = extractor.own, extractor.world
        self._own, self._needed = own, set(columns.needed_of_candidates)
        self._tables = {column.name: own.tables_of(column) for column in own.columns}
        self._of_venues = {
            column.name: np.append(column.read(cells, own.timezone), np.float32("nan"))
            for column in own.columns
            if (cells := own.cells(column, self._world.dataset).get("venues")) is not None
        }
        """Each with one more value, a missing one, for the row -1."""
        self._ready_made = [
            OwnColumn(column=name, table="candidates", kind="number", name=name)
            for name in columns.ready_made
        ]

    def of(self, call: Call, rows: Ints) -> dict[str, Floats]:
        """For candidates in these rows of the world. A new venue has the row -1."""
        own, size = self._own, len(rows)
        found = {column.name: self._of_candidates(column, call) for column in self._ready_made}
        if own.columns:
            asked_at = wall_second(self._world, call.request.get("time"), "time", own.timezone)
            values = {column.name: self._values(column, call, rows) for column in own.columns}
            found |= own.features(values, np.full(size, asked_at), np.array([size]))
        if (rates := own.rates) and rates.names:
            person = rates.people.rows([str(call.request["user_id"])])
            found |= rates.features(person.repeat(size), rates.venues.rows(call.ids))
        return found

    def _values(self, column: OwnColumn, call: Call, rows: Ints) -> Floats:
        """Each candidate's own value if it has one, else the request's, else its venue's."""
        tables, sources = self._tables[column.name], []
        if column.column in call.keys and "candidates" in tables:
            sources.append(self._of_candidates(column, call))
        if column.column in call.request and "requests" in tables:
            sources.append(self._of_request(column, call).repeat(len(rows)))
        if (of_venues := self._of_venues.get(column.name)) is not None:
            sources.append(of_venues[rows])
        values = sources[0] if sources else np.full(len(rows), np.nan, np.float32)
        for others in sources[1:]:
            values = np.where(np.isnan(values), others, values)
        return values

    def _of_request(self, column: OwnColumn, call: Call) -> Floats:
        value, name = call.request[column.column], column.column
        if column.kind == "date":
            return np.array([wall_second(self._world, value, name, self._own.timezone)])
        try:
            values = self._read(column, [value])
        except InputError as error:
            raise InputError(f"the request: {error}") from None
        if column.kind == "category" and np.isnan(values[0]) and not is_blank(value):
            call.notes.append(f"The model does not know the {name} '{str(value)[:60]}'.")
        return values

    def _of_candidates(self, column: OwnColumn, call: Call) -> Floats:
        name, cells = column.column, call.cells(column.column)
        if name in self._needed and NoneType in map(type, cells):
            key = call.keys[name]
            if ids := [v for v, row in zip(call.ids, call.rows, strict=True) if key not in row]:
                call.notes.append(f"Candidates that lack {name}: {len(ids)}, such as '{ids[0]}'.")
        try:
            return self._read(column, cells)
        except InputError as error:
            whose = "the candidates"
            for venue, cell in zip(call.ids, cells, strict=True):
                if f"'{str(cell)[:60]}'" in error.cause:
                    whose = f"the candidate '{venue}'"
                    break
            raise InputError(f"{whose}: {error}") from None

    def _read(self, column: OwnColumn, cells: Sequence[object]) -> Floats:
        nested = (dict, list) if column.kind == "category" else dict
        if column.kind in ("category", "tags"):
            for cell in (cell for cell in cells if isinstance(cell, nested)):
                raise InputError(f"{column.column} '{str(cell)[:60]}' is not a plain value")
        try:
            return column.read(cells, self._own.timezone)
        except OverflowError:  # JSON's whole numbers have no limit
            return column.read([cell if cell is None else str(cell) for cell in cells])
