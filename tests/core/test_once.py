import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from ltr.core.arrays import as_slice, positions_by
from ltr.core.once import Once


def test_threads_share_one_result_and_do_not_wait_for_other_keys():
    once, both, made = Once(), threading.Barrier(2, timeout=30), []

    def make(key):
        both.wait()  # which only two keys at once can pass
        made.append(key)
        return object()

    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda key: once(key, lambda: make(key)), "abababab"))
    assert sorted(made) == ["a", "b"]
    assert found == found[:2] * 4


def test_a_failure_is_not_kept_and_a_copy_starts_empty():
    once = Once()
    with pytest.raises(ZeroDivisionError):
        once("key", lambda: 1 / 0)
    assert once("key", lambda: 1) == once("key", lambda: 2) == 1
    assert pickle.loads(pickle.dumps(once))("key", lambda: 3) == 3


@pytest.mark.parametrize("size", range(8))
def test_slices_and_groups_are_numpys_and_pandas(size):
    rng, rows = np.random.default_rng(size), np.arange(size)
    for _ in range(20):
        mask, keys = rng.random(size) < 0.6, rng.choice([0, 1.5, np.inf], size)
        assert rows[as_slice(mask)].tolist() == rows[mask].tolist()
        expected = pd.Series(keys).groupby(keys).indices
        np.testing.assert_equal(positions_by(keys), expected)
