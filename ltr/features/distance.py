"""How far a venue is: PITT section 4.4.3, and the venue-centric paper's P(v|l), section 3.1.1."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from ltr.components.world import Audience, World
from ltr.core.arrays import Floats
from ltr.core.geo import arc_km
from ltr.data.timeline import cut_offs
from ltr.features.group import Extract, FeatureGroup, Pairs

MIN_MOVES = 30
NEAREST_KM = 0.05
"""Nearer venues count as this far. Below shape 1 the Gamma's density is infinite at 0."""


@dataclass(frozen=True)
class Gamma:
    """The distances of people's moves, in km. The defaults serve where too few are known."""

    shape: float = 0.5
    scale: float = 5.0

    @classmethod
    def fit(cls, km: Floats) -> "Gamma":
        """Maximum likelihood, by Newton's method on ln k - ψ(k) = ln(mean) - mean(ln)."""
        km = km[km > 0]
        spread = np.log(km.mean()) - np.log(km).mean() if len(km) >= MIN_MOVES else 0
        if spread < 1e-6:
            return cls()
        shape = 0.5 / spread
        for _ in range(20):
            slope = 1 / shape - special.polygamma(1, shape)
            shape -= (np.log(shape) - special.digamma(shape) - spread) / slope
        return cls(float(shape), float(km.mean() / shape))


class DistanceFeatures(FeatureGroup):
    """Great-circle distance, and the logarithm of the Gamma density at that distance."""

    name = "distance"
    meanings: ClassVar = {
        "distance_km": "the distance from the person, in km",
        "proximity": "the log chance that someone travels this far",
    }
    features = tuple(meanings)

    def __init__(self, world: World) -> None:
        super().__init__(world)
        line, places = world.timeline, world.places
        self._km = arc_km(places[line.origins], places[line.venue[line.moves]])
        self._fits: dict[float, Gamma] = {}

    @staticmethod
    def lacks(world: World) -> str | None:
        placed = world.may_bring("lat") and world.knows("lat")
        return None if placed else "coordinates of venues and requests"

    def gamma(self, until: float = np.inf) -> Gamma:
        """The distribution of the moves that ended before a time."""
        if until not in self._fits:
            line = self.world.timeline
            self._fits[until] = Gamma.fit(self._km[line.seconds[line.moves] < until])
        return self._fits[until]

    def prepare(self, audience: Audience) -> Extract:
        fits = [
            self.gamma(until) for until in cut_offs(audience.known_until, self.world.timeline.end)
        ]
        shape, scale = np.array([[g.shape for g in fits], [g.scale for g in fits]])
        constant = special.gammaln(shape) + shape * np.log(scale)

        def extract(pairs: Pairs) -> dict[str, Floats]:
            at = pairs.request
            km = arc_km(audience.places.take(at, 0), self.world.places.take(pairs.venue, 0))
            floored = np.maximum(km, NEAREST_KM)
            density = (shape[at] - 1) * np.log(floored) - floored / scale[at] - constant[at]
            return {"distance_km": km, "proximity": density}

        return extract
