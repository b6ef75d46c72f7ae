"""The format of `state/library.db`, and every version that a tool has had. Never change a released migration."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from auto_tool_agent.core.database import Database
from auto_tool_agent.library.version import Record, Version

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
        created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
        calls INTEGER NOT NULL DEFAULT 0,
        failures INTEGER NOT NULL DEFAULT 0,
        failures_in_a_row INTEGER NOT NULL DEFAULT 0,
        last_error TEXT
    );
    CREATE INDEX versions_by_name ON versions (name);
    CREATE TABLE tools (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL UNIQUE,
        hash TEXT REFERENCES versions,
        stamp TEXT,
        fault TEXT
    );
    CREATE INDEX faulty_tools ON tools (name) WHERE fault IS NOT NULL;
    CREATE VIRTUAL TABLE tool_words USING fts5 (name, description, tokenize = 'porter');
    CREATE TABLE recipes (
        id TEXT PRIMARY KEY,
        request TEXT NOT NULL,
        folder TEXT NOT NULL,
        model TEXT NOT NULL,
        cells TEXT NOT NULL,
        pins TEXT NOT NULL,
        shapes TEXT NOT NULL,
        seconds REAL NOT NULL,
        tokens INTEGER NOT NULL,
        created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
        replays INTEGER NOT NULL DEFAULT 0
    )
    """,
]
COLUMNS = (
    "versions.name, source, tests, verdict, request, model, created, calls, failures, failures_in_a_row, last_error"
)


def open_library(data_dir: Path) -> Database:
    return Database(data_dir / "state" / "library.db", MIGRATIONS)


def version_from(row: Any) -> Version:
    name, source, tests, verdict, request, model, *record = row
    return Version(name, source, tests, verdict, request, model, Record(*record))


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, version: Version) -> None:
        self._database.query(
            "INSERT INTO versions (hash, name, source, tests, verdict, request, model) VALUES (?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET verdict = excluded.verdict",
            *(version.hash, version.name, version.source, version.tests),
            *(version.verdict, version.request, version.model),
        )

    def of(self, name: str) -> list[Version]:
        """Oldest first."""
        rows = self._database.query(f"SELECT {COLUMNS} FROM versions WHERE name = ? ORDER BY rowid", name)
        return list(map(version_from, rows))

    def with_hashes(self, hashes: Iterable[str]) -> list[Version]:
        chosen = f"SELECT {COLUMNS} FROM versions WHERE hash IN (SELECT value FROM json_each(?))"
        return list(map(version_from, self._database.query(chosen, json.dumps(list(hashes)))))

    def count(self, version: Version, returned: int, failed: int, error: str) -> None:
        """Takes the calls of one cell. They add one to the failures in a row if none of them returned."""
        self._database.query(
            "UPDATE versions SET calls = calls + ?, failures = failures + ?, last_error = coalesce(?, last_error),"
            " failures_in_a_row = iif(?, 0, failures_in_a_row + 1) WHERE hash = ?",
            *(returned + failed, failed, error or None, returned, version.hash),
        )
