"""The Judge page in a headless browser."""

import pytest

import ltr
from ltr.web.userstudy.store import JudgmentStore
from tests.web.browsing import (
    expect,
    finish,
    fits,
    is_chromium,
    look_at,
    set_up,
    tap,
    uncovered,
    write,
)

LOOK = "node => [getComputedStyle(node).background, getComputedStyle(node).borderColor].join()"


@pytest.fixture
def small(start, city):
    """The Judge page of a study whose pools have three venues."""
    return f"{start(city, ['distance'], pool_depth=3).url}/judge"


def pools(store):
    return JudgmentStore(store).everything()[1]


@pytest.mark.parametrize("screen", ["desktop", "phone", "sideways"])
def test_judge(start, visit, city, store, screen):
    page = visit(f"{start(city, ['full', 'distance'], pool_depth=4).url}/judge", screen)
    set_up(page)
    count, name = page.locator("#count"), page.locator("#venue h1")
    size, first = int(count.text_content().split()[-1]), name.text_content()

    def grade(value):
        button = page.locator("#grades button").nth(value)
        expect(button).to_be_in_viewport(ratio=1)
        assert uncovered(button)
        assert uncovered(name)
        tap(button) if screen != "desktop" else page.keyboard.press(str(value + 1))

    grade(0)
    expect(count).to_contain_text("Venue 2 of")
    if screen != "desktop" and is_chromium(page):  # the answer does not stay lit
        assert len({button.evaluate(LOOK) for button in page.locator("#grades button").all()}) == 1
    undo = page.get_by_role("button", name="Undo")
    tap(undo) if screen != "desktop" else page.keyboard.press("u")
    expect(name).to_have_text(first)
    for at in range(size):
        look_at(page, at + 1)
        if at == 2:
            page.reload()
            look_at(page, 3)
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
    expect(page.get_by_role("row", name="visited 1 1")).to_be_visible()
    expect(page.get_by_role("button", name="Download the dataset")).to_be_visible()
    assert page.locator("label.check").bounding_box()["width"] > 140  # no word is broken
    assert fits(page)


def test_what_is_typed_after_the_last_grade_is_a_comment_and_is_kept(small, visit, store):
    page = visit(small)
    set_up(page)
    page.get_by_text("The study so far").click()
    expect(page.locator("#participation")).to_contain_text("Participants: 0")
    finish(page)
    expect(page.locator("#participation")).to_contain_text("Participants: 1")
    page.clock.pause_at("2024-06-06T00:00:00Z")  # so that no timer saves the comment
    page.keyboard.press("Backspace")
    page.keyboard.type("useful 123")
    page.get_by_role("button", name="Judge another place").click()
    page.get_by_role("button", name="Back").click()
    assert [(pool.comment, pool.finished) for pool in pools(store)] == [("useful 123", True)]
    page.keyboard.type("x")
    page.get_by_text("You are judge").click()
    with page.expect_navigation():
        page.get_by_role("button", name="New participant").click()
    assert sorted(pools(store)[0].comment) == sorted("useful 123x")


def test_an_outdated_tab_changes_nothing_and_catches_up(small, visit, store):
    old = visit(small)
    set_up(old)
    new = visit(old.locator("#resume").input_value())
    look_at(new, 1)
    new.keyboard.press("3")
    look_at(new, 2)
    old.keyboard.press("1")
    expect(old.get_by_role("alert")).to_contain_text("another window")
    look_at(old, 2)
    finish(new)
    old.keyboard.press("u")
    expect(old.locator("#thanks")).to_be_visible()

    new.get_by_label("Any comments?").fill("Newer")
    new.get_by_role("button", name="Judge another place").click()
    new.get_by_label("Have visited").check()
    new.get_by_role("button", name="Start judging").click()
    look_at(new, 1)
    old.clock.fast_forward(1000)
    old.get_by_label("Any comments?").fill("Older")
    old.get_by_role("button", name="Undo the last answer").click()
    look_at(old, 1)
    first, second = pools(store)
    assert ([*first.grades.values()], first.comment) == ([2, 1, 1], "Newer\nOlder")
    assert not second.grades


def test_likes_can_be_corrected_after_a_refused_start(small, visit, store):
    page = visit(small)
    page.get_by_label("Things you like").fill("Piza")
    write(page.get_by_label("Latitude, longitude"), "0, 0")
    page.get_by_label("Have visited").check()
    page.get_by_role("button", name="Start judging").click()
    expect(page.get_by_role("alert")).to_contain_text("in reach")
    page.reload()
    page.get_by_role("button", name="Remove Piza").click()
    set_up(page, "Pizza")
    assert [person.likes for person in JudgmentStore(store).everything()[0]] == [["Pizza"]]


def test_reviews_stand_apart_as_quotations(start, visit):
    tips = ["Karaoke!", "<b>Cash</b> only."]
    reviews = [{"venue_id": "v", "text": text} for text in tips]
    town = ltr.make_dataset("town", venues=[{"venue_id": "v", "name": "Bar"}], reviews=reviews)
    set_up(page := visit(f"{start(town).url}/judge"))
    assert sorted(page.locator("#venue blockquote").all_text_contents()) == sorted(tips)


def test_a_missing_profile_is_brought_into_view(api, visit):
    page = visit(f"{api.url}/judge", "phone")
    page.get_by_label("Have visited").check()
    page.get_by_role("button", name="Start judging").click()
    expect(page.get_by_role("alert")).to_contain_text("something that you like")
    expect(page.get_by_label("Things you like")).to_be_in_viewport()


def test_another_place_asks_before_it_drops_a_pool_and_again_for_knowledge(start, visit, store):
    rows = [{"venue_id": city, "name": "Cafe", "city": city} for city in ("Oulu", "Pori")]
    page = visit(f"{start(ltr.make_dataset('towns', venues=rows)).url}/judge")
    set_up(page)
    page.get_by_text("You are judge").click()
    page.get_by_role("button", name="Start at another place").click()
    page.locator("[name=city]").select_option(label="Pori")
    expect(page.get_by_label("Have visited")).not_to_be_checked()
    page.get_by_label("Never been").check()
    warnings = []
    page.on("dialog", lambda dialog: (warnings.append(dialog.message), dialog.dismiss()))
    page.get_by_role("button", name="Start judging").click()
    page.get_by_role("button", name="Back").click()
    look_at(page, 1)
    assert ["not finished" in warning for warning in warnings] == [True]
    assert len(JudgmentStore(store).everything()[1]) == 1
