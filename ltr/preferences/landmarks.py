"""Where a landmark, a street or a neighbourhood is, going by the venues themselves."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ltr.components.world import World
from ltr.core.arrays import Floats, Ints
from ltr.core.geo import arc_km
from ltr.preferences.kinds import Cells, Kinds
from ltr.preferences.matching import Matcher
from ltr.preferences.standing import Standing
from ltr.preferences.venue_texts import VenueTexts
from ltr.text.terms import terms

_FARTHEST_KM = 50  # from the person: a namesake in another city is not what they mean
_FEWEST_MENTIONS = 3
_SPREAD_KM = 1.0  # of half of the venues that mention a place, if they are to locate it
_STREETS = {"st": "street", "ave": "avenu", "rd": "road", "sq": "squar", "blvd": "boulevard"}


class Landmark(NamedTuple):
    """A place to be near."""

    name: str
    place: Floats
    """As a unit vector."""


_Choice = Callable[[World, str, Ints], Landmark | None]


def locate(world: World, text: str, here: Floats) -> Landmark | None:
    """The place that some words name, for a person who is `here`. None if it cannot be told."""
    for rows, choose in _clues(world, text):
        is_placed = ~np.isnan(world.places[rows, 0])
        rows = rows[is_placed & ~(arc_km(world.places[rows], here) > _FARTHEST_KM)]
        if len(rows) and (found := choose(world, text, rows)):
            return found
    return None


def _clues(world: World, text: str) -> Iterator[tuple[Ints, _Choice]]:
    """The venues that the words may point to, each with how to get a place from them."""
    kinds, everywhere, area = world.shared(Kinds), slice(None), (_area_key(text),)
    yield np.flatnonzero(world.shared(_areas, "neighbourhood").having(area, everywhere)), _middle
    # A café is often named after the landmark beside it, or after one that is far away.
    called = kinds.called(text)
    is_sight = world.shared(Standing).notability[called] > 0
    yield called[is_sight & ~kinds.listed_as(("food", "nightlife"), called)], _best_known
    yield np.flatnonzero(world.shared(_areas, "address").having(area, everywhere)), _middle
    if meant := kinds.meant_by(text):
        yield np.flatnonzero(kinds.listed_as(meant.best[:1], everywhere)), _best_known
    (meaning,) = world.shared(Matcher).meanings([text])
    yield meaning.namesakes, _best_known
    yield meaning.mentions, _cluster
    yield called, _best_known


def _best_known(world: World, text: str, rows: Ints) -> Landmark:
    standing = world.shared(Standing)
    best = rows[np.argmax(standing.appeal[rows] + standing.notability[rows])]
    english = world.venues["english_name"].iloc[best] if world.knows("english_name") else None
    name = english if isinstance(english, str) else world.shared(VenueTexts).fields["name"][best]
    return Landmark(name or text, world.places[best])


def _middle(world: World, text: str, rows: Ints) -> Landmark:
    middle = np.median(world.places[rows], axis=0)
    return Landmark(f"the middle of {text}", middle / np.linalg.norm(middle))


def _cluster(world: World, text: str, rows: Ints) -> Landmark | None:
    """The middle of the venues that mention a place, if they lie close together."""
    place = _middle(world, text, rows).place
    is_close = np.median(arc_km(world.places[rows], place)) < _SPREAD_KM
    is_enough = len(rows) >= _FEWEST_MENTIONS
    return Landmark(f"the venues that mention {text}", place) if is_close and is_enough else None


def _areas(world: World, column: str) -> Cells:
    """The neighbourhoods or the streets of the venues."""
    return Cells(world, column, lambda cell: filter(None, map(_area_key, re.split("[|/]", cell))))


def _area_key(name: str) -> str:
    """A street without its house number, spelt out: `12 Newbury St` is `Newbury Street`."""
    return " ".join(_STREETS.get(term, term) for term in terms(name) if not term[0].isdigit())
