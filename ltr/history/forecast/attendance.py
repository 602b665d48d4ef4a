"""Forecast each venue's attendance for the hours after the last record."""

from __future__ import annotations

import logging

import numpy as np
import pandas as pd

from ltr.core.errors import InputError
from ltr.core.files import StrPath
from ltr.core.settings import Setting
from ltr.core.tables.inputs import TableSource
from ltr.data.dataset import Dataset
from ltr.history.forecast.clock import DAY, hour_starts
from ltr.history.forecast.models import PER_VENUE, predict
from ltr.history.forecast.reading import read_records
from ltr.history.forecast.settings import MODELS, ForecastSettings

log = logging.getLogger(__name__)

MAX_HORIZON = 366 * DAY
MAX_ROWS = 200_000_000


def forecast_attendance(
    source: Dataset | TableSource,
    horizon: int = DAY,
    *,
    venues: TableSource | None = None,
    timezone: str | None = None,
    data_dir: StrPath | None = None,
    **settings: Setting,
) -> pd.DataFrame:
    """Forecast each venue's visitors in the hours after the last record.

    Parameters
    ----------
    source
        Attendance (`venue_id, time, count`, or `time` and a column for each venue) or check-ins, as
        a file or a frame; or a dataset, its name or its folder.
    horizon
        How many hours to forecast.
    venues
        A venues table. Its categories and cities help venues that have few records.
    timezone
        The venues' time zone. Unset, it follows their coordinates, if the times have an offset.
    data_dir
        The folder of the known datasets; else `$LTR_DATA`, or the cache.
    **settings
        `model`: pooled (the default), mean, naive, seasonal-naive, weekday-mean, arima, smoothing
        or neural. `training_days`: how far back it looks. `absent_hours`: whether an hour without a
        row is `zero` or `missing`. `seed`: for the neural model.

    Returns
    -------
    DataFrame
        `venue_id, time, forecast, model`. The last names the model that really made the forecast,
        as another stands in where the chosen one cannot be fitted.

    Examples
    --------
    >>> times = pd.date_range("2024-05-01", periods=3, freq="h")
    >>> counts = pd.DataFrame({"venue_id": "zoo", "time": times, "count": [0, 4, 8]})
    >>> forecast_attendance(counts, 2, model="mean")["forecast"].tolist()
    [4.0, 4.0]
    """
    chosen = ForecastSettings().but(**settings)
    if not 1 <= horizon <= MAX_HORIZON:
        raise InputError(f"the horizon must be from 1 to {MAX_HORIZON:,} hours, not {horizon}")
    records = read_records(
        source, venues, timezone=timezone, absent=chosen.absent_hours, data_dir=data_dir
    )
    ids = records.venues["venue_id"]
    if len(ids) * horizon > MAX_ROWS:
        raise InputError(f"that is over the limit of {MAX_ROWS:,} forecasts; shorten the horizon")
    series = records.series(chosen.days * DAY)
    if unobserved := 1 - series.observed.mean(axis=1)[series.sensor].mean():
        log.info(
            "%.1f%% of the training hours were not observed; they are left out.", 100 * unobserved
        )
    if chosen.model in PER_VENUE:
        log.info(
            "Fitting %s, venue by venue (%s in all); a run can be resumed.", chosen.model, len(ids)
        )
    times = hour_starts(series.end, horizon, records.zone)
    venue = np.repeat(np.arange(len(ids), dtype=np.int32), horizon)
    times = times.take(np.tile(np.arange(horizon), len(ids)))
    leads = records.hours_at(times, venue) - series.end
    leads[leads < 0] %= DAY  # a stray venue's clock may not have reached the others' last hour
    values, made_by = predict(series, chosen.model, int(leads.max()) + 1, chosen.seed or 0)
    if others := np.count_nonzero(made_by != MODELS.index(chosen.model)):
        log.warning(
            "%s could not be fitted to %s of %s venues; the model column names what stood in.",
            *(chosen.model, others, len(ids)),
        )
    return pd.DataFrame(
        {
            "venue_id": pd.Categorical.from_codes(venue, ids),
            "time": times,
            "forecast": values[venue, leads].astype(float).round(6),
            "model": pd.Categorical.from_codes(
                np.repeat(made_by, horizon), MODELS
            ).remove_unused_categories(),
        }
    )
