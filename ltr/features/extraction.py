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
from ltr.core.plugins import load_plugin
from ltr.datasets.dataset import Dataset
from ltr.features.categories import Categories
from ltr.features.context import Context
from ltr.features.crowd import Crowd
from ltr.features.distance import Distance
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.features.history import History
from ltr.features.interests import Interests
from ltr.features.likes import Likes
from ltr.features.popularity import Popularity
from ltr.features.rating import Rating
from ltr.features.similarity import Similarity
from ltr.features.table import FeatureTable
from ltr.features.taste import Taste
from ltr.features.world import Audience, World

T = TypeVar("T")

GROUPS: tuple[type[FeatureGroup], ...] = (
    Similarity,
    Categories,
    Rating,
    Distance,
    Popularity,
    Interests,
    Likes,
    History,
    Crowd,
    Taste,
    Context,
)
CHUNK_PAIRS = 250_000


class Extractor:
    """The feature groups of one collection, ready for any requests."""

    def __init__(self, world: World, wanted: Sequence[str] | None = None) -> None:
        """`wanted` names the features that a model needs, so that other groups cost nothing."""
        self.world = world
        self._kinds = _chosen_groups(world)
        if wanted is not None:
            self._kinds = [kind for kind in self._kinds if set(kind.features) & set(wanted)]
        self.skipped = {kind.name: lack for kind in self._kinds if (lack := kind.lacks(world))}
        """The groups that the data does not allow, and what each lacks."""
        self._kinds = [kind for kind in self._kinds if kind.name not in self.skipped]
        self.names = tuple(name for kind in self._kinds for name in kind.features)
        if world.dataset.features is not None:
            given = [name for name in world.dataset.features.columns[2:] if name not in self.names]
            self.names += tuple(name for name in given if wanted is None or name in wanted)

    @cached_property
    def groups(self) -> dict[str, FeatureGroup]:
        return {kind.name: kind(self.world) for kind in self._kinds}

    def require(self, features: Sequence[str]) -> None:
        """Refuse a model that needs features which this data cannot give."""
        lacking = group_features([name for name in features if name not in self.names])
        if lacking:
            causes = "; ".join(
                f"{', '.join(names)} (no {self.skipped.get(group, 'such column or plugin')})"
                for group, names in lacking.items()
            )
            shared = ",".join(group_features([name for name in features if name in self.names]))
            remedy = f"; train it again with --groups {shared}" if shared and self._kinds else ""
            name = self.world.dataset.name
            raise InputError(f"the model needs features that {name} lacks: {causes}{remedy}")

    def prepare(self, dataset: Dataset) -> "Extraction":
        """Do the work on the dataset's people. Its venues are this extractor's."""
        audience = Audience(self.world, dataset)
        steps = [(group.features, group.prepare(audience)) for group in self.groups.values()]
        query_ids = pd.Index(dataset.requests["query_id"])
        if given := self.names[sum(len(names) for names, _ in steps) :]:
            steps.append((given, _look_up(dataset.features, given, query_ids, self.world)))
        return Extraction(query_ids, self.world.venue_ids, audience.person, self.names, steps)

    def map(
        self, dataset: Dataset, lists: CandidateLists, then: Callable[[FeatureTable], T]
    ) -> Iterator[T]:
        """`then` of each chunk of features, in parallel, with few chunks in memory at a time."""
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
        for names, extract in self.steps:
            found = extract(pairs)
            for name in names:
                if np.shape(found.get(name, ())) != request.shape:
                    raise InputError(f"the feature {name} needs a number or NaN for each pair")
                with np.errstate(over="ignore"):
                    values[:, self.names.index(name)] = found[name]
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


def group_features(names: Sequence[str], plugins: Sequence[str] = ()) -> dict[str, list[str]]:
    """Features by group. One that no group makes, as in a LETOR file, is a group of its own."""
    owners = {f: kind.name for kind in _known_groups(plugins).values() for f in kind.features}
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(owners.get(name, name), []).append(name)
    return groups


def _chosen_groups(world: World) -> list[type[FeatureGroup]]:
    known = _known_groups(world.settings.plugins)
    if chosen := [choose(known, name, "feature group") for name in world.settings.groups]:
        return [kind for kind in known.values() if kind in chosen]
    # LETOR files have ready-made features, and nothing from which to make others.
    bare = world.dataset.features is not None and not world.knows("name")
    return [kind for kind in known.values() if not (bare and kind in GROUPS)]


def _known_groups(plugins: Sequence[str]) -> dict[str, type[FeatureGroup]]:
    groups = {kind.name: kind for kind in GROUPS}
    for reference in plugins:
        kind = load_plugin(reference)
        declared = all(hasattr(kind, attribute) for attribute in ("name", "features", "prepare"))
        if not (declared and issubclass(kind, FeatureGroup)):
            raise InputError(f"{reference} must be a FeatureGroup with a name and features")
        taken = {"query_id", "doc_id", *(f for other in groups.values() for f in other.features)}
        if kind.name in groups or taken & set(kind.features):
            raise InputError(f"{reference} uses a name that another group or feature has")
        groups[kind.name] = kind
    return groups
