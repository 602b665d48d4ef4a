"""The venues that lie closest among those that the person has been to, however little known."""

from ltr.candidates.generator import CandidateGenerator, Generate
from ltr.components.world import Audience, World
from ltr.core.arrays import Ints
from ltr.history.histories import Histories, lacks_visits

_AROUND_EACH, _NEAR_KM = 30, 0.1


class NeighbourhoodGenerator(CandidateGenerator):
    """The venues around those that the person has visited, for requests that have no place."""

    name, follows_rules = "neighbourhood", True

    @staticmethod
    def lacks(world: World) -> str | None:
        return lacks_visits(world) or (None if world.knows("lat") else "venue coordinates")

    @staticmethod
    def suits(world: World) -> bool:
        requests, is_away = world.dataset.requests, world.dataset.protocol.keeps_to_city
        return bool(len(requests) and requests["lat"].isna().all() and not is_away)

    def prepare(self, audience: Audience) -> Generate:
        histories, rules = audience.shared(Histories), self.rules(audience)
        count, places = (
            rules.length(self.settings.neighbourhood),
            self.world.places,
        )

        def generate(row: int) -> Ints:
            own = places[histories.visited(row)[0]]
            return rules.best(row, *rules.collection.nearness(own, _AROUND_EACH, _NEAR_KM), count)

        return generate
