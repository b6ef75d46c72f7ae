"""`sql`: queries over files and rows, on DuckDB, which is imported only when one is run."""

import os
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from auto_tool_agent.tools.tables.engine import Engine, identifier
from auto_tool_agent.tools.tables.formats import naming
from auto_tool_agent.tools.tables.results import batches_of, collect
from auto_tool_agent.tools.tables.sources import Source, find_source
from auto_tool_agent.tools.tables.table import ReadOptions, Row
from auto_tool_agent.tools.toolbox.places import find

if TYPE_CHECKING:
    from auto_tool_agent.tools.tables.references import Reference


def sql(
    query: str, params: Sequence[Any] | Mapping[str, Any] = (), db: str | None = None, **tables: Iterable[Any]
) -> Sequence[Row]:
    """Run a SQL query and get its rows as dicts. A file is from 'costs.csv', and a keyword makes a table of any rows.

    The dialect is DuckDB's. With `db`, the query goes to that database or SQLite file instead.
    """
    params = _listed(params)
    if db is not None and not tables and re.search(r"[./]", os.fspath(db)):  # no variable has such a name
        from auto_tool_agent.tools.tables.sqlite import query_sqlite

        find(db).open("rb").close()  # raises if it is missing, and puts it in the run's record
        with naming(db):
            return collect(batches_of(query_sqlite(find(db), query, params)))
    if db is not None:
        from auto_tool_agent.tools.databases import query_database

        return collect(query_database(db, query, params, tables))
    import duckdb

    by_name = params if isinstance(params, dict) else {str(number): one for number, one in enumerate(params, 1)}
    with tempfile.TemporaryDirectory() as folder, closing(Engine(Path(folder))) as engine:
        try:
            return _run(engine, query, by_name, tables)
        except duckdb.Error as error:
            raise _explained(error) from None
        except ValueError as error:
            if option := re.search(r"\b(dayfirst|decimal|text|missing|header|separator|encoding|sheet)=", str(error)):
                raise ValueError(f"{error} In a query, write from read_table('FILE', {option[0]}...).") from None
            raise


def _run(engine: Engine, query: str, params: dict[str, Any], tables: Mapping[str, Any]) -> Sequence[Row]:
    from auto_tool_agent.tools.tables import references, relations

    sources: dict[str, Source] = {}
    known: dict[str, str] = {}
    in_files: set[str] = set()

    def evaluate(expression: str) -> Any:
        in_files.update(used := _used_in(expression, params))
        return engine.run(f"SELECT {expression}", used).fetchone()[0]

    def view_for(reference: "Reference") -> str:
        if (key := repr(reference)) not in known:
            keywords = dict(reference.keywords)
            sheet = keywords.pop("sheet", None)
            source = find_source(reference.names, sheet, ReadOptions(**keywords), engine.folder)
            # Each has a schema of its own, so that the query can call it by the file's stem, as DuckDB lets it.
            engine.run(f"CREATE SCHEMA {(schema := f'file_{len(known)}')}")
            stem = sheet if isinstance(sheet, str) else PurePath(reference.names[0]).name.split(".")[0]
            known[key] = f"{schema}.{identifier(stem or schema)}"
            sources[known[key]] = source
        return known[key]

    query = references.with_views(references.numbered(query), evaluate, view_for)
    params = {name: one for name, one in params.items() if name not in in_files or name in _used_in(query, params)}
    views = {view: relations.of_source(engine, source) for view, source in sources.items()}
    views |= {identifier(name): relations.of_rows(engine, name, rows, query) for name, rows in tables.items()}
    if engine.mixed:
        from auto_tool_agent.tools.tables.mixed import check_uses

        check_uses(query, engine.mixed)
    return relations.run_query(engine, query, params, views, sources)


def _listed(params: Any) -> list[Any] | dict[str, Any]:
    """`("paid")` is a common slip for `("paid",)`."""
    if isinstance(params, Mapping):
        return dict(params)
    is_several = isinstance(params, Iterable) and not isinstance(params, str | bytes)
    values = params if is_several else [] if params is None else [params]
    return [os.fspath(one) if isinstance(one, PurePath) else one for one in values]


def _used_in(text: str, params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if re.search(rf"\${name}\b", text)}


def _explained(error: Exception) -> Exception:
    """Where DuckDB's own advice cannot be followed in the jail."""
    if unknown := re.match(r"Catalog Error: Table with name (\w+) does not exist", str(error)):
        name = unknown[1]
        remedy = f"Write a file as from '{name}.csv', pass rows as sql(query, {name}=rows), or pass db=."
        return type(error)(f"There is no table {name}. {remedy}")
    if "sqlite" in str(error).lower() and "extension" in str(error).lower():
        return type(error)("Write a SQLite table as from 'shop.db'.orders, or query the file with db='shop.db'.")
    if type(error).__name__ == "OutOfMemoryException":
        return MemoryError("The query needs more memory than --memory gives. Use fewer columns, or approx_ functions.")
    return error
