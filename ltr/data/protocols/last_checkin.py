"""GNPR-SID's split (KDD 2025): each person's last check-in."""

from ltr.data.dataset import Dataset
from ltr.data.ids import is_in
from ltr.data.protocols.next_venue import NextVenue, training_rows


class LastCheckin(NextVenue):
    """One question for each person who has check-ins both in the training part and after it."""

    name = "last-checkin"
    task = "Say where a person's last check-in is, given its time."

    def keeps_repeats(self, data: Dataset) -> bool:
        is_published = data.training_share is not None
        return is_published or super().keeps_repeats(data)

    def cut(self, data: Dataset, seed: int) -> Dataset:
        rows, split = self._rows(data), self.split
        cut = (
            round(len(rows) * data.training_share)
            if data.training_share
            else training_rows(len(rows))
        )
        if split.validation:
            rows, cut = rows[:cut], training_rows(cut)
        person = rows["user_id"]
        tested = ~person.duplicated(keep="last") & (rows.index >= cut) & is_in(person, person[:cut])
        # Each person gives one question, so training takes as many of everyone's latest as it can.
        latest = rows[:cut].groupby("user_id").cumcount(ascending=False)
        training = self._sample(rows, latest[person[:cut].duplicated()], seed)
        note = (
            f"The first {cut:,} of {len(rows):,} check-ins are for training. A request is for the "
            "last check-in of a person who has some on both sides of that cut; its time is "
            "given. A system sees the training part and the person's own earlier check-ins."
        )
        questions = self._questions(rows, training, person[tested])
        return self._ask(data, rows, cut, questions, rows[cut:], tell_time=True, note=note)
