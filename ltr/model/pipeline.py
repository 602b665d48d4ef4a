"""Requests to candidates to features: the two stages before the ranker, in one world."""

import copy
import gc
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, Self, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from ltr.candidates.generation import CandidateFinder
from ltr.candidates.lists import CandidateLists
from ltr.components.state import State
from ltr.components.world import Audience, World
from ltr.core.arrays import Bools, Ints
from ltr.core.errors import InputError
from ltr.core.once import Once
from ltr.core.ordering import ranks
from ltr.core.parallel import on_cluster, parallel_map, progress
from ltr.data.dataset import Dataset
from ltr.features.extraction import Extraction, Extractor
from ltr.features.table import FeatureTable
from ltr.history.collaborative import Snapshots

T = TypeVar("T")

CHUNK_PAIRS, LARGE_PAIRS = 250_000, 6_000_000
_LEAST_TASKS = 16

Learned = Mapping[str, Mapping[str, State]]
"""What the components of the stages `candidates` and `features` have learned, by their names."""


class Pipeline:
    """Made by `Study.pipeline_for`. It serves any requests about its world's venues."""

    def __init__(self, world: World) -> None:
        self.world, self.finder = world, CandidateFinder(world)

    @cached_property
    def extractor(self) -> Extractor:
        return Extractor(self.world)

    @property
    def learns(self) -> bool:
        return bool(self.finder.learners or self.extractor.learners)

    def learn(self, data: Dataset, training: Bools | None = None, until: float = np.inf) -> Learned:
        """Fit the components to some requests' judgments, and the check-ins before a moment."""
        if not self.learns:
            return {}
        rows = np.arange(len(data.requests)) if training is None else training
        audience = Audience(self.world, data).part(rows, self.world.before(until))
        assert data.qrels is not None
        qrels = data.qrels.assign(
            request=pd.Index(audience.requests["query_id"]).get_indexer(data.qrels["query_id"]),
            venue=self.world.venue_ids.get_indexer(data.qrels["doc_id"]),
        )
        qrels = qrels[(qrels["request"] >= 0) & (qrels["venue"] >= 0)].reset_index(drop=True)
        return {
            "candidates": self.finder.learn(audience, qrels),
            "features": self.extractor.learn(audience, qrels),
        }

    def knowing(self, learned: Learned) -> Self:
        """This pipeline, with components that have learned."""
        fitted = copy.copy(self)
        fitted.finder = self.finder.knowing(learned.get("candidates", {}))
        fitted.extractor = self.extractor.knowing(learned.get("features", {}))
        return fitted

    def only(self, features: Collection[str]) -> Self:
        """This pipeline, with just the groups that give these features."""
        part = copy.copy(self)
        part.extractor = self.extractor.only(features)
        return part

    def lists(self, data: Dataset) -> CandidateLists:
        """The candidates of a dataset's requests."""
        return self.finder.lists(Audience(self.world, data))

    def map(self, lists: CandidateLists, then: Callable[[FeatureTable], T]) -> Iterator[T]:
        """`then` of each chunk of features, in parallel, with few chunks in memory at a time."""
        if lists.pairs <= CHUNK_PAIRS:
            return iter([then(self.table(lists))])
        return _ChunkWork(self.extractor, Audience(self.world, lists.dataset), then).over(lists)

    def table(self, lists: CandidateLists) -> FeatureTable:
        """All of the lists' features.

        A chunk has requests of about one time, so that it needs few weeks' forecasts and models.
        A large table is made group by group, and each group's indexes and models are let go before
        the next: together they are as large as the table itself.
        """
        audience, names = Audience(self.world, lists.dataset), self.extractor.names
        is_large = lists.pairs > LARGE_PAIRS
        by_time = np.argsort(audience.seconds, kind="stable")
        query, doc = np.repeat(np.arange(len(by_time)), lists.sizes), np.empty(lists.pairs, int)
        values = np.empty((lists.pairs, len(names)), np.float32, order="F")
        starts = np.cumsum(lists.sizes) - lists.sizes
        for extractor in self.extractor.each_group() if is_large else [self.extractor]:
            for part in _ChunkWork(extractor, audience, lambda chunk: chunk).over(lists, by_time):
                rows = starts[part.query] + ranks(part.query) - 1
                doc[rows] = part.doc
                for name, column in zip(part.names, part.values.T, strict=True):
                    values[:, names.index(name)][rows] = column
            if is_large:
                self.world.shared(Snapshots).forget()
        if is_large:
            del audience, extractor
            self.world.forget()
            gc.collect()
            pa.default_memory_pool().release_unused()
        return FeatureTable(part.query_ids, part.doc_ids, query, doc, names, values)


@dataclass(frozen=True)
class _ChunkWork(Generic[T]):
    """Sent to a worker, it is little more than the dataset's tables."""

    extractor: Extractor
    audience: Audience
    then: Callable[[FeatureTable], T]
    _once: Once = field(default_factory=Once)

    def over(self, lists: CandidateLists, order: Ints | None = None) -> Iterator[T]:
        if not lists.pairs:
            raise InputError("no request has a candidate; are the venues near the requests?")
        size = CHUNK_PAIRS
        if on_cluster():  # its workers prepare for themselves
            self.extractor.check_plugins(self.audience)
            size = min(size, -(-lists.pairs // _LEAST_TASKS))
        else:
            self.extraction()
        count, chunks = -(-lists.pairs // size), lists.chunks(size, order)
        if count == 1:  # so that the groups' own parallel maps have all cores
            return map(self, chunks)
        return iter(progress(parallel_map(self, chunks), "Features", count))

    def extraction(self) -> Extraction:
        return self._once("extraction", lambda: self.extractor.prepare(self.audience))

    def __call__(self, chunk: tuple[Ints, Ints]) -> T:
        return self.then(self.extraction()(*chunk))
