import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ltr.core.ordering import distinct_scores, hash_ids, hash_pairs, order, ranks

rows = st.lists(
    st.tuples(st.integers(0, 3), st.sampled_from([-1e30, -1.0, -0.0, 0.0, 1.0, 1.000000001, 7.5])),
    min_size=1,
)


@given(rows)
def test_order_is_a_sort_by_query_float32_score_and_tie_break(rows):
    queries, scores = map(np.array, zip(*rows, strict=True))
    expected = sorted(range(len(rows)), key=lambda i: (queries[i], -np.float32(scores[i]), -i))
    assert order(queries, scores, lambda tied: -tied).tolist() == expected


@given(rows)
def test_written_scores_fall_strictly_and_barely_move(rows):
    queries, scores = map(np.array, zip(*rows, strict=True))
    ordered = order(queries, scores, lambda tied: tied)
    written = distinct_scores(queries[ordered], scores[ordered])
    assert (np.diff(written)[np.diff(queries[ordered]) == 0] < 0).all()
    np.testing.assert_allclose(written, scores[ordered], rtol=1e-4, atol=1e-30)


def test_ranks_start_again_with_each_query():
    assert ranks(np.array([0, 0, 0, 4, 7, 7])).tolist() == [1, 2, 3, 1, 1, 2]


def test_hashes_follow_the_seed_and_the_order_of_a_pair():
    a, b = hash_ids(["a"], 0), hash_ids(["b"], 0)
    assert a == hash_ids(["a"], 0) != hash_ids(["a"], 1)
    assert hash_pairs(a, b) != hash_pairs(b, a)
