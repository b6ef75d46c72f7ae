"""Reads the start of a file or a reply into a source's content, and writes a content back in the same format."""

import codecs
import contextlib
import csv
import importlib
import io
import json
import re
import tempfile
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any

from auto_tool_agent.guest.made_tests.data import AS_JSON, NoTests, Source, mapped
from auto_tool_agent.guest.made_tests.values import meaning

MOST_ROWS = 200
_WHOLE_JSON_BYTES, _START_BYTES = 8_000_000, 100_000
_SQLITE_TYPES = {int: "INTEGER", float: "REAL", bytes: "BLOB"}
_READS_A_HEADER = re.compile(r"read_table|sql\(|DictReader|read_csv|duckdb")


def read_document(path: Path, code: str) -> Source:
    """Its format and its first rows, which are still the user's."""
    from auto_tool_agent.tools.tables.formats import file_at, format_of

    file = file_at(path, None)
    packing = {"packing": file.packing} if file.packing else {}
    if file.packing == "zipfile":
        raise NoTests("It reads a zip archive, which cannot be made up.")
    kind = "text"
    with contextlib.suppress(ValueError):
        kind = format_of(file) or kind
    if kind == "sqlite":
        from auto_tool_agent.tools.tables.sqlite import columns_of, rows_of, tables_in

        names = tables_in(path)
        content = {name: list(islice(rows_of(path, name), MOST_ROWS)) for name in names}
        return {"format": kind, "columns": {name: columns_of(path, name) for name in names}, "content": content}
    if kind in ("workbook", "parquet") or (kind == "json" and file.size > _WHOLE_JSON_BYTES):
        return _peeked(path, kind) | packing
    with file.open() as stream:
        start = stream.read(size := _WHOLE_JSON_BYTES if kind == "json" else _START_BYTES)
    encoding = _encoding_of(start)
    if encoding != "utf-16" and b"\0" in start:
        return {"format": "binary", "content": {"size": file.size}}
    text = start.decode(encoding, "ignore")
    lines = text.splitlines()[: -1 if len(start) == size else None][:MOST_ROWS]
    found = _as_json(text, lines) or (kind == "delimited" and _as_table(file, lines, code))
    found = found or _as_markup(text) or {"format": "lines", "content": lines}
    return found | packing | ({"encoding": encoding} if encoding != "utf-8" else {})


def read_body(body: bytes, name: str, code: str) -> Source:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"body{''.join(Path(name).suffixes[-2:])}")).write_bytes(body)
        return read_document(path, code)


def _encoding_of(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(start)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig" if start.startswith(codecs.BOM_UTF8) else "utf-8"


def _peeked(path: Path, kind: str) -> Source:
    from auto_tool_agent.tools.tables import peek_tables

    tables = peek_tables(path, MOST_ROWS)
    content = {name: list(table.rows) for name, table in tables.items()}
    if kind == "json":
        return {"format": "json lines" if path.suffix != ".json" else kind, "content": content.get("", content)}
    return {"format": kind, "columns": {name: list(one.columns) for name, one in tables.items()}, "content": content}


def _as_json(text: str, lines: Sequence[str]) -> Source | None:
    if text.lstrip()[:1] in ("{", "["):
        with contextlib.suppress(ValueError):
            return {"format": "json", "content": json.loads(text)}
        with contextlib.suppress(ValueError):
            return {"format": "json lines", "content": [json.loads(line) for line in lines if line.strip()]}
    return None


def _as_markup(text: str) -> Source | None:
    """Lines of XML or HTML cannot be picked or copied, so it stays one text."""
    if not text.lstrip().startswith("<"):
        return None
    if len(text) > _START_BYTES // 5:
        raise NoTests("It reads a long page of HTML or XML, which cannot be made up.")
    return {"format": "markup", "content": text}


def _as_table(file: Any, lines: Sequence[str], code: str) -> Source | None:
    """Its cells stay text. A first line that may be a row is not taken for a header, since names are kept."""
    from auto_tool_agent.tools.tables.delimited import open_delimited
    from auto_tool_agent.tools.tables.table import ReadOptions

    try:
        table = open_delimited(file, ReadOptions())
        body = list(islice(table.body, MOST_ROWS))
    except ValueError:
        return None
    header, separator = list(table.header), table.separator
    cells = ([cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])] for line in lines)
    above = next((number for number, line in enumerate(cells) if line == header), None)
    is_used = _READS_A_HEADER.search(code) or any(name and name in code for name in header)
    is_named = all(isinstance(meaning(name), str) for name in header) or any(f'"{name}"' in code for name in header)
    is_a_row = "header=0" in code or any(set(header) & set(row) - {""} for _, row in body)
    if not (header and above is not None and is_used and is_named and len(set(header)) == len(header)) or is_a_row:
        return None
    rows = [dict.fromkeys(header, "") | dict(zip(header, row, strict=False)) for _, row in body]
    layout = ({"separator": separator} if separator != "," else {}) | ({"above": lines[:above]} if above else {})
    return {"format": "delimited", **layout, "columns": header, "content": rows}


def served(value: Any) -> Any:
    """A copy as a tool gets it, with JSON in text where the real data had that."""
    if isinstance(value, dict):
        if AS_JSON in value:
            return json.dumps(served(value[AS_JSON]), default=str)
        return {key: served(item) for key, item in value.items()}
    if isinstance(value, str):  # a literal is the very object that the tool's own is, which real data never is
        return "".join(list(value))
    return [served(item) for item in value] if isinstance(value, list) else value


def bytes_of(source: Source) -> bytes:
    kind, content = source["format"], served(source["content"])
    if kind == "binary":
        return b"\0" * min(max(content.get("size", 0), 0), 10**7)
    if kind in _WRITERS:
        with tempfile.TemporaryDirectory() as folder:
            _WRITERS[kind](path := Path(folder, "file"), source["columns"], content)
            data = path.read_bytes()
    else:
        data = _text_of(source, content).encode(source.get("encoding", "utf-8"), "replace")
    return importlib.import_module(source["packing"]).compress(data) if "packing" in source else data


def _text_of(source: Source, content: Any) -> str:
    match source["format"]:
        case "json":
            return json.dumps(content, default=str)
        case "json lines":
            return _lines(json.dumps(row, default=str) for row in content)
        case "delimited":
            text = io.StringIO()
            writer = csv.writer(text, delimiter=source.get("separator", ","), lineterminator="\n")
            writer.writerows([source["columns"], *(map(row.get, source["columns"]) for row in content)])
            return _lines(source.get("above", ())) + text.getvalue()
    return _lines(content) if isinstance(content, list) else str(content)


def _lines(lines: Iterable[Any]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _write_workbook(path: Path, columns: dict[str, list[str]], tables: dict[str, Any]) -> None:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    for name, rows in tables.items():
        sheet = book.create_sheet(name)
        for cells in [columns[name], *([row.get(column) for column in columns[name]] for row in rows)]:
            sheet.append(cells)
    book.save(path)


def _write_sqlite(path: Path, columns: dict[str, list[str]], tables: dict[str, Any]) -> None:
    import sqlite3

    from auto_tool_agent.tools.tables.engine import identifier

    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        for name, rows in tables.items():
            kinds = {one: type(value) for row in rows for one, value in row.items() if value is not None}
            typed = (f"{identifier(one)} {_SQLITE_TYPES.get(kinds.get(one, str), 'TEXT')}" for one in columns[name])
            database.execute(f"CREATE TABLE {identifier(name)} ({', '.join(typed)})")
            insert = f"INSERT INTO {identifier(name)} VALUES ({', '.join('?' * len(columns[name]))})"
            database.executemany(insert, [[row.get(one) for one in columns[name]] for row in rows])


def _write_parquet(path: Path, columns: dict[str, list[str]], tables: dict[str, Any]) -> None:
    import duckdb

    from auto_tool_agent.tools.tables.engine import literal

    rows = mapped(tables[""], lambda one: one.isoformat() if isinstance(one, date) else one)
    (text := path.with_suffix(".json")).write_text(json.dumps(rows or [dict.fromkeys(columns[""])], default=float))
    with duckdb.connect() as database:
        database.execute(f"COPY (FROM {literal(text)} LIMIT {len(rows)}) TO {literal(path)} (FORMAT parquet)")


_WRITERS = {"workbook": _write_workbook, "sqlite": _write_sqlite, "parquet": _write_parquet}
