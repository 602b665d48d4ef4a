"""What a backtest found: its measures of error, its tables and its picture.

The paper averages each venue's RMSE (section 4.1.2). On sparse counts most venues have no visitor
on most days, so forecasting zero wins by that measure. Pooled RMSE and Poisson deviance are least,
in expectation, at the true rate.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import xlogy

from ltr.core.arrays import Floats
from ltr.core.errors import choose
from ltr.core.files import StrPath, format_of
from ltr.core.tables.results import ResultSheet, ShownAsSheet
from ltr.history.forecast.clock import DAY

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ltr.core.drawing import Figure

MEASURES = ("RMSE", "pooled RMSE", "deviance")

# A forecast of 0 for an hour that has a visitor would make the deviance infinite.
LEAST_RATE = 1e-4
ZERO = "always 0"
"""The row that shows what each measure makes of a useless forecast."""

_CITIES_SHOWN = 6
_DAYS_SHOWN = 5


def errors(actual: Floats, forecast: Floats) -> pd.DataFrame:
    """One row of sums for each venue's day. Unobserved hours are NaN in `actual`, and left out."""
    actual, forecast = actual.astype(float), forecast.astype(float)
    hours = (~np.isnan(actual)).sum(axis=1)
    squared = np.nansum((forecast - actual) ** 2, axis=1)
    rate = np.maximum(forecast, LEAST_RATE)
    deviance = 2 * np.nansum(xlogy(actual, actual / rate) - actual + rate, axis=1)
    sums = {"rmse": np.sqrt(squared / hours), "squared": squared, "deviance": deviance}
    return pd.DataFrame({"venue_days": 1, "hours": hours, **sums})


def measures(sums: pd.DataFrame) -> pd.DataFrame:
    """The three measures, from rows of `errors` that have been added up."""
    values = (
        sums["rmse"] / sums["venue_days"],
        np.sqrt(sums["squared"] / sums["hours"]),
        sums["deviance"] / sums["hours"],
    )
    return pd.DataFrame(dict(zip(MEASURES, values, strict=True)))


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(ShownAsSheet):
    """Errors that add up, so that any subset of the days or cities can be summarised."""

    scores: pd.DataFrame
    """Sums of errors for each `model`, `training_days`, `day` and `city`."""
    curves: pd.DataFrame
    """The `observed` and each model's visitors by `time`, summed over the scored venues."""

    def table(self, *by: str) -> pd.DataFrame:
        """The measures for each model and training period, and for each `day` or `city` too."""
        groups = self.scores.groupby(["model", "training_days", *by], sort=False)
        sums = groups.sum(numeric_only=True)
        return measures(sums).join(sums[["venue_days", "stand_ins"]]).reset_index()

    def sheet(self) -> ResultSheet:
        """One row a model. Lower is better."""
        table = self.table()
        rows: dict[str, dict[str, object]] = {model: {"model": model} for model in table["model"]}
        for measure in MEASURES:
            for row in table.to_dict("records"):
                rows[row["model"]][f"{measure} {row['training_days']}d"] = row[measure]
        notes = [
            "Nd: trained on N days. RMSE is the paper's mean over venues and days, which rewards "
            "forecasting 0 on sparse counts; pooled RMSE and Poisson deviance do not."
        ]
        notes += [
            f"{row.model} on {row.training_days} days could not be fitted to {row.stand_ins:,} of "
            f"{row.venue_days:,} venue-days; mean or pooled stood in."
            for row in table[table["stand_ins"] > 0].itertuples()
        ]
        days, size = self.scores["day"].nunique(), table["venue_days"].iloc[0]
        return ResultSheet(
            f"Errors over 24 hours: {days} days, {size:,} venue-days", [*rows.values()], notes
        )

    def sheets(self) -> list[ResultSheet]:
        """`sheet`, and with several cities the paper's RMSE in each of the largest."""
        sizes = self.scores.groupby("city")["venue_days"].sum()
        if len(sizes) < 2:
            return [self.sheet()]
        table = self.table("city").sort_values(["training_days", "city"], kind="stable")
        rows: dict[str, dict[str, object]] = {}
        for row in table[table["city"].isin(sizes.nlargest(_CITIES_SHOWN).index)].itertuples():
            column = f"{row.city or 'no city'} {row.training_days}d"
            rows.setdefault(row.model, {"model": row.model})[column] = row.RMSE
        return [self.sheet(), ResultSheet("RMSE by city", [*rows.values()])]

    def plot(self, path: StrPath | None = None) -> "Figure":
        """The errors, and the forecasts beside what happened. `path` saves it too."""
        from ltr.core.drawing import styled

        table = self.table()
        return styled(_draw)(table[table["model"] != ZERO], self.curves).save(path)


def check_picture(path: StrPath) -> None:
    """Refuse a name that `Backtest.plot` cannot save to, before a long run and not after it."""
    from ltr.core.drawing import FORMATS

    choose(FORMATS, format_of(path), "picture format")


def _draw(table: pd.DataFrame, curves: pd.DataFrame) -> "Figure":
    from ltr.core.drawing import canvas

    height = 0.6 + 0.2 * table["model"].nunique()
    figure = canvas(3 * height + 3.2)
    grid = figure.add_gridspec(2, height_ratios=[3 * height + 0.4, 2.8])
    errors, forecasts = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    for axes, measure in zip(errors.subplots(len(MEASURES)), MEASURES, strict=True):
        _draw_bars(axes, table, measure)
    errors.legend(*axes.get_legend_handles_labels(), ncols=4, loc="outside lower left")
    _draw_curves(forecasts.subplots(), curves, table)
    forecasts.legend(ncols=2, loc="outside lower left")
    return figure


def _draw_bars(panel: "Axes", table: pd.DataFrame, measure: str) -> None:
    models, periods = table["model"].unique(), table.groupby("training_days")
    height, places = 0.8 / len(periods), np.arange(len(models))
    for position, (days, rows) in enumerate(periods):
        offset = (position + 0.5) * height - 0.4
        panel.barh(places + offset, rows[measure], height, label=f"{days} days")
    panel.set_yticks(places, models)
    panel.invert_yaxis()
    panel.locator_params("x", nbins=4)
    panel.set_title(f"{measure} (lower is better)")


def _draw_curves(panel: "Axes", curves: pd.DataFrame, table: pd.DataFrame) -> None:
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
    panel.set_xticks(noons.index, noons.dt.strftime("%a\n%d %b"))
    panel.set(ylabel="visitors an hour", ylim=(0, None), xmargin=0.01)
    panel.set_title(f"The best models on {longest} training days", loc="left")
