"""The venues that most of the person's friends have been to."""

from ltr.candidates.generator import CandidateGenerator, Generate, in_blocks
from ltr.components.world import Audience
from ltr.core.arrays import Ints
from ltr.history.collaborative import RequestVisits
from ltr.history.friends import Friendships, lacks_friends


class FriendsGenerator(CandidateGenerator):
    """The venues that most friends have visited. Ties go to the venue with more visitors."""

    name, follows_rules = "friends", True
    lacks = staticmethod(lacks_friends)

    def prepare(self, audience: Audience) -> Generate:
        visits, rules = audience.shared(RequestVisits), self.rules(audience)
        friendships, count = self.world.shared(Friendships), self.settings.friends

        def generate(rows: Ints) -> dict[int, Ints]:
            lists: dict[int, Ints] = {}
            for at, matrix in visits.blocks(rows):
                scores = friendships.of(visits.users[rows[at]], matrix) @ matrix.visited
                scores.data += matrix.visitors[scores.indices] / (len(matrix.people) + 1)
                lists |= rules.best_of_each(rows[at], scores, count)
            return lists

        return in_blocks(generate, len(audience.requests))
