"""DuckDB within the jail's limits, and the way of Python's values into it and out of it."""

import json
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from auto_tool_agent.tools.tables.records import plain_number
from auto_tool_agent.tools.tables.results import Batch, memory_mb, rows_in
from auto_tool_agent.tools.tables.table import Row

_MB_FOR_A_THREAD = 128
_BATCH = 2048
_MOST_FIELDS = 1000
_TYPES: dict[type | tuple[type, ...], str] = {
    bool: "BOOLEAN",
    int: "BIGINT",
    (float, Decimal): "DOUBLE",
    datetime: "TIMESTAMP",
    date: "DATE",
    time: "TIME",
    timedelta: "INTERVAL",
    (bytes, bytearray): "BLOB",
    Mapping: "STRUCT",
    (list, tuple, set, frozenset): "LIST",
    object: "VARCHAR",
}
_WIDENINGS = [["BIGINT", "HUGEINT", "DOUBLE"], ["DATE", "TIMESTAMP"]]


def settings(folder: Path) -> dict[str, Any]:
    """By itself, DuckDB would size itself for the whole machine, and spill to the working folder."""
    return {
        "memory_limit": f"{memory_mb() * 2 // 5}MiB",  # Python, the result and DuckDB's own code need the rest
        "threads": max(1, min(os.cpu_count() or 1, memory_mb() // _MB_FOR_A_THREAD)),
        "temp_directory": str(folder / "spill"),
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
    }


def identifier(name: str, quote: str = '"') -> str:
    return quote + name.replace(quote, quote * 2) + quote


def literal(text: object) -> str:
    return "'{}'".format(str(text).replace("'", "''"))


def exact_path(path: Path) -> str:
    """As a literal. DuckDB takes any path for a pattern."""
    return literal("".join(f"[{one}]" if one in "*?[" else one for one in str(path.absolute())))


class Engine:
    """A database for one query. It spills to scratch, and fetches no extension."""

    def __init__(self, folder: Path) -> None:
        import duckdb

        self.folder, self.numbers = folder, count()
        # That optimizer would run for every cell what a large file's view keeps for the odd ones, at 50 times the cost.
        own: dict[str, Any] = {"python_enable_replacements": False, "disabled_optimizers": "common_subexpressions"}
        self._connection = duckdb.connect(config=settings(folder) | own)
        self.run("SET TimeZone = 'UTC'; SET enable_progress_bar = false; PRAGMA enable_profiling = 'no_output'")
        self._omitted: dict[tuple[str, ...], set[str]] = {}
        """For the fields of a struct, those whose NULL means that the dict had no such key."""
        self._spellings: dict[str, str] = {}
        self.mixed: set[str] = set()
        """The loaded columns and fields whose plain values have several types."""

    def close(self) -> None:
        self._connection.close()

    def run(self, statement: str, params: Any = ()) -> Any:
        return self._connection.execute(statement, params)

    def cursor(self) -> Any:
        """For a result that is read while other statements run."""
        return self._connection.cursor()

    def columns_of(self, query: str) -> list[str]:
        return [self._spellings.get(name, name) for name, *_ in self.run(f"DESCRIBE {query}").fetchall()]

    def rows(self, query: str) -> list[Row]:
        return list(rows_in(self.batches(query)))

    def batches(self, query: str, params: Any = ()) -> Iterator[Batch]:
        """With the types that `read_table` gives."""
        cursor = self.run(query, params)
        names = _distinct([self._spellings.get(name, name) for name, *_ in cursor.description or ()], str)
        converters = [self._converter(column[1]) for column in cursor.description or ()]
        while names and (batch := cursor.fetchmany(_BATCH)):
            pairs = zip(converters, zip(*batch, strict=True), strict=True)
            columns = [list(map(convert, values)) if convert else values for convert, values in pairs]
            yield Batch(names, columns, len(batch))

    def scans(self) -> Iterator[tuple[str, int]]:
        """Of the last query: the columns that each scan read, and its number of rows."""
        operators = json.loads(self._connection.get_profiling_information()).get("operator", [])
        for operator in operators:
            operators += operator.get("children", [])
            if operator.get("type") == "TABLE_SCAN":
                yield str(operator["extra_info"].get("Projections", "")), operator["intermediate_rows"]

    def select_list(self, expressions: Mapping[str, str]) -> str:
        """Names that differ only in case are the same to DuckDB, so a later one gets a number while it is in there."""
        names = _distinct(list(expressions), str.lower)
        self._spellings |= {name: given for name, given in zip(names, expressions, strict=True) if name != given}
        listed = [f"{one} AS {identifier(name)}" for name, one in zip(names, expressions.values(), strict=True)]
        return ", ".join(listed) or "NULL AS column_1"

    def load(self, rows: Iterable[Mapping[Any, Any]], columns: Sequence[str] = ()) -> str:
        """Copies the rows in, and gives a query for them. Types come from the values, and never from a text's looks."""
        shapes: dict[Any, _Shape] = defaultdict(_Shape, {name: _Shape() for name in columns})
        table, longest, rest = f"loaded_{next(self.numbers)}", 2**24, iter(rows)
        with tempfile.NamedTemporaryFile("w", dir=self.folder) as file:
            while batch := list(islice(rest, _BATCH)):
                lists: dict[str, list[Any]] = {"row": [0] * len(batch)}
                for place, name in enumerate(dict.fromkeys(chain(shapes, *batch))):
                    lists[f"c{place}"] = [row[name] if name in row else None for row in batch]  # noqa: SIM401
                    shapes[name].add(lists[f"c{place}"])
                longest = max(longest, file.write(json.dumps(lists, default=_as_json) + "\n"))
            file.flush()
            types = {"row": "TINYINT"} | {f"c{n}": one.type(self._omitted) for n, one in enumerate(shapes.values())}
            declared = ", ".join(f"{literal(name)}: {literal(f'{kind}[]')}" for name, kind in types.items())
            self.run(
                f"CREATE TABLE {table} AS SELECT {', '.join(f'unnest({identifier(one)}) AS {one}_' for one in types)}"
                f" FROM read_json({exact_path(Path(file.name))}, format = 'newline_delimited',"
                f" maximum_object_size = {longest}, columns = {{{declared}}})"
            )
        self.mixed.update(mixed for name, shape in shapes.items() for mixed in shape.mixed(str(name)))
        return f"SELECT {self.select_list({str(name): f'c{n}_' for n, name in enumerate(shapes)})} FROM {table}"

    def _converter(self, kind: Any) -> Callable[[Any], Any] | None:
        """None for a type whose values come out as they should."""
        if kind.id in ("decimal", "double", "float"):
            return plain_number
        if kind.id == "uuid" or str(kind) == "JSON":
            convert = str if kind.id == "uuid" else json.loads
            return lambda value: None if value is None else convert(value)
        if kind.id == "list" and (of_item := self._converter(kind.children[0][1])):
            return lambda items: items and list(map(of_item, items))
        if kind.id != "struct" or not kind.children[0][0]:
            return None
        fields = {name: self._converter(child) or (lambda value: value) for name, child in kind.children}
        omitted = self._omitted.get(tuple(fields), ())
        return lambda record: (
            record and {key: fields[key](one) for key, one in record.items() if one is not None or key not in omitted}
        )


class _Shape:
    """The type of the values that have been seen in one place."""

    def __init__(self) -> None:
        self.types: set[str] = set()
        self.has_nulls = False
        self.fields: dict[str, _Shape] = defaultdict(_Shape)
        self.item: _Shape | None = None

    def add(self, values: list[Any]) -> None:
        kinds = set(map(type, values))
        self.has_nulls |= type(None) in kinds
        for kind in kinds - {type(None)}:
            name = next(name for known, name in _TYPES.items() if issubclass(kind, known))
            alike: list[Any] = [value for value in values if type(value) is kind]
            if name == "TIMESTAMP":
                self.types |= {"TIMESTAMPTZ" if value.tzinfo else name for value in alike}
                continue
            self.types.add("HUGEINT" if name == "BIGINT" and max(map(abs, alike)) >= 2**63 else name)
            if name == "LIST":
                self.item = self.item or _Shape()
                self.item.add(list(chain.from_iterable(alike)))
            elif name == "STRUCT":
                by_key = defaultdict(list)
                for key, value in chain.from_iterable(record.items() for record in alike):
                    by_key[str(key)].append(value)
                for key, inner in by_key.items():
                    self.fields[key].add(inner)

    def mixed(self, name: str) -> Iterator[str]:
        """Its name if it mixes plain values, such as numbers and text, or those of its fields that do."""
        if self.types == {"STRUCT"}:
            yield from (mixed for key, shape in self.fields.items() for mixed in shape.mixed(key))
        elif len(self.types - {"STRUCT", "LIST"}) > 1 and self.type({}) == "JSON":
            yield name

    def type(self, omitted: dict[tuple[str, ...], set[str]]) -> str:
        """JSON, where no one type holds all the values."""
        if self.types == {"LIST"} and self.item:
            return f"{self.item.type(omitted)}[]"
        if self.types == {"STRUCT"}:
            if not 0 < len({key.lower() for key in self.fields if key}) == len(self.fields) <= _MOST_FIELDS:
                return "JSON"
            omitted[tuple(self.fields)] = {key for key, shape in self.fields.items() if not shape.has_nulls}
            return f"STRUCT({', '.join(f'{identifier(key)} {one.type(omitted)}' for key, one in self.fields.items())})"
        if len(self.types) < 2:
            return next(iter(self.types), '"NULL"')
        return next((max(self.types, key=order.index) for order in _WIDENINGS if self.types <= set(order)), "JSON")


def _as_json(value: Any) -> Any:
    match value:
        case date() | time():
            return value.isoformat()
        case Decimal():
            return float(value)
        case timedelta():
            return f"{value.days} days {value.seconds} seconds {value.microseconds} microseconds"
        case bytes() | bytearray():
            return "".join(f"\\x{byte:02x}" for byte in value)
        case Mapping():
            return dict(value)
        case set() | frozenset():
            return sorted(value, key=repr)
    return str(value)


def _distinct(names: list[str], key: Callable[[str], str]) -> list[str]:
    found: dict[str, str] = {}
    for name in names:
        choices = chain([name], (f"{name}_{number}" for number in count(2)))
        unique = next(one for one in choices if key(one) not in found and (one == name or one not in names))
        found[key(unique)] = unique or " "  # an identifier cannot be empty
    return list(found.values())
