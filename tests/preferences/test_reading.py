import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr.preferences.reading import read_dislike, read_like, read_request


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No seafood", ("", ("seafood",), 0)),
        ("anything but pizza", ("", ("pizza",), 0)),
        ("no seafood, sushi or pizza, quiet", ("quiet", ("seafood", "sushi", "pizza"), 0)),
        ("dinner with no fish near the harbour", ("dinner near the harbour", ("fish",), 0)),
        ("cafe; no chains; no tourist traps.", ("cafe", ("chains", "tourist traps"), 0)),
        ("a restaurant that isn't too expensive", ("a restaurant", (), -1)),
        ("a fancy dinner", ("a fancy dinner", (), 1)),
        ("I don't eat meat", ("vegetarian", (), 0)),
        ("I can't live without coffee", ("I need coffee", (), 0)),
        ("not sure, maybe a museum", ("not sure, maybe a museum", (), 0)),
        ("a no-frills bar", ("a no-frills bar", (), 0)),
    ],
)
def test_a_request_is_split_at_its_negations(text, expected):
    assert read_request(text) == expected


@pytest.mark.parametrize("title", ["No Doubt", "Men Without Hats", "Cheap Trick", "Dr. No"])
def test_a_title_is_no_negation(title):
    assert read_like(title) == (title, (), 0)
    assert read_dislike(title) == ("", (title,), 0)


def test_a_dislike_may_be_worded_either_way():
    assert read_dislike("seafood") == read_dislike("no seafood") == read_like("I hate seafood")


@given(st.lists(st.sampled_from(["no", "not", "or", "but", ",", ".", "fish", "寿司", "\n", "("])))
def test_what_is_unwanted_was_said(parts):
    read = read_request(" ".join(parts))
    assert all(item and set(item.split()) <= set(parts) for item in read.unwanted)
    assert {"no", "not"} & set(parts) or not read.unwanted
