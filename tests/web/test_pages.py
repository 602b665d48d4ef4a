"""The pages in headless Chromium."""

import zipfile

import pytest
from starlette.responses import HTMLResponse, Response

import ltr
from ltr.qrels.store import JudgmentStore

expect = pytest.importorskip("playwright.sync_api").expect

BOTH = pytest.mark.parametrize("screen", ["desktop", "phone"])
MARKUP = '<img src=x onerror="document.title=1"><b>Bold</b>'
INK = """canvas => new Set(new Uint32Array(
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size"""


def fits(page):
    width = page.viewport_size["width"]
    return page.evaluate("document.documentElement.scrollWidth") <= width


def asked(page, action):
    """The question that an action sends, and its suggestions once they are on the page."""
    expect(page.locator("#summary")).not_to_be_empty()
    with page.expect_response("**/api/suggestions") as caught:
        action()
    suggestions = caught.value.json()["suggestions"]
    expect(page.locator(".result h3")).to_have_text([s["name"] for s in suggestions])
    return caught.value.request.post_data_json, suggestions


def set_up(page, like="Pizza"):
    page.get_by_label("Things you like").fill(like)
    page.get_by_label("Local time").fill("2024-06-05T19:00")
    page.get_by_label("Have visited").check()
    page.get_by_role("button", name="Start judging").click()
    expect(page.locator("#count")).to_contain_text("Venue 1 of")


@BOTH
def test_suggest(api, visit, city, screen):
    page = visit(api.url, screen)
    asked(page, lambda: page.get_by_label("Local time").fill("2024-06-05T19:00"))
    page.get_by_label("Things you like").fill("Pizza, Opera")
    asked(page, lambda: page.keyboard.press("Enter"))
    rating = page.get_by_role("radio", name="Strongly interested").first
    question, suggestions = asked(page, rating.click)
    assert (question["likes"], [*question["ratings"].values()]) == (["Pizza", "Opera"], [4])
    assert (question["time"], len(suggestions)) == ("2024-06-05T19:00", 10)
    best = page.locator(".result").first
    expect(best.locator(".reasons li")).to_have_text(suggestions[0]["reasons"])
    expect(best.locator(".forecast rect")).to_have_count(24)
    expect(page.locator(".credit")).to_contain_text("The data is generated")
    page.locator(".pin").first.click()
    expect(page.locator(".result.chosen .rank")).to_have_text("10")
    expect(page.locator(".result.chosen")).to_be_in_viewport()
    assert page.locator("canvas").evaluate(INK) > 20
    assert fits(page)

    venue = city.venues.drop_duplicates("name", keep=False).iloc[0]
    page.get_by_label("Near a venue").fill(venue["name"].upper())
    question, _ = asked(page, lambda: page.keyboard.press("Enter"))
    assert (question["lat"], question["lon"]) == pytest.approx((venue.lat, venue.lon), abs=1e-5)
    assert asked(page, rating.click)[0]["ratings"] == {}
    page.get_by_label("Latitude, longitude").fill("0.5 -1")
    assert asked(page, lambda: page.keyboard.press("Tab"))[0]["lon"] == -1
    expect(page.locator("#summary")).to_contain_text("No open venue")
    page.reload()
    expect(page.get_by_role("list", name="Your likes")).to_contain_text("Opera")


def test_the_map_pans_zooms_and_picks_true_to_its_scale(api, visit):
    page = visit(api.url)
    canvas, you, scale = (page.locator(name) for name in ("canvas", ".you", ".scale"))
    start, _ = asked(page, canvas.click)

    def settled():
        page.evaluate(
            "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )
        number, unit = scale.text_content().split()
        km = float(number) / (1000 if unit == "m" else 1) / scale.bounding_box()["width"]
        box = you.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, km

    x, y, km = settled()
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 30, y + 20, steps=2)
    page.mouse.up()
    assert settled()[:2] == pytest.approx((x + 30, y + 20), abs=1)
    page.keyboard.press("+")
    assert settled()[2] == pytest.approx(km / 2, 0.02)
    page.get_by_role("button", name="Show all pins").click()
    assert settled() == pytest.approx((x, y, km), 0.01)

    top = canvas.bounding_box()["y"] + 10
    north, _ = asked(page, lambda: page.mouse.click(x, top))
    assert (north["lat"] - start["lat"]) * 111.2 == pytest.approx((y - top) * km, 0.03)
    middle, _ = asked(page, lambda: page.keyboard.press("Enter"))
    assert middle["lat"] != north["lat"]


@BOTH
def test_judge(start, visit, city, store, screen, tmp_path):
    page = visit(f"{start(city, ['full', 'distance'], pool_depth=4).url}/judge", screen)
    set_up(page)
    count, name = page.locator("#count"), page.locator("#venue h1")
    size, first = int(count.text_content().split()[-1]), name.text_content()

    def grade(value):
        button = page.locator("#grades button").nth(value)
        expect(button).to_be_in_viewport(ratio=1)
        button.tap() if screen == "phone" else page.keyboard.press(str(value + 1))

    grade(0)
    expect(count).to_contain_text("Venue 2 of")
    page.get_by_role("button", name="Undo").tap() if screen == "phone" else page.keyboard.press("u")
    expect(name).to_have_text(first)
    for at in range(size):
        expect(count).to_have_text(f"Venue {at + 1} of {size}")
        if at == 2:
            page.reload()
            expect(page.locator(".pin")).to_be_in_viewport()
            assert fits(page)
        grade((at + 2) % 3)
    expect(page.get_by_role("heading", name="Thank you")).to_be_focused()
    page.get_by_label("Any comments?").press_sequentially("u 123")
    page.get_by_role("button", name="Save comment").click()
    expect(page.locator("#commented")).to_have_text("Saved")
    (pool,) = JudgmentStore(store).everything()[1]
    assert [j.grade for j in pool.judgments] == [(at + 2) % 3 for at in range(size)]
    assert (pool.comment, pool.context["knowledge"]) == ("u 123", "visited")

    page.get_by_text("The study so far").click()
    expect(page.get_by_role("row", name="knowledge visited 1 1")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the dataset").click()
    assert "demo-study/qrels.txt" in zipfile.ZipFile(download.value.path()).namelist()
    assert fits(page)


def test_a_lost_connection_a_held_key_and_a_link_to_carry_on(start, visit, store):
    page = visit(f"{start().url}/judge")
    set_up(page)
    page.route("**/judgments/*", lambda route: route.abort(), times=1)
    page.keyboard.press("3")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(page.locator("#saved")).to_have_text("Not saved yet")
    page.keyboard.down("2")
    expect(page.locator("#count")).to_contain_text("Venue 2 of")
    page.keyboard.down("2")
    other = visit(page.locator("#resume").input_value())
    expect(other.locator("#venue h1")).to_have_text(page.locator("#venue h1").text_content())
    assert "key" not in other.url
    assert [*JudgmentStore(store).pool("judge-001").grades.values()] == [1]


def test_a_venues_words_stay_text_and_a_city_needs_no_coordinates(start, visit):
    words = {"name": MARKUP, "categories": "<b>x</b>", "description": MARKUP + "W" * 200}
    rows = [{"venue_id": f'v"{n}', **words, "url": "javascript:alert(1)"} for n in range(3)]
    server = start(ltr.make_dataset(MARKUP, venues=rows))
    page = visit(server.url, "phone")
    page.get_by_label("Things you like").fill(MARKUP)
    asked(page, lambda: page.keyboard.press("Enter"))
    page.get_by_label("Rate a venue that you know").fill("bold")
    expect(page.get_by_role("option").first).to_contain_text(MARKUP)
    expect(page.locator("main img, main b, main a, canvas")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(page.get_by_role("radio").and_(page.locator(":focus"))).to_have_count(1)
    assert fits(page)
    page.get_by_role("link", name="Judge").click()
    set_up(page)
    expect(page.locator("#venue h1")).to_have_text(MARKUP)
    expect(page.locator("#venue :is(img, b, a), header p img")).to_have_count(0)
    assert fits(page)


def test_a_token_is_asked_for_or_taken_from_the_link_and_tiles_load(start, host, visit):
    token, square = "a+token/for=this-test", '<svg xmlns="http://www.w3.org/2000/svg"/>'
    tiles = host(Response(square, media_type="image/svg+xml")).url
    server = start(token=token, tiles=tiles + "/{z}/{x}/{y}.svg", tiles_credit="Plain squares")
    page = visit(server.url)
    for given in ("wrong", token):
        page.get_by_label("Token").fill(given)
        page.keyboard.press("Enter")
    expect(page.locator(".credit")).to_contain_text("Plain squares")
    with page.expect_response(f"{tiles}/*/*/*.svg"):
        page.get_by_role("button", name="Zoom in").click()
    linked = visit(f"{server.url}/#token={token}")
    expect(linked.locator(".result")).to_have_count(10)
    assert linked.url == f"{server.url}/"


def test_another_sites_page_can_neither_post_nor_read(start, host, visit, store):
    server = start()
    page = visit(host(HTMLResponse("Another site")).url)
    outcomes = page.evaluate(
        """api => Promise.allSettled([
            fetch(api + "collection"),
            fetch(api + "participants", {method: "POST", body: '{"likes": ["x"]}', mode: "no-cors"})
                .then(reply => reply.json()),
            fetch(api + "participants", {method: "POST", body: '{"likes": ["x"]}',
                headers: {"content-type": "application/json"}}),
        ]).then(all => all.map(one => one.status))""",
        f"{server.url}/api/",
    )
    assert outcomes == ["rejected"] * 3
    assert not store.exists()


def test_the_api_page_lists_the_operations_and_its_examples_work(api, visit):
    page = visit(f"{api.url}/docs", "phone")
    paths = api.get("../openapi.json").json()["paths"]
    expect(page.locator("#operations details")).to_have_count(sum(map(len, paths.values())))
    for path in ("/api/suggestions", "/api/trec-2015"):
        operation = page.locator("details", has_text=path)
        operation.locator("summary").click()
        operation.get_by_role("button", name="Try it").click()
        operation.get_by_role("button", name="Send").click()
        expect(operation.get_by_label("Reply")).to_contain_text('"suggestions": [\n')
    assert fits(page)


def test_boston_with_its_tips_and_check_ins(data, start, visit):
    page = visit(start(data / "places" / "yelp-dataset-2014").url)
    _, suggestions = asked(page, lambda: page.get_by_label("Local time").fill("2026-05-02T19:00"))
    assert sum(bool(venue["description"]) for venue in suggestions) >= 5
    assert sum(suggestions[0]["forecast"][17:22]) > sum(suggestions[0]["forecast"][3:8])
    expect(page.locator(".forecast")).to_have_count(10)
    expect(page.locator(".credit")).to_contain_text("Yelp")
