"""The 2013 and 2014 submissions, a CSV row for each suggestion: their rules, reader and writer."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.arrays import Bools, Ints
from ltr.core.errors import InputError
from ltr.core.files import StrPath
from ltr.core.tables.delimited import DelimitedFile
from ltr.core.tables.files import FORMULA, read_located
from ltr.core.tables.inputs import Frame
from ltr.core.tables.schema import Column, Schema
from ltr.trec.columns import (
    TEXT,
    bytes_of,
    column_names,
    columns_of,
    encoded,
    joined,
    matches,
    take,
    texts,
    to_numpy,
)
from ltr.trec.expected import Expected
from ltr.trec.problems import Problems, quoted
from ltr.trec.scored import ScoredDocs

HEADER = ("groupid", "runid", "profile", "context", "rank", "title", "description", "url", "docId")
MAX_RANK = 50
MAX_CHARACTERS = {"title": 64, "description": 512}

Cells = Mapping[str, tuple[pa.Array, Ints]]
"""Each column's distinct texts and each row's place among them: a text is checked only once."""

_FORMS = {
    "profile": (r"^\S+$", "an id without spaces"),
    "context": (r"^\S+$", "an id without spaces"),
    "rank": ("^([1-9]|[1-4][0-9]|50)$", f"a whole number from 1 to {MAX_RANK}"),
    "url": (r"^(https?://[^\s/][^\r\n]*)?$", "an address that starts with http:// or https://"),
    "docId": (r"^(clueweb12-\d{4}(tw|wb)-\d{2}-\d{5})?$", "a ClueWeb12 id"),
}


def query_ids_of(profiles: pa.Array, contexts: pa.Array) -> pa.Array:
    """Each request's id, `<profile>-<context>`."""
    return pc.binary_join_element_wise(profiles.cast(TEXT), contexts.cast(TEXT), texts(["-"])[0])


class CsvChecker:
    """The track's rules, applied to the rows of one file as they come."""

    def __init__(self, problems: Problems, line_of: Callable[[int], int | None]) -> None:
        self._problems, self._line_of = problems, line_of
        self._rows = 0
        self._first: dict[str, str] = {}
        self._queries: list[pa.Array] = []
        self._docs: list[pa.Array] = []
        self._ranks = [np.empty(0)]

    def add(self, cells: Cells) -> None:
        """Check the next rows, of which there is at least one, cell by cell."""

        def cell(name: str, row: int) -> str:
            return str(cells[name][0][cells[name][1][row]])

        def refuse(name: str, bad: Bools, cause: str) -> None:
            self._add(bad[cells[name][1]], lambda row: f"{name} {quoted(cell(name, row))} {cause}")

        self._first = self._first or {name: cell(name, 0) for name in HEADER}
        for name in ("groupid", "runid"):
            other = np.array([text != self._first[name] for text in cells[name][0].to_pylist()])
            refuse(name, other, f"is not {quoted(self._first[name])}, as above; use one")
        for name in ("groupid", "runid", *MAX_CHARACTERS):
            refuse(name, ~matches(cells[name][0], r"\S"), "is empty; fill it in")
            refuse(name, _has_line_break(cells[name][0]), "has a line break; remove it")
        for name, limit in MAX_CHARACTERS.items():
            long = to_numpy(pc.utf8_length(cells[name][0])) > limit
            refuse(name, long, f"has more than {limit} characters; shorten it")
        sound = {name: matches(cells[name][0], form) for name, (form, _) in _FORMS.items()}
        for name, (_, what) in _FORMS.items():
            refuse(name, ~sound[name], f"must be {what}")
        self._check_document_kind(cells, cell)
        self._keep(cells, sound["rank"])

    def _check_document_kind(self, cells: Cells, cell: Callable[[str, int], str]) -> None:
        url, doc_id = (matches(cells[name][0], ".")[cells[name][1]] for name in ("url", "docId"))
        kind = "docId" if self._first["docId"] and not self._first["url"] else "url"
        self._add(
            (url == doc_id) | (url != (kind == "url")),
            lambda row: (
                f"{quoted(cell('title', row))} must have a {kind} and no "
                f"{'docId' if kind == 'url' else 'url'}: all rows use the one or the other"
            ),
        )

    def _add(self, bad: Bools, message: Callable[[int], str]) -> None:
        self._problems.add_rows(
            np.flatnonzero(bad), lambda row: self._line_of(self._rows + row), message
        )

    def _keep(self, cells: Cells, sound_ranks: Bools) -> None:
        profile, context, url, doc_id = (take(*cells[n]) for n in (*HEADER[2:4], *HEADER[-2:]))
        self._queries.append(query_ids_of(profile, context))
        self._docs.append(pc.binary_join_element_wise(url, doc_id, texts([""])[0]))
        ranks, codes = cells["rank"]
        numbers = [
            float(r) if ok else np.nan for r, ok in zip(ranks.to_pylist(), sound_ranks, strict=True)
        ]
        self._ranks.append(np.array(numbers)[codes])
        self._rows += len(codes)

    def finish(self, expected: Expected | None) -> ScoredDocs:
        """Check what takes all the rows: ranks without gaps, no repeats, and every request."""
        ranks = np.concatenate(self._ranks)
        columns = (pa.chunked_array(chunks, TEXT) for chunks in (self._queries, self._docs))
        pairs = ScoredDocs.of(next(columns), next(columns), -ranks, self._line_of)
        self._queries, self._docs = [], []
        pairs.check_unique(self._problems)
        # A request with an unreadable rank has been reported, and would only seem to have a gap.
        rows = np.flatnonzero(~np.isin(pairs.queries, pairs.queries[np.isnan(ranks)]))
        rows = rows[np.argsort(pairs.queries[rows] * (MAX_RANK + 1.0) + ranks[rows], kind="stable")]
        due = np.empty(len(ranks))
        due[rows] = np.where(
            np.diff(pairs.queries[rows], prepend=-1), 1, np.roll(ranks[rows], 1) + 1
        )
        self._problems.add_rows(
            rows[ranks[rows] != due[rows]],
            self._line_of,
            lambda row: (
                f"{pairs.describe(row)} has rank {ranks[row]:g} where {due[row]:g} is due; "
                "number each request's rows from 1, without gaps or repeats"
            ),
        )
        if expected:
            Expected(expected.query_ids).check(pairs, self._problems)
        return pairs


def _has_line_break(cells: pa.Array) -> Bools:
    # Looking through all the bytes at once is far quicker than a pattern, and nearly always enough.
    plain = bytes_of(cells).min(initial=ord(" ")) == ord(" ")
    return np.zeros(len(cells), bool) if plain else matches(cells, "[\r\n]")


_ROWS_AT_ONCE = 1 << 16
_SCORED = Schema(
    "submissions",
    (
        *(Column(name, "id", True) for name in ("runid", "profile", "context")),
        Column("rank", "count", True, low=1),
        *(Column(name, "id") for name in ("url", "docId")),
    ),
)


@dataclass(frozen=True)
class CsvSubmission:
    """What scoring needs. A document is a URL or a ClueWeb12 id; its score is minus its rank."""

    run_id: str
    suggestions: ScoredDocs


def read_csv_submission(path: StrPath) -> CsvSubmission:
    """Read a submission for scoring, in any form that a table may take."""
    table, origin = read_located(path, _SCORED)
    documents = [table[name] for name in ("url", "docId") if name in table.column_names]
    if not documents or not len(table):
        raise InputError("needs rows under the header " + ",".join(HEADER), path)
    docs = pc.coalesce(*documents)
    if docs.null_count:
        raise origin.error(pc.index(docs.is_null(), True).as_py(), "needs a url or a docId")
    run_ids, runs = encoded(table["runid"])
    if len(run_ids) > 1:
        raise origin.error(int(runs.argmax()), "has another runid; keep one run in a file")
    queries = query_ids_of(table["profile"], table["context"])
    ranks = to_numpy(table["rank"].cast(pa.float64()))
    pairs = ScoredDocs.of(queries, docs, -ranks, origin.line)
    return CsvSubmission(str(run_ids[0]), pairs)


def check_csv_file(
    path: StrPath, first_line: str, expected: Expected | None, problems: Problems
) -> ScoredDocs | None:
    """Apply all of the track's rules to a file. None means that its rows could not be read."""
    if [name.strip('"') for name in first_line.split(",")] != list(HEADER):
        problems.add(1, f"the first line must be exactly {','.join(HEADER)}")
    schema = Schema("submissions", tuple(Column(name, required=True) for name in HEADER))
    source = DelimitedFile(path, schema)
    checker = CsvChecker(problems, source.line_of)
    try:
        table = source.read()
    except InputError:
        ragged = [(line, len(row)) for line, row in source.rows() if len(row) != len(HEADER)]
        if not ragged:
            raise
        for line, count in ragged:
            problems.add(
                line, f"has {count} fields, not {len(HEADER)}; quote text that has a comma"
            )
        return None
    if schema.lacking(table.column_names):
        return None
    positions = {column.name: i for i, column in schema.match(table.column_names).items()}
    for batch in filter(len, table.to_batches()):
        checker.add({name: encoded(batch.column(i)) for name, i in positions.items()})
    return checker.finish(expected)


def write_csv_rows(
    stream: BinaryIO,
    chunks: Iterable[Frame],
    names: Mapping[str, str],
    expected: Expected | None,
    problems: Problems,
) -> ScoredDocs:
    """Check and write suggestions down to rank 50. `names` gives the groupid and the runid."""
    checker = CsvChecker(problems, lambda row: None)
    stream.write(",".join(HEADER).encode() + b"\n")
    for chunk in chunks:
        document = "url" if "url" in column_names(chunk) else "doc_id"
        wanted = ["query_id", "rank", *MAX_CHARACTERS, document]
        table = pa.Table.from_arrays(columns_of(chunk, wanted, problems.path), wanted)
        if (pc.max(table["rank"]).as_py() or 0) > MAX_RANK:
            table = table.filter(pc.less_equal(table["rank"], MAX_RANK))
        for batch in filter(len, table.to_batches(_ROWS_AT_ONCE)):
            cells = _cells(batch, names, problems)
            checker.add(cells)
            fields = [take(_field(name, cells[name][0]), cells[name][1]) for name in HEADER]
            stream.write(joined(fields, ","))
    return checker.finish(expected)


def _cells(batch: pa.RecordBatch, names: Mapping[str, str], problems: Problems) -> Cells:
    first = np.zeros(len(batch), np.int32)
    cells: dict[str, tuple[pa.Array, Ints]] = {
        name: (texts([names.get(name, "")]), first) for name in HEADER
    }
    for name, column in zip(batch.column_names, batch.columns, strict=True):
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        cells["docId" if name == "doc_id" else name] = encoded(column.cast(TEXT).fill_null(""))
    query_ids, codes = cells.pop("query_id")
    halves = pc.extract_regex(query_ids, "^(?P<profile>.+)-(?P<context>[^-]+)$")
    if halves.null_count:
        odd = quoted(query_ids.filter(halves.is_null())[0])
        problems.add(None, f"request {odd} is not named <profile>-<context>; use format 2015")
    return cells | {name: (halves.field(name), codes) for name in ("profile", "context")}


def _field(name: str, cells: pa.Array) -> pa.Array:
    """Cells as the file holds them. Text that a spreadsheet would run gets an apostrophe."""
    if name not in MAX_CHARACTERS and not matches(cells, '[",]').any():
        return cells
    if name in MAX_CHARACTERS and matches(cells, "^[-+=@]").any():
        guarded = pc.replace_substring_regex(cells, FORMULA, r"'\1")
        cells = pc.utf8_slice_codeunits(guarded, 0, MAX_CHARACTERS[name])
    if (bytes_of(cells) == ord('"')).any():
        cells = pc.replace_substring(cells, '"', '""')
    mark, nothing = texts(['"', ""])
    return pc.binary_join_element_wise(mark, cells, mark, nothing)
