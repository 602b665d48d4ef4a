import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
import requests

import ltr

TOKEN = "a-token-for-this-test"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def model(town):
    return ltr.train(town, "linear", features={"groups": ["distance", "rating"]})


@pytest.fixture
def call(city, evening):
    return {
        "request": evening,
        "candidates": [{"venue_id": v} for v in city.venues["venue_id"][:5]],
    }


def test_without_named_venues_there_are_no_pages(host, city, model, call):
    server = host(ltr.create_app(replace(city, venues=city.venues.assign(name=None)), model=model))
    assert len(server.post("rank", json=call).json()["ranking"]) == 5
    assert server.get("health").json()["model"]["system"] == "linear"
    assert server.get("../judge").status_code == server.get("collection").status_code == 404
    paths = server.get("../openapi.json").json()["paths"]
    assert [*paths] == ["/api/rank", "/api/health"]
    example = paths["/api/rank"]["post"]["requestBody"]["content"]["application/json"]["example"]
    assert len(server.post("rank", json=example).json()["ranking"]) == 2
    for body, status, cause in [
        (b"{", 400, "this is not JSON"),
        (b"[" * 100_000, 400, "this is not JSON"),
        (b"[]", 422, '"request"'),
        (b'{"request": {}, "candidate": []}', 422, "did you mean 'candidates'"),
        (b'{"request": {"lat": "x"}}', 422, "lat 'x' is not a number"),
        (b'{"request": {}, "count": 0}', 422, "count must be"),
    ]:
        reply = server.post("rank", data=body, headers={"Content-Type": "application/json"})
        assert (reply.status_code, cause in reply.json()["detail"]) == (status, True)


def test_the_token_and_the_rate_apply(host, city, model, call):
    server = host(ltr.create_app(city, model=model, pages=False, token=TOKEN, rate=1))
    assert server.post("rank", json=call).status_code == server.get("health").status_code == 401
    as_person = call | {"request": {"user_id": "7"}}
    assert server.post("rank", json=as_person, headers=BEARER).status_code == 200
    statuses = [server.get("health", headers=BEARER).status_code for _ in range(20)]
    assert (statuses[0], statuses[-1]) == (200, 429)


def test_a_participant_may_not_rank_as_another_person(start, model, call):
    server = start(systems=["nearby"], model=model, token=TOKEN, organiser_token=TOKEN[::-1])
    as_person = call | {"request": {"User ID": "7"}}
    assert server.post("rank", json=call, headers=BEARER).status_code == 200
    assert server.post("rank", json=as_person, headers=BEARER).status_code == 403
    organiser = BEARER | {"X-Organiser": TOKEN[::-1]}
    assert server.post("rank", json=as_person, headers=organiser).status_code == 200


def test_ranking_needs_a_model(start, city, call):
    server = start(systems=["nearby"])
    assert "--model" in server.post("rank", json=call).json()["detail"]
    assert server.get("health").json()["model"] is None
    with pytest.raises(ltr.InputError, match="one --model"):
        ltr.create_app(city, pages=False)


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux only")
def test_workers_take_up_a_model_and_drop_no_call(launch, city, model, call, tmp_path):
    ltr.write_dataset(replace(city, checkins=None), tmp_path / "city")
    model.save(path := tmp_path / "model.json")
    text = path.read_text().replace('"seed": 0', '"seed": 1')

    with launch("city", "--model", path, "--no-pages", "--jobs", "2") as (server, process):

        def version(_=None):
            time.sleep(0.05)
            with requests.Session() as fresh:  # so that either worker may answer
                fresh.trust_env = False
                return fresh.post(f"{server.url}/api/rank", json=call, timeout=60).json()["model"]

        old, deadline = version(), time.monotonic() + 60
        path.write_text(text[:500])
        while server.get("health").json()["status"] == "ok":
            assert (version(), time.monotonic() < deadline) == (old, True)
        path.write_text(text)
        with ThreadPoolExecutor(4) as callers:
            while old in [*callers.map(version, range(12))]:
                assert time.monotonic() < deadline
        workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        assert len(workers) == 2
        for worker in workers:
            os.kill(int(worker), signal.SIGKILL)
        while version() == old:
            assert time.monotonic() < deadline
        process.terminate()
        log = process.communicate(timeout=60)[1]  # its workers must go too, or the pipes stay open
    assert (process.returncode, log.count("Now ranking with"), "Traceback" in log) == (0, 1, False)
