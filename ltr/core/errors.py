"""The errors that users can act on. The command line prints them and exits with status 2."""

import difflib
import importlib
from collections.abc import Iterable, Mapping
from os import PathLike
from types import ModuleType
from typing import TypeVar

T = TypeVar("T")


class LtrError(Exception):
    """Something that the user can put right, such as a missing extra or a service that is down.

    Any other exception is a fault in ltr. The command line prints the message, with status 2.

    Examples
    --------
    >>> issubclass(InputError, LtrError)  # so one `except ltr.LtrError` catches both
    True
    """


class InputError(LtrError, ValueError):
    """A bad file, table, argument or setting. It is a `ValueError` too.

    Parameters
    ----------
    message
        What is wrong, and how to put it right. It is kept as `cause`.
    path, line
        The file and its line, where they are known. They are kept under these names.

    Examples
    --------
    >>> print(InputError("lat 'x' is not a number", "venues.csv", 7))
    venues.csv, line 7: lat 'x' is not a number
    """

    def __init__(
        self, message: str, path: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        place = f"{path}, line {line}" if path and line else path
        super().__init__(f"{place}: {message}" if place else message)
        self.cause, self.path, self.line = message, path, line


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else all of them."""
    names = list(known)
    close = difflib.get_close_matches(name.lower(), names, n=1)
    return f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(names)}"


def choose(registry: Mapping[str, T], name: str, kind: str) -> T:
    """Look up a name that a user typed."""
    if name not in registry:
        raise InputError(f"unknown {kind} '{name}'; {did_you_mean(name, registry)}")
    return registry[name]


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise LtrError(
            f"this needs the '{extra}' extra ({error.name} is missing); "
            f"in ltr's checkout, run: pip install '.[{extra}]'"
        ) from error
