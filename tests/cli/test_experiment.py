import hashlib
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import ltr
from ltr.data.folders import write_dataset

PLUGIN = "from sklearn.linear_model import Ridge\n\ndef make():\n    return Ridge()\n"


def ir_measures(qrels, run, measures):
    command = [sys.executable, "-m", "ir_measures", qrels, run, *measures, "--places", "10"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return {measure: float(value) for measure, value in map(str.split, lines)}


def test_the_files_and_the_one_table(cli, small, tree):
    result = cli("experiment", small, "--out", "out", "--no-studies")
    systems = ["random", "linear", "lambdamart", "network", "ensemble"]
    assert {name for name in tree("out") if name.count("/") < 3} == {
        *("candidates/mine.csv", "features/mine.parquet", "qrels/mine.qrels"),
        *(f"runs/mine/{system}.run" for system in systems),
        *("runs/mine/report.html", "runs/mine/manifest.json"),
    }
    finding, table, *_ = result.out.split("\n\n")
    assert finding.startswith("Given each candidate's features, ")
    assert {line.split()[0] for line in table.splitlines()[3:8]} == {*systems}
    assert result.out.count("\n---") == 1
    assert "report.html" in result.err
    assert "--studies</code> for them" in Path("out/runs/mine/report.html").read_text()
    features = pd.read_parquet("out/features/mine.parquet")
    pd.testing.assert_frame_equal(features, ltr.extract_features(small))
    assert pd.read_csv("out/candidates/mine.csv", dtype=str).equals(features.iloc[:, :2])


def test_the_same_bytes_at_any_jobs_and_from_the_reports_own_recipe(cli, small, tree, reproduce):
    cli("experiment", small, "--out", "one", "--jobs", 1, "--seed", 3)
    reproduce("one/runs/mine/report.html", "--out", "two", "--jobs", 2)
    assert tree("one") == tree("two")
    assert "runs/mine/figures/weights.svg" in tree("one")


def test_options_alone_are_reproduced_by_a_command(cli, small, tree, reproduce):
    Path("mine").rename("my $data")
    options = ["-s", "linear", "--baseline", "random", "-m", "P(rel=2)@3", "-m", "AP", "--folds", 3]
    cli("experiment", "my $data", *options, "--no-venue-numbers", "--out", "one")
    reproduce("one/runs/my $data/report.html", "--out", "two")
    assert tree("one") == tree("two")
    assert not Path("experiment.toml").exists()


def test_check_ins_give_discovery_and_the_figures_of_ir_measures(cli, town):
    requests = town.requests.iloc[:0]
    write_dataset(replace(town, requests=requests, ratings=None, likes=None, qrels=None), "visits")
    options = ["-s", "distance,linear", "--groups", "distance,history", "--max-requests", 150]
    printed = cli("experiment", "visits", *options, "--verbose").out
    titles = [table.split("\n")[0] for table in printed.split("\n\n")]
    assert {"Discovery", "By time of day"} <= {title.split(":")[0] for title in titles}
    assert 'id="discovery"' in Path("runs/visits/report.html").read_text()
    # The earliest requests only train, so the qrels must be cut for the figures to agree.
    means = json.loads(cli("experiment", "visits", *options, "--json").out)
    assert list(means) == ["distance", "linear"]
    theirs = ir_measures("qrels/visits.qrels", "runs/visits/linear.run", means["linear"])
    assert means["linear"] == pytest.approx(theirs)


def test_the_manifest_hashes_the_corpus_and_plugins_and_holds_no_secret(cli, town, monkeypatch):
    monkeypatch.setenv("YELP_API_KEY", "a-secret-key")
    write_dataset(town, "town")
    Path("own.py").write_text(PLUGIN)
    Path("e.toml").write_text('dataset = "town"\nrankers.plugins.own = "own.py:make"\n')
    out = cli("experiment", "e.toml", "-s", "own", "--groups", "interests", "--by", "season").out
    assert "By season" in out
    text = Path("runs/town/manifest.json").read_text()
    manifest = json.loads(text)
    inputs = {Path(entry["path"]).name: entry for entry in manifest["inputs"]}
    assert inputs["own.py"]["sha256"] == hashlib.sha256(PLUGIN.encode()).hexdigest()
    assert [inputs[name]["role"] for name in ("venues.csv", "pages.tsv")] == ["dataset", "corpus"]
    assert manifest["settings"]["features"]["groups"] == ["interests"]
    assert manifest["versions"]["ltr"] == ltr.__version__
    assert "a-secret-key" not in text


def test_a_second_run_leaves_its_inputs_and_drops_the_first_runs_systems(cli, small, tree):
    cli("experiment", small, "-s", "random,linear")
    with Path("qrels/mine.qrels").open("a") as qrels:
        qrels.write("# my own note\n")
    before = tree(".")
    cli("experiment", small, "--qrels", "qrels/mine.qrels", "-s", "linear")
    after = tree(".")
    assert after["qrels/mine.qrels"] == before["qrels/mine.qrels"]
    assert [name for name in after if name.endswith(".run")] == ["runs/mine/linear.run"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "small.toml/out"], "cannot be written"),
        (["--figures", "gif"], "unknown figure format"),
        (["--baseline", "liner"], "did you mean 'linear'"),
        (["--baseline", "pitt"], "the baseline pitt needs similarity"),
        (["--by", "seson"], "did you mean 'season'"),
    ],
)
def test_bad_options_fail_before_the_work(cli, small, monkeypatch, options, message):
    monkeypatch.setattr("ltr.experiments.study.Study.validation", lambda *_: pytest.fail("it ran"))
    assert message in cli("experiment", small, *options, status=2).err
    assert not Path("runs").exists()


@pytest.mark.parametrize("column", ["query_id", "doc_id"])
def test_ids_with_spaces_are_refused_before_the_work(ranking, tmp_path, monkeypatch, column):
    monkeypatch.setattr("ltr.experiments.study.Study.validation", lambda *_: pytest.fail("it ran"))
    tables = {name: getattr(ranking(), name) for name in ("features", "qrels")}
    spaced = {name: table.replace({column: {"3": "a b"}}) for name, table in tables.items()}
    with pytest.raises(ltr.InputError, match="cannot contain a space; rename 'a b'"):
        ltr.save_experiment(ltr.make_dataset("spaced", **spaced), tmp_path)


def test_init_beside_the_data_and_two_runs_there(cli, small, monkeypatch):
    monkeypatch.chdir("mine")
    cli("init")
    assert "exists already" in cli("init", status=2).err
    first, second = (cli("experiment", "experiment.toml", "-s", "linear").out for _ in range(2))
    assert first == second
    cli("init", "other", "--dataset", "demo")
    assert 'dataset = "demo"' in Path("other/experiment.toml").read_text()


def test_a_finished_experiment_is_saved_as_it_is(small, tree, reproduce):
    experiment = ltr.run_experiment("mine", ["linear"])
    with pytest.raises(ltr.InputError, match="give seed when making them"):
        ltr.save_experiment(experiment, "one", seed=1)
    assert ltr.save_experiment(experiment, "one") is experiment
    reproduce("one/runs/mine/report.html", "--out", "two")
    assert tree("one") == tree("two")


def test_folders_of_one_name_keep_their_own_results(cli, ranking, tree):
    for year, queries in (("2023", 10), ("2024", 12)):
        write_dataset(ranking(queries), Path(year, "data"))
    cli("experiment", "2023/data", "-s", "random,linear")
    first = tree(".")
    for _ in range(2):
        assert "2024-data" in cli("experiment", "2024/data", "-s", "random").err
    assert first.items() <= tree(".").items()
    assert sorted(path.name for path in Path("runs").iterdir()) == ["2024-data", "data"]
    assert pd.read_csv("candidates/2024-data.csv")["query_id"].nunique() == 12
    assert (
        "runs/data/report.html"
        in cli("experiment", Path("2023/data").resolve(), "-s", "random").err
    )


@pytest.mark.parametrize("command", [["experiment", "-s", "random"], ["candidates"]])
def test_a_hand_made_file_in_the_way_is_kept(cli, small, command):
    Path("candidates").mkdir()
    Path("candidates/mine.csv").write_text("query_id,doc_id\nmy,own\n")
    assert "a copy is kept" in cli(*command, small).err
    assert "a copy" not in cli(*command, small).err
    (kept,) = Path().rglob("replaced/*")
    assert kept.read_text() == "query_id,doc_id\nmy,own\n"


def test_the_reports_own_command_keeps_its_pdfs(cli, small, tree, reproduce):
    cli("experiment", small, "-s", "random", "--figures", "pdf")
    before = tree("runs")
    reproduce("runs/mine/report.html")
    assert "mine/figures/systems.pdf" in before
    assert tree("runs") == before


@pytest.fixture
def outside(small):
    """good.run and noise.run, which order all of the candidates by one feature each."""
    features = ltr.extract_features(small)
    for name in ("good", "noise"):
        rows = features[["query_id", "doc_id", name]].itertuples(index=False)
        Path(f"{name}.run").write_text("".join(f"{q} Q0 {d} 0 {s} x\n" for q, d, s in rows))


def test_outside_runs_are_scored_and_tested_at_the_relevance_level(cli, outside, tree, reproduce):
    options = ["-s", "linear", "--run", "linear=good.run", "--baseline", "noise.run", "-l", 2]
    means = json.loads(cli("experiment", "mine", *options, "-m", "P@5", "--json").out)
    assert list(means) == ["linear", "linear (outside)", "noise"]
    theirs = ir_measures("qrels/mine.qrels", "noise.run", ["P(rel=2)@5", "P@5"])
    assert means["noise"]["P@5"] == pytest.approx(theirs["P(rel=2)@5"])
    assert theirs["P(rel=2)@5"] < theirs["P@5"]
    tests = pd.read_csv("runs/mine/tables/significance.csv", index_col="system")
    gain = means["linear (outside)"]["P@5"] - means["noise"]["P@5"]
    assert tests.loc["linear (outside)", "Δ"] == pytest.approx(gain)
    reproduce("runs/mine/report.html", "--out", "runs/../.")
    inputs = json.loads(Path("runs/mine/manifest.json").read_text())["inputs"]
    assert [each["path"] for each in inputs if each["role"] == "run"] == ["good.run", "noise.run"]


def test_outside_runs_give_features_and_candidates(cli, outside, tree, reproduce):
    Path("top.run").write_text(
        "".join(f"{q} Q0 {d} 0 {-d} x\n" for q in range(20) for d in range(4))
    )
    options = ["--groups", "noise", "--feature-run", "good.run", "--candidate-run", "top.run"]
    out = cli("experiment", "mine", "-s", "linear", *options, "--out", "one").out
    assert "good-run is among the features" in out
    features = pd.read_parquet("one/features/mine.parquet")
    assert list(features.columns[2:]) == ["good_run_score", "good_run_rank", "noise"]
    assert features["doc_id"].tolist() == [*"0123"] * 20
    good = ltr.extract_features("mine").set_index(["query_id", "doc_id"])["good"]["7"]
    found = features.set_index(["query_id", "doc_id"]).loc["7"]
    scaled = (good - good.min()) / (good.max() - good.min())
    assert found["good_run_score"].tolist() == pytest.approx(scaled[:4].tolist(), abs=1e-6)
    assert (1 / found["good_run_rank"]).tolist() == pytest.approx(
        good.rank(ascending=False)[:4].tolist()
    )
    reproduce("one/runs/mine/report.html", "--out", "two")
    assert tree("one") == tree("two")


def test_a_model_takes_another_file_for_its_run_feature(cli, outside):
    cli("train", "mine", "--system", "linear", "--groups", "noise", "--feature-run", "x=good.run")
    assert "x_run_score" in cli("rank", "model.json", "mine", status=2).err
    cli("rank", "model.json", "mine", "--feature-run", "x=good.run", "--out", "ranked.run")
    assert (
        ltr.evaluate(ltr.load_dataset("mine").qrels, "ranked.run", "nDCG@5").mean(
            "ranked", "nDCG@5"
        )
        > 0.9
    )


@pytest.mark.parametrize("option", ["--run", "--baseline", "--feature-run", "--candidate-run"])
def test_a_run_of_other_ids_is_refused(cli, small, option):
    Path("other.run").write_text("3 Q0 elsewhere 1 1 x\n")
    message = cli("experiment", small, option, "other.run", status=2).err
    assert "other.run: names no venue of mine: its ids are like 'elsewhere'" in message


def test_datasets_and_seeds_go_into_one_table(cli, small, ranking, tree, reproduce):
    write_dataset(ranking(12), "other")
    options = ["-s", "linear", "--baseline", "random", "-m", "P@3", "--seeds", "3,4", "--folds", 2]
    means = json.loads(cli("experiment", small, "other", *options, "--json", "--out", "one").out)
    values = [
        ltr.run_experiment("other", "random", seed=seed, measures="P@3").evaluation.mean(
            "random", "P@3"
        )
        for seed in (3, 4)
    ]
    mean, spread = sum(values) / 2, abs(values[0] - values[1]) / 2**0.5
    expected = {"mean": mean, "std": spread, "min": min(values), "max": max(values)}
    assert means["other"]["random"]["P@3"] == pytest.approx(expected)
    folder = Path("one/runs/mine+other/seeds")
    assert f"{mean:.4f} ± {spread:.4f}" in (folder / "tables/main.tex").read_text()
    main = pd.read_csv(folder / "tables/main.csv", index_col="system")
    assert main.loc["linear", ["mine P@3 bold", "other P@3 mark"]].tolist() == [True, "↑"]
    assert "--seeds takes a count" in cli("experiment", small, "--seeds", "a", status=2).err
    reproduce(folder / "report.html", "--out", "two")
    assert tree("two/runs/mine+other/seeds/tables") == tree(folder / "tables")
