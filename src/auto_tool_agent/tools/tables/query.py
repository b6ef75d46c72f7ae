"""`sql`: queries over files and rows, on DuckDB."""

import json
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from auto_tool_agent.tools.tables.engine import connect
from auto_tool_agent.tools.tables.table import Row


def sql(
    query: str, params: Sequence[Any] | Mapping[str, Any] = (), db: str | None = None, **tables: Iterable[Any]
) -> Sequence[Row]:
    """Run a SQL query and get its rows as dicts. A file is from 'costs.csv', and a keyword makes a table of any rows.

    The dialect is DuckDB's. With `db`, the query goes to that database instead.
    """
    if db is not None:
        from auto_tool_agent.tools.databases import query_database

        return list(query_database(db, query, params, tables))
    with connect() as engine, tempfile.TemporaryDirectory() as folder:
        for name, rows in tables.items():
            (path := Path(folder, f"{name}.json")).write_text(json.dumps(list(rows), default=str))
            engine.read_json(str(path)).create_view(name)
        cursor = engine.execute(query, params)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
