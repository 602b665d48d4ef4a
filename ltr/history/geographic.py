"""The baseline that goes by place: popular venues near those that the person has been to."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from ltr.components.world import World
from ltr.core.arrays import Floats, Ints, spans
from ltr.core.geo import EARTH_RADIUS_KM, unit_vectors
from ltr.core.ranges import Range, Space
from ltr.history.histories import lacks_visits
from ltr.history.recommender import Batch, Visits
from ltr.history.shortlists import Shortlist, Shortlisting
from ltr.text.vectors import mean_rows

_CELLS_IN_WIDTH = 2
_WIDTHS_IN_REACH = 20
_LEAST_DENSITY = 1e-5  # so that beyond the reach of a person's venues, visitors decide
_WIDTHS_IN_TILE = 2
_FIRST_TILES = 24
_ROUNDING = 1e-4


@dataclass
class Geographic(Shortlisting):
    """Popular venues among the person's own.

    The score is ln Σ w / (1 + (km / width)²) over the person's venues, with w ∝ ln(1 + visits),
    plus `popularity` × ln(1 + visitors). To keep it cheap, distances are measured between the cells
    of a grid of half the width, and only up to 20 widths.
    """

    width_km: float = 1.0
    popularity: float = 0.7

    name, needs_visits = "geographic", False
    space: ClassVar[Space] = {
        "width_km": Range(0.05, 10.0, log=True),
        "popularity": Range(0.0, 3.0),
    }

    @staticmethod
    def lacks(world: World) -> str | None:
        return lacks_visits(world) or (None if world.knows("lat") else "venue coordinates")

    def fit(self, visits: Visits) -> None:
        from scipy.spatial import KDTree

        widths = EARTH_RADIUS_KM / self.width_km
        points = unit_vectors(visits.venues["lat"], visits.venues["lon"]) * widths
        placed = np.flatnonzero(~np.isnan(points[:, 0]))
        cell = _numbered(np.floor(points[placed] * _CELLS_IN_WIDTH))
        cells = cell.max() + 1
        self._cell = np.full(len(points), cells)  # the unplaced share one more, out of all reach
        self._cell[placed] = cell
        entries = np.ones(len(placed)), (placed, cell)
        self._in_cell = sparse.csr_array(entries, (len(points), cells))
        self._tree = KDTree(mean_rows(self._in_cell.T.tocsr()) @ np.nan_to_num(points))
        self._centres = np.vstack([self._tree.data, np.full(3, widths + 2 * _WIDTHS_IN_REACH)])
        self._fame = (self.popularity * np.log1p(visits.visitors)).astype(np.float32)

    def score(self, batch: Batch) -> Floats:
        from scipy.spatial import KDTree

        weights = self._weights(batch)
        own = np.unique(weights.indices)
        near = KDTree(self._tree.data[own]).sparse_distance_matrix(
            self._tree, _WIDTHS_IN_REACH, output_type="ndarray"
        )
        kernel = sparse.csr_array(
            (1 / (1 + near["v"] ** 2), (near["i"], near["j"])), (len(own), self._tree.n + 1)
        )
        density = (weights[:, own] @ kernel).astype(np.float32).toarray()
        return np.asarray(np.log(density + _LEAST_DENSITY).take(self._cell, axis=1) + self._fame)

    def shortlists(self, batch: Batch, counts: Ints) -> Iterator[Shortlist]:
        """The best venues of the likeliest tiles set a bar, which few others can hope to reach."""
        weights, tiles = self._weights(batch), self._tiles
        ceilings = tiles.log_densities_at_most(weights)
        for row, (count, ceiling) in enumerate(zip(counts.tolist(), ceilings, strict=True)):
            own = slice(*weights.indptr[row : row + 2])
            places = self._centres[weights.indices[own]], weights.data[own]
            hopes = ceiling + tiles.most_fame
            first = np.argpartition(-hopes, min(_FIRST_TILES, len(hopes) - 1))[:_FIRST_TILES]
            guess = self._scores(*places, tiles.best_known(first, 2 * count // len(first) + 1))
            floor = np.sort(guess)[-count] if len(guess) >= count else -np.inf
            hopeful = np.flatnonzero(hopes >= floor - _ROUNDING)
            at = tiles.with_fame(hopeful, floor - _ROUNDING - ceiling[hopeful])
            scores = self._scores(*places, at)
            yield Shortlist(tiles.venues[at[scores >= floor]], scores[scores >= floor])

    def _weights(self, batch: Batch) -> sparse.csr_array:
        """Requests × cells."""
        return mean_rows(batch.counts.log1p() @ self._in_cell)

    def _scores(self, places: Floats, weights: Floats, at: Ints) -> Floats:
        """One request's `score` of some of the tiles' venues, from its cells and their weights."""
        from scipy.spatial.distance import cdist

        numbers, cells = pd.factorize(self._tiles.cell[at])
        squares = cdist(places, self._centres.take(cells, axis=0), "sqeuclidean")
        is_near = squares <= _WIDTHS_IN_REACH**2
        squares += 1
        density = (weights @ np.divide(is_near, squares, out=squares)).astype(np.float32)
        return np.asarray(np.log(density + _LEAST_DENSITY)[numbers] + self._tiles.fame[at])

    @cached_property
    def _tiles(self) -> "_Tiles":
        return _Tiles(self._centres[: self._cell.max() + 1], self._cell, self._fame)


class _Tiles:
    """Blocks of cells, each with its venues from the best known to the least."""

    def __init__(self, centres: Floats, cell: Ints, fame: Floats) -> None:
        from scipy.spatial import KDTree

        tile = _numbered(np.floor(centres / _WIDTHS_IN_TILE))
        self._in_tile = sparse.csr_array((np.ones(len(tile)), (np.arange(len(tile)), tile)))
        points = pd.DataFrame(centres).groupby(tile)
        low, high = points.min().to_numpy(), points.max().to_numpy()
        tree = KDTree((low + high) / 2)
        reach = _WIDTHS_IN_REACH + 2 * _WIDTHS_IN_TILE
        one, other = tree.query_pairs(reach, output_type="ndarray").T.astype(np.int32)
        squares = np.zeros(len(one), np.float32)
        for start, stop in zip(low.T, high.T, strict=True):
            squares += np.maximum(start[one] - stop[other], start[other] - stop[one]).clip(0) ** 2
        half = sparse.csr_array((1 / (1 + squares), (one, other)), (tree.n,) * 2)
        self._kernel = half + half.T + sparse.eye_array(tree.n, dtype=np.float32)

        self.venues: Ints = np.lexsort((-fame, tile[cell]))
        self.cell, self.fame = cell[self.venues], fame[self.venues]
        self._starts = np.searchsorted(tile[self.cell], np.arange(tree.n + 1))
        self.most_fame: Floats = self.fame[self._starts[:-1]]
        self._span = float(np.ptp(fame)) + 2
        self._keys = tile[self.cell] * self._span - self.fame

    def log_densities_at_most(self, weights: sparse.csr_array) -> Floats:
        """Requests × tiles, from requests × cells: no cell of the tile has a higher one."""
        by_tile = (weights @ self._in_tile[: weights.shape[1]]).astype(np.float32)
        return np.asarray(np.log((by_tile @ self._kernel).toarray() + _LEAST_DENSITY))

    def best_known(self, tiles: Ints, count: int) -> Ints:
        """The places in `venues` of up to so many of each of these tiles."""
        starts = self._starts[tiles]
        return spans(starts, np.minimum(starts + count, self._starts[tiles + 1]))

    def with_fame(self, tiles: Ints, least: Floats) -> Ints:
        """The places in `venues` of those in each of these tiles with its `least` fame or more."""
        starts, stops = self._starts[tiles], self._starts[tiles + 1]
        ends = np.searchsorted(self._keys, tiles * self._span - least, "right")
        return spans(starts, ends.clip(starts, stops))


def _numbered(cubes: Floats) -> Ints:
    """A number for each distinct row, in their order."""
    return np.asarray(pd.DataFrame(cubes).groupby([0, 1, 2]).ngroup())
