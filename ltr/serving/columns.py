"""The columns that a model reads from a call, and the messages on missing or misspelt ones."""

import difflib
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from ltr.components.world import World
from ltr.core.errors import InputError
from ltr.core.tables.schema import REQUESTS, VENUES, Schema, plain_name
from ltr.data.protocols.protocol import BOOKKEEPING
from ltr.model.model import Model
from ltr.serving.calls import MAX_COLUMNS

_ALSO_OF_REQUESTS = ("venue_id", "time_of_day", "age", "gender", "fold", *BOOKKEEPING)
_CLOSE = 0.8
"""How alike two names are, by `difflib`, if one is taken for a misspelling of the other."""
_KEPT_HEADERS = 256


class Header(NamedTuple):
    """What the names in a request, or in its candidates, stand for."""

    names: dict[str, str]
    """The caller's name for each column that is known, by our name."""
    notes: tuple[str, ...]


class Columns:
    """What a model needs of a call. Names are matched as a file's are, so `userId` is `user_id`."""

    def __init__(self, model: Model, world: World) -> None:
        extractor, data = model.extractor(world).only(model.ranker.features), world.dataset
        made = {name for group in extractor.makers for name in extractor.features_of(group)}
        self.ready_made = [name for name in extractor.names if name not in made]
        """The columns of a features table, which each candidate must bring."""
        self.reads_world = bool(extractor.makers or model.variety)
        """Whether a score may depend on other tables, or on venues that are no candidates."""
        self.of_venues = [c for c in data.venues if c != "venue_id"] if self.reads_world else []
        """Those by which a venue that is not in the tables can be ranked."""
        self.suit_visitors = not self.ready_made
        """Whether the model can do with what a visitor tells the pages."""
        self._of_requests = [*data.requests, *_ALSO_OF_REQUESTS]
        self._has_plugins = bool(model.features.plugins or model.candidates.plugins)
        self.of_request = lru_cache(_KEPT_HEADERS)(self._of_request)
        self.of_candidates = lru_cache(_KEPT_HEADERS)(self._of_candidates)

    def _of_request(self, given: tuple[str, ...]) -> Header:
        names, unread = _matched(given, REQUESTS, self._of_requests, "the request")
        _refuse_misspelt(unread, [name for name in self._of_requests if name not in names])
        if self._has_plugins:  # which may read any column
            return Header(names | {name: name for name in unread}, ())
        return Header(names, _on_unread(unread, "request"))

    def _of_candidates(self, given: tuple[str, ...]) -> Header:
        known = ["venue_id", *self.ready_made, *self.of_venues]
        names, unread = _matched(given, VENUES, known, "the candidates")
        _require(["venue_id", *self.ready_made], names, unread, "the candidates lack")
        return Header(names, _on_unread(unread, "candidates"))


def _matched(
    given: Sequence[str], schema: Schema, known: Collection[str], whose: str
) -> tuple[dict[str, str], list[str]]:
    """The given name of each known column, and the other given names."""
    if len(given) > MAX_COLUMNS:
        raise InputError(f"{whose} may have at most {MAX_COLUMNS:,} columns")
    if not all(isinstance(name, str) for name in given):
        raise InputError(f"the names of the columns of {whose} must be text")
    usual = {given[at]: column.name for at, column in schema.match(given).items()}
    by_plain, names, unread = {plain_name(name): name for name in known}, dict[str, str](), []
    for name in given:
        ours = name if name in known else by_plain.get(plain_name(name), usual.get(name))
        if ours is None or ours not in known:
            unread.append(name)
        elif names.setdefault(ours, name) != name:
            raise InputError(f"both '{names[ours]}' and '{name}' are the {ours} of {whose}")
    return names, unread


def _require(needed: Sequence[str], names: Collection[str], unread: list[str], lacks: str) -> None:
    if missing := [name for name in needed if name not in names]:
        _refuse_misspelt(unread, missing)
        remedy = "" if missing == ["venue_id"] else "; send null for a value that is unknown"
        raise InputError(f"{lacks} the column{'s' * (len(missing) > 1)} {_listed(missing)}{remedy}")


def _refuse_misspelt(unread: Sequence[str], absent: Sequence[str]) -> None:
    for name in unread:
        if close := difflib.get_close_matches(name[:100].lower(), absent, 1, _CLOSE):
            raise InputError(
                f"the model has no column '{name}'; did you mean '{close[0]}'? If not, send "
                "that too, as null"
            )


def _on_unread(unread: Sequence[str], whose: str) -> tuple[str, ...]:
    note = f"Columns of the {whose} that the model does not read: {_listed(unread)}."
    return (note,) if unread else ()


def _listed(names: Sequence[str], most: int = 20) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(name[:60] for name in names[:most]) + more
