import re
import tomllib

import pytest

import ltr
from ltr.data.folders import write_dataset
from ltr.experiments.experiment_file import read_experiment, starter
from ltr.experiments.settings import ExperimentSettings

PLUGIN = """
import ltr
from sklearn.ensemble import ExtraTreesClassifier

class NameLength(ltr.FeatureGroup):
    name, features = "length", ("name_length",)

    def prepare(self, audience):
        lengths = self.world.venues["name"].str.len().to_numpy()
        return lambda pairs: {"name_length": lengths[pairs.venue]}

def forest():
    return ExtraTreesClassifier(3)
"""


def test_the_starter_holds_the_defaults_with_or_without_its_comments():
    text = starter("demo")
    assert tomllib.loads(text)["dataset"] == "demo"
    switched_on = re.sub(r"(?m)^# (\w+ = .|\[)", r"\1", text)
    expected = ExperimentSettings(dataset="demo", candidates={"selection": {}})
    assert ExperimentSettings(**tomllib.loads(switched_on)).model_dump() == expected.model_dump()


def test_init_overwrites_nothing(tmp_path):
    path = ltr.init_experiment(tmp_path, "demo")
    assert read_experiment(path).dataset == "demo"
    with pytest.raises(ltr.InputError, match="exists already"):
        ltr.init_experiment(path)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("sytems = []", r"line 2: sytems: .*did you mean 'systems'"),
        ("\n[rankers.lambdamart]\nleafs = 3", r"line 4: rankers.lambdamart.leafs: .*'leaves'"),
        ("[feature]\nx = 1", r"line 2: feature: .*'features'"),
        ("folds = 1", r"line 2: folds: .*greater than or equal to 2"),
        ("name = '../up'", r"line 2: name: use only letters"),
        ("format = 2", r"line 2: format"),
        ('qrels = "C:\\data"', r"not valid TOML.*line 2.*Windows path"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, lines, message):
    (tmp_path / "e.toml").write_text(f'dataset = "demo"\r\n{lines}', "utf-8-sig")
    with pytest.raises(ltr.InputError, match=message):
        read_experiment(tmp_path / "e.toml")


def test_plugins_and_paths_start_from_the_file(town, tmp_path):
    write_dataset(town, tmp_path / "town")
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "e.toml").write_text(
        'dataset = "town"\nsystems = ["forest"]\n'
        '[features]\nplugins = ["mine:NameLength"]\ngroups = ["length", "distance"]\n'
        '[rankers]\nplugins = { forest = "mine.py:forest" }\n'
        "search = { forest = { max_depth = [1, 3] } }\n"
    )
    first, second = (ltr.run_experiment(tmp_path / "e.toml") for _ in range(2))
    assert first.study.groups == {
        "distance": ["distance_km", "proximity"],
        "length": ["name_length"],
    }
    assert first.run("forest").equals(second.run("forest"))
    with pytest.raises(ltr.InputError, match="cannot be saved"):
        ltr.train(first.study, "forest").save(tmp_path / "model.json")
    ltr.train(first.study, "linear").save(tmp_path / "model.json")
    assert len(ltr.rank(tmp_path / "model.json", tmp_path / "e.toml")) == len(first.study.table)
    with pytest.raises(ltr.InputError, match=r"name_length \(no such column or plugin"):
        ltr.rank(tmp_path / "model.json", tmp_path / "town")
