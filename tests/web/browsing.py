"""Steps that the tests of the pages share. Without Playwright, those tests are skipped."""

import io
import re
import zipfile
from functools import partial

import pytest

expect = pytest.importorskip("playwright.sync_api").expect

EXPORT = "**/study/export?*"
BOTH = pytest.mark.parametrize("screen", ["desktop", "phone"])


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
    return page.evaluate("question"), suggestions


def listed(page):
    """The names in the list, once it has its answer."""
    expect(page.locator("#summary")).not_to_be_empty()
    expect(page.locator("#answer")).not_to_have_attribute("aria-busy", "true")
    return page.locator(".result h3").all_text_contents()


def uncovered(locator):
    """Whether an element is on the screen, with nothing over its middle."""
    return locator.evaluate(
        """node => {
            const { x, y, width, height } = node.getBoundingClientRect();
            return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }"""
    )


def is_chromium(page):
    """In Firefox, Playwright sends no touches and hears of no download."""
    return page.context.browser.browser_type.name == "chromium"


def tap(locator):
    (locator.tap if is_chromium(locator.page) else locator.click)()


def download(page):
    """The names in the archive that the organiser's button gets."""
    waiting = page.expect_download if is_chromium(page) else partial(page.expect_response, EXPORT)
    with waiting(timeout=120_000) as caught:
        page.get_by_role("button", name="Download the dataset").click()
    archive = caught.value.path() if is_chromium(page) else io.BytesIO(caught.value.body())
    return zipfile.ZipFile(archive).namelist()


def write(box, text):
    """Fill a box so that leaving it is a change. In Firefox, that takes a real key."""
    box.fill(text[:-1])
    box.press("End")
    box.press(text[-1])


def finish(page):
    """Grade what is left of a pool as likely."""
    at, size = map(int, re.findall(r"\d+", page.locator("#count").text_content()))
    for position in range(at, size + 1):
        look_at(page, position)
        page.keyboard.press("2")
    expect(page.get_by_role("heading", name="Thank you")).to_be_focused()
    page.clock.fast_forward(1000)


def set_up(page, like="Pizza"):
    page.get_by_label("Things you like").fill(like)
    page.get_by_label("Local time").fill("2024-06-05T19:00")
    page.get_by_label("Have visited").check()
    page.get_by_role("button", name="Start judging").click()
    look_at(page, 1)


def look_at(page, position):
    """Wait for a venue and move the clock on, as a grade without a look is not taken."""
    expect(page.locator("#count")).to_contain_text(f"Venue {position} of")
    page.clock.fast_forward(1000)
