import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ltr.core.errors import InputError
from ltr.data.dataset import Dataset
from ltr.preferences.dmoz.people import infer_interests


def table(*rows):
    return pd.DataFrame(rows[1:], columns=rows[0])


def test_equation_4_counts_each_like_once(sharp):
    found = infer_interests(["Jazz", "Jazz", "Tennis", "Football", "Zzz"], sharp.settings)
    (person,) = found.people.to_dict("records")
    assert (person["likes"], person["matched"]) == (4, 3)
    assert person["Sports"] == pytest.approx((2 + 5 / 22) / 4)
    assert found.coverage == {"name": 0.75, "details": 0, "prior": 0.25}
    assert found.corpus == "pages.csv"


def test_liked_and_then_visited_venues_stand_in_for_likes(sharp):
    dataset = Dataset(
        "town",
        venues=table(("venue_id", "name"), ("j", "Jazz"), ("t", "Tennis"), ("n", "Daily")),
        requests=pd.DataFrame(),
        likes=table(("user_id", "title"), ("a", "Piano")),
        ratings=table(
            ("user_id", "venue_id", "rating", "website_rating"),
            *[("a", "t", 4, 4), ("b", "t", 3, np.nan), ("b", "j", 4, 0), ("c", "j", 1, 1)],
        ),
        checkins=table(("user_id", "venue_id"), ("b", "n"), ("c", "n"), ("c", "n"), ("c", "t")),
    )
    people = infer_interests(dataset, sharp.settings).people
    assert people[["user_id", "Arts", "Sports", "News"]].to_numpy().tolist() == [
        ["a", 1, 0, 0],
        ["b", 0, 1, 0],
        ["c", 0, 0.5, 0.5],
    ]
    assert infer_interests(dataset, sharp.settings, user="b").people["Sports"].tolist() == [1]
    with pytest.raises(InputError, match="no likes, liked venues or check-ins"):
        infer_interests(replace(dataset, likes=None, ratings=None, checkins=None), sharp.settings)


def test_the_command_says_which_corpus_it_used(cli):
    out = cli("interests", "--like", "The Beatles", "--like", "Jazz").out
    assert out.splitlines()[3].startswith("Arts")
    assert "Corpus: bundled (model-written)" in out


def test_the_command_prints_json_and_saves_a_table(cli, pages):
    Path("likes.csv").write_text("user_id,title\n007,Jazz\n8,Tennis\n")
    out = cli(
        "interests", "likes.csv", "--corpus", pages, "--paper", "--json", "--out", "o.csv"
    ).out
    assert json.loads(out)["people"]["007"]["Arts"] == 1
    saved = pd.read_csv("o.csv", dtype={"user_id": str}).set_index("user_id")
    assert saved.loc["8", ["Sports", "corpus"]].tolist() == [1, "pages.csv"]


def test_the_command_reads_a_datasets_folder(cli, pages):
    Path("town").mkdir()
    Path("town/venues.csv").write_text("venue_id,name\nj,Jazz\nt,Tennis\n")
    Path("town/ratings.csv").write_text("user_id,venue_id,rating\na,j,4\na,t,0\n")
    out = cli("interests", "town", "--corpus", pages, "--paper", "--json").out
    assert json.loads(out)["people"]["a"]["Arts"] == 1


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "--like TITLE"),
        (["likes.txt", "--like", "x"], "--like TITLE"),
        (["missing.csv"], "cannot be read"),
        (["likes.txt", "--user", "b"], "the user 'b' likes nothing"),
        (["likes.txt", "--retrieval", "tfidf"], "'bm25', 'dph', 'lm'"),
        (["likes.txt", "--documents", "0"], "documents"),
        (["likes.txt", "--out", "./likes.txt"], "name the file with"),
        (["likes.txt", "--stated", "s.csv", "--user", "you"], "drop --user"),
    ],
)
def test_the_command_refuses_bad_input(cli, args, message):
    Path("likes.txt").write_text("Jazz\n")
    assert message in cli("interests", *args, status=2).err


def test_a_datasets_own_likes_are_never_replaced(cli, tmp_path):
    (tmp_path / "likes.csv").write_text(likes := "user_id,title\n1,Jazz\n")
    assert "is an input" in cli("interests", ".", "--out", "likes.csv", status=2).err
    assert (tmp_path / "likes.csv").read_text() == likes
