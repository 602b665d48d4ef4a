import pandas as pd
import pytest

from ltr.core.errors import InputError
from ltr.trec.qrels import read_qrels, write_qrels

QRELS = "01 0 a 2\n01 0 NA -1\n2 0 doc#4 0.5\n"
JUDGED = {"query_id": ["01", "01", "2"], "doc_id": ["a", "NA", "doc#4"], "relevance": [2, -1, 0.5]}


@pytest.mark.parametrize(
    "text",
    [
        QRELS,
        QRELS + "01 Q0 a 2.0\n",
        "# judged twice over\r\n" + QRELS.replace(" ", "\t").replace("\n", "\r\n"),
        QRELS.replace(" ", ";").replace(".", ","),
        "query-id\tcorpus-id\tscore\n" + QRELS.replace(" 0 ", " ").replace(" ", "\t"),
        "user_id,item_id,rating\n" + QRELS.replace(" 0 ", " ").replace(" ", ","),
        "user_id:token\titem_id:token\tlabel:float\n"
        + QRELS.replace(" 0 ", " ").replace(" ", "\t"),
        "Topic,Iteration,DocNo,Label\n" + QRELS.replace(" ", ",") + "01,1,a,2\n",
    ],
)
def test_every_form_reads_alike_and_exact_repeats_merge(tmp_path, text):
    (tmp_path / "qrels").write_text(text)
    assert read_qrels(tmp_path / "qrels").to_pydict() == JUDGED


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("01 0 a 1", r"'a' of query '01' is judged as 2 and as 1 \(first on line 1\)"),
        ("3 0 Route 66 1", "contain a space"),
        ("3 0 1.23457E+15 1", "the document '1.23457E.15' is rounded"),
        ("#NAME? 0 a 1", "the query '#NAME.' is an error"),
        ("3 0 a yes", "relevance 'yes'"),
        ("3 0 a 1e9", "beyond ±10,000"),
        ("3 Q0 a 1 0.5 t", "wrong way round"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    (tmp_path / "qrels").write_text(QRELS + line)
    with pytest.raises(InputError, match=f"line 4: .*{cause}"):
        read_qrels(tmp_path / "qrels")


def test_a_header_that_lacks_a_column_is_told_so(tmp_path):
    (tmp_path / "qrels").write_text("member,item_id,rating\n1,a,5\n")
    with pytest.raises(InputError, match="line 1: qrels need the column query_id; found: member"):
        read_qrels(tmp_path / "qrels")


def test_whole_grades_are_written_as_trec_eval_needs_them(tmp_path):
    write_qrels(tmp_path / "qrels", pd.DataFrame(JUDGED))
    assert (tmp_path / "qrels").read_text() == QRELS


def test_trec_evals_own_comments(data):
    plain, commented = (
        read_qrels(data / f"trec-eval/qrels.test{e}") for e in ("", ".with-comments")
    )
    assert len(commented) == len(plain) == 3681
    assert "CR#93E-1860" in commented["doc_id"].to_pylist()
