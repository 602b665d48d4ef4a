"""Which venues are known to be a certain thing, by their categories, tags, names or facilities.

Nothing here is guessed from an embedding, so it can decide what is left out, and what is claimed.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache, reduce

import numpy as np
import pandas as pd
from scipy import sparse

from ltr.components.world import World
from ltr.core.arrays import Bools, Floats, Ints, among
from ltr.data.sources.facilities import read_facilities
from ltr.preferences.glosses import lineage
from ltr.preferences.venue_texts import VenueTexts
from ltr.preferences.vocabulary import Keys, Meant, meant_by, phrase_of, vocabulary
from ltr.text.retrieval import Index, build_index
from ltr.text.taxonomy import (
    broad_classes,
    category_key,
    category_paths,
    is_umbrella,
    venue_classes,
)
from ltr.text.terms import terms
from ltr.text.vectors import count_tokens

_REMEMBERED = 1024  # answers of each kind
_LONGEST_KIND = 4  # words
_SHORTEST_PART = 5  # letters: `sushi` is found in `sushibar`, but not `tea` in `steak`
_WHOLE_CLASSES = {"Shopping": "shopping", "Nightlife": "nightlife", "Food": "food"}
_NONE = np.zeros(0, int)


class Cells:
    """A text column of the venues, as the keys that each cell has."""

    def __init__(self, world: World, column: str, keys_of: Callable[[str], Iterable[str]]) -> None:
        cells = world.venues.reindex(columns=[column])[column].astype(object).fillna("")
        self.codes, self.distinct = pd.factorize(cells.map(str))
        held, keys = count_tokens(self.distinct, keys_of)
        self._held, self.keys = sparse.csc_array(held), {key: at for at, key in enumerate(keys)}
        self._having = lru_cache(_REMEMBERED)(self._cells_having)

    def having(self, keys: Keys, venues: Ints | slice) -> Bools:
        """Whether each of these venues has any of the keys."""
        if self.keys.keys().isdisjoint(keys):
            return np.zeros(len(self.codes[venues] if isinstance(venues, slice) else venues), bool)
        return np.asarray(self._having(keys)[self.codes[venues]])

    def _cells_having(self, keys: Keys) -> Bools:
        found = np.zeros(len(self.distinct), bool)
        for at in (self.keys[key] for key in keys if key in self.keys):
            found[self._held.indices[slice(*self._held.indptr[at : at + 2])]] = True
        return found


class Kinds:
    """What is known of the venues of one world."""

    def __init__(self, world: World) -> None:
        self._texts = world.shared(VenueTexts)
        self.categories = Cells(world, "categories", _all_levels)
        self.tags = Cells(world, "tags", lambda cell: map(category_key, cell.split("|")))
        self.facilities = Cells(world, "facilities", _facts)
        self.by_name = lru_cache(_REMEMBERED)(self._by_name)
        """The venues whose names show them to be of a category, such as `sushibar` of sushi."""
        self.called = lru_cache(_REMEMBERED)(self._called)
        """The venues in one of whose names a text stands."""
        self.count = lru_cache(_REMEMBERED)(lambda keys: self.listed_as(keys, slice(None)).sum())
        """How many venues have any of some categories or tags."""

    def listed_as(self, keys: Keys, venues: Ints | slice) -> Bools:
        """Whether each venue has any of these categories or tags, or a narrower category."""
        return self.categories.having(keys, venues) | self.tags.having(keys, venues)

    def lists(self, key: str) -> bool:
        """Whether any venue has this category or tag."""
        return key in self.categories.keys or key in self.tags.keys

    def known_as(self, keys: Keys, venues: Ints) -> Bools:
        """`listed_as`, or else shown to be by a name."""
        named = np.concatenate([_NONE, *map(self.by_name, keys)])
        return self.listed_as(keys, venues) | among(venues, named)

    def best_of(self, values: dict[Keys, float], default: float) -> Floats:
        """For each venue, the value of the first entry that has one of its categories."""
        has = [self.categories.having(keys, slice(None)) for keys in values]
        return np.select(has, [*values.values()], default)

    def meant_by(self, text: str) -> Meant | None:
        """The categories that a whole text stands for, in the vocabulary or among these venues."""
        key = category_key(text)
        if key and self.lists(key) and phrase_of(text) not in vocabulary().kinds:
            general = meant_by(text)
            return general if general and key in general.best else Meant((key,))
        return meant_by(text)

    def pieces(self, text: str) -> list[tuple[str, Meant | None]]:
        """A text cut into its longest phrases that stand for categories, and its other words.

        Empty words are dropped: `good Thai curry` gives `Thai` and `curry`.
        """
        if meant := self.meant_by(text):
            return [(text, meant)]
        left, found = text.split(), list[tuple[str, Meant | None]]()
        while left:  # from the end, where an English phrase has its head
            ends = (" ".join(left[-size:]) for size in range(min(len(left), _LONGEST_KIND), 0, -1))
            piece = next((end for end in ends if self.meant_by(end)), left[-1])
            if not vocabulary().empty.issuperset(phrase_of(piece)):
                found.insert(0, (piece, self.meant_by(piece)))
            del left[-len(piece.split()) :]
        return found

    @cached_property
    def _names(self) -> Index:
        texts = self._texts.of(slice(None), "name", "other_names", "categories")
        return Index(build_index(texts), "bm25")

    def _by_name(self, key: str) -> Ints:
        classes = set(broad_classes(key))
        if is_umbrella(key) or not classes:
            return _NONE
        classes |= {"Nightlife"} if "Food" in classes else set()  # pubs serve food too
        spelt = terms(key.removesuffix(" restaurant"))
        rows = self._with_parts(spelt) if "Food" in classes else self._names.having(spelt)
        rows = rows[~self.listed_as((key,), rows)]
        # `Park Street Café` is no park. A venue of no known class is taken at its word.
        cells, inverse = np.unique(self.categories.codes[rows], return_inverse=True)
        texts = self.categories.distinct[cells]
        fits = [not cell or not classes.isdisjoint(venue_classes(cell)) for cell in texts]
        return np.asarray(rows[np.array(fits, bool)[inverse]])

    def _with_parts(self, spelt: Sequence[str]) -> Ints:
        """The venues whose names have each term, alone or within a longer word."""

        def holders(term: str) -> Ints:
            part = "pizz" if term == "pizza" else term  # for `pizzeria`
            longer = self._names.vocabulary if len(term) >= _SHORTEST_PART else ()
            forms = {term, *(word for word in longer if part in word)}
            return np.unique(np.concatenate([self._names.having([form]) for form in forms]))

        return reduce(np.intersect1d, map(holders, spelt)) if spelt else _NONE

    def _called(self, text: str) -> Ints:
        spelt, fields = terms(text), self._texts.fields
        wanted = f" {' '.join(spelt)} "

        def is_called(row: int) -> bool:
            names = (fields["name"][row], *fields["other_names"][row].split("|"))
            return any(wanted in f" {' '.join(terms(name))} " for name in names)

        return np.array([*filter(is_called, self._names.having(spelt))], int)


def _all_levels(cell: str) -> set[str]:
    """Every category whose search finds a venue: `sports bar`, `bar` and `nightlife`."""
    keys = {key for path in category_paths(cell) for level in path for key in lineage(level)}
    return keys | {_WHOLE_CLASSES[name] for name in venue_classes(cell) if name in _WHOLE_CLASSES}


def _facts(cell: str) -> list[str]:
    """`wifi` or `no wifi` for each facility, under the name of its need."""
    needs = vocabulary().says
    named = ((needs.get(phrase_of(name)), has) for name, has in read_facilities(cell).items())
    return [need.name if has else f"no {need.name}" for need, has in named if need]
