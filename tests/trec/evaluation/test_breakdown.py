import numpy as np
import pandas as pd
import pytest

from ltr.core.errors import InputError
from ltr.trec.evaluation.breakdown import against_median, breakdown
from ltr.trec.evaluation.results import Evaluation

VALUES = {"x": [0.8, 0.2, 0.4, 0.0], "y": [0.4, 0.6, 0.4, 0.2], "z": [0.2, 0.4, 0.6, 1.0]}
RESULT = Evaluation(
    list("1234"),
    {system: {"P@5": np.array(values)} for system, values in VALUES.items()},
    dict.fromkeys(VALUES, np.ones(4)),
    5,
)
REQUESTS = pd.DataFrame(
    {"query_id": [4, 3, 2, 1], "user_id": list("vvuu"), "city": [None, "Lima", "Fargo", "Lima"]}
)
CITIES = pd.DataFrame({"city": ["LIMA", "Fargo"], "population": ["38,339", "1,100,000"]})


def cells(sheet, *columns):
    return [tuple(row[c] for c in columns) for row in sheet.rows if row["system"] == "x"]


def test_standing_by_request_person_and_context():
    sheet = against_median(RESULT, requests=REQUESTS)
    assert cells(sheet, "per", "count", "above", "at", "below", "best") == [
        ("request", 4, 1, 1, 2, 1),
        ("person", 2, 1, 0, 1, 0),
        ("context", 2, 1, 0, 1, 0),
    ]


def test_standing_by_city_size():
    sheet = against_median(RESULT, None, "population:50000,1000000", REQUESTS, CITIES)
    assert cells(sheet, "population", "count", "Δ") == [
        ("up to 50,000", 2, 0.2),
        ("over 1,000,000", 1, -0.2),
        ("unknown", 1, -0.2),
    ]


def test_means_by_group():
    sheet = breakdown(RESULT, "User ID", REQUESTS)
    assert cells(sheet, "User ID", "requests", "P@5") == [("u", 2, 0.5), ("v", 2, 0.2)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["citty", REQUESTS], "did you mean 'city'"),
        (["season"], "--requests"),
        (["city:5", REQUESTS], "'Lima' is not a number"),
        (["population:9,5", REQUESTS, CITIES], "ascending"),
        (["population", REQUESTS, CITIES.assign(city=["A", "B"])], "no context matches"),
    ],
)
def test_refusals(arguments, cause):
    with pytest.raises(InputError, match=cause):
        breakdown(RESULT, *arguments)
