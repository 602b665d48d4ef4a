"""A model in its world, with its indexes made, which ranks one request by the model's own steps."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, compress, islice
from typing import Self

import numpy as np
import pandas as pd
from typing_extensions import TypedDict

from ltr.components.world import Audience, World
from ltr.core.arrays import Ints
from ltr.core.errors import InputError
from ltr.core.ordering import distinct_scores
from ltr.core.tables.schema import FEATURES
from ltr.experiments.study import Study
from ltr.features.table import FeatureTable
from ltr.model.model import Model
from ltr.rankers.ranker import ranked_rows
from ltr.serving.calls import (
    MAX_CANDIDATES,
    MAX_TEXT,
    Candidates,
    Row,
    as_id,
    own_tables,
    read_rows,
    request_table,
    with_venues,
)
from ltr.serving.columns import Columns
from ltr.suggest.visit import GUEST

_TRIAL_VENUES = 20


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
        self.columns = Columns(model, world)
        self._extractor = model.extractor(world).only(model.ranker.features)
        self._rows = {venue: row for row, venue in enumerate(world.venue_ids.tolist())}
        self._used = model.ranker.used()
        self._extended: tuple[Mapping[str, Row], World] | None = None

    @classmethod
    def open(cls, study: Study, saved: Model, version: str) -> Self:
        """With all of a study's tables or, if it names a protocol, with what that lets it see."""
        if study.protocol.named:
            model, audience = study.to_rank(saved)
            world = audience.world
        else:
            model, world = study.model_for(study.loaded, saved, study.loaded.features is None)
        return cls(model, world, study.settings.depth, version)

    def try_out(self) -> None:
        """Rank a request of our own, which makes the indexes and shows whether the model works."""
        venues = self.world.venues[:_TRIAL_VENUES]
        place = next(iter(venues[["city", "lat", "lon"]].to_dict("records")), {})
        blank = dict.fromkeys(self.columns.ready_made)
        self.rank(place, [{"venue_id": venue} | blank for venue in venues["venue_id"]])
        if self.model.finder(self.world).makers and not blank:
            self.rank(place)

    def names_a_person(self, request: Row) -> bool:
        """Whether a request asks as one of the people whom the tables or the model may know."""
        names = self.columns.of_request(tuple(request)).names if isinstance(request, dict) else {}
        return "user_id" in names and request[names["user_id"]] is not None

    def rank(
        self, request: Row, candidates: Candidates | None = None, count: int | None = None
    ) -> Reply:
        """See `Service.rank`."""
        if count is not None and (type(count) is not int or count < 1):
            raise InputError(f"count must be a whole number from 1, not {count!r:.40}")
        reply = Reply(ranking=[], unknown=[], excluded=[], notes=[], model=self.version)
        asked = self._request(request, reply)
        if candidates is None:
            audience = self._audience(self.world, asked, {})
            venues, count = self._found(audience), count or self._depth
        else:
            given = self._candidates(candidates, reply)
            world, venues = self._located(given, reply)
            audience = self._audience(world, asked, given)
        if not len(venues):
            return reply
        model, extractor = self.model, self._extractor
        if audience.world is not self.world:
            extractor = model.extractor(audience.world).only(model.ranker.features)
        table = extractor.prepare(audience)(np.zeros(len(venues), int), venues)
        scores = model.finish(audience, table, model.ranker.score(table)).scores
        rows = ranked_rows(table, scores, model.seed, count or len(table))
        ids = table.doc_ids[table.doc].tolist()
        ranked = zip(
            rows.tolist(), distinct_scores(table.query[rows], scores[rows]).tolist(), strict=True
        )
        reply["ranking"] = [{"venue_id": ids[row], "score": score} for row, score in ranked]
        if candidates is not None:
            reply["excluded"] = [*compress(ids, np.isnan(scores).tolist())]
        reply["notes"] += self._on_blanks(table, asked)
        return reply

    def _request(self, request: Row, reply: Reply) -> dict[str, object]:
        """The request's values by our names, with a query and a person."""
        if not isinstance(request, Mapping):
            raise InputError("the request must be an object of columns and their values")
        header = self.columns.of_request(tuple(request))
        reply["notes"] += header.notes
        asked = {ours: request[theirs] for ours, theirs in header.names.items()}
        for name, value in asked.items():
            is_long = isinstance(value, str | list | dict) and len(str(value)) > MAX_TEXT
            if is_long and name != "barred":
                raise InputError(f"the request's {name} has over {MAX_TEXT:,} characters")
        for name, usual in (("query_id", "request"), ("user_id", GUEST)):
            is_blank = (value := asked.get(name)) is None or value != value or value == ""
            asked[name] = usual if is_blank else as_id(value, f"the request's {name}")
        if (here := asked.get("venue_id")) is not None and here == here:
            asked["venue_id"] = here = as_id(here, "the request's venue_id")
            if here not in self._rows:
                reply["notes"].append(f"The request's venue_id '{here}' is not known.")
        return asked

    def _candidates(self, candidates: Candidates, reply: Reply) -> dict[str, Row]:
        """Each candidate's values by our names, under its id."""
        if isinstance(candidates, pd.DataFrame):
            candidates = candidates.to_dict("records")
        if isinstance(candidates, str | Mapping) or not hasattr(candidates, "__iter__"):
            raise InputError("the candidates must be a list")
        listed = [*islice(candidates, MAX_CANDIDATES + 1)]
        if len(listed) > MAX_CANDIDATES:
            raise InputError(f"a request may have at most {MAX_CANDIDATES:,} candidates")
        rows = [row if isinstance(row, Mapping) else {"venue_id": row} for row in listed]
        if not rows:
            return {}
        header = self.columns.of_candidates(tuple(dict.fromkeys(chain.from_iterable(rows))))
        reply["notes"] += header.notes
        given: dict[str, Row] = {}
        for number, row in enumerate(rows, 1):
            ours = {name: row[key] for name, key in header.names.items() if key in row}
            venue = as_id(ours.pop("venue_id", None), f"the venue_id of candidate {number}")
            if given.setdefault(venue, ours) is not ours:
                raise InputError(f"the venue '{venue}' is among the candidates twice; drop one")
        return given

    def _located(self, given: dict[str, Row], reply: Reply) -> tuple[World, Ints]:
        """A world that has the candidates, and their rows there. The unknown ones are taken out."""
        new, columns = dict[str, Row](), self.columns.of_venues
        for venue in [venue for venue in given if venue not in self._rows]:
            row = {name: given[venue][name] for name in columns if name in given[venue]}
            if row or not columns:
                new[venue] = row
            else:
                reply["unknown"].append(venue)
                del given[venue]
        rows = np.sort(np.array([self._rows[v] for v in given if v not in new], int))
        if not new:
            return self.world, rows
        if not self.columns.reads_world:
            world = with_venues(self.world, new, self.world.listed.iloc[rows])
        elif (latest := self._extended) and latest[0] == new:
            world = latest[1]
        else:
            world = with_venues(self.world, new, self.world.listed)
            self._extended = new, world
        return world, np.sort(world.venue_ids.get_indexer([*given]))

    def _audience(self, world: World, asked: Row, given: Mapping[str, Row]) -> Audience:
        features = None
        if (names := self.columns.ready_made) and given:
            pair = {"query_id": asked["query_id"]}
            rows = [
                pair | {"doc_id": v} | {n: row.get(n) for n in names} for v, row in given.items()
            ]
            features = read_rows(FEATURES, rows, [f"the candidate '{venue}'" for venue in given])
        data = replace(
            world.dataset,
            requests=request_table(world, asked),
            candidates=None,
            features=features,
            **own_tables(self.world, str(asked["user_id"])),
        )
        return Audience(world, data)

    def _found(self, audience: Audience) -> Ints:
        if self.columns.ready_made or not self.model.finder(self.world).makers:
            raise InputError("this model cannot find candidates of its own; send `candidates`")
        return self.model.find_candidates(audience).of(0).astype(int)

    def _on_blanks(self, table: FeatureTable, asked: Row) -> list[str]:
        """A note on a column that was left out, if the features that need it count."""
        needs = {"lat and lon": ("lat", "distance_km"), "time": ("time", "popularity")}
        return [
            f"The request has no {columns}, which the model relies on."
            for columns, (column, feature) in needs.items()
            if column not in asked and feature in self._used
            if column == "time" or np.isnan(table.column(feature)).all()
        ]
