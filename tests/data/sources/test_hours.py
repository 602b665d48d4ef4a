from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from opening_hours import validate

from ltr.candidates.area import find_venues
from ltr.data.sources.hours import Timetable, opening, weekly_hours
from ltr.data.sources.loose_hours import strict_hours

HELSINKI, BOSTON = (60.17, 24.94), (42.36, -71.06)
NAMES = ["Mon", "Tuesday", "we", "Thurs", "FRI", "Sat.", "Su"]


def may(day, hour):
    """The 6th is a Monday, and the 4th a Saturday."""
    return datetime(2024, 5, day) + timedelta(hours=hour)


@pytest.mark.parametrize(
    ("text", "strict"),
    [
        ("We-Th 13:00-18:00 Sa 12:00-18:00", "We 13:00-18:00, Th 13:00-18:00, Sa 12:00-18:00"),
        ("Fr11:00-24:00", "Fr 11:00-24:00"),
        ("Su-Mo 15-00; Sa 15-02", "Mo 15:00-24:00, Sa 15:00-02:00, Su 15:00-24:00"),
        ("Sa 14:00-", "Sa 14:00+"),
        ("Mon: 9.30–12, 13h–17h30", "Mo 09:30-12:00,13:00-17:30"),
        ("Sat 11-2pm and 5-11pm", "Sa 11:00-14:00,17:00-23:00"),
        ("Open Sunday noon to midnight", "Su 12:00-24:00"),
        ("Sa 9 a.m. - 5", "Sa 09:00-17:00"),
        ("weekends 10-20, Sun 12-18", "Sa 10:00-20:00, Su 12:00-18:00"),
        ("Sa-Su 10-18, closed on Sundays", "Sa 10:00-18:00"),
        ("Su closed Mo 10-18", "Mo 10:00-18:00"),
        ("Mo 10-18; public holidays closed", "Mo 10:00-18:00; PH off"),
        ("Sat 24 hours", "Sa 00:00-24:00"),
        ("Sat 18h - 24h", "Sa 18:00-24:00"),
        *(
            (text, None)
            for text in (
                *("Mo 9-5", "Mo 10-18 in summer", "Mo 10-18 Sa", "Mo 10-25", "Mo 10", "closed?"),
                *("Mo 10-18 closed", "2019-2020", "Mo-PH 10-18", ""),
            )
        ),
    ],
)
def test_loose_hours_are_read_whole_or_not_at_all(text, strict):
    assert strict_hours(text) == strict


@given(
    st.dictionaries(
        st.integers(0, 6), st.tuples(st.integers(6, 11), st.integers(13, 23)), min_size=1
    ),
    st.sampled_from([" ", ", ", "; ", "\n"]),
    st.booleans(),
)
def test_any_loosely_written_week_opens_when_it_says(week, separator, twelve):
    text = separator.join(
        f"{NAMES[day]} " + (f"{start}am to {end - 12}pm" if twelve else f"{start}-{end}")
        for day, (start, end) in week.items()
    )
    for day in range(7):
        for hour in (5, 8, 12, 17, 22):
            is_open = day in week and week[day][0] <= hour < week[day][1]
            assert opening(text, may(6 + day, hour)).state == ("open" if is_open else "shut")


@given(
    st.lists(
        st.sampled_from([*NAMES, *["0", "9", "12", "24", ":30", "-", ",", "pm", "off", "PH"], " "])
    )
    | st.text()
)
def test_any_text_gives_valid_hours_or_none(parts):
    strict = strict_hours("".join(parts))
    assert strict is None or validate(strict)
    assert opening("".join(parts), may(6, 12)).state in ("open", "shut", "unknown")


@pytest.mark.parametrize(
    ("hours", "hour", "expected"),
    [
        ("Sa 11:00-14:00,17:00-02:00", 15, ("shut", "11:00–14:00, 17:00–02:00")),
        ("Fr 18:00-02:00, Sa 12:00-15:00", 1, ("open", "18:00–02:00, 12:00–15:00")),
        ("Fr 18:00-02:00, Sa 12:00-24:00", 3, ("shut", "12:00–24:00")),
        ("Mo-Fr 09:00-17:00", 12, ("shut", "closed")),
        ("24/7", 3, ("open", "all day")),
        ("Sa off", 12, ("shut", "closed")),
        ("Su off; PH off", 12, ("unknown", None)),
        ('"by appointment"', 12, ("unknown", None)),
        ("ask at the door", 12, ("unknown", None)),
        ("sunrise-sunset", 23, ("unknown", None)),
        (None, 12, ("unknown", None)),
        (pd.NA, 12, ("unknown", None)),
    ],
)
def test_the_state_and_the_hours_of_a_saturday(hours, hour, expected):
    assert opening(hours, may(4, hour)) == expected


def test_a_night_is_not_cancelled_by_the_next_days_hours():
    hours = weekly_hours([(5, "1200", "1500"), (4, "1800", "0200"), (0, "0:0", "0:0")], [6])
    states = [opening(hours, may(*time)).state for time in ((4, 1), (4, 3), (5, 12), (6, 5))]
    assert states == ["open", "shut", "unknown", "open"]


def test_holidays_and_sunsets_are_those_of_the_venues_place():
    places = [HELSINKI, BOSTON, (np.nan, np.nan)]
    venues = pd.DataFrame(places * 2, columns=["lat", "lon"])
    hours = ["Mo-Fr 09:00-23:00; PH off"] * 3 + ["sunrise-sunset"] * 3
    timetable = Timetable(venues.assign(opening_hours=hours))
    finland, america = datetime(2024, 12, 6, 12), datetime(2024, 7, 4, 22)  # independence days
    assert np.flatnonzero(timetable.shut(np.arange(6), finland)).tolist() == [0]
    assert np.flatnonzero(timetable.shut(np.arange(6), america)).tolist() == [1, 4]
    assert opening(hours[0], finland, HELSINKI) == ("shut", "closed")


def test_nearly_all_of_helsinkis_hours_are_read(data):
    hours = find_venues(data / "places" / "helsinki.osm.pbf")["opening_hours"].dropna()
    unread = [text for text in hours if not validate(text) and not strict_hours(text)]
    assert (len(hours), len(unread)) == (471, 2)
