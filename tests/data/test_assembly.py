import pandas as pd
import pytest

from ltr.core.errors import InputError
from ltr.data.loading import make_dataset

NEW_YORK = {
    "venue_id": ["a", "b", "c"],
    "name": list("ABC"),
    "lat": [40.73] * 3,
    "lon": [-73.99] * 3,
}


def visits(*times):
    return [{"user_id": "u", "venue_id": "a", "time": time} for time in times]


def rated(*venues):
    return [{"user_id": "u", "venue_id": venue, "rating": 3} for venue in venues]


def clocks(table):
    return table["time"].dt.strftime("%H:%M%z").tolist()


def test_tables_are_sorted_and_have_every_column():
    dataset = make_dataset(
        "x",
        venues=[{"id": "b", "name": "B", "floor": "02"}, {"id": "a", "name": "A"}],
        requests=[{"id": 1, "user": "u", "season": "Summer"}, {"id": 2, "user": "no ratings"}],
        ratings=[{"user_id": "u", "venue_id": "b", "rating": -1}, *rated("a")],
    )
    assert dataset.venues["venue_id"].tolist() == ["a", "b"]
    assert dataset.venues["floor"][1] == "02"
    assert dataset.venues["review_count"].isna().all()
    assert dataset.requests["season"][0] == "summer"
    assert dataset.ratings["rating"].fillna(99).tolist() == [3, 99]


def test_minus_one_is_a_grade_in_judgments():
    qrels = pd.DataFrame(
        {"query_id": ["q", "q", "gone"], "doc_id": list("aba"), "relevance": [-1, 0.5, 2]}
    )
    dataset = make_dataset("x", requests=[{"id": "q", "user": "u"}], qrels=qrels)
    assert dataset.qrels["relevance"].tolist() == [-1, 0.5]
    assert "left out: 1, such as 'gone'" in dataset.notes[0]


def test_a_few_unknown_venues_are_added_and_noted():
    dataset = make_dataset("x", venues=NEW_YORK, ratings=rated("a", "b", "z"))
    assert dataset.venues["venue_id"].tolist() == ["a", "b", "c", "z"]
    assert "1, such as 'z'" in dataset.notes[0]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (
            {"ratings": rated("a", "1", "2")},
            "row 2: venue_id '1' is not in the venues.*leading zeros",
        ),
        ({"candidates": [{"qid": "q", "doc_id": "a"}]}, "query_id 'q' is not in the requests"),
        (
            {"ratings": rated("a"), "requests": [{"id": 1, "user": "U"}]},
            "'U' is not in the ratings",
        ),
        ({"venues": NEW_YORK | {"lat": NEW_YORK["lon"], "lon": NEW_YORK["lat"]}}, "swapped"),
        ({"venues": [{"id": 1, "name": "Helsinki", "lat": 24.9, "lon": 60.2}]}, "swapped"),
        (
            {
                "venues": [{"id": 1, "name": "Rome", "lat": 41.9, "lon": 12.5}],
                "requests": [{"id": 1, "user": 1, "lat": 12.5, "lon": 41.9}],
            },
            "swapped in one of the two",
        ),
        ({"rating": rated("a")}, "did you mean 'ratings'"),
        ({"timezone": "America/NewYork"}, "did you mean 'America/New_York'"),
        ({"venues": None, "checkins": visits("2024-05-31T18:00Z")}, "--timezone"),
    ],
)
def test_disagreements(tables, message):
    with pytest.raises(InputError, match=message):
        make_dataset("x", **{"venues": NEW_YORK} | tables)


def test_utc_becomes_the_venues_time_across_a_clock_change():
    checkins = visits("2024-11-03T06:30Z", "2024-11-03T05:30Z")
    dataset = make_dataset("x", venues=NEW_YORK, checkins=checkins)
    assert dataset.timezone == "America/New_York"
    assert clocks(dataset.checkins) == ["01:30-0400", "01:30-0500"]
    chosen = make_dataset("x", venues=NEW_YORK, checkins=checkins, timezone="asia/tokyo")
    assert clocks(chosen.checkins) == ["14:30+0900", "15:30+0900"]


def test_times_without_an_offset_are_local():
    checkins = visits("2024-03-10 02:30", "2024-03-10 12:00")
    assert clocks(make_dataset("x", venues=NEW_YORK, checkins=checkins).checkins) == [
        "02:30",
        "12:00",
    ]
    zoned = make_dataset("x", checkins=checkins, timezone="America/New_York")
    assert clocks(zoned.checkins) == ["03:00-0400", "12:00-0400"]


def test_counts_of_the_repeated_and_the_skipped_hour():
    times = ["2024-03-10 02:00", "2024-11-03 01:00", "2024-11-03 01:00"]
    counts = {"venue_id": ["a"] * 3, "time": times, "count": [0, 9, 5]}
    attendance = make_dataset("x", attendance=counts, timezone="America/New_York").attendance
    assert clocks(attendance) == ["01:00-0400", "01:00-0500"]
    assert attendance["count"].tolist() == [9, 5]


def test_labels_beside_features_become_judgments_and_never_a_feature():
    features = {"qid": [1, 1], "docno": ["a", "b"], "bm25": [0.5, 2], "Label": [2, None]}
    dataset = make_dataset("x", features=features)
    assert list(dataset.features) == ["query_id", "doc_id", "bm25"]
    assert dataset.qrels.to_numpy().tolist() == [["1", "a", 2]]


def test_no_stars_from_no_reviews_is_unknown():
    venues = NEW_YORK | {"rating": [0, 0, 4], "review_count": [0, 3, 0]}
    assert make_dataset("x", venues=venues).venues["rating"].fillna(99).tolist() == [99, 0, 4]


@pytest.mark.parametrize(("best", "mapped"), [(5, [3, 1]), (10, [4 / 3, 4 / 9])])
def test_ratings_that_give_their_scale(best, mapped):
    ratings = {"user_id": ["u", "u"], "venue_id": ["a", "b"], "rating": [f"4/{best}", f"2/{best}"]}
    assert make_dataset("x", ratings=ratings).ratings["rating"].tolist() == pytest.approx(mapped)


@pytest.mark.parametrize(
    ("cell", "categories"),
    [
        ("Food, Coffee & Tea, Beer, Wine & Spirits", "Food|Coffee & Tea|Beer, Wine & Spirits"),
        ("Bar;Pub", "Bar|Pub"),
        ("""['Bar', "Men's Clothing"]""", "Bar|Men's Clothing"),
        ("Food > Tea, Coffee", "Food > Tea, Coffee"),
    ],
)
def test_other_ways_to_list_categories(cell, categories):
    venues = make_dataset("x", venues=NEW_YORK | {"categories": [cell, "Park", None]}).venues
    assert venues["categories"].fillna("").tolist() == [categories, "Park", ""]


def test_a_persons_name_is_not_the_venues():
    checkins = {
        "user": [1, 2],
        "venue": ["a", "b"],
        "time": ["2024-05-31"] * 2,
        "name": ["Al", "Bo"],
    }
    assert make_dataset("x", checkins=checkins).venues["name"].isna().all()


def test_ratings_given_as_judgments():
    with pytest.raises(InputError, match=r"need a requests table.* name the file ratings\.csv"):
        make_dataset("x", venues=NEW_YORK, qrels=[{"user_id": 1, "item_id": "a", "rating": 5}])


def test_zero_zero_is_no_place():
    venues = NEW_YORK | {"lat": [0, 0, 40.73], "lon": [0, -78.5, -73.99]}
    assert make_dataset("x", venues=venues).venues["lat"].fillna(99).tolist() == [99, 0, 40.73]
