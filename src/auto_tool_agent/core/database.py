"""The SQLite files in the data folder's `state/`. Each carries the version of its format.

They are written ahead (WAL), so that a commit need not wait for the disk. One that does not survives a kill, but
a power cut may undo it.
"""

import contextlib
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from auto_tool_agent.core.errors import AgentError, UsageError


class NewerFormat(UsageError):
    """A later release wrote the file."""


class Database:
    def __init__(self, path: Path, migrations: Sequence[str], wait_seconds: float = 60) -> None:
        """The format's version is the number of migrations that it has had. The first makes the tables."""
        self._path, self._migrations, self._wait_seconds = path, migrations, wait_seconds
        self._lock = threading.RLock()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._refuse_a_newer_log()
            try:
                self._open("NORMAL")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_IOERR_SHMSIZE":
                    raise
                self._open("EXCLUSIVE")  # a full disk has no room for the index that processes share, so read alone
        except (OSError, sqlite3.Error) as error:
            raise UsageError(
                f"Cannot open {path}: {error}. Check the disk's space and the file, or choose another --data_dir."
            ) from error

    def query(self, sql: str, *parameters: Any) -> list[Any]:
        """Outside a transaction, a change does not wait for the disk."""
        with self._lock:
            try:
                return self._connection.execute(sql, parameters).fetchall()
            except sqlite3.DatabaseError as error:
                raise AgentError(
                    f"Cannot use {self._path}: {error}. Check the disk's space and the file's mode."
                ) from error

    @contextlib.contextmanager
    def transaction(self, synced: bool = True) -> Iterator[None]:
        """All or nothing, and a lock against every other process that writes. An inner one joins the outer."""
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            self.query(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
            try:
                self.query("BEGIN IMMEDIATE")
                yield
                self.query("COMMIT")
            finally:
                self._connection.rollback()
                self.query("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _open(self, locking_mode: str) -> None:
        self._connection = sqlite3.connect(
            self._path, timeout=self._wait_seconds, isolation_level=None, check_same_thread=False
        )
        try:
            self._connection.row_factory = sqlite3.Row
            self._connection.execute(f"PRAGMA locking_mode = {locking_mode}").fetchall()
            is_old = self._format_of(self._connection) < len(self._migrations)
            self._write_ahead()
            if is_old:
                self._migrate()
        except BaseException:
            self.close()
            raise

    def _format_of(self, connection: sqlite3.Connection) -> int:
        found: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if found > len(self._migrations):
            raise NewerFormat(
                f"{self._path} has format {found}, and this release reads up to {len(self._migrations)}. "
                "It was left untouched. Upgrade auto_tool_agent, or choose another --data_dir."
            )
        return found

    def _refuse_a_newer_log(self) -> None:
        """As it closed, a connection that may write would fold a killed writer's log into the file."""
        if Path(f"{self._path}-wal").exists():
            read_only = f"{self._path.absolute().as_uri()}?mode=ro"
            with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(read_only, uri=True)) as reader:
                self._format_of(reader)

    def _write_ahead(self) -> None:
        """SQLite refuses this switch at once, with no wait of its own, while another process is making it."""
        give_up = time.monotonic() + self._wait_seconds
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL").fetchall()
                break
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > give_up:
                    raise
                time.sleep(0.005)
        self._connection.execute("PRAGMA synchronous = NORMAL")

    def _migrate(self) -> None:
        with self.transaction(synced=False):
            done = self._format_of(self._connection)  # another process may have been quicker
            for migration in self._migrations[done:]:
                for statement in migration.split(";"):
                    self.query(statement)
            self.query(f"PRAGMA user_version = {len(self._migrations)}")
