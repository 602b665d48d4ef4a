"""A whole experiment on generated check-ins of Gowalla's size, and on a tenth of them."""

from collections.abc import Iterable
from pathlib import Path

from benchmarks.generated_checkins import GOWALLA, write_world
from benchmarks.harness import Case, program
from benchmarks.releases import in_release


def cases(work: Path, large: bool) -> Iterable[Case]:
    sizes = {name: count if large else count // 10 for name, count in GOWALLA.items()}
    folder = write_world(work / "world", **sizes)
    title = "Last check-in: {checkins:,} check-ins, {people:,} people, {venues:,} venues"
    job = ["experiment", folder, "--protocol", "last-checkin"]
    released = in_release("0.2.0", work, *job)
    yield Case(title.format(**sizes), "command", program("ltr", *job), released)
