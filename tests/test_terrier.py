from dataclasses import replace

import pyterrier as pt
import pytest
from ir_measures import RR, P
from sklearn.tree import DecisionTreeRegressor

import ltr
from ltr import terrier


@pytest.fixture(scope="module")
def features(town_study):
    return terrier.Candidates(town_study) >> terrier.Features(town_study, packed=True)


def test_pt_experiment_gives_our_figures(town_study, features):
    systems = {
        "full": features >> terrier.Ranker(town_study, "full"),
        "ensemble": features >> terrier.OutOfFold(town_study, "ensemble"),
    }
    topics, qrels = terrier.topics(town_study), terrier.qrels(town_study)
    found = pt.Experiment([*systems.values()], topics, qrels, [P @ 5, RR], names=[*systems])
    expected = ltr.run_experiment(town_study, [*systems]).evaluation
    for system, row in found.set_index("name").iterrows():
        assert row.to_dict() == pytest.approx({m: expected.mean(system, m) for m in ("P@5", "RR")})
    assert not pt.java.started()


def test_fitting_a_fold_gives_that_folds_scores(town_study, features):
    topics, fold = terrier.topics(town_study), town_study.folds()[0]
    pipeline = features >> terrier.Ranker(town_study, "lambdamart")
    with pytest.raises(ltr.InputError, match="call fit first"):
        pipeline(topics)
    pipeline.fit(topics[fold.train], terrier.qrels(town_study))
    found = pipeline(topics[fold.test])
    expected = (features >> terrier.OutOfFold(town_study, "lambdamart"))(topics[fold.test])
    assert found[["qid", "docno", "score"]].equals(expected[["qid", "docno", "score"]])
    assert found["rank"].min() == 0


def test_pyterriers_own_learners_take_our_features(town_study, features):
    topics = terrier.topics(town_study)
    pipeline = features >> pt.ltr.apply_learned_model(DecisionTreeRegressor(max_depth=2))
    pipeline.fit(topics, terrier.qrels(town_study))
    assert len((pipeline % 3)(topics)) == 3 * len(topics)


def test_a_model_makes_its_features_as_in_its_training(town_study):
    study, model = town_study, ltr.train(town_study, "linear", features={"venue_numbers": False})
    pipeline = terrier.Candidates(study) >> terrier.Features(study) >> terrier.Ranker(study, model)
    expected = ltr.rank(model, town_study)["score"]
    assert pipeline(terrier.topics(study))["score"].tolist() == expected.tolist()


def test_requests_that_no_fold_tests_do_not_count_as_zero(town):
    study = ltr.open_study(replace(town, qrels=None, ratings=None), features={"groups": "distance"})
    ranker = terrier.OutOfFold(study, "linear")
    pipeline = terrier.Candidates(study) >> terrier.Features(study) >> ranker
    with pytest.raises(ltr.InputError, match="tested=True"):
        pipeline(terrier.topics(study))
    found = pt.Experiment([pipeline], terrier.topics(study, True), terrier.qrels(study, True), [RR])
    expected = ltr.run_experiment(study, "linear").evaluation.mean("linear", "RR")
    assert found["RR"][0] == pytest.approx(expected)


def test_a_saved_model_may_have_a_run_as_a_feature(town, tmp_path):
    run = town.qrels.rename(columns={"relevance": "score"}).assign(score=range(len(town.qrels)))
    study = ltr.open_study(town, features={"groups": "distance", "runs": {"theirs": run}})
    ltr.train(study, "linear").save(tmp_path / "model.json")
    ranker = terrier.Ranker(study, ltr.load_model(tmp_path / "model.json"))
    found = (terrier.Candidates(study) >> terrier.Features(study) >> ranker)(terrier.topics(study))
    assert found["score"].tolist() == ltr.rank(tmp_path / "model.json", study)["score"].tolist()
