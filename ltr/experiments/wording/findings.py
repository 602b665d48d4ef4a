"""A leaderboard in sentences, which claim no more than its tests show."""

import numpy as np

from ltr.experiments.leaderboard import Leaderboard
from ltr.experiments.wording.glossary import family_and_cutoff
from ltr.experiments.wording.phrases import counted, joined, listing, told_apart
from ltr.experiments.wording.tasks import Task
from ltr.trec.evaluation.measures import is_geometric
from ltr.trec.evaluation.results import mean_name
from ltr.trec.evaluation.significance import DECIMALS, SIGNIFICANT


def finding(leaderboard: Leaderboard, task: Task, extent: str = "") -> str:
    """The task, how well the leader and the baseline do it, and whether that may be chance.

    `extent` says what the means are over, if that is not just the leaderboard's requests.
    """
    if leaderboard.refusal:
        return leaderboard.refusal
    scored, leader, baseline = leaderboard.scored, leaderboard.leader, leaderboard.baseline
    extent = extent or counted(len(scored.query_ids), "request")
    ours, theirs, best = (
        round(scored.mean(system, leaderboard.measure), DECIMALS)
        for system in (leader, baseline, leaderboard.best)
    )
    does, other = _claim(leaderboard.measure, task, max(ours, theirs), min(ours, theirs), extent)
    if not leaderboard.rivals:
        claim = f"`{leader}` {does}. There is no other system to compare it with."
    elif ours > theirs:
        claim = f"`{leader}` {does}, against {other} for the baseline, `{baseline}`."
    else:
        none = "no system beats" if best == theirs else "only official runs beat"
        claim = f"{none} the baseline, `{baseline}`. It {does}, against {other} for `{leader}`"
        claim += f"{_place(leaderboard)}."
    opening = f"Given {task.given}, {claim}" if task.given else claim[0].upper() + claim[1:]
    return f"{opening} {_chance(leaderboard)}" if leaderboard.rivals else opening


def _claim(measure: str, task: Task, first: float, second: float, extent: str) -> tuple[str, str]:
    """What a system with the `first` mean does, and the `second` mean in the same unit."""
    family, k = family_and_cutoff(measure)
    share, other_share = told_apart([first, second], 0, "%")
    is_hit_rate = family == "Success" or (family, k) == ("P", 1)
    if k and (is_hit_rate or (family == "R" and task.has_one_answer)):
        does = f"has {task.answer} in its top {k}" if k > 1 else f"puts {task.answer} first"
        if k == 1 and task.has_one_answer:
            does = f"guesses {task.answer} right"
        return f"{does} for {share} of {extent}", other_share
    if k and family == "R":
        does = f"has {share} of the {task.answers} in its top {k}"
        return f"{does}, on average over {extent}", other_share
    if k and family == "P" and not task.has_one_answer:
        count, other = told_apart([first * k, second * k], 1, "f", top=k)
        return f"has {count} {task.answers} in its top {k}, on average over {extent}", other
    value, other = told_apart([first, second], 3, "f")
    value += " out of 1" * (family in ("nDCG", "RR", "AP"))
    what = f"predicting {task.answer}" if task.has_one_answer else f"ranking the {task.answers}"
    return f"scores {value} ({mean_name(measure)}) at {what}, over {extent}", other


def _place(leaderboard: Leaderboard) -> str:
    """Where the leader stands among the baseline's rivals."""
    others = [s for s in leaderboard.scored.best_first() if s != leaderboard.baseline]
    if len(others) == 1:
        return ""
    is_next = others[0] == leaderboard.leader
    return ", the best of the others" if is_next else ", the best that is not official"


def _chance(leaderboard: Leaderboard) -> str:
    """Whether the gap between the leader and the baseline is significant, from the higher one."""
    test, measure = leaderboard.test, leaderboard.measure
    if not (test["wins"] or test["losses"]):
        return "The two score the same on every request."
    if np.isnan(p := test["corrected p"]):
        return "There are too few people for a test."
    if not test["Δ"]:
        return "Their gains and losses on single requests cancel out."
    low, high = sorted(np.sign(test["Δ"]) * end for end in test["Δ 95%"])
    name = "log " * is_geometric(measure) + mean_name(measure)
    figures = (
        f"{name} +{told_apart([abs(test['Δ'])], 3, 'f')[0]}, 95% interval {low:+.3f} to "
        f"{high:+.3f}, corrected p {'< 0.001' if p < 0.001 else f'= {p:.2g}'}"
    )
    if p < SIGNIFICANT:
        return f"That lead is significant ({figures})."
    if test["p"] < SIGNIFICANT:
        compared = len(leaderboard.rivals)
        return f"That lead may be chance, given that {compared} systems were tested ({figures})."
    return f"That lead may be chance ({figures})."


def head_to_head(leaderboard: Leaderboard) -> str:
    """The leader's and the baseline's means, the higher first, and whether that may be chance."""
    pair = leaderboard.scored.only([leaderboard.leader, leaderboard.baseline])
    first, second = pair.best_first()
    high, low = told_apart([pair.mean(s, leaderboard.measure) for s in (first, second)], 3, "f")
    name = mean_name(leaderboard.measure)
    return f"`{first}` has {name} {high}, and `{second}` {low}. {_chance(leaderboard)}"


def in_short(leaderboard: Leaderboard) -> str:
    """The leader against the baseline in one clause, for a list of several datasets."""
    if leaderboard.refusal:
        return "no system can be claimed to be better, as the clicks are not corrected for position"
    leader, baseline, measure = leaderboard.leader, leaderboard.baseline, leaderboard.measure
    ours, theirs = told_apart(
        [leaderboard.scored.mean(s, measure) for s in (leader, baseline)], 3, "f"
    )
    opening = f"`{leader}` has {mean_name(measure)} {ours}"
    if not leaderboard.rivals:
        return opening
    return f"{opening}, {leaderboard.verdict} the baseline `{baseline}` at {theirs}"


def standings(leaderboard: Leaderboard) -> str:
    """Which systems are significantly above the baseline, and how many are below it."""
    if not leaderboard.rivals:
        return ""
    tests = {row["system"]: row for row in leaderboard.tests.rows}
    ranked = [system for system in leaderboard.scored.best_first() if system in tests]
    sure = [system for system in ranked if tests[system]["corrected p"] < SIGNIFICANT]
    above = [system for system in sure if tests[system]["Δ"] > 0]
    below = [system for system in sure if tests[system]["Δ"] < 0]
    unsure = [system for system in ranked if system not in sure]
    parts = [
        f"{listing(names) if len(names) <= 5 else counted(len(names), 'system')} "
        f"{'is' if len(names) == 1 else 'are'} {standing}"
        for names, standing in (
            (above, "significantly better"),
            (unsure, "not significantly different"),
            (below, "significantly worse"),
        )
        if names
    ]
    return f"Beside the baseline, by {mean_name(leaderboard.measure)}: {'; '.join(parts)}."


def wins_and_losses(leaderboard: Leaderboard) -> str:
    """On how many requests the leader beats the baseline."""
    test = leaderboard.test
    counts = [
        f"better on {counted(test['wins'], 'request')}",
        f"worse on {test['losses']:,}",
        f"the same on {test['ties']:,}",
    ]
    text = f"Beside `{leaderboard.baseline}`, `{leaderboard.leader}` is {joined(counts)}."
    if test["Δ"] * (test["wins"] - test["losses"]) < 0:
        text += f" But its {'gains' if test['Δ'] > 0 else 'losses'} are the larger."
    return text


def power(leaderboard: Leaderboard) -> str:
    """The smallest difference that this data could detect; or nothing."""
    if not leaderboard.rivals or np.isnan(smallest := leaderboard.test["detectable"]):
        return ""
    return (
        f"The smallest difference between the two that this data could detect is {smallest:.3f} "
        f"in {mean_name(leaderboard.measure)} (4 times in 5, by an uncorrected test)."
    )
