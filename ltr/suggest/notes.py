"""What a visitor should know about their list: what came to nothing, and why it is short."""

from collections.abc import Iterator, Sequence

import numpy as np

from ltr.candidates.reach import Reach
from ltr.components.world import Audience, World
from ltr.core.arrays import Ints
from ltr.core.geo import arc_km, unit_vectors
from ltr.model.finishing import errands
from ltr.model.open_chance import PROBABLY_SHUT, open_chances
from ltr.preferences.chains import Chains
from ltr.preferences.conditions import is_stated
from ltr.preferences.fit import Fit, fit_of
from ltr.preferences.matching import Matcher, embedder_of, model_note
from ltr.preferences.targets import Grade, like_targets
from ltr.suggest.reasons import quoted

_NAMED = 3  # of a person's words in one note
_SAMPLED = 50  # of the venues that match a wish, to tell whether any is open
_COUNTED = 2000  # the most venues whose hours are read to explain a short list


def request_notes(audience: Audience, reach: Reach, with_likes: bool) -> Iterator[str]:
    """The parts of a request, and the likes, that these venues cannot answer."""
    fit, world, venues = fit_of(audience, 0), audience.world, reach.venues(0)
    wishes, intent = fit.wishes, fit.wishes.intent
    likes = like_targets(world, [*wishes.likes]) if with_likes else []
    unmatched, shut, doubtful = [*fit.passed_over], [], []
    for target in (target for target in (*fit.named, *likes) if target.text):
        grades = target.grades(world, venues)
        if not (answers := grades < Grade.LOOSE).any():
            unmatched.append(target.text)
            continue
        offered = reach.first(0, venues, grades, _SAMPLED, answers)
        if (chances := open_chances(audience, 0, offered)) is not None:
            shut += [target.text] * (not chances.any())
            doubtful += [target.text] * bool(0 < chances.max(initial=0) < PROBABLY_SHUT)
    if unmatched:
        yield f"Nothing here clearly matches {_listed(unmatched)}."
    for texts, state in ((shut, "shut"), (doubtful, "probably shut")):
        if texts:
            yield f"Whatever matches {_listed(texts)} is {state} at this time."
    refused = (each for each in fit.exclusions if each.text in intent.excluded)
    if idle := [each.text for each in refused if not each.covers(world, venues).any()]:
        yield f"No venue here is known for {_listed(idle)}, so none is left out for that."
    if intent.unsure:
        yield f"It is not clear whether you want {_listed(intent.unsure)}, so that comes last."
    if intent.excluded and "allerg" in audience.texts("query")[0].lower():
        yield "Venues are left out by their kind and name. Menus are unknown: ask about an allergy."
    if absent := [c for c in wishes.categories if not _has_category(world, c, venues)]:
        yield f"No venue here is in the category {_listed(absent)}."
    for need in (need for need in fit.needs if not is_stated(world, need)):
        if need.part == "prices":
            yield "The prices of these venues are not known."
        else:
            yield f"The data does not say which venues meet this need: {need.name}."
    if intent.near and not (fit.landmark or fit.is_the_city):
        yield f"It is not known where {quoted(intent.near)} is."
    if (intent.wanted or likes or wishes.dislikes) and not world.shared(embedder_of):
        yield model_note(world)


def nothing_in_reach(world: World, lat: float | None, lon: float | None, km: float) -> str:
    """Why a place has no venues, with the likeliest mistake."""
    if lat is None or lon is None or not world.knows("lat"):
        return "No venue is in reach."

    def nearest(*point: float) -> float:
        return float(np.nanmin(arc_km(world.places, unit_vectors(*point))))

    note = f"No venue is within {km:g} km: the nearest is {nearest(lat, lon):,.0f} km away."
    if abs(lon) <= 90 and nearest(lon, lat) <= km:
        return f"{note} Latitude comes first: did you mean {lon:g},{lat:g}?"
    return note


def why_short(audience: Audience, reach: Reach, length: int) -> str:
    """What became of the venues in reach that are not on a list of this length."""
    fit, venues = fit_of(audience, 0), reach.venues(0)
    answering = _answering(fit, venues)
    allowed = answering[~fit.ruled_out(answering)]
    wanted = allowed if fit.named else allowed[~errands(audience, 0, allowed)]
    offered = reach.first(0, wanted, np.zeros(len(wanted)), _COUNTED)
    if (chances := open_chances(audience, 0, offered)) is not None:
        offered = offered[chances > 0]
    chains = len(np.unique(audience.world.shared(Chains).number[offered]))
    is_counted = len(offered) < _COUNTED
    branches = len(offered) - chains
    fates = {
        "ruled out": len(answering) - len(allowed),
        "for errands": len(allowed) - len(wanted),
        _why_barred(audience): (len(wanted) - len(offered)) * is_counted,
        "another branch of a chain" if branches == 1 else "other branches of chains": branches,
    }
    told = [f"{n:,} {'is' if n == 1 else 'are'} {fate}" for fate, n in fates.items() if n]
    which = "that answer the request" if len(answering) < len(venues) else "in reach"
    if not told:
        return f"These are all the venues {which}." if length else "No venue answers the request."
    opening = f"Only {length} can be suggested" if length else "None can be suggested"
    return f"{opening}: of the {len(answering):,} venues {which}, {_joined(told, 'and')}."


def _answering(fit: Fit, venues: Ints) -> Ints:
    """The venues that answer what is asked for by name; if none does, any may be suggested."""
    answers = fit.tiers(venues).target >= 0 if fit.named else np.zeros(len(venues), bool)
    return venues[answers] if answers.any() else venues


def _has_category(world: World, category: str, venues: Ints) -> bool:
    return bool(world.shared(Matcher).in_categories([category], venues).any())


def _why_barred(audience: Audience) -> str:
    is_timed = np.isfinite(audience.seconds[0]) or fit_of(audience, 0).wishes.intent.time
    causes = ["shut"] * bool(is_timed) + ["rated already"] * bool(len(audience.profiles.venue))
    return " or ".join(causes) or "not on offer"


def _listed(texts: Sequence[str]) -> str:
    more = len(texts) - _NAMED
    return " or ".join([*map(quoted, texts[:_NAMED]), *[f"{more:,} more"] * (more > 0)])


def _joined(texts: Sequence[str], word: str) -> str:
    return f" {word} ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))
