import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def files(cli):
    Path("qrels").write_text("".join(f"{q} 0 a 2\n{q} 0 b 1\n" for q in range(4)))
    Path("good.run").write_text("".join(f"{q} Q0 a 1 1 t\n" for q in range(4)))
    Path("poor.txt").write_text("0 Q0 x 1 2 t\n0 Q0 a 2 1 t\n1 Q0 b 1 1 t\n")
    Path("requests.csv").write_text("query_id,user_id,season\n0,u,dry\n1,u,wet\n2,v,wet\n3,v,wet\n")


def test_json_is_exactly_runs_and_measures(cli, files):
    done = cli("evaluate", "qrels", "good.run", "poor.txt", "-m", "RR", "-m", "P_1", "--json")
    assert json.loads(done.out) == {"good": {"RR": 1, "P_1": 1}, "poor": {"RR": 0.375, "P_1": 0.25}}
    assert "count as 0: 2" in done.err
    assert "25.0% of the top 1 is judged" in done.err


def test_per_query_with_a_threshold(cli, files):
    arguments = ["evaluate", "qrels", "poor.txt", "-m", "RR", "-l", 2, "--per-query"]
    by_query = json.loads(cli(*arguments, "--json").out)
    assert by_query == {"poor": {"RR": {"0": 0.5, "1": 0, "2": 0, "3": 0}}}
    assert ["poor", "0", "0.5000"] in map(str.split, cli(*arguments).out.splitlines())


@pytest.mark.parametrize(
    "runs",
    [["good.run", "--baseline", "./poor.txt"], ["good.run", "poor.txt", "--baseline", "poor"]],
)
def test_a_baseline_by_person(cli, files, runs):
    arguments = ["evaluate", "qrels", *runs, "-m", "RR", "--test", "randomisation", "--json"]
    assert json.loads(cli(*arguments).out)["good"]["RR p"] == 2 / 8
    assert json.loads(cli(*arguments, "--requests", "requests.csv").out)["good"]["RR p"] == 2 / 4


def test_tables_are_saved_but_never_over_an_input(cli, files):
    field = ["--median-of", "good.run", "--median-of", "poor.txt", "--by", "season"]
    arguments = ["evaluate", "qrels", "good.run", "-m", "RR", "--requests", "requests.csv", *field]
    assert "4 judged queries of 2 people" in cli(*arguments, "--out", "t.csv").out
    assert "RR,good,dry,1,1.0,0.75,0.25,1,0,0,1" in Path("t-by-season.csv").read_text()
    assert "is an input" in cli(*arguments, "--out", "poor.txt", status=2).err
    assert Path("poor.txt").read_text().startswith("0 Q0")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["good.run", "qrels"], "good.run, line 1: has 6 fields"),
        (["qrels", "good.run", "gone.run"], "gone.run: cannot be read"),
        (["qrels", "good.run", "--baseline", "goood"], "did you mean 'good'"),
        (["qrels", "good.run", "--baseline", "good"], "no run to compare"),
        (["qrels", "good.run", "--by", "season", "--json"], "--out"),
        (["qrels", "good.run", "--out", "t.xlsx"], "name the file with"),
    ],
)
def test_bad_input_is_one_message_and_no_output(cli, files, arguments, cause):
    done = cli("evaluate", *arguments, status=2)
    assert cause in done.err
    assert (done.out, done.err.count("\n")) == ("", 1)


def test_the_examples_score_without_heavy_imports():
    files = [ROOT / "qrels/example.qrels", ROOT / "runs/example.run"]
    command = [sys.executable, "-X", "importtime", "-m", "ltr", "evaluate", *files, "-q"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "ir_measures" in imported
    assert not imported & {"pandas", "sklearn", "lightgbm", "scipy", "pydantic"}
    assert not imported & {"pyarrow.compute", "numpy.ma"}  # together, a seventh of the time
    assert "0.7500" in done.stdout


def test_trec_evals_flags(cli, files):
    def rr(*flags):
        return json.loads(cli("evaluate", "qrels", "poor.txt", "-mRR", "--json", *flags).out)[
            "poor"
        ]

    found = [rr(*flags)["RR"] for flags in (["-c"], ["-M1"], ["-J"], ["--skip-missing"])]
    assert found == [1.5 / 4, 1 / 4, 2 / 4, 1.5 / 2]
    assert cli("evaluate", "qrels", "poor.txt", "-qn").out.startswith("By query")


def test_a_second_saving_leaves_no_stale_table_and_loses_no_edited_one(cli, files):
    plain = ["evaluate", "qrels", "good.run", "poor.txt", "--out", "t.tex"]
    cli(*plain, "--baseline", "poor", "-q")
    assert sorted(p.stem for p in Path().glob("t-*")) == ["t-paper", "t-queries", "t-significance"]
    Path("t-paper.tex").write_text("edited")
    assert "t-paper.tex is not from these results" in cli(*plain).err
    assert [path.read_text() for path in Path().glob("t-*")] == ["edited"]
    assert not [*Path().glob(".t*")]
    assert "a copy is kept" in cli(*plain, "--baseline", "good").err
    assert "a copy is kept" not in cli(*plain, "--baseline", "poor").err
    assert [path.read_text() for path in Path().glob("replaced/*")] == ["edited"]
