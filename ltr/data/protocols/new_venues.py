"""Rank the venues that a person has not visited, as Rahmani et al. do."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ltr.core.errors import InputError
from ltr.core.ordering import hash_pairs
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in
from ltr.data.judgments import ask, hashes_of, visit_requests
from ltr.data.protocols.protocol import FixedSplit

VISIT_SHARES = (0.7, 0.1)
"""Of each person's venues, those for features and those for the ranker. The rest are tested."""


class NewVenues(FixedSplit):
    """Each person's venues are split: most for the features, some to learn from, some to test."""

    name = "new-venues"
    task = "Rank the venues that a person has not visited, to find those that they go on to visit."
    measures = ("nDCG@10", "P@5", "R@10")
    predicts_visits = bars_visited_venues = True

    @classmethod
    def suits(cls, data: Dataset) -> bool:
        return data.visits is not None and data.ratings is None

    def cut(self, data: Dataset, seed: int) -> Dataset:
        split = self.split
        if not isinstance(data.protocol, NewVenues) or data.qrels is None:
            data = _hold_out_visits(data, seed)
        requests, qrels = data.requests, data.qrels
        assert qrels is not None
        training = requests["split"] == "train"
        draw = pd.Series(hashes_of(requests["user_id"], seed))
        if split.validation:
            requests = requests[training].assign(
                split=np.where(draw[training] % 5, "train", "test")
            )
            training = requests["split"] == "train"
        spare = draw[requests.index[training]].sort_values().index[split.training_requests :]
        requests = requests.drop(spare).reset_index(drop=True)
        qrels = qrels[is_in(qrels["query_id"], requests["query_id"])].reset_index(drop=True)
        return replace(data, requests=requests, qrels=qrels)


def _hold_out_visits(data: Dataset, seed: int) -> Dataset:
    """Split each person's venues: by their first visit if times are known, else by the seed."""
    if data.checkins is not None:
        visits = data.checkins.groupby(["user_id", "venue_id"], as_index=False).agg(
            count=("time", "size"), first=("time", "min")
        )
        how = "in the order of their first visits"
    elif data.visits is not None:
        visits, how = data.visits.assign(first=0), f"at random (seed {seed})"
    else:
        raise InputError(f"the protocol new-venues needs check-ins or visits; {data.name} has none")
    draw = hash_pairs(hashes_of(visits["user_id"], seed), hashes_of(visits["venue_id"], seed))
    people = visits.assign(draw=draw).sort_values(["first", "draw"]).groupby("user_id")["venue_id"]
    place = (people.cumcount() / people.transform("size")).sort_index()
    part = np.searchsorted(np.cumsum(VISIT_SHARES) - 1e-9, place)
    if not {1, 2} <= set(part):
        raise InputError(f"the people of {data.name} have too few venues to hold any out")
    train, tune, test = (visits[part == k][["user_id", "venue_id", "count"]] for k in range(3))
    if data.checkins is not None:  # a count must not tell of returns after the held-out visits
        ends = visits["first"][part > 0].groupby(visits["user_id"]).min()
        early = data.checkins[~(data.checkins["time"] > data.checkins["user_id"].map(ends))]
        counts = early.value_counts(["user_id", "venue_id"])
        train["count"] = counts.reindex(pd.MultiIndex.from_frame(train.iloc[:, :2])).to_numpy(float)
    if (reviews := data.reviews) is not None:  # a person's review tells that they have been
        held = pd.MultiIndex.from_frame(visits[part > 0][["user_id", "venue_id"]])
        telling = pd.MultiIndex.from_frame(reviews[["user_id", "venue_id"]]).isin(held)
        data = replace(data, reviews=reviews[~telling].reset_index(drop=True))
    note = (
        f"There are no judgments, so each person's venues are split {how}: 70% for the features, "
        "10% for the rankers to learn from, and 20% for the test."
    )
    return replace(
        ask(data, *visit_requests(tune, test), note),
        visits=train.reset_index(drop=True),
        checkins=None,
        ratings=None,
        attendance=None,
    )
