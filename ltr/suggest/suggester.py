"""Suggestions for one visit at a time, from a collection whose indexes and models stay warm."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ltr.candidates.reach import Reach
from ltr.components.plugins import blamed, label_of
from ltr.components.world import Audience, World
from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError, choose
from ltr.data.contracts import CONTEXT_COLUMNS
from ltr.data.sources.hours import opening
from ltr.features.consensus import Consensus
from ltr.features.extraction import Extractor
from ltr.features.interests import InterestsFeatures
from ltr.features.popularity import PopularityFeatures
from ltr.features.registry import group_features
from ltr.features.table import FeatureTable
from ltr.model.finishing import is_personal
from ltr.model.model import Model
from ltr.model.open_chance import PROBABLY_SHUT, open_chances
from ltr.preferences.fit import fit_of
from ltr.preferences.intent import Intent, Reader
from ltr.preferences.matching import embedder_of
from ltr.preferences.reading import read_request
from ltr.preferences.targets import Target, like_targets
from ltr.preferences.venue_texts import VenueTexts
from ltr.preferences.wishes import WISH_WEIGHTS, shared_wishes
from ltr.rankers.ranker import Ranker, ranked_rows
from ltr.suggest.cities import Cities
from ltr.suggest.notes import nothing_in_reach, request_notes, why_short
from ltr.suggest.reasons import Evidence, reasons, request_reasons, target_reason
from ltr.suggest.resemblance import resemblances
from ltr.suggest.suggestion import Suggestion
from ltr.suggest.visit import Visit, check_person, people_of

_WARMED_VENUES, _EMBEDDED_VENUES = 250_000, 50_000
_WARMED_AT_ONCE = 50_000
_COUNT = 10
_SHOWN = ["venue_id", "name", "categories", "url", "lat", "lon", "rating", "review_count"]
_SHOWN += ["address", "english_name"]


class Suggester:
    """Answers visits with any of several models. The first is the default.

    Each model comes with its world, which holds its indexes. Threads may share a Suggester, and do
    not wait for each other.
    """

    def __init__(
        self, models: Mapping[str, tuple[Model, World]], reader: Reader | None = None
    ) -> None:
        self._reader = reader
        self.models = {name: model for name, (model, _) in models.items()}
        self._worlds = {name: world for name, (_, world) in models.items()}
        model, self.world = next(iter(models.values()))
        self.dataset, self.seed = self.world.dataset, model.seed
        self.cities, self._latest = Cities(self.dataset), threading.local()
        self._groups = {
            name: group_features(model.ranker.features, model.features.plugins)
            for name, model in self.models.items()
        }
        # Made now: pandas does not guard the first look-up in an index against other threads.
        for world in self._worlds.values():
            world.venue_ids.get_indexer([""])

    @property
    def groups(self) -> list[str]:
        """The feature groups that the venues allow."""
        return [*self.models[self._name(None)].extractor(self.world).makers]

    def warm_up(self) -> None:
        """Do now the work on the venues that the first visits would otherwise wait for."""
        rows = np.arange(len(self.world.venues) if len(self.world.venues) <= _WARMED_VENUES else 0)
        few = rows if len(rows) <= _EMBEDDED_VENUES else rows[:0]
        city, ratings = self.cities.largest[0], {self.world.venue_ids[0]: 4.0}
        visit = Visit(
            lat=city.lat, lon=city.lon, city=city.name, likes=("museum",), ratings=ratings
        )
        for name, world in self._worlds.items():
            groups = self._extractor(name).groups
            if isinstance(interests := groups.get("interests"), InterestsFeatures):
                is_slow = interests.model.settings.retrieval in ("dense", "pyterrier")
                interests.venues[few if is_slow else rows]
            if "embeddings" in groups and (embed := world.shared(embedder_of)):
                embed(world.shared(VenueTexts).summaries(few))
            if len(world.crowd):
                for part in np.array_split(rows, 1 + len(rows) // _WARMED_AT_ONCE):
                    world.shared(Consensus).prior[part]
            self.suggest(visit, system=name)
        # A user's own reader may cost money, and is not called.
        intent = read_request("a cafe, no pizza, at noon", self.world.settings.embeddings)
        self.suggest(visit.but(intent=intent))

    def suggest(
        self, visit: Visit, count: int = _COUNT, system: str | None = None
    ) -> list[Suggestion]:
        """The best venues for a visit, with their reasons. Empty if none is open within reach."""
        name = self._name(system)
        model, audience = self.models[name], self._audience(name, visit)
        self.cities.check(visit)
        if visit.user_id and visit.user_id not in self._people:
            check_person(visit.user_id, self.dataset)
        table = self._features([name], audience, model.find_candidates(audience).of(0))
        self._latest.lengths[name, count] = 0
        if table is None:
            return []
        scores = model.ranker.score(table)
        with_variety = replace(model, variety=model.variety is not False)  # unset, it is on here
        lists = with_variety.finish(audience, table, scores, count)
        rows = ranked_rows(table, np.where(lists.shown, lists.scores, np.nan), model.seed, count)
        self._latest.lengths[name, count] = len(rows)
        if not len(rows):
            return []
        parts = _contributions(model.ranker, table, rows)
        evidence = self._evidence(model, audience, table, rows)
        answered = [lists.answers.get(row) for row in rows]
        wished = _wish_reasons(audience, model.ranker, table.doc[rows], answered, evidence)
        chances = open_chances(audience, 0, table.doc[rows])
        groups = self._groups[name].items() if parts[0] else ()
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
                open_chance=None if chances is None else round(float(chances[rank]), 2),
                probably_shut=chances is not None and bool(chances[rank] < PROBABLY_SHUT),
            )
            for rank, (row, facts, part, why) in enumerate(
                zip(rows, evidence, parts, wished, strict=True)
            )
        ]

    def read(self, visit: Visit) -> Intent:
        """What a visit is understood to ask for: its `intent`, or else the reading of its `query`.

        To mend a wrong reading, give a changed copy back as the visit's `intent`.
        """
        if visit.intent is not None or not (visit.query or "").strip():
            return visit.intent or Intent()
        if getattr(self._latest, "query", None) != visit.query:
            self._latest.intent, self._latest.query = self._read(visit.query or ""), visit.query
        intent: Intent = self._latest.intent
        return intent

    def notes(self, visit: Visit, system: str | None = None, count: int = _COUNT) -> list[str]:
        """What the visitor should know: what came to nothing, and why a list is short.

        `system` and `count` are as for `suggest`.
        """
        name = self._name(system)
        model, audience = self.models[name], self._audience(name, visit)
        used = {g for g, own in self._groups[name].items() if model.ranker.used() & {*own}}
        unread = [c for c in CONTEXT_COLUMNS if getattr(visit, c) and "context" not in used]
        if visit.likes and not (is_personal(model.ranker) or "interests" in used):
            unread.append("likes")
        listed = " or ".join(unread).replace("_", " ")
        notes = [f"{name} takes no account of the {listed}."] if unread else []
        reach = audience.shared(Reach, model.candidates)
        if not len(reach.venues(0)):
            km = model.candidates.reach_km
            return [*notes, nothing_in_reach(audience.world, visit.lat, visit.lon, km)]
        if visit.time and (time := audience.local_times.iloc[0]) != visit.wall_time(self.dataset):
            notes.append(f"The list is for {time:%A} at {time:%H:%M}, as the request says.")
        notes += request_notes(audience, reach, is_personal(model.ranker))
        if (found := self._latest.lengths.get((name, count))) is None:
            found = len(self.suggest(visit, count, name))
        if found < count:
            notes.append(why_short(audience, reach, found))
        return notes

    def method_notes(self, system: str | None = None) -> list[str]:
        """What a reader must know about the features that a system uses."""
        name = self._name(system)
        used = self.models[name].ranker.used() - set(WISH_WEIGHTS)  # `notes` covers those
        groups = self._extractor(name).only(used).groups.values()
        return [note for group in groups if (note := group.note())]

    def rankings(
        self,
        visit: Visit,
        count: int = 10,
        candidates: Sequence[str] | None = None,
        *,
        systems: Sequence[str] = (),
        query_id: str = "visit",
    ) -> dict[str, list[str]]:
        """Each system's best venue ids as in its run, from its own candidates or from these.

        So they are varied only if `variety` is set. The `query_id` seeds ties and random orders,
        as it does in an experiment.
        """
        ids = self.world.venue_ids
        found: dict[str, list[str]] = {self._name(name): [] for name in systems or self.models}
        if candidates is None:
            self.cities.check(visit)
        elif unknown := [venue for venue in candidates if venue not in ids]:
            raise InputError(f"the candidate '{unknown[0]}' is not a venue of {self.dataset.name}")
        for names in self._sharing(found):
            audience = self._audience(names[0], visit, query_id)
            if candidates is None:
                venues = self.models[names[0]].find_candidates(audience).of(0)
            else:
                venues = np.unique(ids.get_indexer(candidates))
            if (table := self._features(names, audience, venues)) is None:
                continue
            for name in names:
                model = self.models[name]
                lists = model.finish(audience, table, model.ranker.score(table))
                rows = ranked_rows(table, lists.scores, model.seed, count)
                found[name] = ids[table.doc[rows]].tolist()
        return found

    def _sharing(self, names: Iterable[str]) -> Iterable[list[str]]:
        """The systems in sets with the same generators and feature groups, whose work is one."""
        sets: dict[tuple[object, ...], list[str]] = {}
        for name in names:
            model = self.models[name]
            parts = model.candidates, model.features, model.learned, model.own, model.recommender
            sets.setdefault(tuple(map(id, (self._worlds[name], *parts))), []).append(name)
        return sets.values()

    def _name(self, system: str | None) -> str:
        choose(self.models, name := system or next(iter(self.models)), "system")
        return name

    def _audience(self, name: str, visit: Visit, query_id: str = "visit") -> Audience:
        """The visit as a request. A thread keeps its latest, as it is often asked about again."""
        world = self._worlds[name]
        if getattr(self._latest, "asked", None) != (visit, query_id, world):
            read = visit.with_intent(self.read(visit), world.dataset)
            request = read.as_dataset(world.dataset, world.venue_ids, query_id)
            self._latest.audience, self._latest.lengths = Audience(world, request), {}
            self._latest.asked = visit.model_copy(deep=True), query_id, world
        audience: Audience = self._latest.audience
        return audience

    def _extractor(self, name: str, *sharing: str) -> Extractor:
        """The groups that these models' rankers read, and the distance, which is shown."""
        read = {f for each in (name, *sharing) for f in self.models[each].ranker.features}
        return self.models[name].extractor(self._worlds[name]).only({"distance_km", *read})

    def _features(self, names: list[str], audience: Audience, venues: Ints) -> FeatureTable | None:
        if not len(venues):
            return None
        return self._extractor(*names).prepare(audience)(
            np.zeros(len(venues), int), venues.astype(int)
        )

    def _read(self, query: str) -> Intent:
        if self._reader is None:
            return read_request(query, self.world.settings.embeddings)
        with blamed(label := label_of(self._reader)):
            found: object = self._reader(query)
            intent = Intent(**found) if isinstance(found, dict) else found
        if not isinstance(intent, Intent):
            raise InputError(f"the reader {label} must give an Intent, or a dict of its fields")
        return intent

    def _evidence(
        self, model: Model, audience: Audience, table: FeatureTable, rows: Ints
    ) -> list[Evidence]:
        venues, values = table.doc[rows], table.values[rows]
        ordered, known = np.sort(table.values.T), (~np.isnan(table.values)).sum(axis=0)[:, None]
        above = values - np.take_along_axis(ordered, (known - [1, 0]) // 2, 1).mean(axis=1)
        days, hour = _forecasts(model, audience, venues)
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

    @cached_property
    def _shown(self) -> np.ndarray:
        shown = self.world.venues.reindex(columns=_SHOWN)
        shown = shown.astype({"address": "string", "english_name": "string"})
        return np.asarray(shown.astype(object).where(shown.notna(), None))

    @cached_property
    def _hours(self) -> np.ndarray:
        return np.asarray(self.world.venues["opening_hours"].to_numpy(object, na_value=None))

    @cached_property
    def _people(self) -> set[str]:
        return set(people_of(self.dataset).unique())


def _wish_reasons(
    audience: Audience,
    ranker: Ranker,
    venues: Ints,
    answered: Sequence[Target | None],
    evidence: Sequence[Evidence],
) -> list[list[str]]:
    """For each venue, the parts of the request and the like or the example that it answers."""
    world, shares = audience.world, shared_wishes(audience, 0) if is_personal(ranker) else {}
    texts = [text for text, example in shares.items() if example is None]
    likes = like_targets(world, texts)
    grades, found = np.array([like.grades(world, venues) for like in likes]), []
    for at, (venue, share, facts) in enumerate(zip(venues, answered, evidence, strict=True)):
        is_like_an_example = share and shares.get(share.text) is not None
        own = [facts.resemblance] if is_like_an_example else []
        own += request_reasons(fit_of(audience, 0), venue)
        if likes:
            like = share if share and share.text in texts else likes[grades[:, at].argmin()]
            own.append(target_reason(world, like, venue) or "")
        found.append([*filter(None, own)])
    return found


def _forecasts(model: Model, audience: Audience, venues: Ints) -> tuple[Floats | None, int | None]:
    """Each venue's expected visitors through the day of the hour ranked for, and that hour."""
    time, extractor = audience.local_times.iloc[0], model.extractor(audience.world)
    if pd.isna(time) or PopularityFeatures.name not in extractor.makers:
        return None, None
    group = extractor.component(PopularityFeatures.name)
    if not (isinstance(group, PopularityFeatures) and (forecast := group.forecasts(audience)[0])):
        return None, None
    time += pd.Timedelta(hours=model.features.forecast.look_ahead_hours)
    return forecast.days(venues, time), time.hour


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


def _known(value: Any) -> Any:
    return None if pd.isna(value) else value
