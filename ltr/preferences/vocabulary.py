"""The vocabulary of requests: everyday words for kinds of place, needs, occasions and prices."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import resources
from typing import NamedTuple

from ltr.preferences.glosses import categories_with, gloss_owners, key_terms, known_categories
from ltr.text.lexicon import lexicon, singular
from ltr.text.taxonomy import broad_classes, category_key
from ltr.text.terms import STOP_WORDS, words

Phrase = tuple[str, ...]
Keys = tuple[str, ...]
"""Categories or tags, each as `category_key` spells it."""

_GENERAL_HEADS = {"food", "cuisine", "restaurant", "dish"}


@dataclass(frozen=True)
class Condition:
    """A need, an occasion or a price. `vocabulary.toml` explains the fields."""

    name: str
    part: str
    """`needs`, `occasions` or `prices`."""
    has: Keys
    lacks: Keys
    last: Keys
    kinds: Keys
    second: Keys
    sought: bool
    refusable: bool
    reason: str

    @property
    def words(self) -> str:
        """What a venue's own text might call it. There is no such word for a first visit."""
        if self.sought or (self.part == "needs" and self.reason and not self.has):
            return self.name
        return self.has[0] if self.has and (self.reason or not broad_classes(self.has[0])) else ""


class Meant(NamedTuple):
    """The categories that some words stand for."""

    best: Keys
    second: Keys = ()
    """Those that would do for someone who wants it."""
    also_refused: Keys = ()
    """Those that someone who refuses it refuses too."""


class Vocabulary:
    """`vocabulary.toml`, with every phrase and category in its normal spelling."""

    def __init__(self, text: str) -> None:
        data = tomllib.loads(text)
        self.empty = {word for phrase in _phrases(data["empty"]) for word in phrase}
        self.empty.update(phrase_of(" ".join(STOP_WORDS)))
        self.ambiguous = set(_phrases(data["ambiguous"]))
        self.chains = set(_phrases(data["chains"]))
        self.times: dict[Phrase, str] = _by_phrase(data["times"])
        self.hours: dict[Keys, str] = {_keys(k): hours for k, hours in data["hours"].items()}
        self.appeal: dict[Keys, float] = {_keys(k): worth for k, worth in data["appeal"].items()}
        refused = _by_phrase(data["also_refused"])
        self.kinds: dict[Phrase, Meant] = {}
        for phrase, kinds in _by_phrase(data["kinds"]).items():
            best, _, second = kinds.partition(";")
            self.kinds[phrase] = Meant(_keys(best), _keys(second), _keys(refused.get(phrase, "")))
        self.conditions: dict[str, Condition] = {}
        self.says: dict[Phrase, Condition] = {}
        self.unless: dict[Phrase, Condition] = {}
        for part in ("needs", "occasions", "prices"):
            for name, entry in data[part].items():
                self.conditions[name] = made = Condition(
                    name,
                    part,
                    _keys(entry.get("has", "")),
                    _keys(entry.get("lacks", "")),
                    _keys(entry.get("last", "")),
                    _keys(entry.get("kinds", "").partition(";")[0]),
                    _keys(entry.get("kinds", "").partition(";")[2]),
                    entry.get("sought", False),
                    entry.get("refusable", False),
                    entry.get("reason", ""),
                )
                self.says |= dict.fromkeys(_phrases(f"{name}, {entry['says']}"), made)
                self.unless |= dict.fromkeys(_phrases(entry.get("unless", "")), made)

    def names(self, part: str) -> list[str]:
        """The names of the `needs`, the `occasions` or the `prices`."""
        return [name for name, each in self.conditions.items() if each.part == part]


@cache
def vocabulary() -> Vocabulary:
    """The vocabulary that comes with ltr."""
    return Vocabulary(resources.files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))


@lru_cache(maxsize=1 << 14)
def phrase_of(text: str) -> Phrase:
    """A text's words in the singular. Stems would not do: `busy` and `business` have one.

    >>> phrase_of("Kids' high-chairs")
    ('kid', 'high', 'chair')
    """
    return tuple(map(singular, words(text)))


@lru_cache(maxsize=1 << 14)
def meant_by(text: str) -> Meant | None:
    """The categories that the whole text stands for, if it is known by its spelling.

    >>> meant_by("Art museums").best, meant_by("pad thai").best, meant_by("money museum")
    (('art museum',), ('thai restaurant',), None)
    """
    phrase, key = phrase_of(text), category_key(text)
    for form in (phrase, phrase[:-1] if phrase[-1:] and phrase[-1] in _GENERAL_HEADS else ()):
        if meant := vocabulary().kinds.get(form):
            return meant
    owners = gloss_owners().get(key_terms(text), [])
    if key in known_categories():
        is_dish = broad_classes(key) == ("Food",)  # without ramen shops, Japanese ones will do
        return Meant((key,), tuple(o for o in owners if is_dish and o.endswith(" restaurant")))
    if named := categories_with(text):
        return Meant(tuple(named[:1]), tuple(named[1:]))
    if owners:
        return Meant(tuple(owners))
    return Meant((key,)) if lexicon().classes.get(tuple(key.split())) else None


def _items(text: str) -> list[str]:
    return [item for part in text.split(",") if (item := " ".join(part.split()))]


def _phrases(text: str) -> Iterable[Phrase]:
    return map(phrase_of, _items(text))


def _keys(text: str) -> Keys:
    return tuple(dict.fromkeys(map(category_key, _items(text))))


def _by_phrase(table: Mapping[str, str]) -> dict[Phrase, str]:
    return {phrase: value for names, value in table.items() for phrase in _phrases(names)}
