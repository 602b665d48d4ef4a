"""Judgments for a dataset that has none: from held-out ratings, or from later check-ins."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ltr.core.arrays import Hashes
from ltr.core.errors import InputError
from ltr.core.ordering import hash_ids, hash_pairs
from ltr.core.tables.schema import REQUESTS
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in

RELEVANT_RATING = 3
MOVE_MINUTES = (5, 180)
"""A quicker second check-in is no real move, and a later one is another outing."""
WARM_UP_SHARE = 0.25
"""The earliest check-ins give no requests, so that even the first request has a history."""

_GRADES = ["rating", "website_rating"]
_PERIODS = np.repeat(["evening", "night", "morning", "afternoon", "evening"], [3, 4, 7, 5, 5])


def with_judgments(dataset: Dataset, seed: int = 0, max_requests: int = 4000) -> Dataset:
    """The dataset itself if it has judgments, and else one whose requests and qrels are derived."""
    if dataset.qrels is not None:
        return dataset
    if dataset.ratings is not None and rated_rows(dataset.ratings)["user_id"].duplicated().any():
        return hold_out_ratings(dataset, seed)
    if dataset.checkins is not None:
        return next_checkins(dataset, seed, max_requests)
    raise InputError(
        f"{dataset.name} has no judgments and nothing to derive them from; add qrels.txt, or "
        "ratings with two or more for a person, or check-ins"
    )


def hold_out_ratings(dataset: Dataset, seed: int = 0) -> Dataset:
    """One request a person: to rank a held-out half of the examples that they rated.

    The half depends on the seed and the ids alone, so no feature can depend on a held-out rating.
    """
    ratings = dataset.ratings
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
    person = dataset.requests.filter(["user_id", "age", "gender"]).drop_duplicates("user_id")
    requests = held[["user_id"]].drop_duplicates().merge(person, how="left")
    note = (
        f"There are no judgments, so half of each person's rated examples ({len(held):,} in all, "
        f"seed {seed}) are held out of the profiles and ranked. An example is relevant if every "
        f"rating given to it is {RELEVANT_RATING} or more."
    )
    return replace(
        ask(dataset, requests.assign(query_id=requests["user_id"]), qrels, note),
        ratings=ratings.drop(held.index).reset_index(drop=True),
        candidates=qrels[["query_id", "doc_id"]],
    )


def next_checkins(dataset: Dataset, seed: int = 0, max_requests: int = 4000) -> Dataset:
    """A request is a person at a check-in. Relevant is the other venue that they go to next."""
    if max_requests < 1:
        raise InputError(f"max_requests must be 1 or more, not {max_requests}")
    assert dataset.checkins is not None
    keys = ["time", "user_id", "venue_id"]
    visits = dataset.checkins[keys].drop_duplicates().sort_values(keys)
    later = visits.groupby("user_id")[["venue_id", "time"]].shift(-1)
    minutes = (later["time"] - visits["time"]) / pd.Timedelta(minutes=1)
    start = visits["time"].iloc[int(WARM_UP_SHARE * len(visits))]
    moved = minutes.between(*MOVE_MINUTES) & (later["venue_id"] != visits["venue_id"])
    moves = visits.assign(answer=later["venue_id"])[moved & (visits["time"] >= start)]
    if moves.empty:
        raise InputError(
            f"{dataset.name} has no judgments, and in its later check-ins nobody goes to another "
            "venue within five minutes to three hours; add qrels.txt, or check-ins with the hour"
        )
    instants = moves["time"].dt.as_unit("us").astype("int64").to_numpy().view(np.uint64)
    draw = hash_pairs(hashes_of(moves["user_id"], seed), instants)
    chosen = moves.iloc[np.sort(np.argsort(draw, kind="stable")[:max_requests])]
    requests = chosen.merge(dataset.venues[["venue_id", "city", "lat", "lon"]], how="left")
    width = len(str(len(requests)))
    requests["query_id"] = [f"{number:0{width}}" for number in range(1, len(requests) + 1)]
    requests["time_of_day"] = time_of_day(dataset.local_times(requests))
    qrels = pd.DataFrame(
        {"query_id": requests["query_id"], "doc_id": requests.pop("answer"), "relevance": 1.0}
    )
    note = (
        f"There are no judgments, so a request is a person at a check-in, and relevant is the "
        f"other venue that they check into next, five minutes to three hours later. These are "
        f"{len(requests):,} of the {len(moves):,} such moves since {start:%Y-%m-%d} (seed {seed})."
    )
    return replace(ask(dataset, requests, qrels, note), time_ordered=True)


def time_of_day(times: pd.Series) -> pd.Series:
    """The periods of Deveaud et al. (2015), by the hour: 7-13, 14-18, 19-2, and else night."""
    return times.dt.hour.map(dict(enumerate(_PERIODS.tolist())))


def rated_rows(ratings: pd.DataFrame) -> pd.DataFrame:
    """The rows in which either rating is given."""
    return ratings.dropna(subset=_GRADES, how="all")


def is_relevant(ratings: pd.DataFrame) -> pd.Series:
    """Whether every rating that a row gives is high."""
    return ratings[_GRADES].min(axis=1) >= RELEVANT_RATING


def hashes_of(ids: pd.Series, seed: int) -> Hashes:
    """A seeded hash of each id of a column in which they repeat."""
    codes, distinct = pd.factorize(ids)
    return np.asarray(hash_ids(distinct, seed)[codes])


def ask(dataset: Dataset, requests: pd.DataFrame, qrels: pd.DataFrame, note: str) -> Dataset:
    """The dataset with new requests. Whatever belonged to its old ones goes."""
    blank = dataset.requests[[column.name for column in REQUESTS.columns]].iloc[:0]
    requests = requests.reset_index(drop=True)
    return replace(
        dataset,
        requests=blank.reindex(requests.index).assign(**requests),
        qrels=qrels,
        candidates=None,
        features=None,
        official_runs={},
        notes=(*dataset.notes, note),
    )


def judged_part(data: Dataset) -> Dataset:
    """Only the requests that have judgments, and the judgments that have requests."""
    assert data.qrels is not None
    asked, judged = data.requests["query_id"], pd.Series(data.qrels["query_id"].unique())
    shared = asked[is_in(asked, judged)]
    if shared.empty:
        raise InputError(
            f"the judgments (queries {', '.join(judged[:3])}, …) and the requests "
            f"({', '.join(asked[:3]) or 'none'}, …) have no query id in common"
        )
    counts = {
        "requests without judgments": len(asked),
        "judged queries without a request": len(judged),
    }
    notes = [
        f"Left out: {n - len(shared):,} {what}." for what, n in counts.items() if n > len(shared)
    ]
    if not notes:
        return data
    tables = {name: getattr(data, name) for name in ("requests", "qrels", "candidates", "features")}
    kept = {
        name: table[is_in(table["query_id"], shared)].reset_index(drop=True)
        for name, table in tables.items()
        if table is not None
    }
    return replace(data, notes=(*data.notes, *notes), **kept)
