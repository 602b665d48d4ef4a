"""Which venues are one and the same: by name and distance, or by the PITT paper's title rule."""

from functools import lru_cache

import numpy as np
import pandas as pd

from ltr.core.arrays import Bools, Ints
from ltr.core.geo import chord_of, unit_vectors
from ltr.core.text import words

SAME_PLACE_KM = 0.075


@lru_cache(maxsize=1 << 16)
def name_key(name: object) -> str:
    """A name without case, accents, spaces, punctuation, `the` or `and`."""
    found = words(name) if isinstance(name, str) else []
    return "".join(word for word in found if word not in ("the", "and"))


def same_city(one: str, other: str) -> bool:
    """`Portland` may be `Portland, OR`, but `Portland, ME` is not."""
    parts = zip(one.split(","), other.split(","), strict=False)
    return all(name_key(a) == name_key(b) for a, b in parts)


def name_codes(names: pd.Series) -> Ints:
    """A number from 0 for each `name_key`, and -1 for no name."""
    codes, distinct = pd.factorize(names)
    keys = np.array([*(name_key(name) or None for name in distinct.tolist()), None], object)
    return np.asarray(pd.factorize(keys)[0][codes])


def duplicate_groups(venues: pd.DataFrame, rule: str, vague: Bools | None = None) -> Ints:
    """A number for each venue, shared by duplicates.

    Under `place`, namesakes must stand within 75 m. Where a venue has no coordinates or `vague`
    ones, such as its city's, they must share city and URL: they could be a chain's branches.
    """
    own = np.arange(len(venues))
    if rule == "keep":
        return own
    names = name_codes(venues["name"])
    groups = np.where(names < 0, len(venues) + own, names)
    shared = np.flatnonzero(np.bincount(groups)[groups] > 1)
    if rule == "title" or not len(shared):
        return groups
    points = unit_vectors(venues["lat"], venues["lon"])
    placed = ~np.isnan(points).any(axis=1) & (True if vague is None else ~vague)
    rows = shared[placed[shared]]
    own[rows] = rows[_clusters(points[rows], names[rows])]
    rows = shared[~placed[shared] & venues["url"].notna().to_numpy()[shared]]
    keys = venues[["city", "url"]].iloc[rows].assign(name=names[rows], row=rows)
    own[rows] = keys.groupby(["name", "city", "url"], dropna=False)["row"].transform("min")
    return own


def _clusters(points: np.ndarray, names: Ints) -> Ints:
    """For each point, the first of its name that a chain of short steps reaches."""
    from scipy.sparse import coo_array, csgraph
    from scipy.spatial import KDTree

    # The name as a fourth coordinate puts other names out of reach.
    tree = KDTree(np.column_stack([points, names]), balanced_tree=False)
    pairs = tree.query_pairs(chord_of(SAME_PLACE_KM), output_type="ndarray")
    graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(names),) * 2)
    labels = csgraph.connected_components(graph, directed=False)[1]
    return np.asarray(np.unique(labels, return_index=True)[1][labels])
