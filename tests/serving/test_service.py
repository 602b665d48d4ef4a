"""One request at a time, in Python: what is ranked, what is named, and what is refused."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ltr

pytestmark = pytest.mark.usefixtures("toy_embeddings")

GROUPS = {"features": {"groups": ["distance", "rating", "categories", "popularity"]}}


@pytest.fixture(scope="module")
def model(town):
    return ltr.train(town, "linear", **GROUPS)


@pytest.fixture(scope="module")
def service(model, town):
    return ltr.open_service(model, town)


@pytest.fixture(scope="module")
def asked(town):
    return town.requests.iloc[0].to_dict()


def ranking_of(model, data, request, venues):
    """What `ltr.rank` gives for a dataset that has just this request."""
    pairs = pd.DataFrame({"query_id": request["query_id"], "doc_id": sorted(venues)})
    requests = data.requests[data.requests["query_id"] == request["query_id"]]
    run = ltr.rank(model, replace(data, requests=requests, candidates=pairs))
    return run[["doc_id", "score"]].rename(columns={"doc_id": "venue_id"}).to_dict("records")


def test_candidates_may_be_ids_rows_or_a_frame_in_any_order(service, model, town, asked):
    venues = town.venues["venue_id"][5:35].tolist()
    expected = ranking_of(model, town, asked, venues)
    assert len(expected) == 30
    for given in (venues[::-1], [{"Venue ID": v} for v in venues], town.venues[5:35]):
        assert service.rank(asked, given)["ranking"] == expected
    assert service.rank(asked, venues, count=3)["ranking"] == expected[:3]
    assert service.rank(asked, [])["ranking"] == []


def test_a_time_with_an_offset_is_put_on_the_venues_clock(service, asked):
    local = service.rank(asked | {"time": "2024-06-05 19:00"})["ranking"]
    assert service.rank(asked | {"time": "2024-06-06T00:00Z"})["ranking"] == local  # 40° N, 100° W
    assert service.rank(asked | {"time": "2024-06-05 12:00"})["ranking"] != local


def test_a_new_venue_is_ranked_as_if_the_table_had_it_or_else_is_named(model, town, asked):
    venues, new = town.venues["venue_id"][:10].tolist(), town.venues.iloc[3]
    others = {
        name: table[table["venue_id"] != new["venue_id"]].reset_index(drop=True)
        for name in ("venues", "checkins", "ratings", "reviews", "attendance")
        if (table := getattr(town, name)) is not None
    }
    service = ltr.open_service(model, replace(town, **others))
    reply = service.rank(asked, venues)
    assert (reply["unknown"], len(reply["ranking"])) == ([new["venue_id"]], 9)
    reply = service.rank(asked, [new.to_dict(), *venues[:3], *venues[4:]])
    whole = replace(town, **others | {"venues": town.venues})
    assert (reply["unknown"], reply["ranking"]) == ([], ranking_of(model, whole, asked, venues))
    notes = service.rank(asked, [{"venue_id": "new", "lat": 40, "lon": -100}])["notes"]
    assert notes == ["New venues lack categories, such as 'new'."]
    with pytest.raises(ltr.InputError, match="the candidate 'new': rating 7 is outside 0 to 5"):
        service.rank(asked, [{"venue_id": "new", "rating": 7}])


def test_ready_made_features_come_with_the_candidates(ranking):
    data = ranking()
    model = ltr.train(data, "linear")
    service = ltr.open_service(model, data)
    rows = data.features[data.features["query_id"] == "3"].drop(columns="query_id")
    expected = ltr.rank(model, data).query("query_id == '3'")
    for prefix in ("", "unseen-"):
        reply = service.rank({}, rows.assign(doc_id=prefix + rows["doc_id"]))
        assert [each["score"] for each in reply["ranking"]] == expected["score"].tolist()
        assert reply["ranking"][0]["venue_id"] == prefix + expected["doc_id"].iloc[0]
    with pytest.raises(ltr.InputError, match="the candidates lack the column good;"):
        service.rank({}, rows.drop(columns="good"))
    with pytest.raises(ltr.InputError, match="the candidate 'x': good 'high' is not a number"):
        service.rank({}, [{"venue_id": "x", "good": "high", "noise": 0}])
    with pytest.raises(ltr.InputError, match="send `candidates`"):
        service.rank({})


def test_a_venue_that_the_model_would_not_suggest_is_named(town, asked):
    venues = town.venues["venue_id"].tolist()
    reply = ltr.open_service(ltr.train(town, "nearby"), town).rank(asked, venues)
    assert reply["excluded"]
    assert sorted(reply["excluded"] + [each["venue_id"] for each in reply["ranking"]]) == venues


def test_someone_at_a_venue_has_its_place(town):
    model = ltr.train(town, "linear", protocol="next-move", max_requests=60, **GROUPS)
    service, here = ltr.open_service(model, town), town.venues.iloc[7]
    asked = {"venue_id": here["venue_id"], "time": "2024-06-05 19:00"}
    reply = service.rank(asked)
    assert reply == service.rank(asked | here[["city", "lat", "lon"]].to_dict())
    assert here["venue_id"] not in [each["venue_id"] for each in reply["ranking"]]
    assert "venue_id 'nowhere' is not known" in service.rank({"venue_id": "nowhere"})["notes"][-1]


def test_what_is_passed_over_or_left_out_is_noted(service, town):
    reply = service.rank({"colour": "red"}, [{"venue_id": town.venues["venue_id"][0], "bid": 2}])
    assert reply["notes"] == [
        "Columns of the request that the model does not read: colour.",
        "Columns of the candidates that the model does not read: bid.",
        "The request has no lat and lon, which the model relies on.",
        "The request has no time, which the model relies on.",
    ]


@pytest.mark.parametrize(
    ("request_", "candidates", "cause"),
    [
        ({"lat": "north", "lon": 1}, None, "the request: lat 'north' is not a number"),
        ({"lat": 140, "lon": 1}, None, "lat 140 is outside -90 to 90"),
        ({"time": "soon"}, None, "time 'soon' is not a date"),
        ({"user_idd": "7"}, None, "no column 'user_idd'; did you mean 'user_id'"),
        ({"user_id": "7", "userId": "8"}, None, "both 'user_id' and 'userId'"),
        ({"user_id": [7]}, None, "user_id must be text or a whole number"),
        ({"query": "a" * 10_001}, None, "query has over 10,000 characters"),
        ([], None, "the request must be an object"),
        ({}, "v1", "the candidates must be a list"),
        ({}, [{"stars": 3}], "the candidates lack the column venue_id"),
        ({}, ["a", {"venue_id": None}], "the venue_id of candidate 2 must be text"),
        ({}, [7, "7"], "the venue '7' is among the candidates twice"),
        ({}, range(10_001), "at most 10,000 candidates"),
    ],
)
def test_a_bad_call_names_its_cause(service, request_, candidates, cause):
    with pytest.raises(ltr.InputError, match=cause):
        service.rank(request_, candidates)


class Busy(ltr.FeatureGroup):
    """It learns by id, and reads a column of the requests that ltr does not know."""

    name, features = "busy", ("busy",)

    def fit(self, audience, qrels):
        self.judged = qrels.groupby("doc_id")["relevance"].sum()

    def prepare(self, audience):
        judged = self.judged.reindex(self.world.venue_ids).fillna(0).to_numpy()
        sign = np.where(audience.column("mood") == "quiet", -1, 1)
        return lambda pairs: {"busy": judged[pairs.venue] * sign[pairs.request]}


class Alphabet(ltr.Reranker):
    name, base, top = "alphabet", "linear", 4

    def score(self, request, venues):
        return [-sorted(venues).index(venue) for venue in venues]


@pytest.mark.parametrize("system", ["linear", "alphabet"])
def test_components_of_ones_own_are_served(town, asked, system):
    features, rankers = {"plugins": [Busy], "groups": ["busy"]}, {"plugins": {"alphabet": Alphabet}}
    model = ltr.train(town, system, features=features, rankers=rankers)
    venues = town.qrels["doc_id"].unique()[:30].tolist()
    service, quiet = ltr.open_service(model, town), asked | {"mood": "quiet"}
    data = replace(town, requests=town.requests.assign(mood="quiet"))
    assert service.rank(quiet, venues)["ranking"] == ranking_of(model, data, quiet, venues)
    assert service.rank(quiet, venues)["ranking"] != service.rank(asked, venues)["ranking"]


def test_any_value_is_ranked_or_refused(town, asked, try_odd_values):
    model = ltr.train(town, "linear", features={"groups": ["distance", "context"]})
    request = asked | dict.fromkeys(["venue_id", "arrived", "barred", "intent"])
    new = {"venue_id": "new", "lat": 40, "lon": -100, "name": "New", "rating": 4}
    try_odd_values(ltr.open_service(model, town), request, new, 60)
