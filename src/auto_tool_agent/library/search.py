"""Finds live tools by their names and docstrings, by what they read, and by the requests that they have answered."""

import ast
import contextlib
import re

from auto_tool_agent.core.database import Database
from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.intent.words import any_word_of, related_words, words_of
from auto_tool_agent.library.version import Version

_MOST_CHARACTERS, _LONGEST_NAME = 4000, 60
_SAYS_WHERE = re.compile(r"\S*[./]\w\S*|\b\d+\b")
_PART_OF_A_NAME = re.compile(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*")
_IN_EVERY_TOOL = {"describe", "name", "id", "utf", "main", "select", "where"}


class ToolIndex:
    """A tool's row has the id of its row in `tools`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, row: int, version: Version) -> None:
        asked = _subject_of(version.request or "") if version.model else ""
        text = "\n".join([version.description, " ".join(_names_read_by(version))[:_MOST_CHARACTERS], asked])
        put = "INSERT OR REPLACE INTO tool_words (rowid, name, description) VALUES (?, ?, ?)"
        self._database.query(put, row, version.name, text)

    def note_answer(self, name: str, request: str) -> None:
        with contextlib.suppress(AgentError):  # it is not worth an answer, if the disk is full
            self._database.query(
                "UPDATE tool_words SET description = description || char(10) || ?1"
                " WHERE rowid = (SELECT id FROM tools WHERE name = ?2)"
                " AND NOT instr(description, ?1) AND length(description) < ?3",
                *(_subject_of(request), name, 2 * _MOST_CHARACTERS),
            )

    def drop(self, name: str) -> None:
        self._database.query("DELETE FROM tool_words WHERE rowid = (SELECT id FROM tools WHERE name = ?)", name)

    def search(self, text: str, limit: int) -> list[str]:
        """By BM25. Those that share a word with the text come before those that are only on its topic."""
        best = "SELECT name FROM tool_words WHERE tool_words MATCH ? ORDER BY bm25(tool_words, 3, 1) LIMIT ?"
        queries = [any_word_of(words) for words in (text, related_words(text)) if words]
        found = [name for query in queries for (name,) in self._database.query(best, query, limit)]
        return list(dict.fromkeys(found))[:limit]


def _subject_of(request: str) -> str:
    """Its words, less its paths and numbers: every other request names a file that ends in csv."""
    return " ".join(words_of(_SAYS_WHERE.sub(" ", request[:_MOST_CHARACTERS])))


def _names_read_by(version: Version) -> list[str]:
    """The words of the services, operations and fields that its code names."""
    names = []
    for node in ast.walk(version.function) if version.function else ():
        match node:
            case ast.Call(ast.Name("read_aws" | "sql") | ast.Attribute(attr="client" | "get_paginator" | "get"), given):
                names += [one.value for one in given if isinstance(one, ast.Constant) and isinstance(one.value, str)]
            case ast.Subscript(slice=ast.Constant(str(key))) if len(key) < _LONGEST_NAME:
                names.append(key)
            case ast.Call(ast.Attribute(attr=method)) if re.match("(list|describe|get|is)_", method):
                names.append(method)
    parts = _PART_OF_A_NAME.findall(_SAYS_WHERE.sub(" ", " ".join(names)))
    return [word for word in words_of(" ".join(parts)) if word not in _IN_EVERY_TOOL]
