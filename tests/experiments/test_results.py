"""What the studies say that they found, and how their results show in a notebook."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ltr
from ltr.experiments.ablation import Ablation
from ltr.experiments.breakdowns import described_requests
from ltr.experiments.report.contents import _lead_without_later_crawl
from ltr.experiments.weights import Weights

MAKERS = {
    "experiment": lambda data, quick: ltr.run_experiment(data, ["random", "linear"]),
    "experiments": lambda data, quick: ltr.run_experiments(data, ["random", "linear"], seeds=2),
    "ablation": lambda data, quick: ltr.ablate(data, ["linear"], repeats=1),
    "weights": lambda data, quick: ltr.compare_weights(data, shuffles=1, folds=2, **quick),
    "curve": lambda data, quick: ltr.learning_curve(data, ["linear"]),
    "explanation": lambda data, quick: ltr.explain(ltr.run_experiment(data, "linear"), "1"),
    "fusion": lambda data, quick: ltr.fuse(
        {n: data.features.iloc[:, :2].assign(score=data.features[n]) for n in ("good", "noise")},
        "rrf",
        qrels=data.qrels,
    ),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_a_result_has_a_table_a_short_repr_a_frame_and_a_plot(ranking, quick, kind, tmp_path):
    result = MAKERS[kind](ranking(), quick)
    assert "<table" in result._repr_html_()
    lines, finding = result.brief().splitlines(), result.finding().replace("`", "")
    assert finding.startswith(lines[0])
    assert len(lines) <= 28
    assert max(map(len, lines)) <= 100
    assert len(repr(result)) < 100
    assert isinstance(result.frame, pd.DataFrame)
    assert len(result.frame) > 1
    assert "<svg" in result.plot(tmp_path / "plot.pdf")._repr_svg_()
    assert (tmp_path / "plot.pdf").read_bytes().startswith(b"%PDF")
    folder = result.save(tmp_path / "out")
    assert {"report.html", "manifest.json"} <= {path.name for path in folder.iterdir()}


@pytest.mark.parametrize(
    "name", ["experiment", "experiments", "ablation", "weights", "learning_curve", "explanation"]
)
def test_a_bad_output_folder_is_refused_before_the_work(ranking, name, tmp_path, monkeypatch):
    monkeypatch.setattr("ltr.experiments.study.Study.validation", lambda *_: pytest.fail("it ran"))
    (tmp_path / "runs").touch()
    with pytest.raises(ltr.InputError, match="cannot be written"):
        getattr(ltr, f"save_{name}")(ranking(), *["1"] * (name == "explanation"), out=tmp_path)


def test_an_explanation_is_still_a_table_that_saves_to_a_file(ranking, tmp_path):
    ltr.explain(ranking(), "1", system="linear").save(tmp_path / "why.csv")
    assert pd.read_csv(tmp_path / "why.csv")["feature"].tolist() == ["good", "noise", "(total)"]


def test_the_other_results_show_in_a_notebook(town, town_study):
    place = town.requests.loc[0, ["lat", "lon"]].tolist()
    suggestions = ltr.suggest_venues(town, place, count=3, system="distance")
    backtest = ltr.backtest(town.checkins, models=["mean"], days=1, training_days=[7])
    interests = ltr.infer_interests(["jazz"])
    for result in (suggestions, backtest, interests):
        assert "<svg" in result.plot()._repr_svg_()
        assert len(result.frame) > 1
    assert all("<table" in each._repr_html_() for each in (suggestions, backtest, interests, town))
    model = ltr.train(town_study, "random")
    assert all(
        len(repr(x)) < 120 for x in (suggestions, backtest, interests, town, town_study, model)
    )


def test_an_ablations_finding_names_the_groups_for_each_learner():
    rows = [
        ("without", "a", "distance", 0.4, -0.1, 0.01),
        ("alone", "a", "crowd", 0.49, -0.01, 0.9),
        ("alone", "a", "distance", 0.3, -0.2, 0.01),
        ("without", "b", "distance", 0.15, -0.1, 0.2),
        ("without", "b", "noise", 0.35, 0.1, 0.01),
    ]
    columns = ["mode", "system", "unit", "value", "difference", "corrected_p"]
    ablation = Ablation(
        SimpleNamespace(refusal=""),
        "RR",
        {"a": 0.5, "b": 0.25},
        pd.DataFrame(rows, columns=columns),
        None,
    )
    assert ablation.finding() == (
        "With all features, `a` has MRR 0.500. It falls significantly without `distance`. Alone, "
        "`crowd` takes it furthest, to 0.490. With all features, `b` has MRR 0.250. It falls most "
        "without `distance` (-0.100), but no single omission lowers it significantly. It rises "
        "significantly without `noise`."
    )


def test_forward_selection_shows_every_folds_choice(ranking):
    data = ranking(
        **dict(zip("abcdefgh", np.random.default_rng(1).normal(size=(8, 200)), strict=True))
    )
    data = replace(data, features=data.features.drop(columns="good"))
    ablation = ltr.ablate(data, ["linear"], modes=["forward"], repeats=5, steps=1, folds=2)
    figure = ablation.plot()
    for step, tick in zip(
        ablation.frame["unit"], figure.axes[0].get_yticklabels()[1:], strict=True
    ):
        choices = step.partition(": ")[2].split(", ")
        assert sum(int(choice.rpartition("×")[2]) for choice in choices) == 10
        assert tick.get_text().count("×") == len(choices)
    assert len(choices) > 3


def test_a_disagreement_is_told_with_both_shares_and_drawn():
    shares = {"linear_share": 0.01, "shap": 0.01, "gain": 0.01, "disagreement": ""}
    frame = pd.DataFrame(shares, [f"f{k}" for k in range(30)])
    frame.loc["f0", ["linear_share", "shap"]] = 0.5
    frame.loc["f29", ["linear_share", "disagreement"]] = 0.3, "linear uses it more"
    weights = Weights(None, "P@5", frame, {}, 1, None, None)
    assert weights.reliance() == (
        "Both the linear model and LambdaMART rely most on `f0`. They disagree on `f29`: `f29` "
        "makes 30% of the linear scores and 1% of the trees' (linear uses it more)."
    )
    assert weights.plot().axes[0].get_yticklabels()[-1].get_text() == "f29 †"


def test_a_breakdown_has_the_baseline_and_the_paired_difference(town_study):
    experiment = ltr.run_experiment(town_study, ["linear"], baseline="random", breakdowns="group")
    (sheet,) = experiment.breakdowns()
    row = max(sheet.rows, key=lambda row: (row["measure"] == "P@5", row["requests"]))
    requests = town_study.dataset.requests
    kept = (requests["group"] == row["value"]).to_numpy(bool)
    ours, theirs = (experiment.evaluation.values(s, "P@5")[kept] for s in ("linear", "random"))
    assert (row["random"], row["Δ"]) == pytest.approx((theirs.mean(), (ours - theirs).mean()))
    assert row["Δ 95%"][0] < row["Δ"] < row["Δ 95%"][1]


def test_profile_sizes_by_hand():
    sizes = {"none": 0, "one": 1, "three": 3, "ten": 10}
    rated = [(person, f"v{k}", 4) for person, size in sizes.items() for k in range(size)]
    dataset = ltr.make_dataset(
        "tiny",
        venues=pd.DataFrame({"venue_id": [f"v{k}" for k in range(10)], "name": "x"}),
        requests=pd.DataFrame({"query_id": [*"abcd"], "user_id": [*sizes]}),
        ratings=pd.DataFrame(
            [*rated[:-1], ("ten", "v9", 0)], columns=["user_id", "venue_id", "rating"]
        ),
        likes=pd.DataFrame({"user_id": ["three"], "title": ["jazz"]}),
    )
    judged = pd.DataFrame({"query_id": [*"abcd"], "doc_id": "v0", "relevance": 1.0})
    bands = described_requests(ltr.open_study(replace(dataset, qrels=judged)))["profile_size"]
    assert bands.tolist() == ["0", "1–4", "1–4", "10"]
    assert bands.cat.categories.tolist() == ["0", "1–4", "10"]


def test_a_learning_curve_rises_to_the_experiments_own_score(ranking):
    noise = np.random.default_rng(1).normal(size=(40, 800))
    data = ranking(80, **{f"n{k}": column for k, column in enumerate(noise)})
    points = ltr.learning_curve(data, ["linear"], measures="P@5").frame
    assert points["requests"].tolist() == [8, 16, 32, 64]
    whole = ltr.run_experiment(data, "linear", measures="P@5").evaluation.mean("linear", "P@5")
    assert points["value"].iloc[-1] == pytest.approx(whole)
    assert points["value"].is_monotonic_increasing
    assert points["p"].iloc[0] < 0.01
    with pytest.raises(ltr.InputError, match="needs 16 judged requests"):
        ltr.learning_curve(ranking(10), ["linear"])


def test_more_seeds_do_not_count_as_more_people(ranking):
    data = ranking()
    pairs = data.features[["query_id", "doc_id"]]
    runs = {
        "a": pairs.assign(score=data.features["noise"]),
        "b": pairs.assign(score=-data.features["noise"]),
    }
    summary = ltr.run_experiments(data, ["random"], seeds=3, runs=runs, baseline="b")
    test = next(
        r for r in summary.datasets["generated"].leaderboard.tests.rows if r["system"] == "a"
    )
    once = ltr.evaluate(data.qrels, runs, "nDCG@10")
    oracle = stats.ttest_rel(*(once.values(name, "nDCG@10") for name in runs))
    assert test["p"] == pytest.approx(oracle.pvalue)


def test_an_outside_copy_of_a_system_scores_the_same_in_every_view(town):
    visits = replace(town, requests=town.requests.iloc[:0], ratings=None, likes=None, qrels=None)
    study = ltr.open_study(visits, max_requests=100, features={"groups": ["distance"]})
    run = ltr.run_experiment(study, "distance").runs["distance"]
    experiment = ltr.run_experiment(study, "distance", runs={"copy": run})
    assert experiment.views
    for leaderboard in (experiment.leaderboard, *experiment.views.values()):
        assert leaderboard.scored.means()["copy"] == leaderboard.scored.means()["distance"]


def test_a_protocols_report_has_its_views_recalls_and_only_the_tested_requests(town, tmp_path):
    visits = replace(town, requests=town.requests.iloc[:0], ratings=None, likes=None, qrels=None)
    systems = ["most-frequent", "last-venue", "linear"]
    experiment = ltr.save_experiment(
        visits, tmp_path, systems=systems, protocol="last-checkin", split={"training_requests": 50}
    )
    scored = experiment.evaluation
    first = scored.measures[0]
    assert scored.mean(experiment.baseline, first) == max(
        scored.mean(s, first) for s in systems[:2]
    )
    folder = tmp_path / "runs" / f"{town.name}-last-checkin"
    tables = {path.stem for path in folder.glob("tables/*")}
    assert {"real-moves", "by-history-length", "recall"} <= tables
    written = pd.read_csv(tmp_path / "candidates" / f"{folder.name}.csv", dtype=str)
    assert set(written["query_id"]) == set(scored.query_ids)
    lengths = pd.read_csv(folder / "tables/by-history-length.csv", dtype=str)["value"]
    earlier = town.checkins.drop_duplicates().groupby("user_id").size()[scored.query_ids] - 1
    assert int(lengths.iloc[-1].split("–")[-1]) == earlier.max()


def test_other_questions_about_a_dataset_leave_its_results(town, tmp_path):
    for split in ({}, {"tell_time": True}, {"validation": True}):
        split |= {"training_requests": 20}
        ltr.save_experiment(
            town, tmp_path, systems=["random"], protocol="trajectories", split=split
        )
    kept = {path.parent.name for path in tmp_path.glob("runs/*/random.run")}
    assert kept == {f"{town.name}-trajectories{end}" for end in ("", "-with-time", "-validation")}


def test_the_published_weights_say_why_they_fail(town_study):
    assert "-8.66" in str(ltr.run_experiment(town_study, ["pitt-published"]))


def test_the_2015_headline_says_what_the_lead_rests_on(data, tmp_path, monkeypatch):
    study = ltr.open_study("trec-cs-2015", data_dir=data, features={"groups": ["crowd", "taste"]})
    experiment = ltr.run_experiment(study, ["profile-only"])
    blind = ltr.run_experiment(study, ["profile-only"], features={"venue_numbers": False})
    with monkeypatch.context() as patch:
        patch.setattr("ltr.experiments.study.Study.validation", lambda *_: pytest.fail("it ran"))
        assert "2.9 for the baseline, `best official (run 11)`" in experiment.finding()
        assert "crawled in 2016, a year after the track" in experiment.finding()
    assert "crawled" not in blind.finding()
    page = (experiment.save(tmp_path) / "report.html").read_text()
    assert f"has P@5 {blind.evaluation.mean('profile-only', 'P@5'):.4f}, " in page
    assert "crawled in 2016" in (tmp_path / "runs/trec-cs-2015/tables/main.tex").read_text()
    assert "crawled" not in blind.paper_table().legend
    stars = ltr.run_experiment(study, ["linear"], features={"groups": ["rating"]})
    assert "Without them `linear` cannot be made" in _lead_without_later_crawl(stars)
