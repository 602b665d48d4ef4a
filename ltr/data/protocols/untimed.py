"""Keep tables without times from telling a system about the visits that it must predict.

An export's visit counts, ratings, likes, friendships and review counts are as of its last day, so
they may owe something to the held-out visits. Only the user can know that one is older.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from ltr.core.arrays import Bools
from ltr.core.tables.cells import guess_kind
from ltr.core.tables.schema import VENUES
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in

PAIR = ["user_id", "venue_id"]
_LASTING_NUMBERS = ("lat", "lon", "price")
"""What a venue has whoever visits it."""
_CLOSE = 0.9
"""A column that correlates this well with a summary of the answers was made from them."""
_BEYOND_CHANCE = 4
"""In standard errors."""
_MOST_BANDS = 12
"""A column with more labels names kinds, and not bands such as "quiet" and "busy"."""
_SAMPLED_CELLS = 1000


def without_untimed(data: Dataset, known_before: Collection[str]) -> Dataset:
    """The dataset without the untimed tables that are not `known_before`, with a note on them."""
    names = ["ratings", "likes", "dislikes", "friends"]
    if data.checkins is not None:  # else the visits are what is split
        names.append("visits")
    totals = _totals(data) if _own_texts(data.venues) else pd.DataFrame()
    hidden = {n: n for n in names if getattr(data, n) is not None and n not in known_before}
    data = data.with_tables(dict.fromkeys(hidden))
    # Without check-ins, nothing has a time to compare a review's with. Those go by person instead.
    timed = data.checkins is not None and "reviews" not in known_before
    if timed and (reviews := data.reviews) is not None and reviews["time"].isna().any():
        hidden["reviews"] = "the reviews that have no time"
        data = replace(data, reviews=rows_or_none(reviews[reviews["time"].notna()]))
    if "venues" not in known_before and (columns := _changing_columns(data.venues, totals)):
        hidden["venues"] = f"the venues' {', '.join(columns)}"
        data = replace(data, venues=without_columns(data.venues, columns))
    if not hidden:
        return data
    note = (
        f"Hidden from the systems, as they may tell of the held-out visits: "
        f"{'; '.join(hidden.values())}. If they are older than the visits, use --known-before "
        f"{','.join(hidden)}."
    )
    return replace(data, notes=(*data.notes, note))


def made_from(venues: pd.DataFrame, summaries: pd.DataFrame) -> list[str]:
    """The venues' numbers, and their own bands, that restate a summary of the answers.

    `summaries` has a row for each venue id, and columns such as the mean rating.
    """
    by_id = venues.set_index("venue_id")
    names = [*_numbers(venues), *_own_texts(venues)]
    return [name for name in names if follows(by_id[name], summaries)]


def follows(column: pd.Series, summaries: pd.DataFrame) -> bool:
    """Whether a value for each venue rises or falls in step with one of the venues' summaries."""
    column = column.reindex(summaries.index.intersection(column.index))
    is_text = column.dtype.kind not in "biuf"
    if is_text and guess_kind(_sample(column)) == "number":
        column, is_text = pd.to_numeric(column, errors="coerce"), False
    if is_text and column.nunique() > _MOST_BANDS:
        return False
    for _, summary in summaries.items():
        both = pd.DataFrame({"value": column, "summary": summary.astype(float)}).dropna()
        if len(both) < 3 or both.nunique().min() < 2:
            continue
        if not is_text and abs(both.astype(float).corr().iloc[0, 1]) > _CLOSE:
            return True
        ranks = both["summary"].rank()
        values = ranks.groupby(both["value"]).transform("mean") if is_text else both["value"].rank()
        if values.std() and _is_in_step(values, ranks):
            return True
    return False


def _is_in_step(values: pd.Series, ranks: pd.Series) -> bool:
    """A flag or a band cannot correlate fully, so it is held against the most that it could."""
    found = values.corr(ranks)
    most = np.corrcoef(np.sort(values * np.sign(found or 1)), np.sort(ranks))[0, 1]
    return bool(abs(found) > max(_CLOSE * most, _BEYOND_CHANCE / np.sqrt(len(ranks))))


def _totals(data: Dataset) -> pd.DataFrame:
    """Each venue's number of visits, the held-out ones too."""
    if data.checkins is not None:
        counts = data.checkins["venue_id"].value_counts()
    elif data.visits is not None:
        counts = data.visits.groupby("venue_id")["count"].sum()
    else:
        return pd.DataFrame()
    return counts.reindex(data.venues["venue_id"], fill_value=0).to_frame()


def _changing_columns(venues: pd.DataFrame, totals: pd.DataFrame) -> list[str]:
    """The columns that visits may change: numbers, dates, and bands that follow the visits."""
    by_id = venues.set_index("venue_id")
    texts = [
        name
        for name in _own_texts(venues)
        if guess_kind(_sample(venues[name])) != "text" or follows(by_id[name], totals)
    ]
    return [*_numbers(venues), *venues.select_dtypes(["datetime", "datetimetz"]), *texts]


def _own_texts(venues: pd.DataFrame) -> list[str]:
    """The user's own columns of plain text."""
    own = venues.drop(columns=[column.name for column in VENUES.columns], errors="ignore")
    kinds = {name: pd.api.types.infer_dtype(cells) for name, cells in own.items()}
    return [name for name in own if kinds[name] in ("string", "categorical") and own[name].count()]


def _sample(cells: pd.Series) -> pa.Array:
    return pa.array([str(cell) for cell in cells.dropna()[:_SAMPLED_CELLS]], pa.string())


def _numbers(venues: pd.DataFrame) -> list[str]:
    """The columns of ratings, counts and the like that some venue has a value in."""
    numbers = venues.select_dtypes(["number", "bool"]).dropna(axis=1, how="all")
    return [name for name in numbers if name not in _LASTING_NUMBERS]


def without_columns(venues: pd.DataFrame, names: list[str]) -> pd.DataFrame:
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
