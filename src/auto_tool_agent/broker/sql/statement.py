"""A query as the server will get it: its placeholders bound, and its form judged. It imports sqlglot, which is slow.

The text is first cut into tokens by the server's own rules, since placeholders are no SQL. Comments are dropped
there, so that the parser and the server cannot differ on where one ends.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from auto_tool_agent.broker.call_log import Query
from auto_tool_agent.broker.sql.address import Engine
from auto_tool_agent.broker.statements import is_reading_statement
from auto_tool_agent.guest.wire import CallFailed

Params = Sequence[Any] | Mapping[str, Any]

_LETTER = r"A-Za-z_\x80-\U0010ffff"
_WORD = rf"[{_LETTER}][{_LETTER}0-9$]*"
_BLOCK_COMMENT = r"/\*(?!M?!)(?:(?!/\*).)*?\*/"
_IN_BOTH = rf"""
    | (?P<unclear> /\* | ['"`] | [uU]&" )
    | (?P<mark> \? | %s\b | \$[0-9]+ | %\(\w+\)s | (?<![\w\]]):{_WORD} | \${_WORD} )
    | (?P<word> {_WORD} )
    | (?P<other> :: | %% | [0-9]+(?:\.[0-9]*)?(?:[eE][+-]?[0-9]+)? | . )
"""
# The sessions set standard_conforming_strings and sql_mode so that these rules hold.
_TOKENS = {
    "postgres": rf"""
        (?P<space> (?: [ \t\r\n\f\v] | --[^\r\n]* | {_BLOCK_COMMENT} )+ )
        | (?P<text> [eE]'(?:[^'\\]|\\.|'')*+' | '(?:[^']|'')*+'
            | (?P<tag>\$(?:[{_LETTER}][{_LETTER}0-9]*)?\$).*?(?P=tag) )
        | (?P<name> "(?:[^"]|"")*+" ) {_IN_BOTH}""",
    "mysql": rf"""
        (?P<space> (?: [ \t\r\n\f\v] | (?:\#|--(?![^\0-\ \x7f]))[^\n]* | {_BLOCK_COMMENT} )+ )
        | (?P<text> '(?:[^'\\]|\\.|'')*+' | "(?:[^"\\]|\\.|"")*+" )
        | (?P<name> `(?:[^`]|``)*+` ) {_IN_BOTH}""",
}
_READ_ONLY = (
    "The database is read-only: it takes one SELECT, WITH, VALUES, SHOW or EXPLAIN, with no write, INTO or locking "
    "clause in it."
)
_UNCLEAR = 'The query has a quote or a comment that is not closed, a nested comment, a /*! comment or a U&"" name.'
_DECIDING = (exp.Where, exp.Having, exp.Order, exp.Join, exp.Case, exp.If, exp.Qualify)


class _Token(NamedTuple):
    kind: str
    text: str


@dataclass(frozen=True)
class Statement:
    """One that only reads, as far as its form tells. Its functions are the session's to judge."""

    engine: Engine
    tokens: Sequence[_Token]
    """The text of a "value" is its place in `values`."""
    values: Sequence[Any]

    @classmethod
    def of(cls, query: str, params: Params, engine: Engine) -> "Statement":
        found = re.finditer(_TOKENS[engine], query, re.S | re.X)
        tokens = [_Token(str(one.lastgroup), " " if one["space"] else one[0]) for one in found]
        if "\0" in query or any(token.kind == "unclear" for token in tokens):
            raise CallFailed("invalid", _UNCLEAR)
        statement = cls(engine, *_bound(tokens, params))
        statement._check_form()
        return statement

    @property
    def for_driver(self) -> tuple[str, Sequence[Any]]:
        if self.engine == "postgres":
            return "".join(f" ${int(t) + 1} " if kind == "value" else t for kind, t in self.tokens), self.values
        text = "".join(" %s " if kind == "value" else t.replace("%", "%%") for kind, t in self.tokens)
        return text, [self.values[int(t)] for kind, t in self.tokens if kind == "value"]

    @cached_property
    def names(self) -> set[str]:
        return {_name(token) for token in self.tokens if token.kind in ("word", "name")}

    @cached_property
    def called(self) -> set[str]:
        """The names that stand where a function's may. In PostgreSQL, `x.f` is a call of f too."""
        pairs = list(pairwise(token for token in self.tokens if token.kind != "space"))
        calls = [one for one, after in pairs if after.text == "("]
        calls += [one for before, one in pairs if before.text == "." and self.engine == "postgres"]
        return {_name(token) for token in calls if token.kind in ("word", "name")}

    @property
    def unknown_functions(self) -> set[str]:
        """Those that are not common SQL. Of SHOW and the like, which are not parsed, all that it may call."""
        if not self._tree:
            return self.called - {"in", "where", "and", "or", "not"}
        return {function.name.lower() for function in self._tree.find_all(exp.Anonymous)}

    @property
    def summary(self) -> Query:
        if not (tree := self._tree):
            return Query()
        own = {one.alias for one in tree.find_all(exp.CTE)}
        aliases = {one.alias for one in tree.find_all(exp.Alias) if one.alias != one.this.name}
        columns = [one for one in tree.find_all(exp.Column, bfs=False) if one.table or one.name not in aliases]
        return Query(
            tables=_distinct(one.name for one in tree.find_all(exp.Table, bfs=False) if one.name not in own),
            used=_distinct(one.name for one in columns if one.name != "*"),
            deciding=_distinct(one.name for one in columns if one.find_ancestor(*_DECIDING)),
        )

    @cached_property
    def _for_parser(self) -> str:
        return "".join(" 0 " if kind == "value" else text for kind, text in self.tokens).strip("; ")

    @cached_property
    def _tree(self) -> exp.Expr | None:
        """Of the query, also where EXPLAIN stands before it."""
        text = re.sub(r"^explain\b[\w ,=()]*?(?=\b(select|with)\b)", "", self._for_parser, flags=re.I)
        is_a_query = re.match(r"\(|(select|with|values)\b", text, re.I)
        return sqlglot.parse_one(text, self.engine) if is_a_query else None

    def _check_form(self) -> None:
        selects_into = any(kind == "word" and text.lower() == "into" for kind, text in self.tokens)
        outside_quotes = "".join(text for kind, text in self.tokens if kind in ("word", "other"))
        if selects_into or ";" in outside_quotes.rstrip(";"):
            raise CallFailed("refused", _READ_ONLY)
        try:
            _ = self._tree
        except (SqlglotError, RecursionError) as error:
            where = error.errors[0] if isinstance(error, ParseError) and error.errors else None
            near = (
                f" near: {where['start_context'][-40:]}{where['highlight']}{where['end_context'][:20]}"
                if where
                else "."
            )
            raise CallFailed("invalid", f"The query is not understood, so it was not run. Mend its SQL{near}") from None
        if not is_reading_statement(self._for_parser, self.engine):
            raise CallFailed("refused", _READ_ONLY)


def _bound(tokens: list[_Token], params: Params) -> tuple[list[_Token], list[Any]]:
    """Marks of another style than that of the parameters are SQL, as `?` is in `tags ? 'new'`."""
    keys = _keys_by_place(tokens, params)
    if any(tokens[place].text.startswith("%") for place in keys):  # in this style the drivers take %% for %
        tokens = [_Token(kind, text.replace("%%", "%")) for kind, text in tokens]
    bound: list[_Token] = []
    values: list[Any] = []
    numbers: dict[object, str] = {}

    def value_token(key: object, value: Any) -> _Token:
        if key not in numbers:
            numbers[key] = str(len(values))
            values.append(value)
        return _Token("value", numbers[key])

    for place, token in enumerate(tokens):
        if place not in keys:
            bound += _as_sql(token)
            continue
        key, before = keys[place], [one.text.lower() for one in bound[-4:] if one.kind != "space"]
        if not (isinstance(params[key], list) and (before[-1:] == ["in"] or before[-2:] == ["in", "("])):
            bound.append(value_token(key, params[key]))
            continue
        if not params[key]:
            raise CallFailed("invalid", "IN was given an empty list, which SQL does not allow. Test for it in Python.")
        items = [value_token((key, number), item) for number, item in enumerate(params[key])]
        listed = [one for item in items for one in (_Token("other", ","), item)][1:]
        bound += listed if before[-1] == "(" else [_Token("other", "("), *listed, _Token("other", ")")]
    return bound, values


def _keys_by_place(tokens: Sequence[_Token], params: Params) -> dict[int, Any]:
    """For each placeholder, the name or the index of its parameter."""
    marks = {place: text for place, (kind, text) in enumerate(tokens) if kind == "mark"}
    if isinstance(params, Mapping):
        names = {place: name[1] for place, text in marks.items() if (name := re.match(r"(?:%\(|[:$])(\w+)", text))}
        if missing := [name for name in names.values() if name not in params]:
            raise CallFailed("parameters", f"params has no value for the placeholder {missing[0]}.")
        if names or not params:
            return names
        raise CallFailed("parameters", "params is a dict, so write each placeholder as :name, outside any quotes.")
    keys = {place: int(text[1:]) - 1 for place, text in marks.items() if text[0] == "$" and text[1:].isdigit()}
    for style in ("%s", "?") if params else ():
        keys = keys or {place: index for index, place in enumerate(p for p in marks if marks[p] == style)}
    if set(keys.values()) != set(range(len(params))):
        raise CallFailed(
            "parameters",
            f"The query has {len(set(keys.values()))} placeholders, and params has {len(params)} values. "
            "Write ? for each value, outside any quotes, or :name with a dict.",
        )
    return keys


def _as_sql(token: _Token) -> Iterator[_Token]:
    """A mark that is no placeholder may end in a name, as in the slice `[:size(a)]`."""
    if token.kind != "mark":
        yield token
        return
    for word, other in re.findall(rf"({_WORD})|(.)", token.text):
        yield _Token("word", word) if word else _Token("other", other)


def _name(token: _Token) -> str:
    return (token.text[1:-1] if token.kind == "name" else token.text).lower()


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, names)))
