import pytest

from ltr.core.errors import InputError
from ltr.core.geo import distance_km, parse_place
from ltr.text.terms import terms, words


def test_great_circle_distances():
    # A degree of a great circle is 2π · 6371.0088 / 360 km, also across the date line.
    assert distance_km(0, 179.5, 0, -179.5) == pytest.approx(111.1951, abs=1e-4)
    assert distance_km(90, 0, -90, 0) == pytest.approx(20015.11, abs=0.01)


def test_a_swapped_place_is_named():
    assert parse_place("60.17, 24.94") == (60.17, 24.94)
    with pytest.raises(InputError, match="swapped"):
        parse_place("139.7,35.7")


def test_terms_are_folded_stopped_and_stemmed():
    assert terms("The Museums of Joe's CAFÉ") == ["museum", "joe", "cafe"]
    assert words("東京タワー Москва") == [*"東京タワー", "москва"]


def test_a_place_may_have_compass_letters():
    assert parse_place("40.5° N, 74 W") == (40.5, -74)
    with pytest.raises(InputError, match="swapped"):
        parse_place("74 W, 40.5 N")
