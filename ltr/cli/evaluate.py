"""`ltr evaluate`: score runs and submissions, and compare them."""

import logging
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ltr.cli.common import Data, Json, Seed, print_json, print_sheets
from ltr.core.errors import InputError
from ltr.core.tables.results import sheet_format

log = logging.getLogger(__name__)

_QRELS = "The judgments: a file, or the folder of the four 2013 or 2014 files."
_RUNS = "TREC runs or submissions, plain or gzipped, or folders of them."
_MEASURE = "As P@5, nDCG@10 or AP, or as P_5, ndcg_cut_10 or map. By default P@5, nDCG@5 and RR."
_REQUESTS = (
    "A dataset, a folder or a file of requests: intervals and tests then go by person. "
    "A dataset allows ILD@k, Coverage@k, Novelty@k, Popularity@k and Distance@k."
)
_LEVEL = "The lowest relevant grade; 1 by default."
_NO_SUMMARY = "Print each query's values, and not the means."
_COMPLETE = "A judged query that a run lacks counts as 0, or is left out of that run's mean."
_MAX_DOCS = "Use only this many of each query's documents."
_JUDGED_ONLY = "Take unjudged documents out of the rankings."
_CONTEXTS = "A table with a row for each context or city, whose columns --by can use."
_FIELD = "Count how often each run is above the median of these runs: a folder, or each file."
_BY = "Group by person, context or a column of the requests; age:30,50 cuts one into bands."
_OUT = "Also save the tables, as .md, .csv, .tex, .html or .txt."


def evaluate(
    qrels: Annotated[Path, Argument(metavar="QRELS", help=_QRELS)],
    runs: Annotated[list[Path], Argument(metavar="RUN...", help=_RUNS)],
    measures: Annotated[list[str] | None, Option("--measure", "-m", help=_MEASURE)] = None,
    threshold: Annotated[
        float | None, Option("--threshold", "--relevance-level", "-l", help=_LEVEL)
    ] = None,
    per_query: Annotated[
        bool, Option("--per-query", "-q", help="Give each query's values.")
    ] = False,
    no_summary: Annotated[bool, Option("--no-summary", "-n", help=_NO_SUMMARY)] = False,
    complete: Annotated[bool, Option("--complete/--skip-missing", "-c", help=_COMPLETE)] = True,
    max_docs: Annotated[int | None, Option("--max-docs", "-M", min=1, help=_MAX_DOCS)] = None,
    judged_only: Annotated[bool, Option("--judged-only", "-J", help=_JUDGED_ONLY)] = False,
    baseline: Annotated[
        str | None, Option("--baseline", metavar="RUN", help="Test the others against this run.")
    ] = None,
    test: Annotated[str, Option(help="t, wilcoxon, randomisation or bootstrap.")] = "t",
    correction: Annotated[str, Option(help="holm, bonferroni, fdr or none.")] = "holm",
    requests: Annotated[str | None, Option("--requests", "--dataset", help=_REQUESTS)] = None,
    contexts: Annotated[Path | None, Option("--contexts", help=_CONTEXTS)] = None,
    median_of: Annotated[list[Path] | None, Option("--median-of", help=_FIELD)] = None,
    by: Annotated[list[str] | None, Option(metavar="COLUMN", help=_BY)] = None,
    out: Annotated[Path | None, Option("--out", help=_OUT)] = None,
    seed: Seed = None,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Score runs as trec_eval does, with intervals and significance tests."""
    # Arrow's own allocator starts by clearing huge pages, which takes longer than reading a run.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    from ltr.experiments import review

    if as_json and (median_of or by) and not out:
        raise InputError("--json holds no groups or medians; save those with --out FILE.csv")
    if out:
        sheet_format(out)
    result = review.evaluate(
        qrels,
        runs,
        measures,
        threshold=threshold,
        max_docs=max_docs,
        judged_only=judged_only,
        skip_missing=not complete,
        requests=requests,
        data_dir=data,
        baseline=baseline,
        test=test,
        correction=correction,
        seed=seed or 0,
        by=by or (),
        contexts=contexts,
        median_of=median_of or None,
        per_query=per_query or no_summary,
    )
    if out:
        log.info("Saved %s", ", ".join(map(str, result.save(out))))
    for note in result.caveats() if as_json or no_summary else ():
        log.warning("%s", note)
    if as_json:
        print_json(result.to_dict())
    else:
        print_sheets(*result.sheets()[no_summary:])
