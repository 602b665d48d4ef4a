import json
from pathlib import Path

import pandas as pd
import pytest

import ltr


def test_ablate_prints_and_saves_each_mode(cli, small, tree, reproduce):
    modes = ["--mode", "without", "--mode", "alone,forward"]
    out = cli("ablate", small, *modes, "--repeats", 1, "--steps", 1, "--test", "wilcoxon", "-v").out
    finding, *titles = (table.split(":")[0] for table in out.split("\n\n"))
    assert finding.startswith("With all features, linear has")
    assert titles == ["Leave one out", "One alone", "Forward selection"]
    saved = tree("runs/mine/ablation")
    for name in ("ablation-without", "ablation-alone", "ablation-forward"):
        assert {f"figures/{name}.svg", *(f"tables/{name}.{k}" for k in ("md", "csv", "tex"))} <= {
            *saved
        }
    assert b'falls significantly without <code class="short">good</code>.' in saved["report.html"]
    reproduce("runs/mine/ablation/report.html", "--out", "again")
    assert tree("again/runs/mine/ablation") == saved


def test_ablate_as_json_with_a_pdf(cli, small):
    options = ["--mode", "without", "-s", "linear", "--repeats", 1, "-m", "P@2", "--figures", "pdf"]
    result = json.loads(cli("ablate", small, *options, "--json").out)
    changes = {change["unit"]: change for change in result["changes"]}
    assert result["measure"] == "P@2"
    assert changes["good"]["difference"] < -0.3 < changes["noise"]["difference"]
    lost = changes["good"]["value"] - result["all_features"]["linear"]
    assert changes["good"]["difference"] == pytest.approx(lost)
    (figure,) = Path("runs/mine/ablation/figures").iterdir()
    assert figure.read_bytes().startswith(b"%PDF")


def test_weights_are_saved_beside_an_experiment_which_leaves_them_there(cli, small, tree):
    weights = json.loads(cli("weights", small, "--json").out)
    assert list(weights) == ["good", "noise"]
    assert weights["good"]["shap"] > 0.8
    table = pd.read_csv("runs/mine/weights/tables/weights.csv", index_col="feature")
    assert table.loc["good", "weight"] == pytest.approx(weights["good"]["weight"])
    saved = tree("runs/mine/weights")
    assert {"report.html", "figures/weights.svg", "figures/effects.svg"} <= set(saved)
    cli("experiment", small, "-s", "linear")
    assert tree("runs/mine/weights") == saved


def test_explain_adds_up_and_keeps_earlier_explanations(cli, small):
    more = ["--system", "linear", "--json"]
    *parts, total = json.loads(cli("weights", small, "--explain", 3, "--venue", 4, *more).out)
    assert sum(part["linear"] for part in parts) == pytest.approx(total["linear"])
    assert "Request 3: 4" in Path("runs/mine/explanation/3-4-linear/report.html").read_text()
    cli("weights", small, "--explain", 3, "--venue", 5, *more)
    assert len(list(Path("runs/mine/explanation").glob("*/report.html"))) == 2


def test_weights_made_in_python_are_reproduced(cli, small, tree, reproduce):
    ltr.save_weights(ltr.compare_weights(small, shuffles=1), "one")
    reproduce("one/runs/mine/weights/report.html", "--out", "two")
    assert tree("one") == tree("two")


def test_a_learning_curve_is_saved(cli, small, tree, reproduce):
    points = json.loads(cli("curve", "mine", "-s", "linear", "--json", "--out", "one").out)
    assert [point["requests"] for point in points] == [8, 16]
    reproduce("one/runs/mine/curve/report.html", "--out", "two")
    assert tree("one") == tree("two")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ablate", "--mode", "forwards"], "did you mean 'forward'"),
        (["ablate", "--repeats", 0], "1 or more repeats"),
        (["weights", "--venue", 4], "--explain"),
        (["weights", "--explain", "nobody"], "not a tested request"),
    ],
)
def test_bad_options_write_nothing(cli, small, arguments, message):
    assert message in cli(*arguments, small, status=2).err
    assert not Path("runs").exists()
