"""Which of a person's liked examples a suggested venue is truly like."""

from functools import lru_cache

import numpy as np

from ltr.components.world import Audience
from ltr.core.arrays import Floats, Ints
from ltr.features.wishes import blocks
from ltr.preferences.glosses import gloss
from ltr.preferences.venue_texts import VenueTexts
from ltr.suggest.descriptions import shorten
from ltr.text.taxonomy import broad_classes, category_key, is_umbrella
from ltr.text.terms import words

_NAME_LENGTH = 60


def resemblances(audience: Audience, person: Ints, venue: Ints) -> list[str]:
    """For each pair of a person and a venue, a sentence on a liked example of its kind, or "".

    A word in common is not enough: the Embassy of Italy is not like Maggiano's Little Italy.
    """
    profiles, fields = audience.profiles, audience.world.shared(VenueTexts).fields
    names, sentences = fields["name"], np.full(len(venue), "", object)
    for who, rows, venues, at in blocks(person, venue):
        own = slice(*np.searchsorted(profiles.person, [who, who + 1]))
        liked = profiles.liked[own]
        best = profiles.venue[own][liked][np.argsort(-profiles.rating[own][liked], kind="stable")]
        if not len(examples := best[names[best] != ""]):
            continue
        overlaps = _overlaps(*(_kinds_of(fields, part) for part in (venues, examples)))
        overlaps[venues[:, None] == examples] = 0
        said = [f"Like {shorten(name, _NAME_LENGTH)}, which you liked." for name in names[examples]]
        nearest = np.where(overlaps.any(axis=1), overlaps.argmax(axis=1), -1)
        sentences[rows] = np.array([*said, ""], object)[nearest[at]]
    return list(sentences)


def _kinds_of(fields: dict[str, np.ndarray], venues: Ints) -> list[frozenset[str]]:
    categories = fields["categories"][venues]
    return list(map(_kinds, categories, np.where(categories == "", fields["name"][venues], "")))


def _overlaps(ones: list[frozenset[str]], others: list[frozenset[str]]) -> Floats:
    """Jaccard's share for each of `ones` with each of `others`."""
    numbers = {one: number for number, one in enumerate(set(ones))}
    shares = [[len(one & k) / (len(one | k) or 1) for k in others] for one in numbers]
    return np.array(shares)[[numbers[one] for one in ones]]


@lru_cache(maxsize=1 << 16)
def _kinds(categories: str, name: str) -> frozenset[str]:
    """A venue's telling categories. Without any, its name's last word, as in `Field Museum`."""
    keys = categories.split(", ") if categories else map(category_key, words(name)[-1:])
    known = (key for key in keys if broad_classes(key) and not is_umbrella(key))
    return frozenset(key for key in known if categories or gloss(key)[1:])
