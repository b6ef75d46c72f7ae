"""Hints for a file, a table or a column of a database that is not there."""

import ast
import itertools
import os
import re
from pathlib import Path
from typing import Any

from auto_tool_agent.guest.hints.scene import Scene
from auto_tool_agent.guest.hints.wording import did_you_mean, listed, nearest

_FOLDERS, _FILES = 50, 200
_COLUMNS = """
    select tables.name, columns.name from sqlite_master tables, pragma_table_info(tables.name) columns
    where tables.type in ('table', 'view') and tables.name not like 'sqlite_%'
"""


def unknown_in_database(scene: Scene) -> str:
    found = re.search(r"no such (table|column): \"?(?:\w+\.)?([^\s\"]+)", scene.message)
    if not found or (tables := _tables_at_hand(scene)) is None:
        return ""
    if not tables:
        return "This database has no tables. Check the path of its file."
    if found[1] == "table":
        return f"{did_you_mean(nearest(found[2], tables))}The tables are {listed(tables)}."
    query = " ".join([ast.unparse(scene.node), *(value for _, value in scene.parts() if isinstance(value, str))])
    named = [table for table in tables if re.search(rf"\b{re.escape(table)}\b", query, re.IGNORECASE)] or list(tables)
    near = nearest(found[2], (column for table in named for column in tables[table]))
    shown = [f"{listed([table])} has {listed(tables[table], 200 // len(named[:3]))}." for table in named[:3]]
    return did_you_mean(near) + " ".join(shown)


def missing_file(scene: Scene) -> str:
    if not (isinstance(scene.error, FileNotFoundError) and scene.error.filename):
        return ""
    if "_execute_child" in scene.functions():  # a program is missing, and no file of the folder is meant
        return ""
    wanted = Path(os.fsdecode(scene.error.filename))
    folder = next((parent for parent in wanted.parents if parent.is_dir()), Path())
    paths = _files_under(folder)
    made = Path(os.environ.get("AUTO_TOOL_AGENT_FILES", "."), wanted.name)
    if made.is_file() and made.resolve().parent != Path.cwd():
        return f"That file is in FILES. Write FILES / {wanted.name!r}."
    names = [wanted.name] if wanted.name in paths else nearest(wanted.name, paths, cutoff=0.7)
    if names:
        return f"Did you mean {' or '.join(repr(paths[name]) for name in names)}?"
    return f"The files there are {listed(paths.values())}." if paths else ""


def _tables_at_hand(scene: Scene) -> dict[str, list[str]] | None:
    import sqlite3

    values: list[Any] = [*(value for _, value in scene.parts()), *scene.variables.values()]
    for value in values:
        connection = value.connection if isinstance(value, sqlite3.Cursor) else value
        if isinstance(connection, sqlite3.Connection):
            try:
                rows = sqlite3.Cursor(connection).execute(_COLUMNS).fetchall()
            except sqlite3.Error:  # such as one that is closed
                return None
            return {table: [row[1] for row in group] for table, group in itertools.groupby(rows, lambda row: row[0])}
    return None


def _files_under(folder: Path) -> dict[str, str]:
    """Each name with its first path, in as many folders as can be read at once."""
    paths: dict[str, str] = {}
    for parent, folders, files in itertools.islice(os.walk(folder), _FOLDERS):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        for name in sorted(name for name in files if not name.startswith("."))[:_FILES]:
            paths.setdefault(name, str(Path(parent, name)))
    return paths
