"""The 2013 and 2014 tracks: contexts, examples and profiles. A profile × context is a request."""

import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import pandas as pd
import pyarrow as pa

from ltr.core.errors import InputError
from ltr.core.files import format_of
from ltr.core.jsonfiles import parse_json, read_json
from ltr.core.tables.conform import conform
from ltr.core.tables.files import from_records, read_table
from ltr.core.tables.origin import Origin
from ltr.core.tables.schema import RATINGS, REQUESTS, VENUES, Column, Schema, plain_name
from ltr.data.layouts.listing import Contents, Listing

TRACK_SCALE = {"ratings": {"scale": "0-4"}}

_PLACE = tuple(column for column in REQUESTS.columns if column.name in ("lat", "lon"))
_CITY = (Column("city", "text", True, ("name",)), Column("state"))
_CONTEXTS = Schema("contexts", (Column("id", "id", True), *_CITY, *_PLACE), ("id",))
_MAPPING = Schema("contexts", (Column("old_id", "id", True), *_CITY, Column("year", "id", True)))
_PROFILES = replace(
    RATINGS,
    name="profiles",
    columns=(replace(RATINGS.columns[0], loose=("id", "profile")), *RATINGS.columns[1:]),
)


def read_profiles(listing: Listing) -> Contents | None:
    """A folder with the track's profiles. Beside a ratings table, they are something else."""
    if "ratings" in listing.tables or not (paths := listing.all(r"profiles.*\.(csv|tsv|json)")):
        return None
    examples = listing.one(r"examples.*\.(csv|tsv|json)")
    if not examples:
        raise InputError("has profiles, but no examples*.csv or examples*.json", listing.folder)
    year = "2013" if "2013" in f"{examples.name}{paths[0].name}" else "2014"
    # 2014 has the same people twice, with 70 and with 100 examples. Equal rows merge.
    ratings = pa.concat_tables([_read(p, _PROFILES) for p in paths], promote_options="default")
    tables = {"ratings": ratings, "venues": _read(examples, replace(VENUES, name="examples"))}
    if path := listing.one(r"contexts.*\.(csv|tsv|json)"):
        contexts = read_contexts(path)
    elif path := listing.one(r"id_mapping\.csv"):
        contexts = _mapped_contexts(path, year)
    else:
        return Contents(tables, fields={"track": year}, declare=TRACK_SCALE)
    if lists := listing.all(r".*\.json", within="venues"):
        venues, contexts = _listed_venues(lists, contexts)
        tables["venues"] = pd.concat([tables["venues"].to_pandas(), venues])
    people = pd.DataFrame({"user_id": ratings["user_id"].unique().to_pandas()})
    requests = people.merge(contexts, how="cross")
    requests["query_id"] = requests["user_id"] + "-" + requests.pop("id")
    return Contents(tables | {"requests": requests}, fields={"track": year}, declare=TRACK_SCALE)


def city_name(city: object, state: object) -> str | None:
    """`Erie, PA`."""
    return ", ".join(part for part in (city, state) if isinstance(part, str) and part) or None


def read_contexts(path: Path) -> pd.DataFrame:
    """`id, city, lat, lon`, with the state in the city's name."""
    return _named(_read(path, _CONTEXTS).to_pandas())


def _named(contexts: pd.DataFrame) -> pd.DataFrame:
    contexts = contexts.reindex(columns=["id", "city", "state", "lat", "lon"])
    return contexts.assign(city=list(map(city_name, contexts["city"], contexts.pop("state"))))


def _mapped_contexts(path: Path, year: str) -> pd.DataFrame:
    """The contexts as the track's later list of old and new ids gives them, without places."""
    mapping = read_table(path, _MAPPING).to_pandas()
    mapping = mapping[mapping["year"] == year].drop_duplicates("old_id")
    return _named(mapping.assign(id=mapping["old_id"]))


def _read(path: Path, schema: Schema) -> pa.Table:
    """A table, or the track's JSON form of it: an object from each id to its row or rows."""
    if format_of(path) != "json":
        return read_table(path, schema)
    try:
        records = [
            {"id": key, **row}
            for key, rows in read_json(path).items()
            for row in (rows if isinstance(rows, list) else [rows])
        ]
    except (AttributeError, TypeError):
        raise InputError(f"expected a JSON object of {schema.name} by their id", path) from None
    return conform(from_records(records), schema, Origin(path))[0]


def _listed_venues(paths: list[Path], contexts: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Venues from a file for each city, and the contexts with any missing place filled in.

    The lists place a venue only by its town or postal area, so all get their context's place.
    """
    files = {plain_name(path.stem): path for path in paths}
    venues, placed = [], []
    for context in contexts.to_dict("records"):
        name = re.sub(r"^St\.? ", "Saint ", context["city"])
        if path := files.get(plain_name(name)) or files.get(plain_name(name.split(",")[0])):
            listed, centre = _read_list(path)
            if pd.isna(context["lat"]):
                context |= centre
            place = {key: context[key] for key in ("city", "lat", "lon")}
            venues += [
                {"venue_id": f"{context['id']}-{key}", **venue, **place}
                for key, venue in listed.items()
            ]
        placed.append(context)
    return pd.DataFrame(venues), pd.DataFrame(placed)


def _read_list(path: Path) -> tuple[dict[str, dict[str, object]], dict[str, float]]:
    """A list's distinct venues by their Yelp name, and their median place."""
    try:
        rows = parse_json(path.read_text("mac_roman"), path)["Venues"]
        distinct = {row["yelp url"].rpartition("/")[2]: row for row in rows}
        places = pd.DataFrame([(r["Lat"], r["long"]) for r in rows], None, ["lat", "lon"], float)
        venues = {
            key: {"name": row["name"], "url": _address(row["url"]) or row["yelp url"]}
            for key, row in distinct.items()
        }
    except (AttributeError, KeyError, TypeError):
        raise InputError("expected Venues with name, url, yelp url, Lat and long", path) from None
    return venues, places.median().to_dict()


def _address(link: str | None) -> str | None:
    """The page that a percent-encoded link, or one of Yelp's redirects, stands for."""
    link = unquote((link or "").removeprefix("http:///biz_redir?url="))
    try:
        parts = urlsplit(link)
    except ValueError:
        return None
    usable = parts.scheme in ("http", "https") and re.fullmatch(r"[\w-]+(\.[\w-]+)+", parts.netloc)
    return quote(link, safe="%/:?#@!$&'()*+,;=~") if usable else None
