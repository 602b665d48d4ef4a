"""Which venues a like or a query means.

A wish is matched with each label (a category or a tag) and its gloss, not with each venue. So a
million venues cost no more calls to the embedding model than their few thousand labels do.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from ltr.components.world import World
from ltr.core.arrays import Bools, Floats, Ints, among
from ltr.preferences.calibration import GlossVectors, calibrated
from ltr.preferences.glosses import (
    gloss,
    is_errand,
    key_terms,
    lineage,
    named_categories,
)
from ltr.preferences.venue_texts import VenueTexts
from ltr.text.embeddings import Embedder, find_embedder, why_no_embedder
from ltr.text.taxonomy import (
    category_key,
    category_paths,
    in_category,
    is_umbrella,
    specific_categories,
    venue_classes,
)
from ltr.text.vectors import count_tokens

# A match runs from 0 to 1. These were chosen on benchmarks/likes/development.tsv, for the default
# embedding model. Another's matches are calibrated to its scale.
LOOSE = 0.33
"""Below this a match is noise."""
CLEAR = 0.52
"""From here a match is more often right than wrong, and may be given as a reason."""
TIER = 0.08
"""Matches within this of the best are as good as the best."""
_SPELT = 0.85  # a label that the wish names, or that it is a known dish, artist or brand of
_TAG = 0.88  # a tag tells a little less than a category
_MENTION = 0.06  # added where the venue's own text has the wish's words
_MENTION_ALONE = 0.5

MAX_LABELS = 5000
_READ_IN_FULL = 200  # of more venues than this, it is not checked that the words stand together
_KEPT = 4096

K = TypeVar("K")


def embedder_of(world: World) -> Embedder | None:
    """The world's embedding model, fetched on first need. None if work must go on without."""
    setting = world.settings.embeddings
    return None if why_no_embedder(setting) else find_embedder(setting)


def model_note(world: World) -> str:
    """Which model gave the embeddings, or what is lost without one."""
    if why := why_no_embedder(world.settings.embeddings):
        return f"Likes and queries are matched by their spelling, not their meaning, as {why}."
    return f"Embeddings are by {world.shared(embedder_of)}."


@dataclass(frozen=True, eq=False)
class Meaning:
    """A text, as the venues' labels and words know it."""

    text: str
    labels: Floats
    """Its match with each label."""
    mentions: Ints
    """The venues whose text has its words, in order of row."""
    namesakes: Ints
    """The venues that have it as their name."""


class Matcher:
    """Matches texts with the venues of one world. Without a model, only by their spelling."""

    def __init__(self, world: World) -> None:
        self._world, self.texts = world, world.shared(VenueTexts)
        cells = world.venues[["categories", "tags"]].astype(object).fillna("")
        self._kind, kinds = pd.factorize(cells["categories"] + "\n" + cells["tags"])
        parts = [kind.rsplit("\n", 1) for kind in kinds]
        self._cells = [part[0] for part in parts]
        held, labels = count_tokens(kinds, lambda kind: _labels(*kind.rsplit("\n", 1)))
        common = np.sort(np.argsort(-held.sum(axis=0), kind="stable")[:MAX_LABELS])
        self.labels: list[str] = labels[common].tolist()
        as_category = count_tokens(pd.Series(self._cells), specific_categories, labels[common])[0]
        weights = (_TAG * (held[:, common] > 0)).maximum(as_category > 0)
        # One more label, which every venue has and nothing matches, leaves no row empty.
        self._weights = sparse.hstack([weights, np.ones((len(kinds), 1))], "csr", np.float32)
        self._known: dict[str, Meaning] = {}

    def meanings(self, texts: Sequence[str]) -> list[Meaning]:
        """Each text's meaning. The latest are remembered."""
        found = {text: self._known.get(text) for text in texts}
        if new := [text for text, meaning in found.items() if meaning is None]:
            made = dict(zip(new, map(self._meaning, new, self._by_embedding(new)), strict=True))
            self._known = made if len(self._known) > _KEPT else self._known | made
            found |= made
        return [meaning for text in texts if (meaning := found[text])]

    def match(self, meaning: Meaning, venues: Ints) -> Floats:
        """How well each of these venues matches."""
        scores = self.by_labels(meaning.labels, venues)
        if len(meaning.mentions):
            mentioned = among(venues, meaning.mentions)
            scores[mentioned] = np.maximum(scores[mentioned] + _MENTION, _MENTION_ALONE)
            scores[among(venues, meaning.namesakes)] = _SPELT
        return scores

    def best(self, texts: Sequence[str], venues: Ints) -> Floats:
        """Each venue's best match with any of these, and no less than LOOSE."""
        best = np.full(len(venues), LOOSE, np.float32)
        for meaning in self.meanings(texts):
            np.maximum(best, self.match(meaning, venues), out=best)
        return best

    def by_labels(self, scores: Floats, venues: Ints) -> Floats:
        """For each venue, the best of the `scores` of its labels."""
        weights, kinds = self._weights, self._kind[venues]
        if weights.shape[0] > 8 * len(kinds) > 0:
            weights, kinds = weights[kinds], np.arange(len(kinds))
        values = weights.data * np.append(scores, np.float32(0))[weights.indices]
        return np.asarray(np.maximum.reduceat(values, weights.indptr[:-1])[kinds])

    def best_label(self, meaning: Meaning, venue: int) -> tuple[str, float]:
        """The label by which a venue matches best, with that match."""
        weights, kind = self._weights, self._kind[venue]
        own = slice(weights.indptr[kind], weights.indptr[kind + 1] - 1)
        scores = weights.data[own] * meaning.labels[weights.indices[own]]
        if not len(scores):
            return "", 0.0
        return self.labels[weights.indices[own][scores.argmax()]], float(scores.max())

    def in_categories(self, wanted: Iterable[str], venues: Ints) -> Bools:
        """Whether a search for any of these categories finds each venue."""
        kinds, inverse = np.unique(self._kind[venues], return_inverse=True)
        found = [any(in_category(self._cells[kind], name) for name in wanted) for kind in kinds]
        return np.array(found, bool)[inverse]

    def in_branches(self, wanted: frozenset[str], venues: Ints) -> Floats:
        """The overlap, from 0 to 1, of these branches of the taxonomy and each venue's."""
        kinds, inverse = np.unique(self._kind[venues], return_inverse=True)
        owns = (branches_of(self._cells[kind]) for kind in kinds)
        return np.array([len(wanted & own) / (len(wanted | own) or 1) for own in owns])[inverse]

    @cached_property
    def errands(self) -> Bools:
        """The banks, hairdressers and the like. In a collection of little else, none is one."""
        found = np.array([is_errand(cell) for cell in self._cells], bool)[self._kind]
        return np.asarray(found & (found.mean() < 0.9))

    def _meaning(self, text: str, scores: Floats) -> Meaning:
        children, parents = self._descent  # what suits a restaurant suits a Thai one
        np.maximum.at(scores, children, scores[parents] - np.float32(TIER / 4))
        scores = np.maximum(scores, self._spelt(text))
        if keys := named_categories(text):
            # The model's guess about a name that it hardly knows would only mislead.
            scores = np.maximum(scores - TIER, self._of_categories(keys))
        spelt, names = key_terms(text), self.texts.fields["name"]
        mentions = self.texts.index.having(spelt)
        if len(spelt) > 1 and len(mentions) <= _READ_IN_FULL:
            mentions = mentions[[self.texts.field_with(text, row) is not None for row in mentions]]
        same = [
            row
            for row in mentions
            if len(names[row]) < 2 * len(text) + 5 and key_terms(names[row]) == spelt
        ]
        return Meaning(text, scores, mentions, np.array(same, int))

    def _spelt(self, text: str) -> Floats:
        """The labels that the text is a name of, or a whole phrase in the gloss of."""
        scores = np.zeros(len(self.labels), np.float32)
        scores[self._phrase_owners.get(key_terms(text), [])] = _SPELT - 1.5 * TIER
        scores[self._narrower.get(category_key(text), [])] = _SPELT
        return scores

    def _of_categories(self, keys: list[str]) -> Floats:
        """These categories' labels, and less so those that are like them."""
        scores = np.zeros(len(self.labels), np.float32)
        if embed := self._world.shared(embedder_of):
            means = GlossVectors(embed, [gloss(key) for key in keys]).means
            alike = calibrated(embed, means @ self._glosses.means.T)
            scores = alike.max(axis=0) * np.float32(_SPELT - 3 * TIER)
        for place, key in reversed([*enumerate(keys)]):
            scores[self._narrower.get(key, [])] = _SPELT - min(place, 2) * TIER / 3
        return scores

    def _by_embedding(self, texts: list[str]) -> Floats:
        embed = self._world.shared(embedder_of)
        if not (embed and self.labels):
            return np.zeros((len(texts), len(self.labels)), np.float32)
        return calibrated(embed, self._glosses.matches(embed(texts, store=False)))

    @cached_property
    def _glosses(self) -> GlossVectors:
        embed = self._world.shared(embedder_of)
        assert embed
        return GlossVectors(embed, [*map(gloss, self.labels)])

    @cached_property
    def _phrase_owners(self) -> dict[tuple[str, ...], list[int]]:
        return _grouped([*map(key_terms, gloss(label))] for label in self.labels)

    @cached_property
    def _narrower(self) -> dict[str, list[int]]:
        """The labels at or below each category: `museum` has `art museum`."""
        return _grouped(map(lineage, self.labels))

    @cached_property
    def _descent(self) -> Ints:
        """The positions of each label and of a broader one."""
        below = (self._narrower[label] for label in self.labels)
        pairs = [(child, parent) for parent, own in enumerate(below) for child in own]
        return np.array(pairs, int).reshape(-1, 2).T


def is_broad(label: str) -> bool:
    """Whether a label says too little to be claimed for anything but itself."""
    return is_umbrella(label) or label == "museum"


@lru_cache(maxsize=1 << 16)
def branches_of(cell: str) -> frozenset[str]:
    """The broadest level of each path in a `categories` cell, and the cell's broad classes."""
    tops = {path[0] for path in category_paths(cell)}
    return frozenset({*tops, *venue_classes(cell)})


def _labels(categories: str, tags: str) -> set[str]:
    return {*specific_categories(categories), *map(category_key, tags.split("|"))} - {""}


def _grouped(keys: Iterable[Iterable[K]]) -> dict[K, list[int]]:
    """The positions at which each key is listed."""
    groups: dict[K, list[int]] = {}
    for position, listed in enumerate(keys):
        for key in listed:
            groups.setdefault(key, []).append(position)
    return groups
