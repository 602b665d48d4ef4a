"""The title and description that venues' home pages give of themselves, fetched politely."""

import logging
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from urllib.parse import urljoin, urlsplit

import numpy as np
from bs4 import BeautifulSoup, UnusualUsageWarning
from protego import Protego

from ltr.core.cache import Arrays, cached_arrays, fingerprint
from ltr.core.parallel import parallel_map, workers
from ltr.suggest.public_web import AGENT, FetchError, Reply, get_public

MAX_REDIRECTS = 5

_CACHE_SECONDS = 30 * 24 * 3600
_SITES_AT_ONCE = 16

log = logging.getLogger(__name__)


def read_homepages(urls: Iterable[str]) -> dict[str, tuple[str, str]]:
    """The title and description of each page that could be read. Failures are counted in a note."""
    sites = defaultdict(list)
    for url in sorted(set(filter(str.strip, urls))):
        sites[_complete(url).split("/")[2].lower()].append(url)
    # Threads that wait need no core each. The warnings are about odd pages, which are not ours.
    with workers(_SITES_AT_ONCE), warnings.catch_warnings():
        warnings.simplefilter("ignore", UnusualUsageWarning)
        visits = parallel_map(_read_site, list(sites.values()), "home pages")
        results = {url: result for visit in visits for url, result in visit.items()}
    pages = {url: page for url, page in results.items() if isinstance(page, tuple)}
    if failures := Counter(why for why in results.values() if isinstance(why, str)):
        causes = ", ".join(f"{count} {why}" for why, count in failures.most_common())
        log.info("Read %d of %d home pages; of the rest, %s.", len(pages), len(results), causes)
    return pages


def _complete(url: str) -> str:
    """Collections often leave out the scheme."""
    return url.strip() if "://" in url else f"http://{url.strip()}"


def _read_site(urls: list[str]) -> dict[str, tuple[str, str] | str]:
    """One site's pages, one after another. A failure is its cause, and is never cached."""
    permit, period = _Robots(), time.time() // _CACHE_SECONDS
    results: dict[str, tuple[str, str] | str] = {}
    for url in urls:
        try:
            key = fingerprint("homepage", url, period)
            title, description = cached_arrays(key, partial(_read_page, url, permit))["metadata"]
            results[url] = str(title), str(description)
        except FetchError as error:
            results[url] = str(error)
    return results


def _read_page(url: str, permit: Callable[[str], None]) -> Arrays:
    reply = _follow(_complete(url), permit)
    if reply.status != 200:
        raise FetchError(f"answered {reply.status}")
    if "html" not in reply.media_type:
        raise FetchError("not HTML")
    page = BeautifulSoup(reply.body, "lxml", from_encoding=reply.charset)
    meta = {
        str(tag.get("name") or tag.get("property")).lower(): str(tag.get("content", "")).strip()
        for tag in page.find_all("meta")
    }
    descriptions = (meta.get(f"{prefix}description") for prefix in ("", "og:", "twitter:"))
    title = page.title.get_text().strip() if page.title else ""
    return {"metadata": np.array([title, next(filter(None, descriptions), "")])}


class _Robots:
    """Refuses an address that its site's robots.txt does not allow (RFC 9309)."""

    def __init__(self) -> None:
        self._rules: dict[str, Protego | FetchError] = {}

    def __call__(self, url: str) -> None:
        address = urlsplit(url)._replace(path="/robots.txt", query="", fragment="").geturl()
        if address not in self._rules:
            try:
                self._rules[address] = self._read(address)
            except FetchError as error:  # a dead site is waited for once, not once a page
                self._rules[address] = error
        rules = self._rules[address]
        if isinstance(rules, FetchError):
            raise rules
        if not rules.can_fetch(url, AGENT):
            raise FetchError("barred by robots.txt")

    def _read(self, address: str) -> Protego:
        reply = _follow(address, lambda url: None)
        if reply.status >= 500 or reply.status == 429:
            raise FetchError(f"answered {reply.status} for robots.txt")
        return Protego.parse(
            reply.body.decode("utf-8-sig", "replace") if reply.status == 200 else ""
        )


def _follow(url: str, permit: Callable[[str], None]) -> Reply:
    """The reply at the end of any redirects, each step of which `permit` may refuse."""
    try:
        for _ in range(MAX_REDIRECTS + 1):
            if urlsplit(url).scheme not in ("http", "https"):
                raise FetchError("not http or https")
            permit(url)
            reply = get_public(url)
            if not reply.location:
                return reply
            url = urljoin(url, reply.location)
    except ValueError:
        raise FetchError("with a malformed address") from None
    raise FetchError("with too many redirects")
