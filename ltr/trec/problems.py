"""What is wrong with a file. Reading stops at the first problem; validation collects them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ltr.core.arrays import Ints
from ltr.core.errors import InputError
from ltr.core.files import StrPath

MAX_LISTED = 100_000


class Problem(NamedTuple):
    """One fault. It has no line if it concerns the whole file, as a missing request does."""

    line: int | None
    message: str


@dataclass
class Problems:
    """The faults of one file. Unless it is `collecting`, the first is raised as an InputError."""

    path: StrPath
    collecting: bool = False
    listed: list[Problem] = field(default_factory=list)
    count: int = 0

    def add(self, line: int | None, message: str) -> None:
        if not self.collecting:
            raise InputError(message, self.path, line)
        self.count += 1
        if len(self.listed) < MAX_LISTED:
            self.listed.append(Problem(line, message))

    def add_rows(
        self, rows: Ints, line_of: Callable[[int], int | None], message: Callable[[int], str]
    ) -> None:
        """Add one problem for each of these rows."""
        room = MAX_LISTED - len(self.listed)
        for row in rows[:room].tolist():
            self.add(line_of(row), message(row))
        self.count += len(rows[room:])


def quoted(value: object) -> str:
    """Someone's text as a message shows it: short, and with control characters spelt out."""
    text = str(value)
    return repr(text if len(text) <= 70 else text[:67] + "...")


def some(ids: Sequence[str]) -> str:
    """How many ids there are, and the first few."""
    return f"{len(ids):,} ({', '.join(map(quoted, ids[:3]))}{', ...' * (len(ids) > 3)})"
