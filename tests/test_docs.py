"""The manual's examples run, its links lead somewhere, and its reference is current."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("[a-z]*/*.md")])
BLOCK = re.compile(r"(?ms)^```(sh|python)\n(.*?)^```$")
SLOW = {"ablation", "experiments", "extending", "logs", "paper", "report", "submitting", "weights"}


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=name)
def test_examples_run(page, data, tmp_path, monkeypatch):
    if page.stem in SLOW and not os.environ.get("LTR_SLOW_EXAMPLES"):
        pytest.skip("takes long: run `make examples`")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LTR_DATA", str(data))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(code, names)
        else:
            done = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert done.returncode == 0, code + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_papers_table_names_real_code_and_tests():
    table = (ROOT / "docs/papers.md").read_text()
    tests = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    for code, test in re.findall(r"`(ltr/\S+)` \| `(\w+)`", table):
        assert (ROOT / code).exists()
        assert f"def {test}(" in tests


def test_the_reference_is_current():
    made = subprocess.check_output([sys.executable, ROOT / "docs/reference.py"], text=True)
    assert made == (ROOT / "docs/reference.md").read_text(), "run `make reference`"
