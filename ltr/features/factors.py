"""How alike the person, the venue and its visitors are in a matrix factorisation."""

from typing import ClassVar

import numpy as np

from ltr.core.arrays import Floats, Ints
from ltr.features.comparing import (
    ComparingGroup,
    Described,
    Visitors,
    directions,
    own_venues,
    resemblances,
)
from ltr.history.collaborative import VisitMatrix
from ltr.history.recommender import Batch


class FactorsFeatures(ComparingGroup):
    """Two people's likeness is the cosine of their factors, so it needs no venue in common."""

    name = "factors"
    meanings: ClassVar = {
        "factor_score": "the product of the person's factors and the venue's",
        "factor_cosine": "their cosine",
        "factor_length": "the length of the venue's factors",
        "likeness": "the mean likeness of its visitors to the person",
        "likeness_best": "the likeness of the most alike of them",
        "likeness_sum": "the log sum of their squared likenesses",
        "likeness_peak": "the eighth root of the sum of their likenesses' eighth powers",
        "factor_match_best": "the largest cosine of its factors with those of the person's venues",
        "factor_match_mean": "the mean of those cosines",
        "factor_match_peak": "the fourth root of the sum of their fourth powers",
        "factor_match_even": "the same, with venues that resemble each other sharing one say",
    }
    features = tuple(meanings)

    def describe(self, matrix: VisitMatrix, batch: Batch, lists: list[Ints]) -> Described:
        people = matrix.factors(batch.visited)
        tastes = directions(people)
        cosines = (tastes @ matrix.shared(_everyones_tastes).T).astype(np.float32)
        own_rows = matrix.learned_from.get_indexer(batch.user_ids)
        cosines[own_rows >= 0, own_rows[own_rows >= 0]] = 0
        for row, (venues, own) in enumerate(zip(lists, own_venues(batch), strict=True)):
            factors, visitors = matrix.venue_factors(venues), Visitors(matrix.columns, venues)
            candidates = directions(factors)
            likeness = np.maximum(cosines[row].take(visitors.people), 0)
            squares = likeness * likeness
            yield [
                factors @ people[row],
                candidates @ tastes[row],
                np.linalg.norm(factors, axis=1),
                visitors.mean(likeness),
                visitors.most(likeness),
                np.log(visitors.total(squares) + 0.02),
                visitors.total(np.square(squares * squares, dtype=float)) ** (1 / 8),
                *resemblances(candidates, directions(matrix.venue_factors(own))),
            ]


def _everyones_tastes(matrix: VisitMatrix) -> Floats:
    return directions(matrix.people_factors())
