from collections import Counter
from math import log2, pi

import bm25s
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr.preferences.dmoz.corpus import find_corpus
from ltr.preferences.dmoz.retrieval import distinct_rows
from ltr.text import retrieval
from ltr.text.retrieval import WEIGHTINGS, Index, build_index
from ltr.text.terms import terms
from ltr.text.vectors import count_words

TEXTS = find_corpus("bundled").pages.texts
QUERIES = [
    "art museum",
    "ice cream shop",
    "music music club",
    "The Café",
    "zzz",
    "",
    "new york bar",
]


def scores(texts, queries, weighting, depth=1000):
    index = Index(build_index(texts), weighting)
    batches = index.top(count_words(queries, index.vocabulary), depth)
    return np.vstack([top.toarray() for _, top in batches])


def test_bm25_agrees_with_bm25s():
    oracle = bm25s.BM25(k1=1.2, b=0.75, method="lucene")
    oracle.index([terms(text) for text in TEXTS], show_progress=False)
    queries = [query for query in QUERIES if query]
    expected = [oracle.get_scores(terms(query)) for query in queries]
    np.testing.assert_allclose(scores(TEXTS, queries, "bm25"), expected, rtol=1e-5)


def test_dph_and_the_language_model_by_hand():
    # "jazz" is 2 of the first page's 4 words, and 3 of the collection's 12.
    texts = ["jazz jazz club night", "jazz bar wine beer", "park lake tree lawn"]
    dph = 0.5**2 / 3 * (2 * log2(2 * 4 / 4 * 3 / 3) + 0.5 * log2(2 * pi * 2 * 0.5))
    assert scores(texts, ["jazz"], "dph")[0, 0] == pytest.approx(dph)
    lm = [log2(1 + 0.15 * tf * 12 / (0.85 * 3 * 4)) for tf in (2, 1, 0)]
    assert scores(texts, ["jazz"], "lm")[0] == pytest.approx(lm)


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_every_page_with_the_term_is_a_match(weighting):
    texts = ["jazz", "jazz " * 30, "jazz " + "other " * 40, "", "nothing"]
    assert (scores(texts, ["jazz"], weighting)[0] > 0).tolist() == [True] * 3 + [False] * 2


@pytest.mark.parametrize("depth", [1, 3])
def test_the_cut_keeps_the_best_in_batches_of_any_size(depth, monkeypatch):
    full = scores(TEXTS, QUERIES, "bm25")
    best = np.argsort(-full, axis=1, kind="stable")[:, :depth]
    expected = np.zeros_like(full)
    np.put_along_axis(expected, best, np.take_along_axis(full, best, 1), 1)
    monkeypatch.setattr(retrieval, "_BATCH_POSTINGS", 2)
    monkeypatch.setattr(retrieval, "_BATCH_TEXTS", 100)
    np.testing.assert_allclose(scores(TEXTS, QUERIES, "bm25", depth), expected, rtol=1e-6)


@given(st.lists(st.text("ab '’é\t\n\u00a0-寿", max_size=12), max_size=8))
def test_counts_hold_the_terms_of_each_text(texts):
    vocabulary = {}
    counts = count_words(texts, vocabulary, grow=True)
    dense = counts.toarray()
    for text, row in zip(texts, dense, strict=True):
        assert +Counter(dict(zip(vocabulary, row, strict=True))) == Counter(terms(text))
    firsts, row_of = distinct_rows(counts)
    assert (dense[firsts][row_of] == dense).all()
    assert len(firsts) == len(set(map(tuple, dense)))
