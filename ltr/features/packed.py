"""Feature values that are kept compressed, so that ten million candidates fit in memory.

Most features of check-ins are 0 for most candidates, or the same for all of a request's. So they
take a fraction of the room, and come back bit for bit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ltr.core.arrays import Floats, Ints
from ltr.core.once import Once

PAGE_ROWS = 1 << 14
_CODEC = "zstd"

Pages = list[bytes]
"""One feature's values, compressed `PAGE_ROWS` at a time."""


def pack(values: Floats) -> Pages:
    """Some values of one feature. The last page is filled up with zeros."""
    pages = np.pad(values.astype(np.float32), (0, -len(values) % PAGE_ROWS)).reshape(-1, PAGE_ROWS)
    return [pa.compress(page, _CODEC, asbytes=True) for page in pages]


@dataclass(frozen=True, eq=False)
class PackedValues:
    """Rows × features. Choosing rows or features copies no value, and unpacks none."""

    columns: Sequence[Pages]
    places: Ints
    """Where each row is in a column, counting through its pages."""
    _of_rows: Once = field(default_factory=Once)
    """Shared by every choice of features from these rows."""
    _once: Once = field(default_factory=Once, init=False)

    def take(self, rows: Ints | slice) -> "PackedValues":
        return PackedValues(self.columns, self.places[rows])

    def select(self, features: Sequence[int]) -> "PackedValues":
        return replace(self, columns=[self.columns[at] for at in features])

    def unpacked(self) -> NDArray[np.float32]:
        """The array, which is kept from then on. It is read-only: the pages would not change."""
        values = self._once("array", self._unpack)
        values.flags.writeable = False
        return values

    def _layout(self) -> tuple[list[int], Ints]:
        """The pages that hold these rows, and where each row is once those are laid end to end."""
        page, within = np.divmod(self.places, PAGE_ROWS)
        is_needed = np.bincount(page) > 0
        at = (np.cumsum(is_needed) - 1)[page] * PAGE_ROWS + within
        return np.flatnonzero(is_needed).tolist(), at

    def _unpack(self) -> NDArray[np.float32]:
        needed, at = self._of_rows("layout", self._layout)
        opened = np.empty((len(needed), PAGE_ROWS), np.float32)
        values = np.empty((len(at), len(self.columns)), np.float32, order="F")
        for pages, column in zip(self.columns, values.T, strict=True):
            for number, room in zip(needed, opened, strict=True):
                room[:] = np.frombuffer(pa.decompress(pages[number], room.nbytes, _CODEC), "f4")
            opened.take(at, out=column, mode="clip")  # any other mode copies twice
        return values

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker is sent these rows as an array, and not all the pages."""
        return np.asarray, (self._unpack(),)
