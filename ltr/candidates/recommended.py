"""A recommender's best venues, among all that a request may be offered."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from ltr.candidates.eligibility import Eligibility
from ltr.candidates.generator import CandidateGenerator, Generate, in_blocks
from ltr.candidates.narrowing import narrowed
from ltr.components.world import Audience
from ltr.core.arrays import Bools, Floats, Ints, among
from ltr.core.ordering import distinct_scores, hash_ids
from ltr.history.fitted import Scorer
from ltr.history.recommender import Recommender, Visits
from ltr.history.shortlists import Shortlist

_MARGINS = (1.25, 8)
"""How much longer than a list its shortlist is, at each try, as some venues may not be offered."""


class BestVenues(NamedTuple):
    """One request's list."""

    row: int
    venues: Ints
    """Ascending."""
    scores: Floats
    """No two are equal."""


class RecommenderGenerator(CandidateGenerator):
    """A recommender's best venues, as candidates."""

    follows_rules = True

    def __init__(self, recommender: Recommender, name: str | None = None) -> None:
        self.recommender = recommender
        vars(self).update(name=name or recommender.name, lacks=recommender.lacks)

    def prepare(self, audience: Audience) -> Generate:
        rules = self.rules(audience)
        length = rules.length(self.settings.recommended)
        return best_by_row(Scorer(self.recommender), audience, rules, length)


def best_by_row(scorer: Scorer, audience: Audience, rules: Eligibility, length: int) -> Generate:
    """The venues of `best_venues`, for one request at a time, as a generator gives them."""

    def generate(rows: Ints) -> dict[int, Ints]:
        found = best_venues(scorer, audience, rules, rows, lambda row: length)
        return {best.row: best.venues for best in found}

    return in_blocks(generate, len(audience.requests))


def best_venues(
    scorer: Scorer,
    audience: Audience,
    rules: Eligibility,
    rows: Ints,
    length: Callable[[int], int],
    given: Mapping[int, Ints] = {},
) -> Iterator[BestVenues]:
    """Each request's best venues, in no set order of the requests.

    A request that is `given` venues gets those. Of equal scores, the venue with more visitors
    comes first, and then a seeded hash decides.
    """
    has_wishes = audience.world.may_bring("query", "categories", "likes", "dislikes")

    def keeps(row: int, venues: Ints) -> Bools:
        kept = rules.keeps(row, venues)
        if has_wishes:
            eligible, kept = np.flatnonzero(kept), np.zeros(len(venues), bool)
            kept[eligible[narrowed(audience, None, row, venues[eligible])]] = True
        return kept

    left = dict.fromkeys(rows.tolist())
    for margin in _MARGINS:
        free = np.array([row for row in left if row not in given], int)
        counts = {r: int(margin * length(r)) + len(rules.excluded(r)) + 1 for r in free.tolist()}
        for row, short, visits in scorer.shortlists(audience, free, np.array([*counts.values()])):
            venues, scores = _in_order(short, visits, rules.collection.seed, counts[row])
            kept = np.flatnonzero(keeps(row, venues))[: length(row)]
            if len(kept) == length(row):
                del left[row]
                scores, ascending = _apart(scores[kept]), np.argsort(venues[kept])
                yield BestVenues(row, venues[kept][ascending], scores[ascending])

    for batch in scorer.scores(audience, np.array([*left], int)):
        ties = batch.visits.shared(tie_order, rules.collection.seed)
        for row, scores in zip(batch.rows.tolist(), batch.values, strict=True):
            if row in given:
                venues = given[row][scores[given[row]] > -np.inf]
            else:
                barred = len(rules.excluded(row))
                venues = _best(scores, ties, length(row), barred, partial(keeps, row))
            yield BestVenues(row, venues, untied(scores[venues], ties[venues]))


def _in_order(short: Shortlist, visits: Visits, seed: int, count: int) -> tuple[Ints, Floats]:
    """The best `count` of all venues, or as many as a shortlist tells, with their scores."""
    venues, scores, ties = short.venues, short.scores, visits.shared(tie_order, seed)
    if short.others_are_zero and np.count_nonzero(scores > 0) < count:
        zeros = visits.shared(_by_tie_order, seed)[: count + len(venues)]
        venues = np.concatenate([venues, zeros[~among(zeros, venues)]])
        scores = np.concatenate([scores, np.zeros(len(venues) - len(scores), np.float32)])
    best = _highest(scores, ties[venues], count)
    return venues[best], scores[best]


def untied(scores: Floats, ties: Ints) -> Floats:
    """One request's scores, with equal ones lowered by the least steps in the order of `ties`."""
    order, found = np.lexsort((ties, -scores)), np.empty(len(scores), np.float32)
    found[order] = _apart(scores[order])
    return found


def _apart(falling: Floats) -> Floats:
    return distinct_scores(np.zeros(len(falling), int), falling)


def _best(
    scores: Floats, ties: Ints, count: int, spare: int, keeps: Callable[[Ints], Bools]
) -> Ints:
    """The best `count` that are kept, ascending. Only if the very best fail are all checked."""
    if not count:
        return np.zeros(0, int)
    scores = np.fmax(scores, -np.inf)
    venues = _highest(scores, ties, 2 * count + spare)
    kept = venues[keeps(venues)]
    if len(kept) < count and len(venues) < len(scores):
        kept = np.flatnonzero(keeps(np.arange(len(scores))))
        kept = kept[_highest(scores[kept], ties[kept], count)]
    return np.sort(kept[scores[kept] > -np.inf][:count])


def _highest(scores: Floats, ties: Ints, count: int) -> Ints:
    """The positions of the highest scores, in order. Of equals, the least in `ties` goes first."""
    found = np.arange(len(scores)) if len(scores) <= count else _unordered(scores, ties, count)
    return np.asarray(found[np.lexsort((ties[found], -scores[found]))])


def _unordered(scores: Floats, ties: Ints, count: int) -> Ints:
    # `count` of any part of the scores reach its cut, so the far lower need not be partitioned.
    part = scores[:: max(1, len(scores) // (20 * count))]
    cut = np.sort(part)[-count]
    if len(above := np.flatnonzero(scores > cut)) >= count:
        cut = np.sort(scores[above])[-count]
        above = above[scores[above] > cut]
    level, room = np.flatnonzero(scores == cut), count - len(above)
    return np.concatenate([above, level[np.argpartition(ties[level], room - 1)[:room]]])


def tie_order(visits: Visits, seed: int) -> Ints:
    """Each venue's place, by its visitors and then by a seeded hash of its id."""
    places = np.empty(len(visits.visitors), np.int32)
    places[visits.shared(_by_tie_order, seed)] = np.arange(len(places))
    return places


def _by_tie_order(visits: Visits, seed: int) -> Ints:
    return np.lexsort((hash_ids(visits.venues["venue_id"].tolist(), seed), -visits.visitors))
