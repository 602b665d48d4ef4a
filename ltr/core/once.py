"""Work that several callers, on any threads, need and only the first does."""

import threading
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

T = TypeVar("T")


class Once:
    """Results by key. A copy, such as one that is sent to a worker, starts empty."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[threading.RLock, list[Any]]] = {}

    def __call__(self, key: Hashable, make: Callable[[], T]) -> T:
        """`make()`. A thread waits for a result that another has begun, and for no other."""
        lock, made = self._entries.get(key) or self._entries.setdefault(
            key, (threading.RLock(), [])
        )
        if not made:
            with lock:
                if not made:
                    made.append(make())
        result: T = made[0]
        return result

    def only(self, keys: Iterable[Hashable]) -> "Once":
        """A copy with just these of the results."""
        part = Once()
        part._entries = {key: self._entries[key] for key in keys if key in self._entries}
        return part

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Once, ()
