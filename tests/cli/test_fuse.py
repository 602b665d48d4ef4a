import json
from pathlib import Path

import pandas as pd
import pytest

from ltr.trec.qrels import write_qrels


@pytest.fixture
def runs(cli, ranking):
    """good.run and noise.run, with their judgments, for 20 requests of 5 people."""
    dataset = ranking()
    for name in ("good", "noise"):
        rows = dataset.features[["query_id", "doc_id", name]].itertuples(index=False)
        Path(f"{name}.run").write_text("".join(f"{q} Q0 {d} 0 {s} {name}\n" for q, d, s in rows))
    write_qrels("qrels.txt", dataset.qrels)
    people = pd.DataFrame({"query_id": range(20), "user_id": [*"abcde"] * 4})
    people.to_csv("requests.csv", index=False)
    return ["good.run", "noise.run"]


def test_one_method_into_a_file(cli, tree):
    Path("a.run").write_text("1 Q0 x 1 3 a\n1 Q0 y 2 2 a\n1 Q0 z 3 1 a\n")
    Path("b.run").write_text("1 Q0 y 1 9 b\n1 Q0 z 2 5 b\n1 Q0 x 3 1 b\n")
    assert not cli("fuse", "a.run", "b.run", "--method", "combsum", "--out", "sum.run").out
    lines = [line.split() for line in Path("sum.run").read_text().splitlines()]
    assert [(line[2], float(line[4])) for line in lines] == [("y", 1.5), ("x", 1), ("z", 0.5)]
    cli("fuse", "a.run", "b.run")
    assert set(tree("runs")) == {"fusion/rrf.run", "fusion/manifest.json"}


def test_with_judgments_it_prints_scores_and_weights(cli, runs, tree, reproduce):
    options = ["--qrels", "qrels.txt", "--requests", "requests.csv", "--folds", 2, "-m", "AP"]
    _, scores, tests, weights = cli("fuse", *runs, *options, "--out", "one", "-v").out.split("\n\n")
    assert "20 requests of 5 people" in scores
    assert tests.startswith("Against best input (good)")
    assert weights.splitlines()[3].startswith("good ")
    assert sum(name.endswith(".run") for name in tree("one")) == 7

    means = json.loads(reproduce("one/report.html", "--out", "two", "--json").out)
    assert tree("two") == tree("one")
    scored = json.loads(cli("evaluate", "qrels.txt", "two/linear.run", "-m", "AP", "--json").out)
    assert scored["linear"] == means["linear"]
    assert means["linear"]["AP"] > means["rrf"]["AP"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "good.run"], "is an input"),
        (["--method", "rrf,borda", "--out", "both.run"], "holds one run"),
        (["--qrels", "qrels.txt", "--out", "all.run"], "holds one run"),
        (["--method", "linear"], "--qrels"),
        (["--requests", "requests.csv"], "--qrels"),
        (["--normalisation", "minmax"], "did you mean 'min-max'"),
        (["--out", "qrels.txt/folder"], "cannot be written"),
    ],
)
def test_bad_options_change_nothing(cli, runs, tree, options, message):
    before = tree(".")
    assert message in cli("fuse", *runs, *options, status=2).err
    assert tree(".") == before


def test_an_experiments_folder_is_not_taken_over(cli, small):
    cli("experiment", small, "-s", "random,linear")
    assert "ltr experiment" in cli("fuse", "runs/mine", "--out", "runs/mine", status=2).err
