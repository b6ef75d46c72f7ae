"""Grants that outlast a run. Each holds for one request, and lives in `state/grants.db`."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auto_tool_agent.core.database import Database
from auto_tool_agent.core.rights import Right

# Never change a released migration: add one. AUTOINCREMENT keeps a revoked grant's number from naming another.
_MIGRATIONS = [
    """
    CREATE TABLE grants (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        request TEXT NOT NULL,
        kind TEXT NOT NULL,
        subject TEXT NOT NULL,
        account TEXT NOT NULL,
        use TEXT NOT NULL,
        created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
        UNIQUE (request, kind, subject, account, use)
    )
    """,
]


@dataclass(frozen=True)
class LastingGrant:
    number: int
    request: str
    right: Right
    created: str


@dataclass(frozen=True)
class LastingGrants:
    """The file is made by the first grant, not by looking."""

    data_dir: Path

    def all(self) -> list[LastingGrant]:
        rows = self._query("SELECT * FROM grants ORDER BY number") if self._path.exists() else []
        return [_grant(row) for row in rows]

    def for_request(self, request: str) -> list[LastingGrant]:
        return [grant for grant in self.all() if grant.request == _key(request)]

    def add(self, request: str, right: Right) -> None:
        sql = "INSERT OR IGNORE INTO grants (request, kind, subject, account, use) VALUES (?, ?, ?, ?, ?)"
        self._query(sql, _key(request), right.kind, right.subject, right.account, right.use)

    def revoke(self, grant: LastingGrant) -> None:
        self._query("DELETE FROM grants WHERE number = ?", grant.number)

    @property
    def _path(self) -> Path:
        return self.data_dir / "state" / "grants.db"

    def _query(self, sql: str, *parameters: Any) -> list[Any]:
        with closing(Database(self._path, _MIGRATIONS)) as database:
            return database.query(sql, *parameters)


def _key(request: str) -> str:
    return " ".join(request.encode(errors="replace").decode().split())


def _grant(row: Any) -> LastingGrant:
    right = Right(row["kind"], row["subject"], row["account"], row["use"])
    return LastingGrant(row["number"], row["request"], right, row["created"])
