"""TREC's line formats, runs and qrels: read a block at a time, and written from columns.

Arrow reads each block in which every line is sound. A plain loop reads any other block, with its
comments, blank lines and faults.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError
from ltr.core.files import StrPath
from ltr.core.tables.ids import ERROR_VALUE
from ltr.core.tables.kernels import cast, compute
from ltr.trec.columns import CODED, TEXT, encoded, joined, matches, take, texts, to_arrow, to_numpy
from ltr.trec.problems import Problems, quoted
from ltr.trec.scored import ScoredDocs

Blocks = Iterable[tuple[int, str]]
"""Whole lines, and the number of each block's first, as `iter_line_blocks` gives them."""

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\xa0"), " ")
_SPACES = bytes.maketrans(bytes(range(32)), b" " * 10 + b"\n" + b" " * 21)
_NUMBER = r"^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$"
_LOST_QUERY = re.compile(rf"(?!##){ERROR_VALUE} ")  # `#NAME?` starts no comment
_PIECE = 1 << 19


@dataclass(frozen=True)
class LineFormat:
    """The fields of a line. `value` is the one that holds the score or the grade."""

    name: str
    fields: tuple[str, ...]
    value: str

    def fits(self, words: Sequence[str]) -> bool:
        """Words after a run's tag are ignored, as trec_eval ignores them."""
        if len(words) <= len(self.fields) or self.fields[-1] != "tag":
            return len(words) == len(self.fields)
        # A space in an id shifts the fields, so that the line still ends with a score and a tag.
        return bool(re.match(_NUMBER, words[3])) and not re.match(_NUMBER, words[-2])

    def miscount(self, count: int) -> str:
        expected = f"has {count} field{'s' * (count != 1)}, but a {self.name} line has "
        expected += f"{len(self.fields)} ({' '.join(self.fields)})"
        if {count, len(self.fields)} == {4, 6}:
            return f"{expected}; are the qrels and the run the wrong way round?"
        if count > len(self.fields):
            return f"{expected}; does an id contain a space? Replace it with '_'"
        return f"{expected}; add what is missing, or a header, or '#' before a title"


RUN_LINE = LineFormat("run", ("query_id", "Q0", "doc_id", "rank", "score", "tag"), "score")
SHORT_RUN_LINE = LineFormat("short run", ("query_id", "doc_id", "rank"), "rank")
"""As MS MARCO has them. Other tools put a score in place of the rank."""
QRELS_LINE = LineFormat("qrels", ("query_id", "0", "doc_id", "relevance"), "relevance")


class Fields(NamedTuple):
    """The numbers of the sound lines, and a table of the fields that were wanted."""

    lines: Ints
    table: pa.Table


def read_lines(blocks: Blocks, form: LineFormat, problems: Problems) -> ScoredDocs:
    """The documents of a file's sound lines."""
    wanted = {"query_id": CODED, "doc_id": TEXT, form.value: pa.float64()}
    lines, table = read_fields(blocks, form, wanted, problems)
    queries, docs, values = table.columns
    return ScoredDocs.of(queries, docs, to_numpy(values), lambda row: int(lines[row]))


def read_fields(
    blocks: Blocks, form: LineFormat, wanted: Mapping[str, pa.DataType], problems: Problems
) -> Fields:
    """The `wanted` fields, each as `TEXT`, `CODED` or float64."""
    parts, separators = [], None
    for first, text in blocks:
        text = text if text.isascii() else text.translate(_INVISIBLE)
        separators = _separators(text, form) if separators is None else separators
        for separator in separators or "":
            text = text.replace(separator, " ")
        block = text.encode()
        parts.append(
            _by_arrow(block, first, form, wanted)
            or _by_arrow(block := _single_spaced(block), first, form, wanted)
            or _by_line(block, first, form, wanted, problems)
        )
    lines, tables = zip(*parts or [_by_line(b"", 1, form, wanted, problems)], strict=True)
    return Fields(np.concatenate(lines), pa.concat_tables(tables))


def first_line(text: str) -> str:
    """The first that is neither empty nor a comment."""
    found = re.search(r'(?m)^(?![ \t"]*#).*[^\s,;"].*', text)
    return found[0] if found else ""


def _separators(text: str, form: LineFormat) -> str | None:
    """What separates fields besides spaces, as in a spreadsheet's file. The first line tells."""
    if not (line := first_line(text)):
        return None
    others = '\t"' if line.count('"') > 1 else "\t"
    if len(line.split()) >= len(form.fields) and not line.split()[0].endswith(","):
        return others
    return others + next((m for m in ";|," if line.count(m) >= len(form.fields) - 1), "")


def _single_spaced(block: bytes) -> bytes:
    """Aligned columns with one space between them, so that Arrow reads those too."""
    data = np.frombuffer(block.translate(_SPACES) + b"\n", np.uint8)
    spare = (data[:-1] == ord(" ")) & (data[1:] <= ord(" "))
    return bytes(data[:-1][~spare].data).replace(b"\n ", b"\n").lstrip(b" ")


def _count_gaps(lines: bytes | memoryview) -> int:
    """The number of blanks, if each stands alone after a word; else -1."""
    blank = np.frombuffer(lines, np.uint8) <= ord(" ")
    doubled = blank[:1].any() or (blank[1:] & blank[:-1]).any()
    return -1 if doubled else int(np.count_nonzero(blank))


def _by_arrow(
    block: bytes, first: int, form: LineFormat, wanted: Mapping[str, pa.DataType]
) -> Fields | None:
    gaps = _count_gaps(block)
    if gaps < 0 or block.endswith(b" ") or (b"#" in block and b"\n#" in b"\n" + block):
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(
                column_names=form.fields, block_size=_PIECE, use_threads=len(block) > _PIECE
            ),
            pyarrow.csv.ParseOptions(delimiter=" ", quote_char=False),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=wanted, include_columns=list(wanted), null_values=[]
            ),
        )
    except pa.ArrowInvalid:
        return None
    unknown = form.value in wanted and np.isnan(to_numpy(table[form.value])).any()
    if unknown or gaps + (not block.endswith(b"\n")) != len(table) * len(form.fields):
        return None
    return Fields(np.arange(first, first + len(table), dtype=np.int32), table)


def _by_line(
    block: bytes,
    first: int,
    form: LineFormat,
    wanted: Mapping[str, pa.DataType],
    problems: Problems,
) -> Fields:
    lines, rows = [], []
    for number, line in enumerate(block.decode().split("\n"), first):
        if not line or (line.startswith("#") and not _LOST_QUERY.match(line)):
            continue
        if form.fits(words := line.split(" ")):
            lines.append(number)
            rows.append(words)
        else:
            problems.add(number, form.miscount(len(words)))

    def column(name: str) -> pa.Array:
        position = form.fields.index(name)
        cells = texts([words[position] for words in rows])
        if name != form.value:
            return compute("dictionary_encode", cells) if wanted[name] == CODED else cells
        numbers = _as_numbers(cells)
        problems.add_rows(
            np.flatnonzero(np.isnan(numbers)),
            lines.__getitem__,
            lambda row: f"{name} {quoted(cells[row])} is not a plain number; write it like 1234.5",
        )
        return to_arrow(numbers)

    table = pa.Table.from_arrays(list(map(column, wanted)), list(wanted))
    return Fields(np.array(lines, np.int32), table)


def _as_numbers(cells: pa.Array) -> Floats:
    """NaN stands for each cell that is not a number, or that could be either of two."""
    with suppress(pa.ArrowInvalid):
        return to_numpy(cast(cells, pa.float64()))
    from ltr.core.tables.cells import CellError, parse_cells

    distinct, codes = encoded(compute("replace_substring", cells, pattern="−", replacement="-"))
    readable = np.flatnonzero(matches(distinct, _NUMBER))
    numbers = np.full(len(distinct), np.nan)
    with suppress(CellError):
        numbers[readable] = to_numpy(parse_cells(take(distinct, readable), "number"))
    return numbers[codes]


def trec_lines(fields: Sequence[pa.Array | str], path: StrPath) -> memoryview:
    """Lines of fields between spaces. Ids that would not read back as they are, are refused."""

    def refuse(ids: pa.Array, bad: pa.Array, cause: str) -> None:
        if compute("any", bad).as_py():
            found = quoted(ids.filter(bad)[0])
            raise InputError(f"an id in a TREC file cannot {cause}; rename {found}", path)

    columns = [f if isinstance(f, str) else f.cast(TEXT) for f in fields]
    query, doc = columns[0], columns[2]
    data = joined(columns, " ")
    if _count_gaps(data) != len(fields) * len(query):
        for ids in (query, doc):
            refuse(
                ids, compute("match_substring_regex", ids, pattern=r"[\x00- ]"), "contain a space"
            )
        raise InputError("cannot be written: a row has an empty id or no number", path)
    refuse(query, compute("starts_with", query, pattern="#"), "start a line with '#'")
    return data
