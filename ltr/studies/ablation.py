"""What each feature group is worth: retrain without it, on it alone, or by adding it greedily."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ltr.core.arrays import Floats
from ltr.core.errors import InputError, choose
from ltr.core.parallel import parallel_map
from ltr.core.sheet import Sheet
from ltr.evaluation.significance import CORRECTIONS, correct, paired_test
from ltr.rankers.formulas import RandomRanker
from ltr.rankers.judged import Judged
from ltr.rankers.ranker import ConstantModelError, Ranker
from ltr.rankers.search import inner_quality
from ltr.rankers.systems import Trainer
from ltr.studies.crossval import CrossValidation
from ltr.studies.study import Source, Study, open_study

Features = tuple[str, ...]
Units = Mapping[str, Sequence[str]]

MODES = {
    "without": ("Leave one out", "left out", "Δ is against all features: below 0, the unit helps."),
    "alone": ("One alone", "alone", "Δ is against all features."),
    "forward": (
        "Forward selection",
        "added",
        "Each training fold makes its own choices, by inner folds; the counts say how many made "
        "each. Δ is against the step before, and the first against a random order.",
    ),
}


@dataclass(frozen=True, eq=False)
class Ablation:
    """`frame` has a row for each mode, system and unit; `full` is each system on all features."""

    study: Study
    measure: str
    full: Mapping[str, float]
    frame: pd.DataFrame
    options: Mapping[str, Any]
    """The arguments of `ablate`."""

    @property
    def method(self) -> str:
        repeats, test, correction = map(self.options.get, ("repeats", "test", "correction"))
        return (
            f"Out of fold: {self.study.protocol()}, {repeats} repeat{'s' * (repeats != 1)}. "
            f"Paired test by person: {test}; correction within each system: {correction}."
        )

    def sheets(self) -> list[Sheet]:
        """A table for each mode."""
        return [self._sheet(*part) for part in self.frame.groupby("mode", sort=False)]

    def _sheet(self, mode: str, part: pd.DataFrame) -> Sheet:
        title, heading, note = MODES[mode]
        rows: list[dict[str, Any]] = []
        for system, changes in part.groupby("system", sort=False):
            rows.append(
                {"system": system, heading: "(all features)", self.measure: self.full[system]}
            )
            rows += [
                {"system": system, heading: c.unit, self.measure: c.value, "Δ": c.difference}
                | {"Δ 95%": (c.low, c.high), "wins": c.wins, "ties": c.ties, "losses": c.losses}
                | {"p": c.p, "corrected p": c.corrected_p}
                for c in changes.itertuples()
            ]
        formats = {"Δ": "+.4f", "Δ 95%": "+.4f", "p": ".3g", "corrected p": ".3g"}
        return Sheet(f"{title}: {self.study.label}", rows, [note, self.method], formats)

    def __str__(self) -> str:
        return "\n".join(map(str, self.sheets()))


def ablate(
    source: Source,
    learners: Sequence[str] = ("linear", "lambdamart"),
    *,
    modes: Sequence[str] = ("without", "alone"),
    by: str = "group",
    repeats: int = 3,
    steps: int = 4,
    test: str = "t",
    correction: str = "holm",
    **settings: Any,
) -> Ablation:
    """Retrain on the same folds with features taken away, `by` "group" or "feature".

    Each repeat has its own folds and seed, and a request's value is its mean over the repeats.
    `steps` is how far forward selection goes.
    """
    study = open_study(source, **settings)
    options = {"learners": [*learners], "modes": [*modes], "by": by, "repeats": repeats}
    options |= {"steps": steps, "test": test, "correction": correction}
    _check(study, options)
    singles = {name: [name] for name in study.table.names}
    units = choose({"group": study.groups, "feature": singles}, by, "unit")
    if len(units) < 2:
        raise InputError(f"an ablation needs two {by}s or more, not only {min(units)}")
    plan = _Plan(study, units, learners, modes, min(steps, len(units)))
    rounds = [plan.measure(repeat) for repeat in range(repeats)]
    values = {key: np.mean([found[key] for found in rounds], axis=0) for key in rounds[0]}

    rows = []
    for mode in modes:
        for system in learners:
            pairs = plan.comparisons(mode, system)
            tests = [
                paired_test(values[a], values[b], test, plan.people, study.settings.seed)
                for _, a, b in pairs
            ]
            for (unit, key, _), result, p in zip(
                pairs, tests, correct(tests, correction), strict=True
            ):
                row = {"mode": mode, "system": system, "unit": unit, "value": values[key].mean()}
                row |= asdict(result) | {"corrected_p": p}
                row["low"], row["high"] = row.pop("interval")
                rows.append(row)
    full = {system: float(values[system, study.table.names].mean()) for system in learners}
    return Ablation(study, study.measures[0], full, pd.DataFrame(rows), options)


def _check(study: Study, options: Mapping[str, Any]) -> None:
    """Refuse bad options before any training."""
    learners, modes = options["learners"], options["modes"]
    trainer = study.trainer()
    able = {name: s for name, s in trainer.systems().items() if s.learn and not s.needs}
    for name in learners:
        choose(able, name, "learner")
    for mode in modes:
        choose(MODES, mode, "mode")
    if not (learners and modes) or min(options["repeats"], options["steps"]) < 1:
        raise InputError("an ablation needs a learner, a mode, and 1 or more repeats and steps")
    paired_test([], [], options["test"])
    choose(CORRECTIONS, options["correction"].lower(), "correction")


Key = tuple[str, Features | int]
"""A system with a set of features, or at a step of forward selection."""


class _Plan:
    """The models that an ablation needs. Each is trained once a fold, whichever modes share it."""

    def __init__(
        self, study: Study, units: Units, systems: Sequence[str], modes: Sequence[str], steps: int
    ) -> None:
        self.study, self.units, self.systems, self.modes = study, units, systems, modes
        self.steps = range(steps + 1 if "forward" in modes else 0)
        self.people: list[str] = []
        self._chosen: dict[str, list[list[str]]] = {system: [] for system in systems}

    def features(self, units: Sequence[str]) -> Features:
        members = {name for unit in units for name in self.units[unit]}
        return tuple(name for name in self.study.table.names if name in members)

    def comparisons(self, mode: str, system: str) -> list[tuple[str, Key, Key]]:
        """Each row's label, its model, and the model that it is compared with."""
        if mode == "forward":
            return [(self._label(system, k), (system, k), (system, k - 1)) for k in self.steps[1:]]
        kept = {
            u: [u] if mode == "alone" else [o for o in self.units if o != u] for u in self.units
        }
        full = (system, self.study.table.names)
        return [(unit, (system, self.features(kept[unit])), full) for unit in self.units]

    def measure(self, repeat: int) -> dict[Key, Floats]:
        """Each model's value on each request."""
        validation = CrossValidation(self.study.judged, self.study.folds(repeat))
        trainer, folds = self.study.trainer(repeat), range(len(validation.folds))
        cells: dict[Key, list[Features]] = {}
        for system in self.systems:
            fixed = [
                k for m in self.modes if m != "forward" for _, k, _ in self.comparisons(m, system)
            ]
            for key in [(system, self.study.table.names), *fixed]:
                cells[key] = [key[1] for _ in folds if isinstance(key[1], tuple)]
            if self.steps:
                orders = self._select(validation, trainer, system)
                self._chosen[system] += orders
                cells |= {(system, k): [self.features(o[:k]) for o in orders] for k in self.steps}
        learners = [
            [partial(_fit, trainer, key[0], names) for names in cells[key]] for key in cells
        ]
        measured = validation.tested.measurer(trainer.seed)
        self.people = validation.tested.requests["user_id"][validation.tested.active].tolist()
        outcomes = validation.run_by_fold(learners, f"Ablation, repeat {repeat + 1}")
        return {key: measured(outcome.scores) for key, outcome in zip(cells, outcomes, strict=True)}

    def _select(
        self, validation: CrossValidation, trainer: Trainer, system: str
    ) -> list[list[str]]:
        """For each fold, the units in the order in which its training data picks them."""
        orders: list[list[str]] = [[] for _ in validation.folds]

        def quality(trial: tuple[int, Features]) -> float:
            learn = partial(_fit, trainer, system, trial[1])
            return inner_quality(validation.training(trial[0]), learn, trainer.seed)

        for step in self.steps[1:]:
            left = [[unit for unit in self.units if unit not in order] for order in orders]
            trials = [(f, self.features([*o, u])) for f, o in enumerate(orders) for u in left[f]]
            found = np.fromiter(parallel_map(quality, trials, f"{system}, step {step}"), float)
            for order, units, best in zip(
                orders, left, found.reshape(len(orders), -1).argmax(1), strict=True
            ):
                order.append(units[best])
        return orders

    def _label(self, system: str, step: int) -> str:
        counts = Counter(order[step - 1] for order in self._chosen[system]).most_common(3)
        return f"{step}: " + ", ".join(f"{unit} ×{count}" for unit, count in counts)


def _fit(trainer: Trainer, system: str, features: Features, data: Judged) -> Ranker:
    """Features that tell nothing give a random order, which is what they are worth."""
    try:
        return (
            trainer.fit(system, data.select(features)) if features else RandomRanker(trainer.seed)
        )
    except ConstantModelError:
        return RandomRanker(trainer.seed)
