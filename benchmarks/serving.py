"""`POST /api/rank` beside FastAPI, a pandas join and LightGBM, on one model of a generated log.

`python -m benchmarks.serving` prints each server's CPU time for a call, its latency and its
throughput. The servers take turns, each in one process, and must give the same scores.
"""

import argparse
import http.client
import json
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
import psutil

from benchmarks.generated_logs import generate_log
from benchmarks.harness import Case, Command, module, program, script
from ltr.core.tables.results import ResultSheet

ROOT = Path(__file__).resolve().parents[1]
CANDIDATES = 100
CLIENTS = 4
CALLS_IN_A_TURN = 100
PEER = "FastAPI, pandas, LightGBM"
OF_VENUES = ["stars", "review_score", "location_score", "brand", "pool", "margin"]


def ours(model: str) -> Command:
    return program("ltr", "serve", "live", "--model", model, "--port", 0, "-j", 1, "--rate", 10**6)


SERVERS = {
    "ltr": ours("lambdamart.json"),
    PEER: module("serving_peer", "lambdamart.json", "live/venues.csv"),
}


class Server(NamedTuple):
    """One that is running."""

    port: int
    process: psutil.Process

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])


def prepare(work: Path, searches: int, venues: int, systems=("lambdamart",)) -> None:
    """Models of a hotel log with their default settings, its venues, and calls that all differ."""
    import ltr

    log, _ = generate_log("hotels", searches=searches, venues=venues)
    study = ltr.open_study(ltr.make_dataset("hotels", impressions=log))
    for system in systems:
        ltr.train(study, system).save(work / f"{system}.json")
    hotels = log.drop_duplicates("venue_id")[["venue_id", *OF_VENUES]]
    (work / "live").mkdir(exist_ok=True)
    hotels.to_csv(work / "live/venues.csv", index=False)
    rng, calls = np.random.default_rng(0), []
    for search in log.drop_duplicates("search_id").tail(1000).itertuples():
        request = {"user_id": str(search.user_id), "time": search.time.isoformat()}
        request |= {"children": search.children, "nights": search.nights}
        candidates = [
            {"venue_id": str(venue), "price": round(rng.lognormal(4.8, 0.4), 2), "deal": int(deal)}
            for venue, deal in zip(
                rng.choice(hotels["venue_id"], CANDIDATES, replace=False),
                rng.random(CANDIDATES) < 0.2,
                strict=True,
            )
        ]
        calls.append(json.dumps({"request": request, "candidates": candidates}))
    (work / "calls.jsonl").write_text("\n".join(calls))


@contextmanager
def serving(command: Command, work: Path) -> Iterator[Server]:
    with subprocess.Popen(command, cwd=work, text=True, stdout=subprocess.PIPE) as process:
        try:
            url = process.stdout.readline().split()[-1]
            yield Server(urlsplit(url).port, psutil.Process(process.pid))
        finally:
            process.terminate()


def ask(server: Server, bodies: list[bytes]) -> list[tuple[float, bytes]]:
    """The seconds and the reply of each call, made one after another on one connection."""
    answers = []
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        for body in bodies:
            start = time.perf_counter()
            connection.request("POST", "/api/rank", body, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            text = reply.read()
            answers.append((time.perf_counter() - start, text))
            assert reply.status == 200, text
    return answers


def crowd_seconds(server: Server, bodies: list[bytes]) -> float:
    """The time for all the calls, while every client asks again as soon as it has an answer."""
    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as clients:
        [*clients.map(lambda n: ask(server, bodies[n::CLIENTS]), range(CLIENTS))]
    return time.perf_counter() - start


def check_scores(first: Server, second: Server, bodies: list[bytes]) -> None:
    for pair in zip(ask(first, bodies), ask(second, bodies), strict=True):
        rankings = (json.loads(text)["ranking"] for _, text in pair)
        one, other = ({each["venue_id"]: each["score"] for each in r} for r in rankings)
        assert len(one) == len(other) == CANDIDATES
        np.testing.assert_allclose([*one.values()], [other[venue] for venue in one], atol=1e-5)


def compare(work: Path, commands: dict[str, Command], turns: int) -> ResultSheet:
    bodies = (work / "calls.jsonl").read_bytes().splitlines()
    with ExitStack() as stack:
        servers = {name: stack.enter_context(serving(c, work)) for name, c in commands.items()}
        check_scores(servers["ltr"], servers[PEER], bodies[:50])
        before = {name: server.cpu_seconds() for name, server in servers.items()}
        latencies, crowded = {name: [] for name in servers}, dict.fromkeys(servers, 0.0)
        for turn in range(turns):
            some = bodies[turn * CALLS_IN_A_TURN % len(bodies) :][:CALLS_IN_A_TURN]
            for name, server in servers.items():
                latencies[name] += [1000 * seconds for seconds, _ in ask(server, some)]
                crowded[name] += crowd_seconds(server, some)
        calls = turns * CALLS_IN_A_TURN
        rows = [
            {
                "server": name,
                "CPU ms a call": 1000 * (server.cpu_seconds() - before[name]) / (2 * calls),
                "p10 ms": np.percentile(latencies[name], 10),
                "median ms": np.median(latencies[name]),
                "p95 ms": np.percentile(latencies[name], 95),
                "calls a second": calls / crowded[name],
            }
            for name, server in servers.items()
        ]
    trees = json.loads((work / "lambdamart.json").read_text())["ranker"]["trees"].count("\nTree=")
    notes = [f"{trees} trees. Latency is for one client, and throughput for {CLIENTS} at once."]
    formats = dict.fromkeys([*rows[0]][1:5], ".2f") | {"calls a second": ".0f"}
    return ResultSheet(f"Ranking {CANDIDATES} candidates of a generated log", rows, notes, formats)


def print_seconds(name: str) -> None:
    bodies = Path("calls.jsonl").read_bytes().splitlines()
    with serving(SERVERS[name], Path()) as server:
        ask(server, bodies[:50])
        print("SECONDS", crowd_seconds(server, bodies))


def cases(work: Path, large: bool) -> Iterable[Case]:
    venues = 50_000 if large else 5000
    prepare(work, 100_000 if large else 20_000, venues)
    start = f"import sys; sys.path.insert(0, {str(ROOT)!r}); from benchmarks import serving"
    commands = {name: script(f"{start}; serving.print_seconds({name!r})") for name in SERVERS}
    work_done = f"1,000 calls with {CANDIDATES} candidates among {venues:,} venues"
    yield Case(work_done, "web", commands.pop("ltr"), commands, repeats=3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=20_000, help="in the log, of 20 rows each")
    parser.add_argument("--venues", type=int, default=5000)
    parser.add_argument("--turns", type=int, default=10)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        prepare(work := Path(folder), args.searches, args.venues, ("lambdamart", "ensemble"))
        print(compare(work, SERVERS | {"ltr, ensemble": ours("ensemble.json")}, args.turns))


if __name__ == "__main__":
    main()
