"""Generated check-ins in SNAP's files, in the shape of Gowalla. They serve for timing alone."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

GOWALLA = {"checkins": 6_400_000, "people": 107_000, "venues": 1_300_000}
CITIES = {
    "America/Chicago": (30.27, -97.74),
    "America/Los_Angeles": (37.34, -121.89),
    "Europe/Stockholm": (59.33, 18.07),
    "America/New_York": (39.95, -75.17),
    "Europe/London": (51.51, -0.13),
    "Europe/Berlin": (52.52, 13.40),
    "America/Denver": (39.74, -104.99),
    "Asia/Tokyo": (35.72, 139.65),
    "Asia/Riyadh": (24.71, 46.68),
    "Asia/Bangkok": (13.76, 100.50),
    "Australia/Sydney": (-33.85, 151.00),
    "Asia/Kolkata": (28.61, 77.21),
}
_START, _DAYS, _FRIENDS = np.datetime64("2009-02-04", "s"), 620, 9


def write_world(folder: Path, checkins: int, people: int, venues: int) -> Path:
    """Every venue is visited, near the hour of its own clock at which it is busiest.

    A few people and venues have most check-ins, and the service grows, as the real one did.
    """
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, len(CITIES) + 1)
    # Venues and people are both numbered city by city, so that near numbers are neighbours.
    city = np.sort(rng.choice(len(CITIES), venues, p=shares / shares.sum()))
    centres = np.array([*CITIES.values()])[city]
    district = rng.normal(0, 0.1, (venues // 500 + 1, 2))[np.arange(venues) // 500]
    places = (centres + district + rng.normal(0, 0.01, (venues, 2))).round(6)
    activity, appeal = rng.lognormal(0, 1.3, people), np.cumsum(rng.lognormal(0, 1.7, venues))
    person = np.sort(rng.choice(people, checkins, p=activity / activity.sum()))
    home = (person + 0.5) / people
    reach = rng.choice([500 / venues, 5000 / venues, 1], checkins, p=[0.6, 0.35, 0.05])
    venue = np.searchsorted(appeal, (home + reach * rng.normal(size=checkins)) % 1 * appeal[-1])
    first = np.searchsorted(person, person)
    earlier = first + (rng.random(checkins) ** 3 * (np.arange(checkins) - first)).astype(int)
    venue = np.where(rng.random(checkins) < 0.45, venue[earlier], venue)
    venue[np.linspace(0, checkins - 1, venues).astype(int)] = np.arange(venues)
    joined = (_DAYS * rng.random(people) ** 0.4)[person]
    stays = np.minimum(rng.exponential(400, people)[person], _DAYS - joined)
    day = (joined + stays * rng.random(checkins)).astype(int)
    hour = rng.normal(8 + venue % 14, 2) % 24
    time = _START + day * 86_400 + (hour * 3600).astype(int)
    for number, zone in enumerate(CITIES):
        rows = city[venue] == number
        local = pd.DatetimeIndex(time[rows])
        time[rows] = local.tz_localize(zone, np.ones(len(local), bool), "shift_forward").values
    stamps = pa.compute.strftime(pa.array(time), "%Y-%m-%dT%H:%M:%SZ")
    one = rng.integers(people, size=_FRIENDS * people)
    other = (one + 1 + rng.geometric(0.01, len(one))) % people
    folder.mkdir()
    (folder / "dataset.json").write_text('{"format_version": 2, "generated": true}')
    files = {
        "totalCheckins": [person, stamps, *places[venue].T, venue],
        "edges": [np.r_[one, other], np.r_[other, one]],
    }
    plain = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    for name, columns in files.items():
        table = pa.table(columns, [*map(str, range(len(columns)))])
        pyarrow.csv.write_csv(table, folder / f"loc-generated_{name}.txt", plain)
    return folder
