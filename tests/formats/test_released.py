"""Files as each released version wrote them, from generated data. They must never be edited."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import ltr
from ltr.trec.runs import read_run
from ltr.web.userstudy.store import JudgmentStore

HERE = Path(__file__).parent


class MeanGrade(ltr.FeatureGroup):
    name, features = "mean-grade", ("mean_grade",)

    def fit(self, audience, qrels):
        self.means = qrels.groupby("doc_id")["relevance"].mean()

    def prepare(self, audience):
        means = self.means.reindex(self.world.venue_ids).to_numpy()
        return lambda pairs: {"mean_grade": means[pairs.venue]}


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_model_ranks_as_it_did(version):
    plugins = {"plugins": [MeanGrade] * (version > 1)}
    run = ltr.rank(HERE / f"model-{version}.json", HERE / "features.csv", features=plugins)
    stored = read_run(HERE / f"model-{version}.run").to_pydict()
    assert run["doc_id"].tolist() == stored["doc_id"]
    assert run["score"].tolist() == pytest.approx(stored["score"])


def test_experiment_1_opens_with_every_setting():
    settings = ltr.open_study(HERE / "experiment-1.toml").settings
    assert (settings.folds, settings.candidates.selection.most_visited) == (5, 3000)


def test_judgments_1_open_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "study.sqlite")) as connection:
        connection.executescript((HERE / "judgments-1.sql").read_text())
    (person,), (pool,) = JudgmentStore(tmp_path / "study.sqlite").everything()
    assert (list(person.likes), person.ratings) == (["Jazz"], {"b": 4})
    assert pool.grades == {"a": 2, "b": 0, "c": 1}
    assert pool.rankings == {"one": ["a", "b"], "two": ["c"]}


def test_dataset_1_keeps_its_zone_and_notes():
    dataset = ltr.load_dataset(HERE / "dataset-1")
    assert (dataset.timezone, dataset.notes) == ("Europe/Helsinki", ("Generated.",))
    assert dataset.checkins["time"][0].hour == 18


def test_a_random_model_keeps_its_lots(tmp_path):
    """The order is the one that the release of format 2 gives."""
    content = json.loads((HERE / "model-1.json").read_text())
    content |= {"system": "random", "ranker": {"kind": "random", "seed": 0, "within_km": None}}
    (tmp_path / "random.json").write_text(json.dumps(content))
    run = ltr.rank(tmp_path / "random.json", HERE / "features.csv")
    assert "".join(run["doc_id"]) == "ywxzwzyxzwyx"
