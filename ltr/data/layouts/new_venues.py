"""Gowalla and Yelp as split by Rahmani et al.: visit counts in `train`, `tune` and `test` files."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from ltr.core.errors import InputError
from ltr.core.files import iter_lines
from ltr.core.tables.conform import conform
from ltr.core.tables.origin import Origin
from ltr.core.tables.schema import FRIENDS, VENUES, VISITS, Schema
from ltr.data.judgments import visit_requests
from ltr.data.layouts.listing import Contents, Listing
from ltr.data.protocols.new_venues import NewVenues

_NOTE = (
    "The features come from the train file, the rankers learn from tune, and the scores are on "
    "test. All venues are ranked, less the person's training venues, so every answer is a real "
    "move and a discovery."
)
_VISIT = ("user_id", "venue_id", "count")


def read_new_venues(listing: Listing) -> Contents | None:
    """`*_train.txt`, `*_tune.txt` and `*_test.txt`, and any places, friends and categories."""
    patterns = [rf"(.*_)?{part}\.txt" for part in ("train", "tune", "test")]
    if not all(map(listing.peek, patterns)):
        return None
    train, tune, test = (_read(listing.one(name), _VISIT, VISITS) for name in patterns)
    for name, later in (("tune", tune), ("test", test)):
        if len(shared := later.merge(train, on=["user_id", "venue_id"])):
            person, venue = shared.iloc[0][["user_id", "venue_id"]]
            message = f"person {person} has venue {venue} in both train and {name}; keep one"
            raise InputError(message, listing.folder)
    requests, qrels = visit_requests(tune, test)
    tables = {"visits": train, "requests": requests, "qrels": qrels}
    if path := listing.one(r"(.*_)?social_relations\.txt"):
        tables["friends"] = _read(path, ("user_id", "friend_id"), FRIENDS)
    if path := listing.one(r"(.*_)?poi_coos\.txt"):
        tables["venues"] = venues = _read(path, ("venue_id", "lat", "lon"), VENUES)
        if path := listing.one(r"(.*_)?poi_categories\.txt"):
            kinds = _read(path, ("venue_id", "kind"), Schema("categories", ()))
            cells = ("kind" + kinds["kind"] + "|").groupby(kinds["venue_id"]).sum().str[:-1]
            venues["categories"] = venues["venue_id"].map(cells)
    return Contents(tables, [_NOTE], {"protocol": NewVenues()})


def _read(path: Path | None, names: tuple[str, ...], schema: Schema) -> pd.DataFrame:
    """Lines of fields between white space, with no header."""
    assert path is not None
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
