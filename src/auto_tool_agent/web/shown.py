"""An answer as a page shows it: a value, prose or a table."""

import itertools
import re
import threading
from collections.abc import Iterator
from typing import Any

import simplejson

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.output.cells import as_text
from auto_tool_agent.output.formats import render
from auto_tool_agent.output.prose import data_in
from auto_tool_agent.output.table import table_of
from auto_tool_agent.web.grid import Grid

_MOST_CHARACTERS = 100_000
_PIECES_AT_ONCE = 2000
_FENCED = re.compile(r"^(`{3,})([^`\n]*)\n(.*?)(?:^\1`*[ \t]*$|\Z)", re.M | re.S)


class Shown:
    """Slow to make for a large answer, so a job's thread makes it. Any thread may then read it."""

    def __init__(self, answer: Answer) -> None:
        self._answer, self._reading = answer, threading.Lock()
        value = [] if answer.listed else answer.value
        self.grid: Grid | None = None
        self.text, self.is_cut = "", False
        if isinstance(value, list | dict):
            self.grid = Grid(table_of(answer))
            return
        text = "null" if value is None else as_text(value)
        self.text, self.is_cut = text[:_MOST_CHARACTERS], len(text) > _MOST_CHARACTERS
        if not self.is_cut and (data := data_in(text)):
            self.grid = Grid(table_of(data))

    def download(self, format: str) -> Iterator[bytes]:
        """Each batch is read under the lock, so a stalled download holds up no other."""
        pieces = render(self._answer, format)
        while True:
            with self._reading:
                batch = list(itertools.islice(pieces, _PIECES_AT_ONCE))
            if not batch:
                return
            yield "".join(batch).encode(errors="backslashreplace")


def parts_of(text: str) -> Iterator[tuple[str | None, str]]:
    """Prose, with None, and fenced code, with its language. A reply that is still coming may leave a fence open."""
    end = 0
    for fence in [*_FENCED.finditer(text), None]:
        if prose := text[end : fence.start() if fence else None].strip("\n").rstrip():
            yield None, prose
        if fence:
            yield fence[2].strip().lower(), fence[3].rstrip()
            end = fence.end()


def indented(value: Any) -> str:
    return value if isinstance(value, str) else simplejson.dumps(value, ensure_ascii=False, indent=2)
