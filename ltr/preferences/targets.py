"""How well each venue answers one thing that is sought: a like, or a part of a request."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ltr.components.world import World
from ltr.core.arrays import Floats, Ints, among
from ltr.preferences.kinds import Kinds
from ltr.preferences.matching import CLEAR, LOOSE, TIER, Matcher, Meaning
from ltr.preferences.vocabulary import Meant
from ltr.text.taxonomy import broad_classes

STEPS = 16
"""The loose matches are graded in steps of one over this."""
_PLENTY = 5  # venues of the very kind


class Grade(IntEnum):
    """How a venue answers a target, from the best way to none."""

    EXACT = 0
    """It is of that kind, or has that name."""
    RELATED = 1
    """It is of a kind that will do, or only its name says that it is of that kind."""
    CLOSEST = 2
    """Its kind is among the nearest in meaning."""
    CLOSE = 3
    MENTIONED = 4
    """Its own text has the words."""
    LOOSE = 5
    """Too faint a match to count as an answer, but better than none."""
    NONE = 6


@dataclass(frozen=True, eq=False)
class Target:
    """Something that is sought."""

    text: str
    """The person's own words for it. Empty if it only follows from an occasion or a need."""
    meant: Meant | None
    """The categories that it is known to stand for."""
    meaning: Meaning | None = None

    def grades(self, world: World, venues: Ints) -> Floats:
        """The Grade of each of these venues. A loose one has a fraction added, by how loose."""
        grades = np.full(len(venues), Grade.NONE.value, np.float32)
        if self.meaning:
            match = world.shared(Matcher).match(self.meaning, venues)
            top = float(self.meaning.labels.max(initial=0))
            loose = np.flatnonzero(match > LOOSE)
            behind = np.floor((top - match[loose]).clip(0) / TIER) / STEPS
            grades[loose] = Grade.LOOSE.value + behind
            grades[among(venues, self.meaning.mentions)] = Grade.MENTIONED
            # Among plenty of galleries, a statue is no answer to "modern art".
            if not self.meant or world.shared(Kinds).count(self.meant.best) < _PLENTY:
                grades[match >= max(CLEAR, top - 2 * TIER)] = Grade.CLOSE
                grades[match >= max(CLEAR, top - TIER)] = Grade.CLOSEST
        if self.meant:
            kinds, best = world.shared(Kinds), self.meant.best
            grades[kinds.listed_as(self.meant.second, venues)] = Grade.RELATED
            if self.text:
                # Where the source has no such category as `art museum`, a name is the best sign.
                for key in sorted(best, key=kinds.lists, reverse=True):
                    grade = Grade.RELATED if kinds.lists(key) else Grade.EXACT
                    grades[among(venues, kinds.by_name(key))] = grade
            grades[kinds.listed_as(best, venues)] = Grade.EXACT
        if self.meaning and not (self.meant and any(map(kinds.lists, self.meant.best[:1]))):
            grades[among(venues, self.meaning.namesakes)] = Grade.EXACT
        return grades


def like_targets(world: World, likes: list[str]) -> list[Target]:
    """A target for each like. It is read whole, as `South Park` is no park."""
    if not likes:
        return []
    kinds = world.shared(Kinds)
    meanings = world.shared(Matcher).meanings(likes)
    return [Target(each.text, kinds.meant_by(each.text), each) for each in meanings]


def wanted_targets(world: World, text: str) -> list[Target]:
    """The targets in a wanted phrase: one, or several of a class, as in `Thai curry`."""
    kinds, matcher = world.shared(Kinds), world.shared(Matcher)
    pieces = kinds.pieces(text)
    head = pieces[-1][1] if pieces else None
    is_name = len(pieces) > 1 and text.istitle() and len(kinds.called(text))
    if head is None or is_name:
        return like_targets(world, [text])
    # `French films` are not French restaurants.
    alike = {
        piece: meant
        for piece, meant in pieces
        if meant and (meant is head or _classes(meant) & _classes(head))
    }
    return [Target(each.text, alike[each.text], each) for each in matcher.meanings([*alike])]


def _classes(meant: Meant) -> set[str]:
    return {name for key in meant.best for name in broad_classes(key)}
