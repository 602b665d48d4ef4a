"""A person in a city that is new to them, known only by their visits elsewhere."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ltr.core.errors import InputError
from ltr.core.ordering import hash_pairs
from ltr.data.cities import cities_of
from ltr.data.dataset import Dataset
from ltr.data.judgments import ask, hashes_of
from ltr.data.protocols.held_out_venues import HeldOutVenues, answers, visits_of
from ltr.data.protocols.untimed import PAIR

TRIP_VENUES = 3
"""Fewer venues in a city are a stop on the way."""
TEST_SHARE = 0.2
VALIDATION_SHARE = 0.15
TRAINING_SHARE = 0.25
"""Of the trips, those that the rankers learn from. The rest show what other visitors do."""


class OutOfTown(HeldOutVenues):
    """A trip is a person's venues in a city other than their home, where most of theirs are.

    A request gives the person and the city, and all of their visits there are hidden.
    """

    name = "out-of-town"
    task = "Rank the venues of a city that a person has not been to, from their visits elsewhere."
    keeps_to_city = True

    def is_cut(self, data: Dataset) -> bool:
        return data.qrels is not None

    def cut(self, data: Dataset, seed: int) -> Dataset:
        venues = data.venues.assign(city=cities_of(data.venues))
        visits = self._all_visits(data)
        visits["city"] = visits["venue_id"].map(venues.set_index("venue_id")["city"])
        trips = _trips(visits, seed)
        lots, test_end = trips.pop("lot"), TEST_SHARE + VALIDATION_SHARE * self.split.validation
        trips["split"] = np.select(
            [
                lots < TEST_SHARE * self.split.validation,
                lots < test_end,
                lots >= 1 - TRAINING_SHARE,
            ],
            ["unused", "test", "train"],
            "shown",
        )
        requests = trips[trips["split"].isin(["train", "test"])]
        if requests["split"].nunique() < 2:
            raise InputError(
                f"{data.name} has {len(trips):,} trips, too few for the protocol {self.name}; it "
                f"needs the venues' cities or coordinates, and people with {TRIP_VENUES} venues or "
                "more in a second city"
            )
        visits = visits.merge(trips, how="left")
        asked = visits[visits["split"].isin(["train", "test"])]
        qrels = asked[["query_id"]].assign(doc_id=asked["venue_id"], relevance=1.0)
        shown = visits[~visits["split"].isin(["unused", "test"])][[*PAIR, "count"]]
        note = (
            f"A trip is {TRIP_VENUES} or more of a person's venues in a city other than the one "
            f"with most of theirs. Of {len(trips):,} trips (seed {seed}), "
            f"{(trips['split'] == 'test').sum():,} are tested and the rankers learn from "
            f"{(trips['split'] == 'train').sum():,}. A system is told the person and the city, and "
            "sees none of their visits there."
        )
        note += " The dataset's own split is not used." * data.protocol.fixed_split
        qrels = qrels.sort_values(["query_id", "doc_id"], ignore_index=True)
        data = ask(data, requests.sort_values("query_id"), qrels, note)
        # A venue that only hidden visits name would be known to exist from the answers alone.
        venues = venues[venues["venue_id"].isin(shown["venue_id"])].reset_index(drop=True)
        if (reviews := data.reviews) is not None:
            reviews = reviews[reviews["venue_id"].isin(venues["venue_id"])]
        data = replace(data, venues=venues, visits=shown.reset_index(drop=True), reviews=reviews)
        return self._finished(data, seed)

    def _all_visits(self, data: Dataset) -> pd.DataFrame:
        """The visits, with those that another split has made its answers."""
        visits = visits_of(data, self.name)[[*PAIR, "count"]]
        if isinstance(data.protocol, HeldOutVenues) and data.qrels is not None:
            held = [answers(data, part)[PAIR].assign(count=1.0) for part in ("train", "test")]
            visits = pd.concat([visits, *held]).drop_duplicates(PAIR)
        return visits.astype({"count": float}).sort_values(PAIR, ignore_index=True)


def _trips(visits: pd.DataFrame, seed: int) -> pd.DataFrame:
    """`query_id, user_id, city`, and a `lot` from 0 to 1."""
    stays = visits.groupby(["user_id", "city"], as_index=False).agg(
        venues=("count", "size"), visits=("count", "sum")
    )
    stays = stays.sort_values(["venues", "visits"], ascending=False, kind="stable")
    is_trip = stays["user_id"].duplicated() & (stays["venues"] >= TRIP_VENUES)
    trips = stays[is_trip][["user_id", "city"]]
    lots = hash_pairs(hashes_of(trips["user_id"], seed), hashes_of(trips["city"], seed))
    ids = trips["user_id"] + "@" + trips["city"].str.replace(r"\s", "_", regex=True)
    return trips.assign(query_id=ids, lot=lots / 2.0**64)
