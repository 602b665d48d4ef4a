import math
import random

import ir_measures
import pytest
import pytrec_eval_ext
from hypothesis import given
from hypothesis import strategies as st

from ltr.core.errors import InputError
from ltr.trec.evaluation import evaluator
from ltr.trec.evaluation.scoring import Evaluator, Rules, evaluate

QRELS = {"1": {"a": 2, "b": 0, "c": 1}, "2": {"a": 0}, "10": {"a": 1}}
RUN = {"1": {"b": 3, "a": 2, "x": 1}, "2": {"a": 1}, "99": {"a": 1}}


def means(qrels, run, *measures, **options):
    return list(evaluate(qrels, {"s": run}, measures, **options).means()["s"].values())


def test_missing_queries_count_as_zero_and_unjudged_ones_are_left_out():
    result = evaluate(QRELS, {"s": RUN})
    assert result.query_ids == ["1", "2", "10"]
    assert result.values("s", "RR").tolist() == [0.5, 0, 0]
    assert result.values("s", "nDCG@5")[1] == 0  # nothing is relevant to it
    assert result.mean("s", "P_5") == pytest.approx(0.2 / 3)
    assert result.judged_share("s") == pytest.approx((2 / 3 + 1 + 0) / 3)
    assert "count as 0: 1 ('10')" in result.notes[0]
    assert "left out: 1 ('99')" in result.notes[1]
    assert result.subset(["1", "99"]).mean("s", "MRR") == 0.5


@pytest.mark.parametrize("scores", [(1, 1), (1.000000001, 1)])
def test_every_measure_breaks_ties_as_trec_eval_does(scores):
    run = {"1": dict(zip("ab", scores, strict=True))}
    assert means({"1": {"a": 1}}, run, "RR", "RR@10", "P@1", "Judged@1") == [0.5, 0.5, 0, 0]


def test_no_shared_query_is_an_error_with_samples():
    with pytest.raises(InputError, match=r"s: shares no query.*'q1'.*'1', '2'"):
        evaluate(QRELS, {"s": {"q1": {"a": 1}}})


def test_suspicious_zeros_are_explained():
    assert "do ids like 'Z'" in evaluate(QRELS, {"s": {"1": {"Z": 1}}}).notes[-1]
    assert "Nothing is relevant" in evaluate(QRELS, {"s": RUN}, threshold=3).notes[0]


def test_each_gain_mapping_is_kept_apart():
    measures = ["nDCG@5", "nDCG(gains={0:0,1:1,2:30})@5", "nDCG(gains={1:0.5})@5"]
    discount = 1 / math.log2(3)
    expected = [top * discount / (top + low * discount) for top, low in [(2, 1), (30, 1), (2, 0.5)]]
    for order in (1, -1):
        assert means({"1": QRELS["1"]}, RUN, *measures[::order]) == pytest.approx(expected[::order])


def test_negative_fractional_and_large_grades():
    qrels = {"1": {"a": -2, "b": 0.5, "c": 31}, "2": {"a": -2}}
    run = {"1": {"a": 3, "b": 2, "c": 1}, "2": {"a": 1}}
    ndcg = (0.5 / math.log2(3) + 31 / 2) / (31 + 0.5 / math.log2(3))
    found = means(qrels, run, "nDCG", "RR", "RR(rel=0.5)", "Judged@3")
    assert found == pytest.approx([ndcg / 2, 1 / 6, 1 / 4, 1])


def test_the_threshold_yields_to_a_measures_own():
    found = means(QRELS, RUN, "num_rel", "R@5", "R(rel=1)@5", "num_rel_ret", threshold=2)
    assert found == pytest.approx([1, 1 / 3, 0.5 / 3, 1])


def test_names_of_both_tools():
    names = ["P.5,10", "ndcg_cut_10, map", "P(rel=2, judged_only=True)@5 mrr", ir_measures.R @ 3]
    expected = ["P@5", "P@10", "ndcg_cut_10", "map", "P(rel=2, judged_only=True)@5", "mrr", "R@3"]
    assert evaluate(QRELS, {"s": RUN}, names).measures == expected


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ndgc@5", "did you mean"),
        ("P_5x", "no measure"),
        ("ndcg.1=x", "write them like"),
        ("utility.1,2", "does not take"),
        ("Rprec_mult.0", "does not take"),
        ("ILD@5", "needs their dataset"),
        ("P@", "write it like"),
        ("P@0", "above 0"),
        ("IPrec@0.125", "two decimals"),
        ("P@x", "write it like"),
        ("Precision", "needs a cutoff"),
        ("P(foo=1)@5", "foo"),
        ("nDCG(gains=3)", "dict"),
        ("alpha_nDCG@5", "pip install"),
        ("TBG", "2013"),
    ],
)
def test_a_bad_measure_is_explained(name, cause):
    with pytest.raises(InputError, match=cause):
        Evaluator(QRELS, name)


MEASURES = """P@3 nDCG@2 R@4 AP@3 Success@1 AP RR nDCG Rprec Bpref infAP IPrec@0.5 SetP SetF SetR
    SetAP NumRet NumRet(rel=1) P(rel=2)@2 AP(rel=2) Bpref(rel=2) P(judged_only=True)@2
    nDCG(judged_only=True)@3 Judged@3 RR@2 Compat(p=0.8)""".split()  # noqa: SIM905


@given(st.integers(0, 10**6), st.lists(st.sampled_from(MEASURES), min_size=1, max_size=4))
def test_trimming_and_renaming_change_no_value(seed, measures):
    rng = random.Random(seed)

    def docs(most):
        return [f"d{n}" for n in rng.sample(range(30), rng.randint(1, most))]

    qrels = {q: {d: rng.randint(-1, 3) for d in docs(12)} | {"d30": 0} for q in "abcde"}
    run = {q: {d: rng.random() for d in docs(30)} for q in "fedcb"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(evaluator, "_QUERIES_AT_ONCE", 2)
        ours = Evaluator(qrels, measures).score(run)
    for name in measures:
        theirs = {
            m.query_id: m.value for m in ir_measures.parse_measure(name).iter_calc(qrels, run)
        }
        assert ours[name].tolist() == pytest.approx([theirs[q] for q in "abcde"]), name


def agree(result, system, path, needed):
    """Compare with each line of trec_eval's output that names a measure of the result.

    Its versions round a recall level to a number of documents differently. `needed` is the rule of
    the version that wrote the file; only where ir-measures' version differs is a line passed over.
    """
    values, compared = result.per_query()[system], 0
    for name, query, value in map(str.split, path.read_text().splitlines()):
        if name.startswith(("iprec", "ircl")):
            level = float(name[-4:])
            relevant = [n for q, n in values["num_rel"].items() if query in (q, "all")]
            if any(needed(level, n) != int(level * n + 0.9) for n in relevant):
                continue
        if name == "11pt_avg":  # the mean of those levels
            continue
        if name in values:
            ours = result.mean(system, name) if query == "all" else values[name][query]
            assert ours == pytest.approx(float(value), abs=0.00005001), (system, name, query)
            compared += 1
    return compared


def version_8(level, relevant):
    return math.ceil(round(level * 10) * relevant / 10)


def version_10(level, relevant):
    return math.floor(level * relevant + 0.5)


def names_in(path):
    names = dict.fromkeys(line.split()[0] for line in path.read_text().splitlines())
    lacking = ("runid", "rbp", "unj", "relstring")
    return [name for name in names if not name.startswith(lacking)]


def test_all_official_2015_runs_match_nist(data):
    folder = data / "trec-cs-2015"
    scores = {path.name.lower(): path for path in (folder / "official-scores").iterdir()}
    names = names_in(scores["eval.11.txt"])
    result = evaluate(folder / "realEval2015.txt", folder / "official-runs", names)
    assert len(result.systems) == 21
    for system in result.systems:
        assert agree(result, system, scores[f"eval.{system.lower()}.txt"], version_8) > 5700


@pytest.mark.parametrize(
    ("qrels", "run", "threshold", "expected"),
    [
        ("qrels.test", "results.test", None, "out.test.aq"),
        ("qrels.test", "results.trunc", None, "out.test.aqc"),
        ("qrels.rel_level", "results.test", 2, "out.test.aql"),
    ],
)
def test_trec_evals_own_expected_output(data, qrels, run, threshold, expected):
    folder = data / "trec-eval"
    names = names_in(folder / expected)
    result = evaluate(folder / qrels, folder / run, names, threshold=threshold)
    assert agree(result, "results", folder / expected, version_10) > 190


@pytest.mark.parametrize("name", ["Acc", "HR", "Hit", "hit"])
def test_other_fields_names_for_success(name):
    qrels, run = {"1": {"b": 1, "c": 1}, "2": {"z": 1}}, {q: {"a": 3, "b": 2, "c": 1} for q in "12"}
    result = evaluate(qrels, {"r": run}, [f"{name}@1", f"{name}@3"])
    assert result.means()["r"] == {f"{name}@1": 0, f"{name}@3": 0.5}
    assert result.mean("r", "Success@3") == 0.5


# trec_eval puts gains that differ by less than 1 in the wrong ideal order, so there are none here.
WITH_PARAMETERS = ["ndcg.1=3,2=9", "ndcg.2=2.5", "G.1=3", "utility.2,-1,0,0", "11pt_avg.0.2,0.5"]


@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([None, 1, 4]))
def test_trec_evals_flags_and_parameters(seed, judged_only, max_docs):
    rng = random.Random(seed)
    qrels = {q: {f"d{n}": rng.randint(-1, 2) for n in range(6)} | {"d6": 1} for q in "abc"}
    run = {q: {f"d{n}": rng.random() for n in rng.sample(range(12), 8)} for q in "abc"}
    cut = {q: dict(sorted(d.items(), key=lambda p: -p[1])[:max_docs]) for q, d in run.items()}
    names = [*WITH_PARAMETERS, "map", "P.2", "num_ret", "Rprec_mult.0.5"]
    ours = evaluate(qrels, {"s": run}, names, rules=Rules(max_docs, judged_only))
    for name in names:
        theirs = pytrec_eval_ext.RelevanceEvaluator(qrels, {name}, 1, judged_only).evaluate(cut)
        expected = [next(iter(theirs[q].values())) for q in "abc"]
        assert ours.values("s", name).tolist() == pytest.approx(expected), name


def test_judged_only_leaves_the_judged_share_as_it_was():
    result = evaluate(
        {"1": {"a": 1}}, {"s": {"1": {"x": 2, "a": 1}}}, "RR", rules=Rules(None, True)
    )
    assert (result.mean("s", "RR"), result.judged_share("s")) == (1, 0.5)


def test_missing_queries_can_be_skipped():
    assert means(QRELS, RUN, "RR", rules=Rules(skip_missing=True)) == [0.25]


def test_a_geometric_mean_takes_zero_as_trec_eval_does():
    result = evaluate(QRELS, {"s": RUN}, "official")
    assert result.mean("s", "gm_map") == pytest.approx((0.25 * 1e-5 * 1e-5) ** (1 / 3))
    assert result.mean("s", "map") == pytest.approx(0.25 / 3)


def test_an_ms_marco_run(data):
    folder = data / "field-cases/msmarco-run"
    assert means(folder / "qrels.tsv", folder / "run.tsv", "RR@10") == [0.375]


def test_queries_with_one_judgment_share_values_only_if_label_rank_and_length_agree():
    cases = [(1, 2, 3), (1, 2, 3), (1, 3, 3), (0, 2, 3), (1, 2, 4), (1, 9, 3), (1, 9, 3)]
    qrels = {f"q{at}": {f"d{rank}": grade} for at, (grade, rank, _) in enumerate(cases)}
    run = {f"q{at}": {f"d{n}": -n for n in range(1, c[2] + 1)} for at, c in enumerate(cases)}
    scores = Evaluator(qrels, ["RR", "NumRet"]).score(run)
    assert scores["RR"] == pytest.approx([1 / 2, 1 / 2, 1 / 3, 0, 1 / 2, 0, 0])
    assert scores["NumRet"].tolist() == [3, 3, 3, 3, 4, 3, 3]
