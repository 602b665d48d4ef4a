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


def test_titles_alone_are_looked_up_by_meaning_by_default(minilm):
    model = InterestModel(InterestSettings(corpus="bundled"))
    assert CLASSES[model.titles(["Lionel Messi"]).distributions.argmax()] == "Sports"
