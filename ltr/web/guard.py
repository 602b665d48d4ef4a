"""What every request must pass before the application sees it, and the headers of every reply."""

import hmac
import json
import math
import re
import time
import zlib
from collections.abc import Callable
from multiprocessing.sharedctypes import RawArray
from typing import Literal

import anyio
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ltr.web.settings import RATE, is_loopback

MAX_BODY_BYTES = 2 << 20
BODY_SECONDS = 30
BURST_SECONDS = 10
"""An address may make at once the API calls of this many seconds."""
WRONG_TOKEN_SECONDS = 0.5
"""A wrong token uses up the calls of this long, so that a higher rate allows no more guesses."""
ORGANISER_HEADER = "X-Organiser"
_BUCKETS = 1 << 16
_PROXIED = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; img-src 'self' data:"
)
_HEADERS = {
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
}

NotOrganiser = Literal["no secret set", "no secret sent", "wrong secret"]
_REMEDIES: dict[NotOrganiser, str] = {
    "no secret set": "the server has none until it is restarted with $LTR_ORGANISER_TOKEN set",
    "no secret sent": f"send $LTR_ORGANISER_TOKEN as the header {ORGANISER_HEADER}",
    "wrong secret": f"the header {ORGANISER_HEADER} is not the server's $LTR_ORGANISER_TOKEN",
}


def refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    """An error as JSON. It is ASCII, as a message may quote text that is not valid Unicode."""
    return Response(json.dumps({"detail": detail[:1000]}), status, headers, "application/json")


def require_organiser(request: Request, deed: str) -> None:
    """Every participant has the server's token, and must not learn the others' tastes with it."""
    if cause := request.state.not_organiser:
        raise HTTPException(403, f"only the organiser may {deed}; {_REMEDIES[cause]}")


class RateLimit:
    """A token bucket for each client, in memory that the server's workers share.

    Clients whose addresses have one hash share a bucket, which keeps the memory fixed.
    """

    def __init__(self, rate: int = RATE, clock: Callable[[], float] = time.monotonic) -> None:
        self.rate, self._clock = rate, clock
        self._spent, self._times = (RawArray("d", _BUCKETS) for _ in range(2))

    def wait(self, client: str, cost: float) -> float:
        """0 if the call may go ahead, and is then paid for; else the seconds until it may."""
        now, at = self._clock(), zlib.crc32(client.encode()) % _BUCKETS
        spent: float = max(self._spent[at] - (now - self._times[at]) * self.rate, 0)
        lacking = max(spent + 1 - BURST_SECONDS * self.rate, 0)
        self._spent[at], self._times[at] = (spent if lacking else spent + cost), now
        return lacking / self.rate


class Guard:
    """ASGI middleware. The pages hold no data and are open to all; `/api` is what it protects.

    It sets `request.state.organiser`, and gives the reason against as `not_organiser`. Without a
    token, whoever sits at this machine is the organiser.
    """

    def __init__(
        self,
        app: ASGIApp,
        token: str | None = None,
        organiser_token: str | None = None,
        image_origin: str = "",
        limit: RateLimit | None = None,
    ) -> None:
        self._app, self._limit = app, limit or RateLimit()
        self._token, self._organiser_token = token, organiser_token
        self._headers = _HEADERS | {"content-security-policy": f"{_POLICY} {image_origin}".strip()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        is_api = path.startswith("/api/") or scope["method"] not in ("GET", "HEAD")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = {"cache-control": "no-store" if is_api else "no-cache"}
                MutableHeaders(scope=message).update(self._headers | caching)
            await send(message)

        request = Request(scope, receive)
        refused = self._refuse_stranger(request) or (self._refuse_call(request) if is_api else None)
        body = refused or (await _read_body(request) if is_api else b"")
        if isinstance(body, Response):
            return await body(scope, receive, send_with_headers)
        waiting = [{"type": "http.request", "body": body}] if is_api else []

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        return await self._app(scope, replay, send_with_headers)

    def _refuse_stranger(self, request: Request) -> Response | None:
        """Without a token, only this machine is served, and only under a loopback name.

        Any other name may be a site's own, pointed at this machine so that its pages can read.
        """
        host = re.sub(r":\d+$", "", request.headers.get("host", ""))
        local = is_loopback(host) and (not request.client or is_loopback(request.client.host))
        if self._token or (local and not any(name in request.headers for name in _PROXIED)):
            return None
        return refusal(403, "without a token, only localhost is served; start with LTR_TOKEN set")

    def _refuse_call(self, request: Request) -> Response | None:
        if _from_another_site(request.headers):
            return refusal(403, "other sites' pages may not call this API")
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        known = not self._token or (scheme.lower() == "bearer" and _matches(given, self._token))
        claim = request.headers.get(ORGANISER_HEADER, "")
        request.state.not_organiser = self._not_organiser(claim)
        request.state.organiser = not request.state.not_organiser
        wrong = (given and not known) or (claim and not request.state.organiser)
        client = request.client.host if request.client else ""
        if wait := self._limit.wait(
            client, max(WRONG_TOKEN_SECONDS * self._limit.rate, 1) if wrong else 1
        ):
            detail = f"too many requests; the server's --rate allows {self._limit.rate} a second"
            return refusal(429, detail, {"retry-after": str(math.ceil(wait))})
        if not known:
            detail = "send the server's token as the header 'Authorization: Bearer TOKEN'"
            return refusal(401, detail, {"www-authenticate": "Bearer"})
        return None

    def _not_organiser(self, claim: str) -> NotOrganiser | None:
        if not self._token or _matches(claim, self._organiser_token):
            return None
        if not self._organiser_token:
            return "no secret set"
        return "wrong secret" if claim else "no secret sent"


def _matches(given: str, secret: str | None) -> bool:
    return bool(secret and hmac.compare_digest(given.encode(), secret.encode()))


def _from_another_site(headers: Headers) -> bool:
    """Browsers say so themselves, or at least send an Origin. Other clients send neither."""
    if "sec-fetch-site" in headers:
        return headers["sec-fetch-site"] not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


async def _read_body(request: Request) -> bytes | Response:
    too_large = refusal(413, f"a request's body may have at most {MAX_BODY_BYTES >> 20} MB")
    stated = request.headers.get("content-length", "")
    if stated.isdecimal() and int(stated[:20]) > MAX_BODY_BYTES:
        return too_large
    body = bytearray()
    try:
        with anyio.fail_after(BODY_SECONDS):
            async for piece in request.stream():
                body += piece
                if len(body) > MAX_BODY_BYTES:
                    return too_large
    except (TimeoutError, ClientDisconnect):
        return refusal(408, "the request's body did not arrive in time")
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if body and kind != "application/json":
        return refusal(415, "send JSON, with the header 'Content-Type: application/json'")
    return bytes(body)
