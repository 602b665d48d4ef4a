"""Work that is shared or left out must change no result."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ltr
from ltr.features.chunks import feature_table
from ltr.rankers import linear, sampling
from ltr.rankers.ranker import as_run, ranked_rows


@pytest.mark.parametrize("system", ["linear", "lambdamart"])
def test_an_ablated_model_is_that_of_data_without_the_feature(ranking, monkeypatch, system):
    monkeypatch.setattr(sampling, "MANY_ROWS", 1000)
    monkeypatch.setattr(sampling, "MANY_RELEVANT", 10)
    data = ranking(40, 100, grades=(0,) * 19 + (1,))
    whole, part = (ltr.open_study(data, features={"groups": g}) for g in ((), ("good",)))
    trainer = whole.trainer()
    trainer.fit(system, whole.judged)
    ablated, direct = (trainer.fit(system, d) for d in (whole.judged.select(["good"]), part.judged))
    np.testing.assert_allclose(ablated.score(whole.table), direct.score(part.table), atol=1e-6)


def test_normal_equations_are_the_same_in_blocks(ranking, monkeypatch):
    data = ltr.open_study(ranking()).judged
    at_once = linear.NormalEquations.of(data)
    monkeypatch.setattr(linear, "_ROWS_AT_ONCE", 7)
    in_blocks = linear.NormalEquations.of(data)
    np.testing.assert_allclose(in_blocks.xx, at_once.xx)
    np.testing.assert_allclose(in_blocks.xy, at_once.xy)


@pytest.mark.parametrize("system", ["linear", "lambdamart"])
def test_training_makes_no_features_for_requests_without_answers(ranking, monkeypatch, system):
    data, sizes = ranking(60, 10, grades=(0,) * 9 + (1,)), []
    data.qrels.loc[data.qrels["query_id"].isin(data.requests["query_id"][::2]), "relevance"] = 0
    monkeypatch.setattr(
        "ltr.experiments.study.feature_table",
        lambda e, c, view: sizes.append(c.pairs) or feature_table(e, c, view),
    )
    short, study = ltr.train(data, system).ranker, ltr.open_study(data)
    assert short.state() == study.trainer().fit(system, study.judged).state()
    assert sizes == [10 * data.qrels.query("relevance > 0")["query_id"].nunique(), 600]


@pytest.mark.parametrize("seed", range(5))
def test_a_short_ranking_is_the_top_of_a_long_one(ranking, seed, monkeypatch):
    table, rng = ltr.open_study(ranking(8, 40)).table, np.random.default_rng(seed)
    scores = rng.choice([-2, -1, -0.0, 0, 1, np.nan, np.inf], len(table))
    long = as_run(table, scores, seed)
    expected = ranked_rows(table, scores, seed)[long["rank"] <= 3]
    monkeypatch.setattr("ltr.rankers.ranker._ROWS_AT_ONCE", 30 * (seed + 1))
    np.testing.assert_array_equal(ranked_rows(table, scores, seed, 3), expected)


@pytest.mark.parametrize("measure", ["nDCG@5", "P@3", "RR", "AP", "Bpref", "Judged@5"])
def test_a_measurer_gives_what_evaluate_does(ranking, measure):
    dataset = ranking(12, 30)
    dataset = replace(dataset, qrels=dataset.qrels.drop(dataset.qrels.index[::3]))
    data = ltr.open_study(dataset, measures=[measure]).judged
    scores = np.random.default_rng(0).integers(9, size=len(data.table)).astype(float)
    scored = ltr.evaluate(data.qrels, as_run(data.table, scores, 0), measure)
    expected = dict(zip(scored.query_ids, scored.values("run", measure), strict=True))
    assert data.measurer(0)(scores).tolist() == [expected[q] for q in data.table.query_ids]


def test_runs_that_are_made_again_give_the_same_files(town, quick, tmp_path, monkeypatch):
    def files(name):
        systems = ["nearby", "most-frequent", "linear"]
        ltr.save_experiment(
            town, tmp_path / name, systems=systems, protocol="last-checkin", **quick
        )
        paths = [*(tmp_path / name).rglob("*.run"), *(tmp_path / name).rglob("tables/*.csv")]
        return {path.name: path.read_bytes() for path in paths}

    kept = files("kept")
    monkeypatch.setattr("ltr.experiments.experiment._RUN_ROWS_KEPT", 0)
    assert "linear.run" in kept
    assert files("lazy") == kept


def test_files_that_would_be_too_large_are_cut_short(town, tmp_path, monkeypatch):
    monkeypatch.setattr("ltr.experiments.report.data_files._MOST_BYTES", 1000)
    settings = {"protocol": "last-checkin", "measures": ["P@12", "RR"]}
    settings |= {"features": {"groups": ["distance"]}, "split": {"training_requests": 10}}
    experiment = ltr.save_experiment(town, tmp_path, systems=["most-visited", "random"], **settings)
    (home,) = (tmp_path / "runs").iterdir()
    assert {path.name for path in tmp_path.iterdir()} == {"qrels", "runs"}
    assert "first 12 venues" in str(experiment)
    measures = pd.read_parquet(home / "measures.parquet").groupby("system")["RR"].mean()
    for system, whole in experiment.runs.items():
        written = pd.read_csv(home / f"{system}.run", sep=" ", header=None, dtype=str)
        assert written[2].tolist() == whole["doc_id"][whole["rank"] <= 12].tolist()
        assert measures[system] == pytest.approx(experiment.evaluation.mean(system, "RR"))
    assert ltr.run_experiment(town, ["most-visited"], all_files=True).saved_depth is None


def test_a_table_that_is_made_group_by_group_is_the_same(town, monkeypatch):
    expected = ltr.open_study(town, protocol="last-checkin").table
    monkeypatch.setattr("ltr.features.chunks.LARGE_PAIRS", 0)
    monkeypatch.setattr("ltr.features.chunks.CHUNK_PAIRS", len(expected) // 3)
    monkeypatch.setattr("ltr.features.packed.PAGE_ROWS", 500)
    monkeypatch.setattr("ltr.features.chunks.PAGE_ROWS", 500)
    table = ltr.open_study(town, protocol="last-checkin").table
    for rows in (slice(900, 2100), np.arange(len(table)) % 700 < 3, slice(0), slice(None)):
        part = table.take(rows).select(["visits", "als"])
        assert part.to_frame().equals(expected.take(rows).select(part.names).to_frame())
    assert pickle.loads(pickle.dumps(table)).to_frame().equals(expected.to_frame())


@pytest.mark.parametrize(
    "measures",
    [["P@3", "RR", "AP"], ["nDCG", "nDCG@20"], ["Bpref", "NumRet"], ["P(judged_only=True)@9"]],
)
def test_an_experiments_figures_are_those_of_its_whole_runs(ranking, measures):
    dataset = ranking(12, 60, grades=(0,) * 19 + (1,))
    dataset = replace(dataset, qrels=dataset.qrels.drop(dataset.qrels.index[::2]))
    experiment = ltr.run_experiment(dataset, ["random", "linear"], measures=measures)
    np.testing.assert_equal(
        experiment.evaluation.scores, experiment.evaluate(experiment.runs).scores
    )


def test_a_report_describes_a_sample_of_very_many_requests(ranking, monkeypatch, tmp_path):
    monkeypatch.setattr("ltr.experiments.diagnosis.MAX_CASES", 7)
    ltr.save_experiment(ranking(20), tmp_path, systems=["linear"])
    (report,) = tmp_path.rglob("report.html")
    assert "a seeded sample of 7 of the 20 requests" in report.read_text("utf-8")


def test_scarce_answers_are_never_sampled_away(ranking):
    data = ltr.open_study(ranking(20, 1000, grades=(0,) * 999 + (1,))).judged
    part = sampling.sample_candidates(data.select(["noise"]), 0, keep_relevant=False)[0]
    assert part.relevance.sum() == data.relevance.sum() > 0
