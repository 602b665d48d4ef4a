from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ltr
from ltr.web.userstudy.pooling import shuffled_pool

RANKINGS = st.dictionaries(st.sampled_from("abc"), st.lists(st.text(max_size=2), unique=True))


@given(RANKINGS)
def test_the_pool_is_the_union_in_an_order_that_owes_nothing_to_system_or_rank(rankings):
    pool = shuffled_pool(rankings, "q")
    assert sorted(pool) == sorted({venue for ranking in rankings.values() for venue in ranking})
    assert pool == shuffled_pool({"one": sorted(pool, reverse=True)}, "q")


def test_a_systems_best_venue_is_as_likely_to_come_anywhere():
    rankings = {"a": list("abcde"), "b": list("fghij")}
    places = np.bincount([shuffled_pool(rankings, f"q{n}").index("a") for n in range(2000)])
    assert (abs(places - 200) < 50).all()  # the standard deviation is 13.4
    assert shuffled_pool(rankings, "q", seed=1) != shuffled_pool(rankings, "q", seed=0)


@pytest.mark.parametrize("system", ["random", "distance"])
def test_the_lots_that_chose_nearbys_venues_order_no_other_system(system):
    """All venues are equally near, so `distance` is nothing but ties."""
    pairs = pd.DataFrame(product(map(str, range(60)), map(str, range(100))))
    pairs = pairs.set_axis(["query_id", "doc_id"], axis=1)

    def top_ten(name, among):
        data = ltr.make_dataset("generated", features=among.assign(distance_km=0.1))
        run = ltr.rank(ltr.train(data, name), data)
        return run[run["rank"] <= 10][["query_id", "doc_id"]].astype(str)

    nearby = top_ten("nearby", pairs)
    pool = pd.concat([nearby, pairs[pairs["doc_id"].str.endswith("0")]]).drop_duplicates()
    shared = len(top_ten(system, pool).merge(nearby)) / len(nearby)
    assert shared == pytest.approx(len(nearby) / len(pool), abs=0.06)
