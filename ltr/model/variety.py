"""From an order by score to a list that a person would want.

Each like gets a share, a chain shows one branch, and what was not asked for goes to the end.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np
import pandas as pd

from ltr.components.world import Audience
from ltr.core.arrays import Bools, Floats, Ints, positions_by
from ltr.features.table import FeatureTable
from ltr.preferences.matching import CLEAR, LOOSE, TIER, Matcher, Meaning
from ltr.preferences.wishes import shared_wishes, wishes_of
from ltr.rankers.ranker import Ranker, ranked_rows
from ltr.text.taxonomy import broad_classes
from ltr.text.terms import STOP_WORDS, words

_PERSONAL = frozenset({"likes_meaning", "likes_similarity", "liked_embedding", "taste"})
_ARRANGED = 50  # of a run: as many as a submission holds
_Marks = tuple[tuple[str, ...], frozenset[str]]
"""What shows a venue's chain: the words of its name, and its categories."""


@dataclass(frozen=True)
class Arrangement:
    """Positions among the ranked venues that were given."""

    chosen: list[int]
    """The list itself. The other venues are branches, unwanted, or beyond the count."""
    served: dict[int, Meaning]
    """The wish whose share each position is, if it is one's."""
    unwanted: Bools


def arrange(
    audience: Audience, row: int, venues: Ints, count: int, shares: bool = True
) -> Arrangement:
    """Choose `count` of a request's venues, which come best first.

    A query decides which venues come first, and likes then count only through the scores.
    Without one, the likes take turns, if `shares`.
    """
    matcher, wishes = audience.world.shared(Matcher), audience.shared(wishes_of)[row]
    texts = [wishes.query] if wishes.query else shared_wishes(audience, row) if shares else []
    meanings = matcher.meanings([*texts])
    matches = [matcher.match(meaning, venues) for meaning in meanings]

    unwanted = matcher.errands[venues]
    if unwanted.any() and len(audience.world.timeline.venue):
        unwanted &= ~np.isin(venues, _frequented(audience, row))
    for match in matches:
        unwanted &= match < max(CLEAR + TIER, match.max(initial=0) - TIER)
    if wishes.categories:
        unwanted = ~matcher.in_categories(wishes.categories, venues)
    for meaning in matcher.meanings(wishes.dislikes):
        unwanted |= matcher.ruled_out(meaning, venues)

    matches = [np.where(unwanted, 0, match) for match in matches]
    chains, served = _Chains(matcher, venues), dict[int, Meaning]()

    def take_turns(queues: list[list[int]]) -> None:
        firsts = sorted((queue[0], number) for number, queue in enumerate(queues) if queue)
        waiting = {number: chains.unseen(queues[number]) for _, number in firsts}
        while waiting and len(served) < count:
            for number, queue in [*waiting.items()][: count - len(served)]:
                if (position := next(queue, None)) is None:
                    del waiting[number]
                else:
                    served[position] = meanings[number]

    # Clear matches come first. A query that has some gets nothing else.
    tops = [match.max(initial=0) for match in matches]
    take_turns(
        [
            _queue(m, top - 2 * TIER) if top >= CLEAR else []
            for m, top in zip(matches, tops, strict=True)
        ]
    )
    if not (answered := wishes.query and served) and len(served) < count:
        take_turns([_queue(match, LOOSE) for match in matches])
    rest = chains.unseen([] if answered else np.flatnonzero(~unwanted).tolist())
    return Arrangement([*served, *islice(rest, count - len(served))], served, unwanted)


def is_personal(ranker: Ranker) -> bool:
    """Whether a ranker goes by a person's own likes and examples, so that they should share."""
    return not _PERSONAL.isdisjoint(ranker.features)


def varied_scores(
    audience: Audience, table: FeatureTable, scores: Floats, seed: int, shares: bool
) -> Floats:
    """Scores in each request's arranged order. Branches follow the list, and the unwanted them."""
    varied, ranked = np.full(len(table), np.nan), ranked_rows(table, scores, seed, len(table))
    requests = pd.Index(audience.requests["query_id"]).get_indexer(table.query_ids)
    for row, at in positions_by(requests[table.query[ranked]]).items():
        rows = ranked[at]
        arranged = arrange(audience, row, table.doc[rows], _ARRANGED, shares)
        places = np.arange(len(rows)) + len(rows) * (1 + arranged.unwanted)
        places[arranged.chosen] = np.arange(len(arranged.chosen))
        varied[rows] = -places
    return varied


def _queue(match: Floats, least: float) -> list[int]:
    """The positions that match better than `least`, tier by tier."""
    fitting = np.flatnonzero(match > least)
    tiers = (match.max(initial=0) - match[fitting]) // TIER
    return list(fitting[np.argsort(tiers, kind="stable")].tolist())


def _frequented(audience: Audience, row: int) -> Ints:
    """Where the person has checked in before: their own bank is no surprise to them."""
    line = audience.world.timeline
    (person,) = line.people.get_indexer([audience.people[audience.person[row]]])
    past = slice(int(line.count_before(audience.seconds[row])) if person >= 0 else 0)
    return np.asarray(line.venue[past][line.person[past] == person])


class _Chains:
    """Two venues are of one chain if they have one name, or one kind and names that begin alike."""

    def __init__(self, matcher: Matcher, venues: Ints) -> None:
        self._venues, fields = venues.tolist(), matcher.texts.fields
        self._names, self._categories = fields["name"], fields["categories"]
        self._taken: set[int] = set()
        self._seen: dict[str, list[_Marks]] = {}

    def unseen(self, positions: Iterable[int]) -> Iterator[int]:
        """Those that are the first of their chain. Each is taken as it is given."""
        for position in positions:
            if position in self._taken:
                continue
            self._taken.add(position)
            venue = self._venues[position]
            name, kinds = _marks(self._names[venue], self._categories[venue])
            others = self._seen.setdefault(name[0], []) if name else []
            if not others or not any(
                name == other or (kinds & theirs and _branches(name, other))
                for other, theirs in others
            ):
                others.append((name, kinds))
                yield position


@lru_cache(maxsize=1 << 16)
def _marks(name: str, categories: str) -> _Marks:
    telling = tuple(word for word in words(name) if word not in STOP_WORDS)
    return telling, frozenset(categories.split(", "))


def _branches(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """`Hanko Sushi Kamppi` and `Hanko Sushi Forum`, or `Hesburger`, but not two `Cafe …`."""
    size = min(len(one), len(other), 2)
    brand = one[:size] == other[:size] and not all(map(broad_classes, one[:size]))
    return brand and (size in (len(one), len(other)) or "Food" in broad_classes(one[1]))
