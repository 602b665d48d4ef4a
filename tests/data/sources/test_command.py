import json
from pathlib import Path

import pandas as pd
import pytest

import ltr
from ltr.data.loading import load_dataset

FILES = {
    "venues": "venue_id,name,city\ne1,Joe's Tavern,Home\ne2,The Ink,Home\ne3,Nowhere,Home\n",
    "requests": "query_id,user_id,lat,lon\nq1,ale,10,20\nq2,art,10,20\nq3,ale,50,20\n",
    "ratings": "user_id,venue_id,rating\nale,e1,4\nale,e3,1\nart,e2,3\n",
}


@pytest.fixture
def trip(cli, server):
    """A dataset whose examples have only titles, and a service that knows three towns."""
    Path("trip").mkdir()
    for table, text in FILES.items():
        Path(f"trip/{table}.csv").write_text(text)
    Path("trip.toml").write_text('dataset = "trip"\n[candidates]\nminimum = 0\n')
    rows = [
        ("bar1", "First", "Bars", 10, "A"),
        ("bar2", "Second", "Bars", 50, "B"),
        ("museum", "Third", "Museums", 10, "A"),
        ("joe", "Joes Tavern", "Bars", 30, "Home"),
        ("namesake", "Joe's Tavern", "Hotels", 70, "Elsewhere"),
        ("ink", "The Ink Museum", "Museums", 30, "Home"),
        ("decoy", "Nowhere Near Done", "Parks", 30, "Home"),
    ]
    server.places = [
        dict(zip(("id", "name", "kind", "lat", "city"), r, strict=True), lon=20) for r in rows
    ]


@pytest.mark.usefixtures("trip")
def test_examples_are_looked_up_and_each_context_is_searched_by_category(cli, server):
    planned = json.loads(
        cli("candidates", "trip.toml", "--source", "yelp", "--dry-run", "--json").out
    )
    assert (planned, server.calls) == ({"yelp": 3 + 2 * (1 + 3)}, [])
    facts = json.loads(
        cli("candidates", "trip.toml", "--source", "yelp", "--save", "mine", "--json").out
    )
    assert (facts["matched"], facts["unmatched"]) == (2, ["Nowhere"])
    assert [call["location"] for call in server.calls[:3]] == ["Home"] * 3
    assert [call.get("term") for call in server.calls[3:]] == [None, "bar", "museum"] * 2
    table = pd.read_csv("candidates/trip.csv").to_numpy().tolist()
    assert table == [["q1", "bar1"], ["q2", "museum"], ["q3", "bar2"]]
    saved = load_dataset("mine").venues.set_index("venue_id")["categories"]
    assert saved.dropna().to_dict() == {
        "bar1": "Bars",
        "bar2": "Bars",
        "e1": "Bars",
        "e2": "Museums",
        "museum": "Museums",
    }


@pytest.mark.usefixtures("trip")
def test_a_quota_leaves_no_output(cli, server):
    server.quota = 4
    done = cli("candidates", "trip", "--source", "yelp", "--save", "mine", status=2)
    assert "resume" in done.err
    assert not any([done.out, Path("candidates").exists(), Path("mine").exists()])


@pytest.mark.usefixtures("trip")
def test_venues_near_a_place_are_printed_or_saved(cli):
    query = ("candidates", "--source", "yelp", "--near", "10,20", "--radius-km", 5)
    (row,) = json.loads(cli(*query, "--category", "bar", "--json").out)
    assert (row["venue_id"], row["lat"], row["rating"], row["distance_km"]) == ("bar1", 10, None, 0)
    assert "Third" in cli(*query).out
    assert cli(*query, "--category", "zoo", "--json").out == "[]\n"
    assert "24 hours" in cli(*query, "--out", "venues.csv").err
    assert "Third" in cli("candidates", "--source", "venues.csv", "--category", "museum").out
    cli(*query, "--save", "city")
    assert load_dataset("city").venues["venue_id"].tolist() == ["bar1", "museum"]


@pytest.mark.usefixtures("trip")
def test_a_datasets_lists_and_their_recall(cli):
    Path("trip/venues.csv").write_text("venue_id,name,lat,lon\ne1,A,10,20\ne2,B,10,20\ne3,C,0,0\n")
    judged = json.loads(cli("candidates", "trip", "--judged", "--json").out)
    assert (judged["requests"], judged["candidates"]) == (1, 1)
    Path("trip/qrels.txt").write_text("q1 0 e2 1\nq1 0 unknown 1\n")
    facts = json.loads(cli("candidates", "trip", "--out", "c.tsv", "--json").out)
    assert facts == {
        "requests": 3,
        "candidates": 2,
        "fewest": 0,
        "most": 1,
        "recall": 0.5,
        "file": "c.tsv",
    }
    assert Path("c.tsv").read_text() == "query_id\tdoc_id\nq1\te2\nq2\te1\n"


@pytest.mark.usefixtures("trip")
@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("", "give a DATASET"),
        ("--near 10", "not a place"),
        ("--near 10,20 --radius-km -1", "greater than 0"),
        ("--near 10,20 --radius-km nan", "finite"),
        ("--near 10,20 --radius-km 60", "at most 50 km"),
        ("--near 10,20 --category establishment", "too general"),
        ("--near 10,20 --out venues.xlsx", "name the file"),
        ("--near 10,20 --save trip", "exists already"),
        ("--source trip/venues.csv --radius-km 2", "needs a centre"),
        ("--source trip/venues.csv --out trip/venues.csv", "is an input"),
        ("trip --out trip/ratings.csv", "is an input"),
        ("trip --near 10,20", "does not go with"),
        ("trip --dry-run", "needs --source"),
        ("trip", "no request of trip has a venue in reach"),
    ],
)
def test_refusals_come_before_any_call(cli, server, args, message):
    assert message in cli("candidates", *args.split(), status=2).err
    assert not server.calls


def test_categories_may_share_an_option_and_a_misspelt_one_is_named(cli):
    Path("v.csv").write_text("id,name,category\na,A,Museum\nb,B,Park\nc,C,Bar\n")
    found = cli("candidates", "--source", "v.csv", "--category", "musuem,park", "--json")
    assert [venue["venue_id"] for venue in json.loads(found.out)] == ["b"]
    assert "no 'musuem' here; did you mean 'museum'?" in found.err
    assert "give it as --source" in cli("candidates", "v.csv", status=2).err
    over_itself = cli("candidates", "--source", "table:v.csv", "--out", "v.csv", status=2)
    assert "is an input" in over_itself.err


def test_a_source_that_covers_no_request_is_refused(cli):
    Path("far.csv").write_text("id,name,category,lat,lon\na,A,Park,60.17,24.94\n")
    refused = cli("candidates", "demo", "--source", "far.csv", "--save", "new", status=2)
    assert "no venues near the requests" in refused.err
    assert [path.name for path in Path().iterdir() if path.name != "cache"] == ["far.csv"]


def test_the_seed_reaches_the_candidates_unless_they_have_their_own(cli):
    sample = "selection = { most_visited = 0, sampled = 30, min_visits = 0 }"
    Path("free.toml").write_text(f'dataset = "demo"\n[candidates]\n{sample}\n')
    Path("fixed.toml").write_text(Path("free.toml").read_text() + "seed = 0\n")

    def drawn(file, seed):
        cli("candidates", file, "--select", "--seed", seed, "--out", "lists.csv")
        return set(pd.read_csv("lists.csv")["doc_id"])

    first, second = drawn("free.toml", 0), drawn("free.toml", 1)
    assert first == drawn("fixed.toml", 1) != second
    assert len(second) <= 30
    features = ltr.extract_features("free.toml", seed=1, features={"groups": ["distance"]})
    assert set(features["doc_id"]) == second


def test_the_lists_are_written_from_python(tmp_path):
    town = ltr.generate_city(people=5, venues=80)
    facts = ltr.write_candidates(town, tmp_path / "lists.csv", candidates={"per_category": 1})
    written = pd.read_csv(facts["file"])
    assert written.equals(ltr.generate_candidates(town, per_category=1).astype(written.dtypes))


@pytest.mark.usefixtures("trip")
def test_a_dataset_takes_the_reviews_of_its_new_venues_and_of_its_examples(cli):
    Path("trip/reviews.csv").write_text("venue_id,text\ne2,Own words\n")
    Path("yelp-data").mkdir()
    places = {"joe": ("Joe's Tavern", 30, "Home"), "bar": ("First", 10, "A")}
    for name, (title, lat, city) in places.items():
        facts = {
            "name": title,
            "latitude": lat,
            "longitude": 20,
            "city": city,
            "categories": "Bars",
        }
        for table, row in (("business", facts), ("tip", {"text": name, "date": "2019-01-05"})):
            with Path(f"yelp-data/{table}.json").open("a") as file:
                print(json.dumps(row | {"business_id": name}), file=file)
    cli("candidates", "trip", "--source", "yelp-data", "--save", "mine")
    reviews = load_dataset("mine").reviews.set_index("venue_id")["text"].to_dict()
    assert reviews == {"bar": "bar", "e1": "joe", "e2": "Own words"}
