"""Measures beyond accuracy: what kind of venues a run puts in its top k, whatever the judgments.

| Measure | A request's value |
|---|---|
| ILD@k | The mean Jaccard distance between the categories of two of its venues |
| Novelty@k | The mean of −log₂((n + 1) / (N + 1)), where n of N people know the venue |
| Popularity@k | The mean of n: average recommendation popularity, which shows popularity bias |
| Distance@k | The mean distance from the request to its venues, in kilometres |

Coverage@k belongs to a set of requests: the share of the venues on offer that are in some top k.
A venue that lacks what a measure needs is left out, and a request without such venues is NaN.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from ltr.core.arrays import Bools, Floats, Ints
from ltr.core.errors import InputError
from ltr.core.geo import distance_km
from ltr.core.tables.inputs import Frame
from ltr.trec.columns import TEXT, columns_of, encoded, places_in, take, texts, to_numpy
from ltr.trec.scored import ScoredDocs

FAMILIES = ("ILD", "Coverage", "Novelty", "Popularity", "Distance")
MAX_CUTOFF = 1000

_NEEDS = {
    "ILD": "venues with categories",
    "Coverage": "venues",
    "Distance": "venues and requests with coordinates",
} | dict.fromkeys(("Novelty", "Popularity"), "check-ins, visits, review counts or ratings")
_SPELLINGS = {family.lower(): family for family in FAMILIES}
_SPELLINGS |= {"arp": "Popularity", "popularitybias": "Popularity"}


class Beyond(NamedTuple):
    """One of `FAMILIES`, at a cut-off."""

    family: str
    cutoff: int


def parse_beyond(name: str) -> Beyond | None:
    """The measure of this name, if it is one beyond accuracy."""
    spelt, _, cutoff = name.partition("@")
    if not (family := _SPELLINGS.get(spelt.lower())):
        return None
    lowest = 2 if family == "ILD" else 1
    if not (re.fullmatch("[0-9]{1,4}", cutoff) and lowest <= int(cutoff) <= MAX_CUTOFF):
        raise InputError(f"'{name}' needs a cut-off from {lowest} to {MAX_CUTOFF}, as {spelt}@10")
    return Beyond(family, int(cutoff))


def family_of(name: str) -> str | None:
    """The family of a measure beyond accuracy; None for any other measure."""
    measure = parse_beyond(name)
    return measure and measure.family


def lower_is_better(name: str) -> bool:
    """Whether the best system is the one with the lowest value."""
    return family_of(name) in ("Popularity", "Distance")


@dataclass(frozen=True, eq=False)
class SuggestedVenues:
    """A run's venues by request and rank, as rows of the venues table, with -1 for none."""

    rows: Ints
    on_offer: Bools

    def at(self, requests: Ints) -> "SuggestedVenues":
        return SuggestedVenues(self.rows[requests], self.on_offer)

    def coverage(self, cutoff: int) -> Floats:
        """The requests' joint coverage, repeated for each so that it is also their mean."""
        top = self.rows[:, :cutoff]
        share = self.on_offer[np.unique(top[top >= 0])].sum() / self.on_offer.sum()
        return np.full(len(top), share)


class VenueTables(Protocol):
    """The tables that these measures read, column by column through Arrow. A Dataset has them."""

    @property
    def name(self) -> str: ...
    @property
    def venues(self) -> Frame: ...
    @property
    def requests(self) -> Frame: ...
    @property
    def candidates(self) -> Frame | None: ...
    @property
    def checkins(self) -> Frame | None: ...
    @property
    def visits(self) -> Frame | None: ...
    @property
    def ratings(self) -> Frame | None: ...


class _Popularity(NamedTuple):
    """How many people know each venue, out of `everyone`. `unit` says what was counted."""

    counts: Floats
    everyone: float
    unit: str


class VenueMeasures:
    """These measures on a dataset's venues. One whose input the dataset lacks is refused."""

    def __init__(self, dataset: VenueTables, names: Iterable[str]) -> None:
        self._dataset = dataset
        self._measures = {name: measure for name in names if (measure := parse_beyond(name))}
        self._ids = _texts(dataset.venues, "venue_id")
        for name, (family, _) in self._measures.items():
            if not self._has_details(family).any():
                raise InputError(f"{name} needs {_NEEDS[family]}, which {dataset.name} lacks")

    def _has_details(self, family: str) -> Bools:
        """For each venue on offer, whether this family of measures can count it."""
        known = self._on_offer
        if family == "ILD":
            known = np.array(list(map(bool, self._categories)), bool)
        elif family == "Distance":
            placed = ~np.isnan(_numbers(self._dataset.requests, "lat")).all()
            known = ~np.isnan(_numbers(self._dataset.venues, "lat")) & placed
        elif family != "Coverage":
            known = ~np.isnan(self._popularity.counts)
        return np.asarray(known[self._on_offer])

    def top(
        self, run: ScoredDocs, positions: Ints, count: int, depth: int | None
    ) -> SuggestedVenues:
        """A run's first venues for `count` requests. `positions` has each query's row, or -1."""
        deepest = max(measure.cutoff for measure in self._measures.values())
        rows, ranks = run.ranking(min(deepest, depth or deepest))
        places = positions[run.queries[rows]]
        venues = places_in(self._ids, take(run.docs, rows))
        top = np.full((count, ranks.max()), -1, np.int32)
        top[places[places >= 0], ranks[places >= 0] - 1] = venues[places >= 0]
        return SuggestedVenues(top, self._on_offer)

    def score(self, top: SuggestedVenues, query_ids: Sequence[str]) -> dict[str, Floats]:
        """Each measure's value for each request."""
        formulas: dict[str, Callable[[Ints], Floats]] = {
            "ILD": lambda rows: np.array([self._diversity(row[row >= 0]) for row in rows]),
            "Coverage": lambda rows: top.coverage(rows.shape[1]),
            "Novelty": self._novelty,
            "Popularity": lambda rows: _known_mean(_of(self._popularity.counts, rows)),
            "Distance": lambda rows: self._distance(rows, query_ids),
        }
        return {
            name: formulas[family](top.rows[:, :cutoff])
            for name, (family, cutoff) in self._measures.items()
        }

    def notes(self) -> list[str]:
        """What the measures rest on in this dataset."""
        families, notes = {measure.family for measure in self._measures.values()}, []
        if "Coverage" in families:
            notes.append(f"Coverage is the share of {self._on_offer.sum():,} venues on offer.")
        if counted := sorted(families & {"Novelty", "Popularity"}):
            unit = self._popularity.unit
            notes.append(f"{' and '.join(counted)}: by each venue's number of {unit}.")
        shares = {f: self._has_details(f).mean() for f in FAMILIES if f in families}
        if partial := [f"{f} {1 - share:.0%}" for f, share in shares.items() if share < 1]:
            notes.append(f"Venues left out for lack of details: {', '.join(partial)}.")
        return notes

    @cached_property
    def _on_offer(self) -> Bools:
        """The requests' own candidates if they bring any, and else all venues."""
        if (candidates := self._dataset.candidates) is None:
            return np.ones(len(self._ids), bool)
        return places_in(_texts(candidates, "doc_id"), self._ids) >= 0

    @cached_property
    def _categories(self) -> list[frozenset[str]]:
        """Each venue's, with every level of a path, so that two restaurants are partly alike."""
        cells = _texts(self._dataset.venues, "categories").fill_null("").to_pylist()
        sets = {
            cell: frozenset(map(str.strip, re.split(r"\|| > ", cell.casefold()))) - {""}
            for cell in set(cells)
        }
        return [sets[cell] for cell in cells]

    def _diversity(self, venues: Ints) -> float:
        sets = [found for venue in venues.tolist() if (found := self._categories[venue])]
        if len(sets) < 2:
            return np.nan
        names = sorted(frozenset().union(*sets))
        has = np.array([[name in found for name in names] for found in sets], float)
        shared, sizes = has @ has.T, has.sum(1)
        distances = 1 - shared / (sizes[:, None] + sizes - shared)
        return float(distances.sum() / (len(sets) * (len(sets) - 1)))

    @cached_property
    def _popularity(self) -> _Popularity:
        """Visitors; else reviews; else raters, as profiles often rate only a few examples.

        Of the number of reviewers, the largest count is all that is known.
        """
        dataset, reviews = self._dataset, _numbers(self._dataset.venues, "review_count")
        history = dataset.visits if dataset.checkins is None else dataset.checkins
        if history is not None:
            return self._people_in(history, "visitors")
        if dataset.ratings is not None and np.isnan(reviews).all():
            return self._people_in(dataset.ratings, "raters")
        return _Popularity(reviews, float(np.nan_to_num(reviews).max(initial=0)), "reviews")

    def _people_in(self, table: Frame, unit: str) -> _Popularity:
        people, person = encoded(_texts(table, "user_id"))
        venue = places_in(self._ids, _texts(table, "venue_id")).astype(np.int64)
        pairs = np.unique((venue * len(people) + person)[venue >= 0])
        counts = np.bincount(pairs // max(len(people), 1), minlength=len(self._ids))
        return _Popularity(counts.astype(float), len(people), unit)

    def _novelty(self, rows: Ints) -> Floats:
        counts, everyone, _ = self._popularity
        return _known_mean(np.log2((everyone + 1) / (_of(counts, rows) + 1)))

    def _distance(self, rows: Ints, query_ids: Sequence[str]) -> Floats:
        requests = self._dataset.requests
        asked = places_in(_texts(requests, "query_id"), texts(query_ids))
        origins = (_of(_numbers(requests, name), asked)[:, None] for name in ("lat", "lon"))
        places = (_of(_numbers(self._dataset.venues, name), rows) for name in ("lat", "lon"))
        return _known_mean(distance_km(*origins, *places))


def _texts(table: Frame, name: str) -> pa.Array:
    return columns_of(table, [name], "")[0].cast(TEXT)


def _numbers(table: Frame, name: str) -> Floats:
    return to_numpy(columns_of(table, [name], "")[0].cast(pa.float64()), np.nan)


def _of(values: Floats, rows: Ints) -> Floats:
    return np.where(rows >= 0, values[rows], np.nan)


def _known_mean(values: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, 1) / (~np.isnan(values)).sum(1))
