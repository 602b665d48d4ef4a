"""Generated files in the shapes in which the field publishes its data."""

import gzip
import re
import shutil
import zipfile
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


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("excel-name-ids", r"line 32: venue_id '#NAME\?' is an error .* \(79 rows"),
        ("xlsx-formula", r"line 3: the cell E3 \(rating\) has a formula with no stored value"),
        ("half-swapped-dates", "line 3: .* a spreadsheet has swapped their day and month"),
    ],
)
def test_what_a_spreadsheet_has_spoilt_is_refused(case, message):
    with pytest.raises(InputError, match=message):
        ltr.load_dataset(CASES / case)


def test_a_formula_counts_once_it_has_been_worked_out(tmp_path):
    def with_value(value):
        with (
            zipfile.ZipFile(CASES / "xlsx-formula/venues.xlsx") as old,
            zipfile.ZipFile(tmp_path / "venues.xlsx", "w") as new,
        ):
            for name in old.namelist():
                new.writestr(name, re.sub(rb"</f><v ?(/|></v)>", b"</f>" + value, old.read(name)))
        return ltr.load_dataset(tmp_path).venues["rating"].tolist()

    assert with_value(b"<v>4</v>") == [4.5, 4]
    with pytest.raises(InputError, match="E3"):  # as XlsxWriter leaves it
        with_value(b"<v>0</v>")


def test_quotation_marks_between_tabs_are_text():
    names = ltr.load_dataset(CASES / "stray-quotes").venues["name"]
    assert names.tolist() == ['"Joe', "B", 'The 12"', "D"]
    reviews = ltr.load_dataset(CASES / "quoted-reviews").reviews["text"]
    assert set(reviews) == {'"Amazing" they said', '"so good', "meh", 'we said "wow"'}


def test_tsmc_saved_again_as_utf_8():
    assert ltr.load_dataset(CASES / "tsmc-utf8").venues["categories"].tolist() == ["Café"]


@pytest.mark.parametrize("case", ["libcity", "libcity/town.dyna"])
def test_libcitys_times_are_local(case):
    data = ltr.load_dataset(CASES / case)
    assert (len(data.checkins), str(data.checkins["time"][0])) == (900, "2012-05-01 08:29:00")
    first = data.venues.iloc[0]
    assert (first["categories"], round(first["lat"]), round(first["lon"])) == (
        "Coffee Shop",
        41,
        -74,
    )


def test_unless_their_hours_show_utc_as_in_its_gowalla(tmp_path):
    rows = pd.read_csv(CASES / "libcity/town.dyna", parse_dates=["time"])
    rows["time"] -= pd.Timedelta(hours=9)
    rows.to_csv(tmp_path / "a.dyna", index=False, date_format="%Y-%m-%dT%H:%M:%SZ")
    places = "".join(f'{n},Point,"[139.7, 35.7]"\n' for n in range(40))
    (tmp_path / "a.geo").write_text("geo_id,type,coordinates\n" + places)
    (tmp_path / "a.rel").write_text("rel_id,type,origin_id,destination_id\n0,usr,9,10\n1,geo,1,2\n")
    data = ltr.load_dataset(tmp_path)
    assert str(data.checkins["time"][0]) == "2012-05-01 08:29:00+09:00"
    assert data.friends.to_numpy().tolist() == [["9", "10"]]
    declared = ltr.load_dataset(tmp_path, declare="checkins.time_format=%Y-%m-%dT%H:%M:%SZ")
    assert str(declared.checkins["time"][0]) == "2012-04-30 23:29:00"


def test_massive_steps_whole_or_in_parts(tmp_path):
    rows = pd.read_csv(CASES / "massive-steps/town_checkins.csv")
    rows[:700].to_csv(tmp_path / "town_checkins_train.csv", index=False)
    rows[700:].to_csv(tmp_path / "town_checkins_test.csv", index=False)
    for source in (CASES / "massive-steps", CASES / "massive-steps/town_checkins.csv", tmp_path):
        data = ltr.load_dataset(source)
        venues = data.venues.set_index("venue_id")
        assert (len(data.checkins), venues["name"].count()) == (900, 30)
        assert venues.loc["5", ["name", "city", "categories"]].tolist() == [
            "Place 5",
            "Town",
            "Art Museum",
        ]


def test_a_bad_review_is_no_relevant_venue():
    data = ltr.load_dataset(CASES / "recbole-yelp")
    assert sum("Coffee Shop" in cell.split("|") for cell in data.venues["categories"]) == 11
    assert data.venues.loc[0, ["name", "rating", "review_count"]].tolist() == ["Place 0", 4.5, 12]
    reviews = pd.read_csv(CASES / "recbole-yelp/yelp.inter", sep="\t", dtype=str).to_numpy()
    stars = {(person, venue): int(given) for person, venue, given, _ in reviews}
    assert {(r.user_id, r.venue_id): r.rating + 1 for r in data.ratings.itertuples()} == stars
    for protocol in ("auto", "last-checkin"):
        asked = ltr.open_study(data, protocol=protocol).dataset
        answers = asked.qrels.query("relevance > 0").merge(asked.requests)
        assert {stars[r.user_id, r.doc_id] for r in answers.itertuples()} == {3, 4, 5}


def test_the_latest_review_is_the_rating(tmp_path):
    header = "user_id:token\tbusiness_id:token\tstars:float\tdate:float\n"
    (tmp_path / "a.inter").write_text(header + "u\ta\t2\t1335875999\nu\ta\t5\t1335875340\n")
    assert ltr.load_dataset(tmp_path, timezone="UTC").ratings["rating"].tolist() == [1]


def test_merged_repeats_are_visit_counts():
    data = ltr.load_dataset(CASES / "recbole-merged")
    assert (data.checkins, data.visits["count"].sum(), data.venues["lat"].count()) == (
        None,
        900,
        40,
    )
    with pytest.raises(InputError, match="repeats were merged"):
        ltr.run_experiment(data, protocol="last-checkin")


def test_labels_between_0_and_1():
    result = ltr.run_experiment(CASES / "fraction-labels", systems=["lambdamart"])
    assert result.evaluation.mean("lambdamart", "nDCG@10") > 0.98


def test_ms_marcos_run():
    case = CASES / "msmarco-run"
    assert ltr.evaluate(case / "qrels.tsv", case / "run.tsv", "RR@10").mean("run", "RR@10") == 0.375


def test_a_run_that_spells_ids_otherwise_is_refused():
    with pytest.raises(InputError, match=r"document '5\.0' where the qrels have '5'"):
        ltr.evaluate(CASES / "float-ids/qrels.txt", CASES / "float-ids/run.csv")
    qrels = {"051": {"007": 1, "Ab": 1}, "100": {"12": 1}}
    for run, message in [
        ({"051": {"7": 1}, "100": {"12": 1}}, "document '7' where the qrels have '007'"),
        ({"51": {"007": 1}, "100": {"12": 1}}, "query '51' where the qrels have '051'"),
        ({"051": {"ab": 1}}, "document 'ab' where the qrels have 'Ab'"),
    ]:
        with pytest.raises(InputError, match=message):
            ltr.evaluate(qrels, {"run": run})
    distinct = {"051": {"ab": 3, "7": 2, "007": 1}}
    assert ltr.evaluate(qrels, {"run": distinct}, "RR").mean("run", "RR") == pytest.approx(1 / 6)


def test_an_earliest_check_in_at_an_hour_that_comes_twice(cli):
    place = ("--near", "34.05,-118.25", "--time", "2024-11-05 09:00")
    listed = cli("suggest", CASES / "early-checkin", *place).out
    assert re.findall(r"(?:LA|NY) \w+", listed) == ["LA Cafe"]
