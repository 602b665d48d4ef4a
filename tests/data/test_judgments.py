from dataclasses import replace

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from ltr.core.errors import InputError
from ltr.data.demo import generate_city
from ltr.data.judgments import time_of_day
from ltr.data.loading import load_dataset, make_dataset
from ltr.data.protocols.registry import apply_protocol, choose_protocol


@pytest.fixture(scope="module")
def city():
    return generate_city(people=8, venues=40, examples=21, weeks=2, judged=False)


def with_judgments(dataset, seed=0, **settings):
    return apply_protocol(dataset, choose_protocol(dataset, **settings), seed)


def pairs(table, columns):
    return set(map(tuple, table[columns].to_numpy()))


def test_given_judgments_are_kept():
    dataset = generate_city(people=2, venues=5, weeks=0)
    assert with_judgments(dataset).qrels is dataset.qrels


def test_half_of_each_profile_is_held_out(city):
    judged = with_judgments(city, 1)
    held, kept = (
        pairs(judged.qrels, ["query_id", "doc_id"]),
        pairs(judged.ratings, ["user_id", "venue_id"]),
    )
    assert not held & kept
    assert held | kept == pairs(city.ratings, ["user_id", "venue_id"])
    assert held == pairs(judged.candidates, ["query_id", "doc_id"])
    halves = city.ratings.groupby("user_id").size() // 2
    assert judged.qrels.groupby("query_id").size().to_dict() == halves.to_dict()
    assert judged.requests["query_id"].tolist() == halves.index.tolist()
    assert judged.requests[["city", "lat", "time"]].isna().all(axis=None)
    assert held != pairs(with_judgments(city, 2).qrels, ["query_id", "doc_id"])


def test_held_out_ratings_reach_nothing_but_the_judgments(city):
    judged = with_judgments(city)
    keys = pd.MultiIndex.from_frame(city.ratings[["user_id", "venue_id"]])
    ratings = city.ratings.copy()
    held = keys.isin(pairs(judged.qrels, ["query_id", "doc_id"]))
    ratings.loc[held, ["rating", "website_rating", "tags"]] = [4.0, 4.0, "changed"]
    changed = with_judgments(replace(city, ratings=ratings))
    for table in ("ratings", "requests", "candidates", "venues"):
        assert_frame_equal(getattr(changed, table), getattr(judged, table))
    assert changed.qrels["relevance"].mean() == 1 > judged.qrels["relevance"].mean()


def test_relevant_means_every_given_rating_is_three_or_more():
    grades = {
        "a": (3, 4),
        "b": (4, 2),
        "c": (3, -1),
        "d": (-1, 4),
        "e": (2, -1),
        "unrated": (-1, -1),
    }
    ratings = [
        {"user_id": user, "venue_id": venue, "rating": rating, "website_rating": website}
        for user, (rating, website) in grades.items()
        for venue in "xy"
    ]
    qrels = with_judgments(make_dataset("x", ratings=ratings)).qrels
    assert pairs(qrels, ["query_id", "relevance"]) == {
        ("a", 1),
        ("b", 0),
        ("c", 1),
        ("d", 1),
        ("e", 0),
    }


def test_a_move_is_to_another_venue_after_five_minutes_to_three_hours():
    day = "a 01:00, b 02:00, c 08:00, d 08:04, e 08:09, e 09:00, f 12:00, a 15:01"
    checkins = [
        {"user_id": "u", "venue_id": stop[0], "time": f"2024-05-31 {stop[2:]}"}
        for stop in day.split(", ")
    ]
    judged = with_judgments(make_dataset("x", checkins=checkins))
    # The move from a to b falls in the warm-up.
    assert judged.requests["venue_id"].tolist() == ["d", "e"]
    assert judged.requests["time"].dt.strftime("%H:%M").tolist() == ["08:04", "09:00"]
    assert judged.qrels["doc_id"].tolist() == ["e", "f"]
    assert judged.protocol.time_ordered
    assert judged.candidates is None


def test_the_sample_depends_on_the_seed_and_not_on_the_order_of_rows(city):
    def sample(checkins, seed):
        dataset = make_dataset("x", venues=city.venues, checkins=checkins)
        return with_judgments(dataset, seed, max_requests=20).requests

    requests = sample(city.checkins, 0)
    assert len(requests) == 20
    assert requests["time"].is_monotonic_increasing
    assert (
        requests["lat"].tolist()
        == city.venues.set_index("venue_id")["lat"][requests["venue_id"]].tolist()
    )
    assert_frame_equal(requests, sample(city.checkins.sample(frac=1, random_state=0), 0))
    assert not requests.equals(sample(city.checkins, 1))


def test_periods_of_the_day():
    hours = {"morning": (7, 13), "afternoon": (14, 18), "evening": (19, 2), "night": (3, 6)}
    for period, ends in hours.items():
        times = pd.Series([pd.Timestamp(2024, 5, 31, hour, 59) for hour in ends])
        assert time_of_day(times).tolist() == [period, period]


def test_nothing_to_derive_from(city):
    with pytest.raises(InputError, match="nothing to derive"):
        with_judgments(make_dataset("x", venues=city.venues))
    with pytest.raises(InputError, match="nobody goes to another venue"):
        with_judgments(make_dataset("x", checkins=city.checkins[:1]))


def test_new_york(data):
    judged = with_judgments(load_dataset(data / "nyc-checkins"))
    assert judged.timezone == "America/New_York"
    assert (len(judged.venues), len(judged.checkins), len(judged.requests)) == (5135, 146911, 4000)
    assert judged.checkins["time"][0].hour == 14  # 18:00 UTC
