"""Sums over a person's own earlier check-ins, for each pair of a request and a venue."""

import numpy as np
import pandas as pd

from ltr.components.world import World
from ltr.core.arrays import Bools, Floats, Ints
from ltr.features.group import Pairs
from ltr.history.histories import Histories


def venue_kinds(world: World) -> Ints:
    """A number for each venue's `categories` cell. Venues without one share a number."""
    return np.asarray(pd.factorize(world.venues["categories"], use_na_sentinel=False)[0])


class OwnPast:
    """Sums over each request's earlier check-ins, for each pair. Weights go by check-in."""

    def __init__(self, histories: Histories, pairs: Pairs, kinds: Ints) -> None:
        self.position, self.rows = pd.factorize(pairs.request)
        """Each pair's request among `rows`, the distinct requests."""
        self.past = past = histories.of(self.rows)
        self._venue = self._slots(past.venue, pairs.venue, len(kinds))
        self._kind = self._slots(kinds[past.venue], kinds[pairs.venue], len(kinds))

    def _slots(self, own: Ints, asked: Ints, width: int) -> tuple[Ints, Ints, int]:
        """A number for each request and value, by check-in and by pair. The last is unused."""
        of_checkin, distinct = pd.factorize(self.past.request * width + own)
        return (
            of_checkin,
            pd.Index(distinct).get_indexer(self.position * width + asked),
            len(distinct) + 1,
        )

    def of_requests(self, values: Floats | Ints) -> Floats:
        """For each check-in, its request's value."""
        return np.asarray(values[self.rows][self.past.request])

    def total(self, weights: Floats | Bools) -> Floats:
        """For each pair, the sum over all of its request's check-ins."""
        return np.asarray(
            np.bincount(self.past.request, weights, len(self.rows))[self.position], float
        )

    def here(self, weights: Floats | Bools, *, kind: bool = False) -> Floats:
        """For each pair, the sum over the check-ins at its venue, or at any of its `kind`."""
        of_checkin, of_pair, size = self._kind if kind else self._venue
        return np.bincount(of_checkin, weights, size)[of_pair].astype(float)

    def share(self, weights: Floats | Bools, prior: float = 0.5, *, kind: bool = False) -> Floats:
        """`here` over `total`, shrunk toward 0 where little weight is at stake."""
        known = np.where(np.isnan(weights), 0, weights)
        return self.here(known, kind=kind) / (self.total(known) + prior)

    def least(self, values: Floats | Ints) -> Floats:
        """For each pair, the least known value of the check-ins at its venue, or NaN."""
        of_checkin, of_pair, size = self._venue
        least = np.full(size, np.inf)
        np.minimum.at(
            least, of_checkin, np.nan_to_num(values.astype(float), nan=np.inf, posinf=np.inf)
        )
        return np.where(np.isinf(least), np.nan, least)[of_pair]

    def firsts(self) -> Bools:
        """The check-ins that were the person's first at their venue."""
        return np.asarray(~pd.Index(self._venue[0]).duplicated())
