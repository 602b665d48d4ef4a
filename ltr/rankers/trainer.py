"""Make the ranker of any system, ours or the user's, with its settings tuned if that is asked."""

import copy
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, cast

import numpy as np

from ltr.components.plugins import blamed, label_of, load_plugin
from ltr.components.settings import CollaborativeSettings
from ltr.core.errors import InputError, choose
from ltr.core.ordering import hash_ids
from ltr.core.ranges import DEFAULTS, Choice, Space, checked_values, without_named
from ltr.history.fitted import is_kind
from ltr.history.recommender import Recommender
from ltr.rankers.estimator import fit_estimator
from ltr.rankers.formulas import FormulaRanker, RandomRanker
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.ranker import ConstantModelError, Ranker
from ltr.rankers.recommender import RecommenderRanker
from ltr.rankers.reranker import Reranker
from ltr.rankers.search import Trials, combinations, search, validation_folds
from ltr.rankers.settings import SPACES, RankerSettings
from ltr.rankers.systems import SYSTEMS, System, baseline_systems, ensemble_members


@dataclass(frozen=True)
class Trainer:
    """Makes the ranker of any system, under one set of settings and one seed."""

    settings: RankerSettings = field(default_factory=RankerSettings)
    seed: int = 0
    trials: int = 0
    """How many each system gets. With 0, only what `settings.search` names is tried."""
    collaborative: CollaborativeSettings = field(default_factory=CollaborativeSettings)
    requests: int | None = None
    """The training requests of the final fit. A trial has fewer, and must be of the same kind."""

    def systems(self) -> dict[str, System]:
        """Ours and the user's."""
        own = self.settings.plugins
        if taken := set(own) & set(SYSTEMS):
            raise InputError(f"the system name '{taken.pop()}' is taken; choose another")
        for name in own:
            if not re.fullmatch(r"\w[\w.+-]*", name):
                raise InputError(f"the system name '{name}' must be one word, as it names a run")
        known = SYSTEMS | baseline_systems(self.collaborative)
        known |= {name: _plugin(plugin) for name, plugin in own.items()}
        tunable = [name for name, system in known.items() if system.space or system.weights]
        for name in self.settings.search:
            choose(dict.fromkeys([*SPACES, "ensemble", *tunable, *own]), name, "system to search:")
        for name in self.settings.judged_only:
            choose(known, name, "system in judged_only:")
        return known

    def system(self, name: str) -> System:
        if not isinstance(name, str):
            raise InputError(f"expected one system's name, not a {type(name).__name__}")
        return choose(self.systems(), name, "system")

    def lacking(self, name: str, features: Sequence[str]) -> list[str]:
        """The features that a system needs and that are not among these."""
        return [need for need in self.system(name).needs if need not in features]

    # Fitting

    def fit(self, name: str, data: LabelledFeatures) -> Ranker:
        """A system's ranker. All that it learns, the choice of settings too, comes from `data`."""
        sized = replace(self, requests=self.requests or int(data.active.sum()))

        def quality(choice: Choice) -> float:
            try:
                return inner_quality(data, lambda part: sized.make(name, part, choice), self.seed)
            except ConstantModelError:
                return -math.inf

        choice, trials = sized.tune(name, quality)
        ranker = sized.make(name, data, choice)
        if trials:
            ranker = copy.copy(ranker)
            ranker.tuning = trials
        return ranker

    def make(self, name: str, data: LabelledFeatures, choice: Choice) -> Ranker:
        """`fit`, with one choice of settings."""
        learn = self._usable(name, data.table.names).learn
        if learn is None:
            return self.fixed(name, data.table.names, choice)
        return learn(
            data.judged_only() if name in self.settings.judged_only else data, self, choice
        )

    def fixed(self, name: str, features: Sequence[str], choice: Choice = DEFAULTS) -> Ranker:
        """The ranker of a system that learns nothing from judgments."""
        system = self._usable(name, features)
        if system.recommender:
            return RecommenderRanker.of(system.recommender, choice, self.seed)
        if system.reranker:
            raise InputError(f"{name} reorders whole lists; train it with ltr.train, and use that")
        if system.weights:
            for feature, weight in choice.items():
                choose(system.weights, feature, f"feature of {name}:")
                if not isinstance(weight, int | float):
                    raise InputError(f"the weight of {feature} must be a number, not {weight!r}")
            weights = {**system.weights, **choice}
            return FormulaRanker({f: cast(float, w) for f, w in weights.items() if f in features})
        # Each draws its own lots. Else `random`, and every system's ties, would follow the lots
        # that put `nearby`'s venues in a user study's pool, or that held out a person's visits.
        return RandomRanker(int(hash_ids([name], self.seed)[0] >> np.uint64(33)), system.within_km)

    def is_ready(self, name: str) -> bool:
        """Whether `fixed` gives the whole system: nothing is learned, searched or reranked."""
        system = self.system(name)
        return not (system.learn or system.reranker or self.space(name))

    def _usable(self, name: str, features: Sequence[str]) -> System:
        if lacking := self.lacking(name, features):
            raise InputError(
                f"the system {name} needs {' and '.join(lacking)}, which this data or the chosen "
                "--groups do not give"
            )
        return self.system(name)

    # Tuning

    def space(self, name: str) -> Space:
        """What is tried for a system: what the settings name, or else with `trials` its own."""
        if name in self.settings.search or not self.trials:
            return self.settings.search.get(name, {})
        if name == "ensemble":
            members = ensemble_members(self.requests or 0)
            return {f"{m}.{key}": each for m in members for key, each in self.space(m).items()}
        if name in SPACES:
            return without_named(SPACES[name], getattr(self.settings, name))
        return self.system(name).space

    def tune(self, name: str, quality: Callable[[Choice], float]) -> tuple[Choice, Trials | None]:
        """A system's best choice of settings, and the trials, unless there was but one choice.

        Where the space is the system's own, the first trial is of its defaults.
        """
        space = self.space(name)
        is_own = space and name not in self.settings.search
        if not is_own and combinations(space) == 1:
            return search(name, space, lambda choice: 0.0, 0, self.seed).winner, None
        trials = search(name, space, quality, self.trials, self.seed, [DEFAULTS] * bool(is_own))
        return trials.winner, trials

    def for_members(self, choice: Choice) -> Self:
        """The trainer of the ensemble's members, for a choice such as `lambdamart.leaves = 7`.

        Where the ensemble has trials of its own, its members get none.
        """
        if not (self.trials or "ensemble" in self.settings.search):
            return self
        changes: dict[str, dict[str, object]] = {member: {} for member in SPACES}
        for key, value in choice.items():
            member, _, setting = key.partition(".")
            choose(changes, member, "member of the ensemble:")[setting] = value
        return replace(self, settings=self.settings.but(search={}).merged(changes), trials=0)


def inner_quality(
    data: LabelledFeatures, learn: Callable[[LabelledFeatures], Ranker], seed: int
) -> float:
    """The mean of the measure over the validation requests within `data`."""
    values = []
    for fold in validation_folds(data.protocol, data.requests, data.active, seed):
        held = data.take(fold.test)
        values.append(held.measurer(seed)(learn(data.take(fold.train)).score(held.table)))
    return float(np.concatenate(values).mean())


def _plugin(plugin: object) -> System:
    label = label_of(plugin)
    with blamed(label):
        given = getattr(load_plugin(plugin), "space", {})
        space = {name: checked_values(values) for name, values in given.items()}
    if is_kind(plugin, Recommender):
        return System(label, recommender=plugin, space=space)
    if is_kind(plugin, Reranker):
        return System(label, reranker=plugin, space=space)

    def learn(data: LabelledFeatures, trainer: Trainer, choice: Choice) -> Ranker:
        return fit_estimator(data, plugin, choice, trainer.seed)

    return System(label, learn=learn, space=space)
