import json
import re
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import ltr
from ltr.components.world import Audience
from ltr.data.protocols.registry import PROTOCOLS
from ltr.data.protocols.settings import ProtocolName
from ltr.history.histories import Histories

CHECK_INS = ["distance", "popularity", "history", "routine", "flows", "geography", "collaborative"]
QUICK = {"rankers": {"lambdamart": {"trees": 5}, "network": {"epochs": 1, "networks": 1}}}


def log(text):
    """Check-ins from words such as `Ua1`: the person U at the venue a, on hour 1."""
    rows = [
        (w[0], w[1], pd.Timestamp("2024-01-01") + pd.Timedelta(hours=int(w[2:])))
        for w in text.split()
    ]
    return ltr.make_dataset(
        "log", checkins=pd.DataFrame(rows, columns=["user_id", "venue_id", "time"])
    )


def questions(data, split="test"):
    asked = data.requests[data.requests["split"] == split].merge(data.qrels)
    hours = (asked["time"] - pd.Timestamp("2024-01-01")) // pd.Timedelta(hours=1)
    return [*zip(asked["user_id"], asked["venue_id"], hours, asked["doc_id"], strict=True)]


def test_every_protocol_can_be_named():
    assert {*get_args(ProtocolName)} == {"auto", *PROTOCOLS}


def test_last_checkin_by_hand():
    # Of 20 rows, 16 train. W has none after the cut, and X none before it.
    early = " ".join(f"Wc{hour}" for hour in range(4, 17))
    data = ltr.open_study(
        log(f"Ua1 Ub2 Va3 {early} Ua20 Xa21 Vc22 Uz23"), protocol="last-checkin"
    ).dataset
    assert questions(data) == [("U", "a", 23, "z"), ("V", "a", 22, "c")]
    assert questions(data, "train")[:2] == [("U", "a", 2, "b"), ("W", "c", 5, "c")]
    assert (len(data.checkins), data.own_checkins["user_id"].tolist()) == (16, ["U"])
    assert data.venues["venue_id"].tolist() == ["a", "b", "c"]
    audience = Audience(ltr.open_study(data).model_for(data)[1], data)
    assert [audience.history(row)["venue_id"].sum() for row in (0, 1, 2)] == ["aba", "a", "a"]


@pytest.mark.parametrize(("last", "answer"), [("Ub30 Ua30", "a"), ("Ua30 Ub30", "b")])
def test_the_files_order_settles_equal_times(last, answer):
    data = log(" ".join(f"U{'ab'[hour % 2]}{hour}" for hour in range(8)) + " " + last)
    ((*_, found),) = questions(ltr.open_study(data, protocol="last-checkin").dataset)
    assert found == answer


@pytest.mark.parametrize(("tell_time", "hour"), [(False, 201), (True, 225)])
def test_trajectories_by_hand(tell_time, hour):
    # V's two check-ins are no trajectory, and a gap of 24 hours does not end one.
    trained = " ".join(f"U{'ab'[hour % 2]}{hour}" for hour in range(24))
    data = log(f"{trained} Va100 Vb101 Ua150 Ub151 Uz152 Ua200 Ub201 Ua225")
    study = ltr.open_study(data, protocol="trajectories", split={"tell_time": tell_time})
    assert questions(study.dataset) == [("U", "b", hour, "a")]
    assert "first 24 of their 30" in study.dataset.notes[-1]


# Of 64 rows, 51 train. Then U has the trajectories c d c, a z b and, from row 57, the last two.
_TRAINED = " ".join(f"U{'ab'[hour % 2]}{hour}" for hour in range(51))
_TRIPS = f"{_TRAINED} Uc100 Ud101 Uc102 Ua150 Ub151 Ua152 Ub200 Uy201 Ua202 Ub250 Ua251 Ub252 Uz253"


@pytest.mark.parametrize(
    ("paper", "expected"),
    [
        ("sthgcn", [("U", "y", 201, "a")]),
        ("getnext", [("U", "a", 251, "b")]),
        ("llm4poi", [("U", "b", 200, "a"), ("U", "a", 251, "b")]),
    ],
)
def test_each_papers_questions_by_hand(paper, expected):
    study = ltr.open_study(log(_TRIPS), protocol="trajectories", split={"questions": paper})
    assert questions(study.dataset) == expected


@pytest.mark.parametrize(
    ("sees", "trained", "since"),
    [("all", 51, "cdcababy"), ("training", 51, "by"), ("trajectory", 0, "by")],
)
def test_each_papers_history_by_hand(sees, trained, since):
    split = {"sees": sees, "tell_time": True}
    study = ltr.open_study(log(_TRIPS), protocol="trajectories", split=split)
    data = study.dataset
    audience = Audience(study.world, data)
    (row,) = np.flatnonzero(data.requests["split"] == "test")
    expected = ("ab" * 26)[:trained] + since
    assert "".join(audience.history(row)["venue_id"]) == expected
    past = Histories(audience).of(np.array([row]))
    assert "".join(data.venues["venue_id"][past.venue]) == expected


def test_a_training_request_knows_nothing_of_its_gap(town):
    study = ltr.open_study(town, protocol="trajectories", split={"sees": "training"})
    data = study.dataset
    requests = data.requests

    def rows(data, request):
        data = replace(data, requests=requests.loc[[request]].reset_index(drop=True))
        return ltr.extract_features(data, as_given=True)

    def moved(table, request):
        own = requests.loc[request]
        hidden = table["time"].between(own["known_until"], own["hidden_until"], "left")
        assert hidden.any()
        return table.assign(venue_id=table["venue_id"].mask(hidden, table["venue_id"][0]))

    gaps = (requests["hidden_until"] - requests["known_until"])[requests["split"] == "train"]
    changed = replace(data, checkins=moved(data.checkins, gaps.idxmax()))
    pd.testing.assert_frame_equal(rows(data, gaps.idxmax()), rows(changed, gaps.idxmax()))


def test_a_venue_from_someone_elses_later_check_in_is_no_candidate():
    early = " ".join(f"{person}a{hour}" for hour in range(8) for person in "UV")
    data = log(f"{early} Uz20 Ua21 Vb22 Vz23")
    places = data.venues.assign(lat=60.0, lon=[25.0, 25.001, 25.002])
    study = ltr.open_study(replace(data, venues=places), protocol="last-checkin")
    lists = study.lists.frame().groupby("query_id")["doc_id"].sum()
    assert (lists["U"], lists["V"]) == ("az", "ab")


def test_validation_is_cut_from_the_training_part(town):
    test = ltr.open_study(town, protocol="last-checkin").dataset
    validation = ltr.open_study(town, protocol="last-checkin", split={"validation": True}).dataset
    assert validation.requests["time"].max() <= test.checkins["time"].max()
    assert len(validation.checkins) == int(0.8 * len(test.checkins))


def test_minimum_check_ins():
    data = log("Ua1 Ua2 Ua3 Ub4 Va5 Vc6 Vc7 Wa8 Wd9")
    split = {"min_venue_checkins": 2, "min_person_checkins": 3}
    study = ltr.open_study(data, protocol="next-move", split=split | {"min_person_checkins": 1})
    assert "7 of 9 rows stay" in study.dataset.notes[0]
    assert "6 of 9 rows stay" in ltr.open_study(data, split=split).dataset.notes[0]


@pytest.mark.parametrize("bare", [False, True])
def test_changing_the_answers_leaves_the_runs_the_same(town, bare):
    def runs(checkins):
        venues = None if bare else town.venues
        data = ltr.make_dataset("town", venues=venues, checkins=checkins)
        experiment = ltr.run_experiment(data, protocol="last-checkin", **QUICK)
        return {name: run.to_csv() for name, run in experiment.runs.items()}, experiment

    checkins = town.checkins
    answers = ~checkins["user_id"].duplicated(keep="last") & (checkins.index >= 0.8 * len(checkins))
    other = "unheard-of" if bare else town.venues["venue_id"][0]
    before, experiment = runs(checkins)
    assert before == runs(checkins.assign(venue_id=checkins["venue_id"].mask(answers, other)))[0]
    assert {*experiment.run("ensemble")["query_id"]} == {*checkins["user_id"][answers]}


def test_nobody_sees_another_persons_check_ins_after_the_training_part(town):
    data = ltr.open_study(town, protocol="last-checkin").dataset
    person = data.own_checkins["user_id"][0]
    alone = replace(data, own_checkins=data.own_checkins[data.own_checkins["user_id"] == person])

    def features(data):
        chunks = ltr.open_study(town, features={"groups": CHECK_INS}).features(data)
        return pd.concat(chunks).set_index("query_id").loc[person]

    pd.testing.assert_frame_equal(features(data), features(alone), check_exact=True)
    assert not features(data).equals(features(replace(data, own_checkins=None)))


def test_a_model_does_not_learn_from_the_test_questions(town):
    study = ltr.open_study(town, protocol="last-checkin", features={"groups": "routine"})
    run = ltr.rank(ltr.train(study, "linear"), study)
    expected = ltr.run_experiment(study, "linear").run("linear")
    assert run["doc_id"].tolist() == expected["doc_id"].tolist()


def test_new_york_gives_the_published_questions(data):
    published = json.loads((data / "next-venue/gnpr-sid/test_id.json").read_text())
    pattern = r"When (.{16}) user_(\d+) is"
    theirs = pd.DataFrame(
        [(*re.search(pattern, q["input"]).groups(), q["output"].strip("<>")) for q in published],
        columns=["time", "user_id", "doc_id"],
    )

    def ours(source, **settings):
        found = ltr.open_study(source, data_dir=data, **settings).dataset
        asked = found.requests[found.requests["split"] == "test"].merge(found.qrels)
        assert len(found.checkins) == 118_350
        return asked.assign(time=asked["time"].dt.strftime("%Y-%m-%d %H:%M"))[[*theirs]], found

    asked, _ = ours("next-venue/gnpr-sid")
    assert {*asked.itertuples(index=False)} == {*theirs.itertuples(index=False)}

    # The published files have other ids, which check-ins of the same minute give away.
    as_published = {"protocol": "last-checkin", "split": {"keep_repeats": True}}
    asked, _ = ours(data / "nyc-checkins", timezone="America/New_York", **as_published)
    rows = pd.read_csv(data / "nyc-checkins/checkins.csv", dtype=str)
    local = pd.to_datetime(rows["time"]).dt.tz_convert("America/New_York").dt.tz_localize(None)
    rows["time"] = local
    known = ltr.load_dataset("next-venue/gnpr-sid", data).checkins

    def key(column, on):
        both = rows.merge(known, on=on).drop_duplicates()
        pairs = both.value_counts([f"{column}_x", f"{column}_y"]).reset_index()
        return pairs.groupby(f"{column}_x")[f"{column}_y"].first()

    people = key("user_id", "time")
    rows["user_id"] = rows["user_id"].map(people)
    venues = key("venue_id", ["time", "user_id"])
    renamed = asked.assign(user_id=asked["user_id"].map(people), doc_id=asked["doc_id"].map(venues))
    both = renamed.merge(theirs, on=["user_id", "time"], suffixes=("", "_theirs"))
    assert len(both) == len(asked) == 876
    # The two copies put some check-ins of one minute in different orders.
    differ = both[both["doc_id"] != both["doc_id_theirs"]].astype({"time": known["time"].dtype})
    same_minute = differ.rename(columns={"doc_id": "venue_id"}).merge(known).drop_duplicates()
    assert len(differ) == len(same_minute) == 11


def test_the_published_test_file_gives_each_papers_questions(data):
    path = data / "next-venue/getnext/NYC_test.csv"
    york = ltr.load_dataset(data / "nyc-checkins", timezone="America/New_York")
    ends = pd.read_csv(path).groupby("trajectory_id")["UTC_time"].max()
    for paper, count in {"getnext": 1355, "llm4poi": 1452, "sthgcn": 1362}.items():
        split = {"test_file": path, "tell_time": True, "keep_repeats": True, "questions": paper}
        found = ltr.open_study(york, protocol="trajectories", split=split).dataset
        asked = found.requests[found.requests["split"] == "test"].set_index("query_id")
        assert (len(found.checkins), len(asked)) == (84_540, count)
    assert (pd.to_datetime(ends[asked.index]).dt.floor("min") == asked["time"]).all()
    assert "3 of the 1,362 answers repeat" in found.notes[-1]


@pytest.fixture
def folder(tmp_path):
    files = {
        "train": "1\t10\t3\n1 11 1\n2\t10\t1\n2\t12\t1\n\n",
        "tune": "1\t12\t1\n",
        "test": "1\t13\t2\r\n2\t11\t1\r\n",
        "poi_coos": "".join(f"{v}\t60.{v}\t24.9\n" for v in range(10, 14)),
        "social_relations": "1\t2\n",
    }
    for name, text in files.items():
        (tmp_path / f"Town_{name}.txt").write_text(text)
    return tmp_path


def test_a_folder_of_train_tune_and_test(folder):
    study = ltr.open_study(folder)
    assert study.dataset.qrels.to_numpy().tolist() == [
        ["1", "13", 1],
        ["2", "11", 1],
        ["tune-1", "12", 1],
    ]
    assert [fold.test.tolist() for fold in study.folds()] == [[True, True, False]]
    lists = study.lists.frame().groupby("query_id")["doc_id"].agg(list).to_dict()
    assert lists == {"1": ["12", "13"], "2": ["11", "13"], "tune-1": ["12", "13"]}
    again = ltr.open_study(ltr.write_dataset(study.loaded, folder / "copy"))
    assert again.table.to_frame().equals(study.table.to_frame())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\t13\n", "line 1: expected"),
        ("1 13 1\n1 9 x\n", "line 2"),
        ("1 10 1\n", "both train and test"),
    ],
)
def test_a_bad_file_of_visits_is_named(folder, text, message):
    (folder / "Town_test.txt").write_text(text)
    with pytest.raises(ltr.InputError, match=message):
        ltr.load_dataset(folder)


def test_a_table_of_visit_counts_is_split_within_each_person():
    person, venue = np.divmod(np.arange(60), 10)
    visits = pd.DataFrame({"user_id": person, "venue_id": venue + person, "count": 2})
    data = ltr.open_study(ltr.make_dataset("counts", visits=visits)).dataset
    held = data.qrels.merge(data.requests)
    assert data.visits.groupby("user_id").size().tolist() == [7] * 6
    assert held.groupby(["split", "user_id"]).size().tolist() == [2] * 6 + [1] * 6
    assert held.merge(
        data.visits, left_on=["user_id", "doc_id"], right_on=["user_id", "venue_id"]
    ).empty


def test_new_venues_from_check_ins_count_only_earlier_visits():
    data = log(" ".join(f"U{v}{hour}" for hour, v in enumerate("aabcdefghaija")))
    found = ltr.open_study(data, protocol="new-venues").dataset
    assert found.visits["count"].tolist() == [2, 1, 1, 1, 1, 1, 1]
    assert found.qrels["doc_id"].tolist() == ["i", "j", "h"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"protocol": "last"}, "last-checkin"),
        ({"split": {"tell_time": True}}, "goes with --protocol trajectories"),
        ({"split": {"validation": True}}, "goes with a --protocol"),
        ({"protocol": "trajectories"}, "too few check-ins"),
        ({"split": {"min_venue_checkins": 9}}, "lower the minimums"),
    ],
)
def test_mistakes(settings, message):
    with pytest.raises(ltr.InputError, match=message):
        ltr.run_experiment(log("Ua1 Ub2"), **settings)


@pytest.mark.parametrize(
    ("protocol", "split", "format"),
    [("last-checkin", {}, "csv"), ("trajectories", {"sees": "training"}, "parquet")],
)
def test_a_dataset_that_is_cut_already_keeps_its_questions(town, protocol, split, format, tmp_path):
    data = ltr.open_study(town, protocol=protocol, split=split).dataset
    assert ltr.open_study(data).dataset.qrels.equals(data.qrels)
    saved = ltr.write_dataset(data, tmp_path / "cut", format)
    again = ltr.open_study(saved).dataset
    for table in ("own_checkins", "checkins", "qrels"):
        assert getattr(again, table).to_csv() == getattr(data, table).to_csv()
    assert again.requests[[*data.requests]].to_csv() == data.requests.to_csv()

    (saved / f"own_checkins.{format}").unlink()
    for source, settings in (
        (data, {"protocol": "next-move"}),
        (data, {"split": {"validation": True}}),
        (saved, {}),
    ):
        with pytest.raises(ltr.InputError, match="start from the whole"):
            ltr.run_experiment(source, **settings)


@pytest.mark.parametrize(("protocol", "kept"), [("last-checkin", 8), ("new-venues", 7)])
def test_reviews_do_not_give_the_answers_away(protocol, kept):
    data = log(" ".join(f"U{v}{hour}" for hour, v in enumerate("abcdefghij")))
    data = replace(data, reviews=data.checkins.assign(text="good"))
    reviews = ltr.open_study(data, protocol=protocol).dataset.reviews
    assert reviews["venue_id"].tolist() == [*"abcdefghij"[:kept]]


def test_the_selection_counts_a_table_of_visits(folder):
    selection = {"most_visited": 2, "sampled": 0}
    (folder / "Town_train.txt").write_text("1 10 3\n1 11 1\n2 10 1\n2 12 2\n")
    lists = ltr.open_study(folder, candidates={"selection": selection}).lists.frame()
    assert {*lists["doc_id"]} == {"12"}  # both have been to 10
