"""A stage of the pipeline: its components, how they are made, and what they have learned."""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, Self, TypeVar

import pandas as pd

from ltr.components.component import Component
from ltr.components.future import Answer, history_end, reads_future, week_by_week
from ltr.components.plugins import blamed, label_of, load_plugin
from ltr.components.state import State, is_by_row, learned_by, restore
from ltr.components.world import Audience, World
from ltr.core.cache import fingerprint
from ltr.core.errors import InputError
from ltr.core.once import Once
from ltr.core.settings import Settings
from ltr.data.timeline import WARM_UP_SHARE

C = TypeVar("C", bound=Component)
F = TypeVar("F", bound=Callable[..., Any])

_VENUES = "learned for venues"
"""In a state that goes by the venues' rows, a digest of their ids."""


@dataclass(frozen=True, eq=False)
class Maker:
    """Makes a component in any world, from its class or from an object to copy."""

    model: Any
    label: str | None = None
    """How a user gave it. Ours have none."""

    @classmethod
    def of_plugin(cls, plugin: Any, base: type) -> Self:
        model, label = load_plugin(plugin), label_of(plugin)
        kind = model if isinstance(model, type) else type(model)
        name = getattr(model, "name", None)
        if not (issubclass(kind, base) and name and isinstance(name, str)):
            raise InputError(f"{label} must be an ltr.{base.__name__} that has a name")
        return cls(model, label)

    @property
    def learns(self) -> bool:
        return self.overrides("fit")

    def overrides(self, method: str) -> bool:
        own = getattr(self.model, method)
        return getattr(own, "__func__", own) is not getattr(Component, method)

    def blamed(self) -> AbstractContextManager[None]:
        return blamed(self.label) if self.label else nullcontext()

    def lacks(self, world: World) -> str | None:
        with self.blamed():
            lack: str | None = self.model.lacks(world)
        return lack

    def make(self, world: World, settings: Settings) -> Any:
        """The component. One that has `settings` of its own keeps those."""
        is_class = isinstance(self.model, type)
        with self.blamed():
            made = self.model.__new__(self.model) if is_class else copy.deepcopy(self.model)
            if not hasattr(made, "settings"):
                made.settings = settings
            if is_class:
                made.__init__(*[world] * _takes_world(self.model))
        made.world = world
        return made


class _Probe(NamedTuple):
    """What was found by asking a user's component about a past without its future."""

    reads_future: bool = False
    fails_early: bool = False


def _takes_world(kind: type) -> bool:
    """A class whose arguments are all options of its own is made with their defaults."""
    first = next(iter(inspect.signature(kind).parameters.values()), None)
    return first is not None and (first.name == "world" or first.default is first.empty)


def _venues_digest(world: World) -> str:
    return fingerprint(world.venue_ids.tolist())


def makers_of(
    ours: Iterable[type[Component] | Component], plugins: Sequence[Any], base: type
) -> dict[str, Maker]:
    """A Maker for each of ltr's own components and each of the user's plugins, by name."""
    makers = {kind.name: Maker(kind) for kind in ours}
    for maker in (Maker.of_plugin(plugin, base) for plugin in plugins):
        if makers.setdefault(maker.model.name, maker) is not maker:
            raise InputError(f"{maker.label} uses the name '{maker.model.name}', which is taken")
    return makers


class Stage(ABC, Generic[C, F]):
    """Components of one kind, `C`, whose `prepare` gives a function `F`.

    Copies made by `knowing` share the components' work on the venues.
    """

    def __init__(self, world: World, settings: Settings, makers: Mapping[str, Maker]) -> None:
        self.world, self._settings, self.makers = world, settings, dict(makers)
        self.states: Mapping[str, State] = {}
        self._made, self._probed = Once(), Once()

    @property
    def learners(self) -> list[str]:
        return [name for name, maker in self.makers.items() if maker.learns]

    def component(self, name: str) -> C:
        """One component, unfitted, in the stage's own world."""
        made: C = self._made(name, lambda: self.makers[name].make(self.world, self._settings))
        return made

    def learn(self, audience: Audience, qrels: pd.DataFrame) -> dict[str, State]:
        """What each learner makes of these judgments, in the audience's world."""
        states = {}
        for name in self.learners:
            maker = self.makers[name]
            learner = maker.make(audience.world, self._settings)
            with maker.blamed():
                states[name] = learned_by(learner, partial(learner.fit, audience, qrels.copy()))
            if is_by_row(states[name], self.world.venue_ids):
                states[name][_VENUES] = self.world.shared(_venues_digest)
        return states

    def knowing(self, states: Mapping[str, State]) -> Self:
        """This stage, with what its learners have learned."""
        fitted = copy.copy(self)
        fitted.states = states
        return fitted

    def notes(self) -> list[str]:
        """What a reader of any result must know about these components."""
        notes = []
        for name, maker in self.makers.items():
            if maker.overrides("note"):
                with maker.blamed():
                    notes.append(self.component(name).note())
            if maker.label and not self.world.visitors:
                probe = self._probe(name, Audience(self.world, self.world.dataset))
                notes += [
                    f"{name} reads check-ins from after a request, so it is given only those "
                    "before the request's week." * probe.reads_future,
                    f"{name} fails on the few check-ins before the first requests, and gives them "
                    "nothing." * (probe.reads_future and probe.fails_early),
                ]
        return list(dict.fromkeys(filter(None, notes)))

    def check_plugins(self, audience: Audience) -> None:
        """Find now which of the user's components fail, or must be kept from the future."""
        for name, maker in self.makers.items():
            if maker.label:
                self.prepared(name, audience)

    def prepared(self, name: str, audience: Audience) -> F:
        """A component's function for these requests, which cannot see their future."""
        if self.makers[name].label and self._probe(name, audience).reads_future:
            return self._from_answers(name, self._weekly(name, [], audience))
        return self._prepare(name, audience)

    def _probe(self, name: str, audience: Audience) -> _Probe:
        """Made on all of the world's requests, so that a fold or a part gets the same verdict."""
        world = self.world

        def probe(asked: Audience) -> _Probe:
            if not (asked.seconds <= world.shared(history_end)).any():
                return _Probe()
            failures: list[InputError] = []
            whole = self._one_by_one(name, self._prepare(name, asked), asked)
            if not reads_future(whole, partial(self._in_the_past, name, failures), asked):
                return _Probe()
            by_week = partial(self._weekly, name, failures)
            if reads_future(by_week(asked), by_week, asked):
                raise InputError(
                    f"{self.makers[name].label} answers differently for a request once later "
                    "requests are taken away, and those can give its answer away; use only each "
                    "request's own row, and seed any random choice"
                )
            return _Probe(reads_future=True, fails_early=bool(failures))

        if world.visitors:
            return probe(audience)
        return self._probed(name, lambda: probe(Audience(world, world.dataset)))

    def _weekly(self, name: str, failures: list[InputError], audience: Audience) -> Answer:
        build = partial(self._in_the_past, name, failures)
        return week_by_week(build, self._unknown(name), self.world.shared(history_end), audience)

    def _in_the_past(self, name: str, failures: list[InputError], part: Audience) -> Answer | None:
        """A component's answers with only an earlier past. None if that is too short for it."""
        try:
            return self._one_by_one(name, self._prepare(name, part), part)
        except InputError as error:
            shown = len(part.world.timeline.seconds)
            if shown <= WARM_UP_SHARE * len(self.world.timeline.seconds):
                failures.append(error)
                return None
            message = f"{error.cause} (it was shown only the {shown:,} check-ins before a request)"
            raise InputError(message, error.path, error.line) from error.__cause__

    def _prepare(self, name: str, audience: Audience) -> F:
        maker, world = self.makers[name], audience.world
        component = (
            self.component(name) if world is self.world else maker.make(world, self._settings)
        )
        if maker.learns and name not in self.states:
            raise InputError(f"{name} learns from judgments; train a model with it, and use that")
        with maker.blamed():
            if maker.learns:
                component = copy.deepcopy(
                    component, {id(each): each for each in (world, self._settings)}
                )
                restore(component, self._state(name))
            function: F = component.prepare(audience)
        if not callable(function):
            raise InputError(f"{maker.label}: prepare must return a function")
        return self._checked(name, function) if maker.label else function

    def _state(self, name: str) -> State:
        state = dict(self.states[name])
        if (digest := state.pop(_VENUES, None)) and digest != self.world.shared(_venues_digest):
            raise InputError(
                f"{name} has learned by the rows of other venues than these; let its fit keep "
                "values by id, as pd.Series(values, self.world.venue_ids), and train it again"
            )
        return state

    @abstractmethod
    def _unknown(self, name: str) -> Answer:
        """What stands in for a component that cannot answer: no venues, or unknown values."""

    @abstractmethod
    def _checked(self, name: str, function: F) -> F:
        """A user's function, with its failures blamed on it and all that it returns checked."""

    @abstractmethod
    def _one_by_one(self, name: str, function: F, audience: Audience) -> Answer:
        """The function, asked about one request at a time."""

    @abstractmethod
    def _from_answers(self, name: str, answer: Answer) -> F:
        """The reverse of `_one_by_one`."""
