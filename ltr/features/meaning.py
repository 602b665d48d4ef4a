"""Whether a venue is the kind of place that a person's likes and dislikes stand for."""

from typing import ClassVar

from ltr.components.world import World
from ltr.core.arrays import Floats, Ints
from ltr.features.wishes import WishFeatures
from ltr.preferences.matching import Matcher, model_note
from ltr.preferences.wishes import Wishes


class MeaningFeatures(WishFeatures):
    """The best match of any like, and of any dislike, with the venue's labels and words."""

    name = "meaning"
    meanings: ClassVar = {
        "likes_meaning": "how well the venue's kind matches the meaning of a like",
        "dislikes_meaning": "how well it matches a dislike, or what the query rules out",
    }
    features = tuple(meanings)

    @staticmethod
    def lacks(world: World) -> str | None:
        return None if world.may_bring("likes", "dislikes", "query") else "likes or dislikes"

    def values(self, wishes: Wishes, venues: Ints) -> list[Floats]:
        matcher = self.world.shared(Matcher)
        return [matcher.best(texts, venues) for texts in (wishes.likes, wishes.dislikes)]

    def note(self) -> str | None:
        return model_note(self.world)
