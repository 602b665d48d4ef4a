"""Which venues are branches of one chain, going by their names and categories."""

from collections import defaultdict

import numpy as np
import pandas as pd

from ltr.components.world import World
from ltr.core.arrays import Bools, Ints
from ltr.preferences.venue_texts import VenueTexts
from ltr.preferences.vocabulary import vocabulary
from ltr.text.lexicon import singular
from ltr.text.taxonomy import broad_classes
from ltr.text.terms import STOP_WORDS, words

_Name = tuple[str, ...]
_BRAND_WORDS = 2
_FEWEST_BRANCHES = 3


class Chains:
    """Venues are of one chain if they have one name, or share a category and a brand.

    A brand is the start of a name that is another venue's whole name, as `Hesburger` is of
    `Hesburger Kamppi`, or two words that end in a food, as in `Hanko Sushi Forum`. Words for a kind
    of place are no brand, so two `Cafe …` are no chain.
    """

    def __init__(self, world: World) -> None:
        fields = world.shared(VenueTexts).fields
        distinct: dict[tuple[str, str], int] = {}
        pairs = zip(fields["name"], fields["categories"], strict=True)
        of_venue = np.array([distinct.setdefault(pair, len(distinct)) for pair in pairs], int)
        names = [tuple(w for w in words(name) if w not in STOP_WORDS) for name, _ in distinct]
        kinds_of: dict[_Name, set[str]] = defaultdict(set)
        for name, (_, kinds) in zip(names, distinct, strict=True):
            if len(name) <= _BRAND_WORDS:
                kinds_of[name].update(kinds.split(", "))
        brands: dict[_Name, _Name] = {}
        for name, (_, kinds) in zip(names, distinct, strict=True):
            if brand := _brand(name, kinds, kinds_of):
                brands[name] = brand
        labels = np.array([" ".join(brands.get(name, name)) for name in names], object)[of_venue]
        numbers = pd.factorize(labels)[0]
        self.number: Ints = np.where(labels == "", len(labels) + np.arange(len(labels)), numbers)
        """For each venue, a number that only its chain has. A venue without a name has its own."""
        self.branches: Ints = np.bincount(self.number)[self.number]
        """For each venue, how many venues its chain has."""
        famous = {tuple(w for w in name if w not in STOP_WORDS) for name in vocabulary().chains}
        is_famous = np.array([_begins_with(name, famous) for name in names], bool)[of_venue]
        self.is_chain: Bools = is_famous | (self.branches >= _FEWEST_BRANCHES)
        """Whether each venue is what people call a chain: it has several branches, or is famous."""


def _begins_with(name: _Name, brands: set[_Name]) -> bool:
    spelt = tuple(map(singular, name[: _BRAND_WORDS + 1]))
    return any(spelt[:size] in brands for size in range(1, len(spelt) + 1))


def _brand(name: _Name, kinds: str, kinds_of: dict[_Name, set[str]]) -> _Name | None:
    """The start of a longer name that marks its chain, if any does."""
    for size in range(1, min(len(name), _BRAND_WORDS + 1)):
        start = name[:size]
        is_a_venue = start in kinds_of and not kinds_of[start].isdisjoint(kinds.split(", "))
        is_brand = is_a_venue or (size > 1 and "Food" in broad_classes(start[-1]))
        if is_brand and not all(map(broad_classes, start)):
            return start
    return None
