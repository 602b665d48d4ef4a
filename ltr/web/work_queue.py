"""Slow work, kept off the server's own threads so that it never holds up a judgment."""

import logging
import multiprocessing
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from typing import Any, Generic, TypeVar, TypeVarTuple, cast

from anyio import CapacityLimiter, to_thread
from fastapi import HTTPException

from ltr.core.errors import InputError
from ltr.web.workers import become_worker, can_fork

log = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")
Values = TypeVarTuple("Values")

MAX_WAITING = 200


class WorkQueue:
    """Runs a few jobs side by side, in the order of arrival. A job that waits holds no thread."""

    def __init__(self, width: int = 1) -> None:
        self._limiter = CapacityLimiter(width)

    async def run(self, job: Callable[[], R]) -> R:
        if self._limiter.statistics().tasks_waiting >= MAX_WAITING:
            raise HTTPException(503, "the server is busy; try again", {"retry-after": "5"})
        return await to_thread.run_sync(job, limiter=self._limiter)


class Forked(Generic[T]):
    """Work on an object that is done in copies of this process, which share its warm indexes.

    A suggestion is mostly Python, so threads alone would use one core. Where a copy is not safe,
    as off Linux or with PyTorch loaded, the work is done in the caller's thread.
    """

    def __init__(self, subject: T, copies: int) -> None:
        self.subject, self._pool = subject, None
        if copies > 1 and can_fork():
            context = multiprocessing.get_context("fork")
            self._pool = ProcessPoolExecutor(copies, context, _start_copy, (subject,))
            self._pool.submit(int).result()  # fork now, before the server has threads

    def run(self, function: Callable[[T, *Values], R], *values: *Values) -> R:
        """`function(subject, *values)`. All but the subject must be fit to pickle."""
        if pool := self._pool:
            try:
                return cast(R, pool.submit(_call_in_copy, function, *values).result())
            except BrokenProcessPool:
                self._pool = None
                log.warning("A worker was killed, so the server carries on with one core.")
        return function(self.subject, *values)


_subject: object


def _start_copy(subject: object) -> None:
    global _subject
    _subject = subject
    become_worker()


def _call_in_copy(function: Callable[..., Any], *values: object) -> Any:
    try:
        return function(_subject, *values)
    except InputError as error:  # not every subclass can be pickled
        raise InputError(error.cause, error.path, error.line) from None
