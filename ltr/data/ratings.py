"""Ratings on any scale, brought to ours: 0 to 4 in profiles, and five stars for venues."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.arrays import Floats
from ltr.core.tables.origin import Origin
from ltr.core.tables.schema import Declaration, Schema, plain_name

_COLUMNS = ("rating", "website_rating")
_UNRATED = -1
_MANY = 20  # so many ratings from 0 to 4 would show both ends of the scale


def accepting_scale(schema: Schema) -> Schema:
    """The schema, with the range of its declared scale."""
    if not (scale := schema.declared.scale):
        return _with_range(schema, -np.inf, np.inf) if schema.name == "ratings" else schema
    return _with_range(schema, min(scale[0], _UNRATED if schema.name == "ratings" else 0), scale[1])


def _with_range(schema: Schema, low: float, high: float) -> Schema:
    columns = (
        replace(c, low=low, high=high, hint="is that its scale?") if c.name in _COLUMNS else c
        for c in schema.columns
    )
    return replace(schema, columns=tuple(columns))


def rescaled(table: pa.Table, declared: Declaration, origin: Origin) -> tuple[pa.Table, list[str]]:
    """The table with its ratings on our scale, and a note if they came on another."""
    scale = declared.scale
    if declared.table != "ratings":
        if not scale:
            return table, []
        low = min(scale[0], 0)  # 8 out of 10 is four stars, whether or not one can give 0
        stars = pc.divide(pc.multiply(pc.subtract(table["rating"], low), 5), scale[1] - low)
        return table.set_column(table.column_names.index("rating"), "rating", stars), []
    low, high = scale or _evident_scale(table, declared, origin)
    for name in _COLUMNS:
        values = table[name].cast(pa.float64()).to_numpy()
        values = np.where((values == _UNRATED) & (low > _UNRATED), np.nan, values)
        for row in np.flatnonzero((values < low) | (values > high))[:1]:
            cause = f"{name} {values[row]:g} is outside {low:g} to {high:g}"
            raise origin.error(row, f"{cause}; leave the cell blank if it means unrated")
        ours = pa.array((values - low) * 4 / (high - low), from_pandas=True)
        table = table.set_column(table.column_names.index(name), name, ours)
    note = (
        f"Ratings from {low:g} to {high:g} are mapped evenly to 0 to 4, so that "
        f"{low + (high - low) * 0.75:g} or more is high."
    )
    return table, [] if (low, high) == (0, 4) else [note]


def _evident_scale(table: pa.Table, declared: Declaration, origin: Origin) -> tuple[float, float]:
    """The track's 0 to 4, stars in a column so named, or that of `4/5`. Others must be declared."""
    values = np.array([table[name].cast(pa.float64()).to_numpy() for name in _COLUMNS])
    given = values[~np.isnan(values) & (values != _UNRATED)]
    if not len(given):
        return 0, 4
    low, high = given.min(), given.max()
    if origin.best_rating:
        return _worst(low), origin.best_rating
    in_stars = plain_name(origin.headers["rating"]) == "stars" and low > 0
    if in_stars and (scale := stars_scale(given)):
        return scale
    if not in_stars and looks_like_0_to_4(given):
        return 0, 4
    top = 1 if high <= 1 else next((top for top in (5, 10, 100) if high <= top), high)
    bottom = low if low < 1 else 0 if top == 1 else 1
    likely = [f"scale={bottom:g}-{top:g}", *(["scale=0-4"] if low >= 0 and high <= 4 else [])]
    odd = (values != _UNRATED) & ((values < 0) | (values > 4) | (values % 1 > 0))
    steps = ", some with fractions" if (given % 1).any() else ""
    raise origin.error(
        int(odd.any(axis=0).argmax()),
        f"the ratings run from {low:g} to {high:g}{steps}, which does not look like the usual "
        f"scale of 0 to 4; give their worst and best{declared.remedy(*likely)}",
    )


def stars_scale(ratings: Floats) -> tuple[float, float] | None:
    """The scale of ratings that look like one to five stars, perhaps with halves."""
    low, high = ratings.min(), ratings.max()
    return (_worst(low), 5) if low >= 0.5 and 4 < high <= 5 else None


def _worst(lowest: float) -> float:
    """The bottom of a scale on which this is the lowest rating given."""
    return 1 if lowest >= 1 else 0.5 if lowest >= 0.5 else 0


def looks_like_0_to_4(ratings: Floats) -> bool:
    """Whether ratings, of which none is missing, can be taken for the track's without asking."""
    distinct = set(np.unique(ratings).tolist())
    if not distinct <= {0, 1, 2, 3, 4} or max(distinct, default=0) == 1:
        return False
    return len(ratings) < _MANY or (4 in distinct and distinct != {1, 2, 3, 4})
