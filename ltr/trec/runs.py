"""Runs: read in any of their forms, most of which qrels share, and written for trec_eval."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from ltr.core.errors import InputError
from ltr.core.files import StrPath, format_of, is_path, iter_line_blocks, output
from ltr.core.jsonfiles import parse_json
from ltr.core.tables.inputs import Frame, TableSource
from ltr.core.tables.schema import RUN, Column, Schema
from ltr.trec.columns import column_names, columns_of, to_numpy
from ltr.trec.lines import RUN_LINE, SHORT_RUN_LINE, Blocks, first_line, read_lines, trec_lines
from ltr.trec.problems import Problems
from ltr.trec.scored import ScoredDocs

TableLike = TableSource | ScoredDocs
"""A run or qrels: a file, a frame, a dict for each row, or `{query_id: {doc_id: value}}`."""
Runs = StrPath | Frame | Iterable[StrPath] | Mapping[str, TableLike]
"""One run, a folder or a list of files, or runs by name."""
Form = Literal["lines", "short lines", "table", "csv submission", "json submission", "json"]

_TOP_LINES = 50
_BY_NAME = ("parquet", "xls", "xlsx", "ods")


def with_values(schema: Schema, *values: Column) -> Schema:
    """A run's or qrels' schema with these value columns, and the names that other tools use."""
    query, doc = schema.columns[:2]
    query = replace(query, aliases=(*query.aliases, "q_id", "topic_id"))
    query = replace(query, loose=(*query.loose, "userid", "user"))  # as recommenders have them
    doc = replace(doc, aliases=(*doc.aliases, "doc", "corpus_id", "item_id", "pid"))
    doc = replace(doc, loose=(*doc.loose, "item", "businessid", "poiid", "placeid"))
    return Schema(schema.name, (query, doc, *values))


def sniff(path: StrPath, schema: Schema) -> tuple[Form, Blocks]:
    """A file's form, by its first lines, and its text, so that a pipe need be read only once."""
    if format_of(path) in _BY_NAME:
        return "table", ()
    blocks = iter_line_blocks(path)
    first = next(blocks, (1, ""))
    form = _form(first[1][: 1 << 16].lstrip(), path, schema)
    if form not in ("lines", "short lines", "json") and not Path(path).is_file():
        raise InputError(f"a {form} cannot be read from a pipe; name its file", path)
    return form, chain([first], blocks)


def _form(start: str, path: StrPath, schema: Schema) -> Form:
    if re.match(r'(\[\s*)?\{\s*"', start):
        if re.search(r'"(suggestions|groupid)"\s*:', start):
            return "json submission"
        return "table" if start[0] == "[" or format_of(path) in ("jsonl", "ndjson") else "json"
    for line in start.lower().splitlines()[:_TOP_LINES]:
        if line.startswith("#"):
            continue
        if {"profile", "context", "rank"} <= set(re.findall(r"\w+", line)):
            return "csv submission"
        if re.search("q.?id|query|topic|request|user", line) and any(
            not schema.lacking(cells) for cells in (re.split("[,;|\t]", line), line.split())
        ):
            return "table"
    names = re.split("[,;|\t]", first_line(start))
    if len(names) > 1 and schema.match(names) and not any(re.match(r"\W*\d", n) for n in names):
        return "table"  # a header that lacks a column, which the table reader will name
    is_short = re.fullmatch(r"([^\s,;]+[\s,;]+){2}[-+.,\de\"]+", first_line(start).strip(), re.I)
    return "short lines" if is_short and schema.name == "run" else "lines"


def read_columns(source: TableLike, schema: Schema, json_text: Blocks | None = None) -> ScoredDocs:
    """The pairs of a table with named columns, or of a file's JSON dict of dicts.

    The first of the schema's value columns that is present is used.
    """
    from ltr.core.tables.files import as_table, read_located

    name = source if is_path(source) else f"the {schema.name} table"
    if json_text is not None:
        source = parse_json("\n".join(text for _, text in json_text), name)
    if is_path(source):
        table, origin = read_located(source, schema)
    else:
        table = as_table(_needed(source, schema, name), schema)
    choices = [column.name for column in schema.columns[2:]]
    found = next((column for column in choices if column in table.column_names), None)
    if found is None:
        raise InputError(f"needs the column {' or '.join(choices)}", name)
    values = to_numpy(table[found].cast(pa.float64()), np.nan)
    pairs = ScoredDocs.of(
        table["query_id"], table["doc_id"], -values if found == "rank" else values
    )
    if is_path(source):
        pairs = replace(pairs, line_of=origin.line)
    for row in np.flatnonzero(np.isnan(values))[:1]:
        message = f"{pairs.describe(row)} has no {found}; give it a number, or remove the row"
        raise InputError(message, name, pairs.line_of(row))
    return pairs


def _needed(data: Any, schema: Schema, name: StrPath) -> Any:
    """Only the schema's columns: the others may be large, or of types that Arrow lacks."""
    if isinstance(data, Mapping):
        if not all(isinstance(docs, Mapping) for docs in data.values()):
            raise InputError("expected the form {query_id: {doc_id: number}}", name)
        names = [column.name for column in schema.columns[:3]]
        rows = [(q, doc, value) for q, docs in data.items() for doc, value in docs.items()]
        if not rows:
            raise InputError("is empty", name)
        return [dict(zip(names, row, strict=True)) for row in rows]
    if isinstance(data, list):
        return data
    is_arrow = isinstance(data, pa.Table)
    headers = column_names(data)
    if schema.lacking(headers):
        return data
    positions = list(schema.match(headers))
    return data.select(positions) if is_arrow else data.iloc[:, positions]


RUN_TABLE = with_values(
    RUN,
    Column("score", "number", aliases=("sim",), loose=("prediction",)),
    Column("rank", "number"),
)
_LINES_AT_ONCE = 1 << 16


def read_run(source: TableLike) -> pa.Table:
    """`load_run` as a table of `query_id, doc_id, score`."""
    return load_run(source).to_table("score")


def load_run(
    source: TableLike, problems: Problems | None = None, name: str = "the run table"
) -> ScoredDocs:
    """A checked run, in the order given. Where there are only ranks, the score is minus the rank.

    A file may be a TREC run, a submission or a table with a header, plain or gzipped.
    """
    if isinstance(source, ScoredDocs):
        return source
    problems = problems or Problems(source if is_path(source) else name)
    run = _read_file(source, problems) if is_path(source) else read_columns(source, RUN_TABLE)
    if not len(run) and not problems.count:
        problems.add(None, f"is empty; a run's lines are: {' '.join(RUN_LINE.fields)}")
    run.check_ids(problems)
    run.check_unique(problems)
    return run


def _read_file(path: StrPath, problems: Problems) -> ScoredDocs:
    form, text = sniff(path, RUN_TABLE)
    if form == "lines":
        return read_lines(text, RUN_LINE, problems)
    if form == "short lines":
        return _by_rank_or_score(read_lines(text, SHORT_RUN_LINE, problems), problems)
    if form == "json submission":
        from ltr.trec.submission_json import read_records, suggestions_of

        return suggestions_of(read_records(path, problems), problems)
    if form == "csv submission":
        from ltr.trec.submission_csv import read_csv_submission

        return read_csv_submission(path).suggestions
    return read_columns(path, RUN_TABLE, text if form == "json" else None)


def _by_rank_or_score(run: ScoredDocs, problems: Problems) -> ScoredDocs:
    """Tell what an unnamed third field is: ranks count up from 0 or 1, and have no fractions."""
    if not len(run) or (run.values % 1).any():
        return run
    ranked = replace(run, values=-run.values)
    rows = ranked.ranking()[0]
    first = np.diff(run.queries[rows], prepend=-1) != 0
    # Whole scores that fall to 1, written best first, would be ranks written in reverse.
    reverse = not first.all() and (np.diff(rows)[~first[1:]] < 0).all()
    if reverse or not np.isin(run.values[rows[first]], (0, 1)).all() or ranked.tied_queries():
        headers = "'query_id doc_id rank' or 'query_id doc_id score'"
        problems.add(None, f"its third field could be a rank or a score; add the header {headers}")
    return ranked


def write_run(path: StrPath, chunks: Iterable[Frame], tag: str) -> None:
    """Write frames or Arrow tables of `query_id, doc_id, rank, score` as a TREC run, atomically.

    The rows must be in order already, with scores that differ as float32 (see `core.ordering`).
    """
    tag = re.sub(r"[\s\x00-\x1f]+", "_", tag) or "run"
    with output(path) as stream:
        for chunk in chunks:
            columns = columns_of(chunk, ("query_id", "doc_id", "rank", "score"), path)
            for start in range(0, len(chunk), _LINES_AT_ONCE):
                query, doc, rank, score = (c.slice(start, _LINES_AT_ONCE) for c in columns)
                stream.write(trec_lines([query, "Q0", doc, rank, score, tag], path))


def run_name(path: StrPath) -> str:
    """A run's name: that of its file, without the extension or a final `.gz`."""
    return Path(re.sub(r"(?i)\.gz$", "", Path(path).name)).stem


def name_runs(runs: Runs) -> Mapping[str, TableLike]:
    """Runs by name. A folder stands for its files; files that share a name go by their paths."""
    named: Mapping[str, TableLike]
    if isinstance(runs, Mapping):
        named = runs
    elif isinstance(runs, Frame):
        named = {"run": runs}
    else:
        paths = {
            path.resolve(): path
            for path in _files([runs] if isinstance(runs, str | PathLike) else runs)
        }
        uses = Counter(map(run_name, paths.values()))
        named = {run_name(p) if uses[run_name(p)] == 1 else str(p): p for p in paths.values()}
    if not named:
        raise InputError("no runs were given")
    return named


def _files(paths: Iterable[object]) -> Iterable[Path]:
    for path in paths:
        if not is_path(path):
            raise InputError("runs that are not files need names: pass {'name': run, ...}")
        if Path(path).is_dir():
            files = sorted(file for file in Path(path).glob("[!.]*") if file.is_file())
            # An experiment's folder also holds its report.
            yield from [file for file in files if ".run" in file.suffixes] or files
        else:
            yield Path(path)
