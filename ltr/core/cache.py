"""Finished work kept on disk, under a hash of its inputs, its settings and ltr's own code."""

import functools
import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from ltr.core.errors import LtrError
from ltr.core.files import atomic_write

Arrays = Mapping[str, NDArray[Any]]

MAX_WORK_BYTES = 2 << 30


def cache_dir() -> Path:
    """`$LTR_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("LTR_CACHE") or platformdirs.user_cache_dir("ltr"))


def fingerprint(*parts: Any) -> str:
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
    """The arrays stored under a `fingerprint`. A missing or corrupt entry is computed anew."""
    path = cache_dir() / "work" / f"{fingerprint(key, code_version())}.npz"
    corrupt = (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error)
    with suppress(*corrupt), path.open("rb") as entry, np.load(entry) as stored:
        return dict(stored)
    arrays = compute()
    # A full or read-only cache costs time, and no more.
    with suppress(LtrError, OSError):
        _trim(path.parent)
        with atomic_write(path) as stream:
            np.savez(stream, allow_pickle=False, **arrays)
    return arrays


@functools.cache
def _trim(folder: Path) -> None:
    """Once in each process, drop the oldest entries beyond the size limit."""
    total = 0
    for path in sorted(folder.glob("*"), key=lambda p: p.stat().st_mtime, reverse=True):
        total += path.stat().st_size
        if total > MAX_WORK_BYTES:
            path.unlink()
