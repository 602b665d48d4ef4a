"""A dataset as a folder: of tables, or in one of the layouts in which data is published."""

import json
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ltr.core.errors import InputError, did_you_mean
from ltr.core.files import StrPath, format_of, is_path, iter_text, new_folder, write_text
from ltr.core.jsonfiles import read_json
from ltr.core.tables.files import TABLE_FORMATS, as_table, write_table
from ltr.core.tables.ids import find_damaged, find_float_twin
from ltr.core.tables.inputs import TableSource
from ltr.core.tables.origin import Origin
from ltr.core.tables.schema import CHECKINS, TABLES, VENUES, Column, Declaration, Schema, plain_name
from ltr.data.assembly import UNUSED_COLUMNS, make_dataset
from ltr.data.contracts import read_part
from ltr.data.dataset import Dataset
from ltr.data.declarations import Declare, combined, declarations, read_declarations
from ltr.data.ids import is_in
from ltr.data.layouts.checkin_files import read_city_checkins, read_snap, read_tsmc
from ltr.data.layouts.letor import read_letor_folder
from ltr.data.layouts.libcity import read_libcity
from ltr.data.layouts.listing import Contents, Listing
from ltr.data.layouts.next_venue import read_gnpr_sid
from ltr.data.layouts.pointrec import read_pointrec
from ltr.data.layouts.recbole import read_recbole
from ltr.data.layouts.search_log import read_search_log
from ltr.data.layouts.split_files import read_split_files
from ltr.data.layouts.trec_batch import read_batch
from ltr.data.layouts.trec_profiles import read_profiles
from ltr.data.protocols.next_move import NextMove
from ltr.data.protocols.protocol import REQUEST_TIMES
from ltr.data.protocols.registry import PROTOCOLS
from ltr.data.protocols.settings import SplitSettings
from ltr.data.ratings import looks_like_0_to_4, rescaled
from ltr.data.spellings import check_spellings
from ltr.data.times import in_zone
from ltr.trec.qrels import write_qrels

log = logging.getLogger(__name__)

LAYOUTS: dict[str, Callable[[Listing], Contents | None]] = {
    "the track's 2015 or 2016 files": read_batch,
    "the track's 2013 or 2014 files": read_profiles,
    "TSMC2014 check-ins": read_tsmc,
    "SNAP check-ins": read_snap,
    "a log of positions and clicks": read_search_log,
    "LibCity's atomic files": read_libcity,
    "Massive-STEPS' check-ins": read_city_checkins,
    "train and test files of visits": read_split_files,
    "RecBole's atomic files": read_recbole,
    "POINTREC's files": read_pointrec,
    "GNPR-SID's files": read_gnpr_sid,
    "LETOR files": read_letor_folder,
}
"""Readers of published layouts, tried in this order. Each gives None for a folder of another."""

_FORMAT_VERSION = 3
"""Format 1 knew one scale of ratings. Format 2 did not declare ids that look spoilt as exact."""
_FACTS = {"timezone": str, "track": str, "generated": bool, "notes": list}
_FACTS |= {"training_share": float, "own_clocks": bool}
_DATA_FILES = (
    rf"(?!readme|licen[cs]e|requirements).*\.({'|'.join(TABLE_FORMATS)}|txt|json|ndjson|xlsx?|ods"
    "|dat|qrels|zip|inter|item|user|net|weight|position|letor|svm)"
)
_OUTPUT_FOLDERS = ("candidates", "features", "qrels", "runs", "pooled-runs", "study")
_UNREAD = "Files that are not read: "
_MOMENTS = Schema("requests", (Column("time", "time"),))
_NAMED_FILES = 20
_EXACT_IDS = {table: {"exact_ids": True} for table in TABLES}
_SPOILT = (
    "Some ids look spoilt by a spreadsheet, which may have merged or split people or venues. They "
    "are taken as an earlier release saved them."
)


def read_folder(
    listing: Listing,
    *,
    timezone: str | None = None,
    qrels: TableSource | None = None,
    declare: Declare = None,
) -> Dataset:
    """Read a folder. Its own tables replace a layout's, except that its venues add to them."""
    facts, saved = _read_facts(listing)
    is_older = facts.pop("format_version", _FORMAT_VERSION) < _FORMAT_VERSION
    declared_here = (path := listing.one(r"declare\.toml")) and read_declarations(path)
    declare = combined(
        saved, declared_here or None, declare, None if qrels is None else "qrels.file="
    )
    listing.declared = declarations(declare)
    found = next(filter(None, (read(listing) for read in LAYOUTS.values())), Contents({}))
    own = {table: path for table, path in listing.tables.items() if path not in listing.used}
    if listing.only and not found.tables:
        raise InputError(
            f"is a file; name the folder that holds it, {listing.folder}", listing.only
        )
    if not (found.tables or set(own) - {"qrels"}):
        raise InputError(
            f"holds no dataset; expected tables such as venues.csv and ratings.csv"
            f", or {', '.join(LAYOUTS)}. For a table with another name or no header, use "
            "--declare TABLE.file=NAME and TABLE.header=NAME,NAME",
            listing.folder,
        )
    tables = {**found.tables, **own} | ({} if qrels is None else {"qrels": qrels})
    listing.used += own.values()
    declare = combined({t: keys for t, keys in found.declare.items() if t not in own}, declare)
    if "venues" in own and "venues" in found.tables:
        theirs = declarations(found.declare)["venues"]
        tables["venues"] = _overlay(
            (own["venues"], listing.declared["venues"]), (found.tables["venues"], theirs)
        )
        declare["venues"] = {"exact_ids": listing.declared["venues"].exact_ids}
    runs = {path.stem: path for path in listing.peek(".*", within="official-runs")}
    fields = {"official_runs": runs, **found.fields, **facts}
    own_clocks = fields.pop("own_clocks", False) and not timezone
    zone, notes = fields.pop("timezone", None), list(map(str, fields.pop("notes", found.notes)))
    if "qrels" in own and not own["qrels"].name.lower().startswith(("qrels.", "realeval")):
        notes.append(f"The judgments are those of {own['qrels'].name}.")
    later = listing.one(r"own_checkins\.\w+") if "protocol" in facts else None
    notes += _unread(listing, [*fields["official_runs"].values(), qrels], "qrels" in tables)

    def assembled(declare: Declare, *more_notes: str) -> Dataset:
        return make_dataset(
            listing.name,
            timezone=timezone or zone,
            own_clocks=own_clocks,
            notes=[*notes, *more_notes],
            declare=declare,
            **tables,
        )

    try:
        dataset = assembled(declare)
    except InputError as error:
        if not is_older:
            raise
        dataset = assembled(combined(declare, _EXACT_IDS), _SPOILT)
        if not _has_spoilt_ids(dataset):
            raise
        log.warning("%s %s", _SPOILT, error)
    if later:
        dataset = _with_own_checkins(dataset, later)
    files = [*listing.used, *(listing.spare.used if listing.spare else ()), *dataset.files]
    return replace(dataset, **fields, files=tuple(dict.fromkeys(files)))


def _with_own_checkins(data: Dataset, path: Path) -> Dataset:
    """A saved next-venue dataset, with its later check-ins, and the times of its requests."""

    def on_its_clock(table: pd.DataFrame) -> pd.DataFrame:
        return in_zone(table, data.timezone) if data.timezone else table

    moments = {
        name: on_its_clock(
            as_table(data.requests[[name]].set_axis(["time"], axis=1), _MOMENTS).to_pandas()
        )["time"]
        for name in REQUEST_TIMES
        if name in data.requests
    }
    declared = Declaration(exact_ids=data.declared["checkins"].exact_ids)
    own = on_its_clock(read_part(CHECKINS, path, declared)[0].to_pandas())
    return replace(data, requests=data.requests.assign(**moments), own_checkins=own)


def _unread(listing: Listing, others: list[object], is_judged: bool) -> list[str]:
    """A note on the data that was passed over, since a misnamed table would just be missing."""
    used = {Path(path).resolve() for path in (*listing.used, *others) if is_path(path)}
    files = [path for path in listing.peek(_DATA_FILES) if path.resolve() not in used]
    if not is_judged and listing.declared["qrels"].file is None:
        for path in filter(_holds_qrels, files):
            remedy = listing.declared["qrels"].remedy(f"file={path.name}", "file=")
            raise InputError(f"looks like judgments; name it qrels.txt, or move it{remedy}", path)
    names = [path.name for path in files] + [
        f"{folder.name}/"
        for folder in sorted(listing.folder.glob("[!._]*"))
        if folder.is_dir() and folder.name not in _OUTPUT_FOLDERS and not listing.only
        if listing.peek(_DATA_FILES, folder.name)
        and not any(folder.resolve() in p.parents for p in used)
    ]
    if not names or listing.is_known:
        return []
    more = f" and {len(names) - _NAMED_FILES:,} more" if len(names) > _NAMED_FILES else ""
    note = f"{_UNREAD}{', '.join(names[:_NAMED_FILES])}{more}."
    log.warning("%s To use one, name it after its table, or --declare TABLE.file=NAME.", note)
    return [note]


def _holds_qrels(path: Path) -> bool:
    if format_of(path) not in ("txt", "tsv", "dat") or re.match("desc-doc|geo-", path.name):
        return False
    with suppress(InputError):
        top = next(iter_text(path), "")[:4096].splitlines()[:-1]
        return bool(top) and all(re.fullmatch(r"\S+\s+Q?0\s+\S+\s+-?\d\s*", line) for line in top)
    return False


def _overlay(*sources: tuple[TableSource, Declaration]) -> pd.DataFrame:
    """The user's venues and a layout's. The user's word holds where both have one."""

    def read(source: TableSource, declared: Declaration) -> pd.DataFrame:
        table, origin = read_part(VENUES, source, declared)
        return rescaled(table, declared, origin)[0].to_pandas().set_index("venue_id")

    own, other = (read(*source) for source in sources)
    return own.combine_first(other).reset_index()


def _read_facts(listing: Listing) -> tuple[dict[str, Any], Declare]:
    """What `write_dataset` knows beyond the tables: fields of the Dataset, and declarations."""
    if not (path := listing.one(r"dataset\.json")):
        return {}, None
    saved = read_json(path)
    if not isinstance(saved, dict) or saved.get("format_version") not in (1, 2, _FORMAT_VERSION):
        message = f"expected format_version 1 to {_FORMAT_VERSION}; update ltr, or remove the file"
        raise InputError(message, path)
    if saved["format_version"] == 1:  # it knew one scale, and allowed fractions on it
        saved["declare"] = combined("ratings.scale=0-4")
    types = _FACTS | {"declare": dict, "protocol": str, "time_ordered": bool, "validation": bool}
    facts = {key: saved[key] for key in types if saved.get(key) is not None}
    for key, value in facts.items():
        if not isinstance(value, types[key]):
            raise InputError(f"{key} must be a {types[key].__name__}, not {value!r}", path)
    moves = NextMove.name if facts.pop("time_ordered", False) else None
    split = SplitSettings(validation=facts.pop("validation", False))
    if name := facts.get("protocol", moves):
        if name not in PROTOCOLS:
            raise InputError(f"unknown protocol '{name}'; {did_you_mean(name, PROTOCOLS)}", path)
        facts["protocol"] = PROTOCOLS[name](split)
    facts["format_version"] = saved["format_version"]
    return facts, facts.pop("declare", None)


def write_dataset(dataset: Dataset, folder: StrPath, format: str = "csv") -> Path:
    """Save a dataset as a new folder of tables, which `load_dataset` reads back.

    Parameters
    ----------
    dataset
        Any dataset, whatever layout it was read from.
    folder
        A new or empty folder. It is filled only once every table has been written.
    format
        `csv`, `tsv`, `jsonl` or `parquet`. The judgments are always `qrels.txt`.

    Returns
    -------
    Path
        The folder.

    Examples
    --------
    >>> import ltr
    >>> ltr.write_dataset(ltr.load_dataset("demo"), "my-city", "parquet")  # doctest: +SKIP
    PosixPath('my-city')
    """
    if (shown := dataset.impressions) is not None and (pairs := dataset.candidates) is not None:
        unlogged = pairs[~is_in(pairs["query_id"], shown["query_id"])]
        dataset = replace(dataset, candidates=unlogged)  # the log gives the others again
    if dataset.protocol.has_positions:  # and its judgments
        dataset = replace(dataset, qrels=None, requests=dataset.requests.drop(columns="split"))
    with new_folder(folder) as draft:
        for table in TABLES:
            if (frame := getattr(dataset, table)) is None or not len(frame):
                continue
            if table == "qrels":
                write_qrels(draft / "qrels.txt", frame)
            else:
                write_table(draft / f"{table}.{format}", frame)
        if dataset.own_checkins is not None:
            write_table(draft / f"own_checkins.{format}", dataset.own_checkins)
        facts = {"format_version": _FORMAT_VERSION} | {key: getattr(dataset, key) for key in _FACTS}
        facts["notes"] = [n for n in dataset.notes if not n.startswith((_UNREAD, UNUSED_COLUMNS))]
        facts["protocol"] = dataset.protocol.name if dataset.protocol.fixed_split else None
        facts["time_ordered"] = dataset.protocol.time_ordered
        if dataset.protocol.split.validation:
            facts["validation"] = True
        facts["declare"] = _declarations_for(dataset)
        write_text(draft / "dataset.json", json.dumps(facts, indent=2) + "\n")
    return Path(folder)


def _declarations_for(dataset: Dataset) -> dict[str, dict[str, Any]]:
    """What must be declared for a dataset's own tables to be taken as they are.

    It is as little as will do, since people put their own tables in a saved folder.
    """
    needed: list[Declare] = []
    if dataset.ratings is not None:
        ratings = dataset.ratings[["rating", "website_rating"]].to_numpy(float)
        if not looks_like_0_to_4(ratings[~np.isnan(ratings)]):
            needed.append("ratings.scale=0-4")
    for table, declared in dataset.declared.items():
        for key in ("keep", "categorical"):
            for name in getattr(declared, key):
                # A flat log's column may have moved to another table.
                homes = ("requests", "venues", table) if table == "impressions" else (table,)
                if home := next((t for t in homes if _has_column(dataset, t, name)), None):
                    earlier = combined(*needed).get(home, {}).get(key, [])
                    needed.append({home: {key: [*earlier, name]}})
    if dataset.features is not None:
        needed.append({"features": {"keep": list(dataset.features.columns[2:])}})
    if _has_spoilt_ids(dataset):
        needed.append(_EXACT_IDS)
    ids = _ids_of(dataset)
    try:
        check_spellings(ids, {table: Origin(table) for table in ids})
    except InputError:
        needed.append(_EXACT_IDS)
    return combined(*needed)


def _ids_of(dataset: Dataset) -> dict[str, pa.Table]:
    """Each table's columns of ids."""
    frames = {table: frame for table in TABLES if (frame := getattr(dataset, table)) is not None}
    named = {table: [c.name for c in TABLES[table].columns if c.kind == "id"] for table in frames}
    return {table: pa.table(frame.filter(named[table])) for table, frame in frames.items()}


def _has_spoilt_ids(dataset: Dataset) -> bool:
    columns = (
        ids.cast(pa.string()) for table in _ids_of(dataset).values() for ids in table.columns
    )
    return any(find_damaged(column) or find_float_twin(column) for column in columns)


def _has_column(dataset: Dataset, table: str, name: str) -> bool:
    frame = getattr(dataset, table)
    return frame is not None and plain_name(name) in (plain_name(str(c)) for c in frame)
