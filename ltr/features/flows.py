"""Everyone's check-ins at a venue: how many, when, and coming from where."""

from typing import ClassVar

import numpy as np

from ltr.components.world import Audience, World
from ltr.core.arrays import Floats, Ints
from ltr.data.timeline import Tally
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.features.own_past import venue_kinds
from ltr.history.histories import Histories, checkin_hours
from ltr.history.transitions import Transitions

_PERIODS = 12


class FlowsFeatures(FeatureGroup):
    """Counts of everyone's check-ins at a venue, up to the request's time."""

    name = "flows"
    meanings: ClassVar = {
        "next_share": "the share of everyone's check-ins after the present venue that were here",
        "previous_share": "the share of everyone's check-ins after this venue at the present one",
        "venue_checkins": "the log count of everyone's check-ins here",
        "venue_loyalty": "the share of everyone's check-ins here that were returns",
        "venue_at_hour": "the share of everyone's check-ins here that were at about this hour",
        "kind_at_hour": "the share of the category's check-ins at about this hour, on such a day",
        "kind_loyalty": "the share of the category's check-ins that were returns",
    }
    features = tuple(meanings)

    def __init__(self, world: World) -> None:
        super().__init__(world)
        line, self._kinds = world.timeline, world.shared(venue_kinds)
        everything, kind = np.arange(len(line.venue)), self._kinds[line.venue]
        period, weekend = _periods(world.shared(checkin_hours))

        def tally(keys: Ints, events: Ints = everything) -> Tally:
            return Tally(keys[events], events, len(everything))

        self._venue, self._venue_firsts = tally(line.venue), tally(line.venue, line.firsts)
        self._kind, self._kind_firsts = tally(kind), tally(kind, line.firsts)
        self._venue_period = tally(line.venue * _PERIODS + period)
        self._kind_period = tally((kind * 2 + weekend) * _PERIODS + period)

    @staticmethod
    def lacks(world: World) -> str | None:
        return "check-ins" if world.dataset.checkins is None else None

    def prepare(self, audience: Audience) -> Extract:
        histories, steps = audience.shared(Histories), self.world.shared(Transitions)
        points = self.world.timeline.count_before(audience.known_until)
        leaving, timed = steps.leaving(histories.present, points), ~np.isnan(histories.hour)
        periods, weekends = _periods(np.nan_to_num(histories.hour))

        def extract(pairs: Pairs) -> dict[str, Floats]:
            at, venue, kind = pairs.request, pairs.venue, self._kinds[pairs.venue]
            point, present, period = points[at], histories.present[at], periods[at]
            here, of_kind = self._venue.count(venue, point), self._kind.count(kind, point)
            at_hour = self._venue_period.count(venue * _PERIODS + period, point)
            kind_at_hour = self._kind_period.count(
                (kind * 2 + weekends[at]) * _PERIODS + period, point
            )
            return {
                "next_share": steps.between(present, venue, point) / (leaving[at] + 2),
                "previous_share": steps.between(venue, present, point) / (here + 2),
                "venue_checkins": np.log1p(here),
                "venue_loyalty": (here - self._venue_firsts.count(venue, point)) / (here + 2),
                "venue_at_hour": np.where(timed[at], (at_hour + 3 / _PERIODS) / (here + 3), np.nan),
                "kind_at_hour": np.where(timed[at], kind_at_hour / (of_kind + 10), np.nan),
                "kind_loyalty": (of_kind - self._kind_firsts.count(kind, point)) / (of_kind + 10),
            }

        return extract


def _periods(hours: Floats) -> tuple[Ints, Ints]:
    """Each hour of the week's period of the day, and whether it is at the weekend."""
    return (hours % 24 * _PERIODS // 24).astype(int), (hours >= 120).astype(int)
