"""The Yelp Open Dataset's attributes as tags in plain words, facilities and a price."""

import ast
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from ltr.data.sources.facilities import facilities_cell

ALWAYS_OPEN = "open 24 hours"

# Parking and ways to pay are left out: no one goes for them, and `parking` would match `parks`.
_FEATURES = {
    "goodforkids": "good for kids",
    "goodforgroups": "good for groups",
    "goodfordancing": "good for dancing",
    "outdoorseating": "outdoor seating",
    "takeout": "takeout",
    "delivery": "delivery",
    "drivethru": "drive-through",
    "caters": "catering",
    "reservations": "takes reservations",
    "takesreservations": "takes reservations",
    "tableservice": "table service",
    "waiterservice": "table service",
    "happyhour": "happy hour",
    "hastv": "TV",
    "byob": "bring your own bottle",
    "dogsallowed": "dogs allowed",
    "wheelchairaccessible": "wheelchair accessible",
    "open24hours": ALWAYS_OPEN,
}
_GROUPS = {
    "ambience": "{}",
    "dietaryrestrictions": "{}",
    "goodfor": "good for {}",
    "goodformeal": "good for {}",
    "music": "{} music",
}
_CHOICES = {
    "alcohol": {"full_bar": "full bar", "beer_and_wine": "beer and wine"},
    "noiselevel": {"quiet": "quiet", "loud": "loud", "very_loud": "loud"},
    "attire": {"dressy": "dressy", "formal": "formal"},
    "wifi": {"free": "free wifi", "paid": "wifi"},
}
_FACILITIES = {
    "wheelchairaccessible": "wheelchair access",
    "wifi": "wifi",
    "outdoorseating": "outdoor seating",
    "goodforkids": "children",
    "goodforgroups": "groups",
    "noiselevel": "quiet",
    "delivery": "delivery",
    "takeout": "takeaway",
    "reservations": "reservations",
    "takesreservations": "reservations",
    "tableservice": "table service",
    "waiterservice": "table service",
    "dogsallowed": "dogs",
    "happyhour": "happy hour",
    "hastv": "tv",
    "goodfordancing": "dancing",
    "acceptscreditcards": "cards",
    "businessacceptscreditcards": "cards",
}
_ANSWERS = {"True": True, "free": True, "paid": True, "quiet": True}
_ANSWERS |= {"False": False, "no": False, "loud": False, "very_loud": False}
_DIETS = ("vegan", "vegetarian", "gluten-free", "halal", "kosher")
_SPELLINGS = {"latenight": "late night", "background_music": "background", "dj": "DJ"}


def read_attributes(attributes: Mapping[str, object] | None) -> dict[str, Any]:
    """A venue's `tags`, `facilities` and `price`, from either layout.

    >>> read_attributes({"GoodForKids": "True", "WiFi": "u'no'", "RestaurantsPriceRange2": "2"})
    {'tags': 'good for kids', 'facilities': 'children=yes|wifi=no', 'price': 2}
    """
    # The 2014 layout has both `Good for Kids` and `Good For Kids`, and they may disagree.
    pairs = [
        (_key(name), _literal(value) if isinstance(value, str) else value)
        for name, value in (attributes or {}).items()
    ]
    values = dict(pairs)
    price = values.get("pricerange", values.get("pricerange2"))
    words = sorted({word for key, value in values.items() for word in _words(key, value)})
    return {
        "tags": "|".join(words) or None,
        "facilities": facilities_cell(fact for pair in pairs for fact in _facts(*pair)),
        "price": price if price in (1, 2, 3, 4) else None,
    }


def _facts(key: str, value: object) -> Iterator[tuple[str, bool]]:
    """What an attribute says that a venue has or lacks."""
    if not isinstance(value, dict):
        if key in _FACILITIES and str(value) in _ANSWERS:
            yield _FACILITIES[key], _ANSWERS[str(value)]
    elif key == "dietaryrestrictions":
        stated = (diet for diet in _DIETS if isinstance(value.get(diet), bool))
        yield from ((diet.replace("-", " "), value[diet]) for diet in stated)
    elif key in ("parking", "businessparking") and True in value.values():
        yield "parking", True  # a venue that nobody has described has False for every kind


def _words(key: str, value: object) -> Iterator[str]:
    if value is True and key in _FEATURES:
        yield _FEATURES[key]
    elif isinstance(value, str) and value in _CHOICES.get(key, ()):
        yield _CHOICES[key][value]
    elif isinstance(value, dict) and key in _GROUPS:
        for name, holds in value.items():
            if holds is True and not name.startswith("no_"):
                yield _GROUPS[key].format(_SPELLINGS.get(name, name))


@lru_cache(maxsize=1 << 10)
def _key(name: str) -> str:
    return re.sub(r"^restaurants|\W", "", name.lower())


@lru_cache(maxsize=1 << 14)
def _literal(text: str) -> object:
    """The current layout has each value as Python wrote it: `True`, `u'free'`, `{'dj': False}`."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, MemoryError, RecursionError):
        return text
