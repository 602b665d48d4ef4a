"""Columns joined into the lines of a run, qrels or a submission."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.errors import InputError
from ltr.core.files import StrPath
from ltr.runs.columns import TEXT, bytes_of, texts, whole
from ltr.runs.fields import is_regular
from ltr.runs.problems import quoted


def columns_of(chunk: Any, names: Sequence[str], path: StrPath) -> list[pa.Array]:
    """The named columns of a frame or an Arrow table."""
    is_arrow = isinstance(chunk, pa.Table)
    if lacking := [n for n in names if n not in (chunk.column_names if is_arrow else chunk)]:
        raise InputError(f"cannot be written without the column {' and '.join(lacking)}", path)
    return [whole(chunk[n] if is_arrow else pa.array(chunk[n], from_pandas=True)) for n in names]


def joined(fields: Sequence[pa.Array | str], separator: str) -> memoryview:
    """A line for each row, with the separator between its fields. A null field is empty."""
    between, end, nothing = texts([separator, "\n", ""])
    *parts, last = [texts([f])[0] if isinstance(f, str) else f.cast(TEXT) for f in fields]
    last = pc.binary_join_element_wise(last, end, nothing, null_handling="replace")
    lines = pc.binary_join_element_wise(*parts, last, between, null_handling="replace")
    return bytes_of(lines).data


def trec_lines(fields: Sequence[pa.Array | str], path: StrPath) -> memoryview:
    """Lines of fields between spaces. Ids that would not read back as they are, are refused."""
    columns = [f if isinstance(f, str) else f.cast(TEXT) for f in fields]
    query, doc = columns[0], columns[2]
    data = joined(columns, " ")
    if not is_regular(data, len(fields) * len(query)):
        for ids in (query, doc):
            _refuse(ids, pc.match_substring_regex(ids, r"[\x00- ]"), "contain a space", path)
        raise InputError("cannot be written: a row has an empty id or no number", path)
    _refuse(query, pc.starts_with(query, "#"), "start a line with '#'", path)
    return data


def _refuse(ids: pa.Array, bad: pa.Array, cause: str, path: StrPath) -> None:
    if pc.any(bad).as_py():
        found = quoted(ids.filter(bad)[0])
        raise InputError(f"an id in a TREC file cannot {cause}; rename {found}", path)
