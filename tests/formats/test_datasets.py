"""Dataset folders in each format. Their files must never be edited."""

import shutil
from pathlib import Path

import pytest

import ltr

HERE = Path(__file__).parent


def test_format_1_had_fractions_on_its_one_scale(tmp_path):
    shutil.copytree(HERE / "dataset-1", tmp_path, dirs_exist_ok=True)
    (tmp_path / "ratings.csv").write_text("user_id,venue_id,rating\nu,01,0.5\n")
    assert ltr.load_dataset(tmp_path).ratings["rating"].tolist() == [0.5]


def test_format_2_keeps_its_declarations():
    dataset = ltr.load_dataset(HERE / "dataset-2")
    assert dataset.ratings["rating"].tolist() == [3.4]
    assert (dataset.requests["query"][0], dataset.venues["price"][0]) == ("somewhere warm", 2)


@pytest.mark.parametrize("people", [["1.23457E+15", "7"], ["5", "5.0"]])
def test_a_released_folder_opens_with_ids_that_are_now_refused(people, tmp_path):
    folder = shutil.copytree(HERE / "dataset-2", tmp_path / "old")
    (folder / "ratings.csv").unlink()
    venue = ltr.load_dataset(folder).venues["venue_id"][0]
    (folder / "requests.csv").write_text(
        "query_id,user_id\n" + "".join(f"{p},{p}\n" for p in people)
    )
    (folder / "qrels.txt").write_text("".join(f"{p} 0 {venue} 1\n" for p in people))
    old = ltr.load_dataset(folder)
    assert "Some ids look spoilt" in " ".join(old.notes)
    for dataset in (old, ltr.load_dataset(ltr.write_dataset(old, tmp_path / "new"))):
        assert dataset.requests["user_id"].tolist() == dataset.qrels["query_id"].tolist() == people


def test_a_folder_of_format_3_refuses_ids_that_were_spoilt_since(tmp_path):
    folder = ltr.write_dataset(ltr.load_dataset(HERE / "dataset-2"), tmp_path / "new")
    (folder / "likes.csv").write_text("user_id,title\n1.23457E+15,Jazz\n")
    with pytest.raises(ltr.InputError, match="is rounded"):
        ltr.load_dataset(folder)


def test_a_released_folder_still_refuses_an_id_in_two_spellings(tmp_path):
    shutil.copytree(HERE / "dataset-2", tmp_path, dirs_exist_ok=True)
    (tmp_path / "likes.csv").write_text("user_id,title\nU007,Jazz\n")
    (tmp_path / "dislikes.csv").write_text("user_id,title\nu007,Golf\n")
    with pytest.raises(ltr.InputError, match="spell the ids alike"):
        ltr.load_dataset(tmp_path)
