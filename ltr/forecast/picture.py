"""A backtest's picture: each model's errors, and its forecasts beside what happened."""

from typing import Any

import numpy as np
import pandas as pd

from ltr.core.errors import choose
from ltr.core.files import StrPath, atomic_write, format_of
from ltr.forecast.accuracy import MEASURES
from ltr.forecast.clock import DAY

# The metadata that would otherwise put the date into each kind of picture.
_PICTURES: dict[str, Any] = {"png": None, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_DAYS_SHOWN = 10


def check_picture(path: StrPath) -> None:
    """Refuse a name that `Backtest.plot` cannot save to, before a long run and not after it."""
    choose(_PICTURES, format_of(path), "picture format")


def save_picture(table: pd.DataFrame, curves: pd.DataFrame, path: StrPath) -> None:
    """Draw a backtest's `table()` and `curves`."""
    import matplotlib
    from matplotlib.figure import Figure

    check_picture(path)
    figure = Figure(figsize=(11, 7), layout="constrained")
    panels = figure.subplot_mosaic([list(MEASURES), ["curves"] * len(MEASURES)])
    for measure in MEASURES:
        _draw_bars(panels[measure], table, measure)
    panels[MEASURES[0]].legend(
        title="training days",
        frameon=False,
        ncols=4,
        loc="upper center",
        bbox_to_anchor=(0.5, -0.1),
    )
    _draw_curves(panels["curves"], curves, table)
    for panel in panels.values():
        panel.spines[["top", "right"]].set_visible(False)
    kind = format_of(path)
    with matplotlib.rc_context({"svg.hashsalt": "ltr"}), atomic_write(path) as stream:
        figure.savefig(stream, format=kind, dpi=120, metadata=_PICTURES[kind])


def _draw_bars(panel: Any, table: pd.DataFrame, measure: str) -> None:
    models, periods = table["model"].unique(), table.groupby("training_days")
    height, places = 0.8 / len(periods), np.arange(len(models))
    for position, (days, rows) in enumerate(periods):
        offset = (position + 0.5) * height - 0.4
        panel.barh(places + offset, rows[measure], height, label=str(days))
    panel.set_yticks(places, models)
    panel.invert_yaxis()
    panel.set_title(f"{measure} (lower is better)")


def _draw_curves(panel: Any, curves: pd.DataFrame, table: pd.DataFrame) -> None:
    longest = table["training_days"].max()
    curves = curves[curves["training_days"] == longest].tail(_DAYS_SHOWN * DAY)
    best = table[table["training_days"] == longest].nsmallest(3, "pooled RMSE")["model"]
    # The days are not consecutive, so a gap parts each from the next.
    hours = np.arange(len(curves))
    lines = curves.set_axis(hours + 2 * (hours // DAY))
    lines = lines.reindex(range(lines.index[-1] + 1))
    panel.fill_between(lines.index, lines["observed"], color="0.85", label="observed")
    for colour, model in enumerate(best, 2):
        panel.plot(lines[model], f"C{colour}", linewidth=1.2, label=model, zorder=9 - colour)
    noons = lines.loc[DAY // 2 :: DAY + 2, "time"]
    panel.set_xticks(noons.index, noons.dt.strftime("%a\n%Y-%m-%d"))
    panel.set(ylabel="visitors an hour, all scored venues", ylim=(0, None), xmargin=0.01)
    panel.set_title(f"The best models on {longest} training days", loc="left")
    panel.legend(frameon=False, ncols=4, loc="lower right", bbox_to_anchor=(1, 0.98))
