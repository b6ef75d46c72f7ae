"""The SQLite files in the data folder's `state/`. Each carries the version of its format."""

import contextlib
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from auto_tool_agent.core.errors import AgentError, UsageError

_WAIT_SECONDS = 60


class Database:
    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        """The format's version is the number of migrations that it has had. The first makes the tables."""
        self._path = path
        self._lock = threading.RLock()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._connection = sqlite3.connect(path, _WAIT_SECONDS, isolation_level=None, check_same_thread=False)
            self._connection.row_factory = sqlite3.Row
            self._migrate(migrations)
        except (OSError, sqlite3.Error) as error:
            raise UsageError(f"Cannot open {path}: {error}. Mend it, or choose another --data_dir.") from error

    def query(self, sql: str, *parameters: Any) -> list[Any]:
        with self._lock:
            try:
                return self._connection.execute(sql, parameters).fetchall()
            except sqlite3.DatabaseError as error:
                raise AgentError(
                    f"Cannot use {self._path}: {error}. Check the disk's space and the file's mode."
                ) from error

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and a lock against every other process that writes. An inner one joins the outer."""
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            self.query("BEGIN IMMEDIATE")
            try:
                yield
                self.query("COMMIT")
            finally:
                self._connection.rollback()

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _migrate(self, migrations: Sequence[str]) -> None:
        version = self.query("PRAGMA user_version")[0][0]
        if version > len(migrations):
            self.close()
            raise UsageError(
                f"{self._path} has format {version}, and this release reads up to {len(migrations)}. "
                "It was left untouched. Upgrade auto_tool_agent, or choose another --data_dir."
            )
        if version == len(migrations):
            return
        with self.transaction():
            for migration in migrations[self.query("PRAGMA user_version")[0][0] :]:
                for statement in migration.split(";"):
                    self.query(statement)
            self.query(f"PRAGMA user_version = {len(migrations)}")
