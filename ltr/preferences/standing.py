"""How much a venue is worth a stranger's visit, where nobody has rated it."""

import numpy as np

from ltr.components.world import World
from ltr.core.arrays import Floats
from ltr.preferences.kinds import Kinds
from ltr.preferences.vocabulary import vocabulary

_MINOR = 0.4
"""The share of its notability that counts for a kind without appeal. Every statue has an article,
and a chain's shop has that of its chain."""


class Standing:
    """The appeal of each venue's kind, and the fame that its source gives it."""

    def __init__(self, world: World) -> None:
        # Fast food is filed under restaurants too, so its entry must be tried first.
        table = dict(sorted(vocabulary().appeal.items(), key=lambda entry: entry[1] >= 0))
        self.appeal: Floats = world.shared(Kinds).best_of(table, 0.0)
        known = np.nan_to_num(world.number("notability"))
        self.notability: Floats = known * np.where(self.appeal > 0, 1, _MINOR)
