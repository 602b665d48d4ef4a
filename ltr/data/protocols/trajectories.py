"""The split of GETNext, STHGCN and LLM4POI: the last check-in of each trajectory of the test part.

The papers share the split, but not what a system is shown or asked. `split.sees` and
`split.questions` choose each paper's rules.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from ltr.core.ordering import hash_pairs
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in
from ltr.data.judgments import hashes_of
from ltr.data.layouts.next_venue import published_checkins, read_trajectories
from ltr.data.protocols.next_venue import TRAINING_SHARE, NextVenue, training_rows
from ltr.data.protocols.repeats import is_repeat

TEST_FROM = TRAINING_SHARE + 0.1
"""The papers validate on the tenth of the check-ins that follows the training part."""
TRAJECTORY_GAP = pd.Timedelta(hours=24)
TRAJECTORY_LENGTH = 3

_JUST_AFTER = pd.Timedelta(seconds=1)
_ASKED = {
    "sthgcn": "the last check-in of each trajectory in {}, if its person and venue are in training",
    "getnext": "the last check-in of each trajectory in {} that still has three, once those of "
    "people and venues outside training are dropped",
    "llm4poi": "the last check-in of each trajectory in {}, once those of people and venues "
    "outside training are dropped",
}
_SEEN = {
    "all": "A system sees the training part and the person's own earlier trajectories.",
    "training": "A system sees the training part and the present trajectory.",
    "trajectory": "A system sees the training part, and describes the person by the present "
    "trajectory alone.",
}


class Trajectories(NextVenue):
    """A trajectory is three or more of a person's check-ins, with no gap of over 24 hours."""

    name = "trajectories"
    task = "Say where the last check-in of a trajectory is."
    options = (*NextVenue.options, "tell_time", "test_file", "sees", "questions")

    @property
    def variant(self) -> str:
        split = self.split
        asked = f"-{split.questions}" * (split.questions != "sthgcn")
        return (
            asked + f"-sees-{split.sees}" * (split.sees != "all") + "-with-time" * split.tell_time
        )

    def keeps_repeats(self, data: Dataset) -> bool:
        # The publishers counted repeats in a trajectory's length. `cut` drops them after that.
        return bool(self.split.test_file) or super().keeps_repeats(data)

    def cut(self, data: Dataset, seed: int) -> Dataset:
        split = self.split
        rows, cut, start, source = self._parts(data)
        note = (
            f"A trajectory ends at a gap of over 24 hours, and has three check-ins or more. The "
            f"first {cut:,} of their {len(rows):,} check-ins are for training. A request is for "
            f"{_ASKED[split.questions].format(source)}. Its time is "
            f"{'given' if split.tell_time else 'not given'}. {_SEEN[split.sees]}"
        )
        rows, tested = self._tested(rows, cut, start)
        to_end = rows.groupby("trip").cumcount(ascending=False)
        training = self._sample(rows, to_end[rows["trip"].duplicated() & (rows.index < cut)], seed)
        questions, later = self._questions(rows, training, tested), rows[cut:]
        if split.sees != "all":
            questions = self._hiding(rows, cut, questions, seed)
            later = later[is_in(later["trip"], tested) & ~later.index.isin(tested.index)]
        return self._ask(data, rows, cut, questions, later, tell_time=split.tell_time, note=note)

    def _parts(self, data: Dataset) -> tuple[pd.DataFrame, int, int, str]:
        """The check-ins with their `trip`; the rows where training ends and the test starts; and
        the test part in words."""
        rows, split = self._rows(data), self.split
        starts = ~(rows.groupby("user_id")["time"].diff() <= TRAJECTORY_GAP)
        rows["trip"] = rows["user_id"] + "_" + starts.groupby(rows["user_id"]).cumsum().astype(str)
        rows = rows[rows.groupby("trip")["trip"].transform("size") >= TRAJECTORY_LENGTH]
        if split.test_file and not split.keep_repeats:
            rows = rows[~is_repeat(rows)]
        rows = rows.reset_index(drop=True)
        cut = training_rows(len(rows))
        if split.test_file:
            path = Path(split.test_file)
            published, training_end = read_trajectories(path, data)
            test = published_checkins(published, self._rows(data), path)
            start = int(rows["time"].searchsorted(test["time"][0]))
            cut = cut if training_end is None else int(rows["time"].searchsorted(training_end))
            cut = min(cut, start)
            if not split.validation:
                # Their ids of trajectories look like ours, and must not be taken for them.
                earlier = rows[:start].assign(trip="earlier " + rows["trip"][:start])
                whole = pd.concat([earlier, test], ignore_index=True)
                return whole, cut, start, f"{path.name} (the training part is reconstructed)"
        if split.validation:
            rows, cut = rows[:cut], training_rows(cut)
        return rows, cut, int(len(rows) * TEST_FROM), "the last tenth of them"

    def _tested(self, rows: pd.DataFrame, cut: int, start: int) -> tuple[pd.DataFrame, pd.Series]:
        """The rows that the paper keeps, and the trajectory of each row that it asks for."""
        known = is_in(rows["user_id"], rows["user_id"][:cut])
        known = known & is_in(rows["venue_id"], rows["venue_id"][:cut])
        if self.split.questions != "sthgcn":
            start, rows = int(known[:start].sum()), rows[known].reset_index(drop=True)
            known = np.ones(len(rows), bool)
        asked = known & ~rows["trip"].duplicated(keep="last") & (rows.index >= start)
        if self.split.questions == "getnext":
            asked &= rows.groupby("trip")["trip"].transform("size") >= TRAJECTORY_LENGTH
        return rows, rows["trip"][asked]

    def _hiding(
        self, rows: pd.DataFrame, cut: int, questions: pd.DataFrame, seed: int
    ) -> pd.DataFrame:
        """The questions, with the stretch of time before each trajectory that it may not see.

        A test question knows nothing between the end of training and its trajectory. So that the
        rankers learn what so old a history is worth, each training question gets such a gap too:
        its past ends at 80% of the way to it, where it stands at a drawn point from 90% to 100%.
        """
        at, times = questions.index, rows["time"]
        is_test = (questions["split"] == "test").to_numpy()
        first = rows.index.to_series().groupby(rows["trip"]).transform("min")[at].to_numpy()
        lots = hash_pairs(hashes_of(rows["trip"][at], seed), first.astype(np.uint64)) / 2.0**64
        known = (first * TRAINING_SHARE / (TEST_FROM + (1 - TEST_FROM) * lots)).astype(int)
        known_until = times[known].set_axis(at).mask(is_test, times[cut - 1] + _JUST_AFTER)
        # If only the answer is left of a trajectory, the person was last seen in training.
        last_trained = rows.index[:cut].to_series().groupby(rows["user_id"]).max()
        previous = questions["previous"].mask(first == at, rows["user_id"][at].map(last_trained))
        return questions.assign(
            previous=previous.astype(int),
            known_until=known_until,
            hidden_from=known_until if self.split.sees == "training" else times[0],
            hidden_until=times[first].array,
        )
