"""The search for the best venues gives what scoring every venue gives."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import ltr
from ltr.candidates.settings import CandidateSettings
from ltr.components.world import Audience
from ltr.history.fitted import Scorer
from ltr.history.shortlists import by_sums
from ltr.history.spectrum import leading_spectrum
from ltr.model.all_venues import best_table
from ltr.rankers.systems import SYSTEMS

BASELINES = [name for name, system in SYSTEMS.items() if system.recommender]


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(1, 40), st.sampled_from([0.0, 1.0]))
def test_no_venue_outside_a_shortlist_scores_as_much_as_one_in_it(seed, count, offset):
    rng = np.random.default_rng(seed)
    members = sparse.random_array((9000, 60), density=0.03, rng=rng).tocsr().sign().astype("f4")
    weights = (rng.integers(-3, 4, (60, 5)) * rng.integers(2, size=5) - offset).astype("f4")
    scores = (members @ weights).T
    found = by_sums(members, weights, np.full(5, count), lambda venues: scores[:, venues])
    for short, own in zip(found, scores, strict=True):
        assert short.scores.tolist() == own[short.venues].tolist()
        assert np.delete(own, short.venues).max() < short.scores.min(initial=np.inf)
        assert len(short.venues) >= min(count, (own > 0).sum())
        assert not (short.others_are_zero and own.any())


@pytest.fixture(scope="module")
def audience(town):
    """The tested requests. Some venues have no place."""
    unplaced = town.venues.index % 17 == 0
    data = replace(town, venues=town.venues.assign(lat=town.venues["lat"].mask(unplaced)))
    study = ltr.open_study(data, protocol="last-checkin")
    return Audience(study.world, study.dataset).part(study.folds()[0].test, study.world)


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("radius_km", [None, 1.5])
def test_a_baseline_lists_the_same_venues_and_scores(audience, monkeypatch, name, radius_km):
    monkeypatch.setattr("ltr.history.collaborative.MAX_FACTORISED", 40)
    rows, rules = np.arange(len(audience.requests)), CandidateSettings(radius_km=radius_km)

    def table():
        scorer = Scorer(SYSTEMS[name].recommender)
        return best_table(scorer, audience, rules, rows, lambda row: 3 + 2 * row).to_frame()

    expected, scored_in_full, scores = table(), [], Scorer.scores

    def counted(scorer, audience, rows):
        scored_in_full.extend(rows)
        return scores(scorer, audience, rows)

    monkeypatch.setattr(Scorer, "scores", counted)
    monkeypatch.setattr("ltr.history.fitted.MANY_VENUES", 0)
    monkeypatch.setattr("ltr.history.fitted._SHORTLISTS_AT_ONCE", 4)
    monkeypatch.setattr("ltr.history.shortlists._FIRST_ROUND", 8)
    pd.testing.assert_frame_equal(table(), expected, check_exact=True)
    assert len(scored_in_full) < len(rows) / 2 if radius_km is None else scored_in_full


def test_an_experiment_among_many_venues_has_the_same_runs(town, monkeypatch):
    def runs():
        systems = ["markov", "als", "distance"]
        return pd.concat(ltr.run_experiment(town, systems, protocol="last-checkin", **few).runs)

    few = {"features": {"groups": ["distance"]}, "split": {"training_requests": 10}}
    expected = runs()
    for module in ("history.fitted", "experiments.all_venues"):
        monkeypatch.setattr(f"ltr.{module}.MANY_VENUES", 0)
    with ltr.workers(2):
        pd.testing.assert_frame_equal(runs(), expected, check_exact=True)


def test_the_spectrum_of_a_very_wide_matrix_is_lapacks(monkeypatch):
    monkeypatch.setattr("ltr.history.spectrum._EXACT_UP_TO", 0)
    monkeypatch.setattr("ltr.history.spectrum._ROWS_AT_ONCE", 100)
    matrix = sparse.random_array((80, 600), density=0.02, rng=0).toarray()
    matrix *= 0.9 ** np.arange(80)[:, None]
    left, values, _ = np.linalg.svd(matrix)
    found = leading_spectrum(sparse.csr_array(matrix), 16)
    assert found.values[:8] == pytest.approx(values[:8], rel=1e-3)
    assert np.abs(found.vectors.T @ left).diagonal()[:8] == pytest.approx(1, abs=1e-2)
