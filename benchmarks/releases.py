"""The waits that users know best, beside an earlier release. That is no peer, only a yardstick.

Each release is taken from this clone's history, and runs on the same libraries.
"""

import compileall
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from benchmarks.harness import Case, Command, data_dir, program

COMMITS = {"0.1.0": "a97d219", "0.2.0": "961a2e5"}


def in_release(version: str, work: Path, *args: object) -> dict[str, Command]:
    """An `ltr` command as that release runs it."""
    if not (folder := work / version).exists():
        git = ["git", "archive", f"--prefix={version}/", COMMITS[version], "ltr"]
        archive = subprocess.check_output(git, cwd=Path(__file__).parents[1])
        subprocess.run(["tar", "-x", "-C", work], input=archive, check=True)
        compileall.compile_dir(folder, quiet=1)
    start = [sys.executable, "-c", "from ltr.cli import run; run()"]
    command = ["env", f"PYTHONPATH={folder}", *start, *args, "--out", f"runs-{version}"]
    return {f"ltr {version}": [*map(str, command)]}


def cases(work: Path, large: bool) -> Iterable[Case]:
    if not large:
        demo = ["experiment", "demo", "--studies"]
        yield Case("make demo", "command", program("ltr", *demo), in_release("0.1.0", work, *demo))
    if not large and data_dir():
        first, title = ["experiment", "trec-cs-2015"], "The first experiment on TREC 2015"
        yield Case(title, "command", program("ltr", *first), in_release("0.2.0", work, *first))
