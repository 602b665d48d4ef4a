"""Derived judgments leave no trace in any feature. tests/components has the other leak tests."""

from dataclasses import replace

import numpy as np
import pandas as pd

import ltr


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
