"""For each wish, the nearest of the venues that match its meaning best."""

import numpy as np

from ltr.candidates.generator import CandidateGenerator, Generate
from ltr.candidates.reach import Reach
from ltr.components.world import Audience, World
from ltr.core.arrays import Ints
from ltr.preferences.matching import LOOSE, TIER, Matcher
from ltr.preferences.wishes import shared_wishes, wishes_of


class MeaningGenerator(CandidateGenerator):
    """The wishes are the query, the wanted categories, the likes and a few liked examples."""

    name, follows_rules = "meaning", True

    @staticmethod
    def lacks(world: World) -> str | None:
        known = world.may_bring("likes", "query", "categories") or world.has_profiles
        return None if known else "likes, queries or rated examples"

    @staticmethod
    def suits(world: World) -> bool:
        wishes = world.may_bring("likes", "query", "categories")
        return wishes and not world.dataset.protocol.predicts_next_venue

    def prepare(self, audience: Audience) -> Generate:
        matcher, reach = self.world.shared(Matcher), audience.shared(Reach, self.settings)
        count = self.settings.per_wish

        def generate(row: int) -> Ints:
            wishes, found = audience.shared(wishes_of)[row], [np.zeros(0, int)]
            texts = [wishes.query, *wishes.categories, *shared_wishes(audience, row)]
            if not (meanings := matcher.meanings([*filter(None, texts)])):
                return found[0]
            venues = reach.venues(row)
            if wishes.categories:
                venues = venues[matcher.in_categories(wishes.categories, venues)]
            for meaning in meanings:
                match = matcher.match(meaning, venues)
                fits = np.flatnonzero(match > (-1 if wishes.categories else LOOSE))
                tiers = (match.max(initial=0) - match[fits]) // TIER
                found.append(reach.first(row, venues[fits], tiers, count))
            return np.unique(np.concatenate(found))

        return generate
