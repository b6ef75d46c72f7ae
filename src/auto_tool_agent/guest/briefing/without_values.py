"""Describes a file, a folder or a URL for `--no-samples`. It is apart from files.py, so that no value can slip in."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from auto_tool_agent.guest.briefing.source import Source
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.guest.profile import profile
from auto_tool_agent.intent.words import Words, stems

_MOST_TABLES = 4


def describe_shape(name: str, words: Words, room: int) -> Source:
    """Only a table's columns are named, since the keys of other JSON may be data. A URL is not fetched."""
    quoted = json.dumps(name, ensure_ascii=False)
    if name.startswith(("http://", "https://")):
        return Source("web", f"requests.get({quoted}) reads that page")
    found = profile(name)
    sheets = sorted(found.get("tables", {}), key=lambda sheet: not words.mentions(sheet))[:_MOST_TABLES]
    columns = {sheet: clip(_typed_columns(found["tables"][sheet], words), room // len(sheets)) for sheet in sheets}
    if found["kind"] == "sqlite":
        lines = [f"{table}({listed})" for table, listed in columns.items()]
        return Source("sqlite", "\n".join([f"sqlite3.connect({quoted}) has the tables", *lines]))
    if not columns:
        kind = found["kind"] if found["kind"] in ("json", "text", "folder") else "other"
        return Source(kind, f"{quoted} is of the kind: {found['kind']}")
    calls = {sheet: json.dumps([name, sheet][: len(columns)], ensure_ascii=False)[1:-1] for sheet in columns}
    lines = [f"read_table({calls[sheet]}) returns rows with the keys {listed}" for sheet, listed in columns.items()]
    return Source("table", "\n".join(lines))


def _typed_columns(table: Mapping[str, Sequence[Any]], words: Words) -> str:
    """Those that the request speaks of come first."""

    def typed(column: str) -> str:
        values = (row[column] for row in table["rows"] if row.get(column) is not None)
        return f"{column!r}: {type(next(values, None)).__name__}"

    return ", ".join(map(typed, sorted(table["columns"], key=lambda column: words.telling.isdisjoint(stems(column)))))
