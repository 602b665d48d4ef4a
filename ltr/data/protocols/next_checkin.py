"""A split of check-ins that came with the data: each check-in of its test part is a question."""

import pandas as pd

from ltr.core.errors import InputError
from ltr.data.dataset import Dataset
from ltr.data.judgments import checkins_for, newcomers
from ltr.data.protocols.next_venue import CHECKIN, NextVenue, training_rows

_ORDER = {"train": 0, "valid": 1, "test": 2}


class NextCheckin(NextVenue):
    """The check-ins have a `split` column, which says `train`, `valid` or `test`."""

    name = "next-checkin"
    task = "Say where each check-in of the test part is, given its time."

    def keeps_repeats(self, data: Dataset) -> bool:
        return True

    def cut(self, data: Dataset, seed: int) -> Dataset:
        checkins = checkins_for(data, self.name)
        if "split" not in checkins or not is_in_order(checkins):
            raise InputError(
                f"the protocol {self.name} needs train and test files of check-ins, in which each "
                "person's parts follow each other in time"
            )
        part = checkins["split"].map(_ORDER)
        if self.split.validation:
            part = part[part < _ORDER["test"]] * _ORDER["test"]
            if not part.any():
                part.iloc[training_rows(len(part)) :] = _ORDER["test"]
        order = (part > 0).sort_values(kind="stable").index
        rows = checkins.loc[order, CHECKIN].reset_index(drop=True)
        cut, person = int((part == 0).sum()), rows["user_id"]
        asked = person[(part[order] == _ORDER["test"]).to_numpy()]
        tested = asked + "_" + (asked.groupby(asked).cumcount() + 1).astype(str)
        latest = rows[:cut].groupby("user_id").cumcount(ascending=False)
        training = self._sample(rows, latest[person[:cut].duplicated()], seed)
        questions = self._questions(rows, training, tested)
        questions["person"] = newcomers(rows.loc[questions.index], rows[:cut])
        note = (
            f"Each of {len(tested):,} check-ins is a request, and its time is given. A system "
            f"sees the {cut:,} training check-ins that came before it, and all of the person's own "
            "earlier ones."
        )
        return self._ask(data, rows, cut, questions, rows[cut:], tell_time=True, note=note)


def is_in_order(checkins: pd.DataFrame) -> bool:
    """Whether nobody has a check-in that is earlier than one of theirs in an earlier part."""
    rows = checkins.assign(part=checkins["split"].map(_ORDER)).sort_values(["time", "part"])
    return bool(
        rows["part"].notna().all() and not (rows.groupby("user_id")["part"].diff() < 0).any()
    )
