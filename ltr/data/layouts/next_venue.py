"""The published next-venue splits of New York: GNPR-SID's folder, and GETNext's test file."""

from pathlib import Path

import pandas as pd

from ltr.core.errors import InputError
from ltr.core.tables.files import read_table
from ltr.core.tables.schema import Column, Schema
from ltr.data.dataset import Dataset
from ltr.data.layouts.listing import Contents, Listing
from ltr.data.protocols.last_checkin import LastCheckin
from ltr.data.times import in_zone, wall_times

_MATCHED_SHARE = 0.95
_GNPR_SID = Schema(
    "check-ins",
    (
        Column("user_id", "id", True, ("uid",)),
        Column("venue_id", "id", True, ("pid",)),
        Column("time", "time", True),
    ),
)
_TRAJECTORIES = Schema(
    "trajectories",
    (
        Column("user_id", "id", True),
        Column("venue_id", "id", True, ("poi_id",)),
        Column("time", "time", True, ("utc_time",)),
        Column("trajectory_id", "id", True),
    ),
)


def read_gnpr_sid(listing: Listing) -> Contents | None:
    """`train_data.csv`, and `test_data.csv`, which has the tested people's whole histories."""
    patterns = [rf"{part}_data\.csv" for part in ("train", "test")]
    if not all(map(listing.peek, patterns)):
        return None
    train, test = (read_table(listing.all(p)[0], _GNPR_SID).to_pandas() for p in patterns)
    listing.all(r"test_id\.json")  # the same questions again, as prompts
    trained = test["user_id"].map(train["user_id"].value_counts()).fillna(0)
    checkins = pd.concat([train, test[test.groupby("user_id").cumcount() >= trained]])
    fields = {"protocol": LastCheckin(), "training_share": len(train) / len(checkins)}
    return Contents({"checkins": checkins}, fields=fields)


def read_trajectories(path: Path, data: Dataset) -> tuple[pd.DataFrame, pd.Timestamp | None]:
    """A test file's rows in time order, and the start of the `val` file beside it, if any."""

    def read(file: Path) -> pd.DataFrame:
        rows = read_table(file, _TRAJECTORIES).select([c.name for c in _TRAJECTORIES.columns])
        frame = rows.to_pandas()
        if data.timezone:
            frame = in_zone(frame, data.timezone, _zones(frame, data))
        return frame.sort_values("time", kind="stable", ignore_index=True)

    validation = path.with_name(path.name.replace("test", "val"))
    has_validation = validation != path and validation.is_file()
    return read(path), read(validation)["time"][0].floor("min") if has_validation else None


def published_checkins(published: pd.DataFrame, checkins: pd.DataFrame, path: Path) -> pd.DataFrame:
    """A test file's `user_id, venue_id, time, trip`, with our venues' ids and times to the minute.

    The file has ids of its own for venues. Each is taken for the venue at which our check-ins most
    often have the same person in the same minute.
    """
    ours, theirs = (
        table.assign(minute=table["time"].dt.tz_localize(None).dt.floor("min"))
        for table in (checkins, published)
    )
    keys = ["user_id", "minute"]
    both = theirs.merge(ours.drop_duplicates([*keys, "venue_id"]), on=keys, suffixes=("", "_ours"))
    votes = both.groupby(["venue_id", "venue_id_ours"]).size().rename("votes").reset_index()
    # Of two venues in one minute, prefer the one that no other published venue has more claim to.
    votes["rivals"] = votes.groupby("venue_id_ours")["votes"].transform("max")
    votes = votes.sort_values(["votes", "rivals"], ascending=[False, True], kind="stable")
    venues = votes.drop_duplicates("venue_id").set_index("venue_id")["venue_id_ours"]
    minutes = ours.drop_duplicates(keys)[[*keys, "time"]]
    found = theirs.drop(columns="time").merge(minutes, on=keys)
    if len(found) < _MATCHED_SHARE * len(theirs):
        raise InputError(
            f"only {len(found):,} of its {len(theirs):,} rows are among the dataset's check-ins, "
            "by person and minute; is it for other data, or is the time zone wrong?",
            path,
        )
    found = found.assign(venue_id=found["venue_id"].map(venues), trip=found["trajectory_id"])
    return found[["user_id", "venue_id", "time", "trip"]]


def _zones(published: pd.DataFrame, data: Dataset) -> pd.Categorical | None:
    """A published file has ids of its own for venues, so a local time takes the zone of the same
    person's check-in at that minute."""
    if not data.own_clocks or data.checkins is None or published["time"].dt.tz:
        return None
    keys, ours = ["user_id", "time"], data.checkins
    zones = data.zones_of(ours)
    minutes = ours[keys].assign(time=wall_times(ours["time"], zones).dt.floor("min"), zone=zones)
    asked = published[keys].assign(time=published["time"].dt.floor("min"))
    found = asked.merge(minutes.drop_duplicates(keys), "left")["zone"]
    return pd.Categorical(found.astype(object).fillna(data.timezone))
