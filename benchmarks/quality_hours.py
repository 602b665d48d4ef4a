"""Whether "probably shut" is true: `python -m benchmarks.quality_hours`.

The venues whose hours are known are cut into five parts by a hash. Each part's hours are hidden in
turn, and estimated for every third hour of the week from 08:00 to 23:00.
"""

import zlib
from dataclasses import replace

import numpy as np

import ltr
from benchmarks.harness import data_dir
from benchmarks.places import CITIES
from ltr.components.settings import WorldSettings
from ltr.components.world import World
from ltr.data.sources.hours import SLOTS_A_DAY, usual_week
from ltr.model.open_chance import PROBABLY_SHUT, OpenChance

PARTS = 5
SLOTS = [day * SLOTS_A_DAY + 2 * hour for day in range(7) for hour in range(8, 24, 3)]


def estimates(city: ltr.Dataset) -> dict[str, np.ndarray]:
    """For each hidden venue and hour: the truth, and each method's chance of being open."""
    venues = city.venues
    weeks = np.array([usual_week(hours)[SLOTS] for hours in venues["opening_hours"]])
    part = np.array([zlib.crc32(venue.encode()) % PARTS for venue in venues["venue_id"]])
    found: dict[str, list[np.ndarray]] = {}
    for hidden in (part == number for number in range(PARTS)):
        rows = np.flatnonzero(hidden & ~np.isnan(weeks).any(axis=1))
        shown = venues.assign(opening_hours=venues["opening_hours"].mask(hidden))
        model = OpenChance(World(replace(city, venues=shown), WorldSettings()))
        columns = {
            "truth": weeks[rows],
            "always open": np.ones((len(rows), len(SLOTS))),
            "the city's share at that hour": np.tile(np.nanmean(weeks[~hidden], 0), (len(rows), 1)),
        }
        for name, moment in (("kind and chain", -np.inf), ("and check-ins", np.inf)):
            chances = [model.estimated(rows, np.array([slot]), moment) for slot in SLOTS]
            columns[name] = np.transpose(chances)
        for name, column in columns.items():
            found.setdefault(name, []).append(column.ravel())
    return {name: np.concatenate(parts) for name, parts in found.items()}


def main() -> None:
    if not (data := data_dir()):
        raise SystemExit("These figures need the real data: set LTR_DATA.")
    for city, (file, _, _) in CITIES.items():
        chances = estimates(ltr.load_city(data / "places" / file))
        is_open = chances.pop("truth") == 1
        print(f"{city}: {len(is_open) // len(SLOTS)} venues, shut in {1 - is_open.mean():.0%}")
        for name, chance in chances.items():
            called = chance < PROBABLY_SHUT
            right = (called & ~is_open).sum()
            print(
                f"  {name}: Brier {np.mean((chance - is_open) ** 2):.3f}; probably shut is right "
                f"{right / max(called.sum(), 1):.0%}, and finds {right / (~is_open).sum():.0%}"
            )


if __name__ == "__main__":
    main()
