"""Tables as LaTeX that fits the line, and anyone's text as LaTeX that prints that text.

tabulate can neither wrap a column nor split a table, and its escapes leave Δ and [ to break TeX.
Widths here are estimates in ems of Computer Modern, which is wider than ACM's Libertine. Long texts
wrap, and columns that still do not fit go into further blocks underneath. TeX itself then shrinks
the whole to the line, if it must.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby, takewhile

ACM_COLUMN_PT = 241
ACM_PAGE_PT = 506
SMALLEST_PT = 7

_NORMAL_PT = 10
_GAP, _MARK = 0.8, 0.4
"""In ems: between columns, and for each mark after a number."""
_NARROWEST_TEXT = 7
_EMS = {" ": 0.34} | dict.fromkeys("iljft.,:;'!|[]()-r", 0.36) | dict.fromkeys("mw%+@&−", 0.82)

_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
# The other capitals look like Latin ones, and have no command.
_MATHS = _GREEK | {capital: _GREEK[capital.lower()].title() for capital in "ΓΔΘΛΞΠΣΥΦΨΩ"}
_MATHS |= {"≤": "leq", "≥": "geq", "≠": "neq", "≈": "approx", "∞": "infty"}
_MATHS |= {"↑": "uparrow", "↓": "downarrow", "→": "rightarrow", "†": "dagger", "‡": "ddagger"}
_ESCAPES = str.maketrans(
    {c: "\\" + c for c in "&%$#_{}"}
    | {c: f"{{{c}}}" for c in "[]*"}  # after a row's end, [ and * would be its options
    | {c: f"$\\{name}$" for c, name in _MATHS.items()}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
    }
)


def escape_latex(text: str) -> str:
    """Other scripts stay as they are, for an engine and a font that have them."""
    # pdfLaTeX knows é only as one character, and macOS spells file names with two.
    escaped = unicodedata.normalize("NFC", text).translate(_ESCAPES)
    return re.sub("-(?=-)", "-{}", escaped)  # -- would become a dash


@lru_cache(1 << 14)
def _ems(text: str) -> float:
    return sum(_EMS.get(c, 0.8 if c.isupper() or not c.isascii() else 0.52) for c in text)


@dataclass(frozen=True)
class TypesetColumn:
    """A header and its cells, as `plain` text and `typeset`."""

    plain: Sequence[str]
    typeset: Sequence[str]
    numeric: bool
    marks: int
    """How many marks hang after a number, at most."""
    heading: str = ""
    """What stands over it and its neighbours, such as their dataset."""
    wrap: float | None = None

    @property
    def width(self) -> float:
        return (self.wrap or max(map(_ems, self.plain))) + _GAP + _MARK * self.marks

    def wrapped(self, ems: float) -> "TypesetColumn":
        """Texts wrap at this width, and a header at that of its numbers, but never in a word."""
        words = re.split(r"\s|(?<=[_/])", self.plain[0] if self.numeric else " ".join(self.plain))
        least = [1.05 * _ems(word) + 0.1 for word in words]
        ems = max(*least, *(map(_ems, self.plain[1:]) if self.numeric else [ems]))
        return replace(self, wrap=ems) if ems < max(map(_ems, self.plain)) else self

    def with_minus_signs(self) -> "TypesetColumn":
        """A hyphen in a number is too short for one."""
        if not self.numeric:
            return self
        plain = [self.plain[0], *(cell.replace("-", "−") for cell in self.plain[1:])]
        typeset = [self.typeset[0], *(cell.replace("-", "$-$") for cell in self.typeset[1:])]
        return replace(self, plain=plain, typeset=typeset)

    def specification(self, gap: float) -> str:
        room = gap + _MARK * self.marks
        return ("r" if self.numeric else "l") + (rf"@{{\hspace{{{room:g}em}}}}" if room else "@{}")

    def cells(self) -> list[str]:
        return [
            self._paragraph(typeset, row) if self.wrap and _ems(plain) > self.wrap else typeset
            for row, (plain, typeset) in enumerate(zip(self.plain, self.typeset, strict=True))
        ]

    def _paragraph(self, text: str, row: int) -> str:
        side = r"\raggedleft" if self.numeric else r"\raggedright"
        text = re.sub(r"\\_|/", r"\g<0>\\allowbreak{}", text)
        return rf"\parbox[{'t' if row else 'b'}]{{{self.wrap:.1f}em}}{{{side}\strut {text}\strut}}"


def table(columns: Sequence[TypesetColumn], legend: str, width_pt: float) -> str:
    """The table, and its legend underneath."""
    if not columns:
        return ""
    blocks = _blocks([c.with_minus_signs() for c in columns], 0.97 * width_pt / SMALLEST_PT)
    text = _tabular(blocks[0])
    if len(blocks) > 1:
        stacked = "\\\\ \\addlinespace[1em]\n".join(map(_tabular, blocks))
        text = f"\\begin{{tabular}}{{@{{}}l@{{}}}}\n{stacked}\\end{{tabular}}\n"
    if max(map(_width, blocks)) > 0.8 * min(width_pt, ACM_COLUMN_PT) / _NORMAL_PT:
        shrink = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
        text = f"% Needs booktabs and graphicx.\n{shrink}{{%\n{text.rstrip()}}}\n"
        if width_pt > ACM_COLUMN_PT < max(map(_width, blocks)) * SMALLEST_PT:
            text = f"% On a page of two columns, put it in a table* environment.\n{text}"
    if legend:
        note = rf"\parbox{{\linewidth}}{{\footnotesize {escape_latex(legend)}}}"
        text += f"\\par\\smallskip\\noindent{note}\n"
    return text


def _width(columns: Sequence[TypesetColumn]) -> float:
    return sum(column.width for column in columns) - _GAP


def _blocks(columns: Sequence[TypesetColumn], room: float) -> list[list[TypesetColumn]]:
    """One block if wrapping makes it fit. Else several, each led by the columns that name a row."""
    if _width(columns) <= room:
        return [list(columns)]
    for ems in range(int(room), _NARROWEST_TEXT, -1):
        if _width(wrapped := [column.wrapped(ems) for column in columns]) <= room:
            return [wrapped]
    count = _naming_columns(columns)
    names = [c.wrapped(max(room * 0.4 / count, _NARROWEST_TEXT)) for c in columns[:count]]
    blocks = [list(names)]
    rest = [column.wrapped((room - _width(names)) / 2) for column in columns[count:]]
    for column, after in zip(rest, [*rest[1:], None], strict=False):
        # A mean stays with its interval, and a heading's columns begin a block if they must.
        kept = [column, after] if after and after.plain[0] == f"{column.plain[0]} 95%" else [column]
        if column.heading and column.heading != blocks[-1][-1].heading:
            kept = [other for other in rest if other.heading == column.heading]
        if len(blocks[-1]) > count and _width([*blocks[-1], *kept]) > room:
            blocks.append(list(names))
        blocks[-1].append(column)
    return blocks


def _naming_columns(columns: Sequence[TypesetColumn]) -> int:
    """How many of the first columns, up to three, help to tell the rows apart."""

    def distinct(count: int) -> int:
        return len(set(zip(*(column.plain for column in columns[:count]), strict=True)))

    texts = 1 + len(list(takewhile(lambda column: not column.numeric, columns[1:3])))
    return max(range(1, texts + 1), key=distinct)


def _tabular(columns: Sequence[TypesetColumn]) -> str:
    cells = zip(*(column.cells() for column in columns), strict=True)
    header, *rows = [" & ".join(row) + r" \\" for row in cells]
    sides = "".join(c.specification(_GAP) for c in columns[:-1]) + columns[-1].specification(0)
    start = rf"\begin{{tabular}}{{@{{}}{sides}}}"
    head = [start, r"\toprule", *_headings(columns), header, r"\midrule"]
    return "\n".join([*head, *rows, r"\bottomrule", r"\end{tabular}"]) + "\n"


def _headings(columns: Sequence[TypesetColumn]) -> list[str]:
    """The row of headings and the rules under them, if there are any."""
    cells, rules, start = [], [], 1
    for heading, same in groupby(column.heading for column in columns):
        count = len([*same])
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{escape_latex(heading)}}}")
        rules += [rf"\cmidrule(r){{{start}-{start + count - 1}}}"] * bool(heading)
        start += count
    return [" & ".join(cells) + r" \\", " ".join(rules)] if rules else []
