"""What every protocol decides: the split, what a system may see and offer, and the measures.

To add one, subclass `Protocol` (for cross-validation) or `FixedSplit` (for one training and one
test part), write `cut`, set the class attributes that differ, and list it in `registry.py`
and, by name, in `settings.py`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from ltr.core.arrays import Bools
from ltr.data.protocols.folds import Fold, folds_by_person, folds_in_time
from ltr.data.protocols.settings import SplitSettings
from ltr.data.timeline import seconds

if TYPE_CHECKING:
    from ltr.data.dataset import Dataset

REQUEST_TIMES = ("arrived", "known_until", "hidden_from", "hidden_until")
BOOKKEEPING = ("split", "barred", *REQUEST_TIMES)
"""Columns that protocols add to the requests, to say what each may see and offer.

`arrived` is the time of the check-in at the present venue. Nobody's check-ins count from
`known_until` on, but for the person's own; of those, the ones from `hidden_from` to `hidden_until`
are hidden. `barred` lists venues, between `|`, that may not be offered.
"""


@dataclass(frozen=True)
class Protocol(ABC):
    """One way to get training and test requests, with their judgments, from a dataset.

    A dataset carries the protocol that it is for, as `dataset.protocol`. Components read the
    attributes below, and never test the name.
    """

    split: SplitSettings = field(default_factory=SplitSettings)
    max_requests: int = 4000
    """The size of the sample, where requests are sampled."""
    named: bool = False
    """The user asked for this protocol by name, so it replaces the dataset's own requests."""
    least_visitors: int = 0
    """A venue with fewer visitors may not be offered. Only a `training_view` sets this."""

    name: ClassVar[str]
    task: ClassVar[str]
    """One sentence that says what a system is asked."""
    measures: ClassVar[tuple[str, ...]] = ("P@5", "nDCG@5", "RR")
    """What papers on this task report. The first is the one that tests and searches use."""
    options: ClassVar[tuple[str, ...]] = ()
    """The `split` settings that only some protocols have, and this one does."""

    fixed_split: ClassVar[bool] = False
    """There is one training part and one test part, and no cross-validation."""
    time_ordered: ClassVar[bool] = False
    """The requests are moments in a history, so whatever is learned must come from before them."""
    predicts_visits: ClassVar[bool] = False
    """The answers are where people went, and not what they thought of a suggestion."""
    predicts_next_venue: ClassVar[bool] = False
    """Each request is a person at a venue, and its answer is their next check-in."""
    predicts_new_venues: ClassVar[bool] = False
    """The answers are venues that the person has yet to visit, wherever they are."""
    has_positions: ClassVar[bool] = False
    """The judgments are made from a log's clicks, and say where each venue was shown."""
    bars_present_venue: ClassVar[bool] = True
    """The venue where the person is may not be offered."""
    bars_visited_venues: ClassVar[bool] = False
    """No venue that the person has been to may be offered."""
    bars_unknown_venues: ClassVar[bool] = False
    """A venue may be offered only once a check-in that the request may see has named it."""
    keeps_to_city: ClassVar[bool] = False
    """Only venues of the request's city may be offered."""
    keeps_row_order: ClassVar[bool] = False
    """The order of a file's rows says which of a person's check-ins at one time came first."""

    @classmethod
    def suits(cls, data: "Dataset") -> bool:
        """Whether `--protocol auto` may take this protocol for the dataset."""
        return False

    @abstractmethod
    def cut(self, data: "Dataset", seed: int) -> "Dataset":
        """The dataset with this protocol's requests and judgments, and only what may be seen."""

    def keeps_repeats(self, data: "Dataset") -> bool:
        """Whether `cut` gets every row of a visit that is in the check-ins more than once."""
        return self.split.keep_repeats or not self.predicts_visits

    def known_before(self, data: "Dataset") -> tuple[str, ...]:
        """Where visits are predicted, the tables without times that a system may see."""
        return self.split.known_before

    def is_cut(self, data: "Dataset") -> bool:
        """Whether a dataset of this protocol has lost rows that another split would need."""
        return False

    def usual_measures(self, data: "Dataset") -> tuple[str, ...]:
        """The measures to report when the user names none."""
        return self.measures

    @property
    def suffix(self) -> str:
        """What follows the dataset's name in the name of the results' folder."""
        return f"-{self.name}" * self.named + self.variant + "-validation" * self.split.validation

    @property
    def variant(self) -> str:
        """The part of the `suffix` for settings that change the questions."""
        return ""

    def folds(self, data: "Dataset", count: int, seed: int) -> list[Fold]:
        """The training and test requests of each round of an experiment on the cut dataset."""
        return self.inner_folds(data.requests, np.ones(len(data.requests), bool), count, seed)

    def inner_folds(
        self, requests: pd.DataFrame, among: Bools, count: int, seed: int
    ) -> list[Fold]:
        """Folds of some of the requests, as for tuning within a training part."""
        if self.time_ordered:
            return folds_in_time(requests, among, count)
        return folds_by_person(requests, among, count, seed)

    def describe_folds(self, data: "Dataset", count: int) -> str:
        """`folds` in words, for a title: "5 folds by person"."""
        how = "forward in time" if self.time_ordered else "by person"
        return f"{len(self.folds(data, count, 0))} folds {how}"

    def learns_from(self, data: "Dataset") -> Bools:
        """The requests of the cut dataset whose judgments a saved model learns from."""
        return np.ones(len(data.requests), bool)

    def training_view(self, data: "Dataset") -> "Dataset":
        """The cut dataset as its training requests see it.

        That is the dataset itself, unless its tables show the test requests what answers those.
        """
        return data

    def learns_until(self, data: "Dataset") -> float:
        """The moment, in seconds, from which a saved model's components may see nothing."""
        return np.inf

    def ranks_own_requests(self, given: "Dataset") -> bool:
        """Whether `ltr rank` answers the requests of the dataset as loaded, and not `to_rank`."""
        return len(given.requests) > 0 and not (self.named or given.protocol.fixed_split)

    def to_rank(self, data: "Dataset") -> "Dataset":
        """The cut dataset, with only the requests that `ltr rank` answers."""
        return data


class FixedSplit(Protocol):
    """A protocol with one split: `cut` gives the requests a `split` column, `train` or `test`."""

    fixed_split = True
    options: ClassVar[tuple[str, ...]] = ("validation",)

    def tested(self, data: "Dataset") -> Bools:
        """The test requests of the cut dataset."""
        return np.asarray(data.requests["split"] == "test")

    def folds(self, data: "Dataset", count: int, seed: int) -> list[Fold]:
        return [Fold(self.learns_from(data), self.tested(data))]

    def describe_folds(self, data: "Dataset", count: int) -> str:
        return f"the {'validation' if self.split.validation else 'test'} part of {self.name}"

    def learns_from(self, data: "Dataset") -> Bools:
        return ~self.tested(data)

    def learns_until(self, data: "Dataset") -> float:
        return float(seconds(data.requests["time"])[self.tested(data)].min(initial=np.inf))

    def to_rank(self, data: "Dataset") -> "Dataset":
        return replace(data, requests=data.requests[self.tested(data)].reset_index(drop=True))
