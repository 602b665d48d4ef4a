"""How many people have been both to a venue and to each of the person's own."""

from typing import ClassVar

import numpy as np
from scipy import sparse

from ltr.core.arrays import Floats, Ints
from ltr.core.geo import EARTH_RADIUS_KM
from ltr.features.comparing import ComparingGroup, Described, own_venues
from ltr.history.collaborative import VisitMatrix
from ltr.history.recommender import Batch

_PRIOR_VISITORS = 3  # so that one of two visitors is not taken for a half
_NEAR_KM = 0.5


class LinksFeatures(ComparingGroup):
    """Each of the person's venues leads here by the share of its visitors who came here too.

    The lead back is the share of this venue's visitors who went there. The bond of two venues is
    the cosine of their visitors, each counted as 1 / the venues that they know.
    """

    name = "links"
    meanings: ClassVar = {
        "visitor_count": "the log count of its visitors",
        "lead_best": "the strongest lead from one of the person's venues",
        "lead_peak": "the root of the sum of the squared leads",
        "lead_mean": "the mean lead",
        "lead_near": "the mean lead, with the venues within about 500 m counted the most",
        "lead_back_best": "the strongest lead back to one of the person's venues",
        "lead_back_peak": "the root of the sum of the squared leads back",
        "linked": "the share of the person's venues that have a visitor in common with it",
        "linked_twice": "the share that have two or more",
        "bond_sum": "the log sum of its bonds with the person's venues",
        "bond_best": "the strongest of those bonds",
        "bond_peak": "the root of the sum of their squares",
        "bond_spread": "the mean of their roots, which is high where many venues have a bond",
        "own_fame": "the mean log count of the visitors of the person's venues",
        "own_fame_spread": "the standard deviation of those log counts",
    }
    features = tuple(meanings)

    def describe(self, matrix: VisitMatrix, batch: Batch, lists: list[Ints]) -> Described:
        weighted, lengths = matrix.shared(_weighted_visitors)
        visitors, is_placed = matrix.visitors.astype(np.float32), self.world.knows("lat")
        for venues, own in zip(lists, own_venues(batch), strict=True):
            fame, zeros = np.log1p(visitors[own]), np.zeros(len(venues))
            if not len(own):
                yield [np.log1p(visitors[venues]), *[zeros] * (len(self.features) - 1)]
                continue
            common = (matrix.columns[venues] @ weighted[own].T).toarray()
            common[venues[:, None] == own] = 0
            both, bonds = common.real, common.imag / lengths[own] / lengths[venues, None]
            leads = both / (visitors[own] + _PRIOR_VISITORS)
            back = both / (visitors[venues, None] + _PRIOR_VISITORS)
            yield [
                np.log1p(visitors[venues]),
                leads.max(axis=1),
                np.linalg.norm(leads, axis=1),
                leads.mean(axis=1),
                (leads * self._nearness(venues, own)).mean(axis=1) if is_placed else zeros,
                back.max(axis=1),
                np.linalg.norm(back, axis=1),
                (both > 0).mean(axis=1),
                (both > 1).mean(axis=1),
                np.log(bonds.sum(axis=1) + 0.01),
                bonds.max(axis=1),
                np.linalg.norm(bonds, axis=1),
                np.sqrt(bonds).mean(axis=1),
                zeros + fame.mean(),
                zeros + fame.std(),
            ]

    def _nearness(self, venues: Ints, own: Ints) -> Floats:
        from scipy.spatial.distance import cdist

        squares = cdist(self.world.places[venues], self.world.places[own], "sqeuclidean")
        return np.asarray(np.nan_to_num(1 / (1 + squares * (EARTH_RADIUS_KM / _NEAR_KM) ** 2)))


def _weighted_visitors(matrix: VisitMatrix) -> tuple[sparse.csr_array, Floats]:
    """Venues × people, and each venue's length for the bonds.

    An entry is 1 + i / the person's venues. So one product, which is most of this group's time,
    counts the visitors in common in its real part, and weighs them in its imaginary part.
    """
    weights = 1 / np.maximum(np.diff(matrix.rows.indptr), 1)
    weighted = matrix.columns.multiply((1 + 1j * weights).astype(np.complex64)).tocsr()
    return weighted, np.sqrt(np.maximum(matrix.columns @ weights, 1e-9)).astype(np.float32)
