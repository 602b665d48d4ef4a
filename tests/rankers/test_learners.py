from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, Ridge

import ltr
from ltr.rankers.systems import SYSTEMS

LEARNERS = ["linear", "lambdamart", "network", "ensemble"]


def quality(model, dataset, measure="nDCG@5"):
    return ltr.evaluate(dataset.qrels, ltr.rank(model, dataset), measure).mean("run", measure)


def test_linear_is_ridge_within_requests(ranking):
    data = ranking()
    frame = data.features.merge(data.qrels).set_index(["query_id", "doc_id"])
    centred = frame - frame.groupby("query_id").transform("mean")
    y = centred.pop("relevance")
    oracle = Ridge(alpha=3 * 10).fit(centred / centred.std(ddof=0), y)
    model = ltr.train(data, "linear", rankers={"linear": {"strength": 3}})
    np.testing.assert_allclose(model.ranker.weights, oracle.coef_, atol=1e-6)


def test_linear_weights_do_not_depend_on_units(ranking):
    plain, scaled = (
        ranking(),
        ranking(good=lambda f: f["good"] * 1e6, noise=lambda f: f["noise"] / 1e6),
    )
    first, second = (ltr.train(data, "linear").ranker.weights for data in (plain, scaled))
    np.testing.assert_allclose(first, second, atol=1e-6)


def test_pitt_is_least_squares_on_its_five_features(town):
    study = ltr.open_study(town)
    weights = ltr.train(study, "pitt").ranker.weights
    assert [*weights] == ["similarity", "category_l1", "category_l2", "rating", "distance_km"]
    frame = study.table.to_frame()
    x = frame[[*weights]].fillna(frame.groupby("query_id")[[*weights]].transform("mean"))
    oracle = LinearRegression().fit(x.astype(float), study.judged.relevance)
    np.testing.assert_allclose([*weights.values()], oracle.coef_, rtol=1e-4)


def test_the_published_formulas(ranking):
    values = {"similarity": 0.1, "category_l1": 1, "category_l2": -1, "rating": 4, "distance_km": 9}
    data = ranking(1, 2, **values, proximity=-1, popularity=-2, interestingness=0.5)
    expected = {"pitt-published": -0.866 + 0.351 - 0.013 - 0.344, "popularity": -3, "full": -2.5}
    for system, score in expected.items():
        assert ltr.rank(ltr.train(data, system), data)["score"][0] == pytest.approx(score)


def test_nearby_keeps_to_500_metres_in_a_seeded_order(ranking):
    data = ranking(1, 20, distance_km=lambda f: f["doc_id"].astype(int) / 20)
    first, second = (ltr.rank(ltr.train(data, "nearby", seed=s), data)["doc_id"] for s in (0, 1))
    assert sorted(map(int, first)) == sorted(map(int, second)) == [*range(11)]
    assert first.tolist() != second.tolist()


def test_ties_follow_neither_ids_nor_input_order(ranking):
    data = ranking(2, 30, distance_km=1.0)
    run = ltr.rank(ltr.train(data, "distance"), data)
    first, second = run["doc_id"].to_numpy().reshape(2, -1).tolist()
    assert sorted(first) not in (first, first[::-1], second)
    assert first != second
    assert run.groupby("query_id")["score"].nunique().tolist() == [30, 30]


@pytest.mark.parametrize("system", LEARNERS)
def test_order_of_rows_and_columns_changes_nothing(ranking, system, quick):
    data = ranking()
    mixed = data.features.sample(frac=1, random_state=0)
    shuffled = ltr.make_dataset("generated", features=mixed, qrels=data.qrels[::-1])
    model = ltr.train(data, system, **quick)
    expected = ltr.rank(model, data)
    pd.testing.assert_frame_equal(
        ltr.rank(ltr.train(shuffled, system, **quick), shuffled), expected
    )
    swapped = ltr.make_dataset("generated", features=mixed[["noise", "doc_id", "good", "query_id"]])
    pd.testing.assert_frame_equal(ltr.rank(model, swapped), expected)


@pytest.mark.parametrize("grades", [(-2, -1, 0, 1, 2), (0, 0.5, 31)])
def test_lambdamart_takes_any_grades(ranking, grades):
    data = ranking(grades=grades)
    assert quality(ltr.train(data, "lambdamart"), data) > 0.9


@pytest.mark.parametrize("system", LEARNERS)
def test_thirty_rows_are_enough(ranking, system):
    data = ranking(3, 10)
    assert quality(ltr.train(data, system), data) > 0.9


def test_a_request_may_have_more_rows_than_lightgbm_takes(ranking, quick):
    data = ranking(1, 12_000, grades=(0, 0, 0, 1))
    assert quality(ltr.train(data, "lambdamart", **quick), data, "P@100") > 0.9


@pytest.mark.parametrize("system", LEARNERS)
def test_a_constant_model_is_an_error(ranking, system):
    with pytest.raises(ltr.InputError, match="no feature tells"):
        ltr.train(ranking(good=1.0, noise=np.nan), system)
    with pytest.raises(ltr.InputError, match="same grade"):
        ltr.train(ranking(grades=(1, 1)), system)


def test_a_monotone_constraint_holds(ranking):
    data = ranking(noise=lambda f: -f["good"] + f["noise"])
    model = ltr.train(data, "lambdamart", rankers={"lambdamart": {"monotone": {"good": -1}}})
    table = ltr.open_study(data).table
    higher = replace(table, values=table.values + np.float32([1, 0]))
    assert (model.ranker.score(higher) <= model.ranker.score(table)).all()
    with pytest.raises(ltr.InputError, match="did you mean 'good'"):
        ltr.train(data, "lambdamart", rankers={"lambdamart": {"monotone": {"god": 1}}})


def test_a_search_picks_what_generalises(ranking):
    data = ranking(
        noise=lambda f: f["noise"] * 5 + f["good"], good=lambda f: f["noise"] - f["good"]
    )
    search = {"search": {"linear": {"strength": [1e6, 0, 1e5]}}}
    chosen = ltr.train(data, "linear", rankers=search).ranker.weights
    expected = ltr.train(data, "linear", rankers={"linear": {"strength": 0}}).ranker.weights
    assert chosen.tolist() == expected.tolist()


OF_FEATURES = {name for name, system in SYSTEMS.items() if not system.recommender}


# These two need embeddings and a log.
@pytest.mark.parametrize("system", sorted(OF_FEATURES - {"request", "most-clicked"}))
def test_every_system_saves_loads_and_explains_itself(town_study, system, tmp_path):
    model = ltr.train(town_study, system)
    model.save(tmp_path / "model.json")
    ranker, table = ltr.load_model(tmp_path / "model.json").ranker, town_study.table
    scores = ranker.score(table)
    np.testing.assert_array_equal(scores, model.ranker.score(table))
    if ranker.kind != "random":
        assert np.ptp(scores - ranker.contributions(table).sum(axis=1)) < 1e-6
