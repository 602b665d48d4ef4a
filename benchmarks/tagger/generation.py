"""Requests with a tag for each token, generated from model-labelled phrasings."""

import math
import random
import re
import tomllib
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ltr.preferences.glosses import known_phrases
from ltr.preferences.tagger import OTHER, PLACE, REFUSED, TOKEN, WANTED

SIGNS = {"+": WANTED, "-": REFUSED, "@": PLACE, "0": OTHER}
PARTS = 5
"""Each phrasing belongs to one of this many parts, so that some can be held out."""

_JOINTS = (
    ", ",
    ", ",
    ", ",
    ". ",
    ". ",
    " ",
    "; ",
    " - ",
    ", but ",
    " but ",
    " and ",
    ", so ",
    "! ",
)
_SHAPES = {
    ("wanting",): 3,
    ("wanting_in_the_negative",): 1.5,
    ("refusing",): 4,
    ("both",): 2,
    ("mentioning",): 0.5,
    ("wanting", "refusing"): 5,
    ("refusing", "wanting"): 3,
    ("refusing", "refusing"): 0.5,
    ("refusing", "wanting_in_the_negative"): 0.5,
    ("wanting_in_the_negative", "refusing"): 0.5,
    ("wanting", "refusing", "wanting"): 0.5,
    ("aside",): 0.7,
}
"""The clauses of a request, and how often it has them."""


class Example(NamedTuple):
    """A generated request."""

    text: str
    tokens: list[str]
    tags: list[int]
    parts: set[int]
    """Those of the phrasings that it is made of."""


def _read(name: str) -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name(name).read_text("utf-8"))


PHRASINGS = {kind: lines.strip().splitlines() for kind, lines in _read("phrasings.toml").items()}
FILLERS = {slot: " ".join(text.split()).split(", ") for slot, text in _read("fillers.toml").items()}


def generate(count: int, parts: set[int], seed: int) -> list[Example]:
    """Requests that are made of the phrasings of these parts alone."""
    rng, used = random.Random(seed), set()
    own = {kind: [p for p in lines if _part(p) in parts] for kind, lines in PHRASINGS.items()}
    weights = {kind: [*map(_weight, lines)] for kind, lines in own.items()}

    def clause(kind: str) -> str:
        if not own[kind]:
            return ""
        (phrasing,) = rng.choices(own[kind], weights[kind])
        used.add(_part(phrasing))
        return _clause(phrasing, rng)

    examples = []
    while len(examples) < count:
        used.clear()
        if (example := _example(_request(clause, rng), set(used))).tokens:
            examples.append(example)
    return examples


def _part(phrasing: str) -> int:
    return zlib.crc32(phrasing.encode()) % PARTS


def _weight(phrasing: str) -> float:
    """A phrasing with many choices needs more requests to show them."""
    return math.sqrt(1 + phrasing.count("|"))


def _request(clause: Callable[[str], str], rng: random.Random) -> str:
    (kinds,) = rng.choices([*_SHAPES], [*_SHAPES.values()])
    clauses = [*map(clause, kinds)]
    if rng.random() < 0.2:
        at = kinds.index("wanting") if "wanting" in kinds else -1
        clauses[at] += rng.choice([" ", " ", ", "]) + clause("place")
    while rng.random() < 0.3:
        aside = clause("aside")
        if aside.startswith(("for ", "with ", "on ", "at ", "this ", "that ", "where we")):
            clauses[rng.randrange(len(clauses))] += f" {aside}"
        else:
            clauses.insert(rng.randint(0, len(clauses)), aside)
    text = "".join(clause + rng.choice(_JOINTS) for clause in clauses[:-1]) + clauses[-1]
    text += rng.choice(["", "", "", "", ".", "?", "!"])
    if (style := rng.random()) < 0.4:
        return re.sub(r"(^|[.!?] )(\[.)?[a-z]", lambda found: found[0].upper(), text)
    return text.lower() if style < 0.6 else text


def _clause(phrasing: str, rng: random.Random) -> str:
    chosen = re.sub(r"\(([^()]*)\)", lambda found: rng.choice(found[1].split("|")), phrasing)
    filled = re.sub(r"\{(.)(\w+)\}", lambda found: _things(found[1], found[2], rng), chosen)
    return " ".join(filled.replace("<", "(").replace(">", ")").split())


def _things(sign: str, slot: str, rng: random.Random) -> str:
    """One thing for a slot, or a list of several."""
    listable = slot in ("thing", "food", "quality", "ware", "brand")
    (count,) = rng.choices([1, 2, 3], [16, 4, 1]) if listable else (1,)
    *most, last = (_thing(sign, slot, rng) for _ in range(count))
    joint = rng.choice([" or ", " or ", " and ", " and ", ", or ", "/", " & "])
    return ", ".join(most) + joint + last if most else last


def _thing(sign: str, slot: str, rng: random.Random) -> str:
    article = ""
    if slot == "thing":
        slots = {"food": 8, "place": 7, "topic": 2, "brand": 1 + (sign == "-"), "known": 2}
        (slot,) = rng.choices([*slots], [*slots.values()])
        article = rng.choice(["", "", "a ", "a ", "the ", "some "]) if slot == "place" else ""
    rare = slot == "known" or (slot == "food" and rng.random() < 0.1)
    text = rng.choice(known_phrases() if rare else FILLERS[slot])
    if "[" in text:
        return text.replace("[", f"[{sign}")
    if text.startswith("a "):
        article, text = "a ", text[2:]
    if slot in ("food", "place") and rng.random() < 0.1:
        text = f"{rng.choice(FILLERS['quality'])} {text}"
    tail = rng.choice([" place", " places", " joints", " stuff", " spot"])
    return f"{article}[{sign}{text}]" + tail * (slot == "food" and rng.random() < 0.08)


def _example(marked: str, parts: set[int]) -> Example:
    tokens, tags, text = [], [], ""
    for sign, span, plain in re.findall(r"\[(.)([^\]]*)\]|([^\[]+)", marked):
        found = TOKEN.findall(span or plain)
        tokens += found
        tags += [SIGNS[sign or "0"]] * len(found)
        text += span or plain
    return Example(text, tokens, tags, parts)
