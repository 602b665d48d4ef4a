"""How the result of a study shows itself: in a terminal, in a notebook and in a sentence."""

import html
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ltr.core.tables.results import ResultSheet


class Result(ABC):
    """Each also has a `frame`, and a `plot` that gives a matplotlib figure."""

    @abstractmethod
    def sheets(self) -> list[ResultSheet]:
        """The tables that its command prints."""

    @abstractmethod
    def finding(self) -> str:
        """What was found, in a sentence or two. `Backticks` mark names."""

    @abstractmethod
    def _extent(self) -> str:
        """What it is of, in a few words."""

    def __str__(self) -> str:
        finding = self.finding().replace("`", "")
        return "\n".join([*map(str, self.sheets()), *[finding + "\n"] * bool(finding)])

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._extent()}>"

    def _repr_html_(self) -> str:
        tables = (sheet._repr_html_() for sheet in self.sheets())
        return "\n".join([f"<p>{as_html(self.finding())}</p>", *tables])


def as_html(sentence: str) -> str:
    """Text in which `backticks` mark code."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(sentence))


def listing(names: Sequence[str], most: int = 5) -> str:
    """The first of some names, for a sentence."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(f"`{name}`" for name in names[:most]) + more


def with_mrr(sheet: ResultSheet) -> ResultSheet:
    """A table of means, with the mean of RR under its usual name."""

    def renamed(row: Mapping[str, Any]) -> dict[str, Any]:
        return {f"M{key}" if key in ("RR", "RR 95%") else key: cell for key, cell in row.items()}

    return replace(sheet, rows=list(map(renamed, sheet.rows)), formats=renamed(sheet.formats))
