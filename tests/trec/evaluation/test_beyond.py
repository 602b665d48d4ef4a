from dataclasses import replace
from math import log2, radians

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import ltr
from ltr.trec.evaluation.significance import paper_sheet

VENUES = pd.DataFrame(
    {
        "venue_id": list("abcde"),
        "name": list("ABCDE"),
        "categories": ["Food > Pizza", "food > Sushi", "Park", None, "Park"],
        "lat": [1, 2, 6, None, 0],
        "lon": [10, 10, 10, None, 10],
    }
)
REQUESTS = pd.DataFrame({"query_id": ["1", "2"], "user_id": ["u", "v"], "lat": [0, 2], "lon": 10})
CHECKINS = pd.DataFrame(
    {
        "user_id": list("uuvwu"),
        "venue_id": list("aaaab"),
        "time": pd.date_range("2024-05-01", periods=5),
    }
)
QRELS = {"1": {"a": 1}, "2": {"b": 1}}
RUNS = {
    "wide": {"1": {"a": 4, "b": 3, "c": 2, "e": 1}, "2": {"d": 2, "b": 1}},
    "near": {"1": {"e": 1}, "2": {"b": 1}},
}
KM_A_DEGREE = radians(1) * 6371.0088


@pytest.fixture(scope="module")
def town():
    return ltr.make_dataset("town", venues=VENUES, requests=REQUESTS, checkins=CHECKINS)


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        ("ILD@3", [(2 / 3 + 1 + 1) / 3, np.nan]),
        ("Novelty@3", [(0 + 1 + 2) / 3, (2 + 1) / 2]),
        ("Popularity@3", [(3 + 1 + 0) / 3, (0 + 1) / 2]),
        ("ARP@1", [3, 0]),
        ("Distance@3", [3 * KM_A_DEGREE, 0]),
        ("Coverage@3", [4 / 5] * 2),
        ("Coverage@1", [2 / 5] * 2),
    ],
)
def test_values_by_hand(town, measure, expected):
    result = ltr.evaluate(QRELS, RUNS, measure, requests=town)
    assert result.values("wide", measure).tolist() == pytest.approx(expected, nan_ok=True)


def test_diversity_agrees_with_scipy(town):
    has = np.random.default_rng(0).random((5, 9)) < 0.5
    cells = ["|".join(map(str, np.flatnonzero(row))) for row in has]
    dataset = replace(town, venues=town.venues.assign(categories=cells))
    run = {"1": dict.fromkeys("abcde", 1)}
    found = ltr.evaluate(QRELS, {"s": run}, "ILD@9", requests=dataset).mean("s", "ILD@9")
    assert found == pytest.approx(pdist(has, "jaccard").mean())


def test_review_counts_stand_in_for_visitors_and_an_unknown_one_is_left_out(town):
    venues = town.venues.assign(review_count=[63, None, 0, 1, 1])
    dataset = replace(town, venues=venues, checkins=None)
    result = ltr.evaluate(QRELS, RUNS, "Novelty@3", requests=dataset)
    assert result.values("wide", "Novelty@3").tolist() == [log2(64) / 2, log2(32)]


def test_coverage_is_found_anew_for_a_group_and_has_no_test(town):
    result = ltr.evaluate(QRELS, RUNS, "Coverage@3", requests=town, baseline="near", by="person")
    groups = result.tables["by-person"].rows
    assert [row["Coverage@3"] for row in groups if row["system"] == "wide"] == [3 / 5, 2 / 5]
    (test,) = result.tables["significance"].rows
    assert test["Δ"] == pytest.approx(2 / 5)
    assert np.isnan(test["p"])


def test_the_shortest_distance_is_best_and_silence_earns_nothing(town):
    runs = RUNS | {"silent": {"1": {"a": 1}}}
    result = ltr.evaluate(QRELS, runs, "Distance@3", requests=town)
    assert [row["Distance@3"].bold for row in paper_sheet(result).rows] == [False, True, False]
    labels = result.plot().axes[0].get_yticklabels()
    assert [label.get_text() for label in labels if label.get_fontweight() == "bold"] == ["near"]
    assert result.mean("silent", "Distance@3") == pytest.approx(KM_A_DEGREE)


def test_what_a_measure_lacks_is_named(town):
    with pytest.raises(ltr.InputError, match="Novelty@3 needs check-ins"):
        ltr.evaluate(QRELS, RUNS, "Novelty@3", requests=replace(town, checkins=None))
    with pytest.raises(ltr.InputError, match="needs a cut-off"):
        ltr.evaluate(QRELS, RUNS, "ILD", requests=town)
    with pytest.raises(ltr.InputError, match="not the dataset's venues"):
        ltr.evaluate(QRELS, {"s": {"1": {"Z": 1}}}, "Coverage@3", requests=town)
