"""Put any embedding model's matches on the scale of the default model, for which they were set.

One model gives unrelated texts a cosine near 0.1, and another near 0.75. So some phrases are taken
out of their glosses, and matched with what is left of their own and of the others. A straight line
then takes those two levels to the default model's.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ltr.core.arrays import Floats, Ints
from ltr.preferences.glosses import gloss, known_categories
from ltr.text.embeddings import DEFAULT_MODEL, Embedder, on_grid

_NEAREST_PHRASE = 0.4  # the weight of a gloss's nearest phrase; the rest is its mean's
_PROBES = 80
_SHORTEST_GLOSS = 5  # phrases


class Levels(NamedTuple):
    """How well a model matches a phrase with the glosses."""

    unrelated: float
    """With others than its own: the ninth decile."""
    related: float
    """With its own: the median."""


DEFAULT_LEVELS = Levels(0.419, 0.636)
"""What `levels_of` gives for the default model."""


class GlossVectors:
    """Some glosses, embedded."""

    def __init__(self, embed: Embedder, glosses: Sequence[Sequence[str]]) -> None:
        self._phrases = embed(phrase for phrases in glosses for phrase in phrases)
        self._starts: Ints = np.cumsum([0, *map(len, glosses)])[:-1]
        self.means = on_grid(np.add.reduceat(self._phrases, self._starts))

    def matches(self, vectors: Floats) -> Floats:
        """Texts × glosses: a blend of the cosines with the nearest phrase and with the mean."""
        nearest = np.maximum.reduceat(vectors @ self._phrases.T, self._starts, axis=1)
        return np.asarray(
            _NEAREST_PHRASE * nearest + (1 - _NEAREST_PHRASE) * (vectors @ self.means.T)
        )


def calibrated(embed: Embedder, matches: Floats) -> Floats:
    """A model's matches as the default model would have them."""
    if embed.name == DEFAULT_MODEL:
        return matches
    own, default = levels_of(embed), DEFAULT_LEVELS
    slope = (default.related - default.unrelated) / (own.related - own.unrelated)
    return np.asarray(
        (default.unrelated + slope * (matches - own.unrelated)).clip(-1, 1), np.float32
    )


@cache
def levels_of(embed: Embedder) -> Levels:
    """Measure a model. This embeds about 600 short texts, once."""
    distinct = {gloss(key)[1:]: gloss(key) for key in known_categories()}.values()
    long = [phrases for phrases in distinct if len(phrases) >= _SHORTEST_GLOSS]
    glosses = long[:: max(1, len(long) // _PROBES)]
    rest = GlossVectors(embed, [(phrases[0], *phrases[2:]) for phrases in glosses])
    matches = rest.matches(embed(phrases[1] for phrases in glosses))
    is_own = np.eye(len(glosses), dtype=bool)
    unrelated, related = (
        float(np.quantile(matches[~is_own], 0.9)),
        float(np.median(matches[is_own])),
    )
    # A model that cannot tell the two apart is trusted only with texts that are nearly the same.
    return Levels(unrelated, related if related > unrelated else 1.01)
