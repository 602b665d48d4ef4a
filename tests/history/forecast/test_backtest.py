import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_poisson_deviance, root_mean_squared_error

from ltr.core.errors import InputError
from ltr.history.forecast.backtest import backtest
from ltr.history.forecast.results import ZERO, errors, measures


def test_measures_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    actual, forecast = rng.poisson(2, (5, 24)).astype(float), rng.uniform(0.1, 4, (5, 24))
    actual[:, :3] = np.nan
    got = measures(errors(actual, forecast).sum().to_frame().T).iloc[0]
    actual, forecast = actual[:, 3:], forecast[:, 3:]
    assert got["RMSE"] == pytest.approx(root_mean_squared_error(actual.T, forecast.T))
    assert got["pooled RMSE"] == pytest.approx(root_mean_squared_error(actual.flat, forecast.flat))
    assert got["deviance"] == pytest.approx(mean_poisson_deviance(actual.ravel(), forecast.ravel()))


def test_a_rising_series_by_hand(counters):
    result = backtest(counters(zoo=np.repeat(np.arange(25), 24)), ["mean", "naive"])
    table = result.table().set_index(["model", "training_days"])
    assert result.scores["day"].dt.day.unique().tolist() == [22, 23, 24, 25]
    assert table.loc[["mean", "naive"], "RMSE"].tolist() == pytest.approx([4, 11, 1, 1])


def test_zero_wins_only_the_papers_measure_on_sparse_counts(checkins):
    rng = np.random.default_rng(0)
    rates = np.tile(np.where(np.arange(24) > 18, 0.04, 0.002), 30)
    records = checkins(**{f"v{n}": rng.poisson(rates) for n in range(150)})
    result = backtest(records, ["pooled"], training_days=[21])
    best = result.table().set_index("model")[["RMSE", "pooled RMSE", "deviance"]].idxmin()
    assert best.tolist() == [ZERO, "pooled", "pooled"]
    assert result.sheet().columns == ["model", "RMSE 21d", "pooled RMSE 21d", "deviance 21d"]


def test_outages_are_neither_drawn_nor_scored(checkins):
    counts = np.full(26 * 24, 5)
    counts[22 * 24 : 23 * 24 + 6] = 0
    result = backtest(checkins(zoo=counts), ["mean"], training_days=[21])
    scores = result.scores.query("model == 'mean'")
    assert dict(zip(scores["day"].dt.day, scores["hours"], strict=True)) == {
        22: 24,
        24: 18,
        25: 24,
        26: 24,
    }
    assert scores["squared"].sum() == 0


def test_a_day_is_forecast_without_its_own_counts(counters):
    counts = np.random.default_rng(0).poisson(9, 22 * 24)
    changed = np.where(np.arange(len(counts)) < 21 * 24, counts, 500)
    first, second = (backtest(counters(zoo=c)).curves for c in (counts, changed))
    pd.testing.assert_frame_equal(first.drop(columns="observed"), second.drop(columns="observed"))


def test_the_seed_decides_days_and_sample(counters):
    records = counters(**dict.fromkeys("abc", np.arange(60 * 24)))
    runs = [backtest(records, ["naive"], sample=7, seed=seed) for seed in (1, 1, 2)]
    assert runs[0].scores.equals(runs[1].scores)
    assert not runs[0].scores.equals(runs[2].scores)
    assert set(runs[0].table()["venue_days"]) == {7}


def test_stand_ins_and_cities_are_reported(counters):
    venues = pd.DataFrame({"venue_id": ["a", "b"], "name": "", "city": ["Oslo", "Rome"]})
    records = counters(a=[2] * 72, b=[2] * 48 + [5] * 24)
    whole, cities = backtest(
        records, ["mean", "weekday-mean"], training_days=[2], venues=venues
    ).sheets()
    assert "weekday-mean on 2 days could not be fitted to 2 of 2" in whole.notes[1]
    assert cities.rows[1] == {"model": "mean", "Oslo 2d": 0, "Rome 2d": 3}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "fewer --training-days"),
        ({"sample": 0}, "at least one"),
        ({"models": ["prophet"]}, "unknown model"),
        ({"training_days": [0]}, "training_days"),
    ],
)
def test_impossible_backtests_are_refused(counters, options, message):
    with pytest.raises(InputError, match=message):
        backtest(counters(zoo=[3] * 100), **options)
