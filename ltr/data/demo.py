"""`demo`: a generated city, whose people rate, like, visit and judge by their hidden tastes.

No table shows those tastes. Ratings, likes, check-ins and judgments are noisy traces of them.
"""

from __future__ import annotations

import functools
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError
from ltr.core.files import read_text
from ltr.core.geo import EARTH_RADIUS_KM
from ltr.core.tables.inputs import TableSource
from ltr.data.assembly import make_dataset
from ltr.data.contracts import SEASON_COLUMNS, TRAVELLER_COLUMNS
from ltr.data.dataset import Dataset

MAX_CITIES = 2000
MAX_ROWS = 20_000_000

_HISTORY_END = np.datetime64("2024-06-03T00:00", "m")  # a Monday
_OPTIONS = 48  # the venues that cross a person's mind before each stop of an outing
_CONTEXTS = {
    "season": ("spring", "summer", "autumn", "winter"),
    "group": ("family", "friends", "alone"),
    "trip_type": ("holiday", "business", "other"),
    "duration": ("day trip", "night out", "weekend trip", "longer"),
}
_NOTE = "The data is generated. It shows how ltr works, and supports no claim about quality."
_DISTRICTS = 5
_CITIES_IN_A_ROW = 40


def generate_city(
    seed: int = 0,
    *,
    people: int = 60,
    cities: int = 1,
    venues: int = 400,
    examples: int = 76,
    trips: int = 2,
    weeks: int = 4,
    judged: bool = True,
    timezone: str | None = None,
    qrels: TableSource | None = None,
) -> Dataset:
    """Generate a dataset like `demo`, at any size. Results on it support no claim about quality.

    Parameters
    ----------
    seed
        The same seed and sizes give the same dataset.
    people, cities, venues
        How many people and cities there are, and how many venues in each city.
    examples
        How many venues of another town people rate for their profiles.
    trips
        How many requests each person makes in each city.
    weeks
        For how long people check in before their requests. With 0, venues also lack their counts
        by season and traveller.
    judged
        Grade every venue of each request's city from 0 to 2.
    timezone
        The zone of its times. Unset, they are local times without one.
    qrels
        Judgments to use in place of the generated ones.

    Returns
    -------
    Dataset
        With venues, requests, ratings, likes, check-ins and judgments, marked as `generated`.

    Examples
    --------
    >>> len(generate_city(people=3, cities=2, venues=50, trips=1, weeks=0, judged=False).requests)
    6
    """
    judged = judged and qrels is None
    if min(people, cities, venues, examples, trips) < 1 or min(weeks, seed) < 0:
        raise InputError("sizes must be 1 or more; only weeks and the seed may be 0")
    pairs = people * cities * trips * (venues if judged else 1)
    largest = max(pairs, cities * venues, people * examples, people * weeks * 7 * _OPTIONS)
    if cities > MAX_CITIES or largest > MAX_ROWS:
        raise InputError(
            f"the limits are {MAX_CITIES:,} cities and {MAX_ROWS:,} rows in a table; "
            "ask for less, or pass judged=False and weeks=0"
        )
    rng = np.random.default_rng(seed)
    truth = _Truth.draw(rng, people, [venues] * cities + [examples])
    listed = _venue_table(truth, rng)
    town = _Town(truth, rng, _numbered("u", people), listed["venue_id"], cities, venues)
    tables = {"venues": listed, "ratings": town.ratings(), "likes": town.likes()}
    tables["requests"], judgments = town.requests(trips, judged)
    tables["qrels"] = judgments if judged else qrels
    tables["checkins"] = town.checkins(7 * weeks) if weeks else None
    tables["appropriateness"] = town.appropriateness()
    if weeks:
        tables["venues"] = _with_reviewers(listed, truth, rng)
    return replace(make_dataset("demo", timezone=timezone, notes=[_NOTE], **tables), generated=True)


@dataclass(frozen=True)
class _Truth:
    """What venues are like, city after city and with the examples last, and what people enjoy."""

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
        """A truth whose cities have `sizes` venues."""
        kinds, count = _vocabulary()["kinds"], sum(sizes)
        shares = kinds["share"].to_numpy(float)
        kind = rng.choice(len(kinds), count, p=shares / shares.sum())
        kind[count - sizes[-1] :] = np.arange(sizes[-1]) % len(kinds)  # examples cover every kind
        city = np.repeat(np.arange(len(sizes)), sizes)
        districts = rng.normal(0, 0.9, (len(sizes), _DISTRICTS, 2))
        place = districts[city, rng.integers(_DISTRICTS, size=count)]
        quality = rng.normal(size=count)
        theme, themes = pd.factorize(kinds["theme"])
        taste = rng.normal(0, 0.9, (people, len(themes)))[:, theme]
        traits = len(_vocabulary()["traits"])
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
            mood = np.log(_busyness())[self.kind[venues], hour]
        return np.asarray(self.enjoyment(people, venues) - way + 0.4 * mood + self.fame[venues] / 4)


@dataclass(frozen=True)
class _Town:
    """What people do, as tables."""

    truth: _Truth
    rng: np.random.Generator
    user_ids: pa.Array
    venue_ids: pa.Array
    cities: int
    size: int

    def _noisy(self, values: Floats, spread: float) -> Floats:
        return values + self.rng.normal(0, spread, values.shape)

    def ratings(self) -> pa.Table:
        """Each person rates most examples, some more generously than others, and tags the best."""
        first, people = self.cities * self.size, len(self.user_ids)
        person, venue = np.nonzero(self.rng.random((people, len(self.venue_ids) - first)) < 0.8)
        venue = venue + first
        felt = self.truth.enjoyment(person, venue) + self.rng.normal(2.2, 0.3, people)[person]
        rating, website = (self._noisy(felt, 0.6).round().clip(0, 4) + 0 for _ in range(2))
        tags = pa.array(_vocabulary()["kinds"]["tags"].tolist())
        return pa.table(
            {
                "user_id": self.user_ids.take(person),
                "venue_id": self.venue_ids.take(venue),
                "rating": rating,
                "website_rating": np.where(self.rng.random(len(felt)) < 0.05, -1, website),
                "tags": tags.take(pa.array(self.truth.kind[venue], mask=rating < 3)),
            }
        )

    def likes(self) -> pa.Table:
        """Six pages each, mostly about what the person enjoys."""
        kind = np.argsort(-self._noisy(self.truth.taste, 0.7))[:, :6]
        titles = pa.array(_vocabulary()["kinds"]["like"].tolist())
        person = np.indices(kind.shape)[0].ravel()
        return pa.table({"user_id": self.user_ids.take(person), "title": titles.take(kind.ravel())})

    def appropriateness(self) -> list[dict[str, object]]:
        """What an imagined crowd says of each category's fit to each context."""
        names = [path.rpartition(" > ")[2] for path in _vocabulary()["kinds"]["category"]]
        return [
            {"category": name, "facet": facet, "value": value, "score": score}
            for facet, values in _CONTEXTS.items()
            for value, scores in zip(values, self._noisy(_suits(values) - 0.2, 0.3), strict=True)
            for name, score in zip(names, scores.clip(-1, 1).round(2).tolist(), strict=True)
            if facet != "season"
        ]

    def checkins(self, days: int) -> pa.Table:
        """Outings of up to three stops, each near the last. Weekends have more of them."""
        truth, rng = self.truth, self.rng
        chance = np.where(np.arange(days) % 7 < 5, 0.75, 1.0)
        person, day = np.nonzero(rng.random((len(self.user_ids), days)) < chance)
        minute = (day - days) * 1440 + rng.integers(8 * 60, 19 * 60, len(day))
        first = rng.integers(self.cities, size=len(day)) * self.size
        venue = first + rng.integers(self.size, size=len(day))
        stops = []
        for _ in range(3):
            options = first[:, None] + rng.integers(self.size, size=(len(day), _OPTIONS))
            place, hour = truth.place[venue][:, None], minute[:, None] // 60 % 24
            appeal = truth.appeal(person[:, None], options, place, hour) + truth.fame[options] / 2
            appeal -= np.linalg.norm(truth.place[options] - place, axis=-1)  # they are on foot
            appeal += rng.gumbel(0, 0.6, appeal.shape)
            venue = options[np.arange(len(day)), appeal.argmax(axis=1)]
            told = np.isfinite(appeal.max(axis=1)) & (rng.random(len(day)) < 0.9) & (minute < 0)
            stops.append(np.stack([person, venue, minute])[:, told])
            minute = minute + rng.integers(40, 170, len(day))
        person, venue, minute = np.hstack(stops)
        ids = {"user_id": self.user_ids.take(person), "venue_id": self.venue_ids.take(venue)}
        return pa.table(ids | {"time": _times(minute)})

    def requests(self, trips: int, judged: bool) -> tuple[pa.Table, pa.Table | None]:
        """Requests in the week after the history, and their judgments. Seasons vary regardless."""
        truth, rng = self.truth, self.rng
        person, city, _ = np.indices((len(self.user_ids), self.cities, trips)).reshape(3, -1)
        count = len(person)
        place = self._noisy(
            truth.place[city * self.size + rng.integers(self.size, size=count)], 0.1
        )
        minute = rng.integers(7, size=count) * 1440 + rng.integers(9 * 4, 22 * 4, count) * 15
        context = {facet: rng.integers(len(v), size=count) for facet, v in _CONTEXTS.items()}
        requests = pa.table(
            {
                "query_id": _numbered("q", count),
                "user_id": self.user_ids.take(person),
                **_located(truth, city, place),
                "time": _times(minute),
                **{facet: pa.array(v).take(context[facet]) for facet, v in _CONTEXTS.items()},
            }
        )
        if not judged:
            return requests, None
        venue = city[:, None] * self.size + np.arange(self.size)
        arrival = (minute[:, None] // 60 + 1) % 24
        appeal = truth.appeal(person[:, None], venue, place[:, None], arrival)
        for facet, values in _CONTEXTS.items():
            appeal += 0.5 * _suits(values)[context[facet][:, None], truth.kind[venue]]
        qrels = {
            "query_id": requests["query_id"].take(np.repeat(np.arange(count), self.size)),
            "doc_id": self.venue_ids.take(venue.ravel()),
            "relevance": np.digitize(self._noisy(appeal, 1.0), [1.2, 2.2]).ravel(),
        }
        return requests, pa.table(qrels)


def _times(minutes: Ints) -> pa.Array:
    return pa.array((_HISTORY_END + minutes.astype("timedelta64[m]")).astype("datetime64[us]"))


@functools.cache
def _vocabulary() -> dict[str, Any]:
    """The words of demo.toml, with the kinds of venue of demo.tsv under `kinds`."""
    here = Path(__file__)
    kinds = pd.read_csv(here.with_name("demo.tsv"), sep="\t")
    return tomllib.loads(read_text(here.with_name("demo.toml"))) | {"kinds": kinds}


@functools.cache
def _busyness() -> Floats:
    """How busy each kind of venue is at each hour of the day; 0 when it is closed."""
    rows = []
    for name in _vocabulary()["kinds"]["rhythm"]:
        rhythm = _vocabulary()["rhythms"][name]
        hours = (np.arange(24) - rhythm["opens"]) % 24 + rhythm["opens"] + 0.5
        peaks = np.exp(-((hours[:, None] - rhythm["peaks"]) ** 2) / 4).sum(axis=1)
        rows.append((0.1 + peaks) * (hours < rhythm["closes"]))
    return np.array(rows)


def _suits(values: Sequence[str]) -> Floats:
    """1 where a context value, such as `family`, favours a kind of venue, and else 0."""
    themes, favoured = _vocabulary()["kinds"]["theme"], _vocabulary()["suits"]
    return np.array([themes.isin(favoured.get(value, ())) for value in values], float)


def _numbered(prefix: str, count: int) -> pa.Array:
    """`v001`, `v002`, …, which sort in the order of their numbers."""
    numbers = pa.array(np.arange(1, count + 1)).cast(pa.string())
    return _joined(prefix, pc.utf8_lpad(numbers, len(str(count)), "0"))


def _located(truth: _Truth, city: Ints, place: Floats) -> dict[str, ArrayLike]:
    """The `city`, `lat` and `lon` columns. Cities lie a degree apart, on no real map."""
    (visited, home), count = _vocabulary()["cities"], int(truth.city[-1])
    names = [visited] if count == 1 else [f"{visited} {n}" for n in range(1, count + 1)]
    east, north = np.degrees(place / EARTH_RADIUS_KM).T
    lat = 40 - city // _CITIES_IN_A_ROW + north
    lon = -100 + city % _CITIES_IN_A_ROW + east / np.cos(np.radians(lat))
    return {"city": pa.array([*names, home]).take(city), "lat": lat.round(5), "lon": lon.round(5)}


def _venue_table(truth: _Truth, rng: np.random.Generator) -> pa.Table:
    """The venues. Few reviews make for noisy stars, and some venues have neither."""
    words, count = _vocabulary(), len(truth.kind)
    kinds = words["kinds"]

    def any_of(options: list[str]) -> pa.Array:
        return pa.array(options).take(rng.integers(len(options), size=count))

    def of_kind(column: str) -> pa.Array:
        options = pa.array([option for cell in kinds[column] for option in cell.split("|")])
        return options.take(2 * truth.kind + rng.integers(2, size=count))

    ids = _numbered("v", count)
    reviews = rng.poisson(np.exp(3.6 + 1.1 * truth.fame))
    stars = 3.7 + 0.4 * truth.quality + rng.normal(size=count) * (0.2 + 1 / np.sqrt(reviews + 1))
    unlisted = (reviews == 0) | (rng.random(count) < 0.05)
    manners = (
        pa.array(phrases).take(truth.traits[:, trait].astype(int) + 1)
        for trait, phrases in enumerate(words["traits"])
    )
    rhythms = map(words["rhythms"].get, kinds["rhythm"])
    hours = [f"{r['opens']:02}:00-{(r['closes'] - 1) % 24 + 1:02}:00" for r in rhythms]
    name = any_of(words["name_starts"]), " ", any_of(words["name_ends"]), " ", of_kind("names")
    return pa.table(
        {
            "venue_id": ids,
            "name": _joined(*name),
            "categories": pa.array(kinds["category"].tolist()).take(truth.kind),
            "tags": of_kind("tags"),
            "description": _joined(of_kind("descriptions"), *manners),
            "url": _joined("https://example.org/venues/", ids),
            **_located(truth, truth.city, truth.place),
            "rating": pa.array(stars.clip(1, 5).round(1), mask=unlisted),
            "review_count": pa.array(reviews, mask=unlisted),
            "opening_hours": pa.array(hours).take(truth.kind),
        }
    )


def _with_reviewers(venues: pa.Table, truth: _Truth, rng: np.random.Generator) -> pa.Table:
    """`venues` with their reviews counted by season and by traveller, and awards for the best."""
    unlisted = venues["review_count"].is_null().to_numpy()
    reviews = venues["review_count"].fill_null(0).to_numpy()
    columns = {"certificate": (truth.quality + rng.normal(size=len(reviews)) > 1.2).astype(int)}
    for names, values in (
        (SEASON_COLUMNS, ("spring", "summer", "autumn", "winter")),
        (TRAVELLER_COLUMNS, ("family", "couple", "alone", "business", "friends")),
    ):
        weights = 1 + _suits(values).T[truth.kind]
        counts = rng.multinomial(reviews, weights / weights.sum(axis=1, keepdims=True))
        columns |= zip(names, counts.T, strict=True)
    for name, column in columns.items():
        venues = venues.append_column(name, pa.array(column, mask=unlisted))
    return venues


def _joined(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")
