"""What a category stands for: the things that its visitors like, or a mere errand."""

import functools
import re
import tomllib
from collections.abc import KeysView
from importlib import resources
from itertools import chain
from typing import Any

from ltr.text.taxonomy import (
    category_key,
    category_label,
    category_paths,
    in_category,
    is_service,
    is_umbrella,
    specific_categories,
    venue_classes,
)
from ltr.text.terms import terms

Terms = tuple[str, ...]

_TRADES = ("shop", "store", "restaurant")
_LONGEST_NAME = 4  # terms
_ASIDES = frozenset(terms("love like enjoy adore fan big huge really good great anything want"))


@functools.cache
def _file() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("glosses.toml").read_text("utf-8"))


def _entries(table: str) -> list[tuple[list[str], list[str]]]:
    """The category keys and the phrases of each line of a table."""
    return [
        ([*map(category_key, names.split("|"))], " ".join(phrases.split()).split(", "))
        for names, phrases in _file()[table].items()
    ]


@functools.cache
def _glosses() -> dict[str, list[str]]:
    return {key: phrases for keys, phrases in _entries("glosses") for key in keys}


@functools.cache
def _errands() -> frozenset[str]:
    return frozenset(map(category_key, _file()["errands"].split(",")))


@functools.cache
def _names() -> dict[Terms, tuple[str, list[str]]]:
    """Each name as it is written, with its categories."""
    names: dict[Terms, tuple[str, list[str]]] = {}
    for keys, written in _entries("names"):
        for name in written:
            names.setdefault(key_terms(name), (name, []))[1].extend(keys)
    return names


@functools.cache
def _proper_names() -> frozenset[Terms]:
    listed = (
        p for table in ("glosses", "names") for _, phrases in _entries(table) for p in phrases
    )
    return frozenset(
        key_terms(phrase)
        for phrase in listed
        if phrase[0].isupper() and not phrase.endswith(("food", "cuisine"))
    )


def is_proper_name(text: str) -> bool:
    """Whether a text is a known brand, artist or place, such as `Starbucks`."""
    return key_terms(text) in _proper_names()


def key_terms(text: str) -> Terms:
    """A like's terms, less the words that only say that it is liked."""
    found = terms(text)
    return tuple(term for term in found if term not in _ASIDES) or tuple(found)


def named_categories(text: str) -> list[str]:
    """The categories of the dishes, artists, teams and brands that a text names, the best first.

    >>> named_categories("I love har gow")
    ['dim sum', 'chinese restaurant']
    """
    spelt, found, start = key_terms(text), [], 0
    while start < len(spelt):
        spans = (spelt[start : start + size] for size in range(_LONGEST_NAME, 0, -1))
        span = next((span for span in spans if span in _names()), spelt[start : start + 1])
        name, keys = _names().get(span, ("", []))
        # `Queen` is a band, but neither `Queen Victoria` nor `apple juice` is about a brand.
        among_others = rf"(?:^|\b[a-z]+,? ){re.escape(name)}\b(?! [A-Z])"
        if len(span) > 1 or span == spelt or name.islower() or re.search(among_others, text):
            found += keys
        start += len(span)
    return list(dict.fromkeys(found))


@functools.lru_cache(maxsize=1 << 14)
def gloss(key: str) -> tuple[str, ...]:
    """A category's label, then the phrases of its gloss or of a broader category's.

    >>> gloss("vietnamese restaurant")[:3]
    ('Vietnamese restaurant', 'pho', 'banh mi')
    """
    glosses = _glosses()
    parts = [key] if key in glosses else key.split(" and ")
    known = (next((glosses[n] for n in broader_keys(part) if n in glosses), ()) for part in parts)
    return tuple(dict.fromkeys([category_label(key), *(p for phrases in known for p in phrases)]))


@functools.lru_cache(maxsize=1 << 16)
def is_errand(cell: str | None) -> bool:
    """Whether all of a venue's categories are such as banks, hairdressers and pharmacies."""
    # A category that the lexicon does not know may be anything.
    if not venue_classes(cell) and any(map(is_service, chain(*category_paths(cell)))):
        return True
    keys = [key for key in specific_categories(cell) if not is_service(key)]
    return bool(keys) and not any(_errands().isdisjoint(broader_keys(key)) for key in keys)


def broader_keys(key: str) -> list[str]:
    """`organic tea shop`, `organic tea`, `tea shop`, `tea`: the narrowest first."""
    words = key.split()
    ends = (len(words), len(words) - 1) if key.endswith(_TRADES) else (len(words),)
    starts = range(max(ends[-1], 1))
    return [category_key(" ".join(words[start:end])) for start in starts for end in ends]


def known_categories() -> KeysView[str]:
    """The keys of the categories that have a gloss."""
    return _glosses().keys()


def categories_with(text: str) -> list[str]:
    """The categories of which the whole text is a dish, an artist or a brand, the best first.

    >>> categories_with("Har gow"), categories_with("har gow with tea")
    (['dim sum', 'chinese restaurant'], [])
    """
    return list(dict.fromkeys(_names().get(key_terms(text), ("", []))[1]))


@functools.cache
def gloss_owners() -> dict[Terms, list[str]]:
    """For each phrase, the categories whose glosses have it."""
    owners: dict[Terms, list[str]] = {}
    for key, phrases in _glosses().items():
        for phrase in phrases:
            owners.setdefault(key_terms(phrase), []).append(key)
    return owners


@functools.cache
def known_phrases() -> tuple[str, ...]:
    """Every phrase of the glosses, and every dish, artist, team and brand."""
    entries = (*_entries("glosses"), *_entries("names"))
    return tuple(dict.fromkeys(phrase for _, phrases in entries for phrase in phrases))


@functools.lru_cache(maxsize=1 << 14)
def lineage(label: str) -> tuple[str, ...]:
    """A label, and the categories whose search finds it.

    >>> lineage("art museum"), lineage("juice bar")
    (('art museum', 'museum'), ('juice bar',))
    """
    parts = label.split(" and ")
    keys = ((part, key) for part in parts for key in (*broader_keys(part), "restaurant"))
    found = (
        k for part, k in keys if k == "restaurant" or not is_umbrella(k) if in_category(part, k)
    )
    return tuple(dict.fromkeys([label, *found]))
