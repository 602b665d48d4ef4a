"""A table of results that shows itself as text, Markdown, HTML, CSV, LaTeX, a frame or a plot."""

import csv
import html
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self

from ltr.core.errors import InputError, choose
from ltr.core.files import StrPath, format_of, write_text
from ltr.core.tables import fitting, latex

if TYPE_CHECKING:
    import pandas as pd

    from ltr.core.drawing import Figure

_NOTEBOOK_ROWS = 60


class Marked(float):
    """A number that a table shows in bold, or with a mark of significance after it."""

    bold: bool
    mark: str

    def __new__(cls, value: float, bold: bool = False, mark: str = "") -> Self:
        number = super().__new__(cls, value)
        number.bold, number.mark = bool(bold), mark
        return number


@dataclass(frozen=True)
class _Markup:
    """How a format escapes text, and the templates of a bold number and of a mark."""

    escape: Callable[[str], str]
    bold: str
    mark: str


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\|<>*`&]|\](?=\()|\b_|_\b", r"\\\g<0>", text)


_TEXT = _Markup(str, "*{}", "{}")
_MARKDOWN = _Markup(_escape_markdown, "**{}**", "{}")
_HTML = _Markup(html.escape, "<b>{}</b>", "<sup>{}</sup>")
_LATEX = _Markup(latex.escape_latex, r"\textbf{{{}}}", r"\rlap{{\textsuperscript{{{}}}}}")


@dataclass(frozen=True, repr=False)
class ResultSheet:
    """Rows of named values. None and NaN are blank; a pair of numbers is an interval."""

    title: str
    rows: Sequence[Mapping[str, Any]]
    notes: Sequence[str] = ()
    formats: Mapping[str, str] = field(default_factory=dict)
    """A format specification for any column whose floats should not have four decimals."""
    legend: str = ""
    """What the `Marked` numbers mean. Unlike the notes, it goes into LaTeX too."""
    headings: Mapping[str, str] = field(default_factory=dict)
    """A heading over neighbouring columns, by column. The columns' names begin with it."""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row))

    @property
    def spans(self) -> list[tuple[str, int]]:
        """Each heading from left to right, with how many columns it covers. It may be empty."""
        headings = (_format(self.headings.get(name), "") for name in self.columns)
        return [(heading, len([*same])) for heading, same in groupby(headings)]

    def is_numeric(self, column: str) -> bool:
        return not any(isinstance(row.get(column), str) for row in self.rows)

    @property
    def frame(self) -> "pd.DataFrame":
        """The rows at full precision, in the columns of `to_csv`."""
        import pandas as pd

        return pd.DataFrame([dict(_spread(row)) for row in self.rows])

    def plot(self, path: StrPath | None = None, *, column: str | None = None) -> "Figure":
        """A figure of one column, by default the first of measurements. `path` saves it too."""
        from ltr.core.tables.plots import column_figure

        return column_figure(self, column).save(path)

    def cells(self, markup: _Markup = _TEXT) -> list[list[str]]:
        """The header and the rows, as people read them. In plain text, * stands for bold."""

        def cell(value: object, column: str) -> str:
            text = markup.escape(_format(value, self.formats.get(column, ".4f")))
            if not (text and isinstance(value, Marked)):
                return text
            mark = value.mark and markup.mark.format(markup.escape(value.mark))
            return (markup.bold.format(text) if value.bold else text) + mark

        columns = self.columns
        under = self.headings if markup is not _MARKDOWN else {}  # which has one row of headers
        names = (
            str(name).removeprefix(f"{under[name]} ") if name in under else name for name in columns
        )
        header = [markup.escape(_format(name, "")) for name in names]
        return [header, *([cell(row.get(name), name) for name in columns] for row in self.rows)]

    def html_cells(self) -> list[list[str]]:
        """`cells` as HTML."""
        return self.cells(_HTML)

    def to_text(self) -> str:
        # Importing tabulate (35 ms) or pandas (180 ms) would slow `ltr evaluate`, which takes about
        # 200 ms, and tabulate takes three times as long over a row for each query.
        columns = []
        for name, (header, *cells) in zip(
            self.columns, zip(*self.cells(), strict=True), strict=True
        ):
            marks = self._mark_lengths(name)
            if room := max(marks):  # so that the digits stay in line
                cells = [cell + " " * (room - n) for cell, n in zip(cells, marks, strict=True)]
            width = max(map(len, [header, *cells]))
            pad = str.rjust if self.is_numeric(name) else str.ljust
            columns.append([pad(cell, width) for cell in [header, "-" * width, *cells]])
        above = self._text_headings(columns) if self.headings else []
        lines = [*above, *("  ".join(row).rstrip() for row in zip(*columns, strict=True))]
        if any(getattr(cell, "bold", False) for row in self.rows for cell in row.values()):
            lines.append("* stands for bold.")
        return "\n".join([self.title, *lines, *self._footnotes]).lstrip("\n") + "\n"

    def _text_headings(self, columns: list[list[str]]) -> list[str]:
        """The headings and their rules. A long one widens the first of its columns."""
        start, headings, rules = 0, [], []
        for heading, count in self.spans:
            width = sum(len(column[0]) + 2 for column in columns[start : start + count]) - 2
            columns[start] = [" " * (len(heading) - width) + cell for cell in columns[start]]
            headings.append(heading.center(width))
            rules.append(("-" if heading else " ") * len(headings[-1]))
            start += count
        return ["  ".join(line).rstrip() for line in (headings, rules)]

    def to_markdown(self) -> str:
        notes = map(_escape_markdown, self._footnotes)
        return "\n\n".join([self._tabulated(_MARKDOWN, "pipe"), *notes]) + "\n"

    def to_html(self) -> str:
        title = f"<p><b>{html.escape(self.title)}</b></p>" if self.title else ""
        notes = (f"<p><small>{html.escape(note)}</small></p>" for note in self._footnotes)
        table = self._tabulated(_HTML, "unsafehtml")
        table = table.replace("<thead>", f"<thead>{self.html_headings()}", 1)
        return "\n".join([title, table, *notes]).lstrip() + "\n"

    def html_headings(self) -> str:
        """The row of headings, if there are any."""
        centred = 'scope="colgroup" style="text-align: center"'
        cells = (
            f'<th colspan="{count}" {centred}>{html.escape(text)}</th>'
            if text
            else f'<td colspan="{count}"></td>'
            for text, count in self.spans
        )
        return f"<tr>{''.join(cells)}</tr>" if self.headings else ""

    def to_csv(self) -> str:
        """Full precision. An interval is two columns, and bold and marks have their own."""
        rows = [dict(_spread(row)) for row in self.rows]
        names = list(dict.fromkeys(name for row in rows for name in row))
        lines: list[Sequence[object]] = [
            names,
            *([row.get(name) for name in names] for row in rows),
        ]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_csv_cell, line) for line in lines)
        return text.getvalue()

    def to_latex(self, width_pt: float | None = None) -> str:
        """For booktabs and graphicx. It fits any line and page, at 7 pt or more in `width_pt`.

        That is one of ACM's columns or, for a table with headings, both.
        """
        usual = latex.ACM_PAGE_PT if self.headings else latex.ACM_COLUMN_PT
        return latex.table(self._typeset(_LATEX), self.legend, width_pt or usual)

    def blocks(self, ems: float) -> list["ResultSheet"]:
        """Its columns in tables that each fit a line, and begin with those that name a row."""
        blocks = fitting.even_blocks(self._typeset(_TEXT), ems)
        return [
            replace(self, rows=[{c.name: row.get(c.name) for c in block} for row in self.rows])
            for block in blocks
        ]

    def _typeset(self, markup: _Markup) -> list[fitting.TypesetColumn]:
        plain, typeset = (zip(*self.cells(each), strict=True) for each in (_TEXT, markup))
        return [
            fitting.TypesetColumn(
                name,
                texts,
                cells,
                self.is_numeric(name),
                max(self._mark_lengths(name)),
                _format(self.headings.get(name), ""),
            )
            for name, texts, cells in zip(self.columns, plain, typeset, strict=True)
        ]

    def render(self, kind: str) -> str:
        """As `txt`, `md`, `html`, `csv` or `tex`."""
        return choose(_RENDERERS, kind, "table format")(self)

    def save(self, path: StrPath) -> None:
        write_text(path, self.render(sheet_format(path)))

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"<ResultSheet {self.title[:60]!r}: {self._size}>"

    def _repr_html_(self) -> str:
        if len(self.rows) <= _NOTEBOOK_ROWS:
            return self.to_html()
        cut = f"The first {_NOTEBOOK_ROWS} of {len(self.rows):,} rows; .frame has them all."
        return replace(self, rows=self.rows[:_NOTEBOOK_ROWS], notes=[cut, *self.notes]).to_html()

    @property
    def _size(self) -> str:
        return f"{len(self.rows):,} rows × {len(self.columns)} columns"

    @property
    def _footnotes(self) -> list[str]:
        return list(filter(None, [self.legend, *self.notes]))

    def _mark_lengths(self, column: str) -> list[int]:
        return [len(getattr(row.get(column), "mark", "")) for row in self.rows]

    def _tabulated(self, markup: _Markup, style: str) -> str:
        from tabulate import tabulate

        header, *rows = self.cells(markup)
        sides = ["right" if self.is_numeric(name) else "left" for name in self.columns]
        return tabulate(rows, header, style, colalign=sides, disable_numparse=True) if rows else ""


class ShownAsSheet(ABC):
    """A result that prints, and shows in a notebook, as its main table."""

    @abstractmethod
    def sheet(self) -> ResultSheet:
        """The main table."""

    @property
    def frame(self) -> "pd.DataFrame":
        """The main table as a pandas frame."""
        return self.sheet().frame

    def plot(self, path: StrPath | None = None) -> "Figure":
        """The main table as a matplotlib figure. `path` saves it too."""
        return self.sheet().plot(path)

    def __str__(self) -> str:
        return str(self.sheet())

    def __repr__(self) -> str:
        return repr(self.sheet()).replace("ResultSheet", type(self).__name__, 1)

    def _repr_html_(self) -> str:
        return self.sheet()._repr_html_()


_RENDERERS: dict[str, Callable[[ResultSheet], str]] = {
    "txt": ResultSheet.to_text,
    "md": ResultSheet.to_markdown,
    "html": ResultSheet.to_html,
    "csv": ResultSheet.to_csv,
    "tex": ResultSheet.to_latex,
}


def sheet_format(path: StrPath) -> str:
    """The format in which a sheet would be saved to this file."""
    if format_of(path) not in _RENDERERS:
        raise InputError(f"name the file with one of .{', .'.join(_RENDERERS)}", path)
    return format_of(path)


def _format(value: object, spec: str) -> str:
    if isinstance(value, tuple):
        ends = [_format(end, spec) for end in value]
        return f"[{', '.join(ends)}]" if all(ends) else ""
    if value is None or value != value:
        return ""
    if isinstance(value, Real) and not isinstance(value, Integral):
        return format(value, spec)
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value))


def _spread(row: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    """A row's plain columns: an interval gives its two ends, and a `Marked` number three."""
    for name, value in row.items():
        if isinstance(value, tuple):
            yield from zip((f"{name} low", f"{name} high"), value, strict=True)
        elif isinstance(value, Marked):
            yield from {name: float(value), f"{name} bold": value.bold}.items()
            yield f"{name} mark", value.mark
        else:
            yield name, value


def _csv_cell(value: object) -> object:
    if isinstance(value, str):
        return "'" + value if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
    return None if value != value else value
