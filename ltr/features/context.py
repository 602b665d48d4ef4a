"""How well a venue suits the trip: its season, its company, its purpose and its length."""

from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from ltr.components.world import Audience, World
from ltr.core.arrays import Floats
from ltr.data.contracts import SEASON_COLUMNS, TRAVELLER_COLUMNS
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.text.taxonomy import category_key

_FACETS = ("group", "trip_type", "duration")
_TRAVELLERS = {"family": "families", "alone": "solo", "friends": "friends", "couple": "couples"}
_PRIOR_REVIEWS = 20


class ContextFeatures(FeatureGroup):
    """The rated appropriateness of the venue's categories for the trip, from -1 to 1; and the log
    of how over-represented the trip's season, and its kind of traveller, are in its reviews.
    """

    name = "context"
    meanings: ClassVar = {
        "appropriateness": "how well the category suits the group, purpose and length of the trip",
        "season_fit": "how much of the venue's reviews come from this season",
        "traveller_fit": "how much of the venue's reviews come from this kind of traveller",
    }
    features = tuple(meanings)

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._seasons = _lifts(world, SEASON_COLUMNS)
        self._travellers = _lifts(world, TRAVELLER_COLUMNS)
        self._situations, self._suitability = _suitability(world)

    @staticmethod
    def lacks(world: World) -> str | None:
        counted = any(map(world.knows, (*SEASON_COLUMNS, *TRAVELLER_COLUMNS)))
        if not counted and world.dataset.appropriateness is None:
            return "appropriateness table, nor season or traveller counts"
        return None if world.may_bring("season", *_FACETS) else "trip details"

    def prepare(self, audience: Audience) -> Extract:
        season = audience.column("season").replace("fall", "autumn")
        traveller = audience.column("group").map(_TRAVELLERS).fillna("")
        traveller = traveller.mask(audience.column("trip_type") == "business", "business")
        seasons = pd.Index(SEASON_COLUMNS).get_indexer("season_" + season)
        travellers = pd.Index(TRAVELLER_COLUMNS).get_indexer("traveller_" + traveller)
        situations = [self._situations.get_indexer(f"{f}=" + audience.column(f)) for f in _FACETS]

        def extract(pairs: Pairs) -> dict[str, Floats]:
            request, venue = pairs.request, pairs.venue
            scores = np.array([self._suitability[venue, at[request]] for at in situations])
            with np.errstate(invalid="ignore"):
                suits = np.nansum(scores, axis=0) / np.sum(~np.isnan(scores), axis=0)
            return {
                "appropriateness": suits,
                "season_fit": self._seasons[venue, seasons[request]],
                "traveller_fit": self._travellers[venue, travellers[request]],
            }

        return extract


def _with_unknown(values: Floats) -> Floats:
    """With a last column of NaN, where the index -1 of an unknown context lands."""
    return np.column_stack([values, np.full(len(values), np.nan)]).astype(np.float32)


def _lifts(world: World, columns: tuple[str, ...]) -> Floats:
    """ln of each column's smoothed share of a venue's reviews, over its share of everyone's."""
    counts = np.nan_to_num(np.column_stack([world.number(column) for column in columns]))
    usual = (counts.sum(axis=0) + 1) / (counts.sum() + len(columns))
    totals = counts.sum(axis=1, keepdims=True)
    shares = (counts + _PRIOR_REVIEWS * usual) / (totals + _PRIOR_REVIEWS)
    return _with_unknown(np.where(totals > 0, np.log(shares / usual), np.nan))


def _suitability(world: World) -> tuple[pd.Index, Floats]:
    """Situations such as `group=family`, and each venue's mean score over its rated categories."""
    table = world.dataset.appropriateness
    if table is None:
        return pd.Index([]), _with_unknown(np.zeros((len(world.venues), 0)))
    has, keys = world.categories
    labels = [
        table["category"].map(category_key),
        table["facet"] + "=" + table["value"].str.lower(),
    ]
    scores = table["score"].groupby(labels).mean().unstack().reindex(keys)
    known = sparse.csr_array(scores.notna().to_numpy(float))
    with np.errstate(invalid="ignore"):
        means = (has @ scores.fillna(0).to_numpy()) / (has @ known).toarray()
    return scores.columns, _with_unknown(means)
