"""The sections on how well the systems did: overall, against the baseline, and in parts."""

from collections.abc import Mapping
from functools import partial
from itertools import compress

import numpy as np

from ltr.experiments.breakdowns import ABOUT_THE_PERSON, Breakdown
from ltr.experiments.experiment import Experiment
from ltr.experiments.leaderboard import Leaderboard
from ltr.experiments.learning_curve import LearningCurve
from ltr.experiments.plots import MAX_PARTS, MIN_PEOPLE, breakdowns_figure, drawn_parts
from ltr.experiments.report.document import (
    Block,
    Chart,
    Charts,
    SavedTable,
    Section,
    Table,
    distinct_slugs,
    slug,
)
from ltr.experiments.report.reproduction import tuned_file
from ltr.trec.evaluation.plots import gains_figure, means_figure, tests_figure
from ltr.trec.evaluation.results import Evaluation
from ltr.trec.evaluation.significance import SIGNIFICANT

FILLED = f"A filled mark has a corrected p below {SIGNIFICANT}."
_MEASURES_DRAWN = 3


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


def significance(leaderboard: Leaderboard) -> list[Section]:
    """The paired tests, and the leader's gain on each request."""
    if not leaderboard.rivals:
        return []
    about = (
        f"Each system against `{leaderboard.baseline}` on the same requests. A paired test can "
        f"tell apart two systems whose own intervals overlap. {leaderboard.power()}"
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
    table = Table("significance", leaderboard.tests, marked=leaderboard.best, labels=2)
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
        blocks.append(Table("gains", bias.gains, marked=bias.gains.rows[0]["system"]))
    return [Section("Position bias", [*blocks, Table("position", bias.curve_sheet(), True)])]


def tuning(experiment: Experiment) -> list[Section]:
    """The winners and all trials, if any system was tuned."""
    if not (found := experiment.tuning) or not found.folds:
        return []
    about = "`tuned.toml`, beside this report, has the winners for `ltr train`."
    saved = [about] if tuned_file(experiment.study, found) else []
    trials = Table("trials", found.trials(), folded=True)
    return [Section("Tuning", [Table("tuning", found.sheet()), *saved, trials])]


def candidates(experiment: Experiment) -> list[Section]:
    """How much each generator finds of what is relevant, if there are several."""
    if not (sheet := experiment.recalls):
        return []
    caption = (
        "Recall: the share of a request's relevant venues that are found. No ranker can pass it."
    )
    charts = Charts([Chart("recall", partial(sheet.plot, column="recall"))], caption)
    return [Section("Candidates", [charts, Table("recall", sheet)])]


def views(experiment: Experiment) -> list[Section]:
    """A section for each kind of request that is scored by itself."""
    return [
        Section(
            view.name,
            [
                f"Here {view.about}. {leaderboard.finding()}",
                means_charts(slug(view.name), leaderboard.scored, leaderboard.baseline, 1),
                Table(slug(view.name), experiment.view_sheet(view), True, leaderboard.best),
            ],
        )
        for view, leaderboard in experiment.views.items()
    ]


def breakdowns(parts: list[Breakdown]) -> list[Section]:
    """The results by how much is known of the person (the cold start), and by context."""
    named = dict(zip(distinct_slugs([f"by {part.column}" for part in parts]), parts, strict=True))
    personal = {name: part for name, part in named.items() if part.column in ABOUT_THE_PERSON}
    others = {name: part for name, part in named.items() if name not in personal}
    sections = [
        Section("Cold start", [_COLD_START, *_parts("cold-start", personal)]),
        Section("By context", _parts("contexts", others)),
    ]
    return list(compress(sections, (personal, others)))


_COLD_START = (
    "How much the systems knew of the person: a profile's size counts their rated examples and "
    "likes, and a history's length their earlier check-ins. Little is known in the first rows."
)


def _parts(name: str, parts: Mapping[str, Breakdown]) -> list[Block]:
    tables: list[Block] = [
        Table(n, part.sheet(), folded=True, labels=2) for n, part in parts.items()
    ]
    if not (drawn := list(filter(drawn_parts, parts.values()))):
        return tables
    charts = [Chart(name, partial(breakdowns_figure, drawn, False))]
    if drawn[0].leaderboard.rivals:
        charts.append(Chart(f"{name}-differences", partial(breakdowns_figure, drawn, True)))
    caption = (
        "With 95% intervals, not corrected for their number; in brackets, the requests. Up to "
        f"{MAX_PARTS} values of a column are drawn, each with {MIN_PEOPLE} people or more."
    )
    return [Charts(charts, caption), *tables]


def curve_section(curve: LearningCurve, within: bool = False) -> Section:
    """A learning curve. `within` an experiment's report it states its finding, too."""
    caption = (
        "Each learner is trained on a random part of each fold's judged requests, and scored on "
        "the same requests as ever. The bands are 95% intervals."
    )
    charts = Charts([Chart("learning-curve", curve.plot)], caption)
    table = Table("learning-curve", curve.sheets()[0], within, labels=2)
    return Section("Learning curve", [*[curve.finding()] * within, charts, table])
