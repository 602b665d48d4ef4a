import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ltr
from ltr.core.errors import InputError
from ltr.core.parallel import workers
from ltr.history.forecast import models
from ltr.history.forecast.popularity import Popularity
from ltr.history.forecast.records import HourlyRecords
from ltr.history.forecast.settings import ForecastSettings

VENUES = pd.DataFrame({"venue_id": ["a", "b", "c"]})
ROWS = np.arange(3)
NAIVE = ForecastSettings(model="naive")


def fitted(records, venues, settings=None, timezone=None, until=None, hours=168):
    records = HourlyRecords(records, venues, timezone).indexed()
    return Popularity(records.before(until) if until else records, settings, hours)


def test_equation_3_by_hand(counters):
    popularity = fitted(counters(a=[6, 3], b=[3, 0], c=[0, 0]), VENUES, NAIVE)
    # The totals are 9, 3 and 0, so μ is 4; the forecasts are 3, 0 and 0.
    assert_allclose(popularity.shares(ROWS, ROWS).background, [0.75, 0.25, 0])
    assert_allclose(popularity.shares(ROWS, np.zeros(3, int)).probability, [6 / 7, 1 / 7, 0])


def test_each_city_has_a_distribution_of_its_own(counters):
    venues = VENUES.assign(city=["Oslo", "Rome", "Oslo"])
    popularity = fitted(counters(a=[6, 3] * 30, b=[90, 0] * 30), venues)
    for slot in (0, 100, popularity.any_time):
        a, b, c = popularity.shares(ROWS, np.full(3, slot)).probability
        assert (a + c, b) == pytest.approx((1, 1))
        assert c > 0


def test_an_outage_does_not_lower_the_background(counters):
    records = counters(a=[4, 4, 4, 4], b=[4, np.nan, np.nan, 4])
    assert_allclose(fitted(records, VENUES).shares(ROWS, ROWS).background, [0.5, 0.5, 0])


@pytest.mark.parametrize(("ahead", "first"), [(1, 10), (0, 9), (0.75, 10), (3, 12)])
def test_slots_look_ahead_and_wrap_by_the_week(counters, ahead, first):
    settings = ForecastSettings(look_ahead_hours=ahead)
    popularity = fitted(counters(a=[2] * 24), VENUES, settings)
    times = pd.to_datetime(["2024-01-02 09:20", "2024-03-05 09:20", "2023-12-26 09:20", None])
    assert popularity.slots(pd.Series(times), np.zeros(4, int)).tolist() == [
        first,
        first,
        first,
        168,
    ]


def test_a_longer_forecast_wraps_into_its_last_week(counters):
    popularity = fitted(counters(a=[2] * 24), VENUES, hours=336)
    assert popularity.slots(["2024-01-02", "2024-01-09", "2024-01-16"], ROWS).tolist() == [
        1,
        169,
        169,
    ]


def test_hours_are_local_on_both_sides_of_a_clock_change(counters):
    records = counters(start="2024-03-01", zone="America/New_York", a=np.tile(np.arange(24), 7))
    records["time"] = records["time"].dt.tz_convert("UTC")
    settings = ForecastSettings(model="seasonal-naive")
    popularity = fitted(records, VENUES, settings, timezone="America/New_York")
    slots = popularity.slots(
        pd.to_datetime(["2024-03-09 17:00", "2024-03-11 16:00"], utc=True), ROWS[:2]
    )
    assert popularity.shares(np.zeros(2, int), slots).expected.tolist() == [13, 13]
    assert popularity.days(ROWS, pd.Timestamp("2024-03-12 02:00Z"))[0].tolist() == list(range(24))


@pytest.mark.parametrize("kind", ["counters", "checkins"])
def test_nothing_from_the_hour_of_until_on_plays_a_part(request, kind):
    counts = np.random.default_rng(0).poisson(3, (2, 400))
    changed = np.where(np.arange(400) < 10 * 24 + 5, counts, 50)
    first, second = (
        fitted(request.getfixturevalue(kind)(a=a, b=b), VENUES, until="2024-01-11 05:30")
        for a, b in (counts, changed)
    )
    pairs = np.tile(ROWS, 169), np.arange(169).repeat(3)
    assert_array_equal(first.shares(*pairs), second.shares(*pairs))


@pytest.mark.parametrize("model", ["pooled", "naive", "arima"])
def test_without_a_past_all_venues_are_alike(checkins, model):
    settings = ForecastSettings(model=model)
    popularity = fitted(checkins(a=[1]), VENUES, settings, until="2020-01-01")
    assert_allclose(
        popularity.shares(ROWS, popularity.slots(["2024-01-01"] * 3, ROWS)).probability, 1 / 3
    )


def test_no_venues_give_no_probabilities(checkins):
    popularity = fitted(checkins(a=[1]), VENUES.head(0))
    assert popularity.shares(ROWS[:0], ROWS[:0]).probability.tolist() == []


def test_the_papers_preset_fits_21_days_of_only_the_venues_asked_about(
    counters, monkeypatch, tmp_path
):
    fits = []

    def arima(series, horizon, seed):
        fits.append((len(series), series[-1]))
        return np.full(horizon, 7.0)

    monkeypatch.setenv("LTR_CACHE", str(tmp_path))
    monkeypatch.setitem(models.PER_VENUE, "arima", arima)
    records = counters(a=[0, 2] * 400, b=[0, 3] * 400, c=[0, 4] * 400)
    popularity = fitted(records, VENUES, ForecastSettings(model="arima"))
    with workers(1):
        assert popularity.shares(np.array([1, 1]), np.array([0, 168])).expected.tolist() == [7, 7]
        alone = popularity.shares(ROWS[1:2], ROWS[:1]).probability
        assert fits == [(21 * 24, 3)]
        assert popularity.shares(ROWS, np.zeros(3, int)).probability[1] == alone


def test_a_misspelt_model_is_named():
    with pytest.raises(InputError, match="did you mean 'arima'"):
        ForecastSettings(model="arma")


@pytest.fixture(params=["checkins", "tally", "counters"])
def town(request):
    """Three weeks of 300 venues in two cities, with outages, blanks and venues without records."""
    rng = np.random.default_rng(0)
    hours = pd.date_range("2024-03-04", periods=504, freq="h", tz="America/New_York")
    ids = np.array([f"v{n}" for n in range(300)])
    counts = rng.poisson(
        rng.lognormal(-3, 2, (300, 1)).clip(0, 3) * (1 + np.sin(hours.hour.to_numpy() / 4))
    )
    counts[:, 200:240] = counts[:5] = 0
    rows = np.nonzero(rng.random(counts.shape) < 0.9 if request.param == "counters" else counts)
    records = pd.DataFrame(
        {"venue_id": ids[rows[0]], "time": hours[rows[1]], "count": counts[rows]}
    )
    records.loc[records.index[::997], "count"] = np.nan
    if request.param == "checkins":
        records = records.drop(columns="count")
    kinds = rng.choice(["a > b", "a > c", "d"], 300)
    return records, pd.DataFrame({"venue_id": ids, "categories": kinds, "city": [*"xy"] * 150})


def test_a_venue_gets_the_same_bits_alone_as_in_company_and_without_the_future(town):
    (records, venues), zone, until = town, "America/New_York", "2024-03-21 04:00Z"
    rows, slots = np.arange(300), np.arange(300) % 169
    together = np.array(fitted(records, venues, None, zone, until).shares(rows, slots))
    past = fitted(records[records["time"] < until], venues, None, zone)
    for part in ([0], [7], [299], [150, 9, 33], rows[::-1]):
        assert_array_equal(past.shares(rows[part], slots[part]), together[:, part])


def test_a_large_citys_probabilities_add_up_to_nearly_1(town):
    popularity = fitted(*town, timezone="America/New_York")
    for slot in (0, 30, 168):
        shares = popularity.shares(np.arange(300), np.full(300, slot))
        assert shares.probability.reshape(-1, 2).sum(axis=0) == pytest.approx([1, 1], abs=0.01)


def test_the_experiments_seed_reaches_the_neural_model_unless_it_has_its_own(monkeypatch, tmp_path):
    monkeypatch.setenv("LTR_CACHE", str(tmp_path))
    monkeypatch.setitem(models.PER_VENUE, "neural", lambda _, hours, seed: np.full(hours, seed))
    times = pd.date_range("2024-01-01", periods=100, freq="h")
    zoo = ltr.make_dataset(
        "zoo",
        venues=pd.DataFrame({"venue_id": ["a"], "name": "A"}),
        requests=pd.DataFrame({"query_id": ["q"], "user_id": "u"}),
        attendance=pd.DataFrame({"venue_id": "a", "time": times, "count": np.arange(100) % 5}),
    )

    def seed_used(**own):
        features = {"groups": ["popularity"], "forecast": {"model": "neural"} | own}
        with workers(1):
            return np.expm1(
                ltr.extract_features(zoo, seed=3, features=features)["forecast_visitors"][0]
            )

    assert (seed_used(), seed_used(seed=5)) == pytest.approx((3, 5))
