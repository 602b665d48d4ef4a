import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import ltr

NAMES = ("--group-id", "G", "--run-id", "R")


@pytest.mark.parametrize(("year", "requests"), [(2015, 211), (2016, 62)])
def test_batch_submissions(cli, data, year, requests):
    cli("submit", f"trec-cs-{year}", *NAMES, "--data", data, "--out", "run.json")
    cli("validate", "run.json", f"trec-cs-{year}", "--data", data)
    assert len([json.loads(line) for line in Path("run.json").read_text().splitlines()]) == requests


def test_2013_from_a_model_of_2014(data, tmp_path):
    whole = ltr.load_dataset("trec-cs-2013", data)
    people = whole.requests["user_id"].unique()[:20]
    requests = whole.requests[whole.requests["user_id"].isin(people)].reset_index(drop=True)
    ltr.submit(
        replace(whole, requests=requests),
        tmp_path / "run.csv",
        group_id="G",
        run_id="R",
        system=ltr.train("trec-cs-2014", "linear", data_dir=data),
        data_dir=data,
        candidates={"radius_km": 400},
    )
    rows = pd.read_csv(tmp_path / "run.csv", usecols=["profile", "context"]).value_counts()
    assert (len(rows), rows.quantile(0.1), rows.max()) == (20 * 50, 50, 50)


def test_a_model_of_2015_needs_what_2013_lacks(cli, data):
    cli("train", "trec-cs-2015", "--system", "pitt", "--data", data)
    args = ("submit", "trec-cs-2013", *NAMES, "--model", "model.json", "--data", data)
    assert "no venue categories" in cli(*args, "--out", "run.csv", status=2).err
    assert not Path("run.csv").exists()


def test_a_description_names_only_a_venue_that_the_person_liked(town, tmp_path):
    requests = town.requests.drop_duplicates("user_id", ignore_index=True)
    requests["query_id"] = requests["user_id"] + "-1"
    venues = town.venues.assign(
        url=town.venues["url"].mask(town.venues.index < 9, "http://a.example")
    )
    venues.loc[10:20, "url"] = None
    path = tmp_path / "run.csv"
    ltr.submit(
        replace(town, requests=requests, venues=venues), path, group_id="G", run_id="R", year=2014
    )
    rows = pd.read_csv(path)
    assert not rows.duplicated(["profile", "url"]).any()
    named = rows.assign(
        name=rows["description"].str.extract(r"Like (.*), which you liked\.$")
    ).dropna(subset="name")
    liked = town.ratings[town.ratings[["rating", "website_rating"]].max(axis=1) >= 3].merge(
        venues, on="venue_id"
    )
    pairs = set(zip(named["profile"], named["name"], strict=True))
    assert pairs
    assert pairs <= set(zip(liked["user_id"], liked["name"], strict=True))


def test_own_data_needs_a_year(cli):
    assert "--year" in cli("submit", "demo", *NAMES, "--out", "run.csv", status=2).err


def test_2016_does_not_favour_the_venues_that_2015_knows(data, tmp_path):
    known = set(ltr.load_dataset("trec-cs-2015", data).venues["venue_id"])
    ltr.submit("trec-cs-2016", path := tmp_path / "s.json", group_id="g", run_id="r", data_dir=data)
    lists = [json.loads(line)["body"]["suggestions"] for line in path.read_text().splitlines()]
    tops = [venue in known for venues in lists for venue in venues[:5]]
    assert sum(tops) / len(tops) < 0.3  # they are 18% of the candidates
