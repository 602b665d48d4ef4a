"""Suggesting and judging over HTTP, alone and in a crowd, beside the plain service of `web_peer`.

`python -m benchmarks.web [VENUES POOLS]` starts each server once, and prints all of the rows. The
city and the study's past judgments are generated. The paper's study had 100 participants.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import requests

from benchmarks.harness import Case, Command, module, program, script
from ltr.core.tables.results import ResultSheet

ROOT = Path(__file__).resolve().parents[1]
CITY, STORE = "city", "study.sqlite"
PEER = "FastAPI, scikit-learn, SQLite"


def write_city(work: Path, venues: int) -> None:
    from ltr.data.demo import generate_city
    from ltr.data.folders import write_dataset

    write_dataset(generate_city(venues=venues, people=200, judged=False), work / CITY)


def write_store(work: Path, pools: int) -> None:
    """A study in which as many people have each judged a pool of 35 venues."""
    from benchmarks.web_peer import SYSTEMS
    from ltr.web.userstudy.store import transaction

    rng, ids = np.random.default_rng(0), pd.read_csv(work / CITY / "venues.csv")["venue_id"].array
    context = json.dumps({"city": "Demo City", "time": "2024-06-05T19:00", "knowledge": "visited"})
    with transaction(work / STORE, write=True) as db:
        db.execute("INSERT INTO design VALUES ('depth', 10)")
        for user in (f"earlier-{n}" for n in range(pools)):
            pool = rng.choice(ids, 35, replace=False).tolist()
            lists = json.dumps({name: pool[6 * n :][:10] for n, name in enumerate(SYSTEMS)})
            db.execute("INSERT INTO participants VALUES (?, ?, '[\"Jazz\"]', '{}')", (user, user))
            db.execute("INSERT INTO requests VALUES (?, ?, ?, ?, '')", (user, user, context, lists))
            records = [(venue, json.dumps({"venue_id": venue})) for venue in pool]
            db.executemany("INSERT OR IGNORE INTO venues VALUES (?, ?)", records)
            grades = [(user, at, venue, at % 3) for at, venue in enumerate(pool, 1)]
            db.executemany("INSERT INTO judgments VALUES (?, ?, ?, ?, '2024-06-05')", grades)


def questions(work: Path, count: int) -> list[dict]:
    """No two share a place or a profile, so no answer can come from a cache."""
    rng = np.random.default_rng(0)
    venues = pd.read_csv(work / CITY / "venues.csv", dtype={"venue_id": str})
    titles = pd.read_csv(work / CITY / "likes.csv")["title"].unique()
    return [
        {
            "lat": venue.lat,
            "lon": venue.lon,
            "time": f"2024-06-{rng.integers(4, 11):02}T{rng.integers(9, 22):02}:00",
            "likes": [*rng.choice(titles, 4).tolist(), venue.name],
            "ratings": {v: int(rng.integers(5)) for v in rng.choice(venues["venue_id"].array, 5)},
        }
        for venue in venues.sample(count, random_state=0).itertuples()
    ]


def _command(server: str, store: Path) -> Command:
    if server == PEER:
        return module("web_peer", CITY, store)
    return program("ltr", "serve", CITY, "--store", store, "--port", 0, "--rate", 10**6)


@contextmanager
def serving(work: Path, server: str) -> Iterator[str]:
    """The address of the API. Each server gets its own copy of the study."""
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with tempfile.TemporaryDirectory(dir=work) as own:
        command = _command(server, Path(shutil.copy(work / STORE, own)).resolve())
        with subprocess.Popen(command, cwd=work, text=True, **quiet) as process:
            try:
                yield process.stdout.readline().split()[-1] + "api/"
            finally:
                process.terminate()


class Person(requests.Session):
    """Someone at one of the pages, with a taste, a place and a time."""

    def __init__(self, url: str, question: dict) -> None:
        super().__init__()
        self.url, self.question, self.trust_env = url, question, False

    def call(self, method: str, path: str, body: dict | None = None) -> dict:
        (reply := self.request(method, self.url + path, json=body)).raise_for_status()
        return reply.json()

    def suggest(self) -> None:
        self.call("POST", "suggestions", self.question)

    def begin(self) -> None:
        """All that lies between "Start judging" and the first venue."""
        situation = self.question | {"knowledge": "visited"}
        profile = {name: situation.pop(name) for name in ("likes", "ratings")}
        self.headers["X-Participant"] = self.call("POST", "participants", profile)["key"]
        self.progress = self.call("POST", "requests", situation)

    def grade(self) -> None:
        path = "requests/{query_id}/judgments/{position}?revision={revision}"
        self.progress = self.call("PUT", path.format(**self.progress), {"grade": 1})

    def look_at_study(self) -> None:
        self.call("GET", "study")


class Load(NamedTuple):
    """So many people each take a step so many times, without a pause."""

    step: Callable[[Person], None]
    people: int
    at_once: int = 1
    times: int = 1

    def seconds(self, people: Sequence[Person]) -> float:
        """For one step: the median where people take turns, and in a crowd the 95th percentile."""
        if self.step is Person.grade:
            for person in people:
                person.begin()
        with ThreadPoolExecutor(self.at_once) as pool:
            return np.percentile([*pool.map(self._time, people)], 50 if self.at_once == 1 else 95)

    def _time(self, person: Person) -> np.ndarray:
        marks = [time.perf_counter()]
        for _ in range(self.times):
            self.step(person)
            marks.append(time.perf_counter())
        return np.diff(marks)


ROWS = {
    "A suggestion among {venues:,} venues, median": Load(Person.suggest, 48),
    "A suggestion among {venues:,} venues, 8 at once, p95": Load(Person.suggest, 96, 8),
    "A first pool among {venues:,} venues, median": Load(Person.begin, 12),
    "A first pool among {venues:,} venues, 30 at once, p95": Load(Person.begin, 30, 30),
    "A grade, after {pools:,} pools, median": Load(Person.grade, 4, times=10),
    "A grade, after {pools:,} pools, 30 at once, p95": Load(Person.grade, 30, 30, times=10),
    "The study so far, of {pools:,} pools, median": Load(Person.look_at_study, 1, times=5),
}


def measure_rows(work: Path, urls: Sequence[str], rows: Sequence[str]) -> Iterator[list[float]]:
    """Each row's seconds on each server. The servers take turns, with the same new people."""
    asked = iter(questions(work, 1 + sum(ROWS[row].people for row in rows)))
    first = next(asked)
    for url in urls:
        Person(url, first).suggest()
    for row in rows:
        group = [next(asked) for _ in range(ROWS[row].people)]
        yield [ROWS[row].seconds([Person(url, each) for each in group]) for url in urls]


def print_row(server: str, row: str) -> None:
    with serving(Path(), server) as url:
        print("SECONDS", *next(measure_rows(Path(), [url], [row])))


def cases(work: Path, large: bool) -> Iterable[Case]:
    venues, pools = (150_000, 10_000) if large else (15_000, 1000)
    write_city(work, venues)
    write_store(work, pools)
    start = f"import sys; sys.path.insert(0, {str(ROOT)!r}); from benchmarks import web"
    for row in ROWS:
        ours, peer = (script(f"{start}; web.print_row({s!r}, {row!r})") for s in ("ltr", PEER))
        yield Case(row.format(venues=venues, pools=pools), "web", ours, {PEER: peer})


def main(venues: int = 15_000, pools: int = 1000) -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:
        write_city(work := Path(folder), venues)
        write_store(work, pools)
        urls = [servers.enter_context(serving(work, server)) for server in ("ltr", PEER)]
        rows = [
            {"work": row.format(venues=venues, pools=pools), "ms": 1000 * ours}
            | {"peer ms": 1000 * peer, "ratio": peer / ours}
            for row, (ours, peer) in zip(ROWS, measure_rows(work, urls, [*ROWS]), strict=True)
        ]
    formats = dict.fromkeys(["ms", "peer ms"], ",.1f") | {"ratio": ".2f"}
    print(ResultSheet(f"ltr serve beside {PEER}", rows, formats=formats).to_markdown())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
