"""The chance that a venue is open, where its own hours are not known.

It starts from the usual hours of the venue's kind. The known hours of that kind's other venues move
it, then those of the chain's other branches, and last the hours of the venue's own check-ins.
"""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse, special

from ltr.components.world import Audience, World
from ltr.core.arrays import Floats, Ints, positions_by
from ltr.data.sources.hours import SLOTS_A_DAY, WEEK_SLOTS, Timetable, usual_week
from ltr.data.timeline import seconds
from ltr.preferences.chains import Chains
from ltr.preferences.glosses import lineage
from ltr.preferences.intent import WEEKDAYS
from ltr.preferences.kinds import Kinds
from ltr.preferences.vocabulary import vocabulary
from ltr.preferences.wishes import wishes_of
from ltr.text.taxonomy import broad_classes, specific_categories
from ltr.text.vectors import OnDemand

PROBABLY_SHUT = 0.4
"""Below this chance, a venue is called probably shut."""

_OTHER_HOURS = "Mo-Fr 10:00-19:00; Sa 10:00-17:00"
_ALWAYS = "24/7"
_USUAL_IS_WRONG = 0.15
_USUAL_WEIGHT = 3.0  # a kind's usual hours count as much as this many venues' known ones
_KIND_WEIGHT = 1.0  # and the kind's estimate as much as this many branches of the chain
_SAMPLE = 40  # venues of a kind or a chain whose hours are read
_WHILE_SHUT = 0.15  # check-ins in an hour when a venue is shut, against those when it is open
_OTHER_DAYS = 0.25  # the weight of a check-in at that hour of another day
_STRONGEST_EVIDENCE = 2.5  # in log odds: check-ins come in bursts, and are no independent trials


class OpenChance:
    """The estimates for one world. Each is made when it is first needed."""

    def __init__(self, world: World) -> None:
        self._world, self._kinds = world, world.shared(Kinds)
        self._codes, self._texts = pd.factorize(world.venues["opening_hours"])
        self._weeks = OnDemand((len(self._texts) + 1, WEEK_SLOTS), self._read)
        cells = self._kinds.categories.distinct
        self._of_cell = OnDemand((len(cells), WEEK_SLOTS), self._cell_weeks)
        self.timetable = Timetable(world.venues)
        self._of_kind: dict[str, Floats] = {}

    def known(self, venues: Ints, slots: Ints) -> Floats:
        """The share of these half hours in which each venue's hours say open. NaN if unknown."""
        codes, inverse = np.unique(self._codes[venues], return_inverse=True)
        return np.asarray(self._weeks[codes][:, slots].mean(axis=1)[inverse])

    def estimated(self, venues: Ints, slots: Ints, moment: float = np.inf) -> Floats:
        """The chance for each venue. Check-ins count only if all are before the `moment`."""
        cells, inverse = np.unique(self._kinds.categories.codes[venues], return_inverse=True)
        chances = self._of_cell[cells][:, slots].mean(axis=1)[inverse]
        chains = self._world.shared(Chains).number[venues]
        for at in np.flatnonzero(self._has_known_branches[chains]):
            shares = self.known(self._known_branches[chains[at]][:_SAMPLE], slots)
            chances[at] = _shrunk(shares, chances[at], _KIND_WEIGHT)
        if (visits := self._visits) and moment > visits[1]:
            evidence = _evidence(visits[0][venues], visits[2], slots)
            chances = np.where(chances < 1, special.expit(special.logit(chances) + evidence), 1)
        return np.asarray(chances)

    def _read(self, codes: Ints) -> Floats:
        return np.array([usual_week(self._texts[code] if code >= 0 else None) for code in codes])

    def _cell_weeks(self, cells: Ints) -> Floats:
        keys = (specific_categories(self._kinds.categories.distinct[cell]) for cell in cells)
        return np.array([np.mean([*map(self._kind_week, own or [""])], axis=0) for own in keys])

    def _kind_week(self, key: str) -> Floats:
        if key not in self._of_kind:
            rows = np.flatnonzero(self._kinds.categories.having((key,), slice(None)))
            usual = _usual_hours(key)
            if usual == _ALWAYS:  # the few parks that state hours are those with a gate
                return np.ones(WEEK_SLOTS)
            prior = np.abs(usual_week(usual) - _USUAL_IS_WRONG)
            codes = self._codes[rows][self._codes[rows] >= 0]
            sample = codes[:: 1 + len(codes) // _SAMPLE]
            self._of_kind[key] = _shrunk(self._weeks[sample], prior, _USUAL_WEIGHT)
        return self._of_kind[key]

    @cached_property
    def _known_branches(self) -> dict[int, Ints]:
        """Each chain's branches that have hours."""
        chains = self._world.shared(Chains)
        rows = np.flatnonzero((chains.branches > 1) & (self._codes >= 0))
        return {chain: rows[at] for chain, at in positions_by(chains.number[rows]).items()}

    @cached_property
    def _has_known_branches(self) -> np.ndarray:
        return np.bincount([*self._known_branches], minlength=2 * len(self._codes)) > 0

    @cached_property
    def _visits(self) -> tuple[sparse.csr_array, float, Floats] | None:
        """Venues × the week's hours; the moment of the last visit; and each hour's share of all."""
        world = self._world
        table = (
            world.dataset.checkins if world.dataset.attendance is None else world.dataset.attendance
        )
        if table is None or table.empty:
            return None
        venues = world.venue_ids.get_indexer(table["venue_id"])
        times = world.local_times(table["time"], venues).dt
        counts = (
            table["count"].fillna(0).to_numpy(float) if "count" in table else np.ones(len(table))
        )
        hours = (24 * times.day_of_week + times.hour).to_numpy()
        matrix = sparse.csr_array((counts, (venues, hours)), (len(self._codes), 7 * 24))
        return (
            matrix,
            float(seconds(table["time"]).max()),
            matrix.sum(axis=0) / max(counts.sum(), 1),
        )


def open_chances(audience: Audience, row: int, venues: Ints) -> Floats | None:
    """Each venue's chance of being open for a request. None if the request is for no time."""
    if (slots := _slots_of(audience, row)) is None:
        return None
    model, time = audience.world.shared(OpenChance), audience.shared(_times)[row]
    chances = model.known(venues, slots)
    unknown = np.isnan(chances)
    if not pd.isna(time):  # the very day may be a holiday, or out of season
        chances = 1.0 - model.timetable.shut(venues, time.to_pydatetime(warn=False))
        unknown &= chances > 0
    chances[unknown] = model.estimated(venues[unknown], slots, audience.seconds[row])
    return chances


def _times(audience: Audience) -> list[pd.Timestamp]:
    """The requests' local times as a list, which is far quicker to look one up in."""
    return list(audience.local_times)


def _usual_hours(key: str) -> str:
    kinds = {*lineage(key), *(name.lower() for name in broad_classes(key))}
    listed = (hours for keys, hours in vocabulary().hours.items() if kinds.intersection(keys))
    return next(listed, _OTHER_HOURS)


def _slots_of(audience: Audience, row: int) -> Ints | None:
    """The half hours of the week that a request may be for. None if it is for no time."""
    intent, time = audience.shared(wishes_of)[row].intent, audience.shared(_times)[row]
    if not pd.isna(time):
        if len(audience.requests) > 1 and time == time.normalize():
            return None  # a column of dates reads as midnights
        return np.array([time.weekday() * SLOTS_A_DAY + _slot(time.hour, time.minute)])
    if not (intent.time or intent.day in WEEKDAYS):
        return None
    days = np.array([WEEKDAYS.index(intent.day)] if intent.day in WEEKDAYS else range(7))
    hour, minute = map(int, (intent.time or "13:00").split(":"))
    return np.asarray(days * SLOTS_A_DAY + _slot(hour, minute))


def _slot(hour: int, minute: int) -> int:
    return (60 * hour + minute) * SLOTS_A_DAY // (24 * 60)


def _shrunk(shares: Floats, prior: Floats | float, weight: float) -> Floats:
    """The mean of the known shares, and of a prior that counts as `weight` of them."""
    known = (~np.isnan(shares)).sum(axis=0)
    return np.asarray((np.nansum(shares, axis=0) + weight * prior) / (known + weight))


def _evidence(visits: sparse.csr_array, usual: Floats, slots: Ints) -> Floats:
    """The log odds of open to shut, were check-ins a Poisson process of the usual shape."""
    hours, weights = slots * 24 // SLOTS_A_DAY, np.zeros(7 * 24)
    weights[hours[0] % 24 :: 24], weights[hours] = _OTHER_DAYS, 1
    expected = visits.sum(axis=1) * (usual @ weights)
    odds = -np.log(_WHILE_SHUT) * (visits @ weights) - (1 - _WHILE_SHUT) * expected
    return np.asarray(odds.clip(-_STRONGEST_EVIDENCE, _STRONGEST_EVIDENCE))
