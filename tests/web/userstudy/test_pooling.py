import numpy as np
from hypothesis import given
from hypothesis import strategies as st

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
