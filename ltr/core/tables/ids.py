"""Ids that a spreadsheet or a cast to float has changed. Different people may now share one."""

import pyarrow as pa

from ltr.core.tables.kernels import compute

ERROR_VALUE = r"#(N/A|[¿¡]?[A-ZА-ЯÀ-Ý/0]+[?!]|#{4,})"
"""`#NAME?`, `#REF!` and their translations, which stand where an id looked like a formula."""

_ROUNDED = r"-?\d([.,]\d+)?[eE]\+\d\d"
_DIGITS_SHOWN, _DIGITS_KEPT = 6, 15  # by Excel: in a CSV file that it saves, and in a workbook
_ENOUGH_IDS = 5  # that so many long ids all end in 0 is a chance of one in 100,000
_REMEDY = "export the ids again, as text"


def find_damaged(ids: pa.Array | pa.ChunkedArray) -> tuple[int, str] | None:
    """The row of the first id that is no longer itself, and a message that says why.

    >>> find_damaged(pa.array(["17", "1.23457E+15"]))[0]
    1
    """
    if not len(ids):  # Arrow 17 crashes on finding the rows of an empty column
        return None
    rows = _matching(ids, f"^({ERROR_VALUE}|{_ROUNDED})$")
    if not len(rows) and not len(rows := _padded_with_zeros(ids)):
        return None
    row = rows[0].as_py()
    text = ids[row].as_py()
    what = "an error that a spreadsheet put in place of an id" if text[0] == "#" else "rounded"
    count = f" ({len(rows):,} rows are like it)" if len(rows) > 1 else ""
    return row, f"'{text}' is {what}{count}, so different ids may have become one; {_REMEDY}"


def _padded_with_zeros(ids: pa.Array | pa.ChunkedArray) -> pa.Array | list[int]:
    """The rows of long numbers, if they have only zeros after the digits that Excel keeps."""
    if _longest(ids) <= _DIGITS_KEPT:
        return []
    rows = _matching(ids, r"^[1-9]\d{15,}$")
    long = compute("unique", compute("take", ids, rows))
    digits = _longest(compute("ascii_rtrim", long, characters="0"))
    is_cut = digits == _DIGITS_SHOWN or (digits == _DIGITS_KEPT and len(long) >= _ENOUGH_IDS)
    return rows if is_cut else []


def _matching(ids: pa.Array | pa.ChunkedArray, pattern: str) -> pa.Array:
    return compute("indices_nonzero", compute("match_substring_regex", ids, pattern=pattern))


def _longest(ids: pa.Array | pa.ChunkedArray) -> int:
    return compute("max", compute("binary_length", ids)).as_py() or 0


def find_float_twin(ids: pa.ChunkedArray) -> tuple[int, str] | None:
    """The row of the first id such as `5.0` in a column that has `5` too, and a message."""
    if not len(floats := ids.filter(compute("ends_with", ids, pattern=".0")).unique()):
        return None
    wholes = compute("utf8_slice_codeunits", floats, start=0, stop=-2)
    if not len(twins := floats.filter(compute("is_in", wholes, value_set=ids))):
        return None
    cause = f"'{twins[0]}' is also written without its .0, as if it were two; spell it one way"
    return ids.index(twins[0]).as_py(), cause


def loose_spelling(ids: pa.Array) -> pa.Array:
    """Each id without its case, its leading zeros and the `.0` of a float.

    >>> loose_spelling(pa.array(["U007", "5.0"])).to_pylist()
    ['u7', '5']
    """
    keys = compute("utf8_lower", ids)
    for pattern, kept in ((r"^(\d+)\.0+$", r"\1"), (r"(^|\D)0+(\d)", r"\1\2")):
        keys = compute("replace_substring_regex", keys, pattern=pattern, replacement=kept)
    return keys
