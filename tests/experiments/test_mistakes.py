"""Odd data and wrong arguments give a sensible result, or a message that names the cause."""

from dataclasses import replace

import pytest

import ltr


def test_one_name_stands_for_a_list(ranking):
    experiment = ltr.run_experiment(ranking(), "linear", measures="P@3")
    assert {s: [*m] for s, m in experiment.evaluation.means().items()} == {"linear": ["P@3"]}
    assert len(ltr.ablate(ranking(), "linear", modes="alone", repeats=1).frame) == 2
    assert len(ltr.ablate(ranking(), ["linear"] * 2, modes=["alone"] * 2, repeats=1).frame) == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: ltr.run_experiment(data.features), "ltr.make_dataset takes frames"),
        (lambda data: ltr.run_experiment("demo", qrels=data.qrels), "qrels must be a file"),
        (lambda data: ltr.rank(data, ltr.train(data, "random")), "a model or its file"),
        (lambda data: ltr.rank("demo", "model.json"), "demo: is not a model's file"),
        (lambda data: ltr.train(data, ["linear"]), "one system's name"),
        (lambda data: ltr.explain(data, "nobody"), "not a tested request"),
        (lambda data: ltr.explain(ltr.run_experiment(data, "random"), 1), "add linear"),
        (lambda data: ltr.compare_weights(data, shuffles=0), "1 or more"),
        (lambda data: ltr.ablate(data, repeats=1.5), "1 or more"),
        (lambda data: ltr.train(data, rankers={"plugins": {"my own": "a:b"}}), "one word"),
    ],
)
def test_wrong_arguments(ranking, call, message):
    with pytest.raises(ltr.InputError, match=message):
        call(ranking())


def test_settings_apply_to_the_weights_of_a_finished_experiment(ranking, quick):
    experiment = ltr.run_experiment(ranking(), ["linear", "lambdamart"], **quick)
    assert ltr.compare_weights(experiment, measures="RR").measure == "RR"


def test_no_grade_above_zero(ranking):
    with pytest.raises(ltr.InputError, match="no candidate of generated is judged relevant"):
        ltr.run_experiment(ranking(grades=(-2, -1, 0)))


def test_a_system_that_suggests_nothing_is_named(ranking, quick):
    far = ranking(distance_km=lambda f: 9 + f["noise"])
    assert "nearby (no candidate is near enough)" in str(ltr.run_experiment(far, **quick))
    with pytest.raises(ltr.InputError, match="finds no candidate"):
        ltr.rank(ltr.train(far, "nearby"), far)


def test_two_people_are_too_few_for_inner_folds(ranking):
    with pytest.raises(ltr.InputError, match="splits each training fold again"):
        ltr.ablate(ranking(2), "linear", modes="forward")


def test_a_fold_column_of_ones_own(town):
    person = town.requests["user_id"].factorize()[0]

    def study(fold, **settings):
        data = replace(town, requests=town.requests.assign(fold=fold))
        return ltr.open_study(data, features={"groups": "distance"}, **settings)

    own = study(1 + person % 3)
    assert own.describe_folds() == "the 3 given folds"
    assert all((fold.train != fold.test).all() and fold.test.any() for fold in own.folds())
    assert study(1 + person % 3, folds=2).describe_folds() == "2 folds by person"
    with pytest.raises(ltr.InputError, match="has requests in two folds"):
        study(town.requests.groupby("user_id").cumcount()).folds()


def test_experiment_files(tmp_path):
    path = tmp_path / "mine.toml"
    with pytest.raises(ltr.InputError, match="did you mean 'demo'"):
        ltr.init_experiment(path, "dmeo")
    with pytest.raises(ltr.InputError, match="toml file, or a folder"):
        ltr.init_experiment(tmp_path / "mine.yaml")
    path.write_text('dataset = "data\\new"')
    with pytest.raises(ltr.InputError, match="line 1: dataset: a backslash"):
        ltr.open_study(path)
    path.write_text('dataset = "demo"\r\nname = "cafe\u0301"', encoding="utf-16")
    assert ltr.open_study(path).name == "caf\xe9"
