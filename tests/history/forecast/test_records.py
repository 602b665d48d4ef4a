import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from ltr.core.errors import InputError
from ltr.history.forecast.reading import read_records
from ltr.history.forecast.records import HourlyRecords

NEW_YORK = "America/New_York"
SHOP_DAY = [0] * 9 + [6] * 9 + [0] * 6


def test_check_ins_are_counted_by_local_hour_and_repeats_once():
    times = pd.to_datetime(["2024-07-01 18:05", "2024-07-01 18:05", "2024-07-01 18:05"], utc=True)
    records = pd.DataFrame({"user_id": ["a", "a", "b"], "venue_id": "zoo", "time": times})
    series = HourlyRecords(records, records[["venue_id"]].head(1), NEW_YORK).series(24)
    assert series.start % 24 == 14
    assert series.counts.toarray().tolist() == [[2]]


@pytest.mark.parametrize("kind", ["counters", "checkins"])
def test_the_hour_that_the_clocks_skip_is_missing(request, hourly, kind):
    records = request.getfixturevalue(kind)(start="2024-03-10", zone=NEW_YORK, zoo=[1, 2, 3, 4])
    assert_array_equal(hourly(records, NEW_YORK), [[1, 2, np.nan, 3, 4]])


@pytest.mark.parametrize("kind", ["counters", "checkins"])
def test_the_hour_that_happens_twice_is_their_mean(request, hourly, kind):
    records = request.getfixturevalue(kind)(start="2024-11-03", zone=NEW_YORK, zoo=[2, 4, 8, 3, 5])
    assert_array_equal(hourly(records, NEW_YORK), [[2, 6, 3, 5]])


def test_a_repeated_hour_without_offsets_needs_no_zone(counters, hourly):
    records = counters(start="2024-11-03", zone=NEW_YORK, zoo=[2, 4, 8, 3, 5])
    assert_array_equal(
        hourly(records.assign(time=records["time"].dt.tz_localize(None))), [[2, 6, 3, 5]]
    )


def test_two_counts_for_one_moment_are_refused_unless_equal(counters, hourly):
    records = counters(start="2024-05-01 12:00", zoo=[5, 7])
    assert_array_equal(hourly(pd.concat([records, records])), [[5, 7]])
    with pytest.raises(InputError, match="'zoo' has different counts for 2024-05-01 12:00"):
        hourly(pd.concat([records, records.assign(count=9)]))


def test_quarter_hours_add_up_and_a_lost_one_is_made_up_for(hourly):
    times = pd.date_range("2024-05-01", periods=16, freq="15min").delete(5)
    records = pd.DataFrame({"venue_id": "zoo", "time": times, "count": 10})
    assert_array_equal(hourly(records), [[40] * 4])


def test_a_blank_or_absent_count_is_missing_and_a_zero_is_zero(counters, hourly):
    records = counters(zoo=[5, np.nan, 0, 9, 2]).drop(index=3)
    assert_array_equal(hourly(records), [[5, np.nan, 0, np.nan, 2]])
    assert_array_equal(hourly(records, absent="zero"), [[5, np.nan, 0, 0, 2]])


def test_a_tally_without_zeros_has_empty_hours_and_not_missing_ones(counters, hourly):
    records = counters(zoo=[1, 0, 0, 2, 0, 1]).query("count > 0")
    assert_array_equal(hourly(records), [[1, 0, 0, 2, 0, 1]])
    assert np.isnan(hourly(records, absent="missing")).sum() == 3


def test_one_dead_counter_in_a_tally_is_an_outage(counters, hourly):
    dead = np.full(21 * 24, 5)
    dead[240:288] = 0
    records = counters(park=[1] * len(dead), zoo=dead).query("count > 0")
    assert_array_equal(hourly(records), [[1] * len(dead), np.where(dead, dead, np.nan)])


def test_hours_that_a_counter_never_lists_are_closing_hours(counters, hourly):
    counts = np.array((SHOP_DAY * 6 + [0] * 24) * 3 + SHOP_DAY, float)[9:-6]
    records = counters(start="2024-01-01 09:00", shop=counts).query("count > 0").drop(index=26)
    counts[26] = np.nan
    assert_array_equal(hourly(records), [counts])


def test_a_long_silence_is_an_outage_but_nights_and_a_closing_day_are_not(checkins, hourly):
    counts = np.array((SHOP_DAY * 6 + [0] * 24) * 3 + SHOP_DAY)
    assert not np.isnan(hourly(checkins(shop=counts))).any()
    counts[9 * 24 : 10 * 24] = 0
    missing = np.flatnonzero(np.isnan(hourly(checkins(shop=counts))[0])) + 9
    assert missing.tolist() == list(range(8 * 24 + 18, 10 * 24 + 9))


def test_each_city_has_its_own_outages(checkins, hourly):
    silent = np.full(14 * 24, 3)
    silent[100:120] = 0
    counts = hourly(checkins(a=silent, b=[3] * len(silent)), city=["Oslo", "Rome"])
    assert np.isnan(counts).sum(axis=1).tolist() == [20, 0]


def test_chance_silences_of_a_quiet_venue_are_not_outages(checkins, hourly):
    counts = np.random.default_rng(0).poisson(0.05, 70 * 24)
    assert not np.isnan(hourly(checkins(kiosk=counts))).any()


def test_too_many_venue_hours_are_refused(counters, hourly, monkeypatch):
    monkeypatch.setattr("ltr.history.forecast.records.MAX_VENUE_HOURS", 3)
    with pytest.raises(InputError, match="past the limit"):
        hourly(counters(zoo=[2, 3, 4, 5]))


def test_every_new_york_day_without_data_is_an_outage(data):
    past = read_records(data / "nyc-checkins" / "checkins.csv")
    series = past.series(400 * 24)
    assert past.zone == NEW_YORK
    assert series.counts.sum() == pytest.approx(147_938 - 458, abs=20)  # one hour is halved
    hours = pd.DataFrame({"visits": series.counts.sum(axis=0), "observed": series.observed[0]})
    days = hours.groupby(series.hours // 24).sum()
    assert days.loc[days["visits"] == 0, "observed"].tolist() == [0] * 69
