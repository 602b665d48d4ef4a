"""Requests in words and in parts, judged as a visitor would."""

import json

import pandas as pd
import pytest

import ltr
from ltr import Intent, Visit

ROWS = [  # nearest first
    ("Grand Hotel", "Hotel", {}),
    ("Gadgets", "Electronics", {}),
    ("Dugout", "Sports Bars|Bars", {}),
    ("Red Lion", "Pubs|Bars", {}),
    ("Espresso House", "Cafe", {"facilities": "wifi=no"}),
    ("Espresso House Harbour", "Cafe", {}),
    ("Park Street Cafe", "Cafe", {"opening_hours": "Mo-Su 08:00-16:00"}),
    ("Regatta", "Cafe", {"facilities": "Wi-Fi=yes"}),
    ("Burger King", "Fast Food", {}),
    ("sushibar+wine", "Restaurant", {}),
    ("Napoli", "Pizza", {}),
    ("Prime", "Steakhouses", {}),
    ("Roma", "Italian", {"tags": "romantic", "address": "Via Appia 1"}),
    ("Rahamuseo", "Museum", {"english_name": "Money Museum", "notability": 1}),
    ("Kiasma", "Museum", {"other_names": "Museum of Modern Art", "notability": 4}),
    ("Esplanade", "Park", {}),
    *((f"Statue {n}", "Artwork", {"lat": 60.03}) for n in "AB"),
    ("Dom", "Church", {"lat": 60.05, "other_names": "Old Cathedral", "notability": 5}),
    ("Crypt Coffee", "Cafe", {"lat": 60.051}),
]
CAFES = {"Espresso House", "Park Street Cafe", "Regatta", "Crypt Coffee"}


@pytest.fixture(scope="module")
def town():
    rows = [
        {"venue_id": name, "name": name, "categories": kind, "lat": 60 + at / 1e4, "lon": 25} | more
        for at, (name, kind, more) in enumerate(ROWS, 1)
    ]
    return ltr.make_dataset("town", venues=pd.DataFrame(rows))


@pytest.fixture(scope="module")
def suggester(town):
    return ltr.open_suggester(town)


@pytest.fixture
def ask(suggester):
    def names(query=None, count=30, **more):
        found = suggester.suggest(Visit(lat=60, lon=25, query=query, **more), count)
        return {each.name: each for each in found}

    return names


@pytest.mark.parametrize(
    ("thing", "removed"),
    [
        ("sports bar", {"Dugout"}),
        ("bars", {"Dugout", "Red Lion"}),
        ("art museums", {"Kiasma"}),
        ("Espresso House", {"Espresso House"}),
        ("sushi", {"sushibar+wine"}),
        ("chains", {"Burger King", "Espresso House"}),
        ("meat", {"Prime", "Burger King"}),
        ("parks", {"Esplanade"}),
        ("greasy pizza", {"Napoli"}),
        ("rooftop bars", set()),
        ("Pizza Hut", set()),
    ],
)
def test_an_exclusion_removes_that_thing_and_no_more(ask, thing, removed):
    assert ask().keys() - ask(f"no {thing}").keys() == removed
    assert ask().keys() - ask(dislikes=[thing]).keys() == removed


def test_a_kind_that_is_wanted_by_name_survives_a_broader_refusal(ask):
    assert [*ask("a pub, not a bar")] == ["Red Lion"]
    assert [*ask("a bar, not a pub")] == ["Dugout"]


def test_coarse_categories_keep_their_restaurants():
    kinds = ["Restaurant", "Cafe", "Bar", "Park", "Museum", "Shop"] * 2
    venues = [
        {"venue_id": n, "name": f"V{n}", "categories": kind, "lat": 60, "lon": 25}
        for n, kind in enumerate(kinds)
    ]
    data = ltr.make_dataset("coarse", venues=venues)
    found = ltr.suggest_venues(data, (60, 25), query="a restaurant, no pizza")
    assert {each.name for each in found} == {"V0", "V6"}


def test_someone_who_only_refuses_a_dish_is_offered_a_meal(ask):
    assert {*ask("no pizza", 4)} == {"Burger King", "sushibar+wine", "Prime", "Roma"}


def test_a_venue_with_a_need_comes_first_and_one_without_it_is_out(ask):
    found = ask("a cafe with wifi")
    assert next(iter(found.values())).reasons[:2] == ["Cafe, for “cafe”.", "Has Wi-Fi."]
    assert found.keys() == CAFES - {"Espresso House"} | {"Espresso House Harbour"}


def test_an_occasion_chooses_the_kinds(ask):
    assert not {"Esplanade", "Statue A"} & ask("it's raining").keys()
    assert [*ask("a romantic dinner", 1)] == ["Roma"]
    assert {*ask("somewhere to go in the evening", 2)} == {"Dugout", "Red Lion"}


def test_wanted_things_take_turns(ask):
    assert {each.categories for each in ask("a museum or a cafe", 2).values()} == {"Museum", "Cafe"}


def test_a_landmark_is_a_place_to_be_near(ask):
    (first,) = ask("coffee near the cathedral", 1).values()
    assert (first.name, first.reasons[1]) == ("Crypt Coffee", "110 m from Dom.")


def test_what_may_be_refused_comes_last(ask):
    assert [*ask(intent=Intent(wanted="museum", unsure="art museum"))] == ["Rahamuseo", "Kiasma"]


def test_with_no_request_the_sights_come_before_a_nearer_shop(ask):
    assert {*ask(count=3)} == {"Kiasma", "Dom", "Rahamuseo"}


def test_a_hated_branch_counts_against_its_chain(ask):
    assert {*ask("coffee", ratings={"Espresso House": 0})} == CAFES - {"Espresso House"}


@pytest.mark.parametrize("visit", [{"query": "modern art"}, {"likes": ["modern art"]}])
def test_a_money_museum_is_not_said_to_be_for_modern_art(ask, visit):
    claims = {n: s.reasons[0] for n, s in ask(**visit).items() if "“" in "".join(s.reasons)}
    assert claims == {"Kiasma": "Art museum by its name, for “modern art”."}


def test_probably_shut_comes_after_what_may_be_open(ask):
    found = ask(likes=["museums", "pubs"], time="2026-05-02 21:00", count=3)
    assert [(name, each.probably_shut) for name, each in found.items()] == [
        ("Red Lion", False),
        ("Kiasma", True),
        ("Rahamuseo", True),
    ]


@pytest.mark.parametrize(
    ("query", "now", "is_open"),
    [
        ("coffee this evening", None, False),
        ("coffee this evening", "2026-05-02 10:00", False),
        ("coffee tomorrow morning", "2026-05-02 22:00", True),
    ],
)
def test_a_time_in_the_words_counts(ask, query, now, is_open):
    assert ("Park Street Cafe" in ask(query, time=now)) == is_open


@pytest.mark.parametrize(
    ("visit", "note"),
    [
        (
            {"query": "coffee, not Regatta", "time": "2026-05-02 17:00"},
            "Only 2 can be suggested: of the 5 venues that answer the request, 1 is ruled out, "
            "1 is shut and 1 is another branch of a chain.",
        ),
        ({"query": "a museum", "time": "2026-05-02 21:00"}, "“museum” is probably shut"),
        ({"lat": 25, "lon": 60}, "Latitude comes first: did you mean 60,25?"),
        ({"query": "coffee near Atlantis"}, "It is not known where “Atlantis” is."),
        ({"query": "a cafe with a terrace"}, "meet this need: outdoor seating."),
        ({"query": "I have a sushi allergy"}, "Menus are unknown"),
    ],
)
def test_the_notes_say_what_came_to_nothing(suggester, visit, note):
    assert note in " ".join(suggester.notes(Visit(**{"lat": 60, "lon": 25} | visit)))


def test_a_reading_given_back_is_the_same_request(suggester, ask):
    intent = suggester.read(Visit(query="an Italian dinner, no pizza"))
    assert ask("an Italian dinner, no pizza", intent=intent) == ask("an Italian dinner, no pizza")
    assert [*ask("no pizza", intent=Intent(wanted="pizza"))] == ["Napoli"]


def test_a_users_reader_is_called_once_and_checked(town):
    calls = []

    def reader(text):
        calls.append(text)
        return {"wanted": ["pizza"]}

    found = ltr.suggest_venues(town, (60, 25), query="haluan pitsaa", reader=reader)
    assert ([s.name for s in found], found.intent) == (["Napoli"], Intent(wanted="pizza"))
    assert calls == ["haluan pitsaa"]
    for bad, message in (
        (lambda text: text, "must give an Intent"),
        (float, "failed with ValueError"),
    ):
        with pytest.raises(ltr.InputError, match=message):
            ltr.suggest_venues(town, (60, 25), query="pizza", reader=bad)


def test_a_run_reads_an_intent_column_as_a_visit_does(town, ask):
    intent = Intent(wanted="coffee", needs="wifi")
    request = {"query_id": "q", "user_id": "u", "lat": 60, "lon": 25, "query": "kahvia"}
    requests = [request | {"intent": intent.model_dump_json()}]
    data = ltr.make_dataset("town", venues=town.venues, requests=requests)
    run = ltr.rank(ltr.train(data, "blend"), data, variety=True)
    assert run["doc_id"].tolist()[:4] == [*ask(intent=intent)]


def test_the_command_shows_what_was_understood(town, cli, tmp_path):
    (folder := tmp_path / "town").mkdir()
    town.venues.to_csv(folder / "venues.csv", index=False)
    shown = cli("suggest", folder, "--near=60,25", "--query=Italian or a museum, no art").out
    assert "wanted: Italian, museum; excluded: art" in " ".join(shown.split())
    assert "Via Appia 1" in shown
    assert "Money Museum" in shown
    done = cli("suggest", folder, "--near=60,25", "--json", '--intent={"wanted": "pizza"}')
    assert [each["name"] for each in json.loads(done.out)] == ["Napoli"]
    assert 'Understood as: {"wanted": ["pizza"]}' in done.err
