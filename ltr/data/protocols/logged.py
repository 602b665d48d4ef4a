"""The protocol of a log: learn from its earlier lists, and reorder its later ones."""

from dataclasses import replace
from itertools import pairwise
from typing import ClassVar

import numpy as np
import pandas as pd

from ltr.core.arrays import Bools, Floats
from ltr.core.errors import InputError
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in
from ltr.data.impressions import lacking_outcomes
from ltr.data.protocols.folds import Fold
from ltr.data.protocols.protocol import FixedSplit
from ltr.data.timeline import seconds
from ltr.trec.evaluation.evaluator import natural


class Logged(FixedSplit):
    """A request's candidates are the venues that were shown, and their grades the gains earned.

    The judgments also have each venue's `position`, so that learners and measures can allow for it.
    """

    name = "log"
    task = "Reorder the venues that were shown, so that those which get clicked and booked lead."
    measures = ("nDCG@5",)
    options: ClassVar = (
        *("validation", "test_share"),
        *("click_gain", "booking_gain", "correct_position"),
    )
    time_ordered = has_positions = True

    @classmethod
    def suits(cls, data: Dataset) -> bool:
        return data.impressions is not None

    @staticmethod
    def log_of(data: Dataset) -> pd.DataFrame:
        """A dataset's impressions, which must have outcomes."""
        if data.impressions is None:
            raise InputError(f"{data.name} has no impressions; docs/logs.md shows such a table")
        if "position" not in data.impressions:
            raise InputError(f"{data.name}: {lacking_outcomes([], data.declared['impressions'])}")
        return data.impressions

    def cut(self, data: Dataset, seed: int) -> Dataset:
        log = self.log_of(data)
        logged = data.requests[is_in(data.requests["query_id"], log["query_id"])]
        requests, notes = self.split_requests(logged, data.name, bool(log["booking"].any()))
        return replace(self.judged(data, requests), notes=(*data.notes, *notes))

    def split_requests(
        self, requests: pd.DataFrame, name: str, has_bookings: bool
    ) -> tuple[pd.DataFrame, list[str]]:
        """Those of a log's requests that are used, with their `split`, and the notes on it."""
        notes = []
        if (timeless := requests["time"].isna()).all():
            notes.append(
                "The log has no times, so its requests are taken in the order of their ids."
            )
        elif timeless.any():
            notes.append(f"Requests that have no time, and are left out: {timeless.sum():,}.")
            requests = requests[~timeless]
        tested = self._latest(requests, name)
        if self.split.validation:
            requests = requests[~tested]
            tested = self._latest(requests, name)
        requests = requests.assign(split=np.where(tested, "test", "train")).reset_index(drop=True)
        return requests, [self._described(requests, tested, has_bookings), *notes]

    def judged(self, data: Dataset, requests: pd.DataFrame) -> Dataset:
        """A log with only the requests that `split_requests` gave, and with their judgments."""
        log, split, tested = self.log_of(data), self.split, requests["split"] == "test"
        if len(requests) < len(data.requests):
            log = log[is_in(log["query_id"], requests["query_id"])].reset_index(drop=True)
        gain = np.where(log["booking"], split.booking_gain, log["click"] * split.click_gain)
        qrels = log[["query_id", "venue_id", "position"]].rename(columns={"venue_id": "doc_id"})
        qrels.insert(2, "relevance", gain)
        if not gain[is_in(log["query_id"], requests["query_id"][~tested])].any():
            raise InputError(
                f"the training part of {data.name} has no click or booking with a gain"
            )
        candidates = data.candidates
        if candidates is not None and len(candidates) > len(log):
            candidates = candidates[is_in(candidates["query_id"], requests["query_id"])]
        tables = {
            "requests": requests,
            "impressions": log,
            "qrels": qrels,
            "candidates": candidates,
        }
        return data.with_tables(tables)

    def _latest(self, requests: pd.DataFrame, name: str) -> Bools:
        """The latest `test_share` of the requests. Those of one moment stay together."""
        moments, share = moments_of(requests), self.split.test_share
        if not share:
            return np.zeros(len(requests), bool)
        start = np.sort(moments)[min(round((1 - share) * len(moments)), len(moments) - 1)]
        if start == moments.min() == moments.max():
            raise InputError(
                f"all requests of {name} have one time, so none can be tested on a later one; add "
                "more, or declare impressions.columns.time= to go by the order of their ids"
            )
        return np.asarray(moments > start if start == moments.min() else moments >= start)

    def _described(self, requests: pd.DataFrame, tested: Bools, has_bookings: bool) -> str:
        start, split = requests["time"][tested].min(), self.split
        since = "" if pd.isna(start) else f", from {start:%Y-%m-%d %H:%M}"
        test = f", and tested on the last {tested.sum():,}{since}" * bool(tested.any())
        booking = f", and a booking {split.booking_gain:g}" * has_bookings
        return (
            f"Trained on the first {np.sum(~tested):,} requests of the log{test}. A click gains "
            f"{split.click_gain:g}{booking}."
        )

    def is_cut(self, data: Dataset) -> bool:
        return False

    def folds(self, data: Dataset, count: int, seed: int) -> list[Fold]:
        if not self.split.test_share:
            raise InputError(
                "with --test-share 0 nothing is left to score; that is for `ltr train`"
            )
        return super().folds(data, count, seed)

    def describe_folds(self, data: Dataset, count: int) -> str:
        part = "the log's training part" if self.split.validation else "the log"
        return f"the last {self.split.test_share:.0%} of {part}"

    def inner_folds(
        self, requests: pd.DataFrame, among: Bools, count: int, seed: int
    ) -> list[Fold]:
        moments = moments_of(requests)
        starts = np.quantile(moments[among], np.arange(1, count + 1) / (count + 1), method="higher")
        edges = [*np.unique(starts[starts > moments[among].min()]), np.inf]
        if len(edges) < 2:
            raise InputError("the log spans too little time to be split again")
        return [
            Fold(among & (moments < start), among & (moments >= start) & (moments < stop))
            for start, stop in pairwise(edges)
        ]


def moments_of(requests: pd.DataFrame) -> Floats:
    """Each request's time in seconds or, if none has one, its place in the order of the ids."""
    if requests["time"].notna().any():
        return seconds(requests["time"])
    ids = requests["query_id"].tolist()
    return np.argsort(sorted(range(len(ids)), key=lambda row: natural(ids[row]))).astype(float)
