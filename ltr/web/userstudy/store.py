"""The SQLite file of a user study: participants, pools and grades, each saved as it comes."""

import hashlib
import json
import os
import secrets
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from ltr.core.cache import fingerprint
from ltr.core.errors import InputError, LtrError
from ltr.core.files import StrPath
from ltr.web.userstudy.pooling import GRADES

MAX_PARTICIPANTS = 20_000
MAX_REQUESTS = 500
"""For one participant."""
MAX_COMMENT = 5000

Record = dict[str, Any]

FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"ltrJ")
_WAIT_SECONDS = 30
_MOVED_ON = "the judging has moved on since this view of it; nothing was changed"
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = 1;
CREATE TABLE participants (
    user_id TEXT PRIMARY KEY,
    key_hash TEXT NOT NULL UNIQUE,
    likes TEXT NOT NULL,
    ratings TEXT NOT NULL
);
CREATE TABLE requests (
    query_id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES participants,
    context TEXT NOT NULL,
    rankings TEXT NOT NULL,
    comment TEXT NOT NULL DEFAULT ''
);
CREATE INDEX requests_by_participant ON requests (user_id);
CREATE TABLE venues (venue_id TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE judgments (
    query_id TEXT NOT NULL REFERENCES requests,
    position INTEGER NOT NULL,
    venue_id TEXT NOT NULL REFERENCES venues,
    grade INTEGER CHECK (grade IN (0, 1, 2)),
    judged_at TEXT,
    PRIMARY KEY (query_id, position)
)"""
_UPGRADE_TO_2 = """
PRAGMA user_version = 2;
CREATE TABLE design (name TEXT PRIMARY KEY, value)"""


class StoreError(LtrError):
    """The file of judgments cannot be read or written."""


class NotFoundError(InputError):
    """No such participant, request or place in a pool."""


class OutdatedError(InputError):
    """A change from someone who has not seen how the judging now stands."""


class PoolDesign(NamedTuple):
    """How a study's pools are made. Format 1 tells only the systems."""

    systems: Sequence[str] = ()
    depth: int | None = None
    model: str | None = None
    """A hash of the system `model`."""
    model_file: str | None = None


@dataclass(frozen=True)
class Participant:
    """A person, with the profile that all of their requests share."""

    user_id: str
    likes: list[str]
    ratings: dict[str, float]


class Judgment(NamedTuple):
    """A venue of a pool. Until it is judged, it has no grade and no time."""

    venue_id: str
    grade: int | None
    judged_at: str | None


@dataclass(frozen=True)
class Request:
    """A participant at a place and time."""

    query_id: str
    user_id: str
    context: Record


@dataclass(frozen=True)
class Pool(Request):
    """A request with each system's ranking, and the venues in the order shown."""

    rankings: dict[str, list[str]]
    comment: str
    judgments: list[Judgment]

    @property
    def grades(self) -> dict[str, int]:
        return {venue: grade for venue, grade, _ in self.judgments if grade is not None}

    @property
    def finished(self) -> bool:
        return len(self.grades) == len(self.judgments)

    @property
    def revision(self) -> str:
        """It changes with every grade that is given or taken back."""
        return fingerprint(self.query_id, self.judgments)[:16]

    @property
    def last(self) -> int | None:
        """The position of the latest judgment."""
        done = [(j.judged_at, at) for at, j in enumerate(self.judgments, 1) if j.judged_at]
        return max(done)[1] if done else None


class JudgmentStore:
    """Any number of threads and processes may use one file at once.

    It also keeps each venue as it was shown, so that judgments outlive a change of the source.
    """

    def __init__(self, path: StrPath) -> None:
        self.path, self._turn = Path(path), threading.Lock()

    @contextmanager
    def _transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Threads queue here. Left to SQLite, they would poll, and sleep up to 0.1 s at a time."""
        with self._turn, transaction(self.path, write) as db:
            yield db

    def join(
        self,
        likes: Sequence[str],
        ratings: Mapping[str, float],
        venues: Sequence[Record],
        prefix: str = "judge",
    ) -> str:
        """Add a participant and the venues that they rated. Only a hash of their key is kept."""
        key = secrets.token_urlsafe(18)
        with self._transaction(write=True) as db:
            (last,) = db.execute("SELECT coalesce(max(rowid), 0) FROM participants").fetchone()
            if last >= MAX_PARTICIPANTS:
                raise InputError(f"the study is full, with {MAX_PARTICIPANTS:,} participants")
            row = f"{prefix}-{last + 1:03}", _hashed(key), json.dumps(likes), json.dumps(ratings)
            db.execute("INSERT INTO participants VALUES (?, ?, ?, ?)", row)
            _keep(db, venues)
        return key

    def correct(
        self,
        user_id: str,
        likes: Sequence[str],
        ratings: Mapping[str, float],
        venues: Sequence[Record],
    ) -> None:
        """Replace the profile of a participant for whom no pool has been made."""
        with self._transaction(write=True) as db:
            if _pool(db, user_id):
                raise OutdatedError("judging has begun, so the likes and ratings are now fixed")
            row = json.dumps(likes), json.dumps(ratings), user_id
            db.execute("UPDATE participants SET likes = ?, ratings = ? WHERE user_id = ?", row)
            _keep(db, venues)

    def participant(self, key: str) -> Participant:
        """The holder of a key."""
        with self._transaction() as db:
            found = _participants(db, "key_hash = ?", _hashed(key))
        if not found:
            raise NotFoundError("this study has no participant with that key")
        return found[0]

    def next_query_id(self, user_id: str) -> str:
        with self._transaction() as db:
            (n,) = db.execute(
                "SELECT count() FROM requests WHERE user_id = ?", [user_id]
            ).fetchone()
        if n >= MAX_REQUESTS:
            raise InputError(f"a participant can judge at most {MAX_REQUESTS} requests")
        return f"{user_id}-{n + 1}"

    def add_pool(
        self,
        query_id: str,
        user_id: str,
        context: Record,
        rankings: Mapping[str, Sequence[str]],
        venues: Sequence[Record],
        design: PoolDesign | None = None,
        revision: str | None = None,
    ) -> None:
        """Add a request with its venues, in the order in which to show them.

        `revision` is that of the participant's latest pool, or empty if they have seen none.
        """
        with self._transaction(write=True) as db:
            latest = _pool(db, user_id)
            if revision not in (None, latest.revision if latest else ""):
                raise OutdatedError(_MOVED_ON)
            row = query_id, user_id, json.dumps(context), json.dumps(rankings)
            if not db.execute("INSERT OR IGNORE INTO requests VALUES (?,?,?,?,'')", row).rowcount:
                raise OutdatedError(_MOVED_ON)
            _keep(db, venues)
            places = [(query_id, at, venue["venue_id"]) for at, venue in enumerate(venues, 1)]
            db.executemany("INSERT INTO judgments VALUES (?, ?, ?, NULL, NULL)", places)
            if design:
                facts = [fact for fact in design._asdict().items() if fact[0] != "systems"]
                db.executemany("INSERT OR REPLACE INTO design VALUES (?, ?)", facts)

    def design(self) -> PoolDesign:
        """That of the latest pool."""
        with self._transaction() as db:
            latest = _pools(db, "rowid = (SELECT max(rowid) FROM requests)")
            facts = dict(db.execute("SELECT * FROM design")) if _version(db) > 1 else {}
        return PoolDesign([name for pool in latest for name in pool.rankings], **facts)

    def judge(
        self,
        user_id: str,
        query_id: str,
        position: int,
        grade: int | None,
        revision: str | None = None,
    ) -> Pool:
        """Grade the venue at a position, counted from 1, and give the pool. None takes it back.

        Only a participant's latest pool can change. Without its `revision`, the caller may not have
        seen the grades, so none is overwritten, and only the last can be taken back. A change that
        has been made already is accepted, so that one whose reply was lost can be sent again.
        """
        if grade is not None and grade not in range(len(GRADES)):
            raise InputError(f"a grade is 0, 1 or 2, not {grade}")
        now = None if grade is None else datetime.now(UTC).isoformat(timespec="milliseconds")
        with self._transaction(write=True) as db:
            pool = _own_pool(db, user_id, query_id)
            if not 1 <= position <= len(pool.judgments):
                raise NotFoundError(f"this pool has positions 1 to {len(pool.judgments)}")
            venue, old, _ = pool.judgments[position - 1]
            harmless = old is None or (grade is None and position == pool.last)
            informed = harmless if revision is None else revision == pool.revision
            if not (informed or grade == old) or query_id != _latest_id(db, user_id):
                raise OutdatedError(_MOVED_ON)
            if grade == old:
                return pool
            db.execute(
                "UPDATE judgments SET grade = ?, judged_at = ? WHERE query_id = ? AND position = ?",
                (grade, now, query_id, position),
            )
        judgments = [*pool.judgments]
        judgments[position - 1] = Judgment(venue, grade, now)
        return replace(pool, judgments=judgments)

    def comment(self, user_id: str, query_id: str, text: str, replaces: Sequence[str] = ()) -> None:
        """Set a request's comment.

        `replaces` are the texts that the writer has seen or sent. If any are given, whatever else
        the comment holds by now was written elsewhere, and stays in front of the new text.
        """
        with self._transaction(write=True) as db:
            old = _own_pool(db, user_id, query_id).comment
            if replaces and old not in replaces and old not in text:
                others = min((old.removesuffix(f"\n{own}") for own in (text, *replaces)), key=len)
                text = f"{others}\n{text}"
            if len(text) > MAX_COMMENT:
                raise InputError(f"a request's comments may have {MAX_COMMENT:,} characters in all")
            db.execute("UPDATE requests SET comment = ? WHERE query_id = ?", (text, query_id))

    def pool(self, user_id: str, query_id: str | None = None) -> Pool | None:
        """One of a participant's pools; by default the latest."""
        with self._transaction() as db:
            return _pool(db, user_id, query_id)

    def venues(self, venue_id: str | None = None) -> list[Record]:
        """The rated and pooled venues, or one of them."""
        where, values = ("true", []) if venue_id is None else ("venue_id = ?", [venue_id])
        with self._transaction() as db:
            rows = db.execute(f"SELECT record FROM venues WHERE {where}", values)
            return [json.loads(record) for (record,) in rows]

    def finished(self) -> tuple[list[Request], int]:
        """The requests whose pools are finished, and the number of their judgments."""
        unfinished = "SELECT query_id FROM judgments WHERE grade IS NULL"
        with self._transaction() as db:
            rows = db.execute(
                "SELECT query_id, user_id, context FROM requests "
                f"WHERE query_id NOT IN ({unfinished})"
            ).fetchall()
            (judged,) = db.execute(
                "SELECT (SELECT count() FROM judgments) - count() FROM judgments "
                f"WHERE query_id IN ({unfinished})"
            ).fetchone()
        return [Request(query, user, json.loads(context)) for query, user, context in rows], judged

    def everything(self) -> tuple[list[Participant], list[Pool]]:
        """The study as it stands at one instant, while people may go on judging."""
        with self._transaction() as db:
            return _participants(db, "true"), _pools(db, "true")


@contextmanager
def transaction(path: Path, write: bool = False) -> Iterator[sqlite3.Connection]:
    """All or nothing, and on disk by its end. Only a write creates the file.

    SQLite's rollback journal is kept: with a write-ahead log, a copy of the one file would lack
    the latest judgments.
    """
    try:
        if write and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))  # likes are personal
        stored = write or (path.exists() and path.stat().st_size > 0)
        name = path.resolve() if stored else ":memory:"
        with closing(sqlite3.connect(name, _WAIT_SECONDS, isolation_level=None)) as db:
            db.execute("PRAGMA synchronous = EXTRA")
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            _check_format(db, path, write)
            yield db
            db.execute("COMMIT")
    except (sqlite3.Error, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise StoreError(f"{path}: cannot be used as the store of judgments: {cause}") from None


def _check_format(db: sqlite3.Connection, path: Path, write: bool) -> None:
    """Make the tables of a new file. An older file is upgraded by its first write."""
    (owner,), steps = db.execute("PRAGMA application_id").fetchone(), []
    if not (owner or db.execute("SELECT 1 FROM sqlite_master").fetchone()):
        steps = [_SCHEMA, _UPGRADE_TO_2]
    elif owner != _APPLICATION_ID:
        raise InputError("is another program's database; name a new file with --store", path)
    elif not 1 <= (version := _version(db)) <= FORMAT_VERSION:
        raise InputError(
            f"has format {version}, but this ltr reads up to {FORMAT_VERSION}; update ltr", path
        )
    elif write and version == 1:
        steps = [_UPGRADE_TO_2]
    for step in steps:
        for statement in step.split(";"):  # `executescript` would end the transaction
            db.execute(statement)


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _hashed(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def _keep(db: sqlite3.Connection, venues: Sequence[Record]) -> None:
    rows = [(venue["venue_id"], json.dumps(venue)) for venue in venues]
    # To replace a row is to delete it, for which SQLite would look through all of the judgments.
    update = "ON CONFLICT (venue_id) DO UPDATE SET record = excluded.record"
    db.executemany(f"INSERT INTO venues VALUES (?, ?) {update}", rows)


def _participants(db: sqlite3.Connection, where: str, *values: Any) -> list[Participant]:
    sql = f"SELECT user_id, likes, ratings FROM participants WHERE {where} ORDER BY rowid"
    return [Participant(user, *map(json.loads, rest)) for user, *rest in db.execute(sql, values)]


def _pool(db: sqlite3.Connection, user_id: str, query_id: str | None = None) -> Pool | None:
    query_id = _latest_id(db, user_id) if query_id is None else query_id
    return next(iter(_pools(db, "user_id = ? AND query_id = ?", user_id, query_id)), None)


def _latest_id(db: sqlite3.Connection, user_id: str) -> str | None:
    sql = "SELECT query_id FROM requests WHERE user_id = ? ORDER BY rowid DESC LIMIT 1"
    return next((query_id for (query_id,) in db.execute(sql, [user_id])), None)


def _own_pool(db: sqlite3.Connection, user_id: str, query_id: str) -> Pool:
    if not (pool := _pool(db, user_id, query_id)):
        raise NotFoundError("this participant has no such request")
    return pool


def _pools(db: sqlite3.Connection, where: str, *values: Any) -> list[Pool]:
    rows = db.execute(f"SELECT * FROM requests WHERE {where} ORDER BY rowid", values).fetchall()
    sql = "SELECT venue_id, grade, judged_at FROM judgments WHERE query_id = ? ORDER BY position"
    return [
        Pool(
            query_id,
            user_id,
            json.loads(context),
            json.loads(rankings),
            comment,
            list(map(Judgment._make, db.execute(sql, [query_id]))),
        )
        for query_id, user_id, context, rankings, comment in rows
    ]
