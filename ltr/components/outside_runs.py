"""Runs that were made elsewhere, read against a dataset's requests and venues."""

from typing import Any

import pandas as pd

from ltr.core.errors import InputError
from ltr.core.files import is_path
from ltr.data.dataset import Dataset
from ltr.trec.runs import load_run


def read_outside(name: str, source: Any, dataset: Dataset) -> pd.DataFrame:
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
