"""The forms in which a caller may give a table. Naming them here loads neither pandas nor Arrow."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from ltr.core.files import StrPath


@runtime_checkable
class Frame(Protocol):
    """A pandas DataFrame or an Arrow table."""

    @property
    def columns(self) -> Iterable[object]: ...
    def __getitem__(self, name: str, /) -> Iterable[object]: ...
    def __len__(self) -> int: ...


@runtime_checkable
class Gathered(Protocol):
    """Rows from several files, as `parts.py` gives them."""

    def cells(self, schema: Any) -> tuple[Any, Any]:
        """An unchecked Arrow table, and its `Origin`."""


Records = Sequence[Mapping[str, object]]
"""A dict for each row."""
TableSource = StrPath | Frame | Gathered | Records | Mapping[str, Iterable[object]]
"""A file, a frame, a dict for each row, or a dict of columns."""
