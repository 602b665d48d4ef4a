"""Venues in several zones: one order of instants, and each hour on its own clock."""

import numpy as np
import pandas as pd
import pytest

import ltr
from ltr.candidates.sourced_dataset import with_source_venues
from ltr.history.forecast.records import HourlyRecords

PLACES = {"nyc": (40.73, -73.99), "nyc2": (40.74, -73.99), "tokyo": (35.68, 139.76)}
ZONES = {"nyc": "America/New_York", "nyc2": "America/New_York", "tokyo": "Asia/Tokyo"}
VENUES = pd.DataFrame(
    [(v, v, v[:3], *place) for v, place in PLACES.items()],
    columns=["venue_id", "name", "city", "lat", "lon"],
)


def mornings(days=21, start="2024-03-01"):
    """Each venue's people come at 09:00 by its own clock, across New York's change of 10 March."""
    rows = [
        {"user_id": f"{venue}-{person}", "venue_id": venue, "time": time.tz_convert("UTC")}
        for venue, zone in ZONES.items()
        for time in pd.date_range(f"{start} 09:00", periods=days, tz=zone)
        for person in range(3)
    ]
    return pd.DataFrame(rows)


def world(**more):
    return ltr.make_dataset("world", **{"venues": VENUES, "checkins": mornings()} | more)


def test_instants_keep_their_order_and_hours_are_local(tmp_path):
    for kind in ("csv", "parquet"):
        data = ltr.load_dataset(ltr.write_dataset(world(), tmp_path / kind, kind))
        assert data.checkins["time"].is_monotonic_increasing
        assert data.checkins["venue_id"][0] == "tokyo"
        assert set(data.local_times(data.checkins).dt.hour) == {9}


def test_a_named_zone_is_every_venues(tmp_path):
    data = ltr.load_dataset(ltr.write_dataset(world(), tmp_path / "w"), timezone="Asia/Tokyo")
    assert set(data.local_times(data.checkins).dt.hour) == {9, 22, 23}
    assert "own clock" in str(world().notes)
    assert "own clock" not in str(data.notes)


@pytest.mark.parametrize(
    "place", [{"lat": 35.7, "lon": 139.7}, {"city": "tok"}, {"venue_id": "tokyo"}]
)
def test_a_request_without_an_offset_is_on_the_clock_of_its_place(place):
    requests = [
        {"query_id": "a", "user_id": "nyc-0", "time": "2024-03-30 09:00"} | place,
        {"query_id": "b", "user_id": "nyc-0", "time": "2024-03-30 09:00", "city": "nyc"},
    ]
    times = world(requests=requests).requests["time"].dt.tz_convert("UTC")
    assert times.dt.hour.tolist() == [0, 13]


def test_features_see_the_same_habit_in_both_cities():
    requests = [
        {"query_id": f"{v} {hour}", "user_id": f"{v}-0", "time": f"2024-03-22 {hour}:00"}
        | dict(zip(("lat", "lon"), PLACES[v], strict=True))
        for v in ("nyc", "tokyo")
        for hour in ("09", "20")
    ]
    candidates = [{"query_id": r["query_id"], "doc_id": r["query_id"][:-3]} for r in requests]
    data = world(requests=requests, candidates=candidates)
    settings = {"groups": ["routine", "flows", "popularity"], "forecast": {"look_ahead_hours": 0}}
    found = ltr.extract_features(data, as_given=True, features=settings)
    assert found["hour"].tolist() == [9, 20, 9, 20]
    assert found["hour_offset"].tolist() == [0, 11, 0, 11]
    assert found["venue_at_hour"].tolist() == pytest.approx([63.25 / 66, 0.25 / 66] * 2)
    assert np.expm1(found["forecast_visitors"]).tolist() == pytest.approx([3, 0, 3, 0], abs=0.5)


def test_a_protocols_questions_are_mornings_everywhere():
    requests = ltr.open_study(world(), protocol="last-checkin").dataset.requests
    assert set(requests["time_of_day"]) == {"morning"}


def test_a_forecast_peaks_at_each_venues_own_hour():
    late = mornings()[::9].assign(time=lambda rows: rows["time"] + pd.Timedelta(hours=5))
    found = ltr.forecast_attendance(pd.concat([mornings(), late]), venues=VENUES)
    peaks = found.loc[found.groupby("venue_id", observed=True)["forecast"].idxmax()]
    assert [p.time.tz_convert(ZONES[p.venue_id]).hour for p in peaks.itertuples()] == [9, 9, 9]


def test_the_past_of_a_forecast_has_no_later_instant():
    rows, zones = mornings(), pd.Categorical([*ZONES.values()])
    records = HourlyRecords(rows, VENUES, "Asia/Tokyo", zones=zones).indexed()
    for time in pd.date_range("2024-03-09", periods=60, freq="h", tz="UTC"):
        known = np.bincount(records.before(time).venue, minlength=3)
        earlier = rows[rows["time"] < time]["venue_id"].value_counts()[[*ZONES]]
        assert (earlier - known).between(0, 3).all()


@pytest.mark.parametrize("time", ["2024-03-22 10:00", "2024-03-22T01:00Z"])
def test_a_visitor_gets_what_is_open_by_the_local_clock(time):
    data = world(venues=VENUES.assign(opening_hours="Mo-Su 09:00-11:00"))
    suggester, (lat, lon) = ltr.open_suggester(data), PLACES["tokyo"]
    assert [s.venue_id for s in suggester.suggest(ltr.Visit(lat=lat, lon=lon, time=time))] == [
        "tokyo"
    ]
    assert not suggester.suggest(ltr.Visit(lat=lat, lon=lon, time="2024-03-22 23:00"))
    assert [c.timezone for c in suggester.cities.largest] == ["America/New_York", "Asia/Tokyo"]


@pytest.mark.parametrize("city", ["tok", "TOK", "Tok, Japan"])
def test_a_city_has_its_clock_in_any_spelling(city):
    data = world(
        requests=[{"query_id": "a", "user_id": "nyc-0", "time": "2024-03-30 09:00", "city": city}]
    )
    assert data.requests["time"][0] == pd.Timestamp("2024-03-30T00:00Z")
    assert ltr.Visit(city=city, time="2024-03-30T00:00Z").local_time(data).hour == 9


@pytest.mark.parametrize("place", [(33.5, 141.5), PLACES["nyc"]], ids=["at sea", "repeated hour"])
def test_a_visit_keeps_its_instant(place):
    data, visit = world(), ltr.Visit(lat=place[0], lon=place[1], time="2024-11-03T06:00Z")
    asked = visit.as_dataset(data, pd.Index(data.venues["venue_id"]))
    assert asked.requests["time"][0] == pd.Timestamp("2024-11-03T06:00Z")


def test_a_published_test_file_may_have_local_times(tmp_path):
    data = world(checkins=mornings(start="2024-04-01"))
    rows = data.checkins.assign(trajectory_id=data.checkins["user_id"])[-18:]
    rows.to_csv(tmp_path / "instants.csv", index=False)
    rows.assign(time=data.local_times(rows)).to_csv(tmp_path / "local.csv", index=False)
    first, second = (
        ltr.open_study(data, protocol="trajectories", split={"test_file": tmp_path / name}).dataset
        for name in ("instants.csv", "local.csv")
    )
    assert (first.requests["split"] == "test").sum() == 9
    pd.testing.assert_frame_equal(first.requests, second.requests)


def test_a_misplaced_venue_costs_the_others_no_records():
    ids = [f"v{number:02}" for number in range(80)]
    venues = pd.DataFrame({"venue_id": ids, "name": ids, "lat": 35.68, "lon": 139.76})
    venues.loc[0, ["lat", "lon"]] = 36.7, -119.8
    hours = pd.DataFrame({"time": pd.date_range("2024-04-01", periods=72, freq="h", tz="UTC")})
    counts = venues[["venue_id"]].merge(hours.assign(count=range(72)), "cross")
    found = ltr.forecast_attendance(counts, 1, venues=venues, model="naive")
    assert set(found["forecast"]) == {71}


def test_a_sources_venues_leave_the_reviews_instants_alone(tmp_path):
    data = world(
        requests=[{"query_id": "a", "user_id": "nyc-0", "lat": 35.68, "lon": 139.76}],
        ratings=[
            {"user_id": "nyc-0", "venue_id": v, "rating": r}
            for v, r in zip(PLACES, (0, 2, 4), strict=True)
        ],
        reviews=[{"venue_id": "tokyo", "text": "good", "time": "2024-03-10T09:00+09:00"}],
    )
    (source := tmp_path / "more.csv").write_text("venue_id,name,lat,lon\nn,New,35.681,139.761\n")
    reviews = with_source_venues(data, str(source)).dataset.reviews
    assert reviews["time"].tolist() == [pd.Timestamp("2024-03-10T00:00Z")]
