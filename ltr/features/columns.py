"""One of the user's own columns, and the features that it gives.

`OwnColumn.read` turns cells into numbers, each by itself, and `OwnColumn.features` turns those of
whole lists into features. Both take a table's millions of rows or one request's hundred, so a
server gives the very features that `ltr rank` does.
"""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field

from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError
from ltr.core.tables.cells import CellError, parse_cells
from ltr.data.timeline import DAY, HOUR

Table = Literal["venues", "requests", "candidates"]
ColumnKind = Literal["number", "category", "tags", "date"]
Part = Literal["ratio", "difference", "days", "date", "weekday", "month", "hour"]

MOST_CATEGORIES = 255
MOST_TAGS = 20
_PLACEHOLDERS = {"", "na", "n/a", "#n/a", "nan", "null", "<na>", "nat"}
_YES_NO = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_WHOLE_NUMBER = re.compile(r"([-+]?\d+)(\.0*)?")
_THURSDAY = 3
"""The weekday of 1 January 1970, where Monday is 0."""


class OwnColumn(BaseModel):
    """What training settled about a column. A model's file holds it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    column: str
    """Its name in the user's table."""
    table: Table
    """Where it stood in training. Elsewhere it may stand in any table."""
    kind: ColumnKind
    """Yes and no are numbers. `tags` are several categories in a cell, joined by `|`."""
    name: str
    """That of its feature, or the start of its features' names, and that of their group."""
    labels: tuple[str, ...] = Field((), max_length=MOST_CATEGORIES)
    """The categories or tags that are told apart, the commonest first."""
    parts: tuple[Part, ...] = ()
    """What is made of a date, or how a number is also set against its list's median."""

    @cached_property
    def meanings(self) -> dict[str, str]:
        """Each of its features, in plain words."""
        whose = {"venues": "the venue's", "requests": "the request's", "candidates": "the pair's"}
        column = f"{whose[self.table]} {self.column}"
        if self.kind == "tags":
            return {f"{self.name}={tag}": f"whether {column} has {tag}" for tag in self.labels}
        phrases = {
            "ratio": ("vs_list", f"the logarithm of {column} over the median of its list"),
            "difference": ("vs_list", f"{column} less the median of its list"),
            "days": ("days", f"the days from the request to {column}"),
            "date": ("date", f"{column}, in days since 1970"),
            "weekday": ("weekday", f"the weekday of {column}, from 0 for Monday"),
            "month": ("month", f"the month of {column}"),
            "hour": ("hour", f"the hour of {column}"),
        }
        plain = {} if self.kind == "date" else {self.name: column}
        return plain | {f"{self.name}.{phrases[p][0]}": phrases[p][1] for p in self.parts}

    def read(self, cells: pd.Series | Sequence[object], zone: str | None = None) -> Floats:
        """A number for each cell, or NaN if it is missing or of a category that is not known.

        A date becomes seconds on the clocks of `zone`. A cell of the wrong kind is an InputError.
        """
        if isinstance(cells, pd.Series):
            if self.kind == "number" and cells.dtype.kind in "biuf":
                return _finite(cells.to_numpy(np.float32, na_value=np.nan))
            if self.kind == "date" and cells.dtype.kind == "M":
                return wall_seconds(cells, zone)
            codes, distinct = pd.factorize(cells)
            return np.asarray(self.read([*distinct.tolist(), None], zone)[codes])
        if self.kind == "number":
            if all(issubclass(kind, int | float | None) for kind in {*map(type, cells)}):
                return _finite(np.array(cells, float))
            return _finite(self._parsed(cells, "number").to_numpy(zero_copy_only=False))
        if self.kind == "date":
            times = self._parsed(cells, "time")
            if times.type.tz:
                return wall_seconds(times.to_pandas(), zone)
            return np.asarray(times.cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6)
        code = self._codes.get
        if self.kind == "category":
            return np.array([code(category_key(cell), np.nan) for cell in cells], np.float32)
        found = ({code(category_key(tag)) for tag in tags_in(cell)} for cell in cells)
        bits = (
            sum(1 << at for at in codes if at is not None) if codes else None for codes in found
        )
        return np.array([*bits], np.float32)

    def features(self, values: Floats, asked_at: Floats, sizes: Ints) -> list[Floats]:
        """Its features, in the order of `meanings`, for whole lists of these sizes.

        `values` are from `read`, one for each candidate, as is `asked_at`: its request's time.
        """
        if self.kind == "tags":
            return [np.floor(values / 2**at) % 2 for at in range(len(self.labels))]
        if self.kind == "date":
            return [_of_date(part, values, asked_at) for part in self.parts]
        if not self.parts:
            return [values]
        exact = values.astype(float)
        if self.parts == ("ratio",):
            exact = np.log(np.where(exact > 0, exact, np.nan))
        return [values, exact - list_medians(exact, sizes)]

    @cached_property
    def _codes(self) -> dict[str | None, int]:
        return {category_key(label): code for code, label in enumerate(self.labels)}

    def _parsed(self, cells: Sequence[object], kind: Literal["number", "time"]) -> pa.Array:
        texts = [None if category_key(cell) is None else str(cell) for cell in cells]
        try:
            return parse_cells(pa.array(texts, pa.string()), kind)
        except CellError as error:
            raise InputError(f"{self.column} '{str(texts[error.index])[:60]}' {error}") from None


def category_key(cell: object) -> str | None:
    """One spelling for all that mean the same category, or None for a missing one.

    >>> [category_key(cell) for cell in (" Thai", 7.0, "007", True, "NULL")]
    ['thai', '7', '7', '1', None]
    """
    text = "" if cell is None else str(cell).strip().casefold()
    if text in _PLACEHOLDERS:
        return None
    if len(text) < 100 and (whole := _WHOLE_NUMBER.fullmatch(text)):
        return str(int(whole[1]))
    if isinstance(cell, float) and math.isfinite(cell):
        return f"{cell:.6g}"
    return _YES_NO.get(text) or unicodedata.normalize("NFC", text)


def tags_in(cell: object) -> list[str]:
    """The tags of a list, or of text that joins them by `|`."""
    if isinstance(cell, list | tuple | np.ndarray):
        return [str(tag) for tag in cell]
    return [] if category_key(cell) is None else [tag.strip() for tag in str(cell).split("|")]


def wall_seconds(times: pd.Series, zone: str | None) -> Floats:
    """Times as seconds since 1970 on the clocks of a zone, or NaN. One without a zone is local."""
    if isinstance(times.dtype, pd.DatetimeTZDtype):
        times = times.dt.tz_convert(zone or "UTC").dt.tz_localize(None)
    stamps = times.to_numpy("datetime64[us]")
    return np.where(np.isnat(stamps), np.nan, stamps.view(np.int64) / 1e6)


def list_medians(values: Floats, sizes: Ints) -> Floats:
    """For each row, the median of the known values in its list.

    >>> list_medians(np.array([3, 1, np.nan, 5.0]), np.array([3, 1])).tolist()
    [2.0, 2.0, 2.0, 5.0]
    """
    starts = np.cumsum(sizes) - sizes
    ordered = values[np.lexsort((values, np.repeat(starts, sizes)))]
    known = np.add.reduceat(~np.isnan(values), starts, dtype=int).clip(1)
    medians: Floats = (ordered[starts + (known - 1) // 2] + ordered[starts + known // 2]) / 2
    return np.repeat(medians, sizes)


def _of_date(part: Part, seconds: Floats, asked_at: Floats) -> Floats:
    if part == "days":
        return np.floor(seconds / DAY) - np.floor(asked_at / DAY)
    if part == "date":
        return np.floor(seconds / DAY)
    if part == "hour":
        return np.floor(seconds % DAY / HOUR)
    if part == "weekday":
        return np.asarray((np.floor(seconds / DAY) + _THURSDAY) % 7)
    months = np.nan_to_num(seconds).astype("datetime64[s]").astype("datetime64[M]").astype(int)
    return np.where(np.isnan(seconds), np.nan, months % 12 + 1)


def _finite(values: Floats) -> Floats:
    """In 32 bits, as features are kept. What lies beyond them is unknown."""
    with np.errstate(over="ignore"):
        values = values.astype(np.float32, copy=False)
    return np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values
