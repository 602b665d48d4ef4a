"""Write a submission that the track would accept, or none at all."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable

from ltr.core.errors import InputError, choose
from ltr.core.files import StrPath, output
from ltr.core.tables.inputs import Frame
from ltr.trec.columns import TEXT, columns_of
from ltr.trec.expected import Expected
from ltr.trec.problems import Problems, quoted
from ltr.trec.submission_csv import write_csv_rows
from ltr.trec.submission_json import check_records, make_records

FORMATS = {"2013": "csv", "2014": "csv", "2015": "json", "2016": "json"}


class _Refusal(Problems):
    """Raises at the first problem, with a message that says that the file was not written."""

    def add(self, line: int | None, message: str) -> None:
        raise InputError(f"not written, as the track would refuse it: {message}", self.path)


def write_submission(
    path: StrPath,
    suggestions: Frame | Iterable[Frame],
    format: str,
    group_id: str,
    run_id: str,
    expected: Expected | None = None,
) -> None:
    """Write suggestions in the format of a year, "2013" to "2016", if they keep all its rules.

    `suggestions` is a frame or an Arrow table, or an iterable of them, with `query_id, doc_id,
    rank`. For 2013 and 2014 they also need `title, description, url`, and ranks past 50 are left
    out; without a `url` column, `doc_id` must be a ClueWeb12 id.
    """
    kind = choose(FORMATS, str(format), "submission format")
    check_names(group_id, run_id)
    chunks = [suggestions] if isinstance(suggestions, Frame) else suggestions
    problems = _Refusal(path)
    with output(path) as stream:
        if kind == "csv":
            names = {"groupid": group_id, "runid": run_id}
            answers = write_csv_rows(stream, chunks, names, expected, problems)
        else:
            records = list(make_records(_rankings(chunks, problems), group_id, run_id))
            rules = expected and Expected(expected.query_ids, expected.candidates, str(format))
            answers = check_records([(None, record) for record in records], rules, problems)
            stream.writelines(json.dumps(record).encode() + b"\n" for record in records)
        if not len(answers):
            problems.add(None, "it has no suggestions")


def check_names(group_id: str, run_id: str) -> None:
    """Refuse ids that the track's judgment files, which are split at spaces, could not hold."""
    for what, name in (("group", group_id), ("run", run_id)):
        if not re.fullmatch(r"\w[\w.+@-]*", name):
            raise InputError(
                f"the {what} id {quoted(name)} must be letters, digits, '_', '.' or '-'"
            )


def _rankings(chunks: Iterable[Frame], problems: Problems) -> Iterable[tuple[str, list[str]]]:
    ranked: dict[str, dict[int, str]] = defaultdict(dict)
    for chunk in chunks:
        queries, docs, ranks = columns_of(chunk, ("query_id", "doc_id", "rank"), problems.path)
        columns = (queries.cast(TEXT), docs.cast(TEXT), ranks)
        for query, doc, rank in zip(*(column.to_pylist() for column in columns), strict=True):
            if query is None or rank is None or rank in ranked[query]:
                problems.add(None, f"{quoted(doc)} needs a request, and a rank of its own there")
            ranked[query][rank] = doc
    return [(query, [docs[rank] for rank in sorted(docs)]) for query, docs in ranked.items()]
