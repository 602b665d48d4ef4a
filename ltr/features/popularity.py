"""How busy a venue is about to be: the venue-centric paper's P(v|t'), equation 3."""

from typing import ClassVar

import numpy as np
import pandas as pd

from ltr.components.world import Audience, World
from ltr.core.arrays import Floats, positions_by
from ltr.data.timeline import HOUR, cut_offs, seconds
from ltr.data.times import infer_timezone
from ltr.features.group import Extract, FeatureGroup, Pairs
from ltr.history.forecast.popularity import PastPopularity, Popularity
from ltr.history.forecast.records import HourlyRecords
from ltr.history.forecast.settings import ForecastSettings

_HOURS = 15 * 24  # a week of requests, the longest look-ahead, and a day for the time zone
_LEAST = 1e-9


class PopularityFeatures(FeatureGroup):
    """ln P(v|t'), ln P(v|T), and ln(1 + ŷ) of the forecast visitors, from the past alone."""

    name = "popularity"
    meanings: ClassVar = {
        "popularity": "the venue's log share of the visitors forecast for this hour",
        "usual_popularity": "the venue's log share of visitors at any time",
        "forecast_visitors": "the log count of visitors forecast for this hour",
    }
    features = tuple(meanings)

    @staticmethod
    def lacks(world: World) -> str | None:
        known = [t for t in (world.dataset.attendance, world.dataset.checkins) if t is not None]
        return None if any(map(len, known)) else "attendance or check-ins"

    def forecasts(self, audience: Audience) -> list[Popularity | None]:
        """The forecast that each request may see. There is none before the records have begun."""
        past = self.world.shared(_Past, self.settings.forecast)
        return [past.forecast(until) for until in cut_offs(audience.known_until, past.end)]

    def prepare(self, audience: Audience) -> Extract:
        past, times = (
            self.world.shared(_Past, self.settings.forecast),
            pd.DatetimeIndex(audience.requests["time"]),
        )
        week, untils = pd.factorize(cut_offs(audience.known_until, past.end))
        names = self.features

        def extract(pairs: Pairs) -> dict[str, Floats]:
            values = np.full((3, len(pairs.venue)), np.nan)
            of_pair = week[pairs.request]
            for number, rows in positions_by(of_pair).items():
                if forecast := past.forecast(untils[number]):
                    venues = pairs.venue[rows]
                    found = forecast.shares(
                        venues, forecast.slots(times[pairs.request[rows]], venues)
                    )
                    # Equation 3 is a share within a city. This keeps the only café of a suburb
                    # from outdoing a metropolis, and changes no order within one city.
                    values[0, rows] = found.probability * found.city
                    values[1, rows] = found.background * found.city
                    values[2, rows] = found.expected + 1
            return dict(zip(names, np.log(np.maximum(values, _LEAST)), strict=True))

        return extract


class _Past:
    """The forecasts that can be made from a world's attendance or check-ins, up to any week."""

    def __init__(self, world: World, settings: ForecastSettings) -> None:
        data = world.dataset
        table = data.checkins if data.attendance is None else data.attendance
        assert table is not None
        self._start, self.end = seconds(table["time"].agg(["min", "max"]))
        self._zone = table["time"].dt.tz
        zone = data.timezone or infer_timezone([table["time"]], world.venues)
        venues = world.venues[["venue_id", "city", "categories"]]
        records = HourlyRecords(table, venues, zone, settings.absent_hours, world.zones)
        self._forecasts = PastPopularity(records, settings, _HOURS)

    def forecast(self, until: float) -> Popularity | None:
        if not until > self._start + HOUR:
            return None
        time = pd.Timestamp(until, unit="s", tz=self._zone) if np.isfinite(until) else None
        return self._forecasts.at(time)
