import json
import sqlite3
import time
from contextlib import closing
from datetime import datetime

import pytest

from ltr.candidates.area import VenueQuery, find_venues
from ltr.core.errors import InputError
from ltr.data.sources.registry import open_sources
from ltr.data.sources.service import QuotaError, SourceError
from tests.data.sources.stand_in import KEY

HERE = (10.0, 20.0)
SERVICES = ["yelp", "foursquare", "overpass"]


def place(number, kind="Bars", lat=10.0, **more):
    return {
        "id": f"{number:03}",
        "name": f"No {number}",
        "kind": kind,
        "lat": lat,
        "lon": 20,
    } | more


def node(number, **tags):
    return {"type": "node", "id": number, "lat": 10.0, "lon": 20.0, "tags": tags}


def cached(tmp_path):
    return [json.loads(value) for (value,) in in_cache(tmp_path, "SELECT value FROM responses")]


def in_cache(tmp_path, *statement):
    with (
        closing(sqlite3.connect(tmp_path / "cache/ltr-cache/replies.sqlite")) as database,
        database,
    ):
        return database.execute(*statement).fetchall()


def test_yelp_pages_to_its_cap_and_says_that_it_was_cut(server, caplog):
    server.places = [place(i) for i in range(300)]
    venues = find_venues("yelp", HERE, 1, ["bar"])
    assert sorted(venues["venue_id"]) == [f"{i:03}" for i in range(240)]
    assert [call["limit"] for call in server.calls] == ["50", "50", "50", "50", "40"]
    assert "only the first 240" in venues.attrs["truncated"][0]
    assert "truncated" in caplog.text


@pytest.mark.parametrize("name", ["yelp", "foursquare"])
def test_paging_stops_at_the_end_or_at_the_number_asked_for(server, name):
    server.places = [place(i) for i in range(120)]
    whole = find_venues(name, HERE, 1)
    assert (len(whole), len(server.calls), whole.attrs["truncated"]) == (120, 3, ())
    top = find_venues(name, HERE, 2, ["bar"], per_category=60)
    assert (len(top), len(server.calls), top.attrs["truncated"]) == (60, 5, ())


@pytest.mark.parametrize(("name", "metres"), [("yelp", "40000"), ("foursquare", "100000")])
def test_the_radius_is_enforced_here_and_capped_there(server, name, metres):
    server.places = [place(1, lat=10.008), place(2, lat=10.01), place(3, lat=None)]
    assert find_venues(name, HERE, 1)["name"].tolist() == ["No 1"]
    assert "no further than" in find_venues(name, HERE, 400).attrs["truncated"][0]
    assert server.calls[-1]["radius"] == metres


def test_a_result_of_another_class_is_dropped(server):
    server.places = [place(1, "Museums"), place(2, "Galleries", name="Museum of Ink")]
    server.places += [place(3, "Pizza", name="Museum Pizza")]
    assert sorted(find_venues("yelp", HERE, 1, ["museum"])["venue_id"]) == ["001", "002"]


def test_one_scale_one_notation_for_hours_and_no_closed_venues(server):
    yelp = {
        "rating": 4.3,
        "price": "€€",
        "business_hours": [{"open": [{"day": 4, "start": "1800", "end": "0200"}]}],
    }
    foursquare = {
        "rating": 8.6,
        "price": 2,
        "hours": {"regular": [{"day": 5, "open": "1800", "close": "+0200"}]},
    }
    server.places = [
        place(1, yelp=yelp, foursquare=foursquare),
        place(2, yelp={"is_closed": True}, foursquare={"date_closed": "2020-01-01"}),
    ]
    for name in ("yelp", "foursquare"):
        rows = find_venues(name, HERE)[["name", "rating", "price", "opening_hours"]]
        assert rows.to_numpy().tolist() == [["No 1", 4.3, 2, "Fr 18:00-02:00"]]
        assert len(find_venues(name, HERE, open_at=datetime(2024, 5, 4, 1))) == 1
        assert find_venues(name, HERE, open_at=datetime(2024, 5, 4, 3)).empty


def test_the_pro_tier_asks_for_no_premium_field(server, monkeypatch):
    monkeypatch.setenv("LTR_FOURSQUARE_TIER", "pro")
    server.places = [place(1, foursquare={"rating": 9})]
    assert find_venues("foursquare", HERE)["rating"].isna().all()


def test_a_quota_stops_the_run_and_the_next_one_resumes(server):
    server.places, server.quota = [place(i) for i in range(200)], 2
    with pytest.raises(QuotaError, match=r"resets at 2030-01-02.*again to resume"):
        find_venues("yelp", HERE)
    assert (len(server.calls), server.waits) == (3, [])
    server.quota = 99
    assert len(find_venues("yelp", HERE)) == 200
    assert [call["offset"] for call in server.calls[3:]] == ["100", "150"]


def test_foursquare_keeps_nothing_unless_told_to(server, tmp_path):
    server.places, server.quota = [place(i) for i in range(120)], 1
    with pytest.raises(QuotaError, match="--cache-hours"):
        find_venues("foursquare", HERE)
    assert not cached(tmp_path)
    server.calls.clear()
    with pytest.raises(QuotaError):
        find_venues(open_sources("foursquare", cache_hours=1), HERE)
    server.quota = 99
    assert len(find_venues(open_sources("foursquare", cache_hours=1), HERE)) == 120
    assert [call.get("cursor") for call in server.calls] == [None, *["c50"] * (5 + 1), "c100"]


def test_yelps_replies_are_reused_for_a_day_and_then_deleted(server, tmp_path):
    server.places = [place(1)]
    for hours, calls in ((None, 1), (None, 1), (0, 2)):
        assert (len(find_venues(open_sources("yelp", hours), HERE)), len(server.calls)) == (
            1,
            calls,
        )
    ((expires,),) = in_cache(tmp_path, "SELECT expires FROM responses")
    assert expires == pytest.approx(time.time() + 24 * 3600, abs=600)
    in_cache(tmp_path, "UPDATE responses SET expires = expires - 25 * 3600")
    open_sources("overpass")
    assert b"No 1" not in (tmp_path / "cache/ltr-cache/replies.sqlite").read_bytes()


@pytest.mark.parametrize("damage", ['{"status_code"', '{"_decoded_content": 1}', None])
def test_a_damaged_cache_is_fetched_again(server, tmp_path, damage):
    server.places = [place(1)]
    find_venues("yelp", HERE)
    if damage:
        in_cache(tmp_path, "UPDATE responses SET value = ?", [damage])
    else:
        (tmp_path / "cache/ltr-cache/replies.sqlite").write_bytes(b"no database" * 100)
    assert (len(find_venues("yelp", HERE)), len(server.calls)) == (1, 2)


@pytest.mark.parametrize("name", ["replies.sqlite", "ltr-cache/replies.sqlite"])
def test_a_users_file_is_never_taken_for_a_damaged_cache(server, tmp_path, name):
    (mine := tmp_path / "cache" / name).parent.mkdir(parents=True, exist_ok=True)
    mine.write_text("no database" * 100)
    server.places = [place(1)]
    assert len(find_venues("yelp", HERE)) == 1
    assert mine.read_text() == "no database" * 100


def test_retries_wait_as_long_as_asked(server):
    slow = {"error": {"code": "TOO_MANY_REQUESTS_PER_SECOND"}}
    server.places = [place(1)]
    server.faults = {1: (429, slow, {"Retry-After": "7"}), 2: (503, "<html>"), 3: (429, slow)}
    assert len(find_venues("yelp", HERE)) == 1
    assert server.waits == [7, 2, 4]


def test_overpass_waits_half_a_minute_and_a_long_wait_is_a_stop(server):
    server.faults = {1: (429, "<html>"), 2: (504, "<html>"), 3: (429, "", {"Retry-After": "9999"})}
    with pytest.raises(QuotaError):
        find_venues("overpass", HERE)
    assert server.waits == [30, 60]


FAULTS = {
    "refused": (400, {"error": {"code": "VALIDATION_ERROR"}}),
    "down": (500, "<html>"),
    "moved": (302, "", {"Location": "/yelp"}),
    "not json": (200, "<html>Sign in</html>"),
    "another shape": (200, {"message": "hello"}),
    "bad row": (200, {"total": 1, "businesses": [1], "results": [1], "elements": [1]}),
    "cut off": (200, '{"elements": [', {"Content-Length": 999}),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", SERVICES)
def test_a_failure_is_neither_empty_nor_cached(server, tmp_path, name, fault):
    server.faults = dict.fromkeys(range(1, 9), FAULTS[fault])
    with pytest.raises(SourceError, match=name):
        find_venues(open_sources(name, cache_hours=1), HERE)
    assert not cached(tmp_path)
    server.faults = {}
    empty = find_venues(open_sources(name, cache_hours=1), HERE, categories=["bar"])
    assert (len(empty), empty.attrs["truncated"], len(cached(tmp_path))) == (0, (), 1)


def test_an_overpass_query_that_stopped_half_way_is_a_failure(server, tmp_path):
    half = {"elements": [node(1, name="A", amenity="bar")], "remark": "runtime error: timed out"}
    server.faults = {1: (200, half)}
    with pytest.raises(SourceError, match="timed out"):
        find_venues("overpass", HERE)
    assert not cached(tmp_path)


def test_overpass_gives_points_and_areas_in_one_call_for_all_categories(server):
    park = {"type": "way", "id": 1, "center": {"lat": 10.001, "lon": 20}}
    server.elements = [
        node(1, name="Lotus", amenity="restaurant", cuisine="thai;sushi", website="lotus.test"),
        node(2, amenity="restaurant"),
        node(3, name="Gone", amenity="restaurant", disused="yes"),
        node(4, name="Bank", amenity="bank"),
        park | {"tags": {"name": "Green", "leisure": "park"}},
    ]
    venues = find_venues(near=HERE, radius_km=1.5, categories=["restaurants", "Outdoor"])
    assert venues["venue_id"].tolist() == ["osm-n1", "osm-w1"]
    assert venues["url"][0] == "http://lotus.test"
    assert find_venues(near=HERE, radius_km=1.5, categories=["Thai"])["name"].tolist() == ["Lotus"]
    assert len(server.calls) == 1
    assert "(around:1500,10.000000,20.000000)" in server.calls[0]["data"]


def town(number, people, *areas, **tags):
    """A settlement, and the areas in which it lies from the country down."""
    found = [node(number, place="city", population=str(people), **tags)]
    for level, area in enumerate(areas):
        found.append(
            {
                "type": "area",
                "id": 10 * number + level,
                "tags": area | {"admin_level": str(2 + level)},
            }
        )
    return found


@pytest.fixture
def towns(server):
    usa, portland = {"name": "United States", "ISO3166-1:alpha3": "USA"}, {"name": "Portland"}
    munich = {"name": "München", "name:en": "Munich"}
    server.towns = [
        town(1, 650_000, usa, {"name": "Oregon", "ISO3166-2": "US-OR"}, portland, **portland),
        town(2, 68_000, usa, {"name": "Maine", "ISO3166-2": "US-ME"}, portland, **portland),
        town(3, 1_500_000, {"name": "Deutschland", "name:en": "Germany"}, munich, **munich),
        town(4, 200, usa, name="Munich"),
    ]
    server.elements = [node(9, name="Ink", tourism="museum")]


@pytest.mark.usefixtures("towns")
@pytest.mark.parametrize(
    ("city", "within"),
    [
        ("Portland, ME", "area(22)"),
        ("portland, Oregon, USA", "area(12)"),
        ("Munich", "area(31)"),
        ("München, Germany", "area(31)"),
        ("Munich, USA", "(around:20000,10.000000,20.000000)"),
    ],
)
def test_overpass_searches_the_one_city_that_is_meant(server, city, within):
    assert find_venues("overpass", city=city)["city"].tolist() == [city]
    assert within in server.calls[1]["data"]


@pytest.mark.usefixtures("towns")
@pytest.mark.parametrize("city", ["Portland", "Portland, TX", "Portland, USA"])
def test_overpass_asks_which_city_is_meant(server, city):
    with pytest.raises(InputError, match="'Portland, Oregon, United States' or 'Portland, Maine"):
        find_venues("overpass", city=city)
    assert len(server.calls) == 1


def test_a_citys_name_stays_text_in_the_query(server):
    with pytest.raises(InputError, match="knows no town"):
        find_venues("overpass", city='Ab"];out;\\\nc')
    assert r'["name"="Ab\"];out;\\\nc"]' in server.calls[0]["data"]


@pytest.mark.parametrize("name", SERVICES)
def test_no_call_is_made_without_a_place(server, name):
    with pytest.raises(InputError, match="--near"):
        find_venues(name, categories=["bar"])
    assert not server.calls


def test_a_dry_run_counts_the_calls_and_needs_no_key(server, monkeypatch):
    monkeypatch.delenv("YELP_API_KEY")
    calls = VenueQuery(open_sources(SERVICES), HERE, 5, ["bar", "park"], per_category=120).calls()
    assert calls == {"yelp": 6, "foursquare": 6, "overpass": 1}
    with pytest.raises(SourceError, match=r"\$YELP_API_KEY"):
        find_venues("yelp", HERE)
    assert not server.calls


def test_the_key_reaches_no_message_and_no_file(server, monkeypatch, tmp_path):
    server.places = [place(1, name=f"echo {KEY}")]
    find_venues("yelp", HERE)
    server.places = [place(1)]
    find_venues("yelp", HERE, 2)
    assert len(cached(tmp_path)) == 1
    assert KEY.encode() not in (tmp_path / "cache/ltr-cache/replies.sqlite").read_bytes()
    monkeypatch.setenv("YELP_API_KEY", "a-wrong-secret")
    with pytest.raises(SourceError, match=r"401.*TOKEN_INVALID.*check \$YELP_API_KEY") as error:
        find_venues("yelp", HERE, 3)
    assert "a-wrong-secret" not in str(error.value)


@pytest.mark.parametrize("name", ["yelp", "foursquare"])
@pytest.mark.parametrize("host", ["proxy.invalid", "localhost.invalid", "127.0.0.1@proxy.invalid"])
def test_a_key_is_sent_only_over_https(monkeypatch, name, host):
    sent = []

    def send(session, request, **options):  # in place of any connection
        sent.append(request.headers["Authorization"])
        raise InterruptedError

    monkeypatch.setattr("requests.Session.send", send)
    monkeypatch.setenv(f"LTR_{name.upper()}_URL", f"http://{host}/search")
    with pytest.raises(SourceError, match="must start with https://"):
        find_venues(name, HERE, 1)
    assert not sent
    monkeypatch.setenv(f"LTR_{name.upper()}_URL", f"https://{host}/search")
    with pytest.raises(InterruptedError):
        find_venues(name, HERE, 1)
    assert sent == [f"Bearer {KEY}"]
