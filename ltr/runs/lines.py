"""TREC's line formats, runs and qrels, split into fields a block of lines at a time."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.arrays import Bools, Floats, Ints
from ltr.core.cells import CellError, parse_cells
from ltr.runs.columns import cut, encoded, matches, take, to_numpy, whole
from ltr.runs.pairs import Pairs
from ltr.runs.problems import Problems, quoted

_BLOCK = 1 << 19  # characters: the arrays made from this many stay in the processor's cache
_LONGEST_LINE = 1 << 20
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\xa0"), " ")
_NUMBER = r"^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$"


@dataclass(frozen=True)
class Layout:
    """The fields of a line. The query is the first and the document the third."""

    name: str
    fields: tuple[str, ...]
    value: int
    """The position of the score or the grade."""
    open_ended: bool = False
    """Words after the last field are ignored, as trec_eval ignores them in a run."""

    def miscount(self, count: int) -> str:
        expected = f"has {count} field{'s' * (count != 1)}, but a {self.name} line has "
        expected += f"{len(self.fields)} ({' '.join(self.fields)})"
        if {count, len(self.fields)} == {4, 6}:
            return f"{expected}; are the qrels and the run the wrong way round?"
        if count > len(self.fields):
            return f"{expected}; does an id contain a space? Replace it with '_'"
        return f"{expected}; add what is missing, or name the columns in a header"


RUN_LINE = Layout("run", ("query_id", "Q0", "doc_id", "rank", "score", "tag"), 4, open_ended=True)
QRELS_LINE = Layout("qrels", ("query_id", "0", "doc_id", "relevance"), 3)


def read_lines(text: Iterable[str], layout: Layout, problems: Problems) -> Pairs:
    """The pairs of a file's sound lines."""
    lines, (queries, docs, values) = read_fields(text, layout, (0, 2, layout.value), problems)
    numbers = [np.empty(0)]
    for cells in values.chunks:
        numbers.append(_numbers(cells))
    scores = np.concatenate(numbers)
    pairs = Pairs.of(queries, docs, scores, lambda row: int(lines[row]))
    problems.add_rows(
        np.flatnonzero(np.isnan(scores)),
        pairs.line_of,
        lambda row: (
            f"{layout.fields[layout.value]} {quoted(values[row])} is not a number; "
            "write it like 1234.5, or remove the line"
        ),
    )
    return pairs


def read_fields(
    text: Iterable[str], layout: Layout, wanted: Sequence[int], problems: Problems
) -> tuple[Ints, list[pa.ChunkedArray]]:
    """The number of each sound line, and its fields at the `wanted` positions."""
    lines: list[Ints] = [np.empty(0, np.int32)]
    columns: list[list[pa.Array]] = [[] for _ in wanted]
    done, blanks = 0, None
    for block in _whole_lines(text, problems):
        blanks = _blanks(block, layout) if blanks is None else blanks
        for blank in blanks or b"":
            block = block.replace(bytes([blank]), b" ")
        words, first, counts = _split(block)
        sound = _sound(words, first, counts, layout)
        problems.add_rows(
            np.flatnonzero(~sound & (counts > 0)) + done + 1,
            int,
            lambda line: layout.miscount(counts[line - done - 1]),  # noqa: B023
        )
        for column, position in zip(columns, wanted, strict=True):
            column.append(take(words, first[sound] + 2 * position))
        lines.append(np.flatnonzero(sound).astype(np.int32) + done + 1)
        done += len(counts)
    return np.concatenate(lines), [pa.chunked_array(c, pa.large_string()) for c in columns]


def _whole_lines(text: Iterable[str], problems: Problems) -> Iterator[bytes]:
    """Blocks that start and end with a line break, whichever kind the file uses."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    rest = "\n"
    for piece in text:
        for start in range(0, len(piece), _BLOCK):
            block = rest + newlines.decode(piece[start : start + _BLOCK])
            end = block.rfind("\n")
            yield _visible(block[: end + 1])
            rest = block[end:]
            if len(rest) > _LONGEST_LINE:
                problems.add(None, "has a line of over a million characters; is it the right file?")
                return
    yield _visible(rest + "\n")


def _visible(text: str) -> bytes:
    return (text if text.isascii() else text.translate(_INVISIBLE)).encode()


def _blanks(block: bytes, layout: Layout) -> bytes | None:
    """What else separates fields, as in a file saved from a spreadsheet. The first line tells."""
    for line in io.BytesIO(block):
        if line.strip(b' \t\n,;"') and not line.lstrip(b' \t"').startswith(b"#"):
            quotes = b'"' if line.count(b'"') > 1 else b""
            if len(line.split()) >= len(layout.fields) and not line.split()[0].endswith(b","):
                return quotes
            marks = (m for m in (b";", b"|", b",") if line.count(m) >= len(layout.fields) - 1)
            return next(marks, b"") + quotes
    return None


def _split(block: bytes) -> tuple[pa.Array, Ints, Ints]:
    """Words and gaps in turn; where each line's first word is among them; each line's count."""
    data = np.frombuffer(block, np.uint8)
    blank = data <= ord(" ")
    edges = np.append(np.flatnonzero(blank[1:] != blank[:-1]) + 1, len(data) - 1)
    bounds = np.searchsorted(edges[:-1], np.flatnonzero(data == ord("\n")), "right")
    first, counts = bounds[:-1], np.diff(bounds) // 2
    counts[data[edges[first]] == ord("#")] = 0
    return cut(block, edges), first, counts


def _sound(words: pa.Array, first: Ints, counts: Ints, layout: Layout) -> Bools:
    sound = counts == len(layout.fields)
    long = np.flatnonzero(counts > len(layout.fields))
    if layout.open_ended and len(long):
        # A space in an id shifts the fields, so that the line still ends with a score and a tag.
        ranked = _is_number(take(words, first[long] + 2 * (layout.value - 1)))
        shifted = _is_number(take(words, first[long] + 2 * (counts[long] - 2)))
        sound[long] = ranked & ~shifted
    return np.asarray(sound)


def _is_number(cells: pa.Array) -> Bools:
    return matches(cells, _NUMBER)


def _numbers(cells: pa.Array) -> Floats:
    """NaN stands for each cell that is not a number, or that could be either of two."""
    with suppress(pa.ArrowInvalid):
        return to_numpy(cells.cast(pa.float64()))
    distinct, codes = encoded(pc.replace_substring(whole(cells), "−", "-"))
    readable = np.flatnonzero(_is_number(distinct))
    numbers = np.full(len(distinct), np.nan)
    with suppress(CellError):
        numbers[readable] = to_numpy(parse_cells(take(distinct, readable), "number"))
    return numbers[codes]
