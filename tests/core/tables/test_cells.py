from datetime import UTC, datetime

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr.core.tables.cells import CellError, parse_cells


def parse(kind, *cells):
    return parse_cells(pa.array(cells, pa.string()), kind).to_pylist()


def test_ids_are_text():
    ids = ["0001", "NA", "null", "1e5", "doc#4", "東京"]
    assert parse("id", *ids, " 7 ", "") == [*ids, "7", None]


def test_text_has_one_spelling_of_accents_and_spaces():
    assert parse("text", "Cafe\u0301\u00a0Bar", None, "'=1+1") == ["Café Bar", None, "=1+1"]


@pytest.mark.parametrize(
    ("kind", "cells", "values"),
    [
        ("number", ["4,5", "40,125", "−3"], [4.5, 40.125, -3]),
        ("number", ["1,234.5", "2,000"], [1234.5, 2000]),
        ("number", ["1.234,5", "1 234,25", "1'234"], [1234.5, 1234.25, 1234]),
        ("number", ["0,125", "n/a", "", "NaN"], [0.125, None, None, None]),
        ("number", ["True", "FALSE", "1e-3"], [1, 0, 0.001]),
        ("number", ["1.200", "2.300,5"], [1200, 2300.5]),
        ("number", ["1.200", "4.5", "3,5"], [1.2, 4.5, 3.5]),
        ("price", ["$$", "€", "3"], [2, 1, 3]),
        ("count", ["1.200", "1.234.567"], [1200, 1234567]),
        ("count", ["1,234", "1,234,567", "12"], [1234, 1234567, 12]),
        ("count", ["1.000", "12.000", "0.000"], [1, 12, 0]),
    ],
)
def test_numbers(kind, cells, values):
    assert parse(kind, *cells) == values


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        ("2024-05-31T18:30", datetime(2024, 5, 31, 18, 30)),
        ("31.5.2024 18:30:15.5", datetime(2024, 5, 31, 18, 30, 15, 500000)),
        ("05/31/2024 6:30 PM", datetime(2024, 5, 31, 18, 30)),
        ("5/31/24 12:05 am", datetime(2024, 5, 31, 0, 5)),
        ("5/31/24 12:05 pm", datetime(2024, 5, 31, 12, 5)),
        ("31 May 2024", datetime(2024, 5, 31)),
        ("2024/05/06 7:00", datetime(2024, 5, 6, 7)),
        ("2024-05-31 18:30-04:00", datetime(2024, 5, 31, 22, 30, tzinfo=UTC)),
        ("Tue Apr 03 18:00:09 +0000 2012", datetime(2012, 4, 3, 18, 0, 9, tzinfo=UTC)),
        ("Fri May 31 2024 18:30:00 GMT+0300 (EEST)", datetime(2024, 5, 31, 15, 30, tzinfo=UTC)),
        ("202405311830", datetime(2024, 5, 31, 18, 30)),
        ("20240531183015", datetime(2024, 5, 31, 18, 30, 15)),
        ("20240531", datetime(2024, 5, 31)),
        ("20240531T183000Z", datetime(2024, 5, 31, 18, 30, tzinfo=UTC)),
        ("31.5.2024 18.30", datetime(2024, 5, 31, 18, 30)),
        ("18:30 31/05/2024", datetime(2024, 5, 31, 18, 30)),
        ("Friday, May 31st, 2024 at 6 pm", datetime(2024, 5, 31, 18)),
        ("31-May-24 18h30", datetime(2024, 5, 31, 18, 30)),
        ("2024-05-31 18:30 UTC +03:00", datetime(2024, 5, 31, 15, 30, tzinfo=UTC)),
        ("2024-05-31 18:30 GMT-3", datetime(2024, 5, 31, 21, 30, tzinfo=UTC)),
        ("2024-05-31 18:30 (UTC+5:45)", datetime(2024, 5, 31, 12, 45, tzinfo=UTC)),
        ("2024-05-31 18:30 EEST", datetime(2024, 5, 31, 15, 30, tzinfo=UTC)),
        ("2024-05-31 18:30 +0300 EEST", datetime(2024, 5, 31, 15, 30, tzinfo=UTC)),
        ("2024-05-31T18:30+03:00[Europe/Helsinki]", datetime(2024, 5, 31, 15, 30, tzinfo=UTC)),
        ("18:30 CEST 31.5.2024", datetime(2024, 5, 31, 16, 30, tzinfo=UTC)),
        ("Fri May 31 18:30:00 PDT 2024", datetime(2024, 6, 1, 1, 30, tzinfo=UTC)),
        ("1/31/2024 6:30 pm (est)", datetime(2024, 1, 31, 23, 30, tzinfo=UTC)),
        ("2024-05-31 18:30 ACST", datetime(2024, 5, 31, 9, tzinfo=UTC)),
        ("2024-05-31 24:00", datetime(2024, 6, 1)),
        ("2024-12-31T24:00:00Z", datetime(2025, 1, 1, tzinfo=UTC)),
        ("Friday 31.5.2024 24.00", datetime(2024, 6, 1)),
        ("1000000000", datetime(2001, 9, 9, 1, 46, 40, tzinfo=UTC)),
        ("1000000000500", datetime(2001, 9, 9, 1, 46, 40, 500000, tzinfo=UTC)),
    ],
)
def test_times(cell, time):
    assert parse("time", cell, "") == [time, None]


def test_summer_time_shows_which_cst_is_meant():
    times = parse("time", "2024-01-31 12:00 CST", "2024-05-31 12:00 CDT")
    assert [time.hour for time in times] == [18, 17]


def test_two_forms_of_date_that_do_not_part_at_the_twelfth():
    assert parse("time", "2024-06-05", "2024-06-14", "13/06/2024")[0] == datetime(2024, 6, 5)


def test_one_date_settles_the_order_of_day_and_month():
    assert parse("time", "03/04/2024", "13/04/2024")[0] == datetime(2024, 4, 3)
    assert parse("time", "03/04/2024", "03/14/2024")[0] == datetime(2024, 3, 4)
    assert parse("time", "29/05/24", "30/05/24", "31/05/24")[2] == datetime(2024, 5, 31)


@pytest.mark.parametrize(
    ("cell", "declared", "value"),
    [
        ("24/05/31", {"time_format": "year-first"}, datetime(2024, 5, 31)),
        ("03/04/24 9:00", {"time_format": "month-first"}, datetime(2024, 3, 4, 9)),
        ("2024053118", {"time_format": "%Y%m%d%H"}, datetime(2024, 5, 31, 18)),
        ("1000", {"time_format": "unix-ms"}, datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC)),
        ("45443.75", {"time_format": "excel"}, datetime(2024, 5, 31, 18)),
        ("１．５", {}, 1.5),
        ("1.200", {"decimal": ","}, 1200),
        ("1,200", {"decimal": ","}, 1.2),
        ("1,200", {"decimal": "."}, 1200),
        ("60,152", {"largest": 90}, 60.152),
    ],
)
def test_what_settles_a_cell(cell, declared, value):
    kind = "time" if "time_format" in declared else "number"
    assert parse_cells(pa.array([cell]), kind, **declared).to_pylist() == [value]


@pytest.mark.parametrize(
    ("kind", "cells", "cause"),
    [
        ("number", ["7", "1,234"], "ambiguous"),
        ("count", ["999", "1.000"], "ambiguous"),
        ("number", ["4,5", "1.200"], "ambiguous"),
        ("number", ["7", "12 3456"], "not a number"),
        ("time", ["2024-05-12", "24/05/31"], "day or year first"),
        ("time", ["", "2024053118"], "a date, or seconds"),
        ("time", ["2024-05-31 17:00", "2024-05-31 18:00-19:00"], "not a date"),
        ("time", ["2024-05-31 17:00Z", "2024-05-31 18:00-19:00"], "not a date"),
        ("time", ["2024-05-31 17:00", "2024-05-31 18:30 XYZ"], "zone that is not known"),
        ("time", ["2024-05-31 17:00 EST", "2024-05-31 18:30 IST"], "several zones named IST"),
        ("time", ["2024-05-31 17:00 EST", "2024-05-31 18:30 CST"], "several zones named CST"),
        ("time", ["2024-05-31 24:00", "2024-05-31 24:30"], "not a date"),
        ("time", ["2024-05-31 24:00", "2024-05-31 24:00:01"], "not a date"),
        ("time", ["2024-05-06 10:00", "13/06/2024 10:00"], "swapped their day and month"),
        ("time", ["6-May-2024", "06/13/2024"], "swapped their day and month"),
        ("time", ["2024-05-31 17:00", "2024-05-31 18:30 (Tokyo)"], "not a date"),
        ("time", ["2024-05-31 17:00", "2024-05-31 18:30 am"], "not a date"),
        ("time", ["2024-05-31", "Monday 31 May 2024"], "wrong weekday"),
        ("time", ["2024-05-31", "1900"], "not a date"),
        ("number", ["7", "about 5"], "not a number"),
        ("time", ["02/02/2024 9:00", "03/04/2024 9:00"], "day or month first"),
        ("time", ["2024-05-12", "24-05-13"], "day or year first"),
        ("time", ["13/04/2024", "04/13/2024"], "month first, unlike"),
        ("time", ["2024-05-31 18:30Z", "2024-05-31 19:30"], "no UTC offset"),
        ("time", ["2024-02-28", "2024-02-30"], "not a date"),
        ("time", ["2024-02-28", "May 2024"], "not a date"),
        ("time", ["2024-02-28", "18:30"], "not a date"),
        ("time", ["2024-02-28", "2024-02-28 25:30"], "not a date"),
    ],
)
def test_unclear_cells_are_refused(kind, cells, cause):
    with pytest.raises(CellError, match=cause) as error:
        parse(kind, *cells)
    assert error.value.index == 1


@given(
    st.lists(st.datetimes(datetime(1980, 1, 1), datetime(2060, 1, 1)), max_size=5),
    st.sampled_from(["%d/%m/%Y %H:%M:%S.%f", "%m/%d/%Y %I:%M:%S.%f %p", "%b %d, %Y %X.%f"]),
)
def test_written_times_are_read_back(times, form):
    times = [*times, datetime(2024, 5, 31)]
    assert parse("time", *(time.strftime(form) for time in times)) == times


@given(st.lists(st.text("0123456789:/.,- TZe+", max_size=20)), st.sampled_from(["time", "number"]))
def test_any_cells_are_read_or_refused(cells, kind):
    try:
        outcome = len(parse(kind, *cells)) == len(cells)
    except CellError as error:
        outcome = 0 <= error.index < len(cells)
    assert outcome


def test_ids_that_look_alike_are_one_id():
    cells = ["a b", "a\u00a0b", "\u00a0a b\u202f", "\ufeffa b", "a b\u200b", "\u200b"]
    assert parse_cells(pa.array(cells), "id").to_pylist() == ["a b"] * 5 + [None]
