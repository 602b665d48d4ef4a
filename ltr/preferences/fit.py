"""How venues fit one request: which are left out, and in what tiers the others come.

Candidate generation, the finishing of a list, reasons and notes all ask this, so they agree.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ltr.components.world import Audience, World
from ltr.core.arrays import Bools, Floats, Ints
from ltr.core.geo import arc_km
from ltr.preferences.conditions import has, lacks
from ltr.preferences.exclusions import Exclusion, exclusion_of
from ltr.preferences.kinds import Kinds
from ltr.preferences.landmarks import Landmark, locate
from ltr.preferences.matching import CLEAR, TIER, Matcher
from ltr.preferences.targets import STEPS, Grade, Target, wanted_targets
from ltr.preferences.vocabulary import Condition, Keys, Meant, vocabulary
from ltr.preferences.wishes import wishes_of
from ltr.text.names import same_city
from ltr.text.taxonomy import category_key, in_category

NEAR_KM = 0.6
"""A venue farther than this from a landmark is not near it."""
_FIRST_RING_KM = 0.25  # each further ring around a landmark is twice as wide
_MISSED = 4  # what a target that a venue does not answer costs, in grades


class Tiers(NamedTuple):
    """How some venues fit a request."""

    tier: Floats
    """The lower, the better. Venues that fit equally well have the same."""
    target: Ints
    """The position of the target that each venue answers best, or -1."""


class Fit:
    """One request's wishes, matched with the venues of its world."""

    def __init__(self, audience: Audience, row: int) -> None:
        self.world: World = audience.world
        self.wishes = audience.shared(wishes_of)[row]
        self._here = audience.places[row]
        intent, known = self.wishes.intent, vocabulary().conditions
        names = (*self.wishes.needs, *filter(None, [self.wishes.price]))
        self.needs: list[Condition] = [known[name] for name in names]
        """The request's needs and its price, and the person's own."""
        self.occasions: list[Condition] = [known[name] for name in intent.occasions]

    @cached_property
    def exclusions(self) -> list[Exclusion]:
        return [exclusion_of(self.world, text) for text in self.wishes.dislikes]

    @cached_property
    def named(self) -> list[Target]:
        """The things that the request asks for in so many words."""
        found = [target for target in self._wanted if target.text not in self.passed_over]
        return found + [_kinds_of(each) for each in self._asked if each.sought]

    @cached_property
    def passed_over(self) -> list[str]:
        """Wanted words with only a faint match, which must not crowd out what is understood."""
        if any(each.meant for each in self._wanted) or any(each.kinds for each in self._asked):
            return [target.text for target in self._wanted if _is_faint(target)]
        return []

    @cached_property
    def targets(self) -> list[Target]:
        """Those, or else the kinds that follow from its occasions, its needs or its refusals."""
        if self.named or self.wishes.categories:
            return self.named
        suited = [each for each in self.occasions if each.kinds]
        needs = [each for each in self._asked if each.kinds and each.part == "needs"]
        # An occasion says more than a need does, unless that is a diet and so calls for a meal.
        suited += [each for each in needs if not suited or each.kinds == ("restaurant",)]
        suited = suited or [each for each in self._asked if each.kinds]
        return [*map(_kinds_of, suited), *self._alternatives()]

    @cached_property
    def landmark(self) -> Landmark | None:
        near = self.wishes.intent.near
        return locate(self.world, near, self._here) if near and not self.is_the_city else None

    @property
    def is_the_city(self) -> bool:
        """Whether the place to be near is only the name of the whole city."""
        near = self.wishes.intent.near or ""
        return any(same_city(near, city) for city in self.world.shared(_main_cities))

    @property
    def orders(self) -> bool:
        """Whether the request says anything about which venues should come first."""
        intent = self.wishes.intent
        return bool(self.targets or self.needs or self.occasions or intent.near or intent.unsure)

    def ruled_out(self, venues: Ints) -> Bools:
        """The venues that are outside its categories, excluded, or known to fail a condition."""
        world, wanted = self.world, self.wishes.intent.wanted
        out = np.zeros(len(venues), bool)
        if self.wishes.categories:
            out |= ~world.shared(Matcher).in_categories(self.wishes.categories, venues)
        for exclusion in self.exclusions:
            out |= exclusion.covers(world, venues, wanted)
        for condition in (*self.needs, *self.occasions):
            out |= lacks(world, condition, venues, self._wanted_kinds)
        return out

    def tiers(self, venues: Ints) -> Tiers:
        """What counts, from most to least: the targets, the needs, the landmark, the occasions."""
        world, count = self.world, len(venues)
        grades = np.array([each.grades(world, venues) for each in self.targets])
        grades = grades if self.targets else np.full((1, count), Grade.NONE)
        # Each target is judged by the best that there is for it, so that they can take turns.
        behind = grades - grades.min(axis=1, keepdims=True, initial=Grade.NONE)
        answers = (grades < Grade.LOOSE) & ((grades < Grade.MENTIONED) | (behind == 0))
        costs = np.where(answers, behind, _MISSED)
        target, is_answer = costs.argmin(axis=0), answers.any(axis=0)
        km = arc_km(world.places[venues], self.landmark.place) if self.landmark else np.zeros(count)
        km, kinds = np.nan_to_num(km, nan=2 * NEAR_KM), world.shared(Kinds)
        doubted = (exclusion_of(world, text) for text in self.wishes.intent.unsure)
        steps = [
            sum(each.covers(world, venues, self.wishes.intent.wanted) for each in doubted),
            np.where(is_answer, 0, STEPS * grades.min(axis=0)),
            km > NEAR_KM,
            costs.sum(axis=0),
            sum(~has(world, each, venues) for each in self.needs),
            np.ceil(np.log2(np.maximum(km / _FIRST_RING_KM, 1))),
            sum(kinds.listed_as(each.last, venues) for each in (*self.needs, *self.occasions)),
            sum(~has(world, each, venues) for each in self.occasions),
            # A vegetarian restaurant comes before one that has a vegetarian dish.
            sum(~kinds.categories.having(each.has, venues) for each in self.needs),
        ]
        tier = np.zeros(count)
        for step in steps:
            tier = tier * (np.max(step, initial=0) + 1) + step
        return Tiers(tier, np.where(is_answer, target, -1))

    @cached_property
    def _wanted(self) -> list[Target]:
        return [t for text in self.wishes.intent.wanted for t in wanted_targets(self.world, text)]

    @property
    def _asked(self) -> list[Condition]:
        """The conditions of the request itself. A person's lasting ones choose no kinds."""
        intent = self.wishes.intent
        own = [each for each in self.needs if each.name in (*intent.needs, intent.price)]
        return [*own, *self.occasions]

    @cached_property
    def _wanted_kinds(self) -> Keys:
        named = (key for target in self.named if target.meant for key in target.meant.best[:1])
        return (*named, *map(category_key, self.wishes.categories))

    def _alternatives(self) -> list[Target]:
        """Someone who only refuses a dish wants a meal, and one who refuses a café another."""
        kinds, found = self.world.shared(Kinds), dict[str, None]()
        for each in (e for e in self.exclusions if e.text in self.wishes.intent.excluded):
            if each.rows is not None and len(each.rows) and not each.kinds:
                shared = (k for k in ("cafe", "bar") if kinds.listed_as((k,), each.rows).all())
                is_food = kinds.listed_as(("food",), each.rows).all()
                found[next(shared, "restaurant" if is_food else "")] = None
            elif any(in_category(key, "restaurant") for keys in each.kinds for key in keys[:1]):
                found["restaurant"] = None
        return [Target("", Meant((key,))) for key in found if key]


def fit_of(audience: Audience, row: int) -> Fit:
    """A request's Fit. That of a lone request, such as a visit, is made only once."""
    return audience.shared(Fit, row) if len(audience.requests) == 1 else Fit(audience, row)


def _kinds_of(condition: Condition) -> Target:
    return Target("", Meant(condition.kinds, condition.second + condition.has))


def _is_faint(target: Target) -> bool:
    meaning = target.meaning
    if target.meant or meaning is None or len(meaning.namesakes):
        return False
    return bool(meaning.labels.max(initial=0) < CLEAR + TIER / 2)


def _main_cities(world: World) -> list[str]:
    """The cities with a fifth of the venues or more. A smaller one may be a place to be near."""
    shares = world.venues["city"].value_counts(normalize=True)
    return list(shares.index[shares >= 0.2])
