"""Fuse run files: by fixed formulas and, given judgments, with weights learned out of fold."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, combinations_with_replacement
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError, choose
from ltr.core.files import StrPath, check_not_input, is_path
from ltr.core.outputs import check_outputs
from ltr.core.settings import Setting, as_names
from ltr.core.tables.inputs import TableSource
from ltr.core.tables.results import ResultSheet
from ltr.data.asked import read_asked
from ltr.data.dataset import Dataset
from ltr.data.loading import make_dataset
from ltr.experiments.experiment import LEARNERS, Experiment
from ltr.experiments.leaderboard import Leaderboard
from ltr.experiments.report.data_files import run_files
from ltr.experiments.report.destination import Destination, check_figures
from ltr.experiments.report.manifest import Record, hashed
from ltr.experiments.result import Result
from ltr.experiments.running import run_experiment
from ltr.experiments.study import open_study
from ltr.experiments.weights import Weights, compare_weights
from ltr.experiments.wording import screen
from ltr.experiments.wording.findings import finding
from ltr.experiments.wording.glossary import FUSION_METHODS, definition
from ltr.experiments.wording.tables import in_our_words, of_requests, short_table
from ltr.experiments.wording.tasks import Task
from ltr.rankers.ranker import as_run
from ltr.trec.evaluation.scoring import Evaluation
from ltr.trec.fusion import FUSIONS, fuse_runs, run_features
from ltr.trec.runs import Runs, TableLike, name_runs

if TYPE_CHECKING:
    from ltr.core.drawing import Figure

log = logging.getLogger(__name__)

LEARNED = ("weighted-sum", *LEARNERS)
MAX_GRID = 300
_FINEST_STEPS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Fusion(Result):
    """The fused runs by method. With judgments, also their scores and the learned models."""

    runs: Mapping[str, pd.DataFrame]
    files: Mapping[str, Sequence[Path]]
    """The inputs that are files: the `run`, `qrels` and `requests` ones."""
    options: Mapping[str, object]
    """The options of `ltr fuse` that ask for it."""
    evaluation: Evaluation | None = None
    """The measures of the best input run, which comes first, and of each fused run."""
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
            return [ResultSheet(f"Fusion, {self.options['normalisation']}", rows)]
        scored, study = self.evaluation, self.experiment.study
        sheet = in_our_words(
            scored.sheet(
                f"Fusion of {len(study.table.names)} runs, {self.options['normalisation']}"
            )
        )
        weights = [self.weights.sheet()] if self.weights else []
        return [
            replace(sheet, notes=[*sheet.notes, self._method]),
            in_our_words(self.leaderboard.tests),
            *weights,
        ]

    @cached_property
    def leaderboard(self) -> Leaderboard:
        """The fused runs against the best input."""
        if not self.evaluation:
            raise InputError("a fusion has scores only if it is given qrels")
        return Leaderboard(self.evaluation, self.evaluation.systems[0])

    def finding(self) -> str:
        if not self.experiment:
            return ""
        runs = len(self.experiment.study.table.names)
        return finding(self.leaderboard, Task(f"{runs} runs to fuse"))

    @property
    def _method(self) -> str:
        assert self.experiment
        return (
            f"Learned fusions are out of fold, {self.experiment.study.describe_folds()}. The best "
            "input is chosen on these same judgments, which flatters it."
        )

    def _brief_parts(self) -> list[list[str]]:
        if not self.evaluation:
            return super()._brief_parts()
        scores = short_table(self.leaderboard, self.evaluation.systems, self.sheets()[0].title)
        leader = self.leaderboard.leader
        notes = [
            f"{leader} is {FUSION_METHODS[leader]}.",
            definition(self.leaderboard.measure),
            self._method,
        ]
        reliance = f"Each run is a feature. {self.weights.reliance()}" if self.weights else ""
        return [screen.table(replace(scores, notes=notes)), screen.paragraph(reliance)]

    def warnings(self) -> list[str]:
        return [of_requests(note) for note in self.evaluation.notes] if self.evaluation else []

    @property
    def frame(self) -> pd.DataFrame:
        """The scores; without judgments, the fused runs under a column `method`."""
        if self.evaluation:
            return self.sheets()[0].frame
        return pd.concat(self.runs, names=["method"]).reset_index(0).reset_index(drop=True)

    def plot(self, path: StrPath | None = None, *, measure: str | None = None) -> "Figure":
        """Each run's mean, with its interval. `path` saves it too."""
        from ltr.trec.evaluation.plots import means_figure

        return means_figure(self.leaderboard.scored, measure, self.leaderboard.baseline).save(path)

    def __repr__(self) -> str:
        return f"<Fusion of runs by {', '.join(self.runs)}>"

    def save(self, out: StrPath = "runs/fusion", *, figures: str = "svg") -> Path:
        """Write the runs and, if they were scored, a report. `out` may be one run's file."""
        from ltr.experiments.report.contents import fusion_report

        out = Path(out).expanduser()
        place = _destination(out, figures, len(self.runs) > 1, [*chain(*self.files.values())])
        files = run_files(self.runs, out)
        if place is None:
            files.popitem()[1](out)
            log.info("Saved %s", out)
            return out
        options = {**self.options, "figures": None if figures == "svg" else figures}
        options = {name: value for name, value in options.items() if value is not None}
        settings = {
            name: options.pop(name) for name in sorted(options.keys() & {"depth", "rankers"})
        }
        hashes = [entry for role, paths in self.files.items() for entry in hashed(role, paths)]
        record = Record("fusion", settings, options, hashes)
        if self.evaluation:
            files |= fusion_report(self, record).files(out, figures)
        place.save(files, record)
        return out


def fuse(
    runs: Runs,
    methods: str | Sequence[str] = (),
    *,
    qrels: TableSource | None = None,
    normalisation: str = "min-max",
    requests: TableSource | Dataset | None = None,
    data_dir: StrPath | None = None,
    **settings: Setting,
) -> Fusion:
    """Fuse runs by fixed formulas or, given judgments, with weights learned out of fold.

    Parameters
    ----------
    runs, qrels
        As for `ltr.evaluate`.
    methods
        "combsum", "combmnz", "rrf" or "borda"; with `qrels` also "weighted-sum", "linear" or
        "lambdamart". By default "rrf", or with `qrels` all of them.
    normalisation
        How each run's scores are scaled within a request.
    requests, data_dir
        A table or a dataset that tells who made each request, so that folds and tests go by
        person; and the folder of the known datasets.
    **settings
        As for `ltr.open_study`: `seed`, `folds`, `measures` and so on.

    Returns
    -------
    Fusion
        Its `runs` has a frame for each method. With `qrels`, print it for their scores.

    Examples
    --------
    >>> ltr.fuse(["a.run", "b.run"], "combsum").save("fused.run")  # doctest: +SKIP
    """
    named = name_runs(runs)
    files = _files(named, qrels, requests)
    options = {"method": as_names(methods), "data": data_dir, "normalisation": normalisation}
    options |= {"measure" if name == "measures" else name: v for name, v in settings.items()}
    options |= {role: files[role][0] for role in ("qrels", "requests") if files[role]}
    if len(named) < 2:
        raise InputError("fusion needs two runs or more")
    if requests is not None and qrels is None:
        raise InputError("--requests is for folds and tests, which need judgments; add --qrels")
    people = None if requests is None else read_asked(requests, data_dir).requests
    if people is not None and "user_id" not in people:
        raise InputError("the requests need a user_id column, to tell who made each")
    seed = settings.get("seed") or 0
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
        return Fusion(fused, files, options)

    dataset = _dataset(_features(named, normalisation), qrels, people)
    settings["measures"] = settings.get("measures") or ("P@5", "nDCG@5", "RR")
    study = open_study(dataset, **settings)
    experiment = run_experiment(study, [name for name in LEARNERS if name in methods] or ["random"])
    if "weighted-sum" in methods:
        scores = _weighted_sum(experiment)
        fused["weighted-sum"] = as_run(experiment.tested.table, scores, seed, study.settings.depth)
    fused |= {name: experiment.run(name) for name in LEARNERS if name in methods}
    inputs = experiment.evaluate(named, dataset.qrels)
    best = inputs.best_first()[0]
    scored = experiment.evaluate({f"best input ({best})": named[best], **fused}, dataset.qrels)
    return Fusion(fused, files, options, scored, experiment)


def save_fusion(
    runs: Runs,
    out: StrPath = "runs/fusion",
    methods: str | Sequence[str] = (),
    *,
    figures: str = "svg",
    **keywords: Setting,
) -> Fusion:
    """Fuse runs, and write them to a run file, or to a folder with a report.

    Parameters
    ----------
    runs, methods, **keywords
        As for `ltr.fuse`.
    out, figures
        A file if its name has an extension, and else a folder; and "svg", "pdf" or "png".

    Returns
    -------
    Fusion

    Examples
    --------
    >>> ltr.save_fusion(["a.run", "b.run"], "fused.run", "rrf")  # doctest: +SKIP
    """
    files = _files(name_runs(runs), keywords.get("qrels"), keywords.get("requests"))
    several = len(as_names(methods)) > 1 or (not methods and keywords.get("qrels") is not None)
    _destination(Path(out).expanduser(), figures, several, [*chain(*files.values())])
    (fusion := fuse(runs, methods, **keywords)).save(out, figures=figures)
    return fusion


def _files(runs: Mapping[str, object], qrels: object, requests: object) -> dict[str, list[Path]]:
    given = {"run": [*runs.values()], "qrels": [qrels], "requests": [requests]}
    return {role: [Path(each) for each in some if is_path(each)] for role, some in given.items()}


def _destination(out: Path, figures: str, several: bool, inputs: list[Path]) -> Destination | None:
    """The checked folder, or None if `out` is a file that can take the run."""
    check_figures(figures)
    if out.is_dir() or not (out.exists() or out.suffix):
        (place := Destination("fuse", out, out, inputs)).check()
        return place
    if several:
        raise InputError("is a file, which holds one run; give one --method, or a folder", out)
    check_not_input(out, inputs)
    check_outputs([] if out.exists() else [out])  # one that exists may be /dev/stdout
    return None


def _dataset(features: pd.DataFrame, qrels: TableSource, requests: pd.DataFrame | None) -> Dataset:
    """A dataset whose features are the runs' scores."""
    if requests is not None:
        asked = features[["query_id"]].drop_duplicates()
        requests = asked.merge(requests[["query_id", "user_id"]].astype(str), how="left")
        requests["user_id"] = requests["user_id"].fillna("request " + requests["query_id"])
    # Checked under other names, or a run called `label` would be taken for judgments.
    masked = features.rename(columns={n: f"run {i}" for i, n in enumerate(features.columns[2:])})
    dataset = make_dataset("fusion", features=masked, qrels=qrels, requests=requests)
    assert dataset.features is not None
    return replace(dataset, features=dataset.features.set_axis(features.columns, axis=1))


def _features(runs: Mapping[str, TableLike], normalisation: str) -> pd.DataFrame:
    """A column for each run. What it lacks gets 0, or its lowest for the query if that is less."""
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
