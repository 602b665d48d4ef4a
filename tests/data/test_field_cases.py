"""Generated files in the shapes in which the field publishes its data."""

import gzip
import shutil
from pathlib import Path

import pandas as pd
import pytest

import ltr
from ltr.core.errors import InputError

CASES = Path(__file__).parents[1] / "field-cases"


@pytest.mark.parametrize(
    "case", ["tsmc", "tsmc/checkins.txt", "recbole", "snap-checkins/checkins.txt.gz"]
)
def test_published_check_ins(case):
    data = ltr.load_dataset(CASES / case)
    assert (len(data.checkins), data.timezone) == (1008, "Asia/Tokyo")
    assert data.venues["lat"].count() == 30
    assert str(data.checkins["time"][0]) == "2012-04-04 12:02:00+09:00"


def test_tsmc_is_latin_1_and_each_city_is_a_dataset(tmp_path):
    for city in ("NYC", "TKY"):
        shutil.copy(CASES / "tsmc/checkins.txt", tmp_path / f"dataset_TSMC2014_{city}.txt")
    with pytest.raises(InputError, match="name one of the files"):
        ltr.load_dataset(tmp_path)
    data = ltr.load_dataset(tmp_path / "dataset_TSMC2014_TKY.txt")
    assert data.name == "dataset_TSMC2014_TKY"
    assert "Café" in set(data.venues["categories"])


def test_snap_has_no_place_at_zero():
    venues = ltr.load_dataset(CASES / "snap-checkins").venues.set_index("venue_id")
    assert venues.loc["0" * 32, ["lat", "lon"]].isna().all()


def test_gowalla_spans_the_world_and_has_flaws(tmp_path):
    rows = [
        "0\t2010-10-19T23:55:27Z\t30.23\t-97.79\t1",
        "0\t2010-10-18T22:17:43Z\t0.0\t0.0\t1",
        "1\t2010-10-17T10:00:00Z\t30.26\t-97.76\t2",
        "1\t2010-10-19T10:00:00Z\t59.33\t18.06\t3",
        "1\t2010-10-20T10:00:00Z\t405.6\t18.06\t4",
        "2\t\t\t\t",
    ]
    path = tmp_path / "loc-gowalla_totalCheckins.txt.gz"
    path.write_bytes(gzip.compress("\n".join(rows).encode()))
    (tmp_path / "loc-gowalla_edges.txt").write_text("0\t1\n1\t0\n")
    data = ltr.load_dataset(tmp_path)
    assert data.timezone == "America/Chicago"
    assert data.checkins["venue_id"].tolist() == ["2", "1", "3", "1", "4"]
    assert data.venues["lat"].fillna(-1).tolist() == [30.23, 30.26, 59.33, -1]
    assert data.friends.to_numpy().tolist() == [["0", "1"], ["1", "0"]]
    assert "left out: 1" in data.notes[0]
    path.write_bytes(gzip.compress("\n".join([*rows, "3\tsoon\t1\t1\t5"]).encode()))
    with pytest.raises(InputError, match="line 7: time 'soon'"):
        ltr.load_dataset(path)


def test_ranklib_comments_start_with_the_id():
    features = ltr.load_dataset(CASES / "ranklib-comments").features
    assert features["doc_id"][:2].tolist() == ["100", "101"]


def test_a_remark_is_no_id(tmp_path):
    (tmp_path / "a.txt").write_text("1 qid:1 1:1 # a good one\n0 qid:1 1:2 # a bad one\n")
    assert ltr.read_letor(tmp_path / "a.txt")["doc_id"].tolist() == ["1-0001", "1-0002"]


def test_istellas_largest_number_is_missing():
    features = ltr.load_dataset(CASES / "istella").features
    marks = (CASES / "istella/train.txt").read_text().count("e+308")
    assert (len(features), features.isna().sum().sum()) == (160, marks)
    assert ltr.train(CASES / "istella", "linear").ranker.features == ("f1", "f2", "f3")


def test_lightgbms_group_sizes(tmp_path):
    features = ltr.load_dataset(CASES / "lightgbm-query").features
    assert features.groupby("query_id").size().tolist() == [8] * 20
    assert features.loc[2, "f1"] == pytest.approx(1.3586)
    shutil.copy(CASES / "lightgbm-query/rank.train", tmp_path)
    with pytest.raises(InputError, match=r"line 1: .* group sizes in rank\.train\.query"):
        ltr.load_dataset(tmp_path)
    (tmp_path / "rank.train.query").write_text("100\n59\n")
    with pytest.raises(InputError, match=r"add up to 159, but rank\.train has 160 rows"):
        ltr.load_dataset(tmp_path)


def test_a_column_for_each_sensor():
    forecasts = ltr.forecast_attendance(CASES / "wide-footfall/wide.csv", 3, model="weekday-mean")
    assert forecasts["venue_id"].unique().tolist() == ["1 High Street", "2 Low Street"]
    assert forecasts["forecast"].tolist() == [10, 20, 30] * 2
    assert forecasts["time"][0] == pd.Timestamp("2019-11-22 00:00")


def test_a_users_feature_is_not_replaced_by_ours():
    case = CASES / "same-name-feature"
    model = ltr.train(case / "train", "linear")
    runs = {folder: ltr.rank(model, case / folder) for folder in ("train", "apply")}
    assert runs["train"].equals(runs["apply"])
    assert ltr.evaluate(case / "qrels.txt", runs, ["P@1"]).mean("apply", "P@1") == 1


def test_nor_is_ours_replaced_in_a_model_that_learned_it():
    tables = {
        "venues": {"id": ["a", "b"], "name": ["A", "B"], "rating": [5, 1]},
        "requests": {"id": [1, 2], "user": [1, 2]},
        "candidates": {"qid": [1, 1, 2, 2], "docno": [*"abab"], "label": [1, 0, 1, 0]},
    }
    model = ltr.train(ltr.make_dataset("ours", **tables), "linear")
    theirs = {"qid": [1, 1, 2, 2], "docno": [*"abab"], "rating": [1, 5, 1, 5]}
    run = ltr.rank(model, ltr.make_dataset("theirs", features=theirs, **tables))
    assert run["doc_id"].tolist() == [*"abab"]


def test_a_saved_index_is_no_feature():
    data = ltr.load_dataset(CASES / "index-column")
    assert list(data.features) == ["query_id", "doc_id", "noise"]
    assert "Unnamed: 0" in data.notes[0]
