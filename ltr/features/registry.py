"""The feature groups that there are: ours, and the user's."""

from collections.abc import Iterable, Sequence

from ltr.core.errors import InputError
from ltr.features.categories import Categories
from ltr.features.context import Context
from ltr.features.crowd import Crowd
from ltr.features.distance import Distance
from ltr.features.group import FeatureGroup
from ltr.features.history import History
from ltr.features.interests import Interests
from ltr.features.likes import Likes
from ltr.features.plugins import plugin_group
from ltr.features.popularity import Popularity
from ltr.features.rating import Rating
from ltr.features.similarity import Similarity
from ltr.features.taste import Taste

GROUPS: tuple[type[FeatureGroup], ...] = (
    Similarity,
    Categories,
    Rating,
    Distance,
    Popularity,
    Interests,
    Likes,
    History,
    Crowd,
    Taste,
    Context,
)


def known_groups(plugins: Sequence[str] = ()) -> dict[str, type[FeatureGroup]]:
    """Each group by its name."""
    groups = {kind.name: kind for kind in GROUPS}
    for reference in plugins:
        kind = plugin_group(reference)
        taken = {"query_id", "doc_id", *(f for other in groups.values() for f in other.features)}
        if kind.name in groups or taken & set(kind.features):
            raise InputError(f"{reference} uses a name that another group or feature has")
        groups[kind.name] = kind
    return groups


def group_features(names: Iterable[str], plugins: Sequence[str] = ()) -> dict[str, list[str]]:
    """Features by group. One that no group makes, as in a LETOR file, is a group of its own."""
    owners = {f: kind.name for kind in known_groups(plugins).values() for f in kind.features}
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(owners.get(name, name), []).append(name)
    return groups
