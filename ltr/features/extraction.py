"""Run the feature groups that a dataset allows over its candidates, a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from ltr.candidates.generation import CandidateLists
from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError, choose
from ltr.core.parallel import parallel_map, progress
from ltr.datasets.dataset import Dataset
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.features.registry import group_features, known_groups
from ltr.features.table import FeatureTable
from ltr.features.world import Audience, World

T = TypeVar("T")

CHUNK_PAIRS = 250_000


class Extractor:
    """The feature groups of one collection, ready for any requests."""

    def __init__(self, world: World, wanted: Sequence[str] | None = None) -> None:
        """`wanted` names the features that a model needs, so that other groups cost nothing."""
        self.world = world
        known, table = known_groups(world.settings.plugins), world.dataset.features
        given = [] if table is None else list(table.columns[2:])
        made = {f for k in known.values() if given and not k.lacks(world) for f in k.features}
        self.shadowed = [name for name in given if name in made]
        """Ready-made features that are left out. A name means one thing, whatever is chosen."""
        given = [name for name in given if name not in made]
        ready = group_features(given, world.settings.plugins)
        for name in world.settings.groups:
            choose({**known, **ready}, name, "feature group")
        # LETOR files have nothing from which to make features, and that needs no mention.
        chosen = world.settings.groups or [*ready, *(known if made or not given else ())]

        def is_wanted(*names: str) -> bool:
            return wanted is None or not set(names).isdisjoint(wanted)

        kinds = [k for k in known.values() if k.name in chosen and is_wanted(*k.features)]
        lacks = {kind.name: lack for kind in kinds if (lack := kind.lacks(world))}
        self.skipped = {name: lack for name, lack in lacks.items() if name not in ready}
        """The groups that the data does not allow, and what each lacks."""
        self._kinds = [kind for kind in kinds if kind.name not in lacks]
        kept = {name for group in chosen for name in ready.get(group, ())}
        self._given = tuple(name for name in given if name in kept and is_wanted(name))
        self.names = (*(name for kind in self._kinds for name in kind.features), *self._given)

    @cached_property
    def groups(self) -> dict[str, FeatureGroup]:
        return {kind.name: kind(self.world) for kind in self._kinds}

    def require(self, features: Sequence[str]) -> None:
        """Refuse a model that needs features which this data cannot give."""
        plugins = self.world.settings.plugins
        if lacking := group_features((n for n in features if n not in self.names), plugins):
            causes = "; ".join(
                f"{', '.join(names)} (no {self.skipped.get(group, 'such column or plugin')})"
                for group, names in lacking.items()
            )
            shared = ",".join(g for g in group_features(features, plugins) if g not in lacking)
            remedy = f"; train it again with --groups {shared}" if shared else ""
            name = self.world.dataset.name
            raise InputError(f"the model needs features that {name} lacks: {causes}{remedy}")

    def require_any(self) -> None:
        """Refuse data that gives no feature at all."""
        if not self.names:
            name = self.world.dataset.name
            raise InputError(f"no feature can be extracted from {name}: {self._lacks()}")

    def _lacks(self) -> str:
        return "; ".join(f"{name} (no {lack})" for name, lack in self.skipped.items())

    def notes(self) -> list[str]:
        """What a reader of any result must know about the features."""
        notes = [note for group in self.groups.values() if (note := group.note())]
        if self.skipped:
            notes.append(f"Feature groups skipped: {self._lacks()}.")
        if self.shadowed:
            notes.append(
                "Columns of the features table that are left out, as ltr makes features of these "
                f"names: {', '.join(self.shadowed)}. Rename them to use them."
            )
        if not self.world.settings.venue_numbers:
            notes.append("The venues' ratings and counts are not used.")
        return notes

    def prepare(self, dataset: Dataset) -> "Extraction":
        """Do the work on the dataset's people. Its venues are this extractor's."""
        audience = Audience(self.world, dataset)
        steps = [(group.features, group.prepare(audience)) for group in self.groups.values()]
        query_ids = pd.Index(dataset.requests["query_id"])
        if given := self._given:
            steps.append((given, _look_up(dataset.features, given, query_ids, self.world)))
        return Extraction(query_ids, self.world.venue_ids, audience.person, self.names, steps)

    def map(
        self, dataset: Dataset, lists: CandidateLists, then: Callable[[FeatureTable], T]
    ) -> Iterator[T]:
        """`then` of each chunk of features, in parallel, with few chunks in memory at a time."""
        if not lists.pairs:
            raise InputError("no request has a candidate; are the venues near the requests?")
        extraction = self.prepare(dataset)
        chunks = lists.chunks(CHUNK_PAIRS)
        results = parallel_map(lambda chunk: then(extraction(*chunk)), chunks)
        return iter(progress(results, "Features", -(-lists.pairs // CHUNK_PAIRS)))


@dataclass(frozen=True)
class Extraction:
    """A function from pairs of request and venue rows to their features."""

    query_ids: pd.Index
    doc_ids: pd.Index
    person: Ints
    names: tuple[str, ...]
    steps: Sequence[tuple[tuple[str, ...], Extract]]

    def __call__(self, request: Ints, venue: Ints) -> FeatureTable:
        pairs = Pairs(request, venue, self.person[request])
        values = np.empty((len(request), len(self.names)), np.float32, order="F")
        columns = dict(zip(self.names, values.T, strict=True))
        for names, extract in self.steps:
            found = extract(pairs)
            with np.errstate(over="ignore"):
                for name in names:
                    columns[name][:] = found[name]
        if (infinite := np.isinf(values).any(axis=0)).any():
            raise InputError(f"the feature {self.names[infinite.argmax()]} goes beyond ±3e38")
        return FeatureTable(self.query_ids, self.doc_ids, request, venue, self.names, values)


def _look_up(
    features: pd.DataFrame, names: Sequence[str], query_ids: pd.Index, world: World
) -> Extract:
    """Ready-made features. A pair that the table lacks has none."""
    width = len(world.venue_ids)
    request = query_ids.get_indexer(features["query_id"])
    keys = pd.Index(request * width + world.venue_ids.get_indexer(features["doc_id"]))
    columns = {name: features[name].to_numpy() for name in names}

    def extract(pairs: Pairs) -> dict[str, Floats]:
        rows = keys.get_indexer(pairs.request * width + pairs.venue)
        return {name: np.where(rows < 0, np.nan, column[rows]) for name, column in columns.items()}

    return extract
