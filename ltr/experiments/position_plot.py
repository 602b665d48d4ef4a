"""The figure of a log's position curve."""

import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ltr.core.drawing import BLUE, ORANGE, Figure, canvas, legend, styled

_MOST_MARKS = 25


@styled
def position_figure(points: pd.DataFrame) -> Figure:
    """`PositionBias.frame`: the chance of being seen, if it is known, and the raw click rate."""
    is_known, at = points["seen"].notna().any(), points["position"]
    figure = canvas(3.1, "The chance of being seen" if is_known else "Clicks by position")
    axes, size = figure.subplots(), 4 if len(points) <= _MOST_MARKS else 0
    if is_known:
        axes.fill_between(at, points["low"], points["high"], color=BLUE, alpha=0.13, lw=0)
        axes.plot(at, points["seen"], "o-", ms=size, color=BLUE, label="seen, with 95% interval")
    axes.plot(at, points["click_rate"], "s--", ms=size, lw=1, color=ORANGE, label="raw click rate")
    axes.set(xlabel="position", ylabel="share of the value at the top")
    axes.set_ylim(0, 1.08 * points[["seen", "click_rate"]].max(axis=None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")
    return legend(figure)
