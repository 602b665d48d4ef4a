"""Runs that are made as they are read, since twenty of ten million rows do not fit in memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any


class LazyRuns(Mapping[str, Any]):
    """`make` of each name."""

    def __init__(self, names: Iterable[str], make: Callable[[str], Any]) -> None:
        self._names, self._make = dict.fromkeys(names), make

    def __getitem__(self, name: str) -> Any:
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


def together(*parts: Mapping[str, Any]) -> LazyRuns:
    """The runs of several mappings, without reading any."""
    owners = {name: part for part in parts for name in part}
    return LazyRuns(owners, lambda name: owners[name][name])
