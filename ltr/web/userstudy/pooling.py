"""The pool of a user study, and the scales on which people answer (Deveaud et al., section 5)."""

from collections.abc import Mapping, Sequence
from typing import Literal, get_args

from ltr.core.ordering import hash_ids

POOL_DEPTH = 10
GRADES = ("not likely", "likely", "highly likely")
"""How likely a person is to visit a venue. The position is the relevance grade."""
Knowledge = Literal["never been", "visited", "live/lived in"]
KNOWLEDGE = get_args(Knowledge)


def shuffled_pool(rankings: Mapping[str, Sequence[str]], query_id: str, seed: int = 0) -> list[str]:
    """The union of the systems' lists, in a seeded order that tells nothing of rank or system.

    >>> sorted(shuffled_pool({"a": ["v1", "v2"], "b": ["v2", "v3"]}, "q"))
    ['v1', 'v2', 'v3']
    """
    venues = sorted({venue for ranking in rankings.values() for venue in ranking})
    # Not the hash that random systems rank by, or their venues would come at one end.
    lots = hash_ids((f"pool {query_id} {venue}" for venue in venues), seed)
    return [venues[at] for at in lots.argsort()]


def evident_depth(rankings: Mapping[str, Sequence[str]]) -> int | None:
    """The depth at which a pool's lists were cut; None if they may just have run out of venues.

    >>> evident_depth({"a": ["v1", "v2"], "b": ["v2", "v3"]})
    2
    >>> print(evident_depth({"a": ["v1", "v2"], "b": ["v2", "v1"]}))
    None
    """
    longest = max(map(len, rankings.values()), default=0)
    return longest if len(set().union(*rankings.values())) > longest else None
