PRAGMA application_id = 1819570762;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE judgments (
    query_id TEXT NOT NULL REFERENCES requests,
    position INTEGER NOT NULL,
    venue_id TEXT NOT NULL REFERENCES venues,
    grade INTEGER CHECK (grade IN (0, 1, 2)),
    judged_at TEXT,
    PRIMARY KEY (query_id, position)
);
INSERT INTO "judgments" VALUES('judge-001-1',1,'a',2,'2027-01-02T03:46:07.163+00:00');
INSERT INTO "judgments" VALUES('judge-001-1',2,'b',0,'2027-01-02T03:46:07.164+00:00');
INSERT INTO "judgments" VALUES('judge-001-1',3,'c',1,'2027-01-02T03:46:07.166+00:00');
CREATE TABLE participants (
    user_id TEXT PRIMARY KEY,
    key_hash TEXT NOT NULL UNIQUE,
    likes TEXT NOT NULL,
    ratings TEXT NOT NULL
);
INSERT INTO "participants" VALUES('judge-001','ef833fb29bc214119125edefa5e2e3849d9911669c997840b2b675efed858da8','["Jazz"]','{"b": 4}');
CREATE TABLE requests (
    query_id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES participants,
    context TEXT NOT NULL,
    rankings TEXT NOT NULL,
    comment TEXT NOT NULL DEFAULT ''
);
INSERT INTO "requests" VALUES('judge-001-1','judge-001','{"city": "Oulu"}','{"one": ["a", "b"], "two": ["c"]}','');
CREATE TABLE venues (venue_id TEXT PRIMARY KEY, record TEXT NOT NULL);
INSERT INTO "venues" VALUES('a','{"venue_id": "a"}');
INSERT INTO "venues" VALUES('b','{"venue_id": "b"}');
INSERT INTO "venues" VALUES('c','{"venue_id": "c"}');
CREATE INDEX requests_by_participant ON requests (user_id);
COMMIT;
