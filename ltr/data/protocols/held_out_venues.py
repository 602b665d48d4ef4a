"""What the protocols share that hold out some of each person's venues, for a system to find."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from ltr.core.arrays import Floats
from ltr.core.errors import InputError
from ltr.core.ordering import hash_pairs
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in
from ltr.data.judgments import hashes_of
from ltr.data.protocols.protocol import FixedSplit
from ltr.data.protocols.settings import TRAINING_REQUESTS
from ltr.data.protocols.untimed import PAIR, is_among_pairs, without_pairs

_TRAINING_PEOPLE = 10_000
"""Each brings several answers. With more, their graph would be much thinner than the test's."""


class HeldOutVenues(FixedSplit):
    """The cut dataset has `visits` without times, and no answer is one that its person knows."""

    measures: ClassVar[tuple[str, ...]] = ("nDCG@10", "P@5", "R@10")
    predicts_visits = bars_visited_venues = True

    def training_view(self, data: Dataset) -> Dataset:
        if data.visits is None or data.qrels is None or "split" not in data.requests:
            return data
        telling = is_among_pairs(data.visits, answers(data, "train"))
        if not telling.any():
            return data
        return replace(data, visits=data.visits[~telling].reset_index(drop=True))

    def _finished(self, data: Dataset, seed: int) -> Dataset:
        """With no more training requests than are wanted, and no review that tells an answer."""
        requests, qrels = data.requests, data.qrels
        assert qrels is not None
        if "reviews" not in self.split.known_before:
            held = pd.concat([answers(data, "train"), answers(data, "test")])
            data = replace(data, reviews=without_pairs(data.reviews, held))
        training = requests[requests["split"] == "train"]
        lots = pd.Series(hashes_of(training["user_id"], seed), training.index)
        usual = _TRAINING_PEOPLE if self.predicts_new_venues else TRAINING_REQUESTS
        spare = lots.sort_values(kind="stable").index[self.split.training_requests or usual :]
        requests = requests.drop(spare).reset_index(drop=True)
        qrels = qrels[is_in(qrels["query_id"], requests["query_id"])].reset_index(drop=True)
        return replace(data, requests=requests, qrels=qrels, checkins=None, attendance=None)


def answers(data: Dataset, part: str) -> pd.DataFrame:
    """The `query_id, user_id, venue_id` of the answers to the `train` or `test` requests."""
    assert data.qrels is not None
    asked = data.requests[data.requests["split"] == part][["query_id", "user_id"]]
    return asked.merge(data.qrels[["query_id", "doc_id"]]).rename(columns={"doc_id": "venue_id"})


def visits_of(data: Dataset, protocol: str) -> pd.DataFrame:
    """`user_id, venue_id, count`, and `first`, the time of the first visit, or else 0."""
    if data.checkins is not None:
        return counted(data.checkins)
    if data.visits is None:
        raise InputError(f"the protocol {protocol} needs check-ins or visits; {data.name} has none")
    return data.visits[[*PAIR, "count"]].assign(first=0)


def counted(checkins: pd.DataFrame) -> pd.DataFrame:
    """For each person and venue, the `count` of check-ins and the time of the `first`."""
    return checkins.groupby(PAIR, as_index=False).agg(count=("time", "size"), first=("time", "min"))


def places_in_history(visits: pd.DataFrame, seed: int) -> Floats:
    """The share of its person's venues that come before each row: by `first`, and then by lot."""
    # Ties in a ranking are settled by a hash of the same pair, which must not find the answers.
    salted = hashes_of("held out " + visits["venue_id"], seed)
    lots = hash_pairs(hashes_of(visits["user_id"], seed), salted)
    in_order = visits.assign(lot=lots).reset_index(drop=True).sort_values(["first", "lot"])
    people = in_order.groupby("user_id")["venue_id"]
    return np.asarray((people.cumcount() / people.transform("size")).sort_index())
