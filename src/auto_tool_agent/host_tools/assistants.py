"""Sub-assistants: subagents that a cell calls like functions."""

import contextlib
import itertools
import tempfile
import threading
from typing import Any

from auto_tool_agent.agent.prompts import read_prompt
from auto_tool_agent.agent.subagent import Role, Subagent
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import GaveUp
from auto_tool_agent.core.events import Warned
from auto_tool_agent.guest.plain import to_lines
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.host_tools.registry import Caller

AT_ONCE = 4
_TASK_CHARACTERS = 200_000
_PROMPTS = {"subassistant": None, "coder": "coder.md", "researcher": "web.md"}


def delegate(caller: Caller, kind: str, task: str, restart: bool) -> dict[str, Any]:
    """The answer as a stream of JSON lines, so that a message's size does not limit it."""
    if not isinstance(task, str) or not task.strip() or len(task) > _TASK_CHARACTERS:
        raise CallFailed(
            "invalid", f"A task is a str of 1 to {_TASK_CHARACTERS:,} characters. Put data in FILES, and name the file."
        )
    answer = caller.state.setdefault(__name__, _Assistants(caller)).answer(kind, task, restart)
    lines = tempfile.TemporaryFile()  # noqa: SIM115 - the jail reads it after this call
    lines.writelines(to_lines(answer.items())[1])
    lines.seek(0)
    return {"listed": answer.listed, "lines": lines}


class _Assistants:
    """One caller's. Of each kind, only the one that finished last is kept, for a call that goes on with it."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._last: dict[str, Subagent] = {}
        self._numbers = itertools.count(1)
        self._places, self._keeping = threading.Semaphore(AT_ONCE), threading.Lock()
        self._turns = {kind: threading.Lock() for kind in _PROMPTS}

    def answer(self, kind: str, task: str, restart: bool) -> Answer:
        with contextlib.nullcontext() if restart else self._turns[kind], self._places:
            with self._keeping:
                subagent = None if restart else self._last.pop(kind, None)
            subagent = subagent or self._start(kind)
            try:
                return subagent.answer(task)
            except GaveUp as error:
                # The cell may catch this, and the user is to know all the same.
                self._caller.runtime.emit(Warned(f"{subagent.name} gave no answer. {str(error).splitlines()[0]}"))
                raise CallFailed("invalid", f"The sub-assistant gave no answer. {error}") from error
            finally:
                self._keep(kind, subagent)

    def _start(self, kind: str) -> Subagent:
        caller, options = self._caller, self._caller.runtime.options
        system_prompt = read_prompt(_PROMPTS[kind] or options.system_prompt, options.data_dir)
        subagent = Subagent(caller.model_pool, caller.runtime, Role(f"{kind} {next(self._numbers)}", system_prompt))
        caller.runtime.exits.callback(subagent.close)
        return subagent

    def _keep(self, kind: str, subagent: Subagent) -> None:
        with self._keeping:
            older, self._last[kind] = self._last.get(kind), subagent
        if older:
            older.close()
