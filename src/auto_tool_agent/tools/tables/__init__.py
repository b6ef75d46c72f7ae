"""Reads tables as people and programs save them. A format's library is imported only when a file needs it."""

import json
import os
import sys
import tempfile
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import date
from functools import lru_cache
from itertools import islice
from pathlib import Path

from auto_tool_agent.tools.tables.formats import TABLE_ENDINGS, naming
from auto_tool_agent.tools.tables.sources import Source, find_source
from auto_tool_agent.tools.tables.table import ReadOptions, Row, Table

__all__ = ["TABLE_ENDINGS", "Table", "peek_tables", "read_table"]

_SHARED = {str, date}
_LINES_MEASURED = 2000
_BYTES_FOR_A_VALUE = 30


def read_table(
    path: str | os.PathLike[str],
    sheet: str | int | None = None,
    *,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    text: Collection[str] | None = (),
    missing: Collection[str] | None = (),
    header: int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
) -> list[Row]:
    """Read a CSV, TSV, xlsx, JSON, JSON Lines or Parquet file as a list of dicts, with numbers and dates typed.

    `path` may be a pattern, a compressed file, an s3:// address, or a URL, whose next links are followed.
    The keywords are for ambiguous files: the ValueError names the one to pass.
    """
    options = ReadOptions(None, header, separator, encoding, decimal, dayfirst, text or (), missing or ())
    with tempfile.TemporaryDirectory() as folder:
        source = find_source([path], sheet, options, Path(folder))
        if source.is_bulk and source.format not in ("workbook", "sqlite"):
            _check_room(source, os.fspath(path))
        if source.is_bulk and source.format in ("delimited", "parquet"):
            rows = _through_duckdb(source)
            share = lru_cache(maxsize=50_000, typed=True)(lambda value: value)  # repeated values then take no memory
            return [{name: share(one) if type(one) in _SHARED else one for name, one in row.items()} for row in rows]
        table = source.read()
    source.note(table, len(table.rows))
    return table.rows


def peek_tables(path: str | os.PathLike[str], rows: int = 200) -> dict[str, Table]:
    """The first rows of each sheet, or of the sheet "" in a format with none. An ambiguous column stays text."""
    with tempfile.TemporaryDirectory() as folder:
        tables = _peek(find_source([path], None, ReadOptions(), Path(folder)), max(rows, 1))
    return {name: Table(table.columns, table.rows[:rows]) for name, table in tables.items()}


def _peek(source: Source, rows: int) -> dict[str, Table]:
    source = replace(source, files=source.files[:1], options=replace(source.options, limit=rows))
    return {"": source.read()} if source.format in ("delimited", "parquet", None) else source.sheets(source.files[0])


def _glance(source: Source, rows: int) -> tuple[list[Row], int]:
    """The first rows, and about how many there are in all, or 0 if that is not known."""
    table, count = next(iter(_peek(source, rows).values()), Table([], [])), 0
    if source.format == "parquet":
        from auto_tool_agent.tools.tables.relations import read_parquet

        count = read_parquet(source, 0)[1]
    elif len(table.rows) < rows and not source.is_bulk and len(source.files) == 1:
        count = len(table.rows)
    elif source.format == "delimited":
        with naming(source.name):
            lines = list(islice(source.files[0].lines(source.options.encoding), _LINES_MEASURED))
        count = round(source.size * len(lines) / max(len("".join(lines).encode()), 1))
    elif source.format == "json" and table.rows:
        count = round(source.size * len(table.rows) / len(json.dumps(table.rows, default=str)))
    return table.rows, count


def _check_room(source: Source, name: str) -> None:
    """Fails at once, where the jail would be killed half a minute later. Outside a jail there is no limit."""
    if not (memory_mb := int(os.environ.get("AUTO_TOOL_AGENT_MEMORY_MB", "0"))):
        return
    first, count = _glance(source, 200)
    values = {str(value) for row in first for value in row.values()}
    each = sum(map(sys.getsizeof, first)) + sum(max(len(value), _BYTES_FOR_A_VALUE) for value in values)
    if count * each / max(len(first), 1) > 0.8 * memory_mb * 2**20:
        raise MemoryError(
            f"{name} has about {count:,} rows, too many for read_table to hold in {memory_mb} MB."
            f" Filter or group them with sql: sql(\"select ... from '{name}' ...\")."
        )


def _through_duckdb(source: Source) -> Sequence[Row]:
    from auto_tool_agent.tools.tables.engine import Engine
    from auto_tool_agent.tools.tables.relations import of_source, run_query

    with closing(Engine(source.folder)) as engine:
        return run_query(engine, "SELECT * FROM file", (), {"file": of_source(engine, source)}, {"file": source})
