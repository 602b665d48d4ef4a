"""`demo`: a generated city, whose people rate, like, visit and judge by their hidden tastes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError
from ltr.datasets.assembly import make_dataset
from ltr.datasets.dataset import Dataset
from ltr.datasets.demo_venues import located, numbered, venue_table, with_reviewers
from ltr.datasets.demo_world import World, suits, vocabulary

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
    qrels: Any = None,
) -> Dataset:
    """Generate `cities` with `venues` each, and `people` who make `trips` requests in each city.

    People rate the `examples`, which lie in another town, and check in for `weeks` before their
    requests. With no weeks, venues also lack counts by season and traveller. If `judged`, every
    venue of a request's city is graded from 0 to 2, unless `qrels` are given instead.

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
    world = World.draw(rng, people, [venues] * cities + [examples])
    listed = venue_table(world, rng)
    town = _Town(world, rng, numbered("u", people), listed["venue_id"], cities, venues)
    tables = {"venues": listed, "ratings": town.ratings(), "likes": town.likes()}
    tables["requests"], judgments = town.requests(trips, judged)
    tables["qrels"] = judgments if judged else qrels
    tables["checkins"] = town.checkins(7 * weeks) if weeks else None
    tables["appropriateness"] = town.appropriateness()
    if weeks:
        tables["venues"] = with_reviewers(listed, world, rng)
    return replace(make_dataset("demo", timezone=timezone, notes=[_NOTE], **tables), generated=True)


@dataclass(frozen=True)
class _Town:
    """What people do in the world, as tables."""

    world: World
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
        felt = self.world.enjoyment(person, venue) + self.rng.normal(2.2, 0.3, people)[person]
        rating, website = (self._noisy(felt, 0.6).round().clip(0, 4) + 0 for _ in range(2))
        tags = pa.array(vocabulary()["kinds"]["tags"].tolist())
        return pa.table(
            {
                "user_id": self.user_ids.take(person),
                "venue_id": self.venue_ids.take(venue),
                "rating": rating,
                "website_rating": np.where(self.rng.random(len(felt)) < 0.05, -1, website),
                "tags": tags.take(pa.array(self.world.kind[venue], mask=rating < 3)),
            }
        )

    def likes(self) -> pa.Table:
        """Six pages each, mostly about what the person enjoys."""
        kind = np.argsort(-self._noisy(self.world.taste, 0.7))[:, :6]
        titles = pa.array(vocabulary()["kinds"]["like"].tolist())
        person = np.indices(kind.shape)[0].ravel()
        return pa.table({"user_id": self.user_ids.take(person), "title": titles.take(kind.ravel())})

    def appropriateness(self) -> list[dict[str, Any]]:
        """What an imagined crowd says of each category's fit to each context."""
        names = [path.rpartition(" > ")[2] for path in vocabulary()["kinds"]["category"]]
        return [
            {"category": name, "facet": facet, "value": value, "score": score}
            for facet, values in _CONTEXTS.items()
            for value, scores in zip(values, self._noisy(suits(values) - 0.2, 0.3), strict=True)
            for name, score in zip(names, scores.clip(-1, 1).round(2).tolist(), strict=True)
            if facet != "season"
        ]

    def checkins(self, days: int) -> pa.Table:
        """Outings of up to three stops, each near the last. Weekends have more of them."""
        world, rng = self.world, self.rng
        chance = np.where(np.arange(days) % 7 < 5, 0.75, 1.0)
        person, day = np.nonzero(rng.random((len(self.user_ids), days)) < chance)
        minute = (day - days) * 1440 + rng.integers(8 * 60, 19 * 60, len(day))
        first = rng.integers(self.cities, size=len(day)) * self.size
        venue = first + rng.integers(self.size, size=len(day))
        stops = []
        for _ in range(3):
            options = first[:, None] + rng.integers(self.size, size=(len(day), _OPTIONS))
            place, hour = world.place[venue][:, None], minute[:, None] // 60 % 24
            appeal = world.appeal(person[:, None], options, place, hour) + world.fame[options] / 2
            appeal -= np.linalg.norm(world.place[options] - place, axis=-1)  # they are on foot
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
        world, rng = self.world, self.rng
        person, city, _ = np.indices((len(self.user_ids), self.cities, trips)).reshape(3, -1)
        count = len(person)
        place = self._noisy(
            world.place[city * self.size + rng.integers(self.size, size=count)], 0.1
        )
        minute = rng.integers(7, size=count) * 1440 + rng.integers(9 * 4, 22 * 4, count) * 15
        context = {facet: rng.integers(len(v), size=count) for facet, v in _CONTEXTS.items()}
        requests = pa.table(
            {
                "query_id": numbered("q", count),
                "user_id": self.user_ids.take(person),
                **located(world, city, place),
                "time": _times(minute),
                **{facet: pa.array(v).take(context[facet]) for facet, v in _CONTEXTS.items()},
            }
        )
        if not judged:
            return requests, None
        venue = city[:, None] * self.size + np.arange(self.size)
        arrival = (minute[:, None] // 60 + 1) % 24
        appeal = world.appeal(person[:, None], venue, place[:, None], arrival)
        for facet, values in _CONTEXTS.items():
            appeal += 0.5 * suits(values)[context[facet][:, None], world.kind[venue]]
        qrels = {
            "query_id": requests["query_id"].take(np.repeat(np.arange(count), self.size)),
            "doc_id": self.venue_ids.take(venue.ravel()),
            "relevance": np.digitize(self._noisy(appeal, 1.0), [1.2, 2.2]).ravel(),
        }
        return requests, pa.table(qrels)


def _times(minutes: Ints) -> pa.Array:
    return pa.array((_HISTORY_END + minutes.astype("timedelta64[m]")).astype("datetime64[us]"))
