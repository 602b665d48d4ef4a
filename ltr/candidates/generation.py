"""Candidates for each request: its own, the top venues by category, or the nearest ones.

Nothing here reads the judgments.
"""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ltr.candidates.collection import Collection, Context
from ltr.candidates.lists import CandidateLists, candidate_recall, paired_rows, rows_by_key, rows_of
from ltr.candidates.pool import Pool
from ltr.candidates.selection import known_visits, select_venues
from ltr.candidates.settings import CandidateSettings
from ltr.core.arrays import Bools, Ints
from ltr.datasets.dataset import Dataset
from ltr.datasets.judgments import rated_rows

__all__ = [
    "CandidateGenerator",
    "CandidateLists",
    "CandidateSettings",
    "candidate_lists",
    "candidate_recall",
    "contexts_of",
    "generate_candidates",
    "rated_examples",
]

_POOLS_KEPT = 1024
_NONE = np.zeros(0, int)


class CandidateGenerator:
    """Keeps a collection's indexes between datasets that have the same `venues`."""

    def __init__(self, venues: pd.DataFrame, settings: CandidateSettings | None = None) -> None:
        self.settings = settings or CandidateSettings()
        self._collection = Collection(venues, self.settings.seed or 0)

    def lists(self, dataset: Dataset) -> CandidateLists:
        """The candidates of the dataset's requests."""
        pairs = dataset.features if dataset.candidates is None else dataset.candidates
        given = {} if pairs is None else paired_rows(dataset, pairs)
        if len(given) == len(dataset.requests):
            return CandidateLists(dataset, given.__getitem__)
        method = self.settings.method
        nearest = method == "nearest" or (method == "auto" and dataset.time_ordered)
        generate = (self._nearest if nearest else self._by_category)(dataset)
        return CandidateLists(dataset, lambda row: given[row] if row in given else generate(row))

    def _by_category(self, dataset: Dataset) -> Callable[[int], Ints]:
        collection, settings = self._collection, self.settings
        contexts, allowed = self._collection.locate(contexts_of(dataset)), self._allowed(dataset)
        people, examples = _examples(dataset)
        excluded = self._excluded(dataset, people, examples)

        @lru_cache(_POOLS_KEPT)
        def pool(context: Context) -> Pool:
            reach = collection.within(context, settings.reach_km)
            return Pool(collection, reach[allowed[reach]], settings)

        @lru_cache(_POOLS_KEPT)
        def categories(person: int) -> Bools:
            numbers = collection.categories_of(examples.get(person, _NONE))[1]
            return np.bincount(numbers, minlength=collection.category_count) > 0

        return lambda row: pool(contexts[row]).pull(categories(people[row]), excluded(row))

    def _nearest(self, dataset: Dataset) -> Callable[[int], Ints]:
        count, radius = self.settings.nearest, self.settings.radius_km or math.inf
        contexts, allowed = self._collection.locate(contexts_of(dataset)), self._allowed(dataset)
        excluded = self._excluded(dataset, *_examples(dataset))

        @lru_cache(8 * _POOLS_KEPT)
        def around(context: Context, count: int) -> Ints:
            rows = self._collection.nearest(context, count, radius, allowed)
            if dataset.time_ordered:  # the next check-in may be at either of two duplicates
                return rows
            return np.asarray(rows[np.sort(np.unique(self._same[rows], return_index=True)[1])])

        def generate(row: int) -> Ints:
            barred = excluded(row)
            rows = around(contexts[row], count + len(barred))
            return np.sort(rows[~np.isin(rows, barred)][:count])

        return generate

    @cached_property
    def _same(self) -> Ints:
        """A label that duplicates share. Made once, as each request may stand somewhere else."""
        everything = np.arange(len(self._collection.venues))
        return self._collection.duplicate_groups(everything, self.settings.duplicates)

    def _allowed(self, dataset: Dataset) -> Bools:
        venues, policy = dataset.venues, self.settings.selection
        allowed = self._collection.described.copy()
        if not allowed.all():
            # A bare id may be in the collection only because a judgment names it.
            bare = np.flatnonzero(~allowed)
            for table in (dataset.ratings, dataset.checkins, dataset.attendance):
                if table is not None:
                    allowed[bare] |= venues["venue_id"].iloc[bare].isin(table["venue_id"].unique())
        if policy:
            allowed &= select_venues(venues, known_visits(dataset), policy, self.settings.seed or 0)
        return allowed

    def _excluded(
        self, dataset: Dataset, people: list[int], examples: dict[int, Ints]
    ) -> Callable[[int], Ints]:
        """For each request, the venues that its person has rated, and the one where they are."""
        rated = {} if self.settings.keep_rated else examples
        if "venue_id" not in dataset.requests:
            return lambda row: rated.get(people[row], _NONE)
        here = rows_of(dataset.requests["venue_id"], dataset.venues["venue_id"])
        return lambda row: np.append(rated.get(people[row], _NONE), here[row])


def candidate_lists(dataset: Dataset, settings: CandidateSettings | None = None) -> CandidateLists:
    """The candidates of the dataset's requests, made as they are asked for."""
    return CandidateGenerator(dataset.venues, settings).lists(dataset)


def generate_candidates(
    dataset: Dataset, settings: CandidateSettings | None = None, **changes: Any
) -> pd.DataFrame:
    """The candidates table: `query_id, doc_id`. Further keywords change the settings."""
    return candidate_lists(dataset, (settings or CandidateSettings()).but(**changes)).frame()


def contexts_of(dataset: Dataset) -> list[Context]:
    """Each request's context. Its time is left out where no opening hours could use it."""
    requests = dataset.requests
    times: list[object] = [None] * len(requests)
    if requests["time"].notna().any() and dataset.venues["opening_hours"].notna().any():
        local = requests["time"].dt.tz_localize(None)
        # A column of dates reads as midnights, when nearly everything is shut.
        if local.count() == 1 or (local.dropna() != local.dropna().dt.normalize()).any():
            times = local.tolist()
    places = zip(requests["lat"].astype(float), requests["lon"].astype(float), strict=True)
    return [
        Context(
            None if math.isnan(lat + lon) else (lat, lon),
            city if isinstance(city, str) else None,
            time.to_pydatetime(warn=False) if isinstance(time, pd.Timestamp) else None,
        )
        for (lat, lon), city, time in zip(places, requests["city"].tolist(), times, strict=True)
    ]


def rated_examples(dataset: Dataset) -> pd.DataFrame:
    """The `user_id, venue_id` of each example that was given either rating."""
    if dataset.ratings is None:
        return pd.DataFrame({"user_id": [], "venue_id": []}, dtype=object)
    return rated_rows(dataset.ratings)[["user_id", "venue_id"]]


def _examples(dataset: Dataset) -> tuple[list[int], dict[int, Ints]]:
    """A number for each request's person, and each person's rated venue rows."""
    people, names = pd.factorize(dataset.requests["user_id"])
    rated = rated_examples(dataset)
    raters = rows_of(rated["user_id"], pd.Series(names))
    venues = rows_of(rated["venue_id"], dataset.venues["venue_id"])
    return people.tolist(), rows_by_key(raters, venues)
