"""Load users' own code, named as `module:Name` or `file.py:Name`."""

import importlib
import runpy
from functools import lru_cache
from pathlib import Path
from typing import Any

from ltr.core.errors import InputError, choose
from ltr.core.files import sha256


def load_plugin(reference: str) -> Any:
    """The named object of an installed module or of a Python file."""
    source, _, name = reference.rpartition(":")
    if not source:
        raise InputError(f"'{reference}' must be written as module:Name or file.py:Name")
    try:
        if source.endswith(".py"):
            names = _run(Path(source).resolve(), sha256(source))
        else:
            names = vars(importlib.import_module(source))
    except (ImportError, OSError, SyntaxError) as error:
        raise InputError(f"{reference} cannot be loaded: {error}") from None
    public = {key: value for key, value in names.items() if not key.startswith("_")}
    return choose(public, name, f"name in {source}:")


@lru_cache
def _run(path: Path, digest: str) -> dict[str, Any]:
    """Run a file once for each of its contents. Its classes go to Dask workers by value."""
    return runpy.run_path(str(path))
