"""For each wish, the nearest of the venues that match its meaning best."""

import numpy as np

from ltr.candidates.generator import CandidateGenerator, Generate
from ltr.candidates.reach import Reach
from ltr.components.world import Audience, World
from ltr.core.arrays import Bools, Floats, Ints
from ltr.preferences.fit import fit_of
from ltr.preferences.standing import Standing
from ltr.preferences.targets import Grade, like_targets
from ltr.preferences.wishes import shared_wishes


class MeaningGenerator(CandidateGenerator):
    """The best matches of the query, each wanted category, each like and a few liked examples."""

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
        world, count = self.world, self.settings.per_wish
        reach = audience.shared(Reach, self.settings)

        def generate(row: int) -> Ints:
            fit = fit_of(audience, row)
            categories = fit.wishes.categories
            others = like_targets(world, [*categories, *shared_wishes(audience, row)])
            if not (others or fit.orders or world.knows("notability")):
                return np.zeros(0, int)
            venues = reach.venues(row)
            venues = venues[~fit.ruled_out(venues)]
            choices: list[tuple[Bools, Floats]] = []
            for other in others:
                grades = other.grades(world, venues)
                choices.append(((grades < Grade.NONE) | bool(categories), grades))
            if fit.orders:
                tier, target = fit.tiers(venues)
                choices += [(target == number, tier) for number in range(-1, len(fit.targets))]
            if not (others or fit.named) and world.knows("notability"):
                fame = world.shared(Standing).notability[venues]
                choices.append((fame > 0, -fame))
            found = (reach.first(row, venues, keys, count, fits) for fits, keys in choices)
            return np.unique(np.concatenate([np.zeros(0, int), *found]))

        return generate
