"""A sample of people's moves from one venue to another, tested in folds that follow time."""

import numpy as np
import pandas as pd

from ltr.core.errors import InputError
from ltr.core.ordering import hash_pairs
from ltr.data.dataset import Dataset
from ltr.data.judgments import ask, checkins_for, hashes_of, time_of_day
from ltr.data.protocols.given import judged_part
from ltr.data.protocols.protocol import Protocol
from ltr.data.timeline import MOVE_MINUTES, WARM_UP_SHARE


class NextMove(Protocol):
    """A request is a person at a check-in. Relevant is the other venue that they go to next."""

    name = "next-move"
    task = "Say which other venue a person checks into next, five minutes to three hours later."
    measures = ("nDCG@10", "P@10", "RR")
    time_ordered = predicts_visits = predicts_next_venue = bars_unknown_venues = True

    @classmethod
    def suits(cls, data: Dataset) -> bool:
        return data.checkins is not None

    @property
    def suffix(self) -> str:
        return ""  # it is the default for check-ins

    def cut(self, data: Dataset, seed: int) -> Dataset:
        if data.qrels is not None and not self.named:  # the moves were drawn, and saved
            return judged_part(data)
        keys = ["time", "user_id", "venue_id"]
        visits = checkins_for(data, self.name)[keys].drop_duplicates().sort_values(keys)
        later = visits.groupby("user_id")[["venue_id", "time"]].shift(-1)
        minutes = (later["time"] - visits["time"]) / pd.Timedelta(minutes=1)
        start = visits["time"].iloc[int(WARM_UP_SHARE * len(visits))]
        moved = minutes.between(*MOVE_MINUTES) & (later["venue_id"] != visits["venue_id"])
        moves = visits.assign(answer=later["venue_id"])[moved & (visits["time"] >= start)]
        if moves.empty:
            raise InputError(
                f"{data.name} has no judgments, and in its later check-ins nobody goes to another "
                "venue within five minutes to three hours; add qrels.txt, or check-ins with the "
                "hour"
            )
        instants = moves["time"].dt.as_unit("us").astype("int64").to_numpy().view(np.uint64)
        draw = hash_pairs(hashes_of(moves["user_id"], seed), instants)
        chosen = moves.iloc[np.sort(np.argsort(draw, kind="stable")[: self.max_requests])]
        requests = chosen.merge(data.venues[["venue_id", "city", "lat", "lon"]], how="left")
        width = len(str(len(requests)))
        requests["query_id"] = [f"{number:0{width}}" for number in range(1, len(requests) + 1)]
        requests["time_of_day"] = time_of_day(data.local_times(requests))
        qrels = pd.DataFrame(
            {"query_id": requests["query_id"], "doc_id": requests.pop("answer"), "relevance": 1.0}
        )
        note = (
            f"There are no judgments, so a request is a person at a check-in, and relevant is the "
            f"other venue that they check into next, five minutes to three hours later. These are "
            f"{len(requests):,} of the {len(moves):,} such moves since {start:%Y-%m-%d} "
            f"(seed {seed})."
        )
        return ask(data, requests, qrels, note)
