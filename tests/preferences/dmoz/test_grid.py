import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.stats import ttest_rel

from ltr.core.errors import InputError
from ltr.preferences.dmoz.grid import interest_grid, jensen_shannon
from ltr.preferences.dmoz.model import CLASSES
from ltr.preferences.dmoz.people import infer_interests

LIKES = pd.DataFrame(
    {"user_id": list("abcdd"), "title": ["Jazz", "Tennis", "Daily", "Jazz", "Club"]}
)


def stated(**people):
    rows = [{"user_id": user} | dict.fromkeys(CLASSES, 0) | own for user, own in people.items()]
    return pd.DataFrame(rows)


STATED = stated(d={"Arts": 5, "Sports": 5}, a={"Arts": 10}, b={"Sports": 3}, c={"News": 1})


def test_the_divergence_is_the_standard_one():
    p, q = np.random.default_rng(0).dirichlet(np.ones(13), (2, 20))
    assert jensen_shannon(p, q) == pytest.approx(jensenshannon(p, q, 2, axis=1) ** 2)
    assert jensen_shannon(np.eye(2), np.array([1, 0])) == pytest.approx([0, 1])


def test_a_cell_and_its_test_against_naive_bayes(sharp):
    grid = interest_grid(LIKES, STATED, sharp.settings, depths=[5])
    cells = grid.cells.set_index(["classifier", "retrieval"])
    bayes = infer_interests(LIKES, sharp.settings.but(classifier="naive-bayes")).people
    truth = STATED.sort_values("user_id")[list(CLASSES)]
    divergences = jensenshannon(bayes[list(CLASSES)], truth, 2, axis=1) ** 2
    assert cells.loc[("naive-bayes", "bm25"), "divergence"] == pytest.approx(divergences.mean())
    assert cells.loc[("naive-bayes", "bm25"), "p_naive_bayes"] == 1
    tree = cells.loc["decision-tree", "bm25"]
    assert tree["divergence"] == 0
    assert tree["p_naive_bayes"] == pytest.approx(ttest_rel(np.zeros(4), divergences).pvalue, 1e-4)
    assert grid.sheet().rows[-1] == {
        "classifier": "decision-tree",
        "retrieval": "lm",
        "5": "0.0000 ++",
    }


def test_the_command_gives_the_whole_grid_even_for_one_person(cli, pages):
    stated(you={"Arts": 1}).to_csv("stated.csv", index=False)
    args = "--like", "Jazz", "--stated", "stated.csv", "--corpus", pages, "--json"
    grid = json.loads(cli("interests", *args).out)
    assert (len(grid["cells"]), grid["people"], grid["corpus"]) == (4 * 3 * 6, 1, "pages.csv")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (stated(a={}), "'a' rates every class 0"),
        (stated(z={"Arts": 1}), "'z' likes nothing"),
        (stated(a={"Arts": -1}), "Arts -1 is outside"),
        (STATED.drop(columns="Home"), "need the column Home"),
        (STATED.drop(columns="user_id"), "user_id"),
        (STATED[:0], "nobody"),
    ],
)
def test_bad_stated_interests_are_refused(sharp, table, message):
    with pytest.raises(InputError, match=message):
        interest_grid(LIKES, table, sharp.settings)
