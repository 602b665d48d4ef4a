import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeRegressor

import ltr
from ltr.components.state import from_json, to_json

KEYS = st.integers() | st.text() | st.tuples(st.text(), st.integers())
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats(allow_nan=False) | KEYS | st.sets(KEYS),
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


def again(value):
    return from_json(json.loads(json.dumps(to_json({"x": value}, "own"), allow_nan=False)))["x"]


@given(VALUES)
def test_plain_data_comes_back(value):
    assert again(value) == value


def test_arrays_series_and_counters_come_back():
    array = np.array([[1.5, np.nan], [-np.inf, 0]], np.float32)
    np.testing.assert_array_equal(again(array), array, strict=True)
    series = pd.Series([1, 2], pd.MultiIndex.from_tuples([("a", 1), ("b", 2)]))
    pd.testing.assert_series_equal(again(series), series)
    named = series.rename("votes").rename_axis(["venue", "day"])
    for each in (named, named.droplevel("day")):
        pd.testing.assert_series_equal(again(each), each)
    assert again(Counter("aab"))["z"] == 0


def test_what_is_not_plain_data_is_refused_and_nothing_is_written(ranking, tmp_path):
    model = ltr.train(ranking(), DecisionTreeRegressor())
    with pytest.raises(ltr.InputError, match="`tree_` holds a Tree, and ltr never pickles"):
        model.save(tmp_path / "model.json")
    assert not [*tmp_path.iterdir()]


def test_a_ranker_may_say_what_its_state_is(ranking, tmp_path):
    class Best:
        def fit(self, x, y):
            self.restore(x.corrwith(pd.Series(y, x.index)).idxmax())

        def predict(self, x):
            return self.column(x)

        def state(self):
            return self.chosen

        def restore(self, state):
            self.chosen, self.column = state, lambda x: x[state]

    ltr.train(ranking(), Best).save(tmp_path / "model.json")
    with pytest.raises(ltr.InputError, match="needs the ranker Best"):
        ltr.rank(tmp_path / "model.json", ranking())
    run = ltr.rank(tmp_path / "model.json", ranking(), rankers={"plugins": {"Best": Best}})
    assert ltr.evaluate(ranking().qrels, run, "P@5").mean("run", "P@5") > 0.85
