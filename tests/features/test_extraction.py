"""What every feature group, present and future, must keep to."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import ltr
from ltr.features import extraction
from ltr.features.group import Pairs
from ltr.features.registry import GROUPS


@pytest.fixture(scope="module")
def whole(town):
    return ltr.extract_features(town)


def test_the_generated_city_feeds_every_group(town, whole):
    assert [*whole][2:] == [name for group in GROUPS for name in group.features]
    # Its rated examples lie in another town, so nobody has rated a candidate. Its requests name
    # no present venue, so nothing follows from one.
    constant = ["own_transition", "venue_transition", "category_transition"]
    assert [*whole.columns[whole.nunique() < 2]] == [*constant, "crowd_residual", "similar_people"]


def test_chunks_and_cores_change_nothing(town, whole, monkeypatch):
    monkeypatch.setattr(extraction, "CHUNK_PAIRS", 300)
    with ltr.workers(3):
        pd.testing.assert_frame_equal(ltr.extract_features(town), whole, check_exact=True)


def test_other_requests_change_nothing(town, whole):
    alone = replace(town, requests=town.requests.iloc[[7]].reset_index(drop=True))
    expected = whole[whole["query_id"] == town.requests["query_id"][7]].reset_index(drop=True)
    pd.testing.assert_frame_equal(ltr.extract_features(alone), expected, check_exact=True)


def test_a_stranger_without_a_time_gets_features(town):
    requests = town.requests[:1].assign(user_id="stranger", time=town.requests["time"][:1].shift())
    found = ltr.extract_features(replace(town, requests=requests))
    personal = ["similarity", "category_l2", "taste", "similar_people", "visits"]
    assert not found[personal].to_numpy().any()
    assert found[["popularity", "interestingness"]].notna().all(axis=None)


def test_without_venue_numbers_no_feature_sees_them(town):
    changed = replace(town, venues=town.venues.assign(rating=1.0, review_count=7.0))
    pairs = ltr.generate_candidates(town)
    first, second = (
        ltr.extract_features(replace(data, candidates=pairs), features={"venue_numbers": False})
        for data in (town, changed)
    )
    assert "rating" not in first
    pd.testing.assert_frame_equal(first, second, check_exact=True)


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 19)), max_size=60))
def test_blocked_products_are_plain_products(pairs):
    person, venue = np.array(pairs, int).reshape(-1, 2).T
    people, venues = np.random.default_rng(0).normal(size=(2, 100, 5))
    found = Pairs(person, venue, person).dot(sparse.csr_array(venues), sparse.csr_array(people))
    np.testing.assert_allclose(found[0], (people[person] * venues[venue]).sum(axis=1))
