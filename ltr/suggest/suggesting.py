"""A Suggester for any source of venues, with the systems that its data allows."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from ltr.candidates.area import load_city
from ltr.components.plugins import load_plugin
from ltr.core.errors import InputError
from ltr.core.files import StrPath, is_path
from ltr.core.settings import Setting
from ltr.data.sources.registry import is_source
from ltr.experiments.applying import ready_model
from ltr.experiments.settings import Systems
from ltr.experiments.study import DatasetLike, Study, open_study
from ltr.model.files import load_model
from ltr.model.model import Model
from ltr.preferences.intent import Reader
from ltr.suggest.suggester import Suggester
from ltr.suggest.suggestion import Suggestions
from ltr.suggest.visit import Titles, Visit, completed, has_person, is_in_file, place_of, titles_of

log = logging.getLogger(__name__)

UNTRAINED = ("blend", "full", "popularity", "interestingness", "nearby")


def open_city(
    source: DatasetLike, near: tuple[float, float] | None = None, **settings: Setting
) -> Study:
    """`open_study`, which also takes a venue source such as an OpenStreetMap extract."""
    if is_path(source) and is_source(source):
        source = load_city(source, near=near, timezone=settings.pop("timezone", None))
    return open_study(source, **settings)


def open_suggester(
    source: DatasetLike,
    systems: Systems = (),
    *,
    model: Model | StrPath | None = None,
    every_system: bool = False,
    reader: Reader | str | None = None,
    **settings: Setting,
) -> Suggester:
    """Make a collection of venues ready for many visits.

    Parameters
    ----------
    source, **settings
        As for `ltr.open_study`, or a venue source such as an OpenStreetMap extract.
    systems
        The systems to suggest with. One that learns is trained on the source's judgments. With none
        and no `model`, it is `blend`, or `profile-only` where venues have no coordinates.
    model
        From `ltr.train`, or its file. It is the default system, and is called `model`.
    every_system
        With no system named, add the venue-centric paper's, as far as the data allows.
    reader
        A function from a query's words to an `ltr.Intent`, or its name as `"file.py:function"`, in
        place of `ltr.read_request`.

    Returns
    -------
    Suggester
        Its `suggest(visit, count)` gives the venues, `read(visit)` what was understood, and
        `notes(visit)` what to tell the visitor.

    Examples
    --------
    >>> suggester = ltr.open_suggester("demo")  # doctest: +SKIP
    >>> suggester.suggest(ltr.Visit(lat=40, lon=-100, likes=["sushi"]), 3)  # doctest: +SKIP
    """
    study = open_study(open_city(source, **settings), systems=systems)
    trainer, names = study.trainer(), list(study.settings.systems)
    models = {}
    if model is not None:
        models["model"] = ready_model(study, load_model(model), study.loaded, visitors=True)
    if names or every_system or not models:
        # The formulas share their generators and features, which owe nothing to any saved model.
        untrained, world = study.model_for(study.loaded, visitors=True)
        features = untrained.extractor(world).names
        if not names:
            first = ["profile-only" if trainer.lacking("blend", features) else "blend"] * (
                not models
            )
            names = first + [
                n for n in UNTRAINED if every_system and not trainer.lacking(n, features)
            ]
        for name in names:
            if not trainer.is_ready(name):
                models[name] = ready_model(study, study.train(name), study.loaded, visitors=True)
            else:
                models[name] = (
                    replace(untrained, system=name, ranker=trainer.fixed(name, features)),
                    world,
                )
    return Suggester(models, load_plugin(reader))


def suggest_venues(
    source: DatasetLike,
    near: str | tuple[float, float] | None = None,
    time: str | datetime | None = None,
    *,
    likes: Titles = (),
    dislikes: Titles = (),
    ratings: Mapping[str, float] | None = None,
    count: int = 10,
    system: str | None = None,
    model: Model | StrPath | None = None,
    reader: Reader | str | None = None,
    **more: Setting,
) -> Suggestions:
    """Suggest venues for one visit, each with its reasons. For many, use `ltr.open_suggester`.

    Parameters
    ----------
    source
        As for `ltr.open_suggester`.
    near, time
        Where the person is, as `"LAT,LON"` or two numbers, and the local time or `"now"`.
    likes, dislikes
        Titles, or a file of them.
    ratings
        From 0 to 4, by a venue's id or name.
    count
        How many venues.
    system, model
        A system's name, or a model or its file. By default the system `blend`.
    reader
        As for `ltr.open_suggester`.
    **more
        Fields of `ltr.Visit`, such as `query` and `user_id`, or settings as for `ltr.open_study`.

    Returns
    -------
    Suggestions
        A list, best first, that shows itself as a table. Its `intent` is what was understood.

    Examples
    --------
    >>> ltr.suggest_venues("demo", (40, -100), likes=["sushi"], count=3)  # doctest: +SKIP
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
    if (
        user
        and (is_in_file(user, likes) or is_in_file(user, dislikes))
        and not has_person(user, study.loaded)
    ):
        visit = visit.model_copy(update={"user_id": None})  # the id only picked their likes
    visit = completed(visit, study.loaded, time, ratings or {})
    suggester = open_suggester(study, [system] if system else (), model=model, reader=reader)
    found = Suggestions(suggester.suggest(visit, count), suggester.read(visit))
    notes = [
        *suggester.dataset.notes,
        *suggester.method_notes(),
        *suggester.notes(visit, count=count),
    ]
    for note in filter(None, notes):
        log.info("%s", note)
    return found
