"""Calls to a web service: retries that heed its rate limit, and a cache that heeds its terms."""

import math
import os
import sqlite3
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple
from urllib.parse import parse_qs, urlsplit

import pandas as pd

from ltr import __version__
from ltr.core.cache import fingerprint, own_cache_dir
from ltr.core.errors import InputError, LtrError
from ltr.core.jsonfiles import JsonObject
from ltr.core.parallel import progress
from ltr.data.sources.base import MALFORMED, Area, Found, Search, Source, venue_frame

if TYPE_CHECKING:
    from requests import PreparedRequest, Response
    from requests_cache.backends.base import BaseCache

PAGE_SIZE = 50


class SourceError(LtrError):
    """A service failed or refused. This never stands for "no venues", and is never cached."""


class QuotaError(SourceError):
    """A service will take no more calls for now."""


class ServiceReply(NamedTuple):
    """What one call brought."""

    venues: pd.DataFrame
    body: JsonObject
    cursor: str | None
    """From the `Link` header, if there are more."""


class Service(Source):
    """A remote source. `$LTR_<NAME>_URL` takes the place of its address."""

    address: ClassVar[str]
    venues_key: ClassVar[str]
    """Where a reply has its venues. A saved reply is known by it."""
    total_key: ClassVar[str | None] = None
    """Where a reply must have the size of the whole search."""
    key_variable: ClassVar[str | None] = None
    retention_hours: ClassVar[float]
    """How long replies are kept by default."""
    first_wait: ClassVar[float] = 1
    timeout: ClassVar[float] = 30
    method: ClassVar[str] = "GET"
    headers: ClassVar[Mapping[str, str]] = {}

    def __init__(self, cache_hours: float | None = None) -> None:
        from ltr.core.retries import retrying_session

        self._variable = f"LTR_{self.name.upper()}_URL"
        self._url = os.environ.get(self._variable) or self.address
        self._key = os.environ.get(self.key_variable or "", "").strip()
        self._hours = self.retention_hours if cache_hours is None else cache_hours
        self._session = retrying_session(self.first_wait)
        self._session.headers.update({"User-Agent": f"venue-ltr/{__version__}", **self.headers})
        self._cache = _open_cache()

    @staticmethod
    @abstractmethod
    def read(body: JsonObject) -> list[dict[str, object]]:
        """The venue rows of a reply. It raises if the reply is incomplete."""

    def fetch(self, parameters: Mapping[str, object]) -> ServiceReply:
        """A whole and readable reply, from the cache if it is there."""
        # A CachedSession would store a reply before it is known to be whole.
        entry, life = fingerprint(self._url, parameters), timedelta(hours=self._hours)
        with suppress(sqlite3.Error, *MALFORMED):
            stored = self._cache.get_response(entry)
            if stored is not None and not stored.is_older_than(life):
                return self._answer(stored)
        reply = self._call(parameters)
        try:
            answer = self._answer(reply)
        except MALFORMED as error:
            raise self._error(f"sent a reply that is incomplete or unreadable ({error})") from None
        reply.request.headers.pop("Authorization", None)
        echoes_key = self._hidden(text := f"{reply.headers}{reply.text}") != text
        if life and not echoes_key:
            with suppress(sqlite3.Error):  # a full cache costs calls, and no more
                self._cache.save_response(reply, entry, datetime.now(UTC) + life)
        return answer

    def _answer(self, reply: "Response") -> ServiceReply:
        body = reply.json()
        if self.total_key:
            body[self.total_key] = int(body[self.total_key])
        # Only the cursor is taken, so that no reply can send the key to another address.
        query = parse_qs(urlsplit(reply.links.get("next", {}).get("url", "")).query)
        return ServiceReply(venue_frame(self.read(body)), body, query.get("cursor", [None])[0])

    def _call(self, parameters: Mapping[str, object]) -> "Response":
        import requests

        options: dict[str, Any] = {"params" if self.method == "GET" else "data": parameters}
        options |= {"auth": self._sign, "timeout": (10, self.timeout), "allow_redirects": False}
        try:
            reply = self._session.request(self.method, self._url, **options)
        except requests.RequestException as error:
            if isinstance(error, ValueError):
                raise InputError(f"${self._variable} is not a web address") from None
            raise self._error(f"gave no whole answer ({type(error).__name__})") from None
        if reply.status_code == 200:
            return reply
        problem = f"answered {reply.status_code} ({self._explanation(reply)})"
        if reply.status_code == 429:
            raise self._error(f"takes no more calls for now: it {problem}", QuotaError)
        if reply.status_code >= 500:
            raise self._error(problem)
        if self.key_variable and reply.status_code in (401, 403):
            problem += f"; check ${self.key_variable}"
        raise SourceError(f"{self.name} {problem}")

    def _sign(self, request: "PreparedRequest") -> "PreparedRequest":
        if self.key_variable:
            if not (self._key and self._key.isascii() and self._key.isprintable()):
                raise SourceError(f"{self.name} needs your API key in ${self.key_variable}")
            url = urlsplit(self._url)
            if url.scheme != "https" and url.hostname not in ("127.0.0.1", "::1", "localhost"):
                raise SourceError(f"${self._variable} must start with https://, to hide the key")
            request.headers["Authorization"] = f"Bearer {self._key}"
        return request

    def _explanation(self, reply: "Response") -> str:
        text = reply.reason if "html" in reply.headers.get("Content-Type", "") else reply.text
        text = "".join(c if c.isprintable() else " " for c in self._hidden(text or "no reason"))
        reset = reply.headers.get("RateLimit-ResetTime") if reply.status_code == 429 else None
        return text[:240].strip() + (f"; the quota resets at {reset}" if reset else "")

    def _hidden(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) > 7 else text

    def _error(self, problem: str, kind: type[SourceError] = SourceError) -> SourceError:
        resume = (
            f"Replies are kept for {self._hours:g} hours: run the same command again to resume."
            if self._hours
            else "No replies are kept; if your terms allow it, --cache-hours lets a run resume."
        )
        return kind(self._hidden(f"{self.name} {problem}. {resume}"))


class PagedService(Service):
    """A service that ranks venues for a term, and lets only the first `max_results` be read."""

    reads_terms = True
    max_results: ClassVar[int]
    max_radius_km: ClassVar[int]

    @abstractmethod
    def answers(self, search: Search, count: int) -> tuple[list[ServiceReply], bool]:
        """The answers with the first `count` results, and whether there are more."""

    def search(self, searches: Sequence[Search]) -> Found:
        self.calls(searches)
        frames, truncated = [], []
        for search in progress(searches, self.name):
            count = self._count(search)
            answers, more = self.answers(search, count)
            venues = pd.concat([answer.venues for answer in answers])
            frames.append(venues.head(count).assign(term=search.term))
            if more and count != search.limit:
                truncated.append(f"only the first {count} venues of a search are read")
            if search.area.point and search.area.radius_km > self.max_radius_km:
                truncated.append(f"it searches no further than {self.max_radius_km} km")
        return Found(pd.concat(frames or [venue_frame([])], ignore_index=True), truncated)

    def calls(self, searches: Sequence[Search]) -> int:
        # Asked about no place, Foursquare would answer for wherever the caller is.
        if not all(search.area.point or search.area.city for search in searches):
            raise InputError(f"{self.name} needs a place: give --near LAT,LON or --city")
        return sum(math.ceil(self._count(search) / PAGE_SIZE) for search in searches)

    def radius(self, area: Area) -> dict[str, int]:
        """The radius parameter, in whole metres."""
        return {"radius": math.ceil(1000 * min(area.radius_km, self.max_radius_km))}

    def _count(self, search: Search) -> int:
        return min(search.limit or self.max_results, self.max_results)


def _open_cache() -> "BaseCache":
    """The replies of all services, as JSON, less those that have expired."""
    from requests_cache.backends.base import BaseCache
    from requests_cache.backends.sqlite import SQLiteCache

    try:
        path = own_cache_dir() / "replies.sqlite"
        cache = SQLiteCache(path, serializer="json", decode_content=True)
        cache.delete(expired=True)
    except (InputError, OSError, sqlite3.Error) as error:
        if type(error) is sqlite3.DatabaseError:  # damaged, as opposed to busy or read-only
            with suppress(OSError):
                path.unlink()
        return BaseCache()
    return cache
