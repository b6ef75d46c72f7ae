"""Notices that a column which a recipe reads has changed its type. Its code might then sort numbers as text."""

import ast
import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from auto_tool_agent.broker.flow import ITEM, TABLE, Flow
from auto_tool_agent.core.report import ColumnTypes

_NOUNS = {"number": "numbers", "date": "dates", "boolean": "booleans", "other": "other values"}
_HAS_A_HEADER = re.compile(r"\.(csv|tsv|parquet|xlsx)\b", re.I)  # in JSON, a key may come and go
# pandas' ways to reach columns without naming them, and then SQL's.
_BY_PLACE_OR_TYPE = {"iloc", "columns", "select_dtypes", "numeric_only", "describe", "melt", "stack", "corr"}
_IN_SQL = re.compile(
    r"\b(columns\s*\(|unpivot\b|summarize\b|natural\s+join\b)|(\bselect|[,.])\s*\*.*\border\s+by\s+(\d|all\b)",
    re.I | re.S,
)


def drifted(before: ColumnTypes, now: ColumnTypes, flow: Flow) -> Iterator[str]:
    """A sentence for each column. One that was empty, or is now, has not changed."""
    reading = _Reading(flow)
    for source, columns in now.items():
        known = _earlier(source, before, now)
        if columns and _HAS_A_HEADER.search(source):
            yield from (f"{source} no longer has: {name}" for name in known if name in reading.quietly - columns.keys())
        for column, types in columns.items():
            if known.get(column) and not set(types) <= set(known[column]) and reading.includes(column):
                yield f"In {source}, the column {column!r} held {_named(known[column])}, and now holds {_named(types)}."


def learnt(before: ColumnTypes, now: ColumnTypes) -> ColumnTypes:
    """What to hold the next replay to. A column keeps its type through a day on which it is empty or absent."""
    kept = {source: columns for source, columns in before.items() if _series(source) not in map(_series, now)}
    for source, columns in now.items():
        known = _earlier(source, before, now)
        kept[source] = {**known, **{name: sorted({*types, *known.get(name, ())}) for name, types in columns.items()}}
    return kept


def _earlier(source: str, before: ColumnTypes, now: ColumnTypes) -> Mapping[str, list[str]]:
    """Today's costs-0302.csv is held to yesterday's costs-0301.csv."""
    former = (name for name in before if name not in now and _series(name) == _series(source))
    return before.get(source) or before.get(next(former, ""), {})


def _series(source: str) -> str:
    return re.sub(r"\d+", "#", source)


def _named(types: list[str]) -> str:
    return " and ".join(_NOUNS.get(one, one) for one in types)


class _Reading:
    """The columns that code may compute with. One that it only hands on to the answer may hold anything."""

    def __init__(self, flow: Flow) -> None:
        self._flow = flow

    def includes(self, column: str) -> bool:
        spellings = "|".join(map(re.escape, {column, column.replace('"', '""'), re.sub(r"\W+", "_", column)}))
        word = re.compile(rf"(?<![\w/])({spellings})(?!\w)(?!\.(csv|tsv|json|parquet|xlsx))", re.I)
        return any(map(word.search, self._texts)) or self._is_of_any_column

    @cached_property
    def quietly(self) -> set[str]:
        """Those that it reads with `get`, which does not raise if one has gone."""
        calls = [node for node in self._flow.nodes if isinstance(node, ast.Call)]
        keys = [key for call in calls if getattr(call.func, "attr", "") == "get" for key in call.args[:1]]
        return {one.value for key in keys for one in self._flow.of(key) if isinstance(one.value, str)}

    @cached_property
    def _texts(self) -> set[str]:
        """Keys, queries and attributes, less docstrings and the headings of the code's own dicts."""
        nodes = self._flow.nodes
        idle: set[ast.AST | None] = {node.value for node in nodes if isinstance(node, ast.Expr)}
        idle |= {node.func for node in nodes if isinstance(node, ast.Call)}
        given = {part for node in nodes if _is_about_columns(node) for part in ast.walk(node)}
        idle |= {key for node in nodes if isinstance(node, ast.Dict) and node not in given for key in node.keys}
        texts = (getattr(node, "attr", getattr(node, "value", None)) for node in nodes if node not in idle)
        return {text for text in texts if isinstance(text, str)}

    @cached_property
    def _is_of_any_column(self) -> bool:
        """Whether the code reaches columns that it does not name."""
        flow = self._flow
        for node in flow.nodes:
            match node:
                case ast.Attribute(attr=name) | ast.keyword(arg=name) if name in _BY_PLACE_OR_TYPE:
                    return True
                case ast.Subscript(row, key) | ast.Call(ast.Attribute(row, "get"), [key, *_]) if self._is_a_row(row):
                    if any(one.kind != "constant" for one in flow.of(key)):
                        return True
                case ast.Attribute(row, "items" | "values") if self._is_a_row(row):
                    return True
        return any(map(_IN_SQL.search, self._texts))

    def _is_a_row(self, node: ast.expr) -> bool:
        return any(one.source == TABLE and one.path == (ITEM,) and one.is_exact for one in self._flow.of(node))


def _is_about_columns(node: ast.AST) -> bool:
    """A call in which a dict's keys are columns that exist, as in `frame.agg({"cost": "max"})`."""
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("agg", "aggregate", "rename", "astype")
