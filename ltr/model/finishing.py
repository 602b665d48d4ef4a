"""From an order by score to a list that a person would want: the setting `variety`.

What answers the request comes first, each like gets a share, a chain shows one branch, and what is
probably shut or was not asked for goes to the end.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from ltr.components.world import Audience
from ltr.core.arrays import Bools, Floats, Ints, among, positions_by, repeats
from ltr.features.table import FeatureTable
from ltr.model.open_chance import PROBABLY_SHUT, open_chances
from ltr.preferences.chains import Chains
from ltr.preferences.fit import fit_of
from ltr.preferences.kinds import Kinds
from ltr.preferences.matching import Matcher
from ltr.preferences.targets import Grade, Target, like_targets
from ltr.preferences.wishes import shared_wishes, wishes_of
from ltr.rankers.ranker import Ranker, ranked_rows

LIST_LENGTH = 50
"""How much of a run is arranged: as many venues as a submission holds."""
_PERSONAL = frozenset({"likes_meaning", "likes_similarity", "liked_embedding", "taste"})
_CHAIN_SETBACK = 3
"""A chain's branch counts as this many times as far down the order."""
_UNKNOWN_HOURS_SETBACK = 2
"""So does a venue whose hours are unknown, divided by its chance of being open."""


class Lists(NamedTuple):
    """The finished lists of the requests in a table of features."""

    scores: Floats
    """For each row, a score that gives the final order. NaN for a venue that has no place."""
    shown: Bools
    """The rows that a person is shown. A run goes on with the others, after them."""
    answers: dict[int, Target]
    """The like or the part of the request that a row is there for, if it is there for one."""


def is_personal(ranker: Ranker) -> bool:
    """Whether a ranker goes by a person's own likes and examples, so that they should share."""
    return not _PERSONAL.isdisjoint(ranker.features)


def varied(
    audience: Audience, table: FeatureTable, scores: Floats, seed: int, personal: bool, count: int
) -> Lists:
    """Each request's list of `count`, then the other branches of chains, then the unwanted."""
    lists = Lists(np.full(len(table), np.nan), np.zeros(len(table), bool), {})
    ranked = ranked_rows(table, scores, seed, len(table))
    requests = pd.Index(audience.requests["query_id"]).get_indexer(table.query_ids)
    for request, at in positions_by(requests[table.query[ranked]]).items():
        rows = ranked[at]
        made = _List(audience, request, table.doc[rows], personal, count)
        places, chosen = np.empty(len(rows)), np.fromiter(made.chosen, int, len(made.chosen))
        places[made.order] = np.arange(len(rows), 2 * len(rows))
        places[made.unwanted] += len(rows)
        places[chosen] = np.arange(len(chosen))
        lists.scores[rows], lists.shown[rows[chosen]] = 0 - places, True
        if any(made.chosen.values()):
            lists.answers.update({int(rows[at]): why for at, why in made.chosen.items() if why})
    return lists


def errands(audience: Audience, request: int, venues: Ints) -> Bools:
    """The banks, hotels and the like. A person's own bank is no surprise, and is not one."""
    if audience.shared(wishes_of)[request].categories:
        return np.zeros(len(venues), bool)
    found = audience.world.shared(Matcher).errands[venues]
    return found & ~among(venues, _frequented(audience, request)) if found.any() else found


class _List:
    """One request's list, chosen from venues that come best first.

    What the request seeks decides which venues come first, and likes then count only through the
    scores. If it seeks nothing, the likes take turns, provided that the ranker is `personal`.
    """

    def __init__(
        self, audience: Audience, request: int, venues: Ints, personal: bool, count: int
    ) -> None:
        world, fit = audience.world, fit_of(audience, request)
        self._count, self._taken = count, set[int]()
        chains = world.shared(Chains)
        self._chains: list[int] = chains.number[venues].tolist()
        self.chosen: dict[int, Target | None] = {}
        """The positions on the list, in order, each with what it is there for."""
        shares = [] if fit.targets or not personal else [*shared_wishes(audience, request)]
        likes = {like: like.grades(world, venues) for like in like_targets(world, shares)}
        chances = open_chances(audience, request, venues)
        chances = np.ones(len(venues)) if chances is None else chances

        asked_for = np.zeros(len(venues), bool)
        for grades in (*likes.values(), *(each.grades(world, venues) for each in fit.named)):
            asked_for |= grades <= min(grades.min(initial=Grade.NONE), Grade.CLOSEST)
        self.unwanted: Bools = errands(audience, request, venues) & ~asked_for
        # Candidates that were given may hold what a generator would have left out.
        self.unwanted |= fit.ruled_out(venues) | (chances == 0)
        disliked = audience.shared(_disliked_chains, audience.person[request])
        self.unwanted |= among(chains.number[venues], disliked)

        tier, target = np.zeros(len(venues)), np.full(len(venues), -1)
        if fit.orders:
            tier[~self.unwanted], target[~self.unwanted] = fit.tiers(venues[~self.unwanted])
        places = np.arange(1.0, len(venues) + 1)
        places *= np.where(chances < 1, _UNKNOWN_HOURS_SETBACK / chances.clip(1e-3), 1)
        if personal:
            places *= np.where(chains.is_chain[venues], _CHAIN_SETBACK, 1)
            if not (fit.named or likes or _has_a_past(audience, request)):
                # Nothing says which kind is best for this person, so they are shown several.
                kinds = np.unique(tier, return_inverse=True)[1] * len(world.venues)
                places *= 1 + repeats(kinds + world.shared(Kinds).categories.codes[venues])
        self.order: Ints = np.lexsort((places, tier))
        """All the positions, by their tier and then by their place after any setbacks."""

        order = self.order[~self.unwanted[self.order]]
        may_be_open = chances[order] >= PROBABLY_SHUT
        groups = [group for group in (order[may_be_open], order[~may_be_open]) if len(group)]
        for group in groups:
            if fit.targets:
                self._answer(group[target[group] >= 0], tier, target, fit.targets)
            self._share(group, likes, Grade.MENTIONED)
        if not (fit.named and self.chosen):  # a request that has answers gets nothing else
            for group in groups:
                self._share(group, likes, Grade.NONE)
                self._take_turns([(group, None)])

    def _answer(self, order: Ints, tier: Floats, target: Ints, targets: Sequence[Target]) -> None:
        """Tier by tier, the request's targets take turns."""
        for level in positions_by(tier[order]).values():
            by_target = positions_by(target[order[level]]).items()
            self._take_turns([(order[level[at]], targets[number]) for number, at in by_target])

    def _share(self, order: Ints, likes: dict[Target, Floats], limit: Grade) -> None:
        """The likes take turns, each with its best matches first, down to but not at a limit."""
        queues = []
        for like, grades in likes.items():
            fitting = order[grades[order] < limit]
            queues.append((fitting[np.argsort(grades[fitting], kind="stable")], like))
        self._take_turns(queues)

    def _take_turns(self, queues: Sequence[tuple[Ints, Target | None]]) -> None:
        """Add from each queue in turn. The one whose first venue scores best begins."""
        filled = sorted((each for each in queues if len(each[0])), key=lambda each: each[0][0])
        waiting = {self._first_branches(queue.tolist()): why for queue, why in filled}
        while len(waiting) > 1 and len(self.chosen) < self._count:
            for queue, why in [*waiting.items()][: self._count - len(self.chosen)]:
                if (position := next(queue, None)) is None:
                    del waiting[queue]
                else:
                    self.chosen[position] = why
        for queue, why in waiting.items():  # the last one has nobody to wait for
            self.chosen |= dict.fromkeys(islice(queue, self._count - len(self.chosen)), why)

    def _first_branches(self, positions: Iterable[int]) -> Iterator[int]:
        chains, taken = self._chains, self._taken
        for position in positions:
            if (chain := chains[position]) not in taken:
                taken.add(chain)
                yield position


def _disliked_chains(audience: Audience, person: int) -> Ints:
    """The chains of which a person has disliked a branch, and liked none."""
    profiles, chains = audience.profiles, audience.world.shared(Chains).number
    own = profiles.of(person)
    rated = chains[profiles.venue[own]]
    disliked = rated[profiles.disliked[own]]
    return disliked[~among(disliked, rated[profiles.liked[own]])]


def _has_a_past(audience: Audience, request: int) -> bool:
    rated = audience.profiles.of(audience.person[request])
    return bool(rated.stop > rated.start or len(_frequented(audience, request)))


def _frequented(audience: Audience, request: int) -> Ints:
    """Where the person has checked in before."""
    line = audience.world.timeline
    if not len(line.venue):
        return line.venue
    (person,) = line.people.get_indexer([audience.people[audience.person[request]]])
    past = slice(int(line.count_before(audience.seconds[request])) if person >= 0 else 0)
    return np.asarray(line.venue[past][line.person[past] == person])
