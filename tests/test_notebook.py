"""The manual's notebooks run in a real kernel."""

from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture
def outputs(data, tmp_path, monkeypatch):
    nbformat, nbclient = map(pytest.importorskip, ("nbformat", "nbclient"))
    monkeypatch.setenv("LTR_DATA", str(data))

    def run(name):
        notebook = nbformat.read(DOCS / name, as_version=4)
        assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
        nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
        return [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", ())]

    return run


def test_ones_own_components_run_and_are_kept_from_the_future(outputs):
    table = outputs("own-models.ipynb")[1]["text/html"]
    assert "for the baseline, <code>most-frequent</code>. That lead is significant" in table
    assert "busiest reads check-ins from after a request" in table


def test_the_example_ends_with_a_papers_table(outputs, tmp_path):
    shown = outputs("example.ipynb")
    assert sum("image/svg+xml" in output for output in shown) == 3
    assert max(len(output.get("text/plain", "")) for output in shown) < 120
    assert "<b>0.7" in shown[-1]["text/html"]
    # The data's own notes give this figure for the first baseline on these pairs.
    row = next(r for r in (tmp_path / "main.tex").read_text().splitlines() if "baseline1" in r)
    assert float(row.split("±")[0].strip()[-6:]) == pytest.approx(0.768, abs=5e-4)
