"""The venue sources by name. A new one is a file in this folder and a line here."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name

from ltr.core.errors import InputError, did_you_mean
from ltr.core.files import StrPath
from ltr.data.sources.base import FileSource, Source
from ltr.data.sources.service import Service

SourceName = StrPath | Source
SourceNames = SourceName | Sequence[SourceName]

# A path goes to the first source that recognises it.
_SOURCES = (
    "overpass:Overpass",
    "yelp:Yelp",
    "foursquare:Foursquare",
    "osm:OsmExtract",
    "overture:Overture",
    "foursquare_os:FoursquareOs",
    "yelp_dataset:YelpDataset",
    "saved:VenueTable",
    "saved:SavedReply",
)


@functools.cache
def source_kinds() -> dict[str, type[Source]]:
    """Each source's class by its name."""
    kinds = (resolve_name(f"ltr.data.sources.{line}") for line in _SOURCES)
    return {kind.name: kind for kind in kinds}


def is_source(text: StrPath) -> bool:
    """Whether this is a service's name, `KIND:PATH`, or a path whose kind is evident."""
    return _resolve(text)[0] is not None


def open_sources(names: SourceNames, cache_hours: float | None = None) -> list[Source]:
    """One source or several. `cache_hours` takes the place of each service's retention rule."""
    if cache_hours is not None and not 0 <= cache_hours <= 1e6:
        raise InputError(f"cache hours must be from 0 to a million, not {cache_hours}")
    several = [names] if isinstance(names, str | os.PathLike | Source) else dict.fromkeys(names)
    if not several:
        raise InputError("name at least one source")
    return [name if isinstance(name, Source) else _open(name, cache_hours) for name in several]


def _open(text: StrPath, cache_hours: float | None) -> Source:
    kind, path = _resolve(text)
    if kind and issubclass(kind, Service):
        return kind(cache_hours)
    if kind and issubclass(kind, FileSource) and path.exists():
        return kind(path)
    if path.exists():
        kinds = ", ".join(kind.name for kind in _file_kinds())
        raise InputError(f"is of no evident kind; write KIND:PATH, with one of {kinds}", path)
    if str(text) in source_kinds():
        raise InputError(f"'{text}' is read from disk; give its path, or write {text}:PATH")
    if kind or path.suffix or len(path.parts) > 1:
        raise InputError("no such file or folder", path)
    raise InputError(f"unknown source '{text}'; {did_you_mean(str(text), source_kinds())}")


def _resolve(text: StrPath) -> tuple[type[Source] | None, Path]:
    name, _, rest = text.partition(":") if isinstance(text, str) else ("", "", "")
    if (named := source_kinds().get(name.lower())) and issubclass(named, FileSource) == bool(rest):
        return named, Path(rest).expanduser()
    path = Path(text).expanduser()
    return next((k for k in _file_kinds() if path.exists() and k.recognises(path)), None), path


def _file_kinds() -> list[type[FileSource]]:
    return [kind for kind in source_kinds().values() if issubclass(kind, FileSource)]
