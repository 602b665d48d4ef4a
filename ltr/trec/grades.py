"""Grades of relevance as the gains that evaluation uses, and as the labels that learners take."""

import math
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from ltr.core.arrays import Floats, Ints
from ltr.core.errors import InputError

MAX_GRADE = 10_000
"""trec_eval's time and memory grow with the highest grade."""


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
    label_gain = np.union1d([0.0], values)
    return np.searchsorted(label_gain, values), label_gain.tolist()


def whole_gains(gains: Floats) -> Ints:
    """Gains as the whole numbers that trec_eval takes. nDCG is the same on any multiple."""
    fractions = [Fraction(g).limit_denominator(MAX_GRADE) for g in set(gains.tolist())]
    factor = math.lcm(*(fraction.denominator for fraction in fractions))
    if factor * max(fractions) > MAX_GRADE or not np.allclose(
        gains * factor, np.rint(gains * factor), rtol=1e-6, atol=0
    ):
        raise InputError(
            f"nDCG takes gains on a scale of at most {MAX_GRADE:,} equal steps; round the grades"
        )
    return np.rint(gains * factor).astype(np.int64)
