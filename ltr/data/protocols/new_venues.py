"""Rank the venues that a person has not visited, as Rahmani et al. do."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ltr.core.errors import InputError
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in
from ltr.data.judgments import ask, hashes_of, visit_requests
from ltr.data.protocols.held_out_venues import HeldOutVenues, places_in_history, visits_of
from ltr.data.protocols.untimed import PAIR

VISIT_SHARES = (0.7, 0.1)
"""Of each person's venues, those for features and those for the ranker. The rest are tested."""
_VALIDATED_ONE_IN = 5


class NewVenues(HeldOutVenues):
    """Each person's venues are split: most for the features, some to learn from, some to test."""

    name = "new-venues"
    task = "Rank the venues that a person has not visited, to find those that they go on to visit."
    predicts_new_venues = True

    @classmethod
    def suits(cls, data: Dataset) -> bool:
        return data.visits is not None and data.ratings is None

    def known_before(self, data: Dataset) -> tuple[str, ...]:
        # Friendships are part of the published splits, and their authors' baselines use them.
        return (*super().known_before(data), *["friends"] * _is_split(data))

    def cut(self, data: Dataset, seed: int) -> Dataset:
        if not _is_split(data):
            data = self._hold_out(data, seed)
        return self._finished(on_validation(data, seed) if self.split.validation else data, seed)

    def _hold_out(self, data: Dataset, seed: int) -> Dataset:
        """Split each person's venues: by their first visit if times are known, else by the seed."""
        visits, checkins = visits_of(data, self.name), data.checkins
        part = np.searchsorted(np.cumsum(VISIT_SHARES) - 1e-9, places_in_history(visits, seed))
        if not {1, 2} <= set(part):
            raise InputError(f"the people of {data.name} have too few venues to hold any out")
        train, tune, test = (visits[part == k][[*PAIR, "count"]] for k in range(3))
        how = f"at random (seed {seed})"
        if checkins is not None:  # a count must not tell of returns after the held-out visits
            ends = visits["first"][part > 0].groupby(visits["user_id"]).min()
            counts = checkins[~(checkins["time"] > checkins["user_id"].map(ends))].value_counts(
                PAIR
            )
            train["count"] = counts.reindex(pd.MultiIndex.from_frame(train[PAIR])).to_numpy(float)
            how = "in the order of their first visits"
        note = (
            f"There are no judgments, so each person's venues are split {how}: 70% for the "
            "features, 10% for the rankers to learn from, and 20% for the test."
        )
        asked = ask(data, *visit_requests(tune, test), note)
        return replace(asked, visits=train.reset_index(drop=True))


def on_validation(data: Dataset, seed: int) -> Dataset:
    """Without the test requests, and with a fifth of the training ones tested in their place."""
    assert data.qrels is not None
    training = data.requests[data.requests["split"] == "train"].reset_index(drop=True)
    is_trained = hashes_of(training["user_id"], seed) % _VALIDATED_ONE_IN
    return replace(
        data,
        requests=training.assign(split=np.where(is_trained, "train", "test")),
        qrels=data.qrels[is_in(data.qrels["query_id"], training["query_id"])],
    )


def _is_split(data: Dataset) -> bool:
    """Whether the dataset brings its own requests of this protocol."""
    return isinstance(data.protocol, NewVenues) and data.qrels is not None
