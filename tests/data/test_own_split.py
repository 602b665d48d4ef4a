"""A split that comes with the data is kept."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ltr
from ltr.data.protocols.held_out_venues import answers

TRAIN = {"0": [0, 1, 2, 3, 4], "1": [1, 2, 5], "2": [0, 6]}
TEST = {"0": [5, 7], "2": [], "3": [1]}


def rows(part):
    return pd.DataFrame(
        [(u, str(v)) for u in part for v in part[u]], columns=["user_id", "venue_id"]
    )


def pairs(table):
    return sorted(zip(table["user_id"], table["venue_id"], strict=True))


def write(path, part):
    table = rows(part)
    if path.suffix == ".npz":
        entries = np.ones(len(table)), table.to_numpy(int).T
        sparse.save_npz(path, sparse.csr_array(entries, (4, 8)))
    elif path.name.startswith("pairs"):
        table.to_csv(path, sep=" ", index=False, header=False)
    elif path.suffix == ".txt":
        path.write_text("".join(" ".join([u, *map(str, part[u])]) + " \r\n" for u in part))
    elif path.suffix == ".inter":
        table.to_csv(path, sep="\t", index=False, header=["user_id:token", "item_id:token"])
    else:
        table.to_csv(path, sep=";", index=False, header=["User ID", "POI id"])


@pytest.mark.parametrize("name", ["{}.txt", "pairs_{}.txt", "x_{}.npz", "x.{}.inter", "{}.CSV"])
def test_every_form_gives_the_same_split(tmp_path, name):
    write(tmp_path / name.format("train"), TRAIN)
    write(tmp_path / name.format("test"), TEST)
    data = ltr.open_study(tmp_path).dataset
    assert pairs(data.visits) == pairs(rows(TRAIN))
    assert pairs(answers(data, "test")) == pairs(rows(TEST))
    # Each person gives the rankers one venue, which only the test requests see.
    tune, seen = answers(data, "train"), data.protocol.training_view(data).visits
    assert tune["user_id"].tolist() == ["0", "1", "2"]
    assert sorted(pairs(tune) + pairs(seen)) == pairs(rows(TRAIN))
    assert data.requests.set_index("query_id")["person"][["0", "3"]].tolist() == ["known", "new"]


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "train.txt", TRAIN)
    write(tmp_path / "test.txt", TEST)
    return tmp_path


def test_training_requests_do_not_see_their_answers_and_test_requests_see_all(folder):
    table = ltr.extract_features(folder, features={"groups": ["favourites", "collaborative"]})
    known = np.expm1(table.groupby("query_id")["venues_known"].first()).round()
    assert known[["0", "3", "tune-0"]].tolist() == [5, 0, 4]
    visitors = np.expm1(table.set_index(["query_id", "doc_id"])["known_by"]).round()
    assert visitors["3"].to_dict() == rows(TRAIN)["venue_id"].value_counts().to_dict()
    held = answers(ltr.open_study(folder).dataset, "train")["venue_id"]
    left = rows(TRAIN)["venue_id"].value_counts().sub(held.value_counts(), fill_value=0)
    assert visitors["tune-0"].to_dict() == left[visitors["tune-0"].index].to_dict()


def test_validation_leaves_the_test_part_unseen(folder):
    data = ltr.open_study(folder, split={"validation": True}).dataset
    assert sorted(pairs(answers(data, "test")) + pairs(data.visits)) == pairs(rows(TRAIN))


def test_a_validation_part_is_learned_from_and_barred(folder):
    write(folder / "valid.txt", {"0": [6]})
    study = ltr.open_study(folder)
    assert pairs(answers(study.dataset, "train")) == [("0", "6")]
    lists = study.lists.frame().groupby("query_id")["doc_id"].sum()
    assert (lists["0"], lists["tune-0"]) == ("5", "56")


def test_returns_are_left_out_of_a_split_without_times(folder):
    write(folder / "test.txt", {"0": [0, 5]})
    data = ltr.open_study(folder).dataset
    assert pairs(answers(data, "test")) == [("0", "5")]
    assert "1 of its 2 pairs" in data.notes[1]


def timed(folder, **parts):
    for name, text in parts.items():
        lines = [f"{w[0]},{w[1]},2024-01-01 {w[2:]}:00" for w in text.split()]
        (folder / f"{name}.csv").write_text("\n".join(["user_id,venue_id,time", *lines]))
    return ltr.open_study(folder)


def test_times_choose_the_venues_to_learn_from(tmp_path):
    data = timed(tmp_path, train="Uc01 Ub02 Ua03 Uc04 Va05 Vd06", test="Ud07").dataset
    assert pairs(answers(data, "train")) == [("U", "a"), ("V", "d")]


def test_with_returns_each_test_check_in_is_a_question(tmp_path):
    study = timed(tmp_path, train="Ua01 Ub02 Va09 Vb10", valid="Uc03", test="Ua04 Ub05 Wa11")
    asked = (
        study.dataset.requests.query("split == 'test'")
        .merge(study.dataset.qrels)
        .fillna({"venue_id": ""})
    )
    assert asked[["query_id", "venue_id", "doc_id", "person"]].to_numpy().tolist() == [
        ["U_1", "c", "a", "known"],
        ["U_2", "a", "b", "known"],
        ["W_1", "", "a", "new"],
    ]
    table = ltr.extract_features(study, features={"groups": ["routine"]})
    earlier = np.expm1(table.groupby("query_id")["checkins"].first()).round()
    assert earlier[["U_1", "U_2", "W_1"]].tolist() == [3, 4, 0]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("test.txt", "0\n", "test.txt: has no rows"),
        ("test.txt", "0 1 2\n", "in an earlier one too"),
        ("valid.npz", "not an archive", "valid.npz: is no sparse matrix"),
        ("valid.csv", "user_id,venue_id,time\n0,6,2024-01-01 10:00\n", "train.txt: has no times"),
        ("other_test.txt", "0 7\n", "has both"),
        ("valid.csv", "user_id,venue_id,time\n0,6,2024-01-01 10:00\n1,6,\n", "line 3"),
    ],
)
def test_a_bad_part_is_named(folder, name, text, message):
    (folder / name).write_text(text)
    with pytest.raises(ltr.InputError, match=message):
        ltr.load_dataset(folder)


def test_the_field_cases(data):
    lists = ltr.run_experiment(data / "field-cases/adjacency", "linear")
    assert (len(lists.evaluation.query_ids), len(answers(lists.study.dataset, "test"))) == (59, 118)
    study = ltr.open_study(data / "field-cases/recbole-presplit")
    validation = ltr.open_study(study, split={"validation": True})
    tested = [len(answers(s.dataset, "test")) for s in (validation, study)]
    assert [len(study.dataset.checkins), *tested] == [720, 90, 90]
