"""The field's standard ways to turn check-ins or visit counts into requests and judgments.

Each gives one split: the requests' `split` column says `train` or `test`. What came after the
training part is in `own_checkins`, where only its own person's requests see it.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from ltr.core.arrays import Bools, Ints
from ltr.core.errors import InputError
from ltr.core.ordering import hash_pairs
from ltr.core.settings import Settings
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in
from ltr.data.judgments import ask, hashes_of, judged_part, time_of_day, with_judgments
from ltr.data.layouts.new_venues import visit_requests
from ltr.data.layouts.next_venue import read_trajectories

Protocol = Literal["auto", "next-move", "last-checkin", "trajectories", "new-venues"]

TRAINING_SHARE, VALIDATION_SHARE = 0.8, 0.1
TRAJECTORY_GAP, TRAJECTORY_LENGTH = pd.Timedelta(hours=24), 3
VISIT_SHARES = (0.7, 0.1)
"""Of each person's venues, those for features and those for the ranker. The rest are tested."""


class SplitSettings(Settings):
    """How a protocol cuts the check-ins or visits."""

    validation: bool = False
    """Score questions cut from the training part by the same rule, and leave the test unseen."""
    tell_time: bool = False
    """With trajectories, tell the systems when the check-in that they must guess was made."""
    test_file: Annotated[str | None, BeforeValidator(lambda path: path and str(path))] = None
    """With trajectories, a published test file, such as GETNext's NYC_test.csv."""
    min_person_checkins: int = Field(1, ge=1)
    """Leave out people with fewer check-ins, counted once the rare venues have gone."""
    min_venue_checkins: int = Field(1, ge=1)
    """Leave out venues with fewer check-ins. The New York splits take 10 for both."""
    training_requests: int = Field(30_000, ge=1)
    """The most requests that a protocol makes from the training part, for the rankers."""


def judged_requests(
    data: Dataset, protocol: Protocol, split: SplitSettings, seed: int, max_requests: int
) -> Dataset:
    """The dataset with the requests and judgments of a protocol. `auto` keeps any that it has."""
    if data.protocol and data.time_ordered and data.qrels is not None:
        # Its check-ins are the training part alone. Cut again, they would give other questions.
        as_it_is = protocol in ("auto", data.protocol) and split == SplitSettings()
        if as_it_is and data.own_checkins is not None:
            return data
        raise InputError(
            f"{data.name} holds only the training check-ins of {data.protocol}; start from the "
            "whole dataset"
        )
    nothing_else = data.qrels is None and data.ratings is None and data.checkins is None
    chosen: str = protocol
    if protocol == "auto":
        chosen = data.protocol or ("new-venues" if nothing_else and data.visits is not None else "")
    for name in ("tell_time", "test_file"):
        if getattr(split, name) and chosen != "trajectories":
            raise InputError(f"--{name.replace('_', '-')} goes with --protocol trajectories")
    if chosen not in ("", "new-venues") and data.checkins is None:
        raise InputError(f"the protocol {chosen} needs check-ins, and {data.name} has none")
    data = _without_rare(data, split)
    if chosen in PROTOCOLS:
        return PROTOCOLS[chosen](data, split, seed)
    if split.validation:
        raise InputError(f"--validation goes with a --protocol of {', '.join(PROTOCOLS)}")
    if chosen == "next-move":
        moves = with_judgments(replace(data, qrels=None, ratings=None), seed, max_requests)
        return replace(moves, ratings=data.ratings, protocol=None)
    return judged_part(with_judgments(data, seed, max_requests))


def last_checkin(data: Dataset, split: SplitSettings, seed: int) -> Dataset:
    """GNPR-SID's split: each person's last check-in, if it is after the training part."""
    rows = _rows(data)
    cut = round(len(rows) * data.training_share) if data.training_share else _cut(len(rows))
    if split.validation:
        rows, cut = rows[:cut], _cut(cut)
    person = rows["user_id"]
    tested = ~person.duplicated(keep="last") & (rows.index >= cut) & is_in(person, person[:cut])
    # Each person gives one question, so training takes as many of everyone's latest as it can.
    latest = rows[:cut].groupby("user_id").cumcount(ascending=False)
    training = _first(rows, latest[person[:cut].duplicated()], split, seed)
    note = (
        f"The first {cut:,} of {len(rows):,} check-ins are for training. The question is the last "
        "check-in of each person who has some on both sides of that cut; its time is given."
    )
    return _next_venue(data, rows, cut, training, person[tested], "last-checkin", True, note, split)


def trajectories(data: Dataset, split: SplitSettings, seed: int) -> Dataset:
    """The split of GETNext and STHGCN: the last check-in of each trajectory of the test part."""
    rows = _rows(data)
    starts = ~(rows.groupby("user_id")["time"].diff() <= TRAJECTORY_GAP)
    rows["trip"] = rows["user_id"] + "_" + starts.groupby(rows["user_id"]).cumsum().astype(str)
    rows = rows[rows.groupby("trip")["trip"].transform("size") >= TRAJECTORY_LENGTH]
    rows = rows.reset_index(drop=True)
    cut, start = _cut(len(rows)), int(len(rows) * (TRAINING_SHARE + VALIDATION_SHARE))
    how = "the last tenth of them"
    if split.test_file:
        published, training_end = read_trajectories(Path(split.test_file), data)
        cut = cut if training_end is None else int(rows["time"].searchsorted(training_end))
        how = f"{Path(split.test_file).name}; the training part is reconstructed"
    if split.validation:
        rows, cut, how = rows[:cut], _cut(cut), "the last tenth of them"
        start = int(len(rows) * (TRAINING_SHARE + VALIDATION_SHARE))
    ends, follows = ~rows["trip"].duplicated(keep="last"), rows["trip"].duplicated()
    tested = rows["trip"][ends & (rows.index >= start)]
    if split.test_file and not split.validation:
        tested = _published_ends(rows, published, split.test_file)
    asked, trained = rows.loc[tested.index], rows[:cut]
    known = [is_in(asked[name], trained[name]) for name in ("user_id", "venue_id")]
    tested = tested[known[0] & known[1] & (tested.index >= cut)]
    to_end = rows.groupby("trip").cumcount(ascending=False)
    training = _first(rows, to_end[follows & (rows.index < cut)], split, seed)
    note = (
        f"A trajectory ends at a gap of over 24 hours, and has three check-ins or more. The first "
        f"{cut:,} of their {len(rows):,} check-ins are for training. The question is the last "
        f"check-in of each trajectory in {how}, if its person and venue are in training. Its time "
        f"is {'given' if split.tell_time else 'not given'}."
    )
    return _next_venue(
        data, rows, cut, training, tested, "trajectories", split.tell_time, note, split
    )


def new_venues(data: Dataset, split: SplitSettings, seed: int) -> Dataset:
    """Rank the venues that a person has not visited, as Rahmani et al. do."""
    if data.protocol != "new-venues" or data.qrels is None:
        data = _hold_out_visits(data, seed)
    requests, qrels = data.requests, data.qrels
    assert qrels is not None
    training = requests["split"] == "train"
    draw = pd.Series(hashes_of(requests["user_id"], seed))
    if split.validation:
        requests = requests[training].assign(split=np.where(draw[training] % 5, "train", "test"))
        training = requests["split"] == "train"
    spare = draw[requests.index[training]].sort_values().index[split.training_requests :]
    requests = requests.drop(spare).reset_index(drop=True)
    qrels = qrels[is_in(qrels["query_id"], requests["query_id"])].reset_index(drop=True)
    return replace(data, requests=requests, qrels=qrels, notes=(*data.notes, *_unseen(split)))


PROTOCOLS: dict[str, Callable[[Dataset, SplitSettings, int], Dataset]] = {
    "last-checkin": last_checkin,
    "trajectories": trajectories,
    "new-venues": new_venues,
}


def _without_rare(data: Dataset, split: SplitSettings) -> Dataset:
    least = {"venue_id": split.min_venue_checkins, "user_id": split.min_person_checkins}
    name = "visits" if data.checkins is None else "checkins"
    if max(least.values()) == 1 or (rows := getattr(data, name)) is None:
        return data
    total = len(rows)
    for column, count in least.items():
        weights = rows["count"] if name == "visits" else pd.Series(1, rows.index)
        rows = rows[weights.groupby(rows[column]).transform("sum") >= count]
    if rows.empty:
        raise InputError(f"no check-in of {data.name} is left; lower the minimums")
    note = (
        f"Left out: venues with under {least['venue_id']} check-ins, and then people with under "
        f"{least['user_id']}. {len(rows):,} of {total:,} rows stay."
    )
    gone = is_in(data.venues["venue_id"], getattr(data, name)["venue_id"])
    gone &= ~is_in(data.venues["venue_id"], rows["venue_id"])
    others = (data.ratings, data.attendance, data.candidates, data.qrels, data.reviews)
    venues = data.venues[~gone] if all(table is None for table in others) else data.venues
    kept = {name: rows.reset_index(drop=True), "venues": venues.reset_index(drop=True)}
    return replace(data, notes=(*data.notes, note), training_share=None, **kept)


def _rows(data: Dataset) -> pd.DataFrame:
    assert data.checkins is not None
    return data.checkins[["user_id", "venue_id", "time"]].reset_index(drop=True)


def _cut(rows: int) -> int:
    return int(rows * TRAINING_SHARE)


def _first(rows: pd.DataFrame, priority: pd.Series, split: SplitSettings, seed: int) -> Ints:
    """The rows of the lowest priority numbers, with ties drawn by the seed, in time order."""
    at = priority.index.to_numpy()
    draw = hash_pairs(hashes_of(rows["user_id"][at], seed), at.astype(np.uint64))
    return np.sort(at[np.lexsort((draw, priority))[: split.training_requests]])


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


def _next_venue(
    data: Dataset,
    rows: pd.DataFrame,
    cut: int,
    training: Ints,
    tested: pd.Series,
    protocol: str,
    tell_time: bool,
    note: str,
    split: SplitSettings,
) -> Dataset:
    """Ask for the venue of some rows. `tested` has the id of each test question, by its row."""
    if not (len(training) and len(tested)):
        raise InputError(f"{data.name} has too few check-ins for the protocol {protocol}")
    width = len(str(len(training)))
    ids = [*(f"train-{number:0{width}}" for number in range(len(training))), *tested]
    at = np.r_[training, tested.index]
    before = rows.groupby("user_id")[["venue_id", "time"]].shift().iloc[at]
    requests = rows.iloc[at][["user_id"]].assign(
        query_id=ids,
        venue_id=before["venue_id"],
        arrived=before["time"],
        time=rows["time"].iloc[at] if tell_time else before["time"],
        split=np.where(np.arange(len(at)) < len(training), "train", "test"),
    )
    qrels = requests[["query_id"]].assign(doc_id=rows["venue_id"].iloc[at], relevance=1.0)
    requests = requests.merge(data.venues[["venue_id", "city", "lat", "lon"]], how="left")
    requests["time_of_day"] = time_of_day(data.local_times(requests))
    last_asked = tested.index.to_series().groupby(rows["user_id"]).max()
    later = rows[cut:][["user_id", "venue_id", "time"]]
    own = later[later.index < later["user_id"].map(last_asked)].reset_index(drop=True)
    checkins = rows[:cut][["user_id", "venue_id", "time"]]
    # A venue that only an answer names must leave no trace.
    seen: Bools = is_in(data.venues["venue_id"], pd.concat([checkins, own])["venue_id"])
    if (reviews := data.reviews) is not None:
        early = ~(reviews["time"] >= rows["time"].iloc[cut]) if reviews["time"].count() else True
        kept = is_in(reviews["venue_id"], data.venues["venue_id"][seen]) & early
        data = replace(data, reviews=reviews[kept].reset_index(drop=True))
    note += " A system sees the training part and the person's own earlier check-ins."
    asked = ask(
        data,
        requests.sort_values("query_id"),
        qrels.sort_values("query_id", ignore_index=True),
        note,
    )
    return replace(
        asked,
        venues=data.venues[seen].reset_index(drop=True),
        checkins=checkins,
        own_checkins=own,
        protocol=protocol,
        time_ordered=True,
        notes=(*asked.notes, *_unseen(split)),
        ratings=None,
        attendance=None,
        visits=None,
    )


def _hold_out_visits(data: Dataset, seed: int) -> Dataset:
    """Split each person's venues: by their first visit if times are known, else by the seed."""
    if data.checkins is not None:
        visits = data.checkins.groupby(["user_id", "venue_id"], as_index=False).agg(
            count=("time", "size"), first=("time", "min")
        )
        how = "in the order of their first visits"
    elif data.visits is not None:
        visits, how = data.visits.assign(first=0), f"at random (seed {seed})"
    else:
        raise InputError(f"the protocol new-venues needs check-ins or visits; {data.name} has none")
    draw = hash_pairs(hashes_of(visits["user_id"], seed), hashes_of(visits["venue_id"], seed))
    people = visits.assign(draw=draw).sort_values(["first", "draw"]).groupby("user_id")["venue_id"]
    place = (people.cumcount() / people.transform("size")).sort_index()
    part = np.searchsorted(np.cumsum(VISIT_SHARES) - 1e-9, place)
    if not {1, 2} <= set(part):
        raise InputError(f"the people of {data.name} have too few venues to hold any out")
    train, tune, test = (visits[part == k][["user_id", "venue_id", "count"]] for k in range(3))
    if data.checkins is not None:  # a count must not tell of returns after the held-out visits
        ends = visits["first"][part > 0].groupby(visits["user_id"]).min()
        early = data.checkins[~(data.checkins["time"] > data.checkins["user_id"].map(ends))]
        counts = early.value_counts(["user_id", "venue_id"])
        train["count"] = counts.reindex(pd.MultiIndex.from_frame(train.iloc[:, :2])).to_numpy(float)
    if (reviews := data.reviews) is not None:  # a person's review tells that they have been
        held = pd.MultiIndex.from_frame(visits[part > 0][["user_id", "venue_id"]])
        telling = pd.MultiIndex.from_frame(reviews[["user_id", "venue_id"]]).isin(held)
        data = replace(data, reviews=reviews[~telling].reset_index(drop=True))
    note = (
        f"There are no judgments, so each person's venues are split {how}: 70% for the features, "
        "10% for the rankers to learn from, and 20% for the test."
    )
    return replace(
        ask(data, *visit_requests(tune, test), note),
        visits=train.reset_index(drop=True),
        protocol="new-venues",
        checkins=None,
        ratings=None,
        attendance=None,
    )


def _unseen(split: SplitSettings) -> list[str]:
    return ["These are validation figures: the test questions are not used."] * split.validation
