import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ltr.core.files import sha256
from ltr.data import catalogue, fetch
from ltr.data.catalogue import Download, Entry, data_file

BODY = b"user_id,title\n1,Jazz\n"


@pytest.fixture
def server(monkeypatch, tmp_path):
    """A loopback server, and a catalogue of it alone. It gives `replies` first, and then BODY."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            status, body, length = server.replies.pop(0) if server.replies else (200, BODY, None)
            self.send_response(status)
            self.send_header("Content-Length", str(length or len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.asked, server.replies = [], []

    def pinned(name):
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        return [Download("likes.csv", len(BODY), hashlib.sha256(BODY).hexdigest(), url)]

    entries = {
        "main": Entry("main", "", "Cite us.", pinned("main"), ["extra"]),
        "extra": Entry("extra", "", "Cite them.", pinned("extra")),
        "closed": Entry(
            "closed", "", "", [], ["extra"], {"file": "a.json", "source": "its makers"}
        ),
    }
    for module in (catalogue, fetch):
        monkeypatch.setattr(module, "catalogue", lambda: entries)
    monkeypatch.setenv("LTR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_fetch_shows_terms_brings_companions_and_asks_once(server, cli):
    def statuses():
        return [row["status"] for row in json.loads(cli("data", "list", "--json").out)]

    assert statuses() == ["not fetched", "not fetched", "get by hand"]
    assert cli("data", "fetch", "main").err == "main: Cite us.\nextra: Cite them.\n"
    assert data_file("extra", "likes.csv").read_bytes() == BODY
    assert statuses() == ["ready", "ready", "get by hand"]
    cli("data", "fetch", "main")
    assert server.asked == ["/main", "/extra"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((404, b"", None), "(404)"),
        ((200, BODY.upper(), None), "wrong SHA-256"),
        ((200, BODY * 10_000, None), "wrong SHA-256"),
        ((200, BODY[:5], len(BODY)), "could not be fetched"),
    ],
    ids=["absent", "altered", "too long", "cut off"],
)
def test_a_failure_leaves_no_file(server, cli, tmp_path, reply, cause):
    server.replies.append(reply)
    assert cause in cli("data", "fetch", "main", status=2).err
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_busy_server_is_asked_again(server):
    server.replies.append((503, b"", None))
    (folder,) = fetch.fetch_data("extra")
    assert (folder / "likes.csv").read_bytes() == BODY


@pytest.mark.parametrize("root", [None, "mine"])
def test_an_edited_file_is_kept_even_in_the_cache(server, cli, root):
    (edited := fetch.fetch_data("extra", root)[0] / "likes.csv").write_text("edited")
    options = ["--data", root] if root else []
    assert "move it away" in cli("data", "fetch", "extra", *options, status=2).err
    assert edited.read_text() == "edited"


def test_without_an_address_it_says_where_to_get_and_put_the_file(server, cli):
    assert re.search(
        "put it in .*closed. Get it from its makers", cli("data", "fetch", "closed", status=2).err
    )
    assert not server.asked
    assert "did you mean 'main'" in cli("data", "fetch", "mian", status=2).err


def test_the_pins_match_the_real_files_and_cover_what_is_read(data):
    from ltr.data.loading import load_dataset

    pinned = {
        data / entry.name / download.file: download.sha256
        for entry in catalogue.catalogue().values()
        for download in entry.downloads
    }
    assert {path: sha256(path) for path in pinned} == pinned
    dataset = load_dataset("trec-cs-2015", data)
    assert {*dataset.files, *dataset.official_runs.values()} <= set(pinned)
