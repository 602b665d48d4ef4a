"""Everyone's steps from one check-in to their next, as they stood at any moment."""

from functools import cached_property

import numpy as np

from ltr.components.world import World
from ltr.core.arrays import Ints
from ltr.data.timeline import DAY, Tally


class Transitions:
    """Counts of steps: a person's two check-ins in a row, under a day apart, even at one venue."""

    def __init__(self, world: World) -> None:
        line, self._width = world.timeline, len(world.venues) + 1
        steps = np.flatnonzero(
            (line.previous >= 0) & (line.seconds - line.seconds[line.previous] < DAY)
        )
        origin, self._venue = line.venue[line.previous[steps]], line.venue
        self._from = Tally(origin, steps, len(line.venue))
        self._line = line

    @cached_property
    def _between(self) -> Tally:
        line, steps = self._line, self._from.events
        keys = line.venue[line.previous[steps]] * self._width + line.venue[steps]
        return Tally(keys, steps, len(line.venue))

    def leaving(self, origin: Ints, points: Ints) -> Ints:
        """The steps from each venue before each point of the timeline."""
        return self._from.count(origin, points)

    def between(self, origin: Ints, venue: Ints, points: Ints) -> Ints:
        """The steps from one venue to another. There are none from or to the venue -1."""
        return self._between.count(np.where(venue < 0, -1, origin * self._width + venue), points)

    def spans(self, origin: Ints, points: Ints) -> tuple[Ints, Ints]:
        """For `arrivals`: where the steps from each venue start and stop."""
        return self._from.spans(origin, points)

    def arrivals(self, start: int, stop: int) -> Ints:
        """The venues at which some steps ended, oldest first."""
        return self._venue[self._from.events[start:stop]]
