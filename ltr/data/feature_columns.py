"""A user's features: set apart the columns that would give the answer away.

A learner that is shown a label, or the row numbers of a file sorted by grade, scores perfectly on
noise.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.arrays import Floats
from ltr.core.errors import InputError
from ltr.core.tables.origin import Origin
from ltr.core.tables.schema import Declaration, is_bookkeeping, plain_name

_KEYS = ["query_id", "doc_id"]
_MANY = 20  # in fewer rows, a feature may count 1, 2, 3 by chance
_PLACE_IN_LIST = r"(doc|original|orig|true|ideal)?(rank|pos|position|order|no|nr|num|number|n|i)"


def features_only(
    table: pa.Table, qrels: pa.Table | None, declared: Declaration, origin: Origin
) -> tuple[pa.Table, list[str]]:
    """The ids and the true features of a table that is still in its given order, and notes."""
    kept, names = set(map(plain_name, declared.keep)), table.column_names[2:]
    doubtful = [name for name in names if plain_name(name) not in kept]
    aside = [name for name in doubtful if is_bookkeeping(name) or _counts_rows(table, name)]
    copies = []
    if qrels is not None:
        rows = table.select(_KEYS).append_column("row", pa.array(np.arange(len(table))))
        judged = rows.join(qrels, _KEYS, join_type="inner")
        query, grades = judged["query_id"].combine_chunks(), judged["relevance"].to_numpy()
        for name in (n for n in doubtful if n not in aside and len(grades) >= _MANY):
            values = table[name].take(judged["row"]).to_numpy()
            if _is_ideal_order(name, values, query, grades):
                aside.append(name)
            elif _copies(values, grades):
                copies.append(name)
    if aside == names:
        cause = f", only {', '.join(aside)}{declared.remedy(f'keep={aside[0]}')}" if aside else ""
        raise InputError(f"has no column of a feature{cause}", origin.path)
    notes = {
        "Columns of the features table that hold labels, ids, folds or row numbers, and so are "
        "no features (features.keep declares one to be): {}.": aside,
        "Features that equal the judgments, so that any learner will look perfect: {}.": copies,
    }
    table = table.drop_columns(aside)
    return table, [note.format(", ".join(found)) for note, found in notes.items() if found]


def gives_grades_away(name: str, values: Floats, query: pa.Array, grades: Floats) -> bool:
    """Whether a column of judged pairs is their grades, or their places when sorted by grade."""
    is_telling = _is_ideal_order(name, values, query, grades) or _copies(values, grades)
    return len(grades) >= _MANY and is_telling


def _is_ideal_order(name: str, values: Floats, query: pa.Array, grades: Floats) -> bool:
    return bool(re.fullmatch(_PLACE_IN_LIST, plain_name(name))) and _sorts(values, query, grades)


def _copies(values: Floats, grades: Floats) -> bool:
    return len({*grades}) > 1 and any((values == copy).all() for copy in (grades, grades > 0))


def _counts_rows(table: pa.Table, name: str) -> bool:
    """Whole numbers that rise through the file, or that number its rows in another order."""
    column = table[name]
    if len(table) < _MANY or column.null_count or not _is_whole(column[:_MANY]):
        return False
    if len(pc.unique(table["query_id"])) < 2 or not _is_whole(column):
        return False
    values = column.to_numpy()
    if (np.diff(values) > 0).all():
        return True
    return bool(np.ptp(values) == len(values) - 1 and len(pc.unique(column)) == len(values))


def _is_whole(column: pa.ChunkedArray) -> bool:
    return bool(pc.all(pc.equal(column, pc.floor(column))).as_py())


def _sorts(values: Floats, query: pa.Array, grades: Floats) -> bool:
    """Whether the values put every list in the order of its grades, rising or falling."""
    lists = query.dictionary_encode().indices.to_numpy()
    order = np.lexsort((values, lists))
    steps = np.diff(grades[order])[np.diff(lists[order]) == 0]
    return bool(np.count_nonzero(steps) >= 5 and ((steps <= 0).all() or (steps >= 0).all()))
