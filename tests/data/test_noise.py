"""On noise, every system scores at chance, whatever else is in the folder."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ltr
from ltr.core.tables.schema import TABLES
from ltr.data.protocols.registry import PROTOCOLS, apply_protocol, choose_protocol

PAIR = ["user_id", "venue_id"]
PEOPLE, VENUES, EACH = 90, 80, 24
OF_VISITS = ["next-move", "last-checkin", "trajectories", "new-venues", "out-of-town"]
OWN_SPLITS = ["own-split", "next-checkin"]
DERIVED = ["visits", "ratings", "likes", "dislikes", "friends", "reviews", "venues"]


@pytest.fixture(scope="module")
def noise():
    """Outings of four check-ins an hour apart, each at any venue of two cities."""
    rng, step = np.random.default_rng(0), np.tile(np.arange(EACH), PEOPLE)
    hours = step // 4 * 96 + step % 4 + np.repeat(rng.uniform(0, 90, PEOPLE * EACH // 4) % 60, 4)
    checkins = pd.DataFrame(
        {
            "user_id": np.repeat([f"u{n}" for n in range(PEOPLE)], EACH),
            "venue_id": [f"v{n}" for n in rng.integers(VENUES, size=PEOPLE * EACH)],
            "time": pd.Timestamp("2024-01-01") + pd.to_timedelta((hours * 60).round(), "min"),
        }
    )
    venues = pd.DataFrame({"venue_id": [f"v{n}" for n in range(VENUES)]})
    venues["name"] = "Place " + venues["venue_id"]
    venues["lat"] = 50 + venues.index % 2 * 2 + rng.uniform(0, 0.02, VENUES)
    return ltr.make_dataset("noise", venues=venues.assign(lon=10.0), checkins=checkins)


def derived(data, visits, names):
    """Tables as an export would make them on its last day, from all the visits."""
    pairs = visits.value_counts(PAIR).reset_index()
    titles = pairs[["user_id"]].assign(title="Place " + pairs["venue_id"])
    met = visits.drop_duplicates("user_id", keep="last")[PAIR]
    friends = met.merge(met.rename(columns={"user_id": "friend_id"})).query("user_id != friend_id")
    counts = data.venues["venue_id"].map(visits["venue_id"].value_counts()).astype(float)
    tables = {
        "visits": pairs.astype({"count": float}),
        "ratings": pairs[PAIR].assign(rating=4.0, website_rating=np.nan, tags=None),
        "likes": titles,
        "dislikes": titles[::7],
        "friends": friends[["user_id", "friend_id"]],
        "reviews": pairs[PAIR].assign(text="good", rating=np.nan, time=pd.NaT),
        "venues": data.venues.assign(review_count=counts, rating=counts / 20, regulars=counts),
    }
    return replace(data, **{name: tables[name] for name in names})


def repeated(data, share, seconds):
    """With a second export of some rows, whose clock is a little behind."""
    again = data.checkins.sample(frac=share, random_state=0)
    again["time"] += pd.Timedelta(seconds=seconds)
    rows = pd.concat([data.checkins, again]).sort_values(["time", "user_id"], ignore_index=True)
    return replace(data, checkins=rows)


def cut(data, protocol):
    return apply_protocol(data, choose_protocol(data, protocol))


def test_every_protocol_is_tried_on_noise():
    of_visits = {name for name, kind in PROTOCOLS.items() if kind.predicts_visits}
    assert of_visits == {*OF_VISITS, *OWN_SPLITS}


@settings(max_examples=10, deadline=None, derandomize=True)
@given(
    st.sampled_from(OF_VISITS),
    st.sets(st.sampled_from(DERIVED)),
    st.floats(0, 1),
    st.integers(0, 90),
)
def test_derived_tables_and_repeats_change_nothing(noise, protocol, names, share, seconds):
    expected = cut(noise, protocol)
    found = cut(repeated(derived(noise, noise.checkins, names), share, seconds), protocol)
    for name in (*TABLES, "own_checkins"):
        if (table := getattr(expected, name)) is None:
            assert getattr(found, name) is None
        else:
            pd.testing.assert_frame_equal(getattr(found, name), table, check_dtype=False)


def assert_at_chance(experiment, chance):
    """No system has more hits than a fair draw gives once in 10,000 times."""
    from scipy.stats import binom

    scored = experiment.evaluation
    count = len(scored.query_ids)
    most = binom.isf(1e-4, count, chance) / count
    assert most < 0.8
    assert len(scored.systems) >= 4
    assert {s: scored.mean(s, "P@1") for s in scored.systems if scored.mean(s, "P@1") > most} == {}


SMALL = {
    "measures": ["P@1"],
    "max_requests": 200,
    "folds": 2,
    "features": {"collaborative": {"factors": 4}, "embeddings": "none"},
    "rankers": {"lambdamart": {"trees": 10}, "network": {"epochs": 1, "networks": 1}},
}


@pytest.mark.parametrize("protocol", OF_VISITS + OWN_SPLITS)
def test_every_system_is_at_chance_on_visits(noise, protocol):
    data = derived(noise, noise.checkins, DERIVED)
    if protocol in OWN_SPLITS:  # a split's own rows and friendships stay as they are
        is_last = ~data.checkins["user_id"].duplicated(keep="last")
        rows = data.checkins.assign(split=np.where(is_last, "test", "train"))
        data = replace(data, checkins=rows, friends=None)
    else:
        data = repeated(data, 1, 0)
    split = {"training_requests": 200}
    experiment = ltr.run_experiment(data, protocol=protocol, split=split, **SMALL)
    asked = experiment.study.dataset
    answers = asked.qrels[asked.qrels["query_id"].isin(experiment.evaluation.query_ids)]
    offered = {"out-of-town": VENUES / 2, "new-venues": VENUES - EACH}.get(protocol, VENUES - EACH)
    assert_at_chance(experiment, answers.groupby("query_id").size().mean() / offered)


def test_every_system_is_at_chance_on_held_out_ratings(noise):
    rated = noise.checkins.drop_duplicates(PAIR).groupby("user_id").head(8)
    is_liked = np.random.default_rng(1).random(len(rated)) < 0.3
    ratings = rated[PAIR].assign(rating=4.0 * is_liked, website_rating=np.nan, tags=None)
    liked = rated[is_liked].reset_index(drop=True)
    data = derived(noise, liked, ["visits", "likes", "reviews", "venues"])
    stars = data.venues["venue_id"].map(ratings.groupby("venue_id")["rating"].mean())
    data = replace(data, checkins=liked, ratings=ratings, venues=data.venues.assign(rating=stars))
    experiment = ltr.run_experiment(data, **SMALL)
    assert "rating, review_count, regulars" in " ".join(experiment.study.dataset.notes)
    assert_at_chance(experiment, 0.3)


def test_tables_that_are_known_to_be_older_are_shown_and_bar_nothing(noise):
    data = derived(noise, noise.checkins, ["ratings", "likes", "venues"])
    study = ltr.open_study(data, protocol="next-move", split={"known_before": "ratings"})
    assert study.dataset.ratings is data.ratings
    assert "--known-before likes,venues" in study.dataset.notes[-2]
    plain = ltr.open_study(noise, protocol="next-move")
    assert study.recall().rows[-1]["recall"] == plain.recall().rows[-1]["recall"]


def test_a_repeat_in_another_spelling_of_time_counts_once(noise, tmp_path):
    local = noise.checkins["time"].dt.tz_localize("Europe/Berlin")
    spellings = (
        local.dt.strftime("%Y-%m-%d %H:%M%z"),
        local.dt.tz_convert("UTC").dt.strftime("%Y-%m-%dT%H:%M:59Z"),
    )
    pd.concat(noise.checkins.assign(time=t) for t in spellings).to_csv(
        tmp_path / "checkins.csv", index=False
    )
    found = cut(ltr.load_dataset(tmp_path, timezone="Europe/Berlin"), "last-checkin")
    assert found.qrels.equals(cut(noise, "last-checkin").qrels)


def test_two_exports_on_different_clocks_are_refused(noise):
    with pytest.raises(ltr.InputError, match=r"exactly 5 h after .* different time zones"):
        cut(repeated(noise, 0.5, 5 * 3600), "last-checkin")


def test_kept_repeats_are_counted(noise):
    data = repeated(noise, 1, 0)
    study = ltr.open_study(data, protocol="last-checkin", split={"keep_repeats": True})
    assert f"{PEOPLE} of the {PEOPLE} answers repeat" in study.dataset.notes[-1]


@pytest.mark.parametrize(("how", "unit"), [("floor", "h"), ("round", "h"), ("floor", "D")])
@pytest.mark.parametrize("share", [0.1, 1])
def test_a_second_export_with_coarser_times_counts_once(noise, how, unit, share):
    exact = noise.checkins.assign(time=noise.checkins["time"] + pd.Timedelta(seconds=7))
    again = exact.tail(int(share * len(exact)))
    again = again.assign(time=getattr(again["time"].dt, how)(unit))
    both = pd.concat([exact, again]).sort_values(["time", "user_id"], ignore_index=True)
    found, expected = (cut(replace(noise, checkins=rows), "last-checkin") for rows in (both, exact))
    assert found.qrels.equals(expected.qrels)
    assert found.checkins.equals(expected.checkins)


def test_times_that_are_all_to_the_hour_lose_nothing(noise):
    hourly = noise.checkins.assign(time=noise.checkins["time"].dt.floor("h"))
    assert len(cut(replace(noise, checkins=hourly), "next-move").checkins) == len(hourly)


@pytest.mark.parametrize("protocol", OF_VISITS)
def test_own_dates_and_bands_of_the_visits_are_hidden(noise, protocol):
    at = noise.checkins.groupby("venue_id")["time"].agg(["size", "max"])
    at = at.reindex(noise.venues["venue_id"]).reset_index(drop=True)
    own = {
        "last_visit": at["max"],
        "last_day": at["max"].dt.strftime("%Y-%m-%d"),
        "fans": at["size"].astype(str),
        "crowd": np.where(at["size"] > at["size"].median(), "busy", "quiet"),
        "cuisine": np.resize(["thai", "greek", "czech"], VENUES),
    }
    shown = cut(replace(noise, venues=noise.venues.assign(**own)), protocol).venues
    assert [name for name in own if name in shown] == ["cuisine"]


def test_ranks_flags_and_bands_of_the_held_out_ratings_are_hidden(noise):
    ratings = noise.checkins.drop_duplicates(PAIR)[PAIR].assign(website_rating=np.nan, tags=None)
    ratings["rating"] = 4.0 * (np.random.default_rng(1).random(len(ratings)) < 0.3)
    ids = noise.venues["venue_id"]
    mean = ids.map(ratings.groupby("venue_id")["rating"].mean())
    own = {
        "place_in_city": mean.rank(ascending=False),
        "complaints": ids.map(ratings.query("rating == 0")["venue_id"].value_counts()),
        "is_top": mean > mean.quantile(0.75),
        "band": pd.qcut(mean, 3, ["poor", "fair", "good"]).astype(str),
        "seats": np.resize([20, 35, 50, 80], VENUES),
        "cuisine": np.resize(["thai", "greek", "czech"], VENUES),
    }
    data = replace(noise, ratings=ratings, venues=noise.venues.assign(**own))
    shown = cut(data, "held-out-ratings").venues
    assert [name for name in own if name in shown] == ["seats", "cuisine"]
