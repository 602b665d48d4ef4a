import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.multitest import multipletests

from ltr.core.errors import InputError
from ltr.trec.evaluation.scoring import evaluate
from ltr.trec.evaluation.significance import (
    TESTS,
    compare,
    correct,
    mean_interval,
    paired_test,
    paper_sheet,
)

rng = np.random.default_rng(0)
A, B = rng.normal(0.3, 1, 60), rng.normal(0, 1, 60)


@pytest.mark.parametrize("size", [2, 3, 5, 60, 100_000])
def test_the_interval_is_students(size):
    values = np.random.default_rng(size).random(size)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval(values) == pytest.approx(expected, rel=1e-6)


def test_t_by_person_is_a_cluster_robust_regression():
    people = np.random.default_rng(1).integers(9, size=60)
    fit = sm.OLS(A - B, np.ones(60)).fit(
        cov_type="cluster", cov_kwds={"groups": people}, use_t=True
    )
    result = paired_test(A, B, clusters=[f"u{person}" for person in people])
    assert (result.p, *result.interval) == pytest.approx((fit.pvalues[0], *fit.conf_int()[0]))


@pytest.mark.parametrize("size", [9, 60])
def test_against_scipy(size):
    a, b = A[:size], B[:size]
    assert paired_test(a, b).p == pytest.approx(stats.ttest_rel(a, b).pvalue)
    assert paired_test(a, b, "wilcoxon").p == pytest.approx(stats.wilcoxon(a, b).pvalue)
    swaps = stats.permutation_test([a - b], np.mean, permutation_type="samples", random_state=0)
    tolerance = 1e-12 if size == 9 else 0.015
    assert paired_test(a, b, "randomization").p == pytest.approx(swaps.pvalue, abs=tolerance)


def test_the_bootstrap_is_near_t_on_normal_data():
    assert paired_test(A, B, "bootstrap").p == pytest.approx(paired_test(A, B).p, abs=0.015)


@pytest.mark.parametrize("test", TESTS)
def test_repeating_a_persons_request_adds_no_evidence(test):
    a, b, people = (np.repeat(values, 8) for values in (A, B, np.arange(60)))
    once = paired_test(A, B, test).p
    assert paired_test(a, b, test, people).p == pytest.approx(once)
    assert paired_test(a, b, test).p < once / 10


@pytest.mark.parametrize("test", TESTS)
def test_edge_cases(test):
    assert paired_test(A, A, test).p == 1
    assert paired_test([1, 0], [0, 1], test).p == 1
    assert np.isnan(paired_test([1, 1], [0, 0], test, ["u", "u"]).p)
    assert paired_test(A[::-1], B[::-1], test).p == pytest.approx(paired_test(A, B, test).p)
    assert paired_test([1, 1, 1], [0, 0, 0], test).p == (0 if test == "t" else 0.25)


def test_rounding_noise_is_a_tie_and_nan_is_left_out():
    result = paired_test([0.1 + 0.2, 0.6, 0.2, np.nan], [0.3, 0.4, 0.4, 1])
    assert (result.wins, result.ties, result.losses, result.difference) == (1, 1, 1, 0)


def test_series_pair_by_id():
    a = pd.Series([1.0, 2.0, 3.0], list("xyz"))
    assert paired_test(a, a[::-1]).identical
    with pytest.raises(InputError, match="same requests"):
        paired_test(a, a[:2])


@pytest.mark.parametrize("method", ["holm", "bonferroni", "fdr"])
def test_corrections_against_statsmodels(method):
    p = [0.04, 0.001, 0.03, 0.9, 0.03]
    expected = multipletests(p, method=method.replace("fdr", "fdr_bh"))[1]
    assert correct([np.nan, *p], method) == pytest.approx([np.nan, *expected], nan_ok=True)


def test_compare_joins_on_ids_and_corrects_over_real_comparisons():
    qrels = {str(q): {"a": 1} for q in range(8)}
    base = {str(q): {"a": q % 2, "b": 0.5} for q in range(8)}
    best = {query: {"a": 1} for query in qrels}
    runs = {"base": base, "copy": dict(reversed(base.items())), "best": best}
    copy, better = compare(evaluate(qrels, runs, "RR"), "base").rows
    assert (copy["ties"], copy["p"], copy["corrected p"]) == (8, 1, 1)
    assert (better["Δ"], better["wins"], better["ties"], better["losses"]) == (0.25, 4, 4, 0)
    assert better["corrected p"] == pytest.approx(stats.ttest_1samp([0, 0.5] * 4, 0).pvalue)


def test_an_interval_stays_within_the_measures_range():
    qrels = {"a": {"d": 1}, "b": {"d": 0}}
    scored = evaluate(qrels, {"run": {"a": {"d": 1.0}, "b": {"d": 1.0}}}, "P@1")
    assert scored.interval("run", "P@1") == (0, 1)


@pytest.mark.parametrize("count", [15, 200])
def test_the_detectable_difference_has_a_power_of_four_in_five(count):
    from statsmodels.stats.power import TTestPower

    a, b = np.random.default_rng(0).random((2, count))
    effect = paired_test(a, b).detectable / np.std(a - b, ddof=1)
    assert TTestPower().power(effect, count, 0.05) == pytest.approx(0.8, abs=0.002)


def test_the_papers_table_marks_the_best_and_the_significant():
    qrels = {str(q): {"a": 1} for q in range(9)}
    ranks = {"base": [2] * 9, "good": [1] * 8 + [2], "poor": [3] * 8 + [2], "near": [1] + [2] * 8}
    runs = {
        name: {str(q): {"x": 2.5, "y": 1.5, "a": 4 - rank} for q, rank in enumerate(places)}
        for name, places in ranks.items()
    }
    sheet = paper_sheet(evaluate(qrels, runs, "RR"), "base", correction="bonferroni")
    cells = [(row["RR"].bold, row["RR"].mark) for row in sheet.rows]
    assert cells == [(False, ""), (True, "↑"), (False, "↓"), (False, "")]
    assert "paired t-test, Bonferroni's correction" in sheet.legend
