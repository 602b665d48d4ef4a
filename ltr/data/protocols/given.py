"""The dataset's own requests and judgments, as a test collection or LETOR files have them."""

from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from ltr.core.errors import InputError
from ltr.data.ids import is_in
from ltr.data.protocols.folds import Fold, given_folds
from ltr.data.protocols.protocol import Protocol
from ltr.data.protocols.settings import USUAL_FOLDS

if TYPE_CHECKING:
    from ltr.data.dataset import Dataset


class GivenJudgments(Protocol):
    """Cross-validation by person, or over the folds that the requests name."""

    name = "given"
    task = "Rank venues for each of the dataset's requests, to be scored by its judgments."

    @classmethod
    def suits(cls, data: "Dataset") -> bool:
        return data.qrels is not None

    def cut(self, data: "Dataset", seed: int) -> "Dataset":
        if data.qrels is None:
            raise InputError(
                f"{data.name} has no judgments and nothing to derive them from; add qrels.txt, or "
                "ratings with two or more for a person, or check-ins"
            )
        return judged_part(data)

    def usual_measures(self, data: "Dataset") -> tuple[str, ...]:
        if "knowledge" in data.requests:  # a user study, as in the venue-centric paper
            return ("nDCG@10", "P@10", "RR")
        if _is_letor(data):
            return ("nDCG@10", "P@5", "RR")
        graded = data.track == "2016" or data.requests["query"].notna().any()
        return ("nDCG@5", "P@5", "RR") if graded else self.measures

    def folds(self, data: "Dataset", count: int, seed: int) -> list[Fold]:
        if _has_own_folds(data, count):
            return given_folds(data.requests, spare=_is_letor(data))
        return super().folds(data, count, seed)

    def describe_folds(self, data: "Dataset", count: int) -> str:
        folds, requests = len(self.folds(data, count, 0)), data.requests
        if _has_own_folds(data, count):
            return f"the {folds} {'official' if _is_letor(data) else 'given'} folds"
        anonymous = _is_letor(data) and (requests["user_id"] == requests["query_id"]).all()
        return f"{folds} folds by {'request' if anonymous else 'person'}"


def judged_part(data: "Dataset") -> "Dataset":
    """Only the requests that have judgments, and the judgments that have requests."""
    assert data.qrels is not None
    asked, judged = data.requests["query_id"], pd.Series(data.qrels["query_id"].unique())
    shared = asked[is_in(asked, judged)]
    if shared.empty:
        raise InputError(
            f"the judgments (queries {', '.join(judged[:3])}, …) and the requests "
            f"({', '.join(asked[:3]) or 'none'}, …) have no query id in common"
        )
    counts = {
        "requests without judgments": len(asked),
        "judged queries without a request": len(judged),
    }
    notes = [
        f"Left out: {n - len(shared):,} {what}." for what, n in counts.items() if n > len(shared)
    ]
    if not notes:
        return data
    tables = {name: getattr(data, name) for name in ("requests", "qrels", "candidates", "features")}
    kept = {
        name: table[is_in(table["query_id"], shared)].reset_index(drop=True)
        for name, table in tables.items()
        if table is not None
    }
    return replace(data, notes=(*data.notes, *notes), **kept)


def _is_letor(data: "Dataset") -> bool:
    return data.features is not None and data.ratings is None


def _has_own_folds(data: "Dataset", count: int) -> bool:
    """The requests name their folds, and no other number of folds is asked for."""
    column = data.requests.get("fold")
    named = column is not None and column.notna().all() and column.nunique() > 1
    return bool(named) and count == USUAL_FOLDS
