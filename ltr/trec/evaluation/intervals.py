"""The mean over requests and its 95% interval, where one person's requests are not independent.

With n requests of G people, and u the sum of a person's deviations from the mean, the standard
error is √(G / (G − 1) · Σ u²) / n, on G − 1 degrees of freedom. With one request a person, this is
Student's interval.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from ltr.core.arrays import Floats
from ltr.core.errors import InputError

CONFIDENCE = 0.95
POWER = 0.8


def by_person(values: ArrayLike, clusters: ArrayLike | None = None) -> tuple[Floats, Floats]:
    """Each person's sum of values, and their count. `clusters` has the person of each value.

    Without it, each value is a person's. NaN values are left out.
    """
    numbers = np.asarray(values, np.float64)
    known = ~np.isnan(numbers)
    if clusters is None:
        return numbers[known], np.ones(known.sum())
    if len(clusters := np.asarray(clusters)) != len(numbers):
        raise InputError(f"{len(numbers)} values need as many clusters, not {len(clusters)}")
    codes = np.unique(clusters[known], return_inverse=True)[1]
    return np.bincount(codes, numbers[known]).astype(float), np.bincount(codes).astype(float)


def mean_and_error(sums: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The mean and its standard error, along the last axis, which needs two people or more."""
    people, requests = sums.shape[-1], sizes.sum(-1)
    mean = sums.sum(-1) / requests
    deviations = sums - mean[..., None] * sizes
    return mean, np.sqrt((deviations**2).sum(-1) * people / (people - 1)) / requests


def mean_interval(values: ArrayLike, clusters: ArrayLike | None = None) -> tuple[float, float]:
    """The ends of the mean's 95% interval. They are NaN for fewer than two people."""
    sums, sizes = by_person(values, clusters)
    if len(sums) < 2:
        return np.nan, np.nan
    mean, error = mean_and_error(sums, sizes)
    margin = error * _critical_t(len(sums) - 1)
    return float(mean - margin), float(mean + margin)


def detectable_difference(differences: ArrayLike, clusters: ArrayLike | None = None) -> float:
    """The smallest true mean that a t-test at p < 0.05 would find in 80% of samples like this.

    It is (t at 0.975 + t at 0.8) standard errors, and NaN for fewer than two people.
    """
    sums, sizes = by_person(differences, clusters)
    if len(sums) < 2:
        return np.nan
    errors = _critical_t(len(sums) - 1) + _critical_t(len(sums) - 1, 2 * POWER - 1)
    return float(errors * mean_and_error(sums, sizes)[1])


@cache
def _critical_t(freedom: int, between: float = CONFIDENCE) -> float:
    """Student's quantile to seven digits: importing SciPy takes longer than most evaluations.

    If t = √ν · tan θ, the density of θ is proportional to cos θ to the power ν − 1.
    """
    angles = np.linspace(0, min(np.pi / 2, 8 / np.sqrt(freedom)), 20_001)
    mass = np.cumsum(np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1))
    return float(np.sqrt(freedom) * np.tan(np.interp(between * mass[-1], mass, angles[1:])))
