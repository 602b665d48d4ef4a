"""The sections on how well the systems did: overall, against the baseline, and in parts."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from ltr.core.tables.results import ResultSheet
from ltr.data.protocols.protocol import Protocol
from ltr.experiments.breakdowns import ABOUT_THE_PERSON, MIN_PEOPLE, Breakdown
from ltr.experiments.experiment import Experiment
from ltr.experiments.leaderboard import Leaderboard
from ltr.experiments.learning_curve import LearningCurve
from ltr.experiments.misses import misses
from ltr.experiments.plots import MAX_PARTS, breakdowns_figure, drawn_parts
from ltr.experiments.report.document import (
    Block,
    Bullets,
    Chart,
    Charts,
    SavedTable,
    Section,
    Table,
    distinct_slugs,
    slug,
)
from ltr.experiments.report.reproduction import tuned_file
from ltr.experiments.wording import findings, overview
from ltr.experiments.wording.glossary import GENERATORS
from ltr.experiments.wording.notes import paper_caveats, what_ranked_what
from ltr.experiments.wording.phrases import counted, percent
from ltr.experiments.wording.tables import in_our_words, renamed, with_column
from ltr.experiments.wording.tasks import task_of
from ltr.trec.evaluation.plots import gains_figure, means_figure, tests_figure
from ltr.trec.evaluation.results import Evaluation
from ltr.trec.evaluation.significance import SIGNIFICANT

FILLED = f"A filled mark has a corrected p below {SIGNIFICANT}."
_MEASURES_DRAWN = 3
_RAW_CLICKS = (
    "People click what they see, so measures of raw clicks, such as nDCG, favour `logged`, the "
    "order that was shown. Only IPS-DCG allows for that."
)
_SIZES = {
    "profile_size": "A profile's size counts their rated examples and likes.",
    "history_length": "A history's length counts their earlier check-ins or visits.",
}
_FIRST_VISITS = (
    "A first visit is to a venue where the person had never been. “Discovery”, below, scores those "
    "again with the person's own venues taken out of each list, which makes them easier."
)


def means_charts(
    name: str, scored: Evaluation, baseline: str, most: int = _MEASURES_DRAWN
) -> Charts:
    """Each system's means with their intervals: a figure for each of the first measures."""
    measures = [m for m in scored.measures if m not in scored.counts][:most] or scored.measures[:1]
    names = [name, *(f"{name}-{each}" for each in distinct_slugs(measures)[1:])]
    charts = [
        Chart(file, partial(means_figure, scored, measure, baseline))
        for file, measure in zip(names, measures, strict=True)
    ]
    return Charts(charts, "Means with 95% intervals. The dashed line is the baseline.")


def scores_table(
    name: str, sheet: ResultSheet, marked: str, judged: bool, about: Mapping[str, str] | None = None
) -> list[Block]:
    """A table of means as it is saved, and as it is shown: with what each system is `about`.

    The judged share is shown only if venues were `judged`. Where the answers are people's visits,
    it would be the share of right answers under a misleading name.
    """
    column = sheet.columns[-1]
    top = f"top {column.partition('@')[2]}"
    shown = renamed(sheet, {column: f"{top} judged" if judged else None})
    note = f"{sheet.notes[0]} “95%” is a mean's 95% confidence interval."
    if judged:
        note += f" “{top.capitalize()} judged” is the share of those venues that have a judgment, "
        note += "good or bad; the others count as not relevant."
    shown = replace(with_column(shown, "what it is", about) if about else shown, notes=[note])
    return [SavedTable(name, sheet), Table(None, shown, folded=not about, marked=marked)]


def overall(experiment: Experiment) -> list[Section]:
    """Every system's scores with what it is, and where the best one fails."""
    board, scored = experiment.leaderboard, experiment.everything
    about, judged = overview.descriptions(experiment), is_judged(experiment.study.protocol)
    standing = f"{overview.why_the_baseline(experiment)} {findings.standings(board)}".strip()
    blocks: list[Block] = [
        *filter(None, [standing]),
        *scores_table("systems", experiment.sheet(), board.best, judged, about),
        *[_RAW_CLICKS] * bool(experiment.position_bias and len(scored.measures) > 1),
        means_charts("systems", scored, board.baseline),
        *filter(
            None, [" ".join([*what_ranked_what(experiment), *paper_caveats(experiment.study)])]
        ),
        Table("main", replace(experiment.paper_table(), title="For a paper"), folded=True),
    ]
    failures = [misses(experiment), *[_FIRST_VISITS] * bool(experiment.discovery)]
    return [Section("Systems", blocks), *[Section("Where it fails", failures)] * bool(failures[0])]


def is_judged(protocol: Protocol) -> bool:
    """Whether venues have grades, good and bad, and not only visits or clicks."""
    return not (protocol.predicts_visits or protocol.has_positions)


def significance(leaderboard: Leaderboard) -> list[Section]:
    """The paired tests, and the leader's gain on each request."""
    if not leaderboard.rivals:
        return []
    about = (
        f"{findings.wins_and_losses(leaderboard)} {findings.power(leaderboard)} Each system is "
        "tested against the baseline on the same requests, which can tell apart two systems whose "
        "own intervals overlap."
    )
    gains = leaderboard.gains()
    charts = [
        Chart("significance", partial(tests_figure, leaderboard.tests)),
        Chart(
            "differences",
            partial(gains_figure, np.array([row["Δ"] for row in gains.rows]), leaderboard.measure),
        ),
    ]
    caption = (
        f"First, paired differences from the baseline, with 95% intervals. {FILLED} Second, "
        f"`{leaderboard.leader}` less the baseline, request by request, from the largest gain "
        "to the largest loss."
    )
    tests = in_our_words(leaderboard.tests)
    key = (
        "Δ is a system's mean less the baseline's; wins, ties and losses count requests. p is the "
        "chance of so large a Δ between equal systems, and corrected p allows for their number."
    )
    tests = replace(tests, notes=[key, *tests.notes])
    table = Table("significance", tests, marked=leaderboard.best, labels=2)
    blocks: list[Block] = [about, Charts(charts, caption), table, SavedTable("differences", gains)]
    return [Section("Significance", blocks)]


def position(experiment: Experiment) -> list[Section]:
    """For a log, the chance of being seen and the estimated gains over the logged order."""
    if not (bias := experiment.position_bias):
        return []
    caption = (
        "Raw clicks mix position with quality. Where they fall faster than the chance of being "
        "seen, the old ranker put better venues first."
    )
    blocks: list[Block] = [experiment.study.refusal or " ".join(bias.notes()[:2])]
    blocks.append(Charts([Chart("position", bias.plot)], caption))
    if bias.gains.rows:
        blocks += [bias.finding(), Table("gains", bias.gains, marked=bias.gains.rows[0]["system"])]
    return [Section("Position bias", [*blocks, Table("position", bias.curve_sheet(), True)])]


def tuning(experiment: Experiment) -> list[Section]:
    """The winners and all trials, if any system was tuned."""
    if not (found := experiment.tuning) or not found.folds:
        return []
    about = "`tuned.toml`, beside this report, has the winners for `ltr train`."
    saved = [about] if tuned_file(experiment.study, found) else []
    trials = Table("trials", found.trials(), folded=True)
    return [Section("Tuning", [found.finding(), Table("tuning", found.sheet()), *saved, trials])]


def candidates(experiment: Experiment) -> list[Section]:
    """How much each generator finds of what is relevant, if there are several."""
    if not (sheet := experiment.recalls):
        return []
    *each, together = sheet.rows
    best = max(each, key=lambda row: row["recall"])
    found = (
        f"Generators propose the candidates that a ranker then orders: here about "
        f"{counted(round(together['venues']), 'venue')} for a request, which hold "
        f"{percent(together['recall'])} of the relevant ones. "
        + "No ranker of candidates can find the rest. " * (together["recall"] < 1)
        + f"No generator finds more than `{best['generator']}`, with {percent(best['recall'])}."
    )
    about = {row["generator"]: GENERATORS.get(row["generator"], "yours") for row in sheet.rows}
    shown = renamed(with_column(sheet, "what it is", about), {"by it alone": "found by no other"})
    note = "Recall is the mean share of a request's relevant venues that a generator proposes."
    charts = Charts(
        [Chart("recall", partial(sheet.plot, column="recall"))], "Each generator's recall."
    )
    tables: list[Block] = [SavedTable("recall", sheet), Table(None, replace(shown, notes=[note]))]
    return [Section("Candidates", [found, *tables, charts])]


def views(experiment: Experiment) -> list[Section]:
    """A section for each kind of request that is scored by itself."""
    task = replace(task_of(experiment.study.dataset), given="")
    task = replace(task, answer="the next venue") if task.has_one_answer else task
    return [
        Section(
            view.name,
            [
                f"Only the requests where {view.about}. {findings.finding(board, task)}",
                means_charts(slug(view.name), board.scored, board.baseline, 1),
                *scores_table(slug(view.name), experiment.view_sheet(view), board.best, False),
            ],
        )
        for view, board in experiment.views.items()
    ]


def breakdowns(parts: list[Breakdown]) -> list[Section]:
    """The results by how much is known of the person (the cold start), and by context."""
    named = dict(zip(distinct_slugs([f"by {part.column}" for part in parts]), parts, strict=True))
    personal = {name: part for name, part in named.items() if part.column in ABOUT_THE_PERSON}
    others = {name: part for name, part in named.items() if name not in personal}
    sections = [
        Section("Cold start", [_cold_start(personal.values()), *_parts("cold-start", personal)]),
        Section("By context", _parts("contexts", others)),
    ]
    return list(compress(sections, (personal, others)))


def _cold_start(parts: Iterable[Breakdown]) -> str:
    sizes = (_SIZES[part.column] for part in parts)
    return " ".join(["Does it matter how much is known of the person?", *sizes])


def _parts(name: str, parts: Mapping[str, Breakdown]) -> list[Block]:
    found = Bullets([part.finding() for part in parts.values()])
    tables: list[Block] = [
        Table(n, part.sheet(), folded=True, labels=2) for n, part in parts.items()
    ]
    if not (drawn := list(filter(drawn_parts, parts.values()))):
        return [found, *tables]
    charts = [Chart(name, partial(breakdowns_figure, drawn, False))]
    if drawn[0].leaderboard.rivals:
        charts.append(Chart(f"{name}-differences", partial(breakdowns_figure, drawn, True)))
    caption = (
        "With 95% intervals, not corrected for their number; in brackets, the requests. Up to "
        f"{MAX_PARTS} values of a column are drawn, each with {MIN_PEOPLE} people or more."
    )
    return [found, Charts(charts, caption), *tables]


def curve_section(curve: LearningCurve, within: bool = False) -> Section:
    """A learning curve. `within` an experiment's report it states its finding, too."""
    caption = (
        "Each learner is trained on a random part of each fold's judged requests, and scored on "
        "the same requests as ever. The bands are 95% intervals."
    )
    charts = Charts([Chart("learning-curve", curve.plot)], caption)
    table = Table("learning-curve", curve.sheets()[0], within, labels=2)
    return Section("Learning curve", [*[curve.finding()] * within, charts, table])
