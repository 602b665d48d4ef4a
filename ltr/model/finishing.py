"""From an order by score to a list that a person would want: the setting `variety`.

Each like gets a share, a chain shows one branch, and what was not asked for goes to the end.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from ltr.candidates.narrowing import ruled_out
from ltr.components.world import Audience, World
from ltr.core.arrays import Bools, Floats, Ints, positions_by
from ltr.data.sources.hours import is_readable
from ltr.features.table import FeatureTable
from ltr.preferences.chains import Chains
from ltr.preferences.matching import CLEAR, LOOSE, TIER, Matcher, Meaning
from ltr.preferences.wishes import shared_wishes, wishes_of
from ltr.rankers.ranker import Ranker, ranked_rows

LIST_LENGTH = 50
"""How much of a run is arranged: as many venues as a submission holds."""
_PERSONAL = frozenset({"likes_meaning", "likes_similarity", "liked_embedding", "taste"})
_SETBACK = 3
"""A venue that may be shut, or is one of a chain, counts as this many times as far down."""
_CHAIN_BRANCHES = 3


class Lists(NamedTuple):
    """The finished lists of the requests in a table of features."""

    scores: Floats
    """For each row, a score that gives the final order. NaN for a venue that has no place."""
    shown: Bools
    """The rows that a person is shown. A run goes on with the others, after them."""
    answers: dict[int, Meaning]
    """The like or the query that a row is there for, if it is there for one."""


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
        rows = ranked[at][_doubtful_later(audience, request, table.doc[ranked[at]], personal)]
        chosen, unwanted = _choose(audience, request, table.doc[rows], count, personal)
        places = np.arange(len(rows)) + len(rows) * (1 + unwanted)
        places[[*chosen]] = np.arange(len(chosen))
        lists.scores[rows], lists.shown[rows[[*chosen]]] = -places, True
        lists.answers.update({int(rows[at]): wish for at, wish in chosen.items() if wish})
    return lists


def _doubtful_later(audience: Audience, request: int, venues: Ints, personal: bool) -> Ints:
    """A new order for venues that come best first, with chains and unknown hours set back."""
    doubts = (audience.world.shared(Chains).branches[venues] >= _CHAIN_BRANCHES) * int(personal)
    if np.isfinite(audience.seconds[request]):
        doubts += ~np.fromiter(map(is_readable, audience.world.shared(opening_hours)[venues]), bool)
    return np.argsort(np.arange(1, len(venues) + 1) * _SETBACK**doubts, kind="stable")


def opening_hours(world: World) -> np.ndarray:
    """Each venue's hours as they are written, or None."""
    return np.asarray(world.venues["opening_hours"].to_numpy(object, na_value=None))


def _choose(
    audience: Audience, request: int, venues: Ints, count: int, personal: bool
) -> tuple[dict[int, Meaning | None], Bools]:
    """`count` positions among the venues, each with the wish that it answers; and the unwanted.

    A query decides which venues come first, and likes then count only through the scores.
    Without one, the likes take turns, if the ranker is `personal`.
    """
    matcher, wishes = audience.world.shared(Matcher), audience.shared(wishes_of)[request]
    texts = [wishes.query] if wishes.query else shared_wishes(audience, request) if personal else []
    meanings = matcher.meanings([*texts])
    matches = [matcher.match(meaning, venues) for meaning in meanings]

    unwanted = matcher.errands[venues] & (not wishes.categories)
    if unwanted.any() and len(audience.world.timeline.venue):
        unwanted &= ~np.isin(venues, _frequented(audience, request))
    for match in matches:
        unwanted &= match < max(CLEAR + TIER, match.max(initial=0) - TIER)
    unwanted |= ruled_out(audience, request, venues)  # candidates that were given may hold some

    matches = [np.where(unwanted, 0, match) for match in matches]
    chains, taken = audience.world.shared(Chains).number[venues].tolist(), set[int]()
    chosen: dict[int, Meaning | None] = {}

    def first_branches(positions: Iterable[int]) -> Iterator[int]:
        for position in positions:
            if chains[position] not in taken:
                taken.add(chains[position])
                yield position

    def take_turns(queues: list[list[int]]) -> None:
        firsts = sorted((queue[0], number) for number, queue in enumerate(queues) if queue)
        waiting = {number: first_branches(queues[number]) for _, number in firsts}
        while waiting and len(chosen) < count:
            for number, queue in [*waiting.items()][: count - len(chosen)]:
                if (position := next(queue, None)) is None:
                    del waiting[number]
                else:
                    chosen[position] = meanings[number]

    # Clear matches come first. A query that has some gets nothing else.
    tops = [(match, match.max(initial=0)) for match in matches]
    take_turns([_queue(match, top - 2 * TIER) if top >= CLEAR else [] for match, top in tops])
    if not (wishes.query and chosen):
        take_turns([_queue(match, LOOSE) for match in matches])
        rest = first_branches(np.flatnonzero(~unwanted).tolist())
        chosen |= dict.fromkeys(islice(rest, count - len(chosen)))
    return chosen, unwanted


def _queue(match: Floats, least: float) -> list[int]:
    """The positions that match better than `least`, tier by tier."""
    fitting = np.flatnonzero(match > least)
    tiers = (match.max(initial=0) - match[fitting]) // TIER
    return list(fitting[np.argsort(tiers, kind="stable")].tolist())


def _frequented(audience: Audience, request: int) -> Ints:
    """Where the person has checked in before: their own bank is no surprise to them."""
    line = audience.world.timeline
    (person,) = line.people.get_indexer([audience.people[audience.person[request]]])
    past = slice(int(line.count_before(audience.seconds[request])) if person >= 0 else 0)
    return np.asarray(line.venue[past][line.person[past] == person])
