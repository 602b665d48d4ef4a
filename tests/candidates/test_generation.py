from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr import generate_candidates, open_study
from ltr.candidates.collection import Collection
from ltr.candidates.settings import CandidateSettings
from ltr.core.errors import InputError
from ltr.core.geo import distance_km
from ltr.data.loading import make_dataset
from ltr.data.protocols.next_move import NextMove


def venue(venue_id, km=0.0, categories=None, **more):
    return {"venue_id": venue_id, "km": km, "categories": categories, **more}


def candidate_lists(dataset, settings=None):
    return open_study(dataset, candidates=settings).candidates(dataset)


def ids(dataset, query="q0", **settings):
    table = generate_candidates(dataset, CandidateSettings(**settings))
    return table.loc[table["query_id"] == query, "doc_id"].tolist()


EXAMPLES = [venue("x-bar", 500, "Bars|establishment"), venue("x-museum", 500, "Museum")]
RATED = ["x-bar", "x-museum"]


def test_top_venues_of_each_rated_category_within_the_radius(town):
    venues = [
        venue("bar-best", 3, "bar", rating=4.5, review_count=100),
        venue("bar-second", 1, "bar", rating=5, review_count=3),
        venue("bar-far", 21, "bar", rating=5, review_count=900),
        venue("both", 2, "bar|museums", rating=3, review_count=3),
        venue("church", 0, "church|establishment", rating=5, review_count=900),
    ]
    dataset = town([*venues, *EXAMPLES], rated=RATED)
    assert ids(dataset, per_category=1, minimum=0) == ["bar-best", "both"]
    assert ids(dataset, minimum=0) == ["bar-best", "bar-second", "both"]
    assert ids(dataset, per_category=1, minimum=0, radius_km=400) == ["bar-far", "both"]
    assert ids(dataset, per_category=1, minimum=3) == ["bar-best", "both", "church"]


def test_an_unrated_example_gives_no_category(town):
    ratings = pd.DataFrame({"user_id": "u", "venue_id": RATED, "rating": [0, -1]})
    dataset = town([venue("b", 1, "bar"), venue("m", 1, "museum"), *EXAMPLES], ratings=ratings)
    assert ids(dataset, minimum=0) == ["b"]


def test_rated_venues_are_not_suggested_again(town):
    dataset = town([venue("a", 1, "bar"), venue("b", 2, "bar")], rated=["a"])
    assert ids(dataset) == ids(dataset, method="nearest", nearest=1) == ["b"]
    assert ids(dataset, keep_rated=True) == ["a", "b"]


def test_branches_stay_and_duplicates_go(town):
    venues = [
        venue("a", 1.00, "bar", name="The Crown & Anchor", review_count=9),
        venue("b", 1.05, "bar", name="crown and anchor"),
        venue("c", 2.00, "bar", name="Crown & Anchor"),
        venue("d", 2.00, "bar", name=None),
        venue("e", 2.00, "bar", name=None),
    ]
    dataset = town([*venues, *EXAMPLES], rated=RATED)
    assert ids(dataset) == ids(dataset, method="nearest") == ["a", "c", "d", "e"]
    assert ids(dataset, duplicates="title") == ["a", "d", "e"]
    assert ids(dataset, duplicates="keep") == ["a", "b", "c", "d", "e"]


def test_namesakes_at_their_citys_coordinates_need_the_same_url(town):
    crowd = [venue(f"v{i}") for i in range(30)]
    chain = [venue(f"s{i}", name="Chain", url=f"http://x.test/{u}") for i, u in enumerate("aab")]
    found = [i for i in ids(town(crowd + chain)) if i.startswith("s")]
    assert len(found) == 2
    assert "s2" in found


def test_a_person_without_ratings_gets_the_nearest_and_the_most_popular(town):
    venues = [venue(f"v{i}", i, "bar", review_count=i) for i in range(10)]
    assert ids(town(venues), fallback=4, minimum=0) == ["v0", "v1", "v8", "v9"]


def test_venues_without_categories_are_all_candidates(town):
    venues = [venue(f"v{i}") for i in range(380)] + [venue("bar", 0, "bar")]
    assert len(ids(town([*venues, *EXAMPLES], rated=RATED))) == 381


def test_ties_at_the_cut_follow_the_seed_and_not_the_id(town):
    dataset = town([venue(f"v{i:03}") for i in range(200)])
    first = ids(dataset, fallback=50)
    assert first != [f"v{i:03}" for i in range(50)]
    assert first == ids(dataset, fallback=50) != ids(dataset, fallback=50, seed=1)


@pytest.mark.parametrize("method", ["categories", "nearest"])
def test_cities_stand_in_for_missing_coordinates(town, method, caplog):
    venues = [
        venue("placed", 1, city="Zürich"),
        venue("unplaced", None, city="zurich"),
        venue("far", 99, city="Zürich"),
        venue("other", None, city="Bern"),
    ]
    requests = [{"km": 0, "city": "Zurich"}, {"city": "ZÜRICH"}, {"km": 0}, {"city": "Basel"}, {}]
    dataset = town(venues, requests)
    found = [ids(dataset, f"q{i}", method=method, radius_km=20) for i in range(5)]
    assert found[:4] == [["placed", "unplaced"], ["far", "placed", "unplaced"], ["placed"], []]
    assert len(found[4]) == 4
    assert candidate_lists(dataset, CandidateSettings(method=method, radius_km=20)).pairs == 10
    assert "1 of 5 requests, such as 'q3'" in caplog.text


def test_a_collection_in_one_city_serves_requests_that_it_cannot_place(town):
    assert ids(town([{"venue_id": "a"}, {"venue_id": "b"}])) == ["a", "b"]
    assert ids(town([venue("a", 1), venue("b", 2)], [{"city": "Here"}])) == ["a", "b"]
    assert ids(town([venue("a", 1), venue("b", 900)], [{"city": "Here"}])) == []


@pytest.mark.parametrize("method", ["categories", "nearest"])
def test_venues_shut_at_the_local_time_are_left_out(town, method):
    venues = [
        venue("day", opening_hours="Mo-Fr 09:00-17:00"),
        venue("night", opening_hours="Fr 20:00-03:00"),
        venue("unknown"),
        venue("unreadable", opening_hours="ask at the door"),
    ]
    times = ["2024-05-03T14:00Z", "2024-05-04T05:00Z", None]  # Friday 10:00, Saturday 01:00
    dataset = town(venues, [{"km": 0, "time": time} for time in times])
    local = pd.to_datetime(pd.Series(times)).dt.tz_convert("America/New_York")
    dataset = replace(dataset, requests=dataset.requests.assign(time=local))
    assert ids(dataset, "q0", method=method) == ["day", "unknown", "unreadable"]
    assert ids(dataset, "q1", method=method) == ["night", "unknown", "unreadable"]
    assert len(ids(dataset, "q2", method=method)) == 4


def test_dates_without_a_time_shut_nothing(town):
    requests = [{"km": 0, "time": day} for day in ("2024-05-03", "2024-05-06")]
    assert ids(town([venue("day", opening_hours="09:00-17:00")], requests)) == ["day"]


def test_check_in_requests_get_the_nearest_venues_but_their_own(town):
    venues = [venue(f"v{i:03}", i, review_count=i) for i in range(300)]
    dataset = replace(town(venues, [{"km": 0, "venue_id": "v000"}]), protocol=NextMove())
    assert ids(dataset) == [f"v{i:03}" for i in range(1, 201)]


@given(st.integers(0, 99), st.integers(1, 40))
def test_nearest_agrees_with_sorting_every_distance(seed, count):
    rng = np.random.default_rng(seed)
    lat, lon = rng.uniform(85, 90, 60), rng.uniform(-180, 180, 60)
    venues = pd.DataFrame({"venue_id": [f"v{i:02}" for i in range(60)], "lat": lat, "lon": lon})
    requests = pd.DataFrame([{"query_id": "q0", "user_id": "u", "lat": 88, "lon": 179.9}])
    dataset = make_dataset("pole", venues=venues.assign(name=venues["venue_id"]), requests=requests)
    expected = venues["venue_id"][np.sort(np.argsort(distance_km(88, 179.9, lat, lon))[:count])]
    assert ids(dataset, method="nearest", nearest=count) == expected.tolist()


def test_own_candidates_are_kept_and_others_generated(town):
    own = pd.DataFrame({"query_id": "q0", "doc_id": ["far", "a"]})
    venues = [venue("a"), venue("b", 1), venue("far", 900)]
    dataset = town(venues, [{"km": 0}, {"km": 0}], candidates=own)
    assert (ids(dataset, "q0"), ids(dataset, "q1")) == (["a", "far"], ["a", "b"])
    assert ids(replace(dataset, candidates=None, features=own)) == ["a", "far"]


def test_chunks_hold_whole_requests_and_each_context_is_searched_once(town, monkeypatch):
    searches = []
    within = Collection.within
    monkeypatch.setattr(Collection, "within", lambda *args: searches.append(1) or within(*args))
    requests = [{"km": km, "user_id": f"u{i}"} for i, km in enumerate([0, 900, 0, 0, 900])]
    lists = candidate_lists(town([venue("a"), venue("b", 1)], requests))
    chunks = [(r.tolist(), v.tolist()) for r, v in lists.chunks(5)]
    assert chunks == [([0, 0, 2, 2], [0, 1, 0, 1]), ([3, 3], [0, 1])]
    assert [len(r) for r, _ in lists.chunks(1)] == [2, 2, 2]
    assert (lists.pairs, len(searches)) == (6, 2)


def test_recall_by_hand_and_judgments_change_no_list(town):
    dataset = town([venue("a"), venue("b", 1), venue("far", 900)], [{"km": 0}] * 3)
    rows = [("q0", "a", 1), ("q0", "far", 2), ("q0", "b", 0), ("q1", "b", 1), ("q2", "far", 0)]
    judged = replace(dataset, qrels=pd.DataFrame(rows, columns=["query_id", "doc_id", "relevance"]))
    assert candidate_lists(judged).recalls(judged.qrels).rows[-1]["recall"] == (1 / 2 + 1) / 2
    assert not candidate_lists(judged).recalls(judged.qrels[:0]).rows
    assert generate_candidates(judged).equals(generate_candidates(dataset))


def test_selection_policy(town):
    counts = {"top": 90, "airport": 99, "mixed": 80, "mid1": 30, "mid2": 25, "rare": 24}
    kinds = {"airport": "Travel & Transport > Airport", "mixed": "College & University|Museum"}
    venues = [venue(v, 0, kinds.get(v, "bar"), review_count=n) for v, n in counts.items()]
    dataset = town(venues)
    assert ids(dataset, selection={"most_visited": 2}) == ["mid1", "mid2", "mixed", "top"]
    draws = {
        tuple(ids(dataset, selection={"most_visited": 2, "sampled": 1}, seed=s)) for s in range(9)
    }
    assert draws == {("mid1", "mixed", "top"), ("mid2", "mixed", "top")}
    with pytest.raises(InputError, match="needs check-ins"):
        ids(town([venue("a")]), selection={})


def test_selection_counts_only_visits_before_the_first_request(town):
    visits = [("early", "2024-01-01 10:00"), *[("late", f"2024-03-0{d} 10:00") for d in (1, 2)]]
    checkins = pd.DataFrame(visits, columns=["venue_id", "time"]).assign(user_id="u")
    requests = [{"km": 0, "time": "2024-02-01 10:00"}]
    dataset = town([venue("early"), venue("late")], requests, checkins=checkins)
    assert ids(dataset, selection={"most_visited": 1}) == ["early"]


def test_a_venue_that_only_the_judgments_name_is_no_candidate(town):
    qrels = pd.DataFrame({"query_id": "q0", "doc_id": ["a", "secret"], "relevance": 1})
    assert ids(town([{"venue_id": "a"}], [{}], qrels=qrels)) == ["a"]


def test_venues_without_a_place_are_not_offered_in_several_cities(town):
    assert ids(town([{"venue_id": "a"}], [{"km": 1}, {"km": 900}])) == []


def test_a_city_may_come_with_or_without_its_state(town):
    cities = {"or": "Portland, OR", "me": "Portland, ME", "s": "Salem", "e": "Eugene, OR"}
    asked = ["portland, or", "Portland", "Salem, OR", "Eugene", "Eugene, MO"]
    dataset = town(
        [{"venue_id": v, "city": c} for v, c in cities.items()], [{"city": c} for c in asked]
    )
    assert [ids(dataset, f"q{i}") for i in range(5)] == [["or"], [], ["s"], ["e"], []]
