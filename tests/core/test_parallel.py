import itertools
import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from ltr.core.errors import InputError
from ltr.core.parallel import one_blas_thread, parallel_map, workers


@pytest.mark.parametrize(("jobs", "processes"), [(1, False), (3, False), (2, True)])
def test_results_come_in_order(jobs, processes):
    with workers(jobs):
        assert list(parallel_map(abs, range(-9, 0), processes=processes)) == [*range(9, 0, -1)]


def test_few_items_are_read_ahead():
    source = itertools.count()
    with workers(2):
        assert next(parallel_map(str, source)) == "0"
    assert next(source) <= 5


def test_a_map_inside_another_stays_on_its_worker():
    def threads(_):
        return set(parallel_map(lambda _: threading.get_ident(), range(4))), threading.get_ident()

    with workers(2):
        assert all(inner == {outer} for inner, outer in parallel_map(threads, range(4)))


def test_no_jobs_is_an_error():
    with pytest.raises(InputError, match="1 or more"), workers(0):
        pass


def threads(_=None):
    return {lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"}


def test_blas_has_one_thread_within_a_map_on_threads():
    with threadpool_limits(2, "blas"), workers(2):
        before = threads()
        assert [*parallel_map(threads, range(3))] == [{1}] * 3
        assert threads() == before


def test_blas_keeps_to_one_thread_until_the_last_user_leaves():
    with threadpool_limits(2, "blas"):
        before, first, second = threads(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert threads() == {1}
        assert threads() == before
