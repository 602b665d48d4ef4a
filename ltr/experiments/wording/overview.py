"""An experiment at first sight: its finding, the systems that matter, and what each of them is."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from ltr.core.tables.results import ResultSheet
from ltr.experiments.outside import LOGGED
from ltr.experiments.study import Study
from ltr.experiments.wording import findings
from ltr.experiments.wording.glossary import definition
from ltr.experiments.wording.notes import later_crawl_caveat
from ltr.experiments.wording.phrases import counted
from ltr.experiments.wording.tables import renamed, short_table, with_column
from ltr.experiments.wording.tasks import task_of

if TYPE_CHECKING:
    from ltr.experiments.experiment import Experiment

_MOST_OUTSIDE = 3
"""A folder may hold dozens of runs, of which the screen shows the best."""


def finding(experiment: "Experiment", with_caveat: bool = True) -> str:
    """The task, the leader against the baseline, and whether that may be chance."""
    study, bias = experiment.study, experiment.position_bias
    task, gain = task_of(study.dataset), bias.finding() if bias else ""
    if gain and experiment.baseline == LOGGED:
        return f"Given {task.given}, {gain}"
    found = findings.finding(experiment.leaderboard, task, _extent(experiment))
    return f"{found} {gain}" if gain else found + later_crawl_caveat(study) * with_caveat


def _extent(experiment: "Experiment") -> str:
    """The tested people, where the protocol makes a request of each; else the requests."""
    scored, data = experiment.evaluation, experiment.study.dataset
    people = {(scored.people or {}).get(query, query) for query in scored.query_ids}
    is_personal = data.protocol.predicts_visits and len(people) == len(scored.query_ids)
    return counted(len(scored.query_ids), "person" if is_personal else "request")


def main_systems(experiment: "Experiment", runner_up: bool = True) -> dict[str, str]:
    """The systems that a reader looks for first, each with the kind that it is of.

    They are the learners, the papers', the leader and the baseline, and all that the user named or
    brought. The `runner_up` is the best of the rest.
    """
    study, leaderboard = experiment.study, experiment.leaderboard
    known, kinds = study.trainer().systems(), {}
    ranked = leaderboard.scored.best_first()
    for name in (name for name in ranked if name in experiment.outcomes):
        if name in study.settings.rankers.plugins:
            kinds[name] = "yours"
        elif known[name].is_baseline and not known[name].recommender:
            kinds[name] = "a paper's"
        elif known[name].learn:
            kinds[name] = "learned"
        elif experiment.named or runner_up or name == leaderboard.leader:
            kinds[name] = "a usual baseline" if known[name].recommender else "untrained"
            runner_up = False
    outside = [name for name in ranked if name in experiment.outside][:_MOST_OUTSIDE]
    kinds |= {name: "the order shown" if name == LOGGED else "made elsewhere" for name in outside}
    kinds |= dict.fromkeys(
        [name for name in ranked if name in leaderboard.official][:1], "official"
    )
    if leaderboard.rivals:
        kinds[leaderboard.baseline] = "the baseline"
    return kinds


def main_table(experiment: "Experiment", title: str) -> ResultSheet:
    """The scores of the main systems. A log's have their estimated gains, and not marks."""
    kinds, leaderboard = main_systems(experiment), experiment.leaderboard
    sheet = short_table(leaderboard, kinds, title)
    bias = experiment.position_bias
    if bias and bias.gains.rows and leaderboard.baseline == LOGGED:
        rows = [row for row in bias.gains.rows if row["system"] in kinds]
        logged = {leaderboard.measure: bias.scored.mean(LOGGED, leaderboard.measure)}
        rows.append({"system": LOGGED} | logged)
        rows.sort(key=lambda row: -row[leaderboard.measure])
        sheet = ResultSheet(title, rows, formats=bias.gains.formats)
        sheet = renamed(sheet, {"gain": "estimated gain", "gain 95%": "95% interval"})
    notes = [definition(leaderboard.measure)]
    return replace(with_column(sheet, "kind", kinds, last=False), notes=notes)


def described(study: Study, systems: Iterable[str]) -> dict[str, str]:
    """What each of these systems is, in a phrase."""
    known, own = study.trainer().systems(), study.settings.rankers.plugins
    return {name: "your " * (name in own) + known[name].about.replace("`", "") for name in systems}


def descriptions(experiment: "Experiment") -> dict[str, str]:
    """Likewise, all of an experiment's systems and runs."""
    about, official = described(experiment.study, experiment.outcomes), experiment.official
    about |= dict.fromkeys(experiment.outside, "a run that was made elsewhere")
    about |= {LOGGED: "the order that was shown"} if experiment.position_bias else {}
    for name in official.systems if official else ():
        is_run = name in experiment.all_runs
        about[name] = (
            "a run that came with the data" if is_run else "the middle run by each measure"
        )
    return about


def why_the_baseline(experiment: "Experiment") -> str:
    """How the baseline was chosen, in a sentence; nothing if it has no rival."""
    name, leaderboard = experiment.baseline, experiment.leaderboard
    if not leaderboard.rivals:
        return ""
    if name == LOGGED and experiment.position_bias:
        why = "the order that was shown"
    elif experiment.chosen_baseline:
        why = "as was asked"
    elif name in leaderboard.official:
        why = "the best of the runs that came with the data"
    elif name in experiment.outside:
        why = "the best of the runs that were made elsewhere"
    elif experiment.study.trainer().system(name).is_baseline:
        why = "the best here of the methods that papers compare with"
    else:
        why = "as none of the methods that papers compare with was run"
    return f"The baseline is `{name}`, {why}."
