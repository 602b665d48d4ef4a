"""Suggestions for one visit at a time, from a collection whose indexes and models stay warm."""

import threading
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ltr.candidates.reach import Reach
from ltr.components.world import Audience
from ltr.core.arrays import Bools, Floats, Ints
from ltr.core.errors import InputError, choose
from ltr.core.geo import arc_km
from ltr.data.contracts import CONTEXT_COLUMNS
from ltr.data.sources.hours import opening
from ltr.features.consensus import Consensus
from ltr.features.interests import InterestsFeatures
from ltr.features.popularity import PopularityFeatures
from ltr.features.registry import group_features
from ltr.features.table import FeatureTable
from ltr.model.pipeline import Pipeline
from ltr.model.variety import Arrangement, arrange, is_personal
from ltr.preferences.glosses import key_terms
from ltr.preferences.matching import Matcher, Meaning, embedder_of, model_note
from ltr.preferences.venue_texts import VenueTexts
from ltr.preferences.wishes import shared_wishes, wishes_of
from ltr.rankers.ranker import Ranker, ranked_rows
from ltr.rankers.systems import WISH_WEIGHTS
from ltr.suggest.cities import Cities
from ltr.suggest.reasons import Evidence, quoted, reasons, wish_reason
from ltr.suggest.resemblance import resemblances
from ltr.suggest.suggestion import Suggestion
from ltr.suggest.visit import Visit

_WARMED_VENUES, _EMBEDDED_VENUES = 250_000, 50_000
_WARMED_AT_ONCE = 50_000
_EMBEDDED_FOR_A_QUERY = 100
_SETBACK = 3
"""A venue that may be shut, or is one of a chain, counts as this many times as far down."""
_CHAIN = 3  # venues of one name
_LIKES_NAMED = 3
_SHOWN = ["venue_id", "name", "categories", "url", "lat", "lon", "rating", "review_count"]


class Suggester:
    """Ranks a collection's venues with any of several rankers. The first is the default.

    Threads may share one, and do not wait for each other.
    """

    def __init__(self, pipeline: Pipeline, rankers: Mapping[str, Ranker]) -> None:
        self.extractor, self.world, self.rankers = pipeline.extractor, pipeline.world, dict(rankers)
        self.dataset, self.seed = self.world.dataset, self.world.settings.seed
        self._finder, self.cities = pipeline.finder, Cities(self.dataset)
        for ranker in rankers.values():
            self.extractor.require(ranker.features)
        plugins = self.world.settings.features.plugins
        self._groups = {
            ranker: group_features(ranker.features, plugins) for ranker in rankers.values()
        }
        # Made now: threads would each fit their own, and pandas does not guard a first look-up.
        for name in {name for used in self._groups.values() for name in used} & {
            *self.extractor.makers
        }:
            self.extractor.component(name)
        self.world.venue_ids.get_indexer([""])
        self._latest = threading.local()

    def warm_up(self) -> None:
        """Do now the work on the venues that the first visits would otherwise wait for."""
        world, groups = self.world, {name for used in self._groups.values() for name in used}
        rows = np.arange(len(world.venues) if len(world.venues) <= _WARMED_VENUES else 0)
        few = rows if len(rows) <= _EMBEDDED_VENUES else rows[:0]
        if "interests" in groups and isinstance(
            group := self.extractor.component("interests"), InterestsFeatures
        ):
            group.venues[few if group.model.settings.retrieval in ("dense", "pyterrier") else rows]
        if "embeddings" in groups and (embed := world.shared(embedder_of)):
            embed(world.shared(VenueTexts).summaries(few))
        if len(world.crowd):
            for part in np.array_split(rows, 1 + len(rows) // _WARMED_AT_ONCE):
                world.shared(Consensus).prior[part]
        city, ratings = self.cities.largest[0], {world.venue_ids[0]: 4.0}
        visit = Visit(lat=city.lat, lon=city.lon, city=city.name)
        self.suggest(visit.but(likes=("museum",), ratings=ratings))

    def suggest(self, visit: Visit, count: int = 10, system: str | None = None) -> list[Suggestion]:
        """The best venues for a visit, with their reasons. Empty if none is open within reach."""
        ranker = self._ranker(system)
        self.cities.check(visit)
        audience = self._audience(visit)
        if (table := self._features(audience, [ranker], self._candidates(audience, count))) is None:
            return []
        scores = ranker.score(table)
        rows = ranked_rows(table, scores, self.seed, len(table))
        if self.world.settings.variety is False:
            arranged = Arrangement([*range(min(count, len(rows)))], {}, np.zeros(len(rows), bool))
        else:
            doubts = self._chains[table.doc[rows]] * int(is_personal(ranker))
            if visit.time:
                doubts += ~np.fromiter(map(_is_readable, self._hours[table.doc[rows]]), bool)
            places = np.arange(1, len(rows) + 1) * _SETBACK**doubts
            rows = rows[np.argsort(places, kind="stable")]
            arranged = arrange(audience, 0, table.doc[rows], count, is_personal(ranker))
        if not len(rows := rows[arranged.chosen]):
            return []
        parts = _contributions(ranker, table, rows)
        evidence = self._evidence(audience, table, rows)
        served = [arranged.served.get(position) for position in arranged.chosen]
        wished = self._wish_reasons(audience, ranker, table.doc[rows], served, evidence)
        groups = self._groups[ranker].items() if parts[0] else ()
        time = audience.local_times.iloc[0]
        return [
            Suggestion(
                rank + 1,
                **facts.venue,
                distance_km=_known(facts.values.get("distance_km")),
                score=float(scores[row]),
                reasons=reasons(facts, {g: sum(map(part.__getitem__, f)) for g, f in groups}, why),
                contributions=part,
                forecast=facts.forecast,
                forecast_hour=facts.hour,
                hours=_hours_shown(self._hours[table.doc[row]], time, facts.venue),
            )
            for rank, (row, facts, part, why) in enumerate(
                zip(rows, evidence, parts, wished, strict=True)
            )
        ]

    def notes(self, visit: Visit, system: str | None = None) -> list[str]:
        """What the visitor should know: words that matched nothing, and what was not used."""
        name, ranker = system or next(iter(self.rankers)), self._ranker(system)
        used = {g for g, features in self._groups[ranker].items() if ranker.used() & {*features}}
        unread = [c for c in CONTEXT_COLUMNS if getattr(visit, c) and "context" not in used]
        if visit.likes and not (is_personal(ranker) or "interests" in used):
            unread.append("likes")
        listed = " or ".join(unread).replace("_", " ")
        notes = [f"{name} takes no account of the {listed}."] if unread else []
        if not (visit.query or visit.likes or visit.dislikes or visit.categories):
            return notes
        audience, matcher = self._audience(visit), self.world.shared(Matcher)
        (wishes,) = audience.shared(wishes_of)
        reach = audience.shared(Reach)
        venues = reach.venues(0)
        texts = [*filter(None, [wishes.query]), *(wishes.likes if is_personal(ranker) else ())]
        unmatched, shut = [], []
        for meaning in matcher.meanings(texts):
            match = matcher.match(meaning, venues)
            clear = (match >= meaning.clear) | np.isin(venues, meaning.mentions)
            if not clear.any():
                unmatched.append(meaning.text)
            elif visit.time and not len(reach.first(0, venues[clear], -match[clear], 1)):
                shut.append(meaning.text)
        notes += [f"Nothing here clearly matches {_listed(unmatched)}."] if unmatched else []
        notes += [f"Whatever matches {_listed(shut)} is shut at this time."] if shut else []
        if absent := [c for c in wishes.categories if not matcher.in_categories([c], venues).any()]:
            notes.append(f"No venue here is in the category {_listed(absent)}.")
        if wishes.price and not self.world.knows("price"):
            notes.append("The prices of these venues are not known.")
        if (texts or wishes.dislikes) and not self.world.shared(embedder_of):
            notes.append(model_note(self.world))
        return notes

    def rankings(
        self,
        visit: Visit,
        count: int = 10,
        candidates: Sequence[str] | None = None,
        *,
        systems: Sequence[str] = (),
        query_id: str = "visit",
    ) -> dict[str, list[str]]:
        """Each system's best venue ids by score alone, from the generators' candidates or these.

        The `query_id` seeds ties and random orders, as it does in an experiment.
        """
        rankers = {name: self._ranker(name) for name in systems or self.rankers}
        audience, ids = self._audience(visit, query_id), self.world.venue_ids
        if candidates is None:
            self.cities.check(visit)
            venues = self._candidates(audience, count)
        elif unknown := [venue for venue in candidates if venue not in ids]:
            raise InputError(f"the candidate '{unknown[0]}' is not a venue of {self.dataset.name}")
        else:
            venues = np.unique(ids.get_indexer(candidates))
        if (table := self._features(audience, rankers.values(), venues)) is None:
            return {name: [] for name in rankers}
        best = {n: ranked_rows(table, r.score(table), self.seed, count) for n, r in rankers.items()}
        return {name: table.doc_ids[table.doc[rows]].tolist() for name, rows in best.items()}

    def _ranker(self, system: str | None) -> Ranker:
        return choose(self.rankers, system or next(iter(self.rankers)), "system")

    def _audience(self, visit: Visit, query_id: str = "visit") -> Audience:
        """A thread keeps its latest, since `notes` is asked about the visit that `suggest` was."""
        if getattr(self._latest, "asked", None) != (visit, query_id):
            asked = visit.as_dataset(self.dataset, self.world.venue_ids, query_id)
            self._latest.audience = Audience(self.world, asked)
            self._latest.asked = visit.model_copy(deep=True), query_id
        audience: Audience = self._latest.audience
        return audience

    def _candidates(self, audience: Audience, count: int) -> Ints:
        """The generators' venues. A query has each one embedded, so it keeps just the likeliest."""
        venues, (wishes,) = self._finder.lists(audience).of(0), audience.shared(wishes_of)
        if not wishes.query:
            return venues
        matcher = self.world.shared(Matcher)
        if wishes.categories:
            venues = venues[matcher.in_categories(wishes.categories, venues)]
        for meaning in matcher.meanings(wishes.dislikes):
            venues = venues[~matcher.ruled_out(meaning, venues)]
        km = np.nan_to_num(arc_km(self.world.places[venues], audience.places[0]))
        words = matcher.texts.index.scores(key_terms(wishes.query), venues)
        weights = WISH_WEIGHTS["query_meaning"], WISH_WEIGHTS["query_bm25"]
        likely = np.dot(weights, [matcher.best([wishes.query], venues), words]) - np.log1p(km)
        kept = np.argsort(-likely, kind="stable")[: max(_EMBEDDED_FOR_A_QUERY, 2 * count)]
        return np.sort(venues[kept])

    def _features(
        self, audience: Audience, rankers: Collection[Ranker], venues: Ints
    ) -> FeatureTable | None:
        if not len(venues):
            return None
        wanted = {"distance_km", *(name for ranker in rankers for name in ranker.features)}
        return self.extractor.only(wanted).prepare(audience)(np.zeros(len(venues), int), venues)

    def _wish_reasons(
        self,
        audience: Audience,
        ranker: Ranker,
        venues: Ints,
        served: Sequence[Meaning | None],
        evidence: Sequence[Evidence],
    ) -> list[list[str]]:
        """For each venue, the query and the like or example that it answers."""
        matcher, (wishes,) = self.world.shared(Matcher), audience.shared(wishes_of)
        shares = shared_wishes(audience, 0) if is_personal(ranker) else {}
        asked = matcher.meanings([*filter(None, [wishes.query])])
        likes = matcher.meanings([text for text, example in shares.items() if example is None])
        matches = np.array([matcher.match(like, venues) for like in likes])
        found = []
        for at, (venue, share, facts) in enumerate(zip(venues, served, evidence, strict=True)):
            like = [share] if share in likes else [likes[matches[:, at].argmax()]] if likes else []
            whys = [wish_reason(matcher, wish, venue) for wish in [*asked, *like] if wish]
            example = facts.resemblance if share and shares.get(share.text) is not None else None
            found.append([*filter(None, [example, *whys])])
        return found

    def _evidence(self, audience: Audience, table: FeatureTable, rows: Ints) -> list[Evidence]:
        venues, values = table.doc[rows], table.values[rows]
        ordered, known = np.sort(table.values.T), (~np.isnan(table.values)).sum(axis=0)[:, None]
        above = values - np.take_along_axis(ordered, (known - [1, 0]) // 2, 1).mean(axis=1)
        days, hour = self._forecasts(audience, venues)
        alike = resemblances(audience, np.zeros_like(venues), venues)
        return [
            Evidence(
                dict(zip(table.names, values[at].tolist(), strict=True)),
                dict(zip(table.names, above[at].tolist(), strict=True)),
                dict(zip(_SHOWN, self._shown[venue], strict=True)),
                None if days is None else days[at].tolist(),
                hour,
                alike[at],
            )
            for at, venue in enumerate(venues)
        ]

    def _forecasts(self, audience: Audience, venues: Ints) -> tuple[Floats | None, int | None]:
        """Each venue's expected visitors through the day of the hour ranked for, and that hour."""
        time = audience.local_times.iloc[0]
        if pd.isna(time) or PopularityFeatures.name not in self.extractor.makers:
            return None, None
        group = self.extractor.component(PopularityFeatures.name)
        if not (
            isinstance(group, PopularityFeatures) and (forecast := group.forecasts(audience)[0])
        ):
            return None, None
        time += pd.Timedelta(hours=self.world.settings.features.forecast.look_ahead_hours)
        return forecast.days(venues, time), time.hour

    @cached_property
    def _shown(self) -> np.ndarray:
        shown = self.world.venues[_SHOWN]
        return np.asarray(shown.astype(object).where(shown.notna(), None))

    @cached_property
    def _chains(self) -> Bools:
        names = pd.factorize(self.world.venues["name"])[0] + 1
        return np.asarray((np.bincount(names)[names] >= _CHAIN) & (names > 0))

    @cached_property
    def _hours(self) -> np.ndarray:
        return np.asarray(self.world.venues["opening_hours"].to_numpy(object, na_value=None))


@lru_cache(maxsize=1 << 16)
def _is_readable(hours: str | None) -> bool:
    return opening(hours, datetime(2024, 5, 3, 12)).state != "unknown"


def _hours_shown(hours: str | None, time: pd.Timestamp, venue: Mapping[str, Any]) -> str | None:
    """That day's hours; or for a visit at no particular time, the week's as they are written."""
    if hours is None or pd.isna(time):
        return hours
    return opening(
        hours, time, None if venue["lat"] is None else (venue["lat"], venue["lon"])
    ).hours


def _contributions(ranker: Ranker, table: FeatureTable, rows: Ints) -> list[dict[str, float]]:
    # SHAP values are slow, so a spread of the candidates stands for them all.
    sample = np.r_[rows, np.arange(0, len(table), 1 + len(table) // 40)]
    try:
        parts = ranker.contributions(table.take(sample))
    except InputError:  # a user's own estimator has none
        return [{} for _ in rows]
    lifts = parts[: len(rows)] - parts[len(rows) :].mean(axis=0)
    return [dict(zip(ranker.features, lift, strict=True)) for lift in lifts.tolist()]


def _listed(texts: Sequence[str]) -> str:
    more = len(texts) - _LIKES_NAMED
    return " or ".join([*map(quoted, texts[:_LIKES_NAMED]), *[f"{more:,} more"] * (more > 0)])


def _known(value: Any) -> Any:
    return None if pd.isna(value) else value
