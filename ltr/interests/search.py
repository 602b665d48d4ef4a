"""Equation 8 on the corpus's own index: the mean of P(c|D) over a query's top documents."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from ltr.core.arrays import Floats
from ltr.interests.bags import count_terms, distinct_bags
from ltr.interests.retrieval import Index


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
        firsts, place_of = distinct_bags(places)
        groups = np.split(np.argsort(place_of), np.cumsum(np.bincount(place_of)))
        result = np.zeros((len(names), self.posteriors.shape[1]), np.float32)
        for first, rows in zip(firsts, groups, strict=False):
            place, local = places[first : first + 1], queries[rows]
            # "Boston Pizza" in Boston must not match a page through the word Boston.
            local.data[np.isin(local.indices, place.indices)] = 0
            local.eliminate_zeros()
            result[rows] = self._average(local, (place @ self.index.weights).toarray()[0])
        return result

    def _average(self, queries: csr_array, boost: Floats | None = None) -> Floats:
        firsts, query_of = distinct_bags(queries)
        means = np.zeros((len(firsts), self.posteriors.shape[1]), np.float32)
        for rows, top in self.index.top(queries[firsts], self.depth, boost):
            top.data[:] = 1  # equation 8 gives each retrieved document the same say
            top.sort_indices()  # or the order of the sum, and its rounding, follow the batch
            means[rows] = (top @ self.posteriors) / np.maximum(np.diff(top.indptr), 1)[:, None]
        return means[query_of]
