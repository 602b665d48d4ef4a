"""The venue-centric paper's selection of a city's venues (section 4.1.1)."""

import numpy as np
import pandas as pd

from ltr.candidates.settings import SelectionSettings
from ltr.core.arrays import Bools, Floats
from ltr.core.errors import InputError
from ltr.core.ordering import hash_ids, ranks
from ltr.data.dataset import Dataset
from ltr.text.taxonomy import in_category


def known_visits(venues: pd.DataFrame, dataset: Dataset) -> Floats:
    """`count_visits` before the first request, so that no request sees its future."""
    history = dataset.attendance if dataset.checkins is None else dataset.checkins
    if history is not None and dataset.requests["time"].notna().any():
        history = history[history["time"] < dataset.requests["time"].min()]
    return count_visits(venues, dataset.visits if history is None else history)


def count_visits(venues: pd.DataFrame, history: pd.DataFrame | None) -> Floats:
    """Each venue's check-ins or attendance; without a history, its review count."""
    if history is None:
        if len(venues) and venues["review_count"].isna().all():
            raise InputError(
                "the selection policy needs check-ins, attendance or review counts, "
                "and these venues have none; go without it"
            )
        return np.asarray(venues["review_count"].fillna(0), float)
    counts = history["count"] if "count" in history else pd.Series(1, history.index)
    totals = counts.groupby(history["venue_id"]).sum()
    return np.asarray(totals.reindex(venues["venue_id"], fill_value=0), float)


def select_venues(
    venues: pd.DataFrame, visits: Floats, settings: SelectionSettings, seed: int = 0
) -> Bools:
    """Mark each city's most visited venues, and a sample of the others with enough visits."""
    cities = pd.factorize(venues["city"])[0] + 1
    lots = hash_ids(venues["venue_id"].tolist(), seed)
    rows = np.flatnonzero([not _blocked(cell, settings.blocked) for cell in venues["categories"]])
    rows = rows[np.lexsort((lots[rows], -visits[rows], cities[rows]))]
    top = ranks(cities[rows]) <= settings.most_visited
    rest = rows[~top & (visits[rows] >= settings.min_visits)]
    rest = rest[np.lexsort((lots[rest], cities[rest]))]
    chosen = np.zeros(len(venues), bool)
    chosen[rows[top]] = chosen[rest[ranks(cities[rest]) <= settings.sampled]] = True
    return chosen


def _blocked(cell: object, blocked: tuple[str, ...]) -> bool:
    """Whether all of a venue's categories are blocked ones."""
    return isinstance(cell, str) and all(
        any(in_category(path, name) for name in blocked) for path in cell.split("|")
    )
