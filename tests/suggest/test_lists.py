"""Lists and reasons, judged as a visitor would."""

import pandas as pd
import pytest

import ltr
from ltr import Visit

ROWS = [  # nearest first
    ("First Bank", "Bank"),
    ("Harry's Bar", "Bar"),
    ("Hanko Sushi", "Sushi"),
    ("Hanko Sushi Forum", "Sushi"),
    ("Fuku", "Sushi"),
    ("Umi", "Sushi"),
    ("The Net", "Seafood|Restaurants"),
    ("Starbucks", "Coffee & Tea"),
    ("Cafe Java", "Coffee & Tea"),
    ("Cafe Regatta", "Coffee & Tea"),
    ("Embassy of Italy", "Embassy"),
    ("Little Italy", "Italian"),
    ("Roma", "Italian"),
    ("Kiasma", "Art Museum"),
    ("Ateneum", "Art Museum"),
    ("Chapters", "Bookstores"),
    ("Swings", "Playground"),
]


def city(reviews=None, **columns):
    venues = pd.DataFrame(ROWS, columns=["name", "categories"])
    venues = venues.assign(venue_id=venues["name"], lat=60 + (venues.index + 1) / 1000, lon=25)
    venues = venues.assign(**{name: venues["name"].map(cells) for name, cells in columns.items()})
    return ltr.make_dataset("city", venues=venues, reviews=reviews)


def ask(count=4, data=None, **visit):
    found = ltr.open_suggester(data or city()).suggest(Visit(lat=60, lon=25, **visit), count)
    return {s.name: s for s in found}


def test_likes_take_turns_and_a_chain_shows_one_branch():
    found = ask(likes=["sushi", "art museums"])
    assert [*found] == ["Kiasma", "Hanko Sushi", "Ateneum", "Fuku"]
    assert found["Kiasma"].reasons == ["Art museum, for “art museums”."]


def test_a_rating_counts_beside_a_like():
    found = ask(2, likes=["sushi"], ratings={"Kiasma": 4})
    assert found.keys() == {"Hanko Sushi", "Ateneum"}
    assert found["Ateneum"].reasons[0] == "Like Kiasma, which you liked."


def test_a_shared_word_is_no_likeness():
    found = ask(20, ratings={"Little Italy": 4}, categories=["embassy", "Italian"])
    assert [n for n, s in found.items() if "Like Little" in "".join(s.reasons)] == ["Roma"]
    assert "Embassy of Italy" in found


def test_an_errand_is_suggested_only_if_asked_for():
    assert not {"First Bank", "Embassy of Italy"} & ask(20).keys()
    assert [*ask(query="bank")] == ["First Bank"]


@pytest.mark.parametrize("visit", [{"query": "No seafood"}, {"dislikes": ["seafood"]}])
def test_what_is_not_wanted_is_not_suggested(visit):
    assert ask(20).keys() - ask(20, **visit).keys() == {"The Net", "Hanko Sushi", "Fuku", "Umi"}


def test_a_disliked_brand_bars_only_itself():
    assert {*ask(2, likes=["coffee"], dislikes=["Starbucks"])} == {"Cafe Java", "Cafe Regatta"}


def test_a_venue_known_to_be_open_comes_before_a_nearer_one():
    data = city(opening_hours={"Roma": "Mo-Su 10:00-22:00"})
    found = ask(2, data, query="Italian", time="2026-05-02 19:00")
    assert [(s.name, s.hours) for s in found.values()] == [
        ("Roma", "10:00–22:00"),
        ("Little Italy", None),
    ]


def test_cheap_means_the_price():
    found = ask(1, city(price={"Hanko Sushi": 4, "Fuku": 3, "Umi": 1}), query="cheap sushi")
    assert found["Umi"].reasons == ["Sushi, for “sushi”.", "Inexpensive, as you asked."]


def test_reviews_are_searched_for_whole_phrases():
    texts = {"Roma": "Their zorb cake is great", "Fuku": "Cake, but no place to zorb"}
    data = city([{"venue_id": venue, "text": text} for venue, text in texts.items()])
    found = ask(2, data, likes=["zorb cake"])
    assert [s.reasons for s in found.values() if "“" in "".join(s.reasons)] == [
        ["Its reviews mention “zorb cake”."]
    ]


def test_the_notes_say_what_came_to_nothing():
    data = city(opening_hours={"Chapters": "Mo-Fr 09:00-17:00"})
    visit = Visit(lat=60, lon=25, time="2026-05-02 19:00", likes=["sushi", "qwxzy", "bookstores"])
    assert ltr.open_suggester(data).notes(visit)[:2] == [
        "Nothing here clearly matches “qwxzy”.",
        "Whatever matches “bookstores” is shut at this time.",
    ]


def test_runs_are_varied_only_if_asked():
    requests = [{"query_id": "q", "user_id": "u", "lat": 60, "lon": 25}]
    data = ltr.make_dataset("city", venues=city().venues, requests=requests)
    model = ltr.train(data, "distance")
    pure, varied = (ltr.rank(model, data, variety=on)["doc_id"].tolist() for on in (None, True))
    assert pure == [name for name, _ in ROWS]
    assert varied[-3:] == ["Hanko Sushi Forum", "First Bank", "Embassy of Italy"]
    assert sorted(varied) == sorted(pure)


def test_the_real_model_goes_by_meaning(minilm):
    suggester = ltr.open_suggester(city())
    wishes = {"my kids are 4 and 7": "Swings", "reading whodunits": "Chapters"}
    for like, name in (wishes | {"Harry Potter": "Chapters", "oil painters": "Kiasma"}).items():
        assert suggester.suggest(Visit(lat=60, lon=25, likes=[like]), 1)[0].name == name
    found = suggester.suggest(Visit(lat=60, lon=25, query="dinner, but no lobster"), 20)
    assert "The Net" not in (names := [s.name for s in found])
    assert "Roma" in names
