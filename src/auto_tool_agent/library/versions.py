"""Every version that a tool has had, with the count of its calls. None is ever deleted."""

import json
from collections.abc import Iterable
from typing import Any

from auto_tool_agent.core.database import Database
from auto_tool_agent.library.version import Record, Version

COLUMNS = (
    "versions.name, source, tests, verdict, request, model, created, calls, failures, failures_in_a_row, last_error"
)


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
