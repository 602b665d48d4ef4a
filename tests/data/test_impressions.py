"""Reading a log: flat or beside other tables, under other names, with its outcomes set aside."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ltr
from benchmarks.generated_logs import generate_log
from ltr.core import files
from ltr.core.errors import InputError
from ltr.core.tables import parts
from ltr.core.tables.files import write_table

FLAT = Path(__file__).parents[1] / "field-cases/flat-log"
TINY = pd.DataFrame(
    {
        "query_id": [1, 1, 2, 2],
        "venue_id": ["b", "a", "a", "b"],
        "position": [1, 2, 1, 2],
        "click": [0, 1, 0, 0],
    }
)


@pytest.fixture(scope="module")
def log():
    return generate_log(searches=400, length=10, venues=40)[0]


def read(frame, declare=None, **tables):
    return ltr.make_dataset("log", impressions=frame, declare=declare, **tables)


def usable(data):
    return {*data.candidates, *data.requests, *data.venues}


@pytest.mark.parametrize("path", [FLAT, FLAT / "log.csv"])
def test_a_flat_log_is_dealt_to_its_tables(path):
    data, raw = ltr.load_dataset(path), pd.read_csv(FLAT / "log.csv")
    assert len(data.requests) == 300
    assert {"adults", "device", "shuffled"} <= {*data.requests}
    assert "stars" in data.venues
    assert {"revenue", "booked", "booking", "position", "click"}.isdisjoint(usable(data))
    assert data.impressions["booking"].sum() == raw["booked"].sum()
    assert data.requests["time"].min() == pd.Timestamp("2026-01-05")


def test_other_names_and_positions_from_0_give_the_same_log(log, tmp_path):
    names = {"search_id": "srch_id", "venue_id": "prop_id", "time": "date_time", "position": "Rank"}
    other = log.rename(columns=names | {"click": "click_bool", "booking": "isPurchased"})
    other = other.assign(Rank=other["Rank"] - 1, click_bool=np.where(log["click"], "TRUE", ""))
    other.sample(frac=1, random_state=0).to_csv(tmp_path / "x.csv", index=False, na_rep="NULL")
    found, expected = ltr.load_dataset(tmp_path / "x.csv"), read(log)
    for table in ("impressions", "requests", "venues"):
        pd.testing.assert_frame_equal(
            getattr(found, table), getattr(expected, table), check_dtype=False, check_like=True
        )


def test_columns_known_only_afterwards_are_told_by_their_values(log):
    rng, click = np.random.default_rng(0), log["click"] > 0
    per_request = log.groupby("search_id")["booking"].transform("sum")
    leaks = {
        "a": log["revenue"].fillna(0),
        "b": np.where(click, rng.gamma(3, 40, len(log)), rng.exponential(3, len(log))),
        "c": np.select([log["booking"] > 0, click], ["bought", "opened"], "nothing"),
        "d": log["time"].where(click),
        "e": (click | (rng.random(len(log)) < 1 / log["position"])).astype(int),
        "f": per_request,
        "g": log.groupby("venue_id")["click"].transform("mean").round(4),
        "h": (log["position"] - 1) // 5,
        "i": np.arange(len(log)),
        "j": ((log["booking"] > 0) & (rng.random(len(log)) < 0.1)).astype(int),
    }
    data = read(log.assign(**leaks, liked_before=rng.random(len(log)) < 0.1 + 0.3 * click))
    assert usable(data).isdisjoint({"revenue", *leaks})
    assert {"liked_before", "promoted", "distance", "weather", "stars"} <= usable(data)
    assert "b" in usable(read(log.assign(**leaks), "impressions.keep=b"))


def test_tables_beside_a_log_keep_their_names_and_lose_their_outcomes(log, tmp_path):
    venues = log.groupby("venue_id").agg(stars=("stars", "first"), sold=("booking", "sum"))
    venues.rename_axis("hotel_id").assign(rating=9.5).to_csv(tmp_path / "venues.csv")
    requests = log.drop_duplicates("search_id")[["search_id", "time", "weather"]]
    requests.to_csv(tmp_path / "requests.csv", index=False)
    pairs = log[["search_id", "venue_id", "price", "revenue"]]
    pairs.rename(columns={"search_id": "query_id"}).to_csv(tmp_path / "candidates.csv", index=False)
    log[["search_id", "venue_id", "user_id", "position", "click", "booking"]].to_csv(
        tmp_path / "impressions.csv", index=False
    )
    data = ltr.load_dataset(tmp_path)
    assert list(data.candidates) == ["query_id", "doc_id", "price"]
    assert {"stars", "rating_as_given"} <= {*data.venues}
    assert "sold" not in data.venues
    assert data.requests["user_id"].nunique() == log["user_id"].nunique()


def test_a_saved_log_opens_as_it_was(log, tmp_path):
    data = read(log, "impressions.categorical=party")
    again = ltr.load_dataset(ltr.write_dataset(data, tmp_path / "saved"))
    pd.testing.assert_frame_equal(ltr.extract_features(again), ltr.extract_features(data))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"click": None}, "needs a column of clicks.*impressions.columns.click=NAME"),
        ({"position": None}, "needs the position.*order shown"),
        ({"position": [1, 1, 1, 2]}, "row 2: query_id '1' has position 1 twice"),
        ({"position": [1, np.nan, 1, 2]}, "row 2: has a click but no position"),
        ({"click": ["no", "yes", "maybe", "no"]}, "row 3: click 'maybe' is not a number"),
        ({"user_id": [1, 2, 3, 3]}, "row 2: user_id differs"),
    ],
)
def test_a_faulty_log_is_refused_with_its_row(change, message):
    with pytest.raises(InputError, match=message):
        read(TINY.assign(**change).dropna(axis=1, how="all"))


def test_a_stray_word_among_numbers_is_named(log, tmp_path):
    spoilt = log.assign(price=log["price"].astype(object).mask(log.index == 7, "ask"))
    spoilt.to_csv(tmp_path / "log.csv", index=False)
    with pytest.raises(InputError, match=r"log.csv.*9.*price 'ask' is not a number"):
        ltr.load_dataset(tmp_path)


def test_prices_with_a_currency_are_not_taken_for_categories(log):
    with pytest.raises(InputError, match=r"row 1: price '\$[\d.]+' is not a number"):
        read(log.assign(price="$" + log["price"].astype(str)))


def test_the_order_of_the_rows_can_stand_for_positions():
    data = read(TINY.drop(columns="position"), "impressions.columns.position=")
    assert data.impressions["position"].tolist() == [2, 1, 1, 2]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3), st.booleans()), min_size=1))
def test_a_venue_shown_twice_counts_at_its_first_place_with_any_click(rows):
    frame = pd.DataFrame(rows, columns=["query_id", "venue_id", "click"])
    frame["position"] = frame.groupby("query_id").cumcount() + 1
    expected = frame.groupby(["query_id", "venue_id"]).agg({"position": "min", "click": "any"})
    found = read(frame).impressions[["position", "click"]]
    assert found.to_numpy().tolist() == expected.to_numpy().tolist()


def write_parts(log, folder, name):
    """In three files that cut through the lists, of which the second has its columns reversed."""
    for number in range(3):
        part = log[number * 1335 : (number + 1) * 1335].iloc[:, :: -1 if number == 1 else 1]
        write_table(folder / name.format(number + 9), part.reset_index(drop=True))


@pytest.mark.parametrize(
    "name", ["day-{}.csv", "impressions/x{}.tsv.gz", "day={}/part.parquet", "{}.jsonl"]
)
def test_a_log_in_parts_is_the_same_log(log, tmp_path, name):
    write_parts(log, tmp_path, name)
    found, whole = ltr.load_dataset(tmp_path), read(log)
    assert len(found.files) == 3
    columns = ["query_id", "venue_id", "position", "click", "price"]
    pd.testing.assert_frame_equal(
        found.impressions[columns], whole.impressions[columns], check_dtype=False
    )


def test_parts_may_differ_in_a_columns_type_but_not_in_their_columns(tmp_path):
    TINY[:2].assign(user_id=7).to_parquet(tmp_path / "1.parquet")
    TINY[2:].assign(user_id=7.0).to_parquet(tmp_path / "2.parquet")
    assert ltr.load_dataset(tmp_path).requests["user_id"].tolist() == ["7", "7"]
    TINY[2:].to_parquet(tmp_path / "2.parquet")
    with pytest.raises(InputError, match=r"2\.parquet: only one .* has the column 'user_id'"):
        ltr.load_dataset(tmp_path)


def test_logs_of_different_names_are_not_taken_for_parts(tmp_path):
    for name in ("old.csv", "new.csv"):
        TINY.to_csv(tmp_path / name, index=False)
    with pytest.raises(InputError, match=r"has both new\.csv and old\.csv"):
        ltr.load_dataset(tmp_path)


@pytest.mark.parametrize(("bad", "cause"), [("9,a,first,0,", "is not a number"), ("9,a", "fields")])
def test_pieces_keep_cells_whole_and_errors_on_their_lines(tmp_path, monkeypatch, bad, cause):
    monkeypatch.setattr(files, "_BLOCK_BYTES", 64)
    monkeypatch.setattr(parts, "_CELLS_AT_ONCE", 10)
    top = "A title\nquery_id,venue_id,position,click,remark\n"
    rows = "".join(f'{number},a,1,0,"two\nlines"\n\n' for number in range(20))
    (tmp_path / "1.csv").write_text(f"{top}20,a,1,1,\n")
    (tmp_path / "2.csv").write_text(top + rows)
    assert len(ltr.load_dataset(tmp_path).impressions) == 21
    (tmp_path / "2.csv").write_text(f"{top}{rows}{bad}\n")
    with pytest.raises(InputError, match=rf"2\.csv, line 63: .*{cause}"):
        ltr.load_dataset(tmp_path)
