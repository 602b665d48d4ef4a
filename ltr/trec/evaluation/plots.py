"""Figures of an Evaluation: the systems' means, their paired tests, and one's gain by query."""

import numpy as np

from ltr.core.arrays import Floats
from ltr.core.drawing import (
    BLUE,
    GREY,
    ORANGE,
    PAPER,
    Figure,
    canvas,
    dots,
    legend,
    panel,
    styled,
    zero,
)
from ltr.core.tables.results import ResultSheet
from ltr.trec.evaluation.beyond import lower_is_better
from ltr.trec.evaluation.results import Evaluation, mean_name
from ltr.trec.evaluation.significance import SIGNIFICANT


@styled
def means_figure(
    scored: Evaluation, measure: str | None = None, baseline: str | None = None
) -> Figure:
    """Means with their 95% intervals, in the order of the first measure. The best is in bold."""
    measure = measure or scored.measures[0]
    systems = scored.best_first()
    scale = len(scored.query_ids) if measure in scored.counts else 1  # a count's "mean" is its sum
    means = np.array([scored.mean(system, measure) for system in systems]) / scale
    ends = np.array([scored.interval(system, measure) for system in systems])
    signed = np.round(means if lower_is_better(measure) else -means, 12)
    best = int(np.argmin(np.nan_to_num(signed, nan=np.inf)))
    named = dict.fromkeys(systems, GREY) | {systems[best]: BLUE, baseline or "": ORANGE}
    colours = np.array([named[system] for system in systems])
    figure, axes = panel(systems, mean_name(measure))
    if baseline:
        axes.axvline(means[systems.index(baseline)], c=ORANGE, lw=0.8, ls="--")
    for colour in dict.fromkeys(colours.tolist()):
        rows = np.flatnonzero(colours == colour)
        dots(axes, rows, means[rows], ends[rows], colour)
    axes.get_yticklabels()[best].set_fontweight("bold")
    return figure


@styled
def tests_figure(tests: ResultSheet) -> Figure:
    """The differences that `compare` found on one measure. A significant one is filled."""
    rows = sorted(tests.rows, key=lambda test: -test["Δ"])
    title = f"Difference in {mean_name(rows[0]['measure'])}"
    figure, axes = panel([test["system"] for test in rows], title)
    zero(axes)
    for at, test in enumerate(rows):
        colour = BLUE if test["Δ"] > 0 else ORANGE
        fill = colour if test["corrected p"] < SIGNIFICANT else PAPER
        dots(axes, [at], [test["Δ"]], test["Δ 95%"], colour, mfc=fill)
    return figure


@styled
def gains_figure(gains: Floats, measure: str) -> Figure:
    """One system's gain over another on each query, given from the largest to the smallest."""
    figure = canvas(2.8, f"Difference in {measure}")
    axes = figure.subplots()
    # One step for each run of equal values keeps the file small however many queries there are.
    steps = np.round(gains, 3)
    starts = np.flatnonzero(np.diff(steps, prepend=np.inf))
    for sign, colour, word in ((1, BLUE, "better"), (-1, ORANGE, "worse")):
        axes.stairs(
            np.where(steps[starts] * sign > 0, steps[starts], 0),
            [*starts, len(steps)],
            fill=True,
            color=colour,
            label=f"{word} on {np.sum(gains * sign > 0):,}",
        )
    axes.axhline(0, color=GREY, lw=1, label=f"same on {np.sum(gains == 0):,}")
    axes.set(xlim=(0, max(len(gains), 1)), xlabel="requests")
    axes.grid(axis="y")
    return legend(figure)
