"""Fuse run files: by fixed formulas and, given judgments, with weights learned out of fold."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError, choose
from ltr.core.files import StrPath
from ltr.core.settings import Setting, as_names
from ltr.core.tables.results import ResultSheet
from ltr.data.dataset import Dataset
from ltr.data.loading import make_dataset
from ltr.experiments.contest import Contest
from ltr.experiments.experiment import Experiment, run_experiment
from ltr.experiments.result import Result, with_mrr
from ltr.experiments.study import open_study
from ltr.experiments.weights import LEARNERS, Weights, compare_weights
from ltr.rankers.ranker import as_run
from ltr.trec.evaluation.scoring import Evaluation
from ltr.trec.fusion import FUSIONS, fuse_runs, run_features
from ltr.trec.runs import name_runs

if TYPE_CHECKING:
    from ltr.core.drawing import Figure

LEARNED = ("weighted-sum", *LEARNERS)
MAX_GRID = 300
_FINEST_STEPS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Fusion(Result):
    """The fused runs by method. With judgments, also their scores and the learned models."""

    runs: Mapping[str, pd.DataFrame]
    normalisation: str
    evaluation: Evaluation | None = None
    """Of the best input run, which comes first, and of each fused run."""
    experiment: Experiment | None = None
    """The runs as features, for `compare_weights` and `ablate`."""

    @cached_property
    def weights(self) -> Weights | None:
        """The weight of each input, if `linear` or `lambdamart` is among the methods."""
        learned = set(LEARNERS) & set(self.runs)
        return compare_weights(self.experiment) if self.experiment and learned else None

    def means(self) -> dict[str, dict[str, float]]:
        """`{run: {measure: mean}}`; empty without judgments."""
        return self.evaluation.means() if self.evaluation else {}

    def sheets(self) -> list[ResultSheet]:
        if not (self.evaluation and self.experiment):
            rows = [
                {"method": method, "queries": run["query_id"].nunique(), "documents": len(run)}
                for method, run in self.runs.items()
            ]
            return [ResultSheet(f"Fusion, {self.normalisation}", rows)]
        scored, study = self.evaluation, self.experiment.study
        sheet = with_mrr(
            scored.sheet(f"Fusion of {len(study.table.names)} runs, {self.normalisation}")
        )
        note = (
            f"Learned fusions are out of fold, {study.describe_folds()}. The best input is chosen "
            "on these same judgments, which flatters it."
        )
        weights = [self.weights.sheet()] if self.weights else []
        return [replace(sheet, notes=[*sheet.notes, note]), self.contest.tests, *weights]

    @cached_property
    def contest(self) -> Contest:
        """The fused runs against the best input."""
        if not self.evaluation:
            raise InputError("a fusion has scores only if it is given qrels")
        return Contest(self.evaluation, self.evaluation.systems[0])

    def finding(self) -> str:
        return self.contest.finding() if self.evaluation else ""

    @property
    def frame(self) -> pd.DataFrame:
        """The scores; without judgments, the fused runs under a column `method`."""
        if self.evaluation:
            return self.sheets()[0].frame
        return pd.concat(self.runs, names=["method"]).reset_index(0).reset_index(drop=True)

    def plot(self, path: StrPath | None = None, *, measure: str | None = None) -> "Figure":
        """Each run's mean, with its interval. `path` saves it too."""
        from ltr.trec.evaluation.plots import means_figure

        return means_figure(self.contest.scored, measure, self.contest.baseline).save(path)

    def _extent(self) -> str:
        return f"runs by {', '.join(self.runs)}"


def fuse(
    runs: Iterable[Any] | Mapping[str, Any],
    methods: Sequence[str] = (),
    *,
    qrels: Any = None,
    normalisation: str = "min-max",
    requests: pd.DataFrame | None = None,
    **changes: Setting,
) -> Fusion:
    """Fuse files or named frames. With no method named: `rrf`, or with `qrels` all of them.

    `requests` tells who made each request, so that folds and tests go by person.
    """
    named = name_runs(runs)
    if len(named) < 2:
        raise InputError("fusion needs two runs or more")
    if requests is not None and qrels is None:
        raise InputError("--requests is for folds and tests, which need judgments; add --qrels")
    if requests is not None and "user_id" not in requests:
        raise InputError("the requests need a user_id column, to tell who made each")
    seed = changes.get("seed") or 0
    known = dict.fromkeys([*FUSIONS, *LEARNED])
    methods = [name.lower() for name in as_names(methods)]
    methods = [*dict.fromkeys(methods)] or (["rrf"] if qrels is None else [*known])
    for name in methods:
        choose(known, name, "fusion")
        if name in LEARNED and qrels is None:
            raise InputError(f"{name} learns its weights from judgments; give them with --qrels")
    fused = {
        m: fuse_runs(named, m, normalisation, seed).to_pandas() for m in methods if m in FUSIONS
    }
    if qrels is None:
        return Fusion(fused, normalisation)

    dataset = _dataset(_features(named, normalisation), qrels, requests)
    changes["measures"] = changes.get("measures") or ("P@5", "nDCG@5", "RR")
    study = open_study(dataset, **changes)
    experiment = run_experiment(study, [name for name in LEARNERS if name in methods] or ["random"])
    if "weighted-sum" in methods:
        scores = _weighted_sum(experiment)
        fused["weighted-sum"] = as_run(experiment.tested.table, scores, seed, study.settings.depth)
    fused |= {name: experiment.run(name) for name in LEARNERS if name in methods}
    inputs = experiment.evaluate(named, dataset.qrels)
    best = inputs.best_first()[0]
    scored = experiment.evaluate({f"best input ({best})": named[best], **fused}, dataset.qrels)
    return Fusion(fused, normalisation, scored, experiment)


def _dataset(features: pd.DataFrame, qrels: Any, requests: pd.DataFrame | None) -> Dataset:
    if requests is not None:
        asked = features[["query_id"]].drop_duplicates()
        requests = asked.merge(requests[["query_id", "user_id"]].astype(str), how="left")
        requests["user_id"] = requests["user_id"].fillna("request " + requests["query_id"])
    # Checked under other names, or a run called `label` would be taken for judgments.
    masked = features.rename(columns={n: f"run {i}" for i, n in enumerate(features.columns[2:])})
    dataset = make_dataset("fusion", features=masked, qrels=qrels, requests=requests)
    assert dataset.features is not None
    return replace(dataset, features=dataset.features.set_axis(features.columns, axis=1))


def _features(runs: Mapping[str, Any], normalisation: str) -> pd.DataFrame:
    """A document that a run lacks scores 0, or that run's lowest for the query if that is less."""
    features = run_features(runs, normalisation).to_pandas()
    lowest = features.groupby("query_id")[list(runs)].transform("min").clip(upper=0).fillna(0)
    return features.fillna(lowest)


def weight_grid(runs: int) -> Ints:
    """All ways to share out equal steps of weight: ten, or as many as keep the grid small.

    The steps are whole numbers, as in floats some points would not sum to exactly 1.
    """
    fitting = (n for n in range(_FINEST_STEPS, 0, -1) if math.comb(n + runs - 1, n) <= MAX_GRID)
    shares = combinations_with_replacement(range(runs), next(fitting, 1))
    return np.array([np.bincount(share, minlength=runs) for share in shares])


def _weighted_sum(experiment: Experiment) -> Floats:
    """Each fold's scores under the grid point that does best on its training requests."""
    data, study = experiment.tested, experiment.study
    grid = weight_grid(len(data.table.names))
    measured = data.measurer(study.settings.seed)

    def scores(weights: Ints) -> Floats:
        return np.asarray((data.table.values * weights).sum(axis=1) / weights.sum())

    values = np.array([measured(scores(weights)) for weights in grid])
    fused = np.empty(len(data.table))
    for fold, rows in zip(experiment.validation.folds, experiment.validation.rows, strict=True):
        best = values[:, fold.train[data.active]].mean(axis=1).argmax()
        fused[rows] = scores(grid[best])[rows]
    return fused
