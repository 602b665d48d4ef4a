"""How many of a person's friends have been to a venue."""

from typing import ClassVar

import numpy as np
import pandas as pd

from ltr.components.world import Audience
from ltr.core.arrays import Floats
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.history.collaborative import RequestVisits
from ltr.history.friends import Friendships, lacks_friends
from ltr.text.vectors import mean_rows, unit_rows


class FriendsFeatures(FeatureGroup):
    """The person's friends among a venue's visitors. All are 0 for a person without friends."""

    name = "friends"
    meanings: ClassVar = {
        "friends_here": "the log count of the person's friends who have been here",
        "friend_share": "the share of their friends who have been here",
        "close_friends_here": "the friends who have been here, weighted by their likeness",
    }
    features = tuple(meanings)
    lacks = staticmethod(lacks_friends)

    def prepare(self, audience: Audience) -> Extract:
        visits, friendships = audience.shared(RequestVisits), self.world.shared(Friendships)

        def extract(pairs: Pairs) -> dict[str, Floats]:
            values = np.zeros((len(self.features), len(pairs.venue)))
            position, rows = pd.factorize(pairs.request)
            for block, matrix in visits.blocks(rows):
                friends = friendships.of(visits.users[rows[block]], matrix)
                known = np.unique(friends.indices)
                friends, visited = friends[:, known], matrix.visited[known]
                cosines = unit_rows(visits.histories[rows[block]]) @ unit_rows(visited).T
                at = np.flatnonzero(np.isin(position, block))
                local = np.searchsorted(block, position[at])
                for column, weights in zip(
                    values, (friends, mean_rows(friends), friends.multiply(cosines)), strict=True
                ):
                    sums = (weights @ visited).tocsr()
                    sums.sort_indices()
                    column[at] = sums[local, pairs.venue[at]]
            values[0] = np.log1p(values[0])
            return dict(zip(self.features, values, strict=True))

        return extract
