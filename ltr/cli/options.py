"""The options that change a Study's settings, declared once for all the commands that open one."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ltr.cli.common import Data, Declare, Jobs, Names, Scheduler, Seed, Timezone, listed
from ltr.core.parallel import workers

if TYPE_CHECKING:
    from ltr.experiments.settings import SettingChanges
    from ltr.experiments.study import Study

Command = Callable[..., None]

_MEASURES = "As P@5 or nDCG@10. Tests use the first."
_MAX_REQUESTS = "How many requests to derive from check-ins; 4000 by default."
_PRESET = "`paper` takes the venue-centric paper's parts, which are slow."
_LEVEL = "The lowest grade that counts as relevant; 1 by default. nDCG uses all grades."
_FEATURE_RUN = "A run made elsewhere, whose scores and ranks become features."
_CANDIDATE_RUN = "A run made elsewhere, whose venues are the candidates to rank again."
_NUMBERS = "Leave out the venues' own ratings and counts."
_PROTOCOL = "How check-ins become requests: next-move, last-checkin, trajectories or new-venues."
_TELL_TIME = "With trajectories, tell the systems the time of the check-in to guess."
_TEST_FILE = "With trajectories, a published test file, as NYC_test.csv."
_VALIDATION = "With a protocol, score questions cut from the training part, and not the test."
_HISTORY = "Describe a person by at most this many of their latest check-ins."
_GENERATORS = "Only these candidate generators, as own,nearest."


@dataclass(frozen=True)
class StudyOptions:
    """A field is an option. None leaves the setting as the experiment file has it."""

    measures: Annotated[Names, Option("--measure", "-m", help=_MEASURES)] = None
    relevance_level: Annotated[float | None, Option("--relevance-level", "-l", help=_LEVEL)] = None
    folds: Annotated[int | None, Option(help="Folds of the cross-validation; 5 by default.")] = None
    groups: Annotated[Names, Option(help="Only these feature groups, as similarity,crowd.")] = None
    feature_run: Annotated[Names, Option(metavar="[NAME=]FILE", help=_FEATURE_RUN)] = None
    candidate_run: Annotated[Names, Option(metavar="FILE", help=_CANDIDATE_RUN)] = None
    no_venue_numbers: Annotated[bool, Option("--no-venue-numbers", help=_NUMBERS)] = False
    preset: Annotated[str | None, Option(help=_PRESET)] = None
    max_requests: Annotated[int | None, Option(help=_MAX_REQUESTS)] = None
    generators: Annotated[Names, Option(help=_GENERATORS)] = None
    protocol: Annotated[str | None, Option(help=_PROTOCOL)] = None
    tell_time: Annotated[bool, Option("--tell-time", help=_TELL_TIME)] = False
    test_file: Annotated[Path | None, Option(help=_TEST_FILE)] = None
    validation: Annotated[bool, Option("--validation", help=_VALIDATION)] = False
    min_person_checkins: Annotated[int | None, Option(help="Leave out people with fewer.")] = None
    min_venue_checkins: Annotated[int | None, Option(help="Leave out venues with fewer.")] = None
    history: Annotated[int | None, Option(help=_HISTORY)] = None
    qrels: Annotated[Path | None, Option(help="Judgments, in place of any in the data.")] = None
    data: Data = None
    timezone: Timezone = None
    declare: Declare = None
    seed: Seed = None
    jobs: Jobs = None
    scheduler: Scheduler = None

    def changes(self) -> "SettingChanges":
        """As the keywords that the public functions take."""
        numbers = False if self.no_venue_numbers else None
        return {
            "measures": self.measures,
            "relevance_level": self.relevance_level,
            "folds": self.folds,
            "features": {
                "groups": listed(self.groups),
                "runs": self.feature_run,
                "venue_numbers": numbers,
                "history": self.history,
            },
            "candidates": {"generators": listed(self.generators), "runs": self.candidate_run},
            "protocol": self.protocol,
            "split": {
                "tell_time": self.tell_time or None,
                "test_file": self.test_file,
                "validation": self.validation or None,
                "min_person_checkins": self.min_person_checkins,
                "min_venue_checkins": self.min_venue_checkins,
            },
            "preset": self.preset,
            "max_requests": self.max_requests,
            "qrels": self.qrels,
            "data_dir": self.data,
            "timezone": self.timezone,
            "declare": self.declare or None,
            "seed": self.seed,
        }

    def open(self, dataset: str) -> "Study":
        from ltr.experiments.study import open_study

        return open_study(dataset, **self.changes())


SCORING = ("measures", "relevance_level", "folds")
EXTRACTING = ("groups", "no_venue_numbers", "preset", "history")
"""Options that mean nothing where no system is scored, or where a model chooses the features."""


def with_options(*without: str, only: Collection[str] = ()) -> Callable[[Command], Command]:
    """Offer a command's `options` parameter as an option for each field, but for those named.

    The command then runs on the workers that they ask for.
    """
    fields = inspect.signature(StudyOptions).parameters
    offered = [
        p.replace(kind=p.KEYWORD_ONLY)
        for p in fields.values()
        if p.name in (only or fields.keys() - set(without))
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            options = StudyOptions(**{p.name: given.pop(p.name) for p in offered})
            with workers(options.jobs, options.scheduler):
                command(options, **given)

        _, *own = inspect.signature(command).parameters.values()
        run.__signature__ = inspect.Signature([*own, *offered])  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in (*own, *offered)}
        return run

    return decorate
