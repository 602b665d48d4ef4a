"""Distances on the Earth, taken as a sphere."""

import numpy as np
from numpy.typing import ArrayLike

from ltr.core.arrays import Floats
from ltr.core.errors import InputError

EARTH_RADIUS_KM = 6371.0088
DEFAULT_RADIUS_KM = 20.0
"""How far from a person venues are looked for, by default."""


def unit_vectors(lat: ArrayLike, lon: ArrayLike) -> Floats:
    """Points on the unit sphere, where a k-d tree works across the poles and the date line."""
    phi, lam = np.radians(np.asarray(lat, float)), np.radians(np.asarray(lon, float))
    return np.stack([np.cos(phi) * np.cos(lam), np.cos(phi) * np.sin(lam), np.sin(phi)], axis=-1)


def chord_of(km: float) -> float:
    """The straight-line distance between unit vectors that are `km` apart on the surface."""
    return float(2 * np.sin(min(km / EARTH_RADIUS_KM, np.pi) / 2))


def arc_km(a: Floats, b: Floats) -> Floats:
    """Great-circle distance between unit vectors. An unknown place gives NaN."""
    gap = a - b
    chord = np.sqrt(np.einsum("...i,...i->...", gap, gap))
    return np.asarray(2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(chord / 2, 1)))


def distance_km(lat1: ArrayLike, lon1: ArrayLike, lat2: ArrayLike, lon2: ArrayLike) -> Floats:
    """Great-circle distance between places given in degrees."""
    return arc_km(unit_vectors(lat1, lon1), unit_vectors(lat2, lon2))


def parse_place(text: str) -> tuple[float, float]:
    """Read `LAT,LON`, as `40.7,-74` or `40.7 N, 74 W`."""
    from ltr.core.tables.cells import CellError, signed_degrees

    try:
        parts = zip(text.split(","), ("NS", "EW"), strict=True)
        lat, lon = (float(signed_degrees(part.strip(), compass)) for part, compass in parts)
    except CellError as error:
        raise InputError(f"a part of '{text}' {error}") from None
    except ValueError:
        raise InputError(f"'{text}' is not a place; write LAT,LON as in 60.17,24.94") from None
    if not (abs(lat) <= 90 and abs(lon) <= 180):
        raise InputError(f"'{text}' is not on the globe; are latitude and longitude swapped?")
    return lat, lon
