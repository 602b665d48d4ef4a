"""Files as each released version wrote them, from generated data. They must never be edited."""

from pathlib import Path

import pytest

import ltr
from ltr.runs.files import read_run

HERE = Path(__file__).parent


def test_model_1_ranks_as_it_did():
    run = ltr.rank(HERE / "model-1.json", HERE / "features.csv")
    stored = read_run(HERE / "model-1.run").to_pydict()
    assert run["doc_id"].tolist() == stored["doc_id"]
    assert run["score"].tolist() == pytest.approx(stored["score"])


def test_experiment_1_opens_with_every_setting():
    settings = ltr.open_study(HERE / "experiment-1.toml").settings
    assert (settings.folds, settings.candidates.selection.most_visited) == (5, 3000)
