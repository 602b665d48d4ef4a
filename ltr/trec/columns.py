"""Columns passed between Arrow and NumPy by their buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas if it is installed, which takes longer than
scoring most runs.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ltr.core.arrays import Bools, Floats, Hashes, Ints
from ltr.core.errors import InputError
from ltr.core.files import StrPath
from ltr.core.tables.inputs import Frame
from ltr.core.tables.kernels import cast, compute

TEXT = pa.large_string()
CODED = pa.dictionary(pa.int32(), TEXT)

_CACHED_ROWS = 1 << 14
_ODD = np.uint64(0x9E3779B97F4A7C15)


def to_arrow(numbers: Ints | Floats) -> pa.Array:
    """An Arrow view of integers or floats."""
    buffer = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, buffer])


def to_numpy(numbers: pa.Array | pa.ChunkedArray, missing: float = -1) -> NDArray[Any]:
    """A read-only view of integers or floats, with `missing` in place of each null."""
    numbers = whole(numbers)
    if numbers.null_count:
        numbers = compute("coalesce", numbers, cast(to_arrow(np.array([missing])), numbers.type)[0])
    return np.from_dlpack(numbers)


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column in one piece."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 0:
        return pa.nulls(0, column.type)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def encoded(column: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, Ints]:
    """A column's distinct texts, and each row's place among them (-1 for a null)."""
    if not pa.types.is_dictionary(column.type):
        column = compute("dictionary_encode", cast(column, TEXT))
    column = whole(column)
    return cast(column.dictionary, TEXT), to_numpy(column.indices)


def cut(data: bytes, offsets: Ints) -> pa.Array:
    """The texts that lie between consecutive offsets of UTF-8 bytes, without a copy."""
    buffers = [None, pa.py_buffer(offsets.astype(np.int64, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, buffers)


def texts(values: Sequence[str]) -> pa.Array:
    """Python strings as an Arrow column."""
    pieces = [value.encode(errors="replace") for value in values]
    return cut(b"".join(pieces), np.cumsum([0, *map(len, pieces)]))


def take(column: pa.Array, rows: Ints) -> pa.Array:
    """The values at these rows."""
    return compute("take", column, to_arrow(rows))


def matches(column: pa.Array, pattern: str) -> Bools:
    """Whether each text contains the regular expression."""
    found = compute("match_substring_regex", column, pattern=pattern)
    return to_numpy(cast(found, pa.int8())).astype(bool)


def places_in(known: pa.Array, column: pa.Array) -> Ints:
    """Where each of a column's values is among the known ones; -1 if it is not."""
    return to_numpy(compute("index_in", column, value_set=known))


def bytes_of(column: pa.Array) -> NDArray[np.uint8]:
    """The bytes of all the texts of a `TEXT` column, run together."""
    _, offsets, data = column.buffers()
    start, stop = np.frombuffer(offsets, np.int64)[[column.offset, column.offset + len(column)]]
    return np.frombuffer(data or b"", np.uint8)[start:stop]


def fingerprints(column: pa.Array) -> Hashes:
    """A number from each text's last 64 bytes: equal for equal texts, and seldom otherwise."""
    prints = np.empty(len(column), np.uint64)
    for start in range(0, len(column), _CACHED_ROWS):
        rows = slice(start, start + _CACHED_ROWS)
        lengths = to_numpy(compute("binary_length", column[rows]))
        data = np.concatenate([np.zeros(64, np.uint8), bytes_of(column[rows])])
        words = np.ndarray(len(data) - 7, "<u8", data, strides=1)  # one at every byte
        ends, total = np.cumsum(lengths) + 64, np.zeros(len(lengths), np.uint64)
        for back in range(8, min(int(lengths.max()), 64) + 8, 8):
            foreign_bits = (np.clip(back - lengths, 0, 8) * 8).astype(np.uint64)
            word = (words[ends - back] >> foreign_bits) * (_ODD + np.uint64(back))
            total += (word ^ (word >> np.uint64(32))) * _ODD
        prints[rows] = total
    return prints


def column_names(table: Frame) -> list[str]:
    """The names of a frame's or an Arrow table's columns."""
    return list(map(str, table.column_names if isinstance(table, pa.Table) else table.columns))


def columns_of(chunk: Frame, names: Sequence[str], path: StrPath) -> list[pa.Array]:
    """The named columns of a frame or an Arrow table."""
    is_arrow = isinstance(chunk, pa.Table)
    if lacking := [name for name in names if name not in column_names(chunk)]:
        raise InputError(f"cannot be written without the column {' and '.join(lacking)}", path)
    return [whole(chunk[n] if is_arrow else pa.array(chunk[n], from_pandas=True)) for n in names]


def joined(fields: Sequence[pa.Array | str], separator: str) -> memoryview:
    """A line for each row, with the separator between its fields. A null field is empty."""
    between, end, nothing = texts([separator, "\n", ""])
    *parts, last = [texts([f])[0] if isinstance(f, str) else f.cast(TEXT) for f in fields]
    join = partial(compute, "binary_join_element_wise", null_handling="replace")
    return bytes_of(join(*parts, join(last, end, nothing), between)).data
