"""Give memory back between the stages of a large job."""

import ctypes
import gc
import platform

import pyarrow as pa


def release_memory() -> None:
    """Free what only cycles still hold, and what Arrow and the C library keep for later."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":  # which keeps what each thread has freed, for that thread
        ctypes.CDLL(None).malloc_trim(0)
