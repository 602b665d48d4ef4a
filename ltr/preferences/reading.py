"""From a request in English words to an Intent.

The tagger says which words are wanted, refused or a place. The vocabulary then picks out the needs,
occasions, prices and times. What is left keeps the person's own spelling.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, takewhile
from typing import NamedTuple

import numpy as np

from ltr.core.arrays import Bools, Floats
from ltr.core.errors import InputError
from ltr.preferences.glosses import known_categories
from ltr.preferences.intent import MAX_QUERY, WEEKDAYS, Intent
from ltr.preferences.tagger import OTHER, PLACE, REFUSED, REFUSING, TAGS, TOKEN, WANTED, is_cue, tag
from ltr.preferences.vocabulary import Phrase, meant_by, phrase_of, vocabulary
from ltr.text.embeddings import Embedder, find_embedder, why_no_embedder
from ltr.text.taxonomy import category_key

_UNSURE = (0.3, 0.6)
"""Between these chances of being refused, a thing is neither sought nor left out."""
_SURE = 0.85  # a need is dropped only if it is this likely to be refused
_LONGEST_PHRASE = 5
_CLOCK = re.compile(r"\b(\d\d?)(?:[:.]([0-5]\d))? ?([ap])\.?m\b|\b(\d\d?):([0-5]\d)\b", re.I)
_DAYS = {phrase_of(day): day for day in (*WEEKDAYS, "tomorrow")}
_OTHER_TIMES = {"had", "ate", "did", "went", "last", "before", "until", "since", "yesterday"}
"""After one of these, a clause's times and meals are not those of the visit."""
_ASIDES = {*_OTHER_TIMES, "after", "from", "my", "our"}
"""A clause with one of these may only mention a kind of place: "after the museum"."""
_CLAUSE_ENDS = {",", ".", ";", "!", "?", "so", "but", "and", "now"}


def read_request(text: str, embeddings: str = "auto") -> Intent:
    """Read what a request in English words asks for.

    Parameters
    ----------
    text
        Up to 2,000 characters.
    embeddings
        The embedding model, as the setting of that name. The default one helps with unusual
        phrasings. With another, or `none`, the words are read by their spelling alone.

    Returns
    -------
    Intent
        Its texts are the request's own words, but for the names of needs, occasions and prices.

    Examples
    --------
    >>> print(read_request("Cheap sushi or ramen near the station, but no chains", "none"))
    wanted: sushi, ramen; needs: independent; price: cheap; near: station
    """
    if len(text) > MAX_QUERY:
        raise InputError(f"a request has {len(text):,} characters; the most is {MAX_QUERY:,}")
    return read_query(text, embeddings).intent


class Query(NamedTuple):
    """A request in words, once read."""

    intent: Intent
    sought: str
    """Its text without the refusals, which an embedding would take for their opposites."""


def read_query(text: str, embeddings: str) -> Query:
    """As `read_request`, for a text that is known not to be too long."""
    if not TOKEN.search(text):
        return Query(Intent(), "")
    return _read(text, None if why_no_embedder(embeddings) else find_embedder(embeddings))


@lru_cache(maxsize=1 << 12)
def _read(text: str, embedder: Embedder | None) -> Query:
    reading = _Reading(text, tag(TOKEN.findall(text), embedder))
    return Query(reading.intent(), reading.sought())


@lru_cache(maxsize=1 << 16)
def read_like(title: str) -> Intent:
    """A like may be a sentence, `I don't eat fish`, but `No Doubt` is a band."""
    return _refusal(title) or Intent.model_construct(wanted=(title,))


@lru_cache(maxsize=1 << 16)
def read_dislike(title: str) -> Intent:
    """`seafood` and `no seafood` are one dislike. A name, such as `Cheap Trick`, stays whole."""
    if read := _refusal(title):
        return read.but(wanted=())
    if not title[1:].islower() or len(title) > MAX_QUERY:
        return Intent.model_construct(excluded=(title,))
    joints = [token in (",", "/", "or") for token in TOKEN.findall(title)]
    return _Reading(title, np.eye(len(TAGS))[np.where(joints, OTHER, REFUSED)]).intent()


def _refusal(title: str) -> Intent | None:
    """What a title says, if it is a sentence that refuses something."""
    tokens = TOKEN.findall(title) if len(title) <= MAX_QUERY else []
    cues = [t for t in tokens if is_cue(t, *REFUSING)]
    if len(tokens) < 2 or not cues or (cues[0][0].isupper() and not title[1:].islower()):
        return None
    read = _Reading(title, tag(tokens)).intent()
    return read if read.excluded or read.needs or read.price else None


class _Reading:
    """One text's tokens, of which each is given to one part of the Intent or to none."""

    def __init__(self, text: str, chances: Floats) -> None:
        self._text, self._tokens = text, list(TOKEN.finditer(text))
        self._words = [" ".join(phrase_of(token[0])) for token in self._tokens]
        named = chances[:, WANTED] + chances[:, REFUSED]
        self._is_place: Bools = chances.argmax(axis=1) == PLACE
        self._is_thing: Bools = (named > 0.5) & ~self._is_place
        self._refused: Floats = np.where(self._is_thing, chances[:, REFUSED] / named.clip(0.5), 0)
        self._used = np.zeros(len(self._tokens), bool)
        self._found: defaultdict[str, list[str]] = defaultdict(list)

    def intent(self) -> Intent:
        self._read_clock()
        for start, end, phrase in (phrases := self._phrases()):
            self._read_time(start, end, phrase)
            if phrase not in vocabulary().ambiguous or self._is_thing[start:end].any():
                self._read_condition(start, end, phrase)
        if not (self._found or self._is_thing.any()):  # there is nothing else that it could mean
            for start, end, phrase in phrases:
                self._read_condition(start, end, phrase)
        for start, end in _runs(self._is_place & ~self._used):
            self._take("near", start, end)
        for start, end in _runs(self._is_thing & ~self._used):
            doubt = int(np.searchsorted(_UNSURE, self._refused[start:end].mean()))
            self._take(("wanted", "unsure", "excluded")[doubt], start, end)
        self._read_the_rest()
        if {"rain", "fine weather"} <= set(self._found["occasions"]):  # "it is pouring outside"
            self._found["occasions"] = [o for o in self._found["occasions"] if o != "fine weather"]
        single = {"price", "day", "time", "near"}
        return Intent(**{k: found[0] if k in single else found for k, found in self._found.items()})

    def sought(self) -> str:
        """The text, of whose clauses with a refusal only the wanted things are kept."""
        clauses = np.cumsum([token[0].lower() in _CLAUSE_ENDS for token in self._tokens])
        is_refused = self._refused > _UNSURE[0]
        kept = ~np.isin(clauses, clauses[is_refused]) | (self._is_thing & ~is_refused)
        return " ".join(self._span(start, end) for start, end in _runs(kept)).strip(" ,.;!")

    def _read_the_rest(self) -> None:
        """The words that the tagger passed over are unused, unless nothing else is wanted."""
        telling = [not (self._is_empty(at) or is_cue(t[0])) for at, t in enumerate(self._tokens)]
        conditions = (vocabulary().conditions[name] for name in self._found.get("occasions", ()))
        is_aimless = "wanted" not in self._found and not any(each.sought for each in conditions)
        is_blank = not self._found  # the words may be a name, or in another language
        for start, end in _runs(~self._used & np.array(telling, bool)):
            clause = self._clause(start)
            is_plain = not any(is_cue(word, *REFUSING) or word in _ASIDES for word in clause)
            is_thing = is_blank or (is_aimless and meant_by(self._span(start, end)))
            self._take("wanted" if is_plain and is_thing else "unused", start, end)

    def _phrases(self) -> list[tuple[int, int, Phrase]]:
        """The vocabulary's phrases in the text, in order. Of two that overlap, the longer counts.

        So `dance studio` and `fast food` say nothing of dancing or of haste.
        """
        known, spans, free = vocabulary(), [], np.ones(len(self._tokens), bool)
        tables = known.says, known.unless, known.times, _DAYS, known.kinds
        places = [at for at, token in enumerate(self._tokens) if token[0] != "-"]
        for size in range(_LONGEST_PHRASE, 0, -1):
            for own in (places[at : at + size] for at in range(len(places) - size + 1)):
                phrase, span = tuple(self._words[at] for at in own), slice(own[0], own[-1] + 1)
                is_known = any(phrase in table for table in tables)
                if (is_known or _names_a_category(phrase)) and free[span].all():
                    free[span] = False
                    spans.append((span.start, span.stop, phrase))
        return sorted(spans)

    def _read_clock(self) -> None:
        for found in _CLOCK.finditer(self._text):
            own = [
                at for at, t in enumerate(self._tokens) if found.start() < t.end() <= found.end()
            ]
            hour = int(found[1]) % 12 + 12 * (found[3] in "pP") if found[3] else int(found[4])
            if own and hour < 24 and not self._is_another_time(own[0]):
                self._found["time"].append(f"{hour:02}:{found[2] or found[5] or '00'}")
                self._used[own] = True

    def _read_time(self, start: int, end: int, phrase: Phrase) -> None:
        if not self._is_another_time(start):
            day, time = _DAYS.get(phrase[:1]), vocabulary().times.get(phrase)
            for field, value in (("day", day), ("time", time)):
                if value:
                    self._found[field].append(value)
                    self._used[start:end] = True

    def _read_condition(self, start: int, end: int, phrase: Phrase) -> None:
        known = vocabulary()
        if self._is_place[start:end].any() and self._tokens[start][0].istitle():
            return  # part of a place's name
        # In `gluten free`, the tagger may take the gluten for refused. The phrase is not.
        telling = [at for at in range(start, end) if not self._is_empty(at)]
        refused = self._refused[telling or start].min()
        if refused > 0.5 and (condition := known.unless.get(phrase)):
            if phrase not in known.kinds:  # `meat` is to be excluded as well
                self._used[start:end] = True
                # `No loud bars` has nothing against bars.
                while end < len(self._tokens) and self._refused[end] > 0.5:
                    self._is_thing[end], end = False, end + 1
        elif not (condition := known.says.get(phrase)):
            return
        elif refused > _SURE or (condition.sought and self._is_another_time(start)):
            self._is_thing[start:end] = condition.refusable and refused > _SURE
            return
        else:
            self._used[start:end] = True
        self._found["price" if condition.part == "prices" else condition.part].append(
            condition.name
        )

    def _is_another_time(self, at: int) -> bool:
        return not _OTHER_TIMES.isdisjoint(self._clause(at, up_to=at))

    def _clause(self, at: int, up_to: int | None = None) -> list[str]:
        """The words of the clause in which a token stands."""
        words = [token[0].lower() for token in self._tokens[:up_to]]
        before = takewhile(lambda word: word not in _CLAUSE_ENDS, reversed(words[:at]))
        return [*before, *takewhile(lambda word: word not in _CLAUSE_ENDS, words[at:])]

    def _span(self, start: int, end: int) -> str:
        return self._text[self._tokens[start].start() : self._tokens[end - 1].end()]

    def _is_empty(self, at: int) -> bool:
        word = self._words[at]
        is_an_order = self._words[at + 1 : at + 2] in (["me"], ["us"])  # "show me"
        return not word or is_an_order or word.isdigit() or word in vocabulary().empty

    def _take(self, field: str, start: int, end: int) -> None:
        """Give tokens to a field, less the empty words at their ends: not those of `hot dogs`."""
        self._used[start:end] = True
        if all(map(self._is_empty, range(start, end))):
            return
        while True:
            text = self._span(start, end)
            is_whole = (end - start > 1 and text.istitle()) or (
                phrase_of(text) in vocabulary().kinds or _is_category(text)
            )
            if not is_whole and self._is_empty(start):
                start += 1
            elif not is_whole and self._is_empty(end - 1):
                end -= 1
            else:
                self._found[field].append(text)
                return


def _names_a_category(phrase: Phrase) -> bool:
    """Whether several words are one category, and not just a need: `vegan restaurant` is that."""
    key = category_key(" ".join(phrase)) if len(phrase) > 1 and all(phrase) else ""
    return key in known_categories() and phrase_of(key) not in vocabulary().says


def _is_category(text: str) -> bool:
    return text[0].isalnum() and text[-1].isalnum() and meant_by(text) is not None


def _runs(marked: Bools) -> Iterator[tuple[int, int]]:
    """Where each stretch of marked tokens starts and ends."""
    for is_marked, run in groupby(range(len(marked)), marked.__getitem__):
        if is_marked:
            places = list(run)
            yield places[0], places[-1] + 1
