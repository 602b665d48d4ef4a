import numpy as np
import pandas as pd
import pytest

import ltr
from ltr.core.errors import InputError
from ltr.core.tables.schema import is_bookkeeping
from ltr.data.declarations import combined
from ltr.features.registry import known_groups


@pytest.fixture
def folder(tmp_path):
    def write(**files):
        for name, text in files.items():
            (tmp_path / ".".join(name.rsplit("_", 1))).write_text(text)
        return tmp_path

    return write


def ratings(values, column="rating", **declared):
    table = {"user": ["u"] * len(values), "venue": [f"v{n:03}" for n in range(len(values))]}
    declare = {"ratings": declared}
    return ltr.make_dataset("x", ratings=table | {column: values}, declare=declare)


@pytest.mark.parametrize(
    ("scale", "given", "ours"),
    [
        ("0-1", [0, 1, -1], [0, 4, np.nan]),
        ("1-5", [1, 4, 5], [0, 3, 4]),
        ([1, 10], [1, 5.5, 10], [0, 2, 4]),
        ("0.5 to 5", [0.5, 2.75, 5], [0, 2, 4]),
        ("-1-1", [-1, 0, 1], [0, 2, 4]),
        ("0-4", [0.5, 1], [0.5, 1]),
    ],
)
def test_any_declared_scale(scale, given, ours):
    np.testing.assert_array_equal(ratings(given, scale=scale).ratings["rating"], ours)


@pytest.mark.parametrize(
    ("given", "offer"),
    [
        ([0, 1, 1], "0-1"),
        ([1, 1], "0-1"),
        ([0.5, 3.5, 4], "0.5-5"),
        ([1, 3, 5], "1-5"),
        ([2, 9], "1-10"),
        ([1, 2, 3, 4] * 5, "1-5 or ratings.scale=0-4"),
        ([0, 1, 2] * 7, "0-5"),
    ],
)
def test_a_scale_is_not_assumed(given, offer):
    with pytest.raises(InputError, match=f"does not look like.*--declare ratings.scale={offer}"):
        ratings(given)


def test_stars_are_out_of_five():
    assert ratings([1, 4, 5], "stars").ratings["rating"].tolist() == [0, 3, 4]
    assert "4 or more is high" in ratings([1, 4, 5], "stars").notes[0]
    with pytest.raises(InputError, match="does not look like"):
        ratings([2, 4], "stars")
    with pytest.raises(InputError, match="row 2: rating 0 is outside 1 to 5"):
        ratings([2, 0], scale="1-5")


def test_venues_out_of_ten():
    venues = {"id": [1], "name": ["a"], "rating": [8.5]}
    with pytest.raises(InputError, match=r"venues\.scale=1-10"):
        ltr.make_dataset("x", venues=venues)
    assert (
        ltr.make_dataset("x", venues=venues, declare="venues.scale=1-10").venues.rating[0] == 4.25
    )


def test_folder_file_and_command_add_up(folder):
    path = folder(
        log_txt="m1;p1;24/05/31;18.30;x\n",
        declare_toml='[checkins]\nfile = "log.txt"\nheader = ["m", "p", "d", "t", "junk"]\n'
        'time_format = "day-first"\ncolumns = {user_id = "m"}',
        study_toml='dataset = "."\n[declare.checkins]\nignore = ["junk"]\ncolumns.venue_id = "p"',
    )
    last = ["checkins.columns.time=d,t", "checkins.time_format=year-first"]
    data = ltr.open_study(path / "study.toml", declare=last).loaded
    assert data.checkins.to_numpy().tolist() == [["m1", "p1", pd.Timestamp("2024-05-31 18:30")]]
    assert data.notes == ()
    assert path / "declare.toml" in data.files


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rating.scale=1-5", "did you mean 'ratings'"),
        ("ratings.scales=1-5", "did you mean 'scale'"),
        ("ratings.scale=5-1", "worst and the best"),
        ("checkins.scale=1-5", "only ratings"),
        ("ratings.columns.user=x", "did you mean 'user_id'"),
        ("checkins.time_format=DD/MM/YYYY", "a pattern with year"),
        ("checkins.time_format=%Y-%m-%d %I:%M", "%I needs %p"),
        ("venues.encoding=klingon", "unknown encoding"),
        ("scale 1-5", "TABLE.KEY=VALUE"),
    ],
)
def test_bad_declarations(text, message):
    with pytest.raises(InputError, match=message):
        combined([text])


def test_a_declared_column_must_exist():
    with pytest.raises(InputError, match="no column 'scor', which is declared; did you mean"):
        ratings([4], "score", columns={"rating": "scor"})


@pytest.mark.parametrize(("ours", "theirs"), [("U01", "u01"), ("007", "7"), ("u1", "u01")])
def test_one_person_in_two_spellings(ours, theirs, tmp_path):
    tables = {
        "requests": {"id": [1, 2], "user": ["same", ours]},
        "ratings": {"user": ["same", theirs], "venue": ["a", "a"], "rating": [4, 4]},
        "likes": {"user": ["same", ours], "title": ["Jazz", "Art"]},
    }
    with pytest.raises(InputError, match=f"row 2: user_id '{ours}' is not in the ratings, but"):
        ltr.make_dataset("x", **tables)
    data = ltr.make_dataset("x", declare="ratings.exact_ids=true", **tables)
    assert f"have no ratings: 1 (50%), such as '{ours}'" in data.notes[0]
    assert ltr.load_dataset(ltr.write_dataset(data, tmp_path)).ratings.equals(data.ratings)


def test_one_venue_in_two_spellings():
    venues = {"id": ["a", "b", "01", "1", "007"], "name": [None] * 5}
    visits = {"user": ["u"] * 3, "venue": ["a", "b", "1"]}
    assert len(ltr.make_dataset("x", venues=venues, visits=visits).venues) == 5
    with pytest.raises(InputError, match="venue_id '7' is not in the venues, but '007' is"):
        ltr.make_dataset("x", venues=venues, visits=visits | {"venue": ["a", "b", "7"]})


def test_judgments_under_another_name(folder):
    lines = "1 0 a 1\n1 0 b 0\n"
    path = folder(requests_csv="id,user\n1,u\n", qrels_2024_txt=lines)
    assert len(ltr.load_dataset(path).qrels) == 2
    with pytest.raises(InputError, match=r"has both qrels_2024\.txt and qrels_2025\.txt"):
        ltr.load_dataset(folder(qrels_2025_txt="1 0 a 2\n"))
    chosen = ltr.load_dataset(path, declare="qrels.file=qrels_2025.txt")
    assert chosen.qrels["relevance"].tolist() == [2]
    assert chosen.notes[-1] == "Files that are not read: qrels_2024.txt."
    (path / "qrels_2025.txt").unlink()
    (path / "qrels_2024.txt").rename(path / "truth.txt")
    with pytest.raises(InputError, match=r"truth\.txt: looks like judgments"):
        ltr.load_dataset(path)
    assert ltr.load_dataset(path, declare="qrels.file=").qrels is None


def test_unused_columns_are_listed(folder):
    data = ltr.load_dataset(folder(venues_csv=",id,name,floor,price\n0,a,A,2,12.50\n"))
    assert data.notes[0].endswith("uses: column 1 (no name) in venues.csv.")
    assert data.venues["price"].isna().all()
    assert data.venues["price_as_given"].tolist() == ["12.50"]


@pytest.fixture
def noise():
    """Five lists of eight, each with its two relevant documents first."""
    rows = pd.DataFrame({"qid": np.arange(40) // 8, "docno": np.arange(40) % 8})
    return rows.assign(noise=np.random.default_rng(0).random(40), label=rows["docno"] < 2)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", np.arange(40) * 3),
        ("x", np.random.default_rng(0).permutation(40)),
        ("position", np.arange(40) % 8),
        ("fold", np.arange(40) // 8),
        ("split", ["train"] * 32 + ["test"] * 8),
        ("Relevant", np.arange(40) % 8 < 2),
        ("userId", np.arange(40) // 16),
    ],
)
def test_bookkeeping_is_no_feature(noise, name, values):
    data = ltr.make_dataset("x", features=noise.assign(**{name: values}))
    assert list(data.features) == ["query_id", "doc_id", "noise"]
    assert name in data.notes[0]


def test_what_bookkeeping_columns_are_used_for(noise, tmp_path):
    table = noise.rename(columns={"label": "relevant"})
    table = table.assign(fold=noise["qid"] % 2, user_id=noise["qid"] // 2, row=noise.index)
    data = ltr.make_dataset("x", features=table, declare="features.keep=row")
    assert data.requests["fold"].tolist() == [0, 1, 0, 1, 0]
    assert data.requests["user_id"].tolist() == [*"00112"]
    assert data.qrels["relevance"].sum() == 10
    assert list(ltr.load_dataset(ltr.write_dataset(data, tmp_path)).features)[2:] == [
        "noise",
        "row",
    ]


def test_a_first_stage_rank_is_a_feature_and_a_copied_label_is_named(noise):
    table = noise.assign(rank=(noise["docno"] + 3) % 8, hit=noise["label"])
    data = ltr.make_dataset("x", features=table)
    assert list(data.features)[2:] == ["noise", "rank", "hit"]
    assert data.notes[0].endswith("look perfect: hit.")


def test_a_visit_reads_its_time_and_season_as_a_table_would():
    visit = ltr.Visit(time="31.5.2024 18.30", season="Fall")
    assert (visit.time, visit.season) == (pd.Timestamp("2024-05-31 18:30"), "autumn")
    for wrong in ({"time": "1900"}, {"time": 1900}, {"season": "monsoon"}):
        with pytest.raises(InputError, match=r"1900' is not a date|not 'monsoon'"):
            ltr.Visit(**wrong)
    with pytest.raises(InputError, match="did you mean 'family'"):
        ltr.Visit(group="famly").as_dataset(ratings([4]), pd.Index([]))


def test_none_of_our_own_features_passes_for_bookkeeping():
    names = [name for group in known_groups().values() for name in group.model.features]
    assert names
    assert not list(filter(is_bookkeeping, names))
