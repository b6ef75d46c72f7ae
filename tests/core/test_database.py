"""A database that is locked or damaged says which, and what to do."""

import sqlite3
from contextlib import closing

import pytest

from auto_tool_agent.core import database
from auto_tool_agent.core.database import Database
from auto_tool_agent.core.errors import AgentError, UsageError

TABLES = ["CREATE TABLE t (a)"]


@pytest.mark.parametrize("mode", ["NORMAL", "EXCLUSIVE"])
def test_a_lock_is_told_of_while_it_is_waited_for_and_then_named(tmp_path, monkeypatch, caplog, mode):
    monkeypatch.setattr(database, "_SILENT_SECONDS", 0)
    Database(path := tmp_path / "a.db", TABLES).close()
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.executescript(f"PRAGMA locking_mode = {mode}; BEGIN EXCLUSIVE; INSERT INTO t VALUES (1)")
        ticks = iter(range(1000))
        monkeypatch.setattr(database, "time", type("Clock", (), {"monotonic": ticks.__next__, "sleep": float}))

        locked = pytest.raises(AgentError, match=r"a\.db: it is locked by another process.*fuser")
        with locked, closing(Database(path, TABLES, wait_seconds=2)) as ours:
            ours.query("INSERT INTO t VALUES (2)")

    assert caplog.messages == [
        f"Another process has locked a.db. Waiting for up to 2 s. To find it, run: fuser -v {path}"
    ]


def test_a_write_goes_on_once_the_lock_is_gone(tmp_path, monkeypatch):
    with closing(Database(path := tmp_path / "a.db", TABLES)) as ours, closing(sqlite3.connect(path)) as other:
        other.execute("INSERT INTO t VALUES (1)")
        monkeypatch.setattr(database.time, "sleep", lambda _: other.commit())

        ours.query("INSERT INTO t VALUES (2)")

        assert [a for (a,) in ours.query("SELECT a FROM t")] == [1, 2]


def test_a_count_is_left_out_if_a_lock_lasts(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_BRIEF_SECONDS", 0)
    with closing(Database(path := tmp_path / "a.db", TABLES)) as ours, closing(sqlite3.connect(path)) as other:
        other.execute("INSERT INTO t VALUES (1)")

        with ours.if_possible():
            ours.query("INSERT INTO t VALUES (2)")

        assert ours.query("SELECT a FROM t") == []


def test_a_file_that_is_no_database_is_left_as_it_is(tmp_path):
    (path := tmp_path / "library.db").write_text("not a database, " * 100)

    with pytest.raises(UsageError, match=r"it is damaged .* move it away .* recipes .* are lost"):
        Database(path, TABLES)

    assert path.read_text() == "not a database, " * 100


def test_a_damaged_page_is_found_by_a_query_and_by_the_check(tmp_path):
    Database(path := tmp_path / "a.db", TABLES).close()
    path.write_bytes(path.read_bytes()[:4096] + b"\xff" * 4096)

    with closing(Database(path, TABLES)) as ours:
        for use in (ours.check, lambda: ours.query("SELECT * FROM t")):
            with pytest.raises(AgentError, match="it is damaged"):
                use()
