import pytest

from ltr.preferences.glosses import gloss, is_errand, named_categories


def test_an_unlisted_category_takes_a_broader_ones_gloss():
    assert gloss("organic tea shop")[1:] == gloss("tea shop")[1:] != ()
    assert gloss("quux") == ("quux",)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("i love miles davis", ["jazz club"]),
        ("a good carne asada", ["mexican restaurant"]),
        ("queen", ["music venue"]),
        ("Queen Victoria", []),
        ("apple juice", []),
        ("", []),
    ],
)
def test_a_name_counts_only_in_its_own_sense(text, first):
    assert named_categories(text)[:1] == first


def test_errands():
    assert all(map(is_errand, ["Bank", "hairdresser", "Hotels & Travel|Hotels", "pharmacy|atm"]))
    assert not any(map(is_errand, ["cafe", "hotel|bar", "gallery|hairdresser", "ravintola", None]))
