"""The report in real browsers: Chromium and Firefox."""

import re

import pytest

import ltr
from ltr.core.tables.results import ResultSheet
from ltr.experiments.diagnosis import Diagnosis
from ltr.experiments.report import requests
from ltr.experiments.report.document import Report, Section, Table
from tests.browsers import LAUNCHES

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

A4_LINE = round((210 - 2 * 16) / 25.4 * 96)


@pytest.fixture(scope="module", params=LAUNCHES)
def page(request):
    """It may have no error, and load nothing but the report."""
    if not LAUNCHES[request.param]["executable_path"]:
        pytest.skip(f"needs {request.param} on the PATH")
    with playwright.sync_playwright() as driver:
        expect.set_options(timeout=20_000)
        with driver[request.param].launch(**LAUNCHES[request.param]) as browser:
            page, faults = browser.new_page(), []
            page.on("request", lambda r: "/report.html" in r.url or faults.append(r.url))
            page.on("console", lambda message: faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(error))
            yield page
    assert not faults


def opened(page, folder):
    """The report in this folder. It is loaded only if the page has another."""
    page.set_viewport_size({"width": 1200, "height": 800})
    if not page.url.startswith(address := (folder / "report.html").as_uri()):
        page.goto(address)
        page.wait_for_selector("#case h3")
    return page


@pytest.fixture
def report(page, saved):
    return opened(page, saved.folder)


@pytest.fixture(scope="module")
def trips(tmp_path_factory):
    """Four requests: with P@5 0.4 and 30 likes, with 0.2, with 0, and with nothing relevant.

    Its page also has a table of 30 systems, with rows that two columns name.
    """
    ids = [*range(100, 107)]
    venues = [{"venue_id": n, "lat": 60 + n / 1e4, "lon": 25, "name": None} for n in ids]
    venues[0]["name"] = "Café Hale’iwa"
    contexts = [("Honolulu", "autumn"), ("Honolulu", "winter"), ("Erie", "autumn"), ("Erie", None)]
    asked = [
        {"query_id": n, "user_id": n, "lat": 60, "lon": 25, "city": city, "season": season}
        for n, (city, season) in enumerate(contexts, 1)
    ]
    grades = [(1, 100, 1), (1, 101, 1), (2, 100, 1), (3, 106, 1), (4, 100, 0)]
    dataset = ltr.make_dataset(
        "trips",
        venues=venues,
        requests=asked,
        likes=[{"user_id": 1, "title": f"Like {n}"} for n in range(30)],
        candidates=[{"query_id": q, "doc_id": n} for q in range(1, 5) for n in ids],
        qrels=[{"query_id": q, "doc_id": n, "relevance": grade} for q, n, grade in grades],
    )
    experiment = ltr.run_experiment(dataset, ["distance"], features={"groups": ["distance"]})
    scores = {f"system_number_{n}": 0.5 for n in range(30)}
    rows = [{"system": s, "without": g} | scores for s in ('"<a>"', "b") for g in ("W" * 90, "y")]
    sections = [
        Section("Wide", [Table(None, ResultSheet("Wide", rows), folded=True, labels=2)]),
        *requests.sections(Diagnosis(experiment, "distance"), None),
    ]
    folder = tmp_path_factory.mktemp("trips")
    (folder / "report.html").write_text(Report("Test", "trips", sections).html(), "utf-8")
    return folder


@pytest.fixture
def under(page):
    """Apply the style sheet's rules for a medium, since Firefox cannot be told to emulate one."""
    script = """(medium) => {
        for (const rule of document.styleSheets[0].cssRules) {
            if (!rule.media) continue
            rule.was ??= rule.media.mediaText
            rule.media.mediaText = medium && rule.was.includes(medium) ? 'all'
                : medium == 'print' ? 'not all' : rule.was
        }
    }"""
    yield lambda medium: page.evaluate(script, medium)
    page.evaluate(script, "")


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def find(page, text):
    """The heading of the request that is then shown, if any is."""
    page.evaluate("(text) => { lookup.request.value = text; lookup.requestSubmit() }", text)
    return texts(page, "#case h3")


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


def check_contrast(page):
    """Gives the page's colour. The figures' ground must be the same, and all text stand out."""
    styles = "[...new Set([...document.querySelectorAll('%s')].map(e => getComputedStyle(e).%s))]"
    (ground,) = page.evaluate(styles % ("body", "backgroundColor"))
    assert page.evaluate(styles % ("svg > g > g:first-child > path", "fill")) == [ground]
    assert page.evaluate(styles % ("svg", "mixBlendMode")) == ["normal"]
    inks = page.evaluate(styles % ("svg text", "fill")) + page.evaluate(
        styles % ("p, td, a", "color")
    )
    assert min(contrast(ink, ground) for ink in inks) > 4.5
    return ground


@pytest.mark.parametrize("width", [1200, 360])
def test_it_fits_the_screen_and_can_be_read_in_the_dark(report, under, width):
    under("dark")
    report.set_viewport_size({"width": width, "height": 800})
    assert report.evaluate("document.documentElement.scrollWidth") <= width
    clipped = """[...document.querySelectorAll('svg text')].filter(text => {
        const inner = text.getBoundingClientRect()
        const outer = text.closest('svg').getBoundingClientRect()
        return inner.left < outer.left - 1 || inner.right > outer.right + 1 || inner.height < 9
    }).map(text => text.textContent)"""
    assert report.evaluate(clipped) == []
    assert contrast(check_contrast(report), "rgb(0, 0, 0)") < 1.5


PINNED = """[...document.querySelectorAll('.scroll')].flatMap(box => {
    box.closest('details')?.setAttribute('open', '')
    box.scrollLeft = 10000
    const label = box.querySelector('td.label')
    const left = label.getBoundingClientRect().left - box.getBoundingClientRect().left
    const above = getComputedStyle(label, '::before').content
    return box.scrollLeft > 100 ? [[Math.abs(left), above]] : []
})"""


def test_on_a_phone_the_rows_labels_stay_in_view(report):
    report.set_viewport_size({"width": 360, "height": 800})
    places = report.evaluate(PINNED)
    assert len(places) >= 5
    assert max(left for left, _ in places) < 1


def check_print(page, under):
    """On A4 nothing is past the margin or cut off by its box, and no text is under 7 pt."""
    under("print")
    page.set_viewport_size({"width": A4_LINE, "height": 800})
    faults = """[...document.querySelectorAll('main *:not(svg *)')].filter(e => {
        const style = getComputedStyle(e)
        if (!e.checkVisibility()) return false
        return e.getBoundingClientRect().right > document.documentElement.clientWidth + 1
            || e.matches('td, th') && e.scrollWidth > e.clientWidth + 1
            || style.overflowY != 'visible' && e.scrollHeight > e.clientHeight + 1
            || parseFloat(style.fontSize) < 7 * 96 / 72 && !e.matches('sup')
    }).map(e => e.outerHTML.slice(0, 80))"""
    assert page.evaluate(faults) == []


def test_nothing_is_clipped_in_print(report, under):
    check_print(report, under)


def test_a_worst_requests_card_leads_to_its_reasons(report, saved):
    experiment, query = saved.experiment, texts(report, "article h4 bdi")[-1]
    report.locator("article a").last.click()
    expect(report.locator("#case h3")).to_have_text(f"Request {query}")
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
    assert report.evaluate("document.querySelectorAll('#case img').length") == 0


def test_by_mouse_and_keyboard_in_daylight(report, saved):
    assert check_contrast(report) == "rgb(255, 255, 255)"
    query = saved.experiment.evaluation.query_ids[3]
    report.fill("#lookup input", query)
    report.press("#lookup input", "Enter")
    report.reload()
    expect(report.locator("#case h3")).to_have_text(f"Request {query}")
    table = report.locator("#weights .scroll")
    expect(table).to_be_hidden()
    report.click("#weights summary")
    expect(table).to_be_visible()


def test_better_ends_at_the_best_and_worse_at_those_with_nothing_relevant(page, trips):
    find(opened(page, trips), "3")
    assert texts(page, "output") == ["1 of 3, from the worst"]
    assert texts(page, ".verdict.wrong b") == ["None of the first 5 is relevant."]
    for query in "21":
        page.click("text=Better →")
        expect(page.locator("#case h3")).to_have_text(f"Request {query}")
    expect(page.locator("text=Better →")).to_be_disabled()
    find(page, "3")
    page.click("text=← Worse")
    expect(page.locator("output")).to_have_text("1 of 1 with nothing relevant")


def test_words_are_found_in_any_order_and_an_id_only_as_an_id(page, trips):
    opened(page, trips)
    for words in ("honolulu autumn", "Autumn, HONO", "haleiwa autumn honolulu"):
        assert find(page, words) == ["Request 1"]
    assert {*find(page, "erie"), *find(page, "erie")} == {"Request 3", "Request 4"}
    assert find(page, "cafe")
    assert find(page, "venue 106") == ["Request 3"]
    for nothing in ("erie winter", "venue 10", "?", "106"):
        assert find(page, nothing) == []
    assert texts(page, "output") == ["No tested request has the id “106”."]
    find(page, "1")
    page.evaluate("location.hash = 'request=10'")
    expect(page.locator("#case h3")).to_have_count(0)


def test_on_a_phone_a_rows_system_stays_in_view_beside_its_other_label(page, trips):
    opened(page, trips).set_viewport_size({"width": 360, "height": 800})
    ((left, above),) = page.evaluate(PINNED)
    assert left < 1
    assert above != "none"
    assert page.locator("td.label").first.get_attribute("data-above") == '"<a>"'


def test_print_has_every_column_and_every_like(page, trips, under):
    find(opened(page, trips), "1")
    page.evaluate("document.querySelector('details').open = true")
    check_print(page, under)
    assert texts(page, "td:visible").count("0.5000") == 4 * 30
    assert len(texts(page, "aside li")) == 30
