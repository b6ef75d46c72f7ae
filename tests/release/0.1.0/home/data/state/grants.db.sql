PRAGMA journal_mode = wal;
PRAGMA user_version = 1;
BEGIN;
CREATE TABLE grants (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        request TEXT NOT NULL,
        kind TEXT NOT NULL,
        subject TEXT NOT NULL,
        account TEXT NOT NULL,
        use TEXT NOT NULL,
        created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
        UNIQUE (request, kind, subject, account, use)
    );
INSERT INTO grants VALUES (1, 'count the downloads', 'host', '127.0.0.1:37277', '', '', '2026-12-29T08:52:30Z');
INSERT INTO grants VALUES (2, 'upload the report', 'aws', 's3:PutObject', '123456789012', '', '2026-12-29T08:52:30Z');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES ('grants', 2);
COMMIT;
