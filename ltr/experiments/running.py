"""The main job: cross-validate every system that the data allows."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import cast

import numpy as np

from ltr.components.plugins import as_list
from ltr.core.errors import InputError, choose
from ltr.core.files import StrPath
from ltr.core.memory import release_memory
from ltr.core.settings import Setting
from ltr.experiments.all_venues import recommender_outcomes
from ltr.experiments.breakdowns import described_requests
from ltr.experiments.crossval import CrossValidation, Outcome
from ltr.experiments.experiment import Experiment
from ltr.experiments.outside import coverage, outside_runs
from ltr.experiments.reranking import base_of, reranker_outcome
from ltr.experiments.settings import Systems
from ltr.experiments.study import DatasetLike, Study, open_study
from ltr.experiments.wording.notes import (
    ABSENT,
)
from ltr.features.chunks import LARGE_PAIRS
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.ranker import ConstantModelError


def run_experiment(source: DatasetLike, systems: Systems = (), **settings: Setting) -> Experiment:
    """Cross-validate systems on a dataset, and score them.

    Parameters
    ----------
    source, **settings
        As for `ltr.open_study`. `runs` adds files or frames that were made elsewhere, and
        `baseline` names the system, run or run file that the others are tested against.
    systems
        Names; rankers, recommenders and rerankers of your own; or a dict of them by name. By
        default all that the data allows. `tune=N` gives each N trials on validation requests.

    Returns
    -------
    Experiment
        Print it for the results, or its `brief()` for one screen of them. It has each system's
        `run(name)` and `model(name, fold)`, the paired tests as `comparison()`, and `save(out)`
        for the run files and the report.

    Examples
    --------
    >>> print(ltr.run_experiment("demo", ["pitt", "linear"], seed=1))  # doctest: +SKIP
    """
    study, named = open_with_systems(source, systems, settings)
    trainer, named = study.trainer(), named or study.settings.systems
    for name in named:
        trainer.system(name)
    for column in study.settings.breakdowns:
        choose(dict.fromkeys(described_requests(study)), column, "request column")
    outside, baseline = outside_runs(study)
    if baseline and baseline not in outside:
        if lacking := study.lacking(baseline):
            needs = " and ".join(lacking)
            raise InputError(f"the baseline {baseline} needs {needs}, which this lacks")
        named = (*named, baseline) if named else ()
    absent = [] if named else [*filter(study.lacking, trainer.systems())]
    skipped = dict.fromkeys(absent, ABSENT)
    systems = [name for name in dict.fromkeys(named or trainer.systems()) if name not in skipped]
    validation, results = _outcomes(study, systems)
    outcomes = {}
    for name, outcome in results.items():
        if not (fault := _fault(outcome)):
            outcomes[name] = outcome
        elif named or name in ("lambdamart", baseline):  # if trees find nothing, all is empty
            raise InputError(f"{name} cannot be scored: {fault}")
        else:
            skipped[name] = fault
    return Experiment(study, validation, outcomes, skipped, outside, baseline, bool(named))


def _outcomes(study: Study, systems: Sequence[str]) -> tuple[CrossValidation, dict[str, Outcome]]:
    """Each system's scores. A reranker brings its base, and recommenders alone need no features."""
    trainer, folds = study.trainer(), study.folds()
    bases = {name: base_of(trainer, name) for name in systems}
    plain = [*dict.fromkeys(bases.values())]
    found: dict[str, Outcome] = {}
    if whole := [name for name in plain if trainer.system(name).recommender]:
        found = recommender_outcomes(study, whole, with_candidates=whole != plain)
    if others := [name for name in plain if name not in whole]:
        validation = study.validation()
        results = validation.run([partial(trainer.fit, name) for name in others])
        found |= zip(others, results, strict=True)
        if len(study.table) > LARGE_PAIRS and not study.model.learns(study.world):
            validation = study.validation()  # without the rows that the learners have unpacked
            release_memory()
    else:
        validation = CrossValidation(cast(LabelledFeatures, found[whole[0]].own_lists), folds)
    for name, base in bases.items():
        if name != base:
            is_faulty = _fault(found[base])
            found[name] = (
                found[base] if is_faulty else reranker_outcome(study, name, found[base], validation)
            )
    return validation, {n: found[n] for name, base in bases.items() for n in (base, name)}


def save_experiment(
    source: DatasetLike | Experiment,
    out: StrPath = ".",
    *,
    studies: bool | None = None,
    figures: str = "svg",
    **keywords: Setting,
) -> Experiment:
    """Run an experiment, and write its tables and, in `runs/<name>/`, its runs and report.

    Parameters
    ----------
    source, **keywords
        As for `ltr.run_experiment`. A finished result is only saved.
    out, figures
        The output folder, which is checked before the work; and "svg", "pdf" or "png".
    studies
        Add an ablation, the weights and a learning curve. By default, if they are quick.

    Returns
    -------
    Experiment

    Examples
    --------
    >>> ltr.save_experiment("demo", "paper", systems=["pitt", "linear"])  # doctest: +SKIP
    """
    how = {"studies": studies, "figures": figures}
    return Experiment.run_and_save(run_experiment, source, out, keywords, **how)


def open_with_systems(
    source: DatasetLike | Experiment, systems: Systems, settings: Mapping[str, Setting]
) -> tuple[Study, tuple[str, ...]]:
    """Open a study that knows any rankers of the user's among `systems`, and give their names."""
    study = open_study(source.study if isinstance(source, Experiment) else source, **settings)
    coverage(study)
    if all(isinstance(system, str) for system in as_list(systems)):
        return study, tuple(dict.fromkeys(as_list(systems)))
    study = open_study(study, systems=systems)
    return study, study.settings.systems


def _fault(outcome: Outcome) -> str | None:
    """Why a system's scores cannot be evaluated, if they cannot."""
    if None in outcome.rankers:
        return f"it would be a constant, as {ConstantModelError()}"
    return "no candidate is near enough" if np.isnan(outcome.scores).all() else None
