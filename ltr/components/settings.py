"""The settings that generators and feature groups share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainSerializer

from ltr.components.plugins import as_list
from ltr.core.files import is_path
from ltr.trec.runs import name_runs

IN_MEMORY = "(made in Python)"


def _by_name(given: Any) -> dict[str, Any]:
    """A file is named by its stem unless written `NAME=FILE`, and a folder stands for its files."""
    if not isinstance(given, Mapping):
        files = [each for each in as_list(given) if not _is_named(each)]
        named = [each.split("=", 1) for each in as_list(given) if _is_named(each)]
        given = {**(name_runs(files) if files else {}), **dict(named)}
    return {name: str(run) if is_path(run) else run for name, run in given.items()}


def _is_named(run: Any) -> bool:
    return isinstance(run, str) and "=" in run[1:] and not Path(run).exists()


def _label(run: Any) -> str:
    return run if isinstance(run, str) else IN_MEMORY


OutsideRuns = Annotated[
    dict[str, Annotated[Any, PlainSerializer(_label)]], BeforeValidator(_by_name)
]
"""Files, or in Python also frames, by name."""
