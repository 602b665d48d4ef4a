"""Find a dataset's files in a folder by their usual names, and remember which were used."""

import re
from pathlib import Path

from ltr.core.errors import InputError


class Listing:
    """A folder's files. Patterns match whole names in any case, ignoring a final `.gz`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.used: list[Path] = []

    def peek(self, pattern: str, within: str = "") -> list[Path]:
        """The files that match, in this folder or in one `within` it."""
        return sorted(
            path
            for path in (self.folder / within).glob("[!.~]*")
            if re.fullmatch(rf"(?:{pattern})(\.gz)?", path.name, re.IGNORECASE) and path.is_file()
        )

    def all(self, pattern: str, within: str = "") -> list[Path]:
        """`peek`, for files that will be read."""
        found = self.peek(pattern, within)
        self.used += [path for path in found if path not in self.used]
        return found

    def one(self, pattern: str) -> Path | None:
        """The file that matches, if any. Two are an error, since either might be stale."""
        found = self.all(pattern)
        if len(found) > 1:
            message = f"has both {found[0].name} and {found[1].name}; move one of them away"
            raise InputError(message, self.folder)
        return found[0] if found else None
