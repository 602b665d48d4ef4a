import os
import re
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
import requests
import uvicorn

import ltr
from ltr.data.demo import generate_city
from tests.browsers import LAUNCHES

# The pages start at the present time, and at night there may be no open venue to show.
DAYTIME = "2024-06-05T16:00:00Z"
# Playwright cannot read a request's body in Firefox, so the page keeps its latest question.
KEEP_QUESTION = """{
    const send = fetch;
    window.fetch = (request, options) => {
        if (request.url?.endsWith("/suggestions")) window.question = request.clone().json();
        return send(request, options);
    };
}"""
POLICY = re.compile("Content.Security.Policy")
BLOCKED = re.compile("Same Origin Policy|Cross-Origin-Resource-Policy")
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True},
    "sideways": {"viewport": {"width": 640, "height": 320}, "has_touch": True, "is_mobile": True},
}


class Client(requests.Session):
    """Calls a server's API, and takes part in its study."""

    def __init__(self, url):
        super().__init__()
        self.url, self.trust_env = url, False

    def request(self, method, path, **options):
        return super().request(method, f"{self.url}/api/{path}", timeout=60, **options)

    def begin(self, situation, **profile):
        if profile:
            self.headers["X-Participant"] = self.post("participants", json=profile).json()["key"]
        reply = self.post("requests", json=situation)
        assert reply.status_code == 201, reply.text
        return reply.json()

    def judge(self, progress, grade):
        path = f"requests/{progress['query_id']}/judgments/{progress['position']}"
        return self.put(path, json={"grade": grade}).json()

    def finish(self, progress):
        """Grades by a rule, which it returns by venue."""
        grades = {}
        while venue := progress["venue"]:
            grades[venue["venue_id"]] = progress["position"] % 3
            progress = self.judge(progress, progress["position"] % 3)
        return grades


@contextmanager
def running(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            app, log_config=None, ws="none", lifespan="off", proxy_headers=False
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with Client(url) as client:
                yield client
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


@pytest.fixture(autouse=True)
def _no_token(monkeypatch):
    for name in ("LTR_TOKEN", "LTR_ORGANISER_TOKEN"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def city():
    """Generated venues with check-ins, and nobody's ratings or likes."""
    made = generate_city(people=20, venues=150, examples=10, weeks=3, judged=False)
    return replace(made, ratings=None, likes=None)


@pytest.fixture(scope="session")
def evening(city):
    lat, lon = city.venues[["lat", "lon"]].median()
    return {"lat": round(lat, 5), "lon": round(lon, 5), "time": "2024-06-05T19:00"}


@pytest.fixture
def store(tmp_path):
    return tmp_path / "study.sqlite"


@pytest.fixture
def host():
    """Serve any ASGI application on loopback for the length of a test."""
    with ExitStack() as stack:
        yield lambda app: stack.enter_context(running(app))


@pytest.fixture
def launch(tmp_path):
    """Run `ltr serve` as a process in the test's folder. It is killed when its block ends."""

    @contextmanager
    def launch(*args):
        command = [sys.executable, "-m", "ltr", "serve", *args, "--port", "0"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as process:
            try:
                line = process.stdout.readline()
                assert line.startswith("Serving on http://127.0.0.1:"), process.stderr.read()
                with Client(line.split()[-1].rstrip("/")) as client:
                    yield client, process
            finally:
                process.kill()

    return launch


@pytest.fixture
def start(host, city, store):
    def start(source=city, systems=(), **options):
        return host(ltr.create_app(source, systems, **{"store": store} | options))

    return start


@pytest.fixture(scope="session")
def api(city, tmp_path_factory):
    """One server for the tests that need no study of their own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("LTR_TOKEN", raising=False)
        app = ltr.create_app(city, store=tmp_path_factory.mktemp("api") / "study.sqlite")
    with running(app) as client:
        yield client


@pytest.fixture(scope="module")
def browser_name():
    """`LTR_BROWSER=firefox` runs all of the pages' tests in Firefox."""
    return os.environ.get("LTR_BROWSER", "chromium")


@pytest.fixture(scope="module")
def browser(browser_name):
    playwright = pytest.importorskip("playwright.sync_api")
    if not LAUNCHES[browser_name]["executable_path"]:
        pytest.skip(f"needs {browser_name} on the PATH")
    with playwright.sync_playwright() as driver:
        playwright.expect.set_options(timeout=20_000)
        with driver[browser_name].launch(**LAUNCHES[browser_name]) as launched:
            yield launched


@pytest.fixture
def visit(browser):
    """Open a page in a new browser profile. It may not fail, nor ask for anything off loopback."""
    contexts, faults = [], []

    def check(request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", None):
            faults.append(request.url)

    def is_meant(error):
        """Firefox also reports a refusal that the page shows, and a read that it has blocked."""
        return error.name == "Refusal" or BLOCKED.search(error.message)

    def visit(url, screen="desktop", **options):
        contexts.append(context := browser.new_context(**SCREENS[screen], **options))
        context.clock.install(time=DAYTIME)
        context.add_init_script(KEEP_QUESTION)
        context.on("request", check)
        context.on("weberror", lambda fault: is_meant(fault.error) or faults.append(fault.error))
        context.on("console", lambda m: POLICY.search(m.text) and faults.append(m.text))
        page = context.new_page()
        page.goto(url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults
