"""Everything that `ltr evaluate` reports on a set of runs, as tables or as JSON."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ltr.core.errors import InputError, choose
from ltr.core.files import StrPath
from ltr.core.sheet import Sheet
from ltr.evaluation.breakdown import against_median, breakdown
from ltr.evaluation.results import Evaluation
from ltr.evaluation.scoring import evaluate
from ltr.evaluation.significance import compare
from ltr.runs.files import name_runs

_TESTED = {"Δ": "difference", "p": "p", "corrected p": "corrected p"} | {
    count: count for count in ("wins", "ties", "losses")
}


@dataclass(frozen=True)
class Review:
    """An evaluation, and the further tables that were asked for, by a short name."""

    evaluation: Evaluation
    tables: dict[str, Sheet]

    def sheets(self) -> list[Sheet]:
        return [self.evaluation.sheet(), *self.tables.values()]

    def to_dict(self) -> dict[str, dict[str, Any]]:
        """`{run: {measure: value}}`. Tests add keys such as `P@5 p`; by query, a value is a dict."""
        by_query = "queries" in self.tables
        runs: dict[str, Any] = self.evaluation.per_query() if by_query else self.evaluation.means()
        for row in self.tables["significance"].rows if "significance" in self.tables else ():
            runs[row["system"]] |= {f"{row['measure']} {key}": row[c] for c, key in _TESTED.items()}
        return runs

    def save(self, path: StrPath, inputs: Iterable[StrPath] = ()) -> list[Path]:
        """Save the means as `path`, and each other table beside it, but never over an input."""
        main = Path(path)
        files = {main: self.evaluation.sheet()} | {
            main.with_stem(f"{main.stem}-{name}"): sheet for name, sheet in self.tables.items()
        }
        taken = {Path(source).resolve() for source in inputs}
        for file in files:
            if file.resolve() in taken or (file.exists() and file.resolve().parent in taken):
                raise InputError("is one of the inputs; save the tables under another name", file)
        for file, sheet in files.items():
            sheet.save(file)
        return list(files)


def review(
    qrels: StrPath,
    runs: Sequence[StrPath],
    measures: Sequence[str] | None = None,
    *,
    threshold: float | None = None,
    requests: Any = None,
    per_query: bool = False,
    baseline: StrPath | None = None,
    field: Sequence[StrPath] = (),
    by: Sequence[str] = (),
    **testing: Any,
) -> Review:
    """Evaluate runs, and test them against a baseline, group them, or set them against a field.

    `requests` is a frame with `query_id`, `user_id` and any context columns. `baseline` is one of
    the runs' names, or a file. `testing` is passed to `compare`.
    """
    named = name_runs(runs)
    if baseline is not None and str(baseline) not in named:
        if not Path(baseline).is_file():
            choose(named, str(baseline), "baseline, neither a file nor the run")
        named = name_runs([baseline, *named.values()])
        baseline = next(iter(named))
    people = (
        None
        if requests is None
        else dict(zip(requests["query_id"], requests["user_id"], strict=True))
    )
    evaluation = evaluate(qrels, named, measures, threshold=threshold, people=people)
    tables = {}
    if baseline is not None:
        tables["significance"] = compare(evaluation, str(baseline), **testing)
    if field:
        others = evaluate(qrels, field, measures, threshold=threshold)
        tables["median"] = against_median(evaluation, others, None, requests)
    for column in by:
        name = "by-" + "".join(c if c.isalnum() else "_" for c in column)
        tables[name] = (
            against_median(evaluation, others, column, requests)
            if field
            else breakdown(evaluation, column, requests)
        )
    if per_query:
        tables["queries"] = evaluation.query_sheet()
    return Review(evaluation, tables)
