"""The runs that an experiment is compared with: the user's, and the dataset's official ones."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ltr.components.outside_runs import read_outside
from ltr.core.errors import InputError, did_you_mean
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in
from ltr.data.protocols.folds import tested_in
from ltr.experiments.study import Study
from ltr.trec.evaluation.results import Evaluation
from ltr.trec.runs import run_name

LOGGED = "logged"
"""The order in which a log's venues were shown, as a run."""
FEW_OFFICIAL = 5
"""So many official runs are all shown. Of more, only the best and the median are."""


class OfficialRuns:
    """A dataset's official runs. `runs` has those that are shown, and `scored` also a median."""

    def __init__(
        self, data: Dataset, evaluate: Callable[[Mapping[str, pd.DataFrame]], Evaluation]
    ) -> None:
        whole = {name: read_outside(name, file, data) for name, file in data.official_runs.items()}
        runs = {name: _among(data.candidates, run) for name, run in whole.items()}
        is_cut = any(len(runs[name]) < len(whole[name]) for name in runs)
        self.notes = ["The official runs are cut to the requests' own candidates."] * is_cut
        scored = evaluate(runs)
        order = scored.best_first()
        names = {name: f"{name} (official)" for name in order}
        if len(order) > FEW_OFFICIAL:
            names = {order[0]: f"best official (run {order[0]})"}
        self.runs = {shown: runs[name] for name, shown in names.items()}
        self.scored = scored.renamed(names)
        if len(order) > FEW_OFFICIAL:
            self.scored = self.scored.beside(_median(scored))


def _among(candidates: pd.DataFrame | None, run: pd.DataFrame) -> pd.DataFrame:
    """Our systems rank only the given candidates, so a fair rival may rank no others."""
    if candidates is None:
        return run
    run = run.merge(candidates[["query_id", "doc_id"]].astype(str))
    return run.assign(rank=run.groupby("query_id").cumcount() + 1)


def _median(scored: Evaluation) -> Evaluation:
    """One made-up system that has, on each measure, the scores of the median run."""
    count, name = len(scored.systems), f"median of {len(scored.systems)} official"
    middle = {
        measure: sorted(scored.systems, key=partial(scored.mean, measure=measure))[count // 2]
        for measure in scored.measures
    }
    scores = {measure: scored.values(run, measure) for measure, run in middle.items()}
    return replace(scored.renamed({middle[scored.measures[0]]: name}), scores={name: scores})


def outside_runs(study: Study) -> tuple[dict[str, pd.DataFrame], str | None]:
    """The runs from elsewhere, under names that no system has, and the chosen baseline's name."""
    runs, baseline = dict(study.settings.runs), study.settings.baseline
    systems = study.trainer().systems()
    if study.curve:
        if LOGGED in runs or LOGGED in systems:
            raise InputError(f"the name '{LOGGED}' is that of the order shown; choose another")
        runs[LOGGED], baseline = _logged_run(study), baseline or LOGGED
    is_file = baseline and baseline not in runs and baseline not in systems
    if baseline and is_file:
        if not Path(baseline).is_file():
            hint = did_you_mean(baseline, [*systems, *runs])
            raise InputError(f"the baseline '{baseline}' is no system, run or file; {hint}")
        files = {name: run for name, run in runs.items() if isinstance(run, str)}
        same = (n for n, run in files.items() if Path(run).resolve() == Path(baseline).resolve())
        name = next(same, baseline if run_name(baseline) in runs else run_name(baseline))
        runs[name], baseline = baseline, name
    names = {name: f"{name} (outside)" if name in systems else name for name in runs}
    tested = study.dataset.requests["query_id"][tested_in(study.folds())]
    frames = {}
    for name, source in runs.items():
        run = read_outside(name, source, study.dataset)
        frames[names[name]] = run[run["query_id"].isin(tested)]
        if frames[names[name]].empty:
            raise InputError(f"the run {name} has none of the tested requests, as {tested.iloc[0]}")
    return frames, names[baseline] if baseline and is_file else baseline


def _logged_run(study: Study) -> pd.DataFrame:
    """The tested lists of a log, in the order in which they were shown."""
    qrels, requests = study.dataset.qrels, study.dataset.requests
    assert qrels is not None
    shown = qrels[is_in(qrels["query_id"], requests["query_id"][tested_in(study.folds())])]
    return shown[["query_id", "doc_id"]].assign(score=-shown["position"].astype(float))


def has_outside_runs(study: Study) -> bool:
    """Whether any run was made elsewhere: as a rival, the baseline, features or candidates."""
    settings = study.settings
    names_a_file = settings.baseline and settings.baseline not in (
        *study.trainer().systems(),
        LOGGED,
    )
    runs = settings.runs, settings.features.runs, settings.candidates.runs
    return bool(any(runs) or names_a_file or study.loaded.official_runs)


def coverage(study: Study, tested: bool = True) -> list[str]:
    """A note for each feature or candidate run that lacks some training or tested requests.

    A feature run that lacks all of either is refused, since no model could make use of it.
    """
    settings, notes = study.settings, []
    for use, runs in (("feature", settings.features.runs), ("candidate", settings.candidates.runs)):
        for name, source in runs.items():
            listed = np.zeros(len(study.dataset.requests), bool)
            listed[read_outside(name, source, study.dataset)["request"]] = True
            parts = {"training": study.protocol.learns_from(study.dataset)}
            parts |= {"tested": tested_in(study.folds())} if tested else {}
            for part, rows in parts.items():
                if listed[rows].all():
                    continue
                absent = study.dataset.requests["query_id"][rows & ~listed]
                lack = (
                    f"{use} run {name} lacks {len(absent):,} of the {rows.sum():,} {part} "
                    f"requests, such as '{absent.iloc[0]}'"
                )
                if use == "feature" and not listed[rows].any():
                    raise InputError(
                        f"the {lack}; a feature needs both parts, so rank them all with its system"
                    )
                notes.append(f"The {lack}.")
    return notes
