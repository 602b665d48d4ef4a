"""What kind of visitors a venue has, and how busy its surroundings are."""

from typing import ClassVar

import numpy as np
import pandas as pd

from ltr.components.world import Audience, World
from ltr.core.arrays import Floats
from ltr.core.geo import EARTH_RADIUS_KM
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.history.collaborative import RequestVisits, VisitMatrix
from ltr.history.histories import lacks_visits

_CELLS_KM = (1, 8)


class ClienteleFeatures(FeatureGroup):
    """Facts about a venue's visitors and surroundings. They are the same for every person."""

    name = "clientele"
    meanings: ClassVar = {
        "visits_each": "the mean log count of a visitor's visits here",
        "visitor_range": "the mean log count of the venues that its visitors know",
        "light_visitors": "the log count of its visitors, each over the venues that they know",
        "block_visitors": "the log count of visitors to all venues of its 1 km cell",
        "district_visitors": "the log count of visitors to all venues of its 8 km cell",
    }
    features = tuple(meanings)
    lacks = staticmethod(lacks_visits)

    def __init__(self, world: World) -> None:
        super().__init__(world)
        cubes = (np.floor(world.places * EARTH_RADIUS_KM / km) for km in _CELLS_KM)
        self._cells = [pd.factorize(cube @ [1, 2**15, 2**30])[0] + 1 for cube in cubes]

    def prepare(self, audience: Audience) -> Extract:
        visits = audience.shared(RequestVisits)

        def extract(pairs: Pairs) -> dict[str, Floats]:
            values = np.empty((len(self.features), len(pairs.venue)))
            for at, matrix in visits.blocks(pairs.request, len(pairs.request)):
                values[:, at] = matrix.shared(self._of_venues)[:, pairs.venue[at]]
            return dict(zip(self.features, values, strict=True))

        return extract

    def _of_venues(self, matrix: VisitMatrix) -> Floats:
        sizes, visitors = np.diff(matrix.visited.indptr), matrix.visitors
        known = np.where(visitors > 0, visitors, np.nan)
        around = [
            np.where(cells > 0, np.log1p(np.bincount(cells, visitors)[cells]), np.nan)
            for cells in self._cells
        ]
        return np.array(
            [
                matrix.counts.astype(float).log1p().sum(axis=0) / known,
                np.log(sizes) @ matrix.visited / known,
                np.log((1 / sizes) @ matrix.visited + 1e-3),
                *around,
            ],
            np.float32,
        )
