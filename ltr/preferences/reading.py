"""A request in English words, split into what is wanted, what is not, and a wish about price."""

import re
from typing import NamedTuple

_NEGATION = re.compile(
    r"""\b(?:
        (?:(?:do|does|did|would|wo|ca)n['’]?t|(?:do|does|would|can)\ ?not|never)\ (?:really\ )?
        (?:like|want|eat|drink|do|enjoy|stand|need|care\ for|have)(?:\ to\ \w+)?
      | (?:is|are)n['’]?t
      | not(?!\ (?:sure|only|just|know|mind|miss|far|been|to\ miss))
        (?:\ (?:a\ (?:big\ )?fan\ of|into|interested\ in|keen\ on|crazy\ about|looking\ for))?
      | no(?![-.]|\ (?:idea|matter|problem|frills|more\ than)) | nothing(?!\ but)
      | nowhere | neither | without | except(?:\ for)? | any(?:thing|where)\ but
      | other\ than | apart\ from | avoid(?:ing)? | hates? | dislikes? | (?:allergic|allergies)\ to
      | (?:tired|sick)\ of
    )\s+""",
    re.IGNORECASE | re.VERBOSE,
)
_NEEDED = re.compile(r"\b(?:can[’']?t|cannot|couldn[’']?t) \w+ without\b", re.I)
# A negation reaches to the end of its clause. A comma ends that, unless a list goes on to "or".
_CLAUSE_END = re.compile(
    r"""[.;!?()] | \ [-–—]\  | ,(?!(?:\s*\w+(?:\ \w+)?,)*(?:\s*\w+(?:\ \w+)?)?\ n?or\b)
    | \b(?:but|please|just|near|for|with|in|at|that|because|so)\b
    | \band\ (?=I\b|we\b|no\b|not\b|an?\b|some) | $""",
    re.IGNORECASE | re.VERBOSE,
)
_ITEMS = re.compile(r",|/|\bn?or\b|\band\b(?! chips)", re.IGNORECASE)
_PADDING = re.compile(
    r"^(?:(?:too|very|any|an?|the|more|much|of)\s+)+|\s+(?:places?|stuff|at all|thanks)$", re.I
)
_LOOSE_ENDS = re.compile(
    r"(?:\b(?:I|I['’]m|we|am|are|is|and|but|with|that|please)\b|[\s,])+$", re.I
)
_CHEAP = re.compile(
    r"\b(?:cheap\w*|inexpensive|affordable|(?:on a |low[- ])budget|budget[- ]friendly)\b", re.I
)
_DEAR = re.compile(r"\b(?:expensive|pricey|upscale|fancy|luxur\w+|posh|high[- ]end)\b", re.I)
_FREE_FROM = {
    "meat": "vegetarian",
    "gluten": "gluten free",
    "dairy": "vegan",
    "animal products": "vegan",
}
"""To do without these is to want a diet, which venues do state."""


class Request(NamedTuple):
    """What a text asks for. `price` is -1 for cheap, 1 for dear and 0 for either."""

    wanted: str = ""
    unwanted: tuple[str, ...] = ()
    price: int = 0


def read_request(text: str) -> Request:
    """Split a request at its negations, which an embedding would take for their opposites.

    >>> read_request("Cheap dinner, but no seafood or sushi")
    Request(wanted='dinner', unwanted=('seafood', 'sushi'), price=-1)
    """
    kept, unwanted, text = [], list[str](), _NEEDED.sub("need", " ".join(text.split()))
    while negation := _NEGATION.search(text):
        rest = text[negation.end() :]
        end = min(m.start() for m in (_CLAUSE_END.search(rest), _NEGATION.search(rest)) if m)
        kept.append(_LOOSE_ENDS.sub("", text[: negation.start()]))
        items = (_PADDING.sub("", item.strip()) for item in _ITEMS.split(rest[:end]))
        unwanted += filter(None, items)
        text = rest[end:]
    wanted = " ".join([*kept, text, *(_FREE_FROM.get(item.lower(), "") for item in unwanted)])
    price = _price(wanted) or -_price(" ".join(unwanted))
    rest = " ".join(_LOOSE_ENDS.sub("", _CHEAP.sub("", wanted)).split()).strip(" ,.;!")
    others = (item for item in unwanted if item.lower() not in _FREE_FROM and not _price(item))
    return Request(rest if re.search(r"\w", rest) else "", tuple(others), price)


def read_like(title: str) -> Request:
    """A like may be a sentence, `I don't eat fish`, but `No Doubt` is a band."""
    negation = _NEGATION.search(title)
    if not negation or (negation[0][0].isupper() and not title[1:].islower()):
        return Request(title)
    return read_request(title)


def read_dislike(title: str) -> Request:
    """`seafood` and `no seafood` are one dislike."""
    if (read := read_like(title)).wanted != title:
        return read
    return read_request(f"no {title}") if title[1:].islower() else Request(unwanted=(title,))


def _price(text: str) -> int:
    return bool(_DEAR.search(text)) - bool(_CHEAP.search(text))
