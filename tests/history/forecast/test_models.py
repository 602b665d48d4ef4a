import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from ltr.core.parallel import workers
from ltr.history.forecast import baselines, classical, models
from ltr.history.forecast.attendance import forecast_attendance
from ltr.history.forecast.backtest import QUICK_MODELS

WAVE = 50 + 40 * np.sin(np.arange(24) * np.pi / 12)


@pytest.fixture(autouse=True)
def _serial(tmp_path, monkeypatch):
    monkeypatch.setenv("LTR_CACHE", str(tmp_path))
    with workers(1):
        yield


def test_baselines_by_hand():
    counts = np.arange(14 * 24, dtype=float)[None]
    assert baselines.mean(counts, 2).tolist() == [[167.5, 167.5]]
    assert baselines.naive(counts, 2).tolist() == [[335, 335]]
    assert baselines.seasonal_naive(counts, 25)[0, [0, 1, 24]].tolist() == [312, 313, 312]
    assert baselines.weekday_mean(counts, 2).tolist() == [[84, 85]]


def test_baselines_pass_over_missing_hours():
    counts = np.arange(48, dtype=float)[None]
    counts[0, [24, 47]] = np.nan
    assert baselines.mean(counts, 1) == pytest.approx((1128 - 71) / 46)
    assert baselines.naive(counts, 1) == 46
    assert baselines.seasonal_naive(counts, 2).tolist() == [[0, 25]]


@pytest.mark.parametrize("model", ["smoothing", "neural"])
def test_fitted_models_learn_a_daily_wave_across_a_gap(counters, model):
    counts = np.round(np.tile(WAVE, 4) + np.random.default_rng(0).normal(0, 1, 96))
    counts[30:33] = np.nan
    result = forecast_attendance(counters(zoo=counts), model=model)
    assert set(result["model"]) == {model}
    assert_allclose(result["forecast"], WAVE, atol=5)


def test_arima_agrees_with_statsmodels_differencing_for_itself(monkeypatch):
    import pmdarima
    from statsmodels.tsa.statespace.sarimax import SARIMAX

    search, found = pmdarima.auto_arima, []

    def small_search(*args, **options):
        limits = dict.fromkeys(["start_q", "max_q", "start_P", "max_P", "start_Q", "max_Q"], 0)
        found.append(search(*args, start_p=1, max_p=1, **limits, **options))
        return found[0]

    monkeypatch.setattr(pmdarima, "auto_arima", small_search)
    rng = np.random.default_rng(0)
    series = (
        np.tile(WAVE, 5) + np.cumsum(np.cumsum(rng.normal(0, 0.05, 120))) + rng.normal(0, 0.3, 120)
    )
    forecast = classical.arima(series, 30, 0)
    p, intercept = found[0].order[0], found[0].with_intercept
    whole = SARIMAX(
        series, order=(p, 1, 0), seasonal_order=(0, 1, 0, 24), trend="c" * intercept or None
    )
    assert_allclose(forecast, whole.filter([*found[0].params(), 1]).forecast(30), rtol=1e-4)


def test_the_output_names_the_model_that_stood_in(counters, monkeypatch):
    def fussy(series, horizon, seed):
        if series.max() > 500:
            raise np.linalg.LinAlgError
        return np.full(horizon, -3.0)

    monkeypatch.setitem(models.PER_VENUE, "arima", fussy)
    days = np.tile(WAVE, 4).round()
    short = np.where(np.arange(96) < 90, np.nan, days)
    records = counters(fails=10 * days, fits=days, flat=0 * days, short=short)
    result = forecast_attendance(records, model="arima").groupby("venue_id", observed=True)
    assert result["model"].first().tolist() == ["pooled", "arima", "mean", "pooled"]
    assert result.get_group("fits")["forecast"].tolist() == [0] * 24
    assert_allclose(result.get_group("fails")["forecast"], 10 * WAVE, rtol=0.15)


def test_an_interrupted_run_resumes(counters, monkeypatch):
    fitted = []

    def interrupted(series, horizon, seed):
        fitted.append(series[0])
        if len(fitted) == 3:
            raise KeyboardInterrupt
        return np.full(horizon, series[0])

    monkeypatch.setitem(models.PER_VENUE, "arima", interrupted)
    records = counters(**{name: np.arange(72) + n for n, name in enumerate("abcd")})
    with pytest.raises(KeyboardInterrupt):
        forecast_attendance(records, 1, model="arima")
    assert forecast_attendance(records, 1, model="arima")["forecast"].tolist() == [0, 1, 2, 3]
    assert fitted == [0, 1, 2, 2, 3]


def test_two_processes_give_the_numbers_of_one(counters, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    records = counters(a=rng.poisson(np.tile(WAVE, 3)), b=rng.poisson(0.2, 72))
    serial = forecast_attendance(records, model="smoothing")
    monkeypatch.setenv("LTR_CACHE", str(tmp_path / "other"))
    with workers(2):
        pd.testing.assert_frame_equal(forecast_attendance(records, model="smoothing"), serial)


@given(
    arrays(
        float,
        st.tuples(st.integers(1, 3), st.integers(1, 200)),
        elements=st.sampled_from([0, 1, 7, 1e7, np.nan]),
    ),
    st.sampled_from(QUICK_MODELS),
)
def test_any_counts_give_finite_forecasts_that_are_not_negative(counts, model):
    counts[0, 0] = 0
    times = pd.date_range("2024-03-05 07:00", periods=counts.shape[1], freq="h")
    records = (
        pd.DataFrame(counts.T, times.rename("time"))
        .melt(var_name="venue_id", value_name="count", ignore_index=False)
        .reset_index()
    )
    result = forecast_attendance(records, 30, model=model)
    assert len(result) == 30 * len(counts)
    assert result["forecast"].between(0, 1e9).all()
    shuffled = forecast_attendance(records.sample(frac=1, random_state=0), 30, model=model)
    assert_array_equal(shuffled["forecast"], result["forecast"])
