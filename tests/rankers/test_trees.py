"""Our reading of LightGBM's trees, against LightGBM itself."""

import lightgbm
import numpy as np
import pytest

import ltr
from ltr.rankers import trees
from ltr.rankers.lambdamart import LambdaMartRanker
from ltr.rankers.leaf_masks import LeafMasks
from ltr.rankers.trees import Trees


def awkward(rng, rows):
    """Features with ties, zeros, missing values and extremes."""
    values = rng.normal(size=(rows, 5)).astype(np.float32)
    values[:, 1] = values[:, 1].round()
    values[:, 2] *= np.float32(1e30)
    values[:, 3:][rng.random((rows, 2)) < 0.3] = np.nan
    return values


@pytest.mark.parametrize(
    "settings",
    [
        {"num_leaves": 2},
        {"num_leaves": 7, "extra_trees": True},
        {"num_leaves": 300, "min_data_in_leaf": 1},
        {"num_leaves": 64, "min_data_in_leaf": 1},
        {"zero_as_missing": True},
        {"use_missing": False},
    ],
)
def test_scores_and_gains_are_lightgbms(settings, monkeypatch):
    monkeypatch.setattr(trees, "_ROWS_AT_ONCE", 700)
    monkeypatch.setattr(trees, "_CELLS_AT_ONCE", 2100)
    rng = np.random.default_rng(0)
    values = awkward(rng, 2000)
    labels = (values[:, 0] > 0) + (values[:, 1] == 0) * 1.0 + np.isnan(values[:, 3])
    examples = lightgbm.Dataset(values, labels + rng.random(2000))
    text = lightgbm.train({"verbosity": -1} | settings, examples, 8).model_to_string()
    booster, ours = lightgbm.Booster(model_str=text), Trees.parse(text)

    asked = awkward(rng, 2000)
    asked[::7, :2] = np.nan  # which training never saw
    on_a_threshold = ours.threshold[ours.feature == 0].astype(np.float32)[:1000]
    asked[-len(on_a_threshold) :, 0] = on_a_threshold
    np.testing.assert_array_equal(ours.score(asked), booster.predict(asked))
    asked[1:5, 1] = [1e-35, -1e-35, 1e-36, -1.1e-35]
    if masks := LeafMasks.of(ours):
        for rows in (asked, asked[:1], asked[:0]):
            np.testing.assert_array_equal(masks.score(rows), booster.predict(asked)[: len(rows)])
    assert bool(masks) == (settings.get("num_leaves", 31) <= 64)
    np.testing.assert_allclose(ours.gains(5), booster.feature_importance("gain"), rtol=1e-6)
    assert np.ptp(ours.score(asked) - ours.contributions(asked).sum(axis=1)) < 1e-9


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"objective": "poisson"},
        {"objective": "regression", "reg_sqrt": True},
        {"linear_tree": True},
        {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.7},
        {"boosting": "dart"},
    ],
)
def test_a_ranker_scores_as_its_booster_under_any_settings(ranking, settings):
    study = ltr.open_study(ranking(), rankers={"lambdamart": {"trees": 5, "lightgbm": settings}})
    ranker, table = ltr.train(study, "lambdamart").ranker, study.table
    np.testing.assert_array_equal(ranker.score(table), ranker.booster.predict(table.values))


@pytest.mark.parametrize("system", ["linear", "lambdamart", "ensemble"])
def test_a_features_term_holds_all_of_its_effect(ranking, system):
    study = ltr.open_study(ranking())
    ranker, table = ltr.train(study, system).ranker, study.table
    for name in ranker.used():
        changed, term = table.take(np.arange(len(table))), ranker.term_with(name)
        changed.column(name)[:] = table.column(name)[::-1]
        change = ranker.score(changed) - ranker.score(table)
        np.testing.assert_allclose(term(changed) - term(table), change, atol=1e-9)


def test_splits_on_categories_go_as_in_lightgbm():
    rng = np.random.default_rng(0)
    values = np.c_[rng.integers(70, size=3000), rng.normal(size=3000)].astype(np.float32)
    labels = rng.normal(size=70)[values[:, 0].astype(int)] + values[:, 1]
    values[::9, 0] = np.nan
    examples = lightgbm.Dataset(values, labels, categorical_feature=[0])
    booster = lightgbm.train({"verbosity": -1, "min_data_per_group": 1}, examples, 20)
    values[:9, 0] = [-3, -1, -0.5, 0.9, 31.5, 70, 200, 1e9, np.nan]
    ours = Trees.parse(booster.model_to_string())
    assert max(ours.categories.ravel()).bit_length() > 64
    np.testing.assert_array_equal(LeafMasks.of(ours).score(values), booster.predict(values))


def test_a_ranker_follows_splits_on_categories(ranking):
    table = ltr.open_study(ranking(40)).table
    table.values[:, 0] = np.arange(len(table)) % 5
    examples = lightgbm.Dataset(table.values, table.values[:, 0] % 2, categorical_feature=[0])
    booster = lightgbm.train({"verbosity": -1, "min_data_per_group": 1}, examples, 3)
    ranker = LambdaMartRanker(table.names, booster.model_to_string())
    assert "cat_threshold" in ranker.trees
    np.testing.assert_array_equal(ranker.score(table), booster.predict(table.values))
    assert np.ptp(ranker.score(table) - ranker.quick_contributions(table).sum(axis=1)) < 1e-9
