"""docs/tutorial.md from end to end: its commands in order, with a scripted judge in the browser."""

import os
import re
import shlex
from pathlib import Path

import pytest

import ltr
from tests.web.browsing import expect, look_at, write

pytest.importorskip("osmium")

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"
# A like, a place, a time and knowledge of the city, as the tutorial's table has them.
SITTING = re.compile(r"^\| \d \| (.+) \| (.+) \| (.+) \| (.+) \|$", re.MULTILINE)
WANTED = {
    "art": "art|museum|gallery",
    "Sushi": "sushi|restaurant",
    "beer": "pub|bar",
    "Coffee": "caf",
}


def commands():
    blocks = re.findall(r"```(?:sh|console)\n(.*?)```", TUTORIAL.read_text(), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    typed = [line.removeprefix("$ ") for line in lines if re.match(r"(\$ )?ltr (?!data)", line)]
    return [list(map(os.path.expandvars, shlex.split(line)[1:])) for line in typed]


def take_part(page, like, place, time, knowledge):
    """Grade by a rule: a point for a kind of venue that suits the like, and one for being near."""
    page.get_by_label("Things you like").fill(like)
    page.get_by_role("radio", name="Like", exact=True).first.check()
    write(page.get_by_label("Latitude, longitude"), place)
    page.get_by_label("Local time").fill(time.replace(" ", "T"))
    page.get_by_label(knowledge).check()
    wanted = next(kinds for word, kinds in WANTED.items() if word in like)
    with page.expect_response("**/api/requests?*") as begun:
        page.get_by_role("button", name="Start judging").click()
    size = begun.value.json()["size"]
    for at in range(size):
        look_at(page, at + 1)
        card = page.locator("#venue").inner_text()
        suits, near = re.search(wanted, card, re.IGNORECASE), re.search(r"\b[12]?\d0\sm from", card)
        page.keyboard.press(str(1 + bool(suits) + bool(near)))
    expect(page.locator("#thanks")).to_have_text(f"All {size} judgments are saved.")
    page.get_by_text("You are judge").click()
    with page.expect_navigation():
        page.get_by_role("button", name="New participant").click()
    return size


@pytest.mark.skipif(not os.environ.get("LTR_SLOW_EXAMPLES"), reason="run `make examples`")
def test_the_tutorial(data, cli, launch, visit, monkeypatch):
    monkeypatch.setenv("LTR_DATA", str(data))
    sittings = SITTING.findall(TUTORIAL.read_text())
    rounds, judged, printed = [sittings[:3], sittings[3:]], [], {}
    for command, *args in commands():
        if command != "serve" or "--export" in args:
            printed.setdefault(command, []).append(cli(command, *args).out)
            continue
        with launch(*args) as (server, _):
            page = visit(server.url)
            expect(page.locator(".credit")).to_contain_text("© OpenStreetMap contributors")
            expect(page.locator(".result")).to_have_count(10)
            page.get_by_role("link", name="Judge").click()
            judged.append(sum(take_part(page, *sitting) for sitting in rounds.pop(0)))

    assert not rounds
    for folder, count in zip(("helsinki-study", "second-round"), judged, strict=True):
        assert len(ltr.load_dataset(folder).qrels) == count
    assert all(re.search(r"^ +10  \S", table, re.MULTILINE) for table in printed["suggest"])
    assert "Expected to be busier" in printed["suggest"][-1]
    assert "By knowledge" in printed["experiment"][0]
    for table, system in zip(printed["evaluate"], ("ensemble", "blend", "model"), strict=True):
        assert re.search(rf"^{system} +[01]\.\d+ .* 100\.0%$", table, re.MULTILINE)
    # The judge follows a rule that the features can express, so the ranker must have learned it.
    second = ltr.evaluate("second-round/qrels.txt", "second-round/pooled-runs", "nDCG@10")
    assert second.mean("model", "nDCG@10") > second.mean("nearby", "nDCG@10")
