"""A split that was made elsewhere: `train` and `test` files, and perhaps one for validation.

They may be tables of visits or check-ins, RecBole's `.inter` files, LightGCN's lists, SciPy's
sparse arrays, or Rahmani et al.'s lines of `person venue visits`.
"""

from dataclasses import replace
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import pyarrow as pa

from ltr.core.errors import InputError
from ltr.core.files import format_of, iter_lines
from ltr.core.tables.conform import conform
from ltr.core.tables.files import TABLE_FORMATS, read_table
from ltr.core.tables.origin import Origin
from ltr.core.tables.schema import CHECKINS, FRIENDS, VENUES, VISITS, Schema
from ltr.data.judgments import visit_requests
from ltr.data.layouts.listing import Contents, Listing
from ltr.data.layouts.recbole import with_items
from ltr.data.protocols.new_venues import NewVenues
from ltr.data.protocols.next_checkin import NextCheckin, is_in_order
from ltr.data.protocols.own_split import OwnSplit, split_tables

_PARTS = {"train": "train(ing)?", "valid": "val|vali|valid|validation|dev|tune", "test": "test"}
_FORMATS = "|".join((*TABLE_FORMATS, "xlsx", "inter", "txt", "npz"))
_PAIR = ["user_id", "venue_id"]
_VISIT = (*_PAIR, "count")
_SAMPLED_LINES = 1000
_RETURNS = 0.01
"""If this share of the test check-ins are returns, the split is not one of new venues."""
_RAHMANI = (
    "Under new-venues, the features come from the train file, the rankers learn from tune, and the "
    "scores are on test. Any venue may be offered but the person's training venues."
)


def read_split_files(listing: Listing) -> Contents | None:
    """Files such as `train.txt`, `town.valid.inter` or `gowalla_test.npz`, as one dataset."""
    patterns = {part: rf"(.*[._-])?({names})\.({_FORMATS})" for part, names in _PARTS.items()}
    trains = listing.peek(patterns["train"])
    has_own = {"checkins", "visits", "features"} & set(listing.tables)
    if has_own or not (trains and listing.peek(patterns["test"])) or _is_other_text(trains[0]):
        return None
    paths = {part: path for part, pattern in patterns.items() if (path := listing.one(pattern))}
    width = _fields_of_a_pair(paths["train"])
    parts = {part: _read_part(path, width, listing) for part, path in paths.items()}
    tables = _places_and_friends(listing)
    if "valid" in paths and "tune" in paths["valid"].name.lower() and width:
        _check_apart(parts, listing.folder)
        requests, qrels = visit_requests(parts["valid"], parts["test"])
        tables |= {"visits": parts["train"], "requests": requests, "qrels": qrels}
        return Contents(tables, [_RAHMANI], {"protocol": NewVenues()})
    sizes = ", ".join(f"{len(parts[part]):,} in {path.name}" for part, path in paths.items())
    note = f"The split is the dataset's own, and each row is a visit: {sizes}."
    untimed = [paths[part] for part, rows in parts.items() if "time" not in rows]
    if 0 < len(untimed) < len(parts):
        raise InputError("has no times, but another part has; give them to all or none", untimed[0])
    if untimed:
        split, notes = split_tables(parts)
        return with_items(
            Contents(tables | split, [note, *notes], {"protocol": OwnSplit()}), listing
        )
    if len({rows["time"].dt.tz is None for rows in parts.values()}) > 1:
        raise InputError(
            "some parts' times have a zone and others none; give all one", listing.folder
        )
    checkins = pd.concat([rows.assign(split=p) for p, rows in parts.items()])
    checkins = checkins.drop(columns="count")
    returns = len(parts["test"].merge(parts["train"][_PAIR].drop_duplicates()))
    is_sequence = returns > _RETURNS * len(parts["test"]) and is_in_order(checkins)
    protocol = NextCheckin() if is_sequence else OwnSplit()
    found = Contents(tables | {"checkins": checkins}, [note], {"protocol": protocol})
    found = with_items(found, listing)
    columns = [column.name for column in VENUES.match([*checkins]).values()]
    has_places = "venues" in {*found.tables, *listing.tables} or "lat" in columns
    if checkins["time"].dt.tz and not has_places:
        note += " No venue has a place, so hours are in UTC, unless --timezone names a zone."
        return replace(found, notes=[note], fields={**found.fields, "timezone": "UTC"})
    return found


def _is_other_text(path: Path) -> bool:
    """Whether a text file has `feature:value` pairs, as LETOR's do, and so is not of visits."""
    if format_of(path) != "txt":
        return False
    lines = (line for _, line in iter_lines(path) if not line.lstrip().startswith("#"))
    return any(":" in field for field in next(lines, "").split()[1:2])


def _fields_of_a_pair(train: Path) -> int | None:
    """For text with a line for each person and venue, its number of fields, and not a list's."""
    if format_of(train) != "txt":
        return None
    lines = [line.split() for _, line in islice(iter_lines(train), _SAMPLED_LINES)]
    widths = {len(fields) for fields in lines}
    if widths - {2, 3} and len({fields[0] for fields in lines}) == len(lines):
        return None
    # Lines of one width may be in any order, so that a person's second is far from their first.
    people = [line.split(maxsplit=1)[0] for _, line in iter_lines(train)]
    return min(len(lines[0]), len(_VISIT)) if len(set(people)) < len(people) else None


def _read_part(path: Path, width: int | None, listing: Listing) -> pd.DataFrame:
    """`user_id, venue_id, count`, and any `time` and other columns that the file has."""
    kind = format_of(path)
    if kind == "npz":
        rows = _read_array(path)
    elif kind == "txt":
        rows = _read_lines(path, _VISIT[:width], VISITS) if width else _read_lists(path)
    else:
        timed = replace(CHECKINS, declared=listing.declared["checkins"])
        either = (*VISITS.columns, replace(CHECKINS.columns[2], required=False))
        rows = read_table(path, replace(timed, columns=either)).to_pandas()
        rows = rows.dropna(axis=1, how="all")
        if "time" in rows and rows["time"].isna().any():
            read_table(path, timed)  # names the line that has no time
    if rows.empty:
        raise InputError("has no rows", path)
    return rows if "count" in rows else rows.assign(count=1.0)


def _read_array(path: Path) -> pd.DataFrame:
    """People × venues, as `scipy.sparse.save_npz` writes them. The ids are the positions."""
    from scipy import sparse

    try:
        matrix = sparse.load_npz(path)
        if matrix.format in ("csr", "csc"):
            matrix.check_format()
        entries = sparse.coo_array(matrix)
        (people, venues), counts = entries.coords, entries.data.astype(float)
    except (ValueError, KeyError, OSError, EOFError, BadZipFile) as error:
        raise InputError(f"is no sparse matrix from SciPy's save_npz: {error}", path) from None
    ids = (pa.array(numbers).cast(pa.string()) for numbers in (people, venues))
    return pa.table([*ids, counts], _VISIT).filter(counts > 0).to_pandas()


def _read_lists(path: Path) -> pd.DataFrame:
    """LightGCN's lines: a person, and then their venues, if they have any."""
    lines = [line.split() for _, line in iter_lines(path)]
    people = np.repeat([fields[0] for fields in lines], [len(fields) - 1 for fields in lines])
    venues = [venue for fields in lines for venue in fields[1:]]
    return pd.DataFrame({"user_id": people, "venue_id": venues})


def _read_lines(path: Path, names: tuple[str, ...], schema: Schema) -> pd.DataFrame:
    """Lines of fields between white space, with no header."""
    lines = {number: line.split() for number, line in iter_lines(path)}
    for number, fields in lines.items():
        if len(fields) != len(names):
            raise InputError(f"expected {' '.join(names)}, not {len(fields)} fields", path, number)
    if not lines:
        raise InputError("has no rows", path)
    table = pa.table(dict(zip(names, zip(*lines.values(), strict=True), strict=True)))
    if schema is VENUES:
        table = table.append_column("name", pa.nulls(len(table)))
    return conform(table, schema, Origin(path, list(lines).__getitem__))[0].to_pandas()


def _places_and_friends(listing: Listing) -> dict[str, pd.DataFrame]:
    """Rahmani et al.'s files of coordinates, categories and friendships, if there are any."""
    tables = {}
    if path := listing.one(r"(.*_)?social_relations\.txt"):
        tables["friends"] = _read_lines(path, ("user_id", "friend_id"), FRIENDS)
    if path := listing.one(r"(.*_)?poi_coos\.txt"):
        tables["venues"] = venues = _read_lines(path, ("venue_id", "lat", "lon"), VENUES)
        if path := listing.one(r"(.*_)?poi_categories\.txt"):
            kinds = _read_lines(path, ("venue_id", "kind"), Schema("categories", ()))
            cells = ("kind" + kinds["kind"] + "|").groupby(kinds["venue_id"]).sum().str[:-1]
            venues["categories"] = venues["venue_id"].map(cells)
    return tables


def _check_apart(parts: dict[str, pd.DataFrame], folder: Path) -> None:
    for name, later in (("tune", parts["valid"]), ("test", parts["test"])):
        if len(shared := later.merge(parts["train"], on=_PAIR)):
            person, venue = shared.iloc[0][_PAIR]
            message = f"person {person} has venue {venue} in both train and {name}; keep one"
            raise InputError(message, folder)
