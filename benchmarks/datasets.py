"""Timings of reading tables and LETOR files, loading datasets and deriving judgments."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Case, data_dir, program, timed
from ltr.core.tables.files import write_table
from ltr.data.demo import generate_city
from ltr.data.layouts.letor import write_letor

FEATURES = 136
PEER_ROWS = 20_000  # scikit-learn is timed on this many LETOR rows, and scaled

LOAD = "from ltr.data.loading import load_dataset"
READ = (
    "import pandas; from ltr.core.tables import schema; "
    "from ltr.core.tables.files import read_table"
)


def letor_table(rows: int) -> pd.DataFrame:
    """Like MSLR's: 100 documents a query, and half of the features are counts."""
    rng = np.random.default_rng(0)
    values = rng.random((rows, FEATURES), np.float32).round(6)
    values[:, ::2] = (values[:, ::2] * 30).round()
    ids = {"query_id": (np.arange(rows) // 100).astype(str), "doc_id": np.arange(rows).astype(str)}
    labels = pd.DataFrame(ids | {"relevance": rng.integers(5, size=rows)})
    return labels.join(pd.DataFrame(values).add_prefix("f"))


def letor_cases(work: Path, rows: int) -> Iterable[Case]:
    sample = letor_table(PEER_ROWS)
    write_letor(work / "sample.txt", sample)
    copies = rows // PEER_ROWS
    text = (work / "sample.txt").read_bytes().partition(b"\n")[2]
    with (work / "letor.txt").open("wb") as file:
        file.writelines(text.replace(b"query = ", b"query = %d-" % n) for n in range(copies))
    peer = "load_svmlight_file('sample.txt', query_id=True, dtype='float32')"
    scaled = " (on a sample)" * (copies > 1)
    yield Case(
        f"Read LETOR, {rows:,} × {FEATURES}",
        "python",
        timed("from ltr.data.layouts.letor import read_letor", "read_letor('letor.txt')"),
        {f"scikit-learn{scaled}": timed("from sklearn.datasets import *", peer, copies)},
    )
    sample.to_parquet(work / "sample.parquet")
    setup = "import pandas; t = pandas.read_parquet('sample.parquet')"
    chunks = f"(t.assign(query_id=t.query_id + f'-{{n}}') for n in range({copies}))"
    arrays = "x, y = t.iloc[:, 3:].values.copy(), t.relevance.values.copy()"
    peer_setup = f"{setup}; {arrays}; from sklearn.datasets import dump_svmlight_file"
    peer = "dump_svmlight_file(x, y, 'out', query_id=list(map(int, t.query_id)))"
    yield Case(
        f"Write LETOR, {rows:,} × {FEATURES}",
        "python",
        timed(f"{setup}; from ltr.data.layouts.letor import *", f"write_letor('out', {chunks})"),
        {f"scikit-learn{scaled}": timed(peer_setup, peer, copies)},
    )


def checkin_cases(work: Path, people: int) -> Iterable[Case]:
    checkins = generate_city(people=people, venues=5000, weeks=8, judged=False).checkins
    (work / "visits").mkdir()
    write_table(work / "visits" / "checkins.csv", checkins)
    form = "%a %b %d %H:%M:%S +0000 %Y"
    write_table(work / "foursquare.csv", checkins.assign(time=checkins["time"].dt.strftime(form)))
    for dates, file, written in (
        ("ISO", "visits/checkins.csv", "ISO8601"),
        ("Foursquare's", "foursquare.csv", form.replace("+0000", "%z")),
    ):
        peer = f"pandas.to_datetime(pandas.read_csv('{file}', dtype=str).time, format='{written}')"
        yield Case(
            f"Read and check {len(checkins):,} check-ins, {dates} dates",
            "python",
            timed(READ, f"read_table('{file}', schema.CHECKINS).to_pandas()"),
            {"pandas, unchecked": timed("import pandas", peer)},
            repeats=2,
        )
    setup = f"{LOAD}; from ltr.data.protocols.registry import *; visits = load_dataset('visits')"
    derive = timed(setup, "apply_protocol(visits)")
    yield Case(f"Derive judgments from {len(checkins):,} check-ins", "python", derive)


def snap_case(work: Path, rows: int) -> Case:
    """Like Gowalla's: 60 check-ins a person and five a venue, over two years."""
    rng = np.random.default_rng(0)
    venue, place = rng.integers(rows // 5, size=rows), rng.random((2, rows // 5)).round(9)
    times = rng.integers(1_233_700_000, 1_287_800_000, rows).astype("datetime64[s]")
    columns = np.arange(rows) // 60, np.datetime_as_string(times, timezone="UTC")
    table = pd.DataFrame(dict(enumerate((*columns, *(place[:, venue] + [[30], [-98]]), venue))))
    table.to_csv(work / "snap.txt", sep="\t", header=False, index=False)
    peer = (
        "t = pandas.read_csv('snap.txt', sep='\\t', header=None, dtype={0: str, 4: str})\n"
        "t[1] = pandas.to_datetime(t[1], format='ISO8601'); t.sort_values(1).drop_duplicates(4)"
    )
    return Case(
        f"Load {rows:,} SNAP check-ins",
        "python",
        timed(LOAD, "load_dataset('snap.txt')"),
        {"pandas, unchecked": timed("import pandas", peer)},
    )


def collection_case(work: Path, count: int) -> Case:
    venues = generate_city(people=1, cities=200, venues=count // 200, weeks=0, judged=False).venues
    city = (pd.factorize(venues["city"])[0] + 151).astype(str)
    ids = "TRECCS-" + venues["venue_id"].str[1:].str.zfill(8) + "-" + city
    (work / "track").mkdir()
    collection = venues.assign(venue_id=ids, city=city)[["venue_id", "city", "url", "name"]]
    collection.to_csv(work / "track" / "collection_2016.csv", header=False, index=False)
    person = {"id": 1, "preferences": [{"documentId": ids[0], "rating": 4}]}
    request = {"id": 1, "body": {"person": person, "location": {"id": 151}}}
    (work / "track" / "phase1_requests.json").write_text(json.dumps(request))
    peer = "t = pandas.read_csv('track/collection_2016.csv', header=None, dtype=str)\n"
    return Case(
        f"Load a 2016 collection of {count:,} venues",
        "python",
        timed(LOAD, "load_dataset('track')"),
        {"pandas": timed("import pandas", peer + "t.drop_duplicates(0).sort_values(0)")},
    )


def cases(work: Path, large: bool) -> Iterable[Case]:
    yield from letor_cases(work, 1_000_000 if large else PEER_ROWS)
    yield from checkin_cases(work, 7000 if large else 700)
    yield snap_case(work, 6_400_000 if large else 200_000)
    yield collection_case(work, 1_200_000 if large else 120_000)
    generate = "from ltr.data.demo import generate_city"
    if large:
        sizes = "people=562, cities=50, venues=24_000, trips=1, weeks=0, judged=False"
        yield Case(
            "Generate 1,200,000 venues", "python", timed(generate, f"generate_city({sizes})")
        )
        return
    yield Case("Generate demo", "python", timed(generate, "generate_city()"))
    yield Case("List the known data", "command", program("ltr", "data", "list"))
    if data_dir():
        load = "load_dataset('trec-cs-2015')"
        yield Case("Load trec-cs-2015, first time", "python", timed(LOAD, load))
        yield Case("Load trec-cs-2015, again", "python", timed(f"{LOAD}; {load}", load))
