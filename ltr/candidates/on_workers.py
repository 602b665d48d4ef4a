"""Candidates that a cluster's workers find, so that the client builds no generator's index."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ltr.candidates.generation import CandidateFinder
from ltr.candidates.lists import CandidateLists
from ltr.components.world import Audience
from ltr.core.arrays import Bools, Ints
from ltr.core.once import Once
from ltr.core.parallel import parallel_map, progress

_LEAST_TASKS = 16
_MOST_REQUESTS = 2000

_Lists = tuple[Ints, Ints]
"""The venues of some lists, end to end, and the size of each."""


def lists_from_workers(
    finder: CandidateFinder, audience: Audience, wanted: Bools | None = None
) -> CandidateLists:
    """`finder.lists(audience)`. Requests that are not `wanted` get empty lists.

    A task has requests of about one time, so that it needs few weeks' models.
    """
    rows = np.argsort(audience.known_until, kind="stable")
    rows = rows if wanted is None else rows[wanted[rows]]
    count = max(min(len(rows), _LEAST_TASKS), -(-len(rows) // _MOST_REQUESTS), 1)
    tasks = parallel_map(_Finding(finder, audience), np.array_split(rows, count))
    found = list(progress(tasks, "Candidates", count))

    def by_row(name: str | None) -> Callable[[int], Ints]:
        return _by_row([each[name] for each in found], rows, len(audience.requests))

    parts = {name: by_row(name) for name in found[0] if name is not None}
    return CandidateLists(audience.dataset, by_row(None), parts, wanted)


@dataclass(frozen=True)
class _Finding:
    """The task for some requests: their candidates, under None, and those of each generator."""

    finder: CandidateFinder
    audience: Audience
    _once: Once = field(default_factory=Once)

    def __call__(self, rows: Ints) -> dict[str | None, _Lists]:
        lists = self._once("lists", lambda: self.finder.lists(self.audience))

        def joined(way: Callable[[int], Ints]) -> _Lists:
            each = [np.zeros(0, np.int32), *map(way, rows.tolist())]
            return np.concatenate(each).astype(np.int32), np.array([*map(len, each[1:])], int)

        return {name: joined(way) for name, way in [(None, lists.of), *lists.parts.items()]}


def _by_row(found: Sequence[_Lists], rows: Ints, requests: int) -> Callable[[int], Ints]:
    venues, sizes = map(np.concatenate, zip(*found, strict=True))
    start, stop = np.zeros((2, requests), int)
    stop[rows] = np.cumsum(sizes)
    start[rows] = stop[rows] - sizes
    return lambda row: venues[start[row] : stop[row]]
