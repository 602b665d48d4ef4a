"""JSON and JSON-lines files, with errors that name the line."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from ltr.core.errors import InputError
from ltr.core.files import StrPath, iter_lines, read_text

JsonObject = dict[str, Any]
"""An object from a file or a service. Nothing is known of its values until they are checked."""


def parse_json(text: str, path: StrPath | None = None, first_line: int = 1) -> Any:
    """Parse text that starts at `first_line` of the file at `path`."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"not valid JSON: {error.msg}, column {error.colno}", path, line) from None
    except (RecursionError, ValueError):
        raise InputError("the JSON is nested too deeply or too long", path, first_line) from None


def read_json(path: StrPath) -> Any:
    """The one JSON value in a file."""
    return parse_json(read_text(path), path)


def iter_json_lines(path: StrPath) -> Iterator[tuple[int, JsonObject]]:
    """The line number and object of each line, streamed."""
    return json_objects(iter_lines(path), path)


def json_objects(
    lines: Iterable[tuple[int, str]], path: StrPath
) -> Iterator[tuple[int, JsonObject]]:
    """`iter_json_lines` for some numbered lines of a file."""
    for number, line in lines:
        value = parse_json(line, path, number)
        if not isinstance(value, dict):
            raise InputError("expected one JSON object on each line", path, number)
        yield number, value
