import pandas as pd
import pytest

from ltr.data.loading import make_dataset

KM = 1 / 111.195
"""Degrees of latitude in a kilometre."""


@pytest.fixture
def town():
    """A dataset from rows. A row's `km` puts it that far north of latitude 0, longitude 0."""

    def placed(rows):
        frame = pd.DataFrame(rows)
        if "km" in frame:
            frame = frame.assign(lat=frame["km"] * KM, lon=frame["km"] * 0).drop(columns="km")
        return frame

    def build(venues, requests=({"km": 0},), rated=(), **tables):
        venues = placed([{"name": row["venue_id"]} | row for row in venues])
        requests = [{"query_id": f"q{i}", "user_id": "u"} | row for i, row in enumerate(requests)]
        if rated:
            tables["ratings"] = pd.DataFrame({"user_id": "u", "venue_id": rated, "rating": 3})
        return make_dataset("town", venues=venues, requests=placed(requests), **tables)

    return build
