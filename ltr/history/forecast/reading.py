"""Read the records that a user wants forecast: a file, a frame or a dataset."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ltr.core.errors import InputError
from ltr.core.files import StrPath, is_path
from ltr.core.tables.files import TABLE_FORMATS, as_table
from ltr.core.tables.inputs import TableSource
from ltr.core.tables.schema import ATTENDANCE, CHECKINS, VENUES, Declaration, Schema
from ltr.data.dataset import Dataset
from ltr.data.layouts.listing import Listing
from ltr.data.loading import files_of, load_if_dataset
from ltr.data.times import check_timezone, infer_timezone, spans_zones, zones_at
from ltr.history.forecast.clock import DAY, hour_starts
from ltr.history.forecast.records import HourlyRecords

log = logging.getLogger(__name__)

_RECORDS = Schema(
    "attendance or check-ins",
    tuple(
        column if column.name in ("venue_id", "time") else replace(column, required=False)
        for column in {c.name: c for c in (*CHECKINS.columns, *ATTENDANCE.columns)}.values()
    ),
    declared=Declaration("TABLE"),  # attendance or checkins: only the user knows
)
_STRAY_GAP = 365 * DAY
_STRAY_SHARE = 0.001


def read_records(
    source: Dataset | TableSource,
    venues: TableSource | None = None,
    *,
    timezone: str | None = None,
    absent: str = "auto",
    data_dir: StrPath | None = None,
) -> HourlyRecords:
    """The hourly records of the venues that have any. A dataset gives attendance before check-ins.

    Without `venues`, a venues table beside the file is used if there is one.
    """
    source = load_if_dataset(source, data_dir, timezone=timezone)
    name: StrPath | None
    if isinstance(source, Dataset):
        name, described = source.name, source.venues
        records = source.checkins if source.attendance is None else source.attendance
    else:
        name, described = source if is_path(source) else None, None
        records = _read_table(source, name)
    if (table := _venues_table(source, venues)) is not None:
        described = as_table(table, VENUES).to_pandas()
    try:
        if records is None or not len(records):
            raise InputError("has no attendance and no check-ins to forecast from")
        venues = _describe(records, described)
        zone = check_timezone(timezone) if timezone else infer_timezone([records["time"]], venues)
        several = source.own_clocks if isinstance(source, Dataset) else zone and spans_zones(venues)
        zones = zones_at(venues, zone) if zone and several and not timezone else None
        hourly = HourlyRecords(records, venues, zone, absent, zones)
        _check(hourly)
    except InputError as error:
        raise InputError(error.cause, name) from None
    if records["time"].dt.tz is None:
        log.info("The times have no offset, so they are read as the venues' local time.")
    elif zones is not None:
        log.info("Each venue is on the clock of its own zone; --timezone chooses one for all.")
    elif not timezone:
        log.info("The venues' time zone is %s; --timezone chooses another.", zone)
    if hourly.is_counter and hourly.absent != absent:
        log.info("No count is 0, so hours without a row are read as empty (see --absent-hours).")
    return hourly


def files_read(source: Dataset | TableSource, venues: TableSource | None = None) -> list[Path]:
    """The files that `read_records` takes for a loaded dataset or a table."""
    return [*files_of(source), *files_of(_venues_table(source, venues))]


def _venues_table(source: object, venues: TableSource | None) -> TableSource | None:
    if venues is None and is_path(source):
        return Listing(Path(source).parent).one(rf"venues\.({'|'.join(TABLE_FORMATS)}|xlsx)")
    return venues


def _read_table(source: TableSource, path: StrPath | None) -> pd.DataFrame:
    table = as_table(source, _RECORDS)
    names = table.column_names
    # Under another name, a column of counts would make each row pass for one check-in.
    if len(names) > 2 and not {"count", "user_id"} & set(names):
        found = ", ".join(names)[:200]
        raise InputError(
            f"attendance needs a column named count, and check-ins user_id; found: {found}", path
        )
    used = [c.name for c in _RECORDS.columns if c.name in names]
    table = table.select(used)
    pa.default_memory_pool().release_unused()
    records = table.to_pandas(categories=["venue_id"], split_blocks=True, self_destruct=True)
    pa.default_memory_pool().release_unused()
    return records


def _describe(records: pd.DataFrame, venues: pd.DataFrame | None) -> pd.DataFrame:
    """The venues that have records, in the order of their ids, with what is known of them."""
    ids = pd.Index(sorted(records["venue_id"].unique()), name="venue_id")
    if venues is None:
        return ids.to_frame(index=False)
    if len(unknown := ids.difference(venues["venue_id"])):
        log.warning(
            "The venues table lacks %s of the %s venues, such as '%s'; they have no category.",
            *(f"{len(unknown):,}", f"{len(ids):,}", unknown[0]),
        )
    return venues.set_index("venue_id").reindex(ids).reset_index()


def _check(records: HourlyRecords) -> None:
    """Refuse records from which an hourly forecast would be nonsense."""
    if np.isnan(records.count).all():
        raise InputError("every count is blank")
    hours = np.sort(pd.unique(records.hour))
    if len(hours) > 2 and not (np.diff(hours) % DAY).any():
        raise InputError("the times are whole days apart; a forecast needs the hour of each record")
    for gap in np.flatnonzero(np.diff(hours) > _STRAY_GAP):
        if np.mean(records.hour > hours[gap]) < _STRAY_SHARE:
            stray = hour_starts(hours[gap + 1], 1, None)[0]
            raise InputError(
                f"the time {stray:%Y-%m-%d %H:%M} is over a year after nearly all the others, and "
                "the forecast would start from it; correct or remove that row"
            )
