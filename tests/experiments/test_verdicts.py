"""A request's outcome in words, on datasets that are small enough to follow by hand."""

import numpy as np
import pandas as pd
import pytest

import ltr
from ltr.experiments.diagnosis import Diagnosis
from ltr.experiments.verdicts import verdicts_for

IN_A_ROW = {"lat": 60 + np.arange(9) / 100, "lon": 25.0}
BY_DISTANCE = {"systems": ["distance"], "features": {"groups": ["distance"]}}


def told(experiment, system=None):
    """For each request, its tone, all that is said of it, its marks and its case."""
    diagnosis = Diagnosis(experiment, system or experiment.best)
    words = verdicts_for(diagnosis, diagnosis.name)
    return {
        case.query_id: (
            words.headline(case)[0],
            " ".join([words.headline(case)[1], *words.story(case)]),
            [words.mark(case, placed)[1] for placed in case.ranking],
            case,
        )
        for case in diagnosis.cases
    }


@pytest.fixture(scope="module")
def check_ins():
    """Four people go to their own venue at noon for a week, and then somewhere at 15:00.

    The clocks in New York go forward on the 10th. `e` fills the training part and the test part.
    """
    week = pd.date_range("2013-03-04 12:00", periods=7)
    rows = [(who, usual, day) for who, usual in zip("abcd", "1234", strict=True) for day in week]
    rows += [("b", "5", pd.Timestamp("2013-03-01 09:00")), ("e", "6", pd.Timestamp("2013-03-01"))]
    last = pd.Timestamp("2013-03-12 15:00")
    rows += [(who, answer, last) for who, answer in zip("abcd", "1569", strict=True)]
    rows += [("f", "6", last + pd.Timedelta(hours=n)) for n in range(1, 5)]
    checkins = pd.DataFrame(rows, columns=["user_id", "venue_id", "time"])
    dataset = ltr.make_dataset("week", checkins=checkins, timezone="America/New_York")
    return ltr.run_experiment(
        dataset,
        ["most-frequent", "linear"],
        protocol="last-checkin",
        candidates={"generators": ["own"]},
        features={"groups": ["history"], "history": 3},
    )


def test_a_guess_is_right_or_wrong_for_a_reason(check_ins):
    cases = told(check_ins, "most-frequent")
    assert cases["a"][:2] == (
        "right",
        "The first guess was right. They went to venue 1, visited 7 times, last 2 days before.",
    )
    assert "wrong" not in cases["a"][2]
    assert cases["b"][0] == "wrong"
    assert "They went to venue 5, visited once, 11 days before. It was" in cases["b"][1]
    assert cases["b"][2][0] == "wrong"
    assert cases["b"][2].count("went here") == 1


def test_a_first_visit_is_no_candidate(check_ins):
    cases = told(check_ins, "linear")
    assert cases["c"][1] == (
        "The first guess was wrong. They went to venue 6, where they had never been, so it was no "
        "candidate. The guess was venue 3, visited 7 times, last 2 days before."
    )
    assert "venue 9, where they had never been. Nor had anyone in the training" in cases["d"][1]


def test_check_ins_have_their_local_times(check_ins):
    case = told(check_ins)["a"][3]
    assert case.context == "Tuesday 2013-03-12 15:00, 2 days after a check-in at venue 1"
    assert case.examples[0].times[:2] == ["Sunday 2013-03-10 12:00", "Saturday 2013-03-09 12:00"]


def test_judged_suggestions():
    venues = pd.DataFrame({"venue_id": [*"abcdefghi"], "name": [*"ABCDEFGHI"], **IN_A_ROW})
    venues["categories"] = ["Zoo", *["Bakery"] * 5, "Museum", "Zoo", "Museum"]
    requests = pd.DataFrame({"query_id": [*"123"], "user_id": [*"pqr"], "lat": 60.0, "lon": 25.0})
    grades = [("1", "a", 0), ("1", "b", 1), ("1", "g", 2), ("2", "h", 1), ("3", "a", 0)]
    dataset = ltr.make_dataset(
        "tiny",
        venues=venues,
        requests=requests,
        ratings=pd.DataFrame({"user_id": "p", "venue_id": [*"hi"], "rating": [0, 4]}),
        candidates=requests[["query_id"]].merge(pd.DataFrame({"doc_id": [*"abcdefg"]}), "cross"),
        qrels=pd.DataFrame(grades, columns=["query_id", "doc_id", "relevance"]),
    )
    cases = told(ltr.run_experiment(dataset, **BY_DISTANCE))
    assert cases["1"][1] == (
        "1 of the first 5 is relevant. 2 of the 7 candidates are relevant. At rank 1, A was judged "
        "not relevant (grade 0). The person had liked no venue of its kind, and disliked 1. The "
        "best that was missed is G, with grade 2; it was ranked 7 of 7. The person had liked 1 "
        "venue of its kind, and disliked none."
    )
    assert cases["1"][2] == ["0", "1", "unjudged", "unjudged", "unjudged", "2"]
    assert cases["2"][0] == "wrong"
    assert "A is unjudged, which counts as not relevant" in cases["2"][1]
    assert "H, with grade 1; it was no candidate" in cases["2"][1]
    assert cases["3"][:2] == ("neutral", "No venue is judged relevant, so every system scores 0.")


def test_new_venues(town):
    experiment = ltr.run_experiment(town, ["most-visited"], protocol="new-venues")
    data, run = experiment.study.dataset, experiment.runs["most-visited"]
    for query, (_, text, marks, _) in told(experiment).items():
        answers = {*data.qrels.loc[data.qrels["query_id"] == query, "doc_id"]}
        top = run.loc[run["query_id"] == query, "doc_id"][:10].tolist()
        visitors = data.visits.loc[data.visits["venue_id"] == top[0], "user_id"].nunique()
        assert text.startswith(f"They went to {len(answers & {*top}) or 'none'} of the first 10.")
        assert f"went to {len(answers)} new one" in text
        assert f"({visitors} other visitor" in text
        assert marks[:10] == ["went here" if venue in answers else "did not go" for venue in top]


def test_a_log_tells_how_far_the_choice_moves():
    """Good venues are clicked, so `linear` orders by `good`: c, b, a. They are shown as a, b, c."""
    log = pd.DataFrame({"query_id": np.arange(60) // 3, "venue_id": [*"abc"] * 20})
    log = log.assign(position=[1, 2, 3] * 20, good=[0, 1, 2] * 20, click=[0, 0, 1] * 20, booking=0)
    log.loc[48:, "click"] = [0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 0, 1]
    log.loc[59, "booking"] = 1
    dataset = ltr.make_dataset("log", impressions=log, declare={"impressions": {"keep": ["good"]}})
    cases = told(ltr.run_experiment(dataset, ["linear"], features={"groups": ["good"]}))
    assert [cases[query][0] for query in ("16", "17", "18", "19")] == [
        *("neutral", "wrong", "neutral", "right")
    ]
    assert cases["17"][1] == (
        "What they clicked moves down from 1 to 3. Of the 3 venues shown, they clicked venue a, at "
        "position 1. The system puts venue c first, which got no click at position 3."
    )
    assert cases["19"][1].startswith("What they booked moves up from 3 to 1.")
    assert cases["19"][2] == ["booked", "no click", "clicked"]
