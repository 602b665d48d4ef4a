"""The results split by the requests' context, and by how much is known of the person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ltr.components.world import Audience
from ltr.core.errors import choose
from ltr.core.tables.results import ResultSheet
from ltr.data.judgments import rated_rows
from ltr.data.protocols.folds import tested_in
from ltr.data.protocols.protocol import BOOKKEEPING
from ltr.experiments.leaderboard import Leaderboard
from ltr.experiments.study import Study
from ltr.history.histories import Histories, lacks_visits
from ltr.trec.evaluation.results import Evaluation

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
_SIZES = (1, 5, 10, 20, 50, 100, 200)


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
        names = values.astype(object).fillna("unknown").astype(str)
        rows = names.groupby(names.to_numpy()).indices
        is_banded = isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered
        order = [*map(str, values.cat.categories), "unknown"] if is_banded else sorted(rows)
        return {name: scored.at(rows[name]) for name in order if name in rows}

    return [Breakdown(leaderboard, column, split(requests[column])) for column in columns or few]
