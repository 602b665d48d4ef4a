"""The known data: its terms, its pinned addresses, and where it lies on this machine."""

import csv
import functools
import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ltr.core.cache import cache_dir
from ltr.core.errors import InputError, choose
from ltr.core.files import StrPath, read_text
from ltr.core.tables.results import ResultSheet


@dataclass(frozen=True)
class Download:
    """A file whose bytes are pinned. `file` is its path inside its entry's folder."""

    file: str
    size: int
    sha256: str
    url: str


@dataclass(frozen=True)
class Entry:
    """One folder of known data."""

    name: str
    about: str
    terms: str
    downloads: Sequence[Download] = ()
    companions: Sequence[str] = ()
    """Other entries that an experiment on this one uses, and that are fetched with it."""
    by_hand: Mapping[str, str] | None = None
    """The `file` that has no pinned address, and its `source`."""
    is_dataset: bool = True

    def missing(self, folder: Path) -> list[str]:
        """The needed files that `folder` lacks."""
        lacking = [d.file for d in self.downloads if not (folder / d.file).is_file()]
        if self.by_hand and self.by_hand["file"] not in {p.name.lower() for p in folder.glob("*")}:
            lacking.append(self.by_hand["file"])
        return lacking

    def remedy(self, folder: Path) -> str:
        """How to get what `folder` lacks."""
        if self.by_hand:
            file, source = self.by_hand["file"], self.by_hand["source"]
            return f"{file} has no pinned address: put it in {folder}. Get it from {source}"
        return f"run `ltr data fetch {self.name}`, or name its parent folder with --data"


@functools.cache
def catalogue() -> Mapping[str, Entry]:
    """Every entry, by name."""
    here = Path(__file__).parent
    entries = tomllib.loads(read_text(here / "catalogue.toml"))
    downloads: dict[str, list[Download]] = {}
    for row in csv.DictReader(read_text(here / "downloads.tsv").splitlines(), delimiter="\t"):
        name = next(name for name in entries if row["file"].startswith(f"{name}/"))
        download = Download(
            row["file"][len(name) + 1 :], int(row["bytes"]), row["sha256"], row["url"]
        )
        downloads.setdefault(name, []).append(download)
    return {n: Entry(n, downloads=downloads.get(n, ()), **entry) for n, entry in entries.items()}


def data_roots(data_dir: StrPath | None = None) -> list[Path]:
    """Where known data is looked for: `data_dir` or else `$LTR_DATA`, and then the cache."""
    given = data_dir or os.environ.get("LTR_DATA")
    return [*([Path(given).expanduser()] if given else []), cache_dir() / "data"]


def data_file(name: str, relative: str, data_dir: StrPath | None = None) -> Path | None:
    """A file of known data, if it is on this machine."""
    paths = (root / name / relative for root in data_roots(data_dir))
    return next((path for path in paths if path.is_file()), None)


def find_data(name: str, data_dir: StrPath | None = None) -> Path | None:
    """The folder that holds all of an entry's files, if there is one."""
    entry = choose(catalogue(), name, "data")
    folders = (root / name for root in data_roots(data_dir))
    return next((folder for folder in folders if not entry.missing(folder)), None)


def require_data(name: str, data_dir: StrPath | None = None) -> Path:
    """`find_data`, or an error that says how to get the data."""
    if found := find_data(name, data_dir):
        return found
    entry, folder = catalogue()[name], data_roots(data_dir)[0] / name
    state = f"lacks {entry.missing(folder)[0]}" if folder.is_dir() else "does not exist"
    raise InputError(f"{name} is not on this machine ({folder} {state}); {entry.remedy(folder)}")


def list_data(data_dir: StrPath | None = None) -> ResultSheet:
    """List the known datasets, and whether each is ready to use.

    Parameters
    ----------
    data_dir
        The folder to look in; else `$LTR_DATA`. The cache is looked in too.

    Returns
    -------
    ResultSheet
        Each one's `name`, `status`, size in `MB` and `contents`. Print it, or take its `.frame`.

    Examples
    --------
    >>> list_data().frame.set_index("name").loc["demo", "status"]
    'built in'
    """

    def status(entry: Entry) -> str:
        if not (entry.downloads or entry.by_hand):
            return "built in"
        if find_data(entry.name, data_dir):
            return "ready"
        return "get by hand" if entry.by_hand else "not fetched"

    rows = [
        {
            "name": entry.name,
            "status": status(entry),
            "MB": sum(download.size for download in entry.downloads) / 1e6 or None,
            "contents": entry.about,
        }
        for entry in catalogue().values()
    ]
    looked = f"Looked in {' and '.join(map(str, data_roots(data_dir)))}."
    return ResultSheet("", rows, [looked], {"MB": ".1f"})
