"""Interactions, on generated data in which they are planted or absent."""

import numpy as np
import pandas as pd
import pytest

import ltr
from ltr.experiments.interactions import find_interactions

REQUESTS, SIZE = 200, 12


def generated(utility, seed):
    """Grades follow `utility(features)`: yes or no, in four levels, or one choice a request."""
    rng, query = np.random.default_rng(seed), np.repeat(np.arange(REQUESTS), SIZE)
    x = pd.DataFrame(rng.normal(size=(len(query), 4)), columns=["a", "b", "c", "luck"])
    x["like_a"] = 0.9 * x["a"] + 0.4 * rng.normal(size=len(x))
    x["sun"], x["terrace"] = rng.integers(2, size=REQUESTS)[query], rng.random(len(x)) < 0.4
    x["price"] = pd.Series(rng.lognormal(size=len(x))).mask(rng.random(len(x)) < 0.3)
    value = pd.Series(utility(x := x.astype(float)))
    grades = [
        value > value.quantile(0.7),
        pd.qcut(value.rank(method="first"), 4, labels=False),
        value == value.groupby(query).transform("max"),
    ][seed % 3]
    pairs = pd.DataFrame({"query_id": query, "doc_id": x.index % SIZE}).astype(str)
    features = pairs.join(x.drop(columns="luck"))
    qrels = pairs.assign(relevance=grades.astype(int))
    return ltr.make_dataset("generated", features=features, qrels=qrels)


def found_in(data, **settings):
    settings = {"folds": 3, "rankers": {"lambdamart": {"trees": 3}}} | settings
    return find_interactions(ltr.run_experiment(data, ["linear", "lambdamart"], **settings))


WITHOUT = {
    "noise": lambda x: x.luck,
    "curves of correlated features": lambda x: (
        x.a**2 + np.sin(3 * x.b) + 2 * (x.like_a > 0.4) + x.luck / 2
    ),
    "a sum without noise, on another scale": lambda x: np.exp(x.a + x.b + x.terrace),
    "weather that lifts all and blurs all": lambda x: x.a + x.terrace + x.sun * (2 + 2 * x.luck),
}
PLANTED = {
    "`terrace` = 1 helps where `sun` is 1, but hurts where `sun` is 0.": lambda x: (
        x.a / 2 + 1.5 * x.terrace * (2 * x.sun - 1) + x.luck
    ),
    "A higher `a` hurts where `sun` is 0, and matters little where `sun` is 1.": lambda x: (
        x.b - 2.5 * x.a * (1 - x.sun) + x.luck / 2
    ),
    "A higher `b` helps where `price` is unknown, but hurts where `price` is known.": lambda x: (
        x.b * np.where(x.price.isna(), 2, -1) + x.luck
    ),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("case", WITHOUT)
def test_none_is_named_where_there_is_none(case, seed):
    assert found_in(generated(WITHOUT[case], seed)).found == []


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("sentence", PLANTED)
def test_a_planted_one_is_named_with_its_direction(sentence, seed):
    assert found_in(generated(PLANTED[sentence], seed)).finding() == sentence


def test_two_are_ranked_and_a_correlated_feature_is_not_blamed():
    data = generated(lambda x: 2 * x.a * x.b + x.c * (2 * x.sun - 1) + x.luck / 2, 1)
    pairs = [{each.feature, each.condition} for each in found_in(data).found]
    assert pairs == [{"a", "b"}, {"c", "sun"}]


def test_the_gain_by_hand_and_in_the_report(tmp_path):
    """Terraces are right in the sun and wrong in the rain: curves get half of the pairs."""
    data = generated(lambda x: (x.terrace == x.sun) + 0.0, 0)
    qrels = data.qrels.merge(data.features).eval("relevance = (terrace == sun) * 1")
    data = ltr.make_dataset("generated", features=data.features, qrels=qrels[data.qrels.columns])
    weights = ltr.save_weights(data, tmp_path, shuffles=1, folds=2)
    (found,) = weights.interactions.found
    assert weights.interactions.in_order["curves"] == pytest.approx(0.5, abs=0.08)
    assert found.gain == pytest.approx(1 - weights.interactions.in_order["curves"], abs=0.01)
    assert found.learned == "yes"
    assert weights.frame.loc[["sun", "a"], "interacts_with"].tolist() == ["terrace", ""]
    assert found.sentence.replace("`", "") in str(weights)
    folder = tmp_path / "runs/generated/weights"
    assert 'id="interactions"' in (folder / "report.html").read_text()
    assert "sun is 0" in (folder / "figures/interactions.svg").read_text()


def test_a_packed_table_gives_the_same_interaction_and_weights(monkeypatch):
    sentence, utility = next(iter(PLANTED.items()))
    plain = ltr.compare_weights(generated(utility, 0), shuffles=1, folds=2)
    monkeypatch.setattr("ltr.features.chunks.LARGE_PAIRS", 0)
    packed = ltr.compare_weights(generated(utility, 0), shuffles=1, folds=2)
    assert packed.interactions.finding() == sentence
    pd.testing.assert_frame_equal(packed.frame, plain.frame)


def test_it_says_when_the_trees_have_missed_one():
    stumps = {"lambdamart": {"trees": 3, "leaves": 2}}
    (found,) = found_in(generated(next(iter(PLANTED.values())), 0), rankers=stumps).found
    assert found.learned == "no"


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("is_planted", [True, False])
def test_categories_of_the_request_and_of_the_venue(is_planted, seed):
    """Parks are liked and bars are not. If it is planted, museums are good only in the rain."""
    rng, query = np.random.default_rng(seed), np.repeat(np.arange(REQUESTS), SIZE)
    weather = rng.choice(["sun", "cloud", "rain"], REQUESTS)
    kinds, venue = np.resize(["park", "bar", "museum", "shop"], 60), np.arange(len(query)) * 7 % 60
    kind = kinds[venue]
    value = 1.0 * (kind == "park") - (kind == "bar") + rng.normal(size=len(query))
    value += (kind == "museum") * np.where(weather[query] == "rain", 2, -1) * is_planted
    pairs = pd.DataFrame({"query_id": query, "doc_id": venue}).astype(str)
    data = ltr.make_dataset(
        "generated",
        venues=pd.DataFrame({"venue_id": range(60), "name": "x", "kind": kinds}),
        requests=pd.DataFrame({"query_id": range(REQUESTS), "weather": weather}).eval(
            "user_id = query_id"
        ),
        candidates=pairs,
        qrels=pairs.assign(relevance=(value > 0.5).astype(int)),
    )
    found = found_in(data).found
    sentence = (
        "`kind` = museum helps where `weather` is rain, but hurts where `weather` is not rain."
    )
    assert [each.sentence for each in found] == [sentence] * is_planted
    assert all("museum" in each.curves.index for each in found)


def test_a_log_names_peoples_interaction_and_not_the_old_rankers():
    """The old ranker sorts by a × b. People like terraces in the sun, and see less far down."""
    rng, search = np.random.default_rng(0), np.repeat(np.arange(2500), 8)
    log = pd.DataFrame({"search_id": search, "venue_id": np.arange(len(search)) % 8})
    log["a"], log["b"], noise = rng.normal(size=(3, len(log)))
    log["sun"], log["terrace"] = rng.integers(2, size=2500)[search], rng.integers(2, size=len(log))
    log["position"] = (log["a"] * log["b"] + noise / 2).groupby(search).rank().astype(int)
    liked = np.where(log["sun"] == log["terrace"], 0.6, 0.15)
    log["click"] = (rng.random(len(log)) < liked / log["position"]).astype(int)
    data = ltr.make_dataset("log", impressions=log)
    found = found_in(data, folds=None).found
    assert [(each.feature, each.condition) for each in found] == [("terrace", "sun")]
    assert "not looked for" in found_in(data, split={"correct_position": False}).finding()
