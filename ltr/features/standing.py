"""What stands in for ratings where a source has none, as OpenStreetMap has not."""

from typing import ClassVar

from ltr.components.world import Audience, World
from ltr.features.group import Extract, FeatureGroup
from ltr.preferences.standing import Standing


class StandingFeatures(FeatureGroup):
    """The appeal of a venue's kind, and its fame by the `notability` column.

    Without that column, the group is made only for venues that nobody has rated or visited.
    """

    name = "standing"
    meanings: ClassVar = {
        "appeal": "how much the venue's kind is worth a stranger's visit",
        "notability": "the venue's fame by its Wikipedia links and translated names",
    }
    features = tuple(meanings)

    @staticmethod
    def lacks(world: World) -> str | None:
        data = world.dataset
        opinions = data.ratings, data.checkins, data.attendance, data.visits, data.features
        is_rated = world.knows("rating") or any(t is not None and len(t) for t in opinions)
        is_a_bare_map = world.knows("categories") and world.knows("lat") and not is_rated
        return None if world.knows("notability") or is_a_bare_map else "notability of venues"

    def prepare(self, audience: Audience) -> Extract:
        standing = self.world.shared(Standing)
        columns = {"appeal": standing.appeal, "notability": standing.notability}
        return lambda pairs: {name: column[pairs.venue] for name, column in columns.items()}
