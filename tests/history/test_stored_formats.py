import re
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from auto_tool_agent.core.database import Database
from auto_tool_agent.core.grants import LastingGrants, Right
from auto_tool_agent.history.chats import ChatMessage, SavedChats
from auto_tool_agent.history.schema import open_history
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.library.version import Version

FILES = ["library.db", "grants.db", "history.db", "chats.db"]
DOCUMENT = Path(__file__).parents[2] / "docs/reference/stored-formats.md"


@pytest.fixture
def state(data_dir):
    """A data folder with something in each format, and a person's edit that a run would take in."""
    with closing(Sandbox(data_dir, print)) as sandbox:
        sandbox.save(Version("one", "def one():\n    return 1\n"))
    (data_dir / "sandbox" / "one.py").write_text("a later release's file")
    (data_dir / "packages" / "0123").mkdir(parents=True)
    (data_dir / "packages" / "0123" / "module.py").write_text("a later release's package")
    LastingGrants(data_dir).add("a request", Right("package", "pyarrow"))
    open_history(data_dir).close()
    SavedChats(data_dir).write("a chat", [ChatMessage("user", "hello")])
    return data_dir / "state"


def contents(*trees):
    return {path: path.read_bytes() for tree in trees for path in [tree, *tree.rglob("*")] if path.is_file()}


@pytest.mark.parametrize(
    ("file", "words"),
    [
        *((file, "ask --replay-only anything") for file in FILES[:3]),
        ("chats.db", "chat --load anything"),
        ("library.db", "recipes forget --all"),
        ("grants.db", "grants revoke --all"),
        ("history.db", "runs prune --all"),
    ],
)
def test_a_newer_format_is_refused_and_left_untouched(state, data_dir, command, file, words):
    with closing(sqlite3.connect(state / file)) as later_release:
        later_release.execute("PRAGMA user_version = 9")
    before = contents(state / file, data_dir / "sandbox", data_dir / "packages")
    result = command(*words.split())
    assert result.status == 2
    assert re.search(rf"{file} has format 9, and this release reads up to \d. It was left untouched. Upg", result.err)
    assert contents(*state.glob(f"{file}*"), data_dir / "sandbox", data_dir / "packages") == before


def test_so_is_the_log_of_a_newer_release_that_was_killed(state, command):
    dies = "import os, sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('PRAGMA user_version=9'); os._exit(0)"
    subprocess.run([sys.executable, "-c", dies, state / "history.db"], check=True)
    before = contents(state / "history.db", state / "history.db-wal")
    assert len(before) == 2
    assert command("runs", "list").status == 2
    assert contents(*before) == before


def test_an_older_format_is_brought_up_to_date(tmp_path):
    migrations = ["CREATE TABLE t (a); INSERT INTO t VALUES (1)", "ALTER TABLE t ADD b DEFAULT 2"]
    Database(tmp_path / "a.db", migrations[:1]).close()
    with closing(Database(tmp_path / "a.db", migrations)) as database:
        assert [tuple(row) for row in database.query("SELECT * FROM t, pragma_user_version")] == [(1, 2, 2)]


def test_the_switch_to_a_write_ahead_log_waits_for_another_opener(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        leaving = threading.Timer(0.1, other.rollback)
        leaving.start()
        with closing(Database(tmp_path / "a.db", ["CREATE TABLE t (a)"])) as database:
            assert database.query("PRAGMA journal_mode")[0][0] == "wal"
        leaving.join()


@pytest.mark.parametrize("file", FILES)
def test_every_table_and_column_is_documented(state, file):
    section = DOCUMENT.read_text().partition(f"## `state/{file}`")[2].partition("\n## ")[0]
    columns = (
        "SELECT tables.name, columns.name FROM pragma_table_list AS tables, pragma_table_info(tables.name) AS columns"
        " WHERE tables.type != 'shadow' AND tables.name NOT LIKE 'sqlite%'"
    )
    with closing(sqlite3.connect(state / file)) as database:
        names = {name for row in database.execute(columns) for name in row}
        assert section.startswith(f", format {database.execute('PRAGMA user_version').fetchone()[0]}\n")
    assert names - set(re.findall(r"`(\w+)`", section)) == set()
