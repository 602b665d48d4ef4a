"""Features with their judgments: what a ranker learns from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ltr.core.arrays import Bools, Floats, Ints, as_slice
from ltr.core.errors import InputError
from ltr.core.once import Once
from ltr.core.ordering import DEPTH
from ltr.data.dataset import Dataset
from ltr.data.ids import PairRows, is_in, rows_of
from ltr.data.protocols.folds import Fold
from ltr.data.protocols.protocol import Protocol
from ltr.features.table import FeatureTable
from ltr.history.position_bias import PositionCurve
from ltr.rankers.ranker import ranked_rows
from ltr.trec.evaluation.scoring import Evaluator
from ltr.trec.evaluation.weighted import SEEN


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
    position: Ints | None = None
    """In a log, where each row was shown."""
    curve: PositionCurve = field(default_factory=PositionCurve.unknown)
    selected_from: "LabelledFeatures | None" = field(default=None, init=False, repr=False)
    """Set by `select` alone: a copy with any other change shares no work with its source."""

    @classmethod
    def of(
        cls, table: FeatureTable, dataset: Dataset, measure: str, curve: PositionCurve | None = None
    ) -> "LabelledFeatures":
        """A table with a dataset's judgments. `curve` is for those of a log."""
        qrels: pd.DataFrame = dataset.qrels
        judged = rows_of(qrels["query_id"], table.query_ids)
        active = np.bincount(judged + 1, minlength=len(table.query_ids) + 1)[1:] > 0
        rows = _judgments(table, qrels)
        relevance = np.where(rows < 0, 0, qrels["relevance"].to_numpy(float)[rows])
        data = cls(table, relevance, dataset.requests, qrels, active, dataset.protocol, measure)
        if curve is None:
            return data
        if (rows < 0).any():
            raise InputError(
                "a log tells only of the venues that were shown, so they are the candidates; "
                "name no generator"
            )
        position = qrels["position"].to_numpy()
        qrels = qrels.assign(**{SEEN: curve.seen(position)})
        return replace(data, qrels=qrels, position=position[rows], curve=curve)

    def take(self, requests: Bools) -> "LabelledFeatures":
        """Only these requests, if they are judged. The judgments of all others are gone."""
        active = self.active & requests
        rows = as_slice(active[self.table.query])
        qrels = self.qrels[is_in(self.qrels["query_id"], self.table.query_ids[active])]
        return replace(self.rows(rows), qrels=qrels, active=active)

    def rows(self, rows: Bools | Ints | slice) -> "LabelledFeatures":
        """Only these candidates."""
        position = None if self.position is None else self.position[rows]
        table, relevance = self.table.take(rows), self.relevance[rows]
        return replace(self, table=table, relevance=relevance, position=position)

    @property
    def seen(self) -> Floats:
        """Each row's chance of having been seen. Outside a log it is 1."""
        return np.ones(len(self.table)) if self.position is None else self.curve.seen(self.position)

    def select(self, names: Sequence[str]) -> "LabelledFeatures":
        """Only these features."""
        part = replace(self, table=self.table.select(names))
        object.__setattr__(part, "selected_from", self.whole)
        return part

    @property
    def whole(self) -> "LabelledFeatures":
        """These rows before any `select`. An ablation's models share the work on them."""
        return self.selected_from or self

    def judged_only(self) -> "LabelledFeatures":
        """Without the candidates that have no judgment, which otherwise count as not relevant."""
        return self.rows(_judgments(self.table, self.qrels) >= 0)

    @cached_property
    def once(self) -> Once:
        """Work on this data that several learners share."""
        return Once()

    def informative(self) -> "LabelledFeatures":
        """Without the requests whose candidates all have one grade, which teach no order.

        A log keeps them all: that nobody clicked is evidence too.
        """
        whole = self.whole
        part = whole.once("informative", whole._teaching)
        return part.select(self.table.names) if part else self

    def contrasting(self) -> Bools:
        """The requests whose candidates differ in grade. Data without any is refused."""
        query = self.table.query
        differs = (query[1:] == query[:-1]) & (self.relevance[1:] != self.relevance[:-1])
        if not differs.any():
            raise InputError(
                "nothing can be learned: within each training request, every candidate has the "
                "same grade; judge both good and bad suggestions, or widen the candidates"
            )
        return np.bincount(query[1:][differs], minlength=len(self.active)) > 0

    def _teaching(self) -> "LabelledFeatures | None":
        teaching = self.contrasting()
        is_whole = self.position is not None or (teaching == self.active).all()
        return None if is_whole else self.take(teaching)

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


def _judgments(table: FeatureTable, qrels: pd.DataFrame) -> Ints:
    """Each row's place among the judgments, or -1."""
    return PairRows(qrels, table.query_ids, table.doc_ids).of(table.query, table.doc)
