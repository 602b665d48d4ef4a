import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr.suggest.descriptions import describe_venues, personalise, shorten


def describe(**venue):
    (line,) = describe_venues(pd.DataFrame([venue]))
    return line


@pytest.mark.parametrize(
    "text",
    [
        "A World War I memorial off I-95. Open daily.",
        "We bake sourdough in a wood oven!",
        "The St. Mark's branch of the J. Paul Getty trust, est. in 1953.",
        "Built for Elizabeth I in 1570.",
        "A nature park along the Love River.",
        "東京の寿司屋。",
    ],
)
def test_a_description_of_the_place_is_kept_whole(text):
    assert describe(name="X", description=text, categories="Museum") == text


def test_feelings_give_way_to_sentences_that_describe():
    text = (
        "A-Maz-Ing! I have been twice. The museum holds 300 clocks.My kids loved it :)\nFree entry"
    )
    assert describe(name="X", description=text) == "The museum holds 300 clocks. Free entry."


def test_feelings_alone_give_way_to_the_facts():
    assert describe(name="Tock", description="I love it!!", categories="Museum") == "Tock: museum."


def test_markup_and_repeats_go():
    text = "<p>Fish &amp; chips.</p>\r\n<p>Fish &amp; chips.</p> Kids < 5 eat\x00free."
    assert describe(name="X", description=text) == "Fish & chips. Kids < 5 eat free."


@pytest.mark.parametrize(
    ("venue", "line"),
    [
        (
            {
                "categories": "Thai|establishment",
                "city": "Oslo",
                "rating": 4.5,
                "review_count": 1200,
            },
            "Lotus: Thai restaurant in Oslo. Rated 4.5 out of 5 in 1,200 reviews.",
        ),
        ({"rating": 4.0, "review_count": None}, "Lotus. Rated 4 out of 5."),
        ({"review_count": 1, "city": "210"}, "Lotus. 1 review."),
        ({"city": "Oslo", "categories": "point_of_interest"}, "Lotus, in Oslo."),
        ({"name": None, "categories": "Arts > Art Museums"}, "Art museum."),
        ({"name": "Wow!"}, "Wow!"),
        ({"name": " ", "description": "\n"}, "A venue."),
    ],
)
def test_the_facts_say_only_what_is_known(venue, line):
    assert describe(**{"name": "Lotus"} | venue) == line


def test_no_venues():
    assert describe_venues(pd.DataFrame({"name": []})) == []


def test_cuts_fall_between_words():
    assert shorten("one two, three four", 14) == "one two..."
    assert shorten("One two. Three four", 14) == "One two."
    assert shorten(" one\n two ", 7) == "one two"
    assert shorten("寿" * 9, 6) == "寿寿寿..."


def test_the_reason_follows_and_the_description_makes_room():
    assert personalise("A park.", "You like\nparks.") == "A park. You like parks."
    assert personalise("A park.", "") == "A park."
    assert (
        personalise("A big park with a lake and a zoo.", "Near you.", 26)
        == "A big park... Near you."
    )
    assert personalise("A park.", "You like big green parks.", 24) == "A park. You like big..."


@given(st.text(), st.text("ab .\n\u2028"), st.integers(1, 60))
def test_always_one_line_within_the_limit(text, reason, limit):
    (line,) = describe_venues(pd.DataFrame({"name": [text], "description": [text]}), limit=limit)
    for result in (line, personalise(line, reason, limit)):
        assert 0 < len(result) <= limit
        assert result.splitlines() == [result.strip()]
