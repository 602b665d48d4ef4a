"""Results on only the discoveries, or the real moves, of check-ins (venue-centric Table 7)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ltr.components.world import Audience
from ltr.core.arrays import Bools, Ints
from ltr.data.ids import is_in
from ltr.experiments.study import Study
from ltr.features.own_fitting import shuffled
from ltr.history.histories import Histories
from ltr.rankers.labelled import LabelledFeatures

DISCOVERY = "Discovery"
"""The view of the first visits."""


@dataclass(frozen=True, eq=False)
class View:
    """The judgments that count, and which pairs of request and venue rows may be ranked."""

    name: str
    about: str
    qrels: pd.DataFrame
    allowed: Callable[[Ints, Ints], Bools] | None = None


def views(study: Study, tested: LabelledFeatures) -> list[View]:
    """The views that the protocol allows, and into which some tested request falls."""
    if tested.curve.is_known:
        random = study.dataset.requests["query_id"][shuffled(study.dataset)]
        qrels = tested.qrels[is_in(tested.qrels["query_id"], random)]
        about = "the order shown was random, so even raw clicks favour no system but that order"
        return [View("Shuffled lists", about, qrels)] * bool(len(qrels))
    if not tested.protocol.predicts_next_venue:
        return []
    data, table = study.dataset, tested.table
    # What is new to a person does not depend on how much of their history the features may see.
    histories = Histories(Audience(study.world, data), whole=True)
    asked = table.query_ids.get_indexer(tested.qrels["query_id"])
    answers = table.doc_ids.get_indexer(tested.qrels["doc_id"])

    def unvisited(requests: Ints, venues: Ints) -> Bools:
        return np.asarray((histories.counts[requests, venues] == 0) | (venues < 0))

    def elsewhere(requests: Ints, venues: Ints) -> Bools:
        return np.asarray(histories.present[requests] != venues)

    about = "the answer is new to the person, and visited venues are removed"
    found = [View(DISCOVERY, about, tested.qrels[unvisited(asked, answers)], unvisited)]
    if not data.protocol.bars_present_venue:
        about = "the answer is not where the person is already, and that venue is removed"
        found.insert(
            0, View("Real moves", about, tested.qrels[elsewhere(asked, answers)], elsewhere)
        )
    return [view for view in found if len(view.qrels)]
