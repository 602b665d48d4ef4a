"""Read TREC's line formats, runs and qrels, a block of lines at a time."""

import io
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ltr.core.arrays import Ints
from ltr.runs.columns import CODED, TEXT, take, to_arrow, to_numpy
from ltr.runs.fields import (
    Layout,
    as_numbers,
    is_regular,
    other_blanks,
    sound_lines,
    split_words,
    visible_bytes,
)
from ltr.runs.pairs import Pairs
from ltr.runs.problems import Problems, quoted

_LONGEST_LINE = 1 << 20
_PIECE = 1 << 19


class Fields(NamedTuple):
    """The sound lines of a block: their numbers, and a column for each field that was wanted."""

    lines: Ints
    columns: list[pa.Array]


def read_lines(text: Iterable[str], layout: Layout, problems: Problems) -> Pairs:
    """The pairs of a file's sound lines."""
    wanted = {0: CODED, 2: TEXT, layout.value: pa.float64()}
    lines, (queries, docs, values) = read_fields(text, layout, wanted, problems)
    return Pairs.of(queries, docs, to_numpy(values), lambda row: int(lines[row]))


def read_fields(
    text: Iterable[str], layout: Layout, wanted: Mapping[int, pa.DataType], problems: Problems
) -> Fields:
    """The fields at the `wanted` positions, each as `TEXT`, `CODED` or float64."""
    blocks, done, blanks = [], 0, None
    for block in _whole_lines(text, problems):
        blanks = other_blanks(block, layout) if blanks is None else blanks
        for blank in blanks or b"":
            block = block.replace(bytes([blank]), b" ")
        if regular := _read_regular(block, layout, wanted, done):
            blocks.append(regular)
            done += len(regular.lines)
        else:
            blocks.append(_read_any(block, layout, wanted, done, problems))
            done += block.count(b"\n") - 1
    columns = [
        pa.chunked_array([chunk for block in blocks for chunk in block.columns[i].chunks], kind)
        for i, kind in enumerate(wanted.values())
    ]
    return Fields(np.concatenate([np.empty(0, np.int32), *(b.lines for b in blocks)]), columns)


def _read_regular(
    block: bytes, layout: Layout, wanted: Mapping[int, pa.DataType], done: int
) -> Fields | None:
    """Arrow's quick reading, for a block with one blank between fields and nothing amiss."""
    names = layout.fields
    types = {names[position]: kind for position, kind in wanted.items()}
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(block)[1:]),
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=_PIECE, use_threads=len(block) > _PIECE
            ),
            pyarrow.csv.ParseOptions(
                delimiter="\t" if b"\t" in block[:200] else " ", quote_char=False
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=types, include_columns=list(types), null_values=[]
            ),
        )
    except pa.ArrowInvalid:
        return None
    numbers = (to_numpy(column) for column in table.columns if column.type == pa.float64())
    if (
        not is_regular(memoryview(block)[1:], len(table) * len(names))
        or (b"#" in block and b"\n#" in block)
        or any(np.isnan(column).any() for column in numbers)
    ):
        return None
    return Fields(np.arange(done + 1, done + 1 + len(table), dtype=np.int32), table.columns)


def _read_any(
    block: bytes, layout: Layout, wanted: Mapping[int, pa.DataType], done: int, problems: Problems
) -> Fields:
    """Any blanks between fields, comments, empty lines and faults."""
    words, first, counts = split_words(block)
    sound = sound_lines(words, first, counts, layout)
    lines = np.flatnonzero(sound).astype(np.int32) + done + 1
    problems.add_rows(
        np.flatnonzero(~sound & (counts > 0)),
        lambda row: done + row + 1,
        lambda row: layout.miscount(int(counts[row])),
    )

    def column(position: int, kind: pa.DataType) -> pa.Array:
        cells = take(words, first[sound] + 2 * position)
        if kind != pa.float64():
            return cells.dictionary_encode() if kind == CODED else cells
        numbers, name = as_numbers(cells), layout.fields[position]
        problems.add_rows(
            np.flatnonzero(np.isnan(numbers)),
            lambda row: int(lines[row]),
            lambda row: f"{name} {quoted(cells[row])} is not a plain number; write it like 1234.5",
        )
        return to_arrow(numbers)

    return Fields(lines, [pa.chunked_array([column(*field)]) for field in wanted.items()])


def _whole_lines(text: Iterable[str], problems: Problems) -> Iterator[bytes]:
    """Blocks that start and end with a line break, whichever kind the file uses."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    rest = b"\n"
    for piece in text:
        data = visible_bytes(newlines.decode(piece))
        if end := data.rfind(b"\n") + 1:
            yield b"".join([rest, memoryview(data)[:end]])
            rest = b"\n"
        rest += data[end:]
        if len(rest) > _LONGEST_LINE:
            problems.add(None, "has a line of over a million characters; is it the right file?")
            return
    yield rest + b"\n"
