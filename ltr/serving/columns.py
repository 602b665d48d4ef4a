"""The columns that a model reads from a call, and the messages on missing or misspelt ones."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from ltr.core.errors import InputError
from ltr.core.tables.schema import REQUESTS, TABLES, Schema, plain_name
from ltr.data.impressions import BESIDE_LOG
from ltr.data.protocols.protocol import BOOKKEEPING
from ltr.features.extraction import Extractor
from ltr.model.model import Model

MAX_COLUMNS = 1000
MAX_NAME = 200
_ALSO_OF_REQUESTS = ("venue_id", "intent", "time_of_day", "age", "gender", "fold", *BOOKKEEPING)
_PLACES = ("requests", "candidates", "venues")
_CLOSE = 0.8
"""How alike two names are, by `difflib`, if one is taken for a misspelling of the other."""
_KEPT_HEADERS = 256


class Header(NamedTuple):
    """What the names in a call stand for: the caller's name for each known column, by ours."""

    request: dict[str, str]
    candidates: dict[str, str]
    notes: tuple[str, ...]


class Columns:
    """What a model needs of a call. Names are matched as a file's are, so `userId` is `user_id`."""

    def __init__(self, model: Model, extractor: Extractor) -> None:
        own, data = extractor.own, extractor.world.dataset
        made = {name for group in extractor.makers for name in extractor.features_of(group)}
        self.ready_made = [n for n in extractor.names if n not in made and n not in own.meanings]
        """The columns of a features table, which each candidate must bring."""
        self.reads_world = bool(extractor.makers or model.variety or model.reranking)
        """Whether a score may depend on other tables, or on venues that are no candidates."""
        self.suit_visitors = not (self.ready_made or model.own.rates)
        """Whether the model can do with what a visitor tells the pages."""
        self.own = {table: [c.column for c in own.columns if c.table == table] for table in _PLACES}
        """The own columns, by the table in which they stood in training."""
        in_tables = {c.column for c in own.columns if "venues" in own.cells(c, data)}
        self.not_in_tables = [name for name in self.own["venues"] if name not in in_tables]
        """The venues' own columns that the venues table lacks, so that candidates must bring."""
        self.of_venues = [*self.own["venues"]]
        """Those by which a venue that is not in the tables can be ranked."""
        self.expected_of_venues = [*self.own["venues"]]
        """Those without which such a venue is ranked only with a note."""
        if self.reads_world:
            of_pairs = {"venue_id", *self.own["candidates"], *self.ready_made}
            self.of_venues += [name for name in data.venues if name not in of_pairs]
            self.expected_of_venues += filter(extractor.world.knows, ("lat", "lon", "categories"))
        timed = ["time"] if any("days" in column.parts for column in own.columns) else []
        self.needed_of_request = [*dict.fromkeys([*self.own["requests"], *timed])]
        pairs = [name for name in self.own["candidates"] if name not in in_tables]
        self.needed_of_candidates = [*self.ready_made, *pairs, *self.not_in_tables]

        self._own = [column.column for column in own.columns]
        self._of_requests = ["query_id", "user_id", "time"]
        if self.reads_world or model.finder(extractor.world).makers:
            self._of_requests = [*(c.name for c in REQUESTS.columns), *_ALSO_OF_REQUESTS]
        self.named_by_log = self._own if model.own.rates else []
        """A log's `rating` or `price` is its own, and need not be what ltr means by that."""
        self._schemas = BESIDE_LOG if model.own.rates else TABLES
        self._in_log = dict(model.own.headers)
        self._has_plugins = bool(model.features.plugins or model.candidates.plugins)
        self.match = lru_cache(_KEPT_HEADERS)(self._match)

    def person_in(self, given: Sequence[str]) -> str | None:
        """The one of a request's names that stands for `user_id`."""
        return self._in_request(given)[0].get("user_id")

    def _in_request(self, given: Sequence[str]) -> tuple[dict[str, str], list[str]]:
        in_log = {ours: theirs for ours, theirs in self._in_log.items() if ours != "venue_id"}
        known = [*self._of_requests, *self._own]
        return _matched(given, self._schemas["requests"], known, in_log, "the request")

    def _match(self, of_request: tuple[str, ...], of_candidates: tuple[str, ...] | None) -> Header:
        """An own column may stand in the request or in the candidates, as in any table."""
        request, unread = self._in_request(of_request)
        known = ["venue_id", *self.ready_made, *self._own, *self.of_venues]
        schema = self._schemas["venues"]
        pairs, others = _matched(of_candidates or (), schema, known, self._in_log, "the candidates")
        given = {*pairs, *(name for name in request if name != "venue_id")}
        require = partial(_require, in_log=self._in_log)
        require(self.needed_of_request, given, unread, "the request lacks")
        # Short names, such as `age` and `page`, are alike by chance.
        _refuse_misspelt(unread, [n for n in self._of_requests if n not in request and len(n) > 4])
        if of_candidates:
            require(["venue_id"], pairs, others, "the candidates lack")
            require(self.needed_of_candidates, given, others, "the candidates lack")
        elif of_candidates is None and (lacking := {*self.needed_of_candidates} - given):
            raise InputError(
                f"send `candidates`, as the model needs their {_listed(sorted(lacking))}"
            )
        if self._has_plugins:  # which may read any column
            request, unread = request | {name: name for name in unread}, []
        return Header(
            request, pairs, _on_unread(unread, "request") + _on_unread(others, "candidates")
        )


def _matched(
    given: Sequence[str],
    schema: Schema,
    known: Collection[str],
    in_log: Mapping[str, str],
    whose: str,
) -> tuple[dict[str, str], list[str]]:
    """The given name of each known column, and the other given names."""
    if len(given) > MAX_COLUMNS:
        raise InputError(f"{whose} may have at most {MAX_COLUMNS:,} columns")
    if not all(isinstance(name, str) and len(name) <= MAX_NAME for name in given):
        raise InputError(f"each column of {whose} needs a name of at most {MAX_NAME} characters")
    usual = {given[at]: column.name for at, column in schema.match(given).items()}
    by_plain = {plain_name(theirs): ours for ours, theirs in in_log.items()}
    by_plain |= {plain_name(name): name for name in known}
    names, unread = dict[str, str](), []
    for name in given:
        ours = name if name in known else by_plain.get(plain_name(name), usual.get(name))
        if ours is None or ours not in known:
            unread.append(name)
        elif names.setdefault(ours, name) != name:
            raise InputError(f"both '{names[ours]}' and '{name}' are the {ours} of {whose}")
    return names, unread


def _require(
    needed: Sequence[str],
    names: Collection[str],
    unread: list[str],
    lacks: str,
    in_log: Mapping[str, str],
) -> None:
    if missing := [name for name in needed if name not in names]:
        _refuse_misspelt(unread, missing)
        remedy = "" if missing == ["venue_id"] else "; send null for a value that is unknown"
        both = [" or ".join(dict.fromkeys([name, in_log.get(name, name)])) for name in missing]
        raise InputError(f"{lacks} the column{'s' * (len(missing) > 1)} {_listed(both)}{remedy}")


def _refuse_misspelt(unread: Sequence[str], absent: Sequence[str]) -> None:
    for name in unread:
        if close := difflib.get_close_matches(name.lower(), absent, 1, _CLOSE):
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
