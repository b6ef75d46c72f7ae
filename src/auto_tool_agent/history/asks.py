"""The runs that a person asked for, with what it takes to follow one up or to ask it again."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from auto_tool_agent.core.database import Database
from auto_tool_agent.core.settings import Settings


@dataclass(frozen=True)
class Ask:
    folder: str
    options: Mapping[str, Any]
    """Keywords of `Agent`. None of them is a right."""
    follows: str = ""
    """The run before it in its conversation."""

    @classmethod
    def of(cls, settings: Settings, follows: str = "") -> "Ask":
        options = {name: getattr(settings, name) for name in ("system_prompt", "profile", "region", "style")}
        options["model"] = None if settings.chat_model else settings.model
        return cls(str(settings.working_dir), {name: value for name, value in options.items() if value}, follows)


def find_ask(database: Database, run_id: str) -> Ask | None:
    """None for a call of a tool, a solver's run or another program's request."""
    for folder, options, follows in database.query("SELECT folder, options, follows FROM asks WHERE run = ?", run_id):
        return Ask(folder, json.loads(options), follows)
    return None


def last_conversation(database: Database, most: int) -> list[str]:
    """The ids of the last ask that came to a step and of those that it follows, oldest first."""
    chain = """
    WITH RECURSIVE chain (run, follows) AS (
        SELECT run, follows FROM asks WHERE rowid = (SELECT max(rowid) FROM asks WHERE run IN (SELECT run FROM steps))
        UNION ALL SELECT asks.run, asks.follows FROM asks JOIN chain ON asks.run = chain.follows LIMIT ?
    ) SELECT run FROM chain
    """
    return [run for (run,) in reversed(database.query(chain, most))]
