"""Runs that are made as they are read, since twenty of ten million rows do not fit in memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

Run = TypeVar("Run")


class LazyRuns(Mapping[str, Run]):
    """Runs by name. Each is made by `make(name)` whenever it is read, and is not kept."""

    def __init__(self, names: Iterable[str], make: Callable[[str], Run]) -> None:
        self._names, self._make = dict.fromkeys(names), make

    def __getitem__(self, name: str) -> Run:
        if name not in self._names:
            raise KeyError(name)
        return self._make(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<runs of {', '.join(self)}>"


def together(*parts: Mapping[str, Run]) -> LazyRuns[Run]:
    """The runs of several mappings, without reading any."""
    owners = {name: part for part in parts for name in part}
    return LazyRuns(owners, lambda name: owners[name][name])
