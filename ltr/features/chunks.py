"""Features for many candidate lists: made in parallel, a chunk of whole requests at a time."""

import gc
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import numpy as np
import pyarrow as pa

from ltr.candidates.lists import CandidateLists
from ltr.components.world import Audience
from ltr.core.arrays import Bools, Ints
from ltr.core.errors import InputError
from ltr.core.once import Once
from ltr.core.ordering import ranks
from ltr.core.parallel import on_cluster, parallel_map, progress
from ltr.features.extraction import Extraction, Extractor
from ltr.features.table import FeatureTable
from ltr.history.collaborative import Snapshots

T = TypeVar("T")

CHUNK_PAIRS = 250_000
LARGE_PAIRS = 6_000_000
"""From here, the groups' indexes and models together are as large as the table itself."""
_LEAST_TASKS = 16


def map_features(
    extractor: Extractor, lists: CandidateLists, then: Callable[[FeatureTable], T]
) -> Iterator[T]:
    """`then` of each chunk of features, in the requests' order, with few chunks in memory."""
    if lists.pairs <= CHUNK_PAIRS:
        return iter([then(feature_table(extractor, lists))])
    return _ChunkWork(extractor, Audience(extractor.world, lists.dataset), then).over(lists)


def feature_table(
    extractor: Extractor, lists: CandidateLists, training: tuple[Extractor, Bools] | None = None
) -> FeatureTable:
    """The features of all the lists, as one table.

    `training` is for requests that must see less: the extractor of their world, and which they are.
    """
    names, sizes = extractor.names, lists.sizes
    query, doc = np.repeat(np.arange(len(sizes)), sizes), np.empty(lists.pairs, int)
    values = np.empty((lists.pairs, len(names)), np.float32, order="F")
    starts, shares = np.cumsum(sizes) - sizes, [(extractor, lists)]
    if training:
        own, requests = training
        seen = replace(lists.dataset, visits=own.world.dataset.visits)
        both = [
            (own, replace(lists.only(requests), dataset=seen)),
            (extractor, lists.only(~requests)),
        ]
        shares = [share for share in both if share[1].pairs] or shares
    for maker, its_lists in shares:
        for part in _parts(maker, its_lists, lists.pairs > LARGE_PAIRS):
            rows = starts[part.query] + ranks(part.query) - 1
            doc[rows] = part.doc
            for name, column in zip(part.names, part.values.T, strict=True):
                values[:, names.index(name)][rows] = column
    return FeatureTable(
        part.query_ids, part.doc_ids, query, doc, names, values, categories=extractor.own.categories
    )


def _parts(extractor: Extractor, lists: CandidateLists, is_large: bool) -> Iterator[FeatureTable]:
    """Pieces of a table of features, in no set order.

    A piece has requests of about one time, so that it needs few weeks' forecasts and models. A
    large table is made group by group, and each group's indexes are let go before the next.
    """
    world = extractor.world
    audience = Audience(world, lists.dataset)
    by_time = np.argsort(audience.known_until, kind="stable")
    for groups in extractor.each_group() if is_large else [extractor]:
        yield from _ChunkWork(groups, audience, lambda chunk: chunk).over(lists, by_time)
        if is_large:
            world.shared(Snapshots).forget()
    if is_large:
        del audience, groups
        world.forget()
        gc.collect()
        pa.default_memory_pool().release_unused()


@dataclass(frozen=True)
class _ChunkWork(Generic[T]):
    """The task for one chunk. Sent to a worker, it is little more than the dataset's tables."""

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
