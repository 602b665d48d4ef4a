from dataclasses import replace

import pandas as pd
import pytest

import ltr
from ltr.preferences.dmoz.model import CLASSES, InterestModel, InterestSettings


def about_sport(topics):
    return pd.DataFrame(
        {"qid": topics["qid"], "docno": "1", "score": 1.0, "text": "football match"}
    )


def test_a_retriever_serves_the_feature_and_a_model_asks_for_it_again(town, tmp_path):
    settings = {"groups": ["interests", "distance"], "retriever": about_sport}
    assert ltr.extract_features(town, features=settings)["interestingness"].round(4).nunique() == 1
    ltr.train(town, "linear", features=settings).save(path := tmp_path / "model.json")
    assert len(ltr.rank(path, town, features={"retriever": about_sport}))
    with pytest.raises(ltr.InputError, match="need a PyTerrier retriever"):
        ltr.rank(path, town)


def test_the_seed_reaches_the_classifier(town):
    def values(**settings):
        interests = {"classifier": "decision-tree"} | settings.pop("interests", {})
        return ltr.extract_features(
            town, features={"groups": ["interests"], "interests": interests}, **settings
        )["interestingness"]

    assert values(seed=1).equals(values(seed=1, interests={"seed": 1}))
    assert not values(seed=1).equals(values(seed=1, interests={"seed": 0}))


def test_dense_retrieval_is_the_default_where_there_are_likes(minilm, town):
    model = InterestModel(InterestSettings(corpus="bundled"))
    assert CLASSES[model.titles(["Lionel Messi"]).distributions.argmax()] == "Sports"
    real = replace(town, generated=False)
    chosen = [
        ltr.open_study(data).pinned_features.interests.retrieval
        for data in (real, town, replace(real, likes=None, ratings=None))
    ]
    assert chosen == ["dense", "bm25", "bm25"]
