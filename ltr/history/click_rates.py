"""How often each venue and each person has clicked or booked, per time of being seen.

A rate is (outcomes + k · mean) / (Σ seen + k): positions are allowed for by summing their chances
of being seen, and k pulls a rate with little evidence to the mean, as far as the rates' spread
warrants. A training request gets the rates of its own past. Any later one gets those at the end of
training.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from statistics import median
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, NonNegativeInt, model_validator

from ltr.core.arrays import Floats, Ints
from ltr.data.ids import rows_of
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
_SUMMED = ("shown", "seen", "click", "booking")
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

    @classmethod
    def joined(cls, parts: Sequence["ClickRates"]) -> "ClickRates":
        """The rates of a log's parts, which have the same venues' rates and no person in common."""
        venues, people = parts[0].venues, [part.people for part in parts]
        shared = [name for name in parts[0].names if all(name in part.names for part in parts)]
        features = {
            name: [value for each in people for value in each.features[name][:-1]]
            + [median(each.features[name][-1] for each in people)]
            for name in people[0].features
            if name in shared
        }
        starts = list(accumulate((len(each.ids) * len(venues.ids) for each in people), initial=0))
        pairs = {
            name: [key + starts[at] for at, part in enumerate(parts) for key in part.pairs[name]]
            for name in parts[0].pairs
            if name in shared
        }
        ids = [person for each in people for person in each.ids] if features else []
        everyone = Totals.model_construct(ids=ids, features=features)
        return cls.model_construct(venues=venues, people=everyone, pairs=pairs)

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


class VenueRates(NamedTuple):
    """The venues' share of `FittedRates`."""

    at_end: Totals
    at_the_time: dict[str, Floats]


def fit_rates(history: History, given: VenueRates | None = None) -> FittedRates:
    """Outcomes of the last hour before a request do not count for it: they may come later still.

    For a part of a log, the venues' rates are `given`, by the whole log's `StepRates`.
    """
    request, seen = history.request, history.seen
    asked = np.unique(request)
    moments = np.sort(history.moments[asked])
    when = np.searchsorted(moments, history.moments)
    until = np.searchsorted(moments, history.moments - _delay(moments))
    venue: Ints
    if given is None:
        shown, venue = np.unique(history.venue.astype(np.int64), return_inverse=True)
        given = _venue_rates(
            _Past(venue, when[request], until[request], len(moments)),
            history.venue_ids.iloc[shown],
            {"shown": np.ones(len(venue)), "seen": seen, **history.outcomes},
            (until[request], len(moments)),
        )
    else:
        venue = given.at_end.rows(history.venue_ids.tolist())[history.venue]
    venues, past = given.at_end, dict(given.at_the_time)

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
    pair, pairs = person[own] * len(venues.ids) + venue, {}
    for name, done in history.outcomes.items():
        keys = np.unique(pair[done > 0])
        code = np.searchsorted(keys, pair).clip(max=len(keys) - 1)
        ever = np.flatnonzero(keys[code] == pair)
        both = _Past(code[ever], when[request[ever]], until[request[ever]], len(moments))
        counts = past[f"person_venue_{name}s"] = np.zeros(len(pair), np.float32)
        counts[ever] = both.sums(done[ever])
        pairs[f"person_venue_{name}s"] = pair[(done > 0) & (person[own] < len(people))].tolist()
    return FittedRates(ClickRates(venues=venues, people=_totals(people, final), pairs=pairs), past)


def step_totals(history: History, venue_ids: pd.Index, starts: Floats) -> Floats:
    """`_SUMMED` × venues × steps, which are the stretches of time that begin at `starts`."""
    step = np.searchsorted(starts, history.moments, "right")[history.request] - 1
    cell = (
        rows_of(history.venue_ids, venue_ids).astype(np.int64)[history.venue] * len(starts) + step
    )
    values = {"shown": np.ones(len(cell)), "seen": history.seen, **history.outcomes}
    totals = np.zeros((len(_SUMMED), len(venue_ids) * len(starts)), np.float32)
    for name, each in values.items():
        totals[_SUMMED.index(name)] = np.bincount(cell, each, totals.shape[1])
    return totals.reshape(len(_SUMMED), len(venue_ids), len(starts))


@dataclass(frozen=True, eq=False)
class StepRates:
    """The venues' rates in a log that lies in parts, at the start of each step of time."""

    rates: VenueRates
    """With a value for each venue and step."""
    starts: Floats
    delay: float

    @classmethod
    def fit(cls, totals: Floats, venue_ids: pd.Index, starts: Floats, moments: Floats) -> Self:
        """From the sum of all parts' `step_totals`, and the moments of all training requests."""
        venue, step = np.divmod(np.arange(totals[0].size), len(starts))
        sums = {n: each.ravel() for n, each in zip(_SUMMED, totals, strict=True) if each.any()}
        lists = np.searchsorted(np.sort(moments), starts)[step], len(moments)
        rates = _venue_rates(_Past(venue, step, step, len(starts)), venue_ids, sums, lists)
        return cls(rates, starts, _delay(moments))

    def of(self, history: History) -> VenueRates:
        """A part's impressions get the rates of the steps that ended an hour or more before."""
        at_end = self.rates.at_end
        step = np.searchsorted(self.starts, history.moments - self.delay, "right").clip(1) - 1
        venue = at_end.rows(history.venue_ids.tolist())[history.venue]
        cell = venue * len(self.starts) + step[history.request]
        return VenueRates(at_end, {n: each[cell] for n, each in self.rates.at_the_time.items()})


def _delay(moments: Floats) -> float:
    return min(HOUR, float(np.ptp(moments)) / 100)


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


def _venue_rates(
    events: _Past, ids: Sequence[str], sums: Mapping[str, Floats], lists: tuple[Ints, int]
) -> VenueRates:
    """`sums` go by the names of `_SUMMED`. `lists` counts those before each event, and all."""
    outcomes = {name: sums[name] for name in _SUMMED[2:] if name in sums}
    (past, final), (before, in_all) = _rates("venue", events, sums["seen"], outcomes), lists
    past["venue_shown"] = events.sums(sums["shown"]) / before.clip(1)
    past["venue_shown"][before < 100] = np.nan  # a share of a few lists is mere noise
    final["venue_shown"] = np.append(np.bincount(events.key, sums["shown"]), 0) / in_all
    return VenueRates(_totals(ids, final), past)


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
