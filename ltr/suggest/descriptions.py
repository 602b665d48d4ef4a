"""Descriptions of suggested venues, which the track judged (section 4.5 of the PITT paper).

The paper found that reviews tell of the reviewer's feelings rather than of the place, and turned
to pages' metadata. So sentences that describe come first here, and nothing is made up.
"""

import html
import re
from functools import lru_cache

import pandas as pd

from ltr.text.taxonomy import (
    broad_classes,
    category_label,
    category_paths,
    specific_categories,
)
from ltr.text.terms import terms
from ltr.trec.submission_csv import MAX_CHARACTERS

LIMIT = MAX_CHARACTERS["description"]

_MOST_READ = 20_000  # characters of a venue's text, which may be hundreds of reviews
_MOST_CATEGORIES = 3
_ELLIPSIS = "..."

_BLANK = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>")
# A stop after an initial or a short title ("J. Paul Getty", "St. Mark's") ends no sentence.
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:St|Mt|Dr|Mr|Ms|Ft|Jr|No|Co)\.)(?<!\b(?:Ave|Mrs|Inc)\.)"
    r"[ \t]+(?![a-z])|[\r\n]+|(?<=[a-z]{3}[.!?])(?=I\b|[A-Z][a-z]+ )"  # or a forgotten space
)
_HAS_STOP = re.compile(r"""[.!?:;,…。！？]["'’”)]?$""")
_FEELING = re.compile(
    r"""
    (?<!War\ )\bI\ (?!(?:in|of|and|to|on|at)\b)   # but not World War I, or Elizabeth I of England
    | !! | [:;]-?[()D](?!\w)
    | (?:^|(?<![-\w])(?![A-Z][a-z]))               # nor the Love River, or a much-loved bakery
    (?i:(?:
        i['’](?:m|ve|d|ll) | my | me | (?:can['’]?t|cannot)\ wait
        | we\ (?:also\ )?(?:had|went|were|came|got|ordered|enjoyed)
        | loved? | hated? | a-?maz-?ing | awesome | awful | terrible | horrible | disappoint\w+
        | overrated | rude | worst | yum+y? | omg | wow | meh | lol | so\ good | highly\ recommend
    )\b)
    """,
    re.VERBOSE,
)


def describe_venues(
    venues: pd.DataFrame, *, homepages: bool = False, limit: int = LIMIT
) -> list[str]:
    """One line about each venue, as the track wants beside a suggestion.

    It comes from the first of these that says something: the venue's own description, less its
    opinions; its home page's metadata; its categories and rating.

    Parameters
    ----------
    venues
        A venues table, such as `dataset.venues`. Any of its columns may be missing.
    homepages
        Fetch the `url` of each venue that has no description. Otherwise no call is made.
    limit
        The most characters in a line; the track's 512 by default.

    Returns
    -------
    list of str
        A line for each row.

    Examples
    --------
    >>> describe_venues(pd.DataFrame([{"name": "Fat Cat", "categories": "Jazz Club", "rating": 4}]))
    ['Fat Cat: jazz club. Rated 4 out of 5.']
    """
    names = ["name", "description", "url", "categories", "city"]
    texts = venues.reindex(columns=names).astype(object).fillna("").astype(str)
    numbers = venues.reindex(columns=["rating", "review_count"]).astype(float).fillna(0)
    described = [_describing(text) for text in texts["description"].tolist()]
    if homepages:
        described = _with_homepages(described, texts["name"].tolist(), texts["url"].tolist())
    facts = (texts[name].tolist() for name in ("name", "categories", "city"))
    rows = zip(described, *facts, *numbers.to_numpy().T.tolist(), strict=True)
    return [shorten(text or _from_facts(*known), limit) for text, *known in rows]


def personalise(description: str, reason: str, limit: int = LIMIT) -> str:
    """One of `describe_venues`' lines, then why the venue suits this person, within the limit.

    The description gives way to the reason, but never more than half of the room.
    """
    reason = _one_line(reason)
    if len(description) + len(reason) >= limit:
        reason = _cut(reason, max(limit // 2, limit - len(description) - 1))
        description = _cut(description, limit - len(reason) - 1 if reason else limit)
    return f"{description} {reason}".strip()


def shorten(text: str, limit: int = LIMIT) -> str:
    """One line of at most `limit` characters, cut at a word."""
    return _cut(_one_line(text), limit)


def _one_line(text: str) -> str:
    return (text if text.isprintable() and "  " not in text else _BLANK.sub(" ", text)).strip()


@lru_cache(maxsize=1 << 14)  # a run cuts the same description for person after person
def _cut(line: str, limit: int) -> str:
    if len(line) <= limit:
        return line
    room = limit - len(_ELLIPSIS)
    if room < 1:
        return line[:limit]
    space = line.rfind(" ", 0, room + 1)
    kept = line[: space if space > 0 else room]  # Chinese has no spaces to cut at
    return kept if kept.endswith(".") else kept.rstrip(" ,;:-–—") + _ELLIPSIS


def _describing(text: str) -> str:
    """The sentences that voice no feelings, each once and in their order."""
    if not text:
        return ""
    plain = _MARKUP.sub(" ", html.unescape(text[:_MOST_READ]))
    sentences = dict.fromkeys(map(_one_line, _SENTENCE_END.split(plain)))
    return " ".join(
        _with_stop(sentence)
        for sentence in sentences
        if any(map(str.isalpha, sentence)) and not _FEELING.search(sentence)
    )


def _with_homepages(described: list[str], names: list[str], urls: list[str]) -> list[str]:
    from ltr.suggest.homepages import read_homepages

    pages = read_homepages(url for url, text in zip(urls, described, strict=True) if not text)

    def from_page(name: str, url: str) -> str:
        title, description = pages.get(url, ("", ""))
        # Addresses lapse and are sold: a page that never names the venue is about something else.
        is_its_own = set(terms(name)) & set(terms(f"{title} {description}"))
        return _describing(description) if is_its_own else ""

    return [text or from_page(*venue) for text, *venue in zip(described, names, urls, strict=True)]


def _from_facts(name: str, categories: str, city: str, rating: float, reviews: float) -> str:
    """`Fat Cat: jazz club in New York. Rated 4.5 out of 5 in 120 reviews.`, less any unknown."""
    name, kinds = _one_line(name), _kinds(categories)
    what = (
        f"{name}: {kinds}" if name and kinds else name or kinds[:1].upper() + kinds[1:] or "A venue"
    )
    where = f"{',' if name and not kinds else ''} in {city}" if any(map(str.isalpha, city)) else ""
    count = f"{reviews:,.0f} review{'s' * (reviews != 1)}" if reviews else ""
    stars = f"Rated {round(rating, 2):g} out of 5" if rating else ""
    sentences = what + where, " in ".join(filter(None, (stars, count)))
    return " ".join(map(_with_stop, filter(None, sentences)))


def _with_stop(sentence: str) -> str:
    return sentence if _HAS_STOP.search(sentence) else f"{sentence}."


@lru_cache(maxsize=1 << 16)
def _kinds(categories: str) -> str:
    """A few categories: those that say what kind of place this is to a visitor, if any do."""
    specific = specific_categories(categories)
    listed = dict.fromkeys(key for path in category_paths(categories) for key in path)
    keys = [key for key in listed if key in specific]  # sources list the main category first
    telling = list(filter(broad_classes, keys)) or keys
    return ", ".join(map(category_label, telling[:_MOST_CATEGORIES]))
