"""A Dask cluster: work is sent to it with its large arrays once, and its failures are explained."""

import hashlib
import logging
import operator
import pickle
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from typing import Any, NamedTuple, TypeVar

from ltr.core.errors import InputError, LtrError, import_extra

log = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")

_LARGE_BYTES = 1 << 18
_MAPS_KEPT = 8
"""An array stays on the cluster until so many maps in a row have had no use for it."""
_STALLED_SECONDS = 60
_MORE_MEMORY = "give the workers more memory, and the same version of ltr"


class Worker(NamedTuple):
    """What a worker says of itself."""

    memory: int
    """Its limit in bytes, or else its machine's memory."""
    threads: int
    is_stalled: bool
    """It is too full to start a task, and runs none that might make room."""


class Cluster:
    """The connection to a scheduler."""

    def __init__(self, address: str) -> None:
        self._distributed = import_extra("distributed", "cluster")
        try:
            self.client = self._distributed.Client(address, timeout=10)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        self._sent: list[dict[str, Any]] = []
        """For each of the latest maps, the futures of its large arrays, by their hashes."""

    def threads(self) -> int:
        """How many tasks can run at once."""
        if not (threads := sum(self.client.nthreads().values())):
            log.warning("The Dask scheduler has no workers; waiting for one.")
        return max(int(threads), 1)

    def workers(self) -> dict[str, Worker]:
        """The workers by address, once there is one."""
        with self.explained():
            self.threads()
            self.client.wait_for_workers(1)
            return dict(sorted(self.client.run(_described).items()))

    def submitter(self, function: Callable[[T], R]) -> Callable[..., Future[R]]:
        """Send a function, and get one that starts a call of it.

        Large arrays within it, such as a table of features, stay on the cluster. Later functions
        that hold the same values find them there, so they leave this machine only once.
        """
        known = {digest: sent for earlier in self._sent for digest, sent in earlier.items()}
        digests: list[str] = []

        def is_small(buffer: pickle.PickleBuffer) -> bool:
            if (raw := buffer.raw()).nbytes < _LARGE_BYTES:
                return True
            digests.append(hashlib.sha256(raw).hexdigest())
            if digests[-1] not in known:
                known[digests[-1]] = self._task(bytes, bytes(raw))
            return False

        rest = import_extra("cloudpickle", "cluster").dumps(function, 5, is_small)
        self._sent = [{digest: known[digest] for digest in digests}, *self._sent][:_MAPS_KEPT]
        shared = self._task(_unpickled, rest, *(known[digest] for digest in digests))
        return partial(self.client.submit, operator.call, shared, pure=False)

    def _task(self, function: Callable[..., object], *arguments: object) -> Any:
        """A task, unlike the scattered data that Dask would advise, outlives a worker's death."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(function, *arguments, pure=False)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn Dask's own failures into messages. A task's error stays its own."""
        try:
            yield
        except self._distributed.KilledWorker:
            raise LtrError(
                f"a task killed every Dask worker that took it; {_MORE_MEMORY}"
            ) from None
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, CancelledError):
                raise
            message = "lost the Dask scheduler; start it again, and repeat the command"
            raise LtrError(message) from None

    def with_all_workers(self, work: Callable[[], R]) -> R:
        """`work()`, which cannot do without any of the present workers, as each holds a part.

        It would wait for ever for one that has died or is full, so they are watched meanwhile.
        """
        needed, result = self.workers().keys(), Future[R]()

        def run() -> None:
            try:
                result.set_result(work())
            except BaseException as error:
                result.set_exception(error)

        threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
        moving = time.monotonic()
        with self.explained():
            while not (done := wait([result], timeout=1).done) or result.exception():
                answers = self.client.run(_described, on_error="ignore")
                if lost := needed - answers.keys():
                    raise LtrError(
                        f"the Dask worker {min(lost)} stopped, and its part went with it; "
                        f"{_MORE_MEMORY}, restart them all, and repeat the command"
                    )
                if done:
                    break
                if not any(worker.is_stalled for worker in answers.values()):
                    moving = time.monotonic()
                elif time.monotonic() - moving > _STALLED_SECONDS:
                    raise LtrError("a Dask worker is too full to go on; give them more memory")
            return result.result()


def own_memory() -> int:
    """The bytes that this machine, or its container, allows."""
    return int(import_extra("distributed.system", "cluster").MEMORY_LIMIT)


def _described(dask_worker: Any) -> Worker:
    state = dask_worker.state
    is_stalled = dask_worker.status.name == "paused" and not state.executing_count
    memory = dask_worker.memory_manager.memory_limit or own_memory()
    return Worker(memory, state.nthreads, is_stalled)


def _unpickled(rest: bytes, *arrays: bytes) -> object:
    """With copies of the arrays, since equal ones were sent as one."""
    return pickle.loads(rest, buffers=map(bytearray, arrays))
