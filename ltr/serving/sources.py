"""The tables of a service: how they are read, from which files, and whether they are whole."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ltr.core.files import is_path
from ltr.core.settings import Setting
from ltr.core.tables.schema import TABLES
from ltr.data.assembly import make_dataset
from ltr.data.declarations import declarations, read_declarations
from ltr.data.impressions import venues_of_log
from ltr.data.layouts.listing import Listing
from ltr.data.layouts.search_log import read_search_log
from ltr.experiments.study import DatasetLike, Study, open_study
from ltr.model.model import Model
from ltr.suggest.suggesting import open_city

_LEAST_KEPT = 0.9
"""A table that has less than this share of its old rows may be half written."""


def read_tables(source: DatasetLike, settings: Mapping[str, Setting], model: Model) -> Study:
    """As `open_study` does. But the model of a log can do with a folder of just its venues."""
    if not model.own.rates:
        return open_city(source, **settings)
    if is_path(source) and Path(source).is_dir():
        listing, others = Listing(Path(source)), dict(settings)
        saved = (path := listing.one(r"declare\.toml")) and read_declarations(path)
        listing.declared = declarations(saved or None, others.pop("declare", None))
        if [*listing.tables] == ["venues"] and not read_search_log(listing):
            file, zone = listing.tables["venues"], others.pop("timezone", None)
            data = replace(
                make_dataset(listing.name, timezone=zone),
                venues=venues_of_log(file, listing.declared["venues"]),
                files=(file,),
            )
            return open_study(data, **others)
    return open_study(source, **settings)


def files_of(source: DatasetLike, study: Study | None) -> Iterator[Path]:
    """The files that were read, and those in their folder that are named as a table is."""
    if not is_path(source):
        return
    yield from filter(None, study.inputs if study else ())
    place = Path((study and study.settings.dataset) or source).expanduser()
    names = (*(name.removesuffix("s") for name in TABLES), "declare", "dataset")
    with suppress(OSError):
        if place.is_file():
            yield place
        for path in place.iterdir():
            is_draft = path.suffix in (".tmp", ".part")
            if path.name.partition(".")[0].lower().removesuffix("s") in names and not is_draft:
                yield from [path] * path.is_file()


def shrinkage(old: Study, new: Study) -> str | None:
    """Words on a table that has lost so many rows that it may be half written, if one has."""
    for name in TABLES:
        tables: list[pd.DataFrame | None] = [getattr(s.loaded, name) for s in (old, new)]
        before, after = (0 if table is None else len(table) for table in tables)
        if after < _LEAST_KEPT * before:
            return f"the {name} table has gone from {before:,} rows to {after:,}"
    return None
