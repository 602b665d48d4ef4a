import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr import InputError, Intent, read_request
from ltr.preferences.intent import parse_intent
from ltr.preferences.reading import read_dislike, read_like, read_query

PLAIN = {
    "No seafood": "excluded: seafood",
    "no pizza": "excluded: pizza",
    "anything but pizza": "excluded: pizza",
    "Not in the mood for pizza": "excluded: pizza",
    "I have a seafood allergy": "excluded: seafood",
    "A beer, not a sports bar": "wanted: beer; excluded: sports bar",
    "coffee, not Espresso House": "wanted: coffee; excluded: Espresso House",
    "no seafood, sushi or pizza, quiet": "excluded: seafood, sushi, pizza; needs: quiet",
    "dinner with no fish near the harbour": "excluded: fish; occasions: dinner; near: harbour",
    "cafe; no chains; no tourist traps.": "wanted: cafe; needs: independent, not touristy",
    "a restaurant that isn't too expensive": "wanted: restaurant; price: moderate",
    "a fancy dinner": "occasions: dinner; price: upmarket",
    "no meat": "excluded: meat; needs: vegetarian",
    "no loud bars": "needs: quiet; unused: bars",
    "I can't live without coffee": "wanted: coffee",
    "not sure, maybe a museum": "wanted: museum",
    "a dance club": "wanted: dance club",
    "a vegan restaurant": "wanted: restaurant; needs: vegan",
    "a dance studio": "wanted: dance studio",
    "hot dogs on Friday at 7.30pm": "wanted: hot dogs; day: Friday; time: 19:30",
    "gluten-free pizza with Wi-Fi": "wanted: pizza; needs: gluten free, wifi",
    "It's pouring outside": "occasions: rain",
    "show me a show": "wanted: show",
    "kirjat": "wanted: kirjat",
    " ?! ": "",
}


@pytest.mark.parametrize(("text", "expected"), PLAIN.items())
def test_plain_requests_are_read_without_a_model(text, expected):
    assert str(read_request(text)) == expected


def test_they_are_read_alike_with_the_default_model(minilm):
    assert {text: str(read_request(text)) for text in PLAIN} == PLAIN


def test_the_features_get_the_words_without_the_refusals():
    assert read_query("old bars; no clubs; a view", "none").sought == "old bars ; a view"


def test_the_end_of_a_long_request_is_read():
    read = read_request("We just arrived. " * 100 + "Sushi, but no pizza")
    assert (read.wanted, read.excluded) == (("Sushi",), ("pizza",))
    with pytest.raises(InputError, match="the most is 2,000"):
        read_request("a" * 2001)


@pytest.mark.parametrize("title", ["No Doubt", "Men Without Hats", "Cheap Trick", "Dr. No"])
def test_a_title_is_no_negation(title):
    assert read_like(title) == Intent(wanted=title)
    assert read_dislike(title) == Intent(excluded=title)


def test_a_dislike_may_be_worded_either_way():
    assert read_dislike("seafood") == read_dislike("no seafood") == read_like("I hate seafood")
    assert read_dislike("chains") == Intent(needs="independent")


WORDS = ["no", "not", "or", ",", ".", "-", "fish", "寿司", "\n", "(", "near", "25:61", "13pm"]


@given(st.lists(st.sampled_from([*WORDS, "the", "cheap", "kids", "\ud800", "_", "½", "ß"])))
def test_every_text_of_an_intent_was_typed(parts):
    read = read_request(text := " ".join(parts))
    for item in (*read.wanted, *read.excluded, *read.unsure, *read.unused, read.near or ""):
        assert item in " ".join(text.split())
    assert parse_intent(read.model_dump_json()) == read


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"needs": "wify"}', "did you mean 'wifi'"),
        ('{"needs": "rain"}', "'rain' is not known"),
        ('{"wants": "tea"}', "did you mean 'wanted'"),
        ('{"time": "7pm"}', "time: "),
        ("tea", "a JSON object"),
    ],
)
def test_a_bad_intent_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_intent(text)
