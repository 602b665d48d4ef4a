"""The base of the groups that compare venues with what a request wishes for."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ltr.components.world import Audience
from ltr.core.arrays import Floats, Ints, positions_by
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.preferences.wishes import Wishes, wishes_of


class WishFeatures(FeatureGroup):
    """Requests with the same wishes, as one person's often are, share the work on each venue."""

    @abstractmethod
    def values(self, wishes: Wishes, venues: Ints) -> Sequence[ArrayLike]:
        """Each feature's values for these venues, or one value for them all."""

    def prepare(self, audience: Audience) -> Extract:
        numbers: dict[Wishes, int] = {}
        number = np.array([numbers.setdefault(w, len(numbers)) for w in audience.shared(wishes_of)])
        distinct = list(numbers)

        def extract(pairs: Pairs) -> dict[str, Floats]:
            columns = np.empty((len(self.features), len(pairs.venue)))
            for which, rows, venues, at in blocks(number[pairs.request], pairs.venue):
                for column, values in zip(
                    columns, self.values(distinct[which], venues), strict=True
                ):
                    column[rows] = np.broadcast_to(values, len(venues))[at]
            return dict(zip(self.features, columns, strict=True))

        return extract


def blocks(keys: Ints, venues: Ints) -> Iterator[tuple[int, Ints, Ints, Ints]]:
    """Each key, with the rows that have it, their distinct venues, and each row's among those."""
    for key, rows in positions_by(keys).items():
        yield key, rows, *np.unique(venues[rows], return_inverse=True)
