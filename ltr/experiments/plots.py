"""The figures of the studies, drawn from their frames."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import NullLocator, PercentFormatter

from ltr.core.drawing import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PAPER,
    SERIES,
    Figure,
    canvas,
    dots,
    label,
    legend,
    panel,
    styled,
    zero,
)
from ltr.experiments.breakdowns import Breakdown
from ltr.experiments.interactions import Interaction
from ltr.trec.evaluation.results import mean_name
from ltr.trec.evaluation.significance import SIGNIFICANT

MAX_ROWS = 20
"""A figure shows only this many features or groups; its table has them all."""
MAX_INTERACTIONS = 4
MAX_PARTS = 8
"""A breakdown's figure shows so many of its largest parts."""
_LEARNERS = dict(zip(("linear", "lambdamart"), SERIES, strict=False))


def _by_system(frame: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, str, str]]:
    """Each system's name and rows, with its colour and its marker."""
    for (system, rows), look in zip(frame.groupby("system", sort=False), cycle(SERIES)):
        yield system, rows, *look


@styled
def changes_figure(changes: pd.DataFrame, measure: str, how: str) -> Figure:
    """An ablation's differences, from the worst to lose or from the best alone."""
    means, count = changes.groupby("unit")["difference"].mean(), changes["system"].nunique()
    drawn = means.nlargest(MAX_ROWS) if how == "alone" else means.abs().nlargest(MAX_ROWS)
    units = means[drawn.index].sort_values(ascending=how != "alone", kind="stable").index
    title = f"Change in {mean_name(measure)}, {how}"
    figure, axes = panel(list(units), title, 0.6 + 0.35 * count)
    zero(axes)
    for k, (system, own, colour, marker) in enumerate(_by_system(changes)):
        rows = np.arange(len(units)) + 0.7 * ((k + 0.5) / count - 0.5)
        own = own.set_index("unit").loc[units]
        values, sure = own["difference"], own["corrected_p"] < SIGNIFICANT
        dots(axes, rows, values, own[["low", "high"]], colour, marker=marker, mfc=PAPER)
        axes.plot(values[sure], rows[sure], marker, color=colour, label=label(system))
    return legend(figure)


@styled
def steps_figure(steps: pd.DataFrame, full: Mapping[str, float], measure: str) -> Figure:
    """Forward selection: a panel for each system, whose rows say what the folds chose."""
    blocks = [
        ["random order", *(textwrap.fill("+ " + _unbroken(u), 26) for u in rows["unit"])]
        for _, rows, *_ in _by_system(steps)
    ]
    heights = [[0.16 * (text.count("\n") + 1) + 0.12 for text in block] for block in blocks]
    figure = canvas(0.4 + sum(sum(h) + 0.55 for h in heights), f"{mean_name(measure)} at each step")
    ratios = list(map(sum, heights))
    column = figure.subplots(len(blocks), sharex=True, squeeze=False, height_ratios=ratios)[:, 0]
    for axes, texts, sizes, (system, rows, colour, marker) in zip(
        column, blocks, heights, _by_system(steps), strict=True
    ):
        places = np.cumsum(sizes) - np.divide(sizes, 2)
        values = [rows["value"].iloc[0] - rows["difference"].iloc[0], *rows["value"]]
        axes.plot(values, places, marker=marker, color=colour)
        axes.axvline(full[system], color=colour, lw=0.8, ls="--")
        axes.set(title=label(system), ylim=(sum(sizes), 0))
        axes.set_yticks(places, texts)
        axes.locator_params("x", nbins=4)
        axes.grid()
    return figure


def _unbroken(step: str) -> str:
    """A step's choices, which wrap only between one and the next."""
    return step.partition(": ")[2].replace(" ×", "\N{NO-BREAK SPACE}×")


def drawn_features(weights: pd.DataFrame) -> pd.DataFrame:
    """The most used features, and every one on which the learners disagree."""
    return weights[(np.arange(len(weights)) < MAX_ROWS) | (weights["disagreement"] != "")]


@styled
def weights_figure(weights: pd.DataFrame, kind: str, measure: str) -> Figure:
    """The learners' `shares`, the `linear` weights, or the `drops` when a feature is shuffled."""
    frame = drawn_features(weights)
    names = [label(name) + " †" * bool(odd) for name, odd in frame["disagreement"].items()]
    titles = {
        "shares": "Share of each learner's scores",
        "linear": "Linear weight",
        "drops": f"Fall in {mean_name(measure)} if shuffled",
    }
    figure, axes = panel(names, titles[kind])
    rows = np.arange(len(frame))
    zero(axes)
    if kind == "linear":
        weight, sure = frame["weight"], frame["corrected_p"] < SIGNIFICANT
        ends = np.c_[weight - frame["spread"], weight + frame["spread"]]
        dots(axes, rows, weight, ends, BLUE, mfc=PAPER)
        axes.plot(weight[sure], rows[sure], "o", color=BLUE, label="significant")
        return legend(figure)
    columns = ("linear_share", "shap") if kind == "shares" else ("linear_drop", "lambdamart_drop")
    for column, shift, (learner, (colour, _)) in zip(
        columns, (-0.19, 0.19), _LEARNERS.items(), strict=True
    ):
        axes.barh(rows + shift, frame[column], 0.36, color=colour, label=learner)
    if kind == "shares":
        axes.plot(frame["gain"], rows + 0.19, "|", color=INK, ms=7, mew=1.5, label="split gain")
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    return legend(figure)


@styled
def effects_figure(effects: Mapping[str, pd.DataFrame], title: str) -> Figure:
    """Each learner's contribution over the values of some features."""
    lines = -(-len(effects) // 2)
    figure = canvas(0.65 + 1.35 * lines, title)
    grid = figure.add_gridspec(lines, 2)
    for at, (name, effect) in enumerate(effects.items()):
        axes = figure.add_subplot(grid[at], sharey=figure.axes[0] if at else None)
        axes.axhline(0, color=GREY, lw=0.6)
        for learner, (colour, marker) in _LEARNERS.items():
            axes.plot(effect["value"], effect[learner], marker + "-", c=colour, ms=3, label=learner)
        axes.set_title(label(name, 20))
        axes.locator_params(nbins=3)
    return legend(figure)


@styled
def interactions_figure(interactions: Sequence[Interaction]) -> Figure:
    """A panel for each: the feature's effect, with a line for each side of the condition."""
    drawn = interactions[:MAX_INTERACTIONS]
    figure = canvas(0.35 + 1.95 * len(drawn), "Effect on the log-odds of being better")
    for axes, each in zip(figure.subplots(len(drawn), squeeze=False)[:, 0], drawn, strict=True):
        # At even steps, as the values are quantiles or categories.
        places = np.arange(len(each.curves))
        axes.axhline(0, color=GREY, lw=0.6)
        for (side, effects), (colour, marker) in zip(each.curves.items(), SERIES, strict=False):
            line = "-" * each.is_ordered
            axes.plot(places, effects, marker + line, c=colour, label=label(side, 44))
        room = 55 // len(places)
        axes.set_xticks(places, [label(value, room) for value in each.curves.index])
        axes.set(xlabel=label(each.feature, 44), xlim=(-0.3, len(places) - 0.7))
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0, borderpad=0.1)
        axes.locator_params("y", nbins=4)
    return figure


@styled
def parts_figure(parts: pd.Series) -> Figure:
    """The largest parts of one score."""
    parts = parts[parts.abs().nlargest(MAX_ROWS).index]
    figure, axes = panel(list(parts.index), f"Parts of the score of {parts.name}")
    axes.barh(range(len(parts)), parts, 0.6, color=np.where(parts > 0, BLUE, ORANGE))
    zero(axes)
    return figure


@styled
def curve_figure(points: pd.DataFrame, measure: str) -> Figure:
    """A learning curve for each system, with its 95% interval."""
    figure = canvas(3.1, f"{mean_name(measure)} by the number of judged requests")
    axes = figure.subplots()
    for system, own, colour, marker in _by_system(points):
        axes.fill_between(own["requests"], own["low"], own["high"], color=colour, alpha=0.13, lw=0)
        axes.plot(own["requests"], own["value"], marker=marker, color=colour, label=label(system))
    axes.set(xscale="log", xlabel="requests to learn from")
    sizes = points["requests"].unique()
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid(axis="y")
    return legend(figure)


@styled
def seeds_figure(values: pd.DataFrame, title: str) -> Figure:
    """Each system's value under each seed, and their mean."""
    means = values.groupby("system")["value"].mean().sort_values(ascending=False, kind="stable")
    figure, axes = panel(list(means.index), title)
    rows = means.index.get_indexer(values["system"])
    axes.plot(means, range(len(means)), "o", color=BLUE, label="mean")
    axes.plot(values["value"], rows, "|", color=INK, ms=8, label="each seed", zorder=1.9)
    return legend(figure)


def drawn_parts(part: Breakdown) -> list[str]:
    """The values that a figure shows, in the breakdown's order; none if only one would be."""
    usable = part.large_parts
    largest = sorted(usable, key=lambda value: -len(part.parts[value].query_ids))[:MAX_PARTS]
    return [value for value in usable if value in largest and len(largest) > 1]


@styled
def breakdowns_figure(breakdowns: list[Breakdown], differences: bool) -> Figure:
    """The leader's and the baseline's means in each part, or their paired differences."""
    leaderboard, labels, parts = breakdowns[0].leaderboard, [], {}
    for breakdown in breakdowns:
        labels.append(breakdown.title)
        for value in drawn_parts(breakdown):
            parts[len(labels)] = breakdown.parts[value]
            labels.append(f"{label(value, 20)} ({len(breakdown.parts[value].query_ids):,})")
    name = mean_name(leaderboard.measure)
    figure, axes = panel(labels, f"Difference in {name}" if differences else name, 0.95)
    for at, text in enumerate(axes.get_yticklabels()):
        text.set_fontweight("normal" if at in parts else "bold")

    def plot(found: list[tuple[float, Any]], colour: str, shift: float, **marks: Any) -> None:
        values, ends = zip(*found, strict=True)
        dots(axes, np.add([*parts], shift), values, ends, colour, **marks)

    def means(system: str) -> list[tuple[float, Any]]:
        values = ((part, part.values(system, leaderboard.measure)) for part in parts.values())
        return [
            (float(np.nanmean(v)), part.interval(system, leaderboard.measure)) for part, v in values
        ]

    if differences:
        zero(axes)
        tests = [leaderboard.paired(part, leaderboard.measure) for part in parts.values()]
        name = f"{label(leaderboard.leader)} less the baseline"
        plot([(test.difference, test.interval) for test in tests], INK, 0, label=name)
    else:
        plot(means(leaderboard.leader), BLUE, -0.16, label=label(leaderboard.leader))
        if leaderboard.rivals:
            plot(
                means(leaderboard.baseline),
                ORANGE,
                0.16,
                label=label(leaderboard.baseline),
                marker="s",
            )
    return legend(figure)
