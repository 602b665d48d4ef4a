"""The protocols by name, the choice of one for a dataset, and the steps that all of them take."""

from dataclasses import replace

import pandas as pd

from ltr.core.errors import InputError
from ltr.data.dataset import Dataset
from ltr.data.ids import is_in
from ltr.data.protocols.given import GivenJudgments
from ltr.data.protocols.held_out_ratings import HeldOutRatings
from ltr.data.protocols.last_checkin import LastCheckin
from ltr.data.protocols.logged import Logged
from ltr.data.protocols.new_venues import NewVenues
from ltr.data.protocols.next_checkin import NextCheckin
from ltr.data.protocols.next_move import NextMove
from ltr.data.protocols.out_of_town import OutOfTown
from ltr.data.protocols.own_split import OwnSplit
from ltr.data.protocols.protocol import Protocol
from ltr.data.protocols.repeats import without_repeats
from ltr.data.protocols.settings import SplitSettings
from ltr.data.protocols.trajectories import Trajectories
from ltr.data.protocols.untimed import without_untimed

_IN_ORDER: tuple[type[Protocol], ...] = (
    GivenJudgments,
    Logged,
    HeldOutRatings,
    NextMove,
    LastCheckin,
    Trajectories,
    NewVenues,
    OutOfTown,
    OwnSplit,
    NextCheckin,
)
PROTOCOLS = {kind.name: kind for kind in _IN_ORDER}
"""`auto` takes the first that suits the dataset."""


def choose_protocol(
    data: Dataset, name: str = "auto", split: SplitSettings | None = None, max_requests: int = 4000
) -> Protocol:
    """The protocol of that name. `auto` is the one that the dataset is for, or that suits it."""
    own = data.protocol
    if name != "auto":
        kind = PROTOCOLS[name]
    elif own.fixed_split or (data.qrels is not None and own.time_ordered):
        kind = type(own)
    else:
        kind = next((kind for kind in PROTOCOLS.values() if kind.suits(data)), GivenJudgments)
    return kind(split or SplitSettings(), max_requests, named=name != "auto")


def apply_protocol(data: Dataset, protocol: Protocol | None = None, seed: int = 0) -> Dataset:
    """The dataset with a protocol's requests and judgments, and only what a system may see."""
    protocol = protocol or choose_protocol(data)
    seed = seed if protocol.split.seed is None else protocol.split.seed
    if data.protocol.is_cut(data):
        is_usual = protocol.split == SplitSettings(seed=protocol.split.seed)
        # Folders that ltr 0.2 saved lack the later check-ins.
        is_whole = data.own_checkins is not None or not protocol.predicts_next_venue
        if protocol.name == data.protocol.name and is_usual and is_whole:
            return data
        raise InputError(
            f"{data.name} holds only the training part of {data.protocol.name}; start from "
            "the whole dataset"
        )
    _check_options(protocol)
    if not protocol.keeps_repeats(data):
        data = without_repeats(data)
    if protocol.predicts_visits:
        data = without_untimed(data, protocol.known_before(data))
    data = protocol.cut(_without_rare(data, protocol.split), seed)
    unseen = ["These are validation figures: the test requests are not used."]
    return replace(
        data, protocol=protocol, notes=(*data.notes, *unseen * protocol.split.validation)
    )


def _check_options(protocol: Protocol) -> None:
    """Refuse a setting of the split that only other protocols have."""
    for option, setting in SplitSettings.model_fields.items():
        owners = [kind.name for kind in PROTOCOLS.values() if option in kind.options]
        is_set = getattr(protocol.split, option) != setting.default
        if is_set and owners and option not in protocol.options:
            which = (
                f"a --protocol of {', '.join(owners)}" if owners[1:] else f"--protocol {owners[0]}"
            )
            raise InputError(f"--{option.replace('_', '-')} goes with {which}")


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
    others: tuple[pd.DataFrame | None, ...] = (
        data.ratings,
        data.attendance,
        data.candidates,
        data.qrels,
        data.reviews,
    )
    others += (data.visits,) * (name == "checkins")
    venues = data.venues[~gone] if all(table is None for table in others) else data.venues
    kept = {name: rows.reset_index(drop=True), "venues": venues.reset_index(drop=True)}
    return replace(data, notes=(*data.notes, note), training_share=None, **kept)
