"""Find the columns of a log that were filled in only after the outcome, whatever their names.

Revenue, dwell time or a hotel's clicks in all would make any learner look perfect, and none of them
is known when a list must be ranked. A column that repeats the position would bring its bias back.
"""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from ltr.core.arrays import Bools, Floats, Ints
from ltr.core.tables.schema import plain_name

AFTERWARDS = "are known only after the outcome"
REPEAT_POSITION = "repeat the position or number the rows"
TOTALS = "sum up the whole log's outcomes, the future's too"

_SAMPLE_ROWS = 200_000
_PERFECT_AUC = 0.97
"""Even the truth foretells a click less well than this, as people pass over much that they like."""
_LEAST_OUTCOMES = 20
"""With fewer, no AUC or correlation is trusted."""
_EVIDENCE = 12
"""Rows that all have an outcome do so by chance once in e to this power."""
_FEW_VALUES = 50
_MONEY_OR_TIME = re.compile("revenue|gross|gmv|commission|dwell|paid|spent|cancel|refund|checkout")


class OutcomeTests:
    """Tests of any column against a log's outcomes. Each gives what is wrong with it, or None."""

    def __init__(self, request: Ints, venue: Ints, position: Ints, click: Bools, booking: Bools):
        self._rows = np.flatnonzero(request % (1 + len(request) // _SAMPLE_ROWS) == 0)
        self._position = position[self._rows]
        self._outcomes = [click[self._rows], booking[self._rows]]
        self._of_requests = [np.bincount(request, outcome) for outcome in (click, booking)]
        self._of_venues = [np.bincount(venue, outcome) for outcome in (click, booking, None)]

    def of_pairs(self, name: str, column: pa.ChunkedArray) -> str | None:
        """For a column with a value for each impression."""
        values, position = _numbers(column.take(self._rows)), self._position
        unusual = values != _commonest(values)
        click = self._outcomes[0]
        if unusual.any() and click[unusual].all() and _MONEY_OR_TIME.search(plain_name(name)):
            return AFTERWARDS
        kinds = np.unique(values)
        groups = [unusual, *(values == kind for kind in kinds if len(kinds) <= _FEW_VALUES)]
        for outcome in self._outcomes:
            if any(_only_with(group, outcome) for group in groups):
                return AFTERWARDS
            if any(_foretells(view, outcome, position) for view in (values, unusual)):
                return AFTERWARDS
        if len(kinds) == 2 and any(_marks_seen(group, click, position) for group in groups):
            return AFTERWARDS
        if np.isfinite(values).all() and (_numbers_rows(values) or _repeats(values, position)):
            return REPEAT_POSITION
        return None

    def of_requests(self, column: pa.ChunkedArray) -> str | None:
        """For a column with a value for each request of the log."""
        step = 1 + len(column) // _SAMPLE_ROWS
        values = _numbers(column)[::step]
        alike = np.zeros(len(values), int)
        for counts in (counts[::step] for counts in self._of_requests):
            views = (values, values != _commonest(values))
            if _equals(values, counts) or any(_foretells(v, counts > 0, alike) for v in views):
                return AFTERWARDS
        return None

    def of_venues(self, column: pa.ChunkedArray) -> str | None:
        """For a column with a value for each venue of the log."""
        return TOTALS if sums_up(column, *self._of_venues) else None


def sums_up(column: pa.ChunkedArray, clicks: Ints, bookings: Ints, shown: Ints) -> bool:
    """Whether a column of venues gives their totals of clicks or bookings, or their rates."""
    values = _numbers(column)
    return any(_equals(values, total / per) for per in (1, shown) for total in (clicks, bookings))


def _numbers(column: pa.ChunkedArray) -> Floats:
    """Any column as numbers, in which a missing value is the lowest. Text gets codes."""
    values = column.to_pandas()
    if values.dtype.kind in "biuf":
        return np.asarray(np.nan_to_num(values.to_numpy(float), nan=-np.inf, neginf=-np.inf))
    codes = pd.factorize(values, sort=values.dtype.kind == "M")[0]
    return np.where(codes < 0, -np.inf, codes)


def _commonest(values: Floats) -> float:
    kinds, counts = np.unique(values, return_counts=True)
    return float(kinds[counts.argmax()])


def _only_with(group: Bools, outcome: Bools) -> bool:
    """Whether these rows have the outcome almost without exception, and not by chance."""
    hits = np.count_nonzero(outcome[group])
    return bool(hits and hits >= 0.98 * group.sum() and -hits * np.log(outcome.mean()) > _EVIDENCE)


def _foretells(values: Floats | Bools, outcome: Bools, stratum: Ints) -> bool:
    """Whether the values all but separate the outcomes within each stratum, by the AUC."""
    hits, rows = np.bincount(stratum, outcome), np.bincount(stratum)
    pairs = hits @ (rows - hits)
    if min(hits.sum(), (rows - hits).sum()) < _LEAST_OUTCOMES or not pairs:
        return False
    places = pd.Series(values, dtype=float).groupby(stratum).rank().to_numpy()
    auc = (places[outcome].sum() - hits @ (hits + 1) / 2) / pairs
    return bool(max(auc, 1 - auc) >= _PERFECT_AUC)


def _marks_seen(group: Bools, click: Bools, position: Ints) -> bool:
    """Whether these rows hold all the clicks and thin out down the list, as `viewed` does."""
    if click.sum() < _LEAST_OUTCOMES or not group[click].all():
        return False
    rates = np.bincount(position, click) / np.bincount(position).clip(1)
    lower = position > np.median(position)
    thins = lower.any() and group[lower].mean() < group[~lower].mean() - 0.1
    return bool(thins and rates[position[~group]].sum() > _EVIDENCE)


def _numbers_rows(values: Floats) -> bool:
    return len(values) >= _LEAST_OUTCOMES and bool((np.diff(values) > 0).all())


def _repeats(values: Floats, position: Ints) -> bool:
    """Whether the position alone gives the values."""
    counts = np.bincount(position)
    means = (np.bincount(position, values) / counts.clip(1))[position]
    return bool(counts.max() >= _LEAST_OUTCOMES and np.var(values - means) < 0.005 * np.var(values))


def _equals(values: Floats, totals: Floats | Ints) -> bool:
    """Whether the known values are the totals, on any scale and however rounded."""
    known = np.isfinite(values)
    if known.sum() < _LEAST_OUTCOMES or not (np.ptp(values[known]) and np.ptp(totals[known])):
        return False
    return bool(np.corrcoef(values[known], totals[known])[0, 1] > 0.998)
