"""The lexicon of category words, and the one spelling that it gives each category name."""

import functools
import re
import tomllib
from importlib import resources

from ltr.text.terms import words

Phrase = tuple[str, ...]

_PLURAL = re.compile(r"(?<=ch|sh|ss)es$|(?<=\w\w[^sui])s$")
_LONGEST_NAME = 60  # letters; anything longer is no category, and is not worth splitting


class Lexicon:
    """`lexicon.toml`, with every phrase in its normal spelling."""

    def __init__(self, text: str) -> None:
        data = tomllib.loads(text)
        lists = [entries for entries in data.values() if isinstance(entries, str)]
        lists += [*data["classes"].values(), *data["synonyms"], *data["synonyms"].values()]
        phrases = [phrase for entries in lists for phrase in _phrases(entries)]
        known = {word: word for phrase in phrases for word in phrase} | data["spellings"]
        self._forms = {form: known[word] for word in known for form in _inflections(word)} | known
        self._synonyms = {
            "".join(phrase): tuple(name.split("_"))
            for name, entries in data["synonyms"].items()
            for phrase in _phrases(entries)
        }
        self._spellings = {"".join(phrase): phrase for phrase in phrases}
        self._fillers = set(data["fillers"].split())
        self._cuisines = set(_phrases(data["cuisines"]))
        self._wares = set(_phrases(data["wares"]))
        self.classes: dict[Phrase, tuple[str, ...]] = dict.fromkeys(self._cuisines, ("Food",))
        for name, entries in data["classes"].items():
            for phrase in _phrases(entries):
                found = self.classes.get(phrase, ())
                self.classes[phrase] = found if name == "none" else (*found, name)
        for name, entries in data["synonyms"].items():  # `women's clothing` ends in a synonym
            for phrase in _phrases(entries):
                self.classes.setdefault(phrase, self.classes[tuple(name.split("_"))])
        self.branches: dict[Phrase, tuple[str, ...]] = {}
        for name, entries in data["branches"].items():
            for phrase in map(self.spell, entries.split()):
                found = self.branches.get(phrase, ())
                self.branches[phrase] = found if name == "none" else (*found, name)
        self.generic = {self.spell(entry) for entry in data["generic"].split()}
        self.umbrellas = {self.spell(entry) for entry in data["umbrellas"].split()}
        self.meals = set(_phrases(data["meals"]))
        self.proper = {word for phrase in self._cuisines for word in phrase}

    def spell(self, name: str) -> Phrase:
        """`Thai`, `thai_restaurant` and `thairestaurants` all give (thai, restaurant)."""
        found = words(re.sub(r"[&/,+]|\bor\b", " and ", name))
        phrase = self._standard(tuple(part for word in found for part in self._split(word)))
        if phrase[1:] and phrase[-1] in self._fillers:
            dish = self._standard(phrase[:-1])
            if self.classes.get(dish) == ("Food",):
                phrase = dish
        if phrase in self._wares:
            return (*phrase, "shop")
        if phrase[1:] and phrase[-1] == "store" and phrase[:-1] in self._wares:
            return (*phrase[:-1], "shop")
        return (*phrase, "restaurant") if phrase in self._cuisines else phrase

    def _standard(self, phrase: Phrase) -> Phrase:
        joined = "".join(phrase)
        return self._synonyms.get(joined) or self._spellings.get(joined, phrase)

    def _split(self, word: str) -> Phrase:
        """The fewest known words that spell `word`, after at most one unknown beginning."""
        if word in self._forms or len(word) > _LONGEST_NAME:
            return (self._forms.get(word, word),)
        tails: dict[int, Phrase] = {len(word): ()}
        for start in reversed(range(len(word))):
            ways = [
                (self._forms[word[start:end]], *tail)
                for end, tail in tails.items()
                if word[start:end] in self._forms
            ]
            if ways:
                tails[start] = min(ways, key=len)
        if 0 in tails:
            return tails[0]
        # Short words end others by chance, as `ale` ends `sale`.
        starts = [start for start, tail in tails.items() if start > 2 and tail and tail[0][3:]]
        start = min(starts, default=0)
        return (word[:start], *tails[start]) if start else (singular(word),)


@functools.cache
def lexicon() -> Lexicon:
    """The lexicon that comes with ltr."""
    return Lexicon(resources.files(__package__).joinpath("lexicon.toml").read_text("utf-8"))


def _phrases(entries: str) -> list[Phrase]:
    return [tuple(entry.split("_")) for entry in entries.split()]


def _inflections(word: str) -> list[str]:
    """A word's plural or singular, and the plural less its `s`, as the 2015 crawl has it."""
    if word.endswith(("ss", "x", "ch", "sh")):
        return [word + "es", word + "e"]
    if word.endswith("s"):
        return [word[:-1]]
    if re.search("[^aeiou]y$", word):
        return [word[:-1] + "ies", word[:-1] + "ie"]
    return [word + "s"] if len(word) > 2 else []


def singular(word: str) -> str:
    """A lower-case English word without its plural ending."""
    return re.sub(r"(?<=\w\w)ies$", "y", word) if word.endswith("ies") else _PLURAL.sub("", word)
