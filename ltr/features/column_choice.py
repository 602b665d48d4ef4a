"""Which of a dataset's own columns are features, and of what kind."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ltr.core.arrays import Bools
from ltr.core.errors import InputError
from ltr.core.tables.cells import guess_kind
from ltr.core.tables.conform import AS_GIVEN
from ltr.core.tables.schema import ID_NAME, TABLES, Declaration, is_bookkeeping, plain_name
from ltr.data.contracts import SEASON_COLUMNS, TRAVELLER_COLUMNS
from ltr.data.dataset import Dataset
from ltr.data.feature_columns import gives_grades_away
from ltr.data.ids import is_in, rows_of
from ltr.data.protocols.protocol import BOOKKEEPING
from ltr.features.columns import (
    MOST_CATEGORIES,
    MOST_TAGS,
    OwnColumn,
    Part,
    Table,
    category_key,
    tags_in,
)

_RESERVED = {
    "venues": {
        *("certificate", *SEASON_COLUMNS, *TRAVELLER_COLUMNS, "notability", "source"),
        *("address", "region", "district", "neighbourhood", "english_name", "facilities"),
    },
    "requests": {
        *("fold", "venue_id", "shuffled", "time_of_day", "knowledge", "intent"),
        *BOOKKEEPING,
    },
    "candidates": set(),
}
"""Columns that ltr's own sources, protocols and feature groups make or read."""
_NOT_IN_LOGS = {
    *("query_id", "doc_id", "venue_id", "user_id", "split", "fold", "shuffled", "lat", "lon"),
    *("name", "other_names", "description", "url", "opening_hours", "query"),
}
"""All else is an own column in a log: the groups that read `price` or `city` need profiles."""
_PREFIXES = {"candidates": "pair", "venues": "venue", "requests": "request"}
_SAMPLE_ROWS = 500_000
_MANY = 20
"""Fewer rows may count 1, 2, 3 by chance. And an id that so many rows share is a category."""
_MANY_VALUES = 12
"""A number with more is also set against its list. Stars, say, mean the same in every list."""


class Choice(NamedTuple):
    """The columns that are features, and a note on those that are not."""

    columns: list[OwnColumn]
    notes: list[str]


class _UnusableError(Exception):
    """A column is no feature, for the reason given."""


def choose_columns(data: Dataset, training: Bools, taken: Collection[str]) -> Choice:
    """Settle each own column by the rows of the `training` requests.

    A feature has its column's name. If that is `taken`, it gets its table's too, as `venue_price`.
    """
    columns: list[OwnColumn] = []
    unusable: dict[str, list[str]] = {}
    names = set(taken)
    for table, frame, own in _tables(data, training):
        for header in own:
            column = name = header.removesuffix(AS_GIVEN)
            while name in names:
                name = f"{_PREFIXES[table]}_{name}"
            blank = OwnColumn(column=column, table=table, kind="number", name=name)
            try:
                columns.append(_settled(blank, frame, header, data))
            except _UnusableError as error:
                unusable.setdefault(str(error), []).append(column)
            else:
                names |= {name, *columns[-1].meanings}
    reasons = "; ".join(f"{', '.join(found)} ({why})" for why, found in unusable.items() if why)
    return Choice(columns, [f"Columns that are no features: {reasons}."] * bool(reasons))


def _tables(data: Dataset, training: Bools) -> Iterator[tuple[Table, pd.DataFrame, list[str]]]:
    """Each table's training rows, and its own columns."""
    frames: dict[Table, pd.DataFrame | None] = {
        "candidates": data.candidates,
        "venues": data.venues,
        "requests": None if data.protocol.predicts_visits else data.requests[training],
    }
    for table, frame in frames.items():
        ours = {column.name for column in TABLES[table].columns} | _RESERVED[table]
        ours |= {"age", "gender"} if data.track else set()  # as the track's systems did not
        ours = ours if data.impressions is None else _NOT_IN_LOGS
        if frame is None or not (own := [c for c in frame if isinstance(c, str) and c not in ours]):
            continue
        if table != "requests" and data.candidates is not None and not training.all():
            pairs = data.candidates
            rows = np.flatnonzero(is_in(pairs["query_id"], data.requests["query_id"][training]))
            if table == "venues":
                rows = np.unique(rows_of(pairs["doc_id"], frame["venue_id"])[rows])
            frame = frame.iloc[rows[:: 1 + len(rows) // _SAMPLE_ROWS]]
        yield table, frame, own


def _settled(blank: OwnColumn, frame: pd.DataFrame, header: str, data: Dataset) -> OwnColumn:
    cells, plain = frame[header], plain_name(blank.column)
    declared = [data.declared.get(table, Declaration()) for table in (blank.table, "impressions")]
    is_kept = any(plain in map(plain_name, each.keep) for each in declared)
    is_code = any(plain in map(plain_name, each.categorical) for each in declared)
    is_id = bool(re.search(ID_NAME, blank.column))
    if cells.dtype == object and not cells.dropna().map(np.isscalar).all():
        raise _UnusableError("nested values")
    if (distinct := cells.nunique()) + (cells.hasnans and cells.dtype.kind != "M") < 2:
        raise _UnusableError("one value" if distinct and header != "time" else "")
    if not (is_kept or is_code) and is_bookkeeping(blank.column):
        is_shared = distinct <= min(MOST_CATEGORIES, cells.count() / _MANY)
        if not (is_id and is_shared) or re.search("fold|split|row|user|query", plain):
            raise _UnusableError("labels, ids or folds")
    kind = "text" if is_code or is_id else _kind_of(cells)
    if kind == "text":
        return _with_labels(blank, cells)
    try:
        column = blank.model_copy(update={"kind": "date"}) if kind == "time" else blank
        values = column.read(cells)
    except InputError as error:
        raise _UnusableError(error.cause) from None
    if kind == "time":
        return column.model_copy(update={"parts": _parts_of_date(column, data)})
    if not is_kept:
        _check_number(blank, pd.Series(values, frame.index, float), frame, data)
    known = values[~np.isnan(values)]
    in_list = data.impressions is not None and blank.table != "requests" and distinct > _MANY_VALUES
    if not in_list or len(known) < len(values) / 2:
        return blank
    is_amount = np.mean(known > 0) > 0.99
    return blank.model_copy(update={"parts": ("ratio" if is_amount else "difference",)})


def _kind_of(cells: pd.Series) -> str:
    if cells.dtype.kind in "biufM":
        return "time" if cells.dtype.kind == "M" else "number"
    return guess_kind(pa.array([str(cell) for cell in cells.dropna().unique()], pa.string()))


def _with_labels(blank: OwnColumn, cells: pd.Series) -> OwnColumn:
    """A category must occur twice. Otherwise it would only name its venue or its request."""
    given = {cell: count for cell, count in cells.value_counts().items() if count}
    has_tags = any("|" in cell for cell in given if isinstance(cell, str))
    counts, spellings = Counter[str](), dict[str, str]()
    for cell, count in given.items():
        for label in tags_in(cell) if has_tags else [cell]:
            if (key := category_key(label)) is not None:
                counts[key] += count
                spelt = label.strip() if isinstance(label, str) else key
                spellings[key] = min(spellings.get(key, spelt), spelt)
    shared = sorted((key for key in counts if counts[key] > 1), key=lambda k: (-counts[k], k))
    if sum(counts[key] for key in shared) < max(counts.total() / 4, 1):
        raise _UnusableError("text that seldom repeats")
    labels = tuple(spellings[key] for key in shared[: MOST_TAGS if has_tags else MOST_CATEGORIES])
    return blank.model_copy(update={"kind": "tags" if has_tags else "category", "labels": labels})


def _parts_of_date(column: OwnColumn, data: Dataset) -> tuple[Part, ...]:
    """A request's time gives no date or month, as those of the test have never been seen."""
    if (column.table, column.column) == ("requests", "time"):
        return ("hour", "weekday")
    distance: Part = "days" if data.requests["time"].notna().all() else "date"
    return (distance, "weekday", "month") if column.table == "requests" else (distance,)


def _check_number(column: OwnColumn, values: pd.Series, frame: pd.DataFrame, data: Dataset) -> None:
    """Refuse numbers that tell how the data was put together, and not what it is about."""
    is_whole = len(values) >= _MANY and (values % 1 == 0).all()
    if is_whole and np.ptp(values) == len(values) - 1 and values.is_unique:
        raise _UnusableError("row numbers")
    if column.table == "candidates" and data.qrels is not None and data.impressions is None:
        pairs = frame[["query_id", "doc_id"]].assign(value=values).merge(data.qrels)
        judged = (
            pairs["value"].to_numpy(),
            pa.array(pairs["query_id"]),
            pairs["relevance"].to_numpy(),
        )
        if gives_grades_away(column.column, *judged):
            raise _UnusableError("the grades, or their order")
    if column.table == "venues" and data.checkins is not None and len(values) >= _MANY:
        visits = np.bincount(rows_of(data.checkins["venue_id"], data.venues["venue_id"]))
        visits = pd.Series(visits).reindex(values.index, fill_value=0)
        if values.std() and visits.std() and values.corr(visits) > 0.95:
            raise _UnusableError("totals of the check-ins, the future's too")
