"""The split of GETNext and STHGCN: the last check-in of each trajectory of the test part."""

from pathlib import Path

import pandas as pd

from ltr.core.errors import InputError
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in
from ltr.data.layouts.next_venue import read_trajectories
from ltr.data.protocols.next_venue import TRAINING_SHARE, NextVenue, training_rows

VALIDATION_SHARE = 0.1
TRAJECTORY_GAP = pd.Timedelta(hours=24)
TRAJECTORY_LENGTH = 3


class Trajectories(NextVenue):
    """A trajectory is three or more of a person's check-ins, with no gap of over 24 hours."""

    name = "trajectories"
    task = "Say where the last check-in of a trajectory is."
    options = ("validation", "tell_time", "test_file")

    @property
    def suffix(self) -> str:
        split = self.split
        return (
            f"-{self.name}" * self.named
            + "-with-time" * split.tell_time
            + "-validation" * split.validation
        )

    def cut(self, data: Dataset, seed: int) -> Dataset:
        rows, split = self._rows(data), self.split
        starts = ~(rows.groupby("user_id")["time"].diff() <= TRAJECTORY_GAP)
        rows["trip"] = rows["user_id"] + "_" + starts.groupby(rows["user_id"]).cumsum().astype(str)
        rows = rows[rows.groupby("trip")["trip"].transform("size") >= TRAJECTORY_LENGTH]
        rows = rows.reset_index(drop=True)
        cut, start = training_rows(len(rows)), int(len(rows) * (TRAINING_SHARE + VALIDATION_SHARE))
        how = "the last tenth of them"
        if split.test_file:
            published, training_end = read_trajectories(Path(split.test_file), data)
            cut = cut if training_end is None else int(rows["time"].searchsorted(training_end))
            how = f"{Path(split.test_file).name}; the training part is reconstructed"
        if split.validation:
            rows, cut, how = rows[:cut], training_rows(cut), "the last tenth of them"
            start = int(len(rows) * (TRAINING_SHARE + VALIDATION_SHARE))
        ends, follows = ~rows["trip"].duplicated(keep="last"), rows["trip"].duplicated()
        tested = rows["trip"][ends & (rows.index >= start)]
        if split.test_file and not split.validation:
            tested = _published_ends(rows, published, split.test_file)
        asked, trained = rows.loc[tested.index], rows[:cut]
        known = [is_in(asked[name], trained[name]) for name in ("user_id", "venue_id")]
        tested = tested[known[0] & known[1] & (tested.index >= cut)]
        to_end = rows.groupby("trip").cumcount(ascending=False)
        training = self._sample(rows, to_end[follows & (rows.index < cut)], seed)
        note = (
            f"A trajectory ends at a gap of over 24 hours, and has three check-ins or more. The "
            f"first {cut:,} of their {len(rows):,} check-ins are for training. The question is the "
            f"last check-in of each trajectory in {how}, if its person and venue are in training. "
            f"Its time is {'given' if split.tell_time else 'not given'}."
        )
        return self._ask(data, rows, cut, training, tested, split.tell_time, note)


def _published_ends(rows: pd.DataFrame, published: pd.DataFrame, path: str) -> pd.Series:
    """The id of each published trajectory, by the row of its last check-in.

    A published file has ids of its own for venues, so rows are matched by person and minute.
    """
    ours = rows.assign(minute=rows["time"].dt.tz_localize(None).dt.floor("min"), row=rows.index)
    theirs = published.assign(minute=published["time"].dt.tz_localize(None).dt.floor("min"))
    theirs = theirs.rename(columns={"venue_id": "theirs"}).drop(columns="time")
    matches = theirs.assign(line=theirs.index).merge(ours, on=["user_id", "minute"])
    ends = theirs.index[~theirs["trajectory_id"].duplicated(keep="last")]
    matches["votes"] = matches.groupby(["theirs", "venue_id"])["row"].transform("size")
    best = matches[matches["line"].isin(ends)].sort_values(["votes", "row"])
    best = best.drop_duplicates("line", keep="last").sort_values("row")
    if len(best) < 0.95 * len(ends):
        raise InputError(
            f"only {len(best):,} of its {len(ends):,} trajectories end at one of the dataset's "
            "check-ins, by person and minute; is it for other data, or is the time zone wrong?",
            path,
        )
    return best.set_index("row")["trajectory_id"]
