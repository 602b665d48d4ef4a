"""Ids that a spreadsheet or a cast to float has changed. Different people may now share one."""

import pyarrow as pa
import pyarrow.compute as pc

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
    rows = pc.indices_nonzero(pc.match_substring_regex(ids, f"^({ERROR_VALUE}|{_ROUNDED})$"))
    if not len(rows) and not len(rows := _padded_with_zeros(ids)):
        return None
    row = rows[0].as_py()
    text = ids[row].as_py()
    what = "an error that a spreadsheet put in place of an id" if text[0] == "#" else "rounded"
    count = f" ({len(rows):,} rows are like it)" if len(rows) > 1 else ""
    return row, f"'{text}' is {what}{count}, so different ids may have become one; {_REMEDY}"


def _padded_with_zeros(ids: pa.Array | pa.ChunkedArray) -> pa.Array | list[int]:
    """The rows of long numbers, if they have only zeros after the digits that Excel keeps."""
    if (pc.max(pc.binary_length(ids)).as_py() or 0) <= _DIGITS_KEPT:
        return []
    rows = pc.indices_nonzero(pc.match_substring_regex(ids, r"^[1-9]\d{15,}$"))
    long = pc.unique(ids.take(rows))
    digits = pc.max(pc.binary_length(pc.ascii_rtrim(long, "0"))).as_py()
    is_cut = digits == _DIGITS_SHOWN or (digits == _DIGITS_KEPT and len(long) >= _ENOUGH_IDS)
    return rows if is_cut else []


def find_float_twin(ids: pa.ChunkedArray) -> tuple[int, str] | None:
    """The row of the first id such as `5.0` in a column that has `5` too, and a message."""
    floats = pc.unique(ids.filter(pc.ends_with(ids, ".0")))
    twins = (
        floats.filter(pc.is_in(pc.utf8_slice_codeunits(floats, 0, -2), ids))
        if len(floats)
        else floats
    )
    if not len(twins):
        return None
    cause = f"'{twins[0]}' is also written without its .0, as if it were two; spell it one way"
    return pc.index(ids, twins[0]).as_py(), cause


def loose_spelling(ids: pa.Array) -> pa.Array:
    """Each id without its case, its leading zeros and the `.0` of a float.

    >>> loose_spelling(pa.array(["U007", "5.0"])).to_pylist()
    ['u7', '5']
    """
    keys = pc.replace_substring_regex(pc.utf8_lower(ids), r"^(\d+)\.0+$", r"\1")
    return pc.replace_substring_regex(keys, r"(^|\D)0+(\d)", r"\1\2")
