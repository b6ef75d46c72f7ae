"""Rows from the databases that `--database` names. The host runs each query, so no URL or password comes here."""

import binascii
import json
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any
from uuid import UUID

from auto_tool_agent.tools.host import call_database

_TAG = "\1"  # the key of a value that JSON lacks
_READERS: dict[str, Callable[[Any], Any]] = {
    "decimal": Decimal,
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "interval": lambda microseconds: timedelta(microseconds=microseconds),
    "bytes": binascii.a2b_base64,
    "uuid": UUID,
}
_TYPES: dict[type, str] = {str: "text", bool: "boolean", date: "date", datetime: "date"}
_TYPES |= dict.fromkeys((int, float, Decimal), "number")


class DatabaseError(Exception):
    """A query was refused, or it failed."""


def query_database(db: str, query: str, params: Any = (), keywords: Collection[str] = ()) -> Iterator[dict[str, Any]]:
    """The query runs at once, and its later rows come in batches as they are read. `keywords` are those of `sql`."""
    if keywords:
        raise TypeError(
            f"With db, a keyword such as {min(keywords)} is neither a table nor a parameter. Put values in params. To "
            'join, fetch first: orders = sql("select ...", db=...), and then sql("select ...", a=orders, b=rows).'
        )
    if not (isinstance(db, str) and isinstance(query, str)):
        raise TypeError('The query and db are texts, as in sql("select * from orders", db="VARIABLE").')
    try:
        reply = call_database("sql", db, query=query, params=dump_values(_listed(params), _plain_parameter))
    except Exception as failure:
        if kind := getattr(failure, "kind", ""):  # the broker's
            raise _error(kind, str(failure)) from None
        raise
    for table, types in reply.get("types", {}).items():
        sys.audit("auto_tool_agent.column_types", f"{table} in {db}", None, types)
    _note_types(db, load_values(reply["first"]))
    return _rows(chain([reply["first"]], map(bytes.decode, reply["rest"] or ())))


def tables_of(db: str) -> dict[str, Any]:
    """The `engine`, its `quote` for names, and the `tables` with their columns and keys."""
    catalog: dict[str, Any] = call_database("sql_tables", db)
    return catalog


def dump_values(value: Any, other: Callable[[Any], Any] = str) -> str:
    """One line of JSON. `other` stands in for a type that only a driver knows, such as a range."""

    def tagged(one: Any) -> Any:
        match one:
            case Decimal():
                return {_TAG: ["decimal", str(one)]}
            case datetime():
                return {_TAG: ["datetime", one.isoformat()]}
            case date():
                return {_TAG: ["date", one.isoformat()]}
            case time():
                return {_TAG: ["time", one.isoformat()]}
            case timedelta():
                return {_TAG: ["interval", one // timedelta(microseconds=1)]}
            case bytes() | bytearray() | memoryview():
                return {_TAG: ["bytes", binascii.b2a_base64(one, newline=False).decode()]}
            case UUID():
                return {_TAG: ["uuid", one.hex]}
        return other(one)

    return json.dumps(value, default=tagged, separators=(",", ":"))


def load_values(line: str) -> Any:
    return json.loads(line, object_hook=lambda one: _READERS[one[_TAG][0]](one[_TAG][1]) if _TAG in one else one)


def _rows(batches: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Only the host's word ends them, so a stream that just stops is an error."""
    for batch in map(load_values, batches):
        if "error" in batch:
            raise _error(*batch["error"])
        columns = batch["columns"]
        yield from (dict(zip(columns, row, strict=True)) for row in batch["rows"])
        if batch["is_last"]:
            return
    raise ConnectionError("The database's rows stopped before their end. Run the query again.")


def _note_types(db: str, batch: Mapping[str, Any]) -> None:
    """For a replay to be held to. A column has one type, so the first batch tells it."""
    types = {
        column: {_TYPES.get(type(value), "other") for value in values if value is not None}
        for column, *values in zip(batch["columns"], *batch["rows"], strict=True)
    }
    sys.audit("auto_tool_agent.column_types", f"sql://{db}", None, types)


def _listed(params: Any) -> Any:
    """`("paid")` is a common slip for `("paid",)`."""
    if isinstance(params, Mapping):
        return dict(params)
    if params is None:
        return []
    return list(params) if isinstance(params, Iterable) and not isinstance(params, str | bytes) else [params]


def _plain_parameter(value: Any) -> Any:
    if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.generic):
        return value.item()
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"A {type(value).__name__} cannot be a parameter. Use text, a number, a date, bytes or a list.")


def _error(kind: str, message: str) -> Exception:
    return {"connection": ConnectionError, "timeout": TimeoutError}.get(kind, DatabaseError)(message)
