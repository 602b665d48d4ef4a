"""BM25, DPH and Hiemstra's language model over one sparse matrix of terms by documents.

Each model's score is a sum over the query's terms of a weight that depends only on the term and
the document. So the weights are computed once, and a batch of queries is one matrix product.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
from scipy.sparse import csr_array, vstack

from ltr.core.arrays import Floats, Ints
from ltr.core.cache import Arrays
from ltr.text.vectors import count_words

_BATCH_TEXTS = 20_000
_BATCH_POSTINGS = 1 << 18  # small enough to be sorted within the processor's cache
_SCORE_BITS = 31  # of a positive float32


@dataclass(frozen=True)
class Postings:
    """The counts from which a weighting model scores each term in each document."""

    tf: Floats
    length: Floats
    df: Floats
    """How many documents hold the term."""
    cf: Floats
    """How often the term occurs in the collection."""
    documents: int
    tokens: float


def bm25(p: Postings, k1: float = 1.2, b: float = 0.75) -> Floats:
    """Robertson's BM25, with Lucene's idf, which is never negative."""
    idf = np.log1p((p.documents - p.df + 0.5) / (p.df + 0.5))
    return np.asarray(idf * p.tf / (p.tf + k1 * (1 - b + b * p.length * p.documents / p.tokens)))


def dph(p: Postings) -> Floats:
    """Amati's parameter-free DPH, from the divergence from randomness framework."""
    share = np.minimum(p.tf / p.length, 0.99999)  # a page of one repeated word would give log 0
    gain = p.tf * np.log2(p.tf / p.length * p.tokens / p.cf)
    correction = 0.5 * np.log2(2 * np.pi * p.tf * (1 - share))
    return np.asarray((1 - share) ** 2 / (p.tf + 1) * (gain + correction))


def hiemstra(p: Postings, weight: float = 0.15) -> Floats:
    """Hiemstra's language model, which mixes the document's model with the collection's."""
    return np.log2(1 + weight * p.tf * p.tokens / ((1 - weight) * p.cf * p.length))


WEIGHTINGS: dict[str, Callable[[Postings], Floats]] = {"bm25": bm25, "dph": dph, "lm": hiemstra}


def build_index(texts: Sequence[str]) -> Arrays:
    """The vocabulary and the term frequencies, as arrays that the cache can hold."""
    vocabulary: dict[str, int] = {}
    parts = [
        count_words(texts[start : start + _BATCH_TEXTS], vocabulary, grow=True)
        for start in range(0, len(texts), _BATCH_TEXTS)
    ]
    for part in parts:
        part.resize(part.shape[0], len(vocabulary))
    counts = vstack(parts).T.tocsr()
    return {
        "vocabulary": np.frombuffer(" ".join(vocabulary).encode(), np.uint8),
        "tf": counts.data,
        "documents": counts.indices,
        "starts": counts.indptr,
        "shape": np.array(counts.shape),
    }


class Index:
    """The weight of each term in each document, under one of WEIGHTINGS."""

    def __init__(self, arrays: Arrays, weighting: str) -> None:
        words = arrays["vocabulary"].tobytes().decode().split()
        self.vocabulary = dict(zip(words, range(len(words)), strict=True))
        layout, shape = (arrays["documents"], arrays["starts"]), tuple(arrays["shape"].tolist())
        counts = csr_array((arrays["tf"], *layout), shape)
        self._df = np.diff(counts.indptr)
        postings = Postings(
            tf=counts.data,
            length=counts.sum(axis=0)[counts.indices],
            df=np.repeat(self._df.astype(np.float32), self._df),
            cf=np.repeat(counts.sum(axis=1), self._df),
            documents=shape[1],
            tokens=float(counts.data.sum(dtype=float)),
        )
        # DPH can fall below zero, but a page with the term must still beat one without it.
        weights = np.maximum(WEIGHTINGS[weighting](postings), 1e-9).astype(np.float32)
        self.weights = csr_array((weights, *layout), shape)

    def having(self, terms: Sequence[str]) -> Ints:
        """The documents that hold every one of these terms, in order."""
        rows = [self.vocabulary.get(term, -1) for term in terms]
        if not rows or min(rows) < 0:
            return np.zeros(0, int)
        postings = (
            self.weights.indices[slice(*self.weights.indptr[row : row + 2])] for row in rows
        )
        return np.sort(reduce(partial(np.intersect1d, assume_unique=True), postings))

    def scores(self, terms: Iterable[str], documents: Ints) -> Floats:
        """The scores of some documents for one query, in which a repeated term counts once."""
        total = np.zeros(len(documents), np.float32)
        for row in (self.vocabulary[term] for term in sorted({*terms}) if term in self.vocabulary):
            span = slice(*self.weights.indptr[row : row + 2])
            holders, weights = self.weights.indices[span], self.weights.data[span]
            at = np.searchsorted(holders, documents).clip(max=len(holders) - 1)
            total += weights[at] * (holders[at] == documents)
        return total

    def top(
        self, queries: csr_array, depth: int, boost: Floats | None = None
    ) -> Iterator[tuple[slice, csr_array]]:
        """Batches of queries, each with a matrix of the scores of its best documents.

        `boost` is added to the score of each document that matches. Ties go to the earlier one.
        """
        document_bits = self.weights.shape[1].bit_length()
        postings = np.cumsum(np.r_[0, self._df[queries.indices]])[queries.indptr]
        start = 0
        while start < queries.shape[0]:
            full = int(np.searchsorted(postings, postings[start] + _BATCH_POSTINGS))
            stop = min(full, start + (1 << (63 - _SCORE_BITS - document_bits)), queries.shape[0])
            scores = queries[start:stop] @ self.weights
            if boost is not None:
                scores.data += boost[scores.indices]
            yield slice(start, stop), _cut(scores, depth, document_bits)
            start = stop


def _cut(scores: csr_array, depth: int, document_bits: int) -> csr_array:
    """Keep the `depth` highest scores of each row, best first."""
    # Row, score and document fit in one integer, and a plain sort is many times an argsort's speed.
    sizes, highest = np.diff(scores.indptr), (1 << _SCORE_BITS) - 1
    keys = np.repeat(np.arange(len(sizes), dtype=np.int64) << _SCORE_BITS, sizes)
    keys |= highest - scores.data.view(np.int32)
    keys <<= document_bits
    keys |= scores.indices
    keys.sort()
    kept = np.minimum(sizes, depth)
    starts = np.r_[0, np.cumsum(kept)]
    best = keys[np.arange(starts[-1]) + np.repeat(scores.indptr[:-1] - starts[:-1], kept)]
    values = (highest - (best >> document_bits & highest)).astype(np.int32).view(np.float32)
    return csr_array((values, best & ((1 << document_bits) - 1), starts), scores.shape)
