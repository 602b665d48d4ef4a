"""The 2015 and 2016 tracks: one JSON request a line, and a collection of venues."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ltr.core.conform import Origin, conform
from ltr.core.errors import InputError
from ltr.core.files import read_utf8
from ltr.core.jsonfiles import iter_json_lines
from ltr.core.schema import CANDIDATES, RATINGS, REQUESTS, Column, Schema
from ltr.core.tables import from_records, read_table
from ltr.datasets.assembly import CONTEXT_COLUMNS
from ltr.datasets.listing import Listing
from ltr.datasets.trec_crawl import read_crawl
from ltr.datasets.trec_profiles import city_name, read_contexts

log = logging.getLogger(__name__)

REQUEST_FILES = r".*requests.*\.json"
_COLLECTION_FILES = r"(.*collection.*|fullBatchExamples.*)\.csv"
_GENDERS = {"f": "female", "m": "male"}
_CITY = r"^TRECCS-\d+-(\d+)$"
_FACETS = {"Trip type": "trip_type", "Trip duration": "duration", "Group type": "group"}

Record = dict[str, Any]


def read_batch(listing: Listing, spare: Listing | None = None) -> tuple[str, dict[str, Any]]:
    """The year and the tables of a folder. `spare` has details of venues that it may lack."""
    path = listing.one(REQUEST_FILES)
    assert path
    rows: dict[str, list[tuple[int, Record]]] = {"requests": [], "ratings": [], "candidates": []}
    for line, request in iter_json_lines(path):
        try:
            for table, record in _records(request):
                rows[table].append((line, record))
        except (KeyError, TypeError, AttributeError) as error:
            cause = f"lacks {error}" if isinstance(error, KeyError) else "has a field of wrong type"
            remedy = "expected id and body, with location and person (id, preferences) in the body"
            raise InputError(f"the request {cause}; {remedy}", path, line) from None
    if not rows["requests"]:
        raise InputError("is empty; expected one JSON request a line", path)
    tables = {
        schema.name: _check(rows[schema.name], schema, path)
        for schema in (REQUESTS, RATINGS, CANDIDATES)
        if rows[schema.name]
    }
    tags: dict[str, set[str]] = {}
    for _, pair in rows["candidates"]:
        tags.setdefault(str(pair["doc_id"]), set()).update(pair.get("tags", ()))
    requests = tables["requests"].to_pandas()
    cities = _cities([listing, spare] if spare else [listing], requests)
    requests["city"] = requests.pop("city_id").map(cities).fillna(requests["city"])
    named = {*tags, *(tables["ratings"]["venue_id"].to_pylist() if "ratings" in tables else ())}
    venues = _venues(listing, spare, sorted(named), cities)
    tagged = any("tags" in pair for _, pair in rows["candidates"])
    if tagged:
        venues["tags"] = venues["venue_id"].map({v: "|".join(sorted(t)) for v, t in tags.items()})
    year = "2016" if tagged or "phase" in path.name.lower() else "2015"
    return year, tables | {"requests": requests, "venues": venues}


def _records(request: Record) -> Iterator[tuple[str, Record]]:
    body, query = request["body"], request["id"]
    person, place = body["person"], body["location"]
    gender = str(person.get("gender") or "").strip().lower()
    context = {
        "query_id": query,
        "user_id": person["id"],
        "city_id": place.get("id"),
        "city": city_name(place.get("name"), place.get("state")),
        "lat": place.get("lat"),
        "lon": place.get("lng"),
        "age": person.get("age"),
        "gender": _GENDERS.get(gender, gender),
    }
    yield "requests", context | {name: body.get(name) for name in CONTEXT_COLUMNS}
    for example in person.get("preferences") or ():
        rated = {"venue_id": example["documentId"], "rating": example["rating"]}
        yield "ratings", {"user_id": person["id"], **rated, "tags": _tags(example)}
    for venue in request.get("candidates") or ():
        if isinstance(venue, str):
            yield "candidates", {"query_id": query, "doc_id": venue}
        else:
            pair = {"query_id": query, "doc_id": venue["documentId"]}
            yield "candidates", pair | {"tags": _tags(venue)}


def _tags(item: Record) -> list[str]:
    return sorted({tag.strip().lower() for tag in item.get("tags") or ()} - {""})


def _check(rows: Sequence[tuple[int, Record]], schema: Schema, path: Path) -> pa.Table:
    table = from_records([record for _, record in rows])
    table = table.select(schema.key) if schema is CANDIDATES else table
    return conform(table, schema, Origin(path, lambda row: rows[row][0]))[0]


def _cities(listings: Sequence[Listing], requests: pd.DataFrame) -> dict[str, str]:
    """Each city's name by its number. The collection has numbers only."""
    cities = dict(requests[["city_id", "city"]].dropna().sort_values("city").to_numpy())
    for path in (path for listing in listings for path in listing.all(r"contexts.*\.csv")):
        cities |= dict(read_contexts(path)[["id", "city"]].to_numpy())
    return cities


def _venues(
    listing: Listing, spare: Listing | None, named: list[str], cities: Mapping[str, str]
) -> pd.DataFrame:
    """The collection, and every venue that a request names, with what the crawls know of them."""
    ids = pa.array(named, pa.string())
    parts = [_read_collection(path) for path in listing.all(_COLLECTION_FILES)]
    for part in map(_read_collection, spare.all(_COLLECTION_FILES) if spare else ()):
        parts.append(part.filter(pc.is_in(part["venue_id"], ids)))
    city = pc.struct_field(pc.extract_regex(ids, _CITY.replace("(", "(?P<city>")), "city")
    nothing = pa.nulls(len(ids), pa.string())
    parts.append(pa.table({"venue_id": ids, "city": city, "url": nothing, "name": nothing}))
    venues = pa.concat_tables(parts).to_pandas().drop_duplicates("venue_id", ignore_index=True)
    venues["city"] = venues["city"].map({c: cities.get(c, c) for c in venues["city"].unique()})
    source = spare if spare and not listing.peek(r"attractions\.dat") else listing
    attractions, categorised = source.one(r"attractions\.dat"), source.all(r".*Categorized.*\.txt")
    if not (attractions or categorised):
        return venues
    # The number only joins the crawl to the collection. It reflects how that was built, so it goes.
    numbers = pd.to_numeric(venues["venue_id"].str.slice(7, 15), errors="coerce")
    details = read_crawl(attractions, categorised).reindex(numbers).set_axis(venues.index)
    venues["name"] = venues["name"].fillna(details.pop("name"))
    return venues.join(details)


def _read_collection(path: Path) -> pa.Table:
    """`docid,city,url,title` without a header. The track's own files have rows cut short."""
    names, damaged = ["venue_id", "city", "url", "name"], []

    def skip(row: Any) -> str:
        damaged.append(row.text)
        return "skip"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(read_utf8(path)),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(invalid_row_handler=skip),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"cannot be read as a collection: {error}", path) from None
    if len(damaged) > len(table):
        raise InputError(f"expected rows of docid,city,url,title, not '{damaged[0][:60]}'", path)
    if len(damaged) > 1:
        log.warning("%s: left out %d rows that do not have four fields", path, len(damaged))
    return table.filter(pc.utf8_is_digit(table["city"]))  # a header or an empty row has no number


def read_appropriateness(path: Path) -> pd.DataFrame:
    """The crowd's scores, with `Trip type: Business` as the facet `trip_type` and `business`."""
    columns = (
        Column("category", "text", True),
        Column("context", "text", True),
        Column("score", "number", True, ("appropriateness score",), -1, 1),
    )
    table = read_table(path, Schema("appropriateness scores", columns)).to_pandas()
    parts = table["context"].str.partition(": ")
    table = table.assign(facet=parts[0].map(_FACETS), value=parts[2].str.lower())
    return table.groupby(["category", "facet", "value"], as_index=False)["score"].mean()
