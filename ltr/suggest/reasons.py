"""Why a venue is suggested, in sentences that state only what the data holds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ltr.preferences.matching import Matcher, Meaning
from ltr.suggest.descriptions import shorten
from ltr.text.taxonomy import category_label

MAX_REASONS = 3
BUSY = 0.4
"""A venue is not called busy below this share of its own peak that day."""
_TIMES = {1: "once", 2: "twice"}
_MENTIONS = {
    "name": "Its name has",
    "other_names": "Another of its names has",
    "categories": "Its category has",
    "tags": "It is listed with",
    "reviews": "Its reviews mention",
    "description": "Its description mentions",
}


@dataclass(frozen=True)
class Evidence:
    """One suggested venue's features, and its person's side of the story."""

    values: Mapping[str, float]
    above_others: Mapping[str, float]
    """Each feature less its median among the request's candidates."""
    venue: Mapping[str, Any]
    forecast: list[float] | None = None
    hour: int | None = None
    """The hour of `forecast` that the ranker used."""
    resemblance: str = ""


def quoted(text: str) -> str:
    """A person's own words, within a sentence."""
    return f"“{shorten(text, 60)}”"


def wish_reason(matcher: Matcher, wish: Meaning, venue: int) -> str | None:
    """What about a venue answers a like or a query, if anything clearly does."""
    label, match = matcher.best_label(wish, venue)
    if match >= wish.clear:
        kind = category_label(label)
        if label not in matcher.texts.fields["categories"][venue].split(", "):
            kind = f"listed as {kind}"
        return f"{kind[0].upper()}{kind[1:]}, for {quoted(wish.text)}."
    field = matcher.texts.field_with(wish.text, venue) if venue in wish.mentions else None
    return f"{_MENTIONS[field]} {quoted(wish.text)}." if field else None


def _popularity(e: Evidence) -> str | None:
    if not e.above_others["popularity"] > 0:
        return None
    if e.forecast is None or e.hour is None:
        return "More visited than most places here."
    busy = e.forecast[e.hour] > BUSY * max(e.forecast)
    return f"Expected to be busier than most places here at {e.hour:02}:00." if busy else None


def _rating(e: Evidence) -> str | None:
    stars, reviews = e.venue["rating"], e.venue["review_count"]
    if not (stars and e.above_others["rating"] > 0):
        return None
    count = f" in {reviews:,.0f} review{'s' * (reviews != 1)}" if reviews else ""
    return f"Rated {stars:.1f} out of 5{count}."


def _history(e: Evidence) -> str | None:
    if visits := round(np.expm1(e.values["visits"])):
        return f"You have been here {_TIMES.get(visits, f'{visits} times')}."
    return "People often come here next." if e.values["venue_transition"] > 1 else None


def _price(e: Evidence) -> str | None:
    if not e.values["price_fit"] > 0:
        return None
    return f"{'Inexpensive' if e.values['price'] < 2 else 'Upmarket'}, as you asked."


def _if_positive(feature: str, sentence: str) -> Callable[[Evidence], str | None]:
    return lambda e: sentence if min(e.values[feature], e.above_others[feature]) > 0 else None


_SENTENCES: dict[str, Callable[[Evidence], str | None]] = {
    "popularity": _popularity,
    "rating": _rating,
    "history": _history,
    "price": _price,
    **dict.fromkeys(("similarity", "taste", "categories", "embeddings"), lambda e: e.resemblance),
    "crowd": _if_positive("crowd_prior", "People tend to rate such places well."),
    "context": _if_positive("appropriateness", "Suits this kind of trip."),
}


def reasons(evidence: Evidence, lifts: Mapping[str, float], first: Sequence[str] = ()) -> list[str]:
    """`first`, then a sentence for each of the feature groups that lift this venue's score most."""
    lifting = sorted((g for g in _SENTENCES if lifts.get(g, 0) > 0), key=lambda g: -lifts[g])
    sentences = [*filter(None, [*first, *(_SENTENCES[group](evidence) for group in lifting)])]
    if not sentences and lifts.get("distance", 0) > 0 > evidence.above_others["distance_km"]:
        return ["Nearer than most places here."]
    return list(dict.fromkeys(sentences))[:MAX_REASONS]
