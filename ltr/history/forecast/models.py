"""Run any model by name, and record which model really made each venue's forecast."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ltr.core.arrays import Floats, Ints
from ltr.core.cache import Arrays, cached_arrays, fingerprint
from ltr.core.parallel import parallel_map
from ltr.history.forecast import baselines, classical
from ltr.history.forecast.clock import DAY
from ltr.history.forecast.pooled import PooledModel
from ltr.history.forecast.series import Series, repeat_period
from ltr.history.forecast.settings import MODELS

BASELINES: dict[str, Callable[[Floats, int], Floats]] = {
    "mean": baselines.mean,
    "naive": baselines.naive,
    "seasonal-naive": baselines.seasonal_naive,
    "weekday-mean": baselines.weekday_mean,
}
PER_VENUE: dict[str, Callable[[Floats, int, int], Floats]] = {
    "neural": classical.neural,
    "arima": classical.arima,
    "smoothing": classical.smoothing,
}

_BLOCK_CELLS = 1 << 22
_FEWEST_HOURS = 3 * DAY


class Forecasts(NamedTuple):
    """One row a venue."""

    values: Floats
    made_by: Ints
    """Positions in `MODELS`."""


def predict(
    series: Series,
    model: str,
    horizon: int,
    seed: int = 0,
    rows: Ints | None = None,
    fitted: PooledModel | None = None,
) -> Forecasts:
    """The next `horizon` hours of the venues in `rows`, or of all. No value is negative.

    Where the model cannot be fitted to a venue, `pooled` stands in under its own name. It is
    fitted to the series, unless it comes `fitted` to one of more venues.
    """
    rows = np.arange(len(series.city)) if rows is None else rows
    made_by = np.full(len(rows), MODELS.index(model), np.int8)

    def pooled(rows: Ints) -> Floats:
        return (fitted or PooledModel(series)).forecast(series, rows, horizon)

    if model == "pooled":
        return Forecasts(pooled(rows), made_by)
    values = np.empty((len(rows), horizon), np.float32)
    size = max(_BLOCK_CELLS // len(series.hours), 1)
    for start in range(0, len(rows), size):
        block = slice(start, start + size)
        counts = series.dense(rows[block])
        if model in BASELINES:
            values[block] = BASELINES[model](counts, horizon)
            continue
        # A series that never varies leaves nothing to fit.
        varies = np.fmax.reduce(counts, axis=1) > np.fmin.reduce(counts, axis=1)
        values[block] = baselines.mean(counts, horizon)
        made_by[block][~varies] = MODELS.index("mean")
        label = f"{model}, venues {start + 1:,}-{start + len(counts):,} of {len(rows):,}"
        fit = partial(_cached_fit, model, horizon, seed if model == "neural" else 0)
        fits = parallel_map(fit, list(counts[varies]), label, processes=True)
        values[block][varies] = np.reshape(list(fits), (-1, horizon))
    if (failed := ~np.isfinite(values).all(axis=1)).any():
        values[failed] = pooled(rows[failed])
        made_by[failed] = MODELS.index("pooled")
    return Forecasts(np.maximum(values, 0), made_by)


def _cached_fit(model: str, horizon: int, seed: int, counts: Floats) -> Floats:
    """One venue's forecast, kept on disk so that an interrupted run goes on where it stopped."""
    key = fingerprint(model, horizon, seed, counts, version("pmdarima"), version("statsmodels"))
    return cached_arrays(key, partial(_fit, model, horizon, seed, counts))["forecast"]


def _fit(model: str, horizon: int, seed: int, counts: Floats) -> Arrays:
    forecast: Floats = np.full(horizon, np.nan)
    seen = ~np.isnan(counts)
    if seen.sum() >= _FEWEST_HOURS:
        # The libraries need a series without gaps. A gap takes the mean at its hour of the day.
        usual = repeat_period(baselines.period_means(counts[None], DAY), len(counts))[0]
        filled = np.where(seen, counts, np.nan_to_num(usual, nan=float(np.nanmean(counts))))
        with (
            suppress(ValueError, ArithmeticError, IndexError),
            warnings.catch_warnings(action="ignore"),
            threadpool_limits(1),  # so that the result is the same on any worker
        ):
            forecast = PER_VENUE[model](filled[seen.argmax() :].astype(float), horizon, seed)
    return {"forecast": forecast}
