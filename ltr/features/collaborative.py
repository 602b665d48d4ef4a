"""What other people's visits predict: neighbours, a random walk, an autoencoder and factors."""

from typing import ClassVar

import numpy as np

from ltr.components.world import Audience, World
from ltr.core.arrays import Floats, Ints, positions_by
from ltr.core.geo import EARTH_RADIUS_KM
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.history.collaborative import RequestVisits
from ltr.history.histories import lacks_visits

_WALK_DAMPING, _NEAR_KM = 0.3, 0.5


class CollaborativeFeatures(FeatureGroup):
    """Four collaborative filters. The first three sum a weight for each of a venue's visitors."""

    name = "collaborative"
    meanings: ClassVar = {
        "knn": "the share of the most similar people who have been here",
        "walk": "the chance that a walk through a shared venue and another person ends here (RP3β)",
        "autoencoder": "the score of a linear autoencoder of everyone's venues",
        "als": "the score of a matrix factorisation of everyone's venues",
        "best_lead": "the largest share of one of the person's venues' visitors who came here",
        "leads": "the mean squared share of their venues' visitors who came here",
        "near_leads": "the share of the visitors of the person's nearby venues who came here",
        "known_by": "the log count of people who had been here at the models' last fit",
    }
    features = tuple(meanings)
    lacks = staticmethod(lacks_visits)

    @staticmethod
    def lacks_by_default(world: World) -> str | None:
        is_replaced = world.dataset.protocol.predicts_new_venues
        return "need, beside graph, factors and links" if is_replaced else None

    def prepare(self, audience: Audience) -> Extract:
        visits = audience.shared(RequestVisits)

        def extract(pairs: Pairs) -> dict[str, Floats]:
            values = np.zeros((len(self.features), len(pairs.venue)))
            of_request = positions_by(pairs.request)
            rows = np.array([*of_request], int)
            for block, matrix in visits.blocks(rows):
                own, users = visits.histories[rows[block]], visits.users[rows[block]]
                weights = [matrix.neighbours(own, users), matrix.walk(own, users)]
                by_person = np.stack([*(w.toarray() for w in weights), matrix.autoencoder(own)], 2)
                people = matrix.factors(own)
                for number, row in enumerate(rows[block]):
                    at, venues = of_request[row], pairs.venue[of_request[row]]
                    known = own.indices[own.indptr[number] : own.indptr[number + 1]]
                    visitors = matrix.columns[venues]
                    values[:3, at] = (visitors @ by_person[number]).T
                    values[3, at] = (matrix.venue_factors(venues) * people[number]).sum(axis=1)
                    if len(known):
                        both = visitors @ matrix.columns[known].toarray(order="F").T
                        values[4:7, at] = self._leads(
                            both / (matrix.visitors[known] + 3), venues, known
                        )
                    values[7, at] = matrix.visitors[venues]
            values[1] /= np.maximum(values[7], 1) ** _WALK_DAMPING
            values[7] = np.log1p(values[7])
            return dict(zip(self.features, values, strict=True))

        return extract

    def _leads(self, shares: Floats, venues: Ints, known: Ints) -> list[Floats]:
        from scipy.spatial.distance import cdist

        shares[venues[:, None] == known] = 0
        squares = cdist(self.world.places[venues], self.world.places[known], "sqeuclidean")
        near = np.nan_to_num(1 / (1 + squares * (EARTH_RADIUS_KM / _NEAR_KM) ** 2))
        return [shares.max(axis=1), (shares**2).mean(axis=1), (shares * near).mean(axis=1)]
