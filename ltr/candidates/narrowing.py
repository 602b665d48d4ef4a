"""Narrow the generators' venues by what a request says: its categories, dislikes and query."""

import numpy as np

from ltr.components.world import Audience
from ltr.core.arrays import Ints, repeats
from ltr.core.geo import arc_km
from ltr.preferences.fit import fit_of
from ltr.preferences.glosses import key_terms
from ltr.preferences.matching import Matcher
from ltr.preferences.standing import Standing
from ltr.preferences.wishes import WISH_WEIGHTS


def narrowed(audience: Audience, per_query: int | None, row: int, venues: Ints) -> Ints:
    """The positions of the venues that are not ruled out; for a query, of the likeliest of them."""
    fit = fit_of(audience, row)
    kept, query = np.flatnonzero(~fit.ruled_out(venues)), fit.wishes.query
    if not (query and per_query and len(kept) > per_query):
        return kept
    matcher, venues = audience.world.shared(Matcher), venues[kept]
    km = np.nan_to_num(arc_km(audience.world.places[venues], audience.places[row]))
    likely = WISH_WEIGHTS["query_meaning"] * matcher.best([query], venues) - np.log1p(km)
    likely += WISH_WEIGHTS["query_bm25"] * matcher.texts.index.scores(key_terms(query), venues)
    likely += audience.world.shared(Standing).notability[venues]
    tier, target = fit.tiers(venues)
    order = np.argsort(-likely, kind="stable")
    # Within a tier the targets take turns, so that each keeps its best venues.
    turns = repeats(np.unique(tier[order], return_inverse=True)[1] * len(venues) + target[order])
    return np.sort(kept[order[np.lexsort((turns, tier[order]))[:per_query]]])
