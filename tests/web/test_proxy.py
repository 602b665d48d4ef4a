"""A study behind a proxy that adds TLS and a path, all on loopback."""

import http.client
import ssl
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
import requests
import trustme

from ltr.web.userstudy.store import JudgmentStore
from tests.web.browsing import download, expect, finish, listed, look_at, set_up

TOKEN, ORGANISER = "a+token/for=this-test", "the-organisers-own-token"


@pytest.fixture
def proxy(tmp_path):
    """Put `https://127.0.0.1:PORT/study/` before a server, as nginx would by default."""

    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {name.lower(): value for name, value in self.headers.items()}
            headers |= {"host": server.behind, "x-forwarded-for": self.client_address[0]}
            server.seen.append(f"{self.path} {headers.get('referer')}")
            with closing(http.client.HTTPConnection(server.behind)) as behind:
                behind.request(self.command, self.path.removeprefix("/study"), body, headers)
                reply = behind.getresponse()
                self.send_response_only(reply.status if self.path.startswith("/study/") else 404)
                for header in reply.getheaders():
                    if header[0].lower() not in ("transfer-encoding", "content-length"):
                        self.send_header(*header)
                self.send_header("content-length", len(content := reply.read()))
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_DELETE = forward  # noqa: N815

    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        server.socket = tls.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        server.seen, server.url = [], f"https://127.0.0.1:{server.server_port}/study"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()

        def before(client):
            server.behind = urlsplit(client.url).netloc
            return server

        yield before
        server.shutdown()


def test_without_a_token_nothing_passes_a_proxy(api, proxy, tmp_path):
    with requests.Session() as session:
        session.trust_env = False
        reply = session.get(f"{proxy(api).url}/api/collection", verify=tmp_path / "authority.pem")
    assert (reply.status_code, "LTR_TOKEN" in reply.text) == (403, True)


def test_an_invitee_judges_and_carries_on_in_another_browser(proxy, start, city, visit, store):
    front = proxy(start(city, ["distance"], pool_depth=2, token=TOKEN, organiser_token=ORGANISER))
    page = visit(f"{front.url}/judge#token={TOKEN}", ignore_https_errors=True)
    set_up(page)
    page.keyboard.press("3")
    look_at(page, 2)
    link = page.locator("#resume").input_value()
    assert link.startswith(f"{front.url}/judge#")

    other = visit(link, "phone", ignore_https_errors=True)
    other.reload()
    look_at(other, 2)
    finish(other)
    assert other.url == f"{front.url}/judge"
    people, (pool,) = JudgmentStore(store).everything()
    assert (len(people), [*pool.grades.values()]) == (1, [2, 1])
    other.get_by_text("The study so far").click()
    expect(other.get_by_role("button", name="Download")).to_be_hidden()
    other.get_by_label("organiser's secret").fill("not-the-organisers-token")
    other.keyboard.press("Enter")
    expect(other.get_by_role("alert")).to_contain_text("not the organiser's secret")
    assert other.evaluate("localStorage.getItem('organiser')") is None  # or each call is a guess
    other.get_by_label("organiser's secret").fill(ORGANISER)
    other.keyboard.press("Enter")
    expect(other.get_by_role("button", name="Download")).to_be_visible()
    other.get_by_role("link", name="Suggest").click()
    assert len(listed(other)) == 10

    with page.expect_event("load"):
        page.evaluate(f"location.hash = 'organiser={ORGANISER}'")
    page.get_by_text("The study so far").click()
    assert "demo-study/qrels.txt" in download(page)
    assert ORGANISER not in page.locator("#resume").input_value()
    key = link.rpartition("key=")[2]
    assert not [line for line in front.seen if "token" in line or key in line]
