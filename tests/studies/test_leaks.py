"""Exact tests, for every system and feature, that nothing sees what it is scored on."""

from dataclasses import replace

import numpy as np
import pandas as pd

import ltr
from ltr.rankers.systems import SYSTEMS

PLUGIN = {"ridge": "sklearn.linear_model:Ridge"}


def test_a_folds_judgments_do_not_touch_its_scores(town):
    rankers = {"lambdamart": {"trees": 5}, "plugins": PLUGIN}
    rankers["search"] = {"linear": {"strength": [1, 1000]}}
    before = ltr.run_experiment(town, rankers=rankers, folds=3)
    assert [*before.outcomes] == [*SYSTEMS, *PLUGIN]
    tested = town.requests["query_id"][before.validation.folds[0].test]
    grades = town.qrels["relevance"]
    flipped = grades.mask(town.qrels["query_id"].isin(tested), grades.max() - grades)
    changed = replace(town, qrels=town.qrels.assign(relevance=flipped))
    after = ltr.run_experiment(changed, rankers=rankers, folds=3)
    rows = before.validation.rows[0]
    for system, outcome in before.outcomes.items():
        np.testing.assert_array_equal(outcome.scores[rows], after.outcomes[system].scores[rows])
    assert (before.outcomes["linear"].scores != after.outcomes["linear"].scores).any()


def test_held_out_ratings_do_not_touch_any_feature(town):
    before = ltr.open_study(replace(town, qrels=None))
    held = pd.MultiIndex.from_frame(before.dataset.qrels[["query_id", "doc_id"]])
    rows = pd.MultiIndex.from_frame(town.ratings[["user_id", "venue_id"]]).isin(held)
    ratings = town.ratings.copy()
    ratings.loc[rows, ["rating", "website_rating"]] = 4 - ratings[["rating", "website_rating"]]
    ratings.loc[rows, "tags"] = "changed"
    after = ltr.open_study(replace(town, qrels=None, ratings=ratings))
    assert (before.judged.relevance != after.judged.relevance).mean() > 0.3
    assert {"crowd_prior", "taste", "interestingness"} <= set(before.table.names)
    np.testing.assert_array_equal(before.table.values, after.table.values)


def test_later_check_ins_do_not_touch_features_or_candidates(town):
    derived = ltr.open_study(replace(town, qrels=None, ratings=None, likes=None)).dataset
    checkins, now = derived.checkins, derived.requests["time"].quantile(0.7, "lower")
    past = replace(derived, requests=derived.requests[derived.requests["time"] <= now])
    later = checkins["time"] >= now
    elsewhere = checkins["venue_id"].mask(later, checkins["venue_id"].shift(-1).ffill())
    changed = replace(past, checkins=checkins.assign(venue_id=elsewhere))
    before, after = ltr.extract_features(past), ltr.extract_features(changed)
    assert before[["popularity", "proximity", "interestingness", "visits"]].nunique().min() > 1
    pd.testing.assert_frame_equal(before, after, check_exact=True)
