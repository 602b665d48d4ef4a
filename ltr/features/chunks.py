"""Features for many candidate lists: made in parallel, a chunk of whole requests at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Generic, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltr.candidates.lists import CandidateLists
from ltr.components.world import Audience, timeline_of
from ltr.core.arrays import Bools, Ints, positions_by
from ltr.core.errors import InputError
from ltr.core.memory import release_memory
from ltr.core.once import Once
from ltr.core.ordering import ranks
from ltr.core.parallel import on_cluster, parallel_map, progress
from ltr.data.timeline import cut_offs
from ltr.features.extraction import Extraction, Extractor
from ltr.features.packed import PAGE_ROWS, PackedValues, Pages, pack
from ltr.features.table import FeatureTable
from ltr.history.collaborative import Snapshots
from ltr.history.histories import AllHistories

T = TypeVar("T")

CHUNK_PAIRS = 250_000
LARGE_PAIRS = 6_000_000
"""A larger table is packed, and only one group's indexes and models are in memory at a time."""
_LEAST_TASKS = 16

_Share = tuple[Extractor, CandidateLists]
"""Some of a table's requests, with the extractor of the world that they may see."""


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
    names, sizes, shares = extractor.names, lists.sizes, [(extractor, lists)]
    if training:
        own, requests = training
        seen = replace(lists.dataset, visits=own.world.dataset.visits)
        both = [
            (own, replace(lists.only(requests), dataset=seen)),
            (extractor, lists.only(~requests)),
        ]
        shares = [share for share in both if share[1].pairs] or shares
    if lists.pairs > LARGE_PAIRS:
        doc, values = _packed(shares, names, sizes)
    else:
        doc, values = _plain(shares, names, sizes)
    ids = pd.Index(lists.dataset.requests["query_id"]), extractor.world.venue_ids
    query = np.repeat(np.arange(len(sizes)), sizes)
    return FeatureTable(*ids, query, doc, names, values, categories=extractor.own.categories)


def _plain(
    shares: Sequence[_Share], names: Sequence[str], sizes: Ints
) -> tuple[Ints, NDArray[np.float32] | PackedValues]:
    """Each row's venue, and its values."""
    doc, starts = np.empty(sizes.sum(), int), np.cumsum(sizes) - sizes
    values = np.empty((len(doc), len(names)), np.float32, order="F")
    for extractor, lists in shares:
        audience = Audience(extractor.world, lists.dataset)
        work = _ChunkWork(extractor, audience, lambda chunk: chunk)
        for part in work.over(lists, _by_week(audience)):
            rows = starts[part.query] + ranks(part.query) - 1
            doc[rows] = part.doc
            for name, column in zip(part.names, part.values.T, strict=True):
                values[:, names.index(name)][rows] = column
    return doc, values


def _packed(
    shares: Sequence[_Share], names: Sequence[str], sizes: Ints
) -> tuple[Ints, NDArray[np.float32] | PackedValues]:
    """The same, made group by group. Each group's indexes are let go before the next."""
    doc, places = np.empty((2, sizes.sum()), np.int32)
    columns: dict[str, Pages] = {name: [] for name in names}
    starts = np.cumsum(sizes) - sizes
    for extractor, lists in shares:
        world = extractor.world
        audience = Audience(world, lists.dataset)
        order, first = _by_week(audience), len(columns[names[0]]) if names else 0
        # One period after another, so that two threads never hold two periods' models.
        periods = positions_by(world.shared(Snapshots).moments(audience.known_until[order]))
        for groups in extractor.each_group():
            world.forget(timeline_of, AllHistories)
            release_memory()
            page, audience = first, Audience(world, lists.dataset)
            work = _ChunkWork(groups, audience, _with_pages)
            parts = (work.over(lists, order[at]) for at in periods.values())
            for query, venues, found in chain.from_iterable(parts):
                rows = starts[query] + ranks(query) - 1
                doc[rows], places[rows] = venues, page * PAGE_ROWS + np.arange(len(rows))
                page += -(-len(rows) // PAGE_ROWS)
                for name, pages in found.items():
                    columns[name] += pages
        del audience, groups, work, parts
        world.forget(AllHistories)  # which the views and the report need
        release_memory()
    return doc, PackedValues([*columns.values()], places)


def _with_pages(chunk: FeatureTable) -> tuple[Ints, Ints, dict[str, Pages]]:
    return chunk.query, chunk.doc, dict(zip(chunk.names, map(pack, chunk.values.T), strict=True))


def _by_week(audience: Audience) -> Ints:
    """The requests in an order in which a chunk needs few weeks' forecasts and models."""
    return np.argsort(cut_offs(audience.known_until, audience.world.timeline.end), kind="stable")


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
        pairs = lists.pairs if order is None else int(lists.sizes[order].sum())
        count, chunks = -(-pairs // size), lists.chunks(size, order)
        if count == 1:  # so that the groups' own parallel maps have all cores
            return map(self, chunks)
        return iter(progress(parallel_map(self, chunks), "Features", count))

    def extraction(self) -> Extraction:
        return self._once("extraction", lambda: self.extractor.prepare(self.audience))

    def __call__(self, chunk: tuple[Ints, Ints]) -> T:
        return self.then(self.extraction()(*chunk))
