import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import ltr
from ltr.data.folders import write_dataset


@pytest.fixture(scope="module")
def folder(town, tmp_path_factory):
    path = tmp_path_factory.mktemp("stages") / "town"
    write_dataset(town, path)
    return path


def test_a_saved_model_gives_identical_scores_from_a_folder_or_a_features_file(cli, folder):
    cli("train", folder, "--system", "linear")
    cli("rank", "model.json", folder, "--out", "a.run")
    cli("features", folder)
    cli(
        "train",
        "features/town.parquet",
        "--qrels",
        next(folder.glob("qrels*")),
        "--system",
        "linear",
        "--out",
        "b.json",
    )
    cli("rank", "b.json", "features/town.parquet", "--out", "b.run")
    assert Path("a.run").read_text() == Path("b.run").read_text()
    written = pd.read_csv("a.run", sep=" ", header=None, dtype={4: "float32"})
    assert written[4].tolist() == ltr.rank(ltr.train(folder, "linear"), folder)["score"].tolist()


def test_features_go_to_letor_and_back(cli, folder):
    cli("features", folder, "--groups", "distance,categories", "--out", "letor/town.letor")
    direct = ltr.run_experiment(folder, ["distance"], measures=["P@5"])
    again = ltr.open_study("letor")
    assert again.table.values.shape == (len(direct.study.table), 6)
    assert again.judged.relevance.tolist() == direct.study.judged.relevance.tolist()


def test_a_model_says_what_new_data_lacks(town):
    model = ltr.train(town, "pitt")
    unrated = replace(town, venues=town.venues.assign(rating=None, review_count=None))
    message = (
        r"rating \(no venue ratings or review counts\); train it again with --groups similarity"
    )
    with pytest.raises(ltr.InputError, match=message):
        ltr.rank(model, unrated)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "upgrade ltr"),
        ({"format": "x"}, "not an ltr model"),
        ({"ranker": {}}, "damaged"),
    ],
)
def test_a_bad_model_file(cli, folder, change, message):
    cli("train", folder, "--system", "random")
    path = Path("model.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert message in cli("rank", path, folder, status=2).err


def test_an_input_is_never_overwritten(cli, folder):
    venues = next(folder.glob("venues.*"))
    assert "is an input" in cli("features", folder, "--out", venues, status=2).err


def test_nor_is_the_model_the_experiment_file_or_a_folder(cli, small):
    cli("train", small, "--system", "linear")
    assert "is an input" in cli("rank", "model.json", small, "--out", "model.json", status=2).err
    assert "is an input" in cli("train", small, "--out", small, status=2).err
    assert "is a folder" in cli("train", small, "--out", "mine", status=2).err
    submit = ("submit", small, "--group-id", "g", "--run-id", "r", "--year", "2015")
    refusal = cli(*submit, "--model", "model.json", "--out", "./model.json", status=2)
    assert "is an input" in refusal.err


def test_a_file_under_a_usual_name_is_replaced_only_if_ltr_wrote_it(cli, small):
    commands = {
        "model.json": ("train", small, "--system", "linear"),
        "features/mine.parquet": ("features", small),
        "runs/mine/ranked-by-model.run": ("rank", "model.json", small),
    }
    for name, command in commands.items():
        (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
        assert "a copy is kept" in cli(*command).err
        assert "a copy is kept" not in cli(*command, "--seed", 1).err
        assert [copy.read_text() for copy in path.parent.glob("replaced/*")] == ["mine"]
