import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from ltr.core import files
from ltr.core.errors import InputError
from ltr.data.layouts.letor import read_letor, write_letor
from ltr.data.loading import load_dataset


def test_sparse_lines_comments_and_ids(tmp_path):
    lines = [
        "# a title",
        "2 qid:007 1:0.5\t3:-1e2 #docid = NA inc = 1",
        "",
        "-1 qid:007  2:4 # doc#4",
        "0 qid:1",
    ]
    (tmp_path / "a.txt").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert read_letor(tmp_path / "a.txt").to_dict("list") == {
        "query_id": ["007", "007", "1"],
        "doc_id": ["NA", "doc#4", "1-0001"],
        "relevance": [2, -1, 0],
        "f1": [0.5, 0, 0],
        "f2": [0, 4, 0],
        "f3": [-100, 0, 0],
    }


@pytest.mark.parametrize("zero_based", [True, False])
def test_agrees_with_scikit_learn_across_blocks(tmp_path, monkeypatch, zero_based):
    monkeypatch.setattr(files, "_BLOCK_BYTES", 500)
    rng, path = np.random.default_rng(0), str(tmp_path / "a.txt")
    values = (rng.normal(size=(60, 7)) * (rng.random((60, 7)) < 0.4)).astype(np.float32)
    labels, queries = rng.integers(3, size=60), rng.integers(5, size=60)
    dump_svmlight_file(values, labels, path, zero_based=zero_based, query_id=queries)
    frame, order = read_letor(path), np.argsort(queries, kind="stable")
    assert np.array_equal(frame.iloc[:, 3:], values[order])
    write_letor(path, frame)
    again, grades, groups = load_svmlight_file(path, query_id=True, dtype=np.float32)
    assert np.array_equal(again.toarray(), values[order])
    assert (grades.tolist(), groups.tolist()) == (
        labels[order].tolist(),
        (queries[order] + 1).tolist(),
    )


@given(st.lists(st.floats(width=32, allow_infinity=False), min_size=1, max_size=9))
def test_names_ids_and_values_survive(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "round.txt.gz"
    ids = {"query_id": "q#é", "doc_id": [f"0{n}" for n in range(len(values))], "relevance": 0.5}
    frame = pd.DataFrame(ids | {"text match": np.array(values, np.float32)})
    write_letor(path, frame)
    assert_frame_equal(read_letor(path), frame, check_exact=True)


def test_labels_come_from_qrels_and_queries_stay_together(tmp_path):
    frame = pd.DataFrame({"query_id": list("aba"), "doc_id": list("xxy"), "f": [1.5, 2, 3]})
    write_letor(tmp_path / "a", [frame], frame[2:].rename(columns={"f": "relevance"}))
    assert (tmp_path / "a").read_text().splitlines()[1:] == [
        "0 qid:1 1:1.5 # docid = x query = a",
        "3 qid:1 1:3 # docid = y query = a",
        "0 qid:2 1:2 # docid = x query = b",
    ]
    with pytest.raises(InputError, match="'x y' has a space"):
        write_letor(tmp_path / "b", frame.assign(doc_id="x y"))


@pytest.mark.parametrize(
    "line",
    [
        "1 1:2",
        "1",
        "x qid:1 1:2",
        "nan qid:1 1:2",
        "1 qid:1 1:2,5",
        "1 qid:1 1:",
        "1 qid:1 2",
        "1 qid:1 1:inf",
        "1 qid:1 1:2 1:3",
        "1 qid:1 10001:1",
        "1 qid:1 1:1 # d",
    ],
)
def test_a_bad_line_is_named(tmp_path, line):
    (tmp_path / "a.txt").write_text(f"1 qid:1 1:1 # d\n\n0 qid:1 1:1\n{line}\n0 qid:2 1:1\n")
    with pytest.raises(InputError, match=r"a\.txt, line 4: "):
        read_letor(tmp_path / "a.txt")


def test_folders(tmp_path):
    for fold in range(1, 6):
        (tmp_path / f"Fold{fold}").mkdir()
        (tmp_path / f"Fold{fold}" / "test.txt").write_text(f"1 qid:{fold} 1:1\n")
    assert load_dataset(tmp_path).requests["fold"].tolist() == [0, 1, 2, 3, 4]
    (tmp_path / "Fold1" / "train.txt").write_text("0 qid:9 2:1\n")
    pooled = load_dataset(tmp_path / "Fold1")
    assert "fold" not in pooled.requests
    assert pooled.features[["f1", "f2"]].to_numpy().tolist() == [[1, 0], [0, 1]]
    assert pooled.qrels["relevance"].tolist() == [1, 0]
    (tmp_path / "Fold2" / "test.txt").write_text("1 qid:1 1:1\n")
    with pytest.raises(InputError, match="query 1 is in the test sets of two folds"):
        load_dataset(tmp_path)


def test_mq2008(data):
    dataset = load_dataset("mq2008", data)
    assert dataset.features.shape == (15211, 2 + 46)
    assert (dataset.qrels.groupby("query_id")["relevance"].max() == 0).sum() == 220
    first_fold = dataset.requests.query("fold == 0")["query_id"]
    assert set(first_fold) == set(read_letor(data / "mq2008" / "S5.txt")["query_id"])
