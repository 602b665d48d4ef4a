"""A person's routine: the share of their check-ins at a venue, under several kinds of weight."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ltr.components.world import Audience, World
from ltr.core.arrays import Floats
from ltr.data.timeline import DAY, HOUR
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.features.own_past import OwnPast, venue_kinds
from ltr.history.histories import Histories


class RoutineFeatures(FeatureGroup):
    """Check-ins count for more if they are recent, or were made in a situation like this one.

    The last six are the same for all of a request's venues. They tell the trees which to trust.
    """

    name = "routine"
    meanings: ClassVar = {
        "share_last_5": "the share of the person's last 5 or so check-ins that were here",
        "share_last_25": "the share of their last 25 or so check-ins that were here",
        "share_day": "the share of their check-ins of the last day or so that were here",
        "share_week": "the share of their check-ins of the last week or so that were here",
        "share_month": "the share of their check-ins of the last month or so that were here",
        "share_hour": "the share of their check-ins at about this hour that were here",
        "share_hour_lately": "this venue's share of their recent check-ins around this hour",
        "share_minute_lately": "its share of their recent check-ins within half an hour of now",
        "share_day_type": "its share of their check-ins at this hour of a working day or weekend",
        "share_weekday": "its share of their check-ins at this hour of this weekday",
        "share_after": "the share of their check-ins after the present venue that were here",
        "share_after_two": "its share of their check-ins after the same last two venues",
        "share_after_gap": "its share of their check-ins after the present venue and such a pause",
        "share_after_hour": "its share of their check-ins after the present venue at this hour",
        "share_before": "the share of their check-ins just before the present venue that were here",
        "share_same_outing": "the share of their check-ins within hours of the present venue",
        "share_gap": "the share of their check-ins after a pause like this one that were here",
        "share_gap_hour": "its share of their check-ins after such a pause, at about this hour",
        "kind_share_lately": "the share of their recent check-ins in this category",
        "kind_share_hour": "the share of their check-ins at about this hour in this category",
        "kind_share_after": "the share in this category after the present venue's category",
        "recency": "1 / (1 + their check-ins since they were last here); 0 if they never were",
        "hours_since": "the log of the hours since they were last here",
        "hours_since_first": "the log of the hours since they were first here",
        "overdue": "the log of the time since they were here, over their usual time between visits",
        "hour_offset": "the least hours between this time of day and that of a visit here",
        "visits_today": "their check-ins here in the last 12 hours",
        "pause": "the log of the minutes since their last check-in",
        "hour": "the hour of the day",
        "weekday": "the day of the week, from Monday",
        "checkins": "the log count of their earlier check-ins",
        "exploring": "the share of their recent check-ins that were first visits",
        "repeating": "the share of their check-ins after such a pause that repeated the one before",
    }
    features = tuple(meanings)

    @staticmethod
    def lacks(world: World) -> str | None:
        return "check-ins" if world.dataset.checkins is None else None

    def prepare(self, audience: Audience) -> Extract:
        histories, kinds = audience.shared(Histories), self.world.shared(venue_kinds)

        def extract(pairs: Pairs) -> dict[str, Floats]:
            own = OwnPast(histories, pairs, kinds)
            past = own.past
            last = past.steps == 0

            def latest(values: NDArray[Any]) -> NDArray[Any]:
                """For each check-in, the value of its request's latest."""
                return values.take(np.arange(len(values)) + past.steps)

            days, hour = past.age / DAY, own.of_requests(histories.hour)
            lately, fading = np.exp(-days / 30), 1 / (1 + past.steps / 100)
            offset = np.abs((past.hour - hour + 12) % 24 - 12)
            at_hour, around = _bell(offset, 1), _bell(offset, 2.5)
            same_type = (past.hour >= 120) == (hour >= 120)

            previous = past.earlier(past.venue, -1)
            after = (previous == latest(past.venue)) * fading
            after_two = after * (past.earlier(past.venue, -1, 2) == latest(previous))
            before = (np.roll(past.venue, -1) == latest(past.venue)) & ~last
            after_kind = past.earlier(kinds[past.venue], -1) == latest(kinds[past.venue])
            pauses, pause = (
                _log_minutes(past.earlier(past.age, np.nan) - past.age),
                latest(past.age),
            )
            alike = np.where(np.isnan(pauses), 0, _bell(pauses - _log_minutes(pause), 0.8)) * fading

            since, first = own.least(past.age), -own.least(-past.age)
            visits, recent = own.here(~np.isnan(past.age)), np.exp(-past.steps / 25)
            with np.errstate(divide="ignore", invalid="ignore"):
                usual = np.where(visits > 1, (first - since) / (visits - 1), np.nan)
            return {
                "share_last_5": own.share(np.exp(-past.steps / 5)),
                "share_last_25": own.share(recent),
                "share_day": own.share(np.exp(-days)),
                "share_week": own.share(np.exp(-days / 7)),
                "share_month": own.share(lately),
                "share_hour": own.share(at_hour),
                "share_hour_lately": own.share(around * recent, 0.2),
                "share_minute_lately": own.share(_bell(offset, 0.4) * lately, 0.2),
                "share_day_type": own.share(_bell(offset, 1.5) * same_type * fading),
                "share_weekday": own.share(_bell((past.hour - hour + 84) % 168 - 84, 2.5) * fading),
                "share_after": own.share(after),
                "share_after_two": own.share(after_two),
                "share_after_gap": own.share(after * alike),
                "share_after_hour": own.share(after * around),
                "share_before": own.share(before * fading),
                "share_same_outing": own.share(_same_outing(own, latest(past.venue)) * fading),
                "share_gap": own.share(alike),
                "share_gap_hour": own.share(alike * around),
                "kind_share_lately": own.share(recent, kind=True),
                "kind_share_hour": own.share(at_hour * fading, kind=True),
                "kind_share_after": own.share(after_kind * fading, kind=True),
                "recency": np.nan_to_num(1 / (1 + own.least(past.steps))),
                "hours_since": np.log1p(since / HOUR),
                "hours_since_first": np.log1p(first / HOUR),
                "overdue": np.log((since + HOUR) / (usual + HOUR)),
                "hour_offset": own.least(offset),
                "visits_today": own.here(days < 0.5),
                "pause": np.where(
                    own.total(last) > 0, own.total(_log_minutes(past.age) * last), np.nan
                ),
                "hour": histories.hour[pairs.request] % 24,
                "weekday": histories.hour[pairs.request] // 24,
                "checkins": np.log1p(own.total(past.count)),
                "exploring": own.total(recent * own.firsts()) / (own.total(recent) + 0.5),
                "repeating": own.total(alike * (previous == past.venue)) / (own.total(alike) + 0.5),
            }

        return extract


def _bell(gaps: Floats, width: float) -> Floats:
    return np.exp(-0.5 * (gaps / width) ** 2)


def _log_minutes(seconds: Floats) -> Floats:
    return np.log1p(seconds / 60)


def _same_outing(own: OwnPast, present: Floats) -> Floats:
    """The check-ins of earlier outings by way of the present venue. Six hours' pause ends one."""
    past = own.past
    outing = np.cumsum(~(past.earlier(past.age, np.nan) - past.age < 6 * HOUR))
    with_present = np.bincount(outing, past.venue == present)[outing] > 0
    return np.asarray(with_present & (outing != outing[np.arange(len(outing)) + past.steps]), float)
