"""A suggested venue, and a list of them as people read it."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

import pandas as pd

from ltr.core.files import StrPath
from ltr.core.tables.results import ResultSheet, ShownAsSheet
from ltr.preferences.intent import Intent
from ltr.suggest.descriptions import shorten
from ltr.text.taxonomy import category_label, specific_categories

if TYPE_CHECKING:
    from ltr.core.drawing import Figure

_NOTHING = "No open venue is in reach; check the place, the time and the wishes."


@dataclass(frozen=True)
class Suggestion:
    """A ranked venue. What is unknown is None."""

    rank: int
    venue_id: str
    name: str | None
    categories: str | None
    url: str | None
    lat: float | None
    lon: float | None
    rating: float | None
    review_count: float | None
    distance_km: float | None
    score: float
    reasons: list[str]
    contributions: dict[str, float]
    """How much each feature lifts the score above the mean of the candidates."""
    forecast: list[float] | None
    """Expected attendance in each hour of the visit's day, on the scale of the source's counts."""
    forecast_hour: int | None = None
    """The hour of `forecast` that the ranking is for: the visit's, plus the look-ahead."""
    hours: str | None = None
    """The opening hours on the day of the visit. For a visit without a time, the week's."""
    open_chance: float | None = None
    """The chance that it is open: 1 if its hours say so. None for a visit at no particular time."""
    probably_shut: bool = False
    address: str | None = None
    english_name: str | None = None


class Suggestions(ShownAsSheet, list[Suggestion]):
    """A list that prints, and shows in a notebook, as a table."""

    def __init__(
        self, suggestions: Iterable[Suggestion] = (), intent: Intent | None = None
    ) -> None:
        super().__init__(suggestions)
        self.intent = intent or Intent()
        """What the request was understood to ask for."""

    def sheet(self) -> ResultSheet:
        """The suggestions as people read them."""
        has_hours = any(s.hours or s.probably_shut for s in self)
        has_addresses = any(s.address for s in self)
        rows = [
            {
                "rank": s.rank,
                "venue": shorten(s.english_name or s.name or s.venue_id, 36),
                "kind": shorten(
                    ", ".join(map(category_label, specific_categories(s.categories))), 26
                ),
                **({"address": shorten(s.address or "", 24)} if has_addresses else {}),
                "km": s.distance_km,
                **({"hours": shorten(_hours(s), 22)} if has_hours else {}),
                "why": " ".join(s.reasons),
            }
            for s in self
        ]
        notes = [f"Understood as: {self.intent}."] if str(self.intent) else []
        if not (rows and has_hours):
            notes.append("Opening hours unknown." if rows else _NOTHING)
        return ResultSheet("", rows, notes, {"km": ".2f"})

    @property
    def frame(self) -> pd.DataFrame:
        """Every field of each suggestion."""
        return pd.DataFrame(map(vars, self), columns=[field.name for field in fields(Suggestion)])

    def plot(self, path: StrPath | None = None) -> "Figure":
        """The venues' scores. `path` saves it too."""
        rows = [{"venue": f"{s.rank}. {s.name or s.venue_id}", "score": s.score} for s in self]
        return ResultSheet("", rows).plot(path)


def _hours(suggestion: Suggestion) -> str:
    return "probably shut" if suggestion.probably_shut else suggestion.hours or "hours unknown"
