import numpy as np
import pandas as pd
import pytest

from ltr.history.forecast.records import HourlyRecords

MONDAY = "2024-01-01"


@pytest.fixture
def counters():
    """An attendance frame from each venue's hourly counts."""

    def make(start=MONDAY, zone=None, **venues):
        return pd.concat(
            pd.DataFrame(
                {
                    "venue_id": venue,
                    "time": pd.date_range(start, periods=len(counts), freq="h", tz=zone),
                    "count": np.asarray(counts, float),
                }
            )
            for venue, counts in venues.items()
        ).reset_index(drop=True)

    return make


@pytest.fixture
def checkins(counters):
    """A check-ins frame with the given number of people in each hour."""

    def make(**arguments):
        hours = counters(**arguments)
        visits = hours.loc[hours.index.repeat(hours.pop("count").astype(int))]
        return visits.reset_index(drop=True).assign(user_id=lambda frame: frame.index.astype(str))

    return make


@pytest.fixture
def hourly():
    """The series of a frame's venues, in the order of their first rows, with NaN for gaps."""

    def make(records, zone=None, absent="auto", **columns):
        venues = pd.DataFrame({"venue_id": records["venue_id"].unique(), **columns})
        return (
            HourlyRecords(records, venues, zone, absent)
            .series(10_000)
            .dense(venues.index.to_numpy())
        )

    return make
