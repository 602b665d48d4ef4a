"""How often each venue and each person has clicked or booked, per time of being seen.

A rate is (outcomes + k · mean) / (Σ seen + k): positions are allowed for by summing their chances
of being seen, and k pulls a rate with little evidence to the mean, as far as the rates' spread
warrants. A training request gets the rates of its own past. Any later one gets those at the end of
training.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, NonNegativeInt, model_validator

from ltr.core.arrays import Floats, Ints
from ltr.data.timeline import HOUR

MEANINGS = {
    "venue_click_rate": "the venue's past clicks, per time that it was seen",
    "venue_booking_rate": "the venue's past bookings, per time that it was seen",
    "venue_shown": "the share of past lists that held the venue",
    "person_click_rate": "the person's past clicks, per venue seen",
    "person_booking_rate": "the person's past bookings, per venue seen",
    "person_venue_clicks": "how often the person has clicked this venue",
    "person_venue_bookings": "how often the person has booked this venue",
}
_PRIOR_OUTCOMES = (1, 200)
"""The least and the most that the mean counts for, in clicks or bookings."""


class Totals(BaseModel):
    """Features by id. Each has one more value at its end, for an id that is not known."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    ids: list[str]
    features: dict[str, list[float]]

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if any(len(values) != len(self.ids) + 1 for values in self.features.values()):
            raise ValueError("a rate lacks values")
        return self

    def rows(self, ids: Sequence[str | None]) -> Ints:
        """Where each id's values are; -1 for an unknown one."""
        row = self._row_of.get
        return np.array([row(name, -1) for name in ids], np.int64)

    def at(self, rows: Ints) -> dict[str, Floats]:
        return {name: values[rows] for name, values in self._arrays.items()}

    @cached_property
    def _row_of(self) -> dict[str | None, int]:
        return {name: row for row, name in enumerate(self.ids)}

    @cached_property
    def _arrays(self) -> dict[str, Floats]:
        return {name: np.array(values, np.float32) for name, values in self.features.items()}


class ClickRates(BaseModel):
    """What a log's training part says of its venues and people. A model's file holds it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    venues: Totals
    people: Totals
    """Empty unless some person has several requests."""
    pairs: dict[str, list[NonNegativeInt]]
    """For each feature that counts them, the outcomes, as person's row × venues + venue's row."""

    @property
    def names(self) -> list[str]:
        return [*self.venues.features, *self.people.features, *self.pairs]

    def only(self, features: Collection[str]) -> "ClickRates":
        """Without the venues' or the people's rates, if none of these features is among them."""
        venues, people, pairs = self.venues, self.people, self.pairs
        if {*people.features, *pairs}.isdisjoint(features):
            people, pairs = _totals([], {}), {}
        if {*venues.features}.isdisjoint(features):
            venues = Totals.model_construct(ids=venues.ids if pairs else [], features={})
        return ClickRates.model_construct(venues=venues, people=people, pairs=pairs)

    def features(self, person: Ints, venue: Ints) -> dict[str, Floats]:
        """For pairs of rows from `people.rows` and `venues.rows`."""
        key = np.where((person < 0) | (venue < 0), -1, person * len(self.venues.ids) + venue)
        counts = {
            name: (np.searchsorted(keys, key, "right") - np.searchsorted(keys, key)).astype(float)
            for name, keys in self._sorted_pairs.items()
        }
        return self.venues.at(venue) | self.people.at(person) | counts

    @cached_property
    def _sorted_pairs(self) -> dict[str, Ints]:
        return {name: np.sort(np.array(keys, np.int64)) for name, keys in self.pairs.items()}


@dataclass(frozen=True, eq=False)
class History:
    """A log's training part. Impressions are ordered by request."""

    request: Ints
    venue: Ints
    seen: Floats
    outcomes: Mapping[str, Floats]
    """`click`, and `booking` if there are any: 0 or 1 for each impression."""
    moments: Floats
    """Of each request, in seconds, or else in any numbers that rise with time."""
    people: pd.Series
    """The `user_id` of each request, or missing."""
    venue_ids: pd.Series


class FittedRates(NamedTuple):
    """The rates at the end of a history, and those that each of its impressions had before it."""

    at_end: ClickRates
    at_the_time: dict[str, Floats]


def fit_rates(history: History) -> FittedRates:
    """Outcomes of the last hour before a request do not count for it: they may come later still."""
    request, venue, seen = history.request, history.venue.astype(np.int64), history.seen
    asked = np.unique(request)
    moments = np.sort(history.moments[asked])
    delay = min(HOUR, (moments[-1] - moments[0]) / 100)
    when = np.searchsorted(moments, history.moments)
    until = np.searchsorted(moments, history.moments - delay)
    shown, venue = np.unique(venue, return_inverse=True)

    of_venues = _Past(venue, when[request], until[request], len(moments))
    past, final = _rates("venue", of_venues, seen, history.outcomes)
    past["venue_shown"] = of_venues.sums(np.ones(len(venue))) / until[request].clip(1)
    past["venue_shown"][until[request] < 100] = np.nan  # a share of a few lists is mere noise
    final["venue_shown"] = np.append(np.bincount(venue), 0) / len(moments)
    venues = _totals(history.venue_ids.iloc[shown], final)
    del of_venues

    person, people = pd.factorize(history.people.iloc[asked])
    if len(people) == np.count_nonzero(person >= 0):
        return FittedRates(ClickRates(venues=venues, people=_totals([], {}), pairs={}), past)
    person[person < 0] = len(people) + np.arange(np.count_nonzero(person < 0))
    own = np.searchsorted(asked, request)
    by_request = {name: np.bincount(own, done) * 1.0 for name, done in history.outcomes.items()}
    of_people = _Past(person, when[asked], until[asked], len(moments))
    rates, final = _rates("person", of_people, np.bincount(own, seen) * 1.0, by_request)
    final = {name: np.append(each[: len(people)], each[-1]) for name, each in final.items()}
    past |= {name: values[own] for name, values in rates.items()}
    pair, pairs = person[own] * len(shown) + venue, {}
    for name, done in history.outcomes.items():
        keys = np.unique(pair[done > 0])
        code = np.searchsorted(keys, pair).clip(max=len(keys) - 1)
        ever = np.flatnonzero(keys[code] == pair)
        both = _Past(code[ever], when[request[ever]], until[request[ever]], len(moments))
        counts = past[f"person_venue_{name}s"] = np.zeros(len(pair), np.float32)
        counts[ever] = both.sums(done[ever])
        pairs[f"person_venue_{name}s"] = pair[(done > 0) & (person[own] < len(people))].tolist()
    return FittedRates(ClickRates(venues=venues, people=_totals(people, final), pairs=pairs), past)


class _Past:
    """For each event, sums over those of the same key that came before a moment of its own."""

    def __init__(self, key: Ints, when: Ints, until: Ints, moments: int) -> None:
        self.key, base = key, key.astype(np.int64) * (moments + 1)
        self._order = np.argsort(base + when, kind="stable")
        base, events = base[self._order], (base + when)[self._order]
        self._start = np.searchsorted(events, base).astype(np.int32)
        self._stop = np.searchsorted(events, base + until[self._order]).astype(np.int32)

    def sums(self, values: Floats) -> Floats:
        running = np.append(0, np.cumsum(values[self._order], dtype=float))
        sums = np.empty(len(values), np.float32)
        sums[self._order] = running[self._stop] - running[self._start]
        return sums


def _rates(
    whose: str, events: _Past, seen: Floats, outcomes: Mapping[str, Floats]
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Each outcome's rate before each event, and that of each key at the end."""
    past, final = {}, {}
    seen_before, seen_in_all = events.sums(seen), np.bincount(events.key, seen)
    for name, done in outcomes.items():
        in_all, mean = np.bincount(events.key, done), float(done.sum() / seen.sum())
        # By the method of moments: the spread of the rates, less that of Poisson counts.
        excess = np.sum((in_all - mean * seen_in_all) ** 2 - in_all) / np.sum(seen_in_all**2)
        prior = float(np.clip(mean**2 / max(excess, 1e-12), *_PRIOR_OUTCOMES))
        feature = f"{whose}_{name}_rate"
        past[feature] = (events.sums(done) + prior) / (seen_before + prior / mean)
        final[feature] = np.append((in_all + prior) / (seen_in_all + prior / mean), mean)
    return past, final


def _totals(ids: Sequence[str], features: Mapping[str, Floats]) -> Totals:
    rounded = {name: [float(f"{v:.5g}") for v in values] for name, values in features.items()}
    return Totals(ids=list(ids), features=rounded)
