"""How a venue lies among the places that a person has been to."""

from typing import ClassVar

import numpy as np

from ltr.components.world import Audience, World
from ltr.core.arrays import Floats, Ints, positions_by
from ltr.core.geo import EARTH_RADIUS_KM
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.history.histories import Histories, lacks_visits

WIDTHS_KM = (0.2, 1.0, 5.0)
_NEAREST_KM = 0.01


class GeographyFeatures(FeatureGroup):
    """A density is Σ w / (1 + (km / width)²) over the person's venues, with w ∝ ln(1 + visits)."""

    name = "geography"
    meanings: ClassVar = {
        "own_street": "the log density of the person's venues within about 200 m",
        "own_district": "the log density of the person's venues within about 1 km",
        "own_town": "the log density of the person's venues within about 5 km",
        "km_to_own": "the log distance to the nearest other venue that the person has visited",
        "km_to_usual": "the mean log distance to the person's venues, by their squared visits",
    }
    features = tuple(meanings)

    @staticmethod
    def lacks(world: World) -> str | None:
        return lacks_visits(world) or (None if world.knows("lat") else "venue coordinates")

    def prepare(self, audience: Audience) -> Extract:
        from scipy.spatial.distance import cdist

        histories, points = audience.shared(Histories), self.world.places * EARTH_RADIUS_KM
        placed = ~np.isnan(points[:, 0])

        def of_request(row: int, venues: Ints) -> list[Floats] | float:
            own, visits = histories.visited(row)
            own, visits = own[placed[own]], visits[placed[own]]
            if not len(own):
                return np.nan
            squares = cdist(points[venues], points[own], "sqeuclidean")
            weights, usual = np.log1p(visits), visits**2
            densities = [(w * w / (w * w + squares) * weights).sum(axis=1) for w in WIDTHS_KM]
            logs = 0.5 * np.log(squares + _NEAREST_KM**2)
            nearest = np.where(venues[:, None] == own, np.inf, logs).min(axis=1)
            return [
                *np.log(np.divide(densities, weights.sum())),
                np.where(np.isinf(nearest), np.nan, nearest),
                (logs * usual).sum(axis=1) / usual.sum(),
            ]

        def extract(pairs: Pairs) -> dict[str, Floats]:
            values = np.empty((len(self.features), len(pairs.venue)))
            for row, at in positions_by(pairs.request).items():
                values[:, at] = of_request(row, pairs.venue[at])
            return dict(zip(self.features, values, strict=True))

        return extract
