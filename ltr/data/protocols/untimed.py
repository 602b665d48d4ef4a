"""Keep tables without times from telling a system about the visits that it must predict.

An export's visit counts, ratings, likes, friendships and review counts are as of its last day, so
they may owe something to the held-out visits. Only the user can know that one is older.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from ltr.core.arrays import Bools
from ltr.core.tables.schema import VENUES
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in

PAIR = ["user_id", "venue_id"]
_LASTING_NUMBERS = ("lat", "lon", "price")
"""What a venue has whoever visits it."""


def without_untimed(data: Dataset, known_before: Collection[str]) -> Dataset:
    """The dataset without the untimed tables that are not `known_before`, with a note on them."""
    names = ["ratings", "likes", "dislikes", "friends"]
    if data.checkins is not None:  # else the visits are what is split
        names.append("visits")
    hidden = {n: n for n in names if getattr(data, n) is not None and n not in known_before}
    data = data.with_tables(dict.fromkeys(hidden))
    # Without check-ins, nothing has a time to compare a review's with. Those go by person instead.
    timed = data.checkins is not None and "reviews" not in known_before
    if timed and (reviews := data.reviews) is not None and reviews["time"].isna().any():
        hidden["reviews"] = "the reviews that have no time"
        data = replace(data, reviews=rows_or_none(reviews[reviews["time"].notna()]))
    if "venues" not in known_before and (numbers := venue_numbers(data.venues)):
        hidden["venues"] = f"the venues' {', '.join(numbers)}"
        data = replace(data, venues=without_numbers(data.venues, numbers))
    if not hidden:
        return data
    note = (
        f"Hidden from the systems, as they may tell of the held-out visits: "
        f"{'; '.join(hidden.values())}. If they are older than the visits, use --known-before "
        f"{','.join(hidden)}."
    )
    return replace(data, notes=(*data.notes, note))


def venue_numbers(venues: pd.DataFrame) -> list[str]:
    """The columns of ratings, counts and the like that some venue has a value in."""
    numbers = venues.select_dtypes(["number", "bool"]).dropna(axis=1, how="all")
    return [name for name in numbers if name not in _LASTING_NUMBERS]


def without_numbers(venues: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The venues without these columns. One that every venues table has is left empty."""
    usual = [column.name for column in VENUES.columns if column.name in names]
    own = [name for name in names if name not in usual]
    return venues.drop(columns=own).assign(**dict.fromkeys(usual, np.nan))


def without_pairs(table: pd.DataFrame | None, pairs: pd.DataFrame) -> pd.DataFrame | None:
    """A table less its rows about some `user_id, venue_id` pairs, and those of nobody."""
    if table is None:
        return None
    return rows_or_none(table[~is_among_pairs(table, pairs) & table["user_id"].notna()])


def is_among_pairs(table: pd.DataFrame, pairs: pd.DataFrame) -> Bools:
    """Which rows have the `user_id` and `venue_id` of one of the pairs."""
    keys = (rows["user_id"] + "\n" + rows["venue_id"] for rows in (table, pairs))
    return is_in(*keys)


def rows_or_none(table: pd.DataFrame) -> pd.DataFrame | None:
    """Some rows as a table of a Dataset, which is None if it has none."""
    return table.reset_index(drop=True) if len(table) else None
