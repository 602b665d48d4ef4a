"""Warm suggestions over HTTP, alone and under load, beside the cold `ltr suggest` command.

`python -m benchmarks.web` prints latency and throughput as a table, also for the release that
`LTR_RELEASE` names. The city is generated.
"""

import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import requests

from benchmarks.harness import Case, Command, in_release, program, script, timed
from ltr.core.tables.results import ResultSheet

CITY = "city"
CROWD = 8
SERVE = program("ltr", "serve", CITY, "--port", 0)


def write_city(work: Path, venues: int) -> None:
    from ltr.data.demo import generate_city
    from ltr.data.folders import write_dataset

    write_dataset(generate_city(venues=venues, people=200, judged=False), work / CITY)
    (work / CITY / "dataset.json").unlink()  # plain tables, which every release reads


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


def cold_command(work: Path) -> list:
    """A new process, though one that finds its files and its disk cache ready."""
    (asked,) = questions(work, 1)
    likes = [f"--like={title}" for title in asked["likes"]]
    ratings = [f"--rate={venue}={rating}" for venue, rating in asked["ratings"].items()]
    place = f"--near={asked['lat']},{asked['lon']}"
    command = program("ltr", "suggest", CITY, place, f"--time={asked['time']}", *likes, *ratings)
    run = f"subprocess.run({[*map(str, command)]!r}, check=True, capture_output=True)"
    return timed(f"import subprocess; {run}", run)


@contextmanager
def serving(work: Path, command: Command = SERVE) -> Iterator[str]:
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=work, text=True, **quiet) as server:
        try:
            yield server.stdout.readline().split()[-1] + "api/suggestions"
        finally:
            server.terminate()


def latencies(url: str, bodies: list[dict], clients: int) -> np.ndarray:
    """Seconds for each answer, while every client asks again as soon as it has one."""

    def client(share: list[dict]) -> list[float]:
        seconds = []
        with requests.Session() as session:
            session.trust_env = False
            for body in share:
                start = time.perf_counter()
                session.post(url, json=body).raise_for_status()
                seconds.append(time.perf_counter() - start)
        return seconds

    with ThreadPoolExecutor(clients) as pool:
        return np.concatenate([*pool.map(client, [bodies[n::clients] for n in range(clients)])])


def print_percentile(clients: int, percent: int) -> None:
    with serving(Path()) as url:
        seconds = latencies(url, questions(Path(), 96), clients)
    print("SECONDS", np.percentile(seconds, percent))


def print_crowds_time(command: Command) -> None:
    bodies = questions(Path(), 2 * 96)
    with serving(Path(), command) as url:
        latencies(url, bodies[:96], CROWD)
        start = time.perf_counter()
        latencies(url, bodies[96:], CROWD)
        print("SECONDS", time.perf_counter() - start)


def _calling(call: str) -> Command:
    root = str(Path(__file__).resolve().parents[1])
    return script(
        f"import sys; sys.path.insert(0, {root!r}); from benchmarks import web; web.{call}"
    )


def cases(work: Path, large: bool) -> Iterable[Case]:
    venues = 150_000 if large else 15_000
    write_city(work, venues)
    for clients, percent in ((1, 50), (1, 95), (CROWD, 95)):
        ours = _calling(f"print_percentile({clients}, {percent})")
        load = "one client" if clients == 1 else f"{clients} clients at once"
        peers = {"cold ltr suggest": cold_command(work)} if clients == 1 else {}
        yield Case(
            f"A warm suggestion among {venues:,} venues, {load}, p{percent}", "web", ours, peers
        )
    crowds = {
        name: _calling(f"print_crowds_time({[*map(str, command)]!r})")
        for name, command in ({"ours": SERVE} | in_release(SERVE)).items()
    }
    work_done = f"96 suggestions among {venues:,} venues, for {CROWD} clients at once"
    yield Case(work_done, "web", crowds.pop("ours"), crowds)


def main() -> None:
    """The servers take turns, and each figure is the best of three rounds."""
    commands = {"ltr": SERVE, "ltr --jobs 1": [*SERVE, "--jobs", "1"], **in_release(SERVE)}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:
        write_city(work := Path(folder), 15_000)
        urls = {name: servers.enter_context(serving(work, c)) for name, c in commands.items()}
        bodies, rows = questions(work, 6 * 64), []
        for turn, clients in enumerate((1, CROWD) * 3):
            for name, url in urls.items():
                start = time.perf_counter()
                seconds = latencies(url, bodies[turn::6], clients)
                rate = len(seconds) / (time.perf_counter() - start)
                rows.append((clients, name, rate, *np.percentile(1000 * seconds, (50, 95))))
    table = pd.DataFrame(rows, columns=["clients", "server", "a second", "p50 ms", "p95 ms"])
    best = table.loc[table.groupby(["clients", "server"])["a second"].idxmax()].to_dict("records")
    formats = dict.fromkeys(table.columns[2:], ".1f")
    print(ResultSheet("Suggestions among 15,000 generated venues", best, [], formats))


if __name__ == "__main__":
    main()
