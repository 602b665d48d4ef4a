"""Runs that were made elsewhere, as the settings name them and as components read them."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import pandas as pd
from pydantic import BeforeValidator, PlainSerializer

from ltr.components.plugins import as_list
from ltr.core.errors import InputError
from ltr.core.files import is_path
from ltr.trec.runs import load_run, name_runs

if TYPE_CHECKING:
    from ltr.data.dataset import Dataset

IN_MEMORY = "(made in Python)"


def _by_name(given: Any) -> dict[str, Any]:
    """A file is named by its stem unless written `NAME=FILE`, and a folder stands for its files."""
    if not isinstance(given, Mapping):
        files = [each for each in as_list(given) if not _is_named(each)]
        named = [each.split("=", 1) for each in as_list(given) if _is_named(each)]
        given = {**(name_runs(files) if files else {}), **dict(named)}
    return {name: str(run) if is_path(run) else run for name, run in given.items()}


def _is_named(run: Any) -> bool:
    return isinstance(run, str) and "=" in run[1:] and not Path(run).exists()


def _label(run: Any) -> str:
    return run if isinstance(run, str) else IN_MEMORY


OutsideRuns = Annotated[
    dict[str, Annotated[Any, PlainSerializer(_label)]], BeforeValidator(_by_name)
]
"""Files, or in Python also frames, by name."""


def read_outside(name: str, source: Any, dataset: "Dataset") -> pd.DataFrame:
    """`query_id, doc_id, rank, score` in trec_eval's order, with the rows `request` and `venue`.

    Other requests than the dataset's are left out. A venue that it lacks has the row -1.
    """
    where = source if is_path(source) else f"the run {name}"
    scored = load_run(source, name=str(where))
    rows, ranks = scored.ranking()
    run = scored.to_table("score").take(rows).to_pandas()
    run = run.astype({"query_id": str, "doc_id": str}).assign(rank=ranks)
    for kind, own, theirs in (
        ("request", dataset.requests["query_id"], run["query_id"]),
        ("venue", dataset.venues["venue_id"], run["doc_id"]),
    ):
        run[kind] = pd.Index(own).get_indexer(theirs)
        if (run[kind] < 0).all():
            raise InputError(
                f"names no {kind} of {dataset.name}: its ids are like '{theirs.iloc[0]}', and the "
                f"dataset's like '{own.iloc[0]}'",
                where,
            )
    return run[run["request"] >= 0].reset_index(drop=True)
