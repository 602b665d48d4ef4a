"""What a layout works with: a folder's files by their usual names, and what it finds in them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ltr.core.errors import InputError
from ltr.core.files import StrPath
from ltr.core.tables.files import TABLE_FORMATS
from ltr.core.tables.inputs import TableSource
from ltr.core.tables.schema import TABLES, Declaration

_EXTENSION = rf"\.({'|'.join(TABLE_FORMATS)}|xlsx|json|ndjson|txt)"
_NAMES = {
    "checkins": "check[-_ ]?ins?",
    "qrels": r"qrels?(-batch)?|judge?ments|realEval2015|(?!desc-doc|geo-).*\.qrels",
}


@dataclass(frozen=True)
class Contents:
    """What a layout found in a folder."""

    tables: Mapping[str, TableSource]
    """Frames, Arrow tables or paths, by the names that `make_dataset` takes. It checks them."""
    notes: Sequence[str] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)
    """Other fields of the Dataset, such as `timezone`, `track` or `official_runs`."""
    declare: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    """Declarations about its tables, such as `{"ratings": {"scale": "1-5"}}`."""


@dataclass
class Listing:
    """A folder's files. Patterns match whole names in any case, ignoring a final `.gz`."""

    folder: Path
    data_dir: StrPath | None = None
    """Where known data is, for a layout that draws on some."""
    spare: "Listing | None" = None
    """Another folder, which may describe the same venues."""
    only: Path | None = None
    """A file that stands for the folder. Only files that share the start of its name are seen."""
    is_known: bool = False
    """The folder is one of the known datasets, so what it leaves unread needs no mention."""
    declared: Mapping[str, Declaration] = field(default_factory=dict)
    used: list[Path] = field(default_factory=list)

    @property
    def name(self) -> str:
        """The dataset's name."""
        return _stem(self.only) if self.only else self.folder.resolve().name

    @cached_property
    def tables(self) -> dict[str, Path]:
        """The files that are named after a table, or are declared to be one."""
        found = {table: self._file_of(table) for table in TABLES}
        return {table: path for table, path in found.items() if path}

    def _file_of(self, table: str) -> Path | None:
        if table in self.declared and (file := self.declared[table].file) is not None:
            return self.folder / Path(file).expanduser() if file else None
        name, unmarked = f"({_NAMES.get(table, table + '?')})", replace(self, used=[])
        # An old workbook is found only so that it is refused, and not passed over in silence.
        path = unmarked.one(name + _EXTENSION) or unmarked.one(name + r"(\.xls|\.ods)?")
        if path or table != "qrels":
            return path
        # Without them the task would become another, so judgments may have any telling name.
        paths = self.peek(
            rf"(?!desc-doc|geo-)(.*(qrel|judge?ment).*{_EXTENSION}|qrels?[.-][\w.-]*)"
        )
        paths = [path for path in paths if path.suffix not in (".md", ".py", ".bak")]
        if len(paths) > 1:
            remedy = Declaration(table).remedy(f"file={paths[0].name}")
            names = " and ".join(path.name for path in paths[:2])
            raise InputError(f"has both {names}; name one of them qrels.txt{remedy}", self.folder)
        return paths[0] if paths else None

    def peek(self, pattern: str, within: str = "") -> list[Path]:
        """The files that match, in this folder or in one `within` it."""
        return sorted(
            path
            for path in (self.folder / within).glob("[!.~]*")
            if re.fullmatch(rf"(?:{pattern})(\.gz)?", path.name, re.IGNORECASE) and path.is_file()
            if not self.only or _stem(path) == _stem(self.only)
        )

    def all(self, pattern: str, within: str = "") -> list[Path]:
        """The files that match, which are now recorded in `used` as having been read."""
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


def _stem(path: Path) -> str:
    return path.name.partition(".")[0]
