"""How well a venue answers a request's own words and its wanted categories."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ltr.components.world import World
from ltr.core.arrays import Ints
from ltr.features.wishes import WishFeatures
from ltr.preferences.matching import Matcher, embedder_of
from ltr.preferences.wishes import Wishes


class QueryFeatures(WishFeatures):
    """Matches with the query and the wanted categories. They are NaN where a request has none."""

    name = "query"
    meanings: ClassVar = {
        "query_meaning": "how well the venue's kind matches the meaning of the query",
        "query_embedding": "the cosine of the query's embedding and the venue's",
        "query_reviews": "the cosine of the query's embedding and that of its first reviews",
        "wanted_category": "whether the venue is in a wanted category",
        "wanted_branch": "how far its broad classes are those of the wanted categories",
        "wanted_meaning": "how near its kind comes to a wanted category",
    }
    features = tuple(meanings)

    @staticmethod
    def lacks(world: World) -> str | None:
        return None if world.may_bring("query", "categories") else "queries or wanted categories"

    def values(self, wishes: Wishes, venues: Ints) -> list[ArrayLike]:
        matcher, found = self.world.shared(Matcher), dict[str, ArrayLike]()
        if wishes.query:
            found["query_meaning"] = matcher.best([wishes.query], venues)
        if wishes.query and (embed := self.world.shared(embedder_of)):
            asked = embed([wishes.words], store=False)[0]
            found["query_embedding"] = embed(matcher.texts.summaries(venues)) @ asked
            reviews = embed(matcher.texts.of(venues, "reviews"))
            found["query_reviews"] = np.where(reviews.any(axis=1), reviews @ asked, np.nan)
        if wishes.categories:
            found["wanted_category"] = matcher.in_categories(wishes.categories, venues)
            found["wanted_branch"] = matcher.in_branches(wishes.branches, venues)
            found["wanted_meaning"] = matcher.best(wishes.categories, venues)
        return [found.get(name, np.nan) for name in self.features]
