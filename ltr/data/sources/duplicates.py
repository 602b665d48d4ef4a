"""Which venues are one and the same: by name and distance, or by the PITT paper's title rule."""

import numpy as np
import pandas as pd

from ltr.core.arrays import Bools, Floats, Ints
from ltr.core.geo import chord_of, unit_vectors
from ltr.text.names import name_codes

SAME_PLACE_KM = 0.075


def duplicate_groups(
    venues: pd.DataFrame, rule: str, rows: Ints | None = None, vague: Bools | None = None
) -> Ints:
    """For each venue, or each of some `rows`, the position of the first that is the same venue.

    Under `place`, namesakes must stand within 75 m. Where a venue has no coordinates or `vague`
    ones, such as its city's, they must share city and URL: they could be a chain's branches.
    """
    rows = np.arange(len(venues)) if rows is None else rows
    groups = np.arange(len(rows))
    if rule == "keep":
        return groups
    names = name_codes(venues["name"].array[rows])
    shared = np.flatnonzero((np.bincount(names + 1)[names + 1] > 1) & (names >= 0))
    rows, names = rows[shared], names[shared]
    if rule == "title" or not len(shared):
        groups[shared] = shared[_firsts(names)]
        return groups
    points = unit_vectors(venues["lat"].array[rows], venues["lon"].array[rows])
    placed = ~np.isnan(points[:, 0]) & ~(
        np.zeros(len(rows), bool) if vague is None else vague[rows]
    )
    groups[shared[placed]] = shared[placed][_firsts(_clusters(points[placed], names[placed]))]
    linked = ~placed & ~venues["url"].array[rows].isna()
    if linked.any():
        places = (pd.factorize(venues[key].array[rows[linked]])[0] for key in ("city", "url"))
        groups[shared[linked]] = shared[linked][_firsts(np.column_stack([names[linked], *places]))]
    return groups


def _firsts(labels: Ints) -> Ints:
    """For each label, or row of labels, the position where it first occurs."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True, axis=0)
    return np.asarray(first[inverse.reshape(-1)])


def _clusters(points: Floats, names: Ints) -> Ints:
    """A label for the points of one name that a chain of short steps joins."""
    from scipy.sparse import coo_array, csgraph
    from scipy.spatial import KDTree

    # The name as a fourth coordinate puts other names out of reach.
    tree = KDTree(np.column_stack([points, names]), balanced_tree=False)
    pairs = tree.query_pairs(chord_of(SAME_PLACE_KM), output_type="ndarray")
    if not len(pairs):
        return np.arange(len(names))
    graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(names),) * 2)
    return np.asarray(csgraph.connected_components(graph, directed=False)[1])
