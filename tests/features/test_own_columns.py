"""The user's own columns as features, in a dataset with judgments."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

import ltr
from ltr.core.errors import InputError
from ltr.features.columns import OwnColumn, list_medians

KINDS = ["thai", "pizza", "sushi", "grill", "vegan", "tapas"]


@pytest.fixture(scope="module")
def tables():
    """Only pizza and vegan are liked."""
    rng, count = np.random.default_rng(0), 48
    venues = pd.DataFrame({"venue_id": range(count), "name": "", "cuisine": KINDS * 8})
    venues = venues.assign(
        terrace=rng.choice(["yes", "no", "NULL"], count),
        popularity=rng.random(count).round(3).astype(str),
        opened=[f"20{10 + n % 9}-03-01" for n in range(count)],
        offers=rng.choice(["wifi|bar", "bar", ""], count),
        phone_id=rng.permutation(10**6)[:count],
        motto=[f"best {n}" for n in range(count)],
        n=rng.permutation(count),
    )
    requests = pd.DataFrame({"query_id": range(40), "user_id": range(40), "time": "2026-03-01"})
    requests = requests.assign(weather=rng.choice(["sun", "rain"], 40), fold=np.arange(40) % 2)
    venue = np.argsort(rng.random((40, count)))[:, :10].ravel()
    pairs = pd.DataFrame({"query_id": np.repeat(range(40), 10), "doc_id": venue})
    pairs["relevance"] = venues["cuisine"].isin(["pizza", "vegan"]).to_numpy(int)[venue]
    pairs = pairs.assign(discount=rng.random(400), verdict=pairs["relevance"])
    return {"venues": venues, "requests": requests, "candidates": pairs}


@pytest.fixture(scope="module")
def study(tables):
    return ltr.open_study(ltr.make_dataset("own", **tables), measures=["nDCG@10"])


def test_columns_become_features_but_ids_folds_and_row_numbers_do_not(study):
    expected = {"discount", "cuisine", "terrace", "venue_popularity", "opened.days", "weather"}
    assert {*study.extractor.own.meanings} == expected | {"offers=bar", "offers=wifi"}
    first = study.table.to_frame().query("doc_id == '9'").iloc[0]
    assert first["opened.days"] == -(16 * 365 + 4)
    assert study.table.categories["cuisine"][int(first["cuisine"])] == "grill"
    notes = " ".join(study.notes())
    assert all(name in notes for name in ("phone_id", "motto", "n (row numbers)", "verdict"))


@pytest.mark.parametrize("system", ["linear", "lambdamart", "network", Ridge()])
def test_every_learner_tells_categories_apart_after_saving(study, tables, system, tmp_path):
    ltr.train(study, system, rankers={"lambdamart": {"trees": 20}}).save(tmp_path / "model.json")
    # Other spellings and counts, a category that is new, and one that is missing.
    cuisines = ["THAI", " Vegan", "Pizza", "thai", "sushi", "grill", "tapas", "fish", None]
    venues = tables["venues"].iloc[[0] * 9]
    venues = venues.assign(venue_id=range(9), cuisine=cuisines)
    pairs = pd.DataFrame({"query_id": 0, "doc_id": range(9), "discount": 0.5})
    new = ltr.make_dataset("new", venues=venues, requests=tables["requests"][:1], candidates=pairs)
    own = {} if isinstance(system, str) else {"systems": system}
    run = ltr.rank(tmp_path / "model.json", new, **own)
    assert len(run) == 9
    assert {*run["doc_id"][:2]} == {"1", "2"}


def test_a_column_that_a_model_needs_is_named(study):
    model, data = ltr.train(study, "linear"), study.loaded
    with pytest.raises(InputError, match=r"lacks: cuisine \(of the venues\)"):
        ltr.rank(model, replace(data, venues=data.venues.drop(columns="cuisine")))
    with pytest.raises(InputError, match="discount 'half' is not a number"):
        ltr.rank(model, replace(data, candidates=data.candidates.assign(discount="half")))


def test_the_columns_that_ltr_itself_brings_are_no_own_ones(town_study):
    assert not town_study.model.own.columns


@pytest.mark.parametrize(
    ("kind", "cells", "expected"),
    [
        ("number", [1, "2.5", None, True, "no", "NULL", 1e300], [1, 2.5, None, 1, 0, None, None]),
        ("category", ["7", 7.0, "Thai ", "new", None], [0, 0, 1, None, None]),
        ("date", ["1970-01-02T00:00Z", None], [86_400 + 3600, None]),
    ],
)
def test_a_few_cells_are_read_as_a_table_of_them_is(kind, cells, expected):
    column = OwnColumn(column="c", table="venues", kind=kind, name="c", labels=("007", "thai"))
    for form in (cells, pd.Series(cells, dtype=object)):
        np.testing.assert_array_equal(column.read(form, "Europe/Paris"), np.array(expected, float))


@given(st.lists(st.lists(st.none() | st.integers(0, 9), min_size=1), min_size=1))
def test_the_median_of_each_list_is_that_of_pandas(lists):
    values, sizes = np.array(sum(lists, []), float), np.array([*map(len, lists)])  # noqa: RUF017
    expected = pd.Series(values).groupby(np.repeat(range(len(lists)), sizes)).transform("median")
    np.testing.assert_array_equal(list_medians(values, sizes), expected)
