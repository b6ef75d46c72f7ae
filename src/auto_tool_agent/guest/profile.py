"""The one profiler. It runs in the jail, with the run's rights, and gives the shape of a file or of web replies.

A profile has a `kind`, the `outline` of its parts, and a little of its content: `tables` (for each name, its columns
and first rows), a JSON `value`, or some `lines`.
"""

import contextlib
import itertools
import json
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from auto_tool_agent.guest.outline import outline
from auto_tool_agent.guest.plain import plain

if TYPE_CHECKING:
    from auto_tool_agent.tools.tables.formats import File

Profile = dict[str, Any]

ROWS, _LINES, _LINE_CHARACTERS, _TABLES = 50, 12, 200, 50
_JSON_BYTES = 16 * 2**20
_SQLITE = b"SQLite format 3\0"


def profile(name: str | None = None, replies: list[dict[str, Any]] | None = None) -> Profile:
    return _replies(replies) if replies else _file(Path(name or ""))


def _file(path: Path) -> Profile:
    try:
        if path.is_dir():
            return _folder(path)
        if not path.is_file():
            return _profile("missing")
        with path.open("rb") as file:
            start = file.read(2**16)
        return _database(path) if start.startswith(_SQLITE) else _data_file(path) or _text(start)
    except OSError:
        return _profile("missing")


def _replies(replies: list[dict[str, Any]]) -> Profile:
    """For replies of one kind, each with its `headers` and `body`."""
    bodies = [_decoded(reply) for reply in replies]
    try:
        values = [json.loads(body) for body in bodies]
    except ValueError:
        kinds = [value for name, value in replies[0]["headers"] if name.lower() == "content-type"]
        return _reply_table(bodies[0]) if "csv" in "".join(kinds) else _text(bodies[0][: 2**16])
    return _profile("json", values, value=_start_of(values[0]))


def _profile(kind: str, values: list[Any] | None = None, **content: Any) -> Profile:
    return {"kind": kind, "outline": outline(values or [kind]), **content}


def _data_file(path: Path) -> Profile | None:
    """Also a packed text, with the module that opens it."""
    from auto_tool_agent.tools.tables.formats import file_at

    with contextlib.suppress(ValueError):
        file = file_at(path)
        if found := _table_file(file):
            return found
        if file.packing not in ("", "zipfile"):
            with file.open() as stream:
                return _text(stream.read(2**16)) | {"packing": file.packing}
    return None


def _table_file(file: "File") -> Profile | None:
    from auto_tool_agent.tools.tables import peek_tables

    if not (kind := _table_format(file)):
        return None
    tables = {}
    with contextlib.suppress(ValueError):
        tables = {name: (table.columns, table.rows) for name, table in peek_tables(file.path, ROWS).items()}
    if kind == "json" and file.ending not in (".jsonl", ".ndjson") and file.size <= _JSON_BYTES:
        with contextlib.suppress(ValueError), file.open() as stream:
            value = json.load(stream)
            return _profile("json", [value], value=_start_of(value), tables=_shown(tables), packing=file.packing)
    if kind == "json" and (tables or not file.size):
        # In JSON a key may be left out of any row. The reader has filled those with None.
        rows = [
            {key: cell for key, cell in row.items() if cell is not None} for _, rows in tables.values() for row in rows
        ]
        return _profile("table", [rows], tables=_shown(tables))
    return _tables("table", tables) if tables else None


def _table_format(file: "File") -> str | None:
    """A text under another ending counts only if it is a log with named fields, since prose has commas too."""
    from auto_tool_agent.tools.tables.formats import TABLE_ENDINGS, format_of
    from auto_tool_agent.tools.tables.logs import log_format

    with contextlib.suppress(ValueError):
        if (kind := format_of(file)) != "delimited" or file.ending in TABLE_ENDINGS:
            return kind
        with file.open() as stream:
            lines = stream.read(2**16).decode("utf-8", "replace").splitlines()[:_LINES]
        return kind if log_format(lines, may_be_any_text=file.ending == ".log") else None
    return None


def _database(path: Path) -> Profile:
    import sqlite3

    tables = {}
    with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(path)) as database:
        listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite_%'"
        for (name,) in database.execute(listing).fetchmany(_TABLES):
            cursor = database.execute('SELECT * FROM "{}" LIMIT 3'.format(name.replace('"', '""')))
            columns = [column[0] for column in cursor.description]
            tables[name] = (columns, [dict(zip(columns, row, strict=True)) for row in cursor])
    return _tables("sqlite", tables)


def _tables(kind: str, tables: dict[str, tuple[list[str], list[Any]]]) -> Profile:
    parts = [f"{name}.{column}" for name, (columns, _) in tables.items() for column in columns]
    return {"kind": kind, "outline": {"always": parts, "present": parts, "empty": []}, "tables": _shown(tables)}


def _shown(tables: dict[str, tuple[list[str], list[Any]]]) -> dict[str, Any]:
    return {name: {"columns": columns, "rows": _start_of(rows)} for name, (columns, rows) in tables.items()}


def _folder(path: Path) -> Profile:
    entries = sorted(itertools.islice(path.iterdir(), 1000))
    return _profile("folder", lines=[entry.name + "/" * entry.is_dir() for entry in entries])


def _text(start: bytes) -> Profile:
    if b"\0" in start:
        return _profile("binary")
    lines = [line[:_LINE_CHARACTERS] for line in start.decode("utf-8-sig", "replace").splitlines() if line.strip()]
    return _profile("text", lines=lines[:_LINES])


def _reply_table(body: bytes) -> Profile:
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "reply.csv").write_bytes(body)
        return _file(Path(folder, "reply.csv")) | {"lines": _text(body[: 2**16]).get("lines", [])}


def _decoded(reply: dict[str, Any]) -> bytes:
    body: bytes = reply["body"].read(_JSON_BYTES)
    if any(name.lower() == "content-encoding" for name, _ in reply["headers"]):
        with contextlib.suppress(zlib.error):
            return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, _JSON_BYTES)
    return body


def _start_of(value: Any) -> Any:
    """Small enough to send. Dates stay dates, so that a briefing can show their type."""
    if isinstance(value, dict):
        return {str(key): _start_of(item) for key, item in itertools.islice(value.items(), 100)}
    if isinstance(value, list):
        return [_start_of(item) for item in value[:ROWS]]
    if hasattr(value, "timetuple"):
        return value
    value = plain(value)
    return value[:_LINE_CHARACTERS] if isinstance(value, str) else value
