"""The service that an engineer would write for a city: FastAPI, pandas, scikit-learn and SQLite.

It takes ltr's steps in their plainest form: the 1,000 nearest venues, less the shut and the rated;
their match with the likes, by words and by the same embedding model, and with the rated venues;
distance, stars and that hour's check-ins; a weighted sum; reasons and the day's chart. It has no
DMOZ interests, fitted forecast, variety or notes, so its lists are not ltr's. Its study pools five
systems, and has each grade on disk before it replies, in the tables of ltr's own store.

    python -m benchmarks.web_peer CITY STORE
"""

import hashlib
import json
import secrets
import sqlite3
import sys
from collections import Counter
from contextlib import closing, contextmanager
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from fastapi import FastAPI, Header
from opening_hours import OpeningHours
from pydantic import BaseModel
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import BallTree

from benchmarks.peer_server import serve
from ltr.text.embeddings import find_embedder, why_no_embedder

SHOWN = ["venue_id", "name", "categories", "description", "url", "lat", "lon", "opening_hours"]
SYSTEMS = {
    "blend": {"near": 1, "busy": 1, "stars": 1, "likes": 2, "rated": 2},
    "full": {"busy": 1, "likes": 1},
    "popularity": {"busy": 1},
    "interestingness": {"likes": 1},
    "nearby": {"near": 1},
}
REASONS = {
    "near": "Close by.",
    "busy": "Busy at this hour.",
    "stars": "Well rated.",
    "likes": "It suits your likes.",
    "rated": "Like venues that you rated well.",
}
Key = Annotated[str, Header(alias="X-Participant")]


class Profile(BaseModel):
    """A person's taste."""

    likes: list[str] = []
    ratings: dict[str, float] = {}


class Situation(BaseModel):
    """A place and a time."""

    lat: float
    lon: float
    time: datetime
    knowledge: str = ""


class Question(Profile, Situation):
    """Both."""


class Grade(BaseModel):
    """From 0 to 2."""

    grade: int


class City:
    """The venues, with all that can be worked out beforehand."""

    def __init__(self, folder: Path) -> None:
        venues = pd.read_csv(folder / "venues.csv").dropna(subset="lat").reset_index(drop=True)
        self.ids, self.stars = pd.Index(venues["venue_id"]), venues["rating"].fillna(3).to_numpy()
        self.cards = json.loads(venues[SHOWN].to_json(orient="records"))
        self.tree = BallTree(np.radians(venues[["lat", "lon"]]), metric="haversine")
        texts = venues[["name", "categories", "description"]].fillna("").agg(" ".join, axis=1)
        self.words = TfidfVectorizer(sublinear_tf=True)
        self.vectors = self.words.fit_transform(texts)
        self.kind, kinds = pd.factorize(venues["categories"].fillna(""))
        self.embed = None if why_no_embedder() else find_embedder()
        self.kinds = self.embed and self.embed(list(kinds))
        self.hours, hours = pd.factorize(venues["opening_hours"].fillna("24/7"))
        self.is_open = cache(lambda code, time: OpeningHours(hours[code]).is_open(time))
        checkins = pd.read_csv(folder / "checkins.csv", parse_dates=["time"])
        self.days = np.zeros((len(venues), 24))
        np.add.at(
            self.days, (self.ids.get_indexer(checkins["venue_id"]), checkins["time"].dt.hour), 1
        )

    def features(self, who: Profile, at: Situation) -> pd.DataFrame:
        """Standardised, with a row for each candidate."""
        (angles,), (rows,) = self.tree.query(
            np.radians([[at.lat, at.lon]]), min(1000, len(self.ids))
        )
        rated, km = self.ids.get_indexer(list(who.ratings)), angles * 6371
        codes, places = np.unique(self.hours[rows], return_inverse=True)
        is_open = np.array([self.is_open(code, at.time) for code in codes])[places]
        kept = is_open & (km < 20) & ~np.isin(rows, rated)
        rows, vectors = rows[kept], self.vectors[rows[kept]]
        likes = (vectors @ self.words.transform(who.likes).T).toarray()
        if self.embed:
            likes += (self.kinds @ self.embed(who.likes).T)[self.kind[rows]]
        frame = pd.DataFrame(
            {
                "near": -np.log1p(km[kept]),
                "busy": np.log1p(self.days[rows, at.time.hour]),
                "stars": self.stars[rows],
                "likes": likes.max(axis=1),
                "rated": vectors
                @ (self.vectors[rated].T @ (np.array([*who.ratings.values()]) - 2)),
            },
            rows,
        )
        return ((frame - frame.mean()) / frame.std()).fillna(0)

    def best(self, features: pd.DataFrame, system: str) -> pd.Series:
        return (features[[*SYSTEMS[system]]] @ [*SYSTEMS[system].values()]).nlargest(10)


def create_app(folder: str, store: str) -> FastAPI:
    app, city = FastAPI(), City(Path(folder))

    @app.post("/api/suggestions")
    def suggest(question: Question):
        features = city.features(question, question)
        best = city.best(features, "blend")
        return [
            city.cards[row]
            | {"score": score, "forecast": city.days[row].tolist(), "contributions": parts}
            | {"reasons": [REASONS[name] for name, part in parts.items() if part > 1]}
            for (row, score), parts in zip(
                best.items(), features.loc[best.index].to_dict("records"), strict=True
            )
        ]

    @contextmanager
    def database():
        with closing(sqlite3.connect(store, timeout=30)) as db, db:
            yield db

    def person(db, key):
        sql = "SELECT user_id, likes, ratings FROM participants WHERE key_hash = ?"
        return db.execute(sql, [hashlib.sha256(key.encode()).hexdigest()]).fetchone()

    def progress(db, query_id):
        sql = "SELECT position, venue_id FROM judgments WHERE query_id = ? AND grade IS NULL"
        position, venue = db.execute(sql, [query_id]).fetchone() or (None, None)
        card = venue and city.cards[city.ids.get_loc(venue)]
        return {"query_id": query_id, "position": position, "venue": card, "revision": ""}

    @app.post("/api/participants")
    def join(profile: Profile):
        key = secrets.token_urlsafe()
        row = secrets.token_hex(8), hashlib.sha256(key.encode()).hexdigest()
        with database() as db:
            taste = json.dumps(profile.likes), json.dumps(profile.ratings)
            db.execute("INSERT INTO participants VALUES (?, ?, ?, ?)", row + taste)
        return {"key": key}

    @app.post("/api/requests")
    def begin(situation: Situation, key: Key):
        with database() as db:
            user, likes, ratings = person(db, key)
            who = Profile(likes=json.loads(likes), ratings=json.loads(ratings))
            features, query_id = city.features(who, situation), secrets.token_hex(8)
            lists = {name: [*city.ids[city.best(features, name).index]] for name in SYSTEMS}
            pool = np.random.default_rng().permutation(sorted(set().union(*lists.values())))
            row = query_id, user, situation.model_dump_json(), json.dumps(lists)
            db.execute("INSERT INTO requests VALUES (?, ?, ?, ?, '')", row)
            rows = [(query_id, at, venue) for at, venue in enumerate(pool.tolist(), 1)]
            db.executemany("INSERT INTO judgments VALUES (?, ?, ?, NULL, NULL)", rows)
            return progress(db, query_id)

    @app.put("/api/requests/{query_id}/judgments/{position}")
    def judge(query_id: str, position: int, grade: Grade, key: Key):
        with database() as db:
            db.execute(
                "UPDATE judgments SET grade = ?, judged_at = datetime() WHERE position = ? AND "
                "query_id = (SELECT query_id FROM requests WHERE query_id = ? AND user_id = ?)",
                (grade.grade, position, query_id, person(db, key)[0]),
            )
            return progress(db, query_id)

    @app.get("/api/study")
    def study():
        unfinished = "SELECT query_id FROM judgments WHERE grade IS NULL"
        with database() as db:
            rows = db.execute(f"SELECT context FROM requests WHERE query_id NOT IN ({unfinished})")
            contexts = [json.loads(context) for (context,) in rows]
        return Counter(f"{c['knowledge']} {int(c['time'][11:13]) // 6}" for c in contexts)

    return app


if __name__ == "__main__":
    serve(create_app(*sys.argv[1:]))
