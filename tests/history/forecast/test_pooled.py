import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ltr.history.forecast.attendance import forecast_attendance
from ltr.history.forecast.backtest import backtest

DAY, HOUR = np.divmod(np.arange(168), 24)
OFFICE = np.where((DAY < 5) & (HOUR >= 8) & (HOUR < 18), 200, 10)


def week_ahead(records, **options):
    return forecast_attendance(records, 168, **options)["forecast"].to_numpy().reshape(-1, 168)


def test_a_steady_venue_stays_steady(counters):
    assert_allclose(week_ahead(counters(zoo=[12] * 400)), 12, rtol=1e-3)


def test_it_knows_the_hour_of_the_week_wherever_the_series_ends(counters):
    forecast = week_ahead(counters(office=np.tile(OFFICE, 4)[:-50]))
    assert_allclose(forecast[0], np.roll(OFFICE, 50), rtol=0.05, atol=3)


def test_it_learns_a_closing_day_that_other_venues_lack(counters):
    records = counters(museum=np.tile(OFFICE * (DAY != 1), 3), office=np.tile(OFFICE, 3))
    museum, office = week_ahead(records)
    assert museum[DAY == 1].sum() < 0.02 * office[DAY == 1].sum()
    assert museum[DAY == 2].sum() == pytest.approx(OFFICE[DAY == 2].sum(), rel=0.1)


def test_it_follows_the_recent_level(counters):
    counts = np.concatenate([np.tile(OFFICE, 6), np.tile(2 * OFFICE, 2)])
    assert 1.7 < week_ahead(counters(office=counts))[0, :24].sum() / OFFICE[:24].sum() < 2.1


def test_a_holiday_is_not_expected_again(counters):
    counts = np.tile(OFFICE, 3)
    counts[168:192] = 10
    assert week_ahead(counters(office=counts))[0, 12] == pytest.approx(200, rel=0.05)


def test_an_outage_does_not_lower_the_forecast(checkins):
    counts = np.full(21 * 24, 4)
    counts[300:480] = 0
    assert_allclose(week_ahead(checkins(zoo=counts)), 4, rtol=1e-3)


@pytest.mark.parametrize("column", ["categories", "city"])
def test_a_sparse_venue_borrows_its_hours(counters, column):
    morning, evening = (np.tile(20 * (abs(HOUR - peak) <= 1), 3) for peak in (8, 21))
    once = np.arange(504) == 14
    records = counters(a=morning, b=evening, new_a=once, new_b=once)
    venues = pd.DataFrame({"venue_id": ["a", "b", "new_a", "new_b"], "name": "", column: [*"xyxy"]})
    *_, new_a, new_b = week_ahead(records, venues=venues)
    assert new_a[8] > 5 * new_a[21]
    assert new_b[21] > 5 * new_b[8]


def test_on_auckland_it_is_well_under_the_weekday_mean(data):
    result = backtest(
        data / "auckland-footfall", ["weekday-mean", "pooled"], training_days=[21], days=None
    )
    table = result.table().set_index("model")
    assert table.loc["pooled", "venue_days"] == 140 * 21
    assert table.loc["pooled", "RMSE"] < 0.95 * table.loc["weekday-mean", "RMSE"]


def test_on_new_york_it_beats_the_simple_baselines(data):
    models = ["mean", "naive", "seasonal-naive", "pooled"]
    table = backtest(data / "nyc-checkins", models, training_days=[21]).table().set_index("model")
    assert table[["pooled RMSE", "deviance"]].idxmin().tolist() == ["pooled", "pooled"]
