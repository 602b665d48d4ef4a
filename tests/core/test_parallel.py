import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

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


@pytest.fixture
def two_blas_threads():
    """Set by a thread that then ends, so that no living thread owns the limit."""
    with threadpool_limits(None):
        with ThreadPoolExecutor(1) as other:
            other.submit(threadpool_limits, 2, "blas").result()
        yield threads()


def test_blas_has_one_thread_within_a_map_on_threads(two_blas_threads):
    with workers(2):
        assert [*parallel_map(threads, range(9))] == [{1}] * 9
    assert threads() == two_blas_threads


def test_blas_keeps_to_one_thread_until_the_last_user_leaves(two_blas_threads):
    first = one_blas_thread()
    with ThreadPoolExecutor(1) as other:
        other.submit(first.__enter__).result()
        with one_blas_thread():
            other.submit(first.__exit__, None, None, None).result()
            assert threads() == {1}
        assert threads() == two_blas_threads
