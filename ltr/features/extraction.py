"""The features stage: run the groups that a dataset allows over pairs of a request and a venue."""

import copy
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from ltr.components.future import Answer
from ltr.components.stage import Stage
from ltr.components.world import Audience, World
from ltr.core.arrays import Floats, Hashes, Ints, positions_by
from ltr.core.errors import InputError, choose
from ltr.core.once import Once
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.features.own import NO_OWN_FEATURES, OwnFeatures
from ltr.features.registry import group_features, known_groups
from ltr.features.settings import FeatureSettings
from ltr.features.table import FeatureTable


class Extractor(Stage[FeatureGroup, Extract]):
    """The feature groups of one collection, ready for any requests.

    Beside the groups, there are the columns of a ready-made features table, and the `own` features.
    """

    def __init__(
        self, world: World, settings: FeatureSettings, own: OwnFeatures = NO_OWN_FEATURES
    ) -> None:
        self.settings, table = settings, world.dataset.features
        known = known_groups(settings.plugins, settings.runs)
        # A log's own `price` or `rating` stands in for ltr's group of it.
        known = {n: k for n, k in known.items() if own.meanings.keys().isdisjoint(k.model.features)}

        def lack_of(name: str) -> str | None:
            maker = known[name]
            asked = name in settings.groups or {*maker.model.features} & {*settings.recompute}
            return (None if asked else maker.model.lacks_by_default(world)) or maker.lacks(world)

        given = [] if table is None else [n for n in table.columns[2:] if n not in own.meanings]
        made = {f for n, k in known.items() if given and not lack_of(n) for f in k.model.features}
        given = [name for name in given if name not in made or name not in settings.recompute]
        self.replaced = [name for name in given if name in made]
        """Our features in whose place the dataset has its own of the same name."""
        ready = group_features(given, settings.plugins)
        for name in settings.groups:
            choose({**known, **ready, **own.groups}, name, "feature group")
        # LETOR files have nothing from which to make features, and that needs no mention.
        usual = [name for name in known if not (own.rates and lack_of(name))]  # nor have logs
        chosen = settings.groups or [*ready, *own.groups, *(usual if made or not given else ())]
        self.own = own.only({name for group in chosen for name in own.groups.get(group, ())})
        chosen = [*chosen, *(f"{name}-run" for name in settings.runs)]
        lacks = {name: lack_of(name) for name in known if name in chosen}
        self.skipped = {
            name: lack
            for name, lack in lacks.items()
            if lack and name not in {**ready, **own.groups}
        }
        """The groups that the data does not allow, and what each lacks."""
        needed = (n for n in lacks if not lacks[n] and {*known[n].model.features} - {*given})
        super().__init__(world, settings, {name: known[name] for name in needed})
        kept = {name for group in chosen for name in ready.get(group, ())}
        self._given = tuple(name for name in given if name in kept)

    @property
    def names(self) -> tuple[str, ...]:
        made = (name for group in self.makers for name in self.features_of(group))
        return (*made, *self._given, *self.own.meanings)

    @property
    def learned_names(self) -> set[str]:
        """The features of the groups that learn from judgments."""
        return {name for group in self.learners for name in self.features_of(group)}

    @property
    def groups(self) -> dict[str, FeatureGroup]:
        return {name: self.component(name) for name in self.makers}

    def features_of(self, group: str) -> tuple[str, ...]:
        return tuple(f for f in self.makers[group].model.features if f not in self.replaced)

    @property
    def meanings(self) -> dict[str, str]:
        """Each feature in plain words. Where its group gives none, where it comes from."""
        found = dict.fromkeys(self._given, "a column of the dataset's own features")
        for group, maker in self.makers.items():
            unsaid = (maker.model.__doc__ or f"from the group {group}").splitlines()[0]
            found |= {f: maker.model.meanings.get(f, unsaid) for f in self.features_of(group)}
        return found | self.own.meanings

    def only(self, features: Collection[str]) -> Self:
        """With just the groups that give these features, so that the others cost nothing."""
        part, wanted = copy.copy(self), set(features)
        part.makers = {n: m for n, m in self.makers.items() if wanted & {*self.features_of(n)}}
        part._given = tuple(name for name in self._given if name in wanted)
        part.own = self.own.only(wanted)
        return part

    def each_group(self) -> Iterator[Self]:
        """An extractor for each group, the last first, so that only one's indexes are in memory."""
        others = (*self._given, *self.own.meanings)
        for features in (*map(self.features_of, reversed(self.makers)), others):
            part = self.only(features)
            part._made = Once()
            yield part

    def require(self, features: Sequence[str]) -> None:
        """Refuse a model that needs features which this data cannot give."""
        plugins = self.settings.plugins
        if not self.world.visitors:  # what a visitor does not bring is unknown
            self.own.require(self.world.dataset)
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
        notes = [*super().notes(), *self.own.notes]
        if columns := [column.name for column in self.own.columns]:
            notes.append(f"Own columns that are features: {', '.join(columns)}.")
        if self.skipped:
            notes.append(f"Feature groups skipped: {self._lacks()}.")
        if self.replaced:
            notes.append(
                "Columns of the features table that are used in place of ltr's features of the "
                f"same names: {', '.join(self.replaced)}. Rename them to have both."
            )
        if not self.world.settings.venue_numbers:
            notes.append("The venues' ratings and counts are not used.")
        return notes

    def prepare(self, audience: Audience, brought: Extract | None = None) -> "Extraction":
        """Do the work on the audience's people.

        `brought` gives the ready-made and the own features, if their columns come with a call and
        are in no table.
        """
        steps = [(self.features_of(name), self.prepared(name, audience)) for name in self.makers]
        query_ids = audience.query_ids
        if given := self._given:
            look_up = brought or _look_up(audience.dataset.features, given, query_ids, self.world)
            steps.append((given, look_up))
        if self.own.meanings:
            steps.append((tuple(self.own.meanings), brought or self.own.prepare(audience)))
        ids = query_ids, self.world.venue_ids
        return Extraction(*ids, audience.person, self.names, steps, self.own.categories)

    def _checked(self, name: str, function: Extract) -> Extract:
        def checked(pairs: Pairs) -> dict[str, Floats]:
            with self.makers[name].blamed():
                found = function(pairs)
            return {feature: _numbers(found, feature, pairs) for feature in self.features_of(name)}

        return checked

    def _unknown(self, name: str) -> Answer:
        return lambda row, venues: np.full((len(self.features_of(name)), len(venues)), np.nan)

    def _one_by_one(self, name: str, function: Extract, audience: Audience) -> Answer:
        def answer(row: int, venues: Ints) -> Floats:
            request = np.full(len(venues), row)
            found = function(Pairs(request, venues, audience.person[request]))
            return np.array([found[feature] for feature in self.features_of(name)], float)

        return answer

    def _from_answers(self, name: str, answer: Answer) -> Extract:
        def extract(pairs: Pairs) -> dict[str, Floats]:
            values = np.empty((len(self.features_of(name)), len(pairs.venue)))
            for row, at in positions_by(pairs.request).items():
                values[:, at] = answer(row, pairs.venue[at])
            return dict(zip(self.features_of(name), values, strict=True))

        return extract


@dataclass(frozen=True)
class Extraction:
    """A function from pairs of request and venue rows to their features."""

    query_ids: pd.Index
    doc_ids: pd.Index
    person: Ints
    names: tuple[str, ...]
    steps: Sequence[tuple[tuple[str, ...], Extract]]
    categories: Mapping[str, Sequence[str]]
    _hashed: dict[tuple[str, int], Hashes] = field(default_factory=dict)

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
        ids = self.query_ids, self.doc_ids
        return FeatureTable(*ids, request, venue, self.names, values, self._hashed, self.categories)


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


def _numbers(found: Mapping[str, object], name: str, pairs: Pairs) -> Floats:
    try:
        return np.asarray(found[name], float).reshape(len(pairs.venue))
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"the feature {name} needs a number or NaN for each pair, as {{'{name}': array}}"
        ) from None
