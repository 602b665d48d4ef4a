"""Where a person has been, and where people go next. Every count stops at the request's time."""

from typing import ClassVar

import numpy as np

from ltr.components.world import Audience, World
from ltr.core.arrays import Floats, Ints
from ltr.data.timeline import DAY, MOVE_SECONDS, WEEK, Tally
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.features.own_past import OwnPast, venue_kinds
from ltr.history.histories import Histories, checkin_hours

_HOURS_IN_PERIOD = 3


class HistoryFeatures(FeatureGroup):
    """Visit history and transitions. Counts are given as ln(1 + n), shares as logarithms.

    - `visits`, `visits_at_hour`, `days_since_visit`: this person at this venue
    - `own_category`: the share of this person's check-ins in the venue's category
    - `own_transition`, `venue_transition`: moves here from the present venue, theirs and everyone's
    - `category_transition`, `category_at_hour`: how much likelier than usual the category is after
      the present one, and at this time of day
    - `visitors`, `new_visitors`: the different people who have come, ever and first this week
    """

    name = "history"
    meanings: ClassVar = {
        "visits": "the log count of the person's visits here",
        "visits_at_hour": "the log count of the person's visits here at this time of day",
        "days_since_visit": "the log of the days since the person was last here",
        "own_category": "the log share of the person's visits that go to this category",
        "own_transition": "the log count of the person's moves here from the present venue",
        "venue_transition": "the log count of everyone's moves here from the present venue",
        "category_transition": "how much likelier this category is after the present one",
        "category_at_hour": "how much likelier this category is at this time of day",
        "visitors": "the log count of people who have come here",
        "new_visitors": "the log count of people who first came in the last week",
    }
    features = tuple(meanings)

    def __init__(self, world: World) -> None:
        super().__init__(world)
        line = world.timeline
        self._kind = world.shared(venue_kinds)
        self._kinds, self._base = self._kind.max(initial=0) + 1, max(len(world.venues), 24) + 1
        venue, kind, firsts = line.venue, self._kind[line.venue], line.firsts
        period, moves, origin = _period(world.shared(checkin_hours)), line.moves, line.origins
        everything = np.arange(len(venue))

        def tally(events: Ints, *parts: Ints) -> Tally:
            return Tally(self._key(*parts), events, len(everything))

        self._tallies = {
            "kind": tally(everything, kind),
            "period": tally(everything, period),
            "period kind": tally(everything, period, kind),
            "venue": tally(firsts, venue[firsts]),
            "origin venue": tally(moves, origin, venue[moves]),
            "origin_kind": tally(moves, self._kind[origin]),
            "origin_kind kind": tally(moves, self._kind[origin], kind[moves]),
        }

    @staticmethod
    def lacks(world: World) -> str | None:
        return "check-ins" if world.dataset.checkins is None else None

    def _key(self, *parts: Ints) -> Ints:
        """One number for several codes. An unknown code, -1, matches no check-in."""
        return np.ravel_multi_index([part + 1 for part in parts], [self._base] * len(parts))

    def prepare(self, audience: Audience) -> Extract:
        line, histories = self.world.timeline, audience.shared(Histories)
        origin, now = histories.present, np.minimum(histories.now, audience.known_until)
        of_request = {
            "period": _period(histories.hour),
            "origin": origin,
            "origin_kind": np.where(origin < 0, -1, self._kind[origin]),
        }
        points, week_ago = line.count_before(now), line.count_before(now - WEEK)

        def extract(pairs: Pairs) -> dict[str, Floats]:
            codes = {name: values[pairs.request] for name, values in of_request.items()}
            codes |= {"venue": pairs.venue, "kind": self._kind[pairs.venue]}
            point = points[pairs.request]

            def count(name: str, before: Ints = point) -> Ints:
                keys = self._key(*(codes[part] for part in name.split()))
                return self._tallies[name].count(keys, before)

            usual = (count("kind") + 1) / (point + self._kinds)

            def lift(given: str) -> Floats:
                seen = count(given)
                share = np.log((count(f"{given} kind") + 50 * usual) / (seen + 50))
                # Exactly 0 without evidence: learners would scale rounding errors up to a signal.
                return np.where(seen > 0, share - np.log(usual), 0)

            own = OwnPast(histories, pairs, self._kind)
            past, visitors = own.past, count("venue")
            earlier, previous = past.count * ~past.is_present, past.earlier(past.venue, -1)
            now_period = own.of_requests(of_request["period"])
            at_hour = (_period(past.hour) == now_period) & (now_period >= 0)
            moved = (past.earlier(past.age, np.inf) - past.age < MOVE_SECONDS) & (
                previous != past.venue
            )
            in_kind = own.here(earlier, kind=True) + 10 * usual
            return {
                "visits": np.log1p(own.here(earlier)),
                "visits_at_hour": np.log1p(own.here(earlier * at_hour)),
                "days_since_visit": np.log1p(
                    own.least(np.where(past.is_present, np.nan, past.age)) / DAY
                ),
                "own_category": np.log(in_kind / (own.total(earlier) + 10)),
                "own_transition": np.log1p(
                    own.here(earlier * moved * (previous == own.of_requests(origin)))
                ),
                "venue_transition": np.log1p(count("origin venue")),
                "category_transition": lift("origin_kind"),
                "category_at_hour": lift("period"),
                "visitors": np.log1p(visitors),
                "new_visitors": np.log1p(visitors - count("venue", week_ago[pairs.request])),
            }

        return extract


def _period(hours: Floats) -> Ints:
    return np.nan_to_num(hours % 24 // _HOURS_IN_PERIOD, nan=-1).astype(np.int64)
