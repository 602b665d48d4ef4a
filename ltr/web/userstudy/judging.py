"""The user study of Deveaud et al. (section 5): people judge a pool of all systems' best venues."""

import math
from collections.abc import Sequence
from datetime import datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
from pydantic import BaseModel, Field, field_validator

from ltr.core.cache import fingerprint
from ltr.core.errors import InputError
from ltr.core.files import StrPath
from ltr.core.geo import distance_km
from ltr.core.jsonfiles import read_json
from ltr.core.settings import Settings
from ltr.core.tables.results import ResultSheet
from ltr.data.dataset import Dataset
from ltr.experiments.study import Study
from ltr.model.files import load_model
from ltr.model.model import Model
from ltr.preferences.intent import Reader
from ltr.suggest.directory import VenueCard, VenueDirectory
from ltr.suggest.suggester import Suggester
from ltr.suggest.suggesting import open_suggester
from ltr.suggest.visit import Likes, Ratings, Text, Visit, people_of
from ltr.web.userstudy.participation import participation
from ltr.web.userstudy.pooling import POOL_DEPTH, Knowledge, evident_depth, shuffled_pool
from ltr.web.userstudy.store import (
    JudgmentStore,
    OutdatedError,
    Participant,
    Pool,
    PoolDesign,
    Record,
)

MAX_DEPTH = 100


class Profile(Settings):
    """A participant's taste: at least one like or rating. It holds for all of their requests."""

    likes: Likes = ()
    """Titles of things that the person likes."""
    ratings: Ratings = Field({})
    """Ratings of venues by id, from 0 to 4."""


class Situation(Settings):
    """Where and when a participant imagines being."""

    lat: float | None = Field(None, ge=-90, le=90)
    lon: float | None = Field(None, ge=-180, le=180)
    city: Text | None = None
    """Used where there are no coordinates."""
    time: datetime
    """The venues' local time, unless it has an offset."""
    knowledge: Knowledge
    """How well the participant knows the city."""

    @field_validator("time")
    @classmethod
    def _exportable(cls, time: datetime) -> datetime:
        # Well inside the years that tables take: one stray request must not block the export.
        if not 1950 <= time.year <= 2150:
            raise ValueError(f"the year {time.year} is not between 1950 and 2150")
        return time


class Progress(BaseModel, use_attribute_docstrings=True):
    """How far a request's pool is judged. Nothing here tells which system chose a venue."""

    query_id: str
    situation: Situation
    size: int
    judged: int
    position: int | None
    """Of the venue to judge next, counted from 1. Null once all are judged."""
    venue: VenueCard | None
    distance_km: float | None
    last: int | None
    """The position of the latest judgment, which is the one to undo."""
    comment: str
    revision: str
    """Send it with the next change, which is then refused if another has come between."""


class Standing(BaseModel):
    """A participant, their profile and their latest request."""

    user_id: str
    likes: list[str]
    ratings: dict[str, float]
    request: Progress | None


class NewPool(NamedTuple):
    """A pool that is not yet stored. Its venues are in the order in which to show them."""

    query_id: str
    user_id: str
    context: Record
    rankings: dict[str, list[str]]
    venues: list[Record]


def open_store(dataset: Dataset, path: StrPath | None = None) -> JudgmentStore:
    """A dataset's judgments, by default `<name>-judgments.sqlite` in the working folder."""
    store = JudgmentStore(Path(path or f"{dataset.name}-judgments.sqlite"))
    judged = pd.Series([venue["venue_id"] for venue in store.venues()], dtype=str)
    if judged.isin(dataset.venues["venue_id"]).mean() < 0.5:
        raise InputError(
            f"holds judgments of venues that {dataset.name} lacks; name the source on which they "
            "were made, or another file with --store",
            store.path,
        )
    return store


def open_user_study(
    source: Study,
    store: JudgmentStore,
    systems: Sequence[str] = (),
    model: Model | StrPath | None = None,
    depth: int | None = None,
    reader: Reader | str | None = None,
) -> "UserStudy":
    """Begin a user study, or carry on with the systems and depth of the store's.

    Systems may be added later, but not dropped or replaced: each would then have missed some
    pools, and none of them could be scored. Nor may the depth change, since scores of shallow
    and deep pools cannot be averaged.
    """
    if not source.loaded.venues["name"].notna().any():
        raise InputError(f"{source.name} has no named venues to show; see `ltr candidates`")
    begun, trained = store.design(), None if model is None else load_model(model)
    depth = _depth(store, begun, depth)
    digest, older = _digests(trained) if trained else (None, None)
    if "model" in begun.systems and not (digest and begun.model in (None, digest, older)):
        flag = f"--model {begun.model_file or 'FILE'}"
        raise _other_study(store, "another model" if trained else "a model", flag)
    judged = [name for name in begun.systems if name != "model"]
    suggester = open_suggester(
        source, systems or judged, model=trained, every_system=True, reader=reader
    )
    if dropped := [name for name in judged if name not in suggester.models]:
        raise _other_study(store, ", ".join(dropped), f"--system {','.join(judged)}")
    file = str(trained.file.resolve()) if trained and trained.file else None
    return UserStudy(suggester, store, PoolDesign([*suggester.models], depth, digest, file))


def _depth(store: JudgmentStore, begun: PoolDesign, asked: int | None) -> int:
    """The study's depth. Format 1 does not state it, but its pools mostly show it."""
    if asked is not None and not 1 <= asked <= MAX_DEPTH:
        raise InputError(f"the depth of a pool must be from 1 to {MAX_DEPTH}, not {asked}")
    depth = begun.depth or max(
        (evident_depth(pool.rankings) or 0 for pool in store.everything()[1]), default=0
    )
    if depth and asked not in (None, depth):
        raise _other_study(store, f"each system's best {depth}, not {asked}", f"--depth {depth}")
    return depth or asked or POOL_DEPTH


def _digests(model: Model) -> tuple[str, str]:
    """A hash of the whole model, and the one that ltr 0.2 stored, which is of its ranker alone.

    Both are of the model as its file has it, so that they stay the same in later releases.
    """
    with TemporaryDirectory() as scratch:
        if (path := model.file) is None:
            model.save(path := Path(scratch, "model.json"))
        content = read_json(path)
    return fingerprint(content | {"written_by": None}), fingerprint(content["ranker"])


def _other_study(store: JudgmentStore, judged: str, flag: str) -> InputError:
    remedy = f"carry on with {flag}, or begin a new study with --store FILE"
    return InputError(f"holds a study in which people judge {judged}; {remedy}", store.path)


class UserStudy:
    """Makes pools with a suggester's systems, and keeps them in a store.

    A change that names a `revision` is refused if that is not of the participant's latest pool.
    """

    def __init__(self, suggester: Suggester, store: JudgmentStore, design: PoolDesign) -> None:
        self.suggester, self.store, self.design = suggester, store, design
        self.directory = VenueDirectory(suggester.dataset)
        self._prefix = _unused_prefix(suggester.dataset)

    def join(self, profile: Profile) -> str:
        """A new participant's key."""
        return self.store.join(profile.likes, profile.ratings, self._rated(profile), self._prefix)

    def correct(self, person: Participant, profile: Profile) -> None:
        """Replace a profile, which is possible until the first pool is made from it."""
        self.store.correct(person.user_id, profile.likes, profile.ratings, self._rated(profile))

    def draw_pool(self, person: Participant, situation: Situation, query_id: str) -> NewPool:
        """Pool the systems' best venues for a request. It is slow, and needs no store."""
        known = self.suggester.world.venue_ids
        visit = Visit(
            **situation.model_dump(exclude={"knowledge"}),
            user_id=person.user_id,
            likes=person.likes,
            ratings={venue: rating for venue, rating in person.ratings.items() if venue in known},
        )
        visit = visit.but(city=(city := self.suggester.cities.city_of(visit)))
        rankings = self.suggester.rankings(
            visit, self.design.depth or POOL_DEPTH, query_id=query_id
        )
        if not (pool := shuffled_pool(rankings, query_id, self.suggester.seed)):
            raise InputError("no open venue is in reach; choose another place or time")
        time = visit.local_time(self.suggester.dataset)
        local = situation.but(time=time and time.replace(tzinfo=None))
        context = local.model_dump(mode="json") | {"city": city}
        return NewPool(query_id, person.user_id, context, rankings, self.directory.records(pool))

    def begin(self, pool: NewPool, revision: str | None = None) -> Progress:
        """Keep a pool as its participant's latest. A repeated call gets the pool of the first."""
        try:
            self.store.add_pool(*pool, self.design, revision)
        except OutdatedError:
            latest = self.store.pool(pool.user_id)
            if not latest or latest.grades or latest.context != pool.context:
                raise
            return self._progress(latest)
        return self.progress(pool.user_id, pool.query_id)

    def judge(
        self,
        person: Participant,
        query_id: str,
        position: int,
        grade: int | None,
        revision: str | None,
    ) -> Progress:
        """Save a grade, or with None take it back."""
        return self._progress(self.store.judge(person.user_id, query_id, position, grade, revision))

    def comment(
        self, person: Participant, query_id: str, text: str, replaces: Sequence[str]
    ) -> Progress:
        self.store.comment(person.user_id, query_id, text, replaces)
        return self.progress(person.user_id, query_id)

    def participation(self) -> ResultSheet:
        """Of the pools that are finished."""
        return participation(*self.store.finished())

    def progress(self, user_id: str, query_id: str) -> Progress:
        pool = self.store.pool(user_id, query_id)
        assert pool is not None
        return self._progress(pool)

    def standing(self, person: Participant) -> Standing:
        """Where a participant left off."""
        pool = self.store.pool(person.user_id)
        return Standing(**vars(person), request=self._progress(pool) if pool else None)

    def _rated(self, profile: Profile) -> list[Record]:
        if not (profile.likes or profile.ratings):
            raise InputError("name something that you like, or rate an example")
        world = self.suggester.world
        Visit(ratings=profile.ratings).as_dataset(world.dataset, world.venue_ids)
        return self.directory.records([*profile.ratings])

    def _progress(self, pool: Pool) -> Progress:
        position = next((at for at, j in enumerate(pool.judgments, 1) if j.grade is None), None)
        situation, venue, km = Situation(**pool.context), None, math.nan
        if position:
            venue = VenueCard.of(*self.store.venues(pool.judgments[position - 1].venue_id))
            ends = (situation.lat, situation.lon, venue.lat, venue.lon)
            km = float(distance_km(*(math.nan if end is None else end for end in ends)))
        return Progress(
            query_id=pool.query_id,
            situation=situation,
            size=len(pool.judgments),
            judged=len(pool.grades),
            position=position,
            venue=venue,
            distance_km=None if math.isnan(km) else km,
            last=pool.last,
            comment=pool.comment,
            revision=pool.revision,
        )


def _unused_prefix(source: Dataset) -> str:
    """The source may be an earlier study's export, whose participants are other people."""
    taken = {person.partition("-")[0] for person in people_of(source).unique()}
    prefixes = ("judge" if n == 1 else f"judge{n}" for n in count(1))
    return next(prefix for prefix in prefixes if prefix not in taken)
