"""The venues that people most often go to next from where the person is."""

import numpy as np

from ltr.candidates.generator import CandidateGenerator, Generate
from ltr.components.world import Audience, World
from ltr.core.arrays import Ints
from ltr.history.histories import Histories
from ltr.history.transitions import Transitions

_LATEST_STEPS = 5000


class NextGenerator(CandidateGenerator):
    """The venues that have most often followed the one where the person is."""

    name, follows_rules = "next", True

    @staticmethod
    def lacks(world: World) -> str | None:
        return "check-ins" if world.dataset.checkins is None else None

    @staticmethod
    def suits(world: World) -> bool:
        return "venue_id" in world.dataset.requests

    def prepare(self, audience: Audience) -> Generate:
        world, rules = self.world, self.rules(audience)
        steps, points = world.shared(Transitions), world.timeline.count_before(audience.known_until)
        starts, stops = steps.spans(audience.shared(Histories).present, points)

        def generate(row: int) -> Ints:
            arrivals = steps.arrivals(max(starts[row], stops[row] - _LATEST_STEPS), stops[row])
            venues, counts = np.unique(arrivals, return_counts=True)
            return rules.best(row, venues, counts, self.settings.next)

        return generate
