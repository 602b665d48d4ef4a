"""The Judge page when replies are lost, fingers slip, and people share a browser."""

from contextlib import contextmanager

import pytest

import ltr
from ltr.web.userstudy.store import JudgmentStore
from tests.web.browsing import expect, finish, look_at, set_up, tap
from tests.web.conftest import running

TOKEN, NEW_TOKEN = "a-token-for-this-test", "the-token-after-a-restart"
HIDE = """() => {
    Object.defineProperty(document, "hidden", { value: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


class Wire:
    """An application behind a proxy that can lose a participant's calls, or only their replies."""

    def __init__(self, app):
        self.app, self.loses = app, None

    async def __call__(self, scope, receive, send):
        async def drop(message):
            pass

        loses = scope["path"].startswith("/api/requests") and self.loses
        if loses != "calls":
            await self.app(scope, receive, drop if loses else send)
        if loses:
            await send({"type": "http.response.start", "status": 502})
            await send({"type": "http.response.body"})

    @contextmanager
    def losing(self, what, page):
        """The page must say so by the block's end, and stop saying so unprompted."""
        self.loses = what
        yield
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
        self.loses = None
        page.clock.fast_forward(2000)
        expect(page.get_by_role("alert")).to_be_hidden()


@pytest.fixture(scope="module")
def study(city, tmp_path_factory):
    """One server, whose pools have three venues."""
    path = tmp_path_factory.mktemp("mishaps") / "study.sqlite"
    wire = Wire(ltr.create_app(city, ["distance"], store=path, pool_depth=3))
    with running(wire) as server:
        server.wire, server.store = wire, JudgmentStore(path)
        yield server


@pytest.fixture
def judging(study, visit, evening):
    """A new participant's page at their first venue, and a way to read their pool."""

    def open_page(screen="desktop"):
        progress = study.begin(evening | {"knowledge": "visited"}, likes=["Pizza"])
        page = visit(f"{study.url}/judge#key={study.headers['X-Participant']}", screen)
        look_at(page, 1)
        return page, lambda: study.store.pool(progress["query_id"].removesuffix("-1"))

    study.wire.loses = None
    return open_page


def grades(pool):
    return [judgment.grade for judgment in pool.judgments]


def test_grades_and_undo_outlast_a_lost_connection(study, judging):
    page, pool = judging()
    alert, saved = page.get_by_role("alert"), page.locator("#saved")
    with study.wire.losing("replies", page):
        page.keyboard.press("3")
        expect(alert).to_be_visible()
        expect(saved).to_have_text("Not saved yet")
        assert grades(pool()) == [2, None, None]
        page.keyboard.press("3")
    look_at(page, 2)
    expect(saved).to_contain_text(", highly likely")

    with study.wire.losing("replies", page):
        page.keyboard.press("3")
        expect(alert).to_be_visible()
        page.keyboard.press("1")  # the later press is what they mean
    look_at(page, 3)
    assert grades(pool()) == [2, 0, None]

    with study.wire.losing("replies", page):
        page.keyboard.press("u")
    look_at(page, 2)
    page.route("**/judgments/*", lambda route: route.abort())
    page.keyboard.press("2")
    expect(alert).to_contain_text("does not answer")
    page.unroute("**/judgments/*")
    look_at(page, 3)
    expect(alert).to_be_hidden()
    assert grades(pool()) == [2, 1, None]


def test_a_comment_is_tried_again_and_kept_once(study, judging):
    page, pool = judging()
    finish(page)
    box, status = page.get_by_label("Any comments?"), page.locator("#commented")
    with study.wire.losing("calls", page):
        box.fill("Fine")
        page.clock.fast_forward(1000)
    expect(status).to_have_text("Saved")
    assert pool().comment == "Fine"

    with study.wire.losing("replies", page):
        box.fill("Too far")
        page.clock.fast_forward(1000)
        expect(page.get_by_role("alert")).to_be_visible()
        box.fill("Too loud")
        with page.expect_response("**/comment"):
            page.evaluate(HIDE)
    expect(status).to_have_text("Saved")
    assert (pool().comment, box.input_value()) == ("Too loud", "Too loud")


def test_a_double_press_or_a_held_key_counts_once_and_quick_clicks_all_count(judging):
    page, pool = judging("phone")
    count, undo = page.locator("#count"), page.get_by_role("button", name="Undo")
    page.clock.pause_at("2024-06-06T00:00:00Z")
    page.keyboard.press("3")
    expect(count).to_contain_text("Venue 2 of")
    page.keyboard.down("3")
    look_at(page, 2)
    page.keyboard.down("3")
    # To the browser, clicks on one spot within half a second are one multiple click.
    page.locator("#grades button").first.dispatch_event("click", {"detail": 2})
    look_at(page, 3)
    assert grades(pool()) == [2, 0, None]

    tap(undo)
    expect(count).to_contain_text("Venue 2 of")
    tap(undo)
    finish(page)
    assert grades(pool()) == [2, 1, 1]
    tap(undo)
    expect(count).to_be_visible()
    tap(page.locator("#grades button").first)  # where the last page's Undo was
    look_at(page, 3)
    tap(undo)
    look_at(page, 2)
    assert grades(pool()) == [2, None, None]


def test_two_people_in_one_browser_can_each_reach_their_pool(study, judging):
    first, pool = judging()
    earlier, address = pool().user_id, first.url
    assert "key" not in address
    second = first.context.new_page()
    second.goto(address)
    second.on("dialog", lambda dialog: dialog.accept())
    second.get_by_text(f"You are {earlier}").click()
    second.get_by_role("button", name="New participant").click()
    set_up(second, "Opera")
    later = second.locator("#user").text_content()
    second.close()
    first.reload()
    expect(first.locator("#others")).to_contain_text(f"Judging as {earlier} (Pizza)")

    first.evaluate("sessionStorage.clear()")  # which makes it a new tab
    first.reload()
    expect(first.locator("#user")).to_have_text(later)
    first.get_by_role("button", name=f"{earlier} (Pizza)").click()
    expect(first.locator("#user")).to_have_text(earlier)
    expect(first.get_by_role("button", name=f"{later} (Opera)")).to_be_visible()


def test_a_new_token_reaches_ones_own_link_and_the_want_of_a_download_is_explained(
    host, visit, city, store
):
    apps = [
        ltr.create_app(city, ["distance"], store=store, token=token) for token in (TOKEN, NEW_TOKEN)
    ]
    wire = Wire(apps[0])
    page = visit(f"{host(wire).url}/judge#token={TOKEN}")
    set_up(page)
    link = page.locator("#resume").input_value()
    wire.app = apps[1]
    page.keyboard.press("3")
    page.get_by_label("Token").fill(NEW_TOKEN)
    page.keyboard.press("Enter")
    look_at(page, 2)
    assert page.locator("#resume").input_value() == link.replace(TOKEN, NEW_TOKEN) != link

    page.get_by_text("The study so far").click()
    expect(page.get_by_text("started without LTR_ORGANISER_TOKEN")).to_be_visible()
    with page.expect_event("load"):
        page.evaluate("location.hash = 'organiser=a-secret-of-my-own'")
    expect(page.get_by_role("alert")).to_contain_text("restart it with LTR_ORGANISER_TOKEN")
