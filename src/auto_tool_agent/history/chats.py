"""Saved chats, in `state/chats.db`. Never change a released migration: add one."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from auto_tool_agent.core.database import Database
from auto_tool_agent.core.errors import UsageError, did_you_mean

MIGRATIONS = [
    """
    CREATE TABLE chats (
        name TEXT PRIMARY KEY,
        saved TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
        messages TEXT NOT NULL
    )
    """
]
_NAME_CHARACTERS = 100


@dataclass(frozen=True)
class ChatMessage:
    role: Literal["user", "assistant"]
    text: str
    results: str = ""
    """What its code printed, and the start of its answer. The model sees them for one more turn, or while kept."""
    kept: bool = False
    run_id: str = ""


@dataclass(frozen=True)
class SavedChat:
    name: str
    saved: str
    messages: int
    first_request: str


@dataclass(frozen=True)
class SavedChats:
    data_dir: Path

    def read(self, name: str) -> tuple[ChatMessage, ...]:
        [(messages,)] = self._query_existing("SELECT messages FROM chats WHERE name = ?", name)
        return tuple(ChatMessage(**message) for message in json.loads(messages))

    def write(self, name: str, messages: Sequence[ChatMessage]) -> None:
        """Replaces any saved chat of that name."""
        if not (0 < len(name) <= _NAME_CHARACTERS and name.isprintable()):
            raise UsageError(f"Give the chat a name: one line of at most {_NAME_CHARACTERS} characters.")
        self._query("REPLACE INTO chats (name, messages) VALUES (?, ?)", name, json.dumps([*map(vars, messages)]))

    def remove(self, name: str) -> None:
        self._query_existing("DELETE FROM chats WHERE name = ? RETURNING name", name)

    def _query_existing(self, sql: str, name: str) -> Sequence[Any]:
        if not (name.isprintable() and (rows := self._query(sql, name))):
            names = [chat.name for chat in self.list()]
            others = did_you_mean(name, names) or f" The last saved: {', '.join(names[:10]) or 'none'}."
            raise UsageError(f'There is no saved chat "{name}".{others}')
        return rows

    def _query(self, sql: str, *parameters: str) -> Sequence[Any]:
        with closing(Database(self.data_dir / "state" / "chats.db", MIGRATIONS)) as database, database.transaction():
            return database.query(sql, *parameters)

    def list(self) -> list[SavedChat]:
        """Newest first."""
        columns = "name, saved, json_array_length(messages), messages -> '$[0].text'"
        rows = self._query(f"SELECT {columns} FROM chats ORDER BY rowid DESC")
        return [SavedChat(name, saved, count, json.loads(first or '""')) for name, saved, count, first in rows]
