"""What the connector asks of a connection to a server. Each engine's module has a class `Session` that fits."""

from collections.abc import Generator, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from auto_tool_agent.guest.wire import CallFailed

if TYPE_CHECKING:
    from auto_tool_agent.broker.sql.statement import Statement

Row = Sequence[Any]

CONNECT_SECONDS = 10
PAUSE_SECONDS = 60
"""How far past a query's limit either side waits for a silent other, before it drops the connection."""


class Session(Protocol):
    """Its methods raise only `CallFailed`."""

    name: str
    """Of the engine, as a model knows it."""
    quote: str
    columns_query: str
    """Gives the schema or "", the table, the column and its type, for each column that the user may read."""
    keys_query: str
    """Gives the same first three for each column of a key, and then for a foreign key those of its parent."""
    columns: Sequence[str]
    """Those of the running query, once it has given a row."""

    def begin(self, seconds: float) -> None:
        """Starts a read-only transaction, in which a statement may take that long."""
        ...

    def forbidden_function(self, statement: "Statement") -> str | None:
        """One that it calls, and that may do more than read."""
        ...

    def rows(self, text: str, values: Sequence[Any] = ()) -> Generator[Row]:
        """Runs one statement, and ends only once the server has said that it is whole."""
        ...

    def rollback(self) -> None: ...

    def cancel(self) -> None:
        """Asks the server to stop the running query. Any thread may call it, and it never fails."""
        ...

    def close(self) -> None: ...


def timed_out(seconds: float) -> CallFailed:
    remedy = "Have it read less. The limit is ten times --timeout."
    return CallFailed("timeout", f"The server stopped the query, which may take {seconds:g} seconds. {remedy}")


def lost(cause: object) -> CallFailed:
    return CallFailed("connection", f"The connection to the database was lost: {' '.join(str(cause).split())}")


def catalog_of(columns: Iterable[Row], keys: Iterable[Row]) -> list[dict[str, Any]]:
    """From the rows of `columns_query` and `keys_query`."""
    tables: dict[tuple[str, str], dict[str, Any]] = {}
    for schema, name, column, kind in columns:
        table = tables.setdefault((schema, name), {"path": [schema, name], "columns": {}, "key": [], "parents": {}})
        table["columns"][column] = kind
    for schema, name, column, *parent in keys:
        if (schema, name) in tables and parent[-1]:
            tables[schema, name]["parents"][column] = parent
        elif (schema, name) in tables:
            tables[schema, name]["key"].append(column)
    return list(tables.values())
