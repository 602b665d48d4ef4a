import json

import numpy as np
import pytest

import ltr
from ltr.core.geo import distance_km
from ltr.text.taxonomy import broad_classes


def test_suggestions_are_those_of_the_python_function(api, city, evening):
    answer = api.post("suggestions", json=evening | {"likes": ["Pizza"], "count": 7}).json()
    place = evening["lat"], evening["lon"]
    expected = ltr.suggest_venues(city, place, evening["time"], likes=["Pizza"], count=7)
    assert answer["system"] == "blend"
    assert len(expected) == 7
    for got, wanted in zip(answer["suggestions"], expected, strict=True):
        assert (got["venue_id"], got["reasons"]) == (wanted.venue_id, wanted.reasons)
        assert len(got["forecast"]) == 24
        assert got["distance_km"] == pytest.approx(
            distance_km(*place, got["lat"], got["lon"]), 1e-4
        )


def test_an_answer_has_the_reading_of_the_servers_own_reader(start, evening):
    api = start(systems=["blend"], reader=lambda text: {"wanted": text.split()[-1]})
    answer = api.post("suggestions", json=evening | {"query": "no sushi"}).json()
    assert (answer["intent"]["wanted"], answer["intent"]["excluded"]) == (["sushi"], [])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"lat": 91}, "lat: Input should be less than or equal to 90"),
        ({"lat": None}, "both lat and lon"),
        ({"lat": None, "lon": None}, "say where the person is"),
        ({"lat": None, "lon": None, "city": "Atlantis"}, "no venue in 'Atlantis'"),
        ({"lat": float("nan")}, "lat: Input should be a finite number"),
        ({"time": "teatime"}, "time: "),
        ({"time": "0001-01-01T00:00"}, "between 1900 and 2200"),
        ({"like": ["Jazz"]}, "did you mean 'likes'"),
        ({"likes": ["x" * 501]}, "at most 500 characters"),
        ({"likes": ["\ud800"]}, "likes"),
        ({"\ud800": 1}, "ASCII"),
        ({"self": 1}, "no such setting"),
        ({"ratings": {"nowhere": 4}}, "no venue with the id 'nowhere'"),
        ({"system": "ful"}, "did you mean 'full'"),
        ({"user_id": "nobody"}, "has no person 'nobody'"),
        ({"count": 0}, "count: "),
        ({"intent": {"needs": ["wify"]}}, "did you mean 'wifi'"),
        ({"intent": {"wanted": ["\ud800"]}}, "wanted"),
        ({"intent": {"\ud800": 1}}, "ASCII"),
        ({"intent": "pizza"}, "intent"),
    ],
)
def test_a_bad_question_gets_its_cause(api, evening, change, cause):
    body, kind = json.dumps(evening | change), {"content-type": "application/json"}
    reply = api.post("suggestions", data=body, headers=kind)
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"null", b"\xff", b"[" * 100_000])
def test_a_body_that_is_no_json_object_is_refused(api, body):
    for path in ("suggestions", "trec-2015", "participants"):
        reply = api.post(path, data=body, headers={"content-type": "application/json"})
        assert reply.status_code in (400, 422)
        assert isinstance(reply.json()["detail"], str)


def test_openapi_describes_every_operation(api):
    spec = api.get("../openapi.json").json()
    operations = [about for methods in spec["paths"].values() for about in methods.values()]
    assert {"/api/suggestions", "/api/trec-2015", "/api/requests"} <= set(spec["paths"])
    assert all(about["description"] and "4XX" in about["responses"] for about in operations)


def test_examples_are_varied_and_do_not_repeat(api):
    first, second = (api.get("examples", params={"start": n}).json() for n in (0, 6))
    assert len({broad_classes(venue["kinds"][0])[0] for venue in first}) == 6
    assert len({venue["name"] for venue in first + second}) == 12


def test_the_map_of_a_large_collection_comes_by_the_box(api, city):
    whole = api.get("map", params={"count": 100}).json()
    assert (len(whole["lat"]), whole["complete"]) == (100, False)
    north = city.venues["lat"].quantile(0.3)
    part = api.get("map", params={"north": north}).json()
    assert (len(part["name"]), part["complete"]) == ((city.venues["lat"] <= north).sum(), True)


def test_a_random_place_is_beside_a_venue_of_the_city(api, city):
    name = city.venues["city"].value_counts().index[-1]
    place, local = (
        api.get("random-place", params={"city": name}).json(),
        city.venues["city"] == name,
    )
    km = distance_km(place["lat"], place["lon"], *city.venues.loc[local, ["lat", "lon"]].T.values)
    assert np.min(km) < 0.16


def test_the_live_protocol(api, city, evening):
    ids = city.venues["venue_id"].tolist()
    rated = [(ids[0], 4), (ids[1], -1), ("of another collection", 3)]
    person = {
        "id": 7,
        "age": "23",
        "preferences": [{"documentId": d, "rating": r} for d, r in rated],
    }
    place = {
        "id": 1,
        "name": "Demo City",
        "state": "KS",
        "lat": evening["lat"],
        "lng": evening["lon"],
    }
    request = {"id": 1, "body": {"location": place, "person": person, "season": "Summer"}}
    reply = api.post("trec-2015", json=request).json()
    assert [*reply] == ["suggestions"]
    assert len(set(reply["suggestions"]) & set(ids[1:])) == len(reply["suggestions"]) == 50

    candidates = [ids[5], {"documentId": ids[6], "tags": []}, "unknown"]
    ordered = api.post("trec-2015", json=request | {"candidates": candidates}).json()["suggestions"]
    assert (set(ordered[:2]), ordered[2:]) == (set(ids[5:7]), ["unknown"])
    nowhere = api.post("trec-2015", json={"body": {"location": {}, "person": {}}})
    assert nowhere.json() == {"detail": "the location needs a name, or lat and lng"}


def test_the_tracks_own_requests_get_venues_of_their_city(data, start):
    server = start("trec-cs-2015", data_dir=data)
    for line in (data / "trec-cs-2015" / "batch_requests.json").read_text().splitlines()[::40]:
        request = json.loads(line)
        batch = server.post("trec-2015", json=request).json()["suggestions"]
        assert sorted(batch) == sorted(request.pop("candidates"))
        live = server.post("trec-2015", json=request).json()["suggestions"]
        assert 0 < len(live) <= 50
        assert {int(venue.split("-")[2]) for venue in live} == {request["body"]["location"]["id"]}
