"""Tables as LaTeX that fits the line and the page, and anyone's text as LaTeX that prints it.

tabulate can neither wrap a column nor split a table, and its escapes leave Δ and [ to break TeX.
Columns are fitted to the line by their estimated widths, and rows that do not fit a page go on in
another float, since longtable works neither in a float nor in two columns. TeX itself then shrinks
each float's part to the line and the page, if it must.
"""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, compress, groupby
from typing import NamedTuple

from ltr.core.tables.fitting import GAP, MARK, TypesetColumn, blocks_of, ems, width

ACM_COLUMN_PT = 241
ACM_PAGE_PT = 506
SMALLEST_PT = 7

_NORMAL_PT = 10
_BREAKS = r"\s|(?<=[_/])"
_PAGE_LINES, _UNSHRUNK_LINES, _RULE_LINES = 54, 36, 2
"""The lines that a page of `article` holds beside a caption and a legend, at 7 pt and at 10."""
_TO_LINE = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
_TO_PAGE = r"\resizebox*{!}{\ifdim\totalheight>.82\textheight.82\textheight\else\totalheight\fi}"
_SEVERAL_FLOATS = r"""% It goes on in further floats, if it is \input directly within one.
% acmart would lose those that reach the last page, when it balances that page's columns.
\ifcsname @ACM@balancefalse\endcsname\global\csname @ACM@balancefalse\endcsname\fi
"""
# A group of type 4 is the float's own box. Within braces or another environment it cannot be ended.
_NEXT_FLOAT = r"""\par\medskip
\ifcsname @captype\endcsname\ifnum\currentgrouptype=4
  \edef\nextfloat{\noexpand\end{\csname @currenvir\endcsname}%
    \noexpand\begin{\csname @currenvir\endcsname}}\nextfloat
  \centering{\footnotesize\emph{(continued)}\par}\smallskip
\fi\fi\noindent
"""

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


def table(columns: Sequence[TypesetColumn], legend: str, width_pt: float) -> str:
    """The table, and its legend underneath."""
    if not columns:
        return ""
    columns = [replace(_with_minus_signs(column), breaks=_BREAKS) for column in columns]
    blocks = blocks_of(columns, 0.97 * width_pt / SMALLEST_PT)
    widest, pages = max(map(width, blocks)), _pages(blocks)
    is_wide = widest > 0.8 * min(width_pt, ACM_COLUMN_PT) / _NORMAL_PT
    is_tall = any(sum(part.lines for part in page) > _UNSHRUNK_LINES for page in pages)
    text = _NEXT_FLOAT.join(_page(page, is_wide, is_tall) for page in pages)
    if is_wide or is_tall:
        text = f"% Needs booktabs and graphicx.\n{text}"
    if pages[1:]:
        text = _SEVERAL_FLOATS + text
    if width_pt > ACM_COLUMN_PT < widest * SMALLEST_PT:
        text = f"% On a page of two columns, put it in a table* environment.\n{text}"
    if legend:
        note = rf"\parbox{{\linewidth}}{{\footnotesize {escape_latex(legend)}}}"
        text += f"\\par\\smallskip\\noindent{note}\n"
    return text


class _Part(NamedTuple):
    """Some rows of a block, and how many lines they take with the header and the rules."""

    columns: Sequence[TypesetColumn]
    rows: Sequence[int]
    lines: int


def _pages(blocks: Sequence[Sequence[TypesetColumn]]) -> list[list[_Part]]:
    """What each float holds. A block is cut only if it does not fit in one by itself."""
    pages: list[list[_Part]] = [[]]
    for part in (part for block in blocks for part in _parts(block, _rows(block, blocks[0]))):
        if pages[-1] and sum(each.lines for each in pages[-1]) + part.lines > _PAGE_LINES:
            pages.append([])
        pages[-1].append(part)
    return pages


def _rows(block: Sequence[TypesetColumn], first: Sequence[TypesetColumn]) -> list[int]:
    """The first block has every row. A later one leaves out those of which it has only the name."""
    own = [column for column in block if all(column.name != other.name for other in first)]
    rows = range(1, len(block[0].plain))
    return [row for row in rows if block is first or any(column.plain[row] for column in own)]


def _parts(block: Sequence[TypesetColumn], rows: Sequence[int]) -> Iterator[_Part]:
    """These rows of a block in as few parts as fit a page, all of about one height."""
    head, *heights = (max(column.lines(row) for column in block) for row in (0, *rows))
    head += _RULE_LINES + any(column.heading for column in block)
    count = 1
    if rows and head + sum(heights) > _PAGE_LINES:  # the row that straddles a cut must fit too
        count = math.ceil(sum(heights) / max(_PAGE_LINES - head - max(heights) + 1, 1))
    starts = [0, *accumulate(heights)]
    for _, same in groupby(range(len(rows)), lambda at: starts[at] * count // starts[-1]):
        places = list(same)
        yield _Part(block, [rows[at] for at in places], head + sum(heights[at] for at in places))


def _page(parts: Sequence[_Part], is_wide: bool, is_tall: bool) -> str:
    text = "\\\\ \\addlinespace[1em]\n".join(_tabular(part.columns, part.rows) for part in parts)
    if parts[1:]:
        text = f"\\begin{{tabular}}{{@{{}}l@{{}}}}\n{text}\\end{{tabular}}\n"
    for shrink in compress((_TO_LINE, _TO_PAGE), (is_wide, is_tall)):
        text = f"{shrink}{{%\n{text.rstrip()}}}\n"
    return text


def _with_minus_signs(column: TypesetColumn) -> TypesetColumn:
    """A hyphen in a number is too short for one."""
    if not column.numeric:
        return column
    plain = [column.plain[0], *(cell.replace("-", "−") for cell in column.plain[1:])]
    typeset = [column.typeset[0], *(cell.replace("-", "$-$") for cell in column.typeset[1:])]
    return replace(column, plain=plain, typeset=typeset)


def _tabular(columns: Sequence[TypesetColumn], rows: Sequence[int]) -> str:
    header, *body = (" & ".join(_cell(c, row) for c in columns) + r" \\" for row in (0, *rows))
    sides = "".join(_side(c, GAP) for c in columns[:-1]) + _side(columns[-1], 0)
    start = rf"\begin{{tabular}}{{@{{}}{sides}}}"
    head = [start, r"\toprule", *_headings(columns), header, r"\midrule"]
    return "\n".join([*head, *body, r"\bottomrule", r"\end{tabular}"]) + "\n"


def _side(column: TypesetColumn, gap: float) -> str:
    room = gap + MARK * column.marks
    return ("r" if column.numeric else "l") + (rf"@{{\hspace{{{room:g}em}}}}" if room else "@{}")


def _cell(column: TypesetColumn, row: int) -> str:
    if not (column.wrap and ems(column.plain[row]) > column.wrap):
        return column.typeset[row]
    side = r"\raggedleft" if column.numeric else r"\raggedright"
    text = re.sub(r"\\_|/", r"\g<0>\\allowbreak{}", column.typeset[row])
    return rf"\parbox[{'t' if row else 'b'}]{{{column.wrap:.1f}em}}{{{side}\strut {text}\strut}}"


def _headings(columns: Sequence[TypesetColumn]) -> list[str]:
    """The row of headings and the rules under them, if there are any."""
    cells, rules, start = [], [], 1
    for heading, same in groupby(column.heading for column in columns):
        count = len([*same])
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{escape_latex(heading)}}}")
        rules += [rf"\cmidrule(r){{{start}-{start + count - 1}}}"] * bool(heading)
        start += count
    return [" & ".join(cells) + r" \\", " ".join(rules)] if rules else []
