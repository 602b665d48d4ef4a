"""Fit a table's columns to a printed line: long texts wrap, and the rest goes into further blocks.

Widths are estimates in ems of Computer Modern, which is wider than ACM's Libertine.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import takewhile

GAP, MARK = 0.8, 0.4
"""In ems: between columns, and for each mark after a number."""
_NARROWEST_TEXT = 7
_EMS = {" ": 0.34} | dict.fromkeys("iljft.,:;'!|[]()-r", 0.36) | dict.fromkeys("mw%+@&−", 0.82)


@lru_cache(1 << 14)
def ems(text: str) -> float:
    """The width of a text."""
    return sum(_EMS.get(c, 0.8 if c.isupper() or not c.isascii() else 0.52) for c in text)


@dataclass(frozen=True)
class TypesetColumn:
    """A header and its cells, as `plain` text and `typeset`."""

    name: str
    plain: Sequence[str]
    typeset: Sequence[str]
    numeric: bool
    marks: int
    """How many marks hang after a number, at most."""
    heading: str = ""
    """What stands over it and its neighbours, such as their dataset."""
    wrap: float | None = None
    breaks: str = r"\s"
    """A pattern for where a line may end."""

    @property
    def width(self) -> float:
        return (self.wrap or max(map(ems, self.plain))) + GAP + MARK * self.marks

    def wrapped(self, room: float) -> "TypesetColumn":
        """Texts wrap at this width, and a header at that of its numbers, but never in a word."""
        words = re.split(self.breaks, self.plain[0] if self.numeric else " ".join(self.plain))
        least = [1.05 * ems(word) + 0.1 for word in words]
        room = max(*least, *(map(ems, self.plain[1:]) if self.numeric else [room]))
        return replace(self, wrap=room) if room < max(map(ems, self.plain)) else self

    def lines(self, row: int) -> int:
        """How many lines a cell takes. Row 0 is the header."""
        if not self.wrap:
            return 1
        count, used = 1, 0.0
        for word in re.split(self.breaks, self.plain[row]):
            if used and used + ems(word) > self.wrap:
                count, used = count + 1, 0
            used += ems(word + " ")
        return count


def width(columns: Sequence[TypesetColumn]) -> float:
    """Of these columns side by side."""
    return sum(column.width for column in columns) - GAP


def blocks_of(columns: Sequence[TypesetColumn], room: float) -> list[list[TypesetColumn]]:
    """One block if wrapping makes it fit. Else several, each led by the columns that name a row."""
    if width(columns) <= room:
        return [list(columns)]
    for most in range(int(room), _NARROWEST_TEXT, -1):
        if width(wrapped := [column.wrapped(most) for column in columns]) <= room:
            return [wrapped]
    count = _naming_columns(columns)
    names = [c.wrapped(max(room * 0.4 / count, _NARROWEST_TEXT)) for c in columns[:count]]
    blocks = [list(names)]
    rest = [column.wrapped((room - width(names)) / 2) for column in columns[count:]]
    for column, after in zip(rest, [*rest[1:], None], strict=False):
        # A mean stays with its interval, and a heading's columns begin a block if they must.
        kept = [column, after] if after and after.plain[0] == f"{column.plain[0]} 95%" else [column]
        if column.heading and column.heading != blocks[-1][-1].heading:
            kept = [other for other in rest if other.heading == column.heading]
        if len(blocks[-1]) > count and width([*blocks[-1], *kept]) > room:
            blocks.append(list(names))
        blocks[-1].append(column)
    return blocks


def even_blocks(columns: Sequence[TypesetColumn], room: float) -> list[list[TypesetColumn]]:
    """As many blocks as `blocks_of` gives, but with no last column left alone if that can be."""
    blocks = blocks_of(columns, room)
    for share in (0.7, 0.8, 0.9) if blocks[1:] else ():
        if len(narrower := blocks_of(columns, share * room)) == len(blocks):
            return narrower
    return blocks


def _naming_columns(columns: Sequence[TypesetColumn]) -> int:
    """How many of the first columns, up to three, help to tell the rows apart."""

    def distinct(count: int) -> int:
        return len(set(zip(*(column.plain for column in columns[:count]), strict=True)))

    texts = 1 + len(list(takewhile(lambda column: not column.numeric, columns[1:3])))
    return max(range(1, texts + 1), key=distinct)
