import csv
import json

import pandas as pd
import pytest

from ltr.core.errors import InputError
from ltr.trec.expected import Expected
from ltr.trec.runs import read_run
from ltr.trec.submissions import write_submission
from ltr.trec.validation import validate_file

PAIRS = Expected(["7-51", "7-52"])


def suggestions(**last_row):
    rows = [
        {"query_id": query, "doc_id": doc, "rank": rank, "title": f'Café "{doc}", Ltd'}
        | {"description": "é" * 512, "url": f"http://example.org/{doc}?a,b"}
        for query, doc, rank in [("7-51", "a", 1), ("7-52", "a", 1), ("7-52", "b", 2)]
    ]
    rows[-1] |= last_row
    return pd.DataFrame(rows)


def read(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.reader(stream))


def test_csv_is_what_the_track_asks_for(tmp_path):
    frame = suggestions().astype({"title": "category"})
    write_submission(path := tmp_path / "s.csv", [frame[:2], frame[2:]], "2014", "g", "r", PAIRS)
    header, *rows = read(path)
    assert ",".join(header) == "groupid,runid,profile,context,rank,title,description,url,docId"
    texts = ['Café "b", Ltd', "é" * 512, "http://example.org/b?a,b", ""]
    assert rows[2] == ["g", "r", "7", "52", "2", *texts]
    assert validate_file(path, PAIRS).valid
    assert read_run(path)["query_id"].to_pylist() == ["7-51", "7-52", "7-52"]


def test_clueweb_ids_and_the_cut_at_50(tmp_path):
    frame = pd.DataFrame(
        {"query_id": "7-51", "rank": range(1, 61), "title": "T", "description": "D"}
    )
    frame["doc_id"] = [f"clueweb12-0000tw-00-{rank:05}" for rank in frame["rank"]]
    write_submission(path := tmp_path / "s.csv", frame, "2013", "g", "r")
    assert read(path)[-1][4:] == ["50", "T", "D", "", "clueweb12-0000tw-00-00050"]


def test_a_title_stays_text_in_a_spreadsheet(tmp_path):
    write_submission(path := tmp_path / "s.csv", suggestions(title="=" + "1" * 63), 2013, "g", "r")
    assert read(path)[-1][5] == "'=" + "1" * 62


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"title": "x" * 65}, "more than 64"),
        ({"description": "x" * 513}, "more than 512"),
        ({"description": None}, "is empty"),
        ({"title": "two\nlines"}, "line break"),
        ({"url": "www.example.org"}, "http://"),
        ({"url": None}, "must have a url"),
        ({"url": "http://example.org/a?a,b"}, "twice"),
        ({"rank": 3}, "rank 3 where 2 is due"),
        ({"rank": 1}, "rank 1 where 2 is due"),
        ({"query_id": "8-51", "rank": 1}, "no request '8-51'"),
        ({"query_id": "8"}, "<profile>-<context>"),
    ],
)
def test_an_invalid_csv_never_appears(tmp_path, change, cause):
    with pytest.raises(InputError, match=f"not written.*{cause}"):
        write_submission(tmp_path / "s.csv", suggestions(**change), "2013", "g", "r", PAIRS)
    assert not list(tmp_path.iterdir())


BATCH = Expected(["12", "007"], {"12": {"a", "b"}, "007": {"c"}})
RANKED = pd.DataFrame({"query_id": ["12", "007", "12"], "doc_id": list("acb"), "rank": [2, 1, 1]})


def test_json_lines_of_both_years(tmp_path):
    names = {"groupid": "g", "runid": "r"}
    write_submission(path := tmp_path / "s.json", RANKED, "2015", "g", "r", BATCH)
    assert list(map(json.loads, path.read_text().splitlines())) == [
        {"id": 12, **names, "body": {"suggestions": ["b", "a"]}},
        {"id": "007", **names, "body": {"suggestions": ["c"]}},
    ]
    write_submission(packed := tmp_path / "s.gz", [RANKED], "2016", "g", "r", BATCH)
    assert read_run(packed).equals(read_run(path))
    assert validate_file(packed, BATCH).valid


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (RANKED[:2], r"lacks 1 \('b'\)"),
        (RANKED[::2], "'007' has no suggestions"),
        (RANKED.replace({"doc_id": {"c": "a"}}), "not one of its candidates"),
        (RANKED.assign(rank=1), "a rank of its own"),
        (RANKED.drop(columns="rank"), "without the column rank"),
    ],
)
def test_invalid_json_lines_never_appear(tmp_path, frame, cause):
    with pytest.raises(InputError, match=cause):
        write_submission(tmp_path / "s.json", frame, "2015", "g", "r", BATCH)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("year", ["2013", "2015"])
def test_nothing_to_submit_and_bad_names(tmp_path, year):
    with pytest.raises(InputError, match="no suggestions"):
        write_submission(tmp_path / "s", [], year, "g", "r")
    with pytest.raises(InputError, match="run id 'my run'"):
        write_submission(tmp_path / "s", suggestions(), year, "g", "my run")
