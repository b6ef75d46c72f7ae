"""Finds the host functions that share most words with a text."""

import re
import sqlite3
from collections.abc import Collection
from contextlib import closing

from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.library.words import any_word_of


def search_functions(functions: Collection[HostFunction], text: str, limit: int) -> list[HostFunction]:
    """By BM25, after any that the text names."""
    if not functions:
        return []
    listed, words = list(functions), set(re.findall(r"\w+", text))
    rows = [(re.sub(r"([a-z])([A-Z])", r"\1 \2", one.name), one.summary) for one in listed]
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE words USING fts5 (name, summary, tokenize = 'porter')")
        index.executemany("INSERT INTO words VALUES (?, ?)", rows)
        best = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY bm25(words, 3, 1)"
        ranked = [listed[number - 1] for (number,) in index.execute(best, [any_word_of(text)])]
    named = [one for one in listed if one.name in words]
    return [*named, *(one for one in ranked if one.name not in words)][:limit]
