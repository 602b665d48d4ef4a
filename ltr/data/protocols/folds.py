"""Split requests into folds, so that nobody is scored by a model of their own judgments."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ltr.core.arrays import Bools
from ltr.core.errors import InputError
from ltr.core.ordering import hash_ids
from ltr.data.timeline import MOVE_SECONDS, seconds


@dataclass(frozen=True, eq=False)
class Fold:
    """Which requests are learned from and which are scored, as masks over the requests."""

    train: Bools
    test: Bools


def tested_in(folds: Sequence[Fold]) -> Bools:
    """The requests that some fold tests."""
    return np.asarray(np.logical_or.reduce([fold.test for fold in folds]))


def given_folds(requests: pd.DataFrame, spare: bool) -> list[Fold]:
    """By the requests' `fold` column. LETOR would `spare` the part before the test part."""
    spread = requests.groupby("user_id")["fold"].nunique()
    if spread.max() > 1:
        raise InputError(
            f"the person '{spread.idxmax()}' has requests in two folds, so their judgments "
            "would leak; give each person one fold, or drop the requests' fold column"
        )
    part, labels = pd.factorize(requests["fold"], sort=True)
    count = len(labels)
    back = int(spare and count > 2)
    return [Fold(~np.isin(part, (k, (k - back) % count)), part == k) for k in range(count)]


def folds_by_person(requests: pd.DataFrame, active: Bools, count: int, seed: int) -> list[Fold]:
    """Folds of the `active` requests, in which all of a person's requests stay together."""
    person, ids = pd.factorize(requests["user_id"])
    judged = np.bincount(person, active) > 0
    if judged.sum() < 2:
        raise InputError("cross-validation needs the judgments of two people or more")
    count = min(count, int(judged.sum()))
    part = np.empty(len(ids), int)
    part[np.lexsort((hash_ids(ids, seed), ~judged))] = np.arange(len(ids)) % count
    return [Fold(active & (part[person] != k), active & (part[person] == k)) for k in range(count)]


def folds_in_time(requests: pd.DataFrame, active: Bools, count: int) -> list[Fold]:
    """Train on the past and test on the next stretch. The first is never tested."""
    moments = seconds(requests["time"])
    quantiles = np.arange(1, count + 1) / (count + 1)
    starts = np.unique(np.quantile(moments[active], quantiles, method="higher"))
    # A request's answer comes up to three hours after it, and must lie in the past too.
    folds = [
        Fold(
            active & (moments < start - MOVE_SECONDS),
            active & (moments >= start) & (moments < stop),
        )
        for start, stop in zip(starts, [*starts[1:], np.inf], strict=True)
    ]
    if usable := [fold for fold in folds if fold.train.any()]:
        return usable
    raise InputError("the check-ins span too little time to train on the past of a request")
