"""`IPS-DCG@k`: a ranking's DCG on a log, with each click weighted by 1 / its chance of being seen.

Its mean estimates, without bias, the DCG that the ranking would have if every venue had been seen
(Joachims et al., 2017). It is not divided by each list's ideal DCG, as that would cancel the weight
of a list's only click and so bring the bias back.
"""

import re
from dataclasses import dataclass

import numpy as np

from ltr.core.arrays import Floats, Ints

SEEN = "seen"
"""The column of a log's judgments that has each venue's chance of having been seen."""


@dataclass(frozen=True)
class WeightedDcg:
    """The measure, in the shape of one of ir-measures."""

    cutoff: int
    NAME = "IPS-DCG"

    @classmethod
    def named(cls, name: str) -> "WeightedDcg | None":
        """The measure that a name means, if it is this one."""
        found = re.fullmatch(r"(?i)IPS-DCG@([1-9]\d{0,8})", name)
        return cls(int(found[1])) if found else None

    @property
    def params(self) -> dict[str, int]:
        return {"cutoff": self.cutoff}

    def __str__(self) -> str:
        return f"{self.NAME}@{self.cutoff}"

    def values(self, queries: Ints, ranks: Ints, weighted_gains: Floats, count: int) -> Floats:
        """Each of `count` queries' value, from a row for each ranked venue.

        >>> WeightedDcg(3).values(np.zeros(2, int), np.array([1, 3]), np.array([1.0, 4.0]), 1)
        array([3.])
        """
        earned = weighted_gains / np.log2(ranks + 1.0) * (ranks <= self.cutoff)
        return np.bincount(queries, earned, count).astype(float)
