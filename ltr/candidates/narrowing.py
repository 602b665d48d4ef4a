"""Narrow the generators' venues by what a request says: its categories, dislikes and query."""

import numpy as np

from ltr.components.world import Audience
from ltr.core.arrays import Bools, Ints
from ltr.core.geo import arc_km
from ltr.preferences.glosses import key_terms
from ltr.preferences.matching import Matcher
from ltr.preferences.wishes import wishes_of

# In units of log(1 + km), as the system `request` weighs a query's meaning and its words.
_MEANING_WEIGHT = 12.0
_WORDS_WEIGHT = 0.5


def ruled_out(audience: Audience, row: int, venues: Ints) -> Bools:
    """The venues that are outside a request's categories, or of a kind that it does not want."""
    wishes, out = audience.shared(wishes_of)[row], np.zeros(len(venues), bool)
    if wishes.categories:
        out |= ~audience.world.shared(Matcher).in_categories(wishes.categories, venues)
    if wishes.dislikes:
        matcher = audience.world.shared(Matcher)
        for meaning in matcher.meanings(wishes.dislikes):
            out |= matcher.ruled_out(meaning, venues)
    return out


def narrowed(audience: Audience, per_query: int | None, row: int, venues: Ints) -> Ints:
    """The positions of the venues that are not ruled out; for a query, of the likeliest of them."""
    kept, query = (
        np.flatnonzero(~ruled_out(audience, row, venues)),
        audience.shared(wishes_of)[row].query,
    )
    if not (query and per_query and len(kept) > per_query):
        return kept
    matcher, venues = audience.world.shared(Matcher), venues[kept]
    km = np.nan_to_num(arc_km(audience.world.places[venues], audience.places[row]))
    likely = _MEANING_WEIGHT * matcher.best([query], venues) - np.log1p(km)
    likely += _WORDS_WEIGHT * matcher.texts.index.scores(key_terms(query), venues)
    return np.sort(kept[np.argsort(-likely, kind="stable")[:per_query]])
