"""How near a venue's own text lies, in meaning, to a person's rated examples and likes."""

from typing import ClassVar

import numpy as np

from ltr.components.world import Audience, World
from ltr.core.arrays import Floats
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.features.wishes import blocks
from ltr.preferences.matching import embedder_of, model_note
from ltr.preferences.venue_texts import VenueTexts
from ltr.preferences.wishes import wishes_of
from ltr.text.embeddings import why_no_embedder

_SHARPNESS = 5.0
"""An example counts e times as much for each 0.2 of cosine. Chosen on held-out profile ratings."""


class EmbeddingsFeatures(FeatureGroup):
    """Cosines of the embedded name, categories and description of candidates and examples."""

    name = "embeddings"
    meanings: ClassVar = {
        "liked_embedding": "the venue's cosine with the nearest like or liked example",
        "disliked_embedding": "the venue's cosine with the nearest dislike or disliked example",
        "embedding_taste": "how the person rated the examples that are nearest in meaning",
    }
    features = tuple(meanings)

    @staticmethod
    def lacks(world: World) -> str | None:
        if not (world.may_bring("likes", "dislikes") or world.has_profiles):
            return "likes or rated examples"
        if world.visitors:
            return None  # nobody should wait for a model that may never be used
        why = why_no_embedder(world.settings.embeddings)
        return why and f"model: {why}"

    @staticmethod
    def lacks_by_default(world: World) -> str | None:
        # On held-out ratings these features gain nothing, and 50,000 venues take minutes to embed.
        if world.settings.embeddings != "auto":
            return None
        return "--embeddings model; name one, or this group, to embed every candidate"

    def prepare(self, audience: Audience) -> Extract:
        embed, texts = self.world.shared(embedder_of), self.world.shared(VenueTexts)
        if embed is None:
            return lambda pairs: dict.fromkeys(self.features, np.full(len(pairs.venue), np.nan))
        profiles, wishes = audience.profiles, audience.shared(wishes_of)
        rated, example = np.unique(profiles.venue, return_inverse=True)
        examples = embed(texts.summaries(rated))
        edges = np.searchsorted(profiles.person, np.arange(len(audience.people) + 1))
        # One request stands for all that have the same person and dislikes.
        firsts: dict[tuple[int, tuple[str, ...]], int] = {}
        keys = zip(audience.person, (own.dislikes for own in wishes), strict=True)
        first = np.array([firsts.setdefault(key, row) for row, key in enumerate(keys)])

        def values(row: int, vectors: Floats) -> Floats:
            own = slice(*edges[audience.person[row] :][:2])
            cosines = vectors @ examples[example[own]].T
            found = np.full((3, len(vectors)), np.nan)
            sides = (profiles.liked, wishes[row].likes), (profiles.disliked, wishes[row].dislikes)
            for column, (chosen, titles) in zip(found, sides, strict=False):
                near = np.c_[cosines[:, chosen[own]], vectors @ embed(titles, store=False).T]
                if near.size:
                    column[:] = near.max(axis=1)
            if cosines.size:
                weights = np.exp(_SHARPNESS * cosines.astype(float))
                found[2] = (weights * profiles.centred[own]).sum(axis=1) / weights.sum(axis=1)
            return found

        def extract(pairs: Pairs) -> dict[str, Floats]:
            distinct, venue = np.unique(pairs.venue, return_inverse=True)
            vectors, columns = embed(texts.summaries(distinct)), np.empty((3, len(venue)))
            for row, rows, venues, at in blocks(first[pairs.request], venue):
                columns[:, rows] = values(row, vectors[venues])[:, at]
            return dict(zip(self.features, columns, strict=True))

        return extract

    def note(self) -> str | None:
        return model_note(self.world)
