"""Grades of relevance as the gains that evaluation uses, and as the labels that learners take."""

import math
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from ltr.core.arrays import Floats, Ints

MAX_GRADE = 10_000
"""trec_eval's time and memory grow with the highest grade."""
_MAX_LEVELS = 1000


def gains_of(relevance: Floats | Ints, gains: Mapping[float, float] | None = None) -> Floats:
    """Each grade's gain in nDCG: as `gains` maps it, else the grade itself, and never below 0."""
    grades, codes = np.unique(np.asarray(relevance, np.float64), return_inverse=True)
    mapped = np.array([(gains or {}).get(grade, grade) for grade in grades.tolist()], np.float64)
    return np.maximum(mapped, 0)[codes]


def gain_levels(
    relevance: Floats | Ints, gains: Mapping[float, float] | None = None
) -> tuple[Ints, list[float]]:
    """Labels 0, 1, 2, … and the `label_gain` with which LightGBM optimises our nDCG.

    >>> levels, label_gain = gain_levels(np.array([-2, 0, 0.5, 31]))
    >>> levels.tolist(), label_gain
    ([0, 0, 1, 2], [0.0, 0.5, 31.0])
    """
    values = gains_of(relevance, gains)
    if len(np.unique(values)) > _MAX_LEVELS:  # LightGBM's work on each query grows with them
        mantissa, exponent = np.frexp(values)
        values = np.ldexp(mantissa.round(2), exponent)
    label_gain = np.union1d([0.0], values)
    return np.searchsorted(label_gain, values), label_gain.tolist()


def whole_gains(gains: Floats, queries: Ints) -> Ints:
    """Gains as the whole numbers that trec_eval takes. A query's nDCG is the same on any multiple.

    They are exact if they fit a scale of `MAX_GRADE` equal steps. Others, such as click rates,
    are rounded to that many steps up to the highest gain of their query.
    """
    distinct = np.unique_counts(gains).values  # `np.unique` alone would import `numpy.ma`
    if len(distinct) <= MAX_GRADE + 1:
        fractions = [Fraction(gain).limit_denominator(MAX_GRADE) for gain in distinct.tolist()]
        factor = math.lcm(*(fraction.denominator for fraction in fractions))
        if factor * max(fractions) <= MAX_GRADE:
            whole = np.rint(gains * factor)
            if np.allclose(gains * factor, whole, rtol=1e-6, atol=0):
                return whole.astype(np.int64)
    highest = np.full(queries.max() + 1, np.finfo(float).tiny)
    np.maximum.at(highest, queries, gains)
    return np.maximum(np.rint(gains / highest[queries] * MAX_GRADE), gains > 0).astype(np.int64)
