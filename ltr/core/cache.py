"""Finished work kept on disk, under a hash of its inputs, its settings and ltr's own code."""

import functools
import hashlib
import hmac
import io
import json
import logging
import os
import threading
from _thread import LockType
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import numpy as np
import platformdirs
from numpy.typing import NDArray

from ltr.core.errors import InputError
from ltr.core.files import own_folder

if TYPE_CHECKING:
    from diskcache import Cache

log = logging.getLogger(__name__)

Arrays = Mapping[str, NDArray[Any]]

MAX_WORK_BYTES = 2 << 30
_STORE_FILES = ("cache.db", "cache.db-wal", "cache.db-shm", f"??/??/{'[0-9a-f]' * 28}.val")
"""What diskcache writes: its index, and a file for each large entry."""
_PARSING = threading.Lock()
"""NumPy reads a header with Python's parser, which in 3.11 can fail when two threads are in it."""
_WORKING: WeakValueDictionary[str, LockType] = WeakValueDictionary()


def cache_dir() -> Path:
    """`$LTR_CACHE`, or the user's cache folder. It may hold other people's files too."""
    given = os.environ.get("LTR_CACHE") or platformdirs.user_cache_dir("ltr")
    return Path(os.path.expandvars(given)).expanduser()


def own_cache_dir() -> Path:
    """The one folder within `cache_dir` in which ltr may trim and remove files.

    Raises an `InputError` if it cannot be made, or if a folder of that name is someone else's.
    """
    return own_folder(cache_dir() / "ltr-cache")


def fingerprint(*parts: object) -> str:
    """A hash of numeric arrays and of values that JSON can hold."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            digest.update(json.dumps(part, sort_keys=True).encode() + b"\0")
    return digest.hexdigest()


@functools.cache
def code_version() -> str:
    """A hash of ltr's source and of the versions of the libraries that it learns with."""
    from importlib.metadata import version

    package = Path(__file__).parents[1]
    files = sorted(p for p in package.rglob("*") if p.suffix in (".py", ".toml", ".tsv", ".txt"))
    libraries = [version(name) for name in ("lightgbm", "numpy", "scikit-learn", "scipy")]
    return fingerprint(libraries, [hashlib.sha256(p.read_bytes()).hexdigest() for p in files])


def cached_arrays(key: str, compute: Callable[[], Arrays]) -> Arrays:
    """The arrays stored under a `fingerprint`. A missing or damaged entry is computed anew."""
    key = fingerprint(key, code_version())
    with _WORKING.setdefault(key, threading.Lock()):  # a second thread waits, and reads the first's
        if entry := recall([key]).get(key):
            with _PARSING:
                return dict(np.load(io.BytesIO(entry), allow_pickle=False))
        arrays, packed = compute(), io.BytesIO()
        np.savez(packed, **dict[str, Any](arrays))
        remember({key: packed.getvalue()})
    return arrays


def recall(keys: Iterable[str]) -> dict[str, bytes]:
    """Those of these entries that are stored and whole, whichever version of ltr stored them."""
    found = {}
    with _forgiving():
        store = _store(cache_dir())
        for key in keys:
            entry = store.get(key, b"")
            if entry[:32] == _checksum(key, data := entry[32:]):
                found[key] = data
    return found


def remember(entries: Mapping[str, bytes]) -> None:
    """Store entries for `recall`."""
    with _forgiving(), (store := _store(cache_dir())).transact():
        for key, data in entries.items():
            store.set(key, _checksum(key, data) + data)


def _checksum(key: str, data: bytes) -> bytes:
    return hmac.digest(key.encode(), data, "sha256")


@functools.cache
def _store(root: Path) -> "Cache":
    """The open store. `root` is `cache_dir()`, so that another `$LTR_CACHE` opens another one."""
    import diskcache

    class BytesOnly(diskcache.Disk):  # type: ignore[misc]
        """diskcache would unpickle an entry that is marked so, and so run what it holds."""

        def fetch(self, mode: int, *place: object) -> object:
            return b"" if mode == diskcache.core.MODE_PICKLE else super().fetch(mode, *place)

    return diskcache.Cache(own_cache_dir(), disk=BytesOnly, size_limit=MAX_WORK_BYTES)


@contextmanager
def _forgiving() -> Iterator[None]:
    """A full, read-only or damaged cache costs time, and no more: it is started afresh."""
    try:
        yield
    except InputError as error:
        _warn_once(f"Nothing is cached, as {error}")
    except Exception:  # a damaged index can make SQLite and diskcache raise nearly anything
        _store.cache_clear()
        with suppress(InputError, OSError):
            folder = own_cache_dir()
            for file in [file for pattern in _STORE_FILES for file in folder.glob(pattern)]:
                file.unlink(missing_ok=True)


@functools.cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)
