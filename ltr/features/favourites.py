"""How much of a person's custom a venue and its categories have had, whenever that was."""

from typing import ClassVar

import numpy as np
from scipy import sparse

from ltr.components.world import Audience, World
from ltr.core.arrays import Floats
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.history.histories import Histories, lacks_visits
from ltr.text.vectors import mean_rows


class FavouritesFeatures(FeatureGroup):
    """A person's visits to a venue and its categories. Visit counts serve as well as check-ins."""

    name = "favourites"
    meanings: ClassVar = {
        "visit_share": "the share of the person's visits that were here",
        "category_share": "the share of the person's venues that have this one's categories",
        "venues_known": "the log count of the venues that the person has visited",
    }
    features = tuple(meanings)
    lacks = staticmethod(lacks_visits)

    def prepare(self, audience: Audience) -> Extract:
        counts, has = audience.shared(Histories).counts, self.world.categories[0]
        shares, tastes = mean_rows(counts), mean_rows(counts.sign()) @ has
        kinds = self.world.shared(category_shares)
        known = np.log1p(np.diff(counts.indptr))

        def extract(pairs: Pairs) -> dict[str, Floats]:
            by_request = Pairs(pairs.request, pairs.venue, pairs.request)
            return {
                "visit_share": shares[pairs.request, pairs.venue],
                "category_share": by_request.dot(kinds, tastes)[0],
                "venues_known": known[pairs.request],
            }

        return extract


def category_shares(world: World) -> sparse.csr_array:
    """Venues × categories, in which each venue's add up to 1."""
    return mean_rows(world.categories[0])
