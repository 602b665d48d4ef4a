import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ltr.core.errors import InputError
from ltr.core.parallel import workers
from ltr.forecast import models
from ltr.forecast.popularity import Popularity
from ltr.forecast.settings import ForecastSettings

VENUES = pd.DataFrame({"venue_id": ["a", "b", "c"]})
ROWS = np.arange(3)
NAIVE = ForecastSettings(model="naive")


def test_equation_3_by_hand(counters):
    popularity = Popularity(counters(a=[6, 3], b=[3, 0], c=[0, 0]), VENUES, NAIVE, timezone=None)
    # The totals are 9, 3 and 0, so μ is 4; the forecasts are 3, 0 and 0.
    assert_allclose(popularity.background, [0.75, 0.25, 0])
    assert_allclose(popularity.probability(ROWS, np.zeros(3, int)), [6 / 7, 1 / 7, 0])


def test_each_city_has_a_distribution_of_its_own(counters):
    venues = VENUES.assign(city=["Oslo", "Rome", "Oslo"])
    popularity = Popularity(counters(a=[6, 3] * 30, b=[90, 0] * 30), venues, timezone=None)
    for slot in (0, 100, popularity.any_time):
        a, b, c = popularity.probability(ROWS, np.full(3, slot))
        assert (a + c, b) == pytest.approx((1, 1))
        assert c > 0


def test_an_outage_does_not_lower_the_background(counters):
    records = counters(a=[4, 4, 4, 4], b=[4, np.nan, np.nan, 4])
    assert_allclose(Popularity(records, VENUES, timezone=None).background, [0.5, 0.5, 0])


@pytest.mark.parametrize(("ahead", "first"), [(1, 10), (0, 9), (0.75, 10), (3, 12)])
def test_slots_look_ahead_and_wrap_by_the_week(counters, ahead, first):
    settings = ForecastSettings(look_ahead_hours=ahead)
    popularity = Popularity(counters(a=[2] * 24), VENUES, settings, timezone=None)
    times = pd.to_datetime(["2024-01-02 09:20", "2024-03-05 09:20", "2023-12-26 09:20", None])
    assert popularity.slots(pd.Series(times)).tolist() == [first, first, first, 168]


def test_a_longer_forecast_wraps_into_its_last_week(counters):
    popularity = Popularity(counters(a=[2] * 24), VENUES, timezone=None, hours=336)
    assert popularity.slots(["2024-01-02", "2024-01-09", "2024-01-16"]).tolist() == [1, 169, 169]


def test_hours_are_local_on_both_sides_of_a_clock_change(counters):
    records = counters(start="2024-03-01", zone="America/New_York", a=np.tile(np.arange(24), 7))
    records["time"] = records["time"].dt.tz_convert("UTC")
    settings = ForecastSettings(model="seasonal-naive")
    popularity = Popularity(records, VENUES, settings, timezone="America/New_York")
    slots = popularity.slots(pd.to_datetime(["2024-03-09 17:00", "2024-03-11 16:00"], utc=True))
    assert popularity.expected(np.zeros(2, int), slots).tolist() == [13, 13]
    assert popularity.day(0, pd.Timestamp("2024-03-12 02:00Z")).tolist() == list(range(24))
    with pytest.raises(InputError, match="--timezone"):
        Popularity(records, VENUES, timezone=None)


@pytest.mark.parametrize("kind", ["counters", "checkins"])
def test_nothing_from_the_hour_of_until_on_plays_a_part(request, kind):
    counts = np.random.default_rng(0).poisson(3, (2, 400))
    changed = np.where(np.arange(400) < 10 * 24 + 5, counts, 50)
    first, second = (
        Popularity(
            request.getfixturevalue(kind)(a=a, b=b), VENUES, timezone=None, until="2024-01-11 05:30"
        )
        for a, b in (counts, changed)
    )
    slots = np.arange(169)[:, None]
    assert_array_equal(first.probability(ROWS, slots), second.probability(ROWS, slots))


@pytest.mark.parametrize("model", ["pooled", "naive", "arima"])
def test_without_a_past_all_venues_are_alike(checkins, model):
    settings = ForecastSettings(model=model)
    popularity = Popularity(checkins(a=[1]), VENUES, settings, timezone=None, until="2020-01-01")
    assert_allclose(popularity.probability(ROWS, popularity.slots(["2024-01-01"] * 3)), 1 / 3)


def test_no_venues_give_no_probabilities(checkins):
    popularity = Popularity(checkins(a=[1]), VENUES.head(0), timezone=None)
    assert popularity.probability(ROWS[:0], ROWS[:0]).tolist() == []


def test_the_papers_preset_fits_21_days_of_only_the_venues_asked_about(
    counters, monkeypatch, tmp_path
):
    fitted = []

    def arima(series, horizon, seed):
        fitted.append((len(series), series[-1]))
        return np.full(horizon, 7.0)

    monkeypatch.setenv("LTR_CACHE", str(tmp_path))
    monkeypatch.setitem(models.PER_VENUE, "arima", arima)
    records = counters(a=[0, 2] * 400, b=[0, 3] * 400, c=[0, 4] * 400)
    popularity = Popularity(records, VENUES, ForecastSettings(model="arima"), timezone=None)
    with workers(1):
        assert popularity.expected(np.array([1, 1]), np.array([0, 168])).tolist() == [7, 7]
        alone = popularity.probability(ROWS[1:2], ROWS[:1])
        assert fitted == [(21 * 24, 3)]
        assert popularity.probability(ROWS, np.zeros(3, int))[1] == alone


def test_a_misspelt_model_is_named():
    with pytest.raises(InputError, match="did you mean 'arima'"):
        ForecastSettings(model="arma")
