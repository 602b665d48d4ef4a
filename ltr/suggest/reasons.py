"""Why a venue is suggested, in sentences that state only what the data holds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ltr.components.world import World
from ltr.core.arrays import Ints
from ltr.core.geo import arc_km
from ltr.preferences.conditions import has
from ltr.preferences.fit import Fit
from ltr.preferences.glosses import lineage
from ltr.preferences.kinds import Kinds
from ltr.preferences.matching import CLEAR, Matcher, is_broad
from ltr.preferences.targets import Grade, Target
from ltr.suggest.descriptions import shorten
from ltr.text.taxonomy import broad_classes, category_label

MAX_REASONS = 3
BUSY = 0.4
"""A venue is not called busy below this share of its own peak that day."""
_BESIDE_KM = 0.005  # nearer to a landmark than this is the landmark itself
_WELL_KNOWN = 2  # a notability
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


def target_reason(world: World, target: Target, venue: int) -> str | None:
    """What about a venue answers a like or a wanted thing, if anything clearly does."""
    rows, kinds, matcher = np.array([venue]), world.shared(Kinds), world.shared(Matcher)
    if target.meaning is None or (grade := target.grades(world, rows)[0]) >= Grade.LOOSE:
        return None
    words, label = quoted(target.text), matcher.best_label(target.meaning, venue)[0]
    own = [*filter(None, matcher.texts.fields["categories"][venue].split(", "))]
    if target.meant:
        # That a venue is a museum, or a bar, does not show that it has modern art, or wine.
        wider = {broad for key in target.meant.best for broad in lineage(key)[1:]}
        keys = [*target.meant.best, *(key for key in target.meant.second if key not in wider)]
        if listed := [key for key in keys if kinds.listed_as((key,), rows)[0]]:
            fitting = (each for each in own if set(listed) & set(lineage(each)))
            narrowest = max(fitting, key=_narrowness, default=listed[0])
            return f"{_kind(narrowest, kinds, rows)}, for {words}."
        if named := [key for key in target.meant.best if kinds.known_as((key,), rows)[0]]:
            return f"{_capital(category_label(named[0]))} by its name, for {words}."
        label = "" if label in wider or grade < Grade.CLOSEST else label
    is_match = matcher.by_labels(target.meaning.labels, rows)[0] >= CLEAR
    if label and is_match and grade <= Grade.CLOSE and not is_broad(label):
        return f"{_kind(label, kinds, rows)}, for {words}."
    is_mentioned = venue in target.meaning.mentions
    field = matcher.texts.field_with(target.text, venue) if is_mentioned else None
    return f"{_MENTIONS[field]} {words}." if field else None


def request_reasons(fit: Fit, venue: int) -> Iterator[str]:
    """How a venue answers a request: what is wanted, the landmark, the needs and the occasions."""
    world, rows = fit.world, np.array([venue])
    yield from filter(None, (target_reason(world, target, venue) for target in fit.named))
    if (
        fit.landmark
        and (km := float(arc_km(world.places[venue], fit.landmark.place))) >= _BESIDE_KM
    ):
        way = f"{round(km * 1000, -1):.0f} m" if km < 0.995 else f"{km:.1f} km"
        yield f"{way} from {shorten(fit.landmark.name, 60)}."
    kinds = world.shared(Kinds)
    for condition in (*fit.needs, *fit.occasions):
        if condition.part == "needs" and condition.reason:
            yield from [condition.reason] * int(has(world, condition, rows)[0])
        elif condition.reason:
            yield from [condition.reason] * int(kinds.listed_as(condition.kinds, rows)[0])
        elif tags := [key for key in condition.has if kinds.tags.having((key,), rows)[0]]:
            yield from [f"Listed as {tags[0]}."] * (
                not broad_classes(tags[0]) or " for " in tags[0]
            )


def _narrowness(key: str) -> tuple[int, bool]:
    return len(lineage(key)), key != "bar"


def _kind(key: str, kinds: Kinds, rows: Ints) -> str:
    is_category = kinds.categories.having((key,), rows)[0]
    return _capital(category_label(key) if is_category else f"listed as {category_label(key)}")


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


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


def _standing(e: Evidence) -> str | None:
    return "Better known than most places here." if e.values["notability"] >= _WELL_KNOWN else None


def _if_positive(feature: str, sentence: str) -> Callable[[Evidence], str | None]:
    return lambda e: sentence if min(e.values[feature], e.above_others[feature]) > 0 else None


_SENTENCES: dict[str, Callable[[Evidence], str | None]] = {
    "popularity": _popularity,
    "rating": _rating,
    "history": _history,
    "price": _price,
    **dict.fromkeys(("similarity", "taste", "categories", "embeddings"), lambda e: e.resemblance),
    "standing": _standing,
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
