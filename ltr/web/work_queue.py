"""Slow work, kept off the server's own threads so that it never holds up a judgment."""

import logging
import multiprocessing
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from typing import Any, Generic, TypeVar, cast

from anyio import CapacityLimiter, to_thread
from fastapi import HTTPException

from ltr.core.errors import InputError
from ltr.web.workers import become_worker, can_fork

log = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")

MAX_WAITING = 200


class WorkQueue:
    """Runs a few jobs side by side, in the order of arrival. A job that waits holds no thread."""

    def __init__(self, width: int = 1) -> None:
        self._limiter = CapacityLimiter(width)

    async def run(self, job: Callable[[], R]) -> R:
        if self._limiter.statistics().tasks_waiting >= MAX_WAITING:
            raise HTTPException(503, "the server is busy; try again", {"retry-after": "5"})
        return await to_thread.run_sync(job, limiter=self._limiter)


class Forked(Generic[T, R]):
    """A function that runs in copies of this process, which share its warm indexes.

    A suggestion is mostly Python, so threads alone would use one core. Where a copy is not safe,
    as off Linux or with PyTorch loaded, the function runs in the caller's thread.
    """

    def __init__(self, function: Callable[[T], R], copies: int) -> None:
        self._function, self._pool = function, None
        if copies > 1 and can_fork():
            context = multiprocessing.get_context("fork")
            self._pool = ProcessPoolExecutor(copies, context, _start_copy, (function,))
            self._pool.submit(int).result()  # fork now, before the server has threads

    def __call__(self, argument: T) -> R:
        if pool := self._pool:
            try:
                return cast(R, pool.submit(_call_in_copy, argument).result())
            except BrokenProcessPool:
                self._pool = None
                log.warning("A worker was killed, so the server carries on with one core.")
        return self._function(argument)


_function: Callable[[Any], Any]


def _start_copy(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function
    become_worker()


def _call_in_copy(argument: Any) -> Any:
    try:
        return _function(argument)
    except InputError as error:  # not every subclass can be pickled
        raise InputError(error.cause, error.path, error.line) from None
