"""Which sections make up each kind of report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial, singledispatch

from ltr.core.errors import InputError
from ltr.core.memory import release_memory
from ltr.core.tables.results import ResultSheet
from ltr.data.protocols.folds import tested_in
from ltr.experiments.ablation import Ablation, ablate
from ltr.experiments.diagnosis import Diagnosis
from ltr.experiments.experiment import LEARNERS, Experiment
from ltr.experiments.explanation import Explanation
from ltr.experiments.fusion import Fusion
from ltr.experiments.interactions import find_interactions
from ltr.experiments.leaderboard import Leaderboard, best_of
from ltr.experiments.learning_curve import LearningCurve, learning_curve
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
from ltr.experiments.running import run_experiment
from ltr.experiments.study import Study
from ltr.experiments.summary import Summary
from ltr.experiments.weights import Weights, compare_weights
from ltr.experiments.wording import findings, overview
from ltr.experiments.wording.glossary import FUSION_METHODS, definition
from ltr.experiments.wording.notes import later_crawl
from ltr.experiments.wording.tables import in_our_words, paper_table, with_column
from ltr.experiments.wording.tasks import task_of
from ltr.features.chunks import LARGE_PAIRS
from ltr.trec.evaluation.results import mean_name

MAX_STUDY_CANDIDATES, MAX_STUDY_GROUPS = 10_000, 12
"""Within these, the further studies take seconds, and a report has them unasked."""
_ONE_SEED = (
    "Intervals and tests cover the sample of people or requests. They do not cover the choice of "
    "folds or of seed; `ltr experiment --seeds 5` shows that."
)
_GROUPS = "Related features make a group. “Features”, below, says what is in each."
_QUICK = (
    "This is one repeat, on the folds of the tables above. `ltr ablate` averages three with "
    "different seeds, so its figures are steadier and may differ from these; `--repeats 1` gives "
    "these. It also tries each group alone, single features and forward selection."
)


@singledispatch
def report_of(result: StudyResult, record: Record) -> Report:
    """The report of any kind of result. `record` is what its manifest says."""
    raise NotImplementedError(type(result).__name__)


@report_of.register
def _experiment(experiment: Experiment, record: Record) -> Report:
    diagnosis, wanted = Diagnosis(experiment, experiment.best), record.options["studies"]
    study, leaderboard = experiment.study, experiment.leaderboard
    about, pair = overview.descriptions(experiment), (leaderboard.leader, leaderboard.baseline)
    explain = reproduction.explain_command(study, record, diagnosis.system)
    sections = [
        _task(study, experiment.evaluation.measures, {name: about[name] for name in pair}),
        *systems.overall(experiment),
        *systems.position(experiment),
        *systems.significance(leaderboard),
        *systems.tuning(experiment),
        *systems.candidates(experiment),
        *systems.views(experiment),
        *systems.breakdowns(experiment.parts),
    ]
    tidy = release_memory if len(experiment.tested.table) > LARGE_PAIRS else lambda: None
    tidy()
    sections += requests.sections(diagnosis, explain)
    tidy()
    if experiment.has_candidates or wanted:
        sections += _further_studies(experiment, wanted)
    if experiment.has_candidates:
        sections.append(features.features_section(study, experiment.tested.table))
    report = _report("Experiment report", experiment, sections, record, experiment.notes())
    if wanted is not False and (lead := _lead_without_later_crawl(experiment)):
        return replace(report, finding=f"{overview.finding(experiment, with_caveat=False)} {lead}")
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
    repeats = summary.datasets.values()
    about = {name: phrase for each in repeats for name, phrase in each.about.items()}
    measures = dict.fromkeys(m for each in repeats for m in each.leaderboard.scored.measures)
    tasks = [f"On `{name}`: {each.task.description}" for name, each in summary.datasets.items()]
    standings = {name: findings.standings(r.leaderboard) for name, r in summary.datasets.items()}
    means: list[Block] = [
        Bullets([f"On `{name}`: {said}" for name, said in standings.items() if said]),
        SavedTable("main", main := summary.paper_table()),
        Table(None, with_column(main, "what it is", about)),
        Charts(charts, "A seed changes the folds, the learners, ties and any requests it draws."),
        Table("spread", spreads, folded=True, labels=2),
        SavedTable("seeds", ResultSheet("By seed", summary.by_seed.to_dict("records"))),
    ]
    tests = [
        Table(
            f"significance-{file}",
            replace(in_our_words(r.leaderboard.tests), title=name),
            True,
            labels=2,
        )
        for (name, r), file in zip(summary.datasets.items(), names, strict=True)
        if r.leaderboard.rivals
    ]
    compared = {name: r.leaderboard for name, r in summary.datasets.items() if r.leaderboard.rivals}
    over = ", counting a request once for each seed" * (len(summary.seeds) > 1)
    found = Bullets(
        [f"On `{name}`{over}: {findings.wins_and_losses(each)}" for name, each in compared.items()]
    )
    studies = [each.study for each in repeats]
    sections = [
        Section("The task", [*tasks, Bullets(list(map(definition, measures)))]),
        Section("Systems", means),
        *[Section("Tuning", [Table("tuning", sheet) for sheet in summary.sheets()[1:]])]
        * bool(summary.sheets()[1:]),
        *[Section("Significance", [found, *tests])] * bool(tests),
        Section("Notes and limits", [Bullets([*summary.sheets()[0].notes, *_method(studies)])]),
        reproduction.of_studies("experiment", studies, records, record),
    ]
    facts = {"Datasets": str(len(studies)), "Seeds": ", ".join(map(str, summary.seeds))}
    generated = any(study.loaded.generated for study in studies)
    title = ", ".join(summary.datasets)
    return Report("Summary", title, sections, summary.finding(), facts, generated)


@report_of.register
def _ablation(ablation: Ablation, record: Record) -> Report:
    glossary = Section("Features", [Table("features", features.glossary(ablation.study), True)])
    about = overview.described(ablation.study, ablation.options.systems)
    task = _task(ablation.study, [ablation.measure], about, _GROUPS, ablation.repeats_note())
    sections = [task, *features.ablation_sections(ablation), glossary]
    return _report("Ablation", ablation, sections, record)


@report_of.register
def _weights(weights: Weights, record: Record) -> Report:
    described = features.features_section(weights.study, weights.study.table)
    sections = [
        _task(weights.study, [weights.measure], overview.described(weights.study, LEARNERS)),
        *features.weights_sections(weights),
        described,
    ]
    return _report("Weights", weights, sections, record)


@report_of.register
def _curve(curve: LearningCurve, record: Record) -> Report:
    task = _task(
        curve.study, [curve.measure], overview.described(curve.study, curve.frame["system"])
    )
    return _report("Learning curve", curve, [task, systems.curve_section(curve)], record)


@report_of.register
def _explanation(sheet: Explanation, record: Record) -> Report:
    request = Section("The request", requests.lookup(sheet.diagnosis, ""))
    return _report("Explanation", sheet, [features.explanation_section(sheet), request], record)


def fusion_report(fusion: Fusion, record: Record) -> Report:
    """Judged fusions against their best input."""
    leaderboard, sheet = fusion.leaderboard, fusion.sheets()[0]
    assert fusion.experiment is not None
    study, runs = fusion.experiment.study, fusion.files["run"]
    about = FUSION_METHODS | {leaderboard.baseline: "the best of the runs that are fused"}
    means: list[Block] = [
        findings.standings(leaderboard),
        *systems.scores_table("systems", sheet, leaderboard.best, True, about),
        " ".join(sheet.notes[1:]),
        systems.means_charts("systems", leaderboard.scored, leaderboard.baseline),
        Table("main", paper_table(leaderboard, "For a paper"), folded=True),
    ]
    task = "A fusion merges several runs' lists for a request into one, and the judgments score it."
    sections = [
        Section("The task", [task, Bullets(list(map(definition, leaderboard.scored.measures)))]),
        Section("Systems", means),
        *systems.significance(leaderboard),
        *(features.weights_sections(fusion.weights) if fusion.weights else ()),
        reproduction.of_fusion(runs if len(runs) == len(study.table.names) else (), record),
    ]
    return Report("Fusion", sheet.title, sections, fusion.finding(), _facts(study))


def _task(study: Study, measures: Sequence[str], about: Mapping[str, str], *more: str) -> Section:
    """What is asked, and what the measures and the systems of the finding are."""
    terms = [
        *(f"`{name}`: {phrase}." for name, phrase in about.items()),
        *map(definition, measures),
    ]
    description = task_of(study.dataset).description
    return Section("The task", [description, Bullets(terms), *filter(None, more)])


def _method(studies: Sequence[Study]) -> list[str]:
    """How requests are scored. Visits and clicks leave no venue unjudged."""
    unjudged = any(systems.is_judged(study.protocol) for study in studies)
    held_out = "A request is ranked by a model that never saw what is relevant to it."
    return [held_out, *["An unjudged venue counts as not relevant."] * unjudged]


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
    if counts["People"] == counts["Requests tested"]:  # as where people are not known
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
        said, *figures = features.ablation_sections(found, True)[0].blocks
        return [Section("Quick ablation", [said, f"{_GROUPS} {_QUICK}", *figures])]

    makers: dict[str, Callable[[], list[Section]]] = {
        "Quick ablation": ablation,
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
    if not ((crawl := later_crawl(experiment.study)) and (official := experiment.official)):
        return ""
    best, rival = experiment.best, official.systems[0]
    if best_of(experiment.everything, [best, rival]) == rival:
        return ""
    try:
        blind = run_experiment(experiment.study, [best], features={"venue_numbers": False})
    except InputError:
        return f"{crawl} Without them `{best}` cannot be made."
    left = Leaderboard(blind.evaluation.beside(official).only([best, rival]), rival)
    return (
        f"{crawl} Without them `{best}` has {mean_name(left.measure)} "
        f"{left.scored.mean(best, left.measure):.4f}, {left.verdict} the best official run."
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
    limits = Bullets([*(notes or study.notes()), *_method([study]), _ONE_SEED])
    again = reproduction.of_studies(result.command, [study], [record], record)
    sections = [*sections, Section("Notes and limits", [limits]), again]
    facts = _facts(study, result)
    return Report(kind, study.name, sections, result.finding(), facts, study.loaded.generated)
