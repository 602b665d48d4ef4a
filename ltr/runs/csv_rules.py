"""The rules that a 2013 or 2014 submission must keep."""

from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.arrays import Bools, Ints
from ltr.runs.columns import TEXT, bytes_of, matches, take, texts, to_numpy
from ltr.runs.expected import Expected
from ltr.runs.pairs import Pairs
from ltr.runs.problems import Problems, quoted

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

    def finish(self, expected: Expected | None) -> Pairs:
        """Check what takes all the rows: ranks without gaps, no repeats, and every request."""
        ranks = np.concatenate(self._ranks)
        columns = (pa.chunked_array(chunks, TEXT) for chunks in (self._queries, self._docs))
        pairs = Pairs.of(next(columns), next(columns), -ranks, self._line_of)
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
