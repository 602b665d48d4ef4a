"""Ablation, weights and fusion, on data whose truth is known."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import ltr
from ltr.experiments.fusion import weight_grid
from ltr.experiments.importance import HeldOut


def test_an_ablation_is_the_experiments_that_it_stands_for(town_study):
    ablation = ltr.ablate(town_study, ["linear"], repeats=2, correction="none")
    row = ablation.frame.set_index(["mode", "unit"]).loc["without", "distance"]
    others = [group for group in town_study.groups if group != "distance"]

    def by_hand(**settings):
        runs = [ltr.run_experiment(town_study, ["linear"], seed=s, **settings) for s in (0, 1)]
        values = np.mean([run.evaluation.values("linear", "P@5") for run in runs], axis=0)
        return pd.Series(values).groupby(town_study.dataset.requests["user_id"]).mean()

    full, without = by_hand(), by_hand(features={"groups": others})
    assert (ablation.full["linear"], row["value"]) == pytest.approx((full.mean(), without.mean()))
    assert row["p"] == pytest.approx(stats.ttest_rel(without, full).pvalue)


@pytest.mark.parametrize("system", ["linear", "lambdamart"])
def test_all_modes_find_the_feature_that_matters(ranking, quick, system):
    modes = ["without", "alone", "forward"]
    ablation = ltr.ablate(ranking(flat=0.0), [system], modes=modes, repeats=1, steps=2, **quick)
    rows = ablation.frame.set_index(["mode", "unit"])
    changed = rows.index[rows["corrected_p"] < 0.001].tolist()
    assert changed == [
        ("without", "good"),
        ("alone", "noise"),
        ("alone", "flat"),
        ("forward", "1: good ×5"),
    ]
    assert len(ablation.sheets()) == 3


def test_weights_agree_with_statsmodels_and_flag_copies(ranking, quick):
    data = ranking(40, third=lambda f: np.sin(np.arange(len(f))))
    rankers = quick["rankers"] | {"linear": {"strength": 0}}
    found = ltr.compare_weights(data, rankers=rankers).frame
    frame = data.features.merge(data.qrels).set_index(["query_id", "doc_id"])
    centred = frame - frame.groupby("query_id").transform("mean")
    people = pd.factorize(centred.index.get_level_values(0))[0]
    oracle = sm.OLS(centred.pop("relevance"), centred).fit(
        cov_type="cluster", cov_kwds={"groups": people}, use_t=True
    )
    assert found["p"][["noise", "third"]].tolist() == pytest.approx(
        oracle.pvalues[1:].tolist(), rel=0.02
    )
    assert found.index[0] == "good"
    assert (found.loc["good", ["shap", "gain", "direction"]] > 0.7).all()
    assert (found.loc["good", ["linear_drop", "lambdamart_drop"]] > 0.1).all()
    assert not found["collinear"].any()
    copied = ltr.compare_weights(ranking(copy=lambda f: 2 * f["noise"]), **quick).frame
    assert copied["collinear"].to_dict() == {"good": "", "noise": "copy", "copy": "noise"}
    assert copied["own_p"].isna().to_dict() == {"good": False, "noise": True, "copy": True}


def test_trees_see_a_bend_that_a_line_cannot(ranking):
    sign = np.resize([1, -1], 1000)
    data = ranking(
        100, weak=lambda f: f["good"] + 3 * f["noise"], good=lambda f: sign * np.exp(f["good"])
    )
    weights = ltr.compare_weights(data)
    assert weights.frame.loc["good", "disagreement"] == "trees use it more"
    effect = weights.effects["good"]["lambdamart"]
    assert min(effect.iloc[0], effect.iloc[-1]) > 0 > effect.iloc[len(effect) // 2]


def test_a_breakdown_sums_to_the_score_above_the_mean(town_study):
    experiment = ltr.run_experiment(town_study, ["linear", "ensemble"])
    query = town_study.dataset.requests["query_id"][3]
    sheet = ltr.explain(experiment, query)
    scores = experiment.run("ensemble").query("query_id == @query")["score"]
    assert sheet.rows[-1]["ensemble"] == pytest.approx(scores.iloc[0] - scores.mean(), abs=1e-5)
    with pytest.raises(ltr.InputError, match="not among the candidates"):
        ltr.explain(experiment, query, "nowhere")


@pytest.mark.parametrize(("runs", "steps"), [(2, 10), (4, 10), (21, 2)])
def test_the_weight_grid_loses_no_point(runs, steps):
    grid = weight_grid(runs)
    assert len(np.unique(grid, axis=0)) == math.comb(steps + runs - 1, steps)
    assert (grid.sum(axis=1) == steps).all()


def test_learned_fusion_ignores_a_useless_run(ranking):
    data = ranking()
    runs = {
        n: data.features[["query_id", "doc_id"]].assign(score=data.features[n])
        for n in ("good", "noise")
    }
    means = ltr.fuse(runs, qrels=data.qrels, measures=["nDCG@5"]).evaluation.means()
    found = {name: values["nDCG@5"] for name, values in means.items()}
    assert found["best input (good)"] == 1
    assert min(found[name] for name in ("weighted-sum", "linear", "lambdamart")) > 0.96
    assert max(found[name] for name in ("combsum", "combmnz", "rrf", "borda")) < 0.92
    with pytest.raises(ltr.InputError, match="--qrels"):
        ltr.fuse(runs, ["linear"])


@pytest.mark.parametrize("system", ["linear", "lambdamart"])
def test_a_drop_is_that_of_scoring_a_shuffled_table(ranking, quick, system):
    experiment = ltr.run_experiment(ranking(flat=0.0), system, **quick)
    table, measured = experiment.tested.table, experiment.tested.measurer(0)
    order, outcome = np.lexsort((table.hashes(1), table.query)), experiment.outcomes[system]
    expected = []
    for column in range(3):
        shuffled, scores = table.take(np.arange(len(table))), np.empty(len(table))
        shuffled.values[:, column] = table.values[order, column]
        for rows, ranker in zip(experiment.validation.rows, outcome.rankers, strict=True):
            scores[rows] = ranker.score(shuffled.take(rows))
        expected.append(np.mean(measured(outcome.scores) - measured(scores)))
    assert HeldOut(experiment, system).drops(1).tolist() == pytest.approx(expected)


def test_a_run_may_be_named_like_a_column_of_judgments(ranking):
    data = ranking()
    pairs = data.features[["query_id", "doc_id"]]
    runs = {"label": data.features["good"], "rel": data.features["noise"]}
    runs = {name: pairs.assign(score=scores) for name, scores in runs.items()}
    study = ltr.fuse(runs, "linear", qrels=data.qrels).experiment.study
    assert (study.table.names, study.describe_folds()) == (("label", "rel"), "5 folds by request")


def test_a_noisy_copy_shares_the_weight_but_adds_nothing(ranking, quick):
    data = ranking(40, echo=lambda f: f["good"] + np.sin(np.arange(len(f))))
    echo = ltr.compare_weights(data, **quick).frame.loc["echo"]
    assert echo["corrected_p"] < 0.001 < 0.05 < echo["own_p"]


def test_a_feature_of_the_request_has_a_drop():
    """In the sun a terrace is good and in the rain it is bad. The day's number tells nothing."""
    rng, query = np.random.default_rng(0), np.repeat(np.arange(150), 10)
    pairs = pd.DataFrame({"query_id": query, "doc_id": np.arange(1500) % 10}).astype(str)
    sun, terrace = rng.integers(2, size=150)[query], rng.integers(2, size=1500)
    features = pairs.assign(sun=sun, terrace=terrace, day=rng.normal(size=150)[query])
    qrels = pairs.assign(relevance=(sun == terrace).astype(int))
    data = ltr.make_dataset("generated", features=features, qrels=qrels)
    drops = ltr.compare_weights(data, measures="P@1").frame
    # Half of the requests get the other weather, and their first venue is then the wrong one.
    assert drops.loc["sun", "lambdamart_drop"] == pytest.approx(0.5, abs=0.1)
    assert drops.loc["day", "lambdamart_drop"] == pytest.approx(0, abs=0.02)
    assert drops.loc["sun", "linear_drop"] == 0
