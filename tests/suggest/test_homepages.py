"""Every name resolves through a mock, and every connection goes to this file's loopback server."""

import gzip
import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pandas as pd
import pytest

from ltr.suggest import public_web
from ltr.suggest.descriptions import describe_venues
from ltr.suggest.homepages import read_homepages
from ltr.suggest.public_web import is_public

PUBLIC, PRIVATE = "93.184.216.34", "10.0.0.1"
HOME = "http://cafe.example/"
PAGE = '<title>Lotus</title><meta name="Description" content="A café by the canal.">'.encode()
READ = ("Lotus", "A café by the canal.")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        web = self.server.web
        web.asked.append(self.headers["Host"] + self.path)
        web.headers = self.headers
        reply = web.pages.get(web.asked[-1], (404, {}, b""))
        with suppress(OSError):
            if callable(reply):
                return reply(self.wfile)
            status, headers, body = reply if isinstance(reply, tuple) else (200, {}, reply)
            self.send_response(status)
            for header in ({"Content-Type": "text/html"} | headers).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)
        return None

    def log_message(self, *args):
        pass


@pytest.fixture
def web(monkeypatch, tmp_path, caplog):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.web = web = SimpleNamespace(
        pages={"cafe.example/": PAGE}, dns={}, asked=[], dialled=[], server=server
    )
    real_connect = socket.socket.connect

    def resolve(host, port, *args, **options):
        default = [PUBLIC] if host.endswith(".example") else [host]
        answer = web.dns.get(host, default)
        addresses = answer() if callable(answer) else answer
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (a, port)) for a in addresses]

    def connect(self, address):
        web.dialled.append(address[0])
        real_connect(self, server.server_address)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(socket.socket, "connect", connect)
    monkeypatch.setenv("LTR_CACHE", str(tmp_path))
    caplog.set_level("INFO")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield web
    server.shutdown()
    server.server_close()
    assert set(web.dialled) <= {PUBLIC}


def redirect(to):
    return 302, {"Location": to}, b""


def test_a_page_is_read_once_and_then_cached(web, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://{PRIVATE}:3128")
    for _ in range(2):
        assert read_homepages([HOME, HOME, ""]) == {HOME: READ}
    assert web.asked == ["cafe.example/robots.txt", "cafe.example/"]
    assert web.headers["User-Agent"].startswith("venue-ltr/")


def test_a_failure_is_counted_and_never_cached(web, caplog):
    web.pages["cafe.example/"] = (503, {}, PAGE)
    assert read_homepages([HOME]) == {}
    assert "Read 0 of 1 home pages; of the rest, 1 answered 503" in caplog.text
    web.pages["cafe.example/"] = PAGE
    assert read_homepages([HOME]) == {HOME: READ}


@pytest.mark.parametrize(
    "reply",
    [
        (200, {"Content-Type": "text/html; charset=cp1252"}, PAGE.decode().encode("cp1252")),
        b'<meta charset="latin-1">' + PAGE.decode().encode("latin-1"),
        (200, {"Content-Type": "text/html; charset=no-such"}, PAGE),
        b'<?xml version="1.0" encoding="utf-8"?>' + PAGE,
        PAGE.replace(b'name="Description"', b'property="og:description"'),
        (200, {"Content-Encoding": "gzip"}, gzip.compress(PAGE)),
    ],
)
def test_pages_in_their_usual_forms(web, reply):
    web.pages["cafe.example/"] = reply
    assert read_homepages(["cafe.example"]) == {"cafe.example": READ}


@pytest.mark.parametrize(
    ("robots", "allowed"),
    [
        (b"User-agent: *\nDisallow: /private", True),
        (b"User-agent: *\nAllow: /\nDisallow: /*.html$", False),
        (b"\xef\xbb\xbfUser-agent: venue-ltr\nDisallow: /", False),
        ((500, {}, b""), False),
    ],
)
def test_robots_txt_is_obeyed_after_a_redirect_too(web, robots, allowed):
    web.pages |= {
        "cafe.example/": redirect("http://new.example/a.html"),
        "new.example/robots.txt": robots,
        "new.example/a.html": PAGE,
    }
    assert bool(read_homepages([HOME])) == ("new.example/a.html" in web.asked) == allowed


def test_which_addresses_are_public():
    assert all(map(is_public, [PUBLIC, "2606:2800:220:1::1", f"64:ff9b::{PUBLIC}"]))
    private = """127.0.0.1 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 0.0.0.0 224.0.0.1
        :: ::1 fe80::1 fc00::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::"""
    assert not any(map(is_public, private.split()))


@pytest.mark.parametrize(
    "url", ["http://inner.example/", "http://mixed.example/", "http://127.0.0.1/"]
)
def test_a_private_host_is_never_dialled(web, caplog, url):
    web.dns = {"inner.example": [PRIVATE], "mixed.example": [PUBLIC, PRIVATE]}
    assert read_homepages([url]) == {}
    assert web.dialled == []
    for path in ("", "robots.txt"):
        caplog.clear()
        web.pages[f"cafe.example/{path}"] = redirect(url)
        assert read_homepages([HOME]) == {}
        assert "not at a public address" in caplog.text


@pytest.mark.parametrize(("public_answers", "pages"), [(1, {}), (2, {HOME: READ})])
def test_a_name_that_changes_its_address_gains_nothing(web, public_answers, pages):
    answers = iter([[PUBLIC]] * public_answers)
    web.dns["cafe.example"] = lambda: next(answers, [PRIVATE])
    assert read_homepages([HOME]) == pages
    assert web.dialled == [PUBLIC] * public_answers


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (redirect("ftp://cafe.example/"), "not http or https"),
        (redirect("http://[bad/"), "malformed address"),
        (redirect("/"), "too many redirects"),
        ((200, {"Content-Type": "application/pdf"}, PAGE), "not HTML"),
        ((200, {"Content-Encoding": "gzip"}, PAGE), "unreachable"),
        (lambda stream: stream.write(b"nonsense"), "unreachable"),
    ],
)
def test_bad_replies_are_passed_over(web, caplog, reply, cause):
    web.pages["cafe.example/"] = reply
    assert read_homepages([HOME]) == {}
    assert cause in caplog.text


@pytest.mark.parametrize("body", [b"", b"http://cafe.example/menu", bytes(range(256))])
def test_a_page_without_metadata_says_nothing(web, body):
    web.pages["cafe.example/"] = body
    assert read_homepages([HOME]) == {HOME: ("", "")}


def test_addresses_that_are_not_addresses(web):
    assert read_homepages(["http://", "file:///menu", "a b", "http://a.example:x/", "/"]) == {}
    assert web.dialled == []


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nX: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_server_that_drips_is_cut_off(web, caplog, monkeypatch, start):
    def drip(stream):
        stream.write(start)
        while not threading.Event().wait(0.02):
            stream.write(b"x")

    monkeypatch.setattr(public_web, "MAX_SECONDS", 0.3)
    web.pages["cafe.example/"] = drip
    assert read_homepages([HOME]) == {}
    assert "too slow" in caplog.text


def test_only_the_start_of_a_huge_page_is_read(web):
    body = gzip.compress(b" " * public_web.MAX_BYTES * 4 + PAGE)
    web.pages["cafe.example/"] = (200, {"Content-Encoding": "gzip"}, body)
    assert read_homepages([HOME]) == {HOME: ("", "")}


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_https_checks_the_certificate_against_the_name(web, tmp_path, monkeypatch):
    make = """openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=cafe.example
        -addext subjectAltName=DNS:cafe.example"""
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    accept = web.server.socket.accept
    web.server.get_request = lambda: (tls.wrap_socket(accept()[0], server_side=True), ("", 0))
    monkeypatch.setattr("requests.adapters.DEFAULT_CA_BUNDLE_PATH", str(tmp_path / "cert"))
    web.pages["other.example/"] = PAGE
    urls = ["https://cafe.example/", "https://other.example/"]
    assert read_homepages(urls) == {urls[0]: READ}


def test_descriptions_use_home_pages_only_when_asked_and_needed(web):
    venues = pd.DataFrame(
        {
            "name": ["Lotus", "Lotus", "Tock"],
            "description": [None, "A tea room.", None],
            "url": [HOME, "http://unneeded.example/", HOME],
        }
    )
    assert describe_venues(venues) == ["Lotus.", "A tea room.", "Tock."]
    assert web.asked == []
    assert describe_venues(venues, homepages=True) == [READ[1], "A tea room.", "Tock."]
    assert web.asked == ["cafe.example/robots.txt", "cafe.example/"]
