"""The results split by the requests' context, and by how much is known of the person."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ltr.components.world import Audience
from ltr.core.errors import choose
from ltr.core.tables.results import ResultSheet
from ltr.data.contracts import TRIPS
from ltr.data.judgments import rated_rows
from ltr.data.protocols.folds import tested_in
from ltr.data.protocols.protocol import BOOKKEEPING
from ltr.experiments.leaderboard import Leaderboard
from ltr.experiments.study import Study
from ltr.experiments.wording.phrases import joined, told_apart
from ltr.history.histories import Histories, lacks_visits
from ltr.trec.evaluation.evaluator import natural
from ltr.trec.evaluation.results import Evaluation, mean_name

MAX_VALUES = 12
"""A column with more values is split only on request."""
ABOUT_THE_PERSON = ("profile_size", "history_length")
_NO_CONTEXT = {
    "query_id",
    "user_id",
    "venue_id",
    "lat",
    "lon",
    "time",
    *BOOKKEEPING,
    "fold",
    "age",
    "query",
}
MIN_PEOPLE = 5
"""A part with fewer people is in the table, but is neither drawn nor spoken of."""
UNKNOWN = "unknown"
_MOST_NAMED = 5
_SIZES = (1, 5, 10, 20, 50, 100, 200)
_SEQUENCES = (
    ("morning", "noon", "afternoon", "evening", "night"),
    ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"),
    ("spring", "summer", "autumn", "fall", "winter"),
    TRIPS["duration"],
)


def described_requests(study: Study) -> pd.DataFrame:
    """The tested requests, with bands of what is known of the person.

    `profile_size` counts their rated examples and likes, and `history_length` their earlier visits.
    """
    data, tested = study.dataset, tested_in(study.folds())
    requests, world, known = data.requests[tested], study.world, {}
    tables = [None if data.ratings is None else rated_rows(data.ratings), data.likes]
    if owners := [table["user_id"] for table in tables if table is not None]:
        known["profile_size"] = requests["user_id"].map(pd.concat(owners).value_counts()).fillna(0)
    if not lacks_visits(world):
        known["history_length"] = Histories(Audience(world, data)).lengths[tested]
    return requests.assign(**{k: _bands(sizes) for k, sizes in known.items() if k not in requests})


def _bands(counts: ArrayLike) -> pd.Categorical:
    """Put counts into bands, each named by the least and the most in it, as "5–9"."""
    sizes = pd.Series(np.asarray(counts, int))
    band = np.searchsorted(_SIZES, sizes, side="right")
    if len(set(band)) == 1:  # all are alike, so their thirds tell more
        band = np.searchsorted(sizes.quantile([1 / 3, 2 / 3], "lower"), sizes)
    ends = sizes.groupby(band).agg(["min", "max"])
    names = [f"{low}" if low == high else f"{low}–{high}" for low, high in ends.to_numpy()]
    return pd.Categorical.from_codes(ends.index.get_indexer(band), names, ordered=True)


@dataclass(frozen=True)
class Breakdown:
    """The leaderboard's evaluation on the requests with each value of a column."""

    leaderboard: Leaderboard
    column: str
    parts: Mapping[str, Evaluation]

    @property
    def title(self) -> str:
        return self.column.replace("_", " ")

    @property
    def large_parts(self) -> dict[str, Evaluation]:
        """Those with enough people to tell something."""
        return {
            value: part
            for value, part in self.parts.items()
            if len({(part.people or {}).get(q, q) for q in part.query_ids}) >= MIN_PEOPLE
        }

    def finding(self) -> str:
        """Where the leader is weakest and strongest, and where it is below the baseline."""
        board, parts = self.leaderboard, self.large_parts
        means = {value: part.mean(board.leader, board.measure) for value, part in parts.items()}
        unknown = means.pop(UNKNOWN, None)
        if len(means) < 2:
            return f"By {self.title}, too few values have {MIN_PEOPLE} people for a comparison."
        weakest, *_, strongest = sorted(means, key=means.__getitem__)
        low, high = told_apart([means[weakest], means[strongest]], 3, "f")
        spread = f"from {low} for {self._named(weakest)} to {high} for {self._named(strongest)}"
        text = f"By {self.title}, the {mean_name(board.measure)} of `{board.leader}` "
        text += f"is {low} throughout" if low == high else f"ranges {spread}"
        text += "." if unknown is None else f" ({unknown:.3f} where that is unknown)."
        behind = [v for v, p in self.parts.items() if board.paired(p, board.measure).difference < 0]
        if board.rivals and not behind:
            return f"{text} It is nowhere below the baseline."
        if named := [self._named(value) for value in behind if value in means]:
            where = joined(named) if len(named) <= _MOST_NAMED else f"{len(named)} of them"
            text += f" It is below the baseline for {where}."
        return text

    def _named(self, value: str) -> str:
        is_size = self.column in ABOUT_THE_PERSON
        return f"a {self.title.split()[0]} of {value}" if is_size else f"“{value}”"

    def short_sheet(self) -> ResultSheet:
        """`sheet`, on the first measure, and without the other systems."""
        sheet, board = self.sheet(), self.leaderboard
        kept = ("value", "requests", board.leader, board.baseline, "Δ", "Δ 95%")
        rows = [{c: row[c] for c in kept if c in row} for row in sheet.rows[: len(self.parts)]]
        return replace(sheet, title=f"{sheet.title}: {mean_name(board.measure)}", rows=rows)

    def sheet(self) -> ResultSheet:
        """The leader, the baseline and their paired difference come first; then the others."""
        leader, baseline, scored = (
            self.leaderboard.leader,
            self.leaderboard.baseline,
            self.leaderboard.scored,
        )
        rows = []
        for measure in scored.measures[:2]:
            for value, part in self.parts.items():
                means = {system: part.mean(system, measure) for system in part.systems}
                row: dict[str, Any] = {"measure": measure, "value": value}
                row |= {"requests": len(part.query_ids), leader: None, baseline: None}
                if leader != baseline:
                    test = self.leaderboard.paired(part, measure)
                    row |= {"Δ": test.difference, "Δ 95%": test.interval}
                rows.append(row | means)
        formats = dict.fromkeys(scored.systems, ".3f") | {"Δ": "+.3f", "Δ 95%": "+.3f"}
        note = f"Δ is {leader} less the baseline, {baseline}: paired, and not corrected."
        return ResultSheet(f"By {self.title}", rows, [note] * (leader != baseline), formats)


def breakdowns(
    leaderboard: Leaderboard, requests: pd.DataFrame, columns: Sequence[str]
) -> list[Breakdown]:
    """The results split by each of these columns or, with none, by each that has few values."""
    scored = leaderboard.scored
    requests = requests.set_index("query_id", drop=False).reindex(scored.query_ids)
    for column in columns:
        choose(dict.fromkeys(requests), column, "request column")
    few = [c for c in requests if c not in _NO_CONTEXT and 1 < requests[c].nunique() <= MAX_VALUES]

    def split(values: pd.Series) -> dict[str, Evaluation]:
        names = values.astype(object).fillna(UNKNOWN).astype(str)
        rows = names.groupby(names.to_numpy()).indices
        is_banded = isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered
        order = [*map(str, values.cat.categories), UNKNOWN] if is_banded else in_order(rows)
        return {name: scored.at(rows[name]) for name in order if name in rows}

    return [Breakdown(leaderboard, column, split(requests[column])) for column in columns or few]


def in_order(values: Collection[str]) -> list[str]:
    """Times of day, days, seasons and durations as they follow each other; 9 before 10.

    >>> in_order(["afternoon", "evening", "unknown", "morning"]), in_order(["10", "9", "b", "a"])
    (['morning', 'afternoon', 'evening', 'unknown'], ['9', '10', 'a', 'b'])
    """
    known = sorted((value for value in values if value != UNKNOWN), key=natural)
    for sequence in _SEQUENCES:
        if all(value.lower() in sequence for value in known):
            known.sort(key=lambda value: sequence.index(value.lower()))
    return known + [UNKNOWN] * (UNKNOWN in values)
