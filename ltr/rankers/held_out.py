"""Training requests that a learner sets aside, to see how well it does on ones it has not met."""

import numpy as np
import pandas as pd

from ltr.core.arrays import Bools
from ltr.core.ordering import hash_ids
from ltr.rankers.labelled import LabelledFeatures

FEWEST_REQUESTS = 30
MANY_REQUESTS = 6000
"""Of fewer, a tenth is too few to judge on: thirds did 1% to 4% better at 3,300 requests."""


def held_out_parts(data: LabelledFeatures, seed: int) -> list[Bools]:
    """Masks over the requests, the same for every learner. A model is fitted without each.

    They are three thirds, so that every request is both learned from and judged on. Of many
    requests, one tenth is enough to judge on. Very few allow no judgment, and give no part.
    A person's requests stay together, unless there are only a few people.
    """
    if data.position is not None:  # a log's raw clicks would judge in favour of the old order
        return []
    whole = data.whole
    return whole.once(("held out", seed), lambda: _parts(whole, seed))


def _parts(data: LabelledFeatures, seed: int) -> list[Bools]:
    teaching = data.contrasting()
    if teaching.sum() < FEWEST_REQUESTS:
        return []
    unit, ids = pd.factorize(data.requests["user_id"][data.active])
    if len(np.unique(unit[teaching[data.active]])) < FEWEST_REQUESTS:
        unit, ids = pd.factorize(data.table.query_ids[data.active])
    # By another hash than the outer folds', of which these would else be slices.
    place = np.argsort(np.argsort(hash_ids([f"held out {each}" for each in ids], seed)))
    shares, parts = (10, 1) if teaching.sum() >= MANY_REQUESTS else (3, 3)
    share = np.full(len(teaching), -1)
    share[data.active] = place[unit] % shares
    masks = [share == at for at in range(parts)]
    return masks if all((teaching & mask).any() for mask in masks) else []
