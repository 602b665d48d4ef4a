"""The venues that the person has been to."""

from ltr.candidates.generator import CandidateGenerator, Generate
from ltr.components.world import Audience, World
from ltr.history.histories import Histories, lacks_visits


class OwnGenerator(CandidateGenerator):
    """The person's own venues: the `own` most visited, if they have more."""

    name, follows_rules = "own", True
    lacks = staticmethod(lacks_visits)

    @staticmethod
    def suits(world: World) -> bool:
        return not world.dataset.protocol.bars_visited_venues

    def prepare(self, audience: Audience) -> Generate:
        histories, rules = audience.shared(Histories), self.rules(audience)
        count = self.settings.own
        return lambda row: rules.best(row, *histories.visited(row), count)
