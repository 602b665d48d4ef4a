"""What people like, from a table, a plain list of titles or Facebook's data export."""

import re
from contextlib import suppress
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa

from ltr.core.errors import InputError
from ltr.core.files import StrPath, format_of, is_path, iter_lines
from ltr.core.jsonfiles import read_json
from ltr.core.tables.cells import parse_cells
from ltr.core.tables.files import as_table
from ltr.core.tables.schema import LIKES, Schema, plain_name

YOU = "you"
"""The `user_id` of likes that name nobody."""

_USER, _TITLE = LIKES.columns
_ONE_PERSON = Schema("likes", (_TITLE,))
_HEADER_LINES = 50


def read_likes(source: Any) -> pd.DataFrame:
    """Sorted, distinct rows of `user_id, title`, from a file, a frame or a list of titles."""
    is_file = is_path(source)
    if is_file and format_of(source) == "json":
        export = read_json(source)
        if isinstance(export, list):
            is_titles = all(isinstance(title, str) for title in export)
            likes = _of_one_person(export) if is_titles else _read_table(source)
        else:
            likes = _of_one_person(_facebook_titles(export, source))
    elif is_file and format_of(source) in ("", "txt") and not _has_header(source):
        titles = [line for _, line in iter_lines(source)]
        likes = _of_one_person(
            titles[1:] if titles and plain_name(titles[0]) == "title" else titles
        )
    elif isinstance(source, list | tuple) and all(isinstance(title, str) for title in source):
        likes = _of_one_person(list(source))
    else:
        likes = _read_table(source)
    if likes.empty:
        raise InputError("there are no likes; give one title a line", source if is_file else None)
    return likes.drop_duplicates().sort_values(["user_id", "title"], ignore_index=True)


def _of_one_person(titles: list[str]) -> pd.DataFrame:
    # JSON and command lines can both hold half of a surrogate pair, which is not text.
    whole = pa.array([title.encode(errors="ignore") for title in titles], pa.string())
    return pd.DataFrame({"user_id": YOU, "title": parse_cells(whole, "text").drop_null().tolist()})


def _has_header(path: StrPath) -> bool:
    """Whether a text file is a table, as the ones that Excel saves are."""
    top = islice(iter_lines(path), _HEADER_LINES)
    return any(not LIKES.lacking(re.split("[,;|\t]", line)) for _, line in top)


def _read_table(source: Any) -> pd.DataFrame:
    try:
        return as_table(source, LIKES).select([_USER.name, _TITLE.name]).to_pandas()
    except InputError:
        # Only titles and nothing else are one person's: another column may be telling people apart.
        with suppress(InputError):
            if (table := as_table(source, _ONE_PERSON)).num_columns == 1:
                return _of_one_person(table[_TITLE.name].to_pylist())
        raise


def _facebook_titles(export: Any, path: StrPath) -> list[str]:
    pages = (
        export.get("page_likes_v2", export.get("page_likes")) if isinstance(export, dict) else None
    )
    if not isinstance(pages, list) or not all(isinstance(page, dict) for page in pages):
        raise InputError(
            "has no list page_likes_v2; in Facebook's export, take pages_you've_liked.json", path
        )
    return [_repair(page["name"]) for page in pages if isinstance(page.get("name"), str)]


def _repair(name: str) -> str:
    """Facebook writes each byte of UTF-8 as a character of its own: `CafÃ©` for `Café`."""
    try:
        return name.encode("latin-1").decode()
    except UnicodeError:  # it was written properly
        return name
