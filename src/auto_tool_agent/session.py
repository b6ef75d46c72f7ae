"""The turns of one conversation. Each is a run with its own report and limits, in a jail that they share."""

import math
import tempfile
import threading
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from auto_tool_agent.agent.prompts import read_prompt
from auto_tool_agent.agent.team import Team
from auto_tool_agent.api import Run
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import Interrupted
from auto_tool_agent.core.events import Event, Progress, StepFinished
from auto_tool_agent.core.regions import regions_named
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.jail.inbox import Inbox
from auto_tool_agent.models.seam import Model
from auto_tool_agent.models.stoppable import Stoppable
from auto_tool_agent.output.made_files import MadeFiles

if TYPE_CHECKING:
    from auto_tool_agent.agent.asking import Asker


@dataclass(frozen=True)
class _Parts:
    workshop: Workshop
    team: Team
    advice: str
    files: MadeFiles
    inbox: Inbox


class Session:
    """One turn at a time, from any thread. A turn that fails or is stopped can be followed by another."""

    def __init__(self) -> None:
        self._parts: _Parts | None = None
        self._jail, self._folders = ExitStack(), ExitStack()
        self._run: Run | None = None
        self.stop = threading.Event()
        """The last turn's. It is set to call the turn off, and at its end, so that nothing left of it calls a model."""
        self._cells: list[str] = []
        self._replayed: tuple[str, list[str]] | None = None

    @property
    def is_open(self) -> bool:
        return self._parts is not None

    def answer(self, run: Run, stop: threading.Event) -> Answer:
        self._run, self.stop, is_first, report = run, stop, not self._parts, run.report
        try:
            parts = self._parts = self._parts or self._open(run)
            try:
                report.status = "answered"  # until a check says otherwise
                answer = self._begin(run, parts) if is_first else self._go_on(run, parts)
            finally:
                self._end_turn(run, parts)
        finally:
            self._run = None
            if run.settings.repo or not self._parts:
                self.close()
        answer = run.outside_the_copy(answer, parts.workshop)
        return parts.files.with_final_paths(answer) if report.files else answer

    def close(self) -> None:
        self._parts = None
        with self._folders:
            self._jail.close()

    def _open(self, run: Run) -> _Parts:
        settings = run.settings
        advice = read_prompt(settings.system_prompt, settings.data_dir)
        files = MadeFiles(settings.files_dir, run.default_files_dir)
        self._folders.callback(files.discard)
        copies = Path(self._folders.enter_context(tempfile.TemporaryDirectory(prefix="auto_tool_agent-"))).resolve()
        run = replace(run, settings=replace(settings, allow_read=(*settings.allow_read, copies)))
        workshop, team = self._jail.enter_context(run.opened(files.folder, self.emit))
        workshop.jail.is_called_off = self._is_stopped
        team.around = lambda model: cast(Model, Stoppable(model, self._is_stopped))
        return _Parts(workshop, team, advice, files, Inbox(copies, settings, run.environment, self.emit))

    def _begin(self, run: Run, parts: _Parts) -> Answer:
        try:
            answer = run.replay_or_ask(parts.workshop, parts.team, parts.advice, lambda: self._asker)
        finally:
            if run.report.replayed:  # later turns may use any tool
                parts.workshop.table.fix(None)
        self._replayed = (run.request, self._cells) if run.report.replayed else None
        return answer

    def _go_on(self, run: Run, parts: _Parts) -> Answer:
        workshop, settings = parts.workshop, run.settings
        run.report.recipe = "it is a later turn of a conversation"
        region = settings.region or regions_named(run.request) or workshop.settings.region
        workshop.start_turn(
            run.request, replace(workshop.settings, region=region, attach=(), schema=settings.schema), run.deadline
        )
        parts.team.start_turn(run.report)
        if self._replayed:
            self._asker.recall(*self._replayed)
            self._replayed = None
        request = parts.inbox.with_copies(run.request, workshop.view, workshop.backend)
        return self._asker.solve(request).answer

    def _end_turn(self, run: Run, parts: _Parts) -> None:
        parts.team.count_requests()
        parts.workshop.move_jails_deadline(math.inf)
        run.report.aws_scope = parts.workshop.broker.ledger.aws_scope()
        if run.settings.repo:  # its patch can be made only once the jail has ended
            self._jail.close()
        run.report.files = [str(path) for path in parts.files.hand_over(run.default_files_dir)]

    @cached_property
    def _asker(self) -> "Asker":
        from auto_tool_agent.agent.asking import Asker

        assert self._parts
        return Asker(self._parts.team, self._parts.workshop, self._parts.advice)

    def _is_stopped(self) -> bool:
        return self.stop.is_set()

    def emit(self, event: Event) -> None:
        """To the turn that is under way."""
        if not (run := self._run):
            return
        run.emit(event)
        if isinstance(event, StepFinished) and run.report.replayed:
            self._cells.append(event.cell)
        if isinstance(event, StepFinished | Progress) and self._is_stopped():
            raise Interrupted
