"""Which venues are known to meet a need, an occasion or a price, and which are known not to."""

import numpy as np

from ltr.components.world import World
from ltr.core.arrays import Bools, Floats, Ints
from ltr.preferences.chains import Chains
from ltr.preferences.kinds import Kinds
from ltr.preferences.vocabulary import Condition, Keys

INDEPENDENT = "independent"
_PRICES = {"cheap": ((0, 1), (3, 4)), "moderate": ((0, 2), (3, 4)), "upmarket": ((3, 4), (0, 1))}
"""The range of the venues' `price` that meets each, and the range that fails it."""


def has(world: World, condition: Condition, venues: Ints) -> Bools:
    """The venues that are known to meet a condition."""
    kinds = world.shared(Kinds)
    shown = kinds.listed_as(condition.has, venues)
    if condition.part == "prices":
        return _priced(world, venues, _PRICES[condition.name][0], shown)
    if condition.name == INDEPENDENT:
        is_alone: Bools = world.shared(Chains).branches[venues] == 1
        return is_alone & ~lacks(world, condition, venues)
    return shown | kinds.facilities.having((condition.name,), venues)


def lacks(world: World, condition: Condition, venues: Ints, wanted: Keys = ()) -> Bools:
    """The venues that are known to fail it. A kind that is `wanted` by name is spared."""
    kinds = world.shared(Kinds)
    unsuited = tuple(key for key in condition.lacks if key not in wanted)
    shown = kinds.known_as(unsuited, venues)
    if condition.part == "prices":
        return _priced(world, venues, _PRICES[condition.name][1], shown)
    if condition.name == INDEPENDENT:
        shown |= world.shared(Chains).is_chain[venues]
    return shown | kinds.facilities.having((f"no {condition.name}",), venues)


def is_stated(world: World, condition: Condition) -> bool:
    """Whether the data says of any venue that it meets or fails a need or a price."""
    if condition.part == "prices":
        return world.knows("price")
    kinds = world.shared(Kinds)
    facts = {condition.name, f"no {condition.name}"} & kinds.facilities.keys.keys()
    return bool(facts) or not condition.reason or any(map(kinds.lists, condition.has))


def _prices(world: World) -> Floats:
    return world.number("price")


def _priced(world: World, venues: Ints, span: tuple[int, int], otherwise: Bools) -> Bools:
    prices = world.shared(_prices)[venues].round()
    return np.where(np.isnan(prices), otherwise, (prices >= span[0]) & (prices <= span[1]))
