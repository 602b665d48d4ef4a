"""The paper's Table 1 (section 4.1.3): forecast whole days from the days before them."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError
from ltr.core.files import StrPath
from ltr.core.parallel import parallel_map
from ltr.core.tables.inputs import TableSource
from ltr.data.dataset import Dataset
from ltr.history.forecast.clock import DAY, WEEK, hour_starts
from ltr.history.forecast.models import PER_VENUE, predict
from ltr.history.forecast.reading import read_records
from ltr.history.forecast.records import HourlyRecords
from ltr.history.forecast.results import ZERO, Backtest, errors
from ltr.history.forecast.series import Series
from ltr.history.forecast.settings import MAX_TRAINING_DAYS, MODELS, ForecastSettings

log = logging.getLogger(__name__)

QUICK_MODELS = tuple(model for model in MODELS if model not in PER_VENUE)


class _Trial(NamedTuple):
    """One day to forecast, for some venues, from a training period of some length."""

    start: int
    training_days: int
    rows: Ints
    actual: Floats


def backtest(
    source: Dataset | TableSource,
    models: Sequence[str] = QUICK_MODELS,
    *,
    training_days: Sequence[int] = (7, 21),
    days: int | None = 10,
    sample: int | None = None,
    seed: int = 0,
    venues: TableSource | None = None,
    timezone: str | None = None,
    absent_hours: str = "auto",
    data_dir: StrPath | None = None,
) -> Backtest:
    """Compare forecasting models on past days, each forecast from the days before it.

    All models are scored on the same hours, and see the same training days.

    Parameters
    ----------
    source, venues, timezone, absent_hours, data_dir
        The records and how to read them, as in `ltr.forecast_attendance`.
    models
        The models' names, or `["all"]`. By default, all but the slow arima, smoothing and neural.
    training_days
        The lengths of training period to try, in days.
    days
        How many days to draw at random and forecast. None takes every day.
    sample
        Score only this many randomly drawn venue-days, which makes the slow models affordable.
    seed
        Seeds the draws, and the neural model.

    Returns
    -------
    Backtest
        Print it for each model's errors. `.table()` gives them as a frame, and `.plot()` a figure.

    Examples
    --------
    >>> times = pd.date_range("2024-05-01", periods=10 * 24, freq="h")
    >>> counts = pd.DataFrame({"venue_id": "zoo", "time": times, "count": times.hour})
    >>> errors = backtest(counts, ["seasonal-naive"], training_days=[7]).table()
    >>> float(errors.set_index("model").loc["seasonal-naive", "RMSE"])
    0.0
    """
    names = MODELS if "all" in models else tuple(dict.fromkeys(models))
    lengths = sorted(set(training_days))
    if not (names and lengths) or any(n is not None and n < 1 for n in (days, sample)):
        raise InputError("a backtest needs at least one model, training period, day and venue-day")
    checked = ForecastSettings().but(absent_hours=absent_hours, seed=seed)
    for name in names:
        for length in lengths:
            checked.but(model=name, training_days=length)
    records = read_records(
        source, venues, timezone=timezone, absent=absent_hours, data_dir=data_dir
    )
    trials = _draw_trials(records, lengths, days, sample, np.random.default_rng(seed))
    if fits := sum(len(t.rows) for t in trials) * len(set(names) & set(PER_VENUE)):
        log.info("%s fits of slow models; --sample makes fewer. A run can be resumed.", f"{fits:,}")
    run = partial(_run, records, names, seed)
    # A sample has few venues a day, so its days run side by side; otherwise a day's venues do.
    done = (
        parallel_map(run, trials, "days", processes=True) if sample and fits else map(run, trials)
    )
    scores, curves = zip(*done, strict=True)
    return Backtest(pd.concat(scores, ignore_index=True), pd.concat(curves, ignore_index=True))


def _draw_trials(
    records: HourlyRecords,
    lengths: list[int],
    days: int | None,
    sample: int | None,
    rng: np.random.Generator,
) -> list[_Trial]:
    whole = records.series(2 * MAX_TRAINING_DAYS * DAY)
    starts = _forecastable_days(whole, lengths)
    if days and days < len(starts):
        starts = np.sort(rng.choice(starts, days, replace=False))
    parts = [whole.between(start, start + DAY) for start in starts]
    scored = np.array([part.observed[part.sensor].any(axis=1) for part in parts])
    if sample and sample < scored.sum():
        drawn = rng.choice(np.flatnonzero(scored), sample, replace=False)
        scored = np.isin(np.arange(scored.size), drawn).reshape(scored.shape)
    actual = [
        (part.start, rows, part.dense(rows))
        for part, rows in zip(parts, map(np.flatnonzero, scored), strict=True)
        if len(rows)
    ]
    return [_Trial(start, n, rows, counts) for start, rows, counts in actual for n in lengths]


def _forecastable_days(series: Series, lengths: list[int]) -> Ints:
    """The midnights before days that were mostly observed, as was the time just before them."""
    first = (series.start + DAY // 2) // DAY + lengths[-1]
    starts = np.arange(first * DAY, series.end - DAY + 1, DAY)
    seen = np.append(0, np.cumsum(series.observed.any(axis=0)))
    at, lead_in = starts - series.start, min(lengths[0] * DAY, WEEK)
    before, during = seen[at] - seen[np.maximum(at - lead_in, 0)], seen[at + DAY] - seen[at]
    starts = starts[(2 * before >= lead_in) & (2 * during >= DAY)]
    if not len(starts):
        raise InputError(
            f"a backtest needs an observed day after {lengths[-1]} training days, and the records "
            f"span {len(series.hours) // DAY} days; give more records, or fewer --training-days"
        )
    return np.asarray(starts)


def _run(
    records: HourlyRecords, models: Sequence[str], seed: int, trial: _Trial
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A day's errors by model and city, and its hourly totals over the scored venues."""
    past = records.series(trial.training_days * DAY, trial.start)
    times = hour_starts(trial.start, DAY, None)
    city = records.city_names[records.city[trial.rows]]
    observed = ~np.isnan(trial.actual)
    scores, totals = {}, {"observed": np.nansum(trial.actual, axis=0)}
    scores[ZERO] = errors(trial.actual, np.zeros_like(trial.actual)).assign(stand_ins=0)
    for model in models:
        values, made_by = predict(past, model, DAY, seed, trial.rows)
        scores[model] = errors(trial.actual, values).assign(
            stand_ins=made_by != MODELS.index(model)
        )
        totals[model] = (values * observed).sum(axis=0)
    by_city = pd.concat(
        {m: s.groupby(city).sum() for m, s in scores.items()}, names=["model", "city"]
    )
    curves = pd.DataFrame(totals, times.rename("time"))
    curves.loc[~observed.any(axis=0)] = np.nan
    return (
        by_city.reset_index().assign(day=times[0], training_days=trial.training_days),
        curves.reset_index().assign(training_days=trial.training_days),
    )
