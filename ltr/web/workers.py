"""Several processes that answer on one socket. Each is a copy of this one, already warm."""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.process import BaseProcess

from threadpoolctl import threadpool_limits

from ltr.serving.service import POLL_SECONDS

log = logging.getLogger(__name__)


def can_fork() -> bool:
    """Whether a copy of this process is safe. It is not off Linux, nor with PyTorch loaded."""
    return sys.platform == "linux" and "torch" not in sys.modules


def run_workers(work: Callable[[], None], count: int, meanwhile: Callable[[], None]) -> None:
    """Keep `count` copies of this process at `work` until it is interrupted or terminated.

    `meanwhile` keeps this process up to date, so that the copy which replaces a dead one is too.
    """
    context = multiprocessing.get_context("fork")

    def start() -> BaseProcess:
        worker = context.Process(target=_work, args=(work,))
        worker.start()
        return worker

    workers = [start() for _ in range(count)]
    is_main = threading.current_thread() is threading.main_thread()
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler) if is_main else None
    try:
        while True:
            time.sleep(POLL_SECONDS)
            meanwhile()
            for at, worker in enumerate(workers):
                if not worker.is_alive():
                    log.warning("A worker has ended, and another takes its place.")
                    workers[at] = start()
    finally:
        for worker in workers:
            worker.terminate()  # it first answers the calls that it has
        for worker in workers:
            worker.join()
        if handler is not None:
            signal.signal(signal.SIGTERM, handler)


def _work(work: Callable[[], None]) -> None:
    become_worker()
    logging.getLogger("ltr").setLevel(logging.ERROR)  # the first process says the same, once
    work()


def become_worker() -> None:
    """Make a fresh copy of the server use one core, and end when the server does."""
    gc.freeze()  # a collection would write to, and so copy, every shared object
    threadpool_limits(1)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker that outlived a killed server would keep its port."""
    if parent := multiprocessing.parent_process():
        parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
