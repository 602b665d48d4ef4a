"""The venues nearest to the person."""

import math
from functools import cached_property, lru_cache

import numpy as np

from ltr.candidates.collection import Context
from ltr.candidates.eligibility import Eligibility, among, collection_of
from ltr.candidates.generator import CandidateGenerator, Generate
from ltr.components.world import Audience, World
from ltr.core.arrays import Ints
from ltr.history.histories import lacks_visits

_ALONE, _AMONG_OTHERS = 200, 30
_KEPT = 8192


class NearestGenerator(CandidateGenerator):
    """No count or rating plays a part."""

    name, follows_rules = "nearest", True

    @staticmethod
    def suits(world: World) -> bool:
        """Someone who stands somewhere wants what is around them, of any category."""
        data, protocol = world.dataset, world.dataset.protocol
        if protocol.fixed_split:
            return protocol.predicts_next_venue and world.knows("lat")
        return protocol.predicts_next_venue or (data.requests.empty and world.knows("lat"))

    def prepare(self, audience: Audience) -> Generate:
        rules, settings = audience.shared(Eligibility), self.world.settings.candidates
        alone = settings.method == self.name or settings.generators == (self.name,)
        count = settings.nearest or (_ALONE if alone or lacks_visits(self.world) else _AMONG_OTHERS)
        radius = settings.radius_km or math.inf

        @lru_cache(_KEPT)
        def around(context: Context, count: int) -> Ints:
            rows = rules.collection.nearest(context, count, radius, rules.allowed)
            if audience.dataset.protocol.predicts_next_venue:  # it may be either duplicate
                return rows
            return np.asarray(rows[np.sort(np.unique(self._same[rows], return_index=True)[1])])

        def generate(row: int) -> Ints:
            barred = rules.excluded(row)
            rows = around(rules.contexts[row], count + len(barred))
            return np.sort(rows[~among(rows, barred)][:count])

        return generate

    @cached_property
    def _same(self) -> Ints:
        """A label that duplicates share. Made once, as each request may stand somewhere else."""
        rule, everything = self.world.settings.candidates.duplicates, len(self.world.venues)
        return self.world.shared(collection_of).duplicate_groups(np.arange(everything), rule)
