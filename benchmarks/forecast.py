"""Forecasts, backtests and the popularity features. Unnamed venues are generated."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Case, data_dir, program, timed
from ltr.core.tables.files import write_table

START = np.datetime64("2024-03-04", "s")
HOURS = 21 * 24


def city(
    folder: Path, size: int, rng: np.random.Generator, largest: int = 5000
) -> tuple[pd.DataFrame, np.ndarray]:
    """Write a venues table. Give it, and the hour at which each venue is busiest."""
    kind = rng.integers(60, size=size)
    venues = pd.DataFrame(
        {
            "venue_id": [f"v{n}" for n in range(size)],
            "name": "generated",
            "categories": [f"class {k % 6} > kind {k}" for k in kind],
            "city": [f"city {n // largest}" for n in range(size)],
        }
    )
    write_table(folder / "venues.csv", venues)
    return venues, 8 + kind % 14


def counters(folder: Path, size: int) -> Path:
    rng = np.random.default_rng(0)
    venues, peak = city(folder, size, rng)
    hour = np.arange(HOURS)
    shape = np.exp(np.cos((hour - peak[:, None]) * np.pi / 12)) * np.where(
        hour // 24 % 7 > 4, 1.4, 1
    )
    rates = rng.lognormal(2, 1, (size, 1)) * shape * rng.gamma(20, 1 / 20, (size, HOURS))
    table = {
        "venue_id": pd.Categorical.from_codes(
            np.repeat(np.arange(size), HOURS), venues["venue_id"]
        ),
        "time": np.tile(START + hour * 3600, size),
        "count": rng.poisson(rates).ravel(),
    }
    write_table(folder / "attendance.csv", pd.DataFrame(table))
    return folder / "attendance.csv"


def checkins(folder: Path, size: int) -> Path:
    rng = np.random.default_rng(0)
    venues, peak = city(folder, size, rng)
    venue = np.repeat(np.arange(size), 1 + rng.poisson(rng.lognormal(2.4, 1, size)))
    hours = 24 * rng.integers(21, size=len(venue)) + rng.normal(peak[venue], 3) % 24
    table = {
        "user_id": rng.integers(size, size=len(venue)),
        "venue_id": pd.Categorical.from_codes(venue, venues["venue_id"]),
        "time": START + (hours * 60).astype(int) * 60,
    }
    write_table(folder / "checkins.csv", pd.DataFrame(table))
    return folder / "checkins.csv"


def long_study(folder: Path, size: int, visits: int, weeks: int, requests: int) -> Path:
    """A dataset of check-ins, with requests of 200 candidates each in no order of time."""
    rng = np.random.default_rng(0)
    venues, peak = city(folder, size, rng, largest=100_000)
    appeal = rng.lognormal(0, 1.5, size)
    venue = rng.choice(size, visits, p=appeal / appeal.sum())
    hours = 24 * rng.integers(7 * weeks, size=visits) + rng.normal(peak[venue], 3) % 24
    ids = venues["venue_id"].to_numpy()
    asked = {
        "query_id": [f"q{n}" for n in range(requests)],
        "user_id": rng.integers(100, size=requests),
        "time": START + rng.integers(weeks * 168, size=requests) * 3600,
    }
    tables = {
        "checkins": {
            "user_id": rng.integers(visits // 60, size=visits),
            "venue_id": pd.Categorical.from_codes(venue, ids),
            "time": START + (hours * 60).astype(int) * 60,
        },
        "requests": asked,
        "candidates": {
            "query_id": np.repeat(asked["query_id"], 200),
            "doc_id": np.concatenate([ids[rng.choice(size, 200, False)] for _ in range(requests)]),
        },
    }
    for name, table in tables.items():
        write_table(folder / f"{name}.parquet", pd.DataFrame(table))
    liked = zip(asked["query_id"], tables["candidates"]["doc_id"][::200], strict=True)
    (folder / "qrels.txt").write_text("".join(f"{query} 0 {doc} 1\n" for query, doc in liked))
    return folder


def cases(work: Path, large: bool) -> Iterable[Case]:
    size = 15_000 if large else 100
    path = counters(work / "counters", size)
    title = f"forecast {size:,} counters from 21 days"
    yield Case(title, "command", program("ltr", "forecast", path, "--out", "out.csv"))
    setup = "from ltr.history.forecast.attendance import forecast_attendance"
    yield Case(title, "python", timed(setup, f"forecast_attendance({str(path)!r})"))
    yield Case(
        f"backtest 5 models on {size:,} counters, 10 days",
        "command",
        program("ltr", "forecast", path, "--backtest", "--training-days", 7),
    )
    for size in (15_000, 150_000) if large else (5_000,):
        path = checkins(work / str(size), size)
        command = program("ltr", "forecast", path, "--out", "out.csv")
        yield Case(f"forecast {size:,} venues from 21 days of check-ins", "command", command)
    yield from popularity_cases(work, large)


def popularity_cases(work: Path, large: bool) -> Iterable[Case]:
    """The popularity features of requests that each need the forecast of their own week."""
    weeks, size = (120, 10_000) if large else (12, 1000)
    folder = long_study(work / "weeks", size, 30 * size, weeks, 500)
    command = program("ltr", "features", folder, "--groups", "popularity", "--out", "out.parquet")
    title = f"popularity for 500 requests over {weeks} weeks and {size:,} venues"
    yield Case(title, "command", command)
    if large and (data := data_dir()):
        setup = f"""
            import ltr
            folder, only = {str(data / "nyc-checkins")!r}, {{"groups": "popularity"}}
            study = ltr.open_study(folder, max_requests=30_000, features=only)
            study.lists.pairs
        """
        code = timed(setup, "study.table")
        yield Case("popularity for New York's requests", "python", code)
    if large:
        folder = long_study(work / "world", 1_300_000, 6_400_000, 90, 4000)
        command = program(
            "ltr", "features", folder, "--groups", "popularity", "--out", "out.parquet"
        )
        yield Case(
            "popularity for 4,000 requests over 90 weeks and 1.3M venues", "command", command
        )
