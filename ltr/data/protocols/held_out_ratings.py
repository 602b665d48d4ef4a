"""Judgments from people's own profiles: half of each person's rated examples are held out."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ltr.core.errors import InputError
from ltr.core.ordering import hash_pairs
from ltr.data.dataset import Dataset
from ltr.data.judgments import RELEVANT_RATING, ask, hashes_of, is_relevant, rated_rows
from ltr.data.protocols.protocol import Protocol
from ltr.data.protocols.untimed import (
    follows,
    made_from,
    rows_or_none,
    without_columns,
    without_pairs,
)


class HeldOutRatings(Protocol):
    """One request a person: to rank a held-out half of the examples that they rated.

    The half depends on the seed and the ids alone, so no feature can depend on a held-out rating.
    """

    name = "held-out-ratings"
    task = "Rank half of the examples that a person has rated, knowing the other half."

    @classmethod
    def suits(cls, data: Dataset) -> bool:
        ratings = data.ratings
        return ratings is not None and bool(rated_rows(ratings)["user_id"].duplicated().any())

    def cut(self, data: Dataset, seed: int) -> Dataset:
        if not self.suits(data):
            raise InputError(f"the protocol {self.name} needs people with two ratings or more")
        ratings = data.ratings
        assert ratings is not None
        rated = rated_rows(ratings)
        draw = hash_pairs(hashes_of(rated["user_id"], seed), hashes_of(rated["venue_id"], seed))
        people = rated.iloc[np.argsort(draw, kind="stable")].groupby("user_id")["venue_id"]
        held = rated[(people.cumcount() < people.transform("size") // 2).reindex(rated.index)]
        qrels = pd.DataFrame(
            {
                "query_id": held["user_id"],
                "doc_id": held["venue_id"],
                "relevance": is_relevant(held).astype(float),
            }
        ).reset_index(drop=True)
        # The examples were rated for no trip in particular, so only who the person is carries over.
        person = data.requests.filter(["user_id", "age", "gender"]).drop_duplicates("user_id")
        requests = held[["user_id"]].drop_duplicates().merge(person, how="left")
        note = (
            f"There are no judgments, so half of each person's rated examples ({len(held):,} in "
            f"all, seed {seed}) are held out of the profiles and ranked. An example is relevant if "
            f"every rating given to it is {RELEVANT_RATING} or more."
        )
        data = self._without_traces(data, rated, held)
        return replace(
            ask(data, requests.assign(query_id=requests["user_id"]), qrels, note),
            ratings=ratings.drop(held.index).reset_index(drop=True),
            candidates=qrels[["query_id", "doc_id"]],
        )

    def _without_traces(self, data: Dataset, rated: pd.DataFrame, held: pd.DataFrame) -> Dataset:
        """The dataset without what other tables say of the held-out ratings."""
        known, notes = self.split.known_before, []
        tables = {
            name: without_pairs(getattr(data, name), held)
            for name in ("checkins", "visits", "reviews")
            if name not in known
        }
        names = held[["user_id", "venue_id"]].merge(data.venues[["venue_id", "name"]])
        named = pd.MultiIndex.from_arrays([names["user_id"], names["name"].str.casefold()])
        for name in ("likes", "dislikes"):
            if (likes := getattr(data, name)) is not None and name not in known:
                titles = pd.MultiIndex.from_arrays(
                    [likes["user_id"], likes["title"].str.casefold()]
                )
                tables[name] = rows_or_none(likes[~titles.isin(named)])
        liked = is_relevant(rated)
        by_venue = rated.assign(liked=liked, disliked=~liked).groupby("venue_id")
        summaries = by_venue[["rating", "website_rating", "liked", "disliked"]].agg(["mean", "sum"])
        if "venues" not in known and (made := made_from(data.venues, summaries)):
            tables["venues"] = without_columns(data.venues, made)
            notes.append(
                f"Hidden from the systems, as they seem to be made from the ratings, the held-out "
                f"ones too: the venues' {', '.join(made)}. If not, use --known-before venues."
            )
        counts = data.attendance
        if counts is not None and follows(counts.groupby("venue_id")["count"].sum(), summaries):
            tables["attendance"] = None
            notes.append("Attendance is hidden from the systems, as it seems to count the ratings.")
        return replace(data.with_tables(tables), notes=(*data.notes, *notes))
