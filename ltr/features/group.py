"""The interface of a feature group, and the request × venue pairs that it is asked about."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from ltr.components.component import Component
from ltr.components.world import Audience
from ltr.core.arrays import Floats, Ints, positions_by

_PEOPLE_AT_ONCE = 32


class Pairs:
    """For each pair, its row in the requests, in the venues and in the audience's people."""

    def __init__(self, request: Ints, venue: Ints, person: Ints) -> None:
        self.request, self.venue, self.person = request, venue, person

    @cached_property
    def _blocks(self) -> list[tuple[Ints, ...]]:
        venue, person = self.venue, self.person
        blocks = positions_by(person // _PEOPLE_AT_ONCE).values()
        return [(r, *pd.factorize(venue[r]), *pd.factorize(person[r])) for r in blocks]

    def dot(self, venues: sparse.csr_array, *people: sparse.csr_array) -> Floats:
        """Each pair's product of its venue's row and its person's row in each matrix of `people`.

        A few people and their venues are multiplied as one block, so that a venue that is a
        candidate in many requests is read once.
        """
        products = np.zeros((len(people), len(self.venue)))
        if not any(vectors.nnz for vectors in people):
            return products
        for rows, venue_at, venue_rows, person_at, person_rows in self._blocks:
            block = venues[venue_rows]
            for product, vectors in zip(products, people, strict=True):
                own = vectors if vectors.shape[0] == 1 else vectors[person_rows]
                product[rows] = (block @ own.toarray().T)[venue_at, person_at]
        return products


Extract = Callable[[Pairs], Mapping[str, ArrayLike]]


class FeatureGroup(Component):
    """Features that belong together, and that an ablation removes together."""

    features: ClassVar[tuple[str, ...]]
    meanings: ClassVar[Mapping[str, str]] = {}
    """A plain phrase for each feature, which reports show beside its name."""

    @abstractmethod
    def prepare(self, audience: Audience) -> Extract:
        """A function that gives a value of each feature for each pair. An unknown one is NaN."""
