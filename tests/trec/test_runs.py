import gzip
import json
import os
import random
import threading

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr.core import files
from ltr.core.errors import InputError
from ltr.core.ordering import distinct_scores
from ltr.trec.runs import load_run, name_runs, read_run, run_name, write_run

RUN = "1 Q0 a 1 2.5 t\n1 Q0 b 2 1.5 t\n2 Q0 a 1 -0.5 t\n"
ROWS = [("1", "a", 2.5), ("1", "b", 1.5), ("2", "a", -0.5)]


def ranked_docs(source, depth=None):
    run = load_run(source)
    return run.take(run.ranking(depth)[0]).docs.to_pylist()


def rows(table):
    return list(zip(*table.to_pydict().values(), strict=True))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="x.run"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


FORMS = {
    "plain": RUN,
    "tabs": RUN.replace(" ", "\t"),
    "aligned": "  " + RUN.replace(" ", " \t  "),
    "windows": "\ufeff" + RUN.replace("\n", "\r\n"),
    "old mac": RUN.replace("\n", "\r"),
    "utf-16": RUN.encode("utf-16"),
    "no final break": RUN.rstrip(),
    "blank lines and comments": "# query doc score, and so on\n\n" + RUN.replace("\n", "\n \n"),
    "a comment shaped like a line": "#9 Q0 z 1 9 t\n" + RUN,
    "joined files": RUN.replace("\n2", "\n\ufeff2"),
    "no-break spaces": RUN.replace(" Q0", "\xa0Q0"),
    "words after the tag": RUN.replace("t\n", "t and more\n", 1),
    "commas": RUN.replace(" ", ",") + ",,,,,\n",
    "commas and spaces": RUN.replace(" ", ", "),
    "semicolons and decimal commas": RUN.replace(" ", ";").replace(".", ","),
    "typographic minus": RUN.replace("-", "−"),
    "quoted as R does": '"1" "Q0" "a" 1 2.5 "t"\n"1" "Q0" "b" 2 1.5 "t"\n"2" "Q0" "a" 1 -.5 "t"\n',
    "header": "qid Q0 docno rank score tag\n" + RUN,
    "csv": "My run\n\nScore;Query ID;Doc ID\n2,5;1;a\n1,5;1;b\n-0,5;2;a\n",
    "json": json.dumps({"1": {"a": 2.5, "b": 1.5}, "2": {"a": -0.5}}, indent=1),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_alike(saved, form):
    assert rows(read_run(saved(FORMS[form]))) == ROWS


def test_gzip_frames_and_dicts_read_alike(saved):
    frame = pd.DataFrame({"qid": [1, 1, 2], "docno": list("aba"), "score": [2.5, 1.5, -0.5]})
    frame["features"] = [np.zeros((2, 2))] * 3
    nested = {1: {"a": 2.5, "b": 1.5}, 2: {"a": -0.5}}
    for source in saved(gzip.compress(RUN.encode()), "x.gz"), frame, nested, read_run(frame):
        assert rows(read_run(source)) == ROWS


def test_a_pipe_is_read_whole(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[RUN], daemon=True).start()
    assert rows(read_run(pipe)) == ROWS


def test_a_table_in_a_pipe_is_refused_and_not_read_in_part(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[FORMS["header"]], daemon=True).start()
    with pytest.raises(InputError, match="from a pipe"):
        read_run(pipe)


def test_ranks_stand_in_for_scores(saved):
    run = saved("query,doc,rank\n1,b,2\n1,a,1\n", "x.csv")
    assert ranked_docs(run) == ["a", "b"]


@pytest.mark.parametrize("header", ["", "qid Q0 docno rank score tag\n"])
def test_ids_are_text(saved, header):
    ids = ["0001", "1", "NA", "null", "1e5", "doc#4", "#5", "nan", "東京", "a,b"]
    run = read_run(saved(header + "".join(f"007 Q0 {doc} 1 1 t\n" for doc in ids)))
    assert rows(run) == [("007", doc, 1) for doc in ids]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 Q0 a 3 0.1 t", r"'a' of query '1' appears twice \(first on line 1\)"),
        ("1 Q0 c 3 NaN t", "score 'NaN' is not a plain number"),
        ("1 Q0 c 3 high t", "score 'high'"),
        ("1 Q0 c 3 1,234 t", "score '1,234'"),
        ("1 Q0 Central Park 3 0.1 t", "contain a space"),
        ("1 Q0 Route 66 3 0.1 t", "contain a space"),
        ("1 Q0 Pier 39 40 North 3 0.1 t", "contain a space"),
        ("new york Q0 17 3 0.1 t", "contain a space"),
        ("1\tQ0\tRoute 66\t3\t0.1\tt", "contain a space"),
        ("1 Q0  3 0.1 t", "has 5 fields"),
        ("1 Q0 c 3 0.", "has 5 fields"),
        ("1 0 c 1", "wrong way round"),
    ],
)
def test_a_bad_line_is_named(saved, line, cause):
    with pytest.raises(InputError, match=f"x.run, line 4: .*{cause}"):
        read_run(saved(RUN + line))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("# nothing\n", "is empty"),
        ("query,doc,score\n", "is empty"),
        ("query,doc,note\n1,a,x\n", "needs the column score or rank"),
        ("query,doc,score\n1,a,1\n1,b,\n", "line 3: .* has no score"),
        ("query,doc,score\n1,a,1\n\n1,a,2\n", r"line 4: .* twice \(first on line 2\)"),
        ('{"1": [1, 2]}', "expected the form"),
        pytest.param("x" * 2_000_000, "has 1 field", id="one long line"),
    ],
)
def test_a_bad_file_is_named(saved, content, cause):
    with pytest.raises(InputError, match=f"x.run.*{cause}"):
        read_run(saved(content))


def test_lines_are_counted_across_blocks(saved, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK_BYTES", 97)
    lines = [f"{n % 7} Q0 d{n} 1 {n} t" if n % 23 else "" for n in range(1, 200)]
    assert len(read_run(saved("\r\n".join(lines)))) == len(list(filter(None, lines)))
    with pytest.raises(InputError, match=r"line 200: .*first on line 150"):
        read_run(saved("\r\n".join([*lines, lines[149]])))


IDS = st.text("ab#é0", min_size=1, max_size=3).map(lambda text: "x" + text)
LONG_IDS = st.tuples(IDS, st.sampled_from([0, 5, 8, 70])).map(lambda p: p[0] + "-" * p[1])


@given(st.lists(st.tuples(IDS, LONG_IDS), min_size=1, max_size=12), st.integers(0, 30))
def test_a_repeat_is_found_exactly_when_there_is_one(pairs, copy):
    pairs = pairs + pairs[copy : copy + 1]
    run = pa.table(dict(zip(["query_id", "doc_id"], zip(*pairs, strict=True), strict=True)))
    run = run.append_column("score", [[1.0] * len(pairs)])
    if len(set(pairs)) == len(pairs):
        assert len(read_run(run)) == len(pairs)
    else:
        with pytest.raises(InputError, match="twice"):
            read_run(run)


@pytest.mark.parametrize("depth", [None, 1, 3, 100])
def test_ranking_is_trec_evals(depth, monkeypatch):
    monkeypatch.setattr("ltr.trec.scored._TIES_AT_ONCE", 7)
    rng = random.Random(0)
    scores = [0, 1, 1 + 1e-9, 2, -1]
    run = {q: {f"d{rng.random()}é": rng.choice(scores) for _ in range(40)} for q in "xy"}
    expected = [
        doc
        for docs in run.values()
        for doc in sorted(docs, key=lambda d: (np.float32(docs[d]), d), reverse=True)[:depth]
    ]
    assert ranked_docs(run, depth) == expected


@given(st.lists(st.floats(-1e30, 1e30) | st.just(1.0), min_size=1, max_size=20))
def test_written_ranks_survive_float32(tmp_path_factory, scores):
    scores = distinct_scores(np.zeros(len(scores), int), np.sort(scores)[::-1])
    docs = [f"d{n:02}" for n in range(len(scores))]
    frame = pd.DataFrame({"query_id": "q", "doc_id": docs, "rank": 1, "score": scores})
    write_run(path := tmp_path_factory.getbasetemp() / "written.run", [frame], "t")
    assert ranked_docs(path) == docs


def test_chunks_of_any_kind_are_written(tmp_path):
    first = pd.DataFrame({"query_id": [1, 1], "doc_id": pd.Categorical(["a", 'b"'])})
    first = first.assign(rank=[1, 2], score=np.float32([0.3, 0.1]))
    second = pa.table({"query_id": ["2"], "doc_id": ["é"], "rank": [1], "score": [-2.0]})
    write_run(tmp_path / "x.run.gz", [first, first[:0], second], "my run")
    written = gzip.decompress((tmp_path / "x.run.gz").read_bytes()).decode()
    assert written == '1 Q0 a 1 0.3 my_run\n1 Q0 b" 2 0.1 my_run\n2 Q0 é 1 -2 my_run\n'


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"doc_id": "Central Park"}, "space; rename 'Central Park'"),
        ({"query_id": "a\nb"}, "space"),
        ({"query_id": "#1"}, "'#'"),
        ({"doc_id": None}, "empty id"),
        ({"score": np.nan}, "no number"),
    ],
)
def test_what_would_not_read_back_is_not_written(saved, change, cause):
    row = {"query_id": "1", "doc_id": "a", "rank": 1, "score": 1.0}
    with pytest.raises(InputError, match=cause):
        write_run(path := saved(RUN), [pd.DataFrame([row]), pd.DataFrame([row | change])], "t")
    assert path.read_text() == RUN


def test_runs_are_named_by_their_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_name("x/bm25.k1.run.GZ") == "bm25.k1"
    assert list(name_runs(["a/x.run", "b/x.run", "y.txt", "./y.txt"])) == [
        "a/x.run",
        "b/x.run",
        "y",
    ]
    for name in "b.run", "a.run.gz", "report.html":
        (tmp_path / name).touch()
    assert list(name_runs(tmp_path)) == ["a", "b"]


@pytest.mark.parametrize(
    "text",
    [
        "1\ta\t1\n1\tb\t2\n2\ta\t1\n",
        "# ranks from 0\n1,a,0\n1,b,1\n2,a,0",
        '"1","a","1"\n"1","b","2"\n"2","a","1"\n',
        "1 b 1.5\n1 a 2.5\n2 a 7\n",
    ],
)
def test_three_fields_hold_a_rank_or_a_score(saved, text):
    assert ranked_docs(saved(text)) == ["a", "b", "a"]


@pytest.mark.parametrize("text", ["1 a 2\n1 b 1\n", "1 a 998\n1 b 999\n", "1 a 1\n1 b 1\n"])
def test_a_third_field_that_could_be_either_is_refused(saved, text):
    with pytest.raises(InputError, match="a rank or a score; add the header"):
        read_run(saved(text))
