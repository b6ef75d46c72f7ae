"""SQLite files, through Python's own driver: DuckDB's would have to be downloaded."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from auto_tool_agent.tools.tables.engine import identifier
from auto_tool_agent.tools.tables.layout import column_names
from auto_tool_agent.tools.tables.records import table_of
from auto_tool_agent.tools.tables.table import ReadOptions, Row, Table

_TABLES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite^_%' ESCAPE '^'"


def tables_in(path: Path) -> list[str]:
    return [row["name"] for row in query_sqlite(path, _TABLES)]


def columns_of(path: Path, table: str) -> list[str]:
    return [row["name"] for row in query_sqlite(path, "SELECT name FROM pragma_table_xinfo(?)", [table])]


def rows_of(path: Path, table: str) -> Iterator[Row]:
    return query_sqlite(path, f"SELECT * FROM {identifier(table)}")


def read_sqlite(path: Path, table: str, options: ReadOptions) -> Table:
    """SQLite has no dates, so as in JSON a column of ISO dates becomes dates."""
    rows = list(islice(rows_of(path, table), options.limit))
    return Table(columns_of(path, table), table_of(rows, options).rows)


def query_sqlite(path: Path, query: str, params: Sequence[Any] | Mapping[str, Any] = ()) -> Iterator[Row]:
    """The file is opened read-only."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            cursor = database.execute(query, params)
            header = [column[0] for column in cursor.description or ()]
            names = header if len(set(header)) == len(header) else column_names(header, len(header))
            yield from (dict(zip(names, row, strict=True)) for row in cursor)
    except sqlite3.Error as error:
        raise ValueError(f"sqlite3 says: {error}.") from None
