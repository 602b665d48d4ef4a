"""Settle every `auto` and unset value of a model, so that it means one method wherever it goes."""

from collections.abc import Iterable

from ltr.candidates.generation import suitable_generators
from ltr.candidates.settings import CandidateSettings
from ltr.components.settings import MOST_ACTIVE
from ltr.components.world import World
from ltr.data.protocols.protocol import Protocol
from ltr.features.registry import group_features
from ltr.features.settings import FeatureSettings
from ltr.history.histories import lacks_visits
from ltr.preferences.dmoz.corpus import find_corpus
from ltr.text.embeddings import find_embedder, why_no_embedder

_EVERYONE = 10**9
_NEAREST_ALONE = 200
_NEAREST_AMONG_OTHERS = 30
_NEAREST_FOR_A_VISITOR = 1000
"""One visit can afford a longer list than thousands of requests can."""
_PER_QUERY_FOR_A_VISITOR = 100
"""Each candidate of a query is embedded, while the visitor waits."""


def settled_candidates(settings: CandidateSettings, world: World, seed: int) -> CandidateSettings:
    """With the generators that suit the world's requests, and the lengths of their lists.

    Where every request brings its candidates, no generator is chosen, and that is left open.
    """
    settings = settings.but(seed=seed) if settings.seed is None else settings
    is_open = not (settings.generators or settings.runs)
    if is_open:
        generators = suitable_generators(world, settings)
        if not generators:
            return settings
        settings = settings.but(generators=generators, prefer_given=True)
    if world.visitors and (is_open or settings.nearest is None):
        return settings.but(
            nearest=settings.nearest or _NEAREST_FOR_A_VISITOR,
            per_query=settings.per_query or _PER_QUERY_FOR_A_VISITOR,
            radius_km=settings.reach_km,
        )
    alone = settings.generators == ("nearest",) or lacks_visits(world)
    return settings.but(
        nearest=settings.nearest or (_NEAREST_ALONE if alone else _NEAREST_AMONG_OTHERS)
    )


def settled_features(
    settings: FeatureSettings, protocol: Protocol, seed: int, data_dir: str | None
) -> FeatureSettings:
    """With the seeds, the DMOZ interests' corpus and retrieval, and the people to learn from.

    None depends on the dataset's tables, so a system is the same in a user study as on its export.
    """
    interests, forecast = settings.interests, settings.forecast
    if "seed" not in interests.model_fields_set:
        interests = interests.but(seed=seed)
    if interests.corpus == "auto":
        fetched = find_corpus("auto", data_dir).name == "dmoz-pages"
        interests = interests.but(corpus="dmoz-pages" if fetched else "bundled")
    if settings.retriever is not None:
        interests = interests.but(retrieval="pyterrier")
    elif interests.retrieval == "auto":  # dense retrieval would embed every candidate
        interests = interests.but(retrieval="bm25")
    forecast = forecast.but(seed=seed) if forecast.seed is None else forecast
    usual = _EVERYONE if protocol.predicts_new_venues else MOST_ACTIVE
    collaborative = settings.collaborative.but(people=settings.collaborative.people or usual)
    return settings.but(interests=interests, forecast=forecast, collaborative=collaborative)


def embedding_version(settings: FeatureSettings, features: Iterable[str]) -> str | None:
    """The embedding model behind these features: `none` if none was had, None if none is used."""
    groups = group_features(features, settings.plugins).keys()
    dense = "interests" in groups and settings.interests.retrieval == "dense"
    if not (dense or groups & {"meaning", "embeddings", "query"}):
        return None
    name = settings.embeddings
    return "none" if why_no_embedder(name) else str(find_embedder(name))
