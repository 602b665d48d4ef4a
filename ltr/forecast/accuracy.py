"""How wrong forecasts were: the paper's RMSE (section 4.1.2), and two measures fit for counts.

The paper averages each venue's RMSE. On sparse counts most venues have no visitor on most days,
so forecasting zero wins by that measure. Pooled RMSE and Poisson deviance are least, in
expectation, at the true rate.
"""

import numpy as np
import pandas as pd
from scipy.special import xlogy

from ltr.core.arrays import Floats

MEASURES = ("RMSE", "pooled RMSE", "deviance")

# A forecast of 0 for an hour that has a visitor would make the deviance infinite.
LEAST_RATE = 1e-4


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
