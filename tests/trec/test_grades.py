import numpy as np
import pytest

from ltr.trec.evaluation.evaluator import Evaluator
from ltr.trec.grades import gain_levels, whole_gains


def test_any_grades_become_levels_with_the_gains_of_ndcg():
    levels, gains = gain_levels(np.array([31, -2, 0.5, -1, 31]))
    assert (levels.tolist(), gains) == ([2, 0, 1, 0, 2], [0, 0.5, 31])


def test_levels_follow_a_gain_mapping():
    levels, gains = gain_levels(np.array([1, 2, 3]), {1: 50, 3: 2})
    assert (levels.tolist(), gains) == ([2, 1, 1], [0, 2, 50])


def test_fractions_are_scaled_exactly_if_they_can_be():
    one_query = np.zeros(4, int)
    assert whole_gains(np.array([0, 0.5, 1 / 3, 2]), one_query).tolist() == [0, 3, 2, 12]
    assert whole_gains(np.float32([0.1, 0.7]).astype(float), one_query[:2]).tolist() == [1, 7]


def test_ndcg_takes_any_grades_however_small_a_querys_are():
    rng = np.random.default_rng(0)
    grades = rng.random((4, 10)) * [[1], [1e-6], [300], [0]]
    qrels = {str(q): {str(d): grade for d, grade in enumerate(row)} for q, row in enumerate(grades)}
    run = {query: {doc: -int(doc) for doc in docs} for query, docs in qrels.items()}
    discounts = 1 / np.log2(np.arange(2, 12))
    expected = grades[:3] @ discounts / (-np.sort(-grades[:3]) @ discounts)
    scores = Evaluator(qrels, "nDCG@10").score(run)["nDCG@10"]
    assert scores == pytest.approx([*expected, 0], abs=1e-4)


def test_countless_grades_share_few_levels():
    grades = np.random.default_rng(0).random(100_000)
    levels, gains = gain_levels(grades)
    assert len(gains) < 1000
    assert np.array(gains)[levels] == pytest.approx(grades, rel=0.01)
