"""The baselines' scores by hand, and the choice of the best among all venues."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ltr
from ltr.candidates.recommended import _best
from ltr.components.world import Audience
from ltr.history.fitted import Scorer
from ltr.history.geographic import Geographic
from ltr.history.heuristics import LastVenue, Markov, MostFrequent, MostVisited

TRAILS = {"ann": "abacab", "bob": "bdbd", "cat": "d"}


@pytest.fixture(scope="module")
def audience():
    """Ann asks, after her last check-in at b. The venues lie 2 km apart, but e is far away."""
    start = pd.Timestamp("2024-03-04")
    checkins = [
        {"user_id": user, "venue_id": venue, "time": start + pd.Timedelta(hours=hour)}
        for user, trail in TRAILS.items()
        for hour, venue in enumerate(trail)
    ]
    degrees = np.array([0, 2, 4, 6, 500]) / 111.195
    data = ltr.make_dataset(
        "trails",
        venues=pd.DataFrame(
            {"venue_id": [*"abcde"], "name": "x", "lat": 10 + degrees, "lon": 20.0}
        ),
        checkins=pd.DataFrame(checkins),
        requests=pd.DataFrame({"query_id": ["q"], "user_id": "ann", "venue_id": "b"}).assign(
            time=start + pd.Timedelta(hours=5)
        ),
        timezone="UTC",
    )
    return Audience(ltr.open_study(data).model_for(data)[1], data)


@pytest.fixture(scope="module")
def later(audience):
    """Ann asks again, once all check-ins are known."""
    requests = audience.requests.drop(columns="venue_id")
    requests = requests.assign(time=requests["time"] + pd.Timedelta(days=1))
    return Audience(audience.world, replace(audience.dataset, requests=requests))


def scores(recommender, audience):
    (batch,) = Scorer(recommender).scores(audience, np.array([0]))
    return batch.values[0].tolist()


def test_counting_baselines(later):
    assert scores(MostVisited(), later) == [1, 2, 1, 2, 0]
    assert scores(LastVenue(), later) == pytest.approx([1 / 2, 1, 1 / 3, 0, 0])
    assert scores(MostFrequent(), later) == pytest.approx([3 + 1 / 4, 2 + 1 / 2, 1 + 1 / 6, 0, 0])


def test_markov_adds_own_steps_everyones_steps_and_habit(audience):
    own = np.array([0.5, 0, 0, 0, 0]) / (0.5 + 0.5)  # her one step from b is three check-ins old
    everyone = np.array([1, 0, 0, 2, 0]) / (3 + 2)
    habit = np.array([3, 2, 1, 0, 0]) / 6
    markov = Markov(everyone=0.3, habit=2, memory=3)
    (batch,) = Scorer(markov).scores(audience, np.array([0]))
    assert batch.values[0] == pytest.approx(own + 0.3 * everyone + 2 * habit)


def test_geographic_is_a_density_of_own_venues_with_visitors(later):
    weights, km = np.log([4, 3, 2]) / np.log(24), np.array([0, 2, 4, 6])
    density = (weights / (1 + (km[:, None] - km[:3]) ** 2)).sum(axis=1)
    expected = np.log(np.r_[density, 0] + 1e-5) + 0.7 * np.log1p([1, 2, 1, 2, 0])
    assert scores(Geographic(), later) == pytest.approx(expected, abs=1e-3)


@given(st.integers(0, 999), st.integers(1, 900), st.integers(1, 12), st.sampled_from([2, 9, 999]))
def test_the_best_are_those_of_a_whole_sort(seed, size, count, levels):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random(size) < 0.1, np.nan, rng.integers(levels, size=size))
    ties, kept = rng.permutation(size), rng.random(size) < rng.random()
    usable = np.flatnonzero(kept & ~np.isnan(values))
    expected = sorted(usable, key=lambda venue: (-values[venue], ties[venue]))[:count]
    assert _best(values, ties, count, 0, kept.__getitem__).tolist() == sorted(expected)
