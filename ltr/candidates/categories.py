"""Category × context: the top venues in reach for each category of a person's examples.

This is the PITT paper's method, section 4.2.
"""

from functools import lru_cache

import numpy as np

from ltr.candidates.collection import Collection, Context
from ltr.candidates.generator import CandidateGenerator, Generate
from ltr.candidates.nearest import NearestGenerator
from ltr.candidates.settings import CandidateSettings
from ltr.components.world import Audience, World
from ltr.core.arrays import Bools, Ints
from ltr.core.ordering import ranks

_KEPT = 1024


class CategoryGenerator(CandidateGenerator):
    """The lists of the person's categories, merged, and topped up if they are short."""

    name, follows_rules = "categories", True

    @staticmethod
    def suits(world: World) -> bool:
        return not (world.dataset.protocol.predicts_visits or NearestGenerator.suits(world))

    def prepare(self, audience: Audience) -> Generate:
        rules, settings = self.rules(audience), self.settings
        collection = rules.collection

        @lru_cache(_KEPT)
        def lists(context: Context) -> TopVenues:
            reach = collection.within(context, settings.reach_km)
            return TopVenues(collection, reach[rules.allowed[reach]], settings)

        @lru_cache(_KEPT)
        def categories(person: int) -> Bools:
            numbers = collection.categories_of(rules.examples(person))[1]
            return np.bincount(numbers, minlength=collection.category_count) > 0

        return lambda row: lists(rules.contexts[row]).pull(
            categories(audience.person[row]), rules.excluded(row)
        )


class TopVenues:
    """One context's top venues in every category, made from those in reach, nearest first.

    Inside, a venue is its slot. Slots go by popularity and then by distance.
    """

    def __init__(self, collection: Collection, reach: Ints, settings: CandidateSettings) -> None:
        self._settings = settings
        nearness = np.argsort(-collection.popularity[reach], kind="stable")
        reach = reach[nearness]
        places, categories = collection.categories_of(reach)
        self._categorised = 2 * np.count_nonzero(np.bincount(places)) >= len(reach)
        by_category = np.argsort(categories, kind="stable")
        top = by_category[ranks(categories[by_category]) <= settings.per_category]
        # The general list takes the nearest and the most popular venues in turn.
        turns = np.minimum(2 * nearness, 2 * np.arange(len(reach)) + 1)
        general = np.argsort(turns)[: 2 * max(settings.fallback, settings.minimum)]
        used, slots = np.unique(np.r_[places[top], general], return_inverse=True)
        self._rows, self._categories = reach[used], categories[top]
        self._top, self._general = slots[: len(top)], slots[len(top) :]
        self._ascending = np.argsort(self._rows)
        self._groups = collection.duplicate_groups(self._rows, settings.duplicates)
        self._twins = np.flatnonzero(np.bincount(self._groups)[self._groups] > 1)

    def pull(self, wanted: Bools, excluded: Ints) -> Ints:
        """The merged lists of the `wanted` categories, less the `excluded` venue rows."""
        barred = np.zeros(len(self._rows), bool)
        if len(excluded) and len(barred):
            at = np.searchsorted(self._rows, excluded, sorter=self._ascending)
            slots = self._ascending[at % len(barred)]
            barred[self._groups[slots[self._rows[slots] == excluded]]] = True
        chosen = np.zeros(len(self._rows), bool)
        chosen[self._top[wanted[self._categories]]] = True
        chosen &= ~barred[self._groups]
        self._drop_duplicates(chosen)
        size = self._settings.minimum
        if not (self._categorised and chosen.any()):
            size = max(size, self._settings.fallback)
        if (short := size - int(np.count_nonzero(chosen))) > 0:
            barred[self._groups[chosen]] = True
            spare = np.zeros_like(chosen)
            spare[self._general] = True
            spare &= ~barred[self._groups]
            self._drop_duplicates(spare)
            chosen[self._general[spare[self._general]][:short]] = True
        return np.asarray(self._rows[self._ascending[chosen[self._ascending]]])

    def _drop_duplicates(self, chosen: Bools) -> None:
        """Of each group of duplicates, leave the first."""
        twins = self._twins[chosen[self._twins]]
        if len(twins) > 1:
            chosen[twins] = False
            chosen[twins[np.unique(self._groups[twins], return_index=True)[1]]] = True
