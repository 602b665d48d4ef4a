"""Give memory back between the stages of a large job."""

import gc

import pyarrow as pa


def release_memory() -> None:
    """Free what only cycles still hold, and what Arrow keeps for later."""
    gc.collect()
    pa.default_memory_pool().release_unused()
