from dataclasses import replace

import bm25s
import numpy as np
import pytest

import ltr
from ltr import terrier
from ltr.text.terms import terms

VENUES = [
    {"venue_id": "a", "name": "Umi", "categories": "Sushi", "price": 1},
    {"venue_id": "b", "name": "Kiasma", "categories": "Art Museum", "price": 4},
    {"venue_id": "c", "name": "Sushi Palace", "categories": "Sushi", "price": 3},
]


@pytest.fixture
def data():
    return ltr.make_dataset(
        "words",
        venues=VENUES,
        reviews=[{"venue_id": "b", "text": "Sushi in the lobby"}],
        requests=[
            {"query_id": "q", "user_id": "u", "query": "cheap sushi", "categories": "museum"}
        ],
        ratings=[{"user_id": "u", "venue_id": "c", "rating": 4}],
        candidates=[{"query_id": "q", "doc_id": doc} for doc in "abc"],
        qrels=[{"query_id": "q", "doc_id": "a", "relevance": 1}],
    )


def test_bm25_agrees_with_bm25s(data):
    texts = ["Umi sushi", "Kiasma art museum Sushi in the lobby", "Sushi Palace sushi"]
    oracle = bm25s.BM25(k1=1.2, b=0.75, method="lucene")
    oracle.index([*map(terms, texts)], show_progress=False)
    expected = oracle.get_scores(terms("sushi museum"))
    np.testing.assert_allclose(ltr.extract_features(data)["query_bm25"], expected, rtol=1e-5)


def test_price_and_categories_by_hand(data):
    found = ltr.extract_features(data)
    assert found["price_fit"].tolist() == [1, -2, -1]
    assert found["price_gap"].tolist() == [2, 1, 0]
    assert found["wanted_category"].tolist() == [0, 1, 0]


def test_a_topic_keeps_its_query(data):
    assert terrier.topics(ltr.open_study(data))["query"].tolist() == ["cheap sushi"]


def test_candidates_are_embedded_only_if_that_is_asked_for(town, toy_embeddings, monkeypatch):
    monkeypatch.setenv("LTR_EMBEDDINGS", str(toy_embeddings))
    rated = replace(town, likes=None)
    assert "embeddings" not in ltr.open_study(town).groups
    assert "embeddings" not in ltr.open_study(rated).groups
    assert (
        "embeddings" in ltr.open_study(rated, features={"embeddings": str(toy_embeddings)}).groups
    )
    model = ltr.train(rated, "linear", features={"groups": "embeddings"})
    assert len(ltr.rank(model, rated))
