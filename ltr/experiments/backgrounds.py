"""What was known of the person behind a request: their examples, likes and earlier visits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ltr.components.world import Audience
from ltr.core.arrays import Floats, Ints
from ltr.experiments.study import Study
from ltr.experiments.wording.phrases import counted
from ltr.history.histories import Histories, lacks_visits
from ltr.text.taxonomy import specific_categories

LISTED, CHECKINS = 30, 5
"""How many of a person's examples of each kind are listed, and how many of their check-ins."""
MOST_VISITED = "Most visited"


@dataclass(frozen=True)
class Examples:
    """Some of a person's liked, disliked or visited venues, each with its rating or visits."""

    kind: str
    total: int
    venues: Sequence[tuple[int, float]]
    are_rated: bool = False
    times: Sequence[str] = ()
    """Of check-ins, the local time of each."""


@dataclass(frozen=True)
class Familiarity:
    """What a person had had to do with a venue, before a request."""

    visits: int = 0
    age: float = np.nan
    """The seconds since the last of them."""
    liked: int = 0
    """How many of the examples that they liked share a category with it."""
    disliked: int = 0


class Backgrounds:
    """The people behind some `rows` of a study's requests. `at` is a place among those rows."""

    def __init__(self, study: Study, rows: Ints) -> None:
        self._world = world = study.world
        self._audience = Audience(world, study.dataset).part(rows, world)
        people, data = self._audience.people, world.dataset
        self._titles = {
            kind: table.groupby("user_id")["title"].agg(list).reindex(people).tolist()
            for kind, table in {"Likes": data.likes, "Dislikes": data.dislikes}.items()
            if table is not None
        }
        # "Never been there" must hold however little of a history the features may see.
        self._histories = None if lacks_visits(world) else Histories(self._audience, whole=True)

    def titles(self, at: int) -> Mapping[str, Sequence[str]]:
        """The person's likes and dislikes."""
        found = {kind: lists[self._audience.person[at]] for kind, lists in self._titles.items()}
        return {kind: titles[:LISTED] for kind, titles in found.items() if isinstance(titles, list)}

    def examples(self, at: int) -> list[Examples]:
        """The venues that the person rated highest and lowest, and visited last and most."""
        return [each for each in (*self._ratings(at), *self._visits(at)) if each.total]

    def familiarity(self, at: int, venues: Sequence[int]) -> list[Familiarity]:
        """With each of these venues. A row past the dataset's venues is one that it lacks."""
        visits, ages = np.zeros(len(venues)), np.full(len(venues), np.nan)
        if self._histories:
            past = self._histories.of(np.array([at]))
            is_there = past.venue == np.array(venues, int)[:, None]
            visits = is_there @ past.count
            if np.isfinite(self._audience.seconds[at]):
                ages = np.fmin.reduce(np.where(is_there, past.age, np.nan), axis=1, initial=np.nan)
        alike = [self._alike(venues, rows) for rows in self._rated(at)]
        return list(map(Familiarity, np.ceil(visits).astype(int).tolist(), ages.tolist(), *alike))

    def _alike(self, venues: Sequence[int], rated: Ints) -> list[int]:
        """For each venue, how many of these entries of the profiles share a category with it."""
        if not len(rated):
            return [0] * len(venues)
        cells = self._cells
        examples = list(map(specific_categories, cells[self._audience.profiles.venue[rated]]))
        own = ({*specific_categories(cells[v] if v < len(cells) else None)} for v in venues)
        return [len(examples) - sum(map(kinds.isdisjoint, examples)) for kinds in own]

    @cached_property
    def _cells(self) -> np.ndarray:
        return np.asarray(self._world.venues["categories"].to_numpy(object, na_value=None))

    def _rated(self, at: int) -> tuple[Ints, Ints]:
        """The entries of the person's liked and disliked examples, the strongest first."""
        rated = self._audience.profiles
        own = rated.of(self._audience.person[at])
        liked, disliked = (
            own.start + np.flatnonzero(k[own]) for k in (rated.liked, rated.disliked)
        )
        return (
            liked[np.argsort(-rated.rating[liked], kind="stable")],
            disliked[np.argsort(rated.rating[disliked], kind="stable")],
        )

    def _ratings(self, at: int) -> Iterator[Examples]:
        rated = self._audience.profiles
        for kind, rows in zip(("Liked", "Disliked"), self._rated(at), strict=True):
            first = rows[:LISTED]
            yield Examples(kind, len(rows), _pairs(rated.venue[first], rated.rating[first]), True)

    def _visits(self, at: int) -> Iterator[Examples]:
        if not self._histories:
            return
        (venues, counts), (total, last, times) = self._histories.visited(at), self._latest[at]
        visits = counts[venues.searchsorted(last)]
        yield Examples("Last check-ins", total, _pairs(last, visits), times=times)
        usual = np.argsort(-counts, kind="stable")[:CHECKINS]
        yield Examples(MOST_VISITED, len(venues), _pairs(venues[usual], counts[usual]))

    @cached_property
    def _latest(self) -> list[tuple[int, Ints, list[str]]]:
        """For each request, how many check-ins came before it, and the last ones with times."""
        histories, totals, venues, seconds = self._histories, [], [], []
        assert histories
        for at, now in enumerate(histories.now):
            past = histories.of(np.array([at]))
            timed = np.flatnonzero(~np.isnan(past.age))[::-1]
            totals.append(len(timed))
            venues.append(past.venue[timed[:CHECKINS]])
            seconds.append(now - past.age[timed[:CHECKINS]])
        times = pd.Series(pd.to_datetime(np.concatenate(seconds).round(), unit="s"))
        if zone := self._world.dataset.timezone:
            times = times.dt.tz_localize("UTC").dt.tz_convert(zone)
        shown = iter(as_clock(self._world.local_times(times, np.concatenate(venues))))
        return [
            (n, last, [next(shown) for _ in last]) for n, last in zip(totals, venues, strict=True)
        ]


def as_clock(local_times: pd.Series) -> pd.Series:
    """Such as "Friday 2013-02-15 19:05"."""
    return local_times.dt.strftime("%A %Y-%m-%d %H:%M")


def as_span(seconds: float) -> str:
    """A length of time, in the largest unit of which it has two.

    >>> as_span(20), as_span(5400), as_span(200_000)
    ('under a minute', '90 minutes', '2 days')
    """
    for unit, size in (("day", 86400), ("hour", 3600)):
        if seconds >= 2 * size:
            return counted(round(seconds / size), unit)
    return counted(round(seconds / 60), "minute") if seconds >= 60 else "under a minute"


def _pairs(venues: Ints, numbers: Floats) -> list[tuple[int, float]]:
    return list(zip(venues.tolist(), numbers.tolist(), strict=True))
