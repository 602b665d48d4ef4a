"""What each feature group is worth: retrain without it, on it alone, or by adding it greedily."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ltr.core.arrays import Floats
from ltr.core.errors import InputError, choose
from ltr.core.files import StrPath
from ltr.core.parallel import parallel_map
from ltr.core.settings import Setting, as_names
from ltr.core.tables.results import Marked, ResultSheet
from ltr.experiments.crossval import CrossValidation
from ltr.experiments.experiment import LEARNERS, Experiment
from ltr.experiments.report.manifest import Record, record_of
from ltr.experiments.result import StudyResult
from ltr.experiments.running import open_with_systems
from ltr.experiments.settings import Systems
from ltr.experiments.study import DatasetLike, Study
from ltr.experiments.wording import screen
from ltr.experiments.wording.glossary import definition
from ltr.experiments.wording.phrases import listing
from ltr.experiments.wording.tables import renamed
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.ranker import ConstantModelError, Ranker
from ltr.rankers.trainer import Trainer, inner_quality
from ltr.trec.evaluation.results import mean_name
from ltr.trec.evaluation.significance import SIGNIFICANT, correct, paired_test

if TYPE_CHECKING:
    from ltr.core.drawing import Figure

Units = Mapping[str, Sequence[str]]
"""What is taken away together, by name: the features of each group, or each single one."""
Key = tuple[str, str | int]
"""Names one retrained model, as ("without", "distance") or ("forward", 2)."""
_FULL: Key = ("full", 0)
_MOST_UNITS = 20
"""The terminal has room for all groups, but not for all features."""

MODES = {
    "without": (
        "Leave one out",
        "left out",
        "Δ is against all features: below 0, what is left out helps.",
    ),
    "alone": ("One alone", "alone", "Δ is against all features."),
    "forward": (
        "Forward selection",
        "added",
        "Each training fold makes its own choices, by inner folds; the counts say how many made "
        "each. Δ is against the step before, and the first against a random order.",
    ),
}


def _without_sentence(changes: pd.DataFrame) -> str:
    changes = changes.sort_values("difference", kind="stable")
    sure, worst = changes[changes["corrected_p"] < SIGNIFICANT], changes.iloc[0]
    if needed := sure["unit"][sure["difference"] < 0].tolist():
        text = f"It falls significantly without {_any_of(needed)}."
    elif worst["difference"] < 0:
        text = (
            f"It falls most without `{worst['unit']}` ({worst['difference']:+.3f}), but no single "
            "omission lowers it significantly."
        )
    else:
        text = "No single omission lowers it."
    if harmful := sure["unit"][sure["difference"] > 0].tolist():
        text += f" It rises significantly without {_any_of(harmful)}."
    return text


def _any_of(units: Sequence[str]) -> str:
    return "any one of " * (len(units) > 1) + listing(units)


def _alone_sentence(changes: pd.DataFrame) -> str:
    best = changes.loc[changes["value"].idxmax()]
    return f"Alone, `{best['unit']}` takes it furthest, to {best['value']:.3f}."


def _forward_sentence(steps: pd.DataFrame) -> str:
    first = steps["unit"].iloc[0].partition(": ")[2]
    return (
        f"Forward selection begins with {first}, and has {steps['value'].iloc[-1]:.3f} after "
        f"step {len(steps)}."
    )


_SENTENCES = {"without": _without_sentence, "alone": _alone_sentence, "forward": _forward_sentence}


class AblationOptions(NamedTuple):
    """The arguments of `ablate`, under the names of the command's options."""

    systems: Sequence[str]
    mode: Sequence[str]
    by: str
    repeats: int
    steps: int
    test: str
    correction: str


@dataclass(frozen=True, eq=False, repr=False)
class Ablation(StudyResult):
    """What `ablate` found. `frame` has a row for each mode, system, and group or feature."""

    command, folder = "ablate", "ablation"

    study: Study
    measure: str
    full: Mapping[str, float]
    """Each system's mean with all features."""
    frame: pd.DataFrame
    options: AblationOptions

    @property
    def method(self) -> str:
        repeats, test, correction = self.options.repeats, self.options.test, self.options.correction
        return (
            f"Out of fold: {self.study.describe_folds()}, {repeats} repeat{'s' * (repeats != 1)}. "
            f"Paired test by person: {test}; correction within each system: {correction}."
        )

    def sheets(self) -> list[ResultSheet]:
        """A table for each mode."""
        return [self._sheet(*part) for part in self.frame.groupby("mode", sort=False)]

    def _sheet(self, mode: str, part: pd.DataFrame) -> ResultSheet:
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
        return ResultSheet(f"{title}: {self.study.label}", rows, [note, self.method], formats)

    def finding(self, mode: str | None = None) -> str:
        """Some sentences for each learner, as a change may be significant for only one.

        `mode` limits them to one mode.
        """
        sentences = []
        for system, rows in self.frame.groupby("system", sort=False):
            score = f"{mean_name(self.measure)} {self.full[system]:.3f}"
            sentences.append(f"With all features, `{system}` has {score}.")
            modes = {name: part for name, part in rows.groupby("mode") if mode in (None, name)}
            sentences += [say(modes[name]) for name, say in _SENTENCES.items() if name in modes]
        return self.study.refusal or " ".join(sentences)

    def repeats_note(self) -> str:
        """Why these figures are not those of an experiment, if they are not."""
        if (repeats := self.options.repeats) == 1:
            return ""
        return (
            f"Each figure is the mean of {repeats} repeats with different seeds, so it may differ "
            "from that of `ltr experiment`, which has only the first. `--repeats 1` gives that one."
        )

    def _brief_parts(self) -> list[list[str]]:
        is_step = self.frame["mode"] == "forward"
        parts = [screen.table(self._overview(self.frame[~is_step]))] if not is_step.all() else []
        if is_step.any():
            steps = self._sheet("forward", self.frame[is_step])
            steps = renamed(steps, dict.fromkeys(("wins", "ties", "losses", "p")))
            parts.append(screen.table(replace(steps, notes=steps.notes[:1])))
        return [*parts, screen.paragraph(self.repeats_note())]

    def _overview(self, changes: pd.DataFrame) -> ResultSheet:
        """A row for each unit, the most missed first, and a column for each learner and mode."""
        first = "without" if (changes["mode"] == "without").any() else "alone"
        means = changes[changes["mode"] == first].groupby("unit", sort=False)["difference"].mean()
        units = means.sort_values(ascending=first == "without", kind="stable").index
        rows: dict[str, dict[str, Any]] = {u: {self.options.by: u} for u in units[:_MOST_UNITS]}
        headings, formats = {}, {}
        for (system, mode), part in sorted(
            changes.groupby(["system", "mode"], sort=False),
            key=lambda each: list(self.full).index(each[0][0]),
        ):
            column = f"{system} {'Δ without it' if mode == 'without' else 'it alone'}"
            headings[column], formats[column] = system, "+.4f" if mode == "without" else ".4f"
            for c in part[part["unit"].isin(rows)].itertuples():
                mark = "↓↑"[bool(c.difference > 0)] if c.corrected_p < SIGNIFICANT else ""
                value = c.difference if mode == "without" else c.value
                rows[c.unit][column] = Marked(value, mark=mark)
        title = f"{mean_name(self.measure)}: {self.study.label}, {self.study.describe_folds()}"
        notes = ["↓ ↑: significantly below or above the same learner with all features."]
        notes += [definition(self.measure)]
        notes += [f"These are {len(rows)} of {len(units)}."] * (len(rows) < len(units))
        return ResultSheet(title, [*rows.values()], notes, formats, headings=headings)

    def plot(self, path: StrPath | None = None, *, mode: str | None = None) -> "Figure":
        """One mode's changes, by default the first's. `path` saves it too."""
        from ltr.experiments.plots import changes_figure, steps_figure

        mode = mode or self.options.mode[0]
        rows = choose(dict(list(self.frame.groupby("mode"))), mode, "mode")
        if mode == "forward":
            return steps_figure(rows, self.full, self.measure).save(path)
        return changes_figure(rows, self.measure, MODES[mode][1]).save(path)

    def _record(self, options: dict[str, object]) -> Record:
        return record_of(self.study, self.options._asdict() | options)


def ablate(
    source: DatasetLike | Experiment,
    learners: Systems | None = None,
    *,
    modes: str | Sequence[str] = ("without", "alone"),
    by: str = "group",
    repeats: int = 3,
    steps: int = 4,
    test: str = "t",
    correction: str = "holm",
    **settings: Setting,
) -> Ablation:
    """Measure what each feature group is worth, by retraining without it or on it alone.

    Parameters
    ----------
    source, **settings
        As for `ltr.open_study`, or a finished experiment.
    learners
        Systems that learn, or rankers of your own. By default `linear` and `lambdamart`.
    modes, steps
        "without", "alone", and "forward" selection, which goes for so many `steps`.
    by
        What is taken away: a "group" or a "feature".
    repeats
        Each has its own folds and seed, and a request's value is its mean over them.
    test, correction
        The paired test and its correction, as for `ltr.compare`.

    Returns
    -------
    Ablation
        Its `frame` has each change in the first measure, with its interval and p-value.

    Examples
    --------
    >>> print(ltr.ablate("demo", "linear", modes="without"))  # doctest: +SKIP
    """
    study, names = open_with_systems(source, learners or LEARNERS, settings)
    modes = [*dict.fromkeys(as_names(modes))]
    able = {name: s for name, s in study.trainer().systems().items() if s.learn and not s.needs}
    for name in names:
        choose(able, name, "learner")
    for mode in modes:
        choose(MODES, mode, "mode")
    if not (modes and all(isinstance(n, int | np.integer) and n > 0 for n in (repeats, steps))):
        raise InputError("an ablation needs a mode, and 1 or more repeats and steps")
    paired_test([], [], test)  # these two refuse an unknown name now, and not after the work
    correct([], correction)
    options = AblationOptions(names, modes, by, repeats, steps, test, correction)
    singles = {name: [name] for name in study.table.names}
    units = choose({"group": study.groups, "feature": singles}, by, "unit")
    if len(units) < 2:
        raise InputError(f"an ablation needs two {by}s or more, not only {min(units)}")

    full, rows = {}, []
    for system in names:
        found = _Retraining(study, system, units, options)
        full[system] = float(found.values[_FULL].mean())
        for mode in modes:
            changes = found.changes(mode)
            tests = [
                paired_test(after, before, test, found.people, study.settings.seed)
                for _, after, before in changes
            ]
            corrected = correct(tests, correction)
            for (unit, after, _), result, p in zip(changes, tests, corrected, strict=True):
                row = {"mode": mode, "system": system, "unit": unit, "value": after.mean()}
                row |= asdict(result) | {"corrected_p": p}
                row["low"], row["high"] = row.pop("interval")
                rows.append(row)
    rows.sort(key=lambda row: modes.index(row["mode"]))
    return Ablation(study, study.judged.measure, full, pd.DataFrame(rows), options)


def save_ablation(
    source: DatasetLike | Ablation, out: StrPath = ".", *, figures: str = "svg", **keywords: Setting
) -> Ablation:
    """Run an ablation, and write its report in `runs/<name>/ablation/`.

    Parameters
    ----------
    source, **keywords
        As for `ltr.ablate`. A finished result is only saved.
    out, figures
        The output folder, which is checked before the work; and "svg", "pdf" or "png".

    Returns
    -------
    Ablation

    Examples
    --------
    >>> ltr.save_ablation("demo", learners="linear", repeats=1)  # doctest: +SKIP
    """
    return Ablation.run_and_save(ablate, source, out, keywords, figures=figures)


@dataclass(frozen=True, eq=False)
class UnitLearner:
    """Trains one system on the features of any chosen `units`."""

    trainer: Trainer
    system: str
    units: Units

    def fit(self, kept: Collection[str], data: LabelledFeatures) -> Ranker:
        """Units that tell nothing give a random order, which is what they are worth."""
        members = {name for unit in kept for name in self.units[unit]}
        if not members:
            return self.trainer.fixed("random", ())
        try:
            features = [name for name in data.table.names if name in members]
            return self.trainer.fit(self.system, data.select(features))
        except ConstantModelError:
            return self.trainer.fixed("random", ())

    def forward(self, validation: CrossValidation, steps: int) -> list[list[str]]:
        """For each fold, the first units in the order in which its training data picks them."""

        def quality(trial: tuple[int, list[str]]) -> float:
            fold, kept = trial
            learn = partial(self.fit, kept)
            return inner_quality(validation.training(fold), learn, self.trainer.seed)

        orders: list[list[str]] = [[] for _ in validation.folds]
        for step in range(1, steps + 1):
            trials = [
                (fold, [*order, unit])
                for fold, order in enumerate(orders)
                for unit in self.units
                if unit not in order
            ]
            found = np.fromiter(parallel_map(quality, trials, f"{self.system}, step {step}"), float)
            width = len(trials) // len(orders)
            best = found.reshape(-1, width).argmax(axis=1)
            orders = [trials[fold * width + at][1] for fold, at in enumerate(best)]
        return orders


class _Retraining:
    """Retrains one system. `values` has each model's measure by request, averaged over repeats."""

    def __init__(self, study: Study, system: str, units: Units, options: AblationOptions) -> None:
        self._units, self._modes, self._steps = units, options.mode, min(options.steps, len(units))
        self._orders: list[list[str]] = []
        rounds = []
        for repeat in range(options.repeats):
            validation = study.validation(repeat)
            learner = UnitLearner(study.trainer(repeat), system, units)
            rounds.append(self._measure(validation, learner, f"{system}, repeat {repeat + 1}"))
        self.values = {key: np.mean([r[key] for r in rounds], axis=0) for key in rounds[0]}
        self.people = validation.tested.requests["user_id"][validation.tested.active].tolist()

    def changes(self, mode: str) -> list[tuple[str, Floats, Floats]]:
        """Each row's label, its values, and those that they are compared with."""
        values = self.values
        if mode != "forward":
            return [(unit, values[mode, unit], values[_FULL]) for unit in self._units]
        steps = range(1, self._steps + 1)
        return [(self._label(k), values[mode, k], values[mode, k - 1]) for k in steps]

    def _measure(
        self, validation: CrossValidation, learner: UnitLearner, label: str
    ) -> dict[Key, Floats]:
        everything, folds = frozenset(self._units), len(validation.folds)
        plans = {_FULL: (everything,) * folds}  # each model's units in each fold
        if "without" in self._modes:
            plans |= {("without", unit): (everything - {unit},) * folds for unit in self._units}
        if "alone" in self._modes:
            plans |= {("alone", unit): (frozenset([unit]),) * folds for unit in self._units}
        if "forward" in self._modes:
            orders = learner.forward(validation, self._steps)
            self._orders += orders
            for step in range(self._steps + 1):
                plans["forward", step] = tuple(frozenset(order[:step]) for order in orders)
        distinct = [*dict.fromkeys(plans.values())]  # modes may share a model
        learners = [[partial(learner.fit, kept) for kept in plan] for plan in distinct]
        outcomes = validation.run_by_fold(learners, label)
        measured = validation.tested.measurer(learner.trainer.seed)
        values = {p: measured(o.scores) for p, o in zip(distinct, outcomes, strict=True)}
        return {key: values[plan] for key, plan in plans.items()}

    def _label(self, step: int) -> str:
        counts = Counter(order[step - 1] for order in self._orders).most_common()
        return f"{step}: " + ", ".join(f"{unit} ×{count}" for unit, count in counts)
