"""Which sections make up each kind of report."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, singledispatch

from ltr.core.errors import InputError
from ltr.core.tables.results import ResultSheet
from ltr.data.protocols.folds import tested_in
from ltr.experiments.ablation import Ablation, ablate
from ltr.experiments.diagnosis import Diagnosis
from ltr.experiments.experiment import LEARNERS, Experiment, run_experiment
from ltr.experiments.explanation import Explanation
from ltr.experiments.fusion import Fusion
from ltr.experiments.interactions import find_interactions
from ltr.experiments.leaderboard import Leaderboard, best_of
from ltr.experiments.learning_curve import LearningCurve, learning_curve
from ltr.experiments.outside import LOGGED, later_crawl_caveat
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
from ltr.experiments.result import StudyResult
from ltr.experiments.study import Study
from ltr.experiments.summary import Summary
from ltr.experiments.weights import Weights, compare_weights

MAX_STUDY_CANDIDATES, MAX_STUDY_GROUPS = 10_000, 12
"""Within these, the further studies take seconds, and a report has them unasked."""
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


@singledispatch
def report_of(result: StudyResult, record: Record) -> Report:
    """The report of any kind of result. `record` is what its manifest says."""
    raise NotImplementedError(type(result).__name__)


@report_of.register
def _experiment(experiment: Experiment, record: Record) -> Report:
    diagnosis, wanted = Diagnosis(experiment, experiment.best), record.options["studies"]
    study, leaderboard = experiment.study, experiment.leaderboard
    known = study.trainer().systems()
    key = {name: known[name].about.replace("`", "") for name in experiment.outcomes}
    key |= dict.fromkeys(experiment.outside, "a run that was made elsewhere")
    key |= {LOGGED: "the order that was shown"} if experiment.position_bias else {}
    rows = [{"system": name, "what it is": about} for name, about in key.items()]
    means: list[Block] = [
        systems.means_charts("systems", experiment.everything, leaderboard.baseline),
        Table("systems", experiment.sheet(), brief=True, marked=leaderboard.best),
        *filter(None, [" ".join(experiment.what_ranked_what())]),
        *[_OFFICIAL] * bool(experiment.official and study.loaded.track),
        Table("main", replace(experiment.paper_table(), title="For a paper"), folded=True),
        Table(None, ResultSheet("What each system is", rows), folded=True),
    ]
    explain = reproduction.explain_command(study, record, diagnosis.system)
    sections = [
        Section("Systems", means),
        *systems.position(experiment),
        *systems.significance(leaderboard),
        *systems.tuning(experiment),
        *systems.candidates(experiment),
        *systems.views(experiment),
        *systems.breakdowns(experiment.parts),
        *requests.sections(diagnosis, explain),
    ]
    if experiment.has_candidates or wanted:
        sections += _further_studies(experiment, wanted)
    if experiment.has_candidates:
        sections.append(features.features_section(study, experiment.tested.table))
    report = _report("Experiment report", experiment, sections, record, experiment.notes())
    if wanted is not False and (lead := _lead_without_later_crawl(experiment)):
        return replace(report, finding=f"{leaderboard.finding()} {lead}")
    return report


@report_of.register
def _summary(summary: Summary, record: Record) -> Report:
    records = [replace(record, settings=own) for own in record.settings.values()]
    names = distinct_slugs(list(summary.datasets))
    charts = [
        Chart(f"seeds-{file}", partial(summary.plot, dataset=name))
        for name, file in zip(summary.datasets, names, strict=True)
    ]
    spreads = ResultSheet("Every measure, over the seeds", summary.frame.to_dict("records"))
    means: list[Block] = [
        Table("main", summary.paper_table()),
        Charts(charts, "A seed changes the folds, the learners, ties and any questions it draws."),
        Table("spread", spreads, folded=True, labels=2),
        SavedTable("seeds", ResultSheet("By seed", summary.by_seed.to_dict("records"))),
    ]
    tests = [
        Table(f"significance-{file}", replace(r.leaderboard.tests, title=name), True, labels=2)
        for (name, r), file in zip(summary.datasets.items(), names, strict=True)
        if r.leaderboard.rivals
    ]
    studies = [repeats.study for repeats in summary.datasets.values()]
    sections = [
        Section("Systems", means),
        *[Section("Tuning", [Table("tuning", sheet) for sheet in summary.sheets()[1:]])]
        * bool(summary.sheets()[1:]),
        *[Section("Significance", tests)] * bool(tests),
        Section("Notes and limits", [Bullets([*summary.sheets()[0].notes, *_METHOD])]),
        reproduction.of_studies("experiment", studies, records, record),
    ]
    facts = {"Datasets": str(len(studies)), "Seeds": ", ".join(map(str, summary.seeds))}
    generated = any(study.loaded.generated for study in studies)
    title = ", ".join(summary.datasets)
    return Report("Summary", title, sections, summary.finding(), facts, generated)


@report_of.register
def _ablation(ablation: Ablation, record: Record) -> Report:
    glossary = Section("Features", [Table("features", features.glossary(ablation.study), True)])
    return _report("Ablation", ablation, [*features.ablation_sections(ablation), glossary], record)


@report_of.register
def _weights(weights: Weights, record: Record) -> Report:
    described = features.features_section(weights.study, weights.study.table)
    return _report("Weights", weights, [*features.weights_sections(weights), described], record)


@report_of.register
def _curve(curve: LearningCurve, record: Record) -> Report:
    return _report("Learning curve", curve, [systems.curve_section(curve)], record)


@report_of.register
def _explanation(sheet: Explanation, record: Record) -> Report:
    request = Section("The request", requests.lookup(sheet.diagnosis, ""))
    return _report("Explanation", sheet, [features.explanation_section(sheet), request], record)


def fusion_report(fusion: Fusion, record: Record) -> Report:
    """Judged fusions against their best input."""
    leaderboard, sheet = fusion.leaderboard, fusion.sheets()[0]
    assert fusion.experiment is not None
    study, runs = fusion.experiment.study, fusion.files["run"]
    means: list[Block] = [
        systems.means_charts("systems", leaderboard.scored, leaderboard.baseline),
        Table("systems", sheet, marked=leaderboard.best),
        Table("main", leaderboard.paper_table("For a paper"), folded=True),
    ]
    sections = [
        Section("Systems", means),
        *systems.significance(leaderboard),
        *(features.weights_sections(fusion.weights) if fusion.weights else ()),
        reproduction.of_fusion(runs if len(runs) == len(study.table.names) else (), record),
    ]
    return Report("Fusion", sheet.title, sections, fusion.finding(), _facts(study))


def _facts(study: Study, result: StudyResult | None = None) -> dict[str, str]:
    """The size of what is tested, and how. Recommenders alone have no candidates to count."""
    alone = result if isinstance(result, Experiment) and not result.has_candidates else None
    data, folds = alone.tested if alone else study.judged, study.folds()
    tested = data.active & tested_in(folds)
    counts = {
        "Requests tested": tested.sum(),
        "People": data.requests["user_id"][tested].nunique(),
    }
    if alone:
        counts["Venues"] = len(data.table.doc_ids)
    else:
        counts["Their candidates"] = tested[data.table.query].sum()
        counts["Features"] = len(data.table.names)
    if data.requests["user_id"].equals(data.requests["query_id"]):  # people are not known
        del counts["People"]
    if len(folds) == 1 and not alone:
        counts["Requests to learn from"] = folds[0].train.sum()
    how = {"Split": study.describe_folds(), "Seed": str(study.settings.seed)}
    return {name: f"{count:,}" for name, count in counts.items()} | how


def _further_studies(experiment: Experiment, wanted: bool | None) -> list[Section]:
    """A quick ablation, the weights and a learning curve, if they are wanted or take seconds."""
    study = experiment.study
    unasked = wanted is None and set(LEARNERS) <= set(experiment.outcomes)
    small = len(study.table) <= MAX_STUDY_CANDIDATES and len(study.groups) <= MAX_STUDY_GROUPS
    if not (wanted or (unasked and small)):
        why = (
            f"A report has them unasked if `linear` and `lambdamart` are run on at most "
            f"{MAX_STUDY_CANDIDATES:,} candidates and {MAX_STUDY_GROUPS} feature groups. "
        )
        absent = (
            "An ablation, the weights and a learning curve were not computed. "
            f"{why * (wanted is None)}Add `--studies` for them, or run `ltr ablate`, `ltr weights` "
            "and `ltr curve`."
        )
        pairs = [features.interactions_section(find_interactions(experiment))] if unasked else []
        return [*pairs, Section("Further studies", [absent])]

    def ablation() -> list[Section]:
        found = ablate(study, modes="without", repeats=1)
        about = (
            f"Each learner is trained again without one group of features. {found.finding()} "
            "`ltr ablate` adds repeats, each group alone, single features and forward selection."
        )
        return [Section("Ablation", [about, *features.ablation_sections(found, True)[0].blocks])]

    makers: dict[str, Callable[[], list[Section]]] = {
        "Ablation": ablation,
        "Weights": lambda: features.weights_sections(compare_weights(experiment), folded=True),
        "Learning curve": lambda: [systems.curve_section(learning_curve(study), within=True)],
    }
    sections = []
    for title, make in makers.items():
        try:
            sections += make()
        except InputError as error:  # a study that the data does not allow costs nothing else
            sections.append(Section(title, [f"Not computed: {error}."]))
    return sections


def _lead_without_later_crawl(experiment: Experiment) -> str:
    """What is left of a lead over the official runs, without what they could not have seen."""
    if not (later_crawl_caveat(experiment.study) and experiment.official):
        return ""
    best, rival = experiment.best, experiment.official.systems[0]
    if best_of(experiment.everything, [best, rival]) == rival:
        return ""
    what = "venue ratings and counts that were crawled a year after the track"
    try:
        blind = run_experiment(experiment.study, [best], features={"venue_numbers": False})
    except InputError:
        return f"The lead of `{best}` rests on {what}: without them it cannot be made."
    left = Leaderboard(blind.everything.only([best, rival]), rival)
    verb = "uses" if left.verdict == "ahead of" else "rests on"
    return (
        f"The lead of `{best}` over the official runs {verb} {what}: without them it has "
        f"{left.scored.mean(best, left.measure):.4f}, {left.verdict} the best run."
    )


def _report(
    kind: str,
    result: StudyResult,
    sections: Sequence[Section],
    record: Record,
    notes: Sequence[str] = (),
) -> Report:
    """A report on one dataset: its own sections, and then the limits and how to reproduce it."""
    study = result.study
    limits = Bullets([*(notes or study.notes()), *_METHOD, _ONE_SEED])
    again = reproduction.of_studies(result.command, [study], [record], record)
    sections = [*sections, Section("Notes and limits", [limits]), again]
    facts = _facts(study, result)
    return Report(kind, study.name, sections, result.finding(), facts, study.loaded.generated)
