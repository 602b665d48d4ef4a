"""A collection of venues, indexed by place, city, category and opening hours."""

from collections.abc import Iterable
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ltr.core.arrays import Bools, Floats, Hashes, Ints
from ltr.core.geo import EARTH_RADIUS_KM, arc_km, chord_of, unit_vectors
from ltr.core.ordering import hash_ids, order
from ltr.data.sources.duplicates import duplicate_groups
from ltr.data.sources.hours import Timetable
from ltr.text.names import cities_meant, city_key
from ltr.text.taxonomy import specific_categories

_NONE = np.zeros(0, int)
_ONE_CITY_KM = 100
_CROWD = 20  # with more venues than this, a point is a city's centre and not an address


class Context(NamedTuple):
    """Where and when suggestions are wanted. Any part may be unknown; the time is local."""

    point: tuple[float, float] | None = None
    city: str | None = None
    time: datetime | None = None


class _Categories(NamedTuple):
    """The venues' categories as numbers. Venues with the same text in that column share a cell."""

    cells: Ints
    """Each venue's cell."""
    starts: Ints
    """Where each cell's categories begin in `numbers`."""
    numbers: Ints
    distinct: int


class Collection:
    """The venues, with indexes by place, city and category. Each is built when first needed."""

    def __init__(self, venues: pd.DataFrame, seed: int = 0) -> None:
        self.venues, self.seed = venues, seed
        self._points = unit_vectors(venues["lat"], venues["lon"])
        self._placed = ~np.isnan(self._points[:, 0])
        self._tree_rows = np.flatnonzero(self._placed)

    def locate(self, contexts: list[Context]) -> list[Context]:
        """The contexts, less any places that the venues cannot be matched to, within one city."""
        points = [context.point for context in contexts if context.point]
        cities = {context.city for context in contexts if context.city}
        if (points and len(self._tree_rows)) or (cities and self._cities):
            return contexts
        asked = unit_vectors(*np.reshape(points, (-1, 2)).T)
        if _one_city(asked, cities) and _one_city(self._points[self._placed], self._cities):
            return [Context(time=context.time) for context in contexts]
        return contexts

    def within(self, context: Context, radius_km: float) -> Ints:
        """The open venues in reach, nearest first.

        Coordinates decide where both sides have them, else the city. From nowhere in particular,
        every venue is in reach.
        """
        rows = _NONE
        if context.point:
            ball = self._tree.query_ball_point(
                _vector(*context.point), chord_of(radius_km), return_sorted=False
            )
            rows = self._tree_rows[np.asarray(ball, np.intp)]
        if not (context.point and len(self._tree_rows) == len(self.venues)):
            local = self._of_city(context)
            rows = np.r_[rows, local[~self._placed[local]] if context.point else local]
        return self.by_distance(self.open_at(rows, context.time), context.point)

    def nearest(self, context: Context, count: int, radius_km: float, allowed: Bools) -> Ints:
        """The `count` nearest of the open, `allowed` venues."""
        asked = count
        while True:
            radius = radius_km
            if context.point and asked < len(self._tree_rows):
                point = _vector(*context.point)
                last = self._tree_rows[self._tree.query(point, [asked])[1][0]]
                # A ball, unlike the tree's own cut, takes in all that tie for the last place.
                radius = min(radius_km, float(arc_km(point, self._points[last])) + 1e-6)
            rows = self.within(context, radius)
            rows = rows[allowed[rows]]
            if radius == radius_km or self._placed[rows].sum() >= count:
                return rows[:count]
            asked *= 2

    def nearness(self, points: Floats, count: int, least_km: float) -> tuple[Ints, Floats]:
        """The `count` nearest venues of each unit vector, with their sums of 1 / (km + least)."""
        points = points[~np.isnan(points[:, 0])]
        if not (len(points) and len(self._tree_rows)):
            return _NONE, np.zeros(0)
        chords, found = self._tree.query(points, min(count, len(self._tree_rows)))
        venues, sums = found.ravel(), 1 / (chords.ravel() * EARTH_RADIUS_KM + least_km)
        if len(points) > 1:
            venues, at = np.unique(venues, return_inverse=True)
            sums = np.bincount(at, sums)
        return self._tree_rows[venues], sums

    def in_reach(self, rows: Ints, context: Context, radius_km: float) -> Bools:
        """Which of these venues are within the radius of the context, or else in its city."""
        near = np.zeros(len(rows), bool)
        if context.point:
            near = arc_km(self._points[rows], _vector(*context.point)) <= radius_km
        by_city = ~self._placed[rows] if context.point else ~near
        if by_city.any():
            near[by_city] = np.isin(rows[by_city], self._of_city(context))
        return near

    def categories_of(self, rows: Ints) -> tuple[Ints, Ints]:
        """A (position in `rows`, category number) pair for each category of each venue."""
        cells, starts, numbers, _ = self._categories
        first, sizes = starts[cells[rows]], np.diff(starts)[cells[rows]]
        positions = np.repeat(np.arange(len(rows)), sizes)
        steps = np.arange(len(positions)) - (np.cumsum(sizes) - sizes)[positions]
        return positions, numbers[first[positions] + steps]

    @property
    def category_count(self) -> int:
        return self._categories.distinct

    @cached_property
    def popularity(self) -> Floats:
        """Stars × log(2 + reviews). A venue without a rating gets the collection's mean."""
        stars, reviews = self.venues["rating"].astype(float), self.venues["review_count"]
        stars = stars.fillna(stars.mean()).fillna(1)
        return np.asarray(stars * np.log(2 + reviews.astype(float).fillna(0)))

    @cached_property
    def lots(self) -> Hashes:
        """A seeded hash of each venue's id, to settle ties."""
        return hash_ids(self.venues["venue_id"].tolist(), self.seed)

    @cached_property
    def described(self) -> Bools:
        """The venues of which more is known than the id."""
        described = self._placed.copy()
        for column in self.venues.columns.drop("venue_id") if not described.all() else ():
            described |= self.venues[column].notna().to_numpy()
        return described

    def duplicate_groups(self, rows: Ints, rule: str) -> Ints:
        """For each of the rows, the position of the first that is the same venue."""
        return duplicate_groups(self.venues, rule, rows, self._vague)

    @cached_property
    def _vague(self) -> Bools:
        """The venues whose coordinates are only their city's."""
        codes = pd.factorize(self._points @ [1, np.e, np.pi])[0] + 1
        return np.asarray(np.bincount(codes)[codes] > _CROWD)

    def _of_city(self, context: Context) -> Ints:
        if context.city and self._cities:
            meant = cities_meant(context.city, self._cities)
            return np.concatenate([_NONE, *(self._cities[city] for city in meant)])
        return _NONE if context.point or context.city else np.arange(len(self.venues))

    def open_at(self, rows: Ints, time: datetime | None) -> Ints:
        """The rows that are not known to be shut."""
        return rows if time is None else rows[~self.timetable.shut(rows, time)]

    def by_distance(self, rows: Ints, point: tuple[float, float] | None) -> Ints:
        """The rows nearest first, with ties and unknown distances in a seeded order."""
        km = arc_km(self._points[rows], _vector(*point or (np.nan, np.nan)))
        by_km = np.argsort(km)
        if (np.diff(km[by_km].astype(np.float32)) > 0).all():  # as it mostly is: no tie to settle
            return rows[by_km]

        def lots(tied: Ints) -> Ints:
            return hash_ids(self.venues["venue_id"].array[rows[tied]].tolist(), self.seed)

        return rows[order(np.zeros(len(rows), int), -np.nan_to_num(km, nan=np.inf), lots)]

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self._points[self._placed], 32, compact_nodes=False, balanced_tree=False)

    @cached_property
    def _cities(self) -> dict[str, Ints]:
        return dict(self.venues.groupby("city").indices)

    @cached_property
    def timetable(self) -> Timetable:
        return Timetable(self.venues)

    @cached_property
    def _categories(self) -> _Categories:
        cells, distinct = pd.factorize(self.venues["categories"], use_na_sentinel=False)
        keys = [specific_categories(cell) for cell in distinct.tolist()]
        numbers, names = pd.factorize(np.array([key for cell in keys for key in cell], object))
        return _Categories(cells, np.cumsum([0, *map(len, keys)]), numbers, len(names))


_vector = lru_cache(64)(unit_vectors)
"""A request's place is asked for at each step of each generator."""


def _one_city(points: Floats, names: Iterable[str]) -> bool:
    several = len(set(map(city_key, names))) > 1
    return not several and bool((arc_km(points, points[:1]) < _ONE_CITY_KM).all())
