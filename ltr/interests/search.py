"""Equation 8 on the corpus's own index: the mean of P(c|D) over a query's top documents."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from ltr.core.arrays import Floats, Ints
from ltr.core.ordering import hash_pairs
from ltr.interests.retrieval import Index, count_terms


@dataclass(frozen=True)
class IndexSearch:
    """`posteriors` holds P(c|D) for each document of the index."""

    index: Index
    posteriors: Floats
    depth: int

    def __call__(self, names: pa.Array, cities: pa.Array | None = None) -> Floats:
        """P(c|name), or zeros where nothing matches. A city only reorders the name's matches."""
        queries = count_terms(names, self.index.vocabulary)
        if cities is None:
            return self._average(queries)
        places = count_terms(cities, self.index.vocabulary)
        firsts, place_of = _distinct(places)
        groups = np.split(np.argsort(place_of), np.cumsum(np.bincount(place_of)))
        result = np.zeros((len(names), self.posteriors.shape[1]))
        for first, rows in zip(firsts, groups, strict=False):
            place, local = places[first : first + 1], queries[rows]
            # "Boston Pizza" in Boston must not match a page through the word Boston.
            local.data[np.isin(local.indices, place.indices)] = 0
            local.eliminate_zeros()
            result[rows] = self._average(local, (place @ self.index.weights).toarray()[0])
        return result

    def _average(self, queries: csr_array, boost: Floats | None = None) -> Floats:
        firsts, query_of = _distinct(queries)
        means = np.zeros((len(firsts), self.posteriors.shape[1]))
        for rows, top in self.index.top(queries[firsts], self.depth, boost):
            top.data[:] = 1
            means[rows] = (top @ self.posteriors) / np.maximum(np.diff(top.indptr), 1)[:, None]
        return means[query_of]


def _distinct(counts: csr_array) -> tuple[Ints, Ints]:
    """The first row with each distinct bag of terms, and the number of each row's bag."""
    hashes = hash_pairs(counts.indices.astype(np.uint64) << np.uint64(32), counts.data.view("u4"))
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes)])
    _, firsts, inverse = np.unique(
        np.diff(running[counts.indptr]), return_index=True, return_inverse=True
    )
    return firsts, inverse
