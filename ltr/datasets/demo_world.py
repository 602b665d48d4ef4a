"""The hidden truth behind the generated city: what venues are like, and what people enjoy.

No table shows these numbers. Ratings, likes, check-ins and judgments are noisy traces of them.
"""

import functools
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ltr.core.arrays import Floats, Ints
from ltr.core.files import read_text

DISTRICTS = 5


@functools.cache
def vocabulary() -> dict[str, Any]:
    """The words of demo.toml, with the kinds of venue of demo.tsv under `kinds`."""
    here = Path(__file__)
    kinds = pd.read_csv(here.with_name("demo.tsv"), sep="\t")
    return tomllib.loads(read_text(here.with_name("demo.toml"))) | {"kinds": kinds}


@functools.cache
def busyness() -> Floats:
    """How busy each kind of venue is at each hour of the day; 0 when it is closed."""
    rows = []
    for name in vocabulary()["kinds"]["rhythm"]:
        rhythm = vocabulary()["rhythms"][name]
        hours = (np.arange(24) - rhythm["opens"]) % 24 + rhythm["opens"] + 0.5
        peaks = np.exp(-((hours[:, None] - rhythm["peaks"]) ** 2) / 4).sum(axis=1)
        rows.append((0.1 + peaks) * (hours < rhythm["closes"]))
    return np.array(rows)


def suits(values: Sequence[str]) -> Floats:
    """1 where a context value, such as `family`, favours a kind of venue, and else 0."""
    themes, favoured = vocabulary()["kinds"]["theme"], vocabulary()["suits"]
    return np.array([themes.isin(favoured.get(value, ())) for value in values], float)


@dataclass(frozen=True)
class World:
    """Venues, city after city and with the examples last, and people."""

    kind: Ints
    city: Ints
    place: Floats
    """Kilometres east and north of the city's centre."""
    quality: Floats
    fame: Floats
    traits: Floats
    taste: Floats
    """Each person's liking for each kind."""
    leaning: Floats
    """Each person's liking for each trait."""
    reach: Floats
    """The kilometres that cost a person one unit of enjoyment."""

    @classmethod
    def draw(cls, rng: np.random.Generator, people: int, sizes: list[int]) -> Self:
        """A world whose cities have `sizes` venues."""
        kinds, count = vocabulary()["kinds"], sum(sizes)
        shares = kinds["share"].to_numpy(float)
        kind = rng.choice(len(kinds), count, p=shares / shares.sum())
        kind[count - sizes[-1] :] = np.arange(sizes[-1]) % len(kinds)  # examples cover every kind
        city = np.repeat(np.arange(len(sizes)), sizes)
        districts = rng.normal(0, 0.9, (len(sizes), DISTRICTS, 2))
        place = districts[city, rng.integers(DISTRICTS, size=count)]
        quality = rng.normal(size=count)
        theme, themes = pd.factorize(kinds["theme"])
        taste = rng.normal(0, 0.9, (people, len(themes)))[:, theme]
        traits = len(vocabulary()["traits"])
        return cls(
            kind=kind,
            city=city,
            place=place + rng.normal(0, 0.45, (count, 2)),
            quality=quality,
            fame=0.5 * quality + rng.normal(0, 0.9, count),
            traits=rng.integers(-1, 2, (count, traits)).astype(float),
            taste=taste + rng.normal(0, 0.5, taste.shape) + rng.normal(0, 0.25, len(kinds)),
            leaning=rng.normal(0, 0.45, (people, traits)),
            reach=rng.lognormal(0.7, 0.4, people),
        )

    def enjoyment(self, people: Ints, venues: Ints) -> Floats:
        """How much people would enjoy venues, whatever the occasion. The arguments broadcast."""
        manner = (self.leaning[people] * self.traits[venues]).sum(axis=-1)
        return np.asarray(self.taste[people, self.kind[venues]] + manner + self.quality[venues] / 2)

    def appeal(self, people: Ints, venues: Ints, place: Floats, hour: Ints) -> Floats:
        """Enjoyment, less the way there, plus the mood of the hour. Closed is minus infinity."""
        way = np.linalg.norm(self.place[venues] - place, axis=-1) / self.reach[people]
        with np.errstate(divide="ignore"):
            mood = np.log(busyness())[self.kind[venues], hour]
        return np.asarray(self.enjoyment(people, venues) - way + 0.4 * mood + self.fame[venues] / 4)
