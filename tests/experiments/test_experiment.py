from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ltr


def test_2015_beside_the_official_runs(data):
    experiment = ltr.run_experiment("trec-cs-2015", data_dir=data)
    means = experiment.everything.means()
    # From the track's overview.
    best = {"P@5": 0.5858, "nDCG@5": 0.6055, "RR": 0.7404}
    assert means["best official (run 11)"] == pytest.approx(best, abs=5e-5)
    assert means["median of 21 official"]["P@5"] == pytest.approx(0.5204, abs=5e-5)
    assert means["median of 21 official"]["RR"] == pytest.approx(0.6758, abs=5e-5)
    for system in ("profile-only", "linear", "lambdamart", "ensemble"):
        assert means[system]["P@5"] > 0.5858


@pytest.mark.parametrize("name", ["trec-cs-2013", "trec-cs-2014", "trec-cs-2016"])
def test_years_without_judgments_rank_held_out_examples(data, name):
    experiment = ltr.run_experiment(name, ["random", "linear"], data_dir=data)
    means = experiment.evaluation.means()
    assert means["random"]["P@5"] < means["linear"]["P@5"] < 0.9
    assert "held out" in str(experiment)


def test_mq2008_with_the_defaults(data):
    experiment = ltr.run_experiment("mq2008", ["ensemble"], data_dir=data)
    assert experiment.evaluation.mean("ensemble", "nDCG@10") >= 0.511


def test_what_is_skipped_or_left_out_is_named(town, quick):
    qrels = town.qrels[town.qrels["query_id"] != town.requests["query_id"][0]]
    data = replace(town, checkins=None, attendance=None, qrels=qrels)
    experiment = ltr.run_experiment(data, folds=2, **quick)
    text = str(experiment)
    assert "\n! Left out: 1 requests without judgments" in experiment.brief()
    assert "popularity (no attendance or check-ins)" in text
    assert "Systems skipped: popularity, full" in text
    assert "Left out: 1 requests without judgments" in text
    assert "generated data" in text


def test_a_named_system_that_cannot_run_is_an_error(town):
    with pytest.raises(ltr.InputError, match="full needs popularity"):
        ltr.run_experiment(replace(town, checkins=None, attendance=None), ["full"])
    with pytest.raises(ltr.InputError, match="did you mean 'lambdamart'"):
        ltr.run_experiment(town, ["lamdamart"])


def test_judgments_of_other_queries_are_an_error(town):
    qrels = town.qrels.assign(query_id="x" + town.qrels["query_id"])
    with pytest.raises(ltr.InputError, match="no query id in common"):
        ltr.run_experiment(replace(town, qrels=qrels))


def test_a_city_without_venues(town):
    one = town.requests.assign(lat=town.requests["lat"].mask(town.requests.index == 0, 0.0))
    scored = ltr.run_experiment(replace(town, requests=one), ["linear"]).evaluation
    assert scored.values("linear", "P@5")[0] == 0 < scored.mean("linear", "P@5")
    with pytest.raises(ltr.InputError, match="no request has a candidate"):
        ltr.run_experiment(replace(town, requests=town.requests.assign(lat=0.0)))


def test_breakdowns_are_means_over_each_value(town_study):
    experiment = ltr.run_experiment(town_study, ["distance"])
    sheet = next(s for s in experiment.breakdowns() if s.title == "By group")
    values = pd.Series(experiment.evaluation.values("distance", "P@5"))
    expected = values.groupby(town_study.dataset.requests["group"].fillna("unknown")).mean()
    found = [row["distance"] for row in sheet.rows if row["measure"] == "P@5"]
    assert found == pytest.approx(expected.tolist())


def test_discovery_is_about_unvisited_venues(town, quick):
    experiment = ltr.run_experiment(replace(town, qrels=None, ratings=None), ["distance"], **quick)
    data = experiment.study.dataset
    first = (
        data.checkins.groupby(["user_id", "venue_id"])["time"]
        .min()
        .rename_axis(["user_id", "doc_id"])
    )

    def unvisited(pairs):
        asked = pairs.merge(data.requests[["query_id", "user_id", "time"]])
        known = asked.join(first.rename("first"), on=["user_id", "doc_id"])
        return asked[~(known["first"] < known["time"])]

    run = unvisited(experiment.run("distance").astype({"query_id": str, "doc_id": str}))
    expected = ltr.evaluate(unvisited(experiment.tested.qrels), run, "nDCG@10")
    assert experiment.discovery.query_ids == expected.query_ids
    found = experiment.discovery.values("distance", "nDCG@10")
    np.testing.assert_array_equal(found, expected.values("run", "nDCG@10"))


def test_the_preset_is_the_papers(town):
    features = ltr.open_study(town, preset="paper").settings.features
    assert (features.forecast.model, features.forecast.days) == ("arima", 21)
    interests = features.interests
    assert (interests.retrieval, interests.documents, interests.classifier) == (
        "lm",
        40,
        "decision-tree",
    )
