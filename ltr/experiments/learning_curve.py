"""How good the learners get with fewer judged requests, and so what more would be worth."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ltr.core.errors import InputError, choose
from ltr.core.files import StrPath
from ltr.core.ordering import hash_ids
from ltr.core.settings import Setting
from ltr.core.tables.results import ResultSheet
from ltr.experiments.experiment import LEARNERS, Experiment
from ltr.experiments.report.manifest import Record, record_of
from ltr.experiments.result import StudyResult
from ltr.experiments.running import open_with_systems
from ltr.experiments.settings import Systems
from ltr.experiments.study import DatasetLike, Study
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.ranker import ConstantModelError, Ranker
from ltr.rankers.trainer import Trainer
from ltr.trec.evaluation.results import mean_name
from ltr.trec.evaluation.significance import SIGNIFICANT, mean_interval, paired_test

if TYPE_CHECKING:
    from ltr.core.drawing import Figure

FEWEST, POINTS = 8, 6
"""The training requests are halved until so few are left, or the curve has so many points."""


@dataclass(frozen=True, eq=False, repr=False)
class LearningCurve(StudyResult):
    """`frame` has a row for each system and count of training `requests`, the fewest first."""

    command, folder = "curve", "curve"

    study: Study
    measure: str
    frame: pd.DataFrame

    def sheets(self) -> list[ResultSheet]:
        rows = [
            {"system": p.system, "requests": p.requests, mean_name(self.measure): p.value}
            | {"95%": (p.low, p.high), "Δ": p.difference, "p": p.p}
            for p in self.frame.itertuples()
        ]
        notes = [
            "Requests: how many judged ones a model learns from, on average over the folds. All "
            "are scored on the same requests. Δ and its paired p are against the largest model."
        ]
        if self.study.model.learns(self.study.world):
            notes.append("Features and generators that learn still see the whole training fold.")
        title = f"Learning curve: {self.study.label}, {self.study.describe_folds()}"
        return [ResultSheet(title, rows, notes, {"95%": ".3f", "Δ": "+.4f", "p": ".3g"})]

    def finding(self) -> str:
        if self.study.refusal:
            return self.study.refusal
        sentences = []
        for system, points in self.frame.groupby("system", sort=False):
            fewest, half, whole = (points.iloc[at] for at in (0, -2, -1))
            fewer = points[:-1]
            rises = ((fewer["p"] < SIGNIFICANT) & (fewer["difference"] < 0)).all()
            outlook = "and more should help" if rises else "which may be chance"
            if half["p"] < SIGNIFICANT and not rises:
                outlook = "which is significant"
            sentences.append(
                f"`{system}` has {mean_name(self.measure)} {fewest['value']:.3f} with "
                f"{fewest['requests']:,} judged requests and {whole['value']:.3f} with "
                f"{whole['requests']:,}. The last doubling gave {0 - half['difference']:+.3f} "
                f"(p = {half['p']:.2g}), {outlook}."
            )
        return " ".join(sentences)

    def plot(self, path: StrPath | None = None) -> "Figure":
        """The measure over the number of judged requests. `path` saves it too."""
        from ltr.experiments.plots import curve_figure

        return curve_figure(self.frame, self.measure).save(path)

    def _record(self, options: dict[str, object]) -> Record:
        return record_of(self.study, {"systems": list(self.frame["system"].unique())} | options)


def learning_curve(
    source: DatasetLike | Experiment, learners: Systems | None = None, **settings: Setting
) -> LearningCurve:
    """Train on a half, a quarter and so on of the judged requests, to see what more are worth.

    Parameters
    ----------
    source, **settings
        As for `ltr.open_study`, or a finished experiment.
    learners
        Systems that learn, or rankers of your own. By default `linear` and `lambdamart`.

    Returns
    -------
    LearningCurve
        Its `frame` has the first measure at each size, with a paired test against the largest.

    Examples
    --------
    >>> ltr.learning_curve("demo", "linear").plot("curve.pdf")  # doctest: +SKIP
    """
    study, learners = open_with_systems(source, learners or LEARNERS, settings)
    trainer = study.trainer()
    able = {name: system for name, system in trainer.systems().items() if system.learn}
    for name in learners:
        choose(able, name, "learner")
    validation = study.validation()
    folds, tested = range(len(validation.folds)), validation.tested
    counts = np.array([(fold.train & validation.data.active).sum() for fold in validation.folds])
    shares = [share for k in range(POINTS) if (share := 0.5**k) * counts.mean() >= FEWEST][::-1]
    if len(shares) < 2:
        raise InputError(f"a learning curve needs {2 * FEWEST} judged requests to train on")
    measured = tested.measurer(trainer.seed)
    people = tested.requests["user_id"][tested.active].tolist()
    rows = []
    for system in learners:
        plans = [[partial(_fit, trainer, system, share, k) for k in folds] for share in shares]
        values = [measured(outcome.scores) for outcome in validation.run_by_fold(plans, system)]
        for share, found in zip(shares, values, strict=True):
            test, (low, high) = (
                paired_test(found, values[-1], "t", people),
                mean_interval(found, people),
            )
            rows.append(
                {"system": system, "requests": round(np.ceil(share * counts).mean())}
                | {"value": found.mean(), "low": low, "high": high}
                | {"difference": test.difference, "p": test.p if share < 1 else np.nan}
            )
    return LearningCurve(study, tested.measure, pd.DataFrame(rows))


def save_learning_curve(
    source: DatasetLike | Experiment | LearningCurve,
    out: StrPath = ".",
    *,
    figures: str = "svg",
    **keywords: Setting,
) -> LearningCurve:
    """Draw a learning curve, and write its report in `runs/<name>/curve/`.

    Parameters
    ----------
    source, **keywords
        As for `ltr.learning_curve`. A finished result is only saved.
    out, figures
        The output folder, which is checked before the work; and "svg", "pdf" or "png".

    Returns
    -------
    LearningCurve

    Examples
    --------
    >>> ltr.save_learning_curve("demo", learners="linear")  # doctest: +SKIP
    """
    return LearningCurve.run_and_save(learning_curve, source, out, keywords, figures=figures)


def _fit(trainer: Trainer, system: str, share: float, fold: int, data: LabelledFeatures) -> Ranker:
    """Fit to a seeded share of the requests; a random order if that share teaches nothing."""
    judged = np.flatnonzero(data.active)
    order = np.argsort(hash_ids(data.table.query_ids[judged], trainer.seed + fold))
    drawn = judged[order[: int(np.ceil(share * len(judged)))]]
    part = data.take(np.isin(np.arange(len(data.active)), drawn))
    teaches = pd.Series(part.relevance).groupby(part.table.query).nunique().max() > 1
    try:
        return trainer.fit(system, part) if teaches else trainer.fixed("random", ())
    except ConstantModelError:
        return trainer.fixed("random", ())
