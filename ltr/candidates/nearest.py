"""The venues nearest to the person."""

import math
from functools import cached_property, lru_cache

import numpy as np

from ltr.candidates.collection import Context
from ltr.candidates.eligibility import collection_of
from ltr.candidates.generator import CandidateGenerator, Generate
from ltr.components.world import Audience, World
from ltr.core.arrays import Ints, among

_KEPT = 8192


class NearestGenerator(CandidateGenerator):
    """The `nearest` venues by distance alone, whatever their ratings or visitors."""

    name, follows_rules = "nearest", True

    @staticmethod
    def suits(world: World) -> bool:
        """Someone who stands somewhere wants what is around them, of any category."""
        protocol = world.dataset.protocol
        if protocol.fixed_split:
            return protocol.predicts_next_venue and world.knows("lat")
        return protocol.predicts_next_venue or (world.visitors and world.knows("lat"))

    def prepare(self, audience: Audience) -> Generate:
        rules, settings = self.rules(audience), self.settings
        count, radius = settings.nearest or 0, settings.radius_km or math.inf
        room = 2 if audience.dataset.protocol.bars_unknown_venues else 1  # saves a second search

        @lru_cache(_KEPT)
        def around(context: Context, count: int) -> Ints:
            rows = rules.collection.nearest(context, count, radius, rules.allowed)
            if audience.dataset.protocol.predicts_next_venue:  # it may be either duplicate
                return rows
            return np.asarray(rows[np.sort(np.unique(self._same[rows], return_index=True)[1])])

        def generate(row: int) -> Ints:
            barred = rules.excluded(row)
            wanted = room * count + len(barred)
            while True:
                rows = around(rules.contexts[row], wanted)
                known = rules.knows(row, rows)
                kept = rows[known & ~among(rows, barred)]
                if len(kept) >= count or known.all() or len(rows) < wanted:
                    return np.sort(kept[:count])
                wanted *= 3

        return generate

    @cached_property
    def _same(self) -> Ints:
        """A label that duplicates share. Made once, as each request may stand somewhere else."""
        collection = self.world.shared(collection_of, self.settings.seed or 0)
        return collection.duplicate_groups(
            np.arange(len(self.world.venues)), self.settings.duplicates
        )
