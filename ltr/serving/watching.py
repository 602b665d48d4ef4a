"""Read files again once they have changed and are whole."""

import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Generic, TypeVar

from ltr.core.errors import InputError, LtrError

T = TypeVar("T")
Stamps = Mapping[Path, tuple[int, int, int] | None]
"""Each file's time of change, size and inode; None for one that is not there."""

QUIET_SECONDS = 1.0
"""Files are read once they have not changed for this long."""
DOUBTFUL_SECONDS = 60.0
"""The same for files that read well but may be half written."""


def stamps_of(paths: Iterable[Path]) -> Stamps:
    """What tells whether these files have changed, been replaced or gone."""

    def stamp(path: Path) -> tuple[int, int, int] | None:
        try:
            found = path.stat()
        except OSError:
            return None
        return found.st_mtime_ns, found.st_size, found.st_ino

    return {path: stamp(path) for path in paths}


class Watched(Generic[T]):
    """What was last read from some files without fault.

    `files` names them, given what was last read. `doubt` compares the old value with a new one, and
    gives a reason if the new may be only a part of what is being written.
    """

    def __init__(
        self,
        read: Callable[[], T],
        files: Callable[[T | None], Iterable[Path]],
        doubt: Callable[[T, T], str | None] = lambda old, new: None,
    ) -> None:
        self._read, self._files, self._doubt = read, files, doubt
        before = stamps_of(files(None))
        self.value = read()
        self.problem: LtrError | None = None
        """Why the files, as they now are, have not been taken."""
        self._seen: Stamps = {path: before.get(path, now) for path, now in self._stamps().items()}
        self._due: float | None = None
        self._was_doubted = False

    def poll(self) -> bool:
        """Look at the files, and read them if it is time. True if there is a new `value`."""
        if (stamps := self._stamps()) != self._seen:
            self._seen, self._was_doubted = stamps, False
            self._due = time.monotonic() + QUIET_SECONDS
            return False
        if self._due is None or time.monotonic() < self._due:
            return False
        self._due = None
        try:
            value = self._read()
        except Exception as error:  # whatever a bad file causes, the old value must go on serving
            self.problem = as_problem(error)
            return False
        if self._stamps() != stamps:
            return False
        if not self._was_doubted and (doubt := self._doubt(self.value, value)):
            self._was_doubted, self._due = True, time.monotonic() + DOUBTFUL_SECONDS
            wait = f"it is taken up once it has stayed so for {DOUBTFUL_SECONDS:g} seconds"
            self.problem = InputError(f"{doubt}, and may be half written; {wait}")
            return False
        self.value, self.problem = value, None
        self._seen = {path: stamps.get(path, now) for path, now in self._stamps().items()}
        return True

    def _stamps(self) -> Stamps:
        return stamps_of(self._files(self.value))


def as_problem(error: Exception) -> LtrError:
    """Any failure as one of ours, without the frames that would keep its tables in memory."""
    if isinstance(error, InputError):
        return InputError(error.cause, error.path, error.line)
    return LtrError(str(error) if isinstance(error, LtrError) else repr(error))
