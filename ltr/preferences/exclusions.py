"""What to leave out for someone who does not want a thing: that thing, and no more."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ltr.components.world import World
from ltr.core.arrays import Bools, Ints, among
from ltr.preferences.chains import Chains
from ltr.preferences.conditions import has
from ltr.preferences.glosses import is_proper_name, lineage
from ltr.preferences.kinds import Kinds
from ltr.preferences.matching import CLEAR, TIER, Matcher, is_broad
from ltr.preferences.vocabulary import Condition, Keys, phrase_of, vocabulary
from ltr.text.taxonomy import broad_classes, category_key


@dataclass(frozen=True, eq=False)
class Exclusion:
    """A refused thing, as the venues know it. A venue that is out has all that is given here."""

    text: str
    kinds: tuple[Keys, ...] = ()
    """One category of each of these lists."""
    rows: Ints | None = None
    """A place among these venues, which a name or a word picks out."""
    facility: Condition | None = None

    def covers(self, world: World, venues: Ints, wanted: Sequence[str] = ()) -> Bools:
        """Which of these venues it leaves out, for someone who names the `wanted` kinds."""
        if self.facility:
            return has(world, self.facility, venues)
        out = among(venues, self.rows) if self.rows is not None else np.ones(len(venues), bool)
        if self.rows is None and not self.kinds:
            return ~out
        kinds, own = world.shared(Kinds), category_key(self.text)
        for keys in self.kinds:
            # "A pub, not a bar" spares the pubs, though they are bars too.
            named = (key for key in map(category_key, wanted) if key != own)
            spared = tuple(key for key in named if not set(keys).isdisjoint(lineage(key)))
            out &= kinds.known_as(keys, venues) & ~kinds.listed_as(spared, venues)
        return out


def exclusion_of(world: World, text: str) -> Exclusion:
    """What a refused text stands for: a kind of place, else a name, else the nearest category."""
    kinds = world.shared(Kinds)
    if (need := vocabulary().conditions.get(text)) and need.part == "needs":
        return Exclusion(text, facility=need)
    is_brand = is_proper_name(text) or phrase_of(text) in vocabulary().chains
    is_category = kinds.lists(category_key(text)) or phrase_of(text) in vocabulary().kinds
    if (is_category or not is_brand) and (meant := kinds.meant_by(text)):
        return Exclusion(text, (meant.best + meant.also_refused,))
    if len(named := kinds.called(text)) or is_brand:
        chains = world.shared(Chains).number
        return Exclusion(text, rows=np.flatnonzero(np.isin(chains, chains[named])))
    pieces = kinds.pieces(text)
    known = tuple(meant.best + meant.also_refused for _, meant in pieces if meant)
    words = " ".join(piece for piece, meant in pieces if not meant)
    is_name = len(pieces) > 1 and text.istitle()  # of a venue that is not in this collection
    if known and not is_name:
        # `Greasy burgers` are burgers, but `rooftop bars` are only the bars that say so.
        if all(map(_is_dish, known[-1])):
            cuisines = (category_key(piece) for piece, _ in pieces[:-1])
            return Exclusion(
                text, (*((c,) for c in cuisines if c.endswith(" restaurant")), known[-1])
            )
        if not words:
            return Exclusion(text, known)
        return Exclusion(text, known, world.shared(Matcher).meanings([words])[0].mentions)
    return Exclusion(text, () if is_name else _nearest_labels(world.shared(Matcher), text))


def _nearest_labels(matcher: Matcher, text: str) -> tuple[Keys, ...]:
    """The categories that an unknown word clearly means, unless they are as broad as `museum`."""
    scores = matcher.meanings([text])[0].labels
    best = np.flatnonzero(scores >= max(CLEAR + TIER / 2, scores.max(initial=0) - TIER / 8))
    keys = tuple(matcher.labels[at] for at in best)
    return (keys,) if keys and not any(map(is_broad, keys)) else ()


def _is_dish(key: str) -> bool:
    return broad_classes(key) == ("Food",) and key not in ("restaurant", "cafe")
