import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from ltr.core.errors import InputError
from ltr.web.userstudy.store import (
    JudgmentStore,
    NotFoundError,
    OutdatedError,
    PoolDesign,
    Request,
    StoreError,
)

VENUES = [{"venue_id": name} for name in ("0001", "NA", "x'); DROP TABLE judgments; --")]
IDS = [venue["venue_id"] for venue in VENUES]


@pytest.fixture
def store(tmp_path):
    return JudgmentStore(tmp_path / "new" / "study.sqlite")


def begin(store):
    user = store.participant(store.join(["Jazz"], {"NA": 4}, VENUES[1:2])).user_id
    query = store.next_query_id(user)
    store.add_pool(query, user, {"city": "Oulu"}, {"a": IDS[:2], "b": IDS[1:], "c": []}, VENUES)
    return user, query


def test_reading_makes_no_file_and_writing_makes_one_private_file(store):
    assert store.everything() == ([], [])
    assert not store.path.parent.exists()
    key = store.join(["Jazz"], {}, [])
    assert [*store.path.parent.iterdir()] == [store.path]
    assert store.path.stat().st_mode & 0o077 == 0
    assert key.encode() not in store.path.read_bytes()


def test_grades_are_kept_changed_and_taken_back(store):
    user, query = begin(store)
    for position, grade in [(1, 2), (2, 0), (3, 1), (2, 1), (3, None)]:
        store.judge(user, query, position, grade, store.pool(user).revision)
    pool = JudgmentStore(store.path).pool(user)
    assert (query, pool.grades, pool.finished) == ("judge-001-1", {"0001": 2, "NA": 1}, False)
    assert pool.rankings == {"a": IDS[:2], "b": IDS[1:], "c": []}
    assert store.finished() == ([], 0)
    assert store.judge(user, query, 3, 0) == store.pool(user)
    assert store.pool(user).finished
    store.judge(*begin(store), 1, 2)
    assert store.finished() == ([Request(query, user, {"city": "Oulu"})], 3)


def test_a_venue_is_kept_as_it_was_last_shown(store):
    begin(store)
    store.join([], {"NA": 1}, renamed := [{"venue_id": "NA", "name": "New"}])
    assert store.venues("NA") == renamed


def test_a_change_from_an_outdated_view_is_refused(store):
    user, query = begin(store)
    seen = store.pool(user).revision
    for position in (1, 2):
        store.judge(user, query, position, 2)
    before = store.everything()
    for position, grade, revision in [(3, 1, seen), (2, None, seen), (1, 0, None), (1, None, None)]:
        with pytest.raises(OutdatedError):
            store.judge(user, query, position, grade, revision)
    with pytest.raises(OutdatedError):
        store.add_pool("next", user, {}, {}, VENUES, revision=seen)
    with pytest.raises(OutdatedError):
        store.correct(user, ["Opera"], {}, [])
    assert store.everything() == before
    store.add_pool("next", user, {}, {}, VENUES, revision=(seen := store.pool(user).revision))
    with pytest.raises(OutdatedError):
        store.judge(user, query, 2, None, seen)


def test_comments_that_cross_are_both_kept(store):
    user, query = begin(store)
    for text, replaces, kept in [
        ("one", [""], "one"),
        ("one more", [""], "one more"),
        ("two", [""], "one more\ntwo"),
        ("", ["one more\ntwo"], ""),
    ]:
        store.comment(user, query, text, replaces)
        assert store.pool(user).comment == kept


@pytest.mark.parametrize("elsewhere", ["", "Theirs\n"])
@pytest.mark.parametrize("arrived", [0, 1, 2])
def test_a_comment_whose_replies_are_lost_is_kept_once(store, elsewhere, arrived):
    user, query = begin(store)
    store.comment(user, query, elsewhere.strip())
    for text, replaces in [("Godo", [""])] * arrived + [("Good", ["", "Godo"])] * 2:
        store.comment(user, query, text, replaces)
    assert store.pool(user).comment == f"{elsewhere}Good"


def test_a_change_that_is_sent_again_is_accepted_and_made_once(store):
    user, query = begin(store)
    for position, grade in [(1, 2), (2, 0), (2, None)]:
        seen = store.pool(user).revision
        store.judge(user, query, position, grade, seen)
        once = store.pool(user)
        store.judge(user, query, position, grade, seen)
        assert store.pool(user) == once
    assert once.grades == {"0001": 2}


def test_nobody_changes_anothers_pool(store):
    (_, query), (other, _) = begin(store), begin(store)
    with pytest.raises(NotFoundError):
        store.judge(other, query, 1, 2)
    with pytest.raises(NotFoundError):
        store.comment(other, query, "mine")
    with pytest.raises(NotFoundError):
        store.participant("judge-001")
    assert store.pool(other, query) is None


def test_bad_grades_positions_and_repeated_requests_change_nothing(store):
    user, query = begin(store)
    before = store.everything()
    for position, grade in [(1, 3), (1, -1), (4, 1), (0, 1)]:
        with pytest.raises(InputError):
            store.judge(user, query, position, grade)
    with pytest.raises(InputError, match="moved on"):
        store.add_pool(query, user, {}, {}, VENUES[:1])
    assert store.everything() == before


def test_limits(store, monkeypatch):
    user, _ = begin(store)
    monkeypatch.setattr("ltr.web.userstudy.store.MAX_PARTICIPANTS", 1)
    monkeypatch.setattr("ltr.web.userstudy.store.MAX_REQUESTS", 1)
    with pytest.raises(InputError, match="full"):
        store.join([], {}, [])
    with pytest.raises(InputError, match="at most 1"):
        store.next_query_id(user)


def test_many_people_at_once_from_the_first_write(store):
    def take_part(number):
        own = JudgmentStore(store.path)
        user, query = begin(own)
        for position in (1, 2, 3):
            own.judge(user, query, position, number % 3)
        return user, dict.fromkeys(IDS, number % 3)

    with ThreadPoolExecutor(8) as threads:
        expected = dict(threads.map(take_part, range(16)))
    assert len(expected) == 16
    assert {pool.user_id: pool.grades for pool in store.everything()[1]} == expected


def test_a_kill_in_the_middle_of_a_write_loses_only_that_write(store):
    user, query = begin(store)
    code = f"""
import os, signal
from ltr.web.userstudy.store import transaction
from ltr.web.userstudy.store import JudgmentStore
store = JudgmentStore({str(store.path)!r})
store.judge({user!r}, {query!r}, 1, 2)
with transaction(store.path, write=True) as db:
    db.execute("PRAGMA cache_size = 1")
    db.execute("UPDATE judgments SET grade = 0, judged_at = zeroblob(1000000)")
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert store.pool(user).grades == {"0001": 2}


@pytest.mark.parametrize(
    ("sql", "cause"),
    [("PRAGMA user_version = 3", "has format 3"), ("PRAGMA application_id = 0", "another program")],
)
def test_another_format_is_refused_and_left_alone(store, sql, cause):
    begin(store)
    with closing(sqlite3.connect(store.path)) as db:
        db.execute(sql)
    before = store.path.read_bytes()
    with pytest.raises(InputError, match=cause):
        store.join([], {}, [])
    assert store.path.read_bytes() == before


def stored(tmp_path, version):
    sql = Path(__file__).parents[2] / "formats" / f"judgments-{version}.sql"
    with closing(sqlite3.connect(tmp_path / "study.sqlite")) as db:
        db.executescript(sql.read_text())
    return JudgmentStore(tmp_path / "study.sqlite")


def test_format_1_is_read_as_it_is_and_upgraded_whole_by_a_write(tmp_path):
    store = stored(tmp_path, 1)
    written, (people, pools), venues = store.path.read_bytes(), store.everything(), store.venues()
    assert store.design() == PoolDesign(["one", "two"])
    with pytest.raises(NotFoundError):
        store.judge("judge-001", "judge-001-1", 9, 1)
    assert store.path.read_bytes() == written
    design = PoolDesign(["one"], 3)
    store.add_pool("judge-001-2", "judge-001", {}, {"one": ["a"]}, venues[:1], design)
    assert (store.everything()[0], store.everything()[1][:1]) == (people, pools)
    assert (store.design(), sorted(store.venues(), key=str)) == (design, venues)


def test_format_2_opens_whole(tmp_path):
    store = stored(tmp_path, 2)
    assert store.design() == PoolDesign(["model", "two"], 2, "0123abcd", "model.json")
    assert store.pool("judge-001").grades == {"a": 2, "b": 0, "c": 1}


def test_a_file_that_is_no_database_is_refused_and_left_alone(tmp_path):
    (path := tmp_path / "venues.csv").write_text(text := "venue_id,name\n" * 20)
    with pytest.raises(StoreError, match=r"venues\.csv.*not a database"):
        JudgmentStore(path).join([], {}, [])
    assert path.read_text() == text
