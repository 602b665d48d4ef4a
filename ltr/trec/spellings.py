"""Find a run that spells the judgments' ids in another way, such as `5.0` for `5`.

Its relevant documents would pass for unjudged ones, and it would score too low.
"""

import numpy as np
import pyarrow as pa

from ltr.core.errors import InputError
from ltr.core.files import StrPath
from ltr.core.tables.ids import loose_spelling
from ltr.trec.columns import matches, places_in, take
from ltr.trec.scored import ScoredDocs

_SAMPLED_QUERIES = 5
_SAMPLED_JUDGMENTS = 2000  # where queries have few judgments, as many more are taken
_SAMPLED_ROWS = 20_000


def check_spelt_alike(run: ScoredDocs, qrels: ScoredDocs, name: StrPath) -> None:
    """Compare the ids of the queries, and those of some queries' documents."""
    _check(run.query_ids, qrels.query_ids, "query", name)
    places = places_in(qrels.query_ids, run.query_ids)
    count = max(_SAMPLED_QUERIES, _SAMPLED_JUDGMENTS * len(qrels.query_ids) // len(qrels))
    sampled = np.zeros(len(qrels.query_ids) + 1, bool)
    sampled[places[places >= 0][:count]] = True
    ranked = take(run.docs, np.flatnonzero(sampled[places][run.queries])[:_SAMPLED_ROWS])
    _check(ranked, take(qrels.docs, np.flatnonzero(sampled[qrels.queries])), "document", name)


def _check(ours: pa.Array, judged: pa.Array, kind: str, name: StrPath) -> None:
    """Ids that differ only in case may well be two, so they count only if no id is shared."""
    unjudged = _without(ours, judged)
    if len(unjudged) < len(ours):
        if not len(judged := _numbers(judged)):
            return
        unjudged = _numbers(unjudged)
    lacking = _without(judged, ours)
    twins = places_in(loose_spelling(lacking), loose_spelling(unjudged))
    for row in np.flatnonzero(twins >= 0)[:1].tolist():
        raise InputError(
            f"has the {kind} '{unjudged[row]}' where the qrels have '{lacking[int(twins[row])]}'; "
            "ids are text, so spell them alike in both",
            name,
        )


def _without(ids: pa.Array, others: pa.Array) -> pa.Array:
    return take(ids, np.flatnonzero(places_in(others, ids) < 0))


def _numbers(ids: pa.Array) -> pa.Array:
    return take(ids, np.flatnonzero(matches(ids, r"^\d+(\.0+)?$")))
