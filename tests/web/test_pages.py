"""The Suggest and API pages, and what all pages share, in a headless browser."""

import re

import pytest
from starlette.responses import HTMLResponse, Response

import ltr
from tests.data.sources.test_osm_map import write_extract
from tests.web.browsing import BOTH, asked, expect, fits, listed, set_up, uncovered, write

MARKUP = '<img src=x onerror="document.title=1"><b>Bold</b>'
PAINT = """(canvas, name) => {
    const hex = getComputedStyle(canvas).getPropertyValue(name).trim();
    const colour = parseInt("ff" + hex.match(/\\w\\w/g).reverse().join(""), 16);
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return new Uint32Array(data.buffer).filter(pixel => pixel === colour).length;
}"""


@BOTH
def test_suggest(api, visit, city, screen):
    page = visit(api.url, screen)
    asked(page, lambda: page.get_by_label("Local time").fill("2024-06-05T19:00"))
    page.get_by_label("Things you like").fill("Pizza, Opera")
    asked(page, lambda: page.keyboard.press("Enter"))
    rating = page.get_by_role("radio", name="Love it").first
    question, suggestions = asked(page, rating.click)
    assert (question["likes"], [*question["ratings"].values()]) == (["Pizza", "Opera"], [4])
    assert (question["time"], len(suggestions)) == ("2024-06-05T19:00", 10)
    best = page.locator(".result").first
    expect(best.locator(".reasons li")).to_have_text(suggestions[0]["reasons"])
    expect(best.locator(".forecast rect")).to_have_count(24)
    expect(page.locator(".credit")).to_contain_text("The data is generated")
    page.locator(".pin").last.click()
    expect(page.locator(".result.chosen .rank")).to_have_text("10")
    expect(page.locator(".result.chosen")).to_be_in_viewport()
    expect(page.locator("#map canvas")).to_have_count(1)
    assert not re.search(r"P\(|ranked by|\d k?m away", page.locator("main").text_content())
    assert fits(page)

    venue = city.venues.drop_duplicates("name", keep=False).iloc[0]
    page.get_by_label("Near a venue").fill(venue["name"].upper())
    question, _ = asked(page, lambda: page.keyboard.press("Enter"))
    assert (question["lat"], question["lon"]) == pytest.approx((venue.lat, venue.lon), abs=1e-5)
    assert asked(page, rating.click)[0]["ratings"] == {}
    write(page.get_by_label("Latitude, longitude"), "0.5 -1")
    assert asked(page, lambda: page.keyboard.press("Tab"))[0]["lon"] == -1
    expect(page.locator("#summary")).to_contain_text("No open venue")
    page.reload()
    expect(page.get_by_role("list", name="Your likes")).to_contain_text("Opera")


def test_a_click_on_the_map_chooses_the_place_true_to_its_scale(api, visit):
    page = visit(api.url)
    start, _ = asked(page, page.get_by_role("button", name="Random place").click)
    scale, you = page.locator(".leaflet-control-scale-line"), page.locator(".you").bounding_box()
    number, unit = scale.text_content().split()
    km = float(number) / (1000 if unit == "m" else 1) / scale.bounding_box()["width"]
    area = page.locator("#map").bounding_box()
    x, y, top = area["x"] + area["width"] / 2, you["y"] + you["height"] / 2, area["y"] + 3
    north, _ = asked(page, lambda: page.mouse.click(x, top))
    assert (north["lat"] - start["lat"]) * 111.2 == pytest.approx((y - top) * km, 0.05)
    middle, _ = asked(page, lambda: page.keyboard.press("Enter"))
    assert middle["lat"] != north["lat"]


def test_an_extracts_streets_water_and_parks_are_drawn(start, visit, tmp_path):
    pytest.importorskip("osmium")
    page = visit(start(write_extract(tmp_path)).url)
    listed(page)
    expect(page.locator(".street-name")).to_have_text(["<b>Long</b> Street"])
    page.get_by_role("button", name="Zoom out").click()
    expect(page.locator(".street-name")).to_have_count(0)  # it would now cover the café's pin
    for kind in ("--water", "--park", "--road"):
        assert page.locator(".leaflet-streets-pane canvas").evaluate(PAINT, kind) > 100
    expect(page.locator(".credit")).to_contain_text("© OpenStreetMap contributors")


def test_a_link_holds_the_question_and_back_undoes_a_change(api, visit):
    page = visit(f"{api.url}/#at=nowhere&rate=unknown:4&system=none&time=2024-06-05T19:00")
    first = listed(page)
    asked(page, page.get_by_role("button", name="Random place").click)
    asked(page, page.get_by_role("radio", name="Hate it").first.click)
    page.get_by_text("More options").click()
    page.get_by_label("Things you like").fill("Pizza & pasta + wine, sushi, Sushi")
    page.get_by_label("Things to avoid").fill("Seafood")
    page.get_by_label("Kinds of place").fill("restaurant")
    page.get_by_label("What are you looking for?").fill("a #1 dinner")
    question, _ = asked(page, page.get_by_role("button", name="Suggest", exact=True).click)
    assert (question["likes"], question["dislikes"]) == (
        ["Pizza & pasta + wine", "sushi"],
        ["Seafood"],
    )
    assert (question["query"], question["categories"]) == ("a #1 dinner", ["restaurant"])
    assert [*question["ratings"].values()] == [0]

    friend = visit(page.url)
    assert listed(friend) == listed(page) != first
    expect(friend.get_by_role("radio", name="Hate it", checked=True)).to_have_count(1)
    assert asked(friend, friend.get_by_role("button", name="Show ten more").click)[
        0
    ] == question | {"count": 20}
    for _ in range(3):
        before, _ = asked(page, page.go_back)
    assert (before["likes"], before["ratings"], listed(page)) == ([], {}, first)


def test_search_knows_other_names_tells_branches_apart_and_reopens(start, visit):
    branches = [("1 Far Road", 60.02), ("2 Near Road", 60.001)]
    rows = [{"name": "Fish", "address": address, "lat": lat} for address, lat in branches]
    rows += [{"name": "Tuomiokirkko", "other_names": "Cathedral|Domkyrka", "lat": 60.0}]
    rows[-1]["english_name"] = "Cathedral"
    venues = [row | {"venue_id": f"v{n}", "lon": 25.0} for n, row in enumerate(rows)]
    page = visit(f"{start(ltr.make_dataset('town', venues=venues)).url}/#at=60,25")
    listed(page)
    box, options = (
        page.get_by_label("Near a venue"),
        page.get_by_role("listbox").get_by_role("option"),
    )
    box.fill("fish")
    found = [re.compile(r"2 Near Road · 110\sm away"), re.compile(r"1 Far Road · 2\.2\skm away")]
    expect(options).to_have_text(found)
    box.blur()
    expect(options).to_have_count(0)
    box.click()
    expect(options).to_have_count(2)
    for _ in range(2):
        box.fill("domkyrka")
        expect(options).to_have_text([re.compile("Tuomiokirkko.*Domkyrka")])
        options.click()
    expect(page.locator(".result", has_text="Cathedral")).to_contain_text("Hours unknown")


def test_ratings_and_the_year_by_keyboard(api, visit):
    page = visit(api.url)
    page.get_by_role("radio", name="Neutral").first.focus()
    for key, ratings in [("Space", [2]), ("Space", []), ("ArrowRight", [3]), ("Delete", [])]:
        question, _ = asked(page, lambda key=key: page.keyboard.press(key))
        assert [*question["ratings"].values()] == ratings
    page.get_by_label("Local time").focus()
    for key in ("Tab", "Tab", "2", "0", "2"):
        page.keyboard.press(key)
        page.clock.fast_forward(500)
        assert len(listed(page)) == 10
    assert asked(page, lambda: page.keyboard.press("5"))[0]["time"].startswith("2025-06-05")


@BOTH
def test_a_change_shows_the_top_of_the_list_and_a_turn_keeps_the_pins(api, visit, screen):
    page = visit(api.url, screen)
    listed(page)
    page.locator(".result").last.scroll_into_view_if_needed()
    asked(page, lambda: page.locator("#map").click(position={"x": 6, "y": 60}))
    assert uncovered(page.locator(".result h3").first)
    size = page.viewport_size
    page.set_viewport_size({"width": size["height"], "height": size["width"]})
    page.wait_for_function(
        """() => {
            const map = document.querySelector("#map").getBoundingClientRect();
            const pins = [...document.querySelectorAll(".pin")].map(p => p.getBoundingClientRect());
            return pins.length === 10 && pins.every(({ x, y }) =>
                x + 14 > map.left && x + 14 < map.right && y + 14 > map.top && y + 14 < map.bottom);
        }"""
    )


def test_a_refused_question_leaves_no_old_answer_and_a_reload_keeps_the_options(api, visit):
    page = visit(api.url)
    page.get_by_text("More options").click()
    asked(page, lambda: page.locator("[name=system]").select_option("popularity"))
    page.reload()
    listed(page)
    expect(page.locator("[name=system]")).to_have_value("popularity")
    page.get_by_text("More options").click()
    write(page.get_by_label("As a person"), "nobody")
    page.keyboard.press("Tab")
    expect(page.get_by_role("alert")).to_contain_text("no person 'nobody'")
    expect(page.locator(".result, .pin")).to_have_count(0)


def test_a_forecast_is_told_as_a_share_of_its_peak_however_small(api, visit):
    captions = visit(api.url).evaluate(
        """async () => {
            const { forecastChart } = await import("./static/forecast.js");
            const days = [[0.001, 0.004], [900, 300], [0, 0]];
            return days.map(day => forecastChart(day, 0).lastChild.textContent);
        }"""
    )
    assert captions == [
        "Forecast for 00:00: 25% of the 01:00 peak",
        "Forecast for 00:00: the day's peak",
        "No visits are forecast for this day.",
    ]


def test_a_venues_words_stay_text_and_a_city_needs_no_coordinates(start, visit):
    words = {"name": MARKUP, "categories": "<b>x</b>", "description": MARKUP + "W" * 200}
    rows = [{"venue_id": f'v"{n}', **words, "url": "javascript:alert(1)"} for n in range(3)]
    server = start(ltr.make_dataset(MARKUP, venues=rows))
    page = visit(server.url, "phone")
    page.get_by_label("Things you like").fill(MARKUP)
    asked(page, lambda: page.keyboard.press("Enter"))
    page.get_by_label("Rate a venue that you know").fill("bold")
    expect(page.get_by_role("option").first).to_contain_text(MARKUP)
    expect(page.locator("main img, main b, main a, #map canvas")).to_have_count(0)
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
    server = start(token=token, tiles=tiles + "/{z}/{x}/{y}.svg", tiles_credit="<b>Squares</b>")
    page = visit(server.url)
    for given in ("wrong", token):
        page.get_by_label("Token").fill(given)
        page.keyboard.press("Enter")
    expect(page.locator(".credit")).to_contain_text("<b>Squares</b>")
    expect(page.locator(".leaflet-tile-loaded").first).to_have_attribute("src", re.compile(tiles))
    expect(page.get_by_label("As a person")).to_have_count(0)
    linked = visit(f"{server.url}/#token={token}&like=Opera")
    expect(linked.locator(".result")).to_have_count(10)
    assert ("token" in linked.url, "like=Opera" in linked.url) == (False, True)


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


def test_the_api_page_lists_the_operations_and_calls_them(api, visit):
    page = visit(f"{api.url}/docs")
    paths = api.get("../openapi.json").json()["paths"]
    expect(page.locator(".opblock")).to_have_count(sum(map(len, paths.values())))
    page.get_by_text("/api/suggestions").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"rank": 3')


def test_boston_with_its_tips_and_check_ins(data, start, visit):
    page = visit(start(data / "places" / "yelp-dataset-2014").url)
    _, suggestions = asked(page, lambda: page.get_by_label("Local time").fill("2026-05-02T19:00"))
    assert sum(bool(venue["reviews"]) for venue in suggestions) >= 5
    for card in page.locator(".result").all_inner_texts():  # the chart and any reason
        assert len(set(re.findall(r"(?:Forecast for|busier.* at) (\d\d):00", card))) == 1
    assert sum(suggestions[0]["forecast"][17:22]) > sum(suggestions[0]["forecast"][3:8])
    expect(page.locator(".forecast", has_text="peak", has_not_text="visitors")).to_have_count(10)
    expect(page.locator(".credit")).to_contain_text("Yelp")


def test_chips_show_the_reading_and_mend_it(api, visit):
    page = visit(api.url)
    listed(page)
    write(page.get_by_label("What are you looking for?"), "sushi, no pizza, with wifi")
    asked(page, lambda: page.keyboard.press("Tab"))
    chips = page.get_by_role("list", name="What was understood").locator("li > span")
    expect(chips).to_have_text(["sushi", "no pizza", "needs wifi"])
    question, _ = asked(page, page.get_by_role("button", name="Ask for pizza").click)
    assert (question["intent"]["wanted"], question["intent"]["excluded"]) == (
        ["sushi", "pizza"],
        [],
    )
    asked(page, page.get_by_role("button", name="Remove sushi").click)
    page.reload()
    expect(chips).to_have_text(["pizza", "needs wifi"])
    write(page.get_by_label("What are you looking for?"), "no sushi")
    assert asked(page, lambda: page.keyboard.press("Tab"))[0]["intent"] is None
    page.get_by_role("button", name="Show ten more").click()
    expect(page.locator(".result h3 button").nth(10)).to_be_focused()
