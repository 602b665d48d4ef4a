import pytest
from pandas.testing import assert_frame_equal

from ltr.core.errors import InputError
from ltr.core.tables.schema import TABLES
from ltr.data.demo import generate_city
from ltr.data.folders import LAYOUTS, write_dataset
from ltr.data.layouts.listing import Contents
from ltr.data.loading import load_dataset, make_dataset
from ltr.data.protocols.registry import apply_protocol


@pytest.fixture(scope="module")
def city():
    return generate_city(people=3, venues=20, examples=6, weeks=1, timezone="Europe/Helsinki")


def assert_same(first, second):
    for table in TABLES:
        if getattr(first, table) is None:
            assert getattr(second, table) is None
        else:
            assert_frame_equal(getattr(first, table), getattr(second, table), check_exact=True)
    for fact in ("timezone", "track", "generated", "protocol", "notes"):
        assert getattr(first, fact) == getattr(second, fact)


@pytest.mark.parametrize("kind", ["csv", "tsv.gz", "jsonl", "parquet"])
def test_a_written_dataset_is_read_back(city, tmp_path, kind):
    assert_same(city, load_dataset(write_dataset(city, tmp_path / "city", kind)))


def test_derived_judgments_are_read_back(city, tmp_path):
    judged = apply_protocol(make_dataset("x", venues=city.venues, checkins=city.checkins))
    assert_same(judged, load_dataset(write_dataset(judged, tmp_path)))


def test_the_order_of_rows_does_not_matter(city, tmp_path):
    for path in write_dataset(city, tmp_path).glob("*.csv"):
        header, *rows = path.read_text().splitlines()
        path.write_text("\n".join([header, *reversed(rows)]))
    assert_same(city, load_dataset(tmp_path))


def test_writing_overwrites_nothing_and_leaves_no_half(city, tmp_path):
    (tmp_path / "venues.csv").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        write_dataset(city, tmp_path)
    with pytest.raises(InputError, match="one of"):
        write_dataset(city, tmp_path / "new", "xml")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_file_names(tmp_path, caplog):
    (tmp_path / "Check-ins.CSV").write_text("user,venue,timestamp\n1,a,2024-05-31 10:00\n")
    (tmp_path / "places.csv").write_text("id,name\na,A\n")
    assert load_dataset(tmp_path).files == (tmp_path / "Check-ins.CSV",)
    assert "not read: places.csv" in caplog.text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.txt": "hello"}, "holds no dataset"),
        ({"likes.csv": "", "likes.tsv": ""}, "has both likes.csv and likes.tsv"),
        ({"likes.xls": ""}, "is a workbook"),
        ({"dataset.json": '{"format_version": 4}'}, "expected format_version 1"),
        (
            {"venues.csv": "id,name\n01,A\n", "ratings.csv": "user,venue,rating\n\nu,1,4\n"},
            "ratings.csv, line 3",
        ),
    ],
)
def test_bad_folders(tmp_path, files, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        load_dataset(tmp_path)


def test_other_qrels_replace_a_folders_own(city, tmp_path):
    (tmp_path / "other").write_text("q1 0 v01 7\n")
    dataset = load_dataset(write_dataset(city, tmp_path / "city"), qrels=tmp_path / "other")
    assert dataset.qrels["relevance"].tolist() == [7]
    assert tmp_path / "other" in dataset.files


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("trec-2015", "did you mean 'trec-cs-2015'"),
        ("trec-cs-2015", "run `ltr data fetch trec-cs-2015`"),
        ("trec-cs-2016", "phase2_requests.json has no pinned address"),
        (__file__, "is a file"),
    ],
)
def test_absent_datasets(name, message):
    with pytest.raises(InputError, match=message):
        load_dataset(name)


def test_check_ins_that_describe_their_venues(tmp_path):
    (tmp_path / "checkins.csv").write_text(
        "userId,venueId,venueCategory,latitude,longitude,utcTimestamp\n"
        "1,a,Pub,35.71,139.71,Wed Apr 04 18:00:09 +0000 2012\n"
        "2,a,Bar,35.70,139.70,Tue Apr 03 18:00:09 +0000 2012\n"
    )
    dataset = load_dataset(tmp_path)
    assert dataset.timezone == "Asia/Tokyo"
    assert dataset.venues[["categories", "lat"]].to_numpy().tolist() == [["Bar", 35.7]]


def test_a_layout_is_one_function_and_one_registry_line(tmp_path, monkeypatch):
    def read_guide(listing):
        if not (path := listing.one("guide")):
            return None
        venues = [{"venue_id": name, "name": name} for name in path.read_text().split()]
        return Contents({"venues": venues}, ["From a guide."], {"timezone": "Europe/Rome"})

    monkeypatch.setitem(LAYOUTS, "a guide", read_guide)
    (tmp_path / "guide").write_text("b a")
    (tmp_path / "venues.csv").write_text("id,name\na,Mine\n")
    dataset = load_dataset(tmp_path)
    assert dataset.venues["name"].tolist() == ["Mine", "b"]
    assert (dataset.notes, dataset.timezone) == (("From a guide.",), "Europe/Rome")
    assert [path.name for path in dataset.files] == ["guide", "venues.csv"]


def test_words_reviews_visits_and_friends_are_read_and_written_back(tmp_path):
    files = {
        "venues": "id,name,price,other_names\na,Kiasma,2,Museum of Modern Art|Nykytaide\nb,B,,\n",
        "requests": "id,user,query,categories\n1,u,somewhere quiet,Museum|Park\n",
        "reviews": "business_id,text,stars,date\nb,Loud,2,2024-05-31\na,Calm,5,\n",
        "dislikes": "user,title\nu,Seafood\n",
        "visits": "user,venue,count\nu,b,2\nu,a,\nu,b,3\nv,a,0\n",
        "friends": "user,friend\nu,v\nu,v\n",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text)
    data = load_dataset(tmp_path)
    request = data.requests.loc[0, ["query_id", "query", "categories"]]
    assert request.tolist() == ["1", "somewhere quiet", "Museum|Park"]
    assert data.venues["price"].fillna(0).tolist() == [2, 0]
    assert data.reviews[["text", "rating"]].to_numpy().tolist() == [["Calm", 5], ["Loud", 2]]
    assert data.visits.to_numpy().tolist() == [["u", "a", 1], ["u", "b", 5]]
    assert data.friends.to_numpy().tolist() == [["u", "v"]]
    assert data.dislikes["title"].tolist() == ["Seafood"]
    assert_same(data, load_dataset(write_dataset(data, tmp_path / "again")))


def test_looking_for_a_layout_takes_any_bytes(tmp_path):
    (tmp_path / "venues.csv").write_text("id,name\na,Łódź 東京\n", "utf-8")
    (tmp_path / "notes.txt").write_bytes(bytes(range(128, 256)))
    assert load_dataset(tmp_path).venues["name"][0] == "Łódź 東京"


def test_a_declared_encoding(tmp_path):
    (tmp_path / "venues.csv").write_text("id,name\na,東京\n", "shift_jis")
    assert load_dataset(tmp_path, declare="venues.encoding=shift_jis").venues["name"][0] == "東京"


def test_odd_ids_that_were_declared_exact_are_read_back(tmp_path):
    likes = {"user_id": ["5", "5.0", "1E+15"], "title": ["Jazz"] * 3}
    saved = write_dataset(make_dataset("x", likes=likes, declare="likes.exact_ids=true"), tmp_path)
    assert load_dataset(saved).likes["user_id"].tolist() == ["1E+15", "5", "5.0"]
