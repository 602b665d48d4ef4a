"""The feature groups that there are: ours, and the user's."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import starmap
from typing import Any

from ltr.components.stage import Maker, makers_of
from ltr.core.errors import InputError
from ltr.features.bm25 import Bm25Features
from ltr.features.categories import CategoriesFeatures
from ltr.features.clientele import ClienteleFeatures
from ltr.features.collaborative import CollaborativeFeatures
from ltr.features.context import ContextFeatures
from ltr.features.crowd import CrowdFeatures
from ltr.features.distance import DistanceFeatures
from ltr.features.embeddings import EmbeddingsFeatures
from ltr.features.factors import FactorsFeatures
from ltr.features.favourites import FavouritesFeatures
from ltr.features.flows import FlowsFeatures
from ltr.features.friends import FriendsFeatures
from ltr.features.geography import GeographyFeatures
from ltr.features.graph import GraphFeatures
from ltr.features.group import FeatureGroup
from ltr.features.history import HistoryFeatures
from ltr.features.interests import InterestsFeatures
from ltr.features.leanings import LeaningsFeatures
from ltr.features.likes import LikesFeatures
from ltr.features.links import LinksFeatures
from ltr.features.meaning import MeaningFeatures
from ltr.features.outside_run import RunFeatures
from ltr.features.popularity import PopularityFeatures
from ltr.features.price import PriceFeatures
from ltr.features.query import QueryFeatures
from ltr.features.rating import RatingFeatures
from ltr.features.recommended import RecommenderFeatures
from ltr.features.routine import RoutineFeatures
from ltr.features.similarity import SimilarityFeatures
from ltr.features.standing import StandingFeatures
from ltr.features.taste import TasteFeatures
from ltr.features.travel import TravelFeatures
from ltr.history.fitted import with_recommenders

GROUPS: tuple[type[FeatureGroup], ...] = (
    SimilarityFeatures,
    CategoriesFeatures,
    RatingFeatures,
    DistanceFeatures,
    PopularityFeatures,
    InterestsFeatures,
    LikesFeatures,
    HistoryFeatures,
    FavouritesFeatures,
    RoutineFeatures,
    FlowsFeatures,
    GeographyFeatures,
    CollaborativeFeatures,
    GraphFeatures,
    FactorsFeatures,
    LinksFeatures,
    LeaningsFeatures,
    ClienteleFeatures,
    FriendsFeatures,
    TravelFeatures,
    CrowdFeatures,
    TasteFeatures,
    ContextFeatures,
    MeaningFeatures,
    EmbeddingsFeatures,
    QueryFeatures,
    Bm25Features,
    PriceFeatures,
    StandingFeatures,
)


def known_groups(plugins: Sequence[Any] = (), runs: Mapping[str, Any] = {}) -> dict[str, Maker]:
    """Each group by its name."""
    ours: list[Any] = [*GROUPS, *starmap(RunFeatures, runs.items())]
    known = with_recommenders(ours, plugins, RecommenderFeatures)
    makers, taken = makers_of(*known, FeatureGroup), {"query_id", "doc_id"}
    for maker in makers.values():
        names = getattr(maker.model, "features", None)
        listed = isinstance(names, tuple | list) and all(isinstance(n, str) and n for n in names)
        if not (listed and names and len({*names}) == len(names)):
            raise InputError(f'{maker.label} must have distinct features, as ("branches",)')
        if clash := taken.intersection(names):
            raise InputError(
                f"{maker.label or maker.model.name} uses the name '{min(clash)}', which is taken"
            )
        taken.update(names)
    return makers


def group_features(
    names: Iterable[str], plugins: Sequence[Any] = (), runs: Mapping[str, Any] = {}
) -> dict[str, list[str]]:
    """Features by group. One that no group makes, as in a LETOR file, is a group of its own."""
    known = known_groups(plugins, runs)
    owners = {f: name for name, kind in known.items() for f in kind.model.features}
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(owners.get(name, name), []).append(name)
    return groups
