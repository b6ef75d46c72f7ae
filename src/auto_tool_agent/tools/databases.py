"""Rows from the databases that `--database` names. The host runs each query, so no URL or password comes here."""

import binascii
import json
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import chain
from typing import Any
from uuid import UUID

from auto_tool_agent.tools.host import call_database
from auto_tool_agent.tools.tables.results import Batch
from auto_tool_agent.tools.tables.table import type_names

_TAG = "\1"  # the key of a value that JSON lacks
_WRITERS: dict[type, tuple[str, Callable[[Any], Any]]] = {
    Decimal: ("decimal", str),
    datetime: ("datetime", datetime.isoformat),
    date: ("date", date.isoformat),
    time: ("time", time.isoformat),
    timedelta: ("interval", lambda span: span // timedelta(microseconds=1)),
    **dict.fromkeys((bytes, bytearray, memoryview), ("bytes", lambda data: binascii.b2a_base64(data).decode())),
    UUID: ("uuid", str),
}
_READERS: dict[str, Callable[[Any], Any]] = {
    "decimal": Decimal,
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "interval": partial(timedelta, 0, 0),
    "bytes": binascii.a2b_base64,
    "uuid": UUID,
}


class DatabaseError(Exception):
    """A query was refused, or it failed."""


def query_database(db: str, query: str, params: Any = (), keywords: Collection[str] = ()) -> Iterator[Batch]:
    """The query runs at once, and its later rows come in batches as they are read. `keywords` are those of `sql`."""
    if keywords:
        raise TypeError(
            f"With db, a keyword such as {min(keywords)} is neither a table nor a parameter. Put values in params. To "
            'join, fetch first: orders = sql("select ...", db=...), and then sql("select ...", a=orders, b=rows).'
        )
    if not (isinstance(db, str) and isinstance(query, str)):
        raise TypeError('The query and db are texts, as in sql("select * from orders", db="VARIABLE").')
    try:
        reply = call_database("sql", db, query=query, params=dump_values(params, _plain_parameter))
    except Exception as failure:
        if kind := getattr(failure, "kind", ""):  # the broker's
            raise _error(kind, str(failure)) from None
        raise
    for table, types in reply.get("types", {}).items():
        sys.audit("auto_tool_agent.column_types", f"{table} in {db}", None, types)
    batches = load_batches(chain([reply["first"]], map(bytes.decode, reply["rest"] or ())))
    _note_types(db, first := next(batches))
    return chain([first], batches)


def tables_of(db: str) -> dict[str, Any]:
    """The `engine`, its `quote` for names, and the `tables` with their columns and keys."""
    catalog: dict[str, Any] = call_database("sql_tables", db)
    return catalog


def dump_values(value: Any, other: Callable[[Any], Any] = str) -> str:
    """One line of JSON. `other` stands in for a type that only a driver knows, such as a range."""

    def tagged(one: Any) -> Any:
        for kind, (tag, write) in _WRITERS.items():
            if isinstance(one, kind):
                return {_TAG: [tag, write(one)]}
        return other(one)

    return json.dumps(value, default=tagged, separators=(",", ":"))


def load_values(line: str) -> Any:
    return json.loads(line, object_hook=lambda one: _READERS[one[_TAG][0]](one[_TAG][1]) if _TAG in one else one)


def dump_batch(names: Sequence[str], rows: Sequence[Sequence[Any]], is_last: bool) -> str:
    """One line of JSON. A column of a type that JSON lacks is tagged once, and not in each cell."""
    columns: list[Sequence[Any]] = list(zip(*rows, strict=True)) or [()] * len(names)
    tags = []
    for place, cells in enumerate(columns):
        kinds = set(map(type, cells)) - {type(None)}
        if len(kinds) == 1 and (writer := _WRITERS.get(kinds.pop())):
            tag, write = writer
            columns[place] = [None if cell is None else write(cell) for cell in cells]
            tags.append((place, tag))
    return dump_values({"names": names, "columns": columns, "length": len(rows), "tags": tags, "is_last": is_last})


def load_batches(lines: Iterable[str]) -> Iterator[Batch]:
    """Only the host's word ends them, so a stream that just stops is an error."""
    for sent in map(load_values, lines):
        if "error" in sent:
            raise _error(*sent["error"])
        yield Batch(sent["names"], sent["columns"], sent["length"], {at: _READERS[tag] for at, tag in sent["tags"]})
        if sent["is_last"]:
            return
    raise ConnectionError("The database's rows stopped before their end. Run the query again.")


def _note_types(db: str, batch: Batch) -> None:
    """For a replay to be held to. A column has one type, so the first batch tells it."""
    types = {name: type_names(batch.column(place)) for place, name in enumerate(batch.names)}
    sys.audit("auto_tool_agent.column_types", f"sql://{db}", None, types)


def _plain_parameter(value: Any) -> Any:
    if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.generic):
        return value.item()
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"A {type(value).__name__} cannot be a parameter. Use text, a number, a date, bytes or a list.")


def _error(kind: str, message: str) -> Exception:
    return {"connection": ConnectionError, "timeout": TimeoutError}.get(kind, DatabaseError)(message)
