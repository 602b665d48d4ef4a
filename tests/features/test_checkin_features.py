"""The groups and generators that read check-ins or visits, against hand calculations."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ltr
from ltr.history.collaborative import VisitMatrix, leading_singular_vectors

KM = 1 / 111.195
VENUES = [
    {"venue_id": v, "lat": 60 + km * KM, "lon": 25}
    for v, km in zip("abcd", (0, 1, 3, 9), strict=True)
]
NOW = "2024-01-04 09:00"


def checkins(*rows):
    return [
        dict(zip(("user_id", "venue_id", "time"), (*row[:2], f"2024-01-0{row[2:]}"), strict=True))
        for row in rows
    ]


def visits(**people):
    return [{"user_id": user, "venue_id": v} for user, venues in people.items() for v in venues]


OWN = checkins("ua1 09:00", "ub1 12:00", "ua2 09:00", "uc2 21:00", "ua3 09:00", "ud4 09:00")


def ask(**more):
    return [{"query_id": "q", "user_id": "u", "time": NOW} | more]


def test_routine(features):
    found = features("routine", VENUES, ask(), checkins=OWN).loc["q"]
    assert found["recency"].tolist() == pytest.approx([1, 1 / 4, 1 / 2, 0])
    assert np.expm1(found["hours_since"][:3]).tolist() == pytest.approx([24, 69, 36])
    assert found["hour_offset"][:3].tolist() == [0, 3, 12]
    assert found["overdue"]["a"] == 0
    near = np.exp(-4.5)
    assert found["share_hour"][:2].tolist() == pytest.approx(np.array([3, near]) / (3.5 + near))
    after = np.array([1 / 1.03, 1 / 1.01])  # b and c followed a, three check-ins and one ago
    assert found["share_after"].tolist() == pytest.approx([0, *after / (after.sum() + 0.5), 0])
    assert (found["weekday"]["a"], found["hour"]["a"], found["pause"]["a"]) == (
        3,
        9,
        pytest.approx(np.log(1441)),
    )


def test_a_request_at_a_venue_has_just_checked_in_there(features):
    found = features("routine", VENUES, ask(venue_id="b"), checkins=OWN).loc["q"]
    assert found["recency"].tolist() == pytest.approx([1 / 2, 1, 1 / 3, 0])
    assert found["pause"]["a"] == 0


def test_history_may_be_cut_short():
    data = ltr.make_dataset(
        "hand", venues=[v | {"name": None} for v in VENUES], requests=ask(), checkins=OWN
    )
    settings = {
        "features": {"groups": "favourites", "history": 2},
        "candidates": {"generators": "own"},
    }
    found = ltr.extract_features(data, as_given=True, **settings)
    assert found[["doc_id", "visit_share"]].to_numpy().tolist() == [["a", 0.5], ["c", 0.5]]


def test_flows(features):
    others = checkins("va3 10:00", "vb3 11:00")
    found = features("flows", VENUES, ask(venue_id="a"), checkins=OWN + others).loc["q"]
    assert found["next_share"].tolist() == pytest.approx([0, 2 / 5, 1 / 5, 0])
    assert found["venue_loyalty"].tolist() == pytest.approx([2 / 6, 0, 0, 0])


def test_geography(features):
    found = features("geography", VENUES, visits=visits(u="ab")).loc["q"]
    assert np.exp(found["km_to_own"]).tolist() == pytest.approx([1, 1, 2, 8], 1e-3)
    assert np.exp(found["own_district"]["c"]) == pytest.approx((1 / 10 + 1 / 5) / 2, 1e-3)


def test_friends_hold_both_ways(features):
    friends = [{"user_id": "u", "friend_id": "v"}, {"user_id": "w", "friend_id": "u"}]
    known = visits(u="a", v="ab", w="bc", x="d")
    found = features("friends", VENUES, visits=known, friends=friends).loc["q"]
    assert found["friend_share"].tolist() == [0.5, 1, 0.5, 0]
    assert found["close_friends_here"].tolist() == pytest.approx([0.5**0.5, 0.5**0.5, 0, 0])


def test_neighbours_leave_the_person_out(features):
    found = features("collaborative", VENUES, visits=visits(u="ab", v="abc", w="ad")).loc["q"]
    # The squared cosines with v and w are 4/6 and 1/4.
    assert found["knn"].tolist() == pytest.approx([1, 8 / 11, 8 / 11, 3 / 11])
    assert found["best_lead"][2:].tolist() == pytest.approx([1 / 5, 1 / 6])


def test_clientele(features):
    found = features("clientele", VENUES, visits=visits(u="aaab", v="abcd")).loc["q"]
    assert found["visits_each"]["a"] == pytest.approx(np.log(8) / 2)
    assert found["visitor_range"]["b"] == pytest.approx(np.log(8) / 2)


def test_leanings(features):
    kinds = ["Cafe", "Cafe", "Museum", "Museum"]
    venues = [venue | {"categories": kind} for venue, kind in zip(VENUES, kinds, strict=True)]
    people = [{"query_id": person, "user_id": person} for person in ("u", "stranger")]
    found = features("leanings", venues, people, visits=visits(u="aaab", v="abcd"))
    # Counting one more of each, cafes have 5 of everyone's 8. u has 2 of 2, plus 20 usual ones.
    lifts = [(2 + 20 * 5 / 8) / 22 / (5 / 8), 20 / 22]
    assert np.exp(found["category_lift"]["u"][["a", "c"]]).tolist() == pytest.approx(lifts)
    # c is 3 km from a, which has 3 of the 4 visits, and 2 km from b.
    c = np.exp(found.loc["u", "c"])
    assert c["usual_district"] == pytest.approx(0.75 / (1 + 9 / 4) + 0.25 / 2, rel=1e-4)
    assert c["next_door"] == pytest.approx(1 / 10_001 + 1 / 4445.4, rel=1e-3)
    assert c["visits_to_nearest"] == pytest.approx(2)
    assert c["km_to_middle"] == pytest.approx(6.5**0.5, rel=1e-4)
    assert found["category_lift"]["stranger"].tolist() == pytest.approx([0] * 4)
    assert found["usual_street"]["stranger"].isna().all()


@pytest.fixture(scope="module")
def matrix():
    people, venues = np.nonzero(np.random.default_rng(0).random((30, 40)) < 0.3)
    data = ltr.make_dataset("random", visits=pd.DataFrame({"user_id": people, "venue_id": venues}))
    study = ltr.open_study(data, features={"collaborative": {"factors": 12, "regularisation": 2}})
    return VisitMatrix(study.model_for(data)[1], np.inf)


def test_the_autoencoder_is_a_ridge_from_venues_to_venues(matrix):
    from sklearn.linear_model import Ridge

    x = matrix.visited.toarray()
    scaled = x / matrix.visitors**0.25
    expected = Ridge(50, fit_intercept=False).fit(scaled, x).predict(scaled)
    np.testing.assert_allclose(matrix.autoencoder(matrix.visited) @ x, expected, atol=1e-5)


def test_a_persons_factors_are_those_of_implicit(matrix):
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    people = matrix.factors(matrix.visited)
    venues = matrix.venue_factors(np.arange(len(matrix.visitors)))
    with threadpool_limits(1):
        model = AlternatingLeastSquares(12, regularization=2, alpha=10)
        model.item_factors = venues
        expected = model.recalculate_user(np.arange(30), sparse.csr_matrix(matrix.visited))
    np.testing.assert_allclose(people, expected, atol=1e-3)


@pytest.mark.parametrize("shape", [(30, 12), (12, 30)])
def test_singular_vectors_are_those_of_lapack(shape):
    x = np.random.default_rng(0).random(shape).round()
    left, values, right = leading_singular_vectors(sparse.csr_array(x), 4)
    u, s, vt = np.linalg.svd(x)
    np.testing.assert_allclose(values, s[3::-1])
    np.testing.assert_allclose(left * values @ right, u[:, :4] * s[:4] @ vt[:4], atol=1e-9)


def test_a_thin_history_gives_the_same_bytes_every_time_and_for_any_requests():
    """Most people share no venue, so singular values repeat and ARPACK has to restart."""
    people, venues = np.random.default_rng(0).integers(80, size=(2, 100)).astype(str)
    thin = pd.DataFrame({"user_id": people, "venue_id": venues}).drop_duplicates()
    requests = pd.DataFrame({"query_id": np.unique(people), "user_id": np.unique(people)})
    settings = {"groups": "collaborative", "collaborative": {"regularisation": 1}}

    def extracted(asked):
        pairs = asked[["query_id"]].merge(pd.Series(np.unique(venues), name="doc_id"), "cross")
        data = ltr.make_dataset("thin", visits=thin, requests=asked, candidates=pairs)
        return ltr.extract_features(data, as_given=True, features=settings)

    whole, few = extracted(requests), extracted(requests[:3])
    assert whole["als"].nunique() > 100
    pd.testing.assert_frame_equal(extracted(requests), whole, check_exact=True)
    pd.testing.assert_frame_equal(few, whole[: len(few)], check_exact=True)


def test_a_lesser_known_venue_takes_its_factors_from_its_visitors(monkeypatch):
    monkeypatch.setattr("ltr.history.collaborative.MAX_FACTORISED", 8)
    people = {f"n{k}": "abcd" for k in range(6)} | {f"s{k}": "wxyz" for k in range(5)}
    data = ltr.make_dataset("two", visits=visits(**people | {"n0": "abcde", "s0": "vwxyz"}))
    study = ltr.open_study(data, features={"collaborative": {"factors": 2, "regularisation": 1}})
    matrix = VisitMatrix(study.model_for(data)[1], np.inf)
    e_and_v = matrix.venue_factors(np.array([4, 5]))
    scores = matrix.factors(matrix.visited[[1, 7]]) @ e_and_v.T
    np.testing.assert_array_equal(scores > 0.05, np.eye(2))


@pytest.mark.parametrize(
    ("generator", "expected"),
    [("own", "bc"), ("next", "b"), ("similar-people", "b"), ("popular", "b"), ("friends", "d")],
)
def test_generators(generator, expected):
    rows = OWN[:-1] + checkins("va3 10:00", "vb3 11:00", "wd1 10:00")
    data = ltr.make_dataset(
        "hand",
        venues=[v | {"name": None} for v in VENUES],
        requests=ask(venue_id="a", lat=60, lon=25),
        checkins=rows,
        friends=[{"user_id": "u", "friend_id": "w"}],
    )
    sizes = {"next": 1, "popular": 1, "similar_people": 1}
    assert (
        "".join(ltr.generate_candidates(data, generators=generator, **sizes)["doc_id"]) == expected
    )
    assert ltr.generate_candidates(data, generators=generator, radius_km=0.5).empty


def test_recall_of_each_generator_and_of_all():
    qrels = [{"query_id": "q", "doc_id": v, "relevance": 1} for v in "acd"]
    requests = ask(lat=60, lon=25)
    venues = [v | {"name": None} for v in VENUES]
    data = ltr.make_dataset("hand", venues=venues, requests=requests, checkins=OWN, qrels=qrels)
    study = ltr.open_study(data, candidates={"generators": ["own", "nearest"], "nearest": 2})
    assert [[*row.values()] for row in study.lists.recalls(data.qrels).rows] == [
        ["own", 3, 2 / 3, 1 / 3],
        ["nearest", 2, 1 / 3, 0],
        ["all", 3, 2 / 3],
    ]
