"""The report in real browsers: Chromium by Playwright, and Firefox by WebDriver BiDi."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace

import pytest

CHROMIUM, FIREFOX = shutil.which("chromium"), shutil.which("firefox-esr") or shutil.which("firefox")
FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
# A dark theme, and no look-up of any host.
PREFERENCES = {"layout.css.prefers-color-scheme.content-override": 0, "network.dns.disabled": True}


@contextmanager
def chromium(profile):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        options = {"executable_path": CHROMIUM, "args": FLAGS, "color_scheme": "dark"}
        with driver.chromium.launch_persistent_context(profile, offline=True, **options) as context:
            page = context.new_page()
            yield SimpleNamespace(
                open=page.goto,
                run=page.evaluate,
                resize=lambda width: page.set_viewport_size({"width": width, "height": 800}),
                page=page,
            )


@contextmanager
def firefox(profile):
    """Playwright drives only its own build of Firefox."""
    connect = pytest.importorskip("websockets.sync.client").connect
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(m[0] for line in process.stderr if (m := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", proxy=None) as socket:
                yield bidi(socket)
        finally:
            process.terminate()


def bidi(socket):
    numbers = count()

    def send(method, **params):
        socket.send(json.dumps({"id": next(numbers), "method": method, "params": params}))
        reply = json.loads(socket.recv(120))
        assert reply["type"] == "success", reply
        return reply["result"]

    send("session.new", capabilities={})
    tab = {"context": send("browsingContext.create", type="tab")["context"]}

    def run(code):
        expression = f"(async () => JSON.stringify(await ({code}) ?? null))()"
        reply = send("script.evaluate", expression=expression, target=tab, awaitPromise=True)
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def resize(width):
        send("browsingContext.setViewport", viewport={"width": width, "height": 800}, **tab)

    def open_(url):
        send("browsingContext.navigate", url=url, wait="complete", **tab)

    return SimpleNamespace(open=open_, run=run, resize=resize)


@pytest.fixture(scope="module", params=[chromium, firefox], ids=lambda start: start.__name__)
def browser(request, tmp_path_factory):
    if not {chromium: CHROMIUM, firefox: FIREFOX}[request.param]:
        pytest.skip(f"needs {request.param.__name__} on the PATH")
    with request.param(tmp_path_factory.mktemp("profile")) as started:
        yield started


@pytest.fixture
def report(browser, saved):
    browser.open("about:blank")
    browser.resize(1200)
    browser.open((saved.folder / "report.html").as_uri())
    await_request(browser, "")
    return browser


def await_request(browser, query):
    browser.run(
        f"""(async () => {{
        for (let tries = 0; tries < 400; tries++) {{
            const heading = document.querySelector('#case h3');
            if (heading?.textContent.endsWith({json.dumps(query)})) return;
            await new Promise(done => setTimeout(done, 50));
        }}
        throw new Error('the request is not shown');
    }})()"""
    )


def texts(browser, selector):
    return browser.run(f"[...document.querySelectorAll('{selector}')].map(e => e.textContent)")


def contrast(first, second):
    """WCAG 2's ratio, of two CSS rgb() colours."""

    def luminance(colour):
        shares = (float(part) / 255 for part in re.findall(r"[\d.]+", colour)[:3])
        red, green, blue = (
            s / 12.92 if s < 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares
        )
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    darker, lighter = sorted(map(luminance, (first, second)))
    return lighter / darker


def check_contrast(browser):
    """Gives the page's colour. The figures' ground must be the same, and all text stand out."""
    styles = "[...new Set([...document.querySelectorAll('%s')].map(e => getComputedStyle(e).%s))]"
    (ground,) = browser.run(styles % ("body", "backgroundColor"))
    assert browser.run(styles % ("svg > g > g:first-child > path", "fill")) == [ground]
    assert browser.run(styles % ("svg", "mixBlendMode")) == ["normal"]
    inks = browser.run(styles % ("svg text", "fill")) + browser.run(styles % ("p, td, a", "color"))
    assert min(contrast(ink, ground) for ink in inks) > 4.5
    return ground


@pytest.mark.parametrize("width", [1200, 360])
def test_it_fits_the_screen_and_can_be_read_in_the_dark(report, width):
    report.resize(width)
    assert report.run("document.documentElement.scrollWidth") <= width
    clipped = """[...document.querySelectorAll('svg text')].filter(text => {
        const inner = text.getBoundingClientRect()
        const outer = text.closest('svg').getBoundingClientRect()
        return inner.left < outer.left - 1 || inner.right > outer.right + 1 || inner.height < 9
    }).map(text => text.textContent)"""
    assert report.run(clipped) == []
    assert contrast(check_contrast(report), "rgb(0, 0, 0)") < 1.5


def test_on_a_phone_the_rows_labels_stay_in_view(report):
    report.resize(360)
    places = report.run(
        """[...document.querySelectorAll('section > .scroll')].flatMap(box => {
        box.scrollLeft = 10000
        const label = box.querySelector('td.label').getBoundingClientRect()
        return box.scrollLeft > 100 ? [label.left - box.getBoundingClientRect().left] : []
    })"""
    )
    assert len(places) >= 2
    assert max(map(abs, places)) < 1


def test_a_worst_requests_card_leads_to_its_reasons(report, saved):
    experiment, query = saved.experiment, texts(report, "article h4 bdi")[-1]
    report.run("[...document.querySelectorAll('article a')].at(-1).click()")
    await_request(report, query)
    data, run = experiment.study.dataset, experiment.runs[experiment.best]
    names = data.venues.set_index("venue_id")["name"]
    top = run.loc[run["query_id"] == query, "doc_id"][:5].tolist()
    assert texts(report, ".top bdi") == names[top].tolist()
    relevant = data.qrels.query("query_id == @query and relevance > 0")["doc_id"]
    missed = texts(report, ".others bdi")
    assert missed
    assert set(missed) <= set(names[relevant[~relevant.isin(top)]])
    person = data.requests.set_index("query_id")["user_id"][query]
    rated = data.ratings.loc[data.ratings["user_id"] == person, "venue_id"]
    assert {*texts(report, "aside div:first-child bdi")} <= {*names[rated]}
    assert texts(report, "aside h4")[0].startswith("Liked")
    shown = {chip.split()[1] for chip in texts(report, ".reason")}
    assert shown
    assert shown <= set(texts(report, ".meanings code"))
    assert report.run("document.querySelectorAll('#case img').length") == 0


def test_any_request_is_found_by_its_id(report, saved):
    def find(text):
        report.run(
            f"""(form => {{ form[0].value = {json.dumps(text)}; form.requestSubmit() }})
            (document.getElementById('lookup'))"""
        )

    for query in saved.experiment.evaluation.query_ids[::7]:
        find(query)
        assert texts(report, "#case h3") == [f"Request {query}"]
    find("no such thing")
    assert "No tested request" in texts(report, "output")[0]


def test_by_mouse_and_keyboard_in_daylight_it_loads_nothing(browser, saved):
    if not (page := getattr(browser, "page", None)):
        pytest.skip("needs Playwright's own input and events")
    address, requests, faults = (saved.folder / "report.html").as_uri(), [], []
    page.goto("about:blank")
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror"):
        page.on(event, lambda fault: faults.append(str(fault)))
    page.emulate_media(color_scheme="light")
    page.goto(address)
    assert check_contrast(browser) == "rgb(255, 255, 255)"
    page.click("text=Better →")
    assert page.inner_text("output").startswith("2 of 30")
    query = saved.experiment.evaluation.query_ids[3]
    page.fill("#lookup input", query)
    page.press("#lookup input", "Enter")
    page.reload()
    await_request(browser, query)
    assert not page.is_visible("#weights table")
    page.click("#weights summary")
    assert page.is_visible("#weights table")
    page.emulate_media(color_scheme="dark")
    assert ({url.partition("#")[0] for url in requests}, faults) == ({address}, [])
