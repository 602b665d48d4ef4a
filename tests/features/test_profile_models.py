"""The crowd, a person's taste, and the trip's context."""

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

import ltr
from ltr.features.consensus import Consensus


def test_the_crowd_prior_is_a_weighted_ridge_regression(town):
    world = ltr.open_study(town).world
    crowd, consensus = world.crowd, world.shared(Consensus)
    rated, counts = np.unique(crowd.venue, return_counts=True)
    means = np.bincount(crowd.venue, crowd.centred)[rated] / counts
    weights = 4 * counts / (counts + 3)
    centre = np.average(means, weights=weights)
    design = consensus._design(np.arange(len(town.venues))).toarray()
    oracle = Ridge(15, fit_intercept=False).fit(design[rated], means - centre, weights)
    found = consensus.prior[np.arange(len(town.venues))]
    np.testing.assert_allclose(found, centre + oracle.predict(design), atol=1e-5)


def test_taste_is_a_kernel_ridge_regression(town):
    study = ltr.open_study(town, features={"groups": ["taste"]})
    world, table = study.world, study.table
    own = world.crowd.person == world.raters.get_loc(study.dataset.requests["user_id"][0])
    surprises = world.shared(Consensus).surprises(world.crowd)[own]
    oracle = KernelRidge(alpha=2).fit(
        world.shared(Consensus).traits[world.crowd.venue[own]].toarray(), surprises
    )
    expected = oracle.predict(world.shared(Consensus).traits[table.doc[table.query == 0]].toarray())
    np.testing.assert_allclose(table.column("taste")[table.query == 0], expected, atol=1e-6)


def test_a_person_follows_those_who_rate_alike(features):
    profiles = {"u": (4, 0), "twin": (4, 0, 4, 0), "opposite": (0, 4, 0, 4)}
    ratings = [
        {"user_id": user, "venue_id": venue, "rating": rating}
        for user, given in profiles.items()
        for venue, rating in zip("wxyz", given, strict=False)
    ]
    found = features("taste", [{"venue_id": venue} for venue in "wxyz"], ratings=ratings).loc["q"]
    assert found.loc["y", "similar_people"] > 0.3 > -0.3 > found.loc["z", "similar_people"]


def test_candidates_with_only_tags_match_the_tags_of_examples(features):
    venues = [
        {"venue_id": v, "name": None, "tags": t}
        for v, t in zip("abc", (None, "parks", "bars"), strict=True)
    ]
    ratings = [{"user_id": "u", "venue_id": "a", "rating": 4, "tags": "parks"}]
    assert features("similarity", venues, ratings=ratings)["similarity"].tolist() == [1, 1, 0]


def test_context(features):
    venues = [
        {"venue_id": "beach", "categories": "Beach", "season_summer": 78, "season_winter": 0},
        {"venue_id": "bar", "categories": "Bar|Beach", "season_summer": 0, "season_winter": 18},
        {"venue_id": "plain"},
    ]
    scores = [("Beach", "group", "family", 1), ("Bar", "group", "family", -0.5)]
    scores += [("Beach", "duration", "day trip", 0.5)]
    table = [dict(zip(("category", "facet", "value", "score"), s, strict=True)) for s in scores]
    trip = {"season": "Summer", "group": "Family", "duration": "Day trip"}
    requests = [{"query_id": "q", "user_id": "u", **trip}, {"query_id": "r", "user_id": "u"}]
    found = features("context", venues, requests, appropriateness=table)
    assert found.loc["q", "appropriateness"][:2].tolist() == [0.375, 0.75]
    usual = 79 / 100
    assert found.loc[("q", "beach"), "season_fit"] == pytest.approx(
        np.log((78 + 20 * usual) / 98 / usual)
    )
    assert found.loc["r"].isna().all(axis=None)
    assert found.loc["q", "plain"].isna().all()
