"""Where a table's rows came from, so that an error can name a file and a line."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import pyarrow as pa

from ltr.core.errors import InputError
from ltr.core.files import StrPath


@dataclass(frozen=True)
class Origin:
    """A table's source. One without lines, such as a frame, has its rows counted from 1."""

    path: StrPath
    line_of: Callable[[int], int] | None = None
    header_line: int | None = None
    rows: pa.Array | None = None
    """Each row's position in the source, once some rows have been dropped."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """The source's name for each column of the schema that it has."""
    unused: tuple[str, ...] = ()
    """The source's other columns and sheets, except those that are declared to be ignored."""
    best_rating: int | None = None
    """The top of the ratings' scale, if they were written like `4/5`."""

    def line(self, row: int) -> int | None:
        """The line of a row, counted from 0, if the source has lines."""
        return self.line_of(self._position(row)) if self.line_of else None

    def error(self, row: int, message: str) -> InputError:
        """An error about one row, counted from 0."""
        place = "" if self.line_of else f"row {self._position(row) + 1}: "
        return InputError(place + message, self.path, self.line(row))

    def header_error(self, message: str) -> InputError:
        """An error about the columns."""
        return InputError(message, self.path, self.header_line)

    def _position(self, row: int) -> int:
        return int(row if self.rows is None else self.rows[int(row)].as_py())

    def keeping(self, rows: pa.Array) -> "Origin":
        """The origin of a table that has only these of the rows."""
        return replace(self, rows=rows if self.rows is None else self.rows.take(rows))
