"""Finds the files that a query names, so that they get our meaning and never that of DuckDB's sniffer."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import duckdb

from auto_tool_agent.tools.tables.formats import TABLE_ENDINGS

_READER = re.compile(r"read_(table|csv|json|ndjson|parquet|xlsx)(_auto)?|(parquet|sqlite)_scan", re.IGNORECASE)
_ARGUMENT = re.compile(r"(\w+)\s*(?::=|=>|=)\s*")
_TEXT = re.compile("varchar|text|string", re.IGNORECASE)
_BEFORE_A_TABLE = {"from", "join", "pivot", "unpivot", "describe", "summarize"}
_AFTER_THE_TABLES = {"select", "where", "group", "having", "order", "qualify", "window", "limit", "values", ";"}
_TAKE_A_FROM = {"extract", "trim", "substring", "overlay"}
_KEYWORDS = {"sheet", "dayfirst", "decimal", "text", "missing", "header", "separator", "encoding"}
_SYNONYMS = {"delim": "separator", "sep": "separator", "decimal_separator": "decimal", "nullstr": "missing"}
_NEEDLESS = {
    *("auto_detect", "sample_size", "compression", "format", "union_by_name", "hive_partitioning", "quote", "escape"),
    *("null_padding", "strict_mode", "ignore_errors", "maximum_object_size", "max_line_size", "parallel"),
}
"""DuckDB's options for what we do unasked. A row is never skipped, whatever they say."""


@dataclass(frozen=True)
class Reference:
    names: list[str]
    keywords: dict[str, Any]
    """Those of `read_table`."""


@dataclass(frozen=True)
class _Token:
    start: int
    text: str

    @property
    def word(self) -> str:
        return self.text.lower()

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def with_views(query: str, evaluate: Callable[[str], Any], view_for: Callable[[Reference], str]) -> str:
    """The query with a view's name in place of each file. `evaluate` gives the value of an argument."""
    tokens, parts, done = _tokens(query), [], 0
    for first in _table_places(tokens):
        if tokens[first].start >= done and (found := _reference(query, tokens, first, evaluate)):
            reference, last = found
            parts += [query[done : tokens[first].start], f" {view_for(reference)} "]
            done = tokens[last].end
    return "".join([*parts, query[done:]])


def numbered(query: str) -> str:
    """With $1, $2 in place of question marks, so that one which names a file can be taken out."""
    marks = [token for token in _tokens(query) if token.text == "?"]
    for number, mark in reversed(list(enumerate(marks, start=1))):
        query = f"{query[: mark.start]}${number}{query[mark.end :]}"
    return query


def _tokens(query: str) -> list[_Token]:
    data = query.encode()  # DuckDB counts in bytes
    found = [(len(data[:start].decode()), kind) for start, kind in duckdb.tokenize(query)]
    tokens = []
    for (start, kind), (end, _) in pairwise([*found, (len(query), None)]):
        if kind == duckdb.token_type.operator:  # it joins some, as in =?
            tokens += [_Token(start + one.start(), one[0]) for one in re.finditer(r"\S", query[start:end])]
        elif kind != duckdb.token_type.comment:
            tokens.append(_Token(start, query[start:end].rstrip()))
    return tokens


def _table_places(tokens: list[_Token]) -> Iterator[int]:
    openers, in_tables = [""], [False]  # for each open bracket: the word before it, and whether it is in a FROM clause
    for place, (before, token) in enumerate(pairwise([_Token(0, ""), *tokens[:-1]])):
        if token.word in ("(", "[", "{"):
            starts_tables = token.word == "(" and before.word in ("from", "join")
            openers, in_tables = [*openers, before.word], [*in_tables, starts_tables]
            yield from [place + 1] * starts_tables
        elif token.word in (")", "]", "}"):
            openers, in_tables = openers[:-1] or [""], in_tables[:-1] or [False]
        elif token.word in _AFTER_THE_TABLES:
            in_tables[-1] = False
        elif token.word in _BEFORE_A_TABLE:
            is_comparison = before.word == "distinct" and tokens[place - 2].word in ("is", "not")
            if not is_comparison and openers[-1] not in _TAKE_A_FROM:
                in_tables[-1] = True
                yield place + 1
        elif token.word == "," and in_tables[-1]:
            yield place + 1


def _reference(
    query: str, tokens: list[_Token], first: int, evaluate: Callable[[str], Any]
) -> tuple[Reference, int] | None:
    """And the place of its last token."""
    text = tokens[first].text
    if _READER.fullmatch(text) and [one.text for one in tokens[first + 1 : first + 2]] == ["("]:
        positional, named, last = _arguments(query, tokens, first + 2, evaluate)
        names, *sheet = positional or [""]
        keywords = dict(zip(["sheet"], sheet, strict=False)) | _keywords(named, text.lower() == "read_table")
        return Reference(names if isinstance(names, list) else [names], keywords), last
    last = first
    while last + 2 < len(tokens) and tokens[last + 1].text == ".":
        last += 2
    name, *rest = [_unquoted(token.text) for token in tokens[first : last + 1 : 2]]
    if text.startswith("'") or (text.startswith('"') and re.search(r"\w\.[a-z]{2,7}$|\*\.", name)):
        return Reference([name], {"sheet": rest[0]} if rest else {}), last
    is_a_file = any(f".{part.lower()}" in TABLE_ENDINGS for part in rest)
    return (Reference([".".join([name, *rest])], {}), last) if is_a_file else None


def _unquoted(text: str) -> str:
    return text[1:-1].replace(text[0] * 2, text[0]) if text[:1] in ("'", '"') else text


def _arguments(
    query: str, tokens: list[_Token], start: int, evaluate: Callable[[str], Any]
) -> tuple[list[Any], dict[str, Any], int]:
    positional, named, depth = [], {}, 0
    for place in range(start, len(tokens)):
        depth += (tokens[place].text in ("(", "[", "{")) - (tokens[place].text in (")", "]", "}"))
        if depth < 0 or (depth == 0 and tokens[place].text == ","):
            text = query[tokens[start].start : tokens[place].start].strip()
            name = _ARGUMENT.match(text)
            value = text[name.end() :] if name else text
            given = _unquoted(value) if re.fullmatch(r'"[^"]*"', value) else evaluate(value)
            if name:
                named[name[1].lower()] = given
            else:
                positional.append(given)
            start = place + 1
        if depth < 0:
            return positional, named, place
    raise ValueError("The query opens a bracket that it never closes.")


def _keywords(named: dict[str, Any], are_ours: bool) -> dict[str, Any]:
    """`read_table`'s keywords for DuckDB's."""
    keywords: dict[str, Any] = {}
    for name, value in named.items():
        match _SYNONYMS.get(name, name):
            case "header" if isinstance(value, bool) or not are_ours:
                keywords |= {} if value else {"header": 0}
            case "skip" if named.get("header", True):
                keywords["header"] = value + 1
            case "separator":
                keywords["separator"] = value.replace("\\t", "\t")
            case "dateformat" if "%d" in value and "%m" in value:
                keywords["dayfirst"] = value.index("%d") < value.index("%m")
            case "all_varchar":
                keywords |= {"text": _EveryColumn()} if value else {}
            case "types" | "dtypes" if isinstance(value, dict) and all(map(_TEXT.fullmatch, value.values())):
                keywords["text"] = list(value)
            case ours if ours in _KEYWORDS:
                keywords[ours] = value
            case other if other not in _NEEDLESS:
                raise ValueError(
                    f"A file in a query takes no {name}=. Its header and types are found for you, so write from 'a.csv'"
                    f" and cast in the query. The options are those of read_table: {', '.join(sorted(_KEYWORDS))}."
                )
    return keywords


class _EveryColumn(frozenset[str]):
    def __contains__(self, name: object) -> bool:
        return True
