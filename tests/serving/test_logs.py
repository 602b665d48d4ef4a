"""The model of a log, whose columns come with each call."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import ltr
from ltr.serving import watching

OF_REQUEST = ["search_id", "visitor_id", "searched_at", "device", "check_in"]
OF_VENUE = ["hotel_id", "stars", "chain", "extras"]


@pytest.fixture(scope="module")
def log():
    """Generated, with a column of each kind, and values that are missing."""
    rng = np.random.default_rng(0)
    hotels = pd.DataFrame({"hotel_id": range(30), "stars": rng.choice([2, 5, 9, np.nan], 30)})
    hotels["chain"] = rng.choice(["Inn", "Lodge", "Palace"], 30)
    hotels["extras"] = rng.choice(["pool|spa", "pool", "gym|spa"], 30)
    log = hotels.iloc[np.argsort(rng.random((300, 30)))[:, :8].ravel()].reset_index(drop=True)
    log["search_id"] = search = log.index // 8
    log["visitor_id"], log["device"] = search % 40, np.array(["phone", "desktop"])[search // 3 % 2]
    time = pd.Timestamp("2026-01-05") + pd.to_timedelta(search * 5, "h")
    log["searched_at"] = time.astype(str)
    log["check_in"] = (time + pd.to_timedelta(search % 9, "D")).strftime("%Y-%m-%d")
    log["price"] = rng.lognormal(4.7, 0.4, len(log)).round(2)
    log["position"] = log.index % 8 + 1
    liked = (log["chain"] == "Lodge") / 3 + (log["stars"] > 4) / 4 + 30 / log["price"]
    return log.assign(clicked=rng.random(len(log)) < liked / log["position"] ** 0.5)


@pytest.fixture(scope="module")
def folder(log, tmp_path_factory):
    """The log, a model of it, and a folder of only its venues."""
    (folder := tmp_path_factory.mktemp("log")).joinpath("live").mkdir()
    log.to_csv(folder / "log.csv", index=False)
    log[OF_VENUE].drop_duplicates().to_csv(folder / "live/venues.csv", index=False)
    settings = {"rankers": {"lambdamart": {"trees": 20}}}
    ltr.train(folder / "log.csv", **settings).save(folder / "model.json")
    return folder


@pytest.fixture(scope="module")
def service(folder):
    return ltr.open_service(folder / "model.json", folder / "live")


def call_of(rows, columns=("hotel_id", "price")):
    records = json.loads(rows.to_json(orient="records"))
    return {
        "request": {name: records[0][name] for name in OF_REQUEST},
        "candidates": [{name: row[name] for name in columns} for row in records],
    }


def ranking_of(run):
    return run[["doc_id", "score"]].rename(columns={"doc_id": "venue_id"}).to_dict("records")


@pytest.mark.parametrize("source", ["log.csv", "live"])
def test_scores_are_those_of_ltr_rank(log, folder, source):
    service = ltr.open_service(folder / "model.json", folder / source)
    kinds = {column.kind for column in service.model.own.columns}
    assert kinds == {"number", "category", "tags", "date"}
    run = ltr.rank(folder / "model.json", folder / "log.csv")
    for query_id, ranked in [*run.groupby("query_id")][::3]:
        rows = log[log["search_id"] == int(query_id)]
        for columns in (["hotel_id", "price"], [*OF_VENUE, "price"]):
            reply = service.rank(**call_of(rows, columns))
            assert (reply["ranking"], reply["notes"]) == (ranking_of(ranked), [])


def test_a_new_venue_brings_its_columns_or_is_named(log, folder, service, tmp_path, cli):
    rows = log[-8:].assign(hotel_id=["new", *log["hotel_id"][-7:]], device="watch")
    rows.drop(columns=["position", "clicked"]).to_csv(
        lists := tmp_path / "tonight.csv", index=False
    )
    reply = service.rank(**call_of(rows, [*OF_VENUE, "price"]))
    assert reply["ranking"] == ranking_of(ltr.rank(folder / "model.json", lists))
    cli("rank", folder / "model.json", lists, "--out", run := tmp_path / "tonight.run")
    assert run.read_text().split()[2::6] == [each["venue_id"] for each in reply["ranking"]]
    assert reply["notes"] == ["The model does not know the device 'watch'."]
    reply = service.rank(**call_of(rows))
    assert (reply["unknown"], len(reply["ranking"])) == (["new"], 7)
    reply = service.rank(**call_of(rows, ["hotel_id", "price", "stars"]))
    assert "New venues lack chain, such as 'new'." in reply["notes"]


@pytest.mark.parametrize(
    ("of_request", "of_first", "cause"),
    [
        ({"device": ...}, {}, "the request lacks the column device; send null"),
        ({"device": ..., "devise": "phone"}, {}, "no column 'devise'; did you mean 'device'"),
        ({"searched_at": ...}, {}, "the request lacks the column time or searched_at;"),
        ({"device": ["phone"]}, {}, "the request: device .* is not a plain value"),
        ({"check_in": "2026-02-30"}, {}, "the request: check_in '2026-02-30' is no date"),
        ({"searched_at": "noon"}, {}, "the request: time 'noon' is not a date"),
        ({"searched_at": "2026-03-01T18:00Z"}, {}, "time has an offset"),
        ({}, {"price": ...}, "the candidates lack the column price"),
        ({}, {"price": "dear"}, "the candidate '3': price 'dear' is not a number"),
        ({}, {"price": {"eur": 9}}, "the candidate '3': price .* is not a number"),
    ],
)
def test_a_missing_or_mistyped_column_is_named(log, service, of_request, of_first, cause):
    request, candidate = (
        {name: value for name, value in (usual | changes).items() if value is not ...}
        for usual, changes in (
            (call_of(log[-8:])["request"], of_request),
            ({"venue_id": 3, "price": 80}, of_first),
        )
    )
    with pytest.raises(ltr.InputError, match=cause):
        service.rank(request, [candidate])


def test_a_candidate_without_a_value_is_noted_unless_it_says_null(log, service):
    request, known = call_of(log[-8:])["request"], {"venue_id": 1, "price": "80"}
    said = service.rank(request, [known, {"venue_id": 2, "price": None}])
    unsaid = service.rank(request, [known, {"venue_id": 2}])
    assert (said["ranking"], said["notes"]) == (unsaid["ranking"], [])
    assert unsaid["notes"] == ["Candidates that lack price: 1, such as '2'."]
    with pytest.raises(ltr.InputError, match="send `candidates`, as the model needs their price"):
        service.rank(request)


def test_venues_that_have_lost_a_column_are_not_taken_up(log, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "QUIET_SECONDS", 0)
    venues = Path(folder / "live/venues.csv").read_text()
    (tmp_path / "venues.csv").write_text(venues)
    service, call = ltr.open_service(folder / "model.json", tmp_path), call_of(log[-8:])
    before = service.rank(**call)
    (tmp_path / "venues.csv").write_text(venues.replace("stars", "rooms_"))
    service.poll()
    service.poll()
    assert service.health()["problems"] == ["the model needs columns that the venues lack: stars"]
    assert service.rank(**call) == before


def test_any_value_is_ranked_or_refused(log, service, try_odd_values):
    call = call_of(log[-1:], [*OF_VENUE, "price"])
    try_odd_values(service, call["request"], call["candidates"][0], 240)


def test_the_api_says_what_to_send(folder):
    app = ltr.create_app(folder / "live", model=folder / "model.json")
    with TestClient(app, "http://127.0.0.1", client=("127.0.0.1", 1)) as server:
        model = server.get("/api/health").json()["model"]
        body = server.get("/openapi.json").json()["paths"]["/api/rank"]["post"]["requestBody"]
        reply = server.post("/api/rank", json=body["content"]["application/json"]["example"])
    assert sorted(model["request_columns"]) == ["check_in", "device", "time"]
    assert model["candidate_columns"] == ["venue_id", "price"]
    assert len(reply.json()["ranking"]) == 2


def test_a_log_with_places_gets_its_distances(log, tmp_path):
    hotels = (
        log[OF_VENUE].drop_duplicates().assign(lat=lambda h: 60 + h["hotel_id"] / 100, lon=24.0)
    )
    searches = log[OF_REQUEST].drop_duplicates().assign(lat=60.1, lon=lambda s: 24 + s.index / 1e4)
    shown = log[["search_id", "hotel_id", "price", "position", "clicked"]]
    data = ltr.make_dataset("placed", impressions=shown, venues=hotels, requests=searches)
    model = ltr.train(data, "linear")
    assert "distance_km" in model.ranker.used()
    service, request = ltr.open_service(model, data), searches.iloc[-1].to_dict()
    expected = ranking_of(ltr.rank(model, data).query("query_id == '299'"))
    for place in ({}, {"lat": "60.1"}):
        assert service.rank(request | place, shown[-8:])["ranking"] == expected
