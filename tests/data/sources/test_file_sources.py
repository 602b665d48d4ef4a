import gzip
import json
import struct
from datetime import datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from ltr.candidates.area import find_venues, load_city
from ltr.core.errors import InputError
from ltr.data.sources.hours import opening
from ltr.data.sources.osm import venue_row
from ltr.data.sources.registry import is_source

OSM = """<osm version="0.6">
<node id="1" lat="10" lon="20"><tag k="name" v="Luna"/><tag k="amenity" v="cafe"/></node>
<node id="2" lat="10.002" lon="20"/><node id="3" lat="10.004" lon="20.002"/>
<node id="4" lat="10.010" lon="20"/><node id="5" lat="10.020" lon="20.010"/>
<node id="6" lat="10.003" lon="20.001"><tag k="name" v="Ink Museum"/><tag k="tourism" v="museum"/>
  <tag k="opening_hours" v="Tu-Su 10:00-18:00"/></node>
<node id="7" lat="10" lon="20"><tag k="name" v="Was"/><tag k="disused:amenity" v="pub"/></node>
<way id="1"><nd ref="2"/><nd ref="3"/><nd ref="99"/><nd ref="2"/>
  <tag k="name" v="Ink Museum"/><tag k="tourism" v="museum"/><tag k="url" v="http://ink.test"/></way>
<way id="2"><nd ref="4"/><nd ref="5"/><nd ref="4"/></way>
<relation id="1"><member type="way" ref="2" role="outer"/><member type="way" ref="98" role="outer"/>
  <tag k="type" v="multipolygon"/><tag k="name" v="Green"/><tag k="leisure" v="park"/></relation>
</osm>"""


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def test_osm_points_ways_and_relations(tmp_path):
    (path := tmp_path / "town.osm").write_text(OSM)
    venues = find_venues(path, (10, 20), 5)
    assert venues["venue_id"].tolist() == ["osm-n1", "osm-n6", "osm-r1"]
    assert venues.loc[1, ["url", "opening_hours"]].tolist() == [
        "http://ink.test",
        "Tu-Su 10:00-18:00",
    ]
    assert venues.loc[2, ["lat", "lon"]].tolist() == pytest.approx([10.015, 20.005])
    assert find_venues(path, "10,20", 1, ["park", "museum"])["name"].tolist() == ["Ink Museum"]


def test_osm_names_diets_and_wares_are_kept_but_not_what_a_venue_lacks():
    tags = {
        "name": "Kuu",
        "name:fi": "Kuu",
        "name:de": "Mond",
        "name:en": "Moon",
        "shop": "clothes",
    }
    tags |= {
        "alt_name": "Luna;Mond",
        "name:etymology": "x",
        "old_name": "Sol",
        "sport": "ice_hockey",
    }
    tags |= {"diet:vegan": "only", "diet:halal": "no", "clothes": "women;children", "lunch": "no"}
    row = venue_row(tags | {"addr:street": "Katu", "addr:housenumber": "1"})
    assert (row["other_names"], row["address"]) == ("Moon|Luna|Mond", "Katu 1")
    assert row["tags"] == "women clothes|children clothes|vegan|ice hockey"


def test_a_city_is_cut_out_of_an_extract_by_its_addresses(tmp_path, caplog):
    rows = [(1, 10, "Here"), (2, 10.01, ""), (3, 10.02, "Next"), (4, 12, "")]
    nodes = (
        f'<node id="{n}" lat="{lat}" lon="20">{MUSEUM}'
        + f'<tag k="addr:city" v="{city}"/>' * bool(city)
        + "</node>"
        for n, lat, city in rows
    )
    (path := tmp_path / "land.osm").write_text(f'<osm version="0.6">{"".join(nodes)}</osm>')
    assert sorted(find_venues(path, city="here")["venue_id"]) == ["osm-n1", "osm-n2"]
    assert find_venues(path, city="Hree").empty
    assert "the commonest cities are Here, Next" in caplog.text


def test_only_the_venues_in_reach_count_towards_the_limit(tmp_path, monkeypatch):
    (path := tmp_path / "town.osm").write_text(OSM)
    monkeypatch.setattr("ltr.data.sources.base.MAX_VENUES", 1)
    assert find_venues(path, (10, 20), 0.1)["name"].tolist() == ["Luna"]
    with pytest.raises(InputError, match="narrow it with --near"):
        find_venues(path)


MUSEUM = '<tag k="name" v="Ink"/><tag k="tourism" v="museum"/>'
CORNERS = [{"lat": 10.0, "lon": 20.0}, {"lat": 10.002, "lon": 20.004}]
NODES = [{"type": "node", "id": 3 - i} | corner for i, corner in enumerate(CORNERS)]


@pytest.mark.parametrize(
    "export",
    [
        f'<way id="1"><nd ref="3"/><nd ref="2"/>{MUSEUM}</way>'
        '<node id="3" lat="10" lon="20"/><node id="2" lat="10.002" lon="20.004"/>',
        f'<way id="1"><nd ref="3" lat="10" lon="20"/>'
        f'<nd ref="2" lat="10.002" lon="20.004"/>{MUSEUM}</way>',
        f'<relation id="1"><member type="way" ref="1"/>{MUSEUM}</relation>'
        '<node id="3" lat="10" lon="20"/><node id="2" lat="10.002" lon="20.004"/>'
        '<way id="1"><nd ref="3"/><nd ref="2"/></way>',
        [{"type": "way", "nodes": [3, 2]}, *NODES],
        [{"type": "way", "geometry": CORNERS}],
        [
            {"type": "relation", "members": [{"type": "way", "ref": 7}]},
            {"type": "way", "id": 7, "nodes": [3, 2]},
            *NODES,
        ],
    ],
)
def test_an_overpass_export_places_its_areas_in_any_order_and_form(tmp_path, export):
    if isinstance(export, str):
        (path := tmp_path / "export.osm").write_text(f'<osm version="0.6">{export}</osm>')
    else:
        museum = export[0] | {"id": 1, "tags": {"name": "Ink", "tourism": "museum"}}
        (path := tmp_path / "export.json").write_text(
            json.dumps({"elements": [museum, *export[1:]]})
        )
    assert find_venues(path)[["name", "lat", "lon"]].to_numpy().tolist() == [
        ["Ink", 10.001, 20.002]
    ]


def test_an_area_without_its_nodes_is_reported(tmp_path, caplog):
    way = f'<way id="1"><nd ref="3"/>{MUSEUM}</way>'
    (path := tmp_path / "export.osm").write_text(f'<osm version="0.6">{way}</osm>')
    assert find_venues(path).empty
    assert "nodes are missing" in caplog.text


def test_the_field_cases():
    cases = Path(__file__).parents[2] / "field-cases"
    for name in ("export.json", "export.osm"):
        venues = find_venues(cases / "overpass-order" / name, (60.17, 24.94))
        assert venues["name"].tolist() == ["Point Cafe", "Way Museum"]
    with pytest.raises(InputError, match=r"places\.parquet.*holds string.*without casting"):
        find_venues(cases / "overture-text/places.parquet", (60.17, 24.94))


def overture(name, lat, lon, order="<", **more):
    return {
        "id": name.lower(),
        "names": {"primary": name},
        "geometry": struct.pack(order + "BIdd", order == "<", 1, lon, lat),
        "bbox": {"xmin": round(lon, 4), "ymin": round(lat, 4)},
        "confidence": 0.9,
        "websites": [],
        "addresses": None,
        "operating_status": None,
    } | more


def test_overture_in_both_schemas(tmp_path):
    tree = {"hierarchy": ["food_and_drink", "thai_restaurant"], "alternates": ["wine_bar"]}
    known = {"websites": ["http://a.test", "x"], "addresses": [{"locality": "Here"}]}
    new = [
        overture("A", 10.00001, 20, taxonomy=tree, **known),
        overture("Shut", 10, 20, operating_status="permanently_closed"),
        overture("Unreal", 10, 20, confidence=0.0),
        overture("Far", 11, 20),
    ]
    old = [overture("B", 10.001, 20, ">", categories={"primary": "art_museum", "alternate": None})]
    (folder := tmp_path / "theme=places").mkdir()
    for name, rows in (("new", new), ("old", old)):
        parquet.write_table(pa.Table.from_pylist(rows), folder / f"{name}.zstd.parquet")
    venues = find_venues(tmp_path, (10, 20), 5)
    assert venues["categories"].tolist() == [
        "food and drink > thai restaurant|wine bar",
        "art museum",
    ]
    assert venues["lat"].tolist() == [10.00001, 10.001]
    assert venues.loc[0, ["url", "city", "source"]].tolist() == [
        "http://a.test",
        "Here",
        "overture",
    ]
    assert venues["rating"].isna().all()
    assert find_venues(folder, city="here")["name"].tolist() == ["A"]
    assert find_venues(folder, (-40, 0)).empty


def test_overtures_names_in_other_languages(tmp_path):
    common = pa.map_(pa.string(), pa.string())
    names = [{"primary": "Kuu", "common": [("de", "Mond"), ("en", "Moon")]}]
    table = pa.Table.from_pylist([overture("Kuu", 10, 20)]).drop_columns("names")
    names = pa.array(names, pa.struct({"primary": pa.string(), "common": common}))
    parquet.write_table(table.append_column("names", names), tmp_path / "places.parquet")
    assert find_venues(tmp_path)["other_names"].tolist() == ["Moon|Mond"]


def test_foursquare_os_drops_what_is_flagged_as_gone(tmp_path):
    flags = {"a": None, "b": ["duplicate"], "c": ["closed"], "d": ["duplicate", "doesnt_exist"]}
    rows = [
        {"fsq_place_id": n, "name": n, "latitude": 1.0, "longitude": 1.0, "unresolved_flags": f}
        for n, f in flags.items()
    ]
    parquet.write_table(pa.Table.from_pylist(rows), tmp_path / "places.parquet")
    assert sorted(find_venues(tmp_path)["venue_id"]) == ["a", "b"]


def test_a_files_cities_of_one_name_are_told_apart(tmp_path):
    places = {"ME": (43.66, -70.26, "Portland"), "OR": (45.52, -122.68, "Portland")}
    places["Uusimaa"] = 60.17, 24.94, "Helsinki"
    rows = [
        BUSINESS | {"business_id": s, "state": s, "latitude": lat, "longitude": lon, "city": city}
        for s, (lat, lon, city) in places.items()
    ]
    write_lines(tmp_path / "business.json", rows)
    for city, state in (
        ("Portland, ME", "ME"),
        ("portland, or", "OR"),
        ("Helsinki, FI", "Uusimaa"),
    ):
        assert find_venues(tmp_path, city=city)["venue_id"].tolist() == [state]
    for city in ("Portland", "Portland, TX"):
        with pytest.raises(InputError, match="'Portland, ME' or 'Portland, OR'"):
            find_venues(tmp_path, city=city)


def test_foursquare_os_across_the_date_line(tmp_path):
    places = {
        "fsq_place_id": ["east", "west", "shut", "far", "lost"],
        "name": list("ABCDE"),
        "latitude": [-16.8, -16.8, -16.8, -16.8, None],
        "longitude": [179.995, -179.995, 179.995, 179, None],
        "date_closed": [None, "", "2020-01-01", None, None],
        "fsq_category_labels": [["Dining and Drinking > Bar > Pub"], [], None, None, None],
    }
    parquet.write_table(pa.table(places), tmp_path / "places.parquet")
    parquet.write_table(pa.table({"category_id": ["1"]}), tmp_path / "categories.parquet")
    assert find_venues(tmp_path, (-16.8, 179.999), 2)["venue_id"].tolist() == ["east", "west"]
    assert find_venues(tmp_path, categories=["bar"])["venue_id"].tolist() == ["east"]


BUSINESS = {
    "business_id": "-b1",
    "name": "Luna",
    "latitude": 42.36,
    "longitude": -71.06,
    "stars": 4,
}


def test_yelp_dataset_in_the_old_layout(tmp_path):
    hours = {"Friday": {"open": "18:00", "close": "02:00"}}
    luna = BUSINESS | {"open": True, "categories": ["Bars", "Nightlife"], "hours": hours}
    write_lines(tmp_path / "business.json", [luna, luna | {"business_id": "b2", "open": False}])
    tips = [{"text": "Fine ale", "likes": 0}, {"text": "Go\nlate!", "likes": 2}]
    write_lines(tmp_path / "tip.json", [tip | {"business_id": "-b1"} for tip in tips])
    info = {"18-4": 5, "22-6": 1}  # Pacific time: Friday at 18, and Sunday at 22
    write_lines(tmp_path / "checkin.json", [{"business_id": "-b1", "checkin_info": info}])
    city = load_city(tmp_path)
    rows = city.venues[["venue_id", "opening_hours"]].to_numpy().tolist()
    assert rows == [["-b1", "Fr 18:00-02:00"]]
    assert sorted(city.reviews["text"]) == ["Fine ale", "Go late!"]
    assert city.venues["description"].isna().all()
    assert city.attendance["time"].dt.strftime("%a %H").tolist() == ["Mon 01", "Fri 21"]
    assert city.attendance["count"].tolist() == [1, 5]


def test_yelp_dataset_in_the_current_layout(tmp_path):
    luna = BUSINESS | {
        "is_open": 1,
        "categories": "Food, Beer, Wine & Spirits, Bars",
        "city": "Big",
    }
    luna["hours"] = {"Monday": "9:0-17:30"}
    suburb = luna | {"business_id": "b2", "name": "Sol", "city": "Small", "categories": None}
    west = luna | {"business_id": "b3", "latitude": 39.5, "longitude": -119.8, "city": "West"}
    rows = [
        luna,
        luna | {"business_id": "b0"},
        suburb,
        west,
        luna | {"business_id": "x", "is_open": "0"},
    ]
    write_lines(tmp_path / "yelp_academic_dataset_business.json", rows)
    review = json.dumps({"business_id": "-b1", "text": "Good.", "useful": 1}).encode()
    (tmp_path / "yelp_academic_dataset_review.json.gz").write_bytes(gzip.compress(review))
    stamps = "2019-01-05 01:10:00, 2019-01-05 01:50:00, 2019-07-05 01:00:00"
    visits = [{"business_id": venue, "date": stamps} for venue in ("-b1", "b3", "x")]
    write_lines(tmp_path / "yelp_academic_dataset_checkin.json", visits)
    city = load_city(tmp_path / "yelp_academic_dataset_business.json")
    first = city.venues.loc[0, ["categories", "opening_hours"]].tolist()
    assert first == ["Food|Beer, Wine & Spirits|Bars", "Mo 09:00-17:30"]
    assert city.reviews[["venue_id", "text"]].to_numpy().tolist() == [["-b1", "Good."]]
    assert city.venues["city"].tolist() == ["Big", "Big", "Big", "West"]
    times = city.attendance["time"].dt.strftime("%m-%d %H").tolist()
    assert times == ["01-04 20", "07-04 21", "01-04 17", "07-04 18"]
    assert city.attendance["count"].tolist() == [2, 1, 2, 1]


@pytest.mark.parametrize(
    "attributes",
    [
        {"Good for Kids": True, "Delivery": False, "Wi-Fi": "no", "Alcohol": "full_bar"}
        | {"Dietary Restrictions": {"vegan": True, "halal": False}, "Price Range": 3},
        {"GoodForKids": "True", "RestaurantsDelivery": "False", "WiFi": "u'no'", "HasTV": "None"}
        | {"Alcohol": "u'full_bar'", "RestaurantsPriceRange2": "3", "Music": "{'no_music': True}"}
        | {"DietaryRestrictions": "{u'vegan': True, 'halal': None}", "Ambience": "{broken"},
    ],
)
def test_yelps_attributes_become_words_and_a_price(tmp_path, attributes):
    write_lines(tmp_path / "business.json", [BUSINESS | {"attributes": attributes}])
    row = find_venues(tmp_path).loc[0, ["tags", "price"]].tolist()
    assert row == ["full bar|good for kids|vegan", 3]


def test_yelps_day_of_zeros_is_unknown_and_a_category_keeps_its_commas(tmp_path):
    hours = {"Monday": "0:0-0:0", "Tuesday": "9:0-0:0"}
    law = BUSINESS | {"hours": hours, "categories": "Lawyers, Wills, Trusts, & Probates, Notaries"}
    write_lines(tmp_path / "business.json", [law])
    venue = find_venues(tmp_path).loc[0]
    assert venue["categories"] == "Lawyers|Wills, Trusts, & Probates|Notaries"
    states = [opening(venue["opening_hours"], datetime(2024, 5, d, 12)).state for d in (6, 7, 8)]
    assert states == ["unknown", "open", "shut"]


def test_every_tip_is_kept_and_the_ten_most_useful_reviews(tmp_path):
    write_lines(tmp_path / "business.json", [BUSINESS])
    texts = [{"business_id": "-b1", "text": f"No {n}", "date": "2019-01-05"} for n in range(12)]
    write_lines(tmp_path / "tip.json", texts)
    write_lines(
        tmp_path / "review.json", [t | {"useful": n, "stars": 4} for n, t in enumerate(texts)]
    )
    reviews = load_city(tmp_path).reviews
    assert reviews["rating"].isna().sum() == 12
    assert set(reviews["text"][reviews["rating"] == 4]) == {f"No {n}" for n in range(2, 12)}


def test_sources_merge_by_name_and_distance(tmp_path, server):
    columns = ["venue_id", "name", "categories", "lat", "lon", "rating", "review_count"]
    own = [
        ("a", "Café Luna", "cafe", 10, 20, 3, 2),
        ("b", "Grand", "hotel", 10, 20, None, None),
        ("c", "Chain", "cafe", 10, 20, None, None),
    ]
    pd.DataFrame(own, columns=columns).to_csv(tmp_path / "own.csv", index=False)
    server.places = [
        {"id": "1", "name": "Luna Coffee", "kind": "Coffee & Tea", "lat": 10.0003, "lon": 20},
        {"id": "2", "name": "Grand Bar", "kind": "Bars", "lat": 10, "lon": 20},
        {"id": "3", "name": "Chain", "kind": "Cafes", "lat": 10.002, "lon": 20},
    ]
    server.places[0]["yelp"] = {"rating": 4.5, "review_count": 80}
    venues = find_venues([tmp_path / "own.csv", "yelp"], (10, 20)).set_index("venue_id")
    assert sorted(venues.index) == ["2", "3", "a", "b", "c"]
    assert venues.loc["a", ["categories", "rating", "review_count", "url", "source"]].tolist() == [
        *("cafe|Coffee & Tea", 4.5, 80, "https://yelp.test/biz/1", "table|yelp")
    ]


def test_visits_and_tips_follow_a_venue_into_the_one_it_merges_with(tmp_path):
    write_lines(tmp_path / "business.json", [BUSINESS])
    write_lines(tmp_path / "checkin.json", [{"business_id": "-b1", "checkin_info": {"9-0": 3}}])
    (tmp_path / "own.csv").write_text("venue_id,name,lat,lon\nmine,LUNA,42.36,-71.06\n")
    write_lines(tmp_path / "tip.json", [{"business_id": "-b1", "text": "Go"}])
    city = load_city([tmp_path / "own.csv", tmp_path])
    assert city.attendance[["venue_id", "count"]].to_numpy().tolist() == [["mine", 3]]
    assert city.reviews["venue_id"].tolist() == ["mine"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.osm.pbf", "junk", "cannot be read as OpenStreetMap"),
        ("a.osm", OSM[:300], "cannot be read as OpenStreetMap"),
        ("a.parquet", "junk", "cannot be read as Parquet"),
        ("business.json", json.dumps(BUSINESS) + "\n{", "line 2: not valid JSON"),
        ("business.json", '{"name": "x"}', "line 1: not a record.*business_id"),
        ("business.json", json.dumps(BUSINESS | {"stars": "many"}), "line 1: not a record"),
        ("reply.json", '{"error": 1}', "not a whole reply"),
        ("reply.json", '{"elements": [], "remark": "timed out"}', "timed out"),
        ("a.csv", "venue_id,name\n1,x", "no coordinates"),
        ("a.doc", "", "no evident kind"),
    ],
)
def test_bad_files_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message) as error:
        find_venues(tmp_path / name, (10, 20))
    assert name in str(error.value)


def test_what_counts_as_a_source(tmp_path):
    (tmp_path / "venues.csv").write_text("venue_id,name\n")
    assert all(map(is_source, ["yelp", "Overpass", f"osm:{tmp_path}/x", tmp_path / "venues.csv"]))
    assert not any(map(is_source, ["demo", "osm", tmp_path, "missing.osm.pbf"]))
    for name, message in (("yepl", "did you mean 'yelp'"), ("osm", "path"), ("a.pbf", "no such")):
        with pytest.raises(InputError, match=message):
            find_venues(name)


def test_the_helsinki_extract(data):
    venues = find_venues(data / "places" / "helsinki.osm.pbf", (60.17, 24.94), 1, ["museum"])
    assert len(venues) == 6  # the file's named objects with tourism=museum
    assert {venue_id[4] for venue_id in venues["venue_id"]} == {"n", "w"}


def test_saved_replies(data):
    path = data / "places" / "yelp-search-reply.json"
    expected = {b["id"]: b["rating"] for b in json.loads(path.read_text())["businesses"]}
    assert find_venues(path).set_index("venue_id")["rating"].to_dict() == expected


def test_bostons_check_ins_fall_within_its_opening_hours(data):
    city = load_city(data / "places" / "yelp-dataset-2014")
    visits = city.attendance.merge(city.venues[["venue_id", "opening_hours"]].dropna())
    visits = visits.sample(2000, random_state=0)

    def open_share(shift):
        times = (visits["time"] + pd.Timedelta(hours=shift + 0.5)).tolist()
        shut = [
            opening(h, t).state == "shut"
            for h, t in zip(visits["opening_hours"], times, strict=True)
        ]
        return 1 - (visits["count"] * shut).sum() / visits["count"].sum()

    assert open_share(0) > max(0.9, *map(open_share, (-27, -24, -3, -1, 1, 24)))


def test_two_tables_merge_by_place_and_never_by_a_chance_id(tmp_path):
    paths = [tmp_path / f"{name}.csv" for name in "abc"]
    for path, row in zip(paths, ["1,Luna,10,20", "7,LUNA,10,20", "1,Sol,10.1,20"], strict=True):
        path.write_text(f"venue_id,name,lat,lon\n{row}\n")
    assert find_venues(paths[:2])["source"].tolist() == ["table 1|table 2"]
    with pytest.raises(InputError, match="'1' is 'Luna' in one source and 'Sol' in another"):
        find_venues(paths)
