"""Parse a block of LETOR lines: `label qid:Q 1:value 2:value … # docid = D`."""

import mmap
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from ltr.core.errors import InputError
from ltr.core.files import StrPath

MAX_FEATURES = 10_000

_FORM = "expected 'label qid:Q 1:value 2:value …', with finite numbers and rising feature numbers"
_DOC = re.compile(rb"docid\s*=\s*(\S+)(?:\s+query\s*=\s*(\S+)\s*$)?|^\s*(\S+)\s*$")
_ONE_PAIR_A_LINE = bytes.maketrans(b" \t", b"\n\n")


@dataclass(frozen=True)
class Block:
    """Some lines of a file: `query_id, doc_id, relevance, line`, and a row of values for each."""

    path: StrPath
    rows: pa.Table
    values: NDArray[np.float32]
    """Feature N is in column N."""
    from_zero: bool
    """Whether a line has a feature 0, as scikit-learn's files do."""


def parse_block(piece: tuple[StrPath, int, bytes]) -> Block:
    """Parse a path's lines, given with the number of the first."""
    path, first, data = piece
    lines = data.split(b"\n")
    try:
        return _parse_lines(path, first, lines)
    except ValueError:
        pass
    while len(lines) > 1:  # halve the block until the first bad line is left
        half = len(lines) // 2
        try:
            _parse_lines(path, first, lines[:half])
            first, lines = first + half, lines[half:]
        except ValueError:
            lines = lines[:half]
    raise InputError(
        f"{_FORM} up to {MAX_FEATURES:,}; found '{lines[0].decode()[:60]}'", path, first
    )


def _parse_lines(path: StrPath, first: int, lines: list[bytes]) -> Block:
    """Python splits off each line's head and comment. Arrow reads the pairs as a CSV file."""
    heads, bodies = [], []
    for number, line in enumerate(lines, first):
        data, _, comment = line.partition(b"#")
        if not (fields := data.split(None, 2)):
            continue
        label, query, body = fields if len(fields) == 3 else (*fields, b"")
        if not query.startswith(b"qid:") or query == b"qid:":
            raise ValueError
        doc, own_query, word = found.groups() if (found := _DOC.search(comment)) else (None,) * 3
        heads.append((own_query or query[4:], doc or word, float(label), number))
        bodies.append(body)
    types = {"query_id": "string", "doc_id": "string", "relevance": "float64", "line": "int64"}
    rows = pa.table(list(zip(*heads, strict=True)) or [()] * 4, schema=pa.schema(types))
    text = b"\n".join([b"feature:value", *bodies, b""]).translate(_ONE_PAIR_A_LINE)
    pairs = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=1 << 17),  # fits the CPU cache
        pyarrow.csv.ParseOptions(delimiter=":", quote_char=False),
        pyarrow.csv.ConvertOptions(
            column_types={"feature": pa.uint16(), "value": pa.float32()}, null_values=[]
        ),
    )
    feature, value = (column.to_numpy() for column in pairs.columns)
    width = int(feature.max(initial=0))
    if width > MAX_FEATURES or np.isinf(value).any() or not np.isfinite(rows["relevance"]).all():
        raise ValueError
    # Zeros mapped from the system go back to it when freed; the allocator's would not.
    size = len(bodies) * (width + 1)
    zeros = mmap.mmap(-1, 4 * size + 4, access=mmap.ACCESS_COPY)
    values = np.frombuffer(zeros, np.float32, size).reshape(-1, width + 1)
    cell = (
        np.repeat(np.arange(len(bodies)) * (width + 1), [b.count(b":") for b in bodies]) + feature
    )
    if (cell[1:] <= cell[:-1]).any():
        raise ValueError
    values.ravel()[cell] = value
    return Block(path, rows, values, not feature.all())
