"""Experiments and models on generated logs, whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import ltr
from benchmarks.generated_logs import generate_log, true_ndcg
from ltr.core.errors import InputError
from ltr.trec.evaluation.scoring import evaluate

LENGTH = 8
QUICK = {"rankers": {"lambdamart": {"trees": 40, "learning_rate": 0.3}, "network": {"networks": 1}}}
SYSTEMS = {name: name for name in ("linear", "lambdamart", "network", "ensemble")}


def study_of(log, **settings):
    return ltr.open_study(ltr.make_dataset("log", impressions=log), **QUICK, **settings)


@pytest.fixture(scope="module")
def generated():
    return generate_log(searches=3000, length=LENGTH, venues=80, shuffled=0.1, noise=0.3)


@pytest.fixture(scope="module")
def experiment(generated):
    own = {"mine": LogisticRegression(solver="newton-cholesky")}
    return ltr.run_experiment(study_of(generated[0]), SYSTEMS | own)


def in_order_shown(run, log):
    pairs = log[["search_id", "venue_id"]].set_axis(["query_id", "doc_id"], axis=1).astype(str)
    return pairs.merge(run.astype({"query_id": str, "doc_id": str}), "left")["score"].to_numpy()


@pytest.mark.parametrize("system", [*SYSTEMS, "mine"])
def test_no_learner_takes_the_old_rankers_promotions_for_quality(experiment, generated, system):
    (log, truth), test = generated, slice(2400 * LENGTH, None)
    scores = pd.Series(in_order_shown(experiment.run(system), log)[test])
    promoted, true = log["promoted"][test].to_numpy(), pd.Series(truth[test])
    assert true_ndcg(scores, true, LENGTH) > 0.88
    assert abs(scores.corr(pd.Series(promoted)) - true.corr(pd.Series(promoted))) < 0.15


def test_without_the_correction_they_do_and_nothing_is_claimed(generated):
    raw = ltr.run_experiment(study_of(generated[0], split={"correct_position": False}), "linear")
    scores = pd.Series(in_order_shown(raw.run("linear"), generated[0]))
    assert scores.corr(generated[0]["promoted"]) > 0.4
    assert "no system or feature is claimed" in raw.finding()


def test_the_estimate_covers_the_true_gain_that_raw_clicks_deny(experiment, generated):
    log, truth = generated
    rows = ((log["search_id"] >= 2400) & (log["shuffled"] == 0)).to_numpy()
    gains = truth[rows].reshape(-1, LENGTH)
    order = np.argsort(-in_order_shown(experiment.run("ensemble"), log)[rows].reshape(-1, LENGTH))
    discounts = 1 / np.log2(np.arange(2, 7))
    ours, old = (np.sum(g[:, :5] @ discounts) for g in (np.take_along_axis(gains, order, 1), gains))
    bias = experiment.position_bias
    low, high = next(row["gain 95%"] for row in bias.gains.rows if row["system"] == "ensemble")
    assert 0 < low < ours / old - 1 < high
    assert experiment.baseline == "logged"
    assert bias.scored.mean("logged", "nDCG@5") > bias.scored.mean("ensemble", "nDCG@5")
    assert bias.frame["seen"].to_numpy() == pytest.approx(1 / np.arange(1, 9), rel=0.25)


def test_the_weighted_measure_by_hand():
    qrels = pd.DataFrame({"query_id": "q", "doc_id": [*"abc"], "relevance": [1, 2, 1]})
    run = {"q": {"b": 4, "x": 3, "a": 2, "c": 1}}
    scored = evaluate(qrels.assign(seen=[1, 0.25, 0.1]), {"run": run}, "IPS-DCG@3")
    assert scored.mean("run", "IPS-DCG@3") == pytest.approx(2 / 0.25 + 1 / 2)
    with pytest.raises(InputError, match="for experiments on a log"):
        evaluate(qrels, {"run": run}, "IPS-DCG@3")


def test_where_venues_never_move_nothing_is_claimed(tmp_path):
    log = generate_log(searches=200, length=6, venues=6)[0]
    log = log.assign(venue_id=log["position"])
    fixed = ltr.run_experiment(study_of(log), "linear")
    assert "cannot be told from quality" in fixed.finding()
    assert "significant" not in str(fixed) + fixed.brief()
    assert fixed.evaluation.measures == ["nDCG@5"]


def test_the_tests_outcomes_and_the_future_change_no_feature(generated):
    log = generated[0][: 500 * LENGTH].drop(columns="revenue")
    late = log["search_id"] >= 400
    other = log.assign(
        click=log["click"].mask(late, 1 - log["click"]), booking=log["booking"] * ~late
    )
    first, second = study_of(log), study_of(other)
    np.testing.assert_array_equal(first.table.values, second.table.values)
    times = first.dataset.requests.groupby("split")["time"]
    assert times.max()["train"] < times.min()["test"]


def test_a_saved_model_ranks_new_lists_as_it_was_measured(experiment, generated, cli):
    log = generated[0]
    experiment.model("ensemble").save("model.json")
    expected = experiment.run("ensemble").astype({"query_id": str, "doc_id": str})
    pd.testing.assert_frame_equal(ltr.rank("model.json", experiment.study.loaded), expected)
    # One list alone has constant columns of every kind, and no outcomes.
    alone = log[log["search_id"] == 2999].drop(columns=["position", "click", "booking", "revenue"])
    alone.to_csv("new.csv", index=False)
    found = ltr.rank("model.json", "new.csv")
    pd.testing.assert_frame_equal(
        found, expected.query("query_id == '2999'").reset_index(drop=True)
    )


def test_gains_are_the_users(generated):
    log = generated[0][:800]
    qrels = study_of(log, split={"click_gain": 0.5, "booking_gain": 9}).dataset.qrels
    assert qrels["relevance"].sum() == 0.5 * log["click"].sum() + 8.5 * log["booking"].sum()


def test_the_weights_do_not_credit_the_promotion(experiment):
    frame = ltr.compare_weights(experiment, shuffles=1).frame
    assert frame.loc["promoted", ["linear_share", "shap"]].max() < 0.05
    assert frame.loc["promoted", "corrected_p"] > 0.05
    assert frame.loc["stars", "corrected_p"] < 0.05


def test_an_unknown_person_passes_for_nobody_else(experiment, generated):
    """A search may have the same id as a person."""
    log, model = generated[0], experiment.model("linear")
    lists = log[:LENGTH].assign(search_id=log["user_id"][0]).drop(columns="user_id")
    requests, people = ltr.make_dataset("new", impressions=lists).requests, model.own.rates.people
    assert people.rows(requests["query_id"].tolist())[0] >= 0
    assert people.rows(requests["user_id"].tolist())[0] == -1


def test_a_network_passes_over_columns_of_noise(generated):
    log = generated[0][: 1000 * LENGTH]
    noise = {f"noise{n}": np.random.default_rng(n).integers(5, size=len(log)) for n in range(20)}
    ranker = ltr.train(study_of(log.assign(**noise)), "network").ranker
    sizes = dict(zip(ranker.features, np.abs(ranker.layers[0]).mean(axis=1), strict=False))
    assert np.median([sizes[name] for name in noise]) < sizes["stars"] / 4
