"""The cities of a collection, and the one check that a visit's place is among its venues."""

from functools import cached_property

import numpy as np
from pydantic import BaseModel

from ltr.core.errors import InputError
from ltr.core.geo import arc_km, unit_vectors
from ltr.data.dataset import Dataset
from ltr.suggest.visit import Visit, closest_name, zone_at
from ltr.text.names import same_city

MAX_CITIES = 2000
_CITY_KM = 50  # a venue farther off than this says nothing of which city a place is in
_STEP_DEGREES = 0.001  # about 100 m


class UnknownCityError(InputError):
    """No venue is in the city that a visit names."""


class Point(BaseModel):
    """Coordinates. They are unknown where the venues have none."""

    lat: float | None = None
    lon: float | None = None


class City(Point):
    """A city, at the middle of its venues."""

    name: str | None
    venues: int
    timezone: str | None


class Cities:
    """Where a dataset's venues are."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._venues = dataset.venues[["city", "lat", "lon"]].astype({"lat": float, "lon": float})
        self._placed = self._venues.dropna(subset=["lat", "lon"])
        self._names: list[str] = self._venues["city"].value_counts().index.tolist()

    @cached_property
    def largest(self) -> list[City]:
        """Largest first. Where no venue names a city, there is one without a name."""
        groups = self._venues.groupby(self._venues["city"].fillna(""))
        centres, sizes = groups[["lat", "lon"]].median().round(5), groups.size()
        names = sizes.drop("", errors="ignore") if len(sizes) > 1 else sizes
        only = None if self._dataset.own_clocks else self._dataset.timezone
        return [
            City(
                name=name or None,
                venues=sizes[name],
                **centres.loc[name].dropna(),
                timezone=only or zone_at(*centres.loc[name]),
            )
            for name in names.sort_values(ascending=False, kind="stable").index[:MAX_CITIES]
        ]

    def check(self, visit: Visit) -> None:
        """Refuse a place that the venues cannot be matched to: all or none would count as near."""
        name, cities = self._dataset.name, self._names
        if len(self._placed) and visit.lat is not None:
            return
        if visit.city and cities:
            if not self._spelling(visit.city):
                hint = closest_name(visit.city, cities) or f"its cities are like '{cities[0]}'"
                raise UnknownCityError(f"{name} has no venue in '{visit.city}'; {hint}")
        elif len(self._placed):
            _, lat, lon = self._placed.iloc[0]
            raise InputError(f"say where the person is, by coordinates such as {lat:.4f},{lon:.4f}")
        elif len(cities) > 1:
            raise InputError(f"{name} has no coordinates; give a city, such as '{cities[0]}'")

    def city_of(self, visit: Visit) -> str | None:
        """The nearest venue's city, or else the one named, as the collection spells it."""
        named = self._placed.dropna()
        if visit.lat is not None and len(named):
            here = unit_vectors(*np.array([visit.lat, visit.lon]))
            km = arc_km(unit_vectors(named["lat"].array, named["lon"].array), here)
            if km.min() <= _CITY_KM:
                return str(named["city"].iloc[km.argmin()])
        return self._spelling(visit.city) if visit.city else None

    def random_place(self, city: str | None) -> Point:
        """Beside a random venue, so that a city's busy parts come up more often than its sea."""
        venues = self._placed[self._placed["city"] == city] if city else self._placed
        if venues.empty:
            return Point()
        rng = np.random.default_rng()
        _, lat, lon = venues.iloc[rng.integers(len(venues))]
        north, east = rng.uniform(-_STEP_DEGREES, _STEP_DEGREES, 2)
        return Point(lat=np.clip(lat + north, -90, 90), lon=np.clip(lon + east, -180, 180))

    def _spelling(self, city: str) -> str | None:
        return next((name for name in self._names if same_city(name, city)), None)
