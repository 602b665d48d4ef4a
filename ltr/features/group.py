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
from ltr.components.world import Audience, World
from ltr.core.arrays import Floats, Ints, positions_by
from ltr.features.settings import FeatureSettings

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
    """Features that belong together, and that an ablation removes together.

    Give a subclass a `name`, its `features` and a `prepare`, and name it under `features`. It may
    also `fit` to the training judgments, and say what it `lacks`. docs/extending.md has what it is
    given.

    Examples
    --------
    >>> class Stars(FeatureGroup):
    ...     name, features = "stars", ("stars",)
    ...
    ...     def prepare(self, audience):
    ...         stars = self.world.venues["rating"].to_numpy()
    ...         return lambda pairs: {"stars": stars[pairs.venue]}
    >>> ltr.train("demo", features={"plugins": [Stars]})  # doctest: +SKIP
    """

    settings: FeatureSettings
    features: ClassVar[tuple[str, ...]]
    meanings: ClassVar[Mapping[str, str]] = {}
    """A plain phrase for each feature, which reports show beside its name."""

    @staticmethod
    def lacks_by_default(world: World) -> str | None:
        """An input without which the group is not worth its cost, and is made only if named."""
        return None

    @abstractmethod
    def prepare(self, audience: Audience) -> Extract:
        """A function that gives a value of each feature for each pair. An unknown one is NaN."""
