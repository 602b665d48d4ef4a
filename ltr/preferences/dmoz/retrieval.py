"""Equation 8 on the corpus itself: the mean of P(c|D) over the pages that a name finds."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from ltr.core.arrays import Floats, Ints, positions_by
from ltr.core.ordering import hash_pairs
from ltr.text.embeddings import Embedder
from ltr.text.retrieval import Index
from ltr.text.vectors import count_words

MIN_COSINE = 0.2
"""A text that is no nearer than this to any page matches nothing."""
_BATCH_COSINES = 1 << 22


@dataclass(frozen=True)
class IndexSearch:
    """Finds pages by the words of a name. `posteriors` holds P(c|D) for each page."""

    index: Index
    posteriors: Floats
    depth: int

    def __call__(self, names: pa.Array, cities: pa.Array | None = None) -> Floats:
        """P(c|name), or zeros where nothing matches. A city only reorders the name's matches."""
        queries = count_words(names, self.index.vocabulary)
        if cities is None:
            return self._average(queries)
        places = count_words(cities, self.index.vocabulary)
        firsts, place_of = distinct_rows(places)
        result = np.zeros((len(names), self.posteriors.shape[1]), np.float32)
        for first, rows in zip(firsts, positions_by(place_of).values(), strict=True):
            place, local = places[first : first + 1], queries[rows]
            # "Boston Pizza" in Boston must not match a page through the word Boston.
            local.data[np.isin(local.indices, place.indices)] = 0
            local.eliminate_zeros()
            result[rows] = self._average(local, (place @ self.index.weights).toarray()[0])
        return result

    def _average(self, queries: csr_array, boost: Floats | None = None) -> Floats:
        firsts, query_of = distinct_rows(queries)
        means = np.zeros((len(firsts), self.posteriors.shape[1]), np.float32)
        for rows, top in self.index.top(queries[firsts], self.depth, boost):
            means[rows] = _mean_over(top, self.posteriors)
        return means[query_of]


@dataclass(frozen=True)
class DenseSearch:
    """Finds pages by meaning. `pages` holds each page's vector, and `posteriors` its P(c|D)."""

    embed: Embedder
    pages: Floats
    posteriors: Floats
    depth: int

    def __call__(self, names: pa.Array, cities: pa.Array | None = None) -> Floats:
        """P(c|name), or zeros where no page is near. Only venues' embeddings are cached."""
        texts = names.to_pylist()
        means = np.zeros((len(names), self.posteriors.shape[1]), np.float32)
        step = 1 + _BATCH_COSINES // len(self.pages)
        for start in range(0, len(texts), step):
            cosines = (
                self.embed(texts[start : start + step], store=cities is not None) @ self.pages.T
            )
            last = np.partition(cosines, place := -min(self.depth, len(self.pages)))[:, [place]]
            top = csr_array((cosines >= last) & (cosines.max(axis=1, keepdims=True) >= MIN_COSINE))
            means[start : start + step] = _mean_over(top, self.posteriors)
        return means


def _mean_over(top: csr_array, posteriors: Floats) -> Floats:
    top.data[:] = 1  # equation 8 gives each retrieved document the same say
    top.sort_indices()  # or the order of the sum, and its rounding, follow the batch
    return np.asarray((top @ posteriors) / np.maximum(np.diff(top.indptr), 1)[:, None])


def distinct_rows(counts: csr_array) -> tuple[Ints, Ints]:
    """The first row with each distinct set of counts, and each row's place among those."""
    hashes = hash_pairs(counts.indices.astype(np.uint64) << np.uint64(32), counts.data.view("u4"))
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes)])
    sums = np.diff(running[counts.indptr])
    _, firsts, inverse = np.unique(sums, return_index=True, return_inverse=True)
    return firsts, inverse
