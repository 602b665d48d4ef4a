"""Make a Dataset from frames or files: check each table, then that the tables agree."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltr.core.errors import InputError, choose
from ltr.core.files import is_path
from ltr.core.geo import distance_km
from ltr.core.tables import schema
from ltr.core.tables.inputs import TableSource
from ltr.core.tables.origin import Origin
from ltr.core.tables.schema import TABLES, plain_name
from ltr.data.contracts import ORDER, TRIPS, as_frame, read_part, venues_in
from ltr.data.dataset import Dataset
from ltr.data.declarations import Declare, declarations
from ltr.data.feature_columns import features_only
from ltr.data.impressions import Log
from ltr.data.ratings import rescaled
from ltr.data.spellings import check_spellings
from ltr.data.times import check_timezone, in_zone, infer_timezone, spans_zones, zones_of_rows

Tables = dict[str, pa.Table]

UNUSED_COLUMNS = "Columns that no built-in feature uses: "

_OWN_CLOCKS = (
    "The venues lie in several time zones, and each is on its own clock; --timezone chooses one "
    "for all."
)
_WITH_OWN_FEATURES = ("features", "venues", "requests", "candidates", "impressions")
_DEGREES_TO_LAND = 5
_FAR_KM = 500
_SAMPLED_PLACES = 100


def make_dataset(
    name: str,
    *,
    timezone: str | None = None,
    own_clocks: bool = False,
    notes: Sequence[str] = (),
    declare: Declare = None,
    **tables: TableSource | None,
) -> Dataset:
    """Check tables, and put them together as a dataset.

    Parameters
    ----------
    name
        What results and their files are called.
    timezone
        The venues' time zone. Unset, it follows their coordinates, if any time has an offset.
    own_clocks
        Leave each venue on the clock at its coordinates, even though a `timezone` is given.
    notes
        Sentences that every report on the dataset should carry.
    declare
        How to read a table that leaves room for doubt, as `{"ratings": {"scale": "1-5"}}`.
    **tables
        Any of `venues`, `requests`, `ratings`, `likes`, `dislikes`, `reviews`, `checkins`,
        `visits`, `friends`, `attendance`, `candidates`, `features`, `appropriateness`, `qrels`
        and `impressions`, which may be a flat log. Each is a frame, a file, a list of dicts or a
        dict of columns. docs/data.md has the columns.

    Returns
    -------
    Dataset
        With its tables sorted, and ids as text. Tables that disagree raise an `InputError`.

    Examples
    --------
    >>> make_dataset("tiny", likes=[{"user_id": 7, "title": "Jazz"}]).likes["user_id"].tolist()
    ['7']
    """
    sources = {table: source for table, source in tables.items() if source is not None}
    declared, notes = declarations(declare), [*notes]
    checked: Tables = {}
    origins: dict[str, Origin] = {}
    if log := Log(sources, declared) if "impressions" in sources else None:
        checked, origins = dict(log.tables), dict(log.origins)
    for table, source in {"venues": None, "requests": None, **sources}.items():
        contract = choose(TABLES, table, "table")
        if table in checked:
            continue
        rows, origins[table] = read_part(contract, source, declared[table])
        if len(rows) or table in ("venues", "requests"):
            checked[table], scaled = rescaled(rows, declared[table], origins[table])
            notes += scaled
        elif table in ("qrels", "candidates", "features"):
            raise InputError("has no rows; fill it in, or leave it out", origins[table].path)
    _take_labels(checked, origins)
    if log:
        notes += log.screen(checked)
    if "features" in checked:
        checked["requests"] = _requests_of(checked, "requests" in sources or bool(log))
        if "requests" not in sources and not log:
            origins["requests"] = Origin(origins["features"].path)
        checked["features"], aside = features_only(
            checked["features"], checked.get("qrels"), declared["features"], origins["features"]
        )
        notes += aside
    history = next((name for name in ("checkins", "visits") if name in checked), None)
    if "venues" not in sources and history and not log:
        checked["venues"], origins["venues"] = venues_in(checked[history], origins[history])
    notes += _unused_columns(sources, origins, history)
    check_spellings({t: rows for t, rows in checked.items() if not declared[t].exact_ids}, origins)
    notes += _reconcile(checked, origins)
    checked.pop("impressions", None)
    frames = {table: as_frame(table, checked.pop(table)) for table in list(checked)}
    if log:
        log.finish(frames)
        declared["impressions"] = log.declaration
        if (
            not timezone
            and frames["requests"]["time"].dt.tz
            and frames["venues"]["lat"].isna().all()
        ):
            timezone = "UTC"  # only the hour and the weekday depend on it
    timezone, own_clocks = _localise(frames, timezone, own_clocks, notes)
    files = tuple(Path(source) for source in sources.values() if is_path(source))
    fields: dict[str, Any] = {"timezone": timezone, "own_clocks": own_clocks, "files": files}
    return Dataset(name, **frames, **fields, declared=declared, notes=(*dict.fromkeys(notes),))


def _take_labels(tables: Tables, origins: dict[str, Origin]) -> None:
    """Grades beside features or candidates are the judgments, unless there are others."""
    for name in (name for name in ("features", "candidates") if name in tables):
        pairs = tables[name]
        tables[name] = pairs.drop_columns("relevance")
        if "qrels" not in tables and len(rows := pc.indices_nonzero(pairs["relevance"].is_valid())):
            labels = pairs.select(["query_id", "doc_id", "relevance"]).take(rows)
            tables["qrels"] = read_part(schema.QRELS, labels)[0]
            origins["qrels"] = origins[name].keeping(rows)


def _requests_of(tables: Tables, given: bool) -> pa.Table:
    """The requests, with the folds, and if need be the people, that the features table names."""
    features, requests = tables["features"], tables["requests"]
    ids = requests["query_id"] if given else pc.unique(features["query_id"])

    def of_request(name: str) -> pa.ChunkedArray | None:
        column = next((c for c in features.column_names if plain_name(c) == name), None)
        if column is None or features[column].null_count:
            return None
        values = features.group_by(["query_id", column]).aggregate([])
        rows = pc.index_in(ids, values["query_id"])
        is_constant = len(values) == len(pc.unique(values["query_id"]))
        return values[column].cast(pa.string()).take(rows) if is_constant else None

    if not given:
        people = of_request("userid")
        requests = {"query_id": ids, "user_id": ids if people is None else people}
        requests = read_part(schema.REQUESTS, requests)[0]
    folds = None if "fold" in requests.column_names else of_request("fold")
    if folds is not None and pc.all(pc.match_substring_regex(folds, r"^\d+$")).as_py():
        return requests.append_column("fold", folds.cast(pa.float64()))
    return requests


def _unused_columns(
    sources: Mapping[str, object], origins: Mapping[str, Origin], history: str | None
) -> list[str]:
    borrowed = () if "venues" in sources else origins["venues"].headers.values()
    lists = []
    for table, source in sources.items():
        unused = [
            name for name in origins[table].unused if table != history or name not in borrowed
        ]
        if table in _WITH_OWN_FEATURES:
            unused = [name for name in unused if name.startswith(("the sheet ", "column "))]
        if unused and is_path(source):
            lists.append(f"{', '.join(unused)} in {Path(source).name}")
    return [f"{UNUSED_COLUMNS}{'; '.join(lists)}."] if lists else []


def _localise(
    frames: dict[str, pd.DataFrame], timezone: str | None, own_clocks: bool, notes: list[str]
) -> tuple[str | None, bool]:
    timed = [name for name in ("requests", "checkins", "attendance", "reviews") if name in frames]
    venues = frames["venues"]
    if timezone:
        timezone = check_timezone(timezone)
        notes[:] = [note for note in notes if own_clocks or note != _OWN_CLOCKS]
    elif timezone := infer_timezone((frames[name]["time"] for name in timed), venues):
        own_clocks = own_clocks or spans_zones(venues)
        notes.append(
            _OWN_CLOCKS
            if own_clocks
            else f"Times are read in the zone {timezone}; --timezone chooses another."
        )
    else:
        return None, False
    for name in timed:
        frame, order = frames[name], list(ORDER.get(name, ("query_id",)))
        is_local = frame["time"].dt.tz is None
        zones = zones_of_rows(frame, venues, timezone) if own_clocks and is_local else None
        frame = in_zone(frame, timezone, zones)
        # A clock change can reorder local times.
        frames[name] = frame.sort_values(order, ignore_index=True) if is_local else frame
    return timezone, own_clocks


def _reconcile(tables: Tables, origins: Mapping[str, Origin]) -> list[str]:
    """Mend small disagreements in place and return a note on each. Large ones are errors."""
    _forget_null_island(tables)
    _check_places(tables, origins)
    checks = (_match_people, _match_requests, _match_venues)
    notes = [note for check in checks for note in check(tables, origins)]
    return notes if "impressions" in tables else notes + _odd_trips(tables)


def _odd_trips(tables: Tables) -> list[str]:
    scored = tables["appropriateness"]["value"].to_pylist() if "appropriateness" in tables else []
    odd = [
        f"{facet} '{value}'"
        for facet, usual in TRIPS.items()
        for value in pc.unique(pc.utf8_lower(tables["requests"][facet])).drop_null().to_pylist()
        if value not in usual and value not in scored
    ]
    note = f"Details of trips that no feature knows: {', '.join(sorted(odd)[:10])}."
    return [note] if odd else []


def _unknown(ids: pa.ChunkedArray, known: pa.ChunkedArray) -> tuple[pa.Array, float]:
    """The distinct ids that are not known, and their share of the distinct ids."""
    distinct = pc.unique(ids).drop_null()
    # Hash the smaller side: a collection may have a million venues, of which a table names few.
    present = known.filter(pc.is_in(known, distinct)).combine_chunks()
    unknown = distinct.filter(pc.invert(pc.is_in(distinct, present)))
    return unknown, len(unknown) / max(len(distinct), 1)


def _mismatch(
    table: pa.Table, column: str, unknown: pa.Array, origin: Origin, other: str, known: pa.Array
) -> InputError:
    example = f", whose ids look like '{known[0]}'" if len(known) else ""
    more = f", nor are {len(unknown) - 1:,} more" if len(unknown) > 1 else ""
    return origin.error(
        pc.index(table[column], unknown[0]).as_py(),
        f"{column} '{unknown[0]}' is not in the {other}{example}{more}; spell the ids alike "
        "(a spreadsheet drops leading zeros), or add the missing rows",
    )


def _match_requests(tables: Tables, origins: Mapping[str, Origin]) -> list[str]:
    notes = []
    known = tables["requests"]["query_id"]
    for name in ("candidates", "features", "qrels", "impressions"):
        if name not in tables:
            continue
        table = tables[name]
        if name == "qrels" and not len(known):
            raise InputError(
                "judgments need a requests table, with a query_id and a user_id for each of their "
                "queries; if these are people's ratings of venues, name the file ratings.csv",
                origins[name].path,
            )
        unknown, share = _unknown(table["query_id"], known)
        if len(unknown) and (name != "qrels" or share == 1):
            raise _mismatch(table, "query_id", unknown, origins[name], "requests", known)
        if len(unknown):
            tables[name] = table.filter(pc.invert(pc.is_in(table["query_id"], unknown)))
            notes.append(
                f"Judged requests that are not in the dataset, and so are left out: "
                f"{len(unknown):,}, such as '{pc.min(unknown)}'."
            )
    return notes


def _match_venues(tables: Tables, origins: Mapping[str, Origin]) -> list[str]:
    known, added, notes = tables["venues"]["venue_id"], [], []
    for name, table in tables.items():
        column = "doc_id" if "doc_id" in table.column_names else "venue_id"
        if name in ("venues", "likes") or column not in table.column_names:
            continue
        unknown, share = _unknown(table[column], known)
        added.append(unknown)
        if len(unknown) and len(known):
            # Judgments often cover more than a collection does; other tables should not.
            if share == 1 or (share > 0.5 and name != "qrels"):
                raise _mismatch(table, column, unknown, origins[name], "venues", known)
            notes.append(
                f"Venues of the {name} that the venues table lacks, and of which only the id is "
                f"known: {len(unknown):,}, such as '{pc.min(unknown)}'."
            )
    bare = pa.table({"venue_id": pc.unique(pa.chunked_array(added, pa.string()))})
    tables["venues"] = pa.concat_tables([tables["venues"], bare], promote_options="default")
    return notes


def _match_people(tables: Tables, origins: Mapping[str, Origin]) -> list[str]:
    """Some people may lack a profile. If all lack every kind, the ids are spelt differently."""
    requests, notes, shares = tables["requests"], [], []
    names = [name for name in ("ratings", "likes", "checkins", "visits") if name in tables]
    for name in names if len(requests) else ():
        unknown, share = _unknown(requests["user_id"], tables[name]["user_id"])
        shares.append(share)
        if len(unknown):
            notes.append(
                f"People who make requests and have no {name}: {len(unknown):,} ({share:.0%}), "
                f"such as '{pc.min(unknown)}'."
            )
    if shares and min(shares) == 1:
        known = tables[names[0]]["user_id"]
        raise _mismatch(
            requests, "user_id", unknown, origins["requests"], " or ".join(names), known
        )
    return notes


def _forget_null_island(tables: Tables) -> None:
    """Databases write (0, 0) for a place that they lack. Only made-up data lies around it."""
    away = {
        name: pc.add(pc.abs(tables[name]["lat"]), pc.abs(tables[name]["lon"]))
        for name in ("requests", "venues")
    }
    others = [pc.min(degrees.filter(pc.greater(degrees, 0))).as_py() for degrees in away.values()]
    if min(filter(None, others), default=0) > _DEGREES_TO_LAND:
        for name, column in product(away, ("lat", "lon")):
            table, nowhere = tables[name], pc.equal(away[name], 0).fill_null(False)
            at = table.column_names.index(column)
            tables[name] = table.set_column(at, column, pc.if_else(nowhere, None, table[column]))


def _check_places(tables: Tables, origins: Mapping[str, Origin]) -> None:
    """Catch a swap of latitude and longitude that leaves both within their ranges."""
    centres = []
    for name in ("requests", "venues"):
        if len(places := tables[name].select(["lat", "lon"]).drop_null()):
            sample = places.take(np.arange(0, len(places), len(places) // _SAMPLED_PLACES + 1))
            _check_on_land(sample["lat"].to_pylist(), sample["lon"].to_pylist(), origins[name])
            centres.append([pc.quantile(column)[0].as_py() for column in places.columns])
    if len(centres) < 2:
        return
    (lat, lon), venues = centres
    apart = distance_km(lat, lon, *venues)
    if apart > _FAR_KM and distance_km(lon, lat, *venues) < apart / 10:
        raise InputError(
            f"the requests lie around {lat:.2f},{lon:.2f} and the venues around {venues[0]:.2f},"
            f"{venues[1]:.2f}; latitude and longitude are swapped in one of the two tables",
            origins["requests"].path,
        )


def _check_on_land(lats: list[float], lons: list[float], origin: Origin) -> None:
    from tzfpy import get_tz

    def inhabited(lat: float, lon: float) -> bool:
        return -60 < lat <= 90 and not get_tz(lon, lat).startswith("Etc/")

    if all(map(inhabited, lons, lats)) and not any(map(inhabited, lats, lons)):
        raise InputError(
            f"places such as {lats[0]:g},{lons[0]:g} lie at sea or in Antarctica; latitude and "
            "longitude are swapped, so exchange the names of the two columns",
            origin.path,
        )
