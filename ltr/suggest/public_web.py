"""One HTTP request to an address that anyone may have written: public hosts only, within limits."""

import ipaddress
import socket
import threading
import time
from contextlib import ExitStack, closing, suppress
from email.message import Message
from typing import Any, NamedTuple

import requests
import urllib3

from ltr import __version__

AGENT = "venue-ltr"
MAX_SECONDS = 10.0
"""For one request, from connecting to the last byte."""
MAX_BYTES = 512 << 10
"""Of one reply, once decompressed. The rest is not read: metadata comes first in a page."""

_IPV6_UNICAST, _NAT64 = ipaddress.ip_network("2000::/3"), ipaddress.ip_network("64:ff9b::/96")


class FetchError(Exception):
    """Why a page was not read."""


class Reply(NamedTuple):
    """What a server answered. `location` is where it redirects to, if it does."""

    status: int
    location: str | None
    media_type: str
    charset: str | None
    body: bytes


def is_public(address: str) -> bool:
    """Whether an IP address is on the open internet, and is not a private one in disguise."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip in _NAT64:
            return is_public(str(ipaddress.IPv4Address(ip.packed[-4:])))
        return ip in _IPV6_UNICAST and ip.is_global and not ip.sixtofour
    return ip.is_global and not ip.is_multicast


def get_public(url: str) -> Reply:
    """One request. No Session: that would bring the user's proxies and .netrc passwords along."""
    headers = {"User-Agent": f"{AGENT}/{__version__}", "Accept-Encoding": "gzip"}
    request = requests.Request("GET", url, headers).prepare()
    with closing(_PublicAdapter()) as adapter:
        try:
            with adapter.send(request, stream=True, timeout=MAX_SECONDS) as response:
                body = response.raw.read(MAX_BYTES, decode_content=True)
        except (OSError, urllib3.exceptions.HTTPError):
            raise FetchError("too slow" if adapter.is_late() else "unreachable") from None
        if adapter.is_late():
            raise FetchError("too slow")
    kind = Message()
    kind["Content-Type"] = response.headers.get("Content-Type", "text/html")
    location = response.headers["Location"] if response.is_redirect else None
    return Reply(
        response.status_code, location, kind.get_content_type(), kind.get_content_charset(), body
    )


class _PublicAdapter(requests.adapters.HTTPAdapter):
    """Connects to public addresses only, and hangs up when the time is over."""

    def __init__(self) -> None:
        super().__init__()
        self._deadline, self._open = time.monotonic() + MAX_SECONDS, ExitStack()

    def is_late(self) -> bool:
        return time.monotonic() >= self._deadline

    def get_connection_with_tls_context(self, *args: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **options)
        # Only the socket is ours: the Host header and the certificate check still go by name.
        connect = {"_new_conn": lambda connection: self._connect(connection.host, connection.port)}
        pool.ConnectionCls = type("PublicConnection", (type(pool).ConnectionCls,), connect)
        return pool

    def close(self) -> None:
        self._open.close()
        super().close()

    def _connect(self, host: str, port: int) -> socket.socket:
        """Resolve once, and connect to the very address that was checked: DNS may change."""
        answers = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        addresses = [str(answer[4][0]) for answer in answers]
        if not all(map(is_public, addresses)):
            raise FetchError("not at a public address")
        for address in addresses:
            with suppress(OSError):
                if (left := self._deadline - time.monotonic()) > 0:
                    return self._watched(socket.create_connection((address, port), left))
        raise ConnectionError(host)

    def _watched(self, connection: socket.socket) -> socket.socket:
        """A time-out bounds each read alone, so a server that drips bytes could go on for ever."""
        handle = self._open.enter_context(connection.dup())  # TLS takes the original away

        def hang_up() -> None:
            with suppress(OSError):
                handle.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(self._deadline - time.monotonic(), hang_up)
        timer.start()
        self._open.callback(timer.cancel)
        return connection
