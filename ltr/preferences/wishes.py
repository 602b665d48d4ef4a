"""What each request asks for in words: its query and categories, and its person's likes."""

from dataclasses import dataclass
from functools import cache, partial

from ltr.components.world import Audience
from ltr.core.errors import InputError
from ltr.preferences.glosses import (
    gloss,
)
from ltr.preferences.intent import MAX_QUERY, Intent, parse_intent
from ltr.preferences.matching import Matcher, branches_of
from ltr.preferences.reading import Query, read_dislike, read_like, read_query
from ltr.preferences.venue_texts import VenueTexts
from ltr.preferences.vocabulary import vocabulary
from ltr.text.taxonomy import (
    broad_classes,
)

MAX_SHARED_LIKES, MAX_SHARED_EXAMPLES = 50, 10
WISH_WEIGHTS = {
    "likes_meaning": 12.0,
    "dislikes_meaning": -6.0,
    "query_meaning": 12.0,
    "query_embedding": 4.0,
    "query_reviews": 2.0,
    "query_bm25": 0.5,
    "wanted_category": 3.0,
    "wanted_branch": 3.0,
    "price_fit": 1.5,
}
"""What each feature of a wish is worth, in the units of `proximity`, which are about ln(1 + km).

They are set by judgement: a match that is 0.1 better is worth a longer way.
"""


@dataclass(frozen=True)
class Wishes:
    """One request's wishes, read but not yet matched."""

    intent: Intent
    """What the request itself says."""
    query: str
    """What it seeks, as one text for the features."""
    categories: tuple[str, ...]
    """The narrowest level of each."""
    branches: frozenset[str]
    """Their broadest levels and classes."""
    likes: tuple[str, ...]
    dislikes: tuple[str, ...]
    """The person's, and what the request excludes."""
    needs: tuple[str, ...]
    """The person's and the request's."""
    price: str | None

    @property
    def words(self) -> str:
        """The query and the wanted categories, for a search by words."""
        return " ".join((self.query, *self.categories)).strip()


def wishes_of(audience: Audience) -> list[Wishes]:
    """The wishes of each of the audience's requests."""
    own: list[list[Intent]] = [[] for _ in audience.people]
    for title, owner in zip(audience.like_titles, audience.like_owners, strict=True):
        own[owner].append(read_like(title))
    if (dislikes := audience.dataset.dislikes) is not None and len(dislikes):
        owners = audience.people.get_indexer(dislikes["user_id"])
        for title, owner in zip(dislikes["title"][owners >= 0], owners[owners >= 0], strict=True):
            own[owner].append(read_dislike(title))
    wishes, intent_of = [], cache(partial(_intent, audience.world.settings.embeddings))
    columns = map(audience.texts, ("query", "intent", "categories"))
    for person, query, given, categories in zip(audience.person, *columns, strict=True):
        asked, sought = intent_of(query, given)
        said = [asked, *own[person]]
        wishes.append(
            Wishes(
                asked,
                sought,
                tuple(filter(None, (c.rpartition(">")[2].strip() for c in categories.split("|")))),
                branches_of(categories),
                tuple(dict.fromkeys(item for part in own[person] for item in part.wanted)),
                tuple(dict.fromkeys(item for part in said for item in part.excluded)),
                tuple(dict.fromkeys(item for part in said for item in part.needs)),
                next((part.price for part in said if part.price), None),
            )
        )
    return wishes


def _intent(embeddings: str, query: str, given: str) -> Query:
    """A request's `intent` cell, or else what its `query` is read as.

    The features get the person's own words, unless those were mended or name no thing.
    """
    intent, sought = read_query(query[:MAX_QUERY], embeddings)
    try:
        is_mended = given and (mended := parse_intent(given)) != intent
    except InputError as error:
        raise InputError(f"the intent of the request '{query[:60]}': {error}") from None
    if intent.wanted and not is_mended:
        return Query(intent, sought)
    intent = mended if is_mended else intent
    conditions = (vocabulary().conditions[name] for name in (*intent.needs, *intent.occasions))
    words = (*intent.wanted, *(each.words for each in conditions))
    return Query(intent, ", ".join(filter(None, words)))


def shared_wishes(audience: Audience, row: int) -> dict[str, int | None]:
    """The texts that each get a share of a request's list: likes, and liked examples' categories.

    The latter come with their example's row. A long profile gives none, and is left to the ranker.
    """
    profiles, cells = audience.profiles, audience.world.shared(VenueTexts).fields["categories"]
    own = profiles.of(audience.person[row])
    liked = profiles.venue[own][profiles.liked[own]].tolist()
    likes = audience.shared(wishes_of)[row].likes
    if len(likes) > MAX_SHARED_LIKES:
        meanings = audience.world.shared(Matcher).meanings(likes)
        clearest = sorted(meanings, key=lambda meaning: -meaning.labels.max(initial=0))
        likes = tuple(meaning.text for meaning in clearest[:MAX_SHARED_LIKES])
    shares: dict[str, int | None] = dict.fromkeys(likes)
    for venue in liked if own.stop - own.start <= MAX_SHARED_EXAMPLES else ():
        if keys := sorted(
            filter(None, cells[venue].split(", ")),
            key=lambda key: (not broad_classes(key), -len(gloss(key))),
        ):
            shares.setdefault(keys[0], venue)
    return shares
