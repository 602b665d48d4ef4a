import numpy as np
import pandas as pd
import pytest

import ltr
from ltr.components.settings import WorldSettings
from ltr.components.world import World
from ltr.model.open_chance import OpenChance

SATURDAY_EVENING = np.array([5 * 48 + 2 * 19])


def chance(rows, moment=np.inf, **tables):
    """That of the first venue."""
    venues = pd.DataFrame(rows, columns=["name", "categories", "opening_hours"])
    data = ltr.make_dataset("city", venues=venues.assign(venue_id=venues.index), **tables)
    world = World(data, WorldSettings())
    first = world.venue_ids.get_indexer(["0"])
    return OpenChance(world).estimated(first, SATURDAY_EVENING, moment)[0]


def test_the_usual_hours_then_the_kinds_then_the_chains():
    own, late = ("Lux", "Gallery", None), "10:00-22:00"
    assert chance([own]) == pytest.approx(0.15)
    assert chance([own, ("Other", "Gallery", late)]) == pytest.approx((1 + 3 * 0.15) / 4)
    assert chance([own, ("Lux", "Gallery", late)]) == pytest.approx((1 + 0.3625) / 2)
    assert chance([("Green", "Park", None), ("Gated", "Park", "08:00-16:00")]) == 1


def test_check_ins_count_but_never_those_after_the_request():
    times = pd.date_range("2024-01-06 19:10", periods=4, freq="7D")
    checkins = [{"user_id": "u", "venue_id": "0", "time": time} for time in times]
    checkins += [{**row, "venue_id": "1", "time": row["time"].replace(hour=9)} for row in checkins]
    rows, tables = [("Lux", "Gallery", None), ("Day", "Cafe", None)], {"checkins": checkins}
    odds = 0.15 / 0.85 * np.exp(2.5)
    assert chance(rows, **tables) == pytest.approx(odds / (1 + odds))
    assert chance(rows, times[1].timestamp(), **tables) == pytest.approx(0.15)
