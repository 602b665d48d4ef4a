from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

import ltr
from ltr.data.demo import generate_city
from ltr.suggest.visit import Visit, parse_time

SYSTEMS = ["blend", "full", "nearby"]


@pytest.fixture(scope="module")
def city():
    return generate_city(people=12, venues=120, examples=20, weeks=2, judged=False)


@pytest.fixture(scope="module")
def suggester(city):
    return ltr.open_suggester(city, SYSTEMS)


@pytest.fixture(scope="module")
def visits(city):
    return [
        Visit(
            lat=v.lat, lon=v.lon, time="2024-06-05T18:00", likes=[v.name], ratings={v.venue_id: 4}
        )
        for v in city.venues[::12].itertuples()
    ]


def test_threads_and_warming_up_change_no_answer(city, suggester, visits):
    shared = ltr.open_suggester(city, SYSTEMS)
    with ThreadPoolExecutor(5) as threads:
        together = [*threads.map(shared.suggest, visits)]
    suggester.warm_up()
    assert together == [suggester.suggest(visit) for visit in reversed(visits)][::-1]


def test_without_variety_a_system_ranks_alike_alone_and_beside_others(city, visits):
    suggester = ltr.open_suggester(city, SYSTEMS, variety=False)
    rankings = suggester.rankings(visits[0])
    assert [*rankings] == SYSTEMS
    for system, ranking in rankings.items():
        assert [s.venue_id for s in suggester.suggest(visits[0], system=system)] == ranking
        assert not set(ranking) & set(visits[0].ratings)


def test_given_candidates(city, suggester, visits):
    ids = city.venues["venue_id"][:3].tolist()
    assert sorted(suggester.rankings(visits[0], 10, ids * 2)["full"]) == ids
    assert suggester.rankings(visits[0], 10, [], systems=["full"]) == {"full": []}
    with pytest.raises(ltr.InputError, match="'nowhere' is not a venue"):
        suggester.rankings(visits[0], 10, [*ids, "nowhere"])


def test_nothing_in_reach_or_nothing_near_is_an_empty_list(suggester, visits):
    assert suggester.suggest(Visit(lat=0, lon=0)) == []
    outskirts = visits[0].but(lat=visits[0].lat + 0.12)
    assert suggester.suggest(outskirts, system="full")
    assert suggester.suggest(outskirts, system="nearby") == []


@pytest.mark.parametrize("place", [{"lat": 35.68, "lon": 139.76}, {"city": "tokyo"}, {}])
def test_an_instant_is_read_on_the_venues_clock_though_the_data_names_no_zone(place):
    venue = {"venue_id": "v", "name": "Bar", "city": "Tokyo", "lat": 35.68, "lon": 139.76}
    tokyo = ltr.make_dataset("tokyo", venues=[venue])
    noon = Visit(time=datetime(2026, 5, 2, 12, tzinfo=UTC), **place)
    assert noon.local_time(tokyo) == datetime(2026, 5, 2, 21)
    now = Visit(time=parse_time("now", None), **place).local_time(tokyo)
    assert abs(now - datetime.now(ZoneInfo("Asia/Tokyo")).replace(tzinfo=None)) < timedelta(hours=1)


def test_likes_are_single_lines_without_blanks_or_repeats():
    assert Visit(likes=[" Free\tjazz\n", "", "\x00", "Free jazz"]).likes == ("Free jazz",)


def test_a_persons_visits_count_without_a_model_or_coordinates():
    visits = [{"user_id": u, "venue_id": v, "count": n} for u, v, n in ("ua1", "ub9", "uc3", "vd1")]
    venues = [{"venue_id": v, "name": v} for v in "abcd"]
    data = ltr.make_dataset("counts", venues=venues, visits=visits)
    assert [s.venue_id for s in ltr.suggest_venues(data, user_id="u")] == [*"bcad"]


def test_the_notes_do_not_depend_on_earlier_calls(suggester, visits):
    notes = suggester.notes(visits[0])
    assert len(suggester.suggest(visits[0], 500)) < 500
    assert suggester.notes(visits[0]) == notes == suggester.notes(visits[0], count=500)[:-1]


def test_a_pool_is_finished_as_the_models_run_is(city, visits):
    visit = visits[0].but(likes=["sushi", "museum", "park"])
    pools = {}
    for variety in (None, False, True):
        suggester = ltr.open_suggester(city, "blend", variety=variety)
        pools[variety] = suggester.rankings(visit, 8)["blend"]
        if variety is not None:
            assert pools[variety] == [each.venue_id for each in suggester.suggest(visit, 8)]
    assert pools[None] == pools[False] != pools[True]
