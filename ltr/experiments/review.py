"""All that `ltr evaluate` finds out about a set of runs: means, tests, groups and queries."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ltr.core.errors import InputError, did_you_mean
from ltr.core.files import StrPath, is_among, is_path, sha256, write_text
from ltr.core.jsonfiles import read_json
from ltr.core.outputs import replacing
from ltr.core.tables.inputs import TableSource
from ltr.core.tables.results import ResultSheet, sheet_format
from ltr.trec.evaluation import scoring
from ltr.trec.evaluation.measures import MeasureNames
from ltr.trec.evaluation.results import Evaluation
from ltr.trec.qrels import load_qrels
from ltr.trec.runs import Runs, TableLike, name_runs, run_name
from ltr.trec.track_qrels import is_track_judgments

if TYPE_CHECKING:
    from ltr.data.dataset import Dataset

_TESTED = ("Δ", "p", "corrected p", "wins", "ties", "losses", "detectable")
_SIDE_TABLE = r"-(significance|paper|median|queries|by-\w+)"


@dataclass(frozen=True, eq=False, repr=False)
class Review(Evaluation):
    """An evaluation with the further `tables` that were asked for, such as the tests."""

    inputs: tuple[StrPath, ...] = ()
    tables: dict[str, ResultSheet] = field(init=False, default_factory=dict)

    def sheets(self) -> list[ResultSheet]:
        """The means, and then the other tables but the paper's, which repeats them."""
        return [self.sheet(), *(sheet for name, sheet in self.tables.items() if name != "paper")]

    def to_dict(self) -> dict[str, dict[str, object]]:
        """`{run: {measure: value}}`. Tests add keys like `P@5 p`; by query, a value is a dict."""
        runs: dict[str, dict[str, object]] = {run: {**by} for run, by in self.means().items()}
        for system, by_query in self.per_query().items() if "queries" in self.tables else ():
            runs[system] |= by_query
        for row in self.tables["significance"].rows if "significance" in self.tables else ():
            for column in _TESTED:
                key = f"{row['measure']} {column.replace('Δ', 'difference')}"
                runs[row["system"]][key] = row[column]
        return runs

    def save(self, path: StrPath) -> list[Path]:
        """Save the means as `path`, and each other table beside it, as `<name>-significance.tex`.

        The tables of an earlier saving are replaced or removed. A hidden file lists their hashes,
        so that one that someone wrote or edited is never lost.
        """
        main = Path(path)
        sheet_format(main)
        sides = {main.with_stem(f"{main.stem}-{name}"): s for name, s in self.tables.items()}
        index = main.with_name(f".{main.name}.tables.json")
        paths = [main, *sides, *[index] * bool(sides)]
        with replacing(paths, self.inputs, _earlier_tables(main, index)) as drafts:
            for file, sheet in {main: self.sheet(), **sides}.items():
                sheet.save(drafts[file])
            if sides:
                write_text(drafts[index], json.dumps([sha256(drafts[file]) for file in sides]))
        return [main, *sides]

    def __str__(self) -> str:
        return "\n".join(map(str, self.sheets()))

    def _repr_html_(self) -> str:
        return "".join(sheet._repr_html_() for sheet in self.sheets())


def _earlier_tables(main: Path, index: Path) -> dict[Path, str]:
    """The hash of `main`, which the user named, and of each table beside it; "" if it is edited."""
    form = re.escape(main.stem) + _SIDE_TABLE + re.escape(main.suffix)
    sides = [f for f in main.parent.glob("*") if re.fullmatch(form, f.name) and f.is_file()]
    earlier = dict.fromkeys(sides, "") | ({main: sha256(main)} if main.is_file() else {})
    with suppress(InputError, TypeError):
        saved = {*read_json(index), sha256(index)}
        earlier |= {file: digest for file in (*sides, index) if (digest := sha256(file)) in saved}
    return earlier


def evaluate(
    qrels: TableLike,
    runs: Runs,
    measures: MeasureNames | None = None,
    *,
    threshold: float | None = None,
    max_docs: int | None = None,
    judged_only: bool = False,
    skip_missing: bool = False,
    requests: Dataset | TableSource | None = None,
    people: Mapping[str, str] | None = None,
    data_dir: StrPath | None = None,
    baseline: StrPath | None = None,
    test: str = "t",
    correction: str = "holm",
    seed: int = 0,
    by: str | Sequence[str] = (),
    contexts: TableSource | None = None,
    median_of: Runs | None = None,
    per_query: bool = False,
) -> Review:
    """Score runs as `trec_eval -c` does, with intervals, significance tests and breakdowns.

    Parameters
    ----------
    qrels
        The judgments: a file, a frame of `query_id, doc_id, relevance`, or a dict
        `{query_id: {doc_id: grade}}`. For the 2013 and 2014 tracks, the folder of NIST's files.
    runs
        A file, a frame of `query_id, doc_id, score`, a folder, a list of files, or a dict of runs
        by name. There, a run may also be `{query_id: {doc_id: score}}`.
    measures
        Names of ir-measures or trec_eval, such as `["nDCG@10", "map"]`. By default P@5, nDCG@5, RR.
    threshold
        The lowest grade that is relevant; 1 by default. nDCG uses all the grades.
    max_docs
        Only this many of each query's documents count.
    judged_only
        Take unjudged documents out of the rankings.
    skip_missing
        Leave out a judged query that a run lacks, which otherwise counts as 0.
    requests
        A dataset, its name or folder, or a table of requests. It gives each query's person, the
        columns for `by`, and the venues for measures such as `ILD@10`.
    people
        Each query's person, by query id. Intervals and tests go by person where people are known.
    data_dir
        The folder of the known datasets; else `$LTR_DATA`, or the cache.
    baseline
        The name of one of the runs, or a further file, to test the others against.
    test, correction, seed
        As in `ltr.compare`.
    by
        Columns of the requests to split the results by. `age:30,50` cuts numbers into bands.
    contexts
        A table with a row for each context or city, whose columns `by` may name too.
    median_of
        A field of other runs, with whose median and best each run is compared.
    per_query
        Add a table of each query's values.

    Returns
    -------
    Review
        Print it, or use `.mean(run, measure)`, `.frame`, `.plot()` and `.save(path)`. The further
        tables that were asked for are in `.tables`.

    Examples
    --------
    >>> import ltr
    >>> qrels = {"q1": {"sauna": 1, "zoo": 0}}
    >>> ltr.evaluate(qrels, {"mine": {"q1": {"zoo": 0.9, "sauna": 0.4}}}, "RR P@1").means()
    {'mine': {'RR': 0.5, 'P@1': 0.0}}
    """
    if (test, correction) != ("t", "holm") and baseline is None:
        raise InputError("--test and --correction need --baseline, the run to test against")
    named, baseline = _with_baseline(name_runs(runs), baseline)
    others = {} if median_of is None else name_runs(median_of)
    asked = None
    if requests is not None:
        from ltr.data.asked import read_asked

        asked = read_asked(requests, data_dir)
    score = partial(
        scoring.evaluate,
        qrels if is_track_judgments(qrels) else load_qrels(qrels),
        measures=measures if measures is None or isinstance(measures, str) else list(measures),
        threshold=threshold,
        dataset=asked.dataset if asked else None,
        rules=scoring.Rules(max_docs, judged_only, skip_missing),
    )
    scored = score(named, people=people or (asked.people if asked else None))
    given = (qrels, contexts, *named.values(), *others.values(), *(asked.files if asked else ()))
    parts = {part.name: getattr(scored, part.name) for part in fields(scored)}
    review = Review(**parts, inputs=tuple(filter(is_path, given)))
    if baseline is not None:
        from ltr.trec.evaluation.significance import compare, paper_sheet

        tests = compare(scored, baseline, test=test, correction=correction, seed=seed)
        paper = paper_sheet(scored, baseline, test=test, correction=correction, seed=seed)
        review.tables.update(significance=tests, paper=paper)
    if others or by:
        columns = [by] if isinstance(by, str) else by
        described = asked.requests if asked else None, contexts
        review.tables.update(
            _groups(scored, score(others) if others else None, columns, *described)
        )
    if per_query:
        review.tables["queries"] = scored.query_sheet()
    return review


def _with_baseline(
    named: Mapping[str, TableLike], baseline: StrPath | None
) -> tuple[Mapping[str, TableLike], str | None]:
    """The runs, led by the baseline if that is a file, and the baseline's name among them."""
    if baseline is None or str(baseline) in named:
        return named, None if baseline is None else str(baseline)
    if not Path(baseline).exists() or Path(baseline).is_dir():
        hint = did_you_mean(str(baseline), named)
        raise InputError(f"the baseline '{baseline}' is no file and none of the runs; {hint}")
    name = next((n for n, run in named.items() if is_among(baseline, [run])), None)
    name = name or (str(baseline) if run_name(baseline) in named else run_name(baseline))
    return {name: baseline, **named}, name


def _groups(
    evaluation: Evaluation,
    others: Evaluation | None,
    by: Sequence[str],
    *described: TableSource | None,
) -> dict[str, ResultSheet]:
    from ltr.trec.evaluation.breakdown import against_median, breakdown

    tables = {"median": against_median(evaluation, others, None, *described)} if others else {}
    for column in by:
        tables["by-" + re.sub(r"\W", "_", column)] = (
            against_median(evaluation, others, column, *described)
            if others
            else breakdown(evaluation, column, *described)
        )
    return tables
