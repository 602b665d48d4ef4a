"""Hourly attendance of many venues, in which an unobserved hour differs from an empty one."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from ltr.core.arrays import Bools, Floats, Ints

_Hours = TypeVar("_Hours", Floats, Bools)


@dataclass(frozen=True, eq=False)
class Series:
    """One row a venue, and one column a wall hour from `start` on."""

    start: int
    counts: sparse.csr_array
    """Visitors. An hour that was not observed holds 0."""
    observed: Bools
    """Which hours each sensor observed."""
    sensor: Ints
    """Each venue's row of `observed`. A city's check-ins are one sensor for all its venues."""
    city: Ints
    categories: tuple[Ints, ...]
    """Each venue's category as a code, once for each level of the taxonomy, broadest first."""

    @property
    def end(self) -> int:
        """The first hour after the series, where forecasts begin."""
        return self.start + int(self.observed.shape[1])

    @property
    def hours(self) -> Ints:
        return np.arange(self.start, self.end)

    def between(self, start: int, end: int) -> "Series":
        """The part that lies from the hour `start` to just before `end`."""
        if start <= self.start and end >= self.end:
            return self
        part = slice(max(start - self.start, 0), end - self.start)
        counts, observed = self.counts[:, part], self.observed[:, part]
        return replace(self, start=self.start + part.start, counts=counts, observed=observed)

    def of(self, rows: Ints) -> "Series":
        """The series of only the venues in these rows."""
        sensor, sensors = pd.factorize(self.sensor[rows])
        labels = self.city[rows], tuple(level[rows] for level in self.categories)
        return Series(self.start, self.counts[rows], self.observed[sensors], sensor, *labels)

    def dense(self, rows: Ints) -> Floats:
        """Some venues' counts, with NaN in the hours that were not observed."""
        return np.where(self.observed[self.sensor[rows]], self.counts[rows].toarray(), np.nan)

    @cached_property
    def means(self) -> Floats:
        """Each venue's mean over its observed hours, or 0 if it has none."""
        hours = self.observed.sum(axis=1)[self.sensor]
        return np.asarray(self.counts @ np.ones(self.counts.shape[1]) / np.maximum(hours, 1))


def membership(groups: Ints, count: int = 0) -> sparse.csr_array:
    """The matrix whose product with a table of venues sums its rows by group."""
    cells = groups, np.arange(len(groups))
    shape = max(groups.max(initial=-1) + 1, count), len(groups)
    return sparse.csr_array((np.ones(len(groups), np.float32), cells), shape)


def by_period(values: _Hours, period: int, fill: float) -> _Hours:
    """Rows of hours cut into days or weeks that end where the rows do, padded at the start."""
    padded: _Hours = np.pad(values, [(0, 0), (-values.shape[1] % period, 0)], constant_values=fill)
    return padded.reshape(len(values), padded.shape[1] // period, period)


def repeat_period(cycle: _Hours, hours: int) -> _Hours:
    """The inverse of `by_period`: one day or week laid over that many past hours."""
    return cycle[:, np.arange(-hours, 0) % cycle.shape[1]]
