"""The interface of a ranker, and the one way in which scores become a run."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import ConfigDict, validate_call

from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError
from ltr.core.ordering import DEPTH, distinct_scores, leading, order, ranks
from ltr.features.table import FeatureTable
from ltr.rankers.search import Trials

_ROWS_AT_ONCE = 1 << 20
_KINDS: dict[str, type["Ranker"]] = {}


class ConstantModelError(InputError):
    """Training gave a model that scores all candidates alike."""

    def __init__(self, message: str = "no feature tells the training candidates apart") -> None:
        super().__init__(message)


class Ranker(ABC):
    """A fitted scoring function. It reads its `features` by name, and never sees a judgment."""

    kind: ClassVar[str]
    """Its name in a saved model."""
    features: tuple[str, ...]
    tuning: Trials | None = None
    """The trials by which its settings were chosen, if there were any."""

    def __init_subclass__(cls) -> None:
        _KINDS[cls.kind] = cls

    @abstractmethod
    def score(self, table: FeatureTable) -> Floats:
        """A score for each row. NaN means that the venue is not to be suggested."""

    def used(self) -> set[str]:
        """The features on which a score really depends."""
        return set(self.features)

    def parts(self) -> Sequence["Ranker"]:
        """If it was just fitted as a model without each of the `held_out_parts`, those models."""
        return ()

    def term_with(self, feature: str) -> Callable[[FeatureTable], Floats]:
        """A part of `score` that holds all of a used feature's effect, and may cost less."""
        return self.score

    def contributions(self, table: FeatureTable) -> Floats:
        """Rows × `features`: each feature's part of the score. The rest is a constant."""
        raise InputError("this system's scores cannot be broken down by feature")

    def quick_contributions(self, table: FeatureTable) -> Floats:
        """An estimate of `contributions` that costs about as much as `score`."""
        return self.contributions(table)

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """All that `restore` needs, as JSON values."""

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        """The reverse of `state`. Values that the constructor does not declare are refused."""
        ranker = cls.__new__(cls)
        validate_call(config=ConfigDict(allow_inf_nan=False))(cls.__init__)(ranker, **state)
        return ranker


def dump_ranker(ranker: Ranker) -> dict[str, Any]:
    """Any ranker as JSON values."""
    return {"kind": ranker.kind, **ranker.state()}


def restore_ranker(state: dict[str, Any]) -> Ranker:
    """The reverse of `dump_ranker`."""
    return _KINDS[state["kind"]].restore({k: value for k, value in state.items() if k != "kind"})


def ranked_rows(table: FeatureTable, scores: Floats, seed: int, depth: int = DEPTH) -> Ints:
    """The rows of each request's best `depth` venues, best first. A seeded hash breaks ties."""
    if len(table) > _ROWS_AT_ONCE and len(blocks := table.blocks(_ROWS_AT_ONCE)) > 1:
        parts = (b.start + ranked_rows(table.take(b), scores[b], seed, depth) for b in blocks)
        return np.concatenate([*parts])
    kept = np.flatnonzero(~np.isnan(scores))
    if len(kept) > 2 * depth * len(table.sizes()):
        kept = kept[leading(table.query[kept], scores[kept], depth)]
    rows = kept[order(table.query[kept], scores[kept], lambda tied: table.hashes(seed, kept[tied]))]
    return rows[ranks(table.query[rows]) <= depth]


def as_run(table: FeatureTable, scores: Floats, seed: int, depth: int = DEPTH) -> pd.DataFrame:
    """`query_id, doc_id, rank, score`, with scores that any evaluator puts in this order."""
    rows = ranked_rows(table, scores, seed, depth)
    queries = table.query[rows]
    columns = {"rank": ranks(queries), "score": distinct_scores(queries, scores[rows])}
    return pd.DataFrame(table.ids(rows) | columns)
