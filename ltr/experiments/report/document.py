"""A report: sections of tables and figures, as one HTML file and as files for a paper."""

import base64
import gzip
import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib.resources import files as package_files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
from markupsafe import Markup

from ltr.core.files import atomic_write, write_text
from ltr.core.tables.results import ResultSheet
from ltr.experiments.report.destination import Writer
from ltr.experiments.result import as_html

if TYPE_CHECKING:
    from ltr.core.drawing import Figure

TABLE_FORMATS = ("csv", "md", "tex")
_MOST_TYPESET_ROWS = 1000
"""A longer table is for programs, and is saved only as CSV."""
_PRINTED_EMS = 60
"""A4's line is 67 ems of a printed table. A browser's font may be wider than `blocks` reckons."""


@dataclass(frozen=True)
class Table:
    """A table in the report. If it has a `name`, it is also saved in files of that name."""

    name: str | None
    sheet: ResultSheet
    folded: bool = False
    marked: str | None = None
    """The row that has this text in a cell stands out."""
    brief: bool = False
    """Only the first note is shown, as the report has the others elsewhere."""
    labels: int = 1
    """How many of the first columns name a row, and so stay in view."""

    @property
    def printed(self) -> list[ResultSheet]:
        """The blocks in which it is printed, if it is too wide for the page."""
        blocks = self.sheet.blocks(_PRINTED_EMS)
        return blocks if blocks[1:] else []


@dataclass(frozen=True)
class SavedTable:
    """A table that is too long for the report, and is only saved beside it."""

    name: str
    sheet: ResultSheet


@dataclass(frozen=True)
class Chart:
    """A figure, drawn when it is first needed."""

    name: str
    draw: Callable[[], "Figure"]

    @cached_property
    def svg(self) -> bytes:
        return self.draw().render("svg", self.name)

    @property
    def inline(self) -> Markup:
        from ltr.core.drawing import inline_svg

        return Markup(inline_svg(self.svg))

    def save(self, kind: str, path: Path) -> None:
        with atomic_write(path) as stream:
            stream.write(self.svg if kind == "svg" else self.draw().render(kind, self.name))


@dataclass(frozen=True)
class Charts:
    """Figures side by side, as far as the screen allows."""

    charts: Sequence[Chart]
    caption: str


@dataclass(frozen=True)
class Code:
    """Text to be copied as it is."""

    text: str


@dataclass(frozen=True)
class Bullets:
    """Sentences in a list."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Cards:
    """A sheet of ranked venues, shown as a card for each request."""

    name: str
    sheet: ResultSheet
    measure: str
    marks: Sequence[tuple[str, str]]
    """For each row, "right", "wrong" or "neutral", and the text that says so."""

    @property
    def typeset(self) -> ResultSheet:
        """For a paper's narrow column, with each request's context once, in the legend."""
        contexts = {row["query_id"]: row["context"] for row in self.sheet.rows if row["context"]}
        columns = ("query_id", self.measure, "rank", "venue", "grade")
        rows = [{name: row[name] for name in columns} for row in self.sheet.rows]
        legend = " ".join(f"{query}: {context}." for query, context in contexts.items())
        return ResultSheet(self.sheet.title, rows, legend=legend)


@dataclass(frozen=True)
class Lookup:
    """What lookup.js shows of any one request."""

    data: Mapping[str, Any]

    @property
    def packed(self) -> str:
        """JSON, gzipped and in base 64: a quarter of the size, and no text can break out of it."""
        text = json.dumps(self.data, separators=(",", ":"), allow_nan=False)
        return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


Block = str | Table | SavedTable | Charts | Code | Bullets | Cards | Lookup
"""Plain text is a paragraph, in which `backticks` mark code."""


@dataclass(frozen=True)
class Section:
    """A heading, which is also in the report's contents, and what follows it."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Report:
    """A page of sections, under its `finding` in a sentence and `facts` such as the sizes."""

    kind: str
    title: str
    sections: Sequence[Section]
    finding: str = ""
    facts: Mapping[str, str] = field(default_factory=dict)
    generated: bool = False

    def html(self) -> str:
        """One file, which loads nothing. Its policy admits one script, by that script's hash."""
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("ltr.experiments.report"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters |= {"prose": _prose, "slug": slug, "kind": _kind}
        script = ""
        if any(isinstance(block, Lookup) for block in self._blocks()):
            script = (package_files(__package__) / "templates/lookup.js").read_text("utf-8")
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        template = environment.get_template("report.html")
        return template.render(report=self, script=Markup(script), digest=digest) + "\n"

    def files(self, folder: Path, figures: str) -> dict[Path, Writer]:
        """The report, and each of its tables and figures, by where they are to be written."""
        files: dict[Path, Writer] = {}
        for block in self._blocks():
            for chart in block.charts if isinstance(block, Charts) else ():
                files[folder / "figures" / f"{chart.name}.{figures}"] = partial(chart.save, figures)
            if isinstance(block, Table | Cards | SavedTable) and block.name:
                is_long = len(block.sheet.rows) > _MOST_TYPESET_ROWS
                for kind in ("csv",) if is_long else TABLE_FORMATS:
                    files[folder / "tables" / f"{block.name}.{kind}"] = block.sheet.save
            if isinstance(block, Cards):
                files[folder / "tables" / f"{block.name}.tex"] = block.typeset.save
        return files | {folder / "report.html": lambda path: write_text(path, self.html())}

    def _blocks(self) -> Iterator[Block]:
        return (block for section in self.sections for block in section.blocks)


def slug(text: str) -> str:
    """Any text as a file's name or an anchor."""
    return re.sub(r"[\W_]+", "-", text.lower()).strip("-")[:60]


def distinct_slugs(texts: Sequence[str]) -> list[str]:
    """`slug` of each, with a number after any that would repeat."""
    plain = list(map(slug, texts))
    return [name + f"-{at}" * (name in plain[:at]) for at, name in enumerate(plain)]


def _prose(text: str) -> Markup:
    """A name or an option stays on one line, unless it is too long for a phone's."""
    return Markup(re.sub("<code>(?=[^<]{1,30}<)", '<code class="short">', as_html(text)))


def _kind(block: Any) -> str:
    return type(block).__name__
