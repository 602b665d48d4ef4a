"""The venues with the most visitors for their distance."""

from functools import lru_cache

import numpy as np

from ltr.candidates.generator import CandidateGenerator, Generate
from ltr.components.world import Audience
from ltr.core.arrays import Floats, Ints
from ltr.history.collaborative import RequestVisits, VisitMatrix
from ltr.history.histories import Histories, lacks_visits

_AROUND_PLACE, _AROUND_OWN = 600, 40
_NEAR_KM = 0.5
_KEPT = 8192


class PopularGenerator(CandidateGenerator):
    """Visitors / (km + 0.5), from the request's place or else summed over the person's venues.

    Where neither has coordinates, the most visited of all. For a trip, those of its city.
    """

    name, follows_rules = "popular", True
    lacks = staticmethod(lacks_visits)

    def prepare(self, audience: Audience) -> Generate:
        visits, rules = audience.shared(RequestVisits), self.rules(audience)
        histories, places = audience.shared(Histories), self.world.places
        count = rules.length(self.settings.popular)

        @lru_cache(_KEPT)
        def around(*point: float) -> tuple[Ints, Floats]:
            return rules.collection.nearness(np.array([point]), _AROUND_PLACE, _NEAR_KM)

        def generate(row: int) -> Ints:
            matrix, point = visits.matrix(row), audience.places[row]
            weights: Floats
            if audience.dataset.protocol.keeps_to_city:
                venues, weights = rules.collection.within(rules.contexts[row], 0), np.ones(1)
            elif np.isnan(point[0]):
                own = places[histories.visited(row)[0]]
                venues, weights = rules.collection.nearness(own, _AROUND_OWN, _NEAR_KM)
            else:
                venues, weights = around(*point)
            if not len(venues):
                venues, weights = matrix.shared(_busiest, count), np.ones(1)
            return rules.best(row, venues, matrix.visitors[venues] * weights, count)

        return generate


def _busiest(matrix: VisitMatrix, count: int) -> Ints:
    """Enough of the most visited venues to fill a list of `count`."""
    enough = np.sort(matrix.visitors)[-10 * count :][0] if count else np.inf
    return np.flatnonzero(matrix.visitors >= max(enough, 1))
