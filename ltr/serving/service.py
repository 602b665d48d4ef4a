"""Service: rank requests one at a time, with the latest model and tables that work."""

import gc
import logging
import os
import threading
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, Self

from typing_extensions import TypedDict

from ltr.core.cache import fingerprint
from ltr.core.errors import InputError, LtrError
from ltr.core.files import StrPath, is_path, sha256
from ltr.core.settings import Setting
from ltr.experiments.study import DatasetLike, Study
from ltr.model.files import load_model
from ltr.model.model import Model
from ltr.rankers.ranker import dump_ranker
from ltr.serving.calls import Candidates
from ltr.serving.sources import files_of, read_tables, shrinkage
from ltr.serving.tables import Row
from ltr.serving.warm import Reply, WarmModel
from ltr.serving.watching import Watched, as_problem

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
_VERSION_LENGTH = 12


class ModelFacts(TypedDict):
    """The model in use. Its `version` is the start of its file's SHA-256.

    Every call must have the `request_columns` and the `candidate_columns`.
    """

    version: str
    file: str | None
    system: str
    trained_on: str
    request_columns: list[str]
    candidate_columns: list[str]


class Health(TypedDict):
    """What is being served, and since when. It is `stale` while newer files have `problems`."""

    status: Literal["ok", "stale"]
    model: ModelFacts | None
    dataset: str
    venues: int
    since: str
    problems: list[str]


class _Saved(NamedTuple):
    model: Model
    version: str


class _InUse(NamedTuple):
    saved: _Saved
    study: Study
    warm: WarmModel
    since: str


class Service:
    """A model and its tables, ready to rank one request at a time. Threads may share it.

    `ltr.open_service` makes one, and `POST /api/rank` calls its `rank`.

    Examples
    --------
    >>> service = ltr.open_service("model.json", "my-city").follow()  # doctest: +SKIP
    >>> service.health()["model"]["version"]  # doctest: +SKIP
    '5d41402abc4b'
    """

    def __init__(
        self, model: Model | StrPath, source: DatasetLike, settings: Mapping[str, Setting]
    ) -> None:
        file = [Path(model)] if is_path(model) else []
        self._model = Watched(partial(_read_model, model), lambda _: file)
        self._tables = Watched(
            lambda: read_tables(source, settings, self._model.value.model),
            partial(files_of, source),
            shrinkage,
        )
        self._mismatch: LtrError | None = None
        self._passed_trial, self._lock = False, threading.Lock()
        self._follower: tuple[int, threading.Event] | None = None
        self._in_use = self._warmed(self._model.value, self._tables.value)

    def __str__(self) -> str:
        saved, study, warm, _ = self._in_use
        seen = f", as {study.protocol.name} shows them to its test" * study.protocol.named
        tables = f"the {len(warm.world.venues):,} venues of {study.name}{seen}"
        return f"the {saved.model.system} model {saved.version} and {tables}"

    @property
    def model(self) -> Model:
        """The model in use."""
        return self._in_use.saved.model

    @property
    def study(self) -> Study:
        """The tables in use, with their settings."""
        return self._in_use.study

    @property
    def warm(self) -> WarmModel:
        """The model in use, in its world."""
        return self._in_use.warm

    def rank(
        self, request: Row, candidates: Candidates | None = None, count: int | None = None
    ) -> Reply:
        """Score and order one request's candidates, as `ltr.rank` would.

        Parameters
        ----------
        request
            A row of a requests table, as a dict. Its `query_id` settles ties.
        candidates
            Dicts with a `venue_id` and any columns of the pair, or a frame of them, or only ids.
            A venue that the tables lack brings its own columns too. Without any, the model's
            generators find them.
        count
            How many of the best to give; all by default.

        Returns
        -------
        dict
            `ranking` has each `venue_id` and `score`, best first. `unknown` and `excluded` name
            the candidates that have no score, `notes` says what was passed over, and `model` is
            the model's version. A missing or mistyped column raises an `InputError`.

        Examples
        --------
        >>> service.rank({"user_id": "u7", "lat": 40, "lon": -100}, ["v1", "v2"])  # doctest: +SKIP
        {'ranking': [{'venue_id': 'v2', 'score': 0.41}, {'venue_id': 'v1', 'score': -0.2}], ...}
        """
        return self._in_use.warm.rank(request, candidates, count)

    def health(self) -> Health:
        """The model and the tables in use, and why any newer files are not."""
        saved, study, warm, since = self._in_use
        model = saved.model
        facts = ModelFacts(
            version=saved.version,
            file=model.file.name if model.file else None,
            system=model.system,
            trained_on=model.trained_on,
            request_columns=[*warm.columns.needed_of_request],
            candidate_columns=["venue_id", *warm.columns.needed_of_candidates],
        )
        return health_of(study, facts, [*map(_without_folder, self._problems())], since)

    def follow(self) -> Self:
        """From now on, take up a new model file and new tables, in a thread of this process."""
        if not self._follower or self._follower[0] != os.getpid():
            self._follower, self._lock = (os.getpid(), threading.Event()), threading.Lock()
            threading.Thread(target=self._follow, args=self._follower[1:], daemon=True).start()
        return self

    def close(self) -> None:
        """Stop following the files. The service still ranks."""
        if self._follower:
            self._follower[1].set()
        self._follower = None

    def poll(self) -> None:
        """Look once at the files, and take up those that have changed and since been left alone."""
        with self._lock:
            known = {*map(str, self._problems())}
            if any([self._model.poll(), self._tables.poll()]):
                self._take_up(self._model.value, self._tables.value)
                gc.collect()  # the old tables are large, and their indexes refer back to them
            for problem in {*map(str, self._problems())} - known:
                log.warning("Not taken up: %s", problem)

    def _follow(self, stopped: threading.Event) -> None:
        while not stopped.wait(POLL_SECONDS):
            self.poll()

    def _take_up(self, saved: _Saved, study: Study) -> None:
        """Both, if they work together; else either one with the other that is in use."""
        old, self._mismatch = self._in_use, None
        pairs = [(saved, study)]
        if saved is not old.saved and study is not old.study:
            pairs += [(saved, old.study), (old.saved, study)]
        for pair in pairs:
            try:
                self._in_use = self._warmed(*pair, old.warm)
            except Exception as error:  # whatever a bad file causes, the old ones go on serving
                self._mismatch = self._mismatch or as_problem(error)
            else:
                log.info("Now ranking with %s.", self)
                return

    def _warmed(self, saved: _Saved, study: Study, old: WarmModel | None = None) -> _InUse:
        warm = WarmModel.open(study, *saved)
        lacking = warm.columns.not_in_tables
        if lacking and old and not old.columns.not_in_tables:  # so callers do not send them
            raise InputError(f"the model needs columns that the venues lack: {', '.join(lacking)}")
        try:
            warm.try_out()
        except InputError:
            if self._passed_trial:  # else a plug-in may just need more than the trial request has
                raise
        else:
            self._passed_trial = True
        return _InUse(saved, study, warm, now())

    def _problems(self) -> list[LtrError]:
        return [*filter(None, (self._model.problem, self._tables.problem, self._mismatch))]


def open_service(model: Model | StrPath, source: DatasetLike, **settings: Setting) -> Service:
    """Make a model ready to rank one request at a time, as `POST /api/rank` does.

    Parameters
    ----------
    model
        From `ltr.train`, or its file.
    source, **settings
        The venues and whatever else the model reads, as for `ltr.open_study`. All of the tables
        are used. With a `protocol`, only those rows are that its test requests may see.

    Returns
    -------
    Service
        Its `rank(request, candidates)` gives the scores of `ltr.rank`. After `follow()`, it takes
        up a new model file and new tables by itself.

    Examples
    --------
    >>> service = ltr.open_service(ltr.train("demo", "linear"), "demo")  # doctest: +SKIP
    >>> service.rank({"lat": 40, "lon": -100}, count=3)["ranking"]  # doctest: +SKIP
    """
    return Service(model, source, settings)


def health_of(study: Study, model: ModelFacts | None, problems: list[str], since: str) -> Health:
    """What a server says of itself, with or without a model."""
    return Health(
        status="stale" if problems else "ok",
        model=model,
        dataset=study.name,
        venues=len(study.loaded.venues),
        since=since,
        problems=problems,
    )


def now() -> str:
    """The present moment, as `Health` has it."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def _read_model(source: Model | StrPath) -> _Saved:
    model = load_model(source)
    digest = sha256(source) if is_path(source) else fingerprint(dump_ranker(model.ranker))
    return _Saved(model, digest[:_VERSION_LENGTH])


def _without_folder(problem: LtrError) -> str:
    """Callers may see this, and need not know the server's folders."""
    if isinstance(problem, InputError) and problem.path:
        return str(InputError(problem.cause, Path(problem.path).name, problem.line))
    return str(problem)
