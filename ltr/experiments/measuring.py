"""Which measures a study goes by, how deep they look, and whether a log allows any claim."""

from collections.abc import Sequence

import numpy as np

from ltr.core.arrays import Floats
from ltr.core.ordering import leading
from ltr.data.dataset import Dataset
from ltr.history.position_bias import PositionCurve
from ltr.rankers.labelled import LabelledFeatures
from ltr.trec.evaluation.beyond import family_of
from ltr.trec.evaluation.measures import parse_measures
from ltr.trec.evaluation.scoring import JUDGED_DEPTH
from ltr.trec.evaluation.weighted import WeightedDcg

_LOG_DEPTH = 5
_ROWS_AT_ONCE = 1 << 17  # so that their sort keys stay in the processor's cache


def ordered_measures(
    chosen: Sequence[str], data: Dataset, curve: PositionCurve | None
) -> tuple[str, ...]:
    """The chosen measures or else the protocol's, led by one of accuracy. `curve` is a log's."""
    beyond = [name for name in chosen if family_of(name)]
    accuracy = [name for name in chosen if name not in beyond]
    accuracy = accuracy or list(data.protocol.usual_measures(data))
    if curve and curve.is_known:  # raw clicks reward the old order, and never lead
        named = next(filter(WeightedDcg.named, accuracy), None)
        lead = named or str(WeightedDcg(parse_measures(accuracy[0])[0].cutoff or _LOG_DEPTH))
        accuracy = [*dict.fromkeys([lead, *accuracy])]
    elif curve:
        accuracy = [name for name in accuracy if not WeightedDcg.named(name)] or ["nDCG@5"]
    return (*accuracy, *beyond)


def telling_scores(lists: LabelledFeatures, scores: Floats, names: Sequence[str]) -> Floats:
    """The rows' scores, with NaN for those that are too far down to change any of the measures."""
    if any(map(family_of, names)):
        return scores
    measures = parse_measures(names)
    if not all(m.cutoff or m.ends_at_last_relevant for m in measures):
        return scores
    depth, query = max(JUDGED_DEPTH, *(m.cutoff or 0 for m in measures)), lists.table.query
    lowest = np.full(len(lists.table.query_ids), np.inf, scores.dtype)
    relevant = np.flatnonzero(lists.relevance > 0)
    np.fmin.at(lowest, query[relevant], scores[relevant])
    telling = np.full_like(scores, np.nan)
    for block in lists.table.blocks(_ROWS_AT_ONCE):
        rows = block.start + np.flatnonzero(~np.isnan(scores[block]))
        own, requests = scores[rows], query[rows]
        rows = rows[leading(requests, own, depth) | (own >= lowest[requests])]
        telling[rows] = scores[rows]
    return telling


def why_no_claim(curve: PositionCurve | None, corrects_position: bool) -> str:
    """Why no system can be called better on a log with this curve. Empty if one can."""
    if curve is None or curve.is_known:
        return ""
    scores = (
        "The scores are of raw clicks, which reward the old order, so no system or feature is "
        "claimed to be better than another."
    )
    if not corrects_position:
        return f"Position is not allowed for, as was asked. {scores}"
    return (
        "In this log position bias cannot be told from quality: venues never change places, or "
        f"too seldom, or there are too few clicks. {scores} Shuffle a few lists in a hundred, "
        "and mark them in a column `shuffled`."
    )
