"""The 2015 and 2016 submissions: one JSON line for each request, ordering its candidates."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from ltr.core.errors import InputError
from ltr.core.files import StrPath, iter_line_blocks, iter_lines
from ltr.core.jsonfiles import JsonObject, parse_json
from ltr.trec.columns import texts
from ltr.trec.expected import Expected
from ltr.trec.problems import Problems, quoted, some
from ltr.trec.scored import ScoredDocs

Records = Sequence[tuple[int | None, JsonObject]]
"""Each request's line and object."""

_NUMBER = "0|[1-9][0-9]{0,14}"


def read_records(path: StrPath, problems: Problems) -> Records:
    """The lines that hold a JSON object."""
    records = []
    for line, text in iter_lines(path):
        try:
            record = parse_json(text)
        except InputError as error:
            problems.add(line, f"{error.cause}; write one whole request on each line")
            continue
        if isinstance(record, dict):
            records.append((line, record))
        else:
            problems.add(line, "is not a JSON object; write one request on each line")
    return records


def check_bytes(path: StrPath, problems: Problems) -> None:
    """The organisers' validator parses every line of the bytes, and so refuses what we can read."""
    with pa.input_stream(str(path)) as stream:
        if stream.read(3).startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            problems.add(1, "starts with a byte-order mark; save it as UTF-8 without one")
    for first, block in iter_line_blocks(path):
        for line, text in enumerate(block.split("\n"), first):
            if not text.strip():
                problems.add(line, "is blank; remove it, so that every line is a request")


def suggestions_of(records: Records, problems: Problems) -> ScoredDocs:
    """The suggestions, in either year's place, with minus the rank as the score."""
    lines: dict[str, int | None] = {}
    lists = []
    for line, record in records:
        body, query = record.get("body"), record.get("id")
        docs = (body if isinstance(body, dict) else record).get("suggestions")
        if not _is_id(query):
            problems.add(line, "needs the request's id, a whole number or a string, under 'id'")
        elif not isinstance(docs, list) or not all(map(_is_id, docs)):
            problems.add(line, "needs a list of document ids under 'body', then 'suggestions'")
        elif str(query) in lines:
            problems.add(line, f"request {quoted(query)} is on line {lines[str(query)]} too")
        else:
            lines[str(query)] = line
            lists += [(str(query), docs)] if docs else []
    sizes = [len(docs) for _, docs in lists]
    queries = np.repeat(np.arange(len(lists)), sizes)
    return ScoredDocs(
        texts([query for query, _ in lists]),
        queries,
        texts([str(doc) for _, docs in lists for doc in docs]),
        np.concatenate([np.empty(0), *(-np.arange(1.0, size + 1) for size in sizes)]),
        lambda row: lines[lists[queries[row]][0]],
    )


def _is_id(value: object) -> bool:
    return type(value) in (str, int) and value != ""


def check_records(records: Records, expected: Expected | None, problems: Problems) -> ScoredDocs:
    """Apply all of the track's rules."""
    first: dict[str, str] = {}
    for line, record in records:
        _check_keys(line, record, expected, problems)
        for key in filter(record.__contains__, ("groupid", "runid")):
            value = record[key]
            if not isinstance(value, str) or not value.strip():
                problems.add(line, f"{key} must be a string that is not empty")
            elif first.setdefault(key, value) != value:
                problems.add(line, f"{key} {quoted(value)} is not {quoted(first[key])}; use one")
    answers = suggestions_of(records, problems)
    answers.check_unique(problems)
    if expected:
        expected.check(answers, problems)
        lines = {str(record.get("id")): line for line, record in reversed(records)}
        for query, docs in expected.left_out(answers).items():
            cause = f"request {quoted(query)} must order all its candidates, but lacks {some(docs)}"
            problems.add(lines[query], cause)
    return answers


def _check_keys(
    line: int | None, record: JsonObject, expected: Expected | None, problems: Problems
) -> None:
    def check(place: str, found: JsonObject, *keys: str) -> None:
        if set(found) != set(keys):
            listed = ", ".join(map(quoted, list(found)[:8])) or "none"
            problems.add(
                line, f"the keys{place} must be exactly {', '.join(keys)}; found: {listed}"
            )

    # Only 2016's first phase, which had no candidates, is known to have done without a body.
    may_lack_body = not expected or (expected.track != "2015" and not expected.candidates)
    holder = "suggestions" if "suggestions" in record and may_lack_body else "body"
    check("", record, "id", "groupid", "runid", holder)
    if isinstance(record.get("body"), dict):
        check(" of body", record["body"], "suggestions")
    query = record.get("id")
    # A user's own requests may have names, which only a string can hold.
    if isinstance(query, str) and (not expected or re.fullmatch(_NUMBER, query)):
        problems.add(line, f"the id {quoted(query)} must be a number, without quotation marks")


def make_records(
    rankings: Iterable[tuple[str, list[str]]], group_id: str, run_id: str
) -> Iterator[JsonObject]:
    """Each request's object. A numeric id is written as a number, as the track's requests are."""
    for query, docs in rankings:
        number = int(query) if re.fullmatch(_NUMBER, query) else query
        yield {"id": number, "groupid": group_id, "runid": run_id, "body": {"suggestions": docs}}
