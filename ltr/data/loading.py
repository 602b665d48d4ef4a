"""Load a dataset by its name or from its folder."""

from __future__ import annotations

import logging
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from ltr.core.errors import InputError, did_you_mean
from ltr.core.files import StrPath, is_path
from ltr.core.tables.inputs import TableSource
from ltr.data.assembly import make_dataset
from ltr.data.catalogue import catalogue, find_data, require_data
from ltr.data.dataset import Dataset
from ltr.data.declarations import Declare, combined
from ltr.data.demo import generate_city
from ltr.data.folders import read_folder
from ltr.data.layouts.checkin_files import is_checkin_file
from ltr.data.layouts.listing import Listing
from ltr.data.layouts.search_log import is_log

__all__ = ["files_of", "load_dataset", "load_if_dataset", "make_dataset"]

log = logging.getLogger(__name__)

T = TypeVar("T")


def load_dataset(
    name_or_folder: StrPath,
    data_dir: StrPath | None = None,
    *,
    timezone: str | None = None,
    qrels: TableSource | None = None,
    seed: int = 0,
    declare: Declare = None,
) -> Dataset:
    """Load a known dataset, a folder of tables, or files in a published layout.

    Parameters
    ----------
    name_or_folder
        A name from `ltr.list_data()`, a folder, a log, or one file of published check-ins. Write
        `./demo` for a folder that has a known name.
    data_dir
        The folder of the known datasets; else `$LTR_DATA`, or the cache.
    timezone
        The venues' time zone. Unset, it follows their coordinates, if any time has an offset.
    qrels
        Judgments to use in place of the dataset's own: a file, a frame or a dict of dicts.
    seed
        Seeds `demo`, which is generated.
    declare
        How to read a table that leaves room for doubt, as `{"ratings": {"scale": "1-5"}}`.

    Returns
    -------
    Dataset
        Its `notes` say what was assumed or left unread. A bad file raises an `InputError`.

    Examples
    --------
    >>> len(load_dataset("demo").requests)
    120
    """
    known = [name for name, entry in catalogue().items() if entry.is_dataset]
    name, folder, spare, only = name_or_folder, Path(name_or_folder).expanduser(), None, None
    if is_known := isinstance(name, str) and name in known:
        name = str(name)
        if name == "demo":
            _mention_folder(folder)
            return generate_city(seed, timezone=timezone, qrels=qrels)
        if find_data(name, data_dir) or not folder.is_dir():
            folder = require_data(name, data_dir)
            _mention_folder(Path(name), folder)
        _mention_companions(name, data_dir)
        # The 2016 collection is not public, but many of its venues are in that of 2015.
        spare = find_data("trec-cs-2015", data_dir) if name == "trec-cs-2016" else None
    elif folder.is_file() and (is_log(folder) or "impressions" in combined(declare)):
        stem = folder.name.partition(".")[0]
        return make_dataset(
            stem, timezone=timezone, declare=declare, impressions=folder, qrels=qrels
        )
    elif folder.is_file():
        folder, only = folder.parent, folder
    elif not folder.is_dir():
        hint = did_you_mean(str(name), known)
        raise InputError(f"'{name}' is neither a folder nor a known dataset; {hint}")
    listing = Listing(folder, data_dir, Listing(spare) if spare else None, only, is_known)
    return read_folder(listing, timezone=timezone, qrels=qrels, declare=declare)


def load_if_dataset(
    source: T,
    data_dir: StrPath | None = None,
    *,
    timezone: str | None = None,
    declare: Declare = None,
) -> Dataset | T:
    """Load a folder, a bare name or published check-ins.

    Anything else is given back, unless it is a file that `declare` says something about.
    """
    if not isinstance(source, str | PathLike):
        return source
    path = Path(source)
    if path.is_dir() or not (path.exists() or path.suffix) or is_checkin_file(path):
        return load_dataset(source, data_dir, timezone=timezone, declare=declare)
    if not (declared := combined(declare)):
        return source
    if len(tables := set(declared) - {"venues"}) != 1:
        raise InputError("declare this file as one table, such as attendance or checkins", path)
    files: dict[str, Any] = {
        "venues": Listing(path.parent).tables.get("venues"),
        tables.pop(): path,
    }
    return make_dataset(path.name, timezone=timezone, declare=declared, **files)


def files_of(source: object) -> tuple[Path, ...]:
    """The files behind what `load_if_dataset` gave."""
    if isinstance(source, Dataset):
        return (*source.files, *source.official_runs.values())
    return (Path(source),) if is_path(source) else ()


def _mention_folder(local: Path, used: Path | None = None) -> None:
    if local.is_dir() and not (used and local.samefile(used)):
        log.warning("Using the known dataset %s; write ./%s for the folder here.", local, local)


def _mention_companions(name: str, data_dir: StrPath | None) -> None:
    for companion in catalogue()[name].companions:
        if not find_data(companion, data_dir):
            log.warning("Going on without %s; `ltr data fetch %s` gets it.", companion, companion)
