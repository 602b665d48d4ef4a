"""What sets a person apart: the kinds of venue that they favour, and the spots that they haunt."""

from typing import ClassVar

import numpy as np

from ltr.components.world import World
from ltr.core.arrays import Floats, Ints
from ltr.core.geo import EARTH_RADIUS_KM
from ltr.features.comparing import ComparingGroup, Described
from ltr.features.favourites import category_shares
from ltr.history.collaborative import VisitMatrix
from ltr.history.histories import lacks_visits
from ltr.history.recommender import Batch

_PRIOR_CATEGORIES = 20  # so that one visit to a rare kind of venue is not taken for a passion
_DOOR_KM, _STREET_KM, _DISTRICT_KM = 0.03, 0.1, 2.0
_LEAST = 1e-8


class LeaningsFeatures(ComparingGroup):
    """A category's lift is its share of the person's venues, over its share of everyone's.

    A density is Σ w / (1 + (km / width)²) over the person's venues. Unlike in `geography`, w is a
    venue's share of their visits, so the places of their daily round count the most.
    """

    name = "leanings"
    meanings: ClassVar = {
        "category_lift": "the mean log lift of its categories: how unusually often they go to such",
        "next_door": "the log count of the person's venues within about 30 m",
        "usual_street": "the log density of the person's visits within about 100 m",
        "usual_district": "the log density of the person's visits within about 2 km",
        "visits_to_nearest": "the log count of their visits to the nearest of their venues",
        "km_to_middle": "the log of the median distance to their venues",
    }
    features = tuple(meanings)

    @staticmethod
    def lacks(world: World) -> str | None:
        is_described = world.knows("lat") or world.knows("categories")
        return lacks_visits(world) or (None if is_described else "venue categories or coordinates")

    def describe(self, matrix: VisitMatrix, batch: Batch, lists: list[Ints]) -> Described:
        has, kinds = self.world.categories[0], self.world.shared(category_shares)
        usual, counts = matrix.visitors @ has + 1, batch.counts
        usual /= usual.sum()
        own = (batch.visited @ has).toarray()
        shares = (own + _PRIOR_CATEGORIES * usual) / (own.sum(axis=1)[:, None] + _PRIOR_CATEGORIES)
        spans = map(slice, counts.indptr[:-1], counts.indptr[1:])
        for venues, lifts, span in zip(lists, np.log(shares / usual), spans, strict=True):
            nearness = self._nearness(venues, counts.indices[span], counts.data[span])
            yield [kinds[venues] @ lifts, *nearness]

    def _nearness(self, venues: Ints, own: Ints, visits: Floats) -> list[Floats]:
        from scipy.spatial.distance import cdist

        places = self.world.places
        is_placed = ~np.isnan(places[own, 0])
        own, visits = own[is_placed], visits[is_placed]
        if not len(own):
            return [np.full(len(venues), np.nan)] * (len(self.features) - 1)
        squares = cdist(places[venues], places[own], "sqeuclidean") * EARTH_RADIUS_KM**2

        def density(weights: Floats, km: float) -> Floats:
            return np.asarray(np.log((weights / (1 + squares / km**2)).sum(axis=1) + _LEAST))

        # Of equally near venues the most visited counts, so that no id decides.
        of_nearest = (visits * (squares == squares.min(axis=1)[:, None])).max(axis=1)
        return [
            density(np.ones(len(own)), _DOOR_KM),
            density(visits / visits.sum(), _STREET_KM),
            density(visits / visits.sum(), _DISTRICT_KM),
            np.log1p(np.where(of_nearest > 0, of_nearest, np.nan)),
            np.log(np.median(squares, axis=1) + 0.01**2) / 2,
        ]
