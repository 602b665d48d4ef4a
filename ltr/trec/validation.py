"""Check a run or a submission in full, and list every problem with its line."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ltr.core.errors import InputError
from ltr.core.files import StrPath, iter_line_blocks
from ltr.core.tables.results import ResultSheet, ShownAsSheet
from ltr.trec.columns import CODED, encoded, matches
from ltr.trec.expected import Expected
from ltr.trec.lines import RUN_LINE, read_fields
from ltr.trec.problems import Problem, Problems, quoted, some
from ltr.trec.runs import RUN_TABLE, load_run, sniff
from ltr.trec.scored import ScoredDocs
from ltr.trec.submission_csv import check_csv_file
from ltr.trec.submission_json import check_bytes, check_records, read_records
from ltr.trec.submissions import FORMATS

_KINDS = {
    "csv submission": "2013/2014 submission",
    "json submission": "2015/2016 submission",
    "lines": "TREC run",
}


@dataclass(frozen=True, repr=False)
class Validation(ShownAsSheet):
    """The verdict on a file. `problems` holds the first 100,000 of `problem_count`, by line."""

    path: str
    kind: str
    requests: int
    suggestions: int
    problems: tuple[Problem, ...]
    problem_count: int
    notes: tuple[str, ...]
    """What is allowed but worth knowing, and what was not checked."""

    @property
    def valid(self) -> bool:
        return not self.problem_count

    def to_dict(self) -> dict[str, object]:
        problems = [problem._asdict() for problem in self.problems]
        return {"valid": self.valid, **vars(self), "problems": problems}

    def sheet(self) -> ResultSheet:
        """A row for each problem."""
        verdict = f"a valid {self.kind}" if self.valid else f"{self.problem_count:,} problems"
        rows = [problem._asdict() for problem in self.problems]
        return ResultSheet(f"{self.path}: {verdict}", rows, self.notes)

    def __str__(self) -> str:
        lines = [str(InputError(message, self.path, line)) for line, message in self.problems]
        if unlisted := self.problem_count - len(self.problems):
            lines.append(f"{self.path}: and {unlisted:,} more")
        if self.valid:
            size = f"{self.suggestions:,} suggestions for {self.requests:,} requests"
            lines.append(f"{self.path}: a valid {self.kind} of {size}.")
        return "\n".join([*lines, *self.notes]) + "\n"


def validate_file(path: StrPath, expected: Expected | None = None) -> Validation:
    """Check a file's form and, given `expected`, that it answers exactly those requests."""
    if not Path(path).is_file():
        raise InputError("is not a file; name a run or a submission on disk", path)
    problems, kind, answers = Problems(path, collecting=True), "run", None
    notes = [] if expected else ["No requests were given, so only the form was checked."]
    try:
        form, text = sniff(path, RUN_TABLE)
        kind = _KINDS.get(form, kind)
        year = expected and expected.track
        if year and form.endswith("submission") and not form.startswith(FORMATS[year]):
            problems.add(None, f"is a {kind}, but the requests are those of {year}")
            expected = None
        if form == "csv submission":
            answers = check_csv_file(
                path, next(iter(text))[1].partition("\n")[0], expected, problems
            )
        elif form == "json submission":
            check_bytes(path, problems)
            records = read_records(path, problems)
            answers = check_records(records, expected, problems)
            if not expected and any("suggestions" in record for _, record in records):
                notes.append("Suggestions outside a body suit only the first phase of 2016.")
        else:
            answers = load_run(path, problems)
            notes += _check_run(answers, expected, problems)
            if form == "lines":
                _check_ranks_and_tags(path, answers, problems)
    except InputError as error:
        problems.add(error.line, error.cause)
    if answers is None:
        notes.append("The rest cannot be checked until this is mended.")
    elif not len(answers) and not problems.count:
        problems.add(None, "has no suggestions")
    sizes = (0, 0) if answers is None else (len(answers.query_ids), len(answers))
    listed = sorted(problems.listed, key=lambda problem: problem.line or np.inf)
    return Validation(str(path), kind, *sizes, tuple(listed), problems.count, tuple(notes))


def _check_run(run: ScoredDocs, expected: Expected | None, problems: Problems) -> Iterable[str]:
    if expected:
        expected.check(run, problems)
        if short := list(expected.left_out(run)):
            yield f"Requests that lack some candidates, which only a run may do: {some(short)}."
    if tied := run.tied_queries():
        yield f"Requests with tied scores, which go by document id and not by rank: {some(tied)}."


def _check_ranks_and_tags(path: StrPath, run: ScoredDocs, problems: Problems) -> None:
    """Evaluators ignore both fields, so a rank that contradicts the scores misleads the author."""
    if not len(run):
        return
    _, fields = read_fields(
        iter_line_blocks(path),
        RUN_LINE,
        {"rank": CODED, "tag": CODED},
        Problems(path, collecting=True),
    )
    (ranks, rank_of), (tags, tag_of) = map(encoded, fields.columns)
    problems.add_rows(
        np.flatnonzero(tag_of != tag_of[0]),
        run.line_of,
        lambda row: f"the tag {quoted(tags[tag_of[row]])} is not {quoted(tags[0])}; use one",
    )
    whole = matches(ranks, r"^\d{1,15}(\.0+)?$")
    problems.add_rows(
        np.flatnonzero(~whole[rank_of]),
        run.line_of,
        lambda row: f"rank {quoted(ranks[rank_of[row]])} is not a whole number",
    )
    numbers = [float(r) if ok else np.nan for r, ok in zip(ranks.to_pylist(), whole, strict=True)]
    stated = np.array(numbers)[rank_of]
    rows = np.lexsort((stated, -run.values, run.queries))
    same_query = run.queries[rows[1:]] == run.queries[rows[:-1]]
    risen = same_query & (stated[rows[1:]] < stated[rows[:-1]]) & ~np.isnan(run.values[rows[1:]])
    problems.add_rows(
        np.sort(rows[1:][risen]),
        run.line_of,
        lambda row: (
            f"{run.describe(row)} is ranked above a document with a higher score; "
            "evaluators go by the score, so give the best document the highest"
        ),
    )
