from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ltr
from ltr.data.protocols.held_out_venues import answers

CITIES = {"h": (60.17, 24.94), "t": (59.44, 24.75), "r": (56.95, 24.11)}


@pytest.fixture(scope="module")
def trips():
    """Everyone lives in h, has been to three venues of t, and stopped at one of r."""
    venues = pd.DataFrame(
        [(f"{c}{n}", None, *CITIES[c]) for c in CITIES for n in range(6)],
        columns=["venue_id", "name", "lat", "lon"],
    )
    visits = [
        {"user_id": f"u{u}", "venue_id": f"{city}{(u + n) % 6}"}
        for u in range(40)
        for city, count in (("h", 4), ("t", 3), ("r", 1))
        for n in range(count)
    ]
    return ltr.make_dataset("trips", venues=venues, visits=visits)


def test_a_trip_is_hidden_whole_and_only_its_city_is_ranked(trips):
    study = ltr.open_study(trips, protocol="out-of-town")
    data = study.dataset
    assert "Of 40 trips" in data.notes[-1]
    assert {*data.requests["city"]} == {"59.44N 24.75E"}
    assert data.requests[["lat", "lon", "time"]].isna().all(axis=None)
    for part, view in (("test", data), ("train", data.protocol.training_view(data))):
        asked = answers(data, part)
        assert {*asked.groupby("query_id").size()} == {3}
        own = view.visits[view.visits["user_id"].isin(asked["user_id"])]
        assert {*own["venue_id"].str[0]} == {"h", "r"}
    assert {*study.lists.frame().groupby("query_id")["doc_id"].sum()} == {"t0t1t2t3t4t5"}


def test_validation_neither_asks_nor_shows_the_test_trips(trips):
    tested = answers(ltr.open_study(trips, protocol="out-of-town").dataset, "test")
    data = ltr.open_study(trips, protocol="out-of-town", split={"validation": True}).dataset
    assert not {*tested["query_id"]} & {*data.requests["query_id"]}
    assert tested.merge(data.visits).empty


def test_the_travel_features_by_hand(trips):
    study = ltr.open_study(trips, protocol="out-of-town", features={"groups": "travel"})
    shown = study.dataset.visits[study.dataset.visits["venue_id"].str[0] == "t"]
    people, here = shown["user_id"].nunique(), (shown["venue_id"] == "t0").sum()
    query = answers(study.dataset, "test")["query_id"][0]
    found = ltr.extract_features(study).set_index(["query_id", "doc_id"]).loc[query, "t0"]
    share = here / (people + 3)
    expected = [np.log1p(here), share, here / (here + 3), (here + 3 * share) / (people + 3)]
    names = ["travellers", "traveller_share", "out_of_towners", "same_home"]
    assert found[names].tolist() == pytest.approx(expected)


def test_one_city_has_no_trips(trips):
    one = replace(trips, venues=trips.venues.assign(city="Baltic"))
    with pytest.raises(ltr.InputError, match="has 0 trips"):
        ltr.run_experiment(one, protocol="out-of-town")
