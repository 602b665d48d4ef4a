"""Suggestions for one visit at a time, from a collection whose indexes and models stay warm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ltr.candidates.generation import CandidateGenerator, CandidateSettings
from ltr.candidates.taxonomy import category_label, specific_categories
from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError, choose
from ltr.core.sheet import Sheet
from ltr.datasets.dataset import Dataset
from ltr.features.extraction import Extractor
from ltr.features.interests import Interests
from ltr.features.popularity import Popularity
from ltr.features.table import FeatureTable
from ltr.features.world import Audience
from ltr.interests.model import CLASSES
from ltr.rankers.ranker import Ranker, ranked_rows
from ltr.suggest.descriptions import shorten
from ltr.suggest.reasons import Evidence, reasons
from ltr.suggest.resemblance import resemblances
from ltr.suggest.visit import Visit

NEAREST = 1000
_SHOWN = ["venue_id", "name", "categories", "url", "lat", "lon", "rating", "review_count"]


@dataclass(frozen=True)
class Suggestion:
    """A ranked venue. What is unknown is None."""

    rank: int
    venue_id: str
    name: str | None
    categories: str | None
    url: str | None
    lat: float | None
    lon: float | None
    rating: float | None
    review_count: float | None
    distance_km: float | None
    score: float
    reasons: list[str]
    contributions: dict[str, float]
    """How much each feature lifts the score above the mean of the candidates."""
    forecast: list[float] | None
    """Expected visitors in each of the 24 hours of the visit's day."""


def suggestions_sheet(suggestions: Sequence[Suggestion]) -> Sheet:
    """Suggestions as people read them."""
    rows = [
        {
            "rank": s.rank,
            "venue": shorten(s.name or s.venue_id, 36),
            "kind": shorten(", ".join(map(category_label, specific_categories(s.categories))), 30),
            "km": s.distance_km,
            "why": " ".join(s.reasons),
        }
        for s in suggestions
    ]
    notes = [] if rows else ["No open venue is in reach; check the place and the time."]
    return Sheet("", rows, notes, {"km": ".2f"})


def for_any_visitor(dataset: Dataset) -> Dataset:
    """The dataset as a Suggester's world: visitors bring their own requests, ratings and likes."""
    ratings = dataset.ratings
    if ratings is None:
        ratings = pd.DataFrame(columns=["user_id", "venue_id", "rating", "website_rating", "tags"])
    return replace(
        dataset, requests=dataset.requests[:0], ratings=ratings, candidates=None, features=None
    )


class Suggester:
    """Ranks a collection's venues with any of several rankers. The first is the default."""

    def __init__(
        self,
        extractor: Extractor,
        rankers: Mapping[str, Ranker],
        candidates: CandidateSettings,
        seed: int = 0,
    ) -> None:
        self.extractor, self.world, self.rankers = extractor, extractor.world, dict(rankers)
        self.dataset, self._seed = self.world.dataset, seed
        for ranker in rankers.values():
            extractor.require(ranker.features)
        if candidates.method == "auto" and self.world.knows("lat"):
            # Someone who stands somewhere wants what is around them, of any category.
            chosen = candidates.model_fields_set
            count = candidates.nearest if "nearest" in chosen else NEAREST
            candidates = candidates.but(
                method="nearest", nearest=count, radius_km=candidates.reach_km
            )
        self._generator = CandidateGenerator(self.dataset.venues, candidates)

    def suggest(self, visit: Visit, count: int = 10, system: str | None = None) -> list[Suggestion]:
        """The best venues for a visit, with their reasons. Empty if none is open within reach."""
        ranker = choose(self.rankers, system or next(iter(self.rankers)), "system")
        audience, table = self._features(visit)
        if not len(table):
            return []
        scores = ranker.score(table)
        rows = ranked_rows(table, scores, self._seed, count)
        parts = self._contributions(ranker, table, rows)
        evidence = self._evidence(audience, table, rows)
        forecasts = self._forecasts(audience, table.doc[rows])
        return [
            Suggestion(
                rank + 1,
                **{name: _known(facts.venue[name]) for name in _SHOWN},
                distance_km=_known(facts.values.get("distance_km")),
                score=float(scores[rows[rank]]),
                reasons=reasons(facts, parts[rank]),
                contributions=parts[rank],
                forecast=forecasts[rank],
            )
            for rank, facts in enumerate(evidence)
        ]

    def rankings(
        self, visit: Visit, count: int = 10, candidates: Sequence[str] | None = None
    ) -> dict[str, list[str]]:
        """Each system's best venue ids, from the generator's candidates or from these."""
        _, table = self._features(visit, candidates)
        if not len(table):
            return {name: [] for name in self.rankers}
        rows = {
            n: ranked_rows(table, r.score(table), self._seed, count)
            for n, r in self.rankers.items()
        }
        return {name: table.doc_ids[table.doc[best]].tolist() for name, best in rows.items()}

    def _features(
        self, visit: Visit, candidates: Sequence[str] | None = None
    ) -> tuple[Audience, FeatureTable]:
        asked = visit.as_dataset(self.dataset, self.world.venue_ids)
        if candidates is None:
            venues = self._generator.lists(asked).of(0)
        elif (venues := np.unique(self.world.venue_ids.get_indexer(candidates)))[:1] == -1:
            raise InputError(f"some candidates are not venues of {self.dataset.name}")
        extraction = self.extractor.prepare(asked)
        return Audience(self.world, asked), extraction(np.zeros(len(venues), int), venues)

    def _contributions(
        self, ranker: Ranker, table: FeatureTable, rows: Ints
    ) -> list[dict[str, float]]:
        # SHAP values are slow, so a spread of the candidates stands for them all.
        sample = np.r_[rows, np.arange(0, len(table), 1 + len(table) // 40)]
        try:
            parts = ranker.contributions(table.take(sample))
        except InputError:  # a user's own estimator has none
            return [{} for _ in rows]
        lifts = parts[: len(rows)] - parts[len(rows) :].mean(axis=0)
        return [dict(zip(ranker.features, lift, strict=True)) for lift in lifts.tolist()]

    def _evidence(self, audience: Audience, table: FeatureTable, rows: Ints) -> list[Evidence]:
        venues, time = table.doc[rows], audience.requests["time"].iloc[0]
        ahead = pd.Timedelta(hours=self.world.settings.forecast.look_ahead_hours)
        above = table.values - table.request_means(table.values)
        interests = [""] * len(rows)
        if isinstance(group := self.extractor.groups.get(Interests.name), Interests):
            excess = group.of_requests(audience)[0] / group.model.prior - 1
            interests = [CLASSES[i] for i in (excess * group.venues[venues]).argmax(axis=1)]
        alike = resemblances(self.world, audience.profiles, np.zeros_like(venues), venues)
        return [
            Evidence(
                dict(zip(table.names, table.values[row].tolist(), strict=True)),
                dict(zip(table.names, above[row].tolist(), strict=True)),
                venue,
                None if pd.isna(time) else time + ahead,
                *texts,
            )
            for row, venue, *texts in zip(
                rows,
                self.world.venues.iloc[venues][_SHOWN].to_dict("records"),
                interests,
                alike,
                strict=True,
            )
        ]

    def _forecasts(self, audience: Audience, venues: Ints) -> list[list[float] | None]:
        group, time = self.extractor.groups.get(Popularity.name), audience.requests["time"].iloc[0]
        known = isinstance(group, Popularity) and not pd.isna(time) and group.forecasts(audience)[0]
        days: list[Floats | None] = [known.day(row, time) if known else None for row in venues]
        return [None if day is None else day.tolist() for day in days]


def _known(value: Any) -> Any:
    return None if pd.isna(value) else value
