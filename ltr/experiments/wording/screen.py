"""Paragraphs and tables, laid out for a terminal of 100 columns."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace

from ltr.core.tables.results import ResultSheet
from ltr.experiments.wording.phrases import counted
from ltr.experiments.wording.tables import renamed

WIDTH = 100
HEIGHT = 28
"""A screen has 30 lines. One says where the report is saved, and one is the next prompt."""
_WARNING_LINES = 3
_NARROWEST_TEXT = 26
"""A column of names or phrases is not cut to less, so that they can still be told apart."""


def paragraph(text: str, bullet: str = "", most: int | None = None) -> list[str]:
    """The lines of some sentences, without their backticks. Past the `most`, they end in …"""
    return textwrap.wrap(
        text.replace("`", ""),
        WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_on_hyphens=False,
        max_lines=most,
        placeholder=" …",
    )


def table(sheet: ResultSheet) -> list[str]:
    """The lines of a table. If it is too wide, its longest texts are cut, then its last columns."""
    grid = replace(sheet, title="", notes=(), legend="")
    while (excess := width_of(grid) - WIDTH) > 0:
        texts = [name for name in grid.columns if not grid.is_numeric(name)]
        widths = {name: max(len(str(row.get(name, ""))) for row in grid.rows) for name in texts}
        if widths and widths[widest := max(texts, key=widths.__getitem__)] > _NARROWEST_TEXT:
            grid = _cut(grid, widest, max(widths[widest] - excess, _NARROWEST_TEXT))
        else:
            grid = renamed(grid, {grid.columns[-1]: None})
    lost = len(sheet.columns) - len(grid.columns)
    notes = [
        sheet.legend,
        *sheet.notes,
        f"The report has {counted(lost, 'more column')}." * bool(lost),
    ]
    return [
        *paragraph(sheet.title),
        *grid.to_text().splitlines(),
        *paragraph(" ".join(notes).strip()),
    ]


def width_of(sheet: ResultSheet) -> int:
    """That of a table's grid, as text."""
    return max(map(len, replace(sheet, title="", notes=(), legend="").to_text().splitlines()))


def _cut(sheet: ResultSheet, column: str, width: int) -> ResultSheet:
    def short(text: str) -> str:
        return text if len(text) <= width else text[: width - 1] + "…"

    rows = [{**row, column: short(str(row.get(column, "")))} for row in sheet.rows]
    return replace(sheet, rows=rows)


def _bullet(warning: str) -> list[str]:
    """A warning in a few lines. A long one loses its middle, as its last sentence is the remedy."""
    fault, stop, remedy = warning.rpartition(". ")
    room = _WARNING_LINES * (WIDTH - 12) - len(remedy)  # a wrapped line is about a word short
    if stop and len(fault) > room > WIDTH // 2:
        warning = f"{textwrap.shorten(fault, room, placeholder=' …')} {remedy}"
    return paragraph(warning, "! ", most=_WARNING_LINES)


def laid_out(parts: Sequence[Sequence[str]], warnings: Sequence[str], last: str) -> str:
    """Some parts with blank lines between, as many `warnings` as fit, and the `last` sentence.

    The first warning is always shown, if need be in place of the blank lines.
    """
    lines, closing = [line for part in parts if part for line in (*part, "")], paragraph(last)
    bullets = [_bullet(warning) for warning in warnings]
    least = sum(map(len, bullets[:1])) + (len(bullets) > 1)
    if len(lines) + least + len(closing) > HEIGHT:
        lines = [line for part in parts for line in part]
    room = HEIGHT - len(lines) - len(closing)
    shown = len(bullets)
    while shown > 1 and sum(map(len, bullets[:shown])) + (shown < len(bullets)) > room:
        shown -= 1
    lines += [line for bullet in bullets[:shown] for line in bullet]
    if shown < len(bullets):
        lines.append(f"! And {counted(len(bullets) - shown, 'more warning')}.")
    return "\n".join([*lines, *closing]) + "\n"
