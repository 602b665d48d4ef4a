"""A Suggester for any source of venues, with the systems that its data allows."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import pandas as pd

from ltr.candidates.area import load_city
from ltr.core.errors import InputError
from ltr.core.files import StrPath, is_path
from ltr.core.settings import Setting
from ltr.data.dataset import Dataset
from ltr.data.sources.registry import is_source
from ltr.experiments.study import DatasetLike, Study, open_study
from ltr.model.model import Model, load_model
from ltr.rankers.systems import WISH_WEIGHTS
from ltr.suggest.suggester import Suggester
from ltr.suggest.suggestion import Suggestions
from ltr.suggest.visit import Visit, completed, place_of, titles_of

log = logging.getLogger(__name__)

NEAREST = 1000
UNTRAINED = ("blend", "full", "popularity", "interestingness", "nearby")


def open_city(
    source: DatasetLike, near: tuple[float, float] | None = None, **settings: Any
) -> Study:
    """`open_study`, which also takes a venue source such as an OpenStreetMap extract."""
    if is_path(source) and is_source(source):
        source = load_city(source, near=near, timezone=settings.pop("timezone", None))
    return open_study(source, **settings)


def open_suggester(
    source: DatasetLike,
    systems: Any = (),
    *,
    model: Model | StrPath | None = None,
    every_system: bool = False,
    **settings: Setting,
) -> Suggester:
    """Make a collection ready for visits, with a saved model, named systems, or both.

    With neither, the system is `blend`, or `profile-only` where venues have no coordinates. A
    system that learns is trained on the source's judgments. With none named, `every_system` adds
    the venue-centric paper's, as far as the data allows.
    """
    study = open_city(source, **settings)
    chosen = open_study(study, systems=systems)
    named = chosen.settings.systems
    trained = None if model is None else load_model(model)
    if study.settings.features.interests.retrieval == "auto":
        # Dense retrieval would embed each new candidate, which only a learned system insists on.
        trains = any(chosen.trainer().system(name).learn for name in named)
        retrieval = study.pinned_features.interests.retrieval if trains else "bm25"
        study = open_study(study, features={"interests": {"retrieval": retrieval}})
    pipeline = _for_visitors(study).pipeline_for(_without_requests(study.given), trained)
    if pipeline.learns and trained is None:
        pipeline = pipeline.knowing(study.learned)
    trainer, features = chosen.trainer(), pipeline.extractor.names
    rankers = {} if trained is None else {"model": study.ranker_of(trained)}
    names = list(named)
    if not (names or rankers):
        names = ["profile-only" if trainer.lacking("blend", features) else "blend"]
    if every_system and not named:
        names += [name for name in UNTRAINED if not trainer.lacking(name, features)]
    for name in names:
        learns = trainer.system(name).learn
        rankers[name] = (
            trainer.fit(name, study.training) if learns else trainer.fixed(name, features)
        )
    return Suggester(pipeline, rankers)


def _without_requests(data: Dataset) -> Dataset:
    """Visitors bring their own requests, ratings and likes."""
    ratings, likes = data.ratings, data.likes
    if likes is None:
        likes = pd.DataFrame(columns=["user_id", "title"])
    if ratings is None:
        ratings = pd.DataFrame(columns=["user_id", "venue_id", "rating", "website_rating", "tags"])
    unasked = replace(data, requests=data.requests[:0], candidates=None, features=None)
    return replace(unasked, ratings=ratings, likes=likes)


def _for_visitors(study: Study) -> Study:
    """One visit can afford a longer list than thousands of requests can, and stays in reach."""
    rules = study.settings.candidates
    if rules.method != "auto":
        return study
    count = rules.nearest or NEAREST
    return open_study(study, candidates={"nearest": count, "radius_km": rules.reach_km})


def suggest_venues(
    source: DatasetLike,
    near: str | tuple[float, float] | None = None,
    time: str | datetime | None = None,
    *,
    likes: StrPath | Sequence[str] = (),
    dislikes: StrPath | Sequence[str] = (),
    ratings: Mapping[str, float] | None = None,
    count: int = 10,
    system: str | None = None,
    model: Model | StrPath | None = None,
    **more: Any,
) -> Suggestions:
    """Ranked venues for one visit, each with its reasons. For many, keep `open_suggester`'s.

    `likes` and `dislikes` are titles, or a file of them. `ratings` goes by venue id or name. Other
    keywords are fields of `Visit`, such as `query` and `user_id`, or settings.
    """
    if system and model:
        raise InputError("give a system or a model, not both")
    if count < 1:
        raise InputError(f"count must be 1 or more, not {count}")
    point = place_of(near)
    person = {name: more.pop(name) for name in Visit.model_fields if name in more}
    user = person.get("user_id")
    visit = Visit(**person, likes=titles_of(likes, user), dislikes=titles_of(dislikes, user))
    visit = visit.but(lat=point[0], lon=point[1]) if point else visit
    study = open_city(source, point, **more)
    visit = completed(visit, study.given, time, ratings or {})
    suggester = open_suggester(study, [system] if system else (), model=model)
    (ranker,) = suggester.rankers.values()
    used = suggester.extractor.only(ranker.used() - set(WISH_WEIGHTS)).groups.values()
    notes = [*suggester.dataset.notes, *(group.note() for group in used), *suggester.notes(visit)]
    for note in filter(None, notes):
        log.info("%s", note)
    return Suggestions(suggester.suggest(visit, count))
