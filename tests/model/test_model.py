"""Saved models that are damaged, or meet data that lacks their inputs."""

import json
from functools import reduce
from operator import getitem

import numpy as np
import pytest

import ltr

LINEAR, TREES = ("ranker", "members", 0), ("ranker", "members", 1)


@pytest.mark.parametrize(
    ("place", "edit"),
    [
        ((*TREES, "trees"), lambda text: text[: len(text) // 2]),
        ((*TREES, "trees"), lambda text: text.replace("left_child=", "left_child=9")),
        ((*TREES, "features"), lambda names: names[:1]),
        ((*LINEAR, "features"), lambda names: [1, 2]),
        ((*LINEAR, "scales"), lambda scales: [0, 0]),
        ((*LINEAR, "weights"), lambda weights: [np.nan, None]),
        (("ranker", "weights"), lambda weights: [np.inf, 1]),
        (("ranker", "kind"), lambda kind: "forest"),
        (("ranker",), lambda ranker: {"kind": "formula", "weights": {"good": "much"}}),
        (("seed",), lambda seed: None),
        (("system",), lambda system: [system]),
    ],
)
def test_an_edited_model_is_refused(ranking, quick, tmp_path, place, edit):
    path = tmp_path / "model.json"
    ltr.train(ranking(), **quick).save(path)
    content = json.loads(path.read_text())
    holder = reduce(getitem, place[:-1], content)
    holder[place[-1]] = edit(holder[place[-1]])
    path.write_text(json.dumps(content))
    with pytest.raises(ltr.InputError, match=r"is damaged \(.*\); train the model again"):
        ltr.load_model(path)


@pytest.mark.parametrize("system", ["linear", "lambdamart", "ensemble"])
def test_a_feature_that_is_never_known_is_named_if_it_matters(ranking, quick, caplog, system):
    model = ltr.train(ranking(blank=np.nan), system, **quick)
    ltr.rank(model, ranking(blank=np.nan))
    assert "relies on" not in caplog.text
    ltr.rank(model, ranking(blank=np.nan, good=np.nan))
    assert "relies on good, which" in caplog.text


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"num_leafs": 3}, "did you mean 'num_leaves'"),
        ({"n_estimators": 3}, "aliases are not taken"),
        ({"early_stopping_round": 3}, "LightGBM cannot train"),
    ],
)
def test_lightgbm_parameters_are_checked(ranking, parameters, message):
    with pytest.raises(ltr.InputError, match=message):
        ltr.train(ranking(), "lambdamart", rankers={"lambdamart": {"lightgbm": parameters}})


def test_a_search_passes_over_a_choice_that_learns_nothing(ranking, quick):
    search = {"lambdamart": {"lightgbm": [{"min_data_in_leaf": 9999}, {"max_depth": 1}]}}
    model = ltr.train(ranking(), "lambdamart", rankers=quick["rankers"] | {"search": search})
    assert "[max_depth: 1]" in model.ranker.trees
