"""The format of `state/library.db`. Never change a released migration: add one."""

MIGRATIONS = [
    """
    CREATE TABLE versions (
        hash TEXT PRIMARY KEY,
        name TEXT NOT NULL,
        source TEXT NOT NULL,
        tests TEXT NOT NULL,
        verdict TEXT NOT NULL,
        request TEXT,
        model TEXT,
        created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
    );
    CREATE INDEX versions_by_name ON versions (name);
    CREATE TABLE tools (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL UNIQUE,
        hash TEXT REFERENCES versions,
        stamp TEXT,
        fault TEXT
    );
    CREATE VIRTUAL TABLE tool_words USING fts5 (name, description, tokenize = 'porter')
    """,
]
