"""Why a request went as it did."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ltr
from ltr.experiments.diagnosis import Diagnosis


@pytest.fixture(scope="module")
def experiment(town_study):
    return ltr.run_experiment(town_study, ["random", "lambdamart", "ensemble"])


@pytest.fixture(scope="module")
def tiny():
    """One formula, `distance`, on five venues in a row, of which the farthest is no candidate."""
    venues = pd.DataFrame({"venue_id": [*"abcdefghi"], "lat": 60 + np.arange(9) / 100, "lon": 25.0})
    venues["name"] = ["Café", "Café Two", *(f"Bar {letter}" for letter in "cdefghi")]
    requests = pd.DataFrame({"query_id": [*"12"], "user_id": [*"pq"], "lat": 60.0, "lon": 25.0})
    dataset = ltr.make_dataset(
        "tiny",
        venues=venues,
        requests=requests,
        ratings=pd.DataFrame({"user_id": "p", "venue_id": [*"hi"], "rating": [0, 4]}),
        candidates=pd.merge(
            requests[["query_id"]], pd.DataFrame({"doc_id": [*"abcdefg"]}), "cross"
        ),
        qrels=pd.DataFrame(
            {"query_id": [*"11112"], "doc_id": [*"abgia"], "relevance": [0, 1, 1, 2, 1]}
        ),
    )
    return ltr.run_experiment(dataset, ["distance"], features={"groups": ["distance"]})


def test_a_case_by_hand(tiny):
    diagnosis = Diagnosis(tiny, "distance")
    case = diagnosis.cases[0]
    assert (case.query_id, case.value, case.relevant) == ("1", 0.2, 3)
    assert [(p.venue, p.rank, p.missed) for p in case.ranking] == [
        *((at, at + 1, False) for at in range(5)),
        (6, 7, True),
        (8, 0, True),
    ]
    assert [(each.kind, each.venues) for each in case.examples] == [
        ("Liked", [(8, 4)]),
        ("Disliked", [(7, 0)]),
    ]
    step = 1.112  # km in 0.01 degrees; the mean candidate is 3 steps away
    assert case.ranking[0].reasons == [(0, 0, pytest.approx(3 * step, abs=0.01))]
    assert case.ranking[-1].reasons == []
    # The wrong venues are 0, 2, 3 and 4 steps away, and the relevant ones 1 and 6.
    assert case.gaps == [(0, pytest.approx((7 / 2 - 9 / 4) * step, abs=0.01))]


def test_a_venue_is_explained_by_its_name(tiny):
    assert ltr.explain(tiny, "1", "café").doc_id == "a"
    sheet = ltr.explain(tiny, "1", "two")
    assert sheet.title == "Request 1: Café Two (b)"
    assert sheet.rows[0]["meaning"] == "the distance from the person, in km"
    assert "Disliked: Bar h." in sheet.notes
    with pytest.raises(ltr.InputError, match=r"fits 5 candidates; give an id: Bar c \(c\)"):
        ltr.explain(tiny, "1", "bar")


def test_the_reports_reasons_are_those_of_explain(experiment):
    diagnosis = Diagnosis(experiment, experiment.best)
    case, names = diagnosis.cases[4], experiment.tested.table.names
    sheet = ltr.explain(experiment, case.query_id)
    assert sheet.systems[0] == experiment.best
    expected = {row["feature"]: row[experiment.best] for row in sheet.rows[:4]}
    found = {names[at]: part for at, _, part in case.ranking[0].reasons}
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("system", ["lambdamart", "ensemble"])
def test_tree_paths_add_up_to_the_score_and_resemble_shap(experiment, system):
    ranker, table = experiment.outcomes[system].rankers[0], experiment.validation.held_out(0)
    quick, exact = ranker.quick_contributions(table), ranker.contributions(table)
    assert np.ptp(quick.sum(axis=1) - ranker.score(table)) < 1e-5
    assert (
        np.corrcoef(*((parts - parts.mean(axis=0)).ravel() for parts in (quick, exact)))[0, 1] > 0.9
    )


def test_past_the_limit_every_request_still_has_reasons(experiment, monkeypatch):
    exact = Diagnosis(experiment, "ensemble").cases
    monkeypatch.setattr("ltr.experiments.diagnosis.SHAP_ROWS", 10)
    quick = Diagnosis(experiment, "ensemble").cases
    pairs = [(a.ranking[0], b.ranking[0]) for a, b in zip(exact, quick, strict=True)]
    assert all(a.venue == b.venue for a, b in pairs)
    assert np.mean([a.reasons[0][0] in [r[0] for r in b.reasons] for a, b in pairs]) > 0.9


def test_only_earlier_check_ins_are_shown(town):
    visits = replace(town, requests=town.requests.iloc[:0], ratings=None, likes=None, qrels=None)
    found = ltr.run_experiment(visits, "distance", max_requests=40, features={"groups": "distance"})
    data = found.study.dataset
    for case in Diagnosis(found, "distance").cases:
        request = data.requests.set_index("query_id").loc[case.query_id]
        own = town.checkins[town.checkins["user_id"] == request["user_id"]]
        past = own[own["time"] <= request["time"]].drop_duplicates(["time", "venue_id"])
        last = next((each for each in case.examples if each.kind == "Last check-ins"), None)
        assert (last.total if last else 0) == len(past)
        if last:
            assert data.venues["venue_id"][last.venues[0][0]] == past["venue_id"].iloc[-1]
