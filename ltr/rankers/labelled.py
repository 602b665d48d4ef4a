"""Features with their judgments: what a ranker learns from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ltr.core.arrays import Bools, Floats, as_slice
from ltr.core.errors import InputError
from ltr.core.once import Once
from ltr.core.ordering import DEPTH
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in
from ltr.data.protocols.folds import Fold
from ltr.data.protocols.protocol import Protocol
from ltr.features.table import FeatureTable
from ltr.rankers.ranker import ranked_rows
from ltr.trec.evaluation.scoring import Evaluator


@dataclass(frozen=True, eq=False)
class LabelledFeatures:
    """`requests` has a row for each of the table's `query_ids`; `active` marks those in use."""

    table: FeatureTable
    relevance: Floats
    """Of each row. An unjudged candidate is 0, as in evaluation."""
    requests: pd.DataFrame
    qrels: pd.DataFrame
    active: Bools
    protocol: Protocol
    measure: str
    """The one that searches maximise and studies report."""
    relevance_level: float | None = None

    @classmethod
    def of(cls, table: FeatureTable, dataset: Dataset, measure: str) -> "LabelledFeatures":
        qrels: pd.DataFrame = dataset.qrels
        query = table.query_ids.get_indexer(qrels["query_id"])
        active = np.isin(np.arange(len(table.query_ids)), query)
        return cls(
            table,
            np.nan_to_num(_grades(table, qrels)),
            dataset.requests,
            qrels,
            active,
            dataset.protocol,
            measure,
        )

    def take(self, requests: Bools) -> "LabelledFeatures":
        """Only these requests, if they are judged. The judgments of all others are gone."""
        active = self.active & requests
        rows = as_slice(active[self.table.query])
        qrels = self.qrels[is_in(self.qrels["query_id"], self.table.query_ids[active])]
        table, relevance = self.table.take(rows), self.relevance[rows]
        return replace(self, table=table, relevance=relevance, qrels=qrels, active=active)

    def select(self, names: Sequence[str]) -> "LabelledFeatures":
        part = replace(self, table=self.table.select(names))
        vars(part)["_whole"] = self.whole
        return part

    @property
    def whole(self) -> "LabelledFeatures":
        """These rows before any `select`. An ablation's models share the work on them."""
        whole: LabelledFeatures = vars(self).get("_whole", self)
        return whole

    def judged_only(self) -> "LabelledFeatures":
        """Without the candidates that have no judgment, which otherwise count as not relevant."""
        rows = ~np.isnan(_grades(self.table, self.qrels))
        return replace(self, table=self.table.take(rows), relevance=self.relevance[rows])

    @cached_property
    def once(self) -> Once:
        """Work on this data that several learners share."""
        return Once()

    def informative(self) -> "LabelledFeatures":
        """Without the requests whose candidates all have one grade, which teach no order."""
        whole = self.whole
        part = whole.once("informative", whole._teaching)
        return part.select(self.table.names) if part else self

    def _teaching(self) -> "LabelledFeatures | None":
        query = self.table.query
        differs = (query[1:] == query[:-1]) & (self.relevance[1:] != self.relevance[:-1])
        if not differs.any():
            raise InputError(
                "nothing can be learned: within each training request, every candidate has the "
                "same grade; judge both good and bad suggestions, or widen the candidates"
            )
        teaching = np.bincount(query[1:][differs], minlength=len(self.active)) > 0
        return None if (teaching == self.active).all() else self.take(teaching)

    @cached_property
    def people(self) -> dict[str, str]:
        """The person of each request."""
        return dict(zip(self.table.query_ids, self.requests["user_id"], strict=True))

    def measurer(self, seed: int) -> Callable[[Floats], Floats]:
        """A function from the rows' scores to the measure for each `active` request."""
        evaluator = Evaluator(self.qrels, [self.measure], threshold=self.relevance_level)
        table, depth = self.table, min(evaluator.depth or DEPTH, DEPTH)
        order = pd.Index(evaluator.query_ids).get_indexer(table.query_ids[self.active])
        doc, docs = pd.factorize(table.doc)
        score = evaluator.scorer(table.query_ids.tolist(), table.doc_ids[docs].tolist())

        def measured(scores: Floats) -> Floats:
            rows = ranked_rows(table, scores, seed, depth)
            (values,) = score(table.query[rows], doc[rows]).values()
            return np.asarray(values[order])

        return measured

    def folds(self, count: int, seed: int) -> list[Fold]:
        return self.protocol.inner_folds(self.requests, self.active, count, seed)


def _grades(table: FeatureTable, qrels: pd.DataFrame) -> Floats:
    """Each row's judgment, or NaN."""
    query = table.query_ids.get_indexer(qrels["query_id"])
    doc = table.doc_ids.get_indexer(qrels["doc_id"])
    known, width = (query >= 0) & (doc >= 0), len(table.doc_ids)
    labels = pd.Series(qrels["relevance"].to_numpy(float)[known], (query * width + doc)[known])
    return np.asarray(labels.reindex(table.query.astype(np.int64) * width + table.doc))
