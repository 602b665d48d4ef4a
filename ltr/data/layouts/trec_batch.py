"""The 2015 and 2016 tracks: one JSON request a line, with its profile and candidates.

Their venues are the collection's. Those of 2015 get the details that Siena College's team crawled.
"""

import html
import io
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ltr.core.cache import Arrays, cached_arrays, fingerprint
from ltr.core.errors import InputError
from ltr.core.files import StrPath, format_of, iter_text, read_text, read_utf8, sha256
from ltr.core.jsonfiles import JsonObject
from ltr.core.tables.cells import parse_cells
from ltr.core.tables.conform import conform
from ltr.core.tables.files import from_records, read_records, read_table
from ltr.core.tables.schema import CANDIDATES, RATINGS, REQUESTS, Column, Kind, Schema, plain_name
from ltr.data.catalogue import data_file
from ltr.data.contracts import CONTEXT_COLUMNS, SEASON_COLUMNS, TRAVELLER_COLUMNS
from ltr.data.layouts.listing import Contents, Listing
from ltr.data.layouts.trec_profiles import TRACK_SCALE, city_name, read_contexts

_REQUESTS = r".*requests.*\.json"
_PHASE_2 = r"phase2_requests\.json"
LATER_CRAWL = "The venues' ratings and counts were crawled in 2016, a year after the track."
_GENDERS = {"f": "female", "m": "male"}

log = logging.getLogger(__name__)

_COLLECTION_FILES = r"(.*collection.*|fullBatchExamples.*)\.csv"
_CITY = r"^TRECCS-\d+-(?P<city>\d+)$"
_ENTITY = r"&#?\w+;|&amp\b"  # a title that was cut short may end in "&amp..."
_NUMBERS = ("rating", "review_count", "certificate", *SEASON_COLUMNS, *TRAVELLER_COLUMNS)
_FACETS = {"Trip type": "trip_type", "Trip duration": "duration", "Group type": "group"}


def is_batch(path: StrPath) -> bool:
    """Whether a file is JSON in the form of the track's requests."""
    return format_of(path) in ("json", "jsonl") and '"body"' in next(iter_text(path), "")


def read_requests(path: StrPath) -> tuple[pd.DataFrame, pa.Table | None]:
    """The requests of one of the track's files and, if they bring any, their candidates."""
    tables = _read_file(path)[0]
    return tables["requests"].to_pandas().drop(columns="city_id"), tables.get("candidates")


def read_batch(listing: Listing) -> Contents | None:
    """A folder with the track's requests, as opposed to a flat table of them in JSON."""
    if not any(map(is_batch, listing.peek(_REQUESTS))):
        return None
    # The 2016 files come for both phases; only the second has candidates.
    path = listing.one(_PHASE_2) or listing.one(_REQUESTS)
    assert path
    tables, tags = _read_file(path)
    requests = tables["requests"].to_pandas()
    cities = _cities(listing, requests)
    requests["city"] = requests.pop("city_id").map(cities).fillna(requests["city"])
    columns = {"ratings": "venue_id", "candidates": "doc_id"}
    named = {v for t, c in columns.items() if t in tables for v in tables[t][c].to_pylist()}
    year = "2016" if tags or "phase" in path.name.lower() else "2015"
    venues = read_venues(listing, sorted(named), cities)
    # The 2015 files know a fifth of the 2016 candidates, and any ranker would favour that fifth.
    if year == "2015":
        venues = _with_crawl(venues, listing)
    venues["name"] = _as_read(venues["name"])
    if tags:
        venues["tags"] = venues["venue_id"].map({v: "|".join(sorted(t)) for v, t in tags.items()})
    if scores := data_file("context-appropriateness", "contextual_features.csv", listing.data_dir):
        tables["appropriateness"] = _read_appropriateness(scores)
        listing.used.append(scores)
    crawled = any(path.name == "attractions.dat" for path in listing.used)
    tables |= {"requests": requests, "venues": venues}
    return Contents(tables, [LATER_CRAWL] if crawled else [], {"track": year}, declare=TRACK_SCALE)


def _read_file(path: StrPath) -> tuple[dict[str, pa.Table], dict[str, set[str]]]:
    """The requests, ratings and candidates in a file, and the tags of each candidate venue."""
    requests, origin = read_records(path)
    rows: dict[str, list[tuple[int, JsonObject]]] = {
        "requests": [],
        "ratings": [],
        "candidates": [],
    }
    for number, request in enumerate(requests):
        try:
            for table, record in _records(request):
                rows[table].append((number, record))
        except (KeyError, TypeError, AttributeError) as error:
            cause = f"lacks {error}" if isinstance(error, KeyError) else "has a field of wrong type"
            remedy = "expected id and body, with location and person (id, preferences) in the body"
            raise origin.error(number, f"the request {cause}; {remedy}") from None
    if not requests:
        raise InputError("is empty; expected one JSON request a line", path)
    tags: dict[str, set[str]] = {}
    for _, pair in rows["candidates"]:
        if "tags" in pair:
            tags.setdefault(str(pair["doc_id"]), set()).update(pair.pop("tags"))
    tables = {}
    for schema in (s for s in (REQUESTS, RATINGS, CANDIDATES) if rows[s.name]):
        numbers, records = zip(*rows[schema.name], strict=True)
        placed = origin.keeping(pa.array(numbers))
        tables[schema.name] = conform(from_records(list(records)), schema, placed)[0]
    return tables, tags


def _records(request: JsonObject) -> Iterator[tuple[str, JsonObject]]:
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


def _tags(item: JsonObject) -> list[str]:
    return sorted({tag.strip().lower() for tag in item.get("tags") or ()} - {""})


def _cities(listing: Listing, requests: pd.DataFrame) -> dict[str, str]:
    """Each city's name by its number. The collection has numbers only."""
    cities = dict(requests[["city_id", "city"]].dropna().sort_values("city").to_numpy())
    for folder in filter(None, (listing, listing.spare)):
        for path in folder.all(r"contexts.*\.csv"):
            cities |= dict(read_contexts(path)[["id", "city"]].to_numpy())
    return cities


def read_venues(listing: Listing, named: list[str], cities: Mapping[str, str]) -> pd.DataFrame:
    """The collection, and every venue that a request names."""
    ids = pa.array(named, pa.string())
    parts = [_read_collection(path) for path in listing.all(_COLLECTION_FILES)]
    city = pc.struct_field(pc.extract_regex(ids, _CITY), "city")
    nothing = pa.nulls(len(ids), pa.string())
    parts.append(pa.table({"venue_id": ids, "city": city, "url": nothing, "name": nothing}))
    venues = pa.concat_tables(parts).sort_by("venue_id").to_pandas()  # stable: the first one wins
    venues = venues[venues["venue_id"] != venues["venue_id"].shift()].reset_index(drop=True)
    codes, numbered = pd.factorize(venues["city"])
    names = numbered.str.removesuffix(".0").map(lambda n: cities.get(n, n))
    venues["city"] = names.array.take(codes, allow_fill=True)
    return venues


def _with_crawl(venues: pd.DataFrame, listing: Listing) -> pd.DataFrame:
    attractions = listing.one(r"attractions\.dat")
    categorised = listing.all(r".*Categorized.*\.txt")
    if not (attractions or categorised):
        return venues
    # The number only joins the crawl to the collection. It reflects how that was built, so it goes.
    numbers = pd.to_numeric(venues["venue_id"].str.slice(7, 15), errors="coerce")
    details = _read_crawl(attractions, categorised).reindex(numbers).set_axis(venues.index)
    venues["name"] = venues["name"].fillna(details.pop("name"))
    return venues.join(details)


def _as_read(titles: pd.Series) -> pd.Series:
    """The names are web pages' titles, some still in HTML: `Canoe &amp; Kayak`."""
    escaped = titles.str.contains(_ENTITY, na=False)
    plain = titles[escaped].str.replace(_ENTITY, lambda found: html.unescape(found[0]), regex=True)
    return titles.mask(escaped, plain)


def _read_collection(path: Path) -> pa.Table:
    """`docid,city,url,title` without a header. The track's own files have rows cut short."""
    names, damaged = ["venue_id", "city", "url", "name"], []

    def skip(row: pyarrow.csv.InvalidRow) -> str:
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
    kinds: list[Kind] = ["id", "id", "id", "text"]
    table = pa.table(list(map(parse_cells, table.columns, kinds)), names)
    if table["venue_id"].null_count:
        table = table.filter(table["venue_id"].is_valid())
    rows = pc.starts_with(table["venue_id"], "TRECCS")
    if not pc.all(rows).as_py():
        # A venue under another id has a city's number, unlike a header or a title, and a URL or a
        # name, unlike a spreadsheet's totals.
        placed = pc.match_substring_regex(table["city"], r"\d")
        named = pc.or_(table["url"].is_valid(), table["name"].is_valid())
        rows = pc.or_(rows, pc.and_(placed.fill_null(False), named))
    return table if pc.all(rows).as_py() else table.filter(rows)


def _read_crawl(attractions: Path | None, categorised: Sequence[Path]) -> pd.DataFrame:
    """Names, categories, ratings and review counts, indexed by the number in a venue's id."""
    crawl = _read_attractions(attractions) if attractions else _table([]).to_pandas()
    crawl = crawl.set_index("number")
    categories = dict(zip(crawl.index, map(list, crawl["categories"]), strict=True))
    for path in categorised:
        for number, names in _read_categorised(path).items():
            categories.setdefault(number, []).extend(names)
    merged = pd.Series({number: _join(names) for number, names in categories.items()})
    return crawl.reindex(merged.index).assign(categories=merged)


def _join(categories: list[str]) -> str:
    """The older crawl squeezes `coffee shop` to `coffeeshop`; keep the first spelling of each."""
    distinct: dict[str, str] = {}
    for category in categories:
        distinct.setdefault(plain_name(category).removesuffix("s"), category)
    return "|".join(distinct.values())


def _read_categorised(path: Path) -> dict[int, list[str]]:
    """Blocks of a name, a venue number, perhaps a city number, and categories."""
    text = "\n".join(line.strip() for line in read_text(path).splitlines())
    blocks = (block.strip().split("\n") for block in text.split("\n\n"))
    return {
        int(lines[1]): [line for line in lines[2:] if not line.isdecimal()]
        for lines in blocks
        if len(lines) > 1 and lines[1].isdecimal()
    }


def _read_attractions(path: Path) -> pd.DataFrame:
    def parse() -> Arrays:
        table, buffer = _table(_deserialise(path)), io.BytesIO()
        with pa.ipc.new_stream(buffer, table.schema) as writer:
            writer.write(table)
        return {"table": np.frombuffer(buffer.getvalue(), np.uint8)}

    stored = cached_arrays(fingerprint("attractions", sha256(path)), parse)
    return pa.ipc.open_stream(pa.py_buffer(stored["table"])).read_all().to_pandas()


def _table(venues: list[dict[str, object]]) -> pa.Table:
    types = {"number": pa.int64(), "name": pa.string(), "categories": pa.list_(pa.string())}
    return pa.Table.from_pylist(venues, pa.schema(types | dict.fromkeys(_NUMBERS, pa.float64())))


def _deserialise(path: Path) -> list[dict[str, object]]:
    import javaobj.v2

    try:
        with path.open("rb") as stream:
            instances = javaobj.v2.load(stream).values()
        return [
            _venue({f.name: v for fields in i.field_data.values() for f, v in fields.items()})
            for i in instances
        ]
    except Exception as error:  # javaobj raises whatever a damaged stream leads it to
        raise InputError(f"is not the crawl's Java map ({error}); fetch it again", path) from None


def _venue(fields: JsonObject) -> dict[str, object]:
    """The crawl writes 0 and false for what it did not find."""
    venue = {
        "number": fields["id"],
        "name": str(fields["name"]),
        "categories": [str(category) for category in fields["categories"]],
        "rating": fields["rating"] or None,
        "review_count": fields["numReviews"] or None,
    }
    if fields["numReviews"] or fields["certificate"]:
        venue["certificate"] = float(fields["certificate"])
    for field, columns in (("seasons", SEASON_COLUMNS), ("travelerTypes", TRAVELLER_COLUMNS)):
        counts = re.findall(r"\((\d+)\)", str(fields[field]).replace(",", ""))
        if len(counts) == len(columns):
            venue |= zip(columns, map(float, counts), strict=True)
    return venue


def _read_appropriateness(path: Path) -> pd.DataFrame:
    """How well a category suits a trip, as the crowd of Aliannejadi, Mele and Crestani judged."""
    columns = (
        Column("category", "text", True),
        Column("context", "text", True),
        Column("score", "number", True, ("appropriateness score",), -1, 1),
    )
    table = read_table(path, Schema("appropriateness scores", columns)).to_pandas()
    parts = table["context"].str.partition(": ")
    table = table.assign(facet=parts[0].map(_FACETS), value=parts[2].str.lower())
    return table.groupby(["category", "facet", "value"], as_index=False)["score"].mean()
