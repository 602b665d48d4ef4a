"""Whether a venue's own words are among those of a person's likes, which DMOZ classes blur."""

from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from ltr.components.world import Audience, World
from ltr.features.group import Extract, FeatureGroup
from ltr.text.vectors import unit_rows


class LikesFeatures(FeatureGroup):
    """The TF-IDF cosine of a venue with the titles of a person's likes, taken together."""

    name = "likes"
    meanings: ClassVar = {
        "likes_similarity": "how far the venue shares words with the person's likes",
    }
    features = tuple(meanings)

    @staticmethod
    def lacks(world: World) -> str | None:
        return None if world.may_bring("likes") else "likes"

    def prepare(self, audience: Audience) -> Extract:
        space, owners = self.world.terms, audience.like_owners
        entries = np.ones(len(owners)), (owners, np.arange(len(owners)))
        owned = sparse.csr_array(entries, shape=(len(audience.people), len(owners)))
        liked = unit_rows(owned @ space.of(pd.Series(audience.like_titles)))
        return lambda pairs: {"likes_similarity": pairs.dot(space.vectors, liked)[0]}
