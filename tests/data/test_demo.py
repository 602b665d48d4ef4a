import pytest

from ltr.core.errors import InputError
from ltr.core.geo import distance_km
from ltr.data.demo import generate_city
from ltr.data.loading import load_dataset


@pytest.fixture(scope="module")
def city():
    return load_dataset("demo")


def test_the_seed_decides(city):
    again, other = generate_city(0), generate_city(1)
    for table in ("venues", "requests", "ratings", "likes", "checkins", "qrels"):
        assert getattr(city, table).equals(getattr(again, table))
        assert not getattr(city, table).equals(getattr(other, table))


def test_it_is_labelled_and_has_every_kind_of_input(city):
    unsaid = ["price", "other_names", "query", "categories"]
    assert city.generated
    assert "generated" in city.notes[0]
    assert city.candidates is None
    for table in (city.venues, city.requests, city.ratings):
        assert table.drop(columns=unsaid, errors="ignore").notna().mean().min() > 0.3
    assert set(city.qrels["relevance"]) == {0, 1, 2}
    assert city.checkins["time"].max() < city.requests["time"].min()


def test_every_venue_of_the_city_is_judged_and_no_example(city):
    local = city.venues[city.venues["city"] == city.requests["city"][0]]
    assert len(city.qrels) == len(local) * len(city.requests)
    assert not set(city.qrels["doc_id"]) & set(city.ratings["venue_id"])
    assert (
        distance_km(local["lat"], local["lon"], local["lat"].mean(), local["lon"].mean()).max() < 6
    )


def test_nobody_checks_in_at_a_closed_venue(city):
    visits = city.checkins.merge(city.venues)
    opens, closes = (visits["opening_hours"].str[at : at + 2].astype(int) for at in (0, 6))
    assert ((visits["time"].dt.hour - opens) % 24 < (closes - opens) % 24).all()


def test_profiles_tell_something_of_the_judgments_but_not_all(city):
    liking = city.ratings.merge(city.venues[["venue_id", "categories"]])
    liking = liking.groupby(["user_id", "categories"], as_index=False)["rating"].mean()
    judged = city.qrels.merge(city.requests[["query_id", "user_id"]])
    judged["categories"] = judged["doc_id"].map(city.venues.set_index("venue_id")["categories"])
    assert 0.1 < judged.merge(liking)[["rating", "relevance"]].corr().iloc[0, 1] < 0.6


def test_sizes():
    dataset = generate_city(people=3, cities=50, venues=4, examples=5, trips=1, judged=False)
    assert (len(dataset.venues), len(dataset.requests), dataset.qrels) == (205, 150, None)
    with pytest.raises(InputError, match="limits"):
        generate_city(people=562, cities=50, venues=1000)
