"""Runs that were made elsewhere, where the questions are drawn by the seed."""

import numpy as np
import pandas as pd
import pytest

import ltr


@pytest.fixture(scope="module")
def visits():
    people, venues = np.nonzero(np.random.default_rng(0).random((30, 60)) < 0.35)
    table = pd.DataFrame({"user_id": people, "venue_id": venues})
    return ltr.make_dataset("generated", visits=table)


@pytest.fixture(scope="module")
def oracle(visits):
    """The answers of seed 0, for the training and the test requests."""
    qrels = ltr.open_study(visits).dataset.qrels
    return qrels[["query_id", "doc_id"]].assign(score=1.0)


@pytest.mark.parametrize("use", ["runs", "baseline", "features", "candidates"])
def test_every_seed_keeps_the_questions_that_a_run_answered(visits, oracle, use, tmp_path):
    file = tmp_path / "oracle.run"
    file.write_text("".join(f"{q} Q0 {d} 1 1 x\n" for q, d, _ in oracle.to_numpy()))
    system, settings = {
        "runs": ("oracle", {"runs": [file]}),
        "baseline": ("oracle", {"baseline": file}),
        "features": ("linear", {"features": {"runs": [file], "groups": "clientele"}}),
        "candidates": ("random", {"candidates": {"runs": [file]}}),
    }[use]
    settings = {"features": {"groups": "clientele"}} | settings
    systems = "linear" if use == "features" else "random"
    summary = ltr.run_experiments(visits, systems, seeds=[1, 2], measures="RR", **settings)
    assert summary.by_seed.set_index("system").loc[system, "value"].tolist() == [1, 1]
    assert "every seed has those of --seed 0" in str(summary).replace("\n", " ")


def test_without_a_run_each_seed_draws_its_own_questions(visits):
    drawn = [ltr.open_study(visits, seed=seed).dataset.qrels for seed in (0, 1)]
    assert not drawn[0].equals(drawn[1])
    assert ltr.open_study(visits, seed=0, split={"seed": 1}).dataset.qrels.equals(drawn[1])


@pytest.mark.parametrize("study", [ltr.run_experiment, ltr.ablate, ltr.learning_curve])
@pytest.mark.parametrize("lacking", ["training", "tested"])
def test_a_feature_run_without_one_part_is_refused(visits, oracle, study, lacking):
    run = oracle[oracle["query_id"].str.startswith("tune") == (lacking == "tested")]
    with pytest.raises(ltr.InputError, match=f"run half lacks 30 of the 30 {lacking} requests"):
        study(visits, ["linear"], features={"runs": {"half": run}})


def test_training_needs_the_run_only_on_the_training_requests(visits, oracle):
    is_training = oracle["query_id"].str.startswith("tune")
    model = ltr.train(visits, "linear", features={"runs": {"half": oracle[is_training]}})
    assert "half_run_rank" in model.ranker.used()
    with pytest.raises(ltr.InputError, match="lacks 30 of the 30 training requests"):
        ltr.train(visits, "linear", features={"runs": {"half": oracle[~is_training]}})


def test_the_requests_that_a_run_lacks_are_counted(visits, oracle):
    features = {"runs": {"most": oracle[oracle["query_id"] != "tune-7"]}, "groups": "clientele"}
    notes = ltr.run_experiment(visits, "linear", features=features).notes()
    assert "The feature run most lacks 1 of the 30 training requests, such as 'tune-7'." in notes
