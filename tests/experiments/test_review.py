import pandas as pd
import pytest

import ltr

QRELS = {str(query): {"a": 1} for query in range(4)}
RUNS = {"good": dict.fromkeys(QRELS, {"a": 1}), "poor": {"0": {"x": 2, "a": 1}}}  # noqa: RUF024
REQUESTS = pd.DataFrame({"qid": range(4), "user": list("uuvv"), "season": ["summer", "winter"] * 2})


@pytest.fixture(scope="module")
def result():
    return ltr.evaluate(
        QRELS, RUNS, "RR", requests=REQUESTS, baseline="poor", test="randomisation", by="season"
    )


def test_python_takes_the_commands_options(result):
    assert result.to_dict()["good"]["RR p"] == 2 / 4
    assert result.tables["by-season"].frame["RR"].tolist() == [1, 0.25, 1, 0]
    assert result.subset(["0"]).tables == {}


def test_a_notebook_shows_every_table(result):
    assert repr(result) == "<Review of 2 systems on 4 queries: RR>"
    assert result._repr_html_().count("<table>") == 3
    assert result.frame.set_index("system")["RR"].to_dict() == {"good": 1, "poor": 0.125}


def test_results_and_their_tables_are_plotted(result, tmp_path):
    for figure in result.plot(), result.tables["paper"].plot():
        assert sorted(x for line in figure.axes[0].lines for x in line.get_xdata()) == [0.125, 1]
    result.tables["significance"].plot(tmp_path / "tests.svg")
    assert "good<" in (tmp_path / "tests.svg").read_text()
