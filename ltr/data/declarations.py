"""Declarations about tables, as a folder, an experiment file, a command or Python gives them."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ltr.core.errors import InputError, choose
from ltr.core.files import read_text
from ltr.core.tables.schema import TABLES, Declaration

Declare = Mapping[str, Mapping[str, object]] | Iterable[str] | None
"""`{"ratings": {"scale": "1-5"}}`, or as on the command line, `["ratings.scale=1-5"]`."""

_MAX_BYTES = 1 << 20
_KEYS = {field.name: field for field in fields(Declaration) if field.name != "table"}
_SCALE = re.compile(r"(-?[\d.]+) *(?:-|–|,|to|\.\.) *(-?[\d.]+)")


def combined(*sources: Declare) -> dict[str, dict[str, Any]]:
    """Checked declarations as plain data. Of two that set the same key, the later one holds."""
    found: dict[str, dict[str, Any]] = {}
    for table, key, value in (item for source in sources for item in _items(source)):
        choose(TABLES, table, "table")
        key, _, column = key.partition(".")
        choose(_KEYS, key, "declaration")
        try:
            given = _checked(table, key, {column: value} if column else value)
        except InputError as error:
            raise InputError(f"{table}.{key}: {error}") from None
        own = found.setdefault(table, {})
        own[key] = own.get(key, {}) | given if key == "columns" else given
    return found


def declarations(*sources: Declare) -> dict[str, Declaration]:
    """A Declaration for every table, empty where the sources say nothing."""

    def frozen(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: frozen(item) for key, item in value.items()}
        return tuple(value) if isinstance(value, list) else value

    given = frozen(combined(*sources))
    return {table: replace(Declaration(table), **given.get(table, {})) for table in TABLES}


def read_declarations(path: Path) -> dict[str, dict[str, Any]]:
    """A folder's `declare.toml`."""
    text = read_text(path, _MAX_BYTES)
    try:
        return combined(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}", path) from None
    except InputError as error:
        raise InputError(error.cause, path) from None


def _items(source: Declare) -> Iterable[tuple[str, str, object]]:
    if isinstance(source, Mapping):
        for table, keys in source.items():
            if not isinstance(keys, Mapping):
                raise InputError(f"'{table}' must be a table's name, with declarations under it")
            yield from ((table, key, value) for key, value in keys.items())
        return
    for text in [source] if isinstance(source, str) else source or ():
        if not (found := re.fullmatch(r"\s*(\w+)\.([\w.]+)\s*=\s*(.*)", str(text))):
            raise InputError(f"write '{text}' as TABLE.KEY=VALUE, such as ratings.scale=1-5")
        yield found[1], found[2], found[3]


def _checked(table: str, key: str, value: object) -> object:
    if key == "columns":
        return _columns(table, value)
    if key in ("header", "ignore", "keep", "categorical"):
        return _names(value)
    if key == "scale":
        return _scale(table, value)
    if key == "exact_ids":
        return choose({"true": True, "false": False}, str(value).lower(), "value")
    if not isinstance(value, str | Path):
        raise InputError(f"expected text, not {value!r}")
    if key == "decimal":
        choose({".": ".", ",": ","}, str(value), "decimal mark")
    if key == "encoding":
        try:
            "a".encode(str(value))
        except (LookupError, ValueError):
            raise InputError(f"unknown encoding '{value}'; try cp1252 or shift_jis") from None
    if key == "time_format" and value not in _named_time_formats():
        _check_format(str(value))
    return str(value)


def _names(value: object) -> list[str]:
    names = value.split(",") if isinstance(value, str) else value
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise InputError(f"expected names of columns, not {value!r}")
    return [name.strip() for name in names if name.strip()]


def _columns(table: str, value: object) -> dict[str, list[str]]:
    if not isinstance(value, Mapping):
        raise InputError("say which column, as columns.user_id=member")
    known = {column.name: column for column in TABLES[table].columns}
    columns = {name: _names(given) for name, given in value.items()}
    for name, given in columns.items():
        if choose(known, name, "column").kind != "time" and len(given) > 1:
            columns[name] = [value[name]] if isinstance(value[name], str) else given
            if len(columns[name]) > 1:
                raise InputError(f"name one column for {name}")
    return columns


def _scale(table: str, value: Any) -> list[float]:
    if not any(column.name == "rating" for column in TABLES[table].columns):
        raise InputError("only ratings, venues and reviews have a scale")
    with suppress(TypeError, ValueError):
        found = _SCALE.fullmatch(value.strip()) if isinstance(value, str) else None
        low, high = map(float, found.groups() if found else [] if isinstance(value, str) else value)
        if -1e9 < low < high < 1e9:
            return [low, high]
    raise InputError(f"expected the worst and the best rating, as 1-5, not {value!r}")


def _check_format(form: str) -> None:
    """A format must give back the date that it writes, and the hour if it has one."""
    time = datetime(2024, 5, 31, 18, tzinfo=UTC)
    with suppress(ValueError, re.error):
        read = datetime.strptime(time.strftime(form), form)
        if read.date() == time.date() and read.hour != 6 and "%Z" not in form:
            return
    names = ", ".join(_named_time_formats())
    raise InputError(
        f"expected {names}, or a pattern with year, month and day such as %d/%m/%y %H:%M; "
        "%I needs %p, and a zone is %z"
    )


def _named_time_formats() -> tuple[str, ...]:
    from ltr.core.tables.cells import COUNTED_TIMES, DATE_ORDERS  # `--help` need not wait for Arrow

    return (*DATE_ORDERS, *COUNTED_TIMES)
