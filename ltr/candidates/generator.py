"""The interface of a candidate generator."""

from abc import abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import ClassVar

import numpy as np

from ltr.candidates.eligibility import Eligibility
from ltr.candidates.settings import CandidateSettings
from ltr.components.component import Component
from ltr.components.world import Audience, World
from ltr.core.arrays import Ints

Generate = Callable[[int], Ints]

_BLOCK = 256


class CandidateGenerator(Component):
    """One way to find venues worth ranking. The lists of several generators are merged.

    Give a subclass a `name` and a `prepare`, and name it under `candidates`. It may also `fit` to
    the training judgments, and say what it `lacks`. docs/extending.md has what it is given.

    Examples
    --------
    >>> class BestRated(CandidateGenerator):
    ...     name = "best-rated"
    ...
    ...     def prepare(self, audience):
    ...         best = self.world.venues["rating"].nlargest(30).index
    ...         return lambda request: best
    >>> ltr.train("demo", candidates={"generators": [BestRated]})  # doctest: +SKIP
    """

    settings: CandidateSettings
    follows_rules: ClassVar[bool] = False
    """Whether it applies `Eligibility` itself, so as to fill its list with eligible venues."""

    @staticmethod
    def suits(world: World) -> bool:
        """Whether to use it on this data unasked."""
        return True

    def rules(self, audience: Audience) -> Eligibility:
        """Which venues each of these requests may be offered."""
        return audience.shared(Eligibility, self.settings)

    @abstractmethod
    def prepare(self, audience: Audience) -> Generate:
        """A function from a row of the requests to some rows of the venues."""


def in_blocks(generate: Callable[[Ints], dict[int, Ints]], requests: int) -> Generate:
    """For a generator that is quicker on many rows at once. It gives their lists by row."""

    @lru_cache(4)
    def block(start: int) -> dict[int, Ints]:
        return generate(np.arange(start, min(start + _BLOCK, requests)))

    return lambda row: block(row - row % _BLOCK)[row]
