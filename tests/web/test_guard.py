"""Callers from elsewhere are only described to the application, in process. Nothing connects."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx
import pytest
from starlette.responses import Response

import ltr
from ltr.web.guard import MAX_BODY_BYTES, Guard, RateLimit
from ltr.web.settings import ServerSettings, is_loopback

TOKEN = "a-token-for-this-test"
BEARER = {"authorization": f"Bearer {TOKEN}"}
JSON = {"content-type": "application/json"}
ELSEWHERE = "192.0.2.1"


def ask(app, method="POST", path="/api/x", client="127.0.0.1", **options):
    async def once():
        transport = httpx.ASGITransport(app, client=(client, 1))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost:8000") as http:
            return await http.request(method, path, **options)

    # A thread of its own, as Playwright may have a loop running in this one.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, once()).result()


def guard(token=None):
    return Guard(Response("passed"), token)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"origin": "http://localhost:8000"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"origin": "http://localhost:8000", "sec-fetch-site": "same-origin"}, 200),
        ({"origin": "https://other.example"}, 403),
        ({"origin": "http://localhost:8001"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"host": "other.example:8000", "origin": "http://other.example:8000"}, 403),
        ({"host": "localhost.other.example"}, 403),
        ({"x-forwarded-for": ELSEWHERE}, 403),
    ],
)
def test_other_sites_can_neither_post_nor_read(headers, status):
    for method in ("POST", "GET"):
        reply = ask(guard(), method, headers=headers)
        assert reply.status_code == status
        assert "access-control-allow-origin" not in reply.headers
        assert "default-src 'none'" in reply.headers["content-security-policy"]


def test_a_link_from_another_site_still_opens_the_page():
    assert ask(guard(), "GET", "/judge", headers={"sec-fetch-site": "cross-site"}).text == "passed"


def test_without_a_token_no_other_machine_is_served():
    assert ask(guard(), "GET", "/", client=ELSEWHERE).status_code == 403


def test_with_a_token_the_api_needs_it_from_everywhere():
    app, named = guard(TOKEN), {"host": "study.example"}
    assert ask(app, client=ELSEWHERE, headers=BEARER | named).text == "passed"
    assert ask(app, "GET", "/", client=ELSEWHERE, headers=named).text == "passed"
    for given in ("", "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é"):
        assert ask(app, headers={"authorization": given.encode()}).status_code == 401
    assert ask(app, "GET", f"/api/x?token={TOKEN}").status_code == 401
    assert ask(app, headers=BEARER | {"origin": "https://other.example"}).status_code == 403


def test_wrong_tokens_soon_stop_their_sender_and_nobody_else():
    app = Guard(Response("passed"), TOKEN, limit=RateLimit(clock=lambda: 0))
    wrong = {"client": ELSEWHERE, "headers": {"authorization": "Bearer wrong"}}
    assert [ask(app, **wrong).status_code for _ in range(21)] == [401] * 20 + [429]
    assert ask(app, client=ELSEWHERE, headers=BEARER).headers["retry-after"] == "1"
    assert ask(app, headers=BEARER).status_code == 200


def test_the_rate_limit_refills():
    now = 0
    limit = RateLimit(clock=lambda: now)
    assert [limit.wait("a", 1) for _ in range(1001)] == [0] * 1000 + [0.01]
    now = 0.025
    assert [limit.wait("a", 1) for _ in range(3)] == [0, 0, 0.005]


def test_bodies_are_limited_in_size_kind_and_time(monkeypatch):
    async def endless():
        while True:
            yield b" " * 65536

    async def stalled():
        yield b"{"
        await asyncio.Event().wait()

    assert ask(guard(), content=b" " * MAX_BODY_BYTES, headers=JSON).status_code == 200
    assert ask(guard(), content=b" " * (MAX_BODY_BYTES + 1), headers=JSON).status_code == 413
    assert ask(guard(), content=endless(), headers=JSON).status_code == 413
    assert ask(guard(), content=b"{}", headers={"content-type": "text/plain"}).status_code == 415
    monkeypatch.setattr("ltr.web.guard.BODY_SECONDS", 0.01)
    assert ask(guard(), content=stalled(), headers=JSON).status_code == 408


@pytest.mark.parametrize("host", ["0.0.0.0", "::", ELSEWHERE, "study.example", "127.0.0.1.example"])
def test_an_address_off_loopback_needs_a_token(host, cli, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it would listen"))
    assert not is_loopback(host)
    assert "LTR_TOKEN" in cli("serve", "demo", "--host", host, status=2).err
    monkeypatch.setenv("LTR_TOKEN", "too-short")
    assert "too-short" not in cli("serve", "demo", "--host", host, status=2).err
    monkeypatch.setenv("LTR_TOKEN", TOKEN)
    assert TOKEN not in repr(ServerSettings(host=host))


def test_only_the_organiser_learns_of_other_people(start, town, evening):
    secret, person = "the-organisers-own-token", town.ratings["user_id"][0]
    server = start(
        replace(town, track="2015"), ["profile-only"], token=TOKEN, organiser_token=secret
    )
    place = {"lat": evening["lat"], "lng": evening["lon"]}

    def calls(headers):
        live = [
            server.post(
                "trec-2015", json={"body": {"location": place, "person": who}}, headers=headers
            )
            for who in ({"id": person}, {})
        ]
        return (
            server.post(
                "suggestions", json=evening | {"user_id": person}, headers=headers
            ).status_code,
            server.get("study/export", headers=headers).status_code,
            server.get("collection", headers=headers).json()["exports"],
            live[0].json() != live[1].json(),
        )

    assert server.get("study/export").status_code == 401
    assert calls(BEARER) == calls(BEARER | {"x-organiser": TOKEN}) == (403, 403, False, False)
    assert calls(BEARER | {"x-organiser": secret}) == (200, 422, True, True)  # nothing to export
    for claim, cause, remedy in [
        ("", "no secret sent", "send $"),
        (TOKEN, "wrong secret", "is not"),
    ]:
        headers = BEARER | {"x-organiser": claim}
        assert server.get("collection", headers=headers).json()["not_organiser"] == cause
        assert remedy in server.get("study/export", headers=headers).json()["detail"]
    with pytest.raises(ltr.InputError, match="must differ"):
        ServerSettings(token=TOKEN, organiser_token=TOKEN)


def test_slow_suggestions_run_side_by_side_and_hold_up_no_judgment(start, evening, monkeypatch):
    server, entered, leave = start(), threading.Semaphore(0), threading.Event()
    progress = server.begin(evening | {"knowledge": "visited"}, likes=["Pizza"])

    def slow(*_):
        entered.release()
        leave.wait(60)
        return []

    monkeypatch.setattr("ltr.suggest.suggester.Suggester.suggest", slow)
    with ThreadPoolExecutor(2) as threads:
        asked = [threads.submit(server.post, "suggestions", json=evening) for _ in range(2)]
        assert all(entered.acquire(timeout=20) for _ in asked)
        monkeypatch.setattr("ltr.web.work_queue.MAX_WAITING", 0)
        refused, saved = server.post("suggestions", json=evening), server.judge(progress, 2)
        leave.set()
    assert [reply.result().status_code for reply in asked] == [200, 200]
    assert (refused.status_code, saved["judged"]) == (503, 1)


@pytest.mark.parametrize(
    "tiles",
    ["https://a.example/1.png", "javascript:{z}{x}{y}", "https://a; script-src */{z}{x}{y}"],
)
def test_a_tile_address_cannot_add_to_the_policy(city, tiles):
    with pytest.raises(ltr.InputError, match="tiles' address"):
        ltr.create_app(city, tiles=tiles)
