"""What the published next-venue protocols share: one cut in time, and questions after it.

Check-ins after the cut go to `own_checkins`, where only their own person's requests see them.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from ltr.core.arrays import Bools, Ints
from ltr.core.errors import InputError
from ltr.core.ordering import hash_pairs
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in
from ltr.data.judgments import ask, checkins_for, hashes_of, time_of_day
from ltr.data.protocols.protocol import FixedSplit

TRAINING_SHARE = 0.8


class NextVenue(FixedSplit):
    """Guess the venue of a check-in. Any venue may be the answer, the present one included."""

    measures = ("Acc@1", "Acc@5", "Acc@10", "RR")
    time_ordered = predicts_visits = predicts_next_venue = True
    lists_only_known_venues = keeps_row_order = True
    bars_present_venue = False

    def is_cut(self, data: Dataset) -> bool:
        return data.qrels is not None

    def _rows(self, data: Dataset) -> pd.DataFrame:
        """The check-ins in time order, numbered from 0."""
        return checkins_for(data, self.name)[["user_id", "venue_id", "time"]].reset_index(drop=True)

    def _sample(self, rows: pd.DataFrame, priority: pd.Series, seed: int) -> Ints:
        """The rows to train on: those of the lowest priority numbers, with ties drawn by lot."""
        at = priority.index.to_numpy()
        draw = hash_pairs(hashes_of(rows["user_id"][at], seed), at.astype(np.uint64))
        return np.sort(at[np.lexsort((draw, priority))[: self.split.training_requests]])

    def _ask(
        self,
        data: Dataset,
        rows: pd.DataFrame,
        cut: int,
        training: Ints,
        tested: pd.Series,
        tell_time: bool,
        note: str,
    ) -> Dataset:
        """Ask for the venue of some rows. `tested` has the id of each test question, by its row."""
        if not (len(training) and len(tested)):
            raise InputError(f"{data.name} has too few check-ins for the protocol {self.name}")
        width = len(str(len(training)))
        ids = [*(f"train-{number:0{width}}" for number in range(len(training))), *tested]
        at = np.r_[training, tested.index]
        before = rows.groupby("user_id")[["venue_id", "time"]].shift().iloc[at]
        requests = rows.iloc[at][["user_id"]].assign(
            query_id=ids,
            venue_id=before["venue_id"],
            arrived=before["time"],
            time=rows["time"].iloc[at] if tell_time else before["time"],
            split=np.where(np.arange(len(at)) < len(training), "train", "test"),
        )
        qrels = requests[["query_id"]].assign(doc_id=rows["venue_id"].iloc[at], relevance=1.0)
        requests = requests.merge(data.venues[["venue_id", "city", "lat", "lon"]], how="left")
        requests["time_of_day"] = time_of_day(data.local_times(requests))
        last_asked = tested.index.to_series().groupby(rows["user_id"]).max()
        later = rows[cut:][["user_id", "venue_id", "time"]]
        own = later[later.index < later["user_id"].map(last_asked)].reset_index(drop=True)
        checkins = rows[:cut][["user_id", "venue_id", "time"]]
        # A venue that only an answer names must leave no trace.
        seen: Bools = is_in(data.venues["venue_id"], pd.concat([checkins, own])["venue_id"])
        if (reviews := data.reviews) is not None:
            early = (
                ~(reviews["time"] >= rows["time"].iloc[cut]) if reviews["time"].count() else True
            )
            kept = is_in(reviews["venue_id"], data.venues["venue_id"][seen]) & early
            data = replace(data, reviews=reviews[kept].reset_index(drop=True))
        note += " A system sees the training part and the person's own earlier check-ins."
        asked = ask(
            data,
            requests.sort_values("query_id"),
            qrels.sort_values("query_id", ignore_index=True),
            note,
        )
        return replace(
            asked,
            venues=data.venues[seen].reset_index(drop=True),
            checkins=checkins,
            own_checkins=own,
            ratings=None,
            attendance=None,
            visits=None,
        )


def training_rows(rows: int) -> int:
    """How many of this many check-ins are for training."""
    return int(rows * TRAINING_SHARE)
