import json

import pytest

from ltr.core.errors import InputError
from ltr.data.layouts.listing import Listing
from ltr.data.layouts.trec_batch import read_requests, read_venues
from ltr.data.loading import load_dataset

A, B, C = (f"TRECCS-0000000{n}-9" for n in (1, 2, 3))


def request(number=1, candidates=(C, B), rating=4):
    preferences = [{"documentId": A, "rating": rating, "tags": ["Parks", "ART"]}]
    person = {"id": 7, "gender": "F", "age": "30", "preferences": preferences}
    location = {"id": 9, "name": "Erie", "state": "PA", "lat": 42.1, "lng": -80.1}
    body = {"person": person, "location": location, "group": "Family"}
    return json.dumps({"id": number, "body": body, "candidates": candidates}) + "\n"


def folder(path, files):
    for name, text in files.items():
        (path / name).parent.mkdir(exist_ok=True)
        (path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def test_batch_files(tmp_path):
    files = {
        "batch_requests.json": request(1) + request("2"),
        "collection_2015.csv": f'{B},9,http://example.org,"Tea, Ltd"\n{C},9,htt\n{A},9,,Zoo\n',
        "batchCollectionCategorizedWithId.txt": "Tea\r\n002\r\n9\r\ncafe\r\n\r\nZoo\r\n01\r\nzoo",
        "venues.csv": f"venue_id,name,rating\n{B},,4.5\n",
        "qrels-batch.txt": f"1 0 {B} 1\n",
    }
    dataset = load_dataset(folder(tmp_path, files))
    assert (dataset.track, len(dataset.qrels)) == ("2015", 1)
    assert dataset.requests.iloc[1].dropna().to_dict() == {
        "query_id": "2",
        "user_id": "7",
        "city": "Erie, PA",
        "lat": 42.1,
        "lon": -80.1,
        "group": "family",
        "age": 30,
        "gender": "female",
    }
    assert dataset.ratings["tags"].tolist() == ["art|parks"]
    assert dataset.candidates["doc_id"].tolist() == [B, C, B, C]
    venues = dataset.venues[["name", "categories", "city", "rating"]].astype(object)
    assert venues.fillna(0).to_numpy().tolist() == [
        ["Zoo", "zoo", "Erie, PA", 0],
        ["Tea, Ltd", "cafe", "Erie, PA", 4.5],
        [0, 0, "Erie, PA", 0],
    ]
    assert read_requests(tmp_path / "batch_requests.json")[0]["user_id"].tolist() == ["7", "7"]


def test_titles_lose_their_html_but_the_users_own_names_do_not(tmp_path):
    titles = f"{A},9,,Canoe &amp; Kayak&#39;s &amp...\n{B},9,,AT&T Arts&copy &amp;lt;\n{C},9,,Zoo\n"
    files = {
        "batch_requests.json": request(),
        "collection_2015.csv": titles,
        "venues.csv": f"venue_id,name\n{C},R&amp;B\n",
    }
    names = load_dataset(folder(tmp_path, files)).venues["name"]
    assert names.tolist() == ["Canoe & Kayak's &...", "AT&T Arts&copy &lt;", "R&amp;B"]


def test_2016_candidates_bring_tags(tmp_path):
    files = {"requests.json": request(candidates=[{"documentId": B, "tags": ["Beer", "beer "]}])}
    dataset = load_dataset(folder(tmp_path, files))
    assert (dataset.track, dataset.venues["tags"].fillna("").tolist()) == ("2016", ["", "beer"])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"batch_requests.json": request() + '{"id": 2}'}, "line 2: the request lacks 'body'"),
        ({"batch_requests.json": request() + request(2, rating=9)}, "line 2: rating 9 is outside"),
        ({"batch_requests.json": request() + request(2, rating=0)}, "line 2: .* appears twice"),
        ({"batch_requests.json": request(), "attractions.dat": "no"}, "not the crawl's Java map"),
        ({"batch_requests.json": request(), "collection.csv": "a;b;c;d\n"}, "docid,city,url,title"),
        ({"profiles.csv": ""}, "no examples"),
        ({"profiles.json": "[1]", "examples.csv": ""}, "expected a JSON object of profiles"),
    ],
)
def test_bad_files(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        load_dataset(folder(tmp_path, files))


@pytest.mark.parametrize(
    "profiles",
    [
        {"profiles2013.csv": "id,attraction_id,description,website\n5,51,4,-1\n"},
        {"profiles2013.json": '{"5": [{"attraction_id": "51", "description": 4, "website": -1}]}'},
    ],
)
def test_profile_files(tmp_path, profiles):
    links = {
        "plain": "http://example.org%2Fa%20b",
        "redirect": "http:///biz_redir?url=https%3A%2F%2Fexample.org%2F",
        "without": None,
    }
    listed = [
        {"yelp url": f"http://example.com/{key}", "name": "Café", "url": url, "Lat": 0, "long": 0}
        for key, url in [*links.items(), *links.items()]
    ]
    files = {
        "examples2013.csv": "id,title,description,url\n51,Zoo,Animals.,http://example.org\n",
        "contexts2013.csv": "id,city,state,lat,long\n1,St. Louis,MO,38.6,-90.2\n2,Erie,PA,42,-80\n",
        "venues/Saint_Louis.json": json.dumps({"Venues": listed}, ensure_ascii=False).encode(
            "mac_roman"
        ),
    }
    dataset = load_dataset(folder(tmp_path, files | profiles))
    assert (dataset.track, dataset.requests["query_id"].tolist()) == ("2013", ["5-1", "5-2"])
    assert dataset.ratings[["rating", "website_rating"]].fillna(99).to_numpy().tolist() == [[4, 99]]
    assert dataset.venues.query("lat == 38.6")[["name", "url"]].to_numpy().tolist() == [
        ["Café", "http://example.org/a%20b"],
        ["Café", "https://example.org/"],
        ["Café", "http://example.com/without"],
    ]


def test_2015(data):
    dataset = load_dataset("trec-cs-2015", data)
    assert (len(dataset.requests), dataset.requests["user_id"].nunique()) == (211, 209)
    assert (len(dataset.qrels), len(dataset.venues), len(dataset.official_runs)) == (6330, 8794, 21)
    assert dataset.candidates.equals(dataset.qrels[["query_id", "doc_id"]])
    judged = dataset.venues.set_index("venue_id").loc[dataset.qrels["doc_id"]]
    assert judged[["rating", "review_count"]].notna().mean().round(2).tolist() == [0.69, 0.51]
    assert judged["categories"].notna().mean() > 0.825
    assert dataset.venues["tags"].isna().all()  # those of 2016 were given after the judging
    assert set(dataset.requests["city"]) <= set(dataset.venues["city"])
    for facet, values in dataset.appropriateness.groupby("facet")["value"]:
        assert set(dataset.requests[facet].dropna()) == set(values)
    assert load_dataset("trec-cs-2015", data).venues.equals(dataset.venues)  # now from the cache


@pytest.mark.parametrize(
    ("year", "people", "requests"),
    [("2013", 562, 562 * 50), ("2014", 116, 116 * 50), ("2016", 27, 62)],
)
def test_other_years(data, year, people, requests):
    dataset = load_dataset(f"trec-cs-{year}", data)
    assert (dataset.track, dataset.ratings["user_id"].nunique()) == (year, people)
    assert len(dataset.requests.dropna(subset=["city", "lat", "lon"])) == requests
    named = dataset.venues.set_index("venue_id")["name"][dataset.ratings["venue_id"]].notna()
    assert set(named) == {year != "2016"}  # 2016 has names only with its own collection
    if year == "2013":
        assert dataset.venues["city"].nunique() == 50
        assert dataset.venues["url"].str.fullmatch(r"https?://[\w-]+\.\S+").all()


def test_a_collections_totals_are_no_venue(tmp_path):
    (tmp_path / "collection.csv").write_text(f"{A},9,,\nmine,9,,Zoo\nTotal,18,,\n")
    assert read_venues(Listing(tmp_path), [], {})["venue_id"].tolist() == [A, "mine"]


def test_a_collection_loses_its_header_empty_rows_and_stray_blanks(tmp_path):
    rows = "docid,city,url,title\n,,,\nTRECCS-00000001-5, 5,, Old\u00a0Mill \n,,,\n"
    (tmp_path / "collection.csv").write_text(rows, "utf-8")
    venues = read_venues(Listing(tmp_path), [], {"5": "Erie"})
    assert venues[["city", "name"]].to_numpy().tolist() == [["Erie", "Old Mill"]]
