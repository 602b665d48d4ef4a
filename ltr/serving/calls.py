"""One call to a service: a request and its candidates, checked and under our columns' names."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, compress, islice, pairwise
from typing import NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd

from ltr.core.errors import InputError
from ltr.serving.columns import Columns
from ltr.serving.tables import Row, is_blank
from ltr.suggest.visit import GUEST

Candidates: TypeAlias = Iterable[Row | str | int] | pd.DataFrame
"""A row for each candidate, with its `venue_id`; or only their ids."""

MAX_CANDIDATES = 10_000
MAX_TEXT = 10_000
"""The most characters in a value of a request."""


class Call(NamedTuple):
    """A request and its candidates. They are in the order of their ids, as a dataset's are."""

    request: dict[str, object]
    """Its values by our names. It always has a `query_id` and a `user_id`."""
    ids: list[str]
    rows: Sequence[Row]
    """The candidates as they were sent. There are none if the model finds its own."""
    keys: Mapping[str, str]
    """The key in `rows` of each of our columns that some candidate has."""
    notes: list[str]

    def cells(self, name: str) -> list[object]:
        """One column of the candidates."""
        key = self.keys[name]
        return [row.get(key) for row in self.rows]

    def without(self, ids: Collection[str]) -> Self:
        """The call without some of its candidates."""
        gone = set(ids)
        kept = [venue not in gone for venue in self.ids]
        return self._replace(ids=[*compress(self.ids, kept)], rows=[*compress(self.rows, kept)])


def read_call(request: Row, candidates: Candidates | None, columns: Columns) -> Call:
    """Check a call's shape, names and ids. Its other values are checked where they are used."""
    if not isinstance(request, Mapping):
        raise InputError("the request must be an object of columns and their values")
    rows = [] if candidates is None else _rows(candidates)
    keys = None if candidates is None else tuple(dict.fromkeys(chain.from_iterable(rows)))
    header = columns.match(tuple(request), ("",) if rows and not keys else keys)
    key = header.candidates.get("venue_id", "")
    ids = _ids([row.get(key) for row in rows])
    order = sorted(range(len(ids)), key=ids.__getitem__)
    ids, rows = [ids[at] for at in order], [rows[at] for at in order]
    if len(set(ids)) < len(ids):
        twice = next(one for one, other in pairwise(ids) if one == other)
        raise InputError(f"the venue '{twice}' is among the candidates twice; drop one")
    asked = _request({ours: request[theirs] for ours, theirs in header.request.items()})
    return Call(asked, ids, rows, header.candidates, [*header.notes])


def _rows(candidates: Candidates) -> list[Row]:
    if isinstance(candidates, pd.DataFrame):
        candidates = candidates.to_dict("records")
    if isinstance(candidates, str | Mapping) or not isinstance(candidates, Iterable):
        raise InputError("the candidates must be a list")
    listed = [*islice(candidates, MAX_CANDIDATES + 1)]
    if len(listed) > MAX_CANDIDATES:
        raise InputError(f"a request may have at most {MAX_CANDIDATES:,} candidates")
    return [row if isinstance(row, (dict, Mapping)) else {"venue_id": row} for row in listed]


def _request(values: dict[str, object]) -> dict[str, object]:
    for name, value in values.items():
        if isinstance(value, np.ndarray):  # as pandas holds a list
            values[name] = value = value.tolist()
        is_long = isinstance(value, str | list | dict) and len(str(value)) > MAX_TEXT
        if is_long and name != "barred":
            raise InputError(f"the request's {name} has over {MAX_TEXT:,} characters")
    for name, usual in (("query_id", "request"), ("user_id", GUEST), ("venue_id", None)):
        if not is_blank(values.get(name)):
            values[name] = _id(values[name], f"the request's {name}")
        elif usual or name in values:
            values[name] = usual
    return values


def _ids(values: list[object]) -> list[str]:
    if {*map(type, values)} <= {str, int} and all(ids := [*map(str.strip, map(str, values))]):
        return ids
    return [_id(value, f"the venue_id of candidate {n}") for n, value in enumerate(values, 1)]


def _id(value: object, name: str) -> str:
    """An id as a table's reader would give it: as text, with 7 and 7.0 both `7`."""
    if isinstance(value, str) and (text := value.strip()):
        return text
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return str(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    raise InputError(f"{name} must be text or a whole number, not {value!r:.40}")
