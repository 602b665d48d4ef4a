import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr.trec import problems
from ltr.trec.expected import Expected
from ltr.trec.validation import validate_file

HEADER = "groupid,runid,profile,context,rank,title,description,url,docId\n"
BATCH = Expected(["1", "2", "3"], {query: {"a", "b"} for query in "123"}, "2015")


@pytest.fixture
def check(tmp_path):
    def run(text, causes, expected=None):
        (tmp_path / "file").write_text(text, encoding="utf-8")
        verdict = validate_file(tmp_path / "file", expected)
        assert [problem.line for problem in verdict.problems] == [n for n, _ in causes], verdict
        for problem, (_, cause) in zip(verdict.problems, causes, strict=True):
            assert cause in problem.message
        return verdict

    return run


def test_every_problem_of_a_csv_has_its_line(check):
    text = HEADER + (
        "g,r,1,9,1,T,D,http://x.org/1,\n"
        'g,r,1,9,2,T,"two\nlines",http://x.org/2,\n'
        "\n"
        "g,other,1,9,3,T,D,http://x.org/3,\n"
        "g,r,1,9,5,T,D,http://x.org/1,\n"
        "g,r,2,9,one, ,D,ftp://x.org,\n"
        "g,r,2,9,2,T,D,,clueweb12-0000tw-00-00001\n"
        "g,r,4,9,1,T,D,http://x.org/1,\n"
    )
    causes = [
        (3, "line break"),
        (6, "runid 'other'"),
        (7, "twice (first on line 2)"),
        (7, "rank 5 where 4 is due"),
        (8, "title ' ' is empty"),
        (8, "rank 'one'"),
        (8, "url 'ftp://x.org'"),
        (9, "must have a url"),
        (10, "no request '4-9'"),
        (None, "'3-9' has no suggestions"),
    ]
    check(text, causes, Expected(["1-9", "2-9", "3-9"]))


def test_a_csv_that_cannot_be_split(check):
    row = "g,r,1,9,1,T,D,http://x.org/1,\n"
    verdict = check(HEADER + row.replace("T", "T, Ltd") + row + "g,r\n", [(2, "10"), (4, "2")])
    assert "cannot be checked" in verdict.notes[-1]
    check((HEADER + row).replace(",", ";"), [(1, "must be exactly")])
    check(HEADER + row.replace("T", '"T') + row, [(2, "quotation mark")])
    check(HEADER, [(None, "no suggestions")])


def line(query, docs, **changes):
    record = {"id": query, "groupid": "g", "runid": "r", "body": {"suggestions": docs}} | changes
    return json.dumps(record) + "\n"


def test_every_problem_of_json_lines_has_its_line(check):
    text = line(1, ["a", "b"]) + line(1, ["a", "b"]) + "{cut\n[]\n" + line(None, [])
    text += line(2, ["a", "a", "z"], runid="s", extra=1) + line(3, [{"documentId": "a"}])
    causes = [
        (2, "on line 1 too"),
        (3, "not valid JSON"),
        (4, "not a JSON object"),
        (5, "needs the request's id"),
        (6, "keys must be exactly"),
        (6, "runid 's'"),
        (6, "twice"),
        (6, "'z' of query '2' is not one of its candidates"),
        (6, "lacks 1 ('b')"),
        (7, "list of document ids"),
        (None, "'3' has no suggestions"),
    ]
    check(text, causes, BATCH)


@pytest.mark.parametrize("expected", [None, Expected(["1"], {"1": {"a"}}, "2015")])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (line("1", ["a"]), (1, "must be a number")),
        (line(1, [], body={"suggestions": ["a"], "scores": [1]}), (1, "keys of body")),
        (line(1, ["a"]) + "\n", (2, "is blank")),
        ("\ufeff" + line(1, ["a"]), (1, "byte-order mark")),
    ],
)
def test_what_the_organisers_validator_rejects(check, text, cause, expected):
    check(text, [cause], expected)


def test_own_requests_may_have_names(check):
    check(line("monday", ["a"]), [], Expected(["monday"]))


def test_the_year_must_fit(check):
    top = '{"id": 1, "groupid": "g", "runid": "r", "suggestions": ["a"]}'
    check(top, [], Expected(["1"], track="2016"))
    check(top, [(1, "exactly id, groupid, runid, body")], Expected(["1"], track="2015"))
    check(top, [(1, "runid, body")], Expected(["1"], {"1": {"a"}}, "2016"))
    check(top, [(None, "those of 2013")], Expected(["1-9"], track="2013"))
    check(top, [(None, "right dataset")], Expected(["700"], track="2016"))
    check(f"[{top}]", [(1, "one request on each line")])


def test_every_problem_of_a_run_has_its_line(check):
    text = (
        "1 Q0 a 1 1 t\n1 Q0 b 2 2 t\n2 Q0 a x 1 t\n2 Q0 my id 2 1 t\n2 Q0 a 3 nan u\n9 Q0 a 1 1 t"
    )
    causes = [
        (1, "ranked above a document with a higher score"),
        (3, "rank 'x'"),
        (4, "space"),
        (5, "'nan'"),
        (5, "twice"),
        (5, "tag 'u'"),
        (6, "no request '9'"),
        (None, "'3' has no suggestions"),
    ]
    check(text, causes, BATCH)


def test_ties_and_short_lists_are_notes(check):
    verdict = check("1 Q0 a 1 1.000000001 t\n1 Q0 b 2 1 t\n2 Q0 a 1 1 t\n3 Q0 b 1 1 t", [], BATCH)
    assert verdict.valid
    assert [note.rpartition(": ")[2] for note in verdict.notes] == ["2 ('2', '3').", "1 ('1')."]


def test_problems_past_the_limit_are_counted(check, monkeypatch):
    monkeypatch.setattr(problems, "MAX_LISTED", 2)
    assert "and 3 more" in str(check("bad\n" * 5, [(1, "1 field"), (2, "1 field")]))


PIECES = ["1", "a", " ", "\t", "\n", "\r", ",", '"', "#", "nan", "{", "}", "é", "\0", HEADER]
PIECES += ["1 Q0 a 1 1 t\n", "g,r,1,9,1,T,D,http://x.org/1,\n", line(1, ["a"]), "query,doc,score\n"]


@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_any_text_gets_a_verdict(tmp_path_factory, pieces):
    (path := tmp_path_factory.getbasetemp() / "any").write_text("".join(pieces), encoding="utf-8")
    assert not validate_file(path, BATCH).valid
