"""Less training for the same quality: most candidates of a long list are plainly not the answer.

A quick linear model ranks each list, and the candidate at rank r is kept with chance `keep` / r.
"""

import numpy as np

from ltr.core.arrays import Floats, Ints
from ltr.core.ordering import order, ranks
from ltr.rankers.labelled import LabelledFeatures
from ltr.rankers.linear import ridge
from ltr.rankers.settings import LinearSettings

MANY_ROWS, MANY_RELEVANT = 15_000, 200
"""With fewer of either, all rows are used."""
_PILOT_ROWS = 100_000
_LEAST_KEPT, _KEPT_SHARE, _MOST_KEPT = 10, 0.06, 30


def sample_candidates(
    data: LabelledFeatures, seed: int, *, keep_relevant: bool
) -> tuple[LabelledFeatures, Floats]:
    """A sample of the informative rows, and each one's chance by its rank.

    Without `keep_relevant`, the sample owes nothing to the labels and needs no correction.
    """
    data = data.informative()
    table = data.table
    if len(table) <= MANY_ROWS or np.count_nonzero(data.relevance > 0) < MANY_RELEVANT:
        return data, np.ones(len(table))
    is_whole = table.names == data.whole.table.names
    owner = data.whole if is_whole else data  # a fold's learners share it; an ablation's cannot
    chances = owner.once(("chances", seed), lambda: _chances(data, seed))
    kept = (table.hashes(seed + 1) / 2.0**64 < chances) | (keep_relevant & (data.relevance > 0))
    return data.rows(kept), chances[kept]


def _chances(data: LabelledFeatures, seed: int) -> Floats:
    table = data.table
    pilot = whole = data.whole
    if (stride := -(-len(table) // _PILOT_ROWS)) > 1:
        pilot = whole.once("pilot", lambda: whole.take(np.cumsum(whole.active) % stride == 1))
    scores = ridge(pilot, table.names, LinearSettings()).score(table)
    hashes, sizes = table.hashes(seed), table.sizes()
    rank: Ints = np.empty(len(table), int)
    rank[order(table.query, scores, hashes.__getitem__)] = ranks(table.query)
    # Where a large share is relevant, few candidates are easy.
    relevant = np.count_nonzero(data.relevance > 0)
    least = max(_LEAST_KEPT, 2 * relevant / len(sizes) * relevant / len(table))
    keep = np.maximum(least, np.repeat(np.minimum(_KEPT_SHARE * sizes, _MOST_KEPT), sizes))
    return np.asarray(np.minimum(keep / rank, 1))
