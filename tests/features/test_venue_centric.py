"""Proximity, popularity, interests and history."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from threadpoolctl import threadpool_limits

import ltr
from ltr.features.distance import Gamma
from ltr.preferences.dmoz.model import InterestModel, InterestSettings


def visits(*rows):
    return [{"user_id": u, "venue_id": v, "time": f"2024-03-{t}"} for u, v, t in rows]


def ask(time=None, **more):
    return [{"query_id": "q", "user_id": "u", "time": time and f"2024-03-{time}", **more}]


@pytest.mark.parametrize("shape", [0.2, 0.43, 3.0])
def test_the_gamma_is_scipys(shape):
    km = np.random.default_rng(0).gamma(shape, 7, 500)
    expected, _, scale = stats.gamma.fit(km, floc=0)
    fitted = Gamma.fit(np.r_[km, 0])
    assert (fitted.shape, fitted.scale) == pytest.approx((expected, scale), rel=1e-6)


def test_too_few_or_equal_moves_give_the_defaults():
    assert Gamma.fit(np.array([1.0, 2.0])) == Gamma.fit(np.ones(99)) == Gamma(0.5, 5.0)


def test_proximity_is_the_log_density_and_finite_at_zero(features):
    venues = [{"venue_id": "here", "lat": 0, "lon": 0}, {"venue_id": "far", "lat": 1, "lon": 0}]
    found = features("distance", venues, ask(lat=0, lon=0)).loc["q"].loc[["here", "far"]]
    assert found["distance_km"].tolist() == pytest.approx([0, 111.1951])
    expected = stats.gamma.logpdf([0.05, 111.1951], 0.5, scale=5)
    assert found["proximity"].tolist() == pytest.approx(expected, rel=1e-5)


def test_new_yorks_gamma_is_the_reference_fit(data):
    study = ltr.open_study(data / "nyc-checkins", features={"groups": ["distance"]})
    fitted = study.extractor.groups["distance"].gamma()
    assert (round(fitted.shape, 2), round(fitted.scale, 1)) == (0.43, 7.3)


def hourly(counts):
    hours = pd.date_range("2024-03-04", periods=14 * 24, freq="h")
    return pd.DataFrame(
        [(venue, hour, count(hour.hour)) for venue, count in counts.items() for hour in hours],
        columns=["venue_id", "time", "count"],
    )


def test_popularity_looks_an_hour_ahead(features):
    attendance = hourly(
        {"lunch": lambda h: 90 * (h == 12) + 1, "bar": lambda h: 90 * (h == 21) + 1}
    )
    venues = [{"venue_id": "lunch"}, {"venue_id": "bar"}]
    for time, busiest in (("18 11:10", "lunch"), ("18 20:10", "bar")):
        found = features("popularity", venues, ask(time), attendance=attendance).loc["q"]
        assert found["popularity"].idxmax() == busiest
        assert np.exp(found["popularity"]).sum() == pytest.approx(1)


def test_the_only_venue_of_a_suburb_is_not_the_most_popular(features):
    attendance = hourly({"a": lambda h: 50, "b": lambda h: 40, "lone": lambda h: 1})
    cities = {"a": "Metropolis", "b": "Metropolis", "lone": "Suburb"}
    venues = [{"venue_id": venue, "city": city} for venue, city in cities.items()]
    found = features("popularity", venues, attendance=attendance).loc["q", "popularity"]
    assert found.sort_values().index.tolist() == ["lone", "b", "a"]


def test_interestingness_is_equation_9_from_likes_else_ratings_else_visits(features):
    names = {"a": "Football stadium", "b": "Jazz concert hall", "c": "Chess and board games"}
    venues = [{"venue_id": key, "name": name} for key, name in names.items()]
    model = InterestModel(InterestSettings(corpus="bundled"))
    of_venues = model.titles([*names.values()]).distributions
    tables = {"checkins": visits(("u", "c", "04 10:00"), ("u", "a", "09 10:00"))}
    steps = [
        ({}, of_venues[2]),
        ({"ratings": [{"user_id": "u", "venue_id": "b", "rating": 4}]}, of_venues[1]),
        (
            {"likes": [{"user_id": "u", "title": "Tennis"}]},
            model.titles(["Tennis"]).distributions[0],
        ),
    ]
    for more, person in steps:
        tables |= more
        found = features("interests", venues, ask("05 10:00"), **tables)["interestingness"]
        assert np.exp(found).tolist() == pytest.approx(of_venues @ (person / model.prior), rel=1e-4)


def test_likes_match_by_their_words(features):
    venues = [{"venue_id": "a", "name": "Sushi"}, {"venue_id": "b", "name": "Library"}]
    found = features("likes", venues, likes=[{"user_id": "u", "title": "SUSHI and unknown words"}])
    assert found["likes_similarity"].tolist() == pytest.approx([1, 0])


def test_history_counts_only_what_came_before(features):
    checkins = visits(
        ("u", "cafe", "01 09:00"),
        ("u", "park", "01 10:00"),
        ("v", "cafe", "08 09:00"),
        ("v", "park", "08 11:00"),
        ("u", "park", "08 16:00"),
        ("u", "cafe", "10 09:00"),
        ("u", "park", "10 09:30"),
    )
    venues = [{"venue_id": name, "categories": name} for name in ("cafe", "park")]
    found = features("history", venues, ask("10 09:00", venue_id="cafe"), checkins=checkins)
    counts = np.expm1(found.loc["q", "park"])
    expected = {
        "visits": 2,
        "visits_at_hour": 1,
        "days_since_visit": 41 / 24,
        "own_transition": 1,
        "venue_transition": 2,
        "visitors": 2,
        "new_visitors": 1,
    }
    assert counts[list(expected)].to_dict() == pytest.approx(expected, rel=1e-5)
    usual = (3 + 1) / (5 + 2)
    assert counts["own_category"] + 1 == pytest.approx((2 + 10 * usual) / (3 + 10))
    assert counts["category_transition"] + 1 == pytest.approx((2 + 50 * usual) / (2 + 50) / usual)


def test_popularity_does_not_depend_on_the_threads_of_linear_algebra():
    city = ltr.generate_city(people=40, venues=3000, weeks=3, judged=False)
    found = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            found.append(
                ltr.extract_features(city, as_given=True, features={"groups": ["popularity"]})
            )
    assert found[0].equals(found[1])
