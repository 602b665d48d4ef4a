"""Judgment files: read in any of their forms, and written as trec_eval reads them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from ltr.core.errors import InputError
from ltr.core.files import StrPath, is_path, output
from ltr.core.tables.inputs import Frame
from ltr.core.tables.schema import QRELS, Declaration, Schema
from ltr.trec.columns import columns_of
from ltr.trec.grades import MAX_GRADE
from ltr.trec.lines import QRELS_LINE, read_lines, trec_lines
from ltr.trec.problems import Problems
from ltr.trec.runs import TableLike, read_columns, sniff, with_values
from ltr.trec.scored import ScoredDocs

_GRADE = QRELS.columns[2]
_NAMES = (*_GRADE.aliases, "judgment", "judgement", "rating", "stars", "score")
_TABLE = with_values(QRELS, replace(_GRADE, aliases=_NAMES))


def read_qrels(source: TableLike, exact_ids: bool = False) -> pa.Table:
    """Checked judgments as `query_id, doc_id, relevance`, in the order given.

    The source is a TREC qrels file or a table with a header, plain or gzipped; or a frame, an
    Arrow table or a dict of dicts. A judgment that is repeated exactly counts once. Ids that look
    spoilt by a spreadsheet are refused, unless they are `exact_ids`.
    """
    return load_qrels(source, exact_ids).to_table("relevance")


def load_qrels(source: TableLike, exact_ids: bool = False) -> ScoredDocs:
    """Checked judgments, as `read_qrels` gives them, in the form that scoring works on."""
    if isinstance(source, ScoredDocs):
        return source
    problems = Problems(source if is_path(source) else "the qrels table")
    table = replace(_TABLE, declared=Declaration(exact_ids=True)) if exact_ids else _TABLE
    qrels = _read_file(source, table, problems) if is_path(source) else read_columns(source, table)
    grades = qrels.values
    if not len(qrels):
        problems.add(None, f"is empty; the lines of qrels are: {' '.join(QRELS_LINE.fields)}")
    problems.add_rows(
        np.flatnonzero(np.abs(grades) > MAX_GRADE),
        qrels.line_of,
        lambda row: f"relevance {grades[row]:g} is beyond ±{MAX_GRADE:,}; use a smaller scale",
    )
    if not exact_ids:
        qrels.check_ids(problems)
    rows, earlier = qrels.repeats()
    for conflict in np.flatnonzero(grades[rows] != grades[earlier]):
        row, first = rows[conflict], earlier[conflict]
        both = f"as {grades[first]:g} and as {grades[row]:g}{qrels.also_at(first)}"
        problems.add(qrels.line_of(row), f"{qrels.describe(row)} is judged {both}; keep one")
    return qrels.take(np.delete(np.arange(len(qrels)), rows)) if len(rows) else qrels


def _read_file(path: StrPath, table: Schema, problems: Problems) -> ScoredDocs:
    form, text = sniff(path, table)
    if form == "lines":
        return read_lines(text, QRELS_LINE, problems)
    if form.endswith("submission"):
        raise InputError("is a submission, not qrels; give the qrels first, then the runs", path)
    return read_columns(path, table, text if form == "json" else None)


def write_qrels(path: StrPath, table: Frame) -> None:
    """Write a frame or an Arrow table of `query_id, doc_id, relevance` atomically."""
    query, doc, grade = columns_of(table, ("query_id", "doc_id", "relevance"), path)
    with output(path) as stream:
        if len(query):
            stream.write(trec_lines([query, "0", doc, grade.cast(pa.float64())], path))
