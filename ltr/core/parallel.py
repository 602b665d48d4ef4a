"""The one parallel map: on local threads or processes, or on a Dask cluster."""

import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from ltr.core.errors import InputError, import_extra

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class _Pool:
    jobs: int | None = None
    client: Any = None


_POOL: ContextVar[_Pool] = ContextVar("pool", default=_Pool())  # noqa: B039


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Run the enclosed work on `jobs` local cores (all by default), or on a Dask cluster."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}")
    client = None
    if scheduler:
        try:
            client = import_extra("distributed", "cluster").Client(scheduler, timeout=10)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from None
    token = _POOL.set(_Pool(jobs, client))
    try:
        yield
    finally:
        _POOL.reset(token)
        if client:
            client.close()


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
    if pool.client:
        # A task, unlike scattered data, is computed again if the worker that holds it dies.
        shared = pool.client.compute(import_extra("dask", "cluster").delayed(task, traverse=False))
        ahead = 2 * max(sum(pool.client.nthreads().values()), 1)
        results = _in_order(
            lambda item: pool.client.submit(operator.call, shared, item, pure=False), items, ahead
        )
    elif jobs == 1 or total == 1:
        results = map(function, items)
    elif processes:
        results = joblib.Parallel(jobs, return_as="generator")(map(joblib.delayed(task), items))
    else:
        results = _on_threads(task, items, jobs)
    yield from progress(results, label, total) if label else results


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Show a bar on standard error, if that is a terminal and the work lasts."""
    from tqdm import tqdm

    return tqdm(items, label, total, leave=False, disable=None, delay=0.5)


@dataclass(frozen=True)
class _Serial:
    """A function whose own parallel maps stay on the worker that calls it."""

    function: Callable[[Any], Any]

    def __call__(self, item: Any) -> Any:
        with workers(1):
            return self.function(item)


def _on_threads(function: Callable[[T], R], items: Iterable[T], jobs: int) -> Iterator[R]:
    executor = ThreadPoolExecutor(jobs)
    try:
        yield from _in_order(lambda item: executor.submit(function, item), items, 2 * jobs)
    finally:
        executor.shutdown(cancel_futures=True)


def _in_order(submit: Callable[[T], Any], items: Iterable[T], ahead: int) -> Iterator[Any]:
    waiting: deque[Any] = deque()
    for item in items:
        waiting.append(submit(item))
        if len(waiting) >= ahead:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
