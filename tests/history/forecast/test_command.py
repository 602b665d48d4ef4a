import json
from pathlib import Path

import pytest

UTC_VISITS = "user_id,venue_id,time\na,007,2024-11-03T02:10Z\nb,007,2024-11-03T03:10Z\n"
VENUES = "venue_id,name,lat,lon\n007,Bar,40.7,-74\n008,Unvisited,40.7,-74\n"


def save(name, text):
    Path(name).write_text(text)
    return name


def test_it_writes_the_hours_after_the_last(cli):
    path = save("in.csv", "sensor;date;visitors\n=x;2024-05-01 10:00;4\n=x;2024-05-01 11:00;7\n")
    result = cli("forecast", path, "--model", "mean", "--horizon", 2)
    assert result.out.splitlines() == [
        "venue_id,time,forecast,model",
        "'=x,2024-05-01 12:00:00,5.5,mean",
        "'=x,2024-05-01 13:00:00,5.5,mean",
    ]
    assert "local time" in result.err
    assert not cli("forecast", path, "--model", "mean", "--horizon", 2, "--out", "out.csv").out
    assert Path("out.csv").read_text() == result.out


def test_utc_is_never_taken_for_local_time(cli):
    assert "--timezone" in cli("forecast", save("checkins.csv", UTC_VISITS), status=2).err
    named = cli("forecast", "checkins.csv", "--timezone", "america/new_york", "--horizon", 4)
    save("venues.csv", VENUES)
    for source in ("checkins.csv", "."):
        found = cli("forecast", source, "--horizon", 4)
        assert found.out == named.out
        assert "America/New_York" in found.err
    assert [line.split(",")[1][11:] for line in named.out.splitlines()[1:]] == [
        *("00:00:00-0400", "01:00:00-0400", "01:00:00-0500", "02:00:00-0500")
    ]


def test_a_forecast_skips_the_hour_that_the_clocks_skip(cli):
    path = save("in.csv", "venue_id,time\nzoo,2024-03-10 01:30\n")
    rows = json.loads(cli("forecast", path, "--timezone", "America/New_York", "--json").out)
    assert len(rows) == 24
    assert rows[0] == {
        "venue_id": "zoo",
        "time": "2024-03-10 03:00:00-04:00",
        "forecast": 1,
        "model": "pooled",
    }


HEADER = "venue_id,time,count\n"
GOOD = HEADER + "a,2024-05-01 10:00,4\n"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (HEADER, [], "in.csv: has no attendance"),
        (HEADER + "a,2024-05-01 10:00,\n", [], "every count is blank"),
        (HEADER + "a,2024-05-01 10:00,-4\n", [], "in.csv, line 2"),
        (HEADER + "a,2024-05-01,4\na,2024-05-02,4\na,2024-05-03,4\n", [], "whole days apart"),
        ("venue_id,time,bodies\na,2024-05-01 10:00,4\n", [], "needs a column named count"),
        (GOOD, ["--horizon", 0], "the horizon must be"),
        (GOOD, ["--timezone", "Mars"], "unknown time zone"),
        (GOOD, ["--model", "mean", "--model", "naive"], "need --backtest"),
        (GOOD, ["--out", "in.csv"], "is an input"),
        (HEADER, ["--out", "out.md"], "out.md: name the file with one of .csv"),
        (HEADER, ["--backtest", "--out", "out.json"], "out.json: name the file with one of .txt"),
        (GOOD, ["--model", "mean,naive"], "need --backtest"),
        (GOOD, ["--backtest", "--plot", "plot.bmp"], "picture format"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(cli, text, options, message):
    assert message in cli("forecast", save("in.csv", text), *options, status=2).err
    assert [path.read_text() for path in Path().iterdir()] == [text]


@pytest.mark.parametrize("source", [".", "attendance.csv"])
@pytest.mark.parametrize("out", ["attendance.csv", "venues.csv"])
def test_no_file_that_is_read_is_replaced(cli, source, out):
    save("attendance.csv", HEADER + "a,2024-05-01 10:00,4\n")
    save("venues.csv", "venue_id,name\na,Zoo\n")
    before = Path(out).read_text()
    assert "is an input" in cli("forecast", source, "--out", out, status=2).err
    assert Path(out).read_text() == before
    for _ in range(2):
        cli("forecast", source, "--out", "forecasts.csv")


def test_a_mistyped_year_does_not_move_the_forecast(cli, counters):
    save("in.csv", counters(zoo=[3] * 1100).to_csv(index=False) + "zoo,2042-01-01 10:00:00,3\n")
    assert "2042-01-01 10:00" in cli("forecast", "in.csv", status=2).err


def test_a_backtest_prints_a_table_and_draws_it(cli, counters):
    counters(zoo=list(range(24)) * 23).to_csv("in.csv", index=False)
    printed = cli("forecast", "in.csv", "--backtest", "--out", "table.md").out
    row = next(line for line in printed.splitlines() if line.startswith("seasonal-naive"))
    assert row.split()[1:] == ["0.0000"] * 6
    assert " pooled RMSE 21d |" in Path("table.md").read_text()
    assert Path("backtest.png").read_bytes().startswith(b"\x89PNG")
