"""The city of each venue, where a dataset has only coordinates."""

import numpy as np
import pandas as pd

from ltr.core.geo import EARTH_RADIUS_KM, chord_of, unit_vectors

CITY_RADIUS_KM = 50
"""Enough for a city's suburbs and its airport."""
_CELL_KM = 5


def cities_of(venues: pd.DataFrame) -> pd.Series:
    """Each venue's `city`, if most have one. Else cities are found from the coordinates.

    The fullest 5 km cell is then the centre of a city, which takes the venues within 50 km and is
    named by that place. The fullest cell that is left is the next centre, and so on.

    >>> places = pd.DataFrame({"lat": [60.17, 60.17, 60.3, 59.44], "lon": [24.94] * 3 + [24.75]})
    >>> cities_of(places.assign(city=None)).tolist()
    ['60.17N 24.94E', '60.17N 24.94E', '60.17N 24.94E', '59.44N 24.75E']
    """
    from scipy.spatial import KDTree

    placed = venues[["lat", "lon"]].dropna()
    if placed.empty or venues["city"].notna().mean() > 0.5:
        return venues["city"]
    points = unit_vectors(placed["lat"], placed["lon"])
    cubes = np.floor(points * EARTH_RADIUS_KM / _CELL_KM)
    _, firsts, sizes = np.unique(cubes, axis=0, return_index=True, return_counts=True)
    tree, names = KDTree(points), np.full(len(points), None)
    is_free = np.ones(len(points), bool)
    for centre in firsts[np.argsort(-sizes, kind="stable")]:
        if is_free[centre]:
            near = np.array(tree.query_ball_point(points[centre], chord_of(CITY_RADIUS_KM)))
            lat, lon = placed.iloc[centre]
            name = f"{abs(lat):.2f}{'NS'[int(lat < 0)]} {abs(lon):.2f}{'EW'[int(lon < 0)]}"
            names[near[is_free[near]]], is_free[near] = name, False
    return pd.Series(names, placed.index, venues["city"].dtype).reindex(venues.index)
