"""Timings of candidate generation and of the venue sources, on generated collections."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from benchmarks.harness import Case, data_dir, program, script, timed

_LOAD = """
import numpy as np, pandas as pd
from ltr.experiments.study import open_study
from ltr.data.loading import load_dataset
import scipy.spatial, scipy.sparse.csgraph
data = load_dataset({folder!r})
"""
_READ = """
import numpy as np, pandas as pd
from sklearn.neighbors import BallTree
venues, requests, ratings = (
    pd.read_parquet({folder!r} + f"/{{name}}.parquet") for name in ("venues", "requests", "ratings")
)
"""
_TREE = 'tree = BallTree(np.radians(venues[["lat", "lon"]]), metric="haversine")\n'
# The peer does each context's work once, as ltr does, but removes duplicates only by title.
_BY_CATEGORY = """
venues["score"] = venues.rating * np.log(2 + venues.review_count)
rated = ratings.merge(venues[["venue_id", "categories"]])
rated = rated.assign(category=rated.categories.str.split("|")).explode("category")
kinds = rated.groupby("user_id").category.unique()
lists = []
for place, asked in requests.groupby(["lat", "lon"]):
    near = venues.iloc[tree.query_radius(np.radians([place]), 20 / 6371)[0]]
    near = near.assign(category=near.categories.str.split("|")).explode("category")
    top = near.sort_values("score", ascending=False).groupby("category").head(20)
    for query, user in zip(asked.query_id, asked.user_id):
        mine = top[top.category.isin(kinds[user])].drop_duplicates("name")
        lists.append(mine[["venue_id"]].assign(query_id=query))
"""
_OSMIUM = """
import osmium, pandas as pd
rows = []
class Venues(osmium.SimpleHandler):
    def keep(self, item, nodes):
        if "name" in item.tags and any(k in item.tags for k in ("amenity", "shop", "tourism")):
            if places := [(n.lat, n.lon) for n in nodes if n.location.valid()]:
                rows.append(dict(item.tags) | dict(zip(("lat", "lon"), places[0])))
    def node(self, item): self.keep(item, [item])
    def area(self, item): self.keep(item, [n for ring in item.outer_rings() for n in ring])
Venues().apply_file({path!r}, locations=True)
pd.DataFrame(rows).filter(["name", "amenity", "shop", "tourism", "lat", "lon"]).to_csv("peer.csv")
"""
_NEAR = "np.hypot(places.latitude - 30, (places.longitude + 120) * 0.866) < 0.18"


def collection(size: int, cities: int) -> pd.DataFrame:
    """Generated venues of one or two of 300 kinds, around a grid of cities from 30, -120."""
    rng = np.random.default_rng(0)
    city = np.sort(rng.integers(cities, size=size))
    kinds = pd.Series(rng.integers(300, size=size)).map("kind{}".format)
    return pd.DataFrame(
        {
            "venue_id": [f"v{i:07}" for i in range(size)],
            "name": pd.Series(rng.integers(size, size=size)).map("Venue {}".format),
            "categories": kinds.where(rng.random(size) < 0.7, kinds + "|" + kinds[::-1].array),
            "lat": 30 + city // 20 + rng.normal(0, 0.05, size),
            "lon": -120 + city % 20 + rng.normal(0, 0.05, size),
            "rating": rng.integers(2, 11, size) / 2,
            "review_count": rng.geometric(0.02, size),
        }
    )


def write_task(folder: Path, size: int, cities: int, people: int, trips: int, rated: int) -> str:
    """Each person rates some venues, and asks for suggestions in `trips` cities."""
    folder.mkdir(exist_ok=True)
    venues, rng = collection(size, cities), np.random.default_rng(1)
    venues.to_parquet(folder / "venues.parquet")
    asked = [
        (f"{person}-{city}", str(person), 30.0 + city // 20, -120.0 + city % 20)
        for person in range(people)
        for city in rng.choice(cities, trips, replace=False)
    ]
    columns = ["query_id", "user_id", "lat", "lon"]
    pd.DataFrame(asked, columns=columns).to_parquet(folder / "requests.parquet")
    examples = np.concatenate([rng.choice(size, rated, replace=False) for _ in range(people)])
    ratings = {"user_id": np.repeat(np.arange(people), rated).astype(str), "rating": 3}
    ratings["venue_id"] = venues["venue_id"].array[examples]
    pd.DataFrame(ratings).to_parquet(folder / "ratings.parquet")
    facts = {"format_version": 2, "generated": True, "declare": {"ratings": {"scale": "0-4"}}}
    (folder / "dataset.json").write_text(json.dumps(facts))
    return str(folder)


def generation(work: str, folder: str) -> Iterable[Case]:
    read = _READ.format(folder=folder)
    ours = timed(
        _LOAD.format(folder=folder), "for _ in open_study(data).candidates(data).chunks(): pass"
    )
    yield Case(work, "python", ours, {"BallTree and pandas": timed(read, _TREE + _BY_CATEGORY)})
    peer = script(f"{read}{_TREE}{_BY_CATEGORY}pd.concat(lists).to_parquet('peer.parquet')")
    ours = program("ltr", "candidates", folder, "--out", "ours.parquet")
    yield Case(work, "command", ours, {"BallTree and pandas": peer})


def sources(work: Path, size: int) -> Iterable[Case]:
    names = {"venue_id": "fsq_place_id", "lat": "latitude", "lon": "longitude"}
    places = collection(size, size // 5000).rename(columns=names)
    path = work / f"places-{size}.parquet"
    labelled = places.assign(fsq_category_labels=places["categories"].str.split("|"))
    parquet.write_table(pa.Table.from_pandas(labelled), path, row_group_size=50_000)
    options = ("--near", "30,-120", "--out", "ours.csv")
    peer = f"""
        import numpy as np, pandas as pd
        box = [("latitude", "<", 30.2), ("longitude", "<", -119.7)]
        places = pd.read_parquet({str(path)!r}, filters=box)
        places[{_NEAR}].to_csv("peer.csv")
    """
    ours = program("ltr", "candidates", "--source", path, *options)
    yield Case(f"A city from {size:,} places in Parquet", "command", ours, {"pandas": script(peer)})

    (folder := work / f"yelp-{size}").mkdir(exist_ok=True)
    businesses = places.head(size // 10).rename(columns={"fsq_place_id": "business_id"})
    businesses.to_json(folder / "business.json", orient="records", lines=True)
    with (folder / "review.json").open("w") as reviews:
        for venue in np.tile(businesses["business_id"], 3):
            print(json.dumps({"business_id": venue, "text": "A fine place. " * 40}), file=reviews)
    peer = f"""
        import numpy as np, pandas as pd
        places = pd.read_json({str(folder / "business.json")!r}, lines=True)
        places = places[{_NEAR}]
        parts = pd.read_json({str(folder / "review.json")!r}, lines=True, chunksize=50_000)
        reviews = pd.concat(part[part.business_id.isin(places.business_id)] for part in parts)
        texts = reviews.groupby("business_id").text.agg(" ".join)
        places.join(texts, on="business_id").to_csv("peer.csv")
    """
    ours = program("ltr", "candidates", "--source", folder, *options)
    title = f"A city from {len(businesses):,} Yelp businesses and their reviews"
    yield Case(title, "command", ours, {"pandas": script(peer)})


def cases(work: Path, large: bool) -> Iterable[Case]:
    if large:
        folder = write_task(work / "collection", 1_200_000, 272, 438, 1, 60)
        yield from generation("Candidates for 438 requests from 1.2M venues", folder)
        folder = write_task(work / "pitt", 400_000, 50, 562, 50, 43)
        ours = timed(
            _LOAD.format(folder=folder), "for _ in open_study(data).candidates(data).chunks(): pass"
        )
        sample = _READ.format(folder=folder) + _TREE + "requests = requests[requests.lon == -110]"
        peer = timed(sample, _BY_CATEGORY, scale=25)  # two of the 50 contexts
        title = "Candidates for 562 people × 50 contexts, about 1,000 each"
        yield Case(title, "python", ours, {"BallTree and pandas": peer})
    else:
        folder = write_task(work / "task", 40_000, 10, 100, 10, 43)
        yield from generation("Candidates for 1,000 requests from 40,000 venues", folder)
    yield from sources(work, 1_500_000 if large else 100_000)
    if not large and (data := data_dir()):
        path = str(data / "places" / "helsinki.osm.pbf")
        ours = program("ltr", "candidates", "--source", path, "--out", "ours.csv")
        peers = {"pyosmium handler": script(_OSMIUM.format(path=path))}
        yield Case("Venues from the Helsinki extract", "command", ours, peers)
