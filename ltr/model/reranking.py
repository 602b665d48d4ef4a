"""A model's step that hands the top of each list, as texts, to a user's reranker."""

import textwrap
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from ltr.components.plugins import blamed
from ltr.components.world import Audience
from ltr.core.arrays import Floats, Ints, positions_by
from ltr.core.errors import InputError
from ltr.core.geo import arc_km
from ltr.core.parallel import progress
from ltr.core.ranges import Choice
from ltr.data.contracts import CONTEXT_COLUMNS
from ltr.features.table import FeatureTable
from ltr.history.fitted import configured, plain_settings
from ltr.history.histories import Histories, lacks_visits
from ltr.history.recommender import timed
from ltr.preferences.venue_texts import VenueTexts
from ltr.rankers.ranker import ranked_rows
from ltr.rankers.reranker import Reranker
from ltr.rankers.search import Trials

_VENUE_CHARACTERS = 600
_VENUES_NAMED = 10
"""In each line about a person: of their examples, their likes and their visits."""


@dataclass(frozen=True)
class Reranking:
    """A reranker with its settings. A saved one has no code, until it is `attached`."""

    base: str
    settings: Choice
    reranker: Reranker | None = None
    tuning: Trials | None = field(default=None, compare=False)

    @classmethod
    def of(cls, plugin: object, choice: Choice, seed: int) -> Self:
        """For a reranker, its class or the name of either, with some settings changed."""
        made = configured(plugin, Reranker, choice, seed)  # type: ignore[type-abstract]
        if not isinstance(made.top, int) or made.top < 1:
            raise InputError(f"the top of {made.name} must be 1 or more, not {made.top!r}")
        return cls(made.base, {"top": made.top, **plain_settings(made), **choice}, made)

    def attached(self, plugin: object, seed: int) -> Self:
        """A copy that has the code again."""
        return replace(self, reranker=self.of(plugin, self.settings, seed).reranker)

    def __call__(
        self, audience: Audience, table: FeatureTable, scores: Floats, seed: int
    ) -> Floats:
        """Minus each row's new rank, from the first system's scores. NaN stays NaN."""
        reranker = self.reranker
        assert reranker
        ranked, found = ranked_rows(table, scores, seed, len(table)), np.full(len(table), np.nan)
        requests = pd.Index(audience.requests["query_id"]).get_indexer(table.query_ids)
        lists = positions_by(requests[table.query[ranked]])
        for row, at in progress(lists.items(), reranker.name):
            rows = ranked[at]
            top = rows[: reranker.top]
            texts = request_text(audience, row), venue_texts(audience, row, table.doc[top])
            with blamed(reranker.name):
                given = np.asarray(reranker.score(*texts), float)
            if given.shape != top.shape or not np.isfinite(given).all():
                raise InputError(f"{reranker.name} must give one finite number for each venue")
            rows[: len(top)] = top[np.argsort(-given, kind="stable")]
            found[rows] = -np.arange(1, len(rows) + 1)
        return found


def request_text(audience: Audience, row: int) -> str:
    """A line for each thing that is known of a request and its person, such as `City: Boston`."""
    request, texts = audience.requests.iloc[row], audience.world.shared(VenueTexts)
    time, profiles = audience.local_times.iloc[row], audience.profiles

    def named(venues: Ints) -> str:
        return "; ".join(filter(None, texts.of(venues[:_VENUES_NAMED], "name", "categories")))

    lines = {"Request": request.get("query")}
    for column in ("categories", "city", *CONTEXT_COLUMNS):
        lines[column.replace("_", " ").capitalize()] = request.get(column)
    lines["Time"] = None if pd.isna(time) else f"{time.day_name()} {time:%H:%M}"
    for kind in ("likes", "dislikes"):
        if (table := getattr(audience.dataset, kind)) is not None:
            titles = table.loc[table["user_id"] == request["user_id"], "title"]
            lines[kind.capitalize()] = "; ".join(titles[:_VENUES_NAMED])
    rated = np.flatnonzero(profiles.person == audience.person[row])
    rated = rated[np.argsort(-profiles.rating[rated], kind="stable")]
    lines["Rated well"] = named(profiles.venue[rated[profiles.liked[rated]]])
    lines["Rated badly"] = named(profiles.venue[rated[profiles.disliked[rated]]][::-1])
    if not lacks_visits(audience.world):
        histories = audience.shared(Histories)
        past, (venues, counts) = histories.of(np.array([row])), histories.visited(row)
        lines["Most visited"] = named(venues[np.argsort(-counts, kind="stable")])
        lines["Last visited, the latest first"] = named(past.venue[timed(past)][::-1])
    known = {name: text for name, text in lines.items() if isinstance(text, str) and text}
    return "\n".join(f"{name}: {' '.join(text.split())}" for name, text in known.items())


def venue_texts(audience: Audience, row: int, venues: Ints) -> list[str]:
    """One line for each venue: its name, categories, tags, description, reviews and distance."""
    world = audience.world
    fields = "name", "categories", "tags", "description", "reviews"
    km = arc_km(world.places[venues], audience.places[row])
    return [
        textwrap.shorten(text[: 2 * _VENUE_CHARACTERS], _VENUE_CHARACTERS, placeholder=" …")
        + ("" if np.isnan(far) else f" ({far:.1f} km away)")
        for text, far in zip(world.shared(VenueTexts).of(venues, *fields), km, strict=True)
    ]
