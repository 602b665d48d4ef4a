"""What the published next-venue protocols share: one cut in time, and questions after it.

Check-ins after the cut go to `own_checkins`, where only their own person's requests see them.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from ltr.core.arrays import Ints
from ltr.core.errors import InputError
from ltr.core.ordering import hash_pairs
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in
from ltr.data.judgments import ask, checkins_for, hashes_of, time_of_day
from ltr.data.protocols.protocol import FixedSplit
from ltr.data.protocols.repeats import REPEAT_WITHIN, is_repeat
from ltr.data.protocols.settings import TRAINING_REQUESTS
from ltr.data.protocols.untimed import rows_or_none

TRAINING_SHARE = 0.8
CHECKIN = ["user_id", "venue_id", "time"]


class NextVenue(FixedSplit):
    """Guess the venue of a check-in. Any known venue may be the answer, the present one too."""

    measures = ("Acc@1", "Acc@5", "Acc@10", "RR")
    time_ordered = predicts_visits = predicts_next_venue = True
    bars_unknown_venues = keeps_row_order = True
    bars_present_venue = False

    def is_cut(self, data: Dataset) -> bool:
        return data.qrels is not None

    def _rows(self, data: Dataset) -> pd.DataFrame:
        """The check-ins in time order, numbered from 0."""
        return checkins_for(data, self.name)[CHECKIN].reset_index(drop=True)

    def _sample(self, rows: pd.DataFrame, priority: pd.Series, seed: int) -> Ints:
        """The rows to train on: those of the lowest priority numbers, with ties drawn by lot."""
        most = self.split.training_requests or TRAINING_REQUESTS
        if len(priority) > most:
            priority = priority[priority <= np.partition(priority, most)[most]]
        at = priority.index.to_numpy()
        draw = hash_pairs(hashes_of(rows["user_id"][at], seed), at.astype(np.uint64))
        return np.sort(at[np.lexsort((draw, priority))[:most]])

    def _questions(self, rows: pd.DataFrame, training: Ints, tested: pd.Series) -> pd.DataFrame:
        """The rows to ask for, each with the row of the person's check-in before it.

        `tested` has the id of each test question, by its row.
        """
        if not (len(training) and len(tested)):
            raise InputError(f"there are too few check-ins for the protocol {self.name}")
        width, at = len(str(len(training))), np.r_[training, tested.index]
        columns = {
            "query_id": [*(f"train-{n:0{width}}" for n in range(len(training))), *tested],
            "split": np.repeat(["train", "test"], [len(training), len(tested)]),
            "previous": rows.index.to_series().groupby(rows["user_id"]).shift(fill_value=-1)[at],
        }
        return pd.DataFrame(columns, at)

    def _ask(
        self,
        data: Dataset,
        rows: pd.DataFrame,
        cut: int,
        questions: pd.DataFrame,
        later: pd.DataFrame,
        *,
        tell_time: bool,
        note: str,
    ) -> Dataset:
        """The dataset of these `questions`, which shows the rows before the `cut` to everyone.

        `later` has the rows after the cut that their own person's requests may see.
        """
        asked, before = rows.loc[questions.index], rows.reindex(questions["previous"])
        requests = questions.drop(columns="previous").assign(
            user_id=asked["user_id"],
            venue_id=before["venue_id"].array,
            arrived=before["time"].array,
            time=(asked if tell_time else before)["time"].array,
        )
        qrels = requests[["query_id"]].assign(doc_id=asked["venue_id"], relevance=1.0)
        requests = requests.merge(data.venues[["venue_id", "city", "lat", "lon"]], how="left")
        requests["time_of_day"] = time_of_day(data.local_times(requests))
        tested = questions.index[questions["split"] == "test"]
        lately = rows[rows["time"] >= rows["time"][tested].min() - REPEAT_WITHIN]
        if repeats := is_repeat(lately)[tested].sum():
            note += (
                f" Repeated rows are kept, and {repeats:,} of the {len(tested):,} answers repeat "
                "the person's check-in at that venue within five minutes."
            )
        last_asked = tested.to_series().groupby(rows["user_id"]).max()
        own = later[later.index < later["user_id"].map(last_asked)]
        data = replace(
            data,
            checkins=rows[:cut][CHECKIN],
            own_checkins=own[CHECKIN].reset_index(drop=True),
            attendance=None,
        )
        in_order = (t.sort_values("query_id", ignore_index=True) for t in (requests, qrels))
        return _without_later_venues(ask(data, *in_order, note), rows["time"][cut])


def training_rows(rows: int) -> int:
    """How many of this many check-ins are for training."""
    return int(rows * TRAINING_SHARE)


def _without_later_venues(data: Dataset, cut: pd.Timestamp) -> Dataset:
    """Drop the venues that only an answer names, and the reviews from after the cut."""
    shown = [data.checkins, data.own_checkins, data.visits, data.ratings]
    named = pd.concat([table["venue_id"] for table in shown if table is not None])
    venues = data.venues[is_in(data.venues["venue_id"], named)].reset_index(drop=True)
    if (reviews := data.reviews) is not None:
        kept = is_in(reviews["venue_id"], venues["venue_id"])
        if reviews["time"].count():
            kept = kept & ~(reviews["time"] >= cut)
        reviews = rows_or_none(reviews[kept])
    return replace(data, venues=venues, reviews=reviews)
