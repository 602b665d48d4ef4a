"""A model in its world, with its indexes made, which ranks one request by the model's own steps."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd
from typing_extensions import TypedDict

from ltr.components.world import Audience, World
from ltr.core.arrays import Ints
from ltr.core.errors import InputError
from ltr.core.ordering import distinct_scores
from ltr.core.tables.schema import VENUES
from ltr.experiments.applying import ready_model, requests_to_rank
from ltr.experiments.study import Study
from ltr.features.table import FeatureTable
from ltr.model.model import Model
from ltr.rankers.ranker import ranked_rows
from ltr.serving.brought import BroughtFeatures
from ltr.serving.calls import Call, Candidates, read_call
from ltr.serving.columns import Columns
from ltr.serving.tables import OneRequest, Row, read_rows, with_venues
from ltr.suggest.visit import GUEST

_TRIAL_VENUES = 20
_SHORT_LIST = 500


class Ranked(TypedDict):
    """A venue and its score, which is that of `ltr rank`."""

    venue_id: str
    score: float


class Reply(TypedDict):
    """The `ranking`, best first, and the version of the `model` that made it.

    Each candidate that was sent is in the ranking, is `unknown` (the tables lack it, and it brought
    no columns of a venue) or is `excluded` (the model would not suggest it).
    """

    ranking: list[Ranked]
    unknown: list[str]
    excluded: list[str]
    notes: list[str]
    model: str


class WarmModel:
    """One version of a model with one version of its tables. Threads may share it."""

    def __init__(self, model: Model, world: World, depth: int, version: str) -> None:
        self.model, self.world, self.version, self._depth = model, world, version, depth
        self._extractor = model.extractor(world).only(model.ranker.features)
        self.columns = Columns(model, self._extractor)
        self._brought = BroughtFeatures(self._extractor, self.columns)
        self._finds = bool(model.finder(world).makers)
        self._rows = {venue: row for row, venue in enumerate(world.venue_ids.tolist())}
        self._used = model.ranker.used()
        self._extended: tuple[pd.DataFrame, World] | None = None

    @classmethod
    def open(cls, study: Study, saved: Model, version: str) -> Self:
        """With all of a study's tables or, if it names a protocol, with what that lets it see."""
        if study.protocol.named:
            model, audience = requests_to_rank(study, saved)
            world = audience.world
        else:
            model, world = ready_model(study, saved, study.loaded, study.loaded.features is None)
        return cls(model, world, study.settings.depth, version)

    def example(self, count: int) -> tuple[Row, list[Row]]:
        """A request and so many candidates that the model accepts, with blank values.

        They are not null, since FastAPI drops nulls from the API's description.
        """
        venues, columns = self.world.venues[:count], self.columns
        request: dict[str, object] = dict.fromkeys(columns.needed_of_request, "")
        for place in venues[["lat", "lon"]].dropna()[:1].to_dict("records"):
            request |= place if columns.reads_world else {}
        blank = dict.fromkeys(columns.needed_of_candidates, "")
        return request, [{"venue_id": venue} | blank for venue in venues["venue_id"]]

    def try_out(self) -> None:
        """Rank an example, which makes the indexes and shows whether the model works."""
        request, candidates = self.example(_TRIAL_VENUES)
        self.rank(request, candidates)
        if self._finds and not self.columns.needed_of_candidates:
            self.rank(request)

    def names_a_person(self, request: Row) -> bool:
        """Whether a request asks as one of the people whom the tables or the model may know."""
        name = self.columns.person_in([*request]) if isinstance(request, dict) else None
        return name is not None and request[name] is not None

    def is_quick(self, candidates: object) -> bool:
        """Whether ranking these takes about a millisecond, and so is not worth another thread."""
        is_short = isinstance(candidates, list) and len(candidates) <= _SHORT_LIST
        return is_short and not self.columns.reads_world

    def rank(
        self, request: Row, candidates: Candidates | None = None, count: int | None = None
    ) -> Reply:
        """See `Service.rank`."""
        if count is not None and (type(count) is not int or count < 1):
            raise InputError(f"count must be a whole number from 1, not {count!r:.40}")
        call, model = read_call(request, candidates, self.columns), self.model
        reply = Reply(ranking=[], unknown=[], excluded=[], notes=call.notes, model=self.version)
        audience: Audience = OneRequest(self.world, call.request)
        if candidates is None:
            call, count = call._replace(ids=self._found(audience)), count or self._depth
        rows = [self._rows.get(venue, -1) for venue in call.ids]
        new = None
        if -1 in rows:
            call, reply["unknown"], new = self._without_unknown(call)
            rows = [self._rows.get(venue, -1) for venue in call.ids]
        if not rows:
            return reply
        table, audience = self._features(call, audience, np.array(rows), new)
        scores = model.finish(audience, table, model.ranker.score(table)).scores
        best = ranked_rows(table, scores, model.seed, count or len(table))
        ranked = zip(
            best.tolist(), distinct_scores(table.query[best], scores[best]).tolist(), strict=True
        )
        reply["ranking"] = [{"venue_id": call.ids[row], "score": score} for row, score in ranked]
        if candidates is not None and len(best) < len(rows):
            reply["excluded"] = [*compress(call.ids, np.isnan(scores).tolist())]
        call.notes.extend(self._on_request(table, call.request))
        return reply

    def _found(self, audience: Audience) -> list[str]:
        if not self._finds:
            raise InputError("this model cannot find candidates of its own; send `candidates`")
        found: list[str] = self.world.venue_ids[self.model.find_candidates(audience).of(0)].tolist()
        return found

    def _without_unknown(self, call: Call) -> tuple[Call, list[str], pd.DataFrame | None]:
        """The call less the venues of which nothing is known; those; and a table of the new ones.

        There is such a table only if the model's feature groups read the world.
        """
        columns, unknown, new = self.columns, [], []
        keys = {name: key for name, key in call.keys.items() if name in columns.of_venues}
        lacking: dict[str, str] = {}
        for venue, given in zip(call.ids, call.rows, strict=True):
            if venue in self._rows:
                continue
            row = {name: given[key] for name, key in keys.items() if key in given}
            if columns.of_venues and not row:
                unknown.append(venue)
                continue
            lacking = {n: venue for n in columns.expected_of_venues if n not in row} | lacking
            ours = {name: v for name, v in row.items() if name not in columns.named_by_log}
            new.append({"name": None, **ours, "venue_id": venue})
        call.notes.extend(f"New venues lack {name}, such as '{v}'." for name, v in lacking.items())
        table = None
        if new and columns.reads_world:
            table = read_rows(VENUES, new, [f"the candidate '{row['venue_id']}'" for row in new])
        return call.without(unknown), unknown, table

    def _features(
        self, call: Call, audience: Audience, rows: Ints, new: pd.DataFrame | None
    ) -> tuple[FeatureTable, Audience]:
        """The candidates' features. The `rows` of those that are new to the world are -1."""
        brought, extractor = self._brought.of(call, rows), self._extractor
        if new is not None:
            if not ((extended := self._extended) and extended[0].equals(new)):
                self._extended = extended = new, with_venues(self.world, new)
            world = extended[1]
            audience, rows = OneRequest(world, call.request), world.venue_ids.get_indexer(call.ids)
            extractor = self.model.extractor(world).only(self.model.ranker.features)
        extraction = extractor.prepare(audience, lambda pairs: brought)
        if rows.min() < 0:  # no group reads the world, so the list can stand for its venues
            extraction = replace(extraction, doc_ids=pd.Index(call.ids, object))
            rows = np.arange(len(rows))
        return extraction(np.zeros(len(rows), int), rows), audience

    def _on_request(self, table: FeatureTable, request: Row) -> Iterator[str]:
        """Notes on the built-in columns that the model relies on, and the request has left out."""
        used, lacks = self._used, "The request has no {}, which the model relies on.".format
        if "distance_km" in used and "lat" not in request:
            yield from [lacks("lat and lon")] * bool(np.isnan(table.column("distance_km")).all())
        if "popularity" in used and "time" not in request:
            yield lacks("time")
        if "person_click_rate" in used and request["user_id"] == GUEST:
            yield "The request has no user_id, so the person counts as a stranger."
        if (here := request.get("venue_id")) and here not in self._rows:
            yield f"The request's venue_id '{here}' is not known."
