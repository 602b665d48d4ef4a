"""What other people's visits predict: neighbours, a random walk, an autoencoder and factors."""

from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from ltr.components.world import Audience, World
from ltr.core.arrays import Floats, positions_by
from ltr.core.geo import EARTH_RADIUS_KM
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.history.collaborative import RequestVisits, VisitMatrix
from ltr.history.histories import lacks_visits

_WALK_DAMPING, _NEAR_KM = 0.3, 0.5
_REQUESTS_AT_ONCE = 64  # each takes a dense row with a weight for every person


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
            for block, matrix in visits.blocks(rows, _REQUESTS_AT_ONCE):
                places = [of_request[row] for row in rows[block].tolist()]
                at, own = np.concatenate(places), visits.histories[rows[block]]
                edges = np.cumsum([0, *map(len, places)])
                lists = sparse.csr_array((np.ones(len(at)), pairs.venue[at], edges), own.shape)
                values[:, at] = self._of_block(matrix, own, visits.users[rows[block]], lists)
            return dict(zip(self.features, values, strict=True))

        return extract

    def _of_block(
        self, matrix: VisitMatrix, own: sparse.csr_array, users: pd.Index, lists: sparse.csr_array
    ) -> list[Floats]:
        """For each entry of `lists`, which like the histories `own` is requests × venues."""
        visitors, known_by = _visitors_apart(matrix, lists), matrix.visitors[lists.indices]
        knn, walk = (
            visitors @ weights.toarray().ravel()
            for weights in (matrix.neighbours(own, users), matrix.walk(own, users))
        )
        at, distinct = pd.factorize(lists.indices)
        factors = matrix.venue_factors(distinct)
        each = zip(np.split(at, lists.indptr[1:-1]), matrix.factors(own), strict=True)
        return [
            knn,
            walk / np.maximum(known_by, 1) ** _WALK_DAMPING,
            visitors @ matrix.autoencoder(own).ravel().astype(float),
            np.concatenate([np.einsum("vf,f->v", factors[rows], person) for rows, person in each]),
            *self._leads(matrix, own, lists, visitors @ _visitors_apart(matrix, own).T),
            np.log1p(known_by),
        ]

    def _leads(
        self,
        matrix: VisitMatrix,
        own: sparse.csr_array,
        lists: sparse.csr_array,
        both: sparse.csr_array,
    ) -> list[Floats]:
        """`both` has the visitors that each entry of `lists` has in common with each of `own`."""
        sizes, venue, known = np.diff(both.indptr), lists.indices, own.indices
        shares = both.data / (matrix.visitors[known] + 3)[both.indices]
        shares[np.repeat(venue, sizes) == known[both.indices]] = 0
        squares = np.zeros(len(shares))
        for here, there in zip(self.world.places[venue].T, self.world.places[known].T, strict=True):
            squares += np.square(np.repeat(here, sizes) - there[both.indices])
        near = np.fmax(1 / (1 + squares * (EARTH_RADIUS_KM / _NEAR_KM) ** 2), 0)

        def by_pair(how: np.ufunc, values: Floats) -> Floats:
            found = np.zeros(len(sizes))
            found[sizes > 0] = how.reduceat(values, both.indptr[:-1][sizes > 0])
            return found

        counts = np.repeat(np.maximum(np.diff(own.indptr), 1), np.diff(lists.indptr))
        means = (by_pair(np.add, shares * weights) / counts for weights in (shares, near))
        return [by_pair(np.maximum, shares), *means]


def _visitors_apart(matrix: VisitMatrix, lists: sparse.csr_array) -> sparse.csr_array:
    """A row of visitors for each entry of requests × venues. Each request has its own columns.

    So one product does for all the requests what would take one for each.
    """
    rows, people = matrix.columns[lists.indices], matrix.columns.shape[1]
    firsts = np.arange(lists.shape[0], dtype=np.int32) * np.int32(people)
    columns = rows.indices + np.repeat(firsts, np.diff(rows.indptr[lists.indptr]))
    shape = rows.shape[0], lists.shape[0] * people
    return sparse.csr_array((rows.data, columns, rows.indptr), shape)
