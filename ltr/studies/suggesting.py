"""A Suggester for any source of venues, with the systems that its data allows."""

import difflib
import logging
import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from ltr.candidates.sources import is_source, load_city
from ltr.core.errors import InputError
from ltr.core.files import StrPath
from ltr.core.geo import parse_place
from ltr.datasets.dataset import Dataset
from ltr.features.extraction import Extractor
from ltr.features.world import World
from ltr.interests.likes import read_likes
from ltr.rankers.model import Model, load_model
from ltr.studies.stages import model_settings
from ltr.studies.study import Source, Study, open_study
from ltr.suggest.suggester import Suggester, Suggestion, for_any_visitor
from ltr.suggest.visit import Visit, parse_time

log = logging.getLogger(__name__)

_UNTRAINED = ("blend", "profile-only")


def open_city(source: Source, near: tuple[float, float] | None = None, **settings: Any) -> Study:
    """`open_study`, which also takes a venue source such as an OpenStreetMap extract."""
    if isinstance(source, str | Path) and is_source(str(source)):
        source = load_city(source, near=near, timezone=settings.pop("timezone", None))
    return open_study(source, **settings)


def open_suggester(
    source: Source,
    systems: Sequence[str] = (),
    *,
    model: Model | StrPath | None = None,
    **settings: Any,
) -> Suggester:
    """Make a collection ready for visits, with a saved model, named systems, or both.

    With neither, the system is `blend`, or `profile-only` where venues have no coordinates. A
    system that learns is trained on the source's judgments.
    """
    study = open_city(source, **settings)
    trained = None if model is None else load_model(model)
    features = study.settings.features if trained is None else model_settings(trained, study)
    extractor = Extractor(World(for_any_visitor(study.given), features, study.settings.data))
    trainer = study.trainer()
    rankers = {} if trained is None else {"model": trained.ranker}
    if not (systems or rankers):
        systems = [s for s in _UNTRAINED if not trainer.lacking(s, extractor.names)][
            :1
        ] or _UNTRAINED
    for name in systems:
        learns = trainer.system(name).learn
        rankers[name] = (
            trainer.fit(name, study.judged) if learns else trainer.fixed(name, extractor.names)
        )
    return Suggester(extractor, rankers, study.settings.candidates, study.settings.seed)


def suggest_venues(
    source: Source,
    near: str | tuple[float, float] | None = None,
    time: str | datetime | None = None,
    *,
    likes: StrPath | Sequence[str] = (),
    ratings: Mapping[str, float] | None = None,
    count: int = 10,
    system: str | None = None,
    model: Model | StrPath | None = None,
    **more: Any,
) -> list[Suggestion]:
    """Ranked venues for one visit, each with its reasons. For many, keep `open_suggester`'s.

    `likes` is titles, or a file of them. `ratings` goes by venue id or name. Other keywords are
    fields of `Visit`, such as `user_id`, or settings.
    """
    if system and model:
        raise InputError("give a system or a model, not both")
    point = parse_place(near) if isinstance(near, str) else near
    person = {name: more.pop(name) for name in Visit.model_fields if name in more}
    visit = Visit(**person).but(**dict(zip(("lat", "lon"), point or (), strict=False)))
    study = open_city(source, point, **more)
    data = study.given
    _check_person(visit.user_id, data)
    if not (point or visit.city) and data.venues["lat"].notna().any():
        middle = data.venues[["lat", "lon"]].dropna().iloc[0]
        raise InputError(
            f"say where the person is, as --near {middle['lat']:.4f},{middle['lon']:.4f}"
        )
    visit = visit.but(
        time=parse_time(time, data.timezone) if isinstance(time, str) else time,
        likes=titles_of(likes, visit.user_id),
        ratings={_venue_id(venue, data): rating for venue, rating in (ratings or {}).items()},
    )
    suggester = open_suggester(study, [system] if system else (), model=model)
    for note in (*data.notes, *(group.note() for group in suggester.extractor.groups.values())):
        if note:
            log.info("%s", note)
    return suggester.suggest(visit, count)


def titles_of(likes: StrPath | Sequence[str], user: str | None = None) -> list[str]:
    """The titles themselves, or one person's from a file."""
    if not isinstance(likes, str | os.PathLike):
        return list(likes)
    table = read_likes(likes)
    if table["user_id"].nunique() > 1:
        if user not in set(table["user_id"]):
            raise InputError("holds several people's likes; choose one with --user", likes)
        table = table[table["user_id"] == user]
    return list(table["title"])


def _check_person(user: str | None, data: Dataset) -> None:
    tables = [t for t in (data.requests, data.ratings, data.likes, data.checkins) if t is not None]
    people = sorted({person for table in tables for person in table["user_id"].unique()})
    if user and people and user not in people:
        raise InputError(f"{data.name} has no person '{user}'; its ids are like '{people[0]}'")


def _venue_id(venue: str, data: Dataset) -> str:
    ids, names = data.venues["venue_id"], data.venues["name"].fillna("")
    if (ids == venue).any():
        return venue
    if not len(found := ids[names.str.casefold() == venue.casefold()]):
        close = difflib.get_close_matches(venue, names.unique()[:100_000], n=1)
        hint = f"did you mean '{close[0]}'?" if close else "give its id or its whole name"
        raise InputError(f"{data.name} has no venue '{venue}'; {hint}")
    return str(found.iloc[0])  # branches of a chain are alike
