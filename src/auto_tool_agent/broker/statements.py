"""Whether a text is one SQL statement that only reads. sqlglot is slow to import, so import this module late.

It judges the statement's form. A function that the statement calls may still write, as PostgreSQL's `nextval` does,
so a database that has such functions also needs a read-only transaction.
"""

import re
from typing import Literal

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

Dialect = Literal["trino", "postgres", "mysql"]
"""Athena's queries are Trino's."""

_CHANGES = (exp.DML, exp.DDL, exp.Into, exp.Lock, exp.Command)
_FIRST_WORD = re.compile(r"(?:\s|--[^\r\n]*|/\*(?:(?!/\*).)*?\*/)*+(?P<word>\w+|\()", re.S)
"""A comment within a comment ends where the dialect says, so none may come before it."""
_EXPLAIN_OPTIONS = re.compile(
    r"(\s*(\((?!\s*(select|with|values)\b)[\w\s,]+\)|analy[sz]e\b|verbose\b|format\s*=\s*\w+))*", re.I
)
_NAME = r"""([\w$]+|`[^`;]+`|"[^";]+")"""
_DESCRIBED = re.compile(
    rf"\s*((extended|formatted)\s+)?{_NAME}(\.{_NAME})*(\s+partition\s*\([^;()]*\))?(\s+[\w.$`]+)?[\s;]*", re.I
)
_RUN_BY_MYSQL = re.compile(r"/\*M?!")


def is_reading_statement(text: str, dialect: Dialect) -> bool:
    """True for a query, SHOW, DESCRIBE, and an EXPLAIN that runs no write. False for all that is not understood."""
    if dialect == "mysql" and _RUN_BY_MYSQL.search(text):  # a comment to the parser, and code to the server
        return False
    try:
        return _only_reads(text, dialect)
    except (SqlglotError, RecursionError):
        return False


def _only_reads(text: str, dialect: Dialect, is_run: bool = True) -> bool:
    """sqlglot parses SHOW, DESCRIBE and EXPLAIN only in part, so those are told by their first word."""
    tokens = sqlglot.tokenize(text, dialect)
    while tokens and tokens[-1].token_type == sqlglot.TokenType.SEMICOLON:
        tokens.pop()
    if not tokens or any(token.token_type == sqlglot.TokenType.SEMICOLON for token in tokens):
        return False
    if not (start := _FIRST_WORD.match(text)):
        return False
    rest = text[start.end() :]
    match start["word"].upper():
        case "SHOW":
            return bool(rest.strip("; \n"))
        case "DESCRIBE" | "DESC" if _DESCRIBED.fullmatch(rest):
            return True
        case "EXPLAIN":
            statement = _EXPLAIN_OPTIONS.sub("", rest, count=1)
            return _only_reads(statement, dialect, is_run="analy" in rest.removesuffix(statement).lower())
        case "SELECT" | "WITH" | "VALUES" | "TABLE" | "(":
            tree = sqlglot.parse(text, dialect)[0]
            is_query = isinstance(tree, exp.Query | exp.Values)
            return bool(tree and is_query and not tree.find(*_CHANGES) and not _passes_through(tree))
        case "INSERT" | "UPDATE" | "DELETE" | "MERGE" if not is_run:
            tree = sqlglot.parse(text, dialect)[0]
            return bool(tree and not _passes_through(tree))
    return False


def _passes_through(tree: exp.Expr) -> bool:
    """`TABLE(system.query(...))` hands a text to another database, which may do anything with it."""
    functions = [function.name.lower() for function in tree.find_all(exp.Anonymous)]
    return "table" in functions or "query" in functions
