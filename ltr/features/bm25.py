"""BM25 over all that is written about a venue: names, categories, tags, description, reviews."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ltr.components.world import World
from ltr.core.arrays import Ints
from ltr.features.wishes import WishFeatures
from ltr.preferences.glosses import key_terms
from ltr.preferences.venue_texts import VenueTexts
from ltr.preferences.wishes import Wishes


class Bm25Features(WishFeatures):
    """BM25 of the query with its wanted categories, and that of the person's best matching like."""

    name = "bm25"
    meanings: ClassVar = {
        "query_bm25": "BM25 of the query in the venue's text and reviews",
        "likes_bm25": "the best BM25 of any like in the venue's text and reviews",
    }
    features = tuple(meanings)

    @staticmethod
    def lacks(world: World) -> str | None:
        return None if world.may_bring("query", "categories", "likes") else "queries or likes"

    def values(self, wishes: Wishes, venues: Ints) -> list[ArrayLike]:
        def best(*texts: str) -> ArrayLike:
            if not any(texts):
                return np.nan
            index = self.world.shared(VenueTexts).index
            return np.asarray(np.max([index.scores(key_terms(t), venues) for t in texts], axis=0))

        return [best(wishes.words), best(*wishes.likes)]
