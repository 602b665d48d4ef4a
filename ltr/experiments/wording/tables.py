"""The tables of an evaluation, under the names that a report and the terminal use."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from ltr.core.tables.results import Marked, ResultSheet
from ltr.experiments.leaderboard import Leaderboard
from ltr.trec.evaluation.results import mean_name
from ltr.trec.evaluation.significance import paper_sheet

MARKS = "↑ ↓: significantly above or below the baseline."
_QUERY = re.compile(r"\b(?:judged )?quer(y|ies)\b")
_ONE_EACH = re.compile(r"(?<![\d,])([\d,]+) requests of \1 people, taken by person")
"""Where people are not known, each request stands for one."""


def renamed(sheet: ResultSheet, names: Mapping[str, str | None]) -> ResultSheet:
    """With new names for some columns. None takes a column out."""

    def rename(row: Mapping[str, Any]) -> dict[str, Any]:
        return {new: cell for old, cell in row.items() if (new := names.get(old, old))}

    return replace(sheet, rows=list(map(rename, sheet.rows)), formats=rename(sheet.formats))


def with_column(
    sheet: ResultSheet, name: str, cells: Mapping[str, str], last: bool = True
) -> ResultSheet:
    """With a column that has the `cells` of the names in the first: the `last`, or the second.

    A phrase goes last in a report, or on a phone it would push all scores out of sight.
    """
    key, columns = sheet.columns[0], sheet.columns
    order = dict.fromkeys([*columns, name] if last else [key, name])
    rows = [{**order, **row, name: cells.get(row[key], "")} for row in sheet.rows]
    return replace(sheet, rows=rows)


def of_requests(note: str) -> str:
    """A note of the evaluator's, which says "query" as trec_eval does, in the report's word.

    >>> of_requests("211 judged queries of 9 people, taken by person.")
    '211 requests of 9 people, taken by person.'
    >>> of_requests("600 judged queries of 600 people, taken by person.")
    '600 requests, taken as independent.'
    """
    note = _QUERY.sub(lambda found: "request" + "s" * (found[1] == "ies"), note)
    return _ONE_EACH.sub(r"\1 requests, taken as independent", note)


def in_our_words(sheet: ResultSheet) -> ResultSheet:
    """A sheet of the evaluator's, with requests for its queries, and MRR for the mean of RR."""
    sheet = renamed(sheet, {"RR": "MRR", "RR 95%": "MRR 95%"})
    return replace(sheet, notes=[*map(of_requests, sheet.notes)], legend=of_requests(sheet.legend))


def paper_table(leaderboard: Leaderboard, title: str) -> ResultSheet:
    """A table with the best in bold, marks of significance, and a legend that names the test."""
    baseline = leaderboard.baseline if leaderboard.rivals else None
    return in_our_words(paper_sheet(leaderboard.scored, baseline, title=title))


def short_table(leaderboard: Leaderboard, systems: Collection[str], title: str) -> ResultSheet:
    """Some systems, the best first: their marked means, and the first measure's interval."""
    scored, first = leaderboard.scored, mean_name(leaderboard.measure)
    whole = paper_table(leaderboard, title)
    means = {
        row["system"]: {m: Marked(row[m], mark=row[m].mark) for m in whole.columns[1:]}
        for row in whole.rows
    }
    rows = [
        {"system": system, first: None, "95% interval": scored.interval(system, scored.measures[0])}
        | means[system]
        for system in scored.best_first()
        if system in systems
    ]
    is_marked = any(cell.mark for system in systems for cell in means[system].values())
    legend = MARKS * is_marked
    return ResultSheet(title, rows, (), {**whole.formats, "95% interval": ".3f"}, legend)
