"""Which sections make up each kind of report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from ltr.core.tables.results import ResultSheet
from ltr.data.protocols.folds import tested_in
from ltr.experiments.ablation import Ablation
from ltr.experiments.diagnosis import Diagnosis
from ltr.experiments.experiment import Experiment
from ltr.experiments.explanation import Explanation
from ltr.experiments.fusion import Fusion
from ltr.experiments.learning_curve import LearningCurve
from ltr.experiments.report import features, reproduction, requests, systems
from ltr.experiments.report.document import (
    Block,
    Bullets,
    Chart,
    Charts,
    Report,
    SavedTable,
    Section,
    Table,
    distinct_slugs,
)
from ltr.experiments.report.manifest import Record
from ltr.experiments.study import Study
from ltr.experiments.summary import Summary
from ltr.experiments.weights import Weights

T = TypeVar("T")

_METHOD = (
    "A request is ranked by a model that never saw its judgments.",
    "An unjudged venue counts as not relevant.",
)
_ONE_SEED = (
    "Intervals and tests cover the sample of people or requests. They do not cover the choice of "
    "folds or of seed; `ltr experiment --seeds 5` shows that."
)
_OFFICIAL = (
    "The official runs were made before any judgments existed. The systems that learn here had "
    "those of the other folds; `profile-only` uses none."
)


@dataclass(frozen=True)
class Extras:
    """The further studies in an experiment's report. A text says why one is absent."""

    ablation: Ablation | str
    weights: Weights | str
    curve: LearningCurve | str


def experiment_report(
    experiment: Experiment, diagnosis: Diagnosis, extras: Extras | str, record: Record
) -> Report:
    """`extras` may be the reason why there are none."""
    study, contest = experiment.study, experiment.contest
    known = study.trainer().systems()
    key = {name: known[name].about.replace("`", "") for name in experiment.outcomes}
    key |= dict.fromkeys(experiment.outside, "a run that was made elsewhere")
    rows = [{"system": name, "what it is": about} for name, about in key.items()]
    means: list[Block] = [
        systems.means_charts("systems", experiment.everything, contest.baseline),
        Table("systems", experiment.sheet(), brief=True, marked=contest.best),
        *[_OFFICIAL] * bool(experiment.official and study.loaded.track),
        Table("main", replace(experiment.paper_table(), title="For a paper"), folded=True),
        Table(None, ResultSheet("What each system is", rows), folded=True),
    ]
    explain = reproduction.explain_command(study, record, diagnosis.system)
    sections = [
        Section("Systems", means),
        *systems.significance(contest),
        *systems.candidates(experiment),
        *systems.views(experiment),
        *systems.breakdowns(experiment.parts),
        *requests.sections(diagnosis, explain),
        *_extras(extras),
        features.features_section(study, experiment.tested.table),
        *_ending("experiment", study, record, experiment.notes()),
    ]
    return _report("Experiment report", study, sections, experiment.finding())


def summary_report(summary: Summary, records: Sequence[Record], record: Record) -> Report:
    """`records` are those of each dataset's study."""
    names = distinct_slugs(list(summary.datasets))
    charts = [
        Chart(f"seeds-{file}", partial(summary.plot, dataset=name))
        for name, file in zip(summary.datasets, names, strict=True)
    ]
    spreads = ResultSheet("Every measure, over the seeds", summary.frame.to_dict("records"))
    means: list[Block] = [
        Table("main", summary.paper_table()),
        Charts(charts, "A seed changes the folds, the learners, ties and any derived judgments."),
        Table("spread", spreads, folded=True, labels=2),
        SavedTable("seeds", ResultSheet("By seed", summary.by_seed.to_dict("records"))),
    ]
    tests = [
        Table(f"significance-{file}", replace(r.contest.tests, title=name), True, labels=2)
        for (name, r), file in zip(summary.datasets.items(), names, strict=True)
        if r.contest.rivals
    ]
    studies = [repeats.study for repeats in summary.datasets.values()]
    sections = [
        Section("Systems", means),
        *[Section("Significance", tests)] * bool(tests),
        Section("Notes and limits", [Bullets([*summary.sheets()[0].notes, *_METHOD])]),
        reproduction.of_studies("experiment", studies, records, record),
    ]
    facts = {"Datasets": str(len(studies)), "Seeds": ", ".join(map(str, summary.seeds))}
    generated = any(study.loaded.generated for study in studies)
    title = ", ".join(summary.datasets)
    return Report("Summary", title, sections, summary.finding(), facts, generated)


def ablation_report(ablation: Ablation, record: Record) -> Report:
    """A section for each mode."""
    study = ablation.study
    sections = features.ablation_sections(ablation)
    sections.append(Section("Features", [Table("features", features.glossary(study), folded=True)]))
    sections += _ending("ablate", study, record)
    return _report("Ablation", study, sections, ablation.finding())


def weights_report(weights: Weights, record: Record) -> Report:
    """The weights, the main effects and the features."""
    study = weights.study
    sections = [*features.weights_sections(weights), features.features_section(study, study.table)]
    sections += _ending("weights", study, record)
    return _report("Weights", study, sections, weights.finding())


def curve_report(curve: LearningCurve, record: Record) -> Report:
    """One figure and its table."""
    sections = [systems.curve_section(curve), *_ending("curve", curve.study, record)]
    return _report("Learning curve", curve.study, sections, curve.finding())


def explanation_report(sheet: Explanation, record: Record) -> Report:
    """One suggestion's score by feature, and its whole request."""
    study = sheet.diagnosis.experiment.study
    request = Section("The request", requests.lookup(sheet.diagnosis, ""))
    sections = [features.explanation_section(sheet), request, *_ending("weights", study, record)]
    return _report("Explanation", study, sections, f"{sheet.title}. {sheet.notes[1]}")


def fusion_report(fusion: Fusion, runs: Sequence[Path], record: Record) -> Report:
    """Judged fusions against their best input."""
    contest, sheet = fusion.contest, fusion.sheets()[0]
    assert fusion.experiment is not None
    study = fusion.experiment.study
    means: list[Block] = [
        systems.means_charts("systems", contest.scored, contest.baseline),
        Table("systems", sheet, marked=contest.best),
        Table("main", contest.paper_table("For a paper"), folded=True),
    ]
    sections = [
        Section("Systems", means),
        *systems.significance(contest),
        *(features.weights_sections(fusion.weights) if fusion.weights else ()),
        reproduction.of_fusion(runs if len(runs) == len(study.table.names) else (), record),
    ]
    return Report("Fusion", sheet.title, sections, fusion.finding(), _facts(study))


def _facts(study: Study) -> dict[str, str]:
    """The size of what is tested, and how."""
    data, folds = study.judged, study.folds()
    tested = data.active & tested_in(folds)
    counts = {
        "Requests tested": tested.sum(),
        "People": data.requests["user_id"][tested].nunique(),
        "Their candidates": tested[data.table.query].sum(),
        "Features": len(data.table.names),
    }
    if data.requests["user_id"].equals(data.requests["query_id"]):  # people are not known
        del counts["People"]
    if len(folds) == 1:
        counts["Requests to learn from"] = folds[0].train.sum()
    how = {"Split": study.describe_folds(), "Seed": str(study.settings.seed)}
    return {name: f"{count:,}" for name, count in counts.items()} | how


def _extras(extras: Extras | str) -> list[Section]:
    if isinstance(extras, str):
        return [Section("Further studies", [extras])]

    def either(title: str, result: T | str, show: Callable[[T], list[Section]]) -> list[Section]:
        return [Section(title, [result])] if isinstance(result, str) else show(result)

    return [
        *either("Ablation", extras.ablation, _ablation),
        *either("Weights", extras.weights, partial(features.weights_sections, folded=True)),
        *either("Learning curve", extras.curve, lambda c: [systems.curve_section(c, within=True)]),
    ]


def _ablation(ablation: Ablation) -> list[Section]:
    (section,) = features.ablation_sections(ablation, folded=True)
    about = (
        f"Each learner is trained again without one group of features. {ablation.finding()} "
        "`ltr ablate` adds repeats, each group alone, single features and forward selection."
    )
    return [Section("Ablation", [about, *section.blocks])]


def _ending(command: str, study: Study, record: Record, notes: Sequence[str] = ()) -> list[Section]:
    limits = Section(
        "Notes and limits", [Bullets([*(notes or study.notes()), *_METHOD, _ONE_SEED])]
    )
    return [limits, reproduction.of_studies(command, [study], [record], record)]


def _report(kind: str, study: Study, sections: Sequence[Section], finding: str) -> Report:
    return Report(kind, study.name, sections, finding, _facts(study), study.loaded.generated)
