"""Forecast accuracy on real data: `python -m benchmarks.quality_forecast [--slow]`.

`--slow` adds the per-venue models on 40 sensor-days. ARIMA takes 10 to 15 CPU-minutes.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.harness import data_dir
from ltr.core.tables.results import ResultSheet
from ltr.history.forecast.backtest import backtest
from ltr.history.forecast.results import Backtest

# The pooled model's constants were chosen on the days before these.
AUCKLAND_UNSEEN = pd.Timestamp("2023-07-10")
NEW_YORK_UNSEEN = pd.Timestamp("2012-07-18")


def during(result: Backtest, since: pd.Timestamp, unseen: bool) -> Backtest:
    return replace(result, scores=result.scores[(result.scores["day"] >= since) == unseen])


def titled(result: Backtest, title: str) -> ResultSheet:
    sheet = result.sheet()
    return replace(sheet, title=f"{title}. {sheet.title}", notes=sheet.notes[1:])


def gain(days: str, result: Backtest, baseline: str) -> dict[str, object]:
    """How far the pooled model is under a baseline, with a bootstrap over whole days."""
    longest = result.scores["training_days"].max()
    scores = result.scores[result.scores["training_days"] == longest]
    table = replace(result, scores=scores).table().set_index("model")
    daily = scores.pivot_table("rmse", "day", "model", "sum")[["pooled", baseline]].to_numpy()
    drawn = daily[np.random.default_rng(0).integers(len(daily), size=(5000, len(daily)))].sum(1)
    interval = np.quantile(1 - drawn[:, 0] / drawn[:, 1], [0.025, 0.975])
    under = 1 - table.loc["pooled"] / table.loc[baseline]
    return {
        "days": days,
        "training days": longest,
        "against": baseline,
        "RMSE": under["RMSE"],
        "95% interval": tuple(interval),
        "pooled RMSE": under["pooled RMSE"],
    }


def sheets(slow: bool) -> Iterator[ResultSheet]:
    auckland, new_york = data_dir() / "auckland-footfall", data_dir() / "nyc-checkins"
    result = backtest(auckland, days=None)
    unseen = during(result, AUCKLAND_UNSEEN, True)
    yield titled(result, "Auckland, every day")
    yield titled(unseen, "Auckland, second half")
    gains = [
        gain("all 140", result, "weekday-mean"),
        gain("first 70, tuned on", during(result, AUCKLAND_UNSEEN, False), "weekday-mean"),
        gain("last 70", unseen, "weekday-mean"),
        gain("last 70", backtest(auckland, training_days=[91], days=None), "weekday-mean"),
    ]
    if slow:
        sample = backtest(auckland, ["all"], training_days=[21], days=None, sample=40)
        yield titled(sample, "Auckland, a sample")
        gains += [gain("40 sensor-days", sample, m) for m in ("arima", "smoothing", "neural")]
    formats = dict.fromkeys(["RMSE", "95% interval", "pooled RMSE"], ".1%")
    yield ResultSheet("Auckland: how much lower pooled's error is", gains, (), formats)
    result = backtest(new_york, days=None)
    yield titled(result, "New York, every day")
    yield titled(during(result, NEW_YORK_UNSEEN, True), "New York, after the tuning period")


if __name__ == "__main__":
    if not data_dir():
        sys.exit("set LTR_DATA to the folder that holds auckland-footfall and nyc-checkins")
    for sheet in sheets("--slow" in sys.argv):
        print(sheet, flush=True)
