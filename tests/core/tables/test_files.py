import gzip
from datetime import UTC, datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr.core.errors import InputError
from ltr.core.tables.files import as_table, read_table, write_chunks, write_table
from ltr.core.tables.schema import (
    ATTENDANCE,
    CHECKINS,
    FEATURES,
    RATINGS,
    REQUESTS,
    VENUES,
    Column,
    Schema,
)

CLEAN = "venue_id,name,lat,lon\n0001,Café,60.5,24.25\nNA,東京,,\n"
ROWS = [
    {"venue_id": "0001", "name": "Café", "lat": 60.5, "lon": 24.25},
    {"venue_id": "NA", "name": "東京", "lat": None, "lon": None},
]


@pytest.fixture
def read(tmp_path):
    def run(content, schema=VENUES, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, schema).to_pylist()

    return run


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("60.5,24.25", "60.5 N,24.25° E"),
        CLEAN.replace("60.5,24.25", "N 60°30',24°15′00″e"),
        "Our venues,,,\n\n" + CLEAN + ",,,\n\n# the end\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("venue_id,name,lat,lon", "Venue ID,Title,Latitude,lng"),
        CLEAN + "0001,Café,60.5,24.25\n",
    ],
)
def test_saved_forms_read_alike(read, content):
    assert read(content) == ROWS


def test_json_and_gzip(read):
    first = '{"id": "0001", "name": "Café", "latitude": "60.5", "lng": 24.25}'
    second = '{"id": "NA", "name": "東京"}'
    assert read(f"{first}\n\n{second}", name="a.jsonl") == ROWS
    assert read(f"[\n{first},\n{second}]", name="a.json") == ROWS
    assert read(gzip.compress(CLEAN.encode()), name="a.csv.gz") == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("venue_id,lat\n1,2\n", "line 1: venues need the column name"),
        ("venue_id,name,Name\n1,a,b\n", "appears twice"),
        ("title\n\n" + CLEAN + "\n3,c,x,1\n", "line 7: lat 'x' is not a number"),
        (CLEAN + '3,"two\nlines",1,1\n4,d,139.7,35.7\n', "line 6: lat 139.7 .* swapped"),
        (CLEAN + ",c,1,1\n", "line 4: venue_id is empty"),
        (CLEAN + "3,c, d,1,1\n", "line 4: the header has 4 fields, but this row has 5"),
        (CLEAN + '3,"c,1,1\n4,"d,1,1\n', "line 4: a quotation mark is not closed"),
        (CLEAN + "NA,東京,,\n0001,Other,1,1\n", "line 5: venue_id '0001' appears twice"),
        (CLEAN.replace("東京", "x").encode("latin-1"), "line 2: this is not UTF-8"),
        (CLEAN + "3,c,74.0 W,40.7 N\n", "line 4: lat '74.0 W' should be N or S; .* swapped"),
        (CLEAN + "3,c,-40.7 N,1\n", "both negative and N"),
        (CLEAN + '3,"c,1,1\n4,12",1,1\n', "line 4: a quotation mark .* takes in the rows after it"),
        (CLEAN + "1.23457E+15,c,1,1\n1.23457E+15,d,1,1\n", r"line 4: .* is rounded \(2 rows"),
        (CLEAN + "1234570000000000,c,1,1\n", "line 4: .* is rounded"),
        (CLEAN + "5,c,1,1\n5.0,c,1,1\n", r"line 5: venue_id '5\.0' is also written without"),
        (CLEAN + "#¡REF!,c,1,1\n", "line 4: .* an error that a spreadsheet"),
        (CLEAN + "".join(f"12345678901234{n}00,c,,\n" for n in range(5)), "line 4: .* is rounded"),
        ("id,name,rating\n1,a,4/5\n2,b,8/10\n", "line 3: rating '8/10' is not out of 5"),
        ("id,name,rating\n1,a,4\n2,b,8/10\n", "line 2: rating '4' does not say"),
        ("id,name,rating\n1,a,6/5\n", "is more than 5"),
        ("venue_id,name,stars\n1,a,8.5\n", "line 2: rating 8.5 .* out of 10"),
    ],
)
def test_faults_name_line_and_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_rating_off_its_scale(read):
    with pytest.raises(InputError, match=r"line 3: rating 5 is outside -1 to 4"):
        read("userId,itemId,rating\n1,a,4\n1,b,5\n", RATINGS)


def test_a_word_for_missing_is_missing_except_in_ids_and_names(read):
    assert read("venue_id,name,city\nNA,NA,NA\n") == [
        {"venue_id": "NA", "name": "NA", "city": None}
    ]


def test_one_column_is_never_split(read):
    schema = Schema("likes", (Column("title", "text", True),))
    assert read('title\nEat, drink\n"A, B"\n', schema) == [
        {"title": "Eat, drink"},
        {"title": "A, B"},
    ]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("date,hour", "2024-05-31,6"),
        ("date,checkin_time", "2024-05-31,06:00"),
        ("day,time", "31.5.2024,6.00"),
        ("date,start_time", "2024-05-31,2024-05-31 06:00"),
        ("Date,Time", "31/05/2024,6:00 AM"),
        ("date,hour", "2024-05-31,6:00-6:59"),
        ("timestamp,hour", "2024-05-31T00:00:00.000,6"),
        ("date,hour_of_day", "05/31/2024 12:00:00 AM,6"),
        ("timestamp,hour", "2024-05-31 06:00,6"),
        ("date,time", "2024-05-31 06:00,06:00"),
        ("Date_Time,Day,Time", '"May 31, 2024 06:00:00 AM",Friday,6'),
    ],
)
def test_a_date_beside_a_clock_is_one_time(read, header, cells):
    (row,) = read(f"sensor,{header},count\na,{cells},3\n", ATTENDANCE)
    assert (row["venue_id"], row["time"], row["count"]) == ("a", datetime(2024, 5, 31, 6), 3)


@pytest.mark.parametrize("names", ["date,hour", "timestamp,time", "datetime,hour"])
def test_a_redundant_hour_in_a_long_table_with_a_column_for_each_venue(read, names):
    times = pd.date_range("2021-01-01", periods=23_500, freq="h")  # every 24th row is midnight
    rows = read(f"{names},A\n" + "".join(f"{t},{t.hour},1\n" for t in times), ATTENDANCE)
    assert [(row["venue_id"], row["time"]) for row in rows] == [("A", time) for time in times]


def test_south_and_west_are_negative(read):
    (row,) = read("id;name;lat;lon\n1;a;33,5 S;70°39'W\n")
    assert (row["lat"], row["lon"]) == (-33.5, -70.65)


@pytest.mark.parametrize(
    "cells", [("4/5", "4,5 / 5"), ("8/10", "9 out of 10"), ("4 stars", "4.5★"), ("4", "4.5/5.0")]
)
def test_a_rating_may_give_its_scale(read, cells):
    rows = read("id;name;rating\n1;a;{}\n2;b;{}\n3;c;N/A\n".format(*cells))
    assert [row["rating"] for row in rows] == [4, 4.5, None]


def test_ids_that_only_look_rounded(read):
    ids = ["1e5", "12E3", "#4", *(str(1717180201 + n) + "000000" for n in range(9))]
    rows = read("id,name\n" + "".join(f"{id_},a\n" for id_ in ids))
    assert [row["venue_id"] for row in rows] == ids


@pytest.mark.parametrize("ids", [pd.Series([1, 2.0**53]), pd.Series([1, 2**24], dtype="float32")])
def test_ids_too_long_for_their_floats(ids):
    with pytest.raises(InputError, match=r"row 2: venue_id .* has rounded it"):
        as_table(pd.DataFrame({"id": ids, "name": "a"}), VENUES)


@given(st.lists(st.text('a" ', max_size=4).map(lambda text: f"{text}x"), min_size=1))
def test_tabs_without_quoting(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "plain.tsv"
    path.write_text("id\tname\n" + "".join(f"{n}\t{name}\n" for n, name in enumerate(names)))
    assert read_table(path, VENUES)["name"].to_pylist() == [name.strip() for name in names]


@pytest.mark.parametrize("separator", ",\t")
def test_quoted_lines_of_prose_are_one_cell(read, separator):
    text = 'Good, "cheap", quick, warm\nfood, wine, beer, tea'
    frame = pd.DataFrame({"id": ["a"], "city": "x", "url": "y", "name": text})
    assert read(frame.to_csv(sep=separator, index=False))[0]["name"] == text


def test_a_header_that_says_utc_is_believed(read):
    (row,) = read("userId,venueId,utcTimestamp\n1,a,2024-05-31 18:30\n", CHECKINS)
    assert row["time"] == datetime(2024, 5, 31, 18, 30, tzinfo=UTC)


def test_frames_keep_their_own_columns_and_lose_float_ids():
    frame = pd.DataFrame({"id": [7.0, 1e15], "name": ["a", "b"], "area": [1.5, 2]})
    table = as_table(frame.set_index("id"), VENUES)
    assert table["venue_id"].to_pylist() == ["7", "1000000000000000"]
    assert table["area"].to_pylist() == [1.5, 2]
    with pytest.raises(InputError, match="the venues table: expected a table"):
        as_table(pd.DataFrame({"id": [1, "a"], "name": "x"}), VENUES)


def test_formulas_stay_text(tmp_path):
    write_table(tmp_path / "a.csv", pd.DataFrame({"venue_id": ["--0r8"], "name": ["=SUM(A1)"]}))
    assert (tmp_path / "a.csv").read_text() == "venue_id,name\n--0r8,'=SUM(A1)\n"


@given(
    names=st.lists(
        st.text('ab=,;"\n\t#é', min_size=1).map(lambda text: f"{text}x".strip()), min_size=1
    ),
    kind=st.sampled_from(["csv", "tsv", "jsonl", "parquet", "csv.gz", "parquet.gz"]),
)
def test_written_tables_are_read_back(tmp_path_factory, names, kind):
    rows = [{"venue_id": f"{n:03}", "name": name, "lat": n / 7} for n, name in enumerate(names)]
    path = tmp_path_factory.getbasetemp() / f"round.{kind}"
    write_table(path, pd.DataFrame(rows))
    assert read_table(path, VENUES).to_pylist() == rows


def test_chunks_make_one_table_and_a_failure_keeps_the_old_one(tmp_path):
    def chunks(fail):
        for query in "ab":
            yield pd.DataFrame({"query_id": [query], "doc_id": ["d"], "x": [0.5]})
        if fail:
            raise KeyboardInterrupt

    path = tmp_path / "features.csv"
    write_chunks(path, chunks(False))
    with pytest.raises(KeyboardInterrupt):
        write_chunks(path, chunks(True))
    assert read_table(path, FEATURES).to_pydict()["x"] == [0.5, 0.5]
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xlsx", "PK", "cannot be read as a workbook"),
        ("a.parquet", "no", "cannot be read as Parquet"),
        ("a.csv.gz", "no", "cannot be read"),
        ("a.jsonl", '{"id": 1}\n{"id": ', "line 2: not valid JSON"),
        ("a.jsonl", '{"id": 1.5e18, "name": "a"}', "line 1: .* is rounded"),
        ("a.jsonl", '{"id": 1}\n3', "line 2: expected one JSON object"),
        ("a.json", "[{}, 3]", "row 2: expected a JSON object"),
        ("a.json", "[" * 100_000, "nested too deeply"),
    ],
    ids=range(8),
)
def test_damaged_files(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(content, name=name)


def test_a_placeholder_date_is_refused(read):
    with pytest.raises(InputError, match="line 2: time 1899-12-30 is not between"):
        read("user,venue,time\n1,a,1899-12-30\n", CHECKINS)


def test_nested_values_and_broken_emoji(read):
    assert read(r'{"id": 1, "name": "a\ud83d"}', name="a.jsonl")[0]["name"] == "a?"
    venues = {"id": [1], "name": ["a"], "tags": [["x", "y"]], "own": [[{"a": 1}]]}
    assert as_table(venues, VENUES).select(["tags", "own"]).to_pylist() == [
        {"tags": "x|y", "own": [{"a": 1}]}
    ]
    with pytest.raises(InputError, match="give it plain values"):
        as_table(venues | {"tags": [[{"a": 1}]]}, VENUES)


def test_a_loose_name_never_beats_the_real_one(read):
    assert read("query,id,user,person_id\nquiet café,7,Ann,u1\n", REQUESTS) == [
        {"query": "quiet café", "query_id": "7", "user": "Ann", "user_id": "u1"}
    ]
    assert read("query,user\nq1,u\n", REQUESTS) == [{"query_id": "q1", "user_id": "u"}]
    assert read("venue,id\nSauna,7\n") == [{"name": "Sauna", "venue_id": "7"}]
    assert read("qid,docid,docno,x\n1,0,d7,1\n", FEATURES)[0]["doc_id"] == "d7"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("user,venue,date,arrived\nu,a,2024-05-31,18:30\n", "'arrived' may hold it"),
        ("user,venue,date,hour\nu,a,2024-05-31,6:00-8:59\n", "is not a date and time"),
        ("user,venue,date,hour\nu,a,2024-05-31 12:00,6\nu,a,2024-05-31 12:00,7\n", "gives another"),
        ("user,poi_id,place_id,time\nu,a,b,2024-05-31\n", "'place_id' and 'poi_id' could be"),
    ],
)
def test_columns_in_doubt(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, CHECKINS)


def test_other_columns_and_ranges_bear_on_a_decimal_mark(read):
    assert read("id;name;lat\n1;a;60,152\n")[0]["lat"] == 60.152
    assert read("qid;docno;a;b\n1;d;0,5;1,200\n", FEATURES)[0]["b"] == 1.2
    with pytest.raises(InputError, match=r"b '1\.200' is ambiguous"):
        read("qid;docno;a;b\n1;d;0,5;1.200\n", FEATURES)


def test_a_list_of_counts_is_not_taken_for_a_column_for_each_venue(read):
    with pytest.raises(InputError, match="need the column venue_id and count"):
        read("time,shop,people\n2024-05-31 10:00,1,5\n2024-05-31 10:00,2,7\n", ATTENDANCE)


def test_workbooks(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    rows = [["Our venues"], [], list(ROWS[0]), *(list(row.values()) for row in ROWS)]
    assert read_table(save(about=[["Read me"]], places=rows), VENUES).to_pylist() == ROWS
    with pytest.raises(InputError, match="line 7: lat 'north' is not a number"):
        read_table(save(places=[*rows, [], [3, "c", "north", 1]]), VENUES)
    with pytest.raises(InputError, match="the sheets old and new could both be"):
        read_table(save(old=rows, new=rows), VENUES)
    visit = datetime(2024, 5, 31, 18, 30)
    path = save(log=[["user", "venue", "date", "time"], [7, 1, visit.date(), visit.time()]])
    assert read_table(path, CHECKINS).to_pylist() == [
        {"user_id": "7", "venue_id": "1", "time": visit}
    ]
