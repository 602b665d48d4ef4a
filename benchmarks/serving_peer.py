"""The service that an engineer would write for the hotel log: FastAPI, a pandas join and LightGBM.

It reads the trees, the categories and the click rates from ltr's model file, so both give the same
scores. All that can be is joined beforehand, LightGBM gets one thread and a plain array, and the
reply skips FastAPI's encoder.

    python -m benchmarks.serving_peer model.json venues.csv
"""

import json
import sys
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from fastapi import FastAPI
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from benchmarks.peer_server import serve


class Search(BaseModel):
    """The columns of a request."""

    user_id: str
    time: datetime
    children: int
    nights: int


class Candidate(BaseModel):
    """The columns of a pair."""

    venue_id: str
    price: float
    deal: int


class Call(BaseModel):
    """The body."""

    request: Search
    candidates: list[Candidate]


def create_app(model_file: str, venues_file: str) -> FastAPI:
    model = json.loads(Path(model_file).read_text())
    columns, rates = model["own"]["columns"], model["own"]["rates"]
    booster = lightgbm.Booster(model_str=model["ranker"]["trees"])
    features = model["ranker"]["features"]
    against_list = {
        c["name"]: c["parts"] for c in columns if c["kind"] == "number" and "parts" in c
    }

    def table_of(totals):
        """The last row is for an id that is not known."""
        return pd.DataFrame(totals["features"], [*totals["ids"], None])

    venues = pd.read_csv(venues_file, dtype={"venue_id": str}).set_index("venue_id")
    for column in (c for c in columns if c["kind"] == "category"):
        codes = {label: code for code, label in enumerate(column["labels"])}
        venues[column["name"]] = venues[column["name"]].map(codes)
    known = table_of(rates["venues"])
    venues = venues.join(known).fillna(known.iloc[-1]).astype(float)
    people = table_of(rates["people"])
    people, stranger = people[:-1].to_dict("index"), people.iloc[-1].to_dict()
    own_past = {name: defaultdict(Counter) for name in rates["pairs"]}
    for name, keys in rates["pairs"].items():
        for person, venue in (divmod(key, len(known) - 1) for key in keys):
            own_past[name][rates["people"]["ids"][person]][known.index[venue]] += 1
    app = FastAPI()

    @app.post("/api/rank")
    async def rank(call: Call):
        search, ids = call.request, [candidate.venue_id for candidate in call.candidates]
        frame = pd.DataFrame(map(vars, call.candidates)).join(venues, on="venue_id")
        more = {"children": search.children, "nights": search.nights}
        more |= {"time.hour": search.time.hour, "time.weekday": search.time.weekday()}
        more |= people.get(search.user_id, stranger)
        for name, past in own_past.items():
            theirs = past.get(search.user_id, {})
            more[name] = [theirs.get(venue, 0) for venue in ids]
        for name, parts in against_list.items():
            values = frame[name].to_numpy(np.float32).astype(float)
            values = np.log(np.where(values > 0, values, np.nan)) if parts == ["ratio"] else values
            more[f"{name}.vs_list"] = values - np.nanmedian(values)
        frame = pd.concat([frame, pd.DataFrame(more)], axis=1)
        scores = booster.predict(frame[features].to_numpy(np.float32), num_threads=1)
        best = np.argsort(-scores).tolist()
        return JSONResponse(
            {"ranking": [{"venue_id": ids[at], "score": scores[at]} for at in best]}
        )

    return app


if __name__ == "__main__":
    serve(create_app(*sys.argv[1:]))
