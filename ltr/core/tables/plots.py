"""One column of a table of results, drawn as a dot for each row."""

from types import UnionType
from typing import TYPE_CHECKING

import numpy as np

from ltr.core.drawing import BLUE, ORANGE, Figure, dots, panel, styled, zero
from ltr.core.errors import InputError, choose

if TYPE_CHECKING:
    from ltr.core.tables.results import ResultSheet

MAX_ROWS = 200


@styled
def column_figure(sheet: "ResultSheet", column: str | None) -> Figure:
    """A column `X 95%` gives the intervals of `X`. Bold numbers are orange."""
    numbers = [name for name in sheet.columns if _holds(sheet, name, int | float | np.number)]
    if not numbers or len(sheet.rows) > MAX_ROWS:
        raise InputError(f"a plot needs numbers, and at most {MAX_ROWS} rows; use .frame")
    column = column or next((name for name in numbers if _holds(sheet, name, float)), numbers[0])
    choose(dict.fromkeys(numbers), column, "column of numbers")
    figure, axes = panel(_labels(sheet), column)
    if column.startswith("Δ"):
        zero(axes)
    for at, row in enumerate(sheet.rows):
        if (value := row.get(column)) is not None:
            colour = ORANGE if getattr(value, "bold", False) else BLUE
            dots(axes, [at], [value], row.get(f"{column} 95%") or (value, value), colour)
    return figure


def _holds(sheet: "ResultSheet", column: str, kind: type | UnionType) -> bool:
    return sheet.is_numeric(column) and any(isinstance(r.get(column), kind) for r in sheet.rows)


def _labels(sheet: "ResultSheet") -> list[str]:
    """The first texts of each row, as many as tell the rows apart."""
    labels: list[tuple[str, ...]] = [()] * len(sheet.rows)
    texts = [name for name in sheet.columns if not sheet.is_numeric(name)]
    for name in texts or sheet.columns[:1]:
        cells = [str(row.get(name, "")) for row in sheet.rows]
        if len(set(labels)) < len(set(zip(labels, cells, strict=True))) or len(cells) == 1:
            labels = [(*label, cell) for label, cell in zip(labels, cells, strict=True)]
    return [" · ".join(label) for label in labels]
