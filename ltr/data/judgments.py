"""What protocols share in making requests and judgments from ratings, check-ins and visits."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltr.core.arrays import Hashes
from ltr.core.errors import InputError
from ltr.core.ordering import hash_ids
from ltr.core.tables.schema import REQUESTS
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in

RELEVANT_RATING = 3

_GRADES = ["rating", "website_rating"]
_PERIODS = np.repeat(["evening", "night", "morning", "afternoon", "evening"], [3, 4, 7, 5, 5])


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


def ask(dataset: Dataset, requests: pd.DataFrame, qrels: pd.DataFrame, *notes: str) -> Dataset:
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
        notes=(*dataset.notes, *notes),
    )


def newcomers(requests: pd.DataFrame, training: pd.DataFrame) -> NDArray[np.str_]:
    """For each request, whether its person is `known` from the training part, or `new`."""
    return np.where(is_in(requests["user_id"], training["user_id"]), "known", "new")


def checkins_for(dataset: Dataset, protocol: str) -> pd.DataFrame:
    """The check-ins that the protocol of this name needs."""
    if dataset.checkins is None and dataset.visits is not None:
        raise InputError(
            f"the protocol {protocol} needs check-ins, and {dataset.name} has only visit counts: "
            "repeats were merged, so the order of visits is lost; use --protocol new-venues"
        )
    if dataset.checkins is None:
        raise InputError(f"the protocol {protocol} needs check-ins, and {dataset.name} has none")
    return dataset.checkins


def visit_requests(tune: pd.DataFrame, test: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Requests and qrels: a test request for each person, under their id, and a training one."""
    pairs = pd.concat(
        [
            tune.assign(query_id="tune-" + tune["user_id"], split="train"),
            test.assign(query_id=test["user_id"], split="test"),
        ]
    ).sort_values(["query_id", "venue_id"], ignore_index=True)
    qrels = pairs[["query_id"]].assign(doc_id=pairs["venue_id"], relevance=1.0)
    return pairs[["query_id", "user_id", "split"]].drop_duplicates(), qrels
