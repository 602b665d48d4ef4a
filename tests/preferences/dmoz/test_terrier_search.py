import numpy as np
import pandas as pd
import pyterrier as pt
import pytest

from ltr.core.errors import InputError
from ltr.preferences.dmoz.classifiers import PageClassifier
from ltr.preferences.dmoz.model import InterestModel
from ltr.text.terms import terms


def word_overlap(documents, columns=("qid", "docno", "score"), asked=None):
    """A PyTerrier retriever that scores a document by the words that it shares with the query."""

    def search(queries):
        if asked is not None:
            asked.extend(queries["query"])
        pairs = queries.merge(documents, how="cross")
        texts = zip(pairs["query"], pairs["text"], strict=True)
        pairs["score"] = [len(set(terms(query)) & set(terms(text))) for query, text in texts]
        return pairs.loc[pairs["score"] > 0, list(columns)]

    return pt.apply.generic(search)


def test_a_retriever_over_the_corpus_agrees_with_the_index(pages, sharp):
    asked = []
    documents = pd.read_csv(pages).rename(columns={"doc_id": "docno"})
    model = InterestModel(sharp.settings, retriever=word_overlap(documents, asked=asked))
    venues = pd.DataFrame(
        {
            "name": ["Jazz & Tennis!", "Jazz & Tennis!", "Quux", "Boston", "Zzz"],
            "city": "Boston",
            "categories": [None, None, "Stadium", None, None],
        }
    )
    found, expected = model.venues(venues), sharp.venues(venues)
    assert found.bases.tolist() == [0, 0, 1, 2, 2]
    np.testing.assert_allclose(found.distributions, expected.distributions, rtol=1e-6)
    assert asked == ["jazz tennis boston", "quux boston", "zzz boston", "stadium"]
    assert model.titles(["zzz"]).coverage()["prior"] == 1
    assert not pt.java.started()


def test_documents_from_elsewhere_are_classified_once_from_their_text(sharp, monkeypatch):
    seen, classify = [], PageClassifier.classify
    monkeypatch.setattr(PageClassifier, "classify", lambda c, t: seen.extend(t) or classify(c, t))
    documents = pd.DataFrame({"docno": ["x", "y"], "text": ["oboe solo concert", "oboe league"]})
    retriever = word_overlap(documents, ["qid", "docno", "score", "text"])
    model = InterestModel(sharp.settings, retriever=retriever)
    seen.clear()
    for _ in range(2):
        assert model.titles(["oboe", "oboe solo"]).distributions[:, 0].tolist() == [0.5, 0.5]
    assert len(seen) == 2
    assert model.but(documents=1).titles(["oboe solo"]).distributions[0, 0] == 1


@pytest.mark.parametrize(
    ("columns", "message"),
    [(["qid", "docno", "score"], "'x', which is not in the corpus"), (["qid", "docno"], "score")],
)
def test_results_that_cannot_be_used_are_refused(sharp, columns, message):
    retriever = word_overlap(pd.DataFrame({"docno": ["x"], "text": ["oboe"]}), columns)
    with pytest.raises(InputError, match=message):
        InterestModel(sharp.settings, retriever=retriever).titles(["oboe"])
