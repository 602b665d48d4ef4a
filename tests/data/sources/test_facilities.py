from hypothesis import given
from hypothesis import strategies as st

from ltr.data.sources.facilities import facilities_cell, read_facilities
from ltr.data.sources.osm import venue_row
from ltr.data.sources.yelp_attributes import read_attributes


def test_openstreetmap_states_what_is_had_and_lacked():
    tags = {"name": "Java", "amenity": "cafe", "internet_access": "wlan", "outdoor_seating": "no"}
    tags |= {"wheelchair": "limited", "highchair": "no", "brand": "Java"}
    assert venue_row(tags)["facilities"] == "independent=no|outdoor seating=no|wifi=yes"


def test_a_museums_fame_its_kind_and_its_english_name():
    tags = {"name": "Ateneum", "tourism": "museum", "name:ru": "Атенеум", "name:sv": "Ateneum"}
    row = venue_row(tags | {"wikipedia": "fi:Ateneumin taidemuseo", "building": "museum"})
    # A point each for the article, the building and the one translation that differs.
    assert (row["notability"], row["tags"], row["english_name"]) == (3, "art museum", None)


def test_yelp_states_them_in_either_layout():
    old = {"Good for Kids": True, "Good For Kids": False, "Noise Level": "average"}
    old |= {"Parking": {"lot": False}, "Dietary Restrictions": {"gluten-free": True}}
    assert read_attributes(old)["facilities"] == "children=no|gluten free=yes"
    new = {"NoiseLevel": "u'very_loud'", "BusinessParking": "{'lot': True}", "HasTV": "None"}
    assert read_attributes(new)["facilities"] == "parking=yes|quiet=no"


@given(st.dictionaries(st.sampled_from(["wifi", "dogs", "outdoor seating"]), st.booleans()))
def test_a_cell_is_read_back(facts):
    assert read_facilities(facilities_cell(facts.items()) or "") == facts
