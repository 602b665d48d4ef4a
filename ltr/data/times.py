"""Put times on the venues' own clock, since people's habits follow it and not UTC."""

from collections import Counter
from collections.abc import Iterable
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from ltr.core.arrays import Ints, positions_by
from ltr.core.errors import InputError, did_you_mean
from ltr.data.ids import rows_of
from ltr.text.names import cities_meant

_SAMPLED_VENUES = 2000


def check_timezone(name: str) -> str:
    """The IANA spelling of a zone's name."""
    known = {zone.lower(): zone for zone in available_timezones()}
    if name.lower() in known:
        return known[name.lower()]
    hint = did_you_mean(name, known.values())
    remedy = hint if hint.startswith("did") else "write it as America/New_York"
    raise InputError(f"unknown time zone '{name}'; {remedy}")


def infer_timezone(times: Iterable[pd.Series], venues: pd.DataFrame | None) -> str | None:
    """The zone that most venues are in, or None if `times` are all local times already."""
    zones = {getattr(column.dt.tz, "key", "UTC") for column in times if column.dt.tz}
    if not zones:
        return None
    if len(named := zones - {"UTC", "Etc/UTC"}) == 1:
        return str(named.pop())
    if not (found := _sampled_zones(venues)):
        raise InputError(
            "the times are in UTC or have an offset, and no venue has coordinates that tell the "
            "local time; name the venues' zone, as --timezone America/New_York (or UTC)"
        )
    return found.most_common(1)[0][0]


def spans_zones(venues: pd.DataFrame | None) -> bool:
    """Whether venues lie in several zones. A place at sea is taken for a wrong one."""
    return sum(map(_is_on_land, _sampled_zones(venues))) > 1


def _is_on_land(zone: str) -> bool:
    return bool(zone) and not zone.startswith("Etc/")


def _sampled_zones(venues: pd.DataFrame | None) -> Counter[str]:
    """How many of an even sample of the venues lie in each zone."""
    if venues is None or not {"lat", "lon"} <= set(venues):
        return Counter()
    from tzfpy import get_tz

    places = venues[["lon", "lat"]].dropna().to_numpy()
    places = np.sort(places[:, 0] + 1j * places[:, 1])  # by longitude, then latitude
    even = np.linspace(0, len(places) - 1, min(len(places), _SAMPLED_VENUES)).round().astype(int)
    return Counter(get_tz(p.real, p.imag) for p in places[even])


def zones_at(places: pd.DataFrame, usual: str) -> pd.Categorical:
    """The zone at each `lat, lon`; the `usual` one where that is unknown or at sea."""
    from tzfpy import get_tz

    lat, lon = (places[name].to_numpy(float, na_value=np.nan) for name in ("lat", "lon"))
    known = ~np.isnan(lat + lon)
    names = np.full(len(places), "", object)
    names[known] = list(map(get_tz, lon[known].tolist(), lat[known].tolist()))
    codes, found = pd.factorize(names)
    return pd.Categorical([n if _is_on_land(n) else usual for n in found])[codes]


def zones_of_rows(table: pd.DataFrame, venues: pd.DataFrame, usual: str) -> pd.Categorical:
    """The zone of each request or record: at its own place, else its venue's, else its city's."""
    keys = table.reindex(columns=["lat", "lon", "venue_id", "city"])
    row = keys.groupby([*keys], dropna=False, sort=False).ngroup().to_numpy()
    keys = keys.iloc[np.unique(row, return_index=True)[1]]
    places = keys[["lat", "lon"]].astype(float)
    if len(wanted := keys["venue_id"][places["lat"].isna()].dropna()):
        rows = rows_of(wanted, venues["venue_id"])
        found = venues[["lat", "lon"]].iloc[rows[rows >= 0]].astype(float)
        places = places.fillna(found.set_axis(wanted.index[rows >= 0]))
    zones = np.array(zones_at(places, usual), object)
    cities = keys["city"].where(places["lat"].isna())
    for city in cities.dropna().unique():
        zones[(cities == city).to_numpy(bool)] = zone_of_city(city, venues) or usual
    return pd.Categorical(zones)[row]


def zone_of_city(city: str | None, venues: pd.DataFrame) -> str | None:
    """The commonest zone of a city's venues, or of all venues if no city is named."""
    if city:
        venues = venues[venues["city"].isin(cities_meant(city, venues["city"].dropna().unique()))]
    on_land = (zone for zone, _ in _sampled_zones(venues).most_common() if _is_on_land(zone))
    return next(on_land, None)


def wall_times(times: pd.Series, zones: pd.Categorical | None = None) -> pd.Series:
    """What the clocks show, without an offset: in each row's zone, or else in the column's."""
    if not isinstance(times.dtype, pd.DatetimeTZDtype):
        return times if times.dtype.kind == "M" else pd.to_datetime(times).dt.tz_localize(None)
    if zones is None:
        return times.dt.tz_localize(None)
    instants = pd.DatetimeIndex(times)
    shown = instants.tz_localize(None).to_numpy(copy=True)
    for zone, rows in _rows_by_zone(zones).items():
        shown[rows] = instants[rows].tz_convert(zone).tz_localize(None)
    return pd.Series(shown, times.index)


def _rows_by_zone(zones: pd.Categorical) -> dict[str, Ints]:
    return {zones.categories[code]: rows for code, rows in positions_by(zones.codes).items()}


def in_zone(
    table: pd.DataFrame, timezone: str, zones: pd.Categorical | None = None
) -> pd.DataFrame:
    """`table` with its `time` in a zone. One without an offset is local to that, or to `zones`.

    When the clocks go back, a time of the repeated hour is the first one, unless a venue is
    counted twice at it. When they go forward, a moment of the skipped hour moves to its end, and a
    count for that hour, which never was, is dropped.
    """
    times, zone = table["time"].dt, ZoneInfo(timezone)
    if times.tz:
        return table.assign(time=times.tz_convert(zone))
    if zones is not None and len(table):
        parts = (in_zone(table.iloc[rows], name) for name, rows in _rows_by_zone(zones).items())
        return pd.concat([in_zone(part, timezone) for part in parts]).sort_index()
    if {"venue_id", "count"} <= set(table) and "user_id" not in table:
        first = ~table.duplicated(["venue_id", "time"]).to_numpy()
        local = times.tz_localize(zone, ambiguous=first, nonexistent="NaT")
        return table.assign(time=local)[local.notna()]
    first = np.ones(len(table), bool)
    return table.assign(time=times.tz_localize(zone, ambiguous=first, nonexistent="shift_forward"))
