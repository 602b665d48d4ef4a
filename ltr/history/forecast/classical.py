"""The paper's three fitted models (section 3.1.2), each for one series without gaps.

The paper used R's `forecast` package. Each function follows the defaults of its namesake there.
"""

from typing import TYPE_CHECKING

import numpy as np

from ltr.core.arrays import Floats
from ltr.history.forecast.clock import DAY

if TYPE_CHECKING:
    from statsmodels.tsa.seasonal import DecomposeResult

_STRONG_SEASON = 0.64  # auto.arima's threshold
_NETWORKS = 20


def arima(series: Floats, horizon: int, seed: int) -> Floats:
    """Seasonal ARIMA, with orders from Hyndman and Khandakar's stepwise search by AICc."""
    import pmdarima

    # Differenced here, the model is stationary, which allows a filter several times as fast.
    steps = [(series, DAY)] if _seasonal_strength(series) > _STRONG_SEASON else []
    changes = series[DAY:] - series[:-DAY] if steps else series
    for _ in range(pmdarima.arima.ndiffs(changes)):
        steps.append((changes, 1))
        changes = np.diff(changes)
    centre = 0.0 if steps else changes.mean()
    future = np.zeros(horizon)
    if np.ptp(changes):
        model = pmdarima.auto_arima(
            changes - centre,
            d=0,
            D=0,
            m=DAY,
            information_criterion="aicc",
            with_intercept=False,
            error_action="ignore",
            sarimax_kwargs={"concentrate_scale": True, "filter_chandrasekhar": True},
            cov_type="none",
            low_memory=True,
        )
        future = model.arima_res_.forecast(horizon) + centre
    for earlier, lag in reversed(steps):
        extended = np.concatenate([earlier[-lag:], future])
        for hour in range(horizon):
            extended[lag + hour] += extended[hour]
        future = extended[lag:]
    return future


def smoothing(series: Floats, horizon: int, seed: int) -> Floats:
    """Additive exponential smoothing. AICc decides on a daily season and on a damped trend."""
    from statsmodels.tsa.holtwinters import ExponentialSmoothing

    fits = [
        ExponentialSmoothing(
            series, trend=trend, damped_trend=bool(trend), seasonal=season, seasonal_periods=DAY
        ).fit()
        for trend in (None, "add")
        for season in (None, "add")
    ]
    return np.asarray(min(fits, key=lambda fit: fit.aicc).forecast(horizon))


def neural(series: Floats, horizon: int, seed: int) -> Floats:
    """Neural autoregression: the mean of small networks, fed their own forecasts hour by hour.

    The inputs are the same hour yesterday and the last p hours, where p is the order of the best
    linear autoregression on the series without its daily season.
    """
    from sklearn.neural_network import MLPRegressor
    from statsmodels.tsa.ar_model import ar_select_order

    scaled = (series - series.mean()) / series.std()
    adjusted = scaled - _decompose(scaled).seasonal
    order = max(ar_select_order(adjusted, DAY - 1, ic="aic").ar_lags or [1])
    lags = np.array([*range(1, order + 1), DAY])
    inputs = scaled[np.arange(DAY, len(scaled))[:, None] - lags]
    networks = [
        MLPRegressor(
            hidden_layer_sizes=(len(lags) // 2 + 1,),
            activation="logistic",
            solver="lbfgs",
            max_iter=100,
            random_state=state,
        ).fit(inputs, scaled[DAY:])
        for state in np.random.SeedSequence(seed).generate_state(_NETWORKS)
    ]
    for _ in range(horizon):
        step = np.mean([network.predict(scaled[None, -lags]) for network in networks])
        scaled = np.append(scaled, step)
    return np.asarray(scaled[-horizon:] * series.std() + series.mean())


def _decompose(series: Floats) -> "DecomposeResult":
    from statsmodels.tsa.seasonal import STL

    return STL(series, period=DAY, seasonal=11).fit()


def _seasonal_strength(series: Floats) -> float:
    parts = _decompose(series)
    return float(1 - parts.resid.var() / (parts.resid + parts.seasonal).var())
