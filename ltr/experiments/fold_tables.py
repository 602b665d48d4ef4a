"""The features of judged requests, where generators or feature groups may learn from judgments.

A component never answers for a request that it has learned from. A test fold's values come from
one fitted to the training folds. The training folds' own values come from parts of them, fitted in
turn as scikit-learn's target encoder is: else the ranker would trust what was merely remembered.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ltr.candidates.eligibility import among
from ltr.candidates.lists import CandidateLists, paired_rows
from ltr.components.world import Audience
from ltr.core.arrays import Bools
from ltr.core.errors import InputError
from ltr.data.dataset import Dataset
from ltr.data.protocols.folds import Fold
from ltr.features.table import FeatureTable
from ltr.model.pipeline import Pipeline

INNER_FITS = 5
MAX_PAIRS = 30_000_000
"""A study holds its features in memory. `rank` and `submit` stream them, and have no limit."""

_Parts = Sequence[tuple[Bools, Pipeline]]
"""Some requests each, with the pipeline that answers for them."""


class FoldTables:
    """`folds` gives the folds of each repeat."""

    def __init__(
        self, pipeline: Pipeline, data: Dataset, folds: Callable[[int], list[Fold]]
    ) -> None:
        self._pipeline, self._data, self._folds = pipeline, data, folds

    @cached_property
    def _learned(self) -> set[str]:
        extractor = self._pipeline.extractor
        return {f for group in extractor.learners for f in extractor.features_of(group)}

    @cached_property
    def lists(self) -> CandidateLists:
        """Each request's candidates, out of fold."""
        if self._pipeline.finder.learners:
            return self._lists_of(self._fitted(self._folds(0)))
        return self._pipeline.lists(self._data)

    def out_of_fold(self, repeat: int = 0) -> FeatureTable:
        """If anything is learned, only the requests that some fold tests have rows."""
        return self._table_of(self._folds(repeat)) if self._pipeline.learns else self._fixed

    def trainings(self, repeat: int = 0) -> list[FeatureTable]:
        """Each fold's training requests, with values that owe nothing to its test requests."""
        data, seed = self._data, self._pipeline.world.settings.seed
        return [
            self._table_of(data.protocol.inner_folds(data.requests, fold.train, INNER_FITS, seed))
            for fold in self._folds(repeat)
        ]

    def _fitted(self, folds: Sequence[Fold]) -> _Parts:
        pipeline, moments = self._pipeline, self._audience.seconds
        return [
            (f.test, pipeline.knowing(pipeline.learn(self._data, f.train, moments[f.test].min())))
            for f in folds
        ]

    def _lists_of(self, parts: _Parts) -> CandidateLists:
        which = np.select([rows for rows, _ in parts], list(range(len(parts))), -1)
        return CandidateLists.chosen([fitted.lists(self._data) for _, fitted in parts], which)

    def _table_of(self, folds: Sequence[Fold]) -> FeatureTable:
        parts = self._fitted(folds)
        table = (
            self._unlearned(self._lists_of(parts))
            if self._pipeline.finder.learners
            else self._fixed
        )
        chunks = []
        for requests, fitted in parts:
            chunk = table.take(requests[table.query])
            own = fitted.extractor.only(self._learned).prepare(self._audience)(
                chunk.query, chunk.doc
            )
            values = np.hstack([chunk.values, own.values])
            chunks.append(replace(chunk, names=chunk.names + own.names, values=values))
        return FeatureTable.joined(chunks).select(self._pipeline.extractor.names)

    @cached_property
    def _audience(self) -> Audience:
        return Audience(self._pipeline.world, self._data)

    @cached_property
    def _fixed(self) -> FeatureTable:
        # A request that is only trained on teaches nothing if its list has no answer.
        if self._data.protocol.fixed_split:
            tested = self._folds(0)[0].test
            return self._unlearned(self._lists_for(tested | self._answered(~tested)))
        return self._unlearned(self.lists)

    def answered(self, requests: Bools) -> FeatureTable | None:
        """Of these requests, those that have a relevant candidate, unless more is made already."""
        if self._pipeline.learns or "_fixed" in vars(self):
            return None
        wanted = self._answered(requests)
        return self._unlearned(self._lists_for(wanted)) if wanted.any() else None

    def _answered(self, requests: Bools) -> Bools:
        qrels = self._data.qrels
        assert qrels is not None
        found = np.zeros(len(requests), bool)
        for row, answers in paired_rows(self._data, qrels[qrels["relevance"] != 0]).items():
            found[row] = requests[row] and among(answers, self.lists.of(row)).any()
        return found

    def _lists_for(self, requests: Bools) -> CandidateLists:
        return CandidateLists.chosen([self.lists], np.where(requests, 0, -1))

    def _unlearned(self, lists: CandidateLists) -> FeatureTable:
        """The features that learn nothing."""
        if lists.pairs > MAX_PAIRS:
            raise InputError(
                f"{lists.pairs:,} judged pairs are over the limit of {MAX_PAIRS:,}; "
                "take fewer requests or candidates"
            )
        return self._pipeline.only(set(self._pipeline.extractor.names) - self._learned).table(lists)
