"""The venues that lie nearest to the person in the graph of everyone's visits."""

from ltr.candidates.generator import CandidateGenerator, Generate
from ltr.candidates.recommended import best_by_row
from ltr.components.world import Audience, World
from ltr.history.fitted import Scorer
from ltr.history.graph_filter import GraphFilter
from ltr.history.histories import lacks_visits


class GraphFilterGenerator(CandidateGenerator):
    """The best venues of the `graph-filter` baseline. A newcomer gets the most visited."""

    name, follows_rules = "graph-filter", True
    lacks = staticmethod(lacks_visits)

    @staticmethod
    def suits(world: World) -> bool:
        return world.dataset.protocol.predicts_new_venues

    def prepare(self, audience: Audience) -> Generate:
        scorer = Scorer(GraphFilter.of(self.world.settings.collaborative))
        return best_by_row(scorer, audience, self.rules(audience), self.settings.graph_filter)


def replaced_by_filter(world: World) -> list[str]:
    """The generators that add little to this one. Without places, `popular` is one list for all."""
    if not GraphFilterGenerator.suits(world):
        return []
    return ["similar-people"] if world.knows("lat") else ["similar-people", "popular"]
