"""How well a venue fits a person's DMOZ interests: the venue-centric paper's equations 4-9."""

from typing import ClassVar

import numpy as np

from ltr.components.plugins import load_plugin
from ltr.components.world import Audience, World
from ltr.core.arrays import Floats, Ints
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.history.histories import Histories
from ltr.preferences.dmoz.model import (
    InterestModel,
    interestingness,
)
from ltr.text.vectors import OnDemand, mean_rows

_LEAST = 1e-6
_COVERAGE_SAMPLE = 20_000


class InterestsFeatures(FeatureGroup):
    """ln P(v|u), up to a constant: 0 for a venue or a person of whom nothing is known."""

    name = "interests"
    meanings: ClassVar = {
        "interestingness": "how well the venue's topics match the person's interests",
    }
    features = tuple(meanings)

    def __init__(self, world: World) -> None:
        super().__init__(world)
        settings = self.settings
        retriever = None if settings.retriever is None else load_plugin(settings.retriever)
        self.model = InterestModel(
            settings.interests, world.data_dir, retriever, settings.embeddings
        )
        self.venues = OnDemand(
            (len(world.venues), len(self.model.prior)),
            lambda rows: self.model.venues(world.venues.iloc[rows]).distributions,
        )

    @staticmethod
    def lacks(world: World) -> str | None:
        known = world.may_bring("likes", "ratings", "checkins")
        return None if known else "likes, rated examples or check-ins"

    @staticmethod
    def lacks_by_default(world: World) -> str | None:
        # Bare ids all get the prior. That keeps `full` to hand, which a fixed split does not need.
        described = any(map(world.knows, ("name", "categories", "description")))
        useful = described or not world.dataset.protocol.fixed_split
        return None if useful else "venue names, categories or descriptions"

    def of_requests(self, audience: Audience) -> Floats:
        """Each request's P(c|u): from likes, else liked examples, else earlier visits."""
        interests = np.tile(self.model.prior, (len(audience.requests), 1))
        if self.world.dataset.checkins is not None:
            visits = audience.shared(Histories).earlier_checkins()
            venues, been = np.unique(visits.indices), np.diff(visits.indptr) > 0
            interests[been] = (mean_rows(visits)[:, venues] @ self.venues[venues])[been]

        def overrule(owners: Ints, distributions: Floats) -> None:
            totals = np.zeros((len(audience.people), len(self.model.prior)))
            np.add.at(totals, owners, distributions)
            counts = np.bincount(owners, minlength=len(totals))[audience.person]
            interests[counts > 0] = totals[audience.person[counts > 0]] / counts[counts > 0, None]

        profiles = audience.profiles
        overrule(profiles.person[profiles.liked], self.venues[profiles.venue[profiles.liked]])
        if audience.like_titles:
            overrule(audience.like_owners, self.model.titles(audience.like_titles).distributions)
        return interests

    def prepare(self, audience: Audience) -> Extract:
        interests = self.of_requests(audience)

        def extract(pairs: Pairs) -> dict[str, Floats]:
            fit = interestingness(
                interests.take(pairs.request, 0), self.venues[pairs.venue], self.model.prior
            )
            return {"interestingness": np.log(np.maximum(fit, _LEAST))}

        return extract

    def note(self) -> str:
        if (retrieval := self.model.settings.retrieval) in ("dense", "pyterrier"):
            return (
                f"DMOZ interests use the corpus {self.model.corpus_name}, and {retrieval} search."
            )
        venues = self.world.venues
        shares = self.model.venues(venues.iloc[:: 1 + len(venues) // _COVERAGE_SAMPLE]).coverage()
        return (
            f"DMOZ interests use the corpus {self.model.corpus_name}: {shares['name']:.0%} of the "
            f"venues match by name, {shares['details']:.0%} by categories or description, and "
            f"{shares['prior']:.0%} not at all."
        )
