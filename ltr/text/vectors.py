"""Texts as sparse vectors of token counts, and rows that are computed only when they are read.

scikit-learn's CountVectorizer is not used. Importing it takes 0.8 s, where a whole
cold `ltr suggest` takes 1.2 s, and on 200,000 short texts it is 8 times as slow as `count_words`.
"""

from array import array
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from ltr.core.arrays import Floats, Ints
from ltr.text.terms import terms

Tokeniser = Callable[[str], Iterable[str]]


def as_texts(values: Iterable[object]) -> pa.Array:
    """A list or a column as Arrow strings, in which a missing value is empty."""
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):  # a bar called 1849 among names that are text
        array = pa.array([str(v) if isinstance(v, str | int) else None for v in values])
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    return array.cast(pa.string()).fill_null("")


def count_tokens(
    cells: pd.Series | pd.Index, tokens: Tokeniser, vocabulary: pd.Index | None = None
) -> tuple[sparse.csr_array, pd.Index]:
    """A cells × tokens matrix of counts, and its sorted tokens. A repeated cell is split once."""
    codes, distinct = pd.factorize(pd.Series(cells, dtype=object).fillna(""))
    numbers: dict[str, int] = {}
    found = _occurrences(distinct, tokens, numbers, grow=True).tocoo()
    seen = pd.Index(list(numbers), dtype=object)
    vocabulary = seen.sort_values() if vocabulary is None else vocabulary
    columns = vocabulary.get_indexer(seen).astype(np.int32)[found.col]
    known = columns >= 0
    entries = np.ones(known.sum()), (found.row[known], columns[known])
    return sparse.csr_array(entries, shape=(len(distinct), len(vocabulary)))[codes], vocabulary


def count_words(
    texts: Iterable[object],
    vocabulary: dict[str, int],
    tokens: Tokeniser = terms,
    *,
    grow: bool = False,
) -> sparse.csr_array:
    """Counts for tokens that never span a space, so that each distinct word is split once.

    A token that the vocabulary lacks is added to it, or else left out.
    """
    split = pc.ascii_split_whitespace(as_texts(texts))
    words = split.flatten().dictionary_encode()
    parts = _occurrences(words.dictionary.to_pylist(), tokens, vocabulary, grow=grow)
    counts = _ones(words.indices.to_numpy(), split.offsets.to_numpy(), parts.shape[0]) @ parts
    counts.sort_indices()  # so that a score is summed in one order, whatever else is in the batch
    return counts


def _occurrences(
    texts: Iterable[str], tokens: Tokeniser, numbers: dict[str, int], *, grow: bool
) -> sparse.csr_array:
    # Tokens are numbered as they come, since a million venues' words would not fit as strings.
    flat, ends = array("i"), array("i", [0])
    for text in texts:
        flat.extend(
            [numbers.setdefault(t, len(numbers)) for t in tokens(text) if grow or t in numbers]
        )
        ends.append(len(flat))
    return _ones(np.asarray(flat), np.asarray(ends), len(numbers))


def _ones(columns: Ints, starts: Ints, width: int) -> sparse.csr_array:
    ones = np.ones(len(columns), np.float32)
    return sparse.csr_array((ones, columns, starts), (len(starts) - 1, width))


class TermSpace:
    """TF-IDF vectors of unit length, weighted (1 + ln tf) · (1 + ln((1 + N) / (1 + df)))."""

    def __init__(self, texts: pd.Series, tokens: Tokeniser) -> None:
        counts, self._vocabulary = count_tokens(texts, tokens)
        frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
        self._tokens, self._idf = tokens, 1 + np.log((1 + len(texts)) / (1 + frequencies))
        self.vectors = self._weighted(counts)

    def of(self, texts: pd.Series) -> sparse.csr_array:
        """Other texts in this space. Tokens that it has never seen are dropped."""
        return self._weighted(count_tokens(texts, self._tokens, self._vocabulary)[0])

    def _weighted(self, counts: sparse.csr_array) -> sparse.csr_array:
        counts.data = (1 + np.log(counts.data)) * self._idf[counts.indices]
        return unit_rows(counts)


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row at length 1. An empty row stays empty."""
    return _divide_rows(matrix, np.sqrt(matrix.multiply(matrix).sum(axis=1)))


def mean_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row summing to 1, so that a product with it is a mean. An empty row stays empty."""
    return _divide_rows(matrix, matrix.sum(axis=1))


def _divide_rows(matrix: sparse.csr_array, by: Floats) -> sparse.csr_array:
    scaled = sparse.csr_array(matrix, dtype=float, copy=True)
    scaled.data /= np.repeat(np.where(by > 0, by, 1), np.diff(scaled.indptr))
    return scaled


class OnDemand:
    """An array with a row for each venue, of which a row is computed when it is first read.

    Requests touch a small part of a large collection. Two threads may both compute a row, and
    then store the same values.
    """

    def __init__(self, shape: tuple[int, ...], compute: Callable[[Ints], Floats]) -> None:
        self._values, self._known = np.zeros(shape), np.zeros(shape[0], bool)
        self._compute = compute

    def __getitem__(self, rows: Ints) -> Floats:
        new = np.unique(rows[~self._known[rows]])
        if len(new):
            self._values[new] = self._compute(new)
            self._known[new] = True
        return self._values.take(rows, axis=0)
