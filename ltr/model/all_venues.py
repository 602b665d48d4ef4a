"""The lists of a model whose system is a recommender.

Such a model has one generator, the recommender's best venues, and one feature, their scores. For
many requests, `best_table` gives both in one pass.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from ltr.candidates.eligibility import Eligibility
from ltr.candidates.generation import given_lists
from ltr.candidates.recommended import RecommenderGenerator, best_venues
from ltr.candidates.settings import CandidateSettings
from ltr.components.world import Audience, World
from ltr.core.arrays import Ints
from ltr.core.ordering import DEPTH
from ltr.features.recommended import RecommenderFeatures
from ltr.features.settings import FeatureSettings
from ltr.features.table import FeatureTable
from ltr.history.fitted import Scorer
from ltr.rankers.recommender import GROUP, SCORE, RecommenderRanker

_ROWS_AT_ONCE = 2_000_000
_RULES = {"radius_km", "keep_rated", "selection", "seed"}


def rules_only(settings: CandidateSettings) -> CandidateSettings:
    """Of the candidate settings, those that say which venues any system may offer."""
    kept = {name: value for name, value in settings.given().items() if name in _RULES}
    return CandidateSettings(**kept, generators=GROUP, prefer_given=settings.takes_given)


def best_table(
    scorer: Scorer,
    audience: Audience,
    settings: CandidateSettings,
    rows: Ints,
    length: Callable[[int], int],
) -> FeatureTable:
    """Some requests' best venues, with their scores as the one feature."""
    rules, given = audience.shared(Eligibility, settings), given_lists(audience.dataset, settings)
    lists = sorted(best_venues(scorer, audience, rules, rows, length, given))
    return FeatureTable(
        pd.Index(audience.requests["query_id"]),
        audience.world.venue_ids,
        np.repeat(np.sort(rows).astype(np.int32), [len(each.venues) for each in lists]),
        np.concatenate([each.venues for each in lists], dtype=np.int32),
        (SCORE,),
        np.concatenate([each.scores for each in lists], dtype=np.float32)[:, None],
    )


def best_tables(
    scorer: Scorer, audience: Audience, settings: CandidateSettings, length: int
) -> Iterator[FeatureTable]:
    """`best_table` for all requests, a chunk at a time."""
    rows = np.arange(len(audience.requests))
    for chunk in np.array_split(rows, min(len(rows), 1 + len(rows) * length // _ROWS_AT_ONCE)):
        yield best_table(scorer, audience, settings, chunk, lambda row: length)


def with_score(
    world: World, settings: FeatureSettings, ranker: RecommenderRanker, seed: int
) -> FeatureSettings:
    """Feature settings that give a system's score for any venues, and run no other plugin."""
    assert ranker.recommender
    group = RecommenderFeatures(ranker.recommender, GROUP, seed)
    return settings.but(plugins=[group], groups=(), runs={})


def with_generator(
    world: World, settings: CandidateSettings, ranker: RecommenderRanker
) -> CandidateSettings:
    """Candidate settings whose one generator gives a system's best venues."""
    assert ranker.recommender
    generator = RecommenderGenerator(ranker.recommender, GROUP)
    return rules_only(settings).but(plugins=[generator], recommended=DEPTH)
