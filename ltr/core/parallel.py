"""The one parallel map: on local threads or processes, or on a Dask cluster."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ltr.core.cluster import Cluster
from ltr.core.errors import InputError

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class _Pool:
    jobs: int | None = None
    cluster: Cluster | None = None


_POOL: ContextVar[_Pool] = ContextVar("pool", default=_Pool())  # noqa: B039


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Choose where the work inside a `with` block runs.

    The results are the same anywhere, except that `ltr.train` spreads a log that is too large for
    one machine over a cluster's workers, as docs/logs.md describes.

    Parameters
    ----------
    jobs
        How many local cores to use; all by default.
    scheduler
        The address of a Dask scheduler, whose workers are used instead. It needs the `cluster`
        extra.

    Examples
    --------
    >>> import ltr
    >>> with ltr.workers(2):  # doctest: +SKIP
    ...     experiment = ltr.run_experiment("demo")
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}")
    cluster = Cluster(scheduler) if scheduler else None
    token = _POOL.set(_Pool(jobs, cluster))
    try:
        yield
    finally:
        _POOL.reset(token)
        if cluster:
            cluster.client.close()


def current_cluster() -> Cluster | None:
    """The Dask cluster that `workers` has chosen, if any."""
    return _POOL.get().cluster


def on_cluster() -> bool:
    """Whether a parallel map would send its work to a Dask cluster."""
    return current_cluster() is not None


def parallel_map(
    function: Callable[[T], R], items: Iterable[T], label: str = "", *, processes: bool = False
) -> Iterator[R]:
    """Yield `function(item)` in the order of `items`, with few results waiting at a time.

    Threads suit work inside NumPy or LightGBM; ask for `processes` when it is mostly Python. A
    `label` gives a progress bar. A map inside another runs serially.
    """
    import joblib

    pool = _POOL.get()
    jobs = pool.jobs or joblib.cpu_count()
    total = len(items) if isinstance(items, Sized) else None
    task = _Serial(function)
    results: Iterable[R]
    if pool.cluster:
        results = _on_cluster(task, items, pool.cluster)
    elif jobs == 1 or total == 1:
        results = map(function, items)
    elif processes:
        results = joblib.Parallel(jobs, return_as="generator")(map(joblib.delayed(task), items))
    else:
        results = _on_threads(task, items, jobs)
    yield from progress(results, label, total) if label else results


def start_on_workers(function: Callable[[T], R], items: Iterable[Any]) -> list[Future[R]]:
    """Start a map on the cluster, whose workers take the items in turn and keep the results.

    The futures can be items of later maps, or parts of items, and then stand for those results.
    """
    cluster = current_cluster()
    assert cluster
    submit, addresses = cluster.submitter(_Serial(function)), cycle(cluster.workers())
    return [submit(item, workers=[next(addresses)]) for item in items]


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Show a bar on standard error, if that is a terminal and the work lasts."""
    from tqdm import tqdm

    return tqdm(items, label, total, leave=False, disable=None, delay=0.5)


@lru_cache(1)
def _thread_pools(modules: int) -> "ThreadpoolController":
    """Finding the loaded libraries takes milliseconds, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _OneBlasThread:
    """The limit is the whole process's, so it is lifted only when the last thread has left."""

    def __init__(self) -> None:
        self._lock, self._limit, self._inside = threading.Lock(), ExitStack(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._inside:
                limit = _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas")
                self._limit.callback(self._disown)
                self._limit.callback(limit.restore_original_limits)
                self._disown()
            self._inside += 1
        try:
            yield
        finally:
            with self._lock:
                self._inside -= 1
                if not self._inside:
                    self._limit.close()

    @staticmethod
    def _disown() -> None:
        """Let any thread change the limit next.

        threadpoolctl keeps that to the thread that last set it, until it leaves a `with` block.
        """
        with _thread_pools(len(sys.modules)).select(user_api="blas").limit():
            pass


one_blas_thread = _OneBlasThread()
"""For linear algebra whose last digits would otherwise depend on the machine's number of cores."""


@dataclass(frozen=True)
class _Serial(Generic[T, R]):
    """A function whose own parallel maps stay on the worker that calls it."""

    function: Callable[[T], R]

    def __call__(self, item: T) -> R:
        with workers(1):
            return self.function(item)


def _on_threads(function: Callable[[T], R], items: Iterable[T], jobs: int) -> Iterator[R]:
    task = one_blas_thread()(function)  # its own threads would fight these for the cores
    executor = ThreadPoolExecutor(jobs)
    try:
        yield from _in_order(lambda item: executor.submit(task, item), items, 2 * jobs)
    finally:
        executor.shutdown(cancel_futures=True)


def _on_cluster(function: Callable[[T], R], items: Iterable[T], cluster: Cluster) -> Iterator[R]:
    with cluster.explained():
        yield from _in_order(cluster.submitter(function), items, 2 * cluster.threads())


def _in_order(submit: Callable[[T], Future[R]], items: Iterable[T], ahead: int) -> Iterator[R]:
    waiting: deque[Future[R]] = deque()
    for item in items:
        waiting.append(submit(item))
        if len(waiting) >= ahead:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
