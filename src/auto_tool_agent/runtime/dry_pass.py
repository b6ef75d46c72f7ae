"""Finds the writes that a running cell has yet to make, so that one question can show them all.

The cell waits at its first ungranted write. Meanwhile a second jail, which can change nothing, catches up with it from
the recorded replies, and goes on as a dry run. The cell's own variables and files are never touched.
"""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from auto_tool_agent.broker.broker import Broker
from auto_tool_agent.broker.cassette import Entry
from auto_tool_agent.core.grants import Batch
from auto_tool_agent.guest.wire import STAND_IN, CallFailed
from auto_tool_agent.jail.jail import CellResult


class DryPass:
    def __init__(self, real: Broker, dry: Broker) -> None:
        self._cassette, self._dry = real.cassette, dry
        self._playback, self._live = real.playback, dry.functions
        self._is_catching_up = True
        self._answered: dict[str, deque[Entry]] = defaultdict(deque)
        for entry in list(real.cassette.entries):
            if entry.cell == real.call_log.cell:
                self._answered[_key(entry.function, entry.arguments)].append(entry)

    @property
    def functions(self) -> dict[str, Callable[..., Any]]:
        """For the second jail."""
        return {name: partial(self._serve, name) for name in self._live}

    def batch(self, earlier: Sequence[str], cell: str, run: Callable[[str], CellResult]) -> Batch:
        for code in earlier:
            run(code)
        self._is_catching_up = False
        outcome, writes = run(cell), self._dry.writes
        known = [call for call in writes.withheld if call.fingerprint and STAND_IN not in call.description]
        return Batch(known, is_whole=not (outcome.error or writes.unknown) and known == writes.withheld)

    def _serve(self, name: str, /, **arguments: Any) -> Any:
        if self._is_catching_up:
            return self._playback[name](**arguments) if name in self._playback else None
        if not (entries := self._answered.get(_key(name, arguments))):
            return self._live[name](**arguments)
        reply = self._cassette.reply_of(entries.popleft())
        if "error" in reply:
            raise CallFailed(*reply["error"])
        return reply["value"]


def _key(function: str, arguments: dict[str, Any]) -> str:
    """Calls that differ only in a streamed body are told apart by their order."""
    return json.dumps([function, arguments], default=lambda value: "" if hasattr(value, "read") else repr(value))
