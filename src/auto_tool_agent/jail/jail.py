"""The two ways into a jail: a cell, in a process that lasts, and tools' tests, in a fresh one."""

import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.report import ColumnTypes, FileRead
from auto_tool_agent.guest.preview import LEAST_ROOM
from auto_tool_agent.jail.link import Functions
from auto_tool_agent.jail.process import Folders, JailConfig, JailStopped, Process

# Importing pytest and moto is not the tests' own time or memory.
_TEST_START_SECONDS, _TEST_MEMORY_MB = 10, 512
VARIABLES_GONE = "A new process has started: all variables are gone, but the tools remain."


@dataclass(frozen=True)
class ToolCallCounts:
    """The calls of one tool in one cell."""

    returned: int
    failed: int
    error: str
    misused: int = 0
    """How many of the failed ones an argument is to blame for."""


@dataclass(frozen=True)
class CellResult:
    output: str
    error: str | None = None
    answer: Answer | None = None
    uses: Mapping[str, ToolCallCounts] = field(default_factory=dict)
    stopped: bool = False
    """The process has gone, and the variables with it."""
    used_folder: bool = False
    files: Sequence[FileRead] = ()
    types: ColumnTypes = field(default_factory=dict)
    gave_up: bool = False
    """It called `give_up`, and `error` has the reason."""


@dataclass(frozen=True)
class TestResults:
    passed: int = 0
    skipped: int = 0
    failures: tuple[str, ...] = ()


class Jail:
    """Starts at once, so that it is ready when the model has answered, and again after it has been stopped."""

    def __init__(self, plan: JailConfig, folders: Folders, functions: Functions, deadline: float) -> None:
        self._started, self._starting, self._is_closed = weakref.WeakSet[Process](), threading.Lock(), False
        self.is_cancelled: Callable[[], bool] = lambda: False
        """Asked while a cell runs, which is stopped on a yes."""
        self.room = LEAST_ROOM
        """How many characters a cell may print and have shown whole."""
        self.find_program = plan.backend.find_program
        self._deadline = deadline
        self._start_for_cells = partial(self._start, "cells", plan, folders, functions)
        roomier = replace(
            plan, seconds=plan.seconds + _TEST_START_SECONDS, memory_mb=max(plan.memory_mb, _TEST_MEMORY_MB)
        )
        self._start_for_tests = partial(self._start, "tests", roomier, None, {})
        self._cells = self._start_for_cells()
        self._spare: Process | None = None

    def wait_until_ready(self) -> None:
        """Raises a UsageError if the jail cannot start, before a model has been paid."""
        try:
            self._cells.wait_until_ready()
        except JailStopped as stop:
            raise UsageError(f"The jail did not start. {stop}") from stop

    def prepare_for_tests(self) -> None:
        """Uses the wait for the model to load what runs written tests, and what makes the others."""
        if not self._spare:
            self._spare = self._start_for_tests()
            for process in (self._spare, self._cells):
                process.link.send({"warm_up": True})

    def run(
        self, code: str, tools: Mapping[str, str], packages: list[str], functions: Sequence[str] = ()
    ) -> CellResult:
        process = self._cells
        process.output.make_room(self.room)
        try:
            command = {"code": code, "tools": dict(tools), "packages": packages, "functions": functions}
            result = process.ask(command | {"room": self.room}, self.is_cancelled)
        except JailStopped as stop:
            self.restart()
            return CellResult(process.output.take(), f"The cell was stopped. {stop}", stopped=True)
        sent = result["answer"]
        answer = Answer(process.link.take_upload(sent["spool"]), sent["listed"]) if sent else None
        uses = {name: ToolCallCounts(**use) for name, use in result["uses"].items()}
        return CellResult(
            process.output.take(),
            result["error"],
            answer,
            uses,
            used_folder=result["used_folder"],
            files=[FileRead(**file) for file in result["files"]],
            types=result["types"],
            gave_up=result["gave_up"],
        )

    def profile(self, **source: Any) -> dict[str, Any]:
        """The shape of the file `name`, or of some web `replies`. One that the profiler cannot bear has no parts."""
        unknown = {"kind": "unknown", "outline": {"always": [], "present": [], "empty": [""]}}
        return self._query({"profile": source}) or unknown

    def brief(self, **about: Any) -> dict[str, Any]:
        """What the jail can find out about the sources that a request names."""
        return self._query({"brief": about})

    def schema(self, **about: Any) -> dict[str, Any]:
        """The columns of the one table that a request is about. Empty if they cannot be had."""
        return self._query({"schema": about})

    def renew_scope(self) -> None:
        """Makes the jail ask the broker again where it is to read."""
        self._query({"renew_scope": True})

    def move_deadline(self, deadline: float) -> None:
        with self._starting:
            self._deadline = deadline
            for process in self._started:
                process.deadline = deadline

    def interrupt(self) -> None:
        """Raises KeyboardInterrupt in the cell that is running, if one is."""
        self._cells.link.send({"interrupt": True})

    def restart(self) -> None:
        self._cells.close()
        self._cells = self._start_for_cells()

    def test(
        self, tools: Mapping[str, str], tests: Mapping[str, str], packages: list[str], aws: bool
    ) -> dict[str, TestResults]:
        """Runs the tests of several tools together; if that stops the process, each tool's alone."""
        process, self._spare = self._spare or self._start_for_tests(), None
        try:
            found = process.ask({"tools": dict(tools), "tests": dict(tests), "packages": packages, "aws": aws})
        except JailStopped as stop:
            if len(tests) == 1:
                return dict.fromkeys(tests, TestResults(failures=(f"Its tests were stopped. {stop}",)))
            process.close()
            return {name: self.test(tools, {name: tests[name]}, packages, aws)[name] for name in tests}
        finally:
            process.close()
        return {name: TestResults(of["passed"], of["skipped"], tuple(of["failures"])) for name, of in found.items()}

    def made_tests(self, command: Mapping[str, Any], *, apart: bool) -> dict[str, Any]:
        """Works on made tests in a fork of the cells' process, or else `apart`, where nothing of the user's is."""
        if not apart:
            return self._query({"made_tests": command})
        self._spare = process = self._spare or self._start_for_tests()  # the work is done in a fork, so it stays fresh
        try:
            return process.ask({"made_tests": command})
        except JailStopped:
            self._spare = None
            process.close()
            return {}

    def retire(self, *, keep_cells: bool) -> None:
        """After the last cell. Whatever that left running can no longer call the host."""
        if keep_cells:
            self._cells.link.refuse_calls()
        else:
            self._cells.close()

    def close(self) -> None:
        """For good, even if another thread is running a cell or tests in it."""
        with self._starting:
            self._is_closed = True
        for process in list(self._started):
            process.close()

    def _start(self, purpose: str, plan: JailConfig, folders: Folders | None, functions: Functions) -> Process:
        with self._starting:
            if self._is_closed:
                raise AgentError("The run has ended.")
            self._started.add(process := Process(purpose, plan, folders, functions, self._deadline))
        return process

    def _query(self, command: dict[str, Any]) -> dict[str, Any]:
        try:
            result = self._cells.ask(command)
        except JailStopped:
            self.restart()
            return {}
        self._cells.output.take()
        return result
