"""One taxonomy for every source: the PITT paper's specific (level 2) and broad (level 1) kinds.

The paper assigns level 1 by hand (section 4.3.1). Here a lexicon does it, by a name's head word.
"""

import re
from functools import lru_cache
from itertools import groupby

from ltr.text.lexicon import Phrase, lexicon

CLASSES = ("Food", "Art & Entertainment", "Nightlife", "Outdoor", "Shopping", "Tour")

_UNSPACED = re.compile("(?<=[\u3040-\u9fff]) (?=[\u3040-\u9fff])")
_NATIONALITY = re.compile(r"\w{3,}(ese|[^c]ian|[^i]an|ish)")


@lru_cache(maxsize=1 << 16)
def category_key(name: str) -> str:
    """The one spelling of a category's name; empty for a generic one such as `establishment`."""
    phrase = lexicon().spell(name)
    return "" if phrase in lexicon().generic else _UNSPACED.sub("", " ".join(phrase))


@lru_cache(maxsize=1 << 17)
def specific_categories(cell: str | None) -> tuple[str, ...]:
    """The level-2 keys, sorted, of a `categories` cell.

    A path gives its last level. Generic names go (section 4.2), and so does an umbrella such as
    `restaurant` beside a narrower category of its class.

    >>> specific_categories("Restaurants|Thai|establishment|Arts > Art Museums")
    ('art museum', 'thai restaurant')
    """
    keys: set[str] = set()
    for path in category_paths(cell):
        keys.add(path[-1])
        # A name that the lexicon cannot place takes its class from the levels above it.
        keys.update([key for key in path if _lookup(key) is not None][-1:])
    umbrellas = {key for key in keys if is_umbrella(key)}
    covered = {name for key in keys - umbrellas for name in broad_classes(key)}
    return tuple(sorted(keys - {key for key in umbrellas if covered >= set(broad_classes(key))}))


def category_paths(cell: str | None) -> list[list[str]]:
    """The keys of each category in a cell, from its broadest level to its narrowest."""
    paths = cell.split("|") if isinstance(cell, str) else []
    keyed = ([key for key in map(category_key, path.split(">")) if key] for path in paths)
    return [path for path in keyed if path]


def broad_classes(key: str) -> tuple[str, ...]:
    """A category's level-1 classes: several for `brewpub`, none for `dentist`."""
    return _lookup(category_key(key)) or ()


@lru_cache(maxsize=1 << 17)
def venue_classes(cell: str | None) -> tuple[str, ...]:
    """The level-1 classes of a `categories` cell, in which a path counts for more than a word.

    >>> venue_classes("sports and recreation > curling club"), venue_classes("curling club")
    (('Outdoor',), ('Nightlife',))
    """
    found = {name for path in category_paths(cell) for name in _path_classes(path)[-1]}
    return tuple(name for name in CLASSES if name in found)


def _path_classes(path: list[str]) -> list[tuple[str, ...]]:
    """The broad classes that each level of a category's path points to.

    Below a level that the lexicon lists, a guess from a name's last word must agree with it: a
    `mobile home park` under `services and business` is no park.
    """
    levels: list[tuple[str, ...]] = []
    classes: tuple[str, ...] = ()
    settled = False
    for key in path:
        phrase, guess = tuple(key.split()), _lookup(key)
        if len(path) > 1 and phrase in lexicon().branches:
            classes, settled = lexicon().branches[phrase], True
        elif phrase in lexicon().classes:
            classes, settled = lexicon().classes[phrase], True
        elif guess is not None and (not settled or not guess or set(guess) & set(classes)):
            classes = guess
        levels.append(classes)
    return levels


def is_service(key: str) -> bool:
    """Whether a category is known to be in no class, as `dentist` is."""
    return _lookup(key) == ()


def is_umbrella(key: str) -> bool:
    """Whether a category is as broad as `restaurant` or `shop`."""
    return tuple(key.split()) in lexicon().umbrellas


def category_label(key: str) -> str:
    """A key as it would stand in a sentence: `Thai restaurant`, `art museum`."""
    proper = lexicon().proper if _lookup(key) == ("Food",) else set()
    return " ".join(word.title() if word in proper else word for word in key.split())


@lru_cache(maxsize=1 << 17)
def in_category(cell: str | None, wanted: str) -> bool:
    """Whether a search for `wanted` finds a venue with these categories.

    `museum` finds `art museum` and whatever is filed below a museum; a class finds all of its own.
    """
    key = category_key(wanted)
    classes = set(broad_classes(key))
    levels = [
        level
        for path in category_paths(cell)
        for level in zip(path, _path_classes(path), strict=True)
    ]
    if key == "restaurant":
        if any(tuple(level.split()) in lexicon().meals for level, _ in levels):
            return True
    elif key in map(category_key, CLASSES) or is_umbrella(key):
        return bool(classes & set(venue_classes(cell)))
    # The name must end the level, or a part of it, and in the same sense: a juice bar is no bar.
    return any(
        level == key or (f" {key} and " in f" {level} and " and (not classes or classes & set(own)))
        for level, own in levels
    )


@lru_cache(maxsize=1 << 16)
def _lookup(key: str) -> tuple[str, ...] | None:
    """The classes of each part of a name such as `bar and grill`. None if no word is known."""
    phrase = tuple(key.split())
    if phrase in lexicon().classes:
        return lexicon().classes[phrase]
    parts = [tuple(part) for joint, part in groupby(phrase, "and".__eq__) if not joint]
    heads = [classes for classes in map(_head_classes, parts) if classes is not None]
    if not heads:
        return ("Food",) if _NATIONALITY.fullmatch(key) else None
    if not heads[-1]:  # `shoe and watch repair` is a repair
        return ()
    return tuple(name for name in CLASSES if any(name in classes for classes in heads))


def _head_classes(phrase: Phrase) -> tuple[str, ...] | None:
    """The classes of the last known phrase. A food shop is in both; a soccer club is outdoors."""
    known = lexicon().classes
    for end in range(len(phrase), 0, -1):
        for start in range(max(end - 3, 0), end):
            head = phrase[start:end]
            if head in (("shop",), ("store",), ("market",)):
                sold = _head_classes(phrase[:start])
                return ("Food", "Shopping") if sold and "Food" in sold else known[head]
            if head == ("club",) and _head_classes(phrase[:start]) == ("Outdoor",):
                return ("Outdoor",)
            if head in known:
                return known[head]
    return None
